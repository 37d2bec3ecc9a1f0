//! Steps that are split among threads and worker processes.

use std::fs;

use rustix::process::Signal;
use tranche_tests::{Process, Scene, checkout, wait_for};

use crate::items::{csv, load, raise_when, rows, scene};

fn numbers(count: u32) -> String {
    (1..=count).map(|n| format!("{n} ")).collect()
}

/// The job of `items`, reading one file for each of these lists of records.
fn by_file(files: &[&str], constraints: &str, settings: &str) -> Scene {
    let scene = scene("", constraints);
    for (index, records) in files.iter().enumerate() {
        scene.write(&format!("part-{index}.csv"), csv(records));
    }
    scene.job(&load(settings).replace("in.csv", "part-*.csv"));
    scene
}

#[test]
fn only_the_partition_that_failed_goes_on_after_a_restart() {
    let scene =
        by_file(&["1 2 3 4", "5 6 7 8"], "constraint not_five check (n <> 5)", "chunkSize: 1, partition: {count: 2}");
    scene.run().failed("BadRecord").counts("4/4/0/0").says("part-1.csv line 2").says("constraint.check");
    assert_eq!(rows(&scene), "1 2 3 4");
    scene.sql("alter table items drop constraint not_five");
    scene.job(&load("chunkSize: 1, partition: {count: 5}").replace("in.csv", "part-*.csv"));
    scene.run().completed("8/8/0/0");
    assert_eq!(rows(&scene), "1 2 3 4 5 6 7 8");
}

#[test]
fn partitions_share_the_skip_limit() {
    let files: Vec<_> = (1..=8).map(|n| format!("{n} x")).collect();
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    let scene = by_file(&files, "", "partition: {count: 8}, skip: {errors: [parse], limit: 3}");
    for _ in 0..2 {
        scene.run().failed("SkipLimitExceeded").counts("6/3/0/3");
        assert_eq!((scene.skipped().len(), scene.skips().len()), (3, 8));
    }
    scene.job(&load("partition: {count: 8}, skip: {errors: [parse], limit: 8}").replace("in.csv", "part-*.csv"));
    scene.run().completed("16/8/0/8");
}

#[test]
fn byte_ranges_lose_and_double_nothing_at_their_boundaries() {
    let scene = Scene::new();
    for (kind, line) in [("quoted", "N,\"a\nN,b\n\"\n"), ("doubled-cr", "N,a\r\r\n")] {
        let lines: String = (1..=5_000).map(|n| line.replace('N', &n.to_string())).collect();
        scene.write("in.csv", format!("n,note\n{lines}"));
        let loaded = [1, 2, 7, 16].map(|count| {
            scene.sql("drop table if exists items; create table items (n int, note text)");
            scene.named_job(&format!("{kind}-{count}"), &load(&format!("partition: {{count: {count}}}")));
            scene.run().completed("5000/5000/0/0");
            assert!(scene.sql("select distinct xmin::text from items").len() >= count);
            scene.sql("select * from items order by n")
        });
        assert!(loaded.iter().all(|rows| *rows == loaded[0]), "{kind}");
    }
}

#[test]
fn mending_a_line_that_shifts_the_later_ranges_resumes_exactly() {
    let scene = scene(&numbers(400).replace(" 50 ", " fifty-or-so "), "");
    scene.job(&load("chunkSize: 10, partition: {count: 4}"));
    scene.run().failed("BadRecord").says("line 51");
    scene.write("in.csv", csv(&numbers(400)));
    scene.run().completed("400/400/0/0");
    assert_eq!(rows(&scene), numbers(400).trim());
}

#[test]
fn a_change_to_a_finished_partitions_input_is_refused() {
    let scene = by_file(&["1 2", "3 x"], "", "partition: {count: 2}");
    scene.run().failed("BadRecord").counts("2/2/0/0");
    scene.write("part-0.csv", csv("1 9"));
    scene.write("part-1.csv", csv("3 4"));
    scene.run().failed("InputChanged");
}

#[test]
fn a_partition_without_commits_does_not_hide_an_emptied_table() {
    let scene = by_file(&["1 2 3", "x 5 6"], "", "partition: {count: 2}");
    scene.run().failed("BadRecord").counts("3/3/0/0");
    scene.sql("truncate items");
    scene.write("part-1.csv", csv("4 5 6"));
    for _ in 0..2 {
        scene.run().failed("TargetChanged");
    }
    assert_eq!(rows(&scene), "");
}

#[test]
fn a_table_is_split_by_its_key_and_totals_are_summed() {
    let scene = scene("", "primary key");
    scene.sql("create table source as select generate_series(1, 1000) as n");
    scene.job(
        "steps: [{name: copy, reader: {postgres: {query: select n from source, key: ['n']}}, partition: {count: 3},
          writers: [{postgres: {table: items, onConflict: {key: ['n'], action: Ignore}}}],
          totals: {sum: item.n}, atomic: false, assert: [{rule: totals.sum == 500500}]}]",
    );
    scene.run().completed("1000/1000/0/0");
    assert_eq!(scene.sql("select count(*), count(distinct xmin::text) from items"), ["1000|3"]);
}

