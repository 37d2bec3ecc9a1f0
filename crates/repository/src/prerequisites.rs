//! How far the instances have come that others depend on.

use serde::Deserialize;
use serde_json::{Value, json};
use tranche_crds::{Phase, Prerequisite};

use crate::{Repository, Result};

/// The run of a prerequisite that counts: the highest that is not abandoned, or else the highest.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct LatestRun {
    /// Its number.
    pub run: u32,
    /// The phase of its latest execution, even if that is pruned. `Omitted` for a time that was passed over.
    pub phase: Phase,
}

impl Repository {
    /// The run that counts of each prerequisite, or `None` for one that has not been launched.
    pub async fn latest_runs(&self, namespace: &str, wanted: &[&Prerequisite]) -> Result<Vec<Option<LatestRun>>> {
        if wanted.is_empty() {
            return Ok(Vec::new());
        }
        let sql = "
            select coalesce((
                select json_build_object('run', run, 'phase', phase) from (
                    select id, run, outcome from instances where (namespace, job, key) = ($1, it ->> 0, it ->> 1)
                    union all
                    select id, run, outcome from instances
                    where (namespace, job, scheduled_time) = ($1, it ->> 0, it ->> 2)
                ) i, coalesce(outcome ->> 'phase', (
                    select phase from executions where instance_id = i.id order by attempt desc limit 1)) phase
                where run >= (it ->> 3)::integer and phase is not null
                order by phase = 'Abandoned', run desc, phase = 'Completed' desc limit 1), (
                select json_build_object('run', run, 'phase', 'Omitted') from history_entries
                where (value, job, namespace) = (it ->> 2, it ->> 0, $1) and instance_id is null
                    and phase = 'PassedOver'))
            from json_array_elements($2::json) with ordinality wanted (it, position) order by position";
        let wanted: Value =
            wanted.iter().map(|it| json!([it.name, it.key, it.scheduled_time, it.least_run()])).collect();
        self.fetch(sql, &[Some(namespace), Some(&wanted.to_string())]).await
    }

    /// The spec under which a job's newest instance last ran, for a caller that has no BatchJob to look at.
    pub async fn last_spec(&self, namespace: &str, job: &str) -> Result<Option<Value>> {
        let sql = "
            select coalesce(
                (select spec from executions where instance_id = i.id order by attempt desc limit 1),
                (select spec from pruned_specs where (namespace, digest) = (i.namespace, i.outcome ->> 'spec')))
            from instances i where (namespace, job) = ($1, $2) order by create_time desc limit 1";
        self.fetch_one(sql, &[Some(namespace), Some(job)]).await
    }
}
