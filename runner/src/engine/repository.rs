//! What a step needs of the execution that it is part of.

use std::ops::Range;

use async_trait::async_trait;
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{SkipBatch, StepRecord};

use super::Binding;

/// The execution's records. Each call waits while they are out of reach, is safe to repeat, and fails with
/// [`superseded`] once the execution is no longer this runner's.
#[async_trait]
pub(crate) trait JobRepository: Send + Sync {
    /// Sends a heartbeat now.
    async fn heartbeat(&self) -> Result<()>;

    /// Makes sure that no one has had cause to give this runner up for dead, as they would after a freeze.
    async fn confirm(&self) -> Result<()>;

    /// A number that grows while the repository is down.
    fn outages(&self) -> u64;

    /// Sets what the status says the runner is waiting for.
    fn set_note(&self, note: Option<String>);

    fn is_stopping(&self) -> bool;

    /// Returns once a stop is wanted.
    async fn stopped(&self);

    async fn record_step(&self, record: &StepRecord) -> Result<()>;

    /// Records where a step's checkpoint is, or with `None` that the step has committed nothing.
    async fn bind_step(&self, step: &str, binding: Option<&Binding>) -> Result<()>;

    /// Stores committed skips, or the bad records of a chunk that failed. None of the latter clears those stored before.
    async fn store_skips(&self, step: &str, are_committed: bool, skips: &SkipBatch) -> Result<()>;

    /// Removes the committed skips with these ordinals, of the executions from `round` on.
    async fn rewind_skips(&self, step: &str, round: u32, ordinals: Range<u64>) -> Result<()>;

    /// Stores one page of a step's journal, in place of that page and all later ones.
    async fn store_journal(&self, step: &str, page: u32, entries: &[u8]) -> Result<()>;
}

pub(crate) fn superseded() -> Fault {
    Fault::new(Reason::Superseded, "this execution was closed, and another may have taken over")
}
