use serde_json::{Value, json};
use tranche_tests::cluster::{Load, POSTGRESQL, Space, eventually, kubectl, matches, name, signal};

use crate::{assert_says, condition, sql};

#[test]
fn a_runner_that_is_deleted_or_killed_mid_load_is_replaced() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    let pod = load.start_held(json!({"backoffLimit": 1}), 300);
    space.kubectl(&["delete", "pod", name(&pod), "--now"]).exits(0);
    load.hold_after(600);
    assert!(signal(&load.running(2, 600), "SIGKILL"));
    load.release();
    assert_eq!(load.completes(), 3);
    let told = json!([{"type": "Warning", "reason": "Resuming"}]);
    assert!(matches(&json!(space.list("events")), &told));
}

#[test]
fn running_out_of_memory_again_and_again_fails_with_the_remedy() {
    let space = Space::new();
    space.sql("create table notes (note text)");
    space.write("notes.csv", format!("note\n{}", format!("{}\n", "x".repeat(500_000)).repeat(100)));
    let job = |memory: &str| {
        let reader = json!({"file": {"path": "notes.csv", "delimited": {}}});
        let steps =
            json!([{"name": "load", "atomic": true, "reader": reader, "writers": [{"postgres": {"table": "notes"}}]}]);
        space.job(
            "job",
            json!({"steps": steps, "backoffLimit": 1, "pod": {"resources": {"limits": {"memory": memory}}}}),
        )
    };
    space.apply(&job("12Mi"));
    let status = space.wait("job", json!({"phase": "Failed", "reason": "BackoffLimitExceeded", "attempt": 2}));
    assert_says(&status, &["out of memory", "pod.resources.limits.memory"]);
    space.apply(&job("256Mi"));
    space.wait("job", json!({"phase": "Completed", "attempt": 3, "written": 100}));
}

#[test]
fn the_pod_has_the_jobs_settings_and_the_job_is_reconciling_while_it_waits() {
    let space = Space::new();
    space.kubectl(&["create", "serviceaccount", "loader"]).exits(0);
    let class = json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "batch"}, "value": 0});
    space.apply(&class);
    let of_pod = json!({
        "serviceAccountName": "loader",
        "priorityClassName": "batch",
        "imagePullSecrets": [{"name": "registry"}],
        "tolerations": [{"key": "batch", "operator": "Exists"}],
        "nodeSelector": {"disk": "gold"},
    });
    let (mut settings, env_from) = (of_pod.clone(), json!([{"secretRef": {"name": "keys"}}]));
    settings["envFrom"] = env_from.clone();
    space.apply(&space.job("job", json!({"steps": sql("select"), "pod": settings})));
    let pod = &eventually("the pod", || space.pods("job"), |pods| !pods.is_empty())[0]["spec"];
    assert!(matches(pod, &of_pod) && pod["containers"][0]["envFrom"] == env_from, "{pod}");
    space.wait("job", condition("Reconciling", "True"));
}

#[test]
fn a_pod_that_cannot_start_says_why_and_is_replaced_when_the_spec_is_corrected() {
    let space = Space::new();
    let secret = json!([{"name": "warehouse", "secretKeyRef": {"name": "no-such-secret", "key": "uri"}}]);
    let config = json!({"volumes": [{"name": "c", "configMap": {"name": "no-such-map"}}], "volumeMounts": [{"name": "c", "mountPath": "/c"}]});
    let cases = [
        (json!({"pod": {"image": "localhost/no-such-image:1"}}), "no-such-image"),
        (json!({"pod": config}), "no-such-map"),
        (json!({"connections": secret}), "no-such-secret"),
        (json!({"pod": {"nodeSelector": {"disk": "gold"}}}), "node affinity/selector"),
        (json!({"pod": {"securityContext": {"runAsUser": 0}}}), "PodSecurity"),
    ];
    for (mut spec, cause) in cases {
        spec["steps"] = sql("select");
        space.apply(&space.job("job", spec));
        let see = || space.wait("job", json!({}));
        eventually(cause, see, |status| {
            assert_eq!(status["phase"], "Pending", "{status}");
            status["message"].as_str().unwrap().contains(cause)
        });
    }
    space.apply(&space.job("job", json!({"steps": sql("select")})));
    space.wait("job", json!({"phase": "Completed"}));
    eventually("the stuck pods to go", || space.pods("job").len(), |&pods| pods == 1);
}

#[test]
fn a_pod_that_never_starts_fails_the_job_after_the_pending_timeout() {
    let space = Space::new();
    let pod = json!({"nodeSelector": {"disk": "gold"}});
    space.apply(&space.job("job", json!({"steps": sql("select"), "pendingTimeout": "20s", "pod": pod})));
    let status = space.wait("job", json!({"phase": "Failed", "reason": "PendingTimeout", "attempt": 1}));
    assert_says(&status, &["within 20s", "Unschedulable", "raise `pendingTimeout`"]);
    eventually("the pod to go", || space.pods("job"), Vec::is_empty);
}

#[test]
fn an_execution_past_its_deadline_fails_and_keeps_its_commits() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    load.hold_after(300);
    space.apply(&load.job(json!({"activeDeadlineSeconds": 5})));
    let status = space.wait("trades", json!({"phase": "Failed", "reason": "DeadlineExceeded", "attempt": 1}));
    assert_says(&status, &["activeDeadlineSeconds"]);
    load.release();
    space.apply(&load.job(json!({})));
    assert_eq!(load.completes(), 2);
}

