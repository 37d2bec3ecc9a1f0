//! Upgrading, uninstalling and restoring the shared installation. Each test puts it back as it found it.

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};
use tranche_tests::{
    Outcome, checkout,
    cluster::{Load, OPERATOR, POSTGRESQL, SYSTEM, Space, eventually, kubectl, list, name},
};

use crate::{assert_says, sql};

/// Runs a program against the test cluster, in a folder.
fn run(folder: &Path, program: &str, arguments: &[&str]) -> String {
    let config = Path::new(&std::env::var_os("TRANCHE_CLUSTER").unwrap()).join("kubeconfig");
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).env("KUBECONFIG", config).env("HELM_NAMESPACE", SYSTEM);
    Outcome::from(command.output().unwrap()).exits(0).stdout
}

/// The release, with the values that it had at first in a file.
pub struct Release(tempfile::TempDir);

impl Release {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let values = run(folder.path(), "helm", &["get", "values", "tranche", "--output=yaml"]);
        fs::write(folder.path().join("values.yaml"), values).unwrap();
        Self(folder)
    }

    /// The chart's folder, once these values are in `more.json`.
    fn chart_with(&self, more: &Value) -> String {
        fs::write(self.0.path().join("more.json"), more.to_string()).unwrap();
        checkout().join("charts/tranche").display().to_string()
    }

    /// What the API server says to the chart with these values, without storing any of it.
    pub fn offer(&self, more: Value) -> Outcome {
        let arguments = ["template", "tranche", &self.chart_with(&more), "--values=values.yaml", "--values=more.json"];
        let manifest = run(self.0.path(), "helm", &arguments);
        kubectl(&["apply", "--server-side", "--force-conflicts", "--dry-run=server", "-f", "-"], &manifest)
    }

    pub fn install(&self, more: Value) {
        let chart = self.chart_with(&more);
        let options = ["--install", "--force-conflicts", "--values=values.yaml", "--values=more.json"];
        run(self.0.path(), "helm", &[&["upgrade", "tranche", &chart][..], &options].concat());
        if more["postgresql"]["enabled"] != false {
            POSTGRESQL.scale(1);
            kubectl(&["-n", SYSTEM, "rollout", "status", "statefulset/tranche-postgresql", "--timeout=4m"], "")
                .exits(0);
        }
        kubectl(&["-n", SYSTEM, "rollout", "status", "deploy/tranche-operator", "--timeout=4m"], "").exits(0);
        OPERATOR.scale(more["replicas"].as_u64().unwrap_or(1) as usize);
    }

    /// Argo CD shows a resource as out of sync if the API server drops or changes anything that the chart renders.
    pub fn assert_stored_as_rendered(&self) {
        let manifest = run(self.0.path(), "helm", &["get", "manifest", "tranche"]);
        let rendered: Vec<Value> = serde_saphyr::from_multiple(&manifest).unwrap();
        let stored = kubectl(&["get", "-f", "-", "-o", "json"], &manifest).exits(0).json();
        let mut differences = Vec::new();
        compare(&json!(rendered), &stored["items"], "", &mut differences);
        assert!(rendered.len() > 10 && differences.is_empty(), "{differences:#?}");
    }

    /// Runs the script in the manual that has this text.
    fn follow_manual(&self, text: &str) {
        let page = fs::read_to_string(checkout().join("docs/operating.md")).unwrap();
        let script = page.split("```").filter_map(|block| block.strip_prefix("sh\n")).find(|it| it.contains(text));
        run(self.0.path(), "sh", &["-ec", &script.unwrap().replace("--replicas=2", "--replicas=1")]);
    }
}

