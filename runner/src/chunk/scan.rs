//! Retry, then skip, then fail: writes a chunk with the result of writing its records one at a time, in order.

use std::ops::Range;

use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{commit::Committer, records::Chunk};
use crate::{
    contract::{SkipPhase, State},
    ledger::exhausted,
};

/// PostgreSQL slows every session down while a transaction has more than 64 subtransactions that wrote.
const MOST_KEPT_PARTS: usize = 60;
const LEAST_WINDOW: usize = 16;

pub(super) struct Scan<'a, 'c, 'run> {
    committer: &'a mut Committer<'c, 'run>,
    chunk: &'a mut Chunk,
    /// Whether a failed write is undone by a savepoint, and not by rolling the transaction back.
    has_savepoint: bool,
    skipped: u64,
}

impl<'a, 'c, 'run> Scan<'a, 'c, 'run> {
    pub(super) fn new(committer: &'a mut Committer<'c, 'run>, chunk: &'a mut Chunk) -> Self {
        Self { committer, chunk, has_savepoint: false, skipped: 0 }
    }

    /// Leaves the transaction open, with every live record written and every other one filtered or fit to skip.
    pub(super) async fn run(mut self) -> Result<()> {
        let (whole, run) = (0..self.chunk.len(), self.committer.ledger.run);
        // A record whose lookup found nothing is tried again when the records before it have been written.
        let is_pending = |fault: &Fault| fault.is_within(&ErrorClass::NO_ROWS) && run.retry.wait(fault, 1).is_some();
        let pending: Vec<_> = (self.chunk.failures())
            .filter(|&(_, phase, fault)| phase == SkipPhase::Process && is_pending(fault))
            .map(|(index, _, fault)| (index, fault.clone()))
            .collect();
        pending.iter().for_each(|&(index, _)| self.chunk.set_state(index, State::Live));
        self.judge()?;
        if self.committer.is_atomic || !pending.is_empty() {
            self.set_savepoints().await?;
        }

        let mut cursor = Cursor { at: 0, cuts: Vec::new(), window: whole.len() };
        if pending.is_empty() && self.committer.may_sift(self.chunk) {
            self.set_savepoints().await?;
            if self.committer.sift(self.chunk).await? {
                self.judge()?;
                cursor.advance(whole.end);
            } else {
                self.committer.ledger.session.bookkeep("rollback to part").await?;
            }
        }
        let mut pending = pending.into_iter().peekable();
        let (mut kept_parts, mut rewritten) = (0, 0);
        while cursor.at < whole.end {
            if let Some((index, fault)) = pending.next_if(|&(index, _)| index == cursor.at) {
                if self.chunk.is_live(index) {
                    self.chunk.set_state(index, State::Failed(SkipPhase::Process, fault.clone()));
                    self.write_alone(index, Some(fault)).await?;
                }
                cursor.advance(index + 1);
                kept_parts += 1;
            } else {
                let range = cursor.next(pending.peek().map_or(whole.end, |&(index, _)| index));
                kept_parts += usize::from(self.write_part(range, &mut cursor).await?);
            }
            if kept_parts >= MOST_KEPT_PARTS && (rewritten + 1..whole.end).contains(&cursor.at) {
                self.committer.ledger.session.bookkeep("rollback to chunk; savepoint part").await?;
                (kept_parts, rewritten, self.chunk.was_rewritten) = (0, cursor.at, true);
                cursor.cuts.push(std::mem::take(&mut cursor.at));
            }
        }
        if self.has_savepoint {
            self.committer.ledger.session.bookkeep("release chunk").await?;
        }
        self.committer.begin().await
    }

