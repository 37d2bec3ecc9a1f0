//! Retry, then skip, then fail: after an error, writes a chunk with the result of writing its records one at a time.

use std::{collections::VecDeque, ops::Range};

use tokio::sync::Mutex;
use tranche_model::{ErrorClass, Fault, Result};

use super::{
    pipeline::Pipeline,
    records::Chunk,
    transaction::{ChunkTransaction, unskippable},
};
use crate::{
    contract::{SkipPhase, State},
    engine::{Retries, retry::give_up},
};

/// A database slows every session down while a transaction has more than 64 subtransactions that wrote.
const MOST_KEPT_WRITES: usize = 60;
const LEAST_WINDOW: usize = 16;

/// What is known of a chunk before it is scanned.
pub(super) struct Scan {
    /// The records whose lookup found nothing, which are tried again when those before them have been written.
    late_lookups: VecDeque<(usize, Fault)>,
    /// How the first try at the whole chunk has failed.
    first_fault: Option<Fault>,
}

struct Scanner<'a, 'store, 'run> {
    transaction: &'a mut ChunkTransaction<'store, 'run>,
    chunk: &'a mut Chunk,
    pipeline: &'a Mutex<Pipeline>,
    retries: &'run Retries,
    first_fault: Option<Fault>,
    /// How many more records may be skipped.
    room: u64,
}

impl Scan {
    pub(super) fn new(chunk: &mut Chunk, retries: &Retries) -> Self {
        let late_lookups: VecDeque<_> =
            Self::late_lookups(chunk, retries).map(|(index, fault)| (index, fault.clone())).collect();
        late_lookups.iter().for_each(|&(index, _)| chunk.set_state(index, State::Live));
        Self { late_lookups, first_fault: None }
    }

    pub(super) fn late_lookups<'a>(chunk: &'a Chunk, retries: &Retries) -> impl Iterator<Item = (usize, &'a Fault)> {
        chunk.failures().filter_map(|(index, phase, fault)| {
            let is_late = phase == SkipPhase::Process && fault.is_within(&ErrorClass::NO_ROWS) && retries.covers(fault);
            is_late.then_some((index, fault))
        })
    }

    pub(super) fn has_late_lookups(&self) -> bool {
        !self.late_lookups.is_empty()
    }

    /// Returns whether the try has succeeded, so that there is nothing to scan.
    pub(super) fn note_first_try(&mut self, fault: Option<Fault>) -> bool {
        self.first_fault = fault;
        self.first_fault.is_none()
    }

    /// Writes every record of the chunk that can be written, and marks the others.
    pub(super) async fn run(
        self,
        transaction: &mut ChunkTransaction<'_, '_>,
        chunk: &mut Chunk,
        pipeline: &Mutex<Pipeline>,
    ) -> Result<()> {
        if self.has_late_lookups() {
            transaction.set_savepoints().await?;
        }
        let (retries, room, first_fault) =
            (&transaction.store.run.retries, transaction.check_skips(chunk)?, self.first_fault);
        Scanner { transaction, chunk, pipeline, retries, first_fault, room }.run(self.late_lookups).await
    }
}

