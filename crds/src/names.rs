//! The names and labels that the operator and the kubectl plugin must agree on.
//!
//! An object's name is derived from what it stands for, so creating it twice creates one object.

use sha2::{Digest, Sha256};
use uuid::Uuid;

/// The label that names the BatchJob of a JobInstance or a pod.
pub const JOB_LABEL: &str = "tranche.dev/job";
/// The label that names a pod's JobInstance.
pub const INSTANCE_LABEL: &str = "tranche.dev/instance";
/// The container of a pod that the runner runs in.
pub const RUNNER_CONTAINER: &str = "runner";
/// The init container that copies the runner into an image of the user's own.
pub const INSTALL_CONTAINER: &str = "install-runner";
/// The Secret in each job namespace that holds its login to the repository.
pub const REPOSITORY_SECRET: &str = "tranche-repository";
/// The key of the URL in that Secret.
pub const REPOSITORY_SECRET_KEY: &str = "url";
/// The annotation on that Secret that names the operator's namespace, which a user may have no right to search for.
pub const OPERATOR_ANNOTATION: &str = "tranche.dev/operator-namespace";
/// The Service and port of the operator's records API, as the API server's proxy names them.
pub const RECORDS_SERVICE: &str = "tranche-records:records";
/// The header that carries `ROLE:PASSWORD` to that API. The API server would not forward `Authorization`.
pub const LOGIN_HEADER: &str = "x-tranche-login";
/// The variable that tells a watcher pod from all others.
pub const WATCHER_NAME_VARIABLE: &str = "TRANCHE_WATCHER";
/// The variable through which a watcher pod gets [its spec](crate::BatchJobSpec::for_watcher), as JSON.
pub const WATCHER_SPEC_VARIABLE: &str = "TRANCHE_WATCHER_SPEC";
/// The most executions in one response of that API. Each holds its spec.
pub const EXECUTIONS_PER_PAGE: u32 = 50;

/// The name of an instance's JobInstance. With the longest job name it has the 63 characters that a label can hold.
pub fn instance_name(job: &str, key: &str, run: u32) -> String {
    format!("{job}-{}", hex::encode(&Sha256::digest(format!("{key}/{run}"))[..5]))
}

/// The name of an execution's runner pod. A worker pod's name adds a dash and a suffix.
pub fn pod_name(job: &str, attempt: u32, execution: Uuid) -> String {
    format!("{job}-{attempt}-{}", hex::encode(&execution.as_bytes()[..4]))
}

/// The attempt in the name of a job's pod, and the suffix if it is a worker pod.
pub fn parse_pod_name<'a>(job: &str, pod: &'a str) -> Option<(u32, Option<&'a str>)> {
    let mut parts = pod.strip_prefix(job)?.strip_prefix('-')?.splitn(3, '-');
    Some((parts.next()?.parse().ok()?, parts.nth(1)))
}

/// The options that choose an instance on a shell's line, each with a space in front.
pub fn instance_options<'a>(parameters: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    let option = |(name, value): (&String, &String)| {
        let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:/+".contains(c));
        let word = if is_plain { value.to_owned() } else { format!("'{}'", value.replace('\'', r"'\''")) };
        format!(" -p {name}={word}")
    };
    parameters.into_iter().map(option).collect()
}
