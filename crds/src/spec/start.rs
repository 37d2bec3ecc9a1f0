//! What an instance waits for before it starts, and when it starts again by itself.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Duration, MAX_JOB_NAME};
use crate::rules;

/// The failures that may pass without a person, and in which nothing is left for one to decide.
const RESTARTABLE_REASONS: [&str; 18] = [
    "InputMissing",
    "InputEmpty",
    "InputUnreadable",
    "BadRecord",
    "SkipLimitExceeded",
    "AssertionFailed",
    "TooFewRows",
    "RetriesExhausted",
    "ConnectionFailed",
    "SqlError",
    "TargetMismatch",
    "OutputFailed",
    "KeyUnusable",
    "ProgramFailed",
    "DeadlineExceeded",
    "PendingTimeout",
    "BackoffLimitExceeded",
    "InternalError",
];

/// An instance of a job in the same namespace that must have completed first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DependsOn {
    /// The name of its BatchJob.
    #[schemars(length(min = 1, max = MAX_JOB_NAME), regex(pattern = "^[a-z0-9][a-z0-9.-]*$"))]
    pub job: String,
    /// An expression for each of its identifying parameters, such as `params.day`. Those left out have that job's values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 100, "additionalProperties" = {"type": "string", "maxLength": 4096}))]
    pub parameters: BTreeMap<String, String>,
}

/// A limit that the jobs of a namespace share by its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Semaphore {
    /// Its name.
    #[schemars(length(max = 63), regex(pattern = rules::NAME))]
    pub name: String,
    /// An instance starts only while fewer than this many that name it are running. Default 1.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
}

impl Semaphore {
    /// How many may hold it.
    pub fn limit(&self) -> u32 {
        self.limit.unwrap_or(1)
    }
}

/// Which failures the operator restarts without a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AutoRestart {
    /// The values of `status.reason` to restart after.
    #[schemars(length(min = 1, max = 32), extend("items" = {"type": "string", "enum": RESTARTABLE_REASONS}))]
    pub reasons: Vec<String>,
    /// How long after a failure the restart comes. Default 10m.
    pub every: Option<Duration>,
    /// How many restarts there are before it stays failed. A person's restart starts the count again. Default 6.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
}

impl AutoRestart {
    /// How long after a failure the restart comes.
    pub fn every(&self) -> std::time::Duration {
        self.every.map_or(std::time::Duration::from_secs(600), |every| every.0)
    }

    /// How many restarts there are.
    pub fn limit(&self) -> u32 {
        self.limit.unwrap_or(6)
    }
}
