//! When each attempt at an instance and each of its steps ran, to less than the whole seconds that a status keeps.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::{ExecutionStatus, Phase, StepStatus};
use uuid::Uuid;

use crate::{HEARTBEAT_LAPSE, Repository, Result};

/// An instance's attempts and their steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timeline {
    /// The spec that its latest attempt runs.
    pub spec: Value,
    /// That attempt's parameters, also those that are not identifying.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
    /// See [`crate::HistoryEntry::due_time`].
    pub due_time: Option<Timestamp>,
    /// See [`crate::HistoryEntry::is_redone`].
    #[serde(default)]
    pub is_redone: bool,
    /// Whether only its outcome is left.
    #[serde(default)]
    pub is_pruned: bool,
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
    pub last_updated: Option<Timestamp>,
    /// The last sign of life of a runner that is lost or silent. Its steps end there.
    pub last_seen: Option<Timestamp>,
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
    /// The value or the server's message behind that.
    pub detail: Option<String>,
    /// The records that it had read and committed by then, in all attempts.
    pub read: u64,
    /// How many more it had read in a transaction that was still open.
    #[serde(default)]
    pub uncommitted: u64,
    /// Its partitions, in the attempt that last offered them.
    pub partitions: Option<PartitionCounts>,
    /// When it started.
    pub start_time: Timestamp,
    /// When it ended.
    pub end_time: Option<Timestamp>,
}

/// How far the partitions of a step have come.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PartitionCounts {
    /// How many there are.
    pub all: u32,
    /// How many have completed.
    pub completed: u32,
}

impl From<ExecutionStatus> for Attempt {
    fn from(mut status: ExecutionStatus) -> Self {
        let span = |step: StepStatus| {
            Some(StepSpan {
                name: step.name,
                phase: step.phase,
                read: step.counters.read,
                start_time: step.start_time?.0,
                end_time: step.end_time.map(|time| time.0),
                ..StepSpan::default()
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
            last_updated: status.last_updated.map(|time| time.0),
            last_seen: None,
            steps,
        }
    }
}

impl Repository {
    /// The timeline of the instance with this id, over its latest 50 attempts. Pruning leaves it the last one.
    pub async fn timeline(&self, instance: Uuid) -> Result<Timeline> {
        let sql = "
            with latest as (
                select *, case when lost or end_time is null and heartbeat < now() - $2::interval
                    then greatest(heartbeat, progress_time) end as last_seen
                from executions where instance_id = $1::uuid order by attempt desc limit 50)
            select json_build_object('spec', spec, 'parameters', newest.parameters,
                'due_time', due_time, 'is_redone', is_redone is true, 'attempts', array(
                select json_build_object(
                    'attempt', attempt, 'phase', phase, 'reason', reason, 'message', message, 'detail', detail,
                    'createTime', create_time, 'startTime', start_time, 'endTime', end_time,
                    'lastUpdated', last_updated, 'lastSeen', case when start_time is not null then last_seen end,
                    'steps', array(
                        select json_build_object(
                            'name', step, 'phase', phase, 'read', read, 'startTime', start_time,
                            'endTime', case when last_seen is null then end_time
                                else greatest(start_time, least(end_time, last_seen)) end,
                            'uncommitted', coalesce(context -> 'uncommitted', '0'),
                            'message', case when phase = 'Failed' then context -> 'failure' ->> 'message' end,
                            'detail', case when phase = 'Failed' then context -> 'failure' ->> 'detail' end,
                            'partitions', (
                                select json_build_object('all', count(*),
                                    'completed', count(*) filter (where json_typeof(ending -> 'fault') = 'null'))
                                from partitions p
                                where (p.instance_id, p.step, p.attempt) = (s.instance_id, s.step, s.attempt)
                                having count(*) > 0))
                        from step_executions s where (instance_id, attempt) = (latest.instance_id, latest.attempt)
                        order by start_time))
                from latest order by attempt))
            from (select spec, parameters from latest order by attempt desc limit 1) newest
            left join history_entries on history_entries.instance_id = $1::uuid";
        let lapse = format!("{} seconds", HEARTBEAT_LAPSE.as_secs());
        if let Some(timeline) = self.fetch_one(sql, &[Some(&instance.to_string()), Some(&lapse)]).await? {
            return Ok(timeline);
        }
        let pruned = self.latest_execution(instance).await?;
        Ok(pruned.map_or_else(Timeline::default, |outcome| Timeline {
            attempts: vec![Attempt {
                create_time: outcome.create_time,
                start_time: outcome.start_time,
                end_time: outcome.end_time,
                ..outcome.status().into()
            }],
            spec: outcome.spec,
            parameters: outcome.parameters,
            is_pruned: true,
            ..Timeline::default()
        }))
    }
}
