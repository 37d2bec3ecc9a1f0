//! Reads the records of executions.

use tranche_crds::InstanceId;
use uuid::Uuid;

use crate::{Execution, Repository, Result, prune::OUTCOMES};

/// Selects an [`Execution`] for each row `e` of `executions`, joined to its row `i` of `instances`.
pub(crate) const EXECUTIONS: &str = r#"
    select row_to_json(record) from executions e join instances i on i.id = e.instance_id, lateral (
        select e.*, i.key, i.run, (select is_redone from history_entries where instance_id = i.id) is true as is_redone,
            (select coalesce(max(attempt), 1) from executions
                where instance_id = e.instance_id and attempt <= e.attempt and cause = 'Requested') as requested_attempt,
            (select coalesce(max(attempt), 0) from executions
                where instance_id = e.instance_id and attempt < e.attempt and not lost and start_time is not null
            ) as concluded_attempt,
            array(
            select json_build_object(
                'name', step, 'phase', phase, 'exitCode', exit_code, 'attempt', attempt, 'percent', percent,
                'read', read, 'written', written, 'filtered', filtered, 'skipped', skipped, 'retries', retries,
                'startTime', date_trunc('second', start_time), 'endTime', date_trunc('second', end_time),
                'commits', commits, 'errors', errors, 'context', context)
            from (
                select distinct on (step) * from step_executions s
                where s.instance_id = e.instance_id and s.attempt <= e.attempt order by step, attempt desc
            ) latest order by start_time
        ) as steps
    ) record"#;

/// Some instances of a job.
#[derive(Debug)]
pub struct JobInstances<'a> {
    /// The job's namespace.
    pub namespace: &'a str,
    /// The job's name.
    pub job: &'a str,
    /// The key and the run of each.
    pub instances: Vec<(&'a str, u32)>,
}

impl Repository {
    /// The execution with this id.
    pub async fn execution(&self, id: Uuid) -> Result<Option<Execution>> {
        self.fetch_one(&format!("{EXECUTIONS} where e.id = $1::uuid"), &[Some(&id.to_string())]).await
    }

    /// An instance's latest executions, newest first.
    pub async fn executions(&self, instance: &InstanceId, limit: u32) -> Result<Vec<Execution>> {
        self.executions_before(instance, u32::MAX, limit).await
    }

    /// As [`Self::executions`], of those before an attempt.
    pub async fn executions_before(&self, instance: &InstanceId, attempt: u32, limit: u32) -> Result<Vec<Execution>> {
        let sql = format!(
            "{EXECUTIONS} where e.attempt < {attempt} and e.instance_id = (
                select id from instances where (namespace, job, key, run) = ($1, $2, $3, $4::integer))
            order by e.attempt desc limit {limit}"
        );
        let InstanceId { namespace, job, key, run } = instance;
        let wanted = "(i.namespace, i.job, i.key, i.run) = ($1, $2, $3, $4::integer)";
        self.with_outcomes(&sql, wanted, &[Some(namespace), Some(job), Some(key), Some(&run.to_string())]).await
    }

    /// The latest executions, newest first, of some of a job's instances: those with one of these keys and runs, and
    /// any other that has an execution under way.
    pub async fn executions_of_job(
        &self,
        namespace: &str,
        job: &str,
        instances: &[(&str, u32)],
        limit: u32,
    ) -> Result<Vec<Execution>> {
        self.executions_of_jobs(&[JobInstances { namespace, job, instances: instances.to_vec() }], limit).await
    }

    /// As [`Self::executions_of_job`], for several jobs at once.
    pub async fn executions_of_jobs(&self, jobs: &[JobInstances<'_>], limit: u32) -> Result<Vec<Execution>> {
        const WANTED: &str = "
            select id from json_array_elements($2::json) it, lateral (
                select id from instances
                where (namespace, job, key, run) = (it ->> 0, it ->> 1, it ->> 2, (it ->> 3)::integer) limit 1
            ) found";
        let sql = format!(
            "{EXECUTIONS} where e.id = any(array(
                select latest.id from (
                    {WANTED}
                    union
                    select unnest(array(
                        select instance_id from executions where (namespace, job) = (it ->> 0, it ->> 1) and end_time is null))
                    from json_array_elements($1::json) it
                ) instance, lateral (
                    select id from executions where instance_id = instance.id order by attempt desc limit {limit}
                ) latest))
            order by e.attempt desc"
        );
        let names: Vec<_> = jobs.iter().map(|it| (it.namespace, it.job)).collect();
        let ids = jobs.iter().flat_map(|it| it.instances.iter().map(|&(key, run)| (it.namespace, it.job, key, run)));
        let (names, ids) = (serde_json::to_string(&names)?, serde_json::to_string(&ids.collect::<Vec<_>>())?);
        self.with_outcomes(&sql, &format!("i.id = any(array({WANTED}))"), &[Some(&names), Some(&ids)]).await
    }

    /// Adds the outcomes of the `wanted` instances that are pruned. It is one statement, or an instance that is pruned
    /// between two would seem never to have run.
    async fn with_outcomes(&self, sql: &str, wanted: &str, arguments: &[Option<&str>]) -> Result<Vec<Execution>> {
        let sql = format!("({sql}) union all {OUTCOMES} where {wanted}");
        let mut executions: Vec<Execution> = self.fetch(&sql, arguments).await?;
        executions.sort_by_key(|execution| std::cmp::Reverse(execution.attempt));
        Ok(executions)
    }

    /// The latest executions of a job's latest instances, newest first.
    pub async fn history(&self, namespace: &str, job: &str, limit: u32) -> Result<Vec<Execution>> {
        let sql = format!(
            "{EXECUTIONS} where e.instance_id in (
                select id from instances where (namespace, job) = ($1, $2) and outcome is null
                order by create_time desc limit {limit})
            order by e.create_time desc limit {limit}"
        );
        self.fetch(&sql, &[Some(namespace), Some(job)]).await
    }

    /// The latest execution of each of a job's instances that has failed or was stopped, newest first.
    pub async fn restartable(&self, namespace: &str, job: &str) -> Result<Vec<Execution>> {
        let sql = format!(
            "{EXECUTIONS} where (i.namespace, i.job) = ($1, $2) and e.phase in ('Failed', 'Stopped')
                and not exists (select from executions where instance_id = i.id and attempt > e.attempt)
            order by e.create_time desc"
        );
        self.fetch(&sql, &[Some(namespace), Some(job)]).await
    }

    /// The highest `run` of this work that has been launched, or 0.
    pub async fn last_run(&self, instance: &InstanceId) -> Result<u32> {
        let sql = "select to_json(max(run)) from instances where (namespace, job, key) = ($1, $2, $3)";
        let InstanceId { namespace, job, key, .. } = instance;
        Ok(self.fetch_one(sql, &[Some(namespace), Some(job), Some(key)]).await?.unwrap_or_default())
    }
}
