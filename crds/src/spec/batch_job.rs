//! The BatchJob, and the settings that hold for all of its steps.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tranche_model::FieldType;

use crate::{Connection, JobStatus, Step, rules};

/// The longest name of a BatchJob. It leaves room for the suffixes of its instances and pods.
pub const MAX_JOB_NAME: usize = 52;

/// What to run, and with which parameters.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "tranche.dev",
    version = "v1alpha1",
    kind = "BatchJob",
    namespaced,
    status = "JobStatus",
    category = "tranche",
    doc = "A restartable batch job. It runs when it is applied; applying it again restarts it where it failed."
)]
#[serde(rename_all = "camelCase")]
pub struct BatchJobSpec {
    /// Values that expressions see as `params.NAME`. The identifying ones, with `run`, select the instance.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 100), transform = rules::unique_names)]
    pub parameters: Vec<ParameterSpec>,
    /// The databases and SFTP servers that steps use. Without a database, they use the namespace's own schema in the repository.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32), transform = rules::unique_names)]
    pub connections: Vec<Connection>,
    /// The steps, in order.
    #[schemars(length(min = 1, max = 200), transform = rules::unique_names)]
    pub steps: Vec<Step>,
    /// Steps that run in order at the end of every execution, whatever its end. They see `job.phase` and `job.message`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 20), transform = rules::unique_names)]
    pub finally: Vec<Step>,
    /// Raise it to do the same work again from the beginning, as a new instance. Default 1.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub run: Option<u32>,
    /// The IANA time zone of SQL and of times written without an offset. Default UTC.
    #[schemars(length(max = 64))]
    pub time_zone: Option<String>,
    /// True stops the runner at the next chunk boundary; false resumes it.
    pub suspend: Option<bool>,
    /// False forbids every restart, automatic ones too. Default true.
    pub restartable: Option<bool>,
    /// Any text. Changing it restarts a failed instance, which is how to restart from Argo CD, Flux or Helm.
    #[schemars(length(max = 256))]
    pub restart_token: Option<String>,
    /// Your answer to each `DeliveryUncertain`, under the id that its message gives. An answer is used once.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 100))]
    pub deliveries: BTreeMap<String, DeliveryAnswer>,
    /// How many times in a row a lost runner is replaced without a commit in between. Default 3.
    #[schemars(range(max = 1000))]
    pub backoff_limit: Option<u32>,
    /// How long a runner pod may take to start before the execution fails. Default 10m.
    pub pending_timeout: Option<super::Duration>,
    /// How long one execution may run before it fails. What it has committed is kept.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub active_deadline_seconds: Option<u32>,
    /// True makes the job a template: it runs only when a JobInstance is created for it.
    pub manual: Option<bool>,
    /// Makes the job a template, with one instance for each scheduled time.
    pub schedule: Option<Schedule>,
    /// Makes the job a template, with one instance for each file that arrives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inbox: Option<super::Inbox>,
    /// How many of the job's instances may run at once. The others wait, oldest first. Default 1.
    #[schemars(range(min = 1, max = 1000))]
    pub concurrency: Option<u32>,
    /// The instances of other jobs that must have completed before one of this job starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub depends_on: Vec<super::DependsOn>,
    /// A limit on running instances that it shares with other jobs of the namespace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub semaphore: Option<super::Semaphore>,
    /// Restarts an instance that has failed for one of these reasons, such as a file that is late.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub auto_restart: Option<super::AutoRestart>,
    /// How many finished JobInstances stay in the cluster. A failed one that can be restarted always stays. Default 10.
    #[schemars(range(max = 1000))]
    pub history_limit: Option<u32>,
    /// Webhooks that are told when an instance fails, is late or ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10))]
    pub notify: Vec<super::Notify>,
    /// Settings of the runner pod.
    pub pod: Option<super::PodSettings>,
}

/// What a person has found out about an outgoing file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum DeliveryAnswer {
    Arrived,
    SendAgain,
}

/// When a job runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    /// Minute, hour, day, month and weekday, in the job's `timeZone`. A sixth field, in front, is the second.
    #[schemars(length(min = 1, max = 256))]
    pub cron: String,
    /// The identifying parameter, of type date or timestamp, that gets the scheduled time.
    #[schemars(length(max = 63), regex(pattern = rules::IDENTIFIER))]
    pub parameter: String,
    /// A date or a time. Every scheduled time from then on runs, those in the past too.
    #[schemars(length(max = 64))]
    pub since: Option<String>,
    /// True makes a failed or stopped instance hold the later ones back.
    pub in_order: Option<bool>,
    /// Holidays: dates in the job's `timeZone`, such as "2027-01-01", on which nothing is scheduled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 2000), inner(length(max = 10)))]
    pub except: Vec<String>,
    /// Which scheduled time the parameter gets, counted from the one that runs. With -1, Monday's run has Friday. Default 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = -100, max = 100))]
    pub offset: Option<i32>,
    /// Which of the times that were missed run: All, oldest first, or only the Latest. Default All.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub catch_up: Option<CatchUp>,
    /// An instance that has not completed so long after its scheduled time is late.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due_within: Option<super::Duration>,
}

/// Which of the times that a schedule has missed are run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum CatchUp {
    All,
    Latest,
}

impl BatchJobSpec {
    /// Which run of the work this is.
    pub fn run(&self) -> u32 {
        self.run.unwrap_or(1)
    }

    /// The steps, and then those of `finally`.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(&self.finally)
    }
}

/// A parameter of a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ParameterSpec {
    /// Its name.
    #[schemars(length(max = 63), regex(pattern = rules::IDENTIFIER))]
    pub name: String,
    /// Its type. Default string.
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["string", "int", "decimal", "bool", "date", "timestamp"]))]
    pub kind: Option<FieldType>,
    /// Its value, always written as a string. Without one the job is a template, in which the others are defaults.
    #[schemars(length(max = 4096))]
    pub value: Option<String>,
    /// Whether another value makes another instance. Default true.
    pub identifying: Option<bool>,
}
