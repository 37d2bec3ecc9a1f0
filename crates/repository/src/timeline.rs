//! When each attempt at an instance and each of its steps ran, to less than the whole seconds that a status keeps.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::{ExecutionStatus, Phase, StepStatus};
use uuid::Uuid;

use crate::{Repository, Result};

/// An instance's attempts and their steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timeline {
    /// The spec that its latest attempt runs.
    pub spec: Value,
    /// Its latest attempts, oldest first.
    pub attempts: Vec<Attempt>,
}

/// One execution. Its fields are those of [`crate::Execution`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs)]
pub struct Attempt {
    pub attempt: u32,
    pub phase: Phase,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub detail: Option<String>,
    pub create_time: Timestamp,
    pub start_time: Option<Timestamp>,
    pub end_time: Option<Timestamp>,
    /// The steps that ran in it, in order of starting.
    pub steps: Vec<StepSpan>,
}

/// One step's part in an attempt.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepSpan {
    /// The step's name.
    pub name: String,
    /// How the attempt left it.
    pub phase: Phase,
    /// Why it failed.
    pub message: Option<String>,
    /// The records that it had read by then, in all attempts.
    pub read: u64,
    /// When it started.
    pub start_time: Timestamp,
    /// When it ended.
    pub end_time: Option<Timestamp>,
}

impl From<ExecutionStatus> for Attempt {
    fn from(mut status: ExecutionStatus) -> Self {
        let span = |step: StepStatus| {
            Some(StepSpan {
                name: step.name,
                phase: step.phase,
                message: None,
                read: step.counters.read,
                start_time: step.start_time?.0,
                end_time: step.end_time.map(|time| time.0),
            })
        };
        let mut steps: Vec<_> = status.steps.into_iter().filter_map(span).collect();
        steps.sort_by_key(|step| step.start_time);
        let (reason, message) = status.failures.pop().map(|failure| (failure.reason, failure.message)).unzip();
        Self {
            attempt: status.attempt,
            phase: status.phase,
            reason,
            message,
            detail: None,
            create_time: status.create_time.map(|time| time.0).unwrap_or_default(),
            start_time: status.start_time.map(|time| time.0),
            end_time: status.end_time.map(|time| time.0),
            steps,
        }
    }
}

impl Repository {
    /// The timeline of the instance with this id, over its latest 50 attempts.
    pub async fn timeline(&self, instance: Uuid) -> Result<Timeline> {
        let sql = "
            with latest as (select * from executions where instance_id = $1::uuid order by attempt desc limit 50)
            select json_build_object('spec', (select spec from latest order by attempt desc limit 1), 'attempts', array(
                select json_build_object(
                    'attempt', attempt, 'phase', phase, 'reason', reason, 'message', message, 'detail', detail,
                    'createTime', create_time, 'startTime', start_time, 'endTime', end_time, 'steps', array(
                        select json_build_object(
                            'name', step, 'phase', phase, 'read', read, 'startTime', start_time, 'endTime', end_time,
                            'message', case when phase = 'Failed' then context -> 'failure' ->> 'message' end)
                        from step_executions where (instance_id, attempt) = (latest.instance_id, latest.attempt)
                        order by start_time))
                from latest order by attempt))";
        Ok(self.fetch_one(sql, &[Some(&instance.to_string())]).await?.unwrap_or_default())
    }
}