impl Scanner<'_, '_, '_> {
    async fn run(&mut self, mut late_lookups: VecDeque<(usize, Fault)>) -> Result<()> {
        let end = self.chunk.len();
        let mut cursor = Cursor { at: 0, cuts: Vec::new(), window: end };
        let (mut kept_writes, mut rewritten) = (0, 0);
        while cursor.at < end {
            if let Some((index, fault)) = late_lookups.pop_front_if(|(index, _)| *index == cursor.at) {
                if self.chunk.is_live(index) {
                    self.chunk.set_state(index, State::Failed(SkipPhase::Process, fault.clone()));
                    self.write_alone(index, Some(fault)).await?;
                }
                cursor.advance(index + 1);
                kept_writes += 1;
            } else {
                let range = cursor.next(late_lookups.front().map_or(end, |&(index, _)| index));
                kept_writes += usize::from(self.write_range(range, &mut cursor).await?);
            }
            // Writing the good records so far once more, together, leaves one subtransaction in place of many.
            if kept_writes >= MOST_KEPT_WRITES && (rewritten + 1..end).contains(&cursor.at) {
                self.transaction.undo_chunk().await?;
                (kept_writes, rewritten, self.chunk.was_rewritten) = (0, cursor.at, true);
                cursor.cuts.push(std::mem::take(&mut cursor.at));
            }
        }
        Ok(())
    }

    async fn try_write(&mut self, range: Range<usize>) -> Result<Option<Fault>> {
        match self.first_fault.take() {
            None => self.transaction.try_write(self.chunk, range).await,
            known => Ok(known),
        }
    }

    /// Tries a range, and moves the cursor past it or cuts it smaller. Returns whether rows were written.
    async fn write_range(&mut self, range: Range<usize>, cursor: &mut Cursor) -> Result<bool> {
        let (first, last) = (self.chunk.live(range.clone()).next(), self.chunk.live(range.clone()).next_back());
        let (Some(first), Some(last)) = (first, last) else {
            cursor.advance(range.end);
            return Ok(false);
        };
        if first == last {
            self.write_alone(first, None).await?;
            cursor.advance(range.end);
            return Ok(self.chunk.is_live(first));
        }
        let is_whole = range.len() == self.chunk.len();
        let mut failures = 0;
        while let Some(fault) = self.try_write(range.clone()).await? {
            failures += 1;
            // Fewer rows take less time. Only a record that times out alone spends its tries.
            let has_timed_out = fault.is_within(&ErrorClass::TIMEOUT) && self.retries.allow(&fault, 1).is_some();
            // Writing the same rows again cannot cure `noRows`.
            let may_pass = is_whole && !has_timed_out && !fault.is_within(&ErrorClass::NO_ROWS);
            if may_pass && self.retries.wait(&fault, failures).await {
                continue;
            }
            if !has_timed_out && self.retries.tries(&fault, failures) > 1 && !self.transaction.skip.skips(&fault) {
                let fault = match fault.suspect_row {
                    Some(record) => self.chunk.locate(record, fault),
                    None => self.chunk.locate(first, fault.at("in the chunk that starts here")),
                };
                return Err(give_up(fault, failures));
            }
            self.chunk.has_timed_out |= has_timed_out;
            self.transaction.set_savepoints().await?;
            cursor.cut(first..last + 1, fault.suspect_row.filter(|_| !has_timed_out));
            return Ok(false);
        }
        cursor.advance(range.end);
        Ok(true)
    }

    /// Gives one record all of its tries, the first of which may have `failed` already, and then skips it or fails.
    async fn write_alone(&mut self, index: usize, mut failed: Option<Fault>) -> Result<()> {
        for failures in 1.. {
            let fault = match failed.take() {
                Some(fault) => fault,
                None if !self.chunk.is_live(index) => return Ok(()),
                None => match self.try_write(index..index + 1).await? {
                    Some(fault) => fault,
                    None => return Ok(()),
                },
            };
            if !self.retries.wait(&fault, failures).await {
                return self.reject(index, fault, failures);
            }
            if fault.is_within(&ErrorClass::NO_ROWS) || !self.chunk.is_live(index) {
                self.transaction.begin().await?;
                let transaction = self.transaction.store.target.transaction();
                self.pipeline.lock().await.process_again(self.chunk, index, transaction).await?;
                if let State::Failed(_, fault) = &self.chunk.record(index).state {
                    failed = Some(fault.clone());
                }
            }
        }
        Ok(())
    }

    /// Marks a record that has failed alone for all of its tries.
    fn reject(&mut self, index: usize, fault: Fault, failures: u32) -> Result<()> {
        if self.chunk.is_live(index) {
            self.chunk.set_state(index, State::Failed(SkipPhase::Write, fault.clone()));
        }
        if !self.transaction.skip.skips(&fault) {
            let tries = self.retries.tries(&fault, failures);
            return Err(give_up(unskippable(self.chunk, index, fault), tries));
        }
        // The details of a parent are skipped with it.
        self.room = match self.room.checked_sub(1) {
            Some(room) if self.chunk.record(index).link.heads.is_none() => room,
            _ => self.transaction.check_skips(self.chunk)?,
        };
        Ok(())
    }
}

/// Chooses the next range to try. It reaches less far after a failure, so that dense errors do not send the rest of
/// the chunk again and again.
struct Cursor {
    at: usize,
    /// Where the next ranges must end, nearest last.
    cuts: Vec<usize>,
    window: usize,
}

impl Cursor {
    fn next(&self, most: usize) -> Range<usize> {
        self.at..self.cuts.last().copied().unwrap_or(self.at + self.window).min(most)
    }

    fn advance(&mut self, to: usize) {
        if self.cuts.is_empty() {
            self.window = self.window.saturating_mul(2).min(u32::MAX as usize);
        }
        self.at = to;
        self.cuts.retain(|&cut| cut > to);
    }

    /// Splits a range that failed: around the record that the server named, or else in half.
    fn cut(&mut self, failed: Range<usize>, suspect: Option<usize>) {
        let (culprit, cuts) = match suspect.filter(|record| failed.contains(record)) {
            Some(record) => (record, [record + 1, record]),
            None => (failed.start + failed.len() / 2, [failed.end, failed.start + failed.len() / 2]),
        };
        self.window = (2 * (culprit - self.at)).max(LEAST_WINDOW);
        self.cuts.extend(cuts.into_iter().filter(|&cut| cut > self.at));
    }
}
