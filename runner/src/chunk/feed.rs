//! The thread that reads, processes and encodes one chunk ahead of the commits.

use std::{sync::Arc, time::Instant};

use tokio::sync::{Mutex, mpsc};
use tranche_model::Result;

use super::{records::Chunk, sizing::Sizer, stages::Stages};
use crate::{
    background::{self, Task},
    contract::{Batch, ItemReader, Resume},
};

const BATCH_RECORDS: usize = 1_000;

/// Two chunks go round between the threads. Dropping the feed cancels its thread.
pub(super) struct Feed {
    filled: mpsc::UnboundedReceiver<Chunk>,
    emptied: mpsc::UnboundedSender<Chunk>,
    thread: Task<()>,
}

struct Filler {
    reader: Box<dyn ItemReader>,
    stages: Arc<Mutex<Stages>>,
    sizer: Arc<Sizer>,
    batch: Batch,
    filled: mpsc::UnboundedSender<Chunk>,
}

impl Feed {
    pub(super) fn start(
        reader: Box<dyn ItemReader>,
        resume: Resume,
        stages: Arc<Mutex<Stages>>,
        sizer: Arc<Sizer>,
    ) -> Self {
        let (filled_sender, filled) = mpsc::unbounded_channel();
        let (emptied, emptied_receiver) = mpsc::unbounded_channel();
        let mut filler = Filler { reader, stages, sizer, batch: Batch::default(), filled: filled_sender };
        let thread = background::spawn_blocking(move || filler.run(resume, emptied_receiver));
        let feed = Self { filled, emptied, thread };
        (0..2).for_each(|_| feed.recycle(Chunk::default()));
        feed
    }

    /// It must not be called after the last chunk.
    pub(super) async fn next(&mut self) -> Result<Chunk> {
        match self.filled.recv().await {
            Some(chunk) => Ok(chunk),
            None => Err(self.thread.join().await.expect_err("only an error ends the thread before the last chunk")),
        }
    }

    pub(super) fn recycle(&self, chunk: Chunk) {
        let _ = self.emptied.send(chunk);
    }
}

impl Filler {
    fn run(&mut self, resume: Resume, mut emptied: mpsc::UnboundedReceiver<Chunk>) -> Result<()> {
        self.batch.first = resume.read;
        self.reader.open(resume)?;
        while let Some(mut chunk) = emptied.blocking_recv() {
            self.fill(&mut chunk)?;
            let is_last = chunk.is_last;
            if self.filled.send(chunk).is_err() || is_last {
                break;
            }
        }
        Ok(())
    }

    fn fill(&mut self, chunk: &mut Chunk) -> Result<()> {
        let started = Instant::now();
        self.stages.blocking_lock().reset(chunk);
        while let room @ 1.. = self.sizer.room(chunk, started.elapsed())
            && !chunk.is_last
        {
            background::check_cancelled()?;
            self.batch.reset(room.min(BATCH_RECORDS));
            self.reader.read(&mut self.batch)?;
            chunk.is_last = self.batch.records().is_empty();
            self.stages.blocking_lock().add(&mut self.batch, chunk)?;
            self.batch.first += self.batch.records().len() as u64;
        }
        if chunk.is_last {
            self.stages.blocking_lock().show_schema(|| self.reader.schema())?;
            self.stages.blocking_lock().finish()?;
        }
        chunk.reader = self.reader.checkpoint()?;
        Ok(())
    }
}
