//! A target that goes back in time, takes no writes for a while, or limits how long work may take.

use rustix::process::Signal;
use tranche_tests::{Client, Fixture, Outcome, Postgres, Process, wait_for};

use crate::items::{csv, fixture, load, raise_when};

/// A job on the database `target`. A copy of that stands in for a replica that lags.
struct Site(Fixture);

impl Site {
    fn new(records: &str, spec: &str) -> Self {
        let site = Self(Fixture::new());
        site.0.sql("create database target");
        site.sql("create table items (n int); create table total (n int)");
        site.0.write("in.csv", csv(records));
        site.0.job(&format!("connections: [{{name: db, secretKeyRef: {{name: db, key: uri}}}}]\n{spec}"));
        site
    }

    fn url(&self) -> String {
        self.0.postgres.url().trim_end_matches("postgres").to_owned() + "target"
    }

    fn sql(&self, script: &str) -> String {
        Client::connect(&self.url()).unwrap().sql(script).join(" ")
    }

    fn start(&self, failpoints: &str) -> Process {
        let mut command = self.0.run_command(&["--connection", &format!("db={}", self.url())]);
        Process::start(command.env("FAILPOINTS", failpoints))
    }

    fn run(&self) -> Outcome {
        self.start("").wait()
    }

    fn disconnect(&self) {
        self.0.sql("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = 'target'");
    }

    fn copy(&self) {
        self.disconnect();
        self.0.sql("create database replica template target");
    }

    fn fail_over(&self) {
        self.0.sql("drop database target with (force)");
        self.0.sql("alter database replica rename to target");
    }
}

#[test]
fn a_load_goes_on_from_the_checkpoint_of_a_replica_that_lags() {
    let spec = load("chunkSize: 2, skip: {errors: [parse], writers: [{file: {path: bad.jsonl, jsonLines: {}}}]}");
    let site = Site::new("1 x 3 y 5 6 7 8", &spec);
    let runner = site.start("after-commit=1*return(freeze)->1*off->1*return(freeze)");
    wait_for("the first commit", || runner.is_frozen());
    site.copy();
    runner.signal(Signal::CONT);
    wait_for("the third commit", || site.sql("select count(*) from items") == "4" && runner.is_frozen());
    site.fail_over();
    runner.signal(Signal::CONT);
    runner.wait().completed("8/6/0/2").says("has lost its last commits");
    assert_eq!(site.sql("select n from items order by n"), "1 3 5 6 7 8");
    assert_eq!((site.0.skipped().len(), site.0.read("bad.jsonl").lines().count()), (2, 2));
}

#[test]
fn the_skips_of_lost_chunks_go_with_them() {
    for settings in ["", "partition: {count: 1},"] {
        let site =
            Site::new("1 2 x 4 y z", &load(&format!("{settings} chunkSize: 2, skip: {{errors: [parse], limit: 0}}")));
        site.run().failed("SkipLimitExceeded").counts("2/2/0/0");
        site.copy();
        site.0.write("job.yaml", site.0.read("job.yaml").replace("limit: 0", "limit: 1"));
        site.run().failed("SkipLimitExceeded").counts("4/3/0/1");
        site.fail_over();
        site.0.write("in.csv", csv("1 2 3 4 5 6"));
        site.run().completed("6/6/0/0");
        assert_eq!((site.sql("select n from items order by n"), site.0.skipped()), ("1 2 3 4 5 6".into(), vec![]));
    }
}

#[test]
fn a_partition_that_has_completed_runs_again_if_its_commits_are_lost() {
    let site = Site::new("1 2 3 4 5 6", &load("partition: {count: 1}"));
    let runner = site.start("after-divide=1*return(freeze);before-partition-end=1*return(freeze)");
    wait_for("the division", || runner.is_frozen());
    site.copy();
    runner.signal(Signal::CONT);
    wait_for("the partition's end", || site.sql("select count(*) from items") == "6" && runner.is_frozen());
    site.fail_over();
    runner.signal(Signal::CONT);
    runner.wait().completed("6/6/0/0");
    assert_eq!(site.sql("select n from items order by n"), "1 2 3 4 5 6");
}

