//! What a pending instance waits for, as its status says it.

use std::{collections::BTreeMap, fmt};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One thing that keeps an instance from starting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WaitingFor {
    /// A job of `dependsOn`, an earlier JobInstance, the limit of this name, or the time of an `autoRestart`.
    pub kind: WaitKind,
    /// The name of the BatchJob, the JobInstance or the semaphore.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Of a job: the identifying parameters of the instance that must complete.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// Of a restart: when it comes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

/// The kinds of thing that an instance waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum WaitKind {
    Job,
    Instance,
    Concurrency,
    Semaphore,
    MaxRunningPerNamespace,
    MaxRunning,
    Restart,
}

impl WaitingFor {
    /// A wait with no parameters and no time.
    pub fn new(kind: WaitKind, name: Option<&str>) -> Self {
        Self { kind, name: name.map(str::to_owned), parameters: BTreeMap::new(), until: None }
    }
}

/// In a few words that can follow "waiting for", such as `import-trades (day=2027-01-04)`.
impl fmt::Display for WaitingFor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_deref().unwrap_or_default();
        match self.kind {
            WaitKind::Job | WaitKind::Instance if self.parameters.is_empty() => f.write_str(name),
            WaitKind::Job | WaitKind::Instance => {
                let values: Vec<_> = self.parameters.iter().map(|(name, value)| format!("{name}={value}")).collect();
                write!(f, "{name} ({})", values.join(", "))
            }
            WaitKind::Concurrency => f.write_str("a place under `concurrency`"),
            WaitKind::Semaphore => write!(f, "the semaphore {name}"),
            WaitKind::MaxRunningPerNamespace => f.write_str("a place under the operator's `maxRunningPerNamespace`"),
            WaitKind::MaxRunning => f.write_str("a place under the operator's `maxRunning`"),
            WaitKind::Restart => {
                let until = self.until.as_ref().map(|until| until.0).unwrap_or_default();
                write!(f, "the restart at {}", until.strftime("%Y-%m-%d %H:%M:%S UTC"))
            }
        }
    }
}
