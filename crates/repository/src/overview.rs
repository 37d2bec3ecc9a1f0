//! Where many jobs or instances stand, each by one execution.

use uuid::Uuid;

use crate::{Execution, Repository, Result, history::EXECUTIONS};

/// Holds for a row `x` of `executions` that is the latest of its instance.
const IS_LATEST: &str = "not exists (select from executions where instance_id = x.instance_id and attempt > x.attempt)";

impl Repository {
    /// For each job, its newest execution that is under way or else its newest, and how many of its instances have
    /// failed. `None` is any namespace, or any job.
    pub async fn jobs(&self, namespace: Option<&str>, job: Option<&str>) -> Result<Vec<(Execution, u32)>> {
        let sql = format!(
            "select json_build_array(({EXECUTIONS} where e.id = shown.id), failed) from (
                select distinct on (namespace, job) id,
                    count(*) filter (where phase = 'Failed') over (partition by namespace, job) as failed
                from executions x
                where ($1::text is null or namespace = $1) and ($2::text is null or job = $2) and {IS_LATEST}
                order by namespace, job, end_time is not null, create_time desc
            ) shown"
        );
        self.fetch(&sql, &[namespace, job]).await
    }

    /// The latest execution of each of a job's newest `limit` instances, and of as many that are unfinished. Newest
    /// instance first.
    pub async fn instances(&self, namespace: &str, job: &str, limit: u32) -> Result<Vec<Execution>> {
        let sql = format!(
            "with latest as (
                select id, phase, create_time from executions x where (namespace, job) = ($1, $2) and {IS_LATEST})
            {EXECUTIONS} where e.id = any(array(
                (select id from latest order by create_time desc limit {limit})
                union
                (select id from latest where phase not in ('Completed', 'Abandoned')
                    order by create_time desc limit {limit})))
            order by i.create_time desc"
        );
        self.fetch(&sql, &[Some(namespace), Some(job)]).await
    }

    /// The latest execution of the instance with this id.
    pub async fn latest_execution(&self, instance: Uuid) -> Result<Option<Execution>> {
        let sql = format!("{EXECUTIONS} where e.instance_id = $1::uuid order by e.attempt desc limit 1");
        self.fetch_one(&sql, &[Some(&instance.to_string())]).await
    }
}
