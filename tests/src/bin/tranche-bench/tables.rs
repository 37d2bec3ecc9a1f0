//! A million trades and tables as people have them: loads, upserts, a refresh and an export, beside the peers.

use std::time::Duration;

use serde_json::json;
use tranche_tests::faults::Proxy;

use crate::{
    contest::{Bench, Contender},
    jobs::{into, skipping, step},
    paths::{table_reader, upsert_writer},
    peers::{Work, is_installed},
    trades::{Flaw, Format, MILLION, TEXT_INDEXES, table},
};

struct Case<'a> {
    name: &'a str,
    work: Work,
    has_key: bool,
    /// The statements that follow the table's creation.
    set_up: String,
    /// Whether a check refuses every hundredth trade, which the peers do not get.
    has_rejects: bool,
    is_distant: bool,
}

pub fn run(bench: &Bench) {
    let reference = bench.reference(MILLION);
    let nearly = format!(
        "insert into trades select id, isin, quantity + (id % 100 = 0)::int, price, trade_date, customer from {reference}"
    );
    let half = format!(
        "insert into trades select id, isin, quantity + 1, price, trade_date, customer from {reference} where id % 2 = 0"
    );
    let foreign_key = "create table if not exists customers (name text primary key);
        insert into customers select 'Customer ' || generate_series(0, 99999) on conflict do nothing; analyze customers;
        alter table trades add foreign key (customer) references customers";
    let case = |name, work, set_up: &str| Case {
        name,
        work,
        has_key: true,
        set_up: set_up.to_owned(),
        has_rejects: false,
        is_distant: false,
    };
    let cases = [
        Case { has_key: false, ..case("No index", Work::Load, "") },
        case("Primary key", Work::Load, ""),
        case("Primary key and two text indexes", Work::Load, TEXT_INDEXES),
        case("Primary key and a foreign key", Work::Load, foreign_key),
        Case { has_rejects: true, ..case("Primary key, 1% rejected by a CHECK", Work::Load, "") },
        case("Upsert, all new", Work::Upsert, ""),
        case("Upsert, 1% changed", Work::Upsert, &nearly),
        case("Upsert, half new and half changed", Work::Upsert, &half),
        case("Replace, three indexes, 1% changed", Work::Replace, &format!("{nearly}; {TEXT_INDEXES}")),
        Case { has_key: false, is_distant: true, ..case("No index, 5 ms away", Work::Load, "") },
        case("Table to CSV", Work::Export, &format!("insert into trades table {reference}")),
    ];
    let peers = [("DuckDB", "duckdb"), ("dlt", "dlt")];
    let peers: Vec<_> = peers.into_iter().filter(|(_, peer)| is_installed(&format!("{peer}-python"))).collect();
    println!("\n| 1,000,000 trades, time ÷ psql's | psql, seconds | Tranche | DuckDB | dlt | Tranche's MiB |");
    println!("|---|--:|--:|--:|--:|--:|");
    // A pod cannot reach the proxy.
    for case in cases.iter().filter(|case| !case.is_distant || bench.interface.is_local()) {
        contest(bench, case, &reference, &peers);
    }
}

fn contest(bench: &Bench, case: &Case<'_>, reference: &str, peers: &[(&'static str, &'static str)]) {
    let &Case { name, work, has_rejects, .. } = case;
    let proxy = case.is_distant.then(|| Proxy::with_delay(bench.fixture.postgres.port(), Duration::from_micros(2_500)));
    let url = &proxy.as_ref().map_or_else(|| bench.fixture.postgres.url(), Proxy::url);
    let file = |flaw| match work {
        Work::Export => "out.csv".to_owned(),
        _ => bench.trades(MILLION, Format::Csv, if has_rejects { flaw } else { Flaw::None }),
    };
    let tranche = || {
        let (reader, more) = (Format::Csv.reader(&file(Flaw::NegativeQuantity(100))), json!({}));
        let mut command = match work {
            Work::Load if has_rejects => bench.job(&[step(reader, into("trades"), skipping("constraint"))]),
            Work::Load => bench.job(&[step(reader, into("trades"), more)]),
            Work::Upsert => bench.job(&[step(reader, upsert_writer(), more)]),
            Work::Replace => bench.job(&[step(reader, json!({"postgres": {"table": "trades", "replace": {}}}), more)]),
            Work::Export => bench.export(table_reader("trades"), Format::Csv, more),
        };
        command.env("TRANCHE_REPOSITORY", url);
        command
    };
    let kept = if has_rejects { "id % 100 <> 0" } else { "true" };
    let holds = bench.holds("trades", &format!("(select * from {reference} where {kept})"));
    let exported = bench.exported(MILLION, Format::Csv);
    let check = &|| if work == Work::Export { exported() } else { holds() };
    let clean = || file(Flaw::Missing(100));
    // dlt has no destination that writes one CSV file.
    let peers = peers.iter().filter(|(_, peer)| work != Work::Export || *peer != "dlt");
    let peers = peers
        .map(|&(name, peer)| Contender::new(name, move || bench.python_peer(peer, work, url, &clean()), check).once());
    let own = [
        Contender::new("psql", || bench.psql_doing(work, url, &clean()), check),
        Contender::new("Tranche", tranche, check),
    ];
    let reset = [&*table("trades", case.has_key), &case.set_up, "vacuum analyze trades"];
    let timings = bench.time(name, &reset, own.into_iter().chain(peers));
    let Some(baseline) = timings.first().map(|timing| timing.seconds) else { return };
    let timing = |name: &str| timings.iter().find(|timing| timing.name == name);
    let ratios = ["Tranche", "DuckDB", "dlt"]
        .map(|name| timing(name).map_or(String::new(), |timing| format!("{:.2}", timing.seconds / baseline)));
    let memory = timing("Tranche").filter(|_| bench.interface.is_local()).map(|timing| timing.peak_mib.to_string());
    println!("| {name} | {baseline:.2} | {} | {} |", ratios.join(" | "), memory.unwrap_or_default());
}
