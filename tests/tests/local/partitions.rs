//! Steps that are split among threads and worker processes.

use std::fs;

use rustix::process::Signal;
use tranche_tests::{Fixture, Process, checkout, wait_for};

use crate::items::{csv, fixture, load, raise_when, rows};

fn numbers(count: u32) -> String {
    (1..=count).map(|n| format!("{n} ")).collect()
}

/// The job of `items`, reading one file for each of these lists of records.
fn by_file(files: &[&str], constraints: &str, settings: &str) -> Fixture {
    let fixture = fixture("", constraints);
    for (index, records) in files.iter().enumerate() {
        fixture.write(&format!("part-{index}.csv"), csv(records));
    }
    fixture.job(&load(settings).replace("in.csv", "part-*.csv"));
    fixture
}

#[test]
fn only_the_partition_that_failed_goes_on_after_a_restart() {
    let fixture =
        by_file(&["1 2 3 4", "5 6 7 8"], "constraint not_five check (n <> 5)", "chunkSize: 1, partition: {count: 2}");
    fixture.run().failed("BadRecord").counts("4/4/0/0").says("part-1.csv line 2").says("constraint.check");
    assert_eq!(rows(&fixture), "1 2 3 4");
    fixture.sql("alter table items drop constraint not_five");
    fixture.job(&load("chunkSize: 1, partition: {count: 5}").replace("in.csv", "part-*.csv"));
    fixture.run().completed("8/8/0/0");
    assert_eq!(rows(&fixture), "1 2 3 4 5 6 7 8");
}

#[test]
fn partitions_share_the_skip_limit() {
    let files: Vec<_> = (1..=8).map(|n| format!("{n} x")).collect();
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    let fixture = by_file(&files, "", "partition: {count: 8}, skip: {errors: [parse], limit: 3}");
    for _ in 0..2 {
        fixture.run().failed("SkipLimitExceeded").counts("6/3/0/3");
        assert_eq!((fixture.skipped().len(), fixture.skips().len()), (3, 8));
    }
    fixture.job(&load("partition: {count: 8}, skip: {errors: [parse], limit: 8}").replace("in.csv", "part-*.csv"));
    fixture.run().completed("16/8/0/8");
}

#[test]
fn byte_ranges_lose_and_double_nothing_at_their_boundaries() {
    let fixture = Fixture::new();
    for (kind, line) in [("quoted", "N,\"a\nN,b\n\"\n"), ("doubled-cr", "N,a\r\r\n")] {
        let lines: String = (1..=5_000).map(|n| line.replace('N', &n.to_string())).collect();
        fixture.write("in.csv", format!("n,note\n{lines}"));
        let loaded = [1, 2, 7, 16].map(|count| {
            fixture.sql("drop table if exists items; create table items (n int, note text)");
            fixture.named_job(&format!("{kind}-{count}"), &load(&format!("partition: {{count: {count}}}")));
            fixture.run().completed("5000/5000/0/0");
            assert!(fixture.sql("select distinct xmin::text from items").len() >= count);
            fixture.sql("select * from items order by n")
        });
        assert!(loaded.iter().all(|rows| *rows == loaded[0]), "{kind}");
    }
}

#[test]
fn mending_a_line_that_shifts_the_later_ranges_resumes_exactly() {
    let fixture = fixture(&numbers(400).replace(" 50 ", " fifty-or-so "), "");
    fixture.job(&load("chunkSize: 10, partition: {count: 4}"));
    fixture.run().failed("BadRecord").says("line 51");
    fixture.write("in.csv", csv(&numbers(400)));
    fixture.run().completed("400/400/0/0");
    assert_eq!(rows(&fixture), numbers(400).trim());
}

#[test]
fn a_change_to_a_finished_partitions_input_is_refused() {
    let fixture = by_file(&["1 2", "3 x"], "", "partition: {count: 2}");
    fixture.run().failed("BadRecord").counts("2/2/0/0");
    fixture.write("part-0.csv", csv("1 9"));
    fixture.write("part-1.csv", csv("3 4"));
    fixture.run().failed("InputChanged");
}

#[test]
fn a_partition_without_commits_does_not_hide_an_emptied_table() {
    let fixture = by_file(&["1 2 3", "x 5 6"], "", "partition: {count: 2}");
    fixture.run().failed("BadRecord").counts("3/3/0/0");
    fixture.sql("truncate items");
    fixture.write("part-1.csv", csv("4 5 6"));
    for _ in 0..2 {
        fixture.run().failed("TargetChanged");
    }
    assert_eq!(rows(&fixture), "");
}

#[test]
fn a_table_is_split_by_its_key_and_totals_are_summed() {
    let fixture = fixture("", "primary key");
    fixture.sql("create table source as select generate_series(1, 1000) as n");
    fixture.job(
        "steps: [{name: copy, reader: {postgres: {query: select n from source, key: ['n']}}, partition: {count: 3},
          writers: [{postgres: {table: items, onConflict: {key: ['n'], action: Ignore}}}],
          totals: {sum: item.n}, atomic: false, assert: [{rule: totals.sum == 500500}]}]",
    );
    fixture.run().completed("1000/1000/0/0");
    assert_eq!(fixture.sql("select count(*), count(distinct xmin::text) from items"), ["1000|3"]);
}

