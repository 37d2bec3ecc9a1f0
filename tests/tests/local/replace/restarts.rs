//! `replace` under kills and beside other jobs, and what becomes of its staging tables.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use rustix::process::Signal;
use tranche_tests::{Process, wait_for};

use super::*;

const NEW: &str = "id,v 1,a 2,x 4,d 5,e 6,f";
const NEW_ROWS: [&str; 5] = ["1|a", "2|x", "4|d", "5|e", "6|f"];

/// Ends a thread's loop, also when the test fails.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

#[test]
fn a_reader_sees_all_old_rows_or_all_new_ones_and_never_waits() {
    for partition in ["", "partition: {count: 2}"] {
        let fixture = fixture_with(&format!("{TABLE}; create view seen as table t"));
        job(&fixture, "", partition);
        input(&fixture, NEW);
        // Any wait for a lock is an error.
        let look = "set lock_timeout = '1ms'; select string_agg(id || '|' || v, ' ' order by id) from seen";
        let (mut poller, mut reader, is_over) =
            (fixture.postgres.client(), fixture.postgres.client(), AtomicBool::new(false));
        let seen = std::thread::scope(|scope| {
            let polling = scope.spawn(|| {
                let mut seen = Vec::new();
                wait_for("the job to complete", || {
                    let was_over = is_over.load(Relaxed);
                    seen.extend(poller.sql(look));
                    seen.dedup();
                    was_over
                });
                seen
            });
            let over = SetOnDrop(&is_over);
            for point in ["after-staging", "after-write", "after-commit", "before-publish", "after-publish"] {
                let runner = fixture.start(&format!("{point}=return(freeze)"));
                wait_for("the runner to reach its failpoint", || runner.is_frozen());
                assert_eq!(reader.sql(look), [OLD_ROWS.join(" ")], "{point}");
                runner.signal(Signal::KILL);
                runner.wait();
            }
            // Nor does the publication wait for a reader.
            reader.sql("begin; table t");
            assert_eq!(fixture.start("before-end=return(kill)").wait().code, None);
            changed(fixture.run(), "3/1/1/1").counts("5/5/0/0");
            drop(over);
            polling.join().unwrap()
        });
        assert_eq!(seen, [OLD_ROWS.join(" "), NEW_ROWS.join(" ")]);
        assert!(staging_tables(&fixture).is_empty());
    }
}

fn half_loaded(more: &str) -> Fixture {
    let fixture = fixture_with(TABLE);
    job(&fixture, "", more);
    input(&fixture, NEW);
    fixture.run_and_kill_after(2);
    assert_eq!(rows(&fixture), OLD_ROWS);
    fixture
}

#[test]
fn a_restart_goes_on_from_the_checkpoint_even_with_an_assertion() {
    let fixture = half_loaded("totals: {n: '1'}, assert: [{rule: totals.n == 5}]");
    let staged = format!("select xmin, id from {} where id < 6 order by id", staging_tables(&fixture)[0]);
    let before = fixture.sql(&staged);
    let runner = fixture.start("before-publish=return(freeze)");
    wait_for("the load to end", || runner.is_frozen());
    assert_eq!((before.len(), fixture.sql(&staged)), (4, before));
    runner.signal(Signal::CONT);
    changed(runner.wait(), "3/1/1/1");
}

#[test]
fn a_step_starts_over_if_its_input_its_table_or_its_staged_rows_have_changed() {
    for change in
        ["delete from STAGING where id = 2", "drop table STAGING", "alter table t alter v type varchar(9)", ""]
    {
        let fixture = half_loaded("");
        match change {
            "" => input(&fixture, "id,v 6,f 5,e 4,d 2,x 1,a"),
            _ => drop(fixture.sql(&change.replace("STAGING", &staging_tables(&fixture)[0]))),
        }
        changed(fixture.run(), "3/1/1/1").counts("5/5/0/0");
        assert_eq!(rows(&fixture), NEW_ROWS);
    }
}

#[test]
fn a_step_that_has_committed_other_rows_does_not_start_over() {
    let fixture = fixture_with(&format!("{TABLE}; create table log (like t)"));
    step(&fixture, "writers: [{postgres: {table: t, replace: {}}}, {postgres: {table: log}}]");
    input(&fixture, NEW);
    fixture.run_and_kill_after(1);
    fixture.sql(&format!("truncate {}", staging_tables(&fixture)[0]));
    fixture.run().failed("TargetChanged").says("staging table for table t");
    assert_eq!(rows(&fixture), OLD_ROWS);
    fixture.sql("truncate log");
    changed(fixture.run_with(&["--again"]), "3/1/1/1");
    assert_eq!(fixture.sql("table log order by 1"), NEW_ROWS);
    assert!(staging_tables(&fixture).is_empty());
}

