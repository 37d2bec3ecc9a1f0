//! The files that the Cobrix project has published, with its reading of them.

use std::fs;

use serde_json::json;
use tranche_tests::{Fixture, Outcome, sample};

/// Loads each item as JSON into the table `t`, and the published reading into `expected`.
fn load(fixture: &Fixture, name: &str, cobol: &str) -> Outcome {
    let path = |suffix: &str| sample(&format!("cobol/{name}.{suffix}"));
    let published = fs::read_to_string(path("expected.jsonl")).unwrap().to_lowercase();
    fixture.sql(&format!(
        "drop table if exists t, expected; create table t (n int, item jsonb);
        create table expected as select n, item::jsonb from string_to_table($${}$$, e'\\n') with ordinality l (item, n)",
        published.trim_end()
    ));
    let (data, copybook) = (json!(path("dat")), json!(path("cob")));
    let reader = format!("{{file: {{path: {data}, encoding: cp037, cobol: {{copybookFile: {copybook}, {cobol}}}}}}}");
    let writers = "[{postgres: {table: t, columns: {'n': source.line, item: item}}}]";
    fixture.named_job(
        name,
        &format!("steps: [{{name: load, reader: {reader}, writers: {writers}, skip: {{errors: [parse]}}}}]"),
    );
    fixture.run()
}

/// How many items, in lower case, are the published ones without the fields that Cobrix adds.
fn equal_items(fixture: &Fixture) -> String {
    let published = "select item - 'file_id' - 'record_id' from expected";
    fixture.sql(&format!("select count(*) from t where lower(item::text)::jsonb in ({published})")).remove(0)
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn the_cobrix_files_load_as_published() {
    let fixture = Fixture::new();
    load(&fixture, "test1", "").completed("10/10/0/0");
    let accounts = "select string_agg(jsonb_array_length(item->'account_detail')::text, '' order by n) from t";
    assert_eq!(fixture.sql(accounts), ["1112132312"]);
    let numbers = |table| {
        fixture.sql(&format!("select jsonb_path_query(item, 'strict $.**.account_number') from {table} order by n, 1"))
    };
    assert_eq!(numbers("t"), numbers("expected"));

    load(&fixture, "test3", "").completed("1000/1000/0/0");
    assert_eq!(fixture.sql("select sum((item->'amount')::numeric) from t"), ["165447794.34"]);
    assert_eq!(equal_items(&fixture), "60");

    let when = r#"{contacts: item.segment_id == "P", taxpayer_num: item.taxpayer_type == "N"}"#;
    load(&fixture, "test5", &format!("framing: RdwLittleEndian, when: {when}")).completed("1000/1000/0/0");
    let counts = "select item->>'segment_id', count(item->>'company_name'), count(item->>'phone_number') from t group by 1 order by 1";
    assert_eq!(fixture.sql(counts), ["C|316|0", "P|0|684"]);
    assert_eq!(fixture.sql("select item->'taxpayer_num' from t where n = 3"), ["31195396"]);

    load(&fixture, "test6", "").completed("100/100/0/0");
    assert_eq!(equal_items(&fixture), "100");

    load(&fixture, "test19", "").completed("7/5/0/2");
    assert_eq!(equal_items(&fixture), "5");
    assert_eq!(fixture.skipped(), ["6 read parse.value", "7 read parse.value"]);
}
