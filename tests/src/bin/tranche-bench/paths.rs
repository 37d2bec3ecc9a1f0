//! The other ways in and out, small jobs, and large ones.

use std::fs;

use serde_json::{Value, json};
use tranche_tests::Process;

use crate::{
    contest::{Bench, Contender},
    jobs::{into, step},
    peers::copy_from,
    trades::{Flaw, Format, MILLION, table},
};

/// As many trades as make a gigabyte.
const GIGABYTE: u64 = 17 * MILLION;
const STEPS: u64 = 100;

pub fn run(bench: &Bench) {
    exports(bench);
    small_jobs(bench);
    large_files(bench);
    long_history(bench);
}

impl Bench {
    /// A run of a step that writes the file `out.*`, which is first removed.
    pub fn export(&self, reader: Value, format: Format, more: Value) -> std::process::Command {
        let name = format!("out.{}", format.ending());
        let _ = fs::remove_file(self.fixture.path(&name));
        self.job(&[step(reader, format.writer(&name), more)])
    }

    /// A check that `out.*` holds this many clean trades. psql reads CSV back, and Tranche the other formats.
    pub fn exported(&self, count: u64, format: Format) -> impl Fn() + Clone + use<'_> {
        let holds = self.holds("trades", &self.reference(count));
        move || {
            self.fixture.sql(&table("trades", false));
            let name = format!("out.{}", format.ending());
            let mut load = match format {
                Format::Csv => self.psql(&[&copy_from("trades", &name)]),
                _ => self.job(&[step(format.reader(&name), into("trades"), json!({}))]),
            };
            Process::start(load.current_dir(self.fixture.path(""))).wait().exits(0);
            holds();
        }
    }
}

pub fn table_reader(table: &str) -> Value {
    json!({"postgres": {"query": format!("select * from {table}"), "key": ["id"]}})
}

fn exports(bench: &Bench) {
    let (reference, exported) = (bench.reference(MILLION), bench.exported(MILLION, Format::Csv));
    let file = || Format::Csv.reader(&bench.trades(MILLION, Format::Csv, Flaw::None));
    let contenders = [
        Contender::new(
            "psql, table to CSV",
            || bench.psql(&[&format!("\\copy {reference} to 'out.csv' csv header")]),
            exported.clone(),
        ),
        // A restart needs the order, so this is the least that the server does for Tranche.
        Contender::new(
            "psql, in the order of the key",
            || bench.psql(&[&format!("\\copy (table {reference} order by id) to 'out.csv' csv header")]),
            exported.clone(),
        ),
        Contender::new(
            "Table to CSV",
            || bench.export(table_reader(&reference), Format::Csv, json!({})),
            exported.clone(),
        ),
        Contender::new("CSV to CSV", || bench.export(file(), Format::Csv, json!({})), exported),
    ];
    bench.contest("Exporting 1,000,000 trades", "", contenders.map(|contender| contender.of(MILLION)));
}

pub fn upsert_writer() -> Value {
    json!({"postgres": {"table": "trades", "onConflict": {"key": ["id"], "action": "Update"}}})
}

fn small_jobs(bench: &Bench) {
    let holds = bench.holds("trades", &bench.reference(10));
    let inserts = |count: u64| {
        let insert = |n| json!({"name": format!("s{n}"), "sql": {"query": format!("insert into trades values ({n})")}});
        let has_rows =
            move || assert_eq!(bench.fixture.sql("select count(distinct id) from trades"), [count.to_string()]);
        Contender::new(
            format!("{count} sql steps"),
            move || bench.job(&(0..count).map(insert).collect::<Vec<_>>()),
            has_rows,
        )
    };
    let contenders = [
        Contender::new(
            "psql, ten rows",
            || bench.psql(&[&copy_from("trades", &bench.trades(10, Format::Csv, Flaw::None))]),
            holds.clone(),
        ),
        Contender::new("Ten rows", || bench.load(10, Format::Csv, Flaw::None, &json!({})), holds),
        inserts(1),
        inserts(STEPS + 1),
    ];
    bench.contest("Small jobs", &table("trades", false), contenders);
}

