//! Which instances a job's scheduled times have had.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use crate::{Repository, Result};

/// An instance that has been launched for a scheduled time.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct ScheduledInstance {
    /// The digest of its identifying parameters.
    pub key: String,
    /// Its `run`.
    pub run: u32,
    /// Its identifying parameters.
    pub parameters: BTreeMap<String, String>,
    /// See [`crate::Launch::scheduled_time`].
    pub scheduled_time: Option<String>,
}

impl Repository {
    /// A job's instances, pruned ones too, that are of one of these scheduled times or have one of these keys. Those
    /// that have completed come first, and then the newest.
    pub async fn scheduled_instances(
        &self,
        namespace: &str,
        job: &str,
        times: &[&str],
        keys: &[&str],
    ) -> Result<Vec<ScheduledInstance>> {
        let sql = "
            select json_build_object('key', key, 'run', run, 'parameters', parameters, 'scheduled_time', scheduled_time)
            from instances i where id = any(array(
                select id from instances where (namespace, job) = ($1, $2)
                    and scheduled_time = any(array(select json_array_elements_text($3::json)))
                union
                select id from instances where (namespace, job) = ($1, $2)
                    and key = any(array(select json_array_elements_text($4::json)))))
            order by outcome ->> 'phase' is not distinct from 'Completed'
                or exists (select from executions where instance_id = i.id and phase = 'Completed') desc,
                create_time desc";
        let (times, keys) = (json!(times).to_string(), json!(keys).to_string());
        self.fetch(sql, &[Some(namespace), Some(job), Some(&times), Some(&keys)]).await
    }
}