#[test]
fn an_empty_input_is_split_afresh_on_a_restart() {
    let scene = scene("", "");
    scene.job(&load("onEmpty: Fail, partition: {count: 2}"));
    scene.run().failed("InputEmpty");
    scene.write("in.csv", csv(&numbers(100)));
    scene.run().completed("100/100/0/0");
}

#[test]
fn partitions_that_deadlock_on_keys_go_one_at_a_time() {
    let scene = by_file(&["1 2", "2 1"], "primary key", "partition: {count: 2}, skip: {errors: [constraint]}");
    // The first row is buffered otherwise, and neither partition would hold a key while it waits for the other.
    scene.sql(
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
    assert_eq!(scene.run().completed("4/2/0/2").json()["retries"], 1);
    assert!(scene.postgres.log().contains("deadlock detected"));
}

#[test]
fn what_needs_order_is_not_split() {
    let scene = scene("", "");
    for (from, to, objection) in [
        ("{postgres: {table: items}}", "{file: {path: out.csv, delimited: {}}}", "cannot write a file"),
        ("table: items", "table: items, onConflict: {key: [id], action: Update}", "keeps no order"),
        ("count: 2}", "count: 2}, atomic: true", "atomic: false"),
        ("count: 2", "count: 2, pods: 3", "more pods than partitions"),
    ] {
        scene.job(&load("partition: {count: 2}").replace(from, to));
        scene.tranche(&["validate", "job.yaml"]).exits(2).says("spec.steps[0].partition").says(objection);
    }
}

/// A runner that is held in its first partition, and a worker that has committed one chunk of the second and frozen.
fn runner_and_frozen_worker(failpoint: &str) -> (Scene, Process, Process) {
    let scene = by_file(&["1 2 3", "4 5 6"], "", "chunkSize: 1, partition: {count: 2, pods: 2}");
    raise_when(&scene, "new.n = 1 and pg_advisory_xact_lock_shared(1) is null", "T0001");
    let mut gate = scene.postgres.client();
    gate.sql("select pg_advisory_lock(1)");
    // `tranche run` would take both partitions as threads, so it only launches the execution.
    assert_eq!(scene.start("before-claim=return(kill)").wait().code, None);
    let execution = scene.sql("update tranche_repository.executions set owner = null returning id").remove(0);
    let runner = Process::start(&mut scene.command(&["runner", "--execution", &execution]));
    wait_for("the runner to wait", || !scene.sql("select from pg_locks where not granted").is_empty());
    let mut worker = scene.command(&["runner", "--execution", &execution, "--worker", "load"]);
    let worker = Process::start(worker.env("FAILPOINTS", format!("{failpoint}->1*return(freeze)")));
    wait_for("the worker to freeze", || worker.is_frozen());
    assert_eq!(rows(&scene), "4");
    (scene, runner, worker)
}

#[test]
fn a_frozen_workers_partition_is_taken_over_and_the_worker_cannot_commit() {
    let (scene, runner, worker) = runner_and_frozen_worker("before-commit=1*off");
    runner.wait().exits(0).says("Completed");
    worker.signal(Signal::CONT);
    worker.wait().exits(0);
    assert_eq!(rows(&scene), "1 2 3 4 5 6");
}

#[test]
fn a_worker_that_is_told_to_end_hands_its_partition_back() {
    let (scene, runner, worker) = runner_and_frozen_worker("after-commit=0*off");
    worker.signal(Signal::TERM);
    worker.signal(Signal::CONT);
    worker.wait().exits(0);
    runner.wait().exits(0).says("Completed");
    assert_eq!(rows(&scene), "1 2 3 4 5 6");
}

#[test]
fn the_nightly_example_runs_without_a_cluster() {
    let (scene, example) = (Scene::new(), checkout().join("examples/nightly"));
    for (from, to) in
        [("job.yaml", "job.yaml"), ("fees.py", "fees.py"), ("payments.csv", "inbox/payments-2027-01-01.csv")]
    {
        scene.write(to, fs::read(example.join(from)).unwrap());
    }
    scene.run_with(&["-p", "day=2027-01-01"]).exits(0);
    assert_eq!(
        scene.read("reports/2027-01-01.csv"),
        "account,payments,amount,fees\nDE89 3704,1,4.50,0.10\nNO93 8601,2,1450.75,14.51\n"
    );
    assert_eq!(
        (scene.sql("table alerts"), scene.read("notifications.log")),
        (vec!["2027-01-01|1 skipped".into()], "2027-01-01 Completed\n".into())
    );
    assert!(scene.path("archive/payments-2027-01-01.csv").exists());
}
