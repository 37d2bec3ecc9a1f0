//! Inputs that could make memory or time grow faster than they do, each at one size and at ten times that size.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
};

use serde_json::{Value, json};

use crate::{
    contest::Bench,
    jobs::{into, step},
    trades::{Flaw, Format, table},
};

/// Prints one table. `shrink` divides every size.
pub fn run(bench: &Bench, shrink: u64) {
    println!(
        "\n| Growth | N | CPU seconds | Peak MiB | CPU seconds at 10 N | Peak MiB at 10 N |\n|---|--:|--:|--:|--:|--:|"
    );
    let row = |name: &str, size: u64, case: &dyn Fn(u64) -> Usage| {
        if bench.is_chosen("Growth", name) {
            let size = size.div_ceil(shrink);
            let cells =
                [size, 10 * size].map(case).map(|usage| format!("{:.2} | {}", usage.cpu_seconds, usage.peak_mib));
            println!("| {name} | {size} | {} |", cells.join(" | "));
        }
    };
    row("`lookup` of N rows of 50 kB", 5_000, &|rows| wide_lookup(bench, rows));
    row("`set` adds 50 kB to each of N items", 5_000, &|items| enlarging_processor(bench, items));
    row("`forEach` makes 100 kB of each of N items", 500, &|items| enlarging_for_each(bench, items));
    row("N files", 10_000, &|files| many_files(bench, files, None));
    for count in [16, 256] {
        row(&format!("N files in {count} partitions"), 10_000, &|files| many_files(bench, files, Some(count)));
    }
    row("`move` of N files", 10_000, &|files| move_files(bench, files));
    row("16 steps side by side, each of N trades", 20_000, &|trades| parallel_steps(bench, trades));
    row("N records of 4 MB in 16 partitions", 40, &|records| large_records(bench, records));
    for fields in [30, 300, 3_000] {
        row(&format!("N values of XML, {fields} to an item"), 600_000, &|values| wide_xml(bench, values, fields));
    }
    let total = json!({"n": "item.order.lines.map(l, l.q * item.order.rate).sum()"});
    let with_macro = json!({"postgres": {"table": "t", "columns": total}});
    let with_for_each = json!({"forEach": "item.order.lines", "postgres": {"table": "t", "columns": {"n": "each.q * item.order.rate"}}});
    for (name, writer) in [("a macro", with_macro), ("`forEach`", with_for_each)] {
        let name = format!("100 JSON records of N nested lines, with a path in {name}");
        row(&name, 1_000, &|lines| nested_json(bench, lines, &writer));
    }
}

/// What one run took, without the server's part.
struct Usage {
    cpu_seconds: f64,
    peak_mib: u64,
}

fn measure(bench: &Bench, steps: &[Value]) -> Usage {
    let (_, usage) = bench.measure("Growth", bench.job(steps));
    Usage { cpu_seconds: (usage.utime + usage.stime).as_secs_f64(), peak_mib: usage.maxrss.div_ceil(1 << 20) }
}

/// Loads a new table `t`, and checks an aggregate of its rows.
fn load(bench: &Bench, columns: &str, step: Value, aggregate: &str, expected: u64) -> Usage {
    bench.fixture.sql(&format!("drop table if exists t; create table t ({columns})"));
    let usage = measure(bench, &[step]);
    assert_eq!(bench.fixture.sql(&format!("select {aggregate} from t")), [expected.to_string()]);
    usage
}

fn write_lines(bench: &Bench, name: &str, lines: impl IntoIterator<Item = String>) {
    let mut out = BufWriter::new(File::create(bench.fixture.path(name)).unwrap());
    lines.into_iter().for_each(|line| writeln!(out, "{line}").unwrap());
    out.flush().unwrap();
}

/// The reader of a CSV with the ids from 1 on. It has a column `body` if that is given.
fn ids(bench: &Bench, count: u64, body: Option<&str>) -> Value {
    let header = if body.is_some() { "id,body" } else { "id" };
    let rows = (1..=count).map(|id| body.map_or(id.to_string(), |body| format!("{id},{body}")));
    write_lines(bench, "ids.csv", [header.to_owned()].into_iter().chain(rows));
    Format::Csv.reader("ids.csv")
}

fn wide_lookup(bench: &Bench, rows: u64) -> Usage {
    // The value is compressed once, and copied in that form.
    bench.fixture.sql(&format!(
        "drop table if exists body, bodies; create table body as select repeat('x', 50000) body;
        create table bodies as select id, body from generate_series(1, {rows}) id, body;
        create index on bodies (id); analyze bodies"
    ));
    let lookup = json!({"lookup": {"query": "select body from bodies where id = $1", "args": ["item.id"]}});
    let step = step(ids(bench, rows, None), into("t"), json!({"processors": [lookup]}));
    load(bench, "id int, body text", step, "sum(octet_length(body))", rows * 50_000)
}

