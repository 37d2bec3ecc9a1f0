//! The chunk step: read, process and write in chunks, with retry then skip. It knows no format and no table.

mod commit;
mod deliver;
mod feed;
mod order;
mod output;
mod parents;
mod records;
mod scan;
mod sift;
mod sizing;
mod stages;
mod totals;
mod writer_totals;

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

pub(crate) use output::{Output, Route};
pub(crate) use records::locate;
pub(crate) use totals::Assertion;
use tranche_model::{ErrorClass, Expr, Fault, Reason, Result};

use self::{commit::Committer, feed::Feed, sizing::Sizer, stages::Stages};
use crate::{
    contract::{FieldTypes, ItemProcessor, ItemReader, Resume, SkipPolicy},
    ledger::{Checkpoint, Ledger, Outcome},
    postgres::{Constraints, EarlyChecks},
};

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
    pub totals: Vec<(String, Expr)>,
    pub assertions: Vec<Assertion>,
    pub chunk_size: Option<usize>,
    pub is_atomic: bool,
    pub early_checks: EarlyChecks,
}

impl ChunkStep {
    /// Checks the assertions on totals that partitions have added up.
    pub(crate) fn check_totals(mut self, whole: &Checkpoint) -> Result<()> {
        totals::check(&mut self.assertions, whole)
    }

    /// Goes on from the ledger's checkpoint until the input ends, a stop is wanted or something fails.
    pub(crate) async fn run(self, ledger: &mut Ledger<'_>) -> Result<Outcome> {
        let run = ledger.run;
        let journal = ledger.journal(None).await?;
        let time_limit = ledger.transaction_timeout().await?;
        ledger.begin().await?;
        let (writers, routes) = output::open(self.outputs, ledger).await?;
        let (skip_writers, skip_routes) = output::open(self.skip_outputs, ledger).await?;
        let field_types: FieldTypes =
            writers.field_types(&routes).filter(|(field, _)| (self.is_untouched)(field)).collect();
        let constraints = Constraints::survey(&mut ledger.session, self.is_atomic.then_some(self.early_checks)).await?;
        ledger.rollback().await?;

        let (total_names, totals) = self.totals.into_iter().unzip();
        let stages = Stages::new(self.processors, routes, totals, run);
        let mut committer = Committer {
            writers,
            skip_writers,
            skip_stages: Stages::new(Vec::new(), skip_routes, Vec::new(), run),
            stages: Arc::new(tokio::sync::Mutex::new(stages)),
            skip: self.skip,
            total_names,
            assertions: self.assertions,
            is_atomic: self.is_atomic,
            constraints,
            usual_rejects: Vec::new(),
            uncommitted: Default::default(),
            ledger,
        };
        tokio::select! {
            biased;
            restored = committer.restore_writer_totals(self.new_reader, field_types.clone()) => restored?,
            () = run.lease.stopped() => return Ok(Outcome::Stopped),
        }
        // A finished partition reads on once, which tells whether its part of the input is still what it was.
        let mut is_recheck = committer.ledger.checkpoint.done && run.partition.is_some();
        if !committer.ledger.checkpoint.done || is_recheck {
            let (position, read) = (committer.ledger.checkpoint.reader.clone(), committer.ledger.next_ordinal());
            let resume = Resume { position, read, journal, field_types };
            let threads = run.partition.as_ref().map_or(1, |partition| partition.threads);
            let sizer = Arc::new(Sizer::new(self.chunk_size, run.largest_chunk.load(Ordering::Relaxed), threads));
            let mut feed = Feed::start(self.reader, resume, Arc::clone(&committer.stages), Arc::clone(&sizer));
            while !committer.ledger.checkpoint.done || is_recheck {
                let mut chunk = tokio::select! {
                    biased;
                    () = run.lease.stopped() => return Ok(Outcome::Stopped),
                    chunk = feed.next() => chunk?,
                };
                if std::mem::take(&mut is_recheck) && chunk.len() == 0 {
                    break;
                }
                let started = Instant::now();
                if let Err(fault) = committer.commit(&mut chunk).await {
                    let may_shrink = chunk.len() > 1 && !committer.is_atomic && run.retry.wait(&fault, 1).is_some();
                    if may_shrink && took_too_long(&fault, started.elapsed(), time_limit) {
                        run.largest_chunk.store(chunk.len() / 2, Ordering::Relaxed);
                    }
                    return Err(fault);
                }
                sizer.observe(&chunk, started.elapsed());
                feed.recycle(chunk);
            }
        }
        committer.writers.finish().await?;
        committer.skip_writers.finish().await?;
        Ok(Outcome::Completed)
    }
}

/// Whether the server gave a chunk's transaction up for its length. It closes the connection for that, and a client that
/// is sending rows may never read why.
fn took_too_long(fault: &Fault, elapsed: Duration, limit: Option<Duration>) -> bool {
    let is_past_limit = fault.is_within(&ErrorClass::CONNECTION) && limit.is_some_and(|limit| elapsed >= limit);
    is_past_limit || (fault.is_within(&ErrorClass::TIMEOUT) && fault.reason == Reason::SqlError)
}
