//! Moves skips from the target, where they commit with their chunk, to the repository. Each leaves the outbox only after
//! the repository and the listeners have had it.

use tranche_model::Result;
use tranche_repository::SkipBatch;

use super::{Change, Log, LogEntry, StepRun, Target, to_json, unreadable};
use crate::{
    background::{self, Task},
    failpoint::failpoint,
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

impl Outbox {
    /// What brings it up to date in the transaction of the checkpoint with this `sequence`.
    pub(super) async fn changes(&mut self, sequence: u64, skips: &SkipBatch) -> Result<Vec<Change<'static>>> {
        let mut changes = Vec::new();
        if let Self::Sending(delivery) = self {
            delivery.join().await?;
            changes.push(Change::Trim(Log::Outbox, sequence - 1));
            *self = Self::Empty;
        }
        if !skips.skips().is_empty() {
            // Skips repeat themselves, and the server would spend far longer on compressing them.
            let bytes = zstd::encode_all(&*to_json(skips), 1).expect("memory can be compressed");
            changes.push(Change::Append(Log::Outbox, LogEntry { number: sequence, bytes }));
        }
        Ok(changes)
    }

    /// Notes that skips have been saved without a commit.
    pub(super) fn hold_back(&mut self) {
        *self = Self::Unknown;
    }

    /// Sends on the skips that a commit has just made real. After the step's last commit, it waits for that.
    pub(super) async fn send(
        &mut self,
        skips: SkipBatch,
        is_last: bool,
        target: &mut dyn Target,
        run: &StepRun,
    ) -> Result<()> {
        match self {
            Self::Empty if skips.skips().is_empty() => {}
            Self::Empty if !is_last => *self = Self::Sending(background::spawn(deliver(run, skips))),
            _ => self.drain(target, run).await?,
        }
        Ok(())
    }

    pub(super) async fn drain(&mut self, target: &mut dyn Target, run: &StepRun) -> Result<()> {
        while let Some(LogEntry { number, bytes }) = target.read_log(Log::Outbox, None, 0, 1).await?.pop() {
            let skips = serde_json::from_slice(&zstd::decode_all(&*bytes).map_err(unreadable)?).map_err(unreadable)?;
            deliver(run, skips).await?;
            // If a crash undoes the removal, the skips are only delivered again.
            target.trim_log(Log::Outbox, number).await?;
        }
        *self = Self::Empty;
        Ok(())
    }
}

fn deliver(run: &StepRun, skips: SkipBatch) -> impl Future<Output = Result<()>> + use<> {
    let (repository, progress, step) = (run.repository.clone(), run.progress.clone(), run.context.step.clone());
    async move {
        failpoint("before-skips-stored");
        repository.store_skips(&step, true, &skips).await?;
        failpoint("after-skips-stored");
        for listener in progress.listeners() {
            skips.skips().iter().for_each(|skip| listener.on_skip(&step, skip));
        }
        Ok(())
    }
}
