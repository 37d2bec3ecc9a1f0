//! The staging tables that instances keep in their targets, and the order of the instances that replace the same rows.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use sqlx::{AssertSqlSafe, Executor};
use uuid::Uuid;

use crate::{Endpoint, Repository, Result, client::DEADLINE, prune::texts};

const PREFIX: &str = "tranche_staging_";

/// How the names of an instance's staging tables start.
pub fn staging_prefix(instance: Uuid) -> String {
    format!("{PREFIX}{}_", instance.simple())
}

/// A query for the names of the staging tables that the login owns.
pub fn staging_tables() -> String {
    format!(
        "select oid::regclass::text from pg_class
        where relname ~ '^{PREFIX}[0-9a-f]{{32}}_[0-9a-z_]+$' and relkind = 'r' and pg_has_role(relowner, 'usage')"
    )
}

/// An instance's place among those of its job.
#[derive(Clone, Debug, Deserialize)]
pub struct InstanceOrder {
    /// The job's namespace.
    pub namespace: String,
    /// The job's name.
    pub job: String,
    /// When it was first launched.
    pub create_time: Timestamp,
}

impl Repository {
    /// Where this instance stands among those of its job.
    pub async fn instance_order(&self, instance: Uuid) -> Result<Option<InstanceOrder>> {
        let sql = "select json_build_object('namespace', namespace, 'job', job, 'create_time', create_time)
            from instances where id = $1::uuid";
        self.fetch_one(sql, &[Some(&instance.to_string())]).await
    }

    /// Whether another instance of the job has been at this step since this one last began and completed it.
    pub async fn has_other_instance_run(&self, instance: Uuid, step: &str) -> Result<bool> {
        let sql = "select to_json(exists (
                select from executions e join step_executions other using (instance_id, attempt)
                where (e.namespace, e.job) = (i.namespace, i.job) and e.instance_id <> i.id
                    and coalesce(e.end_time, 'infinity') > own.start_time and other.step = own.step
                    and other.phase <> 'Omitted' and coalesce(other.end_time, 'infinity') > own.start_time))
            from instances i join step_executions own on own.instance_id = i.id
            where i.id = $1::uuid and (own.step, own.phase) = ($2, 'Completed') order by own.attempt desc limit 1";
        Ok(self.fetch_one(sql, &[Some(&instance.to_string()), Some(step)]).await?.unwrap_or_default())
    }

    /// Drops the staging tables that this login owns in a target, if their instance is completed, abandoned or pruned,
    /// or has ended and been followed by a higher `run`. Those of a `completing` instance go too. Returns how many.
    pub async fn drop_staging_tables(&self, target: &Endpoint, completing: Option<Uuid>) -> Result<u64> {
        let over = "select to_json(i.id) from instances i left join lateral (
                select phase, end_time from executions where instance_id = i.id order by attempt desc limit 1
            ) latest on true
            where i.id = any(array(select json_array_elements_text($1::json)::uuid)) and (
                outcome is not null or phase in ('Completed', 'Abandoned') or end_time is not null and exists (
                    select from instances again
                    where (again.namespace, again.job, again.key) = (i.namespace, i.job, i.key) and again.run > i.run))";
        let mut connection = target.connect().await?;
        let tables = texts(&mut connection, &staging_tables()).await?;
        if tables.is_empty() {
            return Ok(0);
        }
        let instances: Vec<_> = tables.iter().map(|table| instance_of(table)).collect();
        let over: Vec<Uuid> = self.fetch(over, &[Some(&json!(instances).to_string())]).await?;
        let is_over = |instance: &Uuid| over.contains(instance) || completing == Some(*instance);
        let mut dropped = 0;
        for table in tables.iter().filter(|table| instance_of(table).as_ref().is_some_and(is_over)) {
            let drop = format!("set local lock_timeout = '1s'; drop table if exists {table}");
            Endpoint::within(DEADLINE, connection.execute(AssertSqlSafe(drop))).await?;
            dropped += 1;
        }
        Ok(dropped)
    }
}

fn instance_of(table: &str) -> Option<Uuid> {
    table.rsplit_once(PREFIX)?.1.split('_').next()?.parse().ok()
}