#[test]
fn a_failed_assertion_lets_a_query_be_read_again_and_its_totals_be_corrected() {
    let fixture = fixture_with(&format!("{TABLE}; create table source as table t"));
    let spec = "steps: [{name: load, chunkSize: 1, reader: {postgres: {query: table source, key: [id]}}, \
        writers: [{postgres: {table: t, replace: {}}}], totals: {n: '2'}, assert: [{rule: totals.n == 3}]}]";
    fixture.job(spec);
    fixture.run().failed("AssertionFailed");
    fixture.sql("update source set v = 'z' where id = 1");
    fixture.job(&spec.replace("'2'", "'1'"));
    changed(fixture.run(), "0/1/0/2").counts("3/3/0/0");
}

#[test]
fn the_staging_table_of_an_instance_that_is_over_goes_and_no_other() {
    let abandon = "update tranche_repository.executions set phase = 'Abandoned' where job = 'first'";
    for ending in ["next job", "sql step", "prune", "continueOnFailure"] {
        let fixture = fixture_with(TABLE);
        job(&fixture, "", "");
        input(&fixture, "id,v 1,a 2,b x,c");
        let manifest = fixture.read("job.yaml");
        let write = |name: &str| fixture.write("job.yaml", manifest.replace("name: job", &format!("name: {name}")));
        write("second");
        fixture.run().failed("BadRecord");
        let kept = staging_tables(&fixture);
        write("first");
        fixture.run().failed("BadRecord");
        assert_eq!(staging_tables(&fixture).len(), 2);
        match ending {
            "next job" => {
                fixture.sql(abandon);
                write("third");
                input(&fixture, NEW);
                fixture.run().exits(0);
            }
            "sql step" => {
                fixture.sql(abandon);
                fixture.named_job("third", "steps: [{name: other, sql: {query: select 1}}]");
                fixture.run().exits(0);
            }
            "prune" => {
                fixture.sql(abandon);
                fixture.tranche(&["prune", "--before", "2100-01-01"]).exits(0);
            }
            _ => {
                fixture.write(
                    "job.yaml",
                    fixture.read("job.yaml").replace("name: load", "name: load, continueOnFailure: true"),
                );
                fixture.run().exits(0);
            }
        }
        assert_eq!(staging_tables(&fixture), kept, "{ending}");
    }
}

#[test]
fn two_jobs_that_replace_the_same_rows_at_once_take_turns() {
    let fixture = fixture_with(TABLE);
    job(&fixture, "key: []", "");
    input(&fixture, NEW);
    let first = fixture.start("after-publish=return(freeze)");
    wait_for("the first job to have written", || first.is_frozen());
    input(&fixture, "id,v 7,g 8,h 9,i");
    fixture.write("job.yaml", fixture.read("job.yaml").replace("name: job", "name: other"));
    let second = fixture.start("");
    wait_for("the second job to wait", || !fixture.sql("select from pg_locks where not granted").is_empty());
    first.signal(Signal::CONT);
    changed(first.wait(), "5/0/3/0");
    changed(second.wait(), "3/0/5/0");
    assert_eq!(rows(&fixture), ["7|g", "8|h", "9|i"]);
}

#[test]
fn published_rows_that_are_truncated_keep_their_file_from_being_archived() {
    let fixture = fixture_with(TABLE);
    fixture.job(
        "steps: [{name: load, reader: {file: {path: in.csv, delimited: {}}}, writers: [{postgres: {table: t, replace: {}}}]}, \
        {name: wait, pause: {}}, {name: archive, move: {from: in.csv, to: done/}}]",
    );
    input(&fixture, NEW);
    fixture.run().exits(3);
    fixture.sql("truncate t");
    fixture.run().failed("TargetChanged");
    assert!(fixture.path("in.csv").exists());
}

#[test]
fn the_counts_outlast_pruning() {
    let fixture = half_loaded("");
    let step = changed(fixture.run(), "3/1/1/1").json()["steps"][0].clone();
    let fields: BTreeSet<_> = step.as_object().unwrap().keys().map(String::as_str).collect();
    assert!(fields.is_superset(&["inserted", "updated", "deleted", "unchanged"].into()), "{step}");
    fixture.tranche(&["prune", "--before", "2100-01-01"]).exits(0);
    changed(fixture.run(), "3/1/1/1");
}

