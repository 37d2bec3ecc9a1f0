//! How far each outgoing file has come.

use serde_json::Value;
use uuid::Uuid;

use crate::{Claim, Repository, Result};

impl Claim {
    /// Replaces the record of a file, or with `None` removes it.
    pub async fn record_delivery(&self, sender: &str, name: &str, record: Option<&Value>) -> Result<bool> {
        let record = record.map(Value::to_string);
        let call = "record_delivery($1::uuid, $2, $3, $4, $5::json)";
        self.write(call, &[Some(sender), Some(&stored_name(name)), record.as_deref()]).await
    }
}

impl Repository {
    /// The record of the sender's file with this name, or without a name that of any that is past the stage `Hidden`.
    pub async fn delivery(&self, instance: Uuid, sender: &str, name: Option<&str>) -> Result<Option<Value>> {
        let (instance, name) = (instance.to_string(), name.map(stored_name));
        let sql = "select record from deliveries where (instance_id, sender) = ($1::uuid, $2)
            and (name_digest = sha256(textsend($3::text)) or $3::text is null and record ->> 'stage' <> 'Hidden') limit 1";
        self.fetch_one(sql, &[Some(&instance), Some(sender), name.as_deref()]).await
    }

    /// Whether any file of an instance may have reached its place.
    pub async fn has_sent_files(&self, instance: Uuid) -> Result<bool> {
        let sql = "select to_json(exists (select from deliveries where instance_id = $1::uuid and record ->> 'stage' <> 'Hidden'))";
        Ok(self.fetch_one(sql, &[Some(&instance.to_string())]).await?.unwrap_or_default())
    }

    /// The record of a file with this name that another `run` may have sent: a later one, or an earlier one if no run has
    /// completed since.
    pub async fn delivery_of_other_run(&self, instance: Uuid, name: &str) -> Result<Option<Value>> {
        let sql = "select record from instances own
            join instances other using (namespace, job, key) join deliveries d on d.instance_id = other.id
            where own.id = $1::uuid and other.run <> own.run and name_digest = sha256(textsend($2::text))
                and record ->> 'stage' <> 'Hidden' and not exists (
                    select from instances done
                    where (done.namespace, done.job, done.key) = (own.namespace, own.job, own.key)
                        and done.run between other.run and own.run and (outcome ->> 'phase' = 'Completed'
                            or exists (select from executions where instance_id = done.id and phase = 'Completed')))
            order by other.run desc limit 1";
        self.fetch_one(sql, &[Some(&instance.to_string()), Some(&stored_name(name))]).await
    }
}

/// ASCII, which a database of any encoding can hold.
fn stored_name(name: &str) -> String {
    name.escape_default().to_string()
}