fn large_files(bench: &Bench) {
    let count = 10 * MILLION;
    let digest = std::cell::OnceCell::new();
    // psql runs first, and its rows are the reference.
    let holds = || assert_eq!(&bench.digest("trades"), digest.get_or_init(|| bench.digest("trades")));
    let contenders = [
        Contender::new(
            "psql",
            || bench.psql(&[&copy_from("trades", &bench.trades(count, Format::Csv, Flaw::None))]),
            holds,
        ),
        Contender::new("Tranche", || bench.load(count, Format::Csv, Flaw::None, &json!({})), holds),
    ];
    bench.contest("10,000,000 trades", &table("trades", false), contenders.map(|contender| contender.of(count)));

    // The last record fails until the table lets it in, so the file is untouched when the job resumes.
    let resume = || {
        let file = bench.trades(GIGABYTE, Format::Csv, Flaw::None);
        bench.fixture.sql(&format!("alter table trades add constraint last check (id <> {GIGABYTE})"));
        let keep_few = json!({"processors": [{"filter": format!("item.id > {}", GIGABYTE - 100)}]});
        Process::start(&mut bench.job(&[step(Format::Csv.reader(&file), into("trades"), keep_few)])).wait().exits(1);
        bench.fixture.sql("alter table trades drop constraint last");
        bench.fixture.command(&["run", "job.yaml"])
    };
    let has_last_rows =
        || assert_eq!(bench.fixture.sql("select count(*), count(distinct id) from trades"), ["100|100"]);
    bench.contest(
        "Resuming",
        &table("trades", false),
        [Contender::new("At the last chunk of 1 GB", resume, has_last_rows)],
    );
}

fn long_history(bench: &Bench) {
    let holds = bench.holds("trades", &bench.reference(10));
    let repositories = [10, MILLION].map(|executions| {
        std::cell::LazyCell::new(move || {
            bench.fixture.sql(&format!("create database history_{executions}"));
            let url = format!("{}/history_{executions}", bench.fixture.postgres.url().rsplit_once('/').unwrap().0);
            bench.fixture.tranche(&["sql", "--repository", &url, &past_executions(executions)]).exits(0);
            url
        })
    });
    let contenders = repositories.iter().zip(["ten", "a million"]).flat_map(|(repository, count)| {
        let start = move || {
            let connections = json!([{"name": "target", "secretKeyRef": {"name": "target", "key": "url"}}]);
            let load = step(Format::Csv.reader(&bench.trades(10, Format::Csv, Flaw::None)), into("trades"), json!({}));
            bench
                .fixture
                .job(&json!({"parameters": [{"name": "n"}], "connections": connections, "steps": [load]}).to_string());
            let (value, target) =
                (format!("n={}", fastrand::u64(..)), format!("target={}", bench.fixture.postgres.url()));
            bench.fixture.command(&[
                "run",
                "job.yaml",
                "--repository",
                repository,
                "-p",
                &value,
                "--connection",
                &target,
            ])
        };
        let history = move || bench.fixture.command(&["history", "job", "--limit", "10", "--repository", repository]);
        let lists_ten = || assert_eq!(bench.fixture.read("log").matches("Completed").count(), 10);
        [
            Contender::new(format!("Ten rows, after {count}"), start, holds.clone()),
            Contender::new(format!("history, after {count}"), history, lists_ten),
        ]
    });
    bench.contest("Earlier executions of the same job", &table("trades", false), contenders);
}

/// A script that records completed instances of the job `job`.
fn past_executions(count: u64) -> String {
    format!(
        "set search_path = tranche_repository; set session_replication_role = replica;
        insert into instances (id, namespace, job, key, run, parameters, create_time)
        select lpad(to_hex(n), 32, '0')::uuid, 'default', 'job', lpad(n::text, 64, '0'), 1, '{{}}', now() - n * interval '1 minute'
        from generate_series(1, {count}) n;
        insert into executions (id, namespace, job, instance_id, attempt, phase, cause, request, spec, parameters, folder, create_time, end_time)
        select id, namespace, job, id, 1, 'Completed', 'Requested', 'null', '{{}}', '{{}}', '', create_time, create_time from instances;
        insert into step_executions (namespace, instance_id, attempt, step, phase, commits, read, written, filtered, skipped, retries, context)
        select namespace, id, 1, 'load', 'Completed', 1, 0, 0, 0, 0, 0, '{{}}' from instances;
        analyze"
    )
}
