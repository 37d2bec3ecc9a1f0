use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{Job, read_spec};

/// Mounts, in order. `claim` and `nfs` outlast the pod.
fn pod(mounts: &[(&str, &str)]) -> Value {
    let volumes = json!([
        {"name": "claim", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "nfs", "nfs": {"server": "files", "path": "/"}},
        {"name": "empty", "emptyDir": {}},
        {"name": "ephemeral", "ephemeral": {}},
        {"name": "bare"},
    ]);
    let mounts: Vec<_> = mounts.iter().map(|(name, path)| json!({"name": name, "mountPath": path})).collect();
    json!({"volumes": volumes, "volumeMounts": mounts})
}

fn export(path: &str) -> Value {
    let reader = json!({"postgres": {"query": "select 1 as id", "key": ["id"]}});
    json!({"name": "export", "reader": reader, "writers": [{"file": {"path": path, "delimited": {}}}]})
}

fn load(path: &str) -> Value {
    json!({"name": "load", "reader": {"file": {"path": path, "delimited": {}}}, "writers": [{"postgres": {"table": "t"}}]})
}

fn moving(from: &str, to: &str) -> Value {
    json!({"name": "move", "move": {"from": from, "to": to}})
}

fn command(words: &[&str]) -> Value {
    json!({"name": "send", "command": words})
}

/// The field that is refused, or `ok`. The parameter `name` is `out`.
fn verdict(mut spec: Value) -> String {
    spec["parameters"] = json!([{"name": "name", "value": "out"}]);
    let job = Job::new(read_spec(spec).unwrap(), &BTreeMap::new()).unwrap();
    job.check_for_pod().map_or_else(|fault| fault.to_string().split(':').next().unwrap().to_owned(), |()| "ok".into())
}

const WRITER: &str = "spec.steps[0].writers[0].file.path";

#[test]
fn a_file_must_be_written_to_a_volume_that_outlasts_the_pod() {
    let cases: [(&[_], _, _); 14] = [
        (&[], "out.csv", WRITER),
        (&[], "/tmp/$(params.name).csv", WRITER),
        (&[("claim", "/data")], "out.csv", "ok"),
        (&[("claim", "/data/")], "/data/./reports/$(params.name).csv", "ok"),
        (&[("claim", "/data")], "/tmp/out.csv", WRITER),
        (&[("claim", "/data")], "../tmp/out.csv", WRITER),
        (&[("claim", "/data")], "/database/out.csv", WRITER),
        (&[("claim", "/tmp")], "/tmp/out.csv", "ok"),
        (&[("empty", "/work"), ("nfs", "/out")], "out.csv", WRITER),
        (&[("empty", "/work"), ("nfs", "/out")], "/$(params.name)/a.csv", "ok"),
        (&[("empty", "/work"), ("nfs", "/work/out")], "out/a.csv", "ok"),
        (&[("claim", "/data"), ("empty", "/data/scratch")], "scratch/a.csv", WRITER),
        (&[("ephemeral", "/work")], "out.csv", WRITER),
        (&[("bare", "/work")], "out.csv", WRITER),
    ];
    for (mounts, path, expected) in cases {
        assert_eq!(verdict(json!({"pod": pod(mounts), "steps": [export(path)]})), expected, "{path} on {mounts:?}");
    }
}

