//! Moves skips from the target, where they commit with their chunk, to the repository.

use std::time::{Duration, Instant};

use sqlx::Row;
use tranche_model::Result;
use tranche_repository::SkipBatch;

use super::{Ledger, table::Log, transaction::state};
use crate::{database::classify, failpoint::failpoint};

/// Small chunks would otherwise spend more time on their skips than on their rows.
const LEAST_INTERVAL: Duration = Duration::from_millis(250);

impl Ledger<'_> {
    pub(super) async fn deliver_skips_if_due(&mut self) -> Result<()> {
        let is_due = self.checkpoint.done || self.last_delivery.is_none_or(|last| last.elapsed() >= LEAST_INTERVAL);
        if self.has_undelivered_skips && is_due { self.deliver_skips().await } else { Ok(()) }
    }

    /// Each skip leaves the outbox only after the repository and the listeners have had it.
    pub(super) async fn deliver_skips(&mut self) -> Result<()> {
        let (lease, step) = (&self.run.lease, &self.run.context.step);
        let list = self.table.list(Log::Outbox, Some(1));
        let mut script = list.clone();
        while let Some(row) = self.session.bookkeep(&script).await?.pop() {
            let batch: SkipBatch = state(&row)?;
            failpoint("before-skips-stored");
            lease.write(|| lease.claim().store_skips(step, true, &batch)).await?;
            failpoint("after-skips-stored");
            for listener in self.run.mirror.listeners() {
                batch.skips().iter().for_each(|skip| listener.on_skip(step, skip));
            }
            // If a crash undoes the removal, the skips are only delivered again.
            let remove = self.table.remove(Log::Outbox, row.try_get("number").map_err(classify)?);
            script = format!("set local synchronous_commit = off; {remove} {list}");
        }
        (self.has_undelivered_skips, self.last_delivery) = (false, Some(Instant::now()));
        Ok(())
    }
}
