//! The checkpoints of steps other than the one that is running.

use sqlx::Row;
use tranche_model::Result;
use uuid::Uuid;

use super::{
    Checkpoint,
    table::{Table, XID},
    transaction::{checkpoint_of, to_json},
};
use crate::postgres::{Session, of_no_record};

/// Where one step of an instance keeps its checkpoint.
#[derive(Clone)]
pub(crate) struct StoredStep(Table);

impl StoredStep {
    /// `table` is that of the step's [`Binding`](super::Binding).
    pub(crate) fn new(table: &str, instance: Uuid, step: &str) -> Self {
        let (name, step) = (table.to_owned(), step.to_owned());
        Self(Table { name, instance, scope: step.clone(), step, epoch: 0, claim: None })
    }

    /// The step's own checkpoint, followed by those of its partitions.
    pub(crate) async fn read(&self, session: &mut Session) -> Result<Vec<Checkpoint>> {
        let rows = session.transact(&format!("{}; {}", self.0.read(), self.0.partitions())).await;
        rows.map_err(|fault| of_no_record(self.0.explain(fault)))?.iter().map(checkpoint_of).collect()
    }

    /// The checkpoint of a step that has completed with so many commits. It fails if the target has gone back since.
    pub(crate) async fn completed(&self, session: &mut Session, commits: u64) -> Result<Checkpoint> {
        match self.read(session).await?.into_iter().next() {
            Some(Checkpoint { previous: Some(taken_back), .. }) => Ok(*taken_back),
            Some(checkpoint) if checkpoint.done && checkpoint.sequence >= commits => Ok(checkpoint),
            _ => Err(self.0.missing()),
        }
    }

    /// Changes what the checkpoint of a completed step says, without counting a commit.
    pub(crate) async fn amend(&self, session: &mut Session, checkpoint: &Checkpoint) -> Result<()> {
        let xid = session.bookkeep(&format!("select {XID}")).await.map_err(of_no_record)?[0].get::<i64, _>(0) as u32;
        let state = to_json(&Checkpoint { xid: checkpoint.is_original.then_some(xid), ..checkpoint.clone() });
        let rewrite = self.0.rewrite(&self.0.scope, checkpoint.sequence, &state);
        session.run(&rewrite).await.map(drop).map_err(of_no_record)
    }
}