fn enlarging_processor(bench: &Bench, items: u64) -> Usage {
    let writer = json!({"postgres": {"table": "t", "columns": {"n": "size(item.body)"}}});
    let step = step(ids(bench, items, None), writer, json!({"processors": [{"set": {"body": "'x'.padLeft(50000)"}}]}));
    load(bench, "n int", step, "sum(n)", items * 50_000)
}

fn enlarging_for_each(bench: &Bench, items: u64) -> Usage {
    let columns = json!({"body": "item.body"});
    let writer = json!({"forEach": "'x'.padLeft(100).split('')", "postgres": {"table": "t", "columns": columns}});
    let step = step(ids(bench, items, Some(&"x".repeat(1_000))), writer, json!({}));
    load(bench, "body text", step, "sum(octet_length(body))", items * 100_000)
}

/// The glob of so many files of one id each, which are made the first time.
fn inbox(bench: &Bench, files: u64) -> String {
    let folder = format!("inbox-{files}");
    if !bench.fixture.path(&folder).exists() {
        for id in 0..files {
            bench.fixture.write(&format!("{folder}/trades-2027-01-02-{id:06}.csv"), format!("id\n{id}\n"));
        }
    }
    format!("{folder}/*.csv")
}

fn many_files(bench: &Bench, files: u64, partitions: Option<u32>) -> Usage {
    let more = partitions.map_or(json!({}), |count| json!({"partition": {"count": count}}));
    let step = step(Format::Csv.reader(&inbox(bench, files)), into("t"), more);
    load(bench, "id int primary key", step, "count(*)", files)
}

fn move_files(bench: &Bench, files: u64) -> Usage {
    let done = format!("done-{files}/");
    let usage = measure(bench, &[json!({"name": "archive", "move": {"from": inbox(bench, files), "to": done}})]);
    assert_eq!(fs::read_dir(bench.fixture.path(&done)).unwrap().count() as u64, files);
    usage
}

fn parallel_steps(bench: &Bench, trades: u64) -> Usage {
    let file = bench.trades(trades, Format::Csv, Flaw::None);
    let names: Vec<_> = (0..16).map(|index| format!("trades{index}")).collect();
    let steps = names.iter().map(|name| {
        bench.fixture.sql(&table(name, false));
        step(Format::Csv.reader(&file), into(name), json!({"name": name, "after": []}))
    });
    let usage = measure(bench, &steps.collect::<Vec<_>>());
    for name in names {
        assert_eq!(bench.fixture.sql(&format!("select count(*) from {name}")), [trades.to_string()]);
    }
    usage
}

fn large_records(bench: &Bench, records: u64) -> Usage {
    let reader = ids(bench, records, Some(&"y".repeat(4_000_000)));
    let step = step(reader, into("t"), json!({"partition": {"count": 16}}));
    load(bench, "id int, body text", step, "sum(octet_length(body))", records * 4_000_000)
}

/// No table has 3,000 columns, so the items go to a file.
fn wide_xml(bench: &Bench, values: u64, fields: u64) -> Usage {
    let items = values.div_ceil(fields);
    let item = format!("<trade>{}</trade>", (0..fields).map(|n| format!("<c{n}>1</c{n}>")).collect::<String>());
    let lines = std::iter::repeat_n(item, items as usize);
    write_lines(bench, "wide.xml", ["<r>".to_owned()].into_iter().chain(lines).chain(["</r>".to_owned()]));
    let usage =
        measure(bench, &[step(Format::Xml.reader("wide.xml"), Format::JsonLines.writer("wide.jsonl"), json!({}))]);
    // Each member is followed by a comma or a brace, and each line has an opening brace and a line end.
    let line_bytes = (0..fields).map(|n| format!(r#""c{n}":"1","#).len() as u64).sum::<u64>() + 2;
    assert_eq!(fs::metadata(bench.fixture.path("wide.jsonl")).unwrap().len(), items * line_bytes);
    fs::remove_file(bench.fixture.path("wide.jsonl")).unwrap();
    usage
}

fn nested_json(bench: &Bench, lines: u64, writer: &Value) -> Usage {
    let nested: Vec<_> = (0..lines).map(|line| format!(r#"{{"sku": "s{line}", "q": 1}}"#)).collect();
    let record = format!(r#"{{"order": {{"rate": 2, "lines": [{}]}}}}"#, nested.join(", "));
    write_lines(bench, "orders.jsonl", std::iter::repeat_n(record, 100));
    let step = step(Format::JsonLines.reader("orders.jsonl"), writer.clone(), json!({}));
    load(bench, "n numeric", step, "sum(n)", 100 * lines * 2)
}
