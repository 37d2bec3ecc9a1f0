//! Work on tables that nothing was tuned to, beside the psql that a user would write for it.

use serde_json::{Value, json};

use crate::{
    contest::{Bench, Contender},
    jobs::{into, step},
    paths::upsert_writer,
    peers::{UPDATE_ON_CONFLICT, copy_from},
    trades::{Flaw, Format, table},
};

const INPUT: &str = "untuned.csv";

/// A load of the table `untuned` from the rows of a query.
struct Case<'a> {
    title: &'a str,
    records: u64,
    /// Makes the table as it is before each run.
    reset: &'a str,
    input: &'a str,
    psql: &'a [&'a str],
    writer: Value,
}

pub fn run(bench: &Bench, shrink: u64) {
    one_day(bench, 50_000 / shrink);
    history(bench, 300_000 / shrink);
    partitioned(bench, 300_000 / shrink);
    change_feed(bench, 100_000 / shrink);
}

fn contest(bench: &Bench, case: Case<'_>) {
    let file = std::cell::LazyCell::new(|| {
        let export = format!("\\copy ({}) to '{INPUT}' csv header", case.input.replace('\n', " "));
        bench.measure("the input", bench.psql(&[&export]));
    });
    // psql runs first, and its rows are the reference.
    let digest = std::cell::OnceCell::new();
    let holds = || assert_eq!(&bench.digest("untuned"), digest.get_or_init(|| bench.digest("untuned")));
    let psql = || {
        std::cell::LazyCell::force(&file);
        bench.psql(case.psql)
    };
    let tranche = || bench.job(&[step(Format::Csv.reader(INPUT), case.writer.clone(), json!({}))]);
    let contenders = [Contender::new("psql", psql, holds), Contender::new("Tranche", tranche, holds)];
    let reset = format!("drop table if exists untuned; {}; analyze untuned", case.reset);
    bench.contest(case.title, &reset, contenders.map(|contender| contender.of(case.records)));
}

/// The ends of a series of so many numbers, which starts a hundredth of them after 1.
fn shifted(count: u64) -> String {
    format!("{}, {}", count / 100 + 1, count / 100 + count)
}

/// The corrected day lacks a hundredth of its rows, has as many new ones, and changes one in twenty.
fn one_day(bench: &Bench, count: u64) {
    let values = (0..10).map(|group| {
        format!("(n * {group} % 9973)::int as i{group}, round(n / 7.0 + {group}, 2) as a{group}, 'text ' || n % 997 as t{group}")
    });
    let values = values.collect::<Vec<_>>().join(", ");
    let rows = |days: &str, numbers: &str, amount: &str| {
        format!(
            "select date '2027-01-01' + d as day, 'A' || n / 10 as account, n % 10 as line, {amount} as amount, {values}
            from generate_series({days}) d, generate_series({numbers}) n"
        )
    };
    let reset = format!(
        "create table untuned as {}; alter table untuned add primary key (day, account, line)",
        rows("0, 9", &format!("1, {count}"), "n")
    );
    let case = Case {
        title: &format!("Replacing one day of {count} rows among ten, 34 columns"),
        records: count,
        reset: &reset,
        input: &rows("6, 6", &shifted(count), "n + (n % 20 = 0)::int"),
        psql: &["delete from untuned where day = '2027-01-07'", &copy_from("untuned", INPUT)],
        writer: json!({"postgres": {"table": "untuned", "replace": {"where": {"day": "date('2027-01-07')"}}}}),
    };
    contest(bench, case);
}

/// Each customer has a closed version and a current one. One in fifty changes, and a hundredth go and come.
fn history(bench: &Bench, count: u64) {
    let reset = &format!("create table untuned (id int, name text, city text, valid_from date, valid_to date, primary key (id, valid_from));
        insert into untuned select n, 'Customer ' || n, 'City ' || (n + age) % 500, date '2026-06-01' - age,
            case age when 1 then date '2026-06-01' end
        from generate_series(1, {count}) n, generate_series(0, 1) age");
    let psql = [
        "create temporary table staging (id int, name text, city text)",
        &copy_from("staging", INPUT),
        "analyze staging",
        "update untuned u set valid_to = '2027-01-07' where valid_to is null and not exists (
            select from staging s where s.id = u.id and (s.name, s.city) is not distinct from (u.name, u.city))",
        "insert into untuned select *, '2027-01-07' from staging s
            where not exists (select from untuned u where u.id = s.id and valid_to is null)",
    ];
    let history = json!({"from": "valid_from", "to": "valid_to", "at": "date('2027-01-07')"});
    let case = Case {
        title: &format!("A history of {count} customers, 2% changed"),
        records: count,
        reset,
        input: &format!(
            "select n as id, 'Customer ' || n as name, 'City ' || (n + (n % 50 = 0)::int) % 500 as city
            from generate_series({}) n",
            shifted(count)
        ),
        psql: &psql,
        writer: json!({"postgres": {"table": "untuned", "replace": {"history": history}}}),
    };
    contest(bench, case);
}

fn partitioned(bench: &Bench, count: u64) {
    let partition = |month: u8| {
        let bound = |month: u8| format!("(date '2026-01-01' + interval '{month} months')");
        format!(
            "create table untuned_{month} partition of untuned for values from {} to {}",
            bound(month),
            bound(month + 1)
        )
    };
    let reset = format!(
        "create table untuned (id bigint, day date, event jsonb, primary key (day, id)) partition by range (day); {}",
        (0..12).map(partition).collect::<Vec<_>>().join("; ")
    );
    let case = Case {
        title: &format!("{count} jsonb events into twelve partitions"),
        records: count,
        reset: &reset,
        input: &format!("select n as id, date '2026-01-01' + n * 37 % 365 as day, json_build_object('kind', 'k' || n % 9,
            'amount', round(n / 7.0, 2), 'tags', array['a' || n % 5, 'b'], 'by', json_build_object('id', n % 997)) as event
            from generate_series(1, {count}) n"),
        psql: &[&copy_from("untuned", INPUT)],
        writer: into("untuned"),
    };
    contest(bench, case);
}

/// Every tenth record deletes its row. Both writers share a table, so they must keep the order of the records.
fn change_feed(bench: &Bench, count: u64) {
    let (reference, file) = (bench.reference(count), bench.trades(count, Format::Csv, Flaw::None));
    let half = format!("{}; insert into trades select id from {reference} where id % 2 = 0", table("trades", true));
    let staged = [
        "create temporary table staging (like trades)",
        &copy_from("staging", &file),
        &format!("insert into trades select * from staging where id % 10 <> 0 {UPDATE_ON_CONFLICT}"),
        "delete from trades using staging where trades.id = staging.id and staging.id % 10 = 0",
    ];
    let mut upsert = upsert_writer();
    upsert["if"] = json!("!item.id.endsWith('0')");
    let delete = json!({"query": "delete from trades where id = $1", "args": ["item.id"]});
    let writers = json!([upsert, {"if": "item.id.endsWith('0')", "postgres": {"sql": delete}}]);
    let steps = [json!({"name": "load", "reader": Format::Csv.reader(&file), "writers": writers})];
    let holds = bench.holds("trades", &format!("(select * from {reference} where id % 10 <> 0)"));
    let contenders = [
        Contender::new("psql, through a staging table", || bench.psql(&staged), holds.clone()),
        Contender::new("An upsert writer and a delete writer", || bench.job(&steps), holds),
    ];
    let title = &format!("A change feed of {count} trades, 10% of them deletes");
    bench.contest(title, &half, contenders.map(|contender| contender.of(count)));
}