#[test]
fn an_injected_sidecar_hides_neither_a_death_nor_the_end() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 1000);
    let sidecar = format!(
        r#"[JSONPatch{{op: "add", path: "/spec/containers/-", value: Object.spec.containers{{
            name: "mesh", image: "{}", command: ["sleep", "3600"],
            securityContext: Object.spec.containers.securityContext{{
                allowPrivilegeEscalation: false,
                capabilities: Object.spec.containers.securityContext.capabilities{{drop: ["ALL"]}}}}}}}}]"#,
        POSTGRESQL.image()
    );
    let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1beta1", "kind": kind, "metadata": {"name": space.name}, "spec": spec});
    space.apply(&object("MutatingAdmissionPolicy", json!({
        "matchConstraints": {
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": space.name}},
            "resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        },
        "reinvocationPolicy": "Never",
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": sidecar}}],
    })));
    space.apply(&object("MutatingAdmissionPolicyBinding", json!({"policyName": space.name})));
    let security = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let probe = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": {
        "containers": [{"name": "probe", "image": "none", "securityContext": security}],
        "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}}});
    let inject = || space.submit(&["create", "--dry-run=server", "-o", "json"], &probe).exits(0).stdout;
    eventually("the policy to hold", inject, |pod| pod.contains("mesh"));

    assert!(signal(&load.start_held(json!({}), 300), "SIGKILL"));
    load.release();
    assert_eq!(load.completes(), 2);
    assert_eq!(space.executions("trades"), ["Failed PodFailed", "Completed"]);
    eventually("the leftover pods to go", || space.pods("trades").len(), |&pods| pods == 0);
}

#[test]
fn a_job_runs_in_the_users_own_image() {
    let space = Space::new();
    space.sql("create table users (name text)");
    let names = ["name", "password", "uid", "gid", "comment", "home", "shell"];
    let file =
        json!({"path": "/etc/passwd", "delimited": {"delimiter": ":", "names": names}, "fields": [{"name": "name"}]});
    let steps = json!([{"name": "load", "reader": {"file": file}, "writers": [{"postgres": {"table": "users"}}]}]);
    space.apply(&space.job("job", json!({"steps": steps, "pod": {"image": POSTGRESQL.image()}})));
    space.wait("job", json!({"phase": "Completed", "attempt": 1}));
    assert!(space.sql("select name from users").contains(&"postgres".to_owned()));
}

#[test]
fn deleting_a_running_job_stops_it_and_creating_it_again_resumes_it() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 20_000);
    load.slow_down(0.2);
    space.apply(&load.job(json!({})));
    eventually("a commit", || space.wait("trades", json!({})), |status| status["written"] != 0);
    space.kubectl(&["delete", "batchjob/trades"]).exits(0);
    eventually("the pod to go", || space.pods("trades").len(), |&pods| pods == 0);
    let is_ended = |execution: &String| execution.starts_with("Stopped") || execution.starts_with("Failed");
    eventually("the end", || space.executions("trades"), |executions| executions.iter().all(is_ended));
    assert_eq!(space.sql("select count(*) < 20000 from trades"), ["t"]);

    load.release();
    space.apply(&load.job(json!({})));
    assert_eq!(load.completes(), 2);
}

#[test]
fn a_namespace_with_a_running_job_can_be_deleted() {
    let space = Space::new();
    let load = Load::new(&space, "trades", 100_000);
    load.slow_down(0.2);
    space.apply(&load.job(json!({})));
    space.wait("trades", json!({"phase": "Running"}));
    kubectl(&["delete", "namespace", &space.name, "--timeout=2m"], "").exits(0);
    let active = "select count(*) from tranche_repository.executions where end_time is null";
    eventually("the execution to end", || space.sql(active), |count| count == &["0"]);
}

#[test]
fn a_file_that_would_be_deleted_with_the_pod_is_refused_until_it_has_a_volume() {
    let space = Space::new();
    let reader = json!({"postgres": {"query": "select 7 as id", "key": ["id"]}});
    let steps =
        json!([{"name": "export", "reader": reader, "writers": [{"file": {"path": "out.csv", "delimited": {}}}]}]);
    let job = space.job("export", json!({"steps": steps}));
    let mut without_volume = job.clone();
    without_volume["spec"].as_object_mut().unwrap().remove("pod");
    space.apply(&without_volume);
    let status = space.wait("export", json!({"phase": "Failed", "reason": "InvalidSpec", "attempt": 0}));
    assert_says(&status, &["spec.steps[0].writers[0].file.path", "deleted with the pod", "`pod.volumes`"]);
    space.apply(&job);
    space.wait("export", json!({"phase": "Completed", "attempt": 1}));
    assert_eq!(space.read("out.csv"), "id\n7\n");
}

#[test]
fn the_steps_of_finally_have_their_own_time_after_the_deadline() {
    let space = Space::new();
    // It outlasts the ten seconds that the operator adds to a deadline.
    let finally = json!([{"name": "tidy", "sql": {"query": "select pg_sleep(12)"}}]);
    let spec = json!({"activeDeadlineSeconds": 20, "steps": sql("select pg_sleep(60)"), "finally": finally});
    space.apply(&space.job("slow", spec));
    let status = space.wait("slow", json!({"phase": "Failed", "reason": "DeadlineExceeded"}));
    assert_eq!(status["steps"][1]["phase"], "Completed", "{status}");
}
