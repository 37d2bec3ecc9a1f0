//! The names that only the operator uses, beside those that it shares with the plugin.

use std::fmt;

pub use tranche_crds::names::*;
use tranche_repository::Execution;

pub const FIELD_MANAGER: &str = "tranche-operator";
pub const EXECUTION_LABEL: &str = "tranche.dev/execution";
/// That label's value on watcher and notifier pods, which have it so that the pod cache and network policies take them in.
pub const NO_EXECUTION: &str = "none";
/// On the extra pods of a step with `partition.pods`.
pub const WORKER_LABEL: &str = "tranche.dev/worker";
/// On a watcher pod: the digest of what it was made from.
pub const WATCHER_LABEL: &str = "tranche.dev/watcher";
/// The same on a notifier pod.
pub const NOTIFIER_LABEL: &str = "tranche.dev/notifier";
/// The key of the namespace's Secret that has the repository's authorities, and where pods mount it.
pub const CA_KEY: &str = "ca.crt";
pub const CA_FOLDER: &str = "/var/run/tranche-repository";

/// A job, which need not exist. It is the unit of reconciling.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobKey {
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for JobKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

pub fn runner_pod_name(execution: &Execution) -> String {
    pod_name(&execution.job, execution.attempt, execution.id)
}
