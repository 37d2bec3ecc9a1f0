//! Which launches are the same instance, and when one may start.

use rustix::process::Signal;
use tranche_tests::{Fixture, Process, wait_for};

use crate::items::{fixture, load, rows};

fn with_parameters(fixture: &Fixture, parameters: &str) {
    fixture.job(&format!("parameters: [{parameters}]\n{}", load("")));
}

#[test]
fn only_identifying_values_select_the_instance() {
    let fixture = fixture("1", "");
    let (a, b) = ("{name: a, value: x}", "{name: b, type: int, value: '1'}");
    with_parameters(&fixture, &format!("{a}, {b}"));
    fixture.run().completed("1/1/0/0");
    with_parameters(&fixture, &format!("{b}, {{name: by, value: ops, identifying: false}}, {a}"));
    fixture.run().completed("1/1/0/0").says("raise `run` to 2");
    fixture.run_with(&["-p", "by=night", "-p", "b=01"]).exits(0);
    assert_eq!(rows(&fixture), "1");
    fixture.run_with(&["-p", "b=2"]).exits(0);
    assert_eq!(rows(&fixture), "1 1");
    fixture.run_with(&["-p", "b=1", "-p", "a=other"]).exits(0);
    fixture.tranche(&["skips", "job", "-p", "b=01"]).exits(0).says("Of a=x b=1");
    fixture.tranche(&["skips", "job", "-p", "a=other"]).exits(0).says("Of a=other b=1");
    fixture.run_with(&["-p", "bb=2"]).exits(2).says("did you mean `b`");
}

#[test]
fn a_job_with_no_identifying_parameter_completes_once() {
    let fixture = fixture("1", "");
    with_parameters(&fixture, "{name: by, value: ops, identifying: false}");
    fixture.run().exits(0);
    assert_eq!(fixture.run_with(&["-p", "by=night"]).exits(0).json()["attempt"], 1);
    assert_eq!(rows(&fixture), "1");
}

#[test]
fn a_timestamp_keeps_its_nanoseconds_and_so_its_instance() {
    let fixture = fixture("1 x", "");
    fixture.job(&format!("parameters: [{{name: at, type: timestamp}}]\n{}", load("chunkSize: 1")));
    fixture.run_with(&["-p", "at=2027-03-04T05:06:07.123456789Z"]).failed("BadRecord");
    let stored = fixture.tranche(&["history", "job", "-o", "json"]).json()[0]["parameters"]["at"].clone();
    fixture.write("in.csv", "n\n1\n2\n");
    let restarted = fixture.run_with(&["-p", &format!("at={}", stored.as_str().unwrap())]).completed("2/2/0/0");
    assert_eq!((&restarted.json()["attempt"], rows(&fixture).as_str()), (&2.into(), "1 2"));
}

#[test]
fn other_work_under_a_completed_instance_is_not_shown_as_success() {
    let fixture = fixture("1", "");
    let spec = format!("parameters: [{{name: file, value: in, identifying: false}}]\n{}", load(""))
        .replace("in.csv", "$(params.file).csv");
    fixture.job(&spec);
    fixture.run().exits(0);
    fixture.run_with(&["-p", "file=other"]).exits(2).says("AlreadyCompleted").says("raise `run` to 2");
    fixture.job(&spec.replace("table: items", "table: others"));
    fixture.run().exits(2).says("AlreadyCompleted");
    fixture.job(&format!("run: 2\n{spec}"));
    fixture.run().completed("1/1/0/0");
    assert_eq!(rows(&fixture), "1 1");
}

#[test]
fn a_plain_run_restarts_the_run_that_again_began() {
    let fixture = fixture("1 2", "");
    fixture.job(&load("chunkSize: 1"));
    fixture.run().exits(0);
    fixture.write("in.csv", "n\n3\nx\n");
    fixture.run_with(&["--again"]).failed("BadRecord");
    fixture.write("in.csv", "n\n3\n4\n");
    assert_eq!(fixture.run().completed("2/2/0/0").json()["attempt"], 2);
    assert_eq!(rows(&fixture), "1 2 3 4");
}

#[test]
fn a_job_that_is_not_restartable_runs_once() {
    let fixture = fixture("1 x", "");
    fixture.job(&format!("restartable: false\n{}", load("chunkSize: 1")));
    fixture.run().failed("BadRecord");
    fixture.write("in.csv", "n\n1\n2\n");
    assert_eq!(fixture.run().failed("NotRestartable").json()["attempt"], 1);
    assert_eq!(rows(&fixture), "1");
}

