//! The records of executions, and the status that follows from them.

use std::{collections::BTreeMap, time::Duration};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::{Counters, ExecutionStatus, Explanation, Failure, Job, Phase, RowChanges, StepStatus, Summary};
use tranche_model::Fault;
use uuid::Uuid;

use crate::ErrorCounts;

/// How often a runner shows that it is alive.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);
/// How long a runner may be watched without a heartbeat before it is given up for dead.
pub const HEARTBEAT_LAPSE: Duration = Duration::from_secs(15);
/// The reason of an execution that a `pause` step has stopped.
pub const PAUSED: &str = "Paused";

/// Why an execution was started.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// Someone launched or restarted the instance.
    Requested,
    /// The last execution was lost or suspended.
    Resumed,
}

/// One attempt at an instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Execution {
    /// Its id.
    pub id: Uuid,
    /// The id of its instance.
    pub instance_id: Uuid,
    /// The job's namespace.
    pub namespace: String,
    /// The job's name.
    pub job: String,
    /// The digest of the instance's identifying parameters.
    pub key: String,
    /// The instance's `run`.
    pub run: u32,
    /// Its number, from 1. It is also the epoch that fences earlier executions out of the targets.
    pub attempt: u32,
    /// Its phase.
    pub phase: Phase,
    /// Why it was started.
    pub cause: Cause,
    /// The number of the latest execution, up to this one, that a person asked for.
    pub requested_attempt: u32,
    /// The number of the latest execution before this one whose own runner ended it, or 0.
    pub concluded_attempt: u32,
    /// The request that it was launched for, as the operator stores it. Null for `tranche run`.
    pub request: Value,
    /// The spec that it runs.
    pub spec: Value,
    /// The values of the parameters.
    pub parameters: BTreeMap<String, String>,
    /// See [`Job::folder`].
    pub folder: String,
    /// The runner that has claimed it.
    pub owner: Option<String>,
    /// That runner's last heartbeat, by the repository's clock.
    pub heartbeat: Option<Timestamp>,
    /// Whether it ended because its runner died, through no fault of the job's.
    pub lost: bool,
    /// Why it ended, in one word.
    pub reason: Option<String>,
    /// How it ended, or what it is waiting for.
    pub message: Option<String>,
    /// The end of `message` that says what to do. [`Self::explanation`] has both parts.
    pub remedy: Option<String>,
    /// The value or the server's message behind a failure. Never copy it to status, Events or logs.
    pub detail: Option<String>,
    /// When it was asked for.
    pub create_time: Timestamp,
    /// When its runner started.
    pub start_time: Option<Timestamp>,
    /// When it ended.
    pub end_time: Option<Timestamp>,
    /// When its records last changed.
    pub last_updated: Timestamp,
    /// See [`crate::Hold::places`].
    #[serde(default)]
    pub places: u32,
    /// The name of the semaphore that it holds while it is under way.
    pub semaphore: Option<String>,
    /// Whether it is only the outcome that a pruned instance keeps of its last execution.
    #[serde(default)]
    pub is_pruned: bool,
    /// Whether a higher run of the same work has been launched.
    #[serde(default)]
    pub is_redone: bool,
    /// Each step that has run in this execution or an earlier one, as it was last left, in order of starting.
    pub steps: Vec<StepRecord>,
}

/// A step's progress, copied from its checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepRecord {
    /// What the status shows.
    #[serde(flatten)]
    pub status: StepStatus,
    /// How many times the step has committed.
    pub commits: u64,
    /// Its retries and skips by class.
    #[serde(default)]
    pub errors: ErrorCounts,
    /// What the step hands on, such as its totals. It may hold the user's data.
    pub context: serde_json::Map<String, Value>,
}

impl StepRecord {
    /// What it has replaced. The repository keeps that in its context.
    pub fn changes(&self) -> Option<RowChanges> {
        RowChanges::deserialize(self.context.get("changes")?).ok()
    }

    /// Why it is failed, unless it was only lost with its runner.
    pub fn failure(&self) -> Option<Ending> {
        Ending::deserialize(self.context.get("failure")?).ok().filter(|_| self.status.phase == Phase::Failed)
    }

    /// Whether it ran as a step of `finally`.
    pub fn is_of_finally(&self) -> bool {
        self.context.get("jobPhase").is_some_and(|phase| !phase.is_null())
    }
}

