//! Processors.

use std::sync::Arc;

use async_trait::async_trait;
use tranche_model::{Result, Schema};

use super::{Batch, Transaction};

/// Changes, filters or rejects items.
///
/// It runs on the reader's thread, ahead of the commits, and may block. It sees each item once, unless the item is
/// retried or the step restarts before the item's chunk has committed.
///
/// ```
/// use tranche::{contract::*, model::{Result, Value}};
///
/// struct DropBlankItems;
///
/// impl ItemProcessor for DropBlankItems {
///     fn process(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
///         for &index in selected {
///             if batch.heap.values(batch.item(index)).iter().all(|value| matches!(value, Value::Null)) {
///                 batch.record_mut(index).state = State::Filtered;
///             }
///         }
///         Ok(())
///     }
/// }
/// ```
#[async_trait]
pub trait ItemProcessor: Send {
    /// Processes the live records at the `selected` indexes. For each, it may set a new `item`, or set the `state` to
    /// filtered or failed. A record that it fails must keep its item, for a retry. An `Err` is no one record's fault.
    ///
    /// One that makes items much larger should stop when [`Batch::defers`] says so.
    fn process(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()>;

    /// Processes a record again after a `noRows` error. A processor that reads the database should now do so in the
    /// chunk's transaction and without a cache. It must not block. By default, [`Self::process`] is called again, on a
    /// thread where it may.
    async fn process_again(&mut self, batch: &mut Batch, _selected: &[usize], _: &mut dyn Transaction) -> Result<()> {
        batch.needs_thread = true;
        Ok(())
    }

    /// The fields that it would give to an item with these, if it knows them without an item. See
    /// [`ItemReader::schema`](super::ItemReader::schema).
    fn schema_after(&mut self, _before: &Arc<Schema>) -> Result<Option<Arc<Schema>>> {
        Ok(None)
    }

    /// The input has ended. An `Err` keeps the last chunk from committing. [`Self::process_again`] may still follow.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}
