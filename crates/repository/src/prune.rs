//! Removes the history of instances that can never run again. Each keeps its outcome, which stands in for its last
//! execution. The work goes in short transactions, and may be interrupted or done by two at once.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use sqlx::{AssertSqlSafe, Executor, PgConnection, Row};
use uuid::Uuid;

use crate::{Endpoint, Repository, Result, client::DEADLINE};

const INSTANCES_AT_ONCE: usize = 200;
const SKIPS_AT_ONCE: usize = 5_000;
const CHECKPOINTS_AT_ONCE: usize = 1_000;

/// The last executions `e` of the instances `i` that a [`Prune`] is about, given as its three arguments.
const DUE: &str = "executions e join instances i on i.id = e.instance_id
    where e.phase in ('Completed', 'Abandoned') and e.end_time < $1::timestamptz and e.last_updated < $1::timestamptz
        and ($2::jsonb = '[]' or $2::jsonb ? e.namespace) and e.job = coalesce($3, e.job)
        and not exists (select from executions later where later.instance_id = i.id and later.attempt > e.attempt)";

/// Selects an [`crate::Execution`] for each row `i` of `instances` that is pruned.
pub(crate) const OUTCOMES: &str = "
    select row_to_json(record) from instances i
    join pruned_specs s on (s.namespace, s.digest) = (i.namespace, i.outcome ->> 'spec'), lateral (
        select o.*, i.id as instance_id, i.namespace, i.job, i.key, i.run, s.spec, true as is_pruned, null as request,
            false as lost, o.attempt as requested_attempt, 0 as concluded_attempt, o.end_time as last_updated
        from jsonb_to_record(i.outcome) as o (
            id uuid, attempt integer, phase text, cause text, reason text, parameters jsonb, folder text,
            create_time timestamptz, start_time timestamptz, end_time timestamptz, steps jsonb)
    ) record";

/// Which instances to prune, of those that are completed or abandoned.
#[derive(Debug)]
pub struct Prune<'a> {
    /// Those that became so before this time.
    pub before: Timestamp,
    /// Those of these namespaces, or of all if it is empty.
    pub namespaces: &'a [String],
    /// Those of this job, or of all.
    pub job: Option<&'a str>,
}

/// What was removed, or would be.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pruned {
    /// How many instances lost their history.
    pub instances: u64,
    /// How many executions those had.
    pub executions: u64,
    /// How many skips.
    pub skips: u64,
    /// The namespaces of those instances.
    pub namespaces: BTreeSet<String>,
}

