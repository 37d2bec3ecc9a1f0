//! One try at a chunk's rows, on a connection of its own, before the chunks ahead of it have committed.

use std::{rc::Rc, sync::Arc, time::Instant};

use tokio::sync::Mutex;
use tranche_model::{ErrorClass, Fault, Result};

use super::{
    records::Chunk,
    writers::{mark_taken, watched},
};
use crate::{
    contract::OverlappingWriter,
    engine::{BeginMode, Checkpoint, StepRun, Target},
    failpoint::failpoint,
};

/// How a chunk is to be written early.
pub(super) struct EarlyPlan {
    /// Each with its index among the step's writers.
    pub writers: Vec<(usize, Arc<dyn OverlappingWriter>)>,
    /// The classes to precheck the rows for.
    pub classes: Vec<ErrorClass>,
}

/// A try that has ended. Its transaction is neither committed nor rolled back.
pub(super) struct EarlyWrite {
    pub chunk: Chunk,
    pub target: Box<dyn Target>,
    pub started: Instant,
    /// The transaction's id and what became of the rows, unless a writer gave up.
    pub result: Result<Option<(u32, EarlyRows)>>,
}

/// What the writers have made of a chunk's records.
#[derive(Default)]
pub(super) struct EarlyRows {
    /// A writer's index, and for each record whether it has a row of it.
    pub taken: Vec<(usize, Vec<bool>)>,
    pub rejects: Vec<(usize, Fault)>,
}

impl EarlyPlan {
    /// Transactions begin in the order in which they ask for `begin_order`. A pooler with one connection to spare would
    /// otherwise give it to a chunk that cannot commit yet.
    pub(super) async fn write(
        self,
        chunk: Chunk,
        mut target: Box<dyn Target>,
        run: &StepRun,
        begin_order: Rc<Mutex<()>>,
    ) -> EarlyWrite {
        let started = Instant::now();
        let result = async {
            let turn = begin_order.lock().await;
            run.repository.confirm().await?;
            let xid = target.begin(BeginMode::Overlapping).await?;
            drop(turn);
            let rows = self.write_rows(&chunk, &mut *target, run).await?;
            failpoint("after-early-write");
            Ok(rows.map(|rows| (xid, rows)))
        };
        EarlyWrite { result: result.await, chunk, target, started }
    }

    async fn write_rows(&self, chunk: &Chunk, target: &mut dyn Target, run: &StepRun) -> Result<Option<EarlyRows>> {
        let mut early = EarlyRows::default();
        for (index, writer) in &self.writers {
            let rows = chunk.live_rows(*index, 0..chunk.len());
            if rows.is_empty() {
                continue;
            }
            let written = watched(target.watchdog(), writer.write(target.transaction(), &rows, &self.classes)).await?;
            let Some(written) = written else { return Ok(None) };
            let mut taken = vec![false; chunk.len()];
            mark_taken(&mut taken, &rows, written.ignored);
            early.taken.push((*index, taken));
            early.rejects.extend(written.rejected.into_iter().map(|(row, fault)| (rows.record_of(row), fault)));
        }
        Ok(Some(early).filter(|early| !early.rejects.iter().any(|(_, fault)| run.retries.covers(fault))))
    }
}

impl EarlyWrite {
    /// The transaction's id and its rows, if they are what a write after this `checkpoint` would have given. They are not
    /// if they include the details of a parent that an earlier chunk has skipped.
    pub(super) fn take_rows(&mut self, checkpoint: &Checkpoint) -> Option<(u32, EarlyRows)> {
        let bad = self.chunk.counts.bad;
        self.chunk.fail_orphans(checkpoint.skipped_parents.clone());
        self.result.as_mut().ok()?.take().filter(|_| self.chunk.counts.bad == bad)
    }
}
