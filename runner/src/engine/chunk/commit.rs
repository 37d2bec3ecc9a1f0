//! Commits one chunk: its rows, its skips and its checkpoint, all or none.

use std::sync::Arc;

use tokio::sync::Mutex;
use tranche_crds::Counters;
use tranche_model::{Constant, ErrorClass, FaultScope, Result};
use tranche_repository::SkipBatch;

use super::{
    early_write::{EarlyPlan, EarlyRows},
    external,
    overlap::retry_alone,
    pipeline::Pipeline,
    precheck::Precheck,
    records::Chunk,
    scan::Scan,
    skip_writers::SkipWriters,
    totals::Totals,
    transaction::{ChunkTransaction, past_limit},
    writer_totals,
    writers::Writers,
};
use crate::{
    contract::{Skip, SkipPhase, SkipPolicy},
    engine::{Checkpoint, CheckpointStore},
    failpoint::failpoint,
};

/// How many of a failed transaction's bad records are kept for the user to see, and how much they may take.
const FAILED_RECORDS: usize = 1_000;
const FAILED_BYTES: usize = 1 << 20;

/// Commits a step's chunks, one after another.
pub(super) struct Committer<'a, 'run> {
    transaction: ChunkTransaction<'a, 'run>,
    skip_writers: SkipWriters,
    pipeline: Arc<Mutex<Pipeline>>,
    totals: Totals,
    precheck: Precheck,
    /// The first bad records of earlier chunks in the open transaction.
    uncommitted: SkipBatch,
}

impl<'a, 'run> Committer<'a, 'run> {
    pub(super) fn new(
        store: &'a mut CheckpointStore<'run>,
        writers: Writers,
        skip_writers: SkipWriters,
        pipeline: Arc<Mutex<Pipeline>>,
        skip: Arc<dyn SkipPolicy>,
        totals: Totals,
        is_atomic: bool,
    ) -> Self {
        let transaction = ChunkTransaction::new(store, writers, skip, is_atomic);
        Self {
            transaction,
            skip_writers,
            pipeline,
            totals,
            precheck: Precheck::default(),
            uncommitted: SkipBatch::default(),
        }
    }

    pub(super) fn is_done(&self) -> bool {
        self.transaction.store.checkpoint.done
    }