/// How an execution ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    /// Completed, Failed or Stopped, or Abandoned for a file that an inbox rejects.
    pub phase: Phase,
    /// See [`Execution::reason`].
    pub reason: String,
    /// See [`Execution::message`].
    pub message: String,
    /// See [`Execution::remedy`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// See [`Execution::detail`].
    pub detail: Option<String>,
    /// See [`Execution::lost`].
    pub lost: bool,
    /// See [`Fault::is_of_content`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_of_content: bool,
}

impl Ending {
    /// An end in this phase.
    pub fn new(phase: Phase, reason: impl ToString, explanation: impl Into<Explanation>) -> Self {
        let explanation = explanation.into();
        let (message, remedy) = (storable(&explanation.to_string()), explanation.remedy.as_deref().map(storable));
        Self { phase, reason: reason.to_string(), message, remedy, detail: None, lost: false, is_of_content: false }
    }

    /// Its message, in parts.
    pub fn explanation(&self) -> Explanation {
        Explanation::stored(&self.message, self.remedy.as_deref())
    }

    /// The same end in other words.
    pub fn explained(self, explanation: Explanation) -> Self {
        let Self { message, remedy, .. } = Self::new(self.phase, "", explanation);
        Self { message, remedy, ..self }
    }

    /// The end of an execution whose runner died, after which another may start by itself.
    pub fn lost(reason: &str, explanation: impl Into<Explanation>) -> Self {
        Self { lost: true, ..Self::new(Phase::Failed, reason, explanation) }
    }
}

impl From<&Fault> for Ending {
    fn from(fault: &Fault) -> Self {
        let detail = fault.detail.as_deref().map(storable);
        Self { detail, is_of_content: fault.is_of_content(), ..Self::new(Phase::Failed, fault.reason, fault) }
    }
}

/// PostgreSQL's text cannot hold a NUL.
pub(crate) fn storable(text: &str) -> String {
    text.replace('\0', "\\0")
}

impl Execution {
    /// The job as this execution runs it.
    pub fn to_job(&self) -> Result<Job, Fault> {
        self.job_with(&self.parameters)
    }

    /// The stored spec with these parameter values.
    fn job_with(&self, values: &BTreeMap<String, String>) -> Result<Job, Fault> {
        let spec = Deserialize::deserialize(&self.spec).map_err(|error| Fault::invalid_spec(error.to_string()))?;
        Ok(Job { folder: self.folder.clone(), ..Job::unchecked(spec, values)? })
    }

    /// Whether it has this `run`, if one is given, and these values. `01` matches `1` if the parameter is a number.
    pub fn matches(&self, run: Option<u32>, given: &BTreeMap<String, String>) -> bool {
        let normalized = |values: &BTreeMap<String, String>| {
            let parameters = self.job_with(values).ok()?.parameters;
            Some(parameters.to_map().into_iter().chain(parameters.identifying()).collect::<BTreeMap<_, _>>())
        };
        let merged = self.parameters.clone().into_iter().chain(given.clone()).collect();
        run.is_none_or(|run| run == self.run)
            && (given.is_empty() || normalized(&merged).is_some_and(|it| Some(it) == normalized(&self.parameters)))
    }

    /// Whether its instance is the one that its job launches when it is given only these values.
    pub fn is_launched_by(&self, given: &BTreeMap<String, String>) -> bool {
        self.job_with(given).is_ok_and(|job| job.parameters.key() == self.key)
    }

    /// For a completed execution: when it completed, and how to run it again.
    pub fn completed_message(&self) -> String {
        let pruned = if self.is_pruned { " Its executions and skips have been pruned." } else { "" };
        let (ended, next) = (self.end_time_text(), self.run + 1);
        format!("Completed at {ended}.{pruned} To run it again from the beginning, raise `run` to {next}.")
    }

    pub(crate) fn end_time_text(&self) -> String {
        self.end_time.unwrap_or_default().strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
    }

    /// The record of a step, if it has ever started.
    pub fn step(&self, name: &str) -> Option<&StepRecord> {
        self.steps.iter().find(|step| step.status.name == name)
    }

    /// How many commits the instance has made. An execution that raised it made progress.
    pub fn commits(&self) -> u64 {
        self.steps.iter().map(|step| step.commits).sum()
    }

