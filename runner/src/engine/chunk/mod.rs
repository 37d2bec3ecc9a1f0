//! The chunk step: one thread reads, processes and encodes a chunk while the chunk before it is committed.

mod commit;
mod early_write;
mod external;
mod order;
mod overlap;
mod pace;
mod parents;
mod pipeline;
mod precheck;
mod read_ahead;
mod records;
mod route;
mod scan;
mod sizing;
mod skip_writers;
mod totals;
mod transaction;
mod writer_totals;
mod writers;

use std::{sync::Arc, time::Duration};

pub(super) use overlap::OverlapPause;
pub(crate) use pace::Pace;
pub(crate) use records::locate;
pub(crate) use route::Route;
use tokio::sync::Mutex;
pub(crate) use totals::Assertion;
use tranche_model::{ErrorClass, Fault, FaultScope, Result, Scope, TotalExpr};
pub(crate) use writers::Output;

use self::{
    commit::Committer,
    overlap::{NextChunk, Overlap},
    pipeline::Pipeline,
    read_ahead::ReadAhead,
    sizing::ChunkSizer,
    skip_writers::SkipWriters,
    totals::Totals,
    writers::Writers,
};
use super::{Checkpoint, CheckpointStore, Outcome, journal};
use crate::contract::{FieldTypes, ItemProcessor, ItemReader, Resume, SkipPolicy};

/// The parts of a chunk step, not yet opened.
pub(crate) struct ChunkStep {
    pub reader: Box<dyn ItemReader>,
    pub new_reader: writer_totals::NewReader,
    pub processors: Vec<Box<dyn ItemProcessor>>,
    pub outputs: Vec<Output>,
    pub skip_outputs: Vec<Output>,
    /// Whether a field reaches the writers as it was read, so that it may take its type from them.
    pub is_untouched: Box<dyn Fn(&str) -> bool + Send + Sync>,
    pub skip: Arc<dyn SkipPolicy>,
    pub totals: Vec<(String, TotalExpr)>,
    pub assertions: Vec<Assertion>,
    pub chunk_size: Option<usize>,
    pub pace: Option<Pace>,
    pub sessions: Option<usize>,
    pub is_atomic: bool,
}

impl ChunkStep {
    /// Checks the assertions on totals that partitions have added up.
    pub(crate) fn check_totals(self, whole: &Checkpoint, scope: &Scope) -> Result<()> {
        Totals::new(&self.totals, self.assertions, scope).check(whole)
    }

    /// Goes on from the store's checkpoint until the input ends, a stop is wanted or something fails.
    pub(crate) async fn run(self, store: &mut CheckpointStore<'_>) -> Result<Outcome> {
        let run = store.run;
        let journal = journal::read(store, None).await?;
        store.begin().await?;
        let (writers, routes) = Writers::open(self.outputs, store).await?;
        let skip_writers = SkipWriters::open(self.skip_outputs, store).await?;
        let time_limit = store.prepare(self.is_atomic).await?;

        let field_types: FieldTypes = writers.field_types().filter(|(field, _)| (self.is_untouched)(field)).collect();
        let totals = Totals::new(&self.totals, self.assertions, &run.context.scope);
        let terms = self.totals.into_iter().map(|(_, term)| term).collect();
        let pipeline = Arc::new(Mutex::new(Pipeline::new(self.processors, routes, terms, run.retries.clone())));
        let recount = writer_totals::Recount {
            reader: self.new_reader,
            field_types: field_types.clone(),
            pipeline: pipeline.clone(),
        };
        tokio::select! {
            biased;
            restored = recount.fill_in(&mut store.checkpoint, &writers, &totals) => restored?,
            () = run.repository.stopped() => return Ok(Outcome::Stopped),
        }

        let resume =
            Resume { position: store.checkpoint.reader.clone(), read: store.next_ordinal(), journal, field_types };
        // A finished partition reads on once, which tells whether its part of the input is still what it was.
        let (was_done, is_partition) = (store.checkpoint.done, run.partition.is_some());
        let mut committer =
            Committer::new(store, writers, skip_writers, pipeline.clone(), self.skip, totals, self.is_atomic);
        if !was_done || is_partition {
            let sizer =
                Arc::new(ChunkSizer::new(self.chunk_size, run.adjustments.largest_chunk.get()).paced(self.pace));
            let mut chunks = ReadAhead::start(self.reader, resume, pipeline, Arc::clone(&sizer));
            let mut overlap = Overlap::new(run, self.sessions);
            loop {
                let Some(NextChunk { mut chunk, early, started }) = overlap.next(&mut chunks, &mut committer).await?
                else {
                    return Ok(Outcome::Stopped);
                };
                if committer.is_done() && chunk.len() == 0 {
                    break;
                }
                if let Err(fault) = overlap.beside_commit(committer.commit(&mut chunk, early)).await {
                    let may_shrink =
                        chunk.len() > 1 && !self.is_atomic && took_too_long(&fault, started.elapsed(), time_limit);
                    if may_shrink && run.retries.allow(&fault, 1).is_some() {
                        run.adjustments.largest_chunk.set(Some(chunk.len() / 2));
                        run.adjustments.is_retry_free.set(true);
                    }
                    return Err(fault);
                }
                if chunk.is_last {
                    break;
                }
                sizer.observe(&chunk, started.elapsed());
                chunks.recycle(chunk);
            }
        }
        committer.publish().await.map(|()| Outcome::Completed)
    }
}

/// Whether the server gave a chunk's transaction up for its length. It closes the connection for that, and a client that
/// is sending rows may never read why.
fn took_too_long(fault: &Fault, elapsed: Duration, limit: Option<Duration>) -> bool {
    let is_past_limit = fault.is_within(&ErrorClass::CONNECTION) && limit.is_some_and(|limit| elapsed >= limit);
    fault.scope == FaultScope::Chunk && (is_past_limit || fault.is_within(&ErrorClass::TIMEOUT))
}
