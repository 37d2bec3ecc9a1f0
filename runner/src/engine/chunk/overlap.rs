//! Writes the next chunk on another connection while this one is written, since one server process is the limit.
//!
//! Chunks still commit one by one, in order. If an early write fails, it and all later ones are rolled back, and the
//! step goes on with one connection for a while. So retry, skip and the scan never meet an overlap.

use std::{
    cell::Cell,
    collections::VecDeque,
    future::poll_fn,
    pin::Pin,
    rc::Rc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use futures::{
    FutureExt, StreamExt,
    future::{LocalBoxFuture, MaybeDone, maybe_done},
    stream::FuturesUnordered,
};
use tokio::sync::Mutex;
use tranche_model::{ErrorClass, Fault, FaultScope, Result};

use super::{
    commit::Committer,
    early_write::{EarlyRows, EarlyWrite},
    read_ahead::ReadAhead,
    records::Chunk,
};
use crate::engine::{StepRun, Target};

const DEFAULT_SESSIONS: usize = 2;
/// By default, a step asks for a second connection once it has read so many records, or a chunk has so many bytes.
const LEAST_RECORDS: u64 = 5_000;
const LEAST_BYTES: usize = 1 << 20;
/// How long a commit may take while later chunks hold connections and locks.
const STALL: Duration = Duration::from_secs(1);

/// A chunk whose turn it is to commit.
pub(super) struct NextChunk {
    pub chunk: Chunk,
    /// If its rows are in the store's open transaction already.
    pub early: Option<EarlyRows>,
    pub started: Instant,
}

pub(super) struct Overlap<'run> {
    run: &'run StepRun,
    /// The step's `sessions`.
    sessions: Option<usize>,
    has_asked_for_connections: bool,
    connecting: FuturesUnordered<LocalBoxFuture<'static, Option<Box<dyn Target>>>>,
    idle: Vec<Box<dyn Target>>,
    /// The chunks that have begun, in order.
    writing: VecDeque<MaybeDone<LocalBoxFuture<'run, EarlyWrite>>>,
    /// What the reader has given after those.
    waiting: VecDeque<Result<Chunk>>,
    /// Whether the first of them must wait until all before it have committed.
    is_held_back: bool,
    is_input_over: bool,
    begin_order: Rc<Mutex<()>>,
}

impl<'run> Overlap<'run> {
    pub(super) fn new(run: &'run StepRun, sessions: Option<usize>) -> Self {
        Self {
            run,
            // Partitions are the step's sessions.
            sessions: if run.partition.is_some() { Some(1) } else { sessions },
            has_asked_for_connections: false,
            connecting: FuturesUnordered::new(),
            idle: Vec::new(),
            writing: VecDeque::new(),
            waiting: VecDeque::new(),
            is_held_back: false,
            is_input_over: false,
            begin_order: Rc::default(),
        }
    }

    /// `None` if a stop is wanted. The store then has a connection again, as it has with a chunk.
    pub(super) async fn next(
        &mut self,
        chunks: &mut ReadAhead,
        committer: &mut Committer<'_, 'run>,
    ) -> Result<Option<NextChunk>> {
        let repository = &self.run.repository;
        loop {
            while !repository.is_stopping() && self.start_next(chunks, committer) {}
            let is_writing = !self.writing.is_empty();
            if !is_writing {
                let slot = &mut committer.store().target.0;
                *slot = slot.take().or_else(|| self.idle.pop());
                if repository.is_stopping() {
                    return Ok(None);
                }
                if let Some(chunk) = self.waiting.pop_front() {
                    self.run.adjustments.overlap.count_lone_chunk();
                    return Ok(Some(NextChunk { chunk: chunk?, early: None, started: Instant::now() }));
                }
            }
            let wants_chunk = self.waiting.is_empty() && !self.is_input_over;
            tokio::select! {
                biased;
                () = repository.stopped(), if !is_writing => {}
                chunk = chunks.next(), if wants_chunk => {
                    self.is_input_over = chunk.as_ref().map_or(true, |chunk| chunk.is_last);
                    self.waiting.push_back(chunk);
                }
                written = poll_fn(|context| self.poll_first(context)) => {
                    let Some(write) = written else { continue };
                    if let Some(next) = self.accept(write, committer).await? {
                        return Ok(Some(next));
                    }
                }
            }
        }
    }

    /// Awaits a chunk's commit while the later writes go on. If it stalls they are rolled back, as it may be waiting for
    /// them: a pooler that the repository shares may have no other connection to give.
    pub(super) async fn beside_commit(&mut self, commit: impl Future<Output = Result<()>>) -> Result<()> {
        let mut commit = std::pin::pin!(commit);
        if let Ok(result) = tokio::time::timeout(STALL, self.beside(&mut commit)).await {
            return result;
        }
        let (committed, rolled_back) = tokio::join!(commit, self.roll_back(None));
        committed.and(rolled_back)
    }

