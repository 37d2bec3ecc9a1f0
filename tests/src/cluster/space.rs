//! A namespace of a test's own.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use serde_json::{Value, json};

use super::{SYSTEM, eventually, kubectl, list, matches, name, state};
use crate::Outcome;

/// A namespace that enforces the `restricted` Pod Security level, with a folder that its pods mount as the claim `data`.
pub struct Space {
    /// The namespace.
    pub name: String,
    folder: PathBuf,
    url: OnceLock<String>,
}

impl Default for Space {
    fn default() -> Self {
        Self::new()
    }
}

impl Space {
    /// A new one.
    pub fn new() -> Self {
        Self::named(format!("test-{:08x}", fastrand::u32(..)))
    }

    /// A new one with this name.
    pub fn named(name: String) -> Self {
        let space = Self { folder: state().join("data").join(&name), name, url: OnceLock::new() };
        fs::create_dir_all(&space.folder).unwrap();
        fs::set_permissions(&space.folder, fs::Permissions::from_mode(0o777)).unwrap();
        let (name, size, modes) = (&space.name, json!({"storage": "1Gi"}), ["ReadWriteMany"]);
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let items = json!([
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}},
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": {
                "capacity": size, "accessModes": modes, "hostPath": {"path": space.folder},
                "claimRef": {"namespace": name, "name": "data"}}},
            {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": {
                "storageClassName": "", "accessModes": modes, "resources": {"requests": size}}},
        ]);
        space.apply(&json!({"apiVersion": "v1", "kind": "List", "items": items}));
        eventually("the service account", || space.list("serviceaccounts"), |accounts| !accounts.is_empty());
        space
    }

    /// The folder that pods see as `/data`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Writes a file that pods see under `/data`.
    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::set_permissions(path.parent().unwrap(), fs::Permissions::from_mode(0o777)).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
    }

    /// Reads a file that a pod has written.
    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap()
    }

    /// Runs kubectl in the namespace.
    pub fn kubectl(&self, arguments: &[&str]) -> Outcome {
        kubectl(&[&["-n", &self.name], arguments].concat(), "")
    }

    /// Runs a verb of kubectl, with its options, on a manifest.
    pub fn submit(&self, arguments: &[&str], manifest: &Value) -> Outcome {
        kubectl(&[&["-n", &self.name, "-f", "-"], arguments].concat(), &manifest.to_string())
    }

    /// `kubectl apply`, which must succeed.
    #[track_caller]
    pub fn apply(&self, manifest: &Value) {
        self.submit(&["apply"], manifest).exits(0);
    }

    /// Merges fields into the spec of `KIND/NAME`.
    #[track_caller]
    pub fn edit(&self, object: &str, spec: Value) {
        self.kubectl(&["patch", object, "--type=merge", "-p", &json!({"spec": spec}).to_string()]).exits(0);
    }

    /// A BatchJob whose pods mount the folder.
    pub fn job(&self, name: &str, mut spec: Value) -> Value {
        let pod = &mut spec["pod"];
        for (list, entry) in [
            ("volumes", json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}})),
            ("volumeMounts", json!({"name": "data", "mountPath": "/data"})),
        ] {
            pod[list] = [entry].into_iter().chain(pod[list].as_array().cloned().unwrap_or_default()).collect();
        }
        json!({"apiVersion": "tranche.dev/v1alpha1", "kind": "BatchJob", "metadata": {"name": name}, "spec": spec})
    }

    /// The objects of a kind, which is in the plural.
    pub fn list(&self, kind: &str) -> Vec<Value> {
        let group = if matches!(kind, "batchjobs" | "jobinstances") { "apis/tranche.dev/v1alpha1" } else { "api/v1" };
        list(&format!("/{group}/namespaces/{}/{kind}", self.name))
    }

    /// One object, or null.
    pub fn get(&self, kind: &str, wanted: &str) -> Value {
        self.list(kind).into_iter().find(|object| name(object) == wanted).unwrap_or_default()
    }

    /// Waits until a job's status is about its present spec and [`matches`] the pattern, and returns it.
    #[track_caller]
    pub fn wait(&self, job: &str, pattern: Value) -> Value {
        self.wait_on("batchjobs", job, pattern)
    }

    /// As [`Self::wait`], for either kind.
    #[track_caller]
    pub fn wait_on(&self, kind: &str, name: &str, pattern: Value) -> Value {
        let see = || {
            let object = self.get(kind, name);
            (object["status"]["observedGeneration"] == object["metadata"]["generation"], object["status"].to_string())
        };
        let holds = |(is_current, status): &(bool, String)| *is_current && matches(&status.parse().unwrap(), &pattern);
        eventually(&format!("{name} to be {pattern}"), see, holds).1.parse().unwrap()
    }

    /// Returns once the operator has acted on all that was done before to the namespace's BatchJobs. It sees their changes
    /// in order, and takes longer over this new job, which needs a JobInstance, than it would to launch an execution.
    pub fn settle(&self) {
        let name = format!("probe-{:08x}", fastrand::u32(..));
        self.apply(&self.job(&name, json!({"suspend": true, "steps": [{"name": "a", "sql": {"query": "select"}}]})));
        self.wait(&name, json!({"phase": "Stopped"}));
        self.kubectl(&["delete", "batchjob", &name]).exits(0);
    }

    /// The pods of a job.
    pub fn pods(&self, job: &str) -> Vec<Value> {
        let mut pods = self.list("pods");
        pods.retain(|pod| pod["metadata"]["labels"]["tranche.dev/job"] == job);
        pods
    }

    /// Waits for the pod of an attempt of a job's only instance to be running.
    #[track_caller]
    pub fn runner(&self, job: &str, attempt: u64) -> Value {
        let is_it =
            |pod: &Value| name(pod).starts_with(&format!("{job}-{attempt}-")) && pod["status"]["phase"] == "Running";
        eventually("a runner", || self.pods(job).into_iter().find(is_it), Option::is_some).unwrap()
    }

    /// The whole log of a runner's pod. A short run is over in the records before the kubelet says that it began.
    #[track_caller]
    pub fn log(&self, pod: &str) -> String {
        let has_ended = |pod: &Value| matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        eventually("the pod to end", || self.get("pods", pod), has_ended);
        self.kubectl(&["logs", pod]).exits(0).stdout
    }

    /// The URL in the namespace's Secret. A job whose pod never runs is applied to get one.
    pub fn url(&self) -> &str {
        self.url.get_or_init(|| {
            let (steps, nowhere) = (json!([{"name": "a", "sql": {"query": "select"}}]), json!({"no": "node"}));
            self.apply(&self.job("first", json!({"steps": steps, "pod": {"nodeSelector": nowhere}})));
            eventually("the Secret", || self.get("secrets", "tranche-repository").is_null(), |is_absent| !is_absent);
            self.kubectl(&["delete", "--wait=false", "batchjob/first"]).exits(0);
            let template = "go-template={{.data.url | base64decode}}";
            self.kubectl(&["get", "secret", "tranche-repository", "-o", template]).exits(0).stdout
        })
    }

    /// Runs a script as the namespace's role.
    pub fn try_sql(&self, script: &str) -> Outcome {
        let psql = ["psql", "--no-psqlrc", "--quiet", "-At", "--set", "ON_ERROR_STOP=1", self.url()];
        kubectl(&[&["-n", SYSTEM, "exec", "-i", "tranche-postgresql-0", "--"][..], &psql].concat(), script)
    }

    /// Runs a script that must succeed, and returns each row's values with `|` between them.
    #[track_caller]
    pub fn sql(&self, script: &str) -> Vec<String> {
        self.try_sql(script).exits(0).stdout.lines().map(str::to_owned).collect()
    }

    /// Each execution of a job in the repository, oldest first, as `PHASE REASON`.
    #[track_caller]
    pub fn executions(&self, job: &str) -> Vec<String> {
        self.sql(&format!(
            "select concat_ws(' ', phase, nullif(reason, phase)) from tranche_repository.executions
            where job = '{job}' order by create_time"
        ))
    }
}

impl Drop for Space {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.kubectl(&["get", "batchjobs,jobinstances,pods,events", "-o", "wide"]).stdout);
        }
        kubectl(&["delete", "--wait=false", "--ignore-not-found", "namespace,persistentvolume", &self.name], "");
    }
}
