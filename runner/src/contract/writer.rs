//! Writers, of which there are three kinds. Each has an [`Encoder`] that turns items into bytes ahead of the commit.

use std::{any::Any, collections::BTreeMap, sync::Arc};

use async_trait::async_trait;
use serde_json::Value;
use tranche_model::{Bindings, Constant, ErrorClass, Fault, FieldType, Heap, Result, Row, Schema};

use super::{Encoded, JsonEncoder};

/// The open transaction of a step's target, in which its checkpoint will commit. For PostgreSQL, `session()` gives its
/// connection.
pub trait Transaction: Any + Send {}

/// A writer of any kind. An [`ItemWriter`] turns into one by itself.
pub enum AnyWriter {
    /// Its rows commit with the checkpoint, exactly once.
    Transactional(Box<dyn ItemWriter>),
    /// Its output grows out of sight, and is published once.
    Staged(Box<dyn StagedWriter>),
    /// It hands each row to another system, at least once.
    External(Box<dyn ExternalWriter>),
}

impl<W: ItemWriter + 'static> From<W> for AnyWriter {
    fn from(writer: W) -> Self {
        Self::Transactional(Box::new(writer))
    }
}

/// Writes in the chunk's transaction. A rollback must undo its writes, since it may be given the same rows many times, in
/// parts, to find a bad record. Only [`open`](Self::open) and [`write`](Self::write) are needed.
///
/// ```
/// use tranche::{contract::*, database::classify, model::Result};
///
/// /// Queues each item as JSON, exactly once.
/// struct Outbox;
///
/// #[tranche::async_trait]
/// impl ItemWriter for Outbox {
///     async fn open(&mut self, _: &mut dyn Transaction, _: Option<serde_json::Value>) -> Result<Box<dyn Encoder>> {
///         Ok(Box::new(JsonEncoder::default()))
///     }
///
///     async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written> {
///         let items: Vec<_> = (0..rows.len()).map(|row| rows.bytes(row..row + 1)).collect();
///         let insert = sqlx::query("insert into outbox select convert_from(unnest($1), 'UTF8')::jsonb");
///         insert.bind(items).persistent(false).execute(transaction.session().connection()).await.map_err(classify)?;
///         Ok(Written::default())
///     }
/// }
/// ```
#[async_trait]
pub trait ItemWriter: Send {
    /// Gets ready to write, and returns its encoder. `state` is what [`Self::checkpoint`] gave for the last committed
    /// chunk. It is called once, first.
    async fn open(&mut self, transaction: &mut dyn Transaction, state: Option<Value>) -> Result<Box<dyn Encoder>>;

    /// Writes at least one row. If one of them is at fault, it returns a [`Fault::record`], with the row's index as the
    /// suspect if it knows that.
    async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written>;

    /// The types in which it would like the fields of these names.
    fn field_types(&self) -> Vec<(String, FieldType)> {
        Vec::new()
    }

    /// The ids of the tables that it reads or changes, which for PostgreSQL are oids. Writers that share a table take
    /// turns record by record, and the others each get a chunk at once, which is much faster. `None` means any table.
    async fn tables(&mut self, _: &mut dyn Transaction) -> Result<Option<Vec<u32>>> {
        Ok(None)
    }

    /// Leaves a few rows with the target, which writes them in turn with those that other writers have left, and so saves
    /// the round trips of each turn. After false it has left none, and they are given to [`Self::write`].
    #[doc(hidden)]
    fn queue(&mut self, _: &mut dyn Transaction, _: &Encoded) -> bool {
        false
    }

    /// Checks, as each transaction begins, that the target is as the committed chunks left it.
    async fn verify(&mut self, _: &mut dyn Transaction) -> Result<()> {
        Ok(())
    }

    /// A short cut past the scan, for rows of which many are likely to have errors of these classes. It takes the good
    /// rows and [rejects](Written::rejected) the others, with the result of writing one at a time. After `None`, or any
    /// fault of a record, what it did is undone and the rows are scanned.
    async fn write_prechecked(
        &mut self,
        _: &mut dyn Transaction,
        _: &Encoded,
        _: &[ErrorClass],
    ) -> Result<Option<Written>> {
        Ok(None)
    }