    async fn beside<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        poll_fn(|context| {
            let result = work.as_mut().poll(context);
            self.poll_all(context);
            result
        })
        .await
    }

    /// Starts to write the first chunk that waits, if it may and a connection is free.
    fn start_next(&mut self, chunks: &ReadAhead, committer: &mut Committer<'_, 'run>) -> bool {
        self.is_held_back &= !self.writing.is_empty();
        let Some(Ok(chunk)) = self.waiting.front_mut().filter(|_| !self.is_held_back) else { return false };
        let store = committer.store();
        let (own, sessions) = (usize::from(store.target.0.is_some()), self.sessions.unwrap_or(DEFAULT_SESSIONS));
        let connections = match self.has_asked_for_connections {
            true => own + self.idle.len() + self.writing.len() + self.connecting.len(),
            false => sessions,
        };
        let is_large =
            store.checkpoint.counters.read + chunk.len() as u64 >= LEAST_RECORDS || chunk.size() >= LEAST_BYTES;
        let helps = (is_large || self.sessions.is_some()) && !chunk.is_last || !self.writing.is_empty();
        if connections < 2 || own + self.idle.len() == 0 || !helps || self.run.adjustments.overlap.is_paused() {
            return false;
        }
        let Some(plan) = committer.plan_early_write(chunk, self.writing.len()) else {
            self.is_held_back = true;
            return false;
        };
        let target = committer.store().target.0.take().or_else(|| self.idle.pop()).expect("a connection is free");
        if !std::mem::replace(&mut self.has_asked_for_connections, true) {
            self.connecting.extend((1..sessions).map(|_| target.connect_again(self.sessions.is_none())));
            chunks.add_chunks(sessions - 1);
        }
        let Some(Ok(chunk)) = self.waiting.pop_front() else { unreachable!("it was there a moment ago") };
        self.writing.push_back(maybe_done(plan.write(chunk, target, self.run, self.begin_order.clone()).boxed_local()));
        true
    }

    /// Hands the first early write to the store, or else rolls all of them back.
    async fn accept(
        &mut self,
        mut write: EarlyWrite,
        committer: &mut Committer<'_, 'run>,
    ) -> Result<Option<NextChunk>> {
        let store = committer.store();
        if let Some((xid, early)) = write.take_rows(&store.checkpoint) {
            self.idle.extend(store.adopt(write.target, xid));
            self.run.adjustments.overlap.count_success();
            return Ok(Some(NextChunk { chunk: write.chunk, early: Some(early), started: write.started }));
        }
        self.roll_back(Some(write)).await.map(|()| None)
    }

    /// Rolls back the early write that has `failed` and all that have begun, and has their chunks wait again.
    async fn roll_back(&mut self, mut failed: Option<EarlyWrite>) -> Result<()> {
        let mut place = 0;
        while failed.is_some() || !self.writing.is_empty() {
            self.run.adjustments.overlap.pause();
            let Some(mut write) = failed.take() else {
                failed = poll_fn(|context| self.poll_first(context)).await;
                continue;
            };
            let rolled_back = match write.result {
                Err(fault) if fault.is_within(&ErrorClass::CONNECTION) => Err(fault),
                _ => self.beside(write.target.rollback()).await,
            };
            rolled_back.map_err(|fault| retry_alone(self.run, fault))?;
            self.idle.push(write.target);
            self.waiting.insert(place, Ok(write.chunk));
            place += 1;
        }
        Ok(())
    }

    /// Is ready with the first early write once that has ended, or with `None` when a connection has opened.
    fn poll_first(&mut self, context: &mut Context<'_>) -> Poll<Option<EarlyWrite>> {
        if self.poll_all(context) {
            return Poll::Ready(None);
        }
        match self.writing.front_mut().and_then(|first| Pin::new(first).take_output()) {
            Some(write) => Poll::Ready(self.writing.pop_front().and(Some(write))),
            None => Poll::Pending,
        }
    }

    /// Returns whether a connection has opened.
    fn poll_all(&mut self, context: &mut Context<'_>) -> bool {
        self.writing.iter_mut().for_each(|write| _ = write.poll_unpin(context));
        let before = self.idle.len();
        while let Poll::Ready(Some(target)) = self.connecting.poll_next_unpin(context) {
            self.idle.extend(target);
        }
        self.idle.len() > before
    }
}

/// Has the step go back to its checkpoint and on with one connection. The overlap itself may be the cause of the fault,
/// as under a short `transaction_timeout`, so that spends no attempt.
pub(super) fn retry_alone(run: &StepRun, fault: Fault) -> Fault {
    run.adjustments.overlap.pause();
    run.adjustments.is_retry_free.set(true);
    run.progress.count_retry(&fault);
    fault.with_scope(FaultScope::Chunk)
}

/// How long a step writes with one connection. The pause doubles for as long as overlaps keep failing.
#[derive(Default)]
pub(in crate::engine) struct OverlapPause {
    chunks_left: Cell<u32>,
    last_length: Cell<u32>,
}

impl OverlapPause {
    const SHORTEST: u32 = 2;
    const LONGEST: u32 = 256;

    fn pause(&self) {
        if !self.is_paused() {
            self.last_length.update(|length| (2 * length).clamp(Self::SHORTEST, Self::LONGEST));
            self.chunks_left.set(self.last_length.get());
        }
    }

    fn is_paused(&self) -> bool {
        self.chunks_left.get() > 0
    }

    fn count_lone_chunk(&self) {
        self.chunks_left.update(|left| left.saturating_sub(1));
    }

    fn count_success(&self) {
        self.last_length.update(|length| length - length / 8);
    }
}
