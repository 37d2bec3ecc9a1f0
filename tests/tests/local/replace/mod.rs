//! `replace`.

mod cascades;
mod examples;
mod model;
mod outdated;
mod refusals;
mod restarts;
mod rivals;
mod tables;

use tranche_tests::{Fixture, Outcome};

const TABLE: &str = "create table t (id int primary key, v text); insert into t values (1, 'a'), (2, 'b'), (3, 'c')";
const OLD_ROWS: [&str; 3] = ["1|a", "2|b", "3|c"];

fn fixture_with(tables: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(tables);
    fixture
}

/// Writes a job whose one step reads `in.csv` in chunks of two, and has these further settings.
fn step(fixture: &Fixture, settings: &str) {
    fixture.job(&format!(
        "steps: [{{name: load, chunkSize: 2, reader: {{file: {{path: in.csv, delimited: {{}}}}}}, {settings}}}]"
    ));
}

/// The same, with one writer that replaces the rows of `t`.
fn job(fixture: &Fixture, replace: &str, more: &str) {
    step(fixture, &format!("writers: [{{postgres: {{table: t, replace: {{{replace}}}}}}}], {more}"));
}

/// Writes `in.csv` from lines with spaces between them.
fn input(fixture: &Fixture, lines: &str) {
    fixture.write("in.csv", lines.replace(' ', "\n") + "\n");
}

fn rows(fixture: &Fixture) -> Vec<String> {
    fixture.sql("table t order by 1, 2")
}

fn staging_tables(fixture: &Fixture) -> Vec<String> {
    fixture.sql("select relname from pg_class where relname ^@ 'tranche_staging' and relkind = 'r'")
}

/// Asserts that the job has completed with these changes, `INSERTED/UPDATED/DELETED/UNCHANGED`.
#[track_caller]
fn changed(outcome: Outcome, changes: &str) -> Outcome {
    let outcome = outcome.exits(0);
    let found = ["inserted", "updated", "deleted", "unchanged"].map(|name| outcome.json()[name].to_string());
    assert_eq!(found.join("/"), changes, "{}", outcome.stdout);
    outcome
}
