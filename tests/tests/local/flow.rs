//! Which steps run, in a first execution and after a failure, a pause or a crash.

use rustix::process::Signal;
use serde_json::Value;
use tranche_tests::{Outcome, Scene, checkout, wait_for};

/// A scene for a job in which `LOG(x)` is a step's work: it adds `x` to the table `log`. `NEED(t)` fails until there is
/// a table `t`.
fn scene_with(spec: &str) -> Scene {
    let scene = Scene::new();
    scene.sql("create table log (at serial, entry text); create table items (n int)");
    write_job(&scene, spec);
    scene
}

fn write_job(scene: &Scene, spec: &str) {
    let mut spec = spec.to_owned();
    for (word, query) in [("LOG(", "insert into log (entry) values ('@')"), ("NEED(", "table @")] {
        while let Some((before, rest)) = spec.split_once(word) {
            let (argument, after) = rest.split_once(')').unwrap();
            spec = format!("{before}sql: {{query: \"{}\"}}{after}", query.replace('@', argument));
        }
    }
    let load = "reader: {file: {path: items.csv, delimited: {}}}, writers: [{postgres: {table: items}}]";
    scene.job(&spec.replace("LOAD", load));
}

fn log(scene: &Scene) -> String {
    scene.sql("select entry from log order by at").join(" ")
}

/// Each step's exit code, or its phase if it has none.
fn ends(outcome: &Outcome) -> String {
    let end = |step: &Value| step["exitCode"].as_str().or(step["phase"].as_str()).unwrap().to_owned();
    outcome.json()["steps"].as_array().unwrap().iter().map(end).collect::<Vec<_>>().join(", ")
}

#[test]
fn only_the_closest_pattern_is_taken_and_branches_join() {
    let scene = scene_with(
        "steps:
  - {name: a, LOG(a)}
  - {name: b, after: [{step: a, exit: '*'}], LOG(b)}
  - {name: c, after: [{step: a, exit: COMPLETED}], LOG(c)}
  - {name: d, after: [b, c], LOG(d)}",
    );
    assert_eq!(ends(&scene.run().exits(0)), "COMPLETED, OMITTED, COMPLETED, COMPLETED");
    assert_eq!(log(&scene), "a c d");
}

#[test]
fn a_job_completes_although_no_route_matches() {
    let scene = scene_with("steps: [{name: a, LOG(a)}, {name: b, after: [{step: a, exit: OTHER}], LOG(b)}]");
    let result = scene.run().exits(0).json();
    assert_eq!([&result["steps"][1]["phase"], &result["step"]], ["Omitted", "a"]);
    assert_eq!(log(&scene), "a");
}

#[test]
fn a_failures_branch_runs_for_each_failure_and_the_job_fails() {
    let scene = scene_with(
        "steps:
  - {name: a, NEED(t)}
  - {name: b, LOG(b)}
  - {name: alert, after: [{step: a, exit: FAILED}], LOG(alert)}
  - {name: tidy, LOG(tidy)}",
    );
    assert_eq!(ends(&scene.run().failed("SqlError").says("step a:")), "FAILED, Pending, COMPLETED, COMPLETED");
    scene.run().failed("SqlError");
    scene.sql("create table t ()");
    assert_eq!(ends(&scene.run().exits(0)), "COMPLETED, COMPLETED, OMITTED, OMITTED");
    assert_eq!(log(&scene), "alert tidy alert tidy b");
}

#[test]
fn a_step_that_waits_for_any_exit_runs_after_a_failure() {
    for (setting, code) in [("false", 1), ("true", 0)] {
        let scene = scene_with(&format!(
            "steps: [{{name: a, continueOnFailure: {setting}, NEED(t)}}, {{name: b, after: [{{step: a, exit: '*'}}], LOG(b)}}]"
        ));
        assert_eq!(ends(&scene.run().exits(code).says("step a: relation")), "FAILED, COMPLETED");
        assert_eq!(log(&scene), "b");
    }
}

#[test]
fn a_tolerated_failure_that_the_flow_has_gone_on_from_stands_at_a_restart() {
    let scene = scene_with(
        "steps:
  - {name: a, continueOnFailure: true, NEED(t)}
  - {name: usual, LOG(usual)}
  - {name: fallback, after: [{step: a, exit: FAILED}], LOG(fallback)}
  - {name: last, after: [usual, fallback], NEED(t)}",
    );
    scene.run().failed("SqlError").says("step last");
    scene.sql("create table t ()");
    assert_eq!(ends(&scene.run().exits(0)), "FAILED, OMITTED, COMPLETED, COMPLETED");
    assert_eq!(log(&scene), "fallback");
}

#[test]
fn steps_run_side_by_side() {
    let scene = scene_with(
        "steps:
  - {name: a, wait: {path: made-by-b, timeout: 50s}}
  - {name: b, after: [], command: [touch, made-by-b]}
  - {name: c, after: [a, b], LOG(c)}",
    );
    scene.run().exits(0);
    assert_eq!(log(&scene), "c");
}