/// The stored value may have more fields, which are defaults.
fn compare(rendered: &Value, stored: &Value, path: &str, differences: &mut Vec<String>) {
    match (rendered, stored) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(name, it)| compare(it, &stored[name], &format!("{path}.{name}"), differences));
        }
        (Value::Array(own), Value::Array(others)) if own.len() == others.len() => {
            for (index, (own, other)) in own.iter().zip(others).enumerate() {
                compare(own, other, &format!("{path}[{index}]"), differences);
            }
        }
        _ if rendered == stored || rendered.as_f64().is_some_and(|it| Some(it) == stored.as_f64()) => {}
        _ => differences.push(format!("{path} is {stored}, not {rendered}")),
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = std::panic::catch_unwind(|| self.install(json!({})));
        }
    }
}

fn fetch(pod: &Value, path: &str) -> String {
    kubectl(&["get", "--raw", &format!("/api/v1/namespaces/{SYSTEM}/pods/{}:8080/proxy/{path}", name(pod))], "").stdout
}

/// What all replicas serve of a job, less the two labels that name it.
pub fn metrics(space: &Space, job: &str) -> Vec<String> {
    let labels = format!("namespace=\"{}\",job_name=\"{job}\"", space.name);
    let text: String = OPERATOR.pods().iter().map(|pod| fetch(pod, "metrics")).collect();
    text.lines().filter(|line| line.contains(&labels)).map(|line| line.replace(&labels, "")).collect()
}

#[track_caller]
fn wait_for_metrics(space: &Space, job: &str, starts: &[&str]) {
    let has_all = |lines: &Vec<String>| starts.iter().all(|start| lines.iter().any(|line| line.starts_with(start)));
    eventually("the metrics", || metrics(space, job), has_all);
}

#[test]
fn an_upgrade_under_a_running_job_loses_nothing_and_its_values_take_effect() {
    let (space, unwatched, release) = (Space::new(), Space::new(), Release::new());
    let (load, outsider, old) =
        (Load::new(&space, "trades", 1000), Load::new(&unwatched, "trades", 1000), Load::new(&space, "old", 200));
    old.write(Some(50));
    let mut job = old.job(json!({}));
    job["spec"]["steps"][0]["skip"] = json!({"errors": ["parse", "data"]});
    space.apply(&job);
    load.start_held(json!({"backoffLimit": 0}), 300);
    outsider.start_held(json!({}), 300);
    space.wait("old", json!({"phase": "Completed"}));
    wait_for_metrics(
        &space,
        "old",
        &[
            r#"tranche_job_phase{,phase="Completed"} 1"#,
            r#"tranche_records_written_total{,step="load"} 199"#,
            r#"tranche_skips_total{,step="load",class="parse.value"} 1"#,
            "tranche_job_last_success_timestamp_seconds{} ",
        ],
    );
    let before = eventually(
        "the instance to settle",
        || metrics(&space, "old"),
        |now| now.concat().contains("last_success") && !now.concat().contains("oldest_active"),
    );
    let running = [r#"tranche_records_read_total{,step="load"} 300"#, "tranche_job_last_progress_timestamp_seconds{} "];
    wait_for_metrics(&space, "trades", &running);

    release.install(json!({
        "replicas": 2, "namespaces": [space.name], "retention": "2s", "logFormat": "json",
        "networkPolicy": {"enabled": true}, "monitoring": {"dashboard": {"enabled": true}},
    }));
    release.assert_stored_as_rendered();
    let policy = kubectl(&["-n", SYSTEM, "get", "networkpolicy/tranche-postgresql", "-o", "json"], "");
    policy.exits(0).says(&space.name).says(&unwatched.name);
    let leaders = || OPERATOR.pods().iter().filter(|pod| fetch(pod, "metrics").contains("operator_leader 1")).count();
    eventually("one leader", leaders, |&count| count == 1);
    assert!(OPERATOR.pods().iter().all(|pod| fetch(pod, "healthz") + &fetch(pod, "readyz") == "ok\nok\n"));
    assert_eq!(list(&format!("/apis/policy/v1/namespaces/{SYSTEM}/poddisruptionbudgets")).len(), 1);
    let operator = format!("--as=system:serviceaccount:{SYSTEM}:tranche-operator");
    unwatched.kubectl(&["auth", "can-i", "list", "pods", &operator]).exits(1);
    unwatched.apply(&unwatched.job("ignored", json!({"steps": sql("select")})));

    // Pruning leaves the status, the metrics and what the running job needs, and no new execution follows it.
    let is_pruned = |status: &Value| status["message"].as_str().unwrap().contains("pruned");
    eventually("the pruning", || space.wait("old", json!({})), is_pruned);
    let instance = space.wait("old", json!({}))["instance"].as_str().unwrap().to_owned();
    space.wait_on("jobinstances", &instance, json!({"phase": "Completed", "attempt": 1, "written": 199, "skipped": 1}));
    eventually("the same metrics from the new leader", || metrics(&space, "old"), |now| *now == before);
    space.kubectl(&["delete", "batchjob/old"]).exits(0);
    eventually("the series to go", || metrics(&space, "old"), Vec::is_empty);
    space.apply(&job);
    assert_says(&space.wait("old", json!({"phase": "Completed", "written": 199})), &["pruned"]);
    assert!(space.executions("old").is_empty());

    load.release();
    assert_eq!(load.completes(), 1);
    space.apply(&space.job("logged", json!({"steps": sql("select 1 / 0")})));
    space.wait("logged", json!({"phase": "Failed"}));
    let runner = space.log(name(&space.pods("logged")[0]));
    let operators = kubectl(
        &["-n", SYSTEM, "logs", "--tail=-1", "-c", "operator", "-l", "app.kubernetes.io/component=operator"],
        "",
    );
    for log in [runner, operators.stdout] {
        let is_json = |line: &str| line.parse::<Value>().is_ok_and(|entry| entry["message"].is_string());
        assert!(!log.is_empty() && log.lines().all(is_json), "{log}");
    }
    let left = "select count(*) from tranche_checkpoint where instance in (
        select instance_id from tranche_repository.instance_history where job = 'old')";
    eventually("its checkpoints to go", || space.sql(left), |count| *count == ["0"]);
    assert!(unwatched.get("batchjobs", "ignored")["status"]["phase"].is_null());

    release.install(json!({}));
    outsider.release();
    assert_eq!(outsider.completes(), 1, "a job that is not watched is not taken for deleted");
    unwatched.wait("ignored", json!({"phase": "Completed"}));
}

