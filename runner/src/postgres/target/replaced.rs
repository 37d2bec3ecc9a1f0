//! Which instance of a job has last replaced a scope. That is one row of the checkpoint table, under an id that no
//! instance has, so that pruning leaves it.

use sha2::{Digest, Sha256};
use sqlx::Row;
use tranche_model::{Fault, Reason, Result};
use tranche_repository::InstanceOrder;
use uuid::Uuid;

use crate::postgres::Session;

/// Those rows, as one instance sees them. A scope is any text that is the same just for the same rows of the same table.
pub(crate) struct ReplacedScopes {
    /// The checkpoint table.
    pub location: String,
    pub instance: InstanceOrder,
}

impl ReplacedScopes {
    /// Fails with `Outdated` if it was a later instance. `table` is what messages call the table.
    pub(crate) async fn check(&self, session: &mut Session, scope: &str, table: &str) -> Result<()> {
        let (location, id, launch) = (&self.location, self.id(scope), self.instance.create_time.as_microsecond());
        let later = format!(
            "select exists (select from {location} where (instance, kind) = ('{id}', 'replaced') and sequence > {launch})"
        );
        if !session.run_internal(&later).await?[0].get::<bool, _>(0) {
            return Ok(());
        }
        let message = format!("a later instance of the job has already replaced these rows of table {table}");
        Err(Fault::new(Reason::Outdated, message).with_remedy(
            "Nothing was changed. Abandon this instance, or raise `run` (or pass --again) to put its rows in their place",
        ))
    }

    /// Records that it is this instance, in the open transaction.
    pub(crate) async fn record(&self, session: &mut Session, scope: &str) -> Result<()> {
        let (location, id, launch) = (&self.location, self.id(scope), self.instance.create_time.as_microsecond());
        let record = format!(
            "insert into {location} values ('{id}', '', 'replaced', 0, {launch})
            on conflict (instance, scope, kind, number) do update set sequence = {launch}"
        );
        session.run_internal(&record).await.map(drop)
    }

    fn id(&self, scope: &str) -> Uuid {
        let digest = Sha256::digest(format!("{}/{}/{scope}", self.instance.namespace, self.instance.job));
        Uuid::from_slice(&digest[..16]).expect("an id has 16 bytes")
    }
}
