//! Flow, programs and a runner of the user's own, in pods.

use serde_json::json;
use tranche_tests::cluster::{Space, name};

use crate::assert_says;

/// `tests/cluster/own-runner.sh` loads it.
const IMAGE: &str = "localhost/own-runner:1";

#[test]
fn a_pod_runs_the_runner_in_the_users_image() {
    let space = Space::new();
    space.sql("create table readings (meter text, kwh numeric)");
    space.write("meters.log", include_str!("../../../examples/custom-runner/meters.log"));
    let step = json!({
        "name": "load",
        "reader": {"custom": {"name": "meter-log", "config": {"path": "/data/meters.log"}}},
        "writers": [{"postgres": {"table": "readings"}}],
        "skip": {"custom": {"name": "only-fields", "config": {"fields": ["kwh"]}}},
    });
    space.apply(&space.job("job", json!({"steps": [step], "pod": {"image": IMAGE}})));
    space.wait("job", json!({"phase": "Completed", "attempt": 1, "written": 2, "skipped": 1}));
    assert_eq!(space.sql("table readings"), ["north|12.5", "east|0.125"]);
}

#[test]
fn a_job_branches_pauses_and_keeps_what_its_programs_print_out_of_the_log() {
    let space = Space::new();
    space.sql("create table log (entry text)");
    let count = json!({
        "name": "count",
        "command": ["sh", "-c", r#"echo marker >&2; echo '{"n": 0}'"#],
        "exitCodes": [{"if": "step.outputs.n == 0", "code": "NO WORK"}],
    });
    let spec = json!({
        "steps": [
            count,
            {"name": "work", "after": [{"step": "count", "exit": "COMPLETED"}], "command": ["false"]},
            {"name": "hold", "after": ["work", {"step": "count", "exit": "NO *"}], "pause": {}},
        ],
        "finally": [{"name": "notify", "sql": {"query": "insert into log values ($1)", "args": ["job.phase"]}}],
        "pod": {"image": IMAGE},
    });
    space.apply(&space.job("job", spec));
    let omitted = json!([{"name": "work", "phase": "Omitted"}]);
    let status = space.wait("job", json!({"phase": "Stopped", "reason": "Paused", "steps": omitted}));
    assert_says(&status, &["Paused at step hold"]);
    let log = space.log(name(&space.pods("job")[0]));
    assert!(log.contains("logOutput") && !log.contains("marker"), "{log}");
    space.edit("batchjob/job", json!({"restartToken": "go"}));
    space.wait("job", json!({"phase": "Completed", "attempt": 2}));
    assert_eq!(space.sql("table log"), ["Stopped", "Completed"]);
}
