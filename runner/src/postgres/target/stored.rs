//! The checkpoints of steps other than the one that is running.

use std::collections::HashMap;

use serde::Deserialize;
use sqlx::Row;
use tranche_model::{Fault, Result};
use uuid::Uuid;

use super::{
    ReplacedScope,
    table::{CheckpointTable, XID, checkpoint_of},
};
use crate::{
    engine::{Binding, Checkpoint, Fence, unreadable},
    postgres::Session,
};

/// Where one step of an instance keeps its checkpoint.
#[derive(Clone)]
pub(crate) struct StoredStep(CheckpointTable);

impl StoredStep {
    pub(crate) fn new(binding: &Binding, instance: Uuid, step: &str) -> Self {
        let fence = Fence { instance, step: step.to_owned(), attempt: 0, partition: None };
        Self(CheckpointTable::new(binding.location.clone(), &fence))
    }

    /// The step's own checkpoint, followed by those of its partitions.
    pub(crate) async fn read(&self, session: &mut Session) -> Result<Vec<Checkpoint>> {
        let rows = session.transact(&format!("{}; {}", self.0.read(), self.0.partitions())).await;
        rows.map_err(|fault| self.0.explain(fault).of_no_record())?.iter().map(checkpoint_of).collect()
    }

    /// The checkpoints of these steps, which keep theirs in the same table as this one, by name.
    pub(crate) async fn read_steps(
        &self,
        session: &mut Session,
        steps: &[&str],
    ) -> Result<HashMap<String, Checkpoint>> {
        let rows = session.transact(&self.0.read_steps(steps)).await;
        let rows = rows.map_err(|fault| self.0.explain(fault).of_no_record())?;
        rows.iter().map(|row| Ok((row.get("scope"), checkpoint_of(row)?))).collect()
    }

    /// The checkpoint of the step, which has completed.
    pub(crate) async fn completed(&self, session: &mut Session) -> Result<Checkpoint> {
        self.expect_completed(self.read(session).await?.into_iter().next(), 0)
    }

    /// Fails unless the `stored` checkpoint is that of a step that has completed with so many commits.
    pub(crate) fn expect_completed(&self, stored: Option<Checkpoint>, commits: u64) -> Result<Checkpoint> {
        match stored {
            Some(Checkpoint { previous: Some(taken_back), .. }) => Ok(*taken_back),
            Some(checkpoint) if checkpoint.done && checkpoint.sequence >= commits => Ok(checkpoint),
            _ => Err(self.0.missing()),
        }
    }

    /// Whether another instance has replaced the rows that this writer has published.
    pub(crate) async fn is_replaced_again(
        &self,
        session: &mut Session,
        checkpoint: &Checkpoint,
        writer: &str,
    ) -> Result<bool> {
        let Some(scope) = checkpoint.replaced.get(writer) else { return Ok(false) };
        ReplacedScope::deserialize(scope).map_err(unreadable)?.is_replaced_again(session, &self.0.name).await
    }

    /// Changes what the checkpoint of a completed step says, without counting a commit.
    pub(crate) async fn amend(&self, session: &mut Session, checkpoint: &Checkpoint) -> Result<()> {
        let xid = session.run_internal(&format!("select {XID}")).await.map_err(Fault::of_no_record)?[0].get::<i64, _>(0)
            as u32;
        let rewrite = self.0.rewrite(&Checkpoint {
            xid: if checkpoint.is_original { Some(xid) } else { checkpoint.xid },
            ..checkpoint.clone()
        });
        session.run(&rewrite).await.map(drop).map_err(Fault::of_no_record)
    }
}
