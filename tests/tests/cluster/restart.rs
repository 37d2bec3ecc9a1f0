use serde_json::{Value, json};
use tranche_tests::cluster::{Load, Space, eventually, matches, name};

use crate::{assert_says, condition, sql};

fn failed(attempt: u32) -> Value {
    json!({"phase": "Failed", "attempt": attempt})
}

#[test]
fn a_mended_file_resumes_at_its_checkpoint_after_an_identical_apply() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    load.write(Some(650));
    let job = load.job(json!({}));
    space.apply(&job);
    space.kubectl(&["wait", "--for=condition=Failed", "batchjob/trades", "--timeout=2m"]).exits(0);
    let status = space.wait("trades", json!({"attempt": 1, "written": 600, "step": "load", "failedInstances": 1}));
    assert_says(&status, &["trades.csv", "651", "amount"]);
    assert!(matches(&status, &condition("Stalled", "True")));

    load.write(None);
    space.apply(&job);
    assert_eq!(load.completes(), 2);
    let attempts =
        json!([{"attempt": 1, "exitCode": "FAILED", "failures": [{}]}, {"attempt": 2, "exitCode": "COMPLETED"}]);
    space.wait_on("jobinstances", status["instance"].as_str().unwrap(), json!({"executions": attempts}));
    for (kind, reason) in [("Warning", &status["reason"]), ("Normal", &json!("Completed"))] {
        let told = json!([{"type": kind, "reason": reason, "involvedObject": {"kind": "BatchJob", "name": "trades"}}]);
        eventually("an Event", || json!(space.list("events")), |events| matches(events, &told));
    }
}

/// Each apply after a failure starts exactly one execution, and nothing else that is done to the job starts any.
fn only_applying_restarts(verbs: [&[&str]; 4]) -> (Space, Value) {
    let space = Space::new();
    let mut job = space.job("job", json!({"steps": sql("select 1 / 0")}));
    job["metadata"]["labels"] = json!({"desk": "bonds"});
    for (attempt, verb) in (1..).zip(verbs) {
        space.submit(verb, &job).exits(0);
        space.wait("job", failed(attempt));
    }
    space.submit(&[verbs[3], &["--dry-run=server"]].concat(), &job).exits(0);
    space.submit(&[&["diff"], &verbs[3][1..]].concat(), &job);
    space.kubectl(&["label", "batchjob/job", "team=ledger"]).exits(0);
    space.kubectl(&["annotate", "batchjob/job", "note=seen"]).exits(0);
    space.settle();
    assert_eq!(space.executions("job"), ["Failed SqlError"; 4]);
    (space, job)
}

/// Neither arming nor the status has taken a field from kubectl, which can still remove it.
fn applying_still_prunes((space, mut job): (Space, Value), verb: &[&str]) {
    job["metadata"]["labels"] = json!({});
    space.submit(verb, &job).exits(0);
    assert_eq!(space.get("batchjobs", "job")["metadata"]["labels"], json!({"team": "ledger"}));
}

#[test]
fn an_identical_client_side_apply_restarts_once() {
    applying_still_prunes(only_applying_restarts([&["create"], &["apply"], &["apply"], &["apply"]]), &["apply"]);
}

#[test]
fn an_identical_server_side_apply_restarts_once() {
    let verb = &["apply", "--server-side"][..];
    applying_still_prunes(only_applying_restarts([verb; 4]), verb);
}

#[test]
fn an_identical_apply_restarts_once_when_it_changes_sides() {
    only_applying_restarts([&["apply"], &["apply", "--server-side"], &["apply"], &["apply", "--server-side"]]);
}

#[test]
fn a_sync_restarts_nothing_until_the_token_or_the_spec_changes() {
    let space = Space::new();
    let sync = |job: &Value| {
        drop(space.submit(&["apply", "--server-side", "--field-manager=kustomize-controller"], job).exits(0))
    };
    let mut job = space.job("job", json!({"steps": sql("select 1 / 0")}));
    sync(&job);
    space.wait("job", failed(1));
    sync(&job);
    space.settle();
    assert_eq!(space.executions("job").len(), 1);
    assert!(space.get("batchjobs", "job")["metadata"]["annotations"].is_null());

    job["spec"]["restartToken"] = json!("once more");
    sync(&job);
    space.wait("job", failed(2));
    job["spec"]["steps"] = sql("select 1");
    sync(&job);
    space.wait("job", json!({"phase": "Completed", "attempt": 3}));
}

