//! Commits one chunk: its rows, its skips and its checkpoint, all or none.

use std::sync::Arc;

use tokio::sync::Mutex;
use tranche_crds::{Counters, SKIP_ITEM_FIELDS};
use tranche_model::{ErrorClass, Reason, Result, Schema, Value};
use tranche_repository::SkipBatch;

use super::{
    output::Writers,
    records::Chunk,
    scan::past_limit,
    stages::Stages,
    totals::{self, Assertion},
    writer_totals,
};
use crate::{
    contract::{Batch, Origin, Skip, SkipPhase, SkipPolicy, Source},
    failpoint::failpoint,
    ledger::{Checkpoint, Ledger},
    postgres::Constraints,
};

/// How many of a failed chunk's bad records are kept for the user to see.
const FAILED_CHUNK_RECORDS: usize = 1_000;
/// An atomic step keeps no more of its bad records in memory once they take this much.
const KEPT_BYTES: usize = 1 << 20;

pub(super) struct Committer<'a, 'run> {
    pub ledger: &'a mut Ledger<'run>,
    pub writers: Writers,
    pub stages: Arc<Mutex<Stages>>,
    pub skip_writers: Writers,
    pub skip_stages: Stages,
    pub skip: Arc<dyn SkipPolicy>,
    pub total_names: Vec<String>,
    pub assertions: Vec<Assertion>,
    pub is_atomic: bool,
    pub constraints: Constraints,
    /// The classes that the table has been rejecting rows with.
    pub usual_rejects: Vec<ErrorClass>,
    /// The first bad records of the open transaction, which in an atomic step spans chunks.
    pub uncommitted: SkipBatch,
}

impl Committer<'_, '_> {
    pub(super) async fn commit(&mut self, chunk: &mut Chunk) -> Result<()> {
        let (first, attempt) = (self.ledger.next_ordinal(), self.ledger.run.context.attempt);
        self.writers.start(chunk);
        let result = self.try_commit(chunk, first, attempt).await;
        let is_of_records = |reason| {
            matches!(
                reason,
                Reason::BadRecord | Reason::SkipLimitExceeded | Reason::RetriesExhausted | Reason::AssertionFailed
            )
        };
        match &result {
            Ok(()) if self.is_atomic && self.uncommitted.skips().iter().map(Skip::size).sum::<usize>() < KEPT_BYTES => {
                chunk.add_skips(&mut self.uncommitted, first, attempt, FAILED_CHUNK_RECORDS);
            }
            Err(fault) if is_of_records(fault.reason) => {
                chunk.add_skips(&mut self.uncommitted, first, attempt, FAILED_CHUNK_RECORDS);
                if !self.uncommitted.skips().is_empty() {
                    self.ledger.run.show_failed_chunk(&self.uncommitted).await?;
                }
            }
            _ => {}
        }
        result
    }

    async fn try_commit(&mut self, chunk: &mut Chunk, first: u64, attempt: u32) -> Result<()> {
        self.write_and_judge(chunk).await?;
        if chunk.is_last {
            self.constraints.check_end(&mut self.ledger.session).await?;
        }
        self.expect_rejects_like(chunk);
        self.writers.write(&mut self.ledger.session, chunk, 0..chunk.len(), false).await?;
        failpoint("after-write");

        let mut skips = SkipBatch::default();
        chunk.add_skips(&mut skips, first, attempt, usize::MAX);
        let mut next = self.next_checkpoint(chunk, skips.skips().len() as u64)?;
        let is_partition = self.ledger.run.partition.is_some();
        if chunk.is_last && !is_partition {
            totals::check(&mut self.assertions, &next)?;
            self.writers.show_totals(&next);
            self.skip_writers.show_totals(&next);
            self.skip_stages.show_schema(|| Ok(Some(Schema::new(None, SKIP_ITEM_FIELDS))))?;
        }
        self.write_skips(&skips, chunk.is_last, &mut next).await?;
        self.writers.checkpoint(&mut self.ledger.session, chunk, &mut next.writers).await?;
        if let Some((index, _, fault)) = chunk.failures().last().filter(|_| is_partition)
            && self.ledger.spend_skips(skips.skips().len() as u64).await? > self.skip.limit()
        {
            self.ledger.rollback().await?;
            return Err(past_limit(chunk.locate(index, fault.clone()), self.skip.limit()));
        }
        self.ledger.save(next, &chunk.reader.journal, skips, chunk.is_last || !self.is_atomic).await
    }

