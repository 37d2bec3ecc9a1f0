//! Rows that a step keeps out of sight in its target until its last transaction.

use async_trait::async_trait;
use tranche_model::Result;

use super::{Checkpoint, Target};

/// Puts such rows in their place.
#[async_trait(?Send)]
pub(crate) trait Publisher {
    /// It is called in the transaction that commits `whole`, the step's last checkpoint, which it may amend.
    /// `partitions` are the checkpoints that this is the sum of, if the step has any.
    async fn publish(&self, target: &mut dyn Target, whole: &mut Checkpoint, partitions: &[Checkpoint]) -> Result<()>;
}
