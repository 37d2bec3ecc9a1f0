//! Writers outside the transaction that may reject a row, such as a program that calls a service.
//!
//! They get only records that the tables have taken. If they reject one, the tables' writes are undone and made again
//! without it, and no record is sent twice for that.

use std::fmt::Write;

use tranche_model::{Fault, Result};

use super::{commit::Committer, output::Writers, records::Chunk, scan::Scan};
use crate::{
    contract::{Encoded, SkipPhase, State},
    failpoint::failpoint,
    ledger::{StepRun, exhausted},
    postgres::Session,
};

/// A record that a writer has rejected in all of its tries.
pub(super) struct Rejection {
    pub record: usize,
    pub fault: Fault,
    pub tries: u32,
}

impl Committer<'_, '_> {
    /// Gives a chunk to every writer that can find a record bad, and leaves the transaction open.
    pub(super) async fn write_and_judge(&mut self, chunk: &mut Chunk) -> Result<()> {
        if !self.writers.may_reject() {
            return Scan::new(self, chunk).run().await;
        }
        let (run, mut is_sent) = (self.ledger.run, vec![false; chunk.len()]);
        loop {
            let candidates: Vec<_> = chunk.live(0..chunk.len()).collect();
            if self.is_atomic {
                self.begin().await?;
                self.ledger.session.bookkeep("savepoint delivery").await?;
            }
            Scan::new(self, chunk).run().await?;
            let mut is_due: Vec<_> = (0..chunk.len()).map(|record| chunk.is_live(record) && !is_sent[record]).collect();
            is_sent.iter_mut().zip(&is_due).for_each(|(is_sent, is_due)| *is_sent |= is_due);
            let place = |record| (chunk.log.ordinal(record), chunk.log.origin(record).raw);
            let rejections =
                self.writers.deliver(&mut self.ledger.session, chunk, &mut is_due, ("w", place), run).await?;
            match (self.is_atomic, rejections.is_empty()) {
                (false, true) => return Ok(()),
                (true, true) => return self.ledger.session.bookkeep("release delivery").await.map(drop),
                (false, false) => self.ledger.rollback().await?,
                (true, false) => drop(self.ledger.session.bookkeep("rollback to delivery; release delivery").await?),
            }
            // A table may have refused a record only as the duplicate of one that is now gone.
            candidates.into_iter().for_each(|record| chunk.set_state(record, State::Live));
            for Rejection { record, fault, .. } in &rejections {
                chunk.set_state(*record, State::Failed(SkipPhase::Write, fault.clone()));
            }
            if let Some(last) = rejections.into_iter().find(|bad| bad.tries > 1 && !self.skip.skips(&bad.fault)) {
                return Err(exhausted(chunk.locate(last.record, last.fault), last.tries));
            }
        }
    }
}

impl Writers {
    fn may_reject(&self) -> bool {
        self.writers.iter().any(|(_, writer)| writer.may_reject())
    }

    /// Gives the records that are due to each such writer in turn, and again those rows whose errors are retried. A
    /// rejected record is due no longer. A key is made of the mark of this `list` of writers, and of the ordinal and
    /// text that `place` gives for the record.
    pub(super) async fn deliver<'a>(
        &mut self,
        session: &mut Session,
        chunk: &Chunk,
        is_due: &mut [bool],
        (list, place): (&str, impl Fn(usize) -> (u64, &'a [u8])),
        run: &StepRun,
    ) -> Result<Vec<Rejection>> {
        let mut rejections = Vec::new();
        let writers = self.writers.iter_mut().zip(&chunk.products.rows).zip(&mut self.taken).enumerate();
        for (number, (((_, writer), all), taken)) in writers.filter(|(_, (((_, writer), _), _))| writer.may_reject()) {
            let mut pending: Vec<_> = (0..all.len()).filter(|&row| is_due[all.record_of(row)]).collect();
            for tries in 1.. {
                if pending.is_empty() {
                    break;
                }
                let mut rows = Encoded::default();
                for &row in &pending {
                    let ((ordinal, raw), mut key) = (place(all.record_of(row)), String::new());
                    run.context.write_record_key(ordinal, raw, &mut key);
                    let _ = write!(key, "-{list}{number}-{}", all.place_in_record(row));
                    rows.push_with_key(all, row, key);
                }
                run.lease.confirm().await?;
                let written = writer.write(session, &rows).await?;
                failpoint("after-delivery");

                let mut is_taken = vec![true; rows.len()];
                written.ignored.iter().for_each(|&row| is_taken[row] = false);
                let (mut again, mut longest) = (Vec::new(), None);
                for (row, fault) in written.rejected {
                    let record = rows.record_of(row);
                    is_taken[row] = false;
                    match run.retry.wait(&fault, tries) {
                        _ if !fault.is_of_record() => return Err(chunk.locate(record, fault)),
                        Some(wait) => {
                            run.mirror.count_retry(&fault);
                            again.push(pending[row]);
                            longest = longest.max(Some(wait));
                        }
                        None if std::mem::take(&mut is_due[record]) => {
                            rejections.push(Rejection { record, tries: run.tries_of(&fault, tries), fault })
                        }
                        None => {}
                    }
                }
                (0..rows.len()).for_each(|row| taken[rows.record_of(row)] |= is_taken[row]);
                again.retain(|&row| is_due[all.record_of(row)]);
                again.sort_unstable();
                pending = again;
                if let Some(wait) = longest {
                    tokio::time::sleep(wait).await;
                }
            }
        }
        Ok(rejections)
    }
}
