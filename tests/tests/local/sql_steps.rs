//! Steps in sequence, and the `sql` step.

use rustix::process::Signal;
use tranche_tests::{Scene, wait_for};

const TWO_STEPS: &str = "
steps:
  - {name: a, sql: {query: insert into first values (1)}}
  - {name: b, sql: {query: insert into second values (2)}}";

#[test]
fn a_failed_step_fails_the_job_and_later_steps_do_not_run() {
    let scene = Scene::new();
    scene.sql("create table second (n int)");
    scene.job(TWO_STEPS);
    let result = scene.run().failed("SqlError").says("step a: relation").says("first").json();
    assert_eq!((&result["steps"][0]["exitCode"], &result["steps"][1]["phase"]), (&"FAILED".into(), &"Pending".into()));
    assert!(scene.sql("table second").is_empty());
}

#[test]
fn a_restart_runs_only_the_step_that_failed() {
    let scene = Scene::new();
    scene.sql("create table first (n int)");
    scene.job(TWO_STEPS);
    scene.run().failed("SqlError");
    scene.sql("create table second (n int)");
    let result = scene.run().exits(0).json();
    assert_eq!([&result["attempt"], &result["steps"][0]["attempt"], &result["steps"][1]["attempt"]], [2, 1, 2]);
    assert_eq!(scene.sql("table first union all table second"), ["1", "2"]);
}

#[test]
fn a_script_commits_whole_or_not_at_all() {
    let scene = Scene::new();
    scene.job("steps: [{name: a, sql: {query: 'create table t (n int); insert into t values (1); select 1 / 0'}}]");
    scene.run().failed("SqlError").says("statement 3: division by zero");
    assert_eq!(scene.sql("select to_regclass('t')"), ["NULL"]);
    scene.tranche(&["history", "job"]).exits(0).says("SqlError").says("division by zero");
}

#[test]
fn a_step_that_commits_as_a_stop_arrives_is_not_run_again() {
    let scene = Scene::new();
    scene.job(TWO_STEPS);
    let mut blocker = scene.postgres.client();
    blocker.sql("create table first (n int); create table second (n int)");
    blocker.sql("begin; lock first");
    let runner = scene.start("");
    wait_for("the step to wait", || scene.sql("select from pg_locks where not granted").len() == 1);
    runner.signal(Signal::TERM);
    blocker.sql("commit");
    assert_eq!(runner.wait().exits(3).json()["steps"][0]["phase"], "Completed");
    scene.run().exits(0);
    assert_eq!(scene.sql("table first union all table second"), ["1", "2"]);
}

#[test]
fn an_execution_past_its_deadline_fails_and_its_statement_is_ended() {
    let scene = Scene::new();
    scene.job("activeDeadlineSeconds: 1\nsteps: [{name: a, sql: {query: select pg_sleep(600)}}]");
    scene.run().failed("DeadlineExceeded").says("raise activeDeadlineSeconds");
    wait_for("the statement to end", || {
        scene.sql("select from pg_stat_activity where wait_event = 'PgSleep'").is_empty()
    });
}

#[test]
fn sql_runs_in_the_jobs_time_zone() {
    let scene = Scene::new();
    scene.job(
        "timeZone: Asia/Tokyo\nsteps: [{name: a, sql: {query: \"create table t as select timestamptz '2027-01-02'\"}}]",
    );
    scene.run().exits(0);
    assert_eq!(scene.sql("table t"), ["2027-01-01 15:00:00+00"]);
}
