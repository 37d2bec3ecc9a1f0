//! Which instance of a job has last replaced a scope, and as of when a history was last loaded. Those are rows of the
//! checkpoint table, under ids that no instance has, so that pruning leaves them.

use sha2::{Digest, Sha256};
use sqlx::Row;
use tranche_model::{Fault, Reason, Result};
use tranche_repository::InstanceOrder;
use uuid::Uuid;

use crate::postgres::{
    Session,
    writer::replace::{ScopeIdentity, ScopeValue},
};

/// Those rows, as one instance sees them.
pub(crate) struct ReplacedScopes {
    /// The checkpoint table.
    pub location: String,
    pub instance: InstanceOrder,
}

impl ReplacedScopes {
    /// Fails with `Outdated` if it was a later instance. `table` is what messages call the table.
    pub(crate) async fn check(&self, session: &mut Session, scope: &ScopeIdentity, table: &str) -> Result<()> {
        let (rows, launch) = (self.rows(self.job_id(scope), scope), self.instance.create_time.as_microsecond());
        if !session.run(&format!("select exists (select {rows} and sequence > {launch})")).await?[0].get::<bool, _>(0) {
            return Ok(());
        }
        let message = format!("a later instance of the job has already replaced these rows of table {table}");
        Err(Fault::new(Reason::Outdated, message).with_remedy(
            "The table is untouched. Abandon this instance, or raise `run` (or pass --again) to put its rows in their place",
        ))
    }

    /// Records that it is this instance, in the open transaction.
    pub(crate) async fn record(&self, session: &mut Session, scope: &ScopeIdentity) -> Result<()> {
        let launch = self.instance.create_time.as_microsecond().to_string();
        self.store(session, self.job_id(scope), scope, &launch, None).await
    }

    /// A condition for whether the last load of a history, by any job, was as of a time after `at`.
    pub(crate) fn is_loaded_after(&self, scope: &ScopeIdentity, at: &ScopeValue) -> String {
        let (last, rows) = (at.stored(scope.values.len()), self.rows(history_id(scope, at), scope));
        format!("coalesce((select {last} > {} {rows} order by sequence desc limit 1), false)", at.literal)
    }

    /// Records that it was as of `at`, in the open transaction.
    pub(crate) async fn record_load(
        &self,
        session: &mut Session,
        scope: &ScopeIdentity,
        at: &ScopeValue,
    ) -> Result<()> {
        let id = history_id(scope, at);
        let next = format!("(select coalesce(max(sequence), 0) + 1 {})", self.rows(id, scope));
        self.store(session, id, scope, &next, Some(at)).await
    }

    /// The rows of a scope, one for each spelling, from `from` on. It ends in a condition.
    fn rows(&self, id: Uuid, scope: &ScopeIdentity) -> String {
        let is_equal =
            |(index, value): (usize, &ScopeValue)| format!(" and {} = {}", value.stored(index), value.literal);
        // The offset keeps the server from casting the states of other rows.
        format!(
            "from (select sequence, state from {} where (instance, kind) = ('{id}', 'replaced') offset 0) r where true{}",
            self.location,
            scope.values.iter().enumerate().map(is_equal).collect::<String>()
        )
    }

    async fn store(
        &self,
        session: &mut Session,
        id: Uuid,
        scope: &ScopeIdentity,
        sequence: &str,
        at: Option<&ScopeValue>,
    ) -> Result<()> {
        let mut texts: Vec<_> = scope.values.iter().map(|value| format!("{}::text", value.literal)).collect();
        let spelling = if texts.is_empty() { String::new() } else { id_of(&texts.join(", ")).to_string() };
        texts.extend(at.map(|at| format!("{}::text", at.literal)));
        let record = format!(
            "insert into {} values ('{id}', '{spelling}', 'replaced', 0, {sequence},
                convert_to(array[{}]::text[]::text, 'UTF8'))
            on conflict (instance, scope, kind, number) do update set sequence = excluded.sequence, state = excluded.state",
            self.location,
            texts.join(", ")
        );
        session.run(&record).await.map(drop)
    }

    fn job_id(&self, scope: &ScopeIdentity) -> Uuid {
        id_of(&format!("{}/{}/{}", self.instance.namespace, self.instance.job, scope.text))
    }
}

fn history_id(scope: &ScopeIdentity, at: &ScopeValue) -> Uuid {
    id_of(&format!("history by {} of {}", at.kind, scope.text))
}

fn id_of(text: &str) -> Uuid {
    Uuid::from_slice(&Sha256::digest(text)[..16]).expect("an id has 16 bytes")
}
