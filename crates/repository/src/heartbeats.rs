//! What the operator asks of all namespaces at once. None of it is text that a runner wrote.

use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use crate::{Repository, Result};

/// The heartbeats of all active executions.
#[derive(Debug, Default, Deserialize)]
pub struct Heartbeats {
    /// One for each execution.
    pub executions: Vec<Heartbeat>,
    /// When the server started.
    pub server_start: Timestamp,
    /// Whether the server is about out of connections, so that a new runner may be turned away.
    pub is_near_connection_limit: bool,
    /// How many connections the server allows to the repository's database.
    pub connections: u32,
    /// The instances that have completed in the last half minute.
    pub completions: Vec<Completion>,
}

/// An instance that has completed.
#[derive(Debug, Deserialize)]
pub struct Completion {
    /// Its id.
    pub instance: Uuid,
    /// The job's namespace.
    pub namespace: String,
    /// The job's name.
    pub job: String,
    /// The digest of its identifying parameters.
    pub key: String,
    /// See [`crate::Launch::scheduled_time`].
    pub scheduled_time: Option<String>,
}

/// The latest heartbeat of one execution.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Heartbeat {
    /// Its id.
    pub execution: Uuid,
    /// The job's namespace.
    pub namespace: String,
    /// The job's name.
    pub job: String,
    /// Whether a runner has claimed it.
    pub is_claimed: bool,
    /// See [`crate::Execution::heartbeat`].
    pub time: Option<Timestamp>,
    /// See [`crate::Execution::last_updated`].
    pub last_updated: Timestamp,
    /// See [`crate::Execution::places`].
    pub places: u32,
    /// See [`crate::Execution::semaphore`].
    pub semaphore: Option<String>,
}

/// The job of an instance whose records have changed.
#[derive(Debug, Deserialize)]
pub struct Activity {
    /// The job's namespace.
    pub namespace: String,
    /// The job's name.
    pub job: String,
    /// Whether the instance is still running, so that the change is only progress.
    pub is_running: bool,
}

impl Repository {
    /// Reads the heartbeat of every active execution in one query.
    pub async fn heartbeats(&self) -> Result<Heartbeats> {
        let sql = "select json_build_object(
            'executions', array(
                select json_build_object('execution', id, 'namespace', namespace, 'job', job,
                    'is_claimed', owner is not null, 'time', heartbeat, 'last_updated', last_updated,
                    'places', places, 'semaphore', semaphore)
                from executions where end_time is null),
            'completions', array(
                select json_build_object('instance', i.id, 'namespace', i.namespace, 'job', i.job, 'key', key,
                    'scheduled_time', scheduled_time)
                from executions e, lateral (select * from instances where id = e.instance_id limit 1) i
                where phase = 'Completed' and end_time > now() - interval '30s'),
            'server_start', pg_postmaster_start_time(),
            'connections', least(allowed, (select nullif(datconnlimit, -1) from pg_database where datname = current_database())),
            'is_near_connection_limit', (select sum(numbackends) from pg_stat_database) + 2 >= allowed)
            from greatest(0, current_setting('max_connections')::integer
                - current_setting('superuser_reserved_connections')::integer
                - coalesce(current_setting('reserved_connections', true)::integer, 0)) allowed";
        Ok(self.fetch_one(sql, &[]).await?.unwrap_or_default())
    }

    /// Looks up the instances and the inboxes that [`crate::Changes`] named.
    pub async fn activity(&self, instances: &[Uuid]) -> Result<Vec<Activity>> {
        let sql = "select json_build_object('namespace', namespace, 'job', job, 'is_running', exists(
                select from executions where instance_id = instances.id and end_time is null and start_time is not null))
            from instances where id = any(array(select json_array_elements_text($1::json)::uuid))
            union all
            select json_build_object('namespace', namespace, 'job', job, 'is_running', false)
            from inboxes where id = any(array(select json_array_elements_text($1::json)::uuid))";
        self.fetch(sql, &[Some(&serde_json::to_string(instances)?)]).await
    }
}
