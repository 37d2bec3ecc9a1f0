//! Which steps run, in a first execution and after a failure, a pause or a crash.

use rustix::process::Signal;
use serde_json::Value;
use tranche_tests::{Fixture, Outcome, checkout, wait_for};

/// A fixture for a job in which `LOG(x)` is a step's work: it adds `x` to the table `log`. `NEED(t)` fails until there is
/// a table `t`.
fn fixture_with(spec: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table log (at serial, entry text); create table items (n int)");
    write_job(&fixture, spec);
    fixture
}

fn write_job(fixture: &Fixture, spec: &str) {
    let mut spec = spec.to_owned();
    for (word, query) in [("LOG(", "insert into log (entry) values ('@')"), ("NEED(", "table @")] {
        while let Some((before, rest)) = spec.split_once(word) {
            let (argument, after) = rest.split_once(')').unwrap();
            spec = format!("{before}sql: {{query: \"{}\"}}{after}", query.replace('@', argument));
        }
    }
    let load = "reader: {file: {path: items.csv, delimited: {}}}, writers: [{postgres: {table: items}}]";
    fixture.job(&spec.replace("LOAD", load));
}

fn log(fixture: &Fixture) -> String {
    fixture.sql("select entry from log order by at").join(" ")
}

/// Each step's exit code, or its phase if it has none.
fn ends(outcome: &Outcome) -> String {
    let end = |step: &Value| step["exitCode"].as_str().or(step["phase"].as_str()).unwrap().to_owned();
    outcome.json()["steps"].as_array().unwrap().iter().map(end).collect::<Vec<_>>().join(", ")
}

#[test]
fn only_the_closest_pattern_is_taken_and_branches_join() {
    let fixture = fixture_with(
        "steps:
  - {name: a, LOG(a)}
  - {name: b, after: [{step: a, exit: '*'}], LOG(b)}
  - {name: c, after: [{step: a, exit: COMPLETED}], LOG(c)}
  - {name: d, after: [b, c], LOG(d)}",
    );
    assert_eq!(ends(&fixture.run().exits(0)), "COMPLETED, OMITTED, COMPLETED, COMPLETED");
    assert_eq!(log(&fixture), "a c d");
}

#[test]
fn a_job_completes_although_no_route_matches() {
    let fixture = fixture_with("steps: [{name: a, LOG(a)}, {name: b, after: [{step: a, exit: OTHER}], LOG(b)}]");
    let result = fixture.run().exits(0).json();
    assert_eq!([&result["steps"][1]["phase"], &result["step"]], ["Omitted", "a"]);
    assert_eq!(log(&fixture), "a");
}

#[test]
fn a_failures_branch_runs_for_each_failure_and_the_job_fails() {
    let fixture = fixture_with(
        "steps:
  - {name: a, NEED(t)}
  - {name: b, LOG(b)}
  - {name: alert, after: [{step: a, exit: FAILED}], LOG(alert)}
  - {name: tidy, LOG(tidy)}",
    );
    assert_eq!(ends(&fixture.run().failed("SqlError").says("step a:")), "FAILED, Pending, COMPLETED, COMPLETED");
    fixture.run().failed("SqlError");
    fixture.sql("create table t ()");
    assert_eq!(ends(&fixture.run().exits(0)), "COMPLETED, COMPLETED, OMITTED, OMITTED");
    assert_eq!(log(&fixture), "alert tidy alert tidy b");
}

#[test]
fn a_step_that_waits_for_any_exit_runs_after_a_failure() {
    for (setting, code) in [("false", 1), ("true", 0)] {
        let fixture = fixture_with(&format!(
            "steps: [{{name: a, continueOnFailure: {setting}, NEED(t)}}, {{name: b, after: [{{step: a, exit: '*'}}], LOG(b)}}]"
        ));
        assert_eq!(ends(&fixture.run().exits(code).says("step a: relation")), "FAILED, COMPLETED");
        assert_eq!(log(&fixture), "b");
    }
}

#[test]
fn a_tolerated_failure_that_the_flow_has_gone_on_from_stands_at_a_restart() {
    let fixture = fixture_with(
        "steps:
  - {name: a, continueOnFailure: true, NEED(t)}
  - {name: usual, LOG(usual)}
  - {name: fallback, after: [{step: a, exit: FAILED}], LOG(fallback)}
  - {name: last, after: [usual, fallback], NEED(t)}",
    );
    fixture.run().failed("SqlError").says("step last");
    fixture.sql("create table t ()");
    assert_eq!(ends(&fixture.run().exits(0)), "FAILED, OMITTED, COMPLETED, COMPLETED");
    assert_eq!(log(&fixture), "fallback");
}