    /// The failures of steps other than the one that it ended with, such as those that `continueOnFailure` let pass.
    pub fn other_failures(&self) -> Vec<Ending> {
        let is_own = |failure: &Ending| {
            self.phase != Phase::Completed
                && self.detail == failure.detail
                && self.message.as_ref().is_some_and(|own| own.contains(&failure.explanation().cause))
        };
        self.steps.iter().filter_map(StepRecord::failure).filter(|failure| !is_own(failure)).collect()
    }

    /// How long its runner worked. The time until a runner's death was noticed does not count.
    pub fn work_time(&self) -> Option<SignedDuration> {
        let (start, end) = self.start_time.zip(self.end_time)?;
        Some(self.heartbeat.filter(|_| self.lost).unwrap_or(end).duration_since(start))
    }

    /// Whether a record is from an earlier execution, and this one decides the step anew.
    fn is_outdated(&self, record: &StepRecord) -> bool {
        let attempt = record.status.attempt.unwrap_or_default();
        match record.status.phase {
            _ if record.is_of_finally() => attempt <= self.concluded_attempt,
            Phase::Omitted => self.phase.is_active() && attempt < self.requested_attempt,
            _ => false,
        }
    }

    /// Where the instance stands, if this is its latest execution.
    pub fn summary(&self) -> Summary {
        let lists = ["steps", "finally"].into_iter().filter_map(|list| self.spec[list].as_array());
        let mut names: Vec<_> = lists.flatten().filter_map(|step| step["name"].as_str()).collect();
        // What a step has committed still counts when the step has been renamed or removed.
        for record in self.steps.iter().filter(|record| record.status.counters.read > 0 && !record.is_of_finally()) {
            if !names.contains(&&*record.status.name) {
                names.push(&record.status.name);
            }
        }
        let status = |name: &str| match self.step(name).filter(|record| !self.is_outdated(record)) {
            Some(record) => StepStatus { changes: record.changes(), ..record.status.clone() },
            None => StepStatus { name: name.to_owned(), ..StepStatus::default() },
        };
        let steps: Vec<_> = names.into_iter().map(status).collect();
        let mut counters = Counters::default();
        steps.iter().for_each(|step| counters += step.counters);
        let started = || steps.iter().filter(|step| step.attempt.is_some() && step.phase != Phase::Omitted);
        let unfinished = || started().filter(|step| step.phase != Phase::Completed && self.phase != Phase::Completed);
        let current = (unfinished().find(|step| step.phase == Phase::Running))
            .or(unfinished().find(|step| step.phase == self.phase && step.attempt == Some(self.attempt)))
            .or(unfinished().next())
            .or(started().next_back());
        let summary = Summary {
            phase: self.phase,
            attempt: self.attempt,
            step: current.map(|step| step.name.clone()),
            progress: current.and_then(|step| step.percent).map(|percent| format!("{percent}%")),
            counters,
            changes: steps.iter().filter_map(|step| step.changes).reduce(|sum, more| sum + more),
            steps,
            ..Summary::default()
        };
        summary.with_reason(self.reason.clone().unwrap_or_else(|| self.phase.to_string()), self.explanation())
    }

    /// Its message, in parts.
    pub fn explanation(&self) -> Explanation {
        Explanation::stored(self.message.as_deref().unwrap_or_default(), self.remedy.as_deref())
    }

    /// This execution as an instance's status lists it.
    pub fn status(&self) -> ExecutionStatus {
        // The API keeps whole seconds, and a status that differs from the stored one would be written again.
        let time = |time: Timestamp| Timestamp::from_second(time.as_second()).ok().map(Time);
        let Summary { reason, message, remedy, mut steps, .. } = self.summary();
        steps.retain(|step| step.attempt == Some(self.attempt));
        ExecutionStatus {
            attempt: self.attempt,
            phase: self.phase,
            exit_code: self.phase.exit_code(),
            failures: (self.phase == Phase::Failed)
                .then_some(Failure { reason, message, remedy })
                .into_iter()
                .collect(),
            create_time: time(self.create_time),
            start_time: self.start_time.and_then(time),
            end_time: self.end_time.and_then(time),
            last_updated: time(self.last_updated),
            steps,
        }
    }
}
