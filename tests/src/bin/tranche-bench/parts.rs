//! Each reader, processor and writer at two sizes, to show that time grows linearly and memory does not.

use serde_json::{Value, json};
use tranche_tests::PASS_THROUGH;

use crate::{
    contest::{Bench, Contender},
    interface::Interface,
    jobs::{into, step},
    paths::{table_reader, upsert_writer},
    trades::{Flaw, Format, MILLION, table},
};

const FORMATS: [Format; 7] = [
    Format::Csv,
    Format::GzippedCsv,
    Format::ZstdCsv,
    Format::FixedWidth,
    Format::JsonLines,
    Format::JsonArray,
    Format::Xml,
];

pub fn run(bench: &Bench) {
    bench.fixture.sql("create table countries as select unnest(array['US', 'GB', 'DE', 'NO']) as code, 1 as rate");
    for count in [MILLION / 10, MILLION] {
        let reference = bench.reference(count);
        let holds = bench.holds("trades", &reference);
        let csv = || Format::Csv.reader(&bench.trades(count, Format::Csv, Flaw::None));
        let load = |name: &str, reader: Value, writer: Value, more: Value| {
            Contender::new(
                name,
                move || bench.job(&[step(reader.clone(), writer.clone(), more.clone())]),
                holds.clone(),
            )
        };
        let reading = |format: Format| {
            Contender::new(
                format!("Reader: {format:?}"),
                move || bench.load(count, format, Flaw::None, &json!({})),
                holds.clone(),
            )
        };
        let processing = |name: &str, processors: Value| {
            load(&format!("Processor: {name}"), csv(), into("trades"), json!({"processors": processors}))
        };
        let writing = |format: Format| {
            Contender::new(
                format!("Writer: {format:?}"),
                move || bench.export(csv(), format, json!({})),
                bench.exported(count, format),
            )
        };
        let lookup =
            json!({"query": "select rate from countries where code = $1", "args": ["item.isin.substring(0, 2)"]});
        let columns = ["id", "isin", "quantity", "price", "trade_date", "customer"];
        let insert = json!({"query": "insert into trades values ($1, $2, $3, $4, $5, $6)", "args": columns.map(|name| format!("item.{name}"))});
        let others = [
            load("Reader: postgres", table_reader(&reference), into("trades"), json!({})),
            processing("filter", json!([{"filter": "item.quantity > 0 && item.customer.startsWith('C')"}])),
            processing("validate", json!([{"validate": {"rule": "item.isin.matches('^[A-Z]{2}[0-9]{10}$')"}}])),
            processing(
                "set and unset",
                json!([{"set": {"notional": "item.price * item.quantity"}}, {"unset": ["notional"]}]),
            ),
            processing("lookup", json!([{"lookup": lookup}, {"unset": ["rate"]}])),
            processing("exec, passing through Python", json!([{"exec": {"command": ["python3", "-c", PASS_THROUGH]}}])),
            load("Totals", csv(), into("trades"), json!({"totals": {"notional": "item.price * item.quantity"}})),
            load("Writer: upsert", csv(), upsert_writer(), json!({})),
            load("Writer: sql", csv(), json!({"postgres": {"sql": insert}}), json!({})),
        ];
        let own = matches!(bench.interface, Interface::Library).then(|| own_reader(bench, &reference));
        let contenders = FORMATS.map(reading).into_iter().chain(own).chain(others).chain(FORMATS.map(writing));
        bench.contest(
            &format!("Each part, {count} records"),
            &table("trades", true),
            contenders.map(|contender| contender.of(count)),
        );
    }
}

/// The example's reader, which makes a Rust value of each line. Here a line has a trade's `isin` and `price`.
fn own_reader<'a>(bench: &'a Bench, reference: &'a str) -> Contender<'a> {
    let load = move || {
        let export = format!("\\copy (select isin || ': ' || price || ' kWh' from {reference}) to 'meters.log'");
        let mut prepare =
            bench.psql(&["drop table if exists readings; create table readings (meter text, kwh numeric)", &export]);
        assert!(prepare.current_dir(bench.fixture.path("")).output().unwrap().status.success());
        let reader = json!({"custom": {"name": "meter-log", "config": {"path": "meters.log"}}});
        bench.job(&[step(reader, into("readings"), json!({}))])
    };
    let holds = bench.holds("readings", &format!("(select isin::text, price::numeric from {reference})"));
    Contender::new("Reader: a Rust type of the user's", load, holds)
}
