//! Which instance of a job has last replaced a scope, and as of when a history was last loaded. Those are rows of the
//! checkpoint table, under ids that no instance has, so that pruning leaves them.

use serde::{Deserialize, Serialize};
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

/// The row that says that one instance has replaced a scope, until a later one does.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ReplacedScope {
    id: Uuid,
    spelling: Option<Uuid>,
    launch: i64,
}

impl ReplacedScope {
    /// Whether another instance's rows have taken the place of these. `location` is the checkpoint table.
    pub(crate) async fn is_replaced_again(&self, session: &mut Session, location: &str) -> Result<bool> {
        let (Self { id, launch, .. }, spelling) = (self, spelling_text(self.spelling));
        let sql = format!(
            "select exists (select from {location}
                where (instance, scope, kind) = ('{id}', '{spelling}', 'replaced') and sequence <> {launch})"
        );
        Ok(session.run(&sql).await?[0].get(0))
    }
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
    pub(crate) async fn record(&self, session: &mut Session, scope: &ScopeIdentity) -> Result<ReplacedScope> {
        let (id, launch) = (self.job_id(scope), self.instance.create_time.as_microsecond());
        self.store(session, id, scope, &launch.to_string(), None).await?;
        Ok(ReplacedScope { id, spelling: spelling_of(scope), launch })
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
        let (mut texts, spelling) = (texts_of(scope), spelling_text(spelling_of(scope)));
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

fn texts_of(scope: &ScopeIdentity) -> Vec<String> {
    scope.values.iter().map(|value| format!("{}::text", value.literal)).collect()
}

fn spelling_of(scope: &ScopeIdentity) -> Option<Uuid> {
    (!scope.values.is_empty()).then(|| id_of(&texts_of(scope).join(", ")))
}

fn spelling_text(spelling: Option<Uuid>) -> String {
    spelling.as_ref().map(Uuid::to_string).unwrap_or_default()
}

fn history_id(scope: &ScopeIdentity, at: &ScopeValue) -> Uuid {
    id_of(&format!("history by {} of {}", at.kind, scope.text))
}

fn id_of(text: &str) -> Uuid {
    Uuid::from_slice(&Sha256::digest(text)[..16]).expect("an id has 16 bytes")
}
