//! The operator and the repository, and ways to disturb them.

use std::process::Command;

use serde_json::{Value, json};

use super::{control, eventually, kubectl, list, matches, name};
use crate::checkout;

/// The namespace that Tranche is installed in.
pub const SYSTEM: &str = "tranche-system";
/// The operator.
pub const OPERATOR: Workload = Workload { kind: "deployment", name: "tranche-operator" };
/// The bundled PostgreSQL.
pub const POSTGRESQL: Workload = Workload { kind: "statefulset", name: "tranche-postgresql" };

/// One of the chart's workloads.
pub struct Workload {
    kind: &'static str,
    name: &'static str,
}

impl Workload {
    /// Its pods.
    pub fn pods(&self) -> Vec<Value> {
        let mut pods = list(&format!("/api/v1/namespaces/{SYSTEM}/pods"));
        pods.retain(|pod| name(pod).starts_with(self.name));
        pods
    }

    /// The image that it runs.
    pub fn image(&self) -> String {
        self.pods()[0]["spec"]["containers"][0]["image"].as_str().unwrap().to_owned()
    }

    /// Sets the number of its pods, and waits for them.
    pub fn scale(&self, replicas: usize) {
        kubectl(&["-n", SYSTEM, "scale", self.kind, self.name, &format!("--replicas={replicas}")], "").exits(0);
        eventually(self.name, || self.pods(), |pods| pods.len() == replicas && pods.iter().all(is_ready));
    }

    /// Kills its one container with SIGKILL, and waits until the kubelet has started another.
    pub fn kill(&self) {
        let container = |pods: &[Value]| pods[0]["status"]["containerStatuses"][0]["containerID"].clone();
        let before = eventually(self.name, || self.pods(), |pods| signal(&pods[0], "SIGKILL"));
        eventually(self.name, || self.pods(), |pods| container(pods) != container(&before) && is_ready(&pods[0]));
    }

    /// What it has logged.
    pub fn log(&self) -> String {
        kubectl(&["-n", SYSTEM, "logs", &format!("{}/{}", self.kind, self.name)], "").exits(0).stdout
    }
}

fn is_ready(pod: &Value) -> bool {
    matches(pod, &json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}}))
}

/// Sends a signal, from the node, to the first process of a pod's first container. False if that is not running.
pub fn signal(pod: &Value, signal: &str) -> bool {
    let mut containers = pod["status"]["containerStatuses"].as_array().into_iter().flatten();
    let first = containers.find(|container| container["name"] == pod["spec"]["containers"][0]["name"]);
    let Some(id) = first.and_then(|container| container["containerID"].as_str()?.strip_prefix("containerd://")) else {
        return false;
    };
    super::on_node(&["ctr", "--namespace", "k8s.io", "tasks", "kill", "--signal", signal, id]).code == Some(0)
}

/// Runs a script in the repository's database, as the superuser, and returns each row's values with `|` between them.
#[track_caller]
pub fn repository_sql(script: &str) -> Vec<String> {
    let psql = ["psql", "--no-psqlrc", "--quiet", "-At", "--set", "ON_ERROR_STOP=1", "--dbname=tranche"];
    let arguments = [&["-n", SYSTEM, "exec", "-i", "tranche-postgresql-0", "--"][..], &psql].concat();
    kubectl(&arguments, script).exits(0).stdout.lines().map(str::to_owned).collect()
}

/// An image with Python. The sandbox reaches no registry, so there it is made from this machine's.
pub fn python_image() -> &'static str {
    if control("provider", &[]).exits(0).stdout.trim() != "sandbox" {
        return "python:3-slim";
    }
    let built = Command::new(checkout().join("tests/cluster/sandbox/image.sh")).arg("python").output().unwrap();
    control("load", &[crate::Outcome::from(built).exits(0).stdout.trim()]).exits(0);
    "localhost/python:1"
}
