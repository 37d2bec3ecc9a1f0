//! Sends records to the writers outside the transaction, such as a program that calls a service.

use std::fmt::Write;

use tranche_model::{Fault, Result};

use super::{records::Chunk, transaction::ChunkTransaction, writers::Writers};
use crate::{
    contract::{Encoded, SkipPhase, State},
    engine::{
        Savepoint,
        SavepointCommand::{Release, RollBackTo, Set},
        StepRun,
        retry::give_up,
    },
    failpoint::failpoint,
};

/// A record that a writer has rejected in all of its tries.
pub(super) struct Rejection {
    pub record: usize,
    pub fault: Fault,
    pub tries: u32,
}

/// What idempotency keys are made of.
pub(super) struct Keys<'a> {
    /// It tells a step's writers from those of its skips.
    pub list: &'static str,
    /// The ordinal and the text of the record at an index.
    pub record: &'a dyn Fn(usize) -> (u64, &'a [u8]),
}

/// One chunk's rounds of writing to the tables and sending what they have taken.
pub(super) struct Delivery {
    is_sent: Vec<bool>,
    /// The records that were live when the round began.
    candidates: Vec<usize>,
    has_savepoint: bool,
}

impl Delivery {
    pub(super) fn new(chunk: &Chunk) -> Self {
        Self { is_sent: vec![false; chunk.len()], candidates: Vec::new(), has_savepoint: false }
    }

    pub(super) async fn begin_round(
        &mut self,
        transaction: &mut ChunkTransaction<'_, '_>,
        chunk: &Chunk,
    ) -> Result<()> {
        (self.candidates, self.has_savepoint) = (chunk.live(0..chunk.len()).collect(), transaction.spans_chunks());
        if self.has_savepoint {
            transaction.begin().await?;
            transaction.store.target.savepoints(&[Set(Savepoint::Delivery)]).await?;
        }
        Ok(())
    }

    /// Sends the live records that have not been sent. If any is rejected, it undoes the round and returns false.
    pub(super) async fn send(&mut self, transaction: &mut ChunkTransaction<'_, '_>, chunk: &mut Chunk) -> Result<bool> {
        let ChunkTransaction { store, writers, skip, .. } = transaction;
        let is_due = |(record, is_sent): (usize, &mut bool)| chunk.is_live(record) && !std::mem::replace(is_sent, true);
        let is_due = self.is_sent.iter_mut().enumerate().map(is_due).collect();
        let keys =
            Keys { list: "w", record: &|record| (chunk.records.ordinal(record), chunk.records.origin(record).raw) };
        let rejections = send(writers, chunk, is_due, keys, store.run).await?;
        let undo = [RollBackTo(Savepoint::Delivery), Release(Savepoint::Delivery)];
        match (self.has_savepoint, rejections.is_empty()) {
            (false, true) => return Ok(true),
            (true, true) => return store.target.savepoints(&undo[1..]).await.map(|()| true),
            (false, false) => store.rollback().await?,
            (true, false) => store.target.savepoints(&undo).await?,
        }
        // A table may have refused a record only as the duplicate of one that is now gone.
        self.candidates.iter().for_each(|&record| chunk.set_state(record, State::Live));
        for Rejection { record, fault, .. } in &rejections {
            chunk.set_state(*record, State::Failed(SkipPhase::Write, fault.clone()));
        }
        match rejections.into_iter().find(|rejection| rejection.tries > 1 && !skip.skips(&rejection.fault)) {
            Some(Rejection { record, fault, tries }) => Err(give_up(chunk.locate(record, fault), tries)),
            None => Ok(false),
        }
    }
}

/// Gives the records that are due to each external writer in turn, and again those rows whose errors are retried. A
/// rejected record is due no longer.
pub(super) async fn send(
    writers: &mut Writers,
    chunk: &Chunk,
    mut is_due: Vec<bool>,
    keys: Keys<'_>,
    run: &StepRun,
) -> Result<Vec<Rejection>> {
    let mut rejections = Vec::new();
    for (number, writer, taken) in writers.external() {
        let all = &chunk.output.rows[number];
        let mut pending: Vec<_> = (0..all.len()).filter(|&row| is_due[all.record_of(row)]).collect();
        let mut tries = 0;
        while !pending.is_empty() {
            tries += 1;
            let mut rows = Encoded::default();
            for &row in &pending {
                let ((ordinal, raw), mut key) = ((keys.record)(all.record_of(row)), String::new());
                run.context.write_record_key(ordinal, raw, &mut key);
                let _ = write!(key, "-{}{number}-{}", keys.list, all.place_in_record(row));
                rows.push_with_key(all, row, key);
            }
            run.repository.confirm().await?;
            let written = writer.send(&rows).await?;
            failpoint("after-delivery");

            let mut is_taken = vec![true; rows.len()];
            written.ignored.iter().for_each(|&row| is_taken[row] = false);
            let (mut again, mut longest) = (Vec::new(), None);
            for (row, fault) in written.rejected {
                let record = rows.record_of(row);
                is_taken[row] = false;
                if !fault.is_of_record() {
                    return Err(chunk.locate(record, fault));
                } else if let Some(wait) = run.retries.allow(&fault, tries) {
                    again.push(pending[row]);
                    longest = longest.max(Some(wait));
                } else if std::mem::take(&mut is_due[record]) {
                    rejections.push(Rejection { record, tries: run.retries.tries(&fault, tries), fault });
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
