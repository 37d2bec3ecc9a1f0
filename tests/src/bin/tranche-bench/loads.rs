//! A million trades into a table.

use std::path::Path;

use serde_json::{Value, json};

use crate::{
    chart,
    contest::{Bench, Contender},
    jobs::skipping,
    peers::{Work, copy_from, is_installed},
    trades::{Flaw, Format, MILLION, TEXT_INDEXES, table},
};

pub fn run(bench: &Bench, chart_file: Option<&Path>) {
    let (has_duckdb, has_pgloader) = (is_installed("duckdb-python"), is_installed("pgloader"));
    let reference = bench.reference(MILLION);
    let (all, most) = (bench.holds("trades", &reference), format!("(select * from {reference} where id % 100 <> 0)"));
    let most = bench.holds("trades", &most);
    let csv = |flaw| bench.trades(MILLION, Format::Csv, flaw);
    // It leaves the client nothing to do and commits once, so it shows the least that one session can take.
    let binary_copy = || {
        let mut dump = bench.psql(&[&format!("\\copy {reference} to 'trades.bin' binary")]);
        assert!(dump.current_dir(bench.fixture.path("")).output().unwrap().status.success());
        rustix::fs::sync();
        bench.psql(&["\\copy trades from 'trades.bin' binary"])
    };
    let duckdb = || bench.python_peer("duckdb", Work::Load, &bench.fixture.postgres.url(), &csv(Flaw::None));
    let processors = json!({"processors": [
        {"filter": "item.quantity != 0"},
        {"validate": {"rule": "item.price >= 0", "message": "price must not be negative"}},
        {"set": {"customer": "item.price * item.quantity >= 0 ? item.customer : 'refund'"}},
    ]});
    let mut validated = skipping("validation");
    validated["processors"] = json!([{"validate": {"rule": "item.quantity > 0"}}]);

    for (has_key, kind) in [(false, "no index"), (true, "three indexes")] {
        let reset = format!("{}; {}", table("trades", has_key), if has_key { TEXT_INDEXES } else { "" });
        let clean = |name: &str, format, more: Value| {
            Contender::new(name, move || bench.load(MILLION, format, Flaw::None, &more), all.clone())
        };
        let contenders = [
            Some(Contender::new("psql", || bench.psql(&[&copy_from("trades", &csv(Flaw::None))]), all.clone())),
            Some(Contender::new("psql, ready-made binary rows", binary_copy, all.clone())),
            has_duckdb.then(|| Contender::new("DuckDB", duckdb, all.clone()).once()),
            has_pgloader.then(|| Contender::new("pgloader", || bench.pgloader(&csv(Flaw::None)), all.clone()).once()),
            Some(clean("CSV", Format::Csv, json!({}))),
            Some(clean("CSV, one session", Format::Csv, json!({"sessions": 1}))),
            Some(clean("CSV, two partitions", Format::Csv, json!({"partition": {"count": 2}}))),
            Some(clean("CSV with filter, validate and set", Format::Csv, processors.clone())),
            Some(clean("Fixed width", Format::FixedWidth, json!({}))),
            Some(clean("JSON Lines", Format::JsonLines, json!({}))),
            Some(clean("JSON array", Format::JsonArray, json!({}))),
            Some(clean("Gzipped CSV", Format::GzippedCsv, json!({}))),
            Some(clean("XML", Format::Xml, json!({}))),
        ];
        let contenders = contenders.into_iter().flatten().map(|contender| contender.of(MILLION));
        let title = format!("1,000,000 trades, {kind}");
        let ratios = bench.contest(&title, &reset, contenders);
        if let Some(file) = chart_file.filter(|_| has_key) {
            let is_peer = |name: &str| ["psql", "DuckDB", "pgloader"].iter().any(|peer| name.starts_with(peer));
            std::fs::write(file, chart::draw(&format!("{title}: time ÷ psql's"), &ratios, is_peer)).unwrap();
        }

        let flawed = |name: &str, flaw, more: Value| {
            Contender::new(name, move || bench.load(MILLION, Format::Csv, flaw, &more), most.clone())
        };
        let good_rows = || bench.psql(&[&copy_from("trades", &csv(Flaw::Missing(100)))]);
        let contenders = [
            Some(Contender::new("psql, the good rows", good_rows, most.clone())),
            Some(flawed("Skipped as parse", Flaw::Unparsable(100), skipping("parse"))),
            Some(flawed("Skipped as validation", Flaw::NegativeQuantity(100), validated.clone())),
            Some(flawed("Rejected by a CHECK", Flaw::NegativeQuantity(100), skipping("constraint"))),
            has_key.then(|| flawed("Rejected as duplicates", Flaw::Duplicate(100), skipping("constraint"))),
        ];
        let contenders = contenders.into_iter().flatten().map(|contender| contender.of(MILLION));
        let kind = if has_key { "a primary key" } else { kind };
        bench.contest(&format!("1% of them bad, {kind}"), &table("trades", has_key), contenders);
    }
}