    pub(super) fn store(&mut self) -> &mut CheckpointStore<'run> {
        self.transaction.store
    }

    /// How to write a chunk while so many before it are `uncommitted`, if that cannot change the result.
    pub(super) fn plan_early_write(&mut self, chunk: &mut Chunk, uncommitted: usize) -> Option<EarlyPlan> {
        let ChunkTransaction { store, .. } = &self.transaction;
        let is_whole = chunk.reader.is_some() && !self.transaction.spans_chunks();
        if !is_whole || Scan::late_lookups(chunk, &store.run.retries).next().is_some() {
            return None;
        }
        chunk.fail_orphans(Default::default());
        let (writers, classes) = (&mut self.transaction.writers, self.precheck.classes_for_overlap(chunk)?);
        if !classes.is_empty() && !writers.can_precheck(chunk) {
            return None;
        }
        Some(EarlyPlan { writers: writers.overlapping(chunk, uncommitted)?, classes })
    }

    /// Commits a chunk, or leaves it in the open transaction if the step is atomic or the chunk ends within a batch. If it
    /// fails for its records, they are stored for the user to see.
    pub(super) async fn commit(&mut self, chunk: &mut Chunk, early: Option<EarlyRows>) -> Result<()> {
        let (first, run) = (self.transaction.store.next_ordinal(), self.transaction.store.run);
        let overlaps = early.is_some();
        let result = self.write_and_save(chunk, early, first).await.map_err(|fault| {
            if overlaps && fault.is_within(&ErrorClass::TRANSIENT) { retry_alone(run, fault) } else { fault }
        });
        match &result {
            Ok(()) if self.transaction.store.is_in_transaction() => {
                let room = FAILED_BYTES.saturating_sub(self.uncommitted.skips().iter().map(Skip::size).sum());
                chunk.add_skips(&mut self.uncommitted, first, run.context.attempt, FAILED_RECORDS, room);
            }
            Ok(()) => self.uncommitted = SkipBatch::default(),
            Err(fault) if fault.scope != FaultScope::Chunk => {
                chunk.add_skips(&mut self.uncommitted, first, run.context.attempt, FAILED_RECORDS, usize::MAX);
                if !self.uncommitted.skips().is_empty() {
                    run.repository.store_skips(&run.context.step, false, &self.uncommitted).await?;
                }
            }
            Err(_) => {}
        }
        result
    }

    /// A chunk's way: the tables, the external writers, the staged writers, the skips, and the checkpoint with the commit.
    async fn write_and_save(&mut self, chunk: &mut Chunk, early: Option<EarlyRows>, first: u64) -> Result<()> {
        let run = self.transaction.store.run;
        self.transaction.writers.start(chunk);
        match early {
            Some(rows) => self.transaction.accept_early_write(chunk, rows).await?,
            None if self.transaction.writers.has_external() => self.write_tables_and_send(chunk).await?,
            None => self.write_tables(chunk).await?,
        }
        self.precheck.learn(chunk);
        let ChunkTransaction { store, writers, skip, is_atomic, .. } = &mut self.transaction;
        if chunk.is_last
            && let Some(fault) = store.target.check_end().await?
        {
            run.adjustments.is_retry_free.set(true);
            return Err(fault);
        }
        writers.write_staged(chunk).await?;
        failpoint("after-write");

        let mut skips = SkipBatch::default();
        chunk.add_skips(&mut skips, first, run.context.attempt, usize::MAX, usize::MAX);
        let mut next = next_checkpoint(store, writers, &self.totals, chunk, skips.skips().len() as u64)?;
        if chunk.is_last && run.partition.is_none() {
            self.totals.check(&next)?;
        }
        self.skip_writers.write(store, &skips, &mut next).await?;
        writers.checkpoint(&mut *store.target, chunk, &mut next).await?;
        if let Some(files) = writers.files().filter(|_| next.done) {
            next.outputs = Constant::from_iter([("files", Constant::count(files))]);
        }
        // All partitions wait for the count of their skips until this commits, so it comes last.
        if let Some((index, _, fault)) = chunk.failures().last().filter(|_| run.partition.is_some())
            && store.target.count_skips(skips.skips().len() as u64).await? > skip.limit()
        {
            store.rollback().await?;
            return Err(past_limit(chunk.locate(index, fault.clone()), skip.limit()));
        }
        let entries = chunk.reader.as_ref().map_or(&[][..], |reader| &reader.journal);
        store.save(next, entries, skips, chunk.is_last || (chunk.reader.is_some() && !*is_atomic)).await
    }

    /// Leaves the transaction open, with every live record in the tables and every other one filtered or fit to skip.
    async fn write_tables(&mut self, chunk: &mut Chunk) -> Result<()> {
        let transaction = &mut self.transaction;
        let mut scan = Scan::new(chunk, &transaction.store.run.retries);
        transaction.start(chunk).await?;
        let is_written = match scan.has_late_lookups() {
            true => false,
            false if self.precheck.applies(chunk) => self.precheck.write(transaction, chunk).await?,
            false => scan.note_first_try(transaction.try_write(chunk, 0..chunk.len()).await?),
        };
        if !is_written {
            scan.run(transaction, chunk, &self.pipeline).await?;
        }
        transaction.end().await
    }

    /// External writers get only records that the tables have taken. If they reject one, the tables' writes are undone
    /// and made again without it, and no record is sent twice for that.
    async fn write_tables_and_send(&mut self, chunk: &mut Chunk) -> Result<()> {
        let mut delivery = external::Delivery::new(chunk);
        loop {
            delivery.begin_round(&mut self.transaction, chunk).await?;
            self.write_tables(chunk).await?;
            if delivery.send(&mut self.transaction, chunk).await? {
                return Ok(());
            }
        }
    }

    /// Publishes the staged outputs, after the last commit.
    pub(super) async fn publish(&mut self) -> Result<()> {
        self.transaction.writers.publish().await?;
        self.skip_writers.publish().await
    }
}

fn next_checkpoint(
    store: &CheckpointStore<'_>,
    writers: &Writers,
    totals: &Totals,
    chunk: &mut Chunk,
    skipped: u64,
) -> Result<Checkpoint> {
    let (mut next, read) = (store.checkpoint.clone(), chunk.len() as u64);
    let written = chunk.live(0..chunk.len()).filter(|&record| writers.has_taken(record)).count() as u64;
    next.counters += Counters { read, written, filtered: read - written - skipped, skipped, retries: 0 };
    for (_, phase, fault) in chunk.failures() {
        next.skips.count(fault);
        if phase != SkipPhase::Read && store.run.retries.covers(fault) {
            next.exhausted.count(fault);
        }
    }
    totals.add(&mut next.totals, chunk, |_| true)?;
    writer_totals::add(&mut next, totals, chunk, writers)?;
    next.skipped_parents = chunk.fail_orphans(next.skipped_parents);
    if let Some(reader) = &mut chunk.reader {
        (next.reader, next.progress) = (Some(reader.position.take()), reader.progress);
    }
    next.done = chunk.is_last;
    Ok(next)
}