#[test]
fn an_empty_input_is_split_afresh_on_a_restart() {
    let fixture = fixture("", "");
    fixture.job(&load("onEmpty: Fail, partition: {count: 2}"));
    fixture.run().failed("InputEmpty");
    fixture.write("in.csv", csv(&numbers(100)));
    fixture.run().completed("100/100/0/0");
}

#[test]
fn partitions_that_deadlock_on_keys_go_one_at_a_time() {
    let fixture = by_file(&["1 2", "2 1"], "primary key", "partition: {count: 2}, skip: {errors: [constraint]}");
    // The first row is buffered otherwise, and neither partition would hold a key while it waits for the other.
    fixture.sql(
        "create sequence arrivals;
        create function meet() returns trigger language plpgsql as $$ begin
            if nextval('arrivals') > 0 and current_setting('test.has_row', true) = 'yes' then
                while (select last_value from arrivals) < 4 loop perform pg_sleep(0.01); end loop;
            end if;
            perform set_config('test.has_row', 'yes', true);
            return new;
        end $$;
        create trigger meet before insert on items for each row execute function meet()",
    );
    assert_eq!(fixture.run().completed("4/2/0/2").json()["retries"], 1);
    assert!(fixture.postgres.log().contains("deadlock detected"));
}

#[test]
fn what_needs_order_is_not_split() {
    let fixture = fixture("", "");
    for (from, to, objection) in [
        ("{postgres: {table: items}}", "{file: {path: out.csv, delimited: {}}}", "cannot write a file"),
        ("table: items", "table: items, onConflict: {key: [id], action: Update}", "keeps no order"),
        ("count: 2}", "count: 2}, atomic: true", "atomic: false"),
        ("count: 2", "count: 2, pods: 3", "more pods than partitions"),
    ] {
        fixture.job(&load("partition: {count: 2}").replace(from, to));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says("spec.steps[0].partition").says(objection);
    }
}

/// A runner that is held in its first partition, and a worker that has committed one chunk of the second and frozen.
fn runner_and_frozen_worker(failpoint: &str) -> (Fixture, Process, Process) {
    let fixture = by_file(&["1 2 3", "4 5 6"], "", "chunkSize: 1, partition: {count: 2, pods: 2}");
    raise_when(&fixture, "new.n = 1 and pg_advisory_xact_lock_shared(1) is null", "T0001");
    let mut gate = fixture.postgres.client();
    gate.sql("select pg_advisory_lock(1)");
    // `tranche run` would take both partitions as threads, so it only launches the execution.
    assert_eq!(fixture.start("before-claim=return(kill)").wait().code, None);
    let execution = fixture.sql("update tranche_repository.executions set owner = null returning id").remove(0);
    let runner = Process::start(&mut fixture.command(&["runner", "--execution", &execution]));
    wait_for("the runner to wait", || !fixture.sql("select from pg_locks where not granted").is_empty());
    let mut worker = fixture.command(&["runner", "--execution", &execution, "--worker", "load"]);
    let worker = Process::start(worker.env("FAILPOINTS", format!("{failpoint}->1*return(freeze)")));
    wait_for("the worker to freeze", || worker.is_frozen());
    assert_eq!(rows(&fixture), "4");
    (fixture, runner, worker)
}

#[test]
fn a_frozen_workers_partition_is_taken_over_and_the_worker_cannot_commit() {
    let (fixture, runner, worker) = runner_and_frozen_worker("before-commit=1*off");
    runner.wait().exits(0).says("Completed");
    worker.signal(Signal::CONT);
    worker.wait().exits(0);
    assert_eq!(rows(&fixture), "1 2 3 4 5 6");
}

#[test]
fn a_worker_that_is_told_to_end_hands_its_partition_back() {
    let (fixture, runner, worker) = runner_and_frozen_worker("after-commit=0*off");
    worker.signal(Signal::TERM);
    worker.signal(Signal::CONT);
    worker.wait().exits(0);
    runner.wait().exits(0).says("Completed");
    assert_eq!(rows(&fixture), "1 2 3 4 5 6");
}

#[test]
fn the_nightly_example_runs_without_a_cluster() {
    let (fixture, example) = (Fixture::new(), checkout().join("examples/nightly"));
    for (from, to) in
        [("job.yaml", "job.yaml"), ("fees.py", "fees.py"), ("payments.csv", "inbox/payments-2027-01-01.csv")]
    {
        fixture.write(to, fs::read(example.join(from)).unwrap());
    }
    fixture.run_with(&["-p", "day=2027-01-01"]).exits(0);
    assert_eq!(
        fixture.read("reports/2027-01-01.csv"),
        "account,payments,amount,fees\nDE89 3704,1,4.50,0.10\nNO93 8601,2,1450.75,14.51\n"
    );
    assert_eq!(
        (fixture.sql("table alerts"), fixture.read("notifications.log")),
        (vec!["2027-01-01|1 skipped".into()], "2027-01-01 Completed\n".into())
    );
    assert!(fixture.path("archive/payments-2027-01-01.csv").exists());
}
