//! Parquet in whole jobs, with pyarrow on the other side. The reader alone is tested in the runner.

mod places;
mod reading;
mod samples;
mod writing;

use tranche_tests::{Fixture, Outcome, Process};

const TO_TABLE: &str = "writers: [{postgres: {table: t}}]";
const IMPORTS: &str = "import pyarrow as pa, pyarrow.parquet as pq, uuid
from datetime import *
from decimal import Decimal as D
";

/// Runs a script in the fixture's folder, and returns what it prints.
#[track_caller]
fn pyarrow(fixture: &Fixture, script: &str) -> String {
    let mut python = fixture.command_of("pyarrow-python".as_ref(), &["-c", &[IMPORTS, script].concat()]);
    Process::start(&mut python).wait().exits(0).stdout
}

/// Writes a job whose step reads a path with more settings. `rest` is the rest of the step.
fn job(fixture: &Fixture, name: &str, path: &str, settings: &str, rest: &str) {
    let step = format!("{{name: a, reader: {{file: {{path: '{path}', parquet: {{}}, {settings}}}}}, {rest}}}");
    fixture.named_job(name, &format!("steps: [{}]", step.replace('\n', " ")));
}

fn run(fixture: &Fixture, name: &str, path: &str, settings: &str, rest: &str) -> Outcome {
    job(fixture, name, path, settings, rest);
    fixture.run()
}

/// Has `tranche init` write the job for a file, which loads it into `t`.
fn init(fixture: &Fixture, file: &str) {
    fixture.sql("drop table if exists t");
    let manifest = fixture.tranche(&["init", file, "--table", "t", "-o", "-"]).exits(0).stdout;
    let name = file.rsplit('/').next().unwrap().replace(['_', '.'], "-");
    fixture.write("job.yaml", manifest.replace("load-t", &name));
}

#[test]
fn the_manuals_steps_export_a_table_and_load_it_again() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table trades (id bigint primary key, price numeric(12,4), trade_date date, note text);
        insert into trades select n, n / 8.0, date '2027-01-01' + n % 2, 'x' from generate_series(1, 9) n;
        create table prices (id bigint, price numeric(12,4), day date)",
    );
    let [export, load] = ["docs/writing.md#parquet", "docs/reading.md#parquet"]
        .map(|section| crate::manual::blocks(section, "yaml").remove(0));
    fixture.job(&format!("steps:\n{export}{load}"));
    fixture.run().completed("18/18/0/0");
    assert_eq!(
        fixture.sql("table prices order by id"),
        fixture.sql("select id, price, trade_date from trades order by id")
    );
}