#[test]
fn a_step_that_may_start_again_does_so_from_its_beginning_while_the_next_resumes() {
    let scene = scene_with(
        "steps:
  - {name: first, sql: {query: select 7 as seven}}
  - {name: a, allowStartIfComplete: true, LOAD, skip: {errors: [parse]}}
  - name: b
    chunkSize: 1
    reader: {file: {path: b.csv, delimited: {}}}
    processors: [{set: {entry: item.entry + string(steps.first.outputs.seven)}}]
    writers: [{postgres: {table: log}}]",
    );
    scene.write("items.csv", "n\n1\nx\n");
    scene.write("b.csv", "entry\np\nq,r\n");
    scene.run().failed("BadRecord").counts("3/2/0/1");
    scene.write("items.csv", "n\ny\n2\n3\n");
    scene.write("b.csv", "entry\np\nq\n");
    scene.run().completed("5/4/0/1");
    assert_eq!((scene.sql("table items").join(" "), log(&scene)), ("1 2 3".into(), "p7 q7".into()));
    assert_eq!(scene.skipped(), ["2 read parse.value"]);
}

#[test]
fn a_crash_never_makes_a_step_that_may_start_again_run_once_more() {
    for failpoint in ["before-claim", "before-mirror", "after-mirror", "before-commit", "after-commit", "before-end"] {
        let scene = scene_with("steps: [{name: a, allowStartIfComplete: true, LOG(a)}, {name: b, NEED(t)}]");
        scene.run().failed("SqlError");
        scene.sql("create table t ()");
        assert_eq!(scene.start(&format!("{failpoint}=return(kill)")).wait().code, None);
        scene.run().exits(0);
        assert_eq!(log(&scene), "a a", "{failpoint}");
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
    let scene = scene_with(&job(true));
    scene.write("items.csv", "n\n1\n");
    scene.run().failed("SqlError");
    scene.sql("create table t ()");
    for _ in 0..2 {
        scene.run().failed("TargetChanged").says("would empty table items, which step load has loaded");
    }
    write_job(&scene, &job(false));
    scene.run().completed("1/1/0/0");
    assert_eq!(scene.sql("table items"), ["1"]);
}

#[test]
fn emptying_a_loaded_table_outside_a_transaction_is_noticed_until_the_load_runs_again_too() {
    let job = |allow| {
        format!(
            "steps: [{{name: clear, allowStartIfComplete: true, sql: {{query: truncate items, transaction: false}}}}, \
            {{name: load, allowStartIfComplete: {allow}, LOAD}}, {{name: last, NEED(t)}}]"
        )
    };
    let scene = scene_with(&job(false));
    scene.write("items.csv", "n\n1\n");
    scene.run().failed("SqlError");
    scene.sql("create table t ()");
    for _ in 0..2 {
        scene.run().failed("TargetChanged").says("has emptied table items");
    }
    write_job(&scene, &job(true));
    scene.run().completed("1/1/0/0");
    assert_eq!(scene.sql("table items"), ["1"]);
}

#[test]
fn a_step_with_no_starts_left_fails_until_its_limit_is_raised() {
    let scene = scene_with("steps: [{name: a, startLimit: 1, NEED(t)}]");
    scene.run().failed("SqlError");
    scene.sql("create table t ()");
    scene.run().failed("StartLimitExceeded").says("start limit of 1");
    write_job(&scene, "steps: [{name: a, startLimit: 2, NEED(t)}]");
    assert_eq!(scene.start("after-commit=return(kill)").wait().code, None);
    scene.run().exits(0);
}

#[test]
fn a_pause_stops_the_job_until_a_person_restarts_it() {
    let scene = scene_with("steps: [{name: a, LOG(a)}, {name: hold, pause: {message: Check it}}, {name: b, LOG(b)}]");
    assert_eq!(scene.start("before-end=return(kill)").wait().code, None);
    assert_eq!(scene.run().exits(3).says("Paused at step hold: Check it.").json()["reason"], "Paused");
    assert_eq!(log(&scene), "a");
    assert_eq!(scene.run().exits(0).json()["attempt"], 3);
    assert_eq!(log(&scene), "a b");
}

#[test]
fn an_empty_input_fails_a_step_that_says_so_until_there_is_a_record() {
    let scene = scene_with("steps: [{name: a, onEmpty: Fail, LOAD}]");
    scene.write("items.csv", "n\n");
    scene.run().failed("InputEmpty");
    scene.write("items.csv", "n\n1\n");
    scene.run().completed("1/1/0/0");
}

#[test]
fn a_condition_that_cannot_be_evaluated_fails_its_step() {
    let job = |key| {
        format!(
            "steps: [{{name: a, sql: {{query: select 1 as n}}}}, {{name: b, if: steps.a.outputs.{key} > 1, LOG(b)}}]"
        )
    };
    let scene = scene_with(&job("m"));
    scene.run().failed("InvalidSpec").says("step b: `if`: there is no key `m`");
    write_job(&scene, &job("n"));
    assert_eq!(ends(&scene.run().exits(0)), "COMPLETED, OMITTED");
}

const NOTIFY: &str = "
finally:
  - {name: notify, sql: {query: 'insert into log (entry) values ($1)', args: [job.phase + '/' + job.reason]}}";

#[test]
fn finally_runs_at_the_end_of_every_execution() {
    let job = format!("steps: [{{name: a, NEED(t)}}, {{name: b, wait: {{path: late}}}}]{NOTIFY}");
    let scene = scene_with(&job);
    scene.run().failed("SqlError");
    scene.sql("create table t ()");
    write_job(&scene, &format!("activeDeadlineSeconds: 3\n{job}"));
    scene.run().failed("DeadlineExceeded");
    write_job(&scene, &job);
    let runner = scene.start("before-task=return(terminate)");
    assert_eq!(ends(&runner.wait().exits(3)), "COMPLETED, STOPPED, COMPLETED");
    scene.write("late", "");
    scene.run().exits(0);
    scene.run().exits(0);
    assert_eq!(log(&scene), "Failed/SqlError Failed/DeadlineExceeded Stopped/Stopped Completed/Completed");
}

#[test]
fn a_finally_step_that_fails_fails_the_job_but_not_the_steps_after_it() {
    let scene = scene_with(&format!(
        "steps: [{{name: a, LOG(a)}}]{}",
        NOTIFY.replace("finally:", "finally:\n  - {name: bad, NEED(t)}")
    ));
    scene.run().failed("SqlError").says("step bad");
    write_job(&scene, &format!("steps: [{{name: a, LOG(a)}}]{}", NOTIFY.replace("notify", "renamed")));
    scene.run().exits(0);
    assert_eq!(log(&scene), "a Failed/SqlError Completed/Completed");
}

#[test]
fn a_stale_runner_cannot_commit_a_step_that_has_started_over() {
    let scene = scene_with("steps: [{name: a, allowStartIfComplete: true, LOG(a)}, {name: b, NEED(t)}]");
    scene.run().failed("SqlError");
    scene.sql("create table t ()");
    let stale = scene.start("before-commit=1*return(freeze)");
    wait_for("the runner to freeze", || stale.is_frozen());
    scene.run().exits(0);
    stale.signal(Signal::CONT);
    stale.wait().exits(1);
    assert_eq!(log(&scene), "a a");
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
    let scene = scene_with(BRANCHING);
    scene.sql("create sequence attempts");
    let mut run = 0;
    for failpoint in failpoints {
        for passed in 0.. {
            run += 1;
            scene.sql("truncate log, items; alter sequence attempts restart");
            scene.write("items.csv", "n\n1\nx\n3\n");
            write_job(&scene, &format!("run: {run}{BRANCHING}"));
            let first = scene.start(&format!("{failpoint}={passed}*off->return(kill)")).wait();
            scene.run().completed("3/2/0/1");
            let entries = scene.sql("select entry from log order by 1");
            assert_eq!(entries, ["dirty", "notify", "report", "second"], "{failpoint} after {passed}");
            assert_eq!(scene.sql("table items"), ["1", "3"]);
            assert!(!scene.path("items.csv").exists());
            std::fs::remove_file(scene.path("archive/items.csv")).unwrap();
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
    let scene = Scene::new();
    let example = |name| std::fs::read_to_string(checkout().join("examples/flow").join(name)).unwrap();
    scene.write("job.yaml", example("job.yaml"));
    let runner = scene.start("");
    wait_for("the first step", || scene.sql("select to_regclass('payments')") != ["NULL"]);
    scene.write("inbox/payments.csv", example("payments.csv"));
    runner.wait().completed("3/2/0/1").says("skipped: 1").says("Completed, total 10.75");
    assert_eq!(scene.read("archive/payments.csv"), example("payments.csv"));
}

#[test]
fn the_manuals_code_is_that_of_the_examples_which_are_tested() {
    let read = |name: &str| std::fs::read_to_string(checkout().join(name)).unwrap();
    let files =
        ["flow/job.yaml", "rest/job.yaml", "rest/enrich.py", "custom-runner/job.yaml", "custom-runner/src/main.rs"];
    let examples = files.map(|name| read(&format!("examples/{name}"))).concat();
    for block in (read("docs/flow.md") + &read("docs/extending.md")).split("```").skip(1).step_by(2) {
        assert!(examples.contains(block.split_once('\n').unwrap().1), "{block}");
    }
}

#[test]
fn a_stored_record_that_cannot_be_read_is_not_taken_for_an_empty_one() {
    let scene = scene_with("steps: [{name: a, LOG(a)}, {name: b, NEED(t)}]");
    scene.run().failed("SqlError");
    scene.sql(r#"create table t (); update tranche_repository.step_executions set context = '{"round": "x"}'"#);
    scene.run().failed("InternalError").says("record of step a cannot be read");
    assert_eq!(log(&scene), "a");
}