#[test]
fn nothing_is_built_on_a_completed_step_whose_commits_are_lost() {
    let first_steps = [load(""), "steps: [{name: load, sql: {query: insert into items values (1)}}]".to_owned()];
    for first in first_steps {
        let rest = "{name: gate, wait: {path: open, timeout: 1ms}}, {name: sum, sql: {query: insert into total select count(*) from items}}";
        let site = Site::new("1 2", &format!("{}, {rest}]", first.strip_suffix(']').unwrap()));
        site.copy();
        site.run().failed("InputMissing");
        site.fail_over();
        site.0.write("open", "");
        site.run().failed("TargetChanged").says("after step load had completed").says("has gone back");
        assert_eq!(site.sql("table total"), "");
    }
}

#[test]
fn a_target_that_takes_no_writes_for_a_while_is_waited_for() {
    let site = Site::new("1 2 3", &load("chunkSize: 1, retry: {maxAttempts: 2}"));
    let runner = site.start("after-commit=1*return(freeze)");
    wait_for("the first commit", || runner.is_frozen());
    site.0.sql("alter database target set default_transaction_read_only = on");
    site.disconnect();
    runner.signal(Signal::CONT);
    let refusals = || site.0.postgres.log().matches("in a read-only transaction").count();
    wait_for("more refusals than there are tries", || refusals() > 5);
    site.0.sql("alter database target reset default_transaction_read_only");
    runner.wait().completed("3/3/0/0");
}

#[test]
fn a_chunk_that_outlasts_the_statement_timeout_is_written_in_smaller_parts() {
    for settings in ["", "chunkSize: 1000", "atomic: true"] {
        let fixture = fixture(&(1..=1500).map(|n| format!("{n} ")).collect::<String>(), "");
        // It stands in for a timeout that any 200 rows reach, however busy the machine is.
        fixture.sql(
            "create function slow() returns trigger language plpgsql as $$ begin
                if (select count(*) from added) > 200 then perform pg_cancel_backend(pg_backend_pid()), pg_sleep(1); end if;
                return null; end $$;
            create trigger slow after insert on items referencing new table as added execute function slow()",
        );
        fixture.job(&load(settings));
        fixture.run().completed("1500/1500/0/0");
        assert_eq!(fixture.sql("select count(distinct n), count(*) from items"), ["1500|1500"]);
    }
}

#[test]
fn a_record_that_times_out_alone_spends_its_tries() {
    let fixture = fixture("1 2 3 4", "");
    raise_when(&fixture, "new.n = 3", "57014");
    fixture.job(&load("retry: {backoff: {initial: 1ms}}"));
    fixture.run().failed("RetriesExhausted").says("line 4").says("after 3 tries");
}

#[test]
fn a_chunk_that_outlasts_the_transaction_timeout_is_halved() {
    let fixture = fixture(&(1..=100).map(|n| format!("{n} ")).collect::<String>(), "");
    raise_when(&fixture, "(select count(*) from items where xmin = pg_current_xact_id()::xid) >= 10", "25P04");
    fixture.job(&load(""));
    fixture.run().completed("100/100/0/0");
}

#[test]
fn a_replica_whose_default_is_serializable_is_waited_for_until_it_is_promoted() {
    let (fixture, primary) = (Fixture::new(), Postgres::start());
    primary.sql("create table items (n int); alter role postgres set default_transaction_isolation = serializable");
    fixture
        .job(&format!("connections: [{{name: db, secretKeyRef: {{name: db, key: uri}}}}]\n{}", load("chunkSize: 2")));
    let start = |records: &str, target: &Postgres| {
        fixture.write("in.csv", csv(records));
        Process::start(&mut fixture.run_command(&["--connection", &format!("db={}", target.url())]))
    };
    start("1 2 x", &primary).wait().failed("BadRecord");
    let replica = primary.lagging_replica();
    let runner = start("1 2 3", &replica);
    wait_for("the runner to meet the replica", || replica.log().contains("ERROR"));
    replica.promote();
    runner.wait().completed("3/3/0/0");
    assert_eq!(replica.sql("select n from items order by n"), ["1", "2", "3"]);
}

#[test]
fn a_failover_that_loses_the_last_commit_of_the_job_is_never_completed() {
    let site = Site::new("1 2 3", &load("chunkSize: 2"));
    let runner = site.start("after-commit=2*return(freeze)");
    wait_for("the first commit", || runner.is_frozen());
    site.copy();
    runner.signal(Signal::CONT);
    wait_for("the last commit", || site.sql("select count(*) from items") == "3" && runner.is_frozen());
    site.fail_over();
    runner.signal(Signal::CONT);
    runner.wait().failed("TargetChanged");
}