#[test]
fn the_records_outlive_an_uninstall_and_come_back_from_a_backup() {
    let (space, release) = (Space::new(), Release::new());
    space.sql("create table runs (job text)");
    let job = |name: &str| space.job(name, json!({"steps": sql(&format!("insert into runs values ('{name}')"))}));
    let complete = |name: &str| {
        space.kubectl(&["delete", "--ignore-not-found", "batchjob", name]).exits(0);
        space.apply(&job(name));
        space.wait(name, json!({"phase": "Completed", "attempt": 1}));
    };
    complete("early");
    let password =
        || kubectl(&["-n", SYSTEM, "get", "secret/tranche-postgresql", "-o", "jsonpath={.data}"], "").exits(0);
    let first = password().stdout;
    release.follow_manual("pg_dumpall");

    run(release.0.path(), "helm", &["uninstall", "tranche"]);
    eventually("the pods to go", || [OPERATOR.pods(), POSTGRESQL.pods()].concat(), Vec::is_empty);
    space.wait("early", json!({"phase": "Completed"}));
    release.install(json!({}));
    assert_eq!(password().stdout, first);
    ["early", "late"].into_iter().for_each(complete);
    assert_eq!(space.sql("select job from runs order by 1"), ["early", "late"]);

    // The row of `late` goes back together with its record, so it runs again by itself.
    space.sql("insert into runs values ('lost')");
    release.follow_manual("dropdb");
    OPERATOR.scale(1);
    let phase = || space.try_sql("select phase from tranche_repository.instance_history where job = 'late'").stdout;
    eventually("`late` to run again", phase, |phase| phase == "Completed\n");
    complete("early");
    assert_eq!(space.sql("select job from runs order by 1"), ["early", "late"]);
}
