//! A step's transactions on its target, and the checkpoint that each of them commits.

use std::{
    ops::{Deref, DerefMut},
    time::Duration,
};

use tranche_model::{Constant, Result};
use tranche_repository::SkipBatch;

use super::{
    BeginMode, Change, Checkpoint, Content, Log, LogEntry, Outcome, Partitions, StepRun, Target, journal,
    outbox::Outbox, to_json,
};
use crate::{contract::ReaderCheckpoint, failpoint::failpoint};

/// Each partition numbers its records in a range of its own, of this many bits.
const ORDINAL_BITS: u32 = 40;

/// A fenced connection to a step's target, with the checkpoint as that connection sees it.
pub(crate) struct CheckpointStore<'a> {
    pub run: &'a StepRun,
    pub target: TargetSlot,
    pub checkpoint: Checkpoint,
    pub(super) outbox: Outbox,
    /// The id of the open transaction.
    xid: Option<u32>,
}

/// The store's connection. It is empty only between two chunks that overlap, each of which has a connection of its own.
pub(crate) struct TargetSlot(pub(super) Option<Box<dyn Target>>);

const IS_LENT: &str = "a chunk is committed only once its connection is in the store";

impl Deref for TargetSlot {
    type Target = dyn Target;

    fn deref(&self) -> &Self::Target {
        self.0.as_deref().expect(IS_LENT)
    }
}

impl DerefMut for TargetSlot {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.0.as_deref_mut().expect(IS_LENT)
    }
}

impl<'a> CheckpointStore<'a> {
    /// A `stored` checkpoint of an earlier round is the beginning to this one, and so is one that was discarded.
    pub(super) async fn new(run: &'a StepRun, mut target: Box<dyn Target>, stored: Checkpoint) -> Result<Self> {
        let mut checkpoint = stored;
        if checkpoint.round < run.round || checkpoint.discarded_in.is_some_and(|it| it < run.context.attempt) {
            let round = run.round.max(checkpoint.round);
            let Checkpoint { sequence, is_original, done, .. } = checkpoint;
            if !done {
                target.trim_log(Log::Journal, sequence).await?;
            }
            let previous = (run.has_partitions() && done).then(|| Box::new(checkpoint));
            checkpoint = Checkpoint { sequence, is_original, round, previous, ..Checkpoint::default() };
        }
        Ok(Self { run, target: TargetSlot(Some(target)), checkpoint, outbox: Outbox::default(), xid: None })
    }

    pub(super) fn is_in_transaction(&self) -> bool {
        self.xid.is_some()
    }

    /// Begins a transaction, unless one is open.
    pub(crate) async fn begin(&mut self) -> Result<()> {
        if self.xid.is_none() {
            self.run.repository.confirm().await?;
            let mode = if self.run.adjustments.is_exclusive.get() { BeginMode::Exclusive } else { BeginMode::Ordinary };
            self.xid = Some(self.target.begin(mode).await?);
        }
        Ok(())
    }

    /// Goes on in the open transaction of another connection, and returns the connection that it had.
    pub(super) fn adopt(&mut self, target: Box<dyn Target>, xid: u32) -> Option<Box<dyn Target>> {
        self.xid = Some(xid);
        self.target.0.replace(target)
    }

    pub(crate) async fn rollback(&mut self) -> Result<()> {
        self.xid = None;
        self.target.rollback().await
    }

    /// See [`Target::prepare`].
    pub(super) async fn prepare(&mut self, is_atomic: bool) -> Result<Option<Duration>> {
        self.xid = None;
        self.target.prepare(is_atomic).await
    }

    /// Commits what is in the open transaction, and leaves the checkpoint as it is.
    pub(crate) async fn commit(&mut self) -> Result<()> {
        self.xid = None;
        self.target.save(&[], true).await
    }

    /// Commits, with what is in the open transaction, that the step's commits count for nothing. It then starts
    /// over: `at_once`, or else in the next execution.
    pub(crate) async fn discard(&mut self, at_once: bool) -> Result<()> {
        self.begin().await?;
        let whole = Partitions(self).sum().await?.whole;
        let discarded_in = Some(if at_once { 0 } else { self.run.context.attempt });
        let next = Checkpoint { sequence: whole.sequence + 1, discarded_in, partitions: None, ..whole };
        self.replace(next, vec![Change::RemovePartitions], true).await
    }

