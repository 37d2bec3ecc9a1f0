//! The record of a schedule's times, as the operator keeps and reads it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tranche_crds::Phase;

use crate::{Outcome, Repository, Result};

/// How many of the times that wait for a JobInstance a [`TimeRecords`] lists.
pub const OWED_AT_ONCE: usize = 100;

/// How far a job's times are recorded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedUntil {
    /// Names the spec under which they were.
    pub version: String,
    /// The first time that is not.
    pub first_unrecorded: Option<Timestamp>,
    /// The `dueWithin` of the open times, in milliseconds.
    pub due_within_ms: Option<i64>,
}

/// A time that has come.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NewTime {
    /// When it was scheduled for.
    pub time: Timestamp,
    /// What it puts in the schedule's parameter.
    pub value: String,
    /// What that parameter may have held for it under earlier specs.
    pub values: Vec<String>,
    /// The identifying parameters that its instance would have.
    pub parameters: BTreeMap<String, String>,
    /// Their digest.
    pub key: String,
    /// The `run` that its instance would have.
    pub run: u32,
    /// Why the schedule does not run it, if it does not.
    #[serde(flatten)]
    pub passed_over: Option<PassedOver>,
}

/// Why a schedule does not run a time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PassedOver {
    /// In one word.
    pub reason: &'static str,
    /// In a sentence.
    pub message: &'static str,
}

/// What a JobInstance says of itself and no execution does. It outlasts the JobInstance, until the next launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldState {
    /// Its phase.
    pub phase: Phase,
    /// Its reason.
    pub reason: String,
    /// Its message.
    pub message: String,
    /// Its remedy.
    pub remedy: Option<String>,
    /// Whether its own `suspend` is set.
    pub suspend: bool,
}

/// A scheduled time's instance, or the time itself while it has had none.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct TimeRecord {
    /// The id of its entry in the history.
    pub id: i64,
    /// What the schedule's parameter holds.
    pub value: String,
    /// Its identifying parameters.
    pub parameters: BTreeMap<String, String>,
    /// Their digest.
    pub key: String,
    /// Its `run`.
    pub run: u32,
    /// The number of its latest execution, or 0.
    pub attempt: u32,
    /// What has become of it, whatever its `hold` says.
    pub phase: Outcome,
    /// The reason of its latest execution.
    pub reason: Option<String>,
    /// See [`HeldState`].
    pub hold: Option<HeldState>,
    /// See [`crate::HistoryEntry::is_open`].
    pub is_open: bool,
    /// Whether it is the operator's to run, as it is unless only `tranche run` has launched it.
    pub is_operators: bool,
    /// Whether its latest execution was stopped only because its JobInstance was deleted.
    pub is_orphaned: bool,
    /// When the schedule came to it.
    pub scheduled_time: Option<Timestamp>,
    /// When it should have completed.
    pub due_time: Option<Timestamp>,
}

/// What the operator needs to know of a job's scheduled times.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct TimeRecords {
    /// `None` before the first is recorded.
    pub until: Option<RecordedUntil>,
    /// Oldest first: those with the values that were asked for, the open ones that have run or are held, and the first
    /// [`OWED_AT_ONCE`] of the others that are owed.
    pub times: Vec<TimeRecord>,
    /// How many more are owed.
    pub more_owed: u32,
    /// How many of those are late.
    pub more_late: u32,
    /// When the next of those will be late.
    pub next_due_time: Option<Timestamp>,
}

impl Repository {
    /// The records of a job's times, where `values` are those of its JobInstances. Lateness is as of `now`.
    pub async fn time_records(
        &self,
        namespace: &str,
        job: &str,
        values: &[&str],
        now: Timestamp,
    ) -> Result<TimeRecords> {
        let sql = format!(
            "with open as materialized (
                select id, place, due_time, instance_id is null and hold is null as is_untouched from history_entries
                where (namespace, job) = ($1, $2) and is_open
                    and value not in (select json_array_elements_text($3::json)) and value is not null
            ), owed as materialized (
                select id, due_time, row_number() over (order by place, id) <= {OWED_AT_ONCE} as is_listed
                from open where is_untouched
            )
            select json_build_object(
                'until', (select row_to_json(s) from schedules s where (namespace, job) = ($1, $2)),
                'times', array(
                    select row_to_json(time) from (
                        select id, value, parameters, key, run, attempt, phase, reason, hold, is_open, scheduled_time,
                            due_time, instance_id is null or exists (
                                select from executions where instance_id = h.instance_id and request::text <> 'null'
                            ) as is_operators, phase = 'Stopped' and exists (
                                select from executions where (instance_id, attempt) = (h.instance_id, h.attempt)
                                    and request ->> 'isOrphaned' = 'true'
                            ) as is_orphaned
                        from history_entries h where id = any(array(
                            select id from open where not is_untouched
                            union all
                            select id from owed where is_listed
                            union all
                            select id from json_array_elements_text($3::json) wanted (given), lateral (
                                select id from history_entries
                                where (value, namespace, job) = (given, $1, $2) offset 0) found))
                        order by place, id) time),
                'more_owed', count(*), 'more_late', count(*) filter (where due_time <= $4::timestamptz),
                'next_due_time', min(due_time) filter (where due_time > $4::timestamptz))
            from owed where not is_listed"
        );
        let values: BTreeSet<_> = values.iter().collect();
        let (values, now) = (json!(values).to_string(), now.to_string());
        Ok(self.fetch_one(&sql, &[Some(namespace), Some(job), Some(&values), Some(&now)]).await?.unwrap_or_default())
    }

    /// Records times that have come, and how far that has got. A time that has had an instance keeps its outcome.
    pub async fn record_times(
        &self,
        namespace: &str,
        job: &str,
        until: &RecordedUntil,
        times: &[NewTime],
    ) -> Result<()> {
        let sql = "select to_json(record_times($1, $2, $3::json, $4::json)::text)";
        let (until, times) = (json!(until).to_string(), json!(times).to_string());
        self.fetch::<String>(sql, &[Some(namespace), Some(job), Some(&until), Some(&times)]).await.map(drop)
    }

    /// Passes over the times with these [ids](TimeRecord::id), unless they have been launched meanwhile.
    /// Returns their values.
    pub async fn pass_over(&self, times: &[(i64, PassedOver)]) -> Result<Vec<String>> {
        let sql = "update history_entries
            set phase = 'PassedOver', reason = given -> 1 ->> 'reason', message = given -> 1 ->> 'message',
                due_time = null, hold = null
            from json_array_elements($1::json) given where id = (given ->> 0)::bigint and phase = 'Owed'
            returning to_json(history_entries.value)";
        self.fetch(sql, &[Some(&json!(times).to_string())]).await
    }

    /// Replaces a time's [`HeldState`], unless the time has changed since it was read.
    pub async fn hold(&self, time: &TimeRecord, hold: Option<&HeldState>) -> Result<()> {
        let sql =
            "update history_entries set hold = $4::jsonb where (id, attempt, phase) = ($1::bigint, $2::integer, $3)";
        let (id, attempt, phase) = (time.id.to_string(), time.attempt.to_string(), time.phase.to_string());
        let hold = hold.map(|hold| json!(hold).to_string());
        self.fetch::<()>(sql, &[Some(&id), Some(&attempt), Some(&phase), hold.as_deref()]).await.map(drop)
    }
}
