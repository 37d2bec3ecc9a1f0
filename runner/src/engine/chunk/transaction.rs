//! Tries to write a chunk's records to the tables, undoes a try that fails, and holds bad records to the skip policy.

use std::{ops::Range, sync::Arc};

use tranche_model::{ErrorClass, Fault, FaultScope, Reason, Result};

use super::{early_write::EarlyRows, records::Chunk, writers::Writers};
use crate::{
    contract::{SkipPhase, SkipPolicy, State},
    engine::{
        CheckpointStore,
        Savepoint::{self, Write},
        SavepointCommand::RollBackTo,
        SavepointCommand::{Release, Set},
    },
};

pub(super) struct ChunkTransaction<'a, 'run> {
    pub store: &'a mut CheckpointStore<'run>,
    pub writers: Writers,
    pub skip: Arc<dyn SkipPolicy>,
    pub is_atomic: bool,
    /// Whether a failed write is undone by a savepoint, and not by rolling the transaction back.
    has_savepoints: bool,
}

impl<'a, 'run> ChunkTransaction<'a, 'run> {
    pub(super) fn new(
        store: &'a mut CheckpointStore<'run>,
        writers: Writers,
        skip: Arc<dyn SkipPolicy>,
        is_atomic: bool,
    ) -> Self {
        Self { store, writers, skip, is_atomic, has_savepoints: false }
    }

    /// Whether a rollback would, or may later, undo more than the chunk in hand.
    pub(super) fn spans_chunks(&self) -> bool {
        self.is_atomic || self.store.is_in_transaction()
    }

    /// Begins the transaction, unless it is open.
    pub(super) async fn begin(&mut self) -> Result<()> {
        if !self.store.is_in_transaction() {
            self.store.begin().await?;
            self.writers.verify(&mut *self.store.target).await?;
        }
        Ok(())
    }

    /// Comes before a chunk's writes.
    pub(super) async fn start(&mut self, chunk: &mut Chunk) -> Result<()> {
        self.check_skips(chunk)?;
        if self.spans_chunks() { self.set_savepoints().await } else { Ok(()) }
    }

    /// Comes after them, and leaves the transaction open.
    pub(super) async fn end(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_savepoints) {
            self.store.target.savepoints(&[Release(Savepoint::Chunk)]).await?;
        }
        self.begin().await
    }

    /// Does the rest for a chunk whose rows are in the open transaction already.
    pub(super) async fn accept_early_write(&mut self, chunk: &mut Chunk, rows: EarlyRows) -> Result<()> {
        self.check_skips(chunk)?;
        // No later chunk would notice a loss since this one began.
        if chunk.is_last {
            self.store.target.forget_what_begin_saw();
        }
        self.writers.verify(&mut *self.store.target).await?;
        self.writers.set_taken(rows.taken);
        self.reject(chunk, rows.rejects)
    }

    /// Marks the records that a precheck has rejected, and fails unless they may be skipped.
    pub(super) fn reject(&self, chunk: &mut Chunk, rejects: Vec<(usize, Fault)>) -> Result<()> {
        for (record, fault) in rejects {
            chunk.set_state(record, State::Failed(SkipPhase::Write, fault));
        }
        self.check_skips(chunk).map(drop)
    }

    /// From now on, a write that fails leaves the chunk's earlier ones.
    pub(super) async fn set_savepoints(&mut self) -> Result<()> {
        if !std::mem::replace(&mut self.has_savepoints, true) {
            self.begin().await?;
            self.store.target.savepoints(&[Set(Savepoint::Chunk), Set(Write)]).await?;
        }
        Ok(())
    }

    /// Undoes all of the chunk's writes. It needs the savepoints.
    pub(super) async fn undo_chunk(&mut self) -> Result<()> {
        self.store.target.savepoints(&[RollBackTo(Savepoint::Chunk), Set(Write)]).await
    }

    pub(super) async fn undo_write(&mut self) -> Result<()> {
        match self.has_savepoints {
            true => self.store.target.savepoints(&[RollBackTo(Write)]).await,
            false => self.store.rollback().await,
        }
    }

    /// Writes the live records in a range. If one of them is at fault, it undoes the write and returns that fault.
    pub(super) async fn try_write(&mut self, chunk: &Chunk, range: Range<usize>) -> Result<Option<Fault>> {
        self.begin().await?;
        let target = &mut *self.store.target;
        let keep = if self.has_savepoints { &[Release(Write), Set(Write)][..] } else { &[] };
        let written = match self.writers.write_tables(target, chunk, range).await {
            Ok(()) => target.check_write(keep).await,
            failed => failed,
        };
        match written {
            Err(fault) if self.needs_new_transaction(&fault) => Err(fault.with_scope(FaultScope::Chunk)),
            Err(fault) if fault.is_of_record() => {
                self.undo_write().await?;
                Ok(Some(self.store.target.explain(fault)))
            }
            result => result.map(|()| None),
        }
    }

    /// A savepoint would keep the locks of the chunk's earlier rows, which the other side of a conflict may want.
    fn needs_new_transaction(&self, fault: &Fault) -> bool {
        let (run, is_deadlock) = (self.store.run, fault.is_within(&ErrorClass::DEADLOCK));
        // After its first deadlock, a partition writes its chunk again while no other one does.
        if is_deadlock && run.partition.is_some() && !run.adjustments.is_exclusive.replace(true) {
            return true;
        }
        self.has_savepoints && (is_deadlock || fault.is_within(&ErrorClass::SERIALIZATION)) && !self.skip.skips(fault)
    }

    /// Fails unless every bad record that is known so far may be skipped, within the limit. Returns how many more may be.
    pub(super) fn check_skips(&self, chunk: &mut Chunk) -> Result<u64> {
        chunk.fail_orphans(self.store.checkpoint.skipped_parents.clone());
        let mut room = self.skip.limit().saturating_sub(self.store.checkpoint.counters.skipped);
        for (index, _, fault) in chunk.failures() {
            if !self.skip.skips(fault) {
                return Err(unskippable(chunk, index, fault.clone()));
            }
            room =
                room.checked_sub(1).ok_or_else(|| past_limit(chunk.locate(index, fault.clone()), self.skip.limit()))?;
        }
        Ok(room)
    }
}

/// The failure of a step that does not skip this bad record.
pub(super) fn unskippable(chunk: &Chunk, index: usize, fault: Fault) -> Fault {
    // The server's words end in the text that it could not read, as in `invalid input syntax for type inet: "N/A"`.
    let text = fault.detail.as_ref().map(|detail| detail.split('"').nth(1).unwrap_or(detail));
    let is_of_value = fault.is_within(&ErrorClass::DATA) || fault.is_within(&ErrorClass::PARSE_VALUE);
    let usual = match is_of_value && text.is_some_and(tranche_model::looks_like_null) {
        true => tranche_model::NULL_REMEDY,
        false => "Fix the record or add its class to `skip.errors`, and restart",
    };
    let remedy = fault.remedy.clone().unwrap_or(usual.into());
    chunk.locate(index, fault).with_remedy(remedy).with_scope(FaultScope::Step)
}

/// The failure of a step in which this fault is one skip too many.
pub(super) fn past_limit(fault: Fault, limit: u64) -> Fault {
    fault
        .at(format!("more than {limit} records are bad, the limit of skips"))
        .with_reason(Reason::SkipLimitExceeded)
        .with_scope(FaultScope::Step)
        .with_remedy("`tranche skips` lists them. Fix the input or raise `skip.limit`, and restart")
}
