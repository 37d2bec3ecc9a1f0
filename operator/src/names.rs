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

pub fn runner_pod_name(execution: &Execution) -> String {
    format!("{}-{}-{}", execution.job, execution.attempt, hex::encode(&execution.id.as_bytes()[..4]))
}