#[test]
fn steps_run_side_by_side() {
    let fixture = fixture_with(
        "steps:
  - {name: a, wait: {path: made-by-b, timeout: 50s}}
  - {name: b, after: [], command: [touch, made-by-b]}
  - {name: c, after: [a, b], LOG(c)}",
    );
    fixture.run().exits(0);
    assert_eq!(log(&fixture), "c");
}

#[test]
fn a_step_that_may_start_again_does_so_from_its_beginning_while_the_next_resumes() {
    let fixture = fixture_with(
        "steps:
  - {name: first, sql: {query: select 7 as seven}}
  - {name: a, allowStartIfComplete: true, LOAD, skip: {errors: [parse]}}
  - name: b
    chunkSize: 1
    reader: {file: {path: b.csv, delimited: {}}}
    processors: [{set: {entry: item.entry + string(steps.first.outputs.seven)}}]
    writers: [{postgres: {table: log}}]",
    );
    fixture.write("items.csv", "n\n1\nx\n");
    fixture.write("b.csv", "entry\np\nq,r\n");
    fixture.run().failed("BadRecord").counts("3/2/0/1");
    fixture.write("items.csv", "n\ny\n2\n3\n");
    fixture.write("b.csv", "entry\np\nq\n");
    fixture.run().completed("5/4/0/1");
    assert_eq!((fixture.sql("table items").join(" "), log(&fixture)), ("1 2 3".into(), "p7 q7".into()));
    assert_eq!(fixture.skipped(), ["2 read parse.value"]);
}

#[test]
fn a_crash_never_makes_a_step_that_may_start_again_run_once_more() {
    for failpoint in ["before-claim", "before-mirror", "after-mirror", "before-commit", "after-commit", "before-end"] {
        let fixture = fixture_with("steps: [{name: a, allowStartIfComplete: true, LOG(a)}, {name: b, NEED(t)}]");
        fixture.run().failed("SqlError");
        fixture.sql("create table t ()");
        assert_eq!(fixture.start(&format!("{failpoint}=return(kill)")).wait().code, None);
        fixture.run().exits(0);
        assert_eq!(log(&fixture), "a a", "{failpoint}");
    }
}

#[test]
fn running_again_must_not_empty_what_a_later_step_has_loaded() {
    let job = |allow| {
        format!(
            "steps: [{{name: clear, allowStartIfComplete: {allow}, sql: {{query: truncate items}}}}, \
            {{name: load, LOAD}}, {{name: last, NEED(t)}}]"
        )
    };
    let fixture = fixture_with(&job(true));
    fixture.write("items.csv", "n\n1\n");
    fixture.run().failed("SqlError");
    fixture.sql("create table t ()");
    for _ in 0..2 {
        fixture.run().failed("TargetChanged").says("would empty table items, which step load has loaded");
    }
    write_job(&fixture, &job(false));
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table items"), ["1"]);
}

#[test]
fn emptying_a_loaded_table_outside_a_transaction_is_noticed_until_the_load_runs_again_too() {
    let job = |allow| {
        format!(
            "steps: [{{name: clear, allowStartIfComplete: true, sql: {{query: truncate items, transaction: false}}}}, \
            {{name: load, allowStartIfComplete: {allow}, LOAD}}, {{name: last, NEED(t)}}]"
        )
    };
    let fixture = fixture_with(&job(false));
    fixture.write("items.csv", "n\n1\n");
    fixture.run().failed("SqlError");
    fixture.sql("create table t ()");
    for _ in 0..2 {
        fixture.run().failed("TargetChanged").says("has emptied table items");
    }
    write_job(&fixture, &job(true));
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table items"), ["1"]);
}

#[test]
fn a_step_with_no_starts_left_fails_until_its_limit_is_raised() {
    let fixture = fixture_with("steps: [{name: a, startLimit: 1, NEED(t)}]");
    fixture.run().failed("SqlError");
    fixture.sql("create table t ()");
    fixture.run().failed("StartLimitExceeded").says("start limit of 1");
    write_job(&fixture, "steps: [{name: a, startLimit: 2, NEED(t)}]");
    assert_eq!(fixture.start("after-commit=return(kill)").wait().code, None);
    fixture.run().exits(0);
}

