use serde_json::json;
use tranche_tests::cluster::Space;

use crate::{assert_says, sql};

#[test]
fn a_bad_manifest_is_refused_at_apply_with_the_fields_path() {
    let space = Space::new();
    let (step, steps) = (&sql("select")[0], sql("select"));
    let cases = [
        (json!({"steps": []}), "spec.steps"),
        (json!({"steps": [step, step]}), r#"spec.steps: Invalid value: "array": names must be unique"#),
        (json!({"steps": [{"name": "a"}]}), "spec.steps[0]: Invalid value"),
        (json!({"steps": [{"name": "a", "sql": {"querry": "select"}}]}), "spec.steps[0].sql.querry"),
        (json!({"steps": steps, "backoffLimit": -1}), "spec.backoffLimit"),
        (json!({"steps": steps, "pendingTimeout": "soon"}), "spec.pendingTimeout"),
        (json!({"steps": steps, "parameters": [{"name": "p", "value": 8}]}), "spec.parameters[0].value"),
        (json!({"steps": steps, "parameters": [{"name": "p", "type": "money"}]}), "spec.parameters[0].type"),
        (json!({"steps": steps, "schedule": {"cron": "@daily"}}), "spec.schedule.parameter"),
        (
            json!({"steps": steps, "pod": {"volumes": [{"name": "v", "emptyDirr": {}}]}}),
            "spec.pod.volumes[1].emptyDirr",
        ),
    ];
    for (spec, path) in cases {
        space.submit(&["apply"], &space.job("job", spec)).exits(1).says(path);
    }
    assert!(space.list("batchjobs").is_empty());
}

#[test]
fn what_no_schema_can_refuse_fails_before_any_pod_starts() {
    let space = Space::new();
    let cases = [
        (json!({"steps": sql("commit")}), "spec.steps[0].sql.query"),
        (json!({"steps": sql("select"), "timeZone": "Mars/Olympus"}), "spec.timeZone"),
        (
            json!({"steps": sql("select"), "pod": {"volumeMounts": [{"name": "absent", "mountPath": "/x"}]}}),
            "volumeMounts[1].name",
        ),
    ];
    for (spec, path) in cases {
        space.apply(&space.job("job", spec));
        assert_says(&space.wait("job", json!({"phase": "Failed", "reason": "InvalidSpec"})), &[path]);
    }
    assert!(space.pods("job").is_empty());
    space.apply(&space.job("job", json!({"steps": sql("select")})));
    space.wait("job", json!({"phase": "Completed"}));
}

#[test]
fn the_longest_names_run_apart_and_longer_ones_are_refused() {
    let space = Space::new();
    let job = |name: &str| space.job(name, json!({"steps": sql("select")}));
    space.submit(&["apply"], &job(&"a".repeat(70))).exits(1).says("metadata.name");
    let names = ["1", "2"].map(|last| format!("{}.{}{last}", "a".repeat(25), "b".repeat(25)));
    names.iter().for_each(|name| space.apply(&job(name)));
    for name in &names {
        space.wait(name, json!({"phase": "Completed", "attempt": 1}));
        assert_eq!(space.pods(name).len(), 1);
    }
}
