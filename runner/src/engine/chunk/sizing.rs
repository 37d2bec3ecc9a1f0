//! How many records go into a chunk.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use super::{pace::Pace, records::Chunk};
use crate::{
    contract::Batch,
    memory::{self, Allowance},
};

const FIRST: usize = 1_000;
const LARGEST: usize = 50_000;
const TARGET: Duration = Duration::from_secs(1);
/// What a bad record takes in memory, on its way to the outbox and the repository.
const SKIP_BYTES: usize = 4 << 10;

/// Shared by the thread that fills chunks and the one that commits them.
pub(super) struct ChunkSizer {
    records: AtomicUsize,
    is_fixed: bool,
    largest: usize,
    pace: Option<Pace>,
    /// The size to stay below since a statement timed out. It creeps up again, as the cause may pass.
    ceiling: AtomicUsize,
    memory: Allowance,
    /// How many chunks share that memory.
    chunks: AtomicUsize,
    /// What each record of the last chunk took on average for the bad ones. Only a commit tells what a writer rejects.
    reject_bytes: AtomicUsize,
}

impl ChunkSizer {
    pub(super) fn new(fixed: Option<usize>, largest: Option<usize>) -> Self {
        let largest = fixed.unwrap_or(LARGEST).min(largest.unwrap_or(usize::MAX));
        Self {
            records: AtomicUsize::new(fixed.unwrap_or(FIRST).min(largest)),
            largest,
            pace: None,
            ceiling: AtomicUsize::new(largest),
            is_fixed: fixed.is_some(),
            memory: memory::CHUNKS.join(),
            chunks: AtomicUsize::new(0),
            reject_bytes: AtomicUsize::new(0),
        }
    }

    /// The same sizer under a rate limit, which does not change a fixed size.
    pub(super) fn paced(self, pace: Option<Pace>) -> Self {
        Self { pace: pace.filter(|_| !self.is_fixed), ..self }
    }

    pub(super) fn add_chunks(&self, count: usize) {
        self.chunks.fetch_add(count, Ordering::Relaxed);
    }

    pub(super) fn chunk_bytes(&self) -> usize {
        self.memory.bytes() / self.chunks.load(Ordering::Relaxed).max(1)
    }

    pub(super) fn batch_bytes(&self) -> usize {
        (self.chunk_bytes() / 6).min(Batch::FULL_BYTES)
    }

    /// How many more records a chunk may take, after being filled for this long.
    pub(super) fn room(&self, chunk: &Chunk, elapsed: Duration) -> usize {
        let is_late = !self.is_fixed && elapsed >= TARGET && chunk.len() > 0;
        let skip_bytes = (chunk.counts.bad * SKIP_BYTES).max(chunk.len() * self.reject_bytes.load(Ordering::Relaxed));
        if is_late || chunk.size() + skip_bytes >= self.chunk_bytes() {
            return 0;
        }
        let room = self.records.load(Ordering::Relaxed).saturating_sub(chunk.len());
        self.pace.as_ref().map_or(room, |pace| room.min(pace.room(chunk)))
    }

    /// Learns from how long a chunk took to commit.
    pub(super) fn observe(&self, chunk: &Chunk, elapsed: Duration) {
        self.reject_bytes.store(chunk.failures().count() * SKIP_BYTES / chunk.len().max(1), Ordering::Relaxed);
        let records = self.records.load(Ordering::Relaxed);
        let next = match elapsed {
            _ if self.is_fixed => records,
            // The scan's cost grows faster than the chunk once it has to write rows a second time.
            _ if elapsed >= TARGET || chunk.was_rewritten => (chunk.len() / 2).max(10),
            _ if elapsed < TARGET / 2 => {
                let fit = TARGET.div_duration_f64(elapsed) / 2.0;
                records.max((chunk.len() as f64 * fit.min(8.0)) as usize)
            }
            _ => records,
        };
        let ceiling = self.ceiling.load(Ordering::Relaxed);
        let ceiling = match chunk.has_timed_out && !self.is_fixed {
            true => ceiling.min(chunk.len().div_ceil(2)),
            false => (ceiling + ceiling.div_ceil(16)).min(self.largest),
        };
        self.ceiling.store(ceiling, Ordering::Relaxed);
        self.records.store(next.min(ceiling), Ordering::Relaxed);
    }
}