    /// Tries a range, and moves the cursor past it or cuts it smaller. Returns whether rows were written.
    async fn write_part(&mut self, range: Range<usize>, cursor: &mut Cursor) -> Result<bool> {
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
            if fault.is_within(&ErrorClass::TIMEOUT) && self.committer.ledger.run.retry.wait(&fault, 1).is_some() {
                self.committer.ledger.run.mirror.count_retry(&fault);
                self.chunk.has_timed_out = true;
                self.set_savepoints().await?;
                cursor.cut(first..last + 1, None);
                return Ok(false);
            }
            // Writing the same rows again cannot cure `noRows`.
            let may_pass = is_whole && !fault.is_within(&ErrorClass::NO_ROWS);
            if may_pass && self.committer.ledger.run.pause_for_retry(&fault, failures).await {
                continue;
            }
            if self.committer.ledger.run.tries_of(&fault, failures) > 1 && !self.committer.skip.skips(&fault) {
                let suspect = fault.suspect_row;
                let fault = match suspect {
                    Some(record) => self.chunk.locate(record, fault),
                    None => self.chunk.locate(first, fault.at("in the chunk that starts here")),
                };
                return Err(exhausted(fault, failures));
            }
            self.set_savepoints().await?;
            cursor.cut(first..last + 1, fault.suspect_row);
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
            if !self.committer.ledger.run.pause_for_retry(&fault, failures).await {
                return self.reject(index, fault, failures);
            }
            if fault.is_within(&ErrorClass::NO_ROWS) || !self.chunk.is_live(index) {
                self.committer.begin().await?;
                let mut stages = self.committer.stages.lock().await;
                stages.redo(self.chunk, index, &mut self.committer.ledger.session).await?;
                if let State::Failed(_, fault) = &self.chunk.record(index).state {
                    failed = Some(fault.clone());
                }
            }
        }
        Ok(())
    }

    /// Writes the live records in a range. If one of them is at fault, it undoes the write and returns that fault.
    async fn try_write(&mut self, range: Range<usize>) -> Result<Option<Fault>> {
        self.committer.begin().await?;
        let Committer { ledger, writers, constraints, skip, .. } = &mut *self.committer;
        let keep = if self.has_savepoint { "release part; savepoint part" } else { "" };
        let written = async {
            writers.write(&mut ledger.session, self.chunk, range, true).await?;
            constraints.check_write(&mut ledger.session, keep).await
        };
        match written.await {
            // A savepoint would keep the locks of the chunk's earlier rows, which the other partition may want.
            Err(fault) if ledger.run.steps_aside(&fault) => Err(fault.with_reason(Reason::SqlError)),
            // It would keep the locks and the snapshot that another client is in conflict with, too.
            Err(fault) if self.has_savepoint && is_conflict(&fault) && !skip.skips(&fault) => {
                Err(fault.with_reason(Reason::SqlError))
            }
            Err(fault) if fault.is_of_record() => {
                match self.has_savepoint {
                    true => drop(ledger.session.bookkeep("rollback to part").await?),
                    false => ledger.rollback().await?,
                }
                Ok(Some(constraints.explain(fault)))
            }
            result => result.map(|()| None),
        }
    }

    async fn set_savepoints(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_savepoint, true) {
            self.committer.begin().await?;
            self.committer.ledger.session.bookkeep("savepoint chunk; savepoint part").await?;
        }
        Ok(())
    }

    /// Marks a record that has failed alone for all of its tries.
    fn reject(&mut self, index: usize, fault: Fault, failures: u32) -> Result<()> {
        let is_skipped = self.committer.skip.skips(&fault);
        if self.chunk.is_live(index) {
            self.chunk.set_state(index, State::Failed(SkipPhase::Write, fault.clone()));
        }
        self.skipped += 1;
        if !is_skipped {
            let tries = self.committer.ledger.run.tries_of(&fault, failures);
            return Err(exhausted(self.unskippable(index, fault), tries));
        }
        let has_details = self.chunk.record(index).family.heads.is_some();
        if has_details || self.skipped > self.budget() { self.judge() } else { Ok(()) }
    }

    /// Fails unless every bad record that is known so far may be skipped, within the limit.
    fn judge(&mut self) -> Result<()> {
        self.chunk.orphan(self.committer.ledger.checkpoint.skipped_parents.clone());
        self.skipped = 0;
        for (index, _, fault) in self.chunk.failures() {
            self.skipped += 1;
            if !self.committer.skip.skips(fault) {
                return Err(self.unskippable(index, fault.clone()));
            }
            if self.skipped > self.budget() {
                return Err(past_limit(self.chunk.locate(index, fault.clone()), self.committer.skip.limit()));
            }
        }
        Ok(())
    }

    fn budget(&self) -> u64 {
        self.committer.skip.limit().saturating_sub(self.committer.ledger.checkpoint.counters.skipped)
    }

    fn unskippable(&self, index: usize, fault: Fault) -> Fault {
        let remedy =
            fault.remedy.clone().unwrap_or("Mend the record or add its class to `skip.errors`, and restart".into());
        self.chunk.locate(index, fault).with_remedy(remedy)
    }
}

fn is_conflict(fault: &Fault) -> bool {
    fault.is_within(&ErrorClass::DEADLOCK) || fault.is_within(&ErrorClass::SERIALIZATION)
}

/// The failure of a step in which this fault is one skip too many.
pub(super) fn past_limit(fault: Fault, limit: u64) -> Fault {
    fault
        .at(format!("more than {limit} records are bad, the limit of skips"))
        .with_reason(Reason::SkipLimitExceeded)
        .with_remedy("`tranche skips` lists them. Mend the input or raise `skip.limit`, and restart")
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