    /// Has the step's publisher, if it has one, do its work in the open transaction.
    pub(super) async fn publish(&mut self, whole: &mut Checkpoint, partitions: &[Checkpoint]) -> Result<()> {
        let Some(publisher) = &self.run.publisher else { return Ok(()) };
        publisher.publish(&mut *self.target, whole, partitions).await
    }

    /// Saves the next checkpoint in the open transaction, with the reader's journal entries and the chunk's skips, and
    /// with `commit` commits it.
    pub(super) async fn save(
        &mut self,
        next: Checkpoint,
        entries: &[serde_json::Value],
        skips: SkipBatch,
        commit: bool,
    ) -> Result<()> {
        let mut next = Checkpoint { sequence: self.checkpoint.sequence + 1, round: self.checkpoint.round, ..next };
        let mut changes = self.outbox.changes(next.sequence, &skips).await?;
        // A finished partition keeps its journal, since its input is checked again when the others resume.
        if next.done && self.run.partition.is_none() {
            self.publish(&mut next, &[]).await?;
            journal::archive(self, entries).await?;
            changes.push(Change::Trim(Log::Journal, next.sequence));
        } else if !entries.is_empty() {
            changes.push(Change::Append(Log::Journal, LogEntry { number: next.sequence, bytes: to_json(&entries) }));
        }
        self.replace(next, changes, commit).await?;
        if !commit {
            self.outbox.hold_back();
            self.run.progress.show_percent(&self.checkpoint);
            return Ok(());
        }
        self.run.adjustments.is_exclusive.set(false);
        self.run.progress.show(&self.checkpoint);
        self.outbox.send(skips, self.checkpoint.done, &mut *self.target, self.run).await
    }

    /// Replaces the checkpoint and makes other changes, in one call with the commit.
    pub(super) async fn replace(&mut self, next: Checkpoint, mut changes: Vec<Change<'_>>, commit: bool) -> Result<()> {
        let context = &self.run.context;
        let content = context
            .arrival_read()
            .map(|arrival| Content { digest: arrival.digest.clone(), is_opaque: context.spec().reader.is_none() });
        let next =
            Checkpoint { xid: self.xid, content: if self.checkpoint.done { next.content } else { content }, ..next };
        for change in &mut changes {
            if let Change::Partition(_, checkpoint) = change {
                checkpoint.xid = self.xid;
            }
        }
        let own = Change::Checkpoint { last: self.checkpoint.sequence, next: &next };
        let changes: Vec<_> = [own].into_iter().chain(changes).collect();
        if commit {
            failpoint("before-commit");
        }
        self.target.save(&changes, commit).await?;
        self.checkpoint = next;
        if commit {
            failpoint("after-commit");
            self.xid = None;
        }
        Ok(())
    }

    /// Commits how far a step without a reader has come.
    pub(crate) async fn commit_position(
        &mut self,
        ReaderCheckpoint { position, journal, .. }: ReaderCheckpoint,
    ) -> Result<()> {
        self.begin().await?;
        self.save(Checkpoint { reader: Some(position), ..Checkpoint::default() }, &journal, SkipBatch::default(), true)
            .await
    }

    /// Commits that a step without a reader is done, together with anything in the open transaction.
    pub(crate) async fn complete(&mut self, outputs: Constant) -> Result<Outcome> {
        self.begin().await?;
        self.save(Checkpoint { done: true, outputs, ..Checkpoint::default() }, &[], SkipBatch::default(), true).await?;
        Ok(Outcome::Completed)
    }

    /// The ordinal of the next record.
    pub(super) fn next_ordinal(&self) -> u64 {
        let partition = self.run.partition.map_or(0, |partition| partition.number);
        (u64::from(partition) << ORDINAL_BITS) + self.checkpoint.counters.read
    }

    /// Removes the stored skips of records that are not committed, which a failover leaves. A whole step removes those
    /// of all its partitions.
    pub(super) async fn rewind_skips(&self) -> Result<()> {
        let StepRun { context, repository, partition, .. } = self.run;
        if context.spec().skip.is_none() {
            return Ok(());
        }
        let end = partition.map_or(1 << 62, |partition| (u64::from(partition.number) + 1) << ORDINAL_BITS);
        repository.rewind_skips(&context.step, self.checkpoint.round, self.next_ordinal()..end).await
    }
}
