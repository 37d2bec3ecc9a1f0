//! The throw-away cluster that `tests/cluster/cluster.sh run` gives a test, with Tranche installed.

mod load;
mod plugin;
mod relay;
mod sftp;
mod soak;
mod space;
mod system;

use std::{
    env,
    fmt::Debug,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
    sync::LazyLock,
    time::{Duration, Instant},
};

use kube::core::Request;
pub use load::Load;
pub use plugin::{Plugin, ask_records};
pub use relay::Relay;
use serde_json::Value;
pub use sftp::RelayedSftp;
pub use soak::{Fault, Report, soak};
pub use space::Space;
pub use system::{OPERATOR, POSTGRESQL, SYSTEM, Workload, python_image, repository_sql, signal};

use crate::{Outcome, block_on};

const TIMEOUT: Duration = Duration::from_secs(120);

/// The cluster's folder. Everything here asks for it first, so that no test reaches the user's own cluster.
pub fn state() -> PathBuf {
    env::var_os("TRANCHE_CLUSTER").expect("the cluster tests are run by `make test-cluster`").into()
}

/// Runs kubectl with this text as its input.
pub fn kubectl(arguments: &[&str], input: &str) -> Outcome {
    let mut command = Command::new("kubectl");
    command.args(arguments).env("KUBECONFIG", state().join("kubeconfig"));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

/// The items at a path of the API, such as `/api/v1/pods`. Polling with kubectl would take the CPU from the cluster.
pub fn list(path: &str) -> Vec<Value> {
    serde_json::from_value(get(path)["items"].take()).unwrap()
}

/// What is at a path of the API.
pub fn get(path: &str) -> Value {
    let mut request = Request::new("/").list(&Default::default()).unwrap();
    *request.uri_mut() = path.parse().unwrap();
    block_on(client().request(request)).unwrap()
}

/// Creates an object at a path of the API, and returns it.
pub fn create(path: &str, object: &Value) -> Value {
    let request = Request::new(path).create(&Default::default(), object.to_string().into_bytes()).unwrap();
    block_on(client().request(request)).unwrap()
}

fn client() -> &'static kube::Client {
    static CLIENT: LazyLock<kube::Client> = LazyLock::new(|| {
        let file = kube::config::Kubeconfig::read_from(state().join("kubeconfig")).unwrap();
        block_on(async {
            kube::Config::from_custom_kubeconfig(file, &Default::default()).await.unwrap().try_into().unwrap()
        })
    });
    &CLIENT
}

/// Runs a command on the cluster's node.
pub fn on_node(command: &[&str]) -> Outcome {
    control("node", command)
}

/// Runs a command of `cluster.sh` for the cluster.
pub fn control(command: &str, arguments: &[&str]) -> Outcome {
    let script = crate::checkout().join("tests/cluster/cluster.sh");
    Command::new(script).arg(command).arg(state()).args(arguments).output().unwrap().into()
}

/// Polls until what is seen satisfies the condition, and returns it. A timeout shows what was seen last.
#[track_caller]
pub fn eventually<T: Debug>(what: &str, mut see: impl FnMut() -> T, mut holds: impl FnMut(&T) -> bool) -> T {
    let started = Instant::now();
    loop {
        let seen = see();
        if holds(&seen) {
            return seen;
        }
        assert!(started.elapsed() < TIMEOUT, "timed out waiting for {what}: {seen:?}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// Whether the value has all that the pattern has. Each entry of a list in the pattern must match some entry.
pub fn matches(value: &Value, pattern: &Value) -> bool {
    match (value, pattern) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, field)| matches(&value[name], field)),
        (Value::Array(entries), Value::Array(wanted)) => {
            wanted.iter().all(|wanted| entries.iter().any(|entry| matches(entry, wanted)))
        }
        _ => value == pattern,
    }
}

/// An object's name.
pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}
