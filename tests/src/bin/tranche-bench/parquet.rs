//! A million trades from Parquet into a table and back, beside DuckDB.

use serde_json::json;

use crate::{
    contest::{Bench, Contender},
    jobs::{into, step},
    paths::table_reader,
    peers::{Work, is_installed},
    trades::{Flaw, Format, MILLION, TEXT_INDEXES, table},
};

const INPUT: &str = "trades.parquet";
const OUTPUT: &str = "out.parquet";

pub fn run(bench: &Bench) {
    // It also writes the input, and reads the exports back.
    if !is_installed("duckdb-python") {
        return;
    }
    let (reference, url) = (bench.reference(MILLION), bench.fixture.postgres.url());
    let duckdb = |work, file| bench.python_peer("duckdb", work, &url, file);
    let exported_by_duckdb = |file| {
        let mut export = duckdb(Work::Export, file);
        export.env("TABLE", &reference);
        export
    };
    bench.measure("DuckDB", exported_by_duckdb(INPUT));
    let all = bench.holds("trades", &reference);

    let file = |path| json!({"file": {"path": path, "parquet": {}}});
    let load = |more| bench.job(&[step(file(INPUT), into("trades"), more)]);
    let contenders = [
        Contender::new("DuckDB", || duckdb(Work::Load, INPUT), all.clone()),
        Contender::new("Tranche", || load(json!({})), all.clone()),
        Contender::new("Two partitions", || load(json!({"partition": {"count": 2}})), all.clone()),
        Contender::new("From CSV", || bench.load(MILLION, Format::Csv, Flaw::None, &json!({})), all.clone()),
    ];
    let reset = format!("{}; {TEXT_INDEXES}", table("trades", true));
    bench.contest("Parquet into a table with three indexes", &reset, contenders.map(|contender| contender.of(MILLION)));

    bench.fixture.sql(&table("trades", false));
    let check = || {
        bench.measure("DuckDB", duckdb(Work::Load, OUTPUT));
        all();
        std::fs::remove_file(bench.fixture.path(OUTPUT)).unwrap();
    };
    let export = || bench.job(&[step(table_reader(&reference), file(OUTPUT), json!({}))]);
    let contenders =
        [Contender::new("DuckDB", || exported_by_duckdb(OUTPUT), check), Contender::new("Tranche", export, check)];
    bench.contest("A table to Parquet", "truncate trades", contenders.map(|contender| contender.of(MILLION)));
}
