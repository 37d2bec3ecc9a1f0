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
}

/// The latest heartbeat of one execution.
#[derive(Clone, Debug, Deserialize)]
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
                    'is_claimed', owner is not null, 'time', heartbeat, 'last_updated', last_updated)
                from executions where end_time is null),
            'server_start', pg_postmaster_start_time(),
            'is_near_connection_limit', (select sum(numbackends) from pg_stat_database) + 2 >=
                current_setting('max_connections')::integer - current_setting('superuser_reserved_connections')::integer)";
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
