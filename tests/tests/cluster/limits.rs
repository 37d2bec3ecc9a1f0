//! What keeps an instance from starting, and what starts it again by itself.

use serde_json::{Value, json};
use tranche_tests::cluster::{Space, create, eventually, name};

use crate::{assert_says, condition, sql};

fn start(space: &Space, job: &str, number: u32) {
    let instance = json!({
        "apiVersion": "tranche.dev/v1alpha1", "kind": "JobInstance", "metadata": {"name": format!("{job}-{number}")},
        "spec": {"job": job, "parameters": {"n": number.to_string()}},
    });
    create(&format!("/apis/tranche.dev/v1alpha1/namespaces/{}/jobinstances", space.name), &instance);
}

fn numbered(space: &Space, name: &str, depends_on: Option<&str>, query: &str) -> Value {
    let entries = Vec::from_iter(depends_on.map(|job| json!({"job": job, "parameters": {"n": "params.n"}})));
    space.job(name, json!({"parameters": [{"name": "n", "type": "int"}], "dependsOn": entries, "steps": sql(query)}))
}

#[test]
fn of_many_dependents_just_the_one_starts_whose_instance_has_completed() {
    let space = Space::new();
    space.apply(&numbered(&space, "report", Some("load"), "select"));
    let status = space.wait("report", json!({"phase": "Pending", "reason": "DependencyNotFound"}));
    assert_says(&status, &["load, which does not exist"]);
    space.apply(&numbered(&space, "load", Some("report"), "select"));
    assert_says(
        &space.wait("report", json!({"reason": "DependencyCycle"})),
        &["report waits for load waits for report"],
    );
    space.wait("load", condition("Stalled", "True"));

    // More than one pass takes in.
    (0..40).for_each(|number| start(&space, "report", number));
    space.apply(&numbered(&space, "load", None, "select from source"));
    let waits = |instance: &&Value| instance["status"]["reason"] == "WaitingForJob";
    eventually("all to wait", || space.list("jobinstances").iter().filter(waits).count(), |&count| count == 40);
    start(&space, "load", 37);
    let waiting_for = json!([{"kind": "Job", "name": "load", "parameters": {"n": "37"}}]);
    space.wait_on("jobinstances", "report-37", json!({"reason": "DependencyFailed", "waitingFor": waiting_for}));
    assert_eq!(space.pods("report"), [] as [Value; 0]);

    space.sql("create table source ()");
    space.edit("jobinstance/load-37", json!({"restartToken": "1"}));
    space.wait_on("jobinstances", "report-37", json!({"phase": "Completed", "waitingFor": null}));
    assert_eq!(space.executions("report"), ["Completed"]);

    space.kubectl(&["delete", "jobinstance/load-37"]).exits(0);
    let on_load = json!([{"job": "load", "parameters": {"n": "37"}}]);
    space.apply(&space.job("late", json!({"dependsOn": on_load, "steps": sql("select")})));
    space.wait("late", json!({"phase": "Completed"}));
}

#[test]
fn a_semaphore_is_handed_on_when_its_holder_is_deleted() {
    let (space, semaphore) = (Space::new(), json!({"name": "warehouse"}));
    let nowhere = json!({"nodeSelector": {"no": "node"}});
    space.apply(&space.job("holder", json!({"semaphore": semaphore, "steps": sql("select"), "pod": nowhere})));
    assert_says(&space.wait("holder", json!({"reason": "Unschedulable"})), &["`pod.nodeSelector`"]);
    space.apply(&space.job("next", json!({"semaphore": semaphore, "steps": sql("select")})));
    space.wait("next", json!({"reason": "Queued", "waitingFor": [{"kind": "Semaphore", "name": "warehouse"}]}));
    assert_eq!(space.pods("next"), [] as [Value; 0]);
    space.kubectl(&["delete", "batchjob/holder"]).exits(0);
    space.wait("next", json!({"phase": "Completed"}));
}

#[test]
fn a_late_file_is_loaded_unaided_although_finished_pods_fill_the_quota() {
    let space = Space::new();
    space.sql("create table items (id int)");
    space.kubectl(&["create", "quota", "few", "--hard=count/pods=1"]).exits(0);
    let reader = json!({"file": {"path": "in.csv", "delimited": {}}});
    let steps = json!([{"name": "load", "reader": reader, "writers": [{"postgres": {"table": "items"}}]}]);
    let restart = json!({"reasons": ["InputMissing"], "every": "3s", "limit": 100});
    space.apply(&space.job("job", json!({"autoRestart": restart, "steps": steps})));
    let status = space.wait("job", json!({"reason": "RestartScheduled", "waitingFor": [{"kind": "Restart"}]}));
    assert_says(&status, &["of 100", "InputMissing", "in.csv"]);
    space.write("in.tmp", "id\n1\n2\n");
    std::fs::rename(space.folder().join("in.tmp"), space.folder().join("in.csv")).unwrap();
    space.wait("job", json!({"phase": "Completed", "written": 2}));
    assert_eq!(space.pods("job").len(), 1);
}

#[test]
fn init_containers_run_first_and_a_sidecar_ends_with_the_runner() {
    let space = Space::new();
    let container = |name: &str, script: &str| {
        json!({
            "name": name, "image": "localhost/busybox:1", "command": ["sh", "-c", script],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}], "resources": {"requests": {"cpu": "10m"}, "limits": {"cpu": 1}},
        })
    };
    let mut sidecar = container("proxy", "sleep 600");
    sidecar["restartPolicy"] = json!("Always");
    let job = |script: &str| {
        let pod = json!({"initContainers": [sidecar, container("fetch", script)], "terminationGracePeriodSeconds": 1});
        let steps = json!([{"name": "wait", "wait": {"path": "ready", "timeout": "5s"}}]);
        space.job("job", json!({"steps": steps, "backoffLimit": 0, "pod": pod}))
    };
    space.apply(&job("exit 7"));
    assert_says(&space.wait("job", json!({"phase": "Failed"})), &["init container fetch exited with code 7"]);
    space.apply(&job("echo > /data/ready"));
    space.wait("job", json!({"phase": "Completed"}));
    let pod = space.pods("job").into_iter().find(|pod| name(pod).starts_with("job-2-")).unwrap();
    assert_eq!(pod["spec"]["terminationGracePeriodSeconds"], 1);
    assert!(space.log(name(&pod)).contains("step ends"));
}
