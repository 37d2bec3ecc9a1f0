//! The status of jobs and instances. `tranche run -o json` prints the same shape.

use std::{
    collections::BTreeMap,
    fmt,
    ops::{Add, AddAssign},
};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where a job, an execution or a step stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum Phase {
    Idle,
    #[default]
    Pending,
    Running,
    Stopping,
    Stopped,
    Completed,
    Failed,
    Abandoned,
    Omitted,
}

impl Phase {
    /// Whether a runner is at work, or about to be.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Pending | Self::Running | Self::Stopping)
    }

    /// The exit code of something that ended in this phase.
    pub fn exit_code(self) -> Option<String> {
        (!self.is_active()).then(|| self.to_string().to_uppercase())
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// Committed totals of an instance. `read` is always `written` + `filtered` + `skipped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counters {
    /// Input records, good or bad.
    pub read: u64,
    /// Records that a writer took.
    pub written: u64,
    /// Records that were left out on purpose.
    pub filtered: u64,
    /// Bad records that were set aside.
    pub skipped: u64,
    /// Calls that were repeated after an error.
    pub retries: u64,
}

impl AddAssign for Counters {
    fn add_assign(&mut self, other: Self) {
        self.read += other.read;
        self.written += other.written;
        self.filtered += other.filtered;
        self.skipped += other.skipped;
        self.retries += other.retries;
    }
}

/// What `replace` has done to its tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct RowChanges {
    /// Rows that `replace` has added.
    pub inserted: u64,
    /// Rows that it has given other values, or a new version.
    pub updated: u64,
    /// Rows that it has removed or closed.
    pub deleted: u64,
    /// Rows that it has left as they were.
    pub unchanged: u64,
}

impl Add for RowChanges {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            inserted: self.inserted + other.inserted,
            updated: self.updated + other.updated,
            deleted: self.deleted + other.deleted,
            unchanged: self.unchanged + other.unchanged,
        }
    }
}

impl fmt::Display for RowChanges {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { inserted, updated, deleted, unchanged } = self;
        write!(f, "{inserted} inserted, {updated} updated, {deleted} deleted, {unchanged} unchanged")
    }
}

/// Where one step stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepStatus {
    /// The step's name.
    pub name: String,
    /// Its phase.
    pub phase: Phase,
    /// How it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<String>,
    /// The execution in which it last ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// How much of its input is committed, in percent, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<u8>,
    /// Its counters.
    #[serde(flatten)]
    pub counters: Counters,
    /// What it has replaced, once it has completed.
    #[serde(flatten)]
    pub changes: Option<RowChanges>,
    /// When it last started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Time>,
}

/// Where an instance stands, as of its latest execution.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Summary {
    /// Its phase.
    pub phase: Phase,
    /// The number of the latest execution, from 1.
    pub attempt: u32,
    /// Why it is in this phase, in one word.
    pub reason: String,
    /// What happened, and what to do next.
    pub message: String,
    /// The part of `message` that says what happened, if it has failed or there is a remedy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// The part of `message` that says what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// What keeps a pending instance from getting a pod.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiting_for: Vec<crate::WaitingFor>,
    /// The step that is running, or the last that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// How much of that step's input is committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<String>,
    /// The sums of the steps' counters.
    #[serde(flatten)]
    pub counters: Counters,
    /// The sums of what the steps have replaced.
    #[serde(flatten)]
    pub changes: Option<RowChanges>,
    /// Every step.
    pub steps: Vec<StepStatus>,
}

/// One attempt at an instance.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionStatus {
    /// Its number, from 1.
    pub attempt: u32,
    /// Its phase.
    pub phase: Phase,
    /// How it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<String>,
    /// What made it fail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<Failure>,
    /// When it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub create_time: Option<Time>,
    /// When its runner started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    /// When it ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Time>,
    /// When its records last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_updated: Option<Time>,
    /// The steps that ran in it, with the instance's totals as it left them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepStatus>,
}

/// Why an execution failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    /// The cause in one word.
    pub reason: String,
    /// The step, the place, the cause and what to do next. It never quotes a record.
    pub message: String,
    /// The end of `message` that says what to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

/// The status of a JobInstance, or of a BatchJob, which shows the instance that is worst off, or else the latest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct JobStatus {
    /// The generation of the spec that this status is about.
    pub observed_generation: i64,
    /// Where the instance stands.
    #[serde(flatten)]
    pub summary: Summary,
    /// Of a BatchJob: the JobInstance that it shows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// Of a BatchJob: how many of its instances have failed, and are neither restarted nor abandoned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_instances: Option<u32>,
    /// Of a BatchJob: how many of its instances and scheduled times are late.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_instances: Option<u32>,
    /// Of a BatchJob: how many of its instances and scheduled times are failed, stopped or late.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attention_count: Option<u32>,
    /// Of a BatchJob: the first 20 of those, the failed ones first. `kubectl tranche history --failed` lists all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attention: Vec<Attention>,
    /// Of a BatchJob: how far its schedule has come.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<ScheduleStatus>,
    /// Of a BatchJob: the notifications that cannot be sent for now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undelivered_notifications: Option<crate::UndeliveredNotifications>,
    /// Of a JobInstance: which instance it is. Later edits of the job do not change that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// Of a JobInstance: which run of its work it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<u32>,
    /// Of a JobInstance: the scheduled time whose work it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheduled_time: Option<Time>,
    /// Of a JobInstance: when it is late, unless it has completed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_time: Option<Time>,
    /// Of a JobInstance: when its latest execution ended, unless it waits for another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<Time>,
    /// The latest executions, oldest first. Older ones are in the repository.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub executions: Vec<ExecutionStatus>,
    /// Complete, Failed and, with `dueWithin`, Late for `kubectl wait`; Ready, Reconciling and Stalled for kstatus.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// The condition of an instance that is past its due time and neither completed nor abandoned, and of its job.
pub const LATE: &str = "Late";

impl JobStatus {
    /// Whether the condition [`LATE`] holds.
    pub fn is_late(&self) -> bool {
        self.conditions.iter().any(|condition| condition.type_ == LATE && condition.status == "True")
    }
}

/// An instance or a scheduled time that is failed, stopped or late.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    /// Its JobInstance, unless it has none yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance: Option<String>,
    /// The values of its identifying parameters.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// Which run of that work it is.
    pub run: u32,
    /// Its phase.
    pub phase: Phase,
    /// Why it is in this phase, in one word.
    pub reason: String,
    /// What happened, or what it waits for.
    pub cause: String,
    /// What to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// When it was due, if it is late.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub late_since: Option<Time>,
}

impl Attention {
    /// Its parameters and its run, such as `day=2027-01-04 (run 2)`.
    pub fn label(&self) -> String {
        let values = self.parameters.iter().map(|(name, value)| format!("{name}={value}"));
        values.chain((self.run > 1).then(|| format!("(run {})", self.run))).collect::<Vec<_>>().join(" ")
    }
}

/// How far a schedule has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScheduleStatus {
    /// The first scheduled time that has no instance yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Time>,
    /// What that time puts in the schedule's parameter. After an edit, the schedule goes on no later than at this value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_value: Option<String>,
    /// The `since` from which the earlier times were counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// How many scheduled times have come, and wait for their JobInstance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owed: Option<u32>,
}

/// What distinguishes an instance from the job's other instances with the same `run`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    /// The values of the identifying parameters.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, String>,
    /// Their digest, by which the repository knows the instance.
    pub key: String,
}