impl Repository {
    /// What [`Self::prune`] would remove.
    pub async fn prunable(&self, prune: &Prune<'_>) -> Result<Pruned> {
        let sql = format!(
            "select json_build_object('instances', count(*), 'executions', coalesce(sum(e.attempt), 0),
                'skips', coalesce(sum((select count(*) from skips where instance_id = i.id)), 0))
            from {DUE}"
        );
        self.fetch_for(prune, &sql).await
    }

    /// Removes executions and skips. It needs the rights of the repository's owner.
    pub async fn prune(&self, prune: &Prune<'_>) -> Result<Pruned> {
        // What a step hands on, and the server's message, may be the user's data, and are not kept. Only the
        // latest outputs of each job stay, in `previous_values`.
        let sql = format!(
            r#"with due as (
                select e.*, encode(sha256(convert_to(e.spec::text, 'UTF8')), 'hex') as digest from {DUE}
                order by e.end_time limit {INSTANCES_AT_ONCE} for no key update of i, e skip locked
            ), specs as (
                insert into pruned_specs select namespace, digest, spec from due order by 1, 2 on conflict do nothing
            ), outcomes as (
                update instances set previous = null, outcome = jsonb_build_object(
                    'id', due.id, 'attempt', attempt, 'phase', phase, 'cause', cause, 'reason', reason, 'spec', digest,
                    'parameters', due.parameters, 'folder', folder,
                    'create_time', due.create_time, 'start_time', start_time, 'end_time', end_time,
                    'steps', array(
                        select to_jsonb(latest) from (
                            select distinct on (step) step as name, s.phase, exit_code as "exitCode", s.attempt,
                                percent, read, written, filtered, skipped, retries, commits,
                                date_trunc('second', s.start_time) as "startTime",
                                date_trunc('second', s.end_time) as "endTime",
                                jsonb_strip_nulls(jsonb_build_object('changes', context -> 'changes')) as context
                            from step_executions s where s.instance_id = due.instance_id order by step, s.attempt desc
                        ) latest order by "startTime"))
                from due where instances.id = due.instance_id
                returning pg_notify('tranche', instances.id::text)::text
            ), bindings as (
                delete from step_bindings where instance_id = any(array(select instance_id from due))
            ), deliveries as (
                delete from deliveries where instance_id = any(array(select instance_id from due))
            ), parts as (
                delete from partitions where instance_id = any(array(select instance_id from due))
            ), removed as (
                delete from executions where instance_id = any(array(select instance_id from due)) returning 1
            )
            select json_build_object('instances', (select count(*) from outcomes),
                'executions', (select count(*) from removed), 'namespaces', array(select distinct namespace from due))"#
        );
        let mut pruned = Pruned::default();
        loop {
            let batch = self.fetch_for(prune, &sql).await?;
            if batch.instances == 0 {
                break;
            }
            pruned.instances += batch.instances;
            pruned.executions += batch.executions;
            pruned.namespaces.extend(batch.namespaces);
        }
        pruned.skips = self.remove_orphaned_skips().await?;
        let (before, namespaces) = (prune.before.to_string(), json!(prune.namespaces).to_string());
        self.prune_notifications(&[Some(&before), Some(&namespaces), prune.job]).await?;
        Ok(pruned)
    }

    async fn fetch_for(&self, Prune { before, namespaces, job }: &Prune<'_>, sql: &str) -> Result<Pruned> {
        let (before, namespaces) = (before.to_string(), json!(namespaces).to_string());
        Ok(self.fetch_one(sql, &[Some(&before), Some(&namespaces), *job]).await?.unwrap_or_default())
    }

    /// One instance may have millions. Their sources go last, so an interrupted call leaves the next a way to them.
    async fn remove_orphaned_skips(&self) -> Result<u64> {
        let orphans = format!(
            "select to_json(instance_id) from skip_sources join instances on id = instance_id
            where outcome is not null limit {INSTANCES_AT_ONCE}"
        );
        let theirs = "instance_id = any(array(select json_array_elements_text($1::json)::uuid))";
        let remove = format!(
            "with removed as (
                delete from skips where ctid = any(array(select ctid from skips where {theirs} limit {SKIPS_AT_ONCE}))
                returning 1)
            select to_json(count(*)) from removed"
        );
        let close = format!(
            "delete from skip_sources s where {theirs} and not exists (select from skips where instance_id = s.instance_id)"
        );
        let mut removed = 0;
        loop {
            let instances: Vec<Uuid> = self.fetch(&orphans, &[]).await?;
            if instances.is_empty() {
                return Ok(removed);
            }
            let instances = json!(instances).to_string();
            while let Some(count @ 1..) = self.fetch_one::<u64>(&remove, &[Some(&instances)]).await? {
                removed += count;
            }
            self.fetch::<()>(&close, &[Some(&instances)]).await?;
        }
    }

    /// Removes the pruned instances' rows from the checkpoint tables that a runner with this login would use, and
    /// returns how many. A runner that wakes then finds no epoch of its own, and so cannot commit. It also
    /// [drops the staging tables](Self::drop_staging_tables) that are left there.
    pub async fn prune_checkpoints(&self, target: &Endpoint) -> Result<u64> {
        let tables = "select oid::regclass::text from pg_class
            where relname ~ '^tranche_checkpoint(_[0-9a-f]{8})?$' and relkind = 'r' and pg_table_is_visible(oid)
                and has_table_privilege(oid, 'delete')";
        let pruned = "select to_json(id) from instances
            where id = any(array(select json_array_elements_text($1::json)::uuid)) and outcome is not null";
        // Statements without arguments work through a pooler outside a transaction. They hold only ids and that name.
        let mut connection = target.connect().await?;
        let mut removed = 0;
        for table in texts(&mut connection, tables).await? {
            let mut after = Uuid::nil().to_string();
            loop {
                let page = format!(
                    "select distinct instance from {table} where instance > '{after}' order by 1 limit {CHECKPOINTS_AT_ONCE}"
                );
                let instances = texts(&mut connection, &page).await?;
                let obsolete: Vec<Uuid> = self.fetch(pruned, &[Some(&json!(instances).to_string())]).await?;
                let obsolete: Vec<_> = obsolete.iter().map(Uuid::to_string).collect();
                let remove = format!("delete from {table} where instance = any('{{{}}}')", obsolete.join(","));
                removed += Endpoint::within(DEADLINE, connection.execute(AssertSqlSafe(remove))).await?.rows_affected();
                let Some(last) = instances.into_iter().nth(CHECKPOINTS_AT_ONCE - 1) else { break };
                after = last;
            }
        }
        self.drop_staging_tables(target, None).await?;
        Ok(removed)
    }
}

/// The first column of a query's rows.
pub(crate) async fn texts(connection: &mut PgConnection, sql: &str) -> Result<Vec<String>> {
    let rows = Endpoint::within(DEADLINE, connection.fetch_all(AssertSqlSafe(sql))).await?;
    Ok(rows.iter().map(|row| row.try_get_unchecked(0)).collect::<Result<_, _>>()?)
}