    /// Offers to write a chunk's rows on another connection, while the chunks of its last offers, so many of which are
    /// `uncommitted`, are still being written. [`Self::verify`] then comes after the write.
    fn overlapping(&mut self, _rows: &Encoded, _uncommitted: usize) -> Option<Arc<dyn OverlappingWriter>> {
        None
    }

    /// Returns the state to open with once this chunk has committed. It has rows of so many of its `records`.
    async fn checkpoint(&mut self, _: &mut dyn Transaction, _records: usize) -> Result<Value> {
        Ok(Value::Null)
    }
}

/// Writes a chunk before the chunks ahead of it have committed. If all of these writes succeed, the result must be that of
/// one after the other, with nothing left for the commit to check. A write may fail for any reason: the chunks are then
/// rolled back and given to the [`ItemWriter`] in turn.
#[async_trait]
pub trait OverlappingWriter: Send + Sync {
    /// As [`ItemWriter::write_prechecked`], or as [`ItemWriter::write`] if there are no `classes`.
    async fn write(
        &self,
        transaction: &mut dyn Transaction,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Written>>;
}

/// Keeps its output out of sight until the step's last commit, as the file writer does. It gets each chunk's good rows
/// once, after all other writers have taken them.
#[async_trait]
pub trait StagedWriter: Send {
    /// Gets ready to write, and returns its encoder. `state` is what [`Self::checkpoint`] gave for the last committed
    /// chunk; anything written after that must be discarded. It is called once, first.
    async fn open(&mut self, state: Option<Value>) -> Result<Box<dyn Encoder>>;

    /// Adds at least one row.
    async fn write(&mut self, rows: &Encoded) -> Result<()>;

    /// Makes what it has written durable, just before the commit, and returns the state to open with after it. When the
    /// input has ended it gets the totals.
    async fn checkpoint(&mut self, final_totals: Option<&BTreeMap<String, Constant>>) -> Result<Value>;

    /// Publishes the output. After a crash it is called again, on a writer that was opened with the last state.
    async fn publish(&mut self) -> Result<()>;

    /// A writer that states the totals of its own output, as a file's footer does, returns how many rows that output has
    /// so far. Its totals are then those of only the items that it has a row of.
    fn totalled_rows(&self) -> Option<u64> {
        None
    }

    /// How many files it has to publish, for the step's output `files`. It is asked after the last checkpoint.
    fn files(&self) -> Option<u64> {
        None
    }
}

/// Hands rows to a system outside the transaction, each with an idempotency [key](Encoded::key). It gets only records
/// that the tables have taken, and one that it rejects is kept out of the step's tables and files.
#[async_trait]
pub trait ExternalWriter: Send {
    /// Sends at least one row. A retry gives it only those again that it has [rejected](Written::rejected).
    async fn send(&mut self, rows: &Encoded) -> Result<Written>;

    /// Its encoder. By default, each row is its item as JSON.
    fn encoder(&mut self) -> Box<dyn Encoder> {
        Box::new(JsonEncoder::default())
    }

    /// The input has ended. An `Err` keeps the last chunk from committing.
    async fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// The half of a writer that runs on the reader's thread.
pub trait Encoder: Send {
    /// Appends one row to `out`, and returns a number of its own choice that [`Encoded::runs`] groups rows by, such as
    /// which statement they need. `row` is the item, or under `forEach` the element if that is a row.
    fn encode(&mut self, row: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32>;

    /// Whether it needs the names of the fields and has had no item to take them from, as for the header of an empty
    /// file. It is asked once the input has ended.
    fn needs_schema(&self) -> bool {
        false
    }

    /// Hears what fields an item would have had, if it [needs to](Self::needs_schema) and that is known.
    fn show_schema(&mut self, _schema: &Schema) {}
}

/// What became of the rows that a writer was given.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Written {
    /// The indexes of the rows that it dropped on purpose, in order. A record with no other row counts as filtered.
    pub ignored: Vec<usize>,
    /// The rows that an [`ExternalWriter`] or a precheck has found bad, each with its [`Fault::record`]. It has taken
    /// the others.
    pub rejected: Vec<(usize, Fault)>,
}