#[test]
fn a_step_that_is_made_atomic_half_way_writes_no_other_row_twice() {
    let fixture = fixture_with(
        "create table p (v text primary key); insert into p values ('a');
        create table t (id int primary key, v text references p); create table log (like t)",
    );
    let writers =
        "writers: [{postgres: {table: t, replace: {}}}, {postgres: {table: log}}], skip: {errors: [constraint]}";
    input(&fixture, "id,v 1,a 2,x 3,a");
    for atomic in [false, true] {
        step(&fixture, &format!("{writers}, atomic: {atomic}"));
        fixture.run().failed("BadRecord").says("line 3").says("raise `run`");
        assert_eq!(fixture.sql("table log order by 1"), ["1|a", "2|x"]);
    }
    fixture.sql("truncate log");
    changed(fixture.run_with(&["--again"]), "2/0/0/0").counts("3/2/0/1");
    assert_eq!(fixture.sql("table log order by 1"), ["1|a", "3|a"]);
}

#[test]
fn a_column_that_is_added_to_the_writer_half_way_reaches_all_rows() {
    let fixture = fixture_with(TABLE);
    let write = |columns| {
        step(&fixture, &format!("writers: [{{postgres: {{table: t, columns: {{{columns}}}, replace: {{}}}}}}]"))
    };
    input(&fixture, NEW);
    write("id: item.id");
    fixture.run_and_kill_after(1);
    write("id: item.id, v: item.v");
    changed(fixture.run(), "3/1/1/1");
    assert_eq!(rows(&fixture), NEW_ROWS);
}

#[test]
fn a_worker_pod_stages_its_partition_and_a_row_of_its_can_be_skipped() {
    let fixture = fixture_with(
        "create table p (v int primary key); insert into p values (1); create table t (id int primary key, v int references p);
        create table gate ()",
    );
    let lines: Vec<_> = (10..50).map(|id| format!("{id},{}", if id % 20 == 5 { 7 } else { 1 })).collect();
    input(&fixture, &format!("id,v {}", lines.join(" ")));
    let gate = "processors: [{lookup: {query: 'select 1 as open from gate', allowNoRows: true}}, {unset: [open]}]";
    job(&fixture, "", &format!("partition: {{count: 2, pods: 2}}, skip: {{errors: [constraint]}}, {gate}"));
    let mut holder = fixture.postgres.client();
    holder.sql("begin; lock gate");
    // `tranche run` would take both partitions as threads, so it only launches the execution.
    assert_eq!(fixture.start("before-claim=return(kill)").wait().code, None);
    let execution = fixture.sql("update tranche_repository.executions set owner = null returning id").remove(0);
    let waiting = || fixture.sql("select from pg_locks where not granted").len();
    let runner = Process::start(&mut fixture.command(&["runner", "--execution", &execution]));
    wait_for("the runner to take a partition", || waiting() == 1);
    let worker = Process::start(&mut fixture.command(&["runner", "--execution", &execution, "--worker", "load"]));
    wait_for("the worker to take the other", || waiting() == 2);
    holder.sql("rollback");
    runner.wait().exits(0);
    worker.wait().exits(0);
    changed(fixture.run(), "38/0/0/0").counts("40/38/0/2");
    assert_eq!(fixture.skipped(), ["17 write constraint.foreignKey", "37 write constraint.foreignKey"]);
    assert!(staging_tables(&fixture).is_empty());
}

#[test]
fn a_crash_of_the_server_before_the_second_pass_is_survived() {
    let fixture = fixture_with(
        "create table p (v text primary key); insert into p values ('a'); create table t (id int primary key, v text references p)",
    );
    job(&fixture, "", "skip: {errors: [constraint]}");
    input(&fixture, "id,v 1,a 2,x 3,a");
    let runner = fixture.start("after-start-over=1*return(freeze)");
    wait_for("the step to start over", || runner.is_frozen());
    fixture.postgres.crash();
    fixture.postgres.recover();
    runner.signal(Signal::CONT);
    changed(runner.wait(), "2/0/0/0").counts("3/2/0/1");
}

#[test]
fn a_refused_row_that_differs_each_time_fails_the_step() {
    let fixture =
        fixture_with("create table p (v text primary key); create table t (id int primary key, v text references p)");
    job(&fixture, "", "skip: {errors: [constraint]}, processors: [{lookup: {query: 'select random()::text as v'}}]");
    input(&fixture, "id 1");
    fixture.run().failed("BadRecord").says("line 2");
    assert!(staging_tables(&fixture).is_empty());
}