#[test]
fn a_pause_stops_the_job_until_a_person_restarts_it() {
    let fixture =
        fixture_with("steps: [{name: a, LOG(a)}, {name: hold, pause: {message: Check it}}, {name: b, LOG(b)}]");
    assert_eq!(fixture.start("before-end=return(kill)").wait().code, None);
    assert_eq!(fixture.run().exits(3).says("Paused at step hold: Check it.").json()["reason"], "Paused");
    assert_eq!(log(&fixture), "a");
    assert_eq!(fixture.run().exits(0).json()["attempt"], 3);
    assert_eq!(log(&fixture), "a b");
}

#[test]
fn an_empty_input_fails_a_step_that_says_so_until_there_is_a_record() {
    let fixture = fixture_with("steps: [{name: a, onEmpty: Fail, LOAD}]");
    fixture.write("items.csv", "n\n");
    fixture.run().failed("InputEmpty");
    fixture.write("items.csv", "n\n1\n");
    fixture.run().completed("1/1/0/0");
}

#[test]
fn a_condition_that_cannot_be_evaluated_fails_its_step() {
    let job = |key| {
        format!(
            "steps: [{{name: a, sql: {{query: select 1 as n}}}}, {{name: b, if: steps.a.outputs.{key} > 1, LOG(b)}}]"
        )
    };
    let fixture = fixture_with(&job("m"));
    fixture.run().failed("InvalidSpec").says("step b: `if`: there is no key `m`");
    write_job(&fixture, &job("n"));
    assert_eq!(ends(&fixture.run().exits(0)), "COMPLETED, OMITTED");
}

const NOTIFY: &str = "
finally:
  - {name: notify, sql: {query: 'insert into log (entry) values ($1)', args: [job.phase + '/' + job.reason]}}";

#[test]
fn finally_runs_at_the_end_of_every_execution() {
    let job = format!("steps: [{{name: a, NEED(t)}}, {{name: b, wait: {{path: late}}}}]{NOTIFY}");
    let fixture = fixture_with(&job);
    fixture.run().failed("SqlError");
    fixture.sql("create table t ()");
    write_job(&fixture, &format!("activeDeadlineSeconds: 3\n{job}"));
    fixture.run().failed("DeadlineExceeded");
    write_job(&fixture, &job);
    let runner = fixture.start("before-task=return(terminate)");
    assert_eq!(ends(&runner.wait().exits(3)), "COMPLETED, STOPPED, COMPLETED");
    fixture.write("late", "");
    fixture.run().exits(0);
    fixture.run().exits(0);
    assert_eq!(log(&fixture), "Failed/SqlError Failed/DeadlineExceeded Stopped/Stopped Completed/Completed");
}

#[test]
fn a_finally_step_that_fails_fails_the_job_but_not_the_steps_after_it() {
    let fixture = fixture_with(&format!(
        "steps: [{{name: a, LOG(a)}}]{}",
        NOTIFY.replace("finally:", "finally:\n  - {name: bad, NEED(t)}")
    ));
    fixture.run().failed("SqlError").says("step bad");
    write_job(&fixture, &format!("steps: [{{name: a, LOG(a)}}]{}", NOTIFY.replace("notify", "renamed")));
    fixture.run().exits(0);
    assert_eq!(log(&fixture), "a Failed/SqlError Completed/Completed");
}

#[test]
fn a_stale_runner_cannot_commit_a_step_that_has_started_over() {
    let fixture = fixture_with("steps: [{name: a, allowStartIfComplete: true, LOG(a)}, {name: b, NEED(t)}]");
    fixture.run().failed("SqlError");
    fixture.sql("create table t ()");
    let stale = fixture.start("before-commit=1*return(freeze)");
    wait_for("the runner to freeze", || stale.is_frozen());
    fixture.run().exits(0);
    stale.signal(Signal::CONT);
    stale.wait().exits(1);
    assert_eq!(log(&fixture), "a a");
}

