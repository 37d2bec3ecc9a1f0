//! The database that a step writes to and keeps its checkpoint in, as operations on values.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::{BoxFuture, LocalBoxFuture};
use tranche_model::{Fault, Result};
use tranche_repository::PartitionLease;
use uuid::Uuid;

use super::{Checkpoint, JobRepository};
use crate::contract::Transaction;

/// Whose checkpoint is meant, and the numbers that keep earlier runners from committing to it.
#[derive(Clone)]
pub(crate) struct Fence {
    pub instance: Uuid,
    pub step: String,
    /// The execution's number.
    pub attempt: u32,
    pub partition: Option<PartitionLease>,
}

/// Opens connections to a step's target.
#[async_trait(?Send)]
pub(crate) trait Connector {
    /// Connects, fences earlier runners out, waits for any commit of unknown outcome, and reads the checkpoint.
    ///
    /// `location` is the [`Target::location`] of an earlier call. Only without one may the checkpoint be created.
    async fn take_over(
        &self,
        fence: &Fence,
        location: Option<&str>,
        repository: &dyn JobRepository,
    ) -> Result<(Box<dyn Target>, Checkpoint)>;
}

/// One fenced connection to a target. Dropping it rolls its transaction back.
#[async_trait(?Send)]
pub(crate) trait Target {
    /// Where its checkpoints are kept.
    fn location(&self) -> &str;

    /// The fault for a checkpoint that is missing there, or is older than it should be.
    fn checkpoint_lost(&self) -> Fault;

    /// What writers write in.
    fn transaction(&mut self) -> &mut dyn Transaction;

    /// Becomes ready if the connection turns out to have died without a word.
    fn watchdog(&self) -> BoxFuture<'static, Fault>;

    /// Begins a transaction in which no later runner can take over, and returns its id. It fails with `Superseded` if one
    /// has.
    async fn begin(&mut self, mode: BeginMode) -> Result<u32>;

    /// Has the writers [verify](crate::contract::ItemWriter::verify) their tables as they are now. To save a round trip,
    /// they may otherwise go by what was seen as the transaction began.
    fn forget_what_begin_saw(&mut self) {}

    /// Writes the rows that writers have [queued](crate::contract::ItemWriter::queue), in that order. Returns the places in
    /// the queue of those that were dropped on purpose. A fault's suspect row is such a place too.
    async fn write_queued(&mut self) -> Result<Vec<usize>> {
        Ok(Vec::new())
    }

    /// Opens another connection under the same fence, as [prepared](Self::prepare) as this one. `None` if the server
    /// refuses, or if it `is_optional` and the server has few to spare.
    fn connect_again(&self, is_optional: bool) -> LocalBoxFuture<'static, Option<Box<dyn Target>>>;

    async fn rollback(&mut self) -> Result<()>;

    async fn savepoints(&mut self, commands: &[SavepointCommand]) -> Result<()>;

    /// Makes these changes in the open transaction, all or none, and with `commit` commits it durably.
    async fn save(&mut self, changes: &[Change<'_>], commit: bool) -> Result<()>;

    /// Gets ready for a chunk step's writes, and rolls the open transaction back. Returns how long one may last, if that
    /// is limited.
    async fn prepare(&mut self, is_atomic: bool) -> Result<Option<Duration>>;

    /// Fails with the fault of a record if the last write would fail at the commit, and otherwise does `then`.
    async fn check_write(&mut self, then: &[SavepointCommand]) -> Result<()>;

    /// Adds what it knows of the cause to the fault of a record.
    fn explain(&self, fault: Fault) -> Fault {
        fault
    }

    /// Comes after the last chunk's writes, and makes the checks that an atomic step has left to its end. If one fails,
    /// and running the step again would find the record at fault, it returns `Ok` with the fault.
    async fn check_end(&mut self) -> Result<Option<Fault>>;

    /// Up to `limit` entries of a log, oldest first, from the number `first` on. A step may read those of a `partition`.
    async fn read_log(&mut self, log: Log, partition: Option<usize>, first: u64, limit: u32) -> Result<Vec<LogEntry>>;

    /// Removes the entries up to a number, outside a transaction. A crash may undo that.
    async fn trim_log(&mut self, log: Log, last: u64) -> Result<()>;

    /// The checkpoints of the step's partitions, in order.
    async fn partitions(&mut self) -> Result<Vec<Checkpoint>>;

    /// Adds to the count of skips that all partitions share, and returns it. It stays locked until the commit.
    async fn count_skips(&mut self, more: u64) -> Result<u64>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BeginMode {
    Ordinary,
    /// It waits until no other partition of the step has a transaction open.
    Exclusive,
    /// It fails rather than wait long for a lock. The holder may be a later chunk that waits for this one to commit, and
    /// the server cannot see that deadlock.
    Overlapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Savepoint {
    /// Before the writes that an external writer may yet reject a record of.
    Delivery,
    /// Before all of a chunk's writes.
    Chunk,
    /// Before the write that is being tried.
    Write,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum SavepointCommand {
    Set(Savepoint),
    /// The savepoint stays.
    RollBackTo(Savepoint),
    Release(Savepoint),
}

/// Entries that commit with a step's chunks, each under its checkpoint's sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Log {
    /// What a reader has finished.
    Journal,
    /// Skips on their way to the repository.
    Outbox,
    /// One entry: a partition's share of the input, if that is too long to store with every chunk.
    Share,
}

pub(crate) struct LogEntry {
    pub number: u64,
    pub bytes: Vec<u8>,
}

/// A change to what a target keeps of a step.
pub(crate) enum Change<'a> {
    /// Replaces the checkpoint. It fails with [`Target::checkpoint_lost`] unless the stored one has the sequence `last`.
    Checkpoint {
        last: u64,
        next: &'a Checkpoint,
    },
    Append(Log, LogEntry),
    /// Removes the entries up to a number.
    Trim(Log, u64),
    /// Adds a partition's checkpoint, or replaces that of one which no one works on.
    Partition(usize, Box<Checkpoint>),
    /// Sets the entry of a partition's [`Log::Share`].
    Share(usize, Vec<u8>),
    /// Removes the partitions' checkpoints and logs, and their count of skips.
    RemovePartitions,
}
