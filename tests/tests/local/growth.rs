//! Records with many fields or nested values. `make bench ARGS=growth` measures their time and memory.

use serde_json::{Value, json};
use tranche_tests::Fixture;

#[test]
fn a_macro_and_for_each_may_reach_into_the_json_that_they_loop_over() {
    let fixture = Fixture::new();
    fixture.sql("create table totals (n numeric); create table lines (sku text, n numeric)");
    let lines: Vec<_> = (0..5_000).map(|line| json!({"sku": format!("s{line}"), "q": 1})).collect();
    fixture
        .write("in.jsonl", [2, 3].map(|rate| json!({"order": {"rate": rate, "lines": lines}}).to_string()).join("\n"));
    let total = json!({"n": "item.order.lines.map(l, l.q * item.order.rate).sum()"});
    let line = json!({"sku": "item.order.lines[0].sku", "n": "each.q * item.order.rate"});
    let writers = json!([
        {"postgres": {"table": "totals", "columns": total}},
        {"forEach": "item.order.lines", "postgres": {"table": "lines", "columns": line}},
    ]);
    let reader = json!({"file": {"path": "in.jsonl", "jsonLines": {}}});
    fixture.job(&json!({"steps": [{"name": "load", "reader": reader, "writers": writers}]}).to_string());
    fixture.run().exits(0);
    assert_eq!(fixture.sql("select n from totals order by n"), ["10000", "15000"]);
    assert_eq!(fixture.sql("select sku, n, count(*) from lines group by 1, 2 order by 2"), ["s0|2|5000", "s0|3|5000"]);
}

#[test]
fn the_most_fields_that_a_record_may_have_pass_through_each_format() {
    let fixture = Fixture::new();
    let row = |prefix: &str| (0..10_000).map(|n| format!("{prefix}{n}")).collect::<Vec<_>>().join(",") + "\n";
    let csv = [row("c"), row("a"), row("b")].concat();
    fixture.write("in.csv", &csv);
    let copy =
        |name: &str, from: Value, to: Value| json!({"name": name, "reader": {"file": from}, "writers": [{"file": to}]});
    let delimited = |path: &str| json!({"path": path, "delimited": {}});
    let lines = json!({"path": "f.jsonl", "jsonLines": {}});
    let steps = [
        copy("xml", delimited("in.csv"), json!({"path": "f.xml", "xml": {"root": "r", "fragment": "i"}})),
        copy("json", json!({"path": "f.xml", "xml": {"fragments": ["i"]}}), lines.clone()),
        copy("csv", lines, delimited("out.csv")),
    ];
    fixture.job(&json!({"steps": steps}).to_string());
    fixture.run().exits(0);
    assert!(fixture.read("out.csv") == csv);
}