/// `flaky` fails only at its first start, so running it again after a branch was taken would take the other too.
const BRANCHING: &str = "
steps:
  - {name: load, LOAD, chunkSize: 2, skip: {errors: [parse]}, exitCodes: [{if: step.skipped > 0, code: SKIPS}]}
  - {name: clean, after: [{step: load, exit: COMPLETED}], LOG(clean)}
  - {name: dirty, after: [{step: load, exit: SKIPS}], LOG(dirty)}
  - {name: flaky, after: [], continueOnFailure: true, sql: {query: \"select 1 / (nextval('attempts') - 1)\"}}
  - {name: usual, LOG(second)}
  - {name: fallback, after: [{step: flaky, exit: FAILED}], LOG(second)}
  - {name: count, after: [clean, dirty, usual, fallback], command: [echo, '{\"n\": $(steps.load.written)}']}
  - {name: report, if: steps.count.outputs.n == 2, LOG(report)}
  - {name: archive, move: {from: items.csv, to: archive/}}
finally: [{name: notify, LOG(notify)}]";

/// Kills the branching job at each time that it comes to each failpoint, in an instance of its own.
fn kill_at_each(failpoints: &[&str]) {
    let fixture = fixture_with(BRANCHING);
    fixture.sql("create sequence attempts");
    let mut run = 0;
    for failpoint in failpoints {
        for passed in 0.. {
            run += 1;
            fixture.sql("truncate log, items; alter sequence attempts restart");
            fixture.write("items.csv", "n\n1\nx\n3\n");
            write_job(&fixture, &format!("run: {run}{BRANCHING}"));
            let first = fixture.start(&format!("{failpoint}={passed}*off->return(kill)")).wait();
            fixture.run().completed("3/2/0/1");
            let entries = fixture.sql("select entry from log order by 1");
            assert_eq!(entries, ["dirty", "notify", "report", "second"], "{failpoint} after {passed}");
            assert_eq!(fixture.sql("table items"), ["1", "3"]);
            assert!(!fixture.path("items.csv").exists());
            std::fs::remove_file(fixture.path("archive/items.csv")).unwrap();
            if first.code.is_some() {
                assert!(passed > 0, "{failpoint} was never reached");
                break;
            }
        }
    }
}

#[test]
fn a_kill_around_any_commit_changes_no_branch() {
    kill_at_each(&["before-commit", "after-commit"]);
}

#[test]
fn a_kill_around_any_record_changes_no_branch() {
    kill_at_each(&["before-mirror", "after-mirror"]);
}

#[test]
fn a_kill_anywhere_else_changes_no_branch() {
    let around_steps = ["before-decision", "after-decision", "after-bind", "before-task", "after-task", "after-move"];
    kill_at_each(&[&around_steps[..], &["before-end", "after-end"]].concat());
}

#[test]
fn the_example_waits_loads_branches_and_archives() {
    let fixture = Fixture::new();
    let example = |name| std::fs::read_to_string(checkout().join("examples/flow").join(name)).unwrap();
    fixture.write("job.yaml", example("job.yaml"));
    let runner = fixture.start("");
    wait_for("the first step", || fixture.sql("select to_regclass('payments')") != ["NULL"]);
    fixture.write("inbox/payments.csv", example("payments.csv"));
    runner.wait().completed("3/2/0/1").says("skipped: 1").says("Completed, total 10.75");
    assert_eq!(fixture.read("archive/payments.csv"), example("payments.csv"));
}

#[test]
fn the_manuals_code_is_that_of_the_examples_which_are_tested() {
    let read = |name: &str| std::fs::read_to_string(checkout().join(name)).unwrap();
    let files =
        ["flow/job.yaml", "rest/job.yaml", "rest/enrich.py", "custom-runner/job.yaml", "custom-runner/src/main.rs"];
    let examples = files.map(|name| read(&format!("examples/{name}"))).concat();
    for (section, language) in [
        ("docs/jobs.md#order-and-branches", "yaml"),
        ("docs/jobs.md#finally", "yaml"),
        ("docs/extending.md", "yaml"),
        ("docs/extending.md", "python"),
        ("docs/extending.md", "rust"),
    ] {
        for block in crate::manual::blocks(section, language) {
            assert!(examples.contains(&block), "{block}");
        }
    }
}

#[test]
fn a_stored_record_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    let fixture = fixture_with("steps: [{name: a, LOG(a)}, {name: b, NEED(t)}]");
    fixture.run().failed("SqlError");
    fixture.sql(r#"create table t (); update tranche_repository.step_executions set context = '{"round": "x"}'"#);
    fixture.run().failed("InternalError").says("record of step a cannot be read");
    assert_eq!(log(&fixture), "a");
}
