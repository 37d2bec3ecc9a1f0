//! Where many jobs stand, at a cost that does not grow with their histories.

use serde::Deserialize;
use uuid::Uuid;

use crate::{
    Execution, HistoryEntry, Repository, Result,
    entries::{LATENESS, OUTCOME, entry_json},
    history::EXECUTIONS,
    prune::OUTCOMES,
};

/// Where a job stands.
#[derive(Clone, Debug, Deserialize)]
pub struct JobOverview {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub job: String,
    /// The latest execution of the open instance that is worst off, or else of the latest. It may be a pruned outcome.
    pub shown: Option<Execution>,
    /// The first 20 entries of which [`HistoryEntry::needs_attention`] holds: the worst first, and then the oldest.
    pub attention: Vec<HistoryEntry>,
    /// How many such entries there are.
    pub attention_count: u32,
    /// Whether its history has more than one entry.
    pub has_several: bool,
}

/// Selects the latest [`Execution`] of an instance, or its outcome.
fn latest_of(instance: &str) -> String {
    format!(
        "({EXECUTIONS} where e.instance_id = {instance} order by e.attempt desc limit 1)
        union all {OUTCOMES} where i.id = {instance}"
    )
}

impl Repository {
    /// Each job that has a history, also if all of it is pruned. `None` is any namespace, or any job.
    pub async fn jobs(&self, namespace: Option<&str>, job: Option<&str>) -> Result<Vec<JobOverview>> {
        let of_job = "history_entries where (namespace, job) = (jobs.namespace, jobs.job)";
        let rank = format!("array_position(array['Failed', 'Stopped', 'Stopping', 'Running', 'Pending'], {OUTCOME})");
        let needing =
            format!("{of_job} and is_open and ({OUTCOME} in ('Failed', 'Stopped') or {LATENESS} > interval '0')");
        let (entry, latest) = (entry_json(), latest_of("shown.instance_id"));
        // Each step of the recursion finds the next job in the index, where `distinct` would read every entry.
        let sql = format!(
            "with recursive jobs as (
                (select namespace, job from history_entries
                where (namespace, job) >= (coalesce($1, ''), coalesce($2, '')) order by 1, 2 limit 1)
                union all
                select later.* from jobs, lateral (
                    select namespace, job from history_entries
                    where (namespace, job) > (jobs.namespace, jobs.job) order by 1, 2 limit 1) later
                where ($1::text is null or jobs.namespace = $1 and $2::text is null)
            )
            select json_build_object('namespace', namespace, 'job', job, 'shown', (select * from ({latest}) found limit 1),
                'attention', array(select {entry} from {needing} order by {rank}, place, id limit 20),
                'attention_count', (select count(*) from {needing}),
                'has_several', exists(select from {of_job} order by place offset 1))
            from jobs, lateral (
                select coalesce(
                    (select instance_id from {of_job} and is_open and instance_id is not null
                        order by {rank}, place desc, id desc limit 1),
                    (select instance_id from {of_job} and instance_id is not null order by place desc, id desc limit 1)
                ) as instance_id offset 0) shown
            where namespace = coalesce($1, namespace) and job = coalesce($2, job)"
        );
        self.fetch(&sql, &[namespace, job]).await
    }

    /// The latest execution of the instance with this id, or its outcome if it is pruned.
    pub async fn latest_execution(&self, instance: Uuid) -> Result<Option<Execution>> {
        self.fetch_one(&latest_of("$1::uuid"), &[Some(&instance.to_string())]).await
    }
}
