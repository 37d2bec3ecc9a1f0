//! Moves skips from the target, where they commit with their chunk, to the repository. Each leaves the outbox only after
//! the repository and the listeners have had it.

use sqlx::Row;
use tranche_model::Result;
use tranche_repository::SkipBatch;

use super::{
    Ledger, StepRun,
    table::Log,
    transaction::{to_json, unreadable},
};
use crate::{
    background::{self, Task},
    failpoint::failpoint,
    postgres::classify,
};

/// What of a step's outbox has yet to be delivered.
#[derive(Default)]
pub(super) enum Outbox {
    #[default]
    Empty,
    /// The last chunk's skips are on their way, while the next chunk is written.
    Sending(Task<()>),
    /// It must be read to know.
    Unknown,
}

impl Ledger<'_> {
    /// The statements that bring the outbox up to date in the transaction of the checkpoint with this `sequence`.
    pub(super) async fn update_outbox(&mut self, sequence: u64, skips: &SkipBatch) -> Result<String> {
        let mut script = String::new();
        if let Outbox::Sending(delivery) = &mut self.outbox {
            delivery.join().await?;
            script += &self.table.remove(Log::Outbox, self.checkpoint.sequence as i64);
            self.outbox = Outbox::Empty;
        }
        if !skips.skips().is_empty() {
            // Skips repeat themselves, and the server would spend far longer on compressing them.
            let packed = zstd::encode_all(&*to_json(skips), 1).expect("memory can be compressed");
            script += &self.table.append(Log::Outbox, sequence, &packed);
        }
        Ok(script)
    }

    /// Sends on the skips that a commit has just made real.
    pub(super) async fn deliver_committed(&mut self, skips: SkipBatch) -> Result<()> {
        match self.outbox {
            Outbox::Empty if skips.skips().is_empty() => {}
            Outbox::Empty if !self.checkpoint.done => {
                self.outbox = Outbox::Sending(background::spawn(deliver(self.run, skips)))
            }
            _ => self.drain_outbox().await?,
        }
        Ok(())
    }

    pub(super) async fn drain_outbox(&mut self) -> Result<()> {
        let list = self.table.list(Log::Outbox, 0, Some(1));
        let mut script = list.clone();
        while let Some(row) = self.session.transact(&script).await?.pop() {
            let packed: Vec<u8> = row.try_get("state").map_err(classify)?;
            let skips = serde_json::from_slice(&zstd::decode_all(&*packed).map_err(unreadable)?).map_err(unreadable)?;
            deliver(self.run, skips).await?;
            // If a crash undoes the removal, the skips are only delivered again.
            let remove = self.table.remove(Log::Outbox, row.try_get("number").map_err(classify)?);
            script = format!("set local synchronous_commit = off; {remove} {list}");
        }
        self.outbox = Outbox::Empty;
        Ok(())
    }
}

fn deliver(run: &StepRun, skips: SkipBatch) -> impl Future<Output = Result<()>> + use<> {
    let (lease, mirror, step) = (run.lease.clone(), run.mirror.clone(), run.context.step.clone());
    async move {
        failpoint("before-skips-stored");
        lease.write(|| lease.claim().store_skips(&step, true, &skips)).await?;
        failpoint("after-skips-stored");
        for listener in mirror.listeners() {
            skips.skips().iter().for_each(|skip| listener.on_skip(&step, skip));
        }
        Ok(())
    }
}
