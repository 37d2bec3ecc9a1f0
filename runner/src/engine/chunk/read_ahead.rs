//! The thread that reads, processes and encodes one chunk ahead of the commits.

use std::{sync::Arc, time::Instant};

use tokio::sync::{Mutex, mpsc};
use tranche_model::Result;

use super::{
    pipeline::{Pipeline, Remainder},
    records::Chunk,
    sizing::ChunkSizer,
};
use crate::{
    background::{self, Task},
    contract::{Batch, ItemReader, Resume},
    memory::LargeRecordGate,
};

/// Small enough for the processor's cache.
const BATCH_RECORDS: usize = 1_000;

/// Chunks go round between the two threads. Dropping this cancels the one that reads.
pub(super) struct ReadAhead {
    filled: mpsc::UnboundedReceiver<Chunk>,
    emptied: mpsc::UnboundedSender<Chunk>,
    sizer: Arc<ChunkSizer>,
    thread: Task<()>,
}

struct Filler {
    reader: Box<dyn ItemReader>,
    pipeline: Arc<Mutex<Pipeline>>,
    sizer: Arc<ChunkSizer>,
    batch: Batch,
    remainder: Remainder,
    /// The ordinal of the next record to read.
    ordinal: u64,
    /// What a record of the last batch has added to its chunk, on average.
    record_bytes: usize,
}

impl ReadAhead {
    pub(super) fn start(
        reader: Box<dyn ItemReader>,
        resume: Resume,
        pipeline: Arc<Mutex<Pipeline>>,
        sizer: Arc<ChunkSizer>,
    ) -> Self {
        let (to_commit, filled) = mpsc::unbounded_channel();
        let (emptied, mut to_fill) = mpsc::unbounded_channel();
        let (batch, remainder, record_bytes) = Default::default();
        let mut filler =
            Filler { reader, pipeline, sizer: sizer.clone(), batch, remainder, ordinal: resume.read, record_bytes };
        let thread = background::spawn_blocking(move || {
            filler.reader.open(resume)?;
            while let Some(mut chunk) = to_fill.blocking_recv() {
                filler.fill(&mut chunk)?;
                let is_last = chunk.is_last;
                if to_commit.send(chunk).is_err() || is_last {
                    break;
                }
            }
            Ok(())
        });
        let chunks = Self { filled, emptied, sizer, thread };
        // One is filled while the other is committed.
        chunks.add_chunks(2);
        chunks
    }

    /// Puts more chunks into the round, which makes each of them smaller.
    pub(super) fn add_chunks(&self, count: usize) {
        self.sizer.add_chunks(count);
        (0..count).for_each(|_| self.recycle(Chunk::default()));
    }

    /// It must not be called after the last chunk.
    pub(super) async fn next(&mut self) -> Result<Chunk> {
        match self.filled.recv().await {
            Some(chunk) => Ok(chunk),
            None => Err(self.thread.join().await.expect_err("only an error ends the thread before the last chunk")),
        }
    }

    /// Hands a chunk's memory back, to be filled again unless it is more than a chunk may have by now.
    pub(super) fn recycle(&self, chunk: Chunk) {
        let is_oversized = chunk.permit.is_some() || chunk.size() > self.sizer.chunk_bytes() * 5 / 4;
        let _ = self.emptied.send(if is_oversized { Chunk::default() } else { chunk });
    }
}

impl Filler {
    /// A chunk whose batch has outgrown it gets no position of the reader's, and so commits together with the next.
    fn fill(&mut self, chunk: &mut Chunk) -> Result<()> {
        let (started, ends_a_batch) = (Instant::now(), !self.remainder.is_empty());
        self.pipeline.blocking_lock().reset(chunk);
        loop {
            background::check_cancelled()?;
            if !self.remainder.is_empty() {
                if chunk.size() >= self.sizer.chunk_bytes() {
                    return Ok(());
                }
                self.pipeline.blocking_lock().add_more(chunk, &mut self.remainder)?;
                continue;
            }
            match self.sizer.room(chunk, started.elapsed()) {
                room @ 1.. if !ends_a_batch && !chunk.is_last => self.add_batch(room, chunk)?,
                _ => break,
            }
        }
        if chunk.is_last {
            let mut pipeline = self.pipeline.blocking_lock();
            pipeline.show_schema(|| self.reader.schema())?;
            pipeline.finish()?;
        }
        chunk.reader = Some(self.reader.checkpoint()?);
        Ok(())
    }

    fn add_batch(&mut self, room: usize, chunk: &mut Chunk) -> Result<()> {
        let bytes = self.sizer.batch_bytes();
        let fitting = (2 * bytes / self.record_bytes.max(1)).max(1);
        self.batch.reset(room.min(fitting).min(BATCH_RECORDS));
        self.batch.limit_memory(bytes);
        self.batch.first = self.ordinal;
        self.reader.read(&mut self.batch)?;
        chunk.permit = LargeRecordGate::current().held().or(chunk.permit.take());
        chunk.is_last = self.batch.records().is_empty();
        self.ordinal += self.batch.records().len() as u64;

        let before = chunk.size();
        self.pipeline.blocking_lock().add(&mut self.batch, chunk, &mut self.remainder)?;
        self.record_bytes = (chunk.size() - before) / self.batch.records().len().max(1);
        if self.batch.size() > 4 * bytes {
            self.batch = Batch::default();
        }
        Ok(())
    }
}
