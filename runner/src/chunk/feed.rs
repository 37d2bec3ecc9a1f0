//! The thread that reads, processes and encodes one chunk ahead of the commits.

use std::{sync::Arc, time::Instant};

use tokio::sync::{Mutex, mpsc};
use tranche_model::{Fault, Reason, Result};

use super::{records::Chunk, sizing::Sizer, stages::Stages};
use crate::contract::{Batch, ItemReader, Resume};

const BATCH_RECORDS: usize = 1_000;

/// Two chunks go round between the threads. Dropping the feed ends its thread after the batch in hand.
pub(super) struct Feed {
    filled: mpsc::UnboundedReceiver<Result<Chunk>>,
    emptied: mpsc::UnboundedSender<Chunk>,
}

struct Filler {
    reader: Box<dyn ItemReader>,
    stages: Arc<Mutex<Stages>>,
    sizer: Arc<Sizer>,
    batch: Batch,
    filled: mpsc::UnboundedSender<Result<Chunk>>,
}

impl Feed {
    pub(super) fn start(
        reader: Box<dyn ItemReader>,
        resume: Resume,
        stages: Arc<Mutex<Stages>>,
        sizer: Arc<Sizer>,
    ) -> Result<Self> {
        let (filled_sender, filled) = mpsc::unbounded_channel();
        let (emptied, emptied_receiver) = mpsc::unbounded_channel();
        let mut filler = Filler { reader, stages, sizer, batch: Batch::default(), filled: filled_sender };
        let thread = std::thread::Builder::new().name("reader".to_owned()).spawn(move || {
            if let Err(fault) = filler.run(resume, emptied_receiver) {
                let _ = filler.filled.send(Err(fault));
            }
        });
        thread.map_err(|error| Fault::new(Reason::InternalError, format!("cannot start a thread: {error}")))?;
        let feed = Self { filled, emptied };
        (0..2).for_each(|_| feed.recycle(Chunk::default()));
        Ok(feed)
    }

    pub(super) async fn next(&mut self) -> Result<Chunk> {
        let panicked = || Err(Fault::new(Reason::InternalError, "a reader, processor or encoder panicked"));
        self.filled.recv().await.unwrap_or_else(panicked)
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
            if self.filled.send(Ok(chunk)).is_err() || is_last {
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
            && !self.filled.is_closed()
        {
            self.batch.reset(room.min(BATCH_RECORDS));
            self.reader.read(&mut self.batch)?;
            chunk.is_last = self.batch.records().is_empty();
            self.stages.blocking_lock().add(&mut self.batch, chunk)?;
            self.batch.first += self.batch.records().len() as u64;
        }
        if chunk.is_last {
            self.stages.blocking_lock().finish()?;
        }
        chunk.reader = self.reader.checkpoint()?;
        Ok(())
    }
}