    /// Begins the chunk's transaction, unless that is open.
    pub(super) async fn begin(&mut self) -> Result<()> {
        if self.ledger.begin().await? {
            self.writers.verify(&mut self.ledger.session).await?;
        }
        Ok(())
    }

    fn next_checkpoint(&self, chunk: &mut Chunk, skipped: u64) -> Result<Checkpoint> {
        let mut next = self.ledger.checkpoint.clone();
        let read = chunk.len() as u64;
        let written = chunk.live(0..chunk.len()).filter(|&record| self.writers.has_taken(record)).count() as u64;
        next.counters += Counters { read, written, filtered: read - written - skipped, skipped, retries: 0 };
        for (_, phase, fault) in chunk.failures().take(skipped as usize) {
            next.skips.count(fault);
            if phase != SkipPhase::Read && self.ledger.run.retry.wait(fault, 1).is_some() {
                next.exhausted.count(fault);
            }
        }
        totals::add(&mut next.totals, &self.total_names, chunk, |_| true)?;
        writer_totals::add(&mut next, &self.total_names, chunk, &self.writers)?;
        next.skipped_parents = chunk.orphan(next.skipped_parents);
        (next.reader, next.progress) = (Some(chunk.reader.position.take()), chunk.reader.progress);
        next.done = chunk.is_last;
        Ok(next)
    }

    /// Gives the skips to `skip.writers`. A skip that they cannot take fails the step.
    async fn write_skips(&mut self, skips: &SkipBatch, is_last: bool, next: &mut Checkpoint) -> Result<()> {
        if self.skip_writers.is_empty() {
            return Ok(());
        }
        let mut chunk = Chunk::default();
        self.skip_stages.reset(&mut chunk);
        chunk.is_last = is_last;
        let written = async {
            self.skip_stages.add(&mut as_items(skips), &mut chunk)?;
            if let Some((index, _, fault)) = chunk.failures().next() {
                return Err(chunk.locate(index, fault.clone()));
            }
            self.skip_writers.start(&chunk);
            let (session, all) = (&mut self.ledger.session, 0..chunk.len());
            self.skip_writers.write(session, &chunk, all.clone(), true).await?;
            let place = |index: usize| (skips.skips()[index].ordinal, &*skips.skips()[index].raw);
            let mut is_due = vec![true; chunk.len()];
            let rejections = self.skip_writers.deliver(session, &chunk, &mut is_due, ("s", place), self.ledger.run);
            if let Some(bad) = rejections.await?.into_iter().next() {
                return Err(chunk.locate(bad.record, bad.fault));
            }
            self.skip_writers.write(session, &chunk, all, false).await?;
            self.skip_writers.checkpoint(session, &chunk, &mut next.writers).await
        };
        written.await.map_err(|fault| {
            let reason = if fault.is_of_record() { Reason::OutputFailed } else { fault.reason };
            fault.with_reason(reason).at("skip.writers")
        })
    }
}

fn as_items(skips: &SkipBatch) -> Batch {
    let (mut batch, schema) = (Batch::default(), Schema::new(None, SKIP_ITEM_FIELDS));
    for skip in skips.skips() {
        let mut text = |text: &str| batch.heap.new_text(text);
        let (file, line) = (text(&skip.file), Value::Int(skip.line as i64));
        let values = [
            file,
            line,
            text(skip.phase.as_str()),
            text(skip.class.as_str()),
            text(&skip.explanation()),
            text(&skip.text()),
        ];
        let row = batch.heap.new_row(&schema);
        values.into_iter().enumerate().for_each(|(slot, value)| batch.heap.set(row, slot, value));
        let source = Arc::new(Source { name: skip.file.clone(), ..Source::default() });
        batch.push(Origin { source: &source, line: skip.line, raw: &[] }, Ok(Some(row)));
    }
    batch
}