#[test]
fn a_file_on_the_pods_disk_is_allowed_if_a_later_step_uses_it() {
    let beside = |mut step: Value| {
        step["after"] = json!([]);
        step
    };
    let cases = [
        (load("/tmp/work/out.csv"), "ok"),
        (load("/tmp/**/*.csv"), "ok"),
        (load("/tmp/work/other.csv"), WRITER),
        (load("out.csv"), WRITER),
        (beside(load("/tmp/work/out.csv")), WRITER),
        (moving("/tmp/work/*", "/data/"), "ok"),
        (moving("/tmp/work/*", "/tmp/done/"), "spec.steps[1].move.to"),
        (command(&["curl", "--data-binary", "@/tmp/work/out.csv"]), "ok"),
        (command(&["sh", "-c", "cd /tmp/work && send *"]), "ok"),
        (command(&["send", "--folder=/tmp"]), "ok"),
        (command(&["echo", "done"]), WRITER),
        (json!({"name": "wait", "wait": {"path": "/tmp/work/out.csv"}}), WRITER),
    ];
    for (next, expected) in cases {
        let (pod, first) = (pod(&[("claim", "/data")]), export("/tmp/work/$(params.name).csv"));
        assert_eq!(verdict(json!({"pod": pod, "steps": [first, next]})), expected, "{next}");
    }
    assert_eq!(verdict(json!({"steps": [export("out.csv")], "finally": [command(&["cat", "out.csv"])]})), "ok");
    let pod = json!({"env": [{"name": "REPORT", "value": "/tmp/out.csv"}]});
    assert_eq!(verdict(json!({"pod": pod, "steps": [export("out.csv"), command(&["send"])]})), "ok");
    let too_late = json!({"steps": [load("out.csv")], "finally": [export("out.csv")]});
    assert_eq!(verdict(too_late), "spec.finally[0].writers[0].file.path");
}

#[test]
fn neither_input_nor_skipped_records_may_end_on_the_pods_disk() {
    let with_claim = |steps: Value| verdict(json!({"pod": pod(&[("claim", "/data")]), "steps": steps}));
    assert_eq!(with_claim(json!([moving("inbox/*", "archive/")])), "ok");
    assert_eq!(with_claim(json!([moving("inbox/*", "/tmp/archive/")])), "spec.steps[0].move.to");
    assert_eq!(with_claim(json!([moving("inbox/*", "/tmp/"), load("/tmp/*")])), "spec.steps[0].move.to");
    let mut step = load("in.csv");
    step["skip"] = json!({"errors": ["parse"], "writers": [{"file": {"path": "/tmp/bad.csv", "delimited": {}}}]});
    assert_eq!(with_claim(json!([step])), "spec.steps[0].skip.writers[0].file.path");
}

#[test]
fn a_template_is_refused_if_no_value_could_help_and_otherwise_its_instance_is() {
    let spec = |mounts: &[(&str, &str)], path: &str| {
        read_spec(json!({"parameters": [{"name": "to"}], "pod": pod(mounts), "steps": [export(path)]})).unwrap()
    };
    let is_valid = |spec| Job::with_placeholders(spec, &BTreeMap::new()).unwrap().check_definition_for_pod().is_ok();
    let mounts = [("empty", "/work"), ("claim", "/data")];
    assert!(!is_valid(spec(&[], "$(params.to)/out.csv")));
    assert!(!is_valid(spec(&mounts, "out-$(params.to).csv")));
    assert!(is_valid(spec(&mounts, "/data/$(params.to).csv")));
    assert!(is_valid(spec(&mounts, "$(params.to)/out.csv")));
    for (value, expected) in [("/data", true), ("/tmp", false)] {
        let job = Job::new(spec(&mounts, "$(params.to)/out.csv"), &[("to".to_owned(), value.to_owned())].into());
        assert_eq!(job.unwrap().check_for_pod().is_ok(), expected, "{value}");
    }
}

#[test]
fn a_move_to_a_url_needs_no_volume_and_one_from_a_url_does() {
    let verdict_on = |steps: Value| verdict(json!({"steps": steps}));
    assert_eq!(verdict_on(json!([moving("s3://in/*.csv", "s3://done/")])), "ok");
    assert_eq!(verdict_on(json!([export("out.csv"), moving("out.csv", "s3://$(params.name)/")])), "ok");
    assert_eq!(verdict_on(json!([moving("s3://in/a.csv", "a.csv"), load("a.csv")])), "spec.steps[0].move.to");
}