#[test]
fn a_running_or_stopping_instance_gets_no_second_execution() {
    let fixture = fixture("1 2 3", "");
    fixture.job(&load("chunkSize: 1"));
    let mut blocker = fixture.postgres.client();
    blocker.sql("begin; lock items in share mode");
    let first = fixture.start("");
    wait_for("the load to wait", || !fixture.sql("select from pg_locks where not granted").is_empty());
    fixture.run().exits(4);
    fixture.run_with(&["--again"]).exits(4);
    first.signal(Signal::INT);
    fixture.run().exits(4);
    blocker.sql("commit");
    first.wait().exits(3).counts("1/1/0/0");
    assert_eq!(fixture.run().completed("3/3/0/0").json()["attempt"], 2);
}

#[test]
fn launches_that_race_on_an_empty_repository_make_one_execution() {
    let fixture = fixture("1 2 3", "");
    fixture.job(&load(""));
    for outcome in [(); 3].map(|()| fixture.start("")).map(Process::wait) {
        assert!(matches!(outcome.code, Some(0 | 4)), "{outcome:#?}");
    }
    assert_eq!(fixture.tranche(&["history", "job", "-o", "json"]).json().as_array().unwrap().len(), 1);
    assert_eq!(rows(&fixture), "1 2 3");
}

#[test]
fn a_killed_runner_is_closed_and_the_next_goes_on_at_its_checkpoint() {
    let fixture = fixture("1 2 3 4 5 6 7 8 9 10", "");
    fixture.job(&load("chunkSize: 1"));
    fixture.run_and_kill_after(3);
    assert_eq!(rows(&fixture), "1 2 3");
    assert_eq!(fixture.run().completed("10/10/0/0").json()["attempt"], 2);
    assert_eq!(rows(&fixture), "1 2 3 4 5 6 7 8 9 10");
    assert_eq!(fixture.tranche(&["history", "job", "-o", "json"]).json()[0]["reason"], "RunnerLost");
}

#[test]
fn a_step_with_commits_may_not_be_renamed_or_redirected() {
    let fixture = fixture("1 x", "");
    fixture.sql("create table others (n int)");
    let spec = load("chunkSize: 1");
    fixture.job(&spec);
    fixture.run().failed("BadRecord");
    fixture.write("in.csv", "n\n1\n2\n");
    for (from, to, cause) in [
        ("name: load", "name: fill", "renamed"),
        ("table: items", "table: others", "what it writes to"),
        ("delimited: {}", "delimited: {}, linesToSkip: 1", "how it splits"),
    ] {
        fixture.job(&spec.replace(from, to));
        fixture.run().failed("SpecChanged").says("step load has committed 1 rows").says(cause);
    }
    fixture.job(&spec);
    fixture.run().completed("2/2/0/0");
    assert_eq!((rows(&fixture).as_str(), fixture.sql("table others").len()), ("1 2", 0));
}

#[test]
fn a_step_without_commits_may_change_freely() {
    let fixture = fixture("1", "");
    fixture.job(&load("").replace("table: items", "table: itmes"));
    fixture.run().exits(1).says("itmes");
    fixture.job(&load("").replace("name: load", "name: fill"));
    fixture.run().completed("1/1/0/0");
}

#[test]
fn a_target_that_lost_its_rows_or_its_checkpoint_is_refused() {
    for damage in [
        "truncate items",
        "delete from items",
        "drop table items; create table items (n int); insert into items values (1)",
        "drop table tranche_checkpoint",
        "delete from tranche_checkpoint",
        "update tranche_checkpoint set sequence = 0, state = null where kind = 'checkpoint'",
    ] {
        let fixture = fixture("1 x", "");
        fixture.job(&load("chunkSize: 1"));
        fixture.run().failed("BadRecord");
        fixture.write("in.csv", "n\n1\n2\n");
        let before = fixture.sql(&format!("{damage}; table items"));
        for _ in 0..2 {
            fixture.run().failed("TargetChanged");
        }
        assert_eq!(fixture.sql("table items"), before, "{damage}");
    }
}

#[test]
fn a_round_that_is_taken_back_keeps_the_rows_and_skips_of_the_one_before() {
    for partition in ["", "partition: {count: 1},"] {
        let fixture = fixture("1 x 3", "primary key");
        let spec = |settings: &str| {
            let steps = load(&format!("{partition} skip: {{errors: [parse]}}, {settings}"));
            format!("{}, {{name: after, sql: {{query: table later}}}}]", steps.strip_suffix(']').unwrap())
        };
        fixture.job(&spec("allowStartIfComplete: true"));
        fixture.run().failed("SqlError");
        fixture.run().failed("BadRecord").says("constraint.unique");
        fixture.sql("create table later ()");
        fixture.job(&spec(""));
        fixture.run().completed("3/2/0/1");
        assert_eq!(
            (rows(&fixture), fixture.skipped()),
            ("1 3".into(), vec!["3 read parse.value".into()]),
            "{partition}"
        );
    }
}
