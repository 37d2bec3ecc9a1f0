//! Names and labels. Each name follows from what it stands for, so making an object twice makes it once.

use std::fmt;

use sha2::{Digest, Sha256};
use tranche_repository::Execution;

pub const FIELD_MANAGER: &str = "tranche-operator";
pub const JOB_LABEL: &str = "tranche.dev/job";
pub const INSTANCE_LABEL: &str = "tranche.dev/instance";
pub const EXECUTION_LABEL: &str = "tranche.dev/execution";
pub const RUNNER_CONTAINER: &str = "runner";
pub const INSTALL_CONTAINER: &str = "install-runner";
pub const REPOSITORY_SECRET: &str = "tranche-repository";
pub const REPOSITORY_SECRET_KEY: &str = "url";
/// On that Secret: the operator's own namespace, which a user may have no right to look for.
pub const OPERATOR_ANNOTATION: &str = "tranche.dev/operator-namespace";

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

/// The longest job name gives the 63 characters that a label can hold.
pub fn instance_name(job: &str, key: &str, run: u32) -> String {
    format!("{job}-{}", hex::encode(&Sha256::digest(format!("{key}/{run}"))[..5]))
}

/// The attempt that a job's pod is of, and for a worker what tells it from the attempt's other pods.
pub fn parse_pod_name<'a>(job: &str, pod: &'a str) -> Option<(u32, Option<&'a str>)> {
    let mut parts = pod.strip_prefix(job)?.strip_prefix('-')?.splitn(3, '-');
    Some((parts.next()?.parse().ok()?, parts.nth(1)))
}

pub fn runner_pod_name(execution: &Execution) -> String {
    format!("{}-{}-{}", execution.job, execution.attempt, hex::encode(&execution.id.as_bytes()[..4]))
}
