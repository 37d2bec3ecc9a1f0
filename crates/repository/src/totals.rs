//! What metrics are made from.

use jiff::Timestamp;
use serde::Deserialize;

use crate::{Repository, Result};

/// What a [`Total`] counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Counted {
    /// Input records.
    Read,
    /// Records that a writer took.
    Written,
    /// Records that were left out on purpose.
    Filtered,
    /// See [`crate::ErrorCounts::retries`].
    Retries,
    /// See [`crate::ErrorCounts::skips`].
    Skips,
    /// See [`crate::ErrorCounts::exhausted`].
    Exhausted,
    /// Executions that have ended. They have no step, and their class is their phase.
    Executions,
}

/// A sum over all of a job's instances, pruned or not. A runner wrote its step and class.
#[derive(Debug, Deserialize)]
pub struct Total {
    /// The step.
    pub step: String,
    /// What it counts.
    pub counter: Counted,
    /// The class of the errors, or empty.
    pub class: String,
    /// The sum.
    pub value: u64,
    /// When it last grew.
    pub last_updated: Timestamp,
}

/// One job's totals.
#[derive(Debug, Default, Deserialize)]
pub struct JobTotals {
    /// Its sums, apart from those that are zero.
    pub totals: Vec<Total>,
    /// When its active executions last made progress: the earliest such time, if there are several.
    pub progress_time: Option<Timestamp>,
    /// When the latest of its scheduled times that has completed first did.
    pub scheduled_success_time: Option<Timestamp>,
    /// How long the last completed instance in its history worked.
    pub last_seconds: Option<f64>,
}

impl Repository {
    /// The totals of these jobs, each a namespace and a name, in the same order.
    pub async fn totals(&self, jobs: &[(&str, &str)]) -> Result<Vec<JobTotals>> {
        let sql = "select json_build_object(
                'totals', array(
                    select row_to_json(total) from (
                        select step, counter, class, value, last_updated from totals
                        where (namespace, job) = (wanted ->> 0, wanted ->> 1) order by step, counter, class) total),
                'progress_time', (
                    select min(progress_time) from executions
                    where (namespace, job) = (wanted ->> 0, wanted ->> 1) and end_time is null),
                'scheduled_success_time', (
                    select min(end_time) from history_entries
                    where (namespace, job) = (wanted ->> 0, wanted ->> 1) and phase = 'Completed' and value = (
                        select value from history_entries
                        where (namespace, job) = (wanted ->> 0, wanted ->> 1) and phase = 'Completed' and value is not null
                        order by place desc limit 1)),
                'last_seconds', (
                    select seconds from history_entries
                    where (namespace, job) = (wanted ->> 0, wanted ->> 1) and phase = 'Completed'
                    order by place desc, id desc limit 1))
            from jsonb_array_elements($1::jsonb) with ordinality as jobs (wanted, place) order by place";
        self.fetch(sql, &[Some(&serde_json::to_string(jobs)?)]).await
    }
}