#[test]
fn a_completed_instance_never_runs_again_but_other_parameters_or_another_run_do() {
    let space = Space::new();
    space.sql("create table runs ()");
    let job = |day: &str, by: &str| {
        let parameters =
            json!([{"name": "day", "type": "date", "value": day}, {"name": "by", "value": by, "identifying": false}]);
        space.job("job", json!({"parameters": parameters, "steps": sql("insert into runs default values")}))
    };
    let completed = json!({"phase": "Completed", "attempt": 1, "conditions": [{"type": "Ready", "status": "True"}]});
    space.apply(&job("2027-01-02", "ops"));
    space.wait("job", completed.clone());
    space.apply(&job("2027-01-02", "ops"));
    space.apply(&job("2027-01-02", "audit"));
    space.wait("job", completed.clone());
    space.kubectl(&["delete", "batchjob/job"]).exits(0);
    space.apply(&job("2027-01-02", "ops"));
    assert_says(&space.wait("job", completed.clone()), &["Completed at", "raise `run` to 2"]);

    space.edit("batchjob/job", json!({"steps": sql("insert into runs select")}));
    let status = space.wait("job", json!({"reason": "AlreadyCompleted"}));
    assert!(matches(&status, &condition("Complete", "False")), "{status}");
    assert_eq!(space.sql("select count(*) from runs"), ["1"]);

    space.apply(&job("2027-01-03", "ops"));
    space.wait("job", completed.clone());
    space.edit("batchjob/job", json!({"run": 2}));
    space.wait("job", completed);
    assert_eq!(space.sql("select count(*) from runs"), ["3"]);
    assert_eq!(space.list("jobinstances").iter().filter(|instance| instance["spec"]["job"] == "job").count(), 3);
}

#[test]
fn suspend_stops_at_a_chunk_boundary_and_resumes_from_it() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 20_000);
    load.start_held(json!({}), 300);
    space.edit("batchjob/trades", json!({"suspend": true}));
    space.wait("trades", json!({"phase": "Stopping"}));
    load.slow_down(0.2);
    load.hold_after(20_000);
    let written = space.wait("trades", json!({"phase": "Stopped", "reason": "Suspended"}))["written"].as_u64().unwrap();
    assert!(written < 20_000 && written.is_multiple_of(Load::CHUNK), "{written}");
    assert_eq!(space.sql("select count(*) from trades"), [written.to_string()]);

    load.release();
    space.edit("batchjob/trades", json!({"suspend": false}));
    assert_eq!(load.completes(), 2);
}

#[test]
fn a_job_that_is_not_restartable_is_neither_resumed_nor_restarted() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    let pod = load.start_held(json!({"restartable": false}), 300);
    space.kubectl(&["delete", "pod", name(&pod), "--now"]).exits(0);
    space.wait("trades", json!({"phase": "Failed", "reason": "NotRestartable"}));
    space.apply(&load.job(json!({"restartable": false, "restartToken": "please"})));
    assert_says(&space.wait("trades", json!({"phase": "Failed", "reason": "NotRestartable"})), &["raise `run`"]);
    assert_eq!(space.executions("trades").len(), 1);
}

#[test]
fn edits_while_the_old_pod_terminates_leave_one_runner() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    let pod = load.start_held(json!({}), 300);
    // The finalizer keeps the old pod terminating for the rest of the test.
    let finalizers = |list: Value| json!({"metadata": {"finalizers": list}}).to_string();
    space
        .kubectl(&["patch", "pod", name(&pod), "--type=merge", "-p", &finalizers(json!(["example.com/hold"]))])
        .exits(0);
    space.kubectl(&["delete", "pod", name(&pod), "--grace-period=2", "--wait=false"]).exits(0);
    for edit in 1..=3 {
        space.apply(&load.job(json!({"pod": {"labels": {"edit": edit.to_string()}}})));
        let live = space.pods("trades").into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        assert!(live.count() <= 1);
    }
    space.wait("trades", json!({"executions": [{"attempt": 1, "phase": "Failed"}]}));
    load.release();
    load.completes();
    let overlaps = "select count(*) from tranche_repository.executions a join tranche_repository.executions b
        using (instance_id) where a.attempt < b.attempt and a.end_time > b.create_time";
    assert_eq!(space.sql(overlaps), ["0"]);
    space.kubectl(&["patch", "pod", name(&pod), "--type=merge", "-p", &finalizers(Value::Null)]).exits(0);
}
