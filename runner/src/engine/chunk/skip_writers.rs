//! `skip.writers`, which get a chunk's skips as items, in the chunk's transaction.

use std::sync::Arc;

use tranche_crds::SKIP_ITEM_FIELDS;
use tranche_model::{Reason, Result, Schema, Value};
use tranche_repository::SkipBatch;

use super::{
    external::{self, Keys},
    pipeline::Pipeline,
    records::Chunk,
    writers::{Output, Writers},
};
use crate::{
    contract::{Batch, Origin, Source},
    engine::{Checkpoint, CheckpointStore},
};

pub(super) struct SkipWriters {
    writers: Writers,
    pipeline: Pipeline,
}

impl SkipWriters {
    pub(super) async fn open(outputs: Vec<Output>, store: &mut CheckpointStore<'_>) -> Result<Self> {
        let (writers, routes) = Writers::open(outputs, store).await?;
        Ok(Self { writers, pipeline: Pipeline::new(Vec::new(), routes, Vec::new(), store.run.retries.clone()) })
    }

    /// Adds the writers' states to the `next` checkpoint. A skip that they cannot take fails the step.
    pub(super) async fn write(
        &mut self,
        store: &mut CheckpointStore<'_>,
        skips: &SkipBatch,
        next: &mut Checkpoint,
    ) -> Result<()> {
        if self.writers.is_empty() {
            return Ok(());
        }
        self.try_write(store, skips, next).await.map_err(|fault| {
            let fault = if fault.is_of_record() { fault.with_reason(Reason::OutputFailed) } else { fault };
            fault.at("skip.writers")
        })
    }

    async fn try_write(
        &mut self,
        store: &mut CheckpointStore<'_>,
        skips: &SkipBatch,
        next: &mut Checkpoint,
    ) -> Result<()> {
        let (mut chunk, schema) = (Chunk::default(), Schema::new(None, SKIP_ITEM_FIELDS));
        self.pipeline.reset(&mut chunk);
        self.pipeline.add_whole(&mut as_items(skips, &schema), &mut chunk)?;
        if let Some((index, _, fault)) = chunk.failures().next() {
            return Err(chunk.locate(index, fault.clone()));
        }
        if next.done {
            self.pipeline.show_schema(|| Ok(Some(schema)))?;
        }
        self.writers.start(&chunk);
        self.writers.write_tables(&mut *store.target, &chunk, 0..chunk.len()).await?;
        let keys = Keys { list: "s", record: &|index| (skips.skips()[index].ordinal, &skips.skips()[index].raw) };
        let rejections = external::send(&mut self.writers, &chunk, vec![true; chunk.len()], keys, store.run).await?;
        if let Some(rejection) = rejections.into_iter().next() {
            return Err(chunk.locate(rejection.record, rejection.fault));
        }
        self.writers.write_staged(&chunk).await?;
        self.writers.checkpoint(&mut *store.target, &chunk, next).await
    }

    pub(super) async fn publish(&mut self) -> Result<()> {
        self.writers.publish().await
    }
}

fn as_items(skips: &SkipBatch, schema: &Arc<Schema>) -> Batch {
    let mut batch = Batch::default();
    for skip in skips.skips() {
        let mut text = |text: &str| batch.heap.new_text(text);
        let (file, line) = (text(&skip.file), Value::Int(skip.line as i64));
        let (phase, class) = (text(skip.phase.as_str()), text(skip.class.as_str()));
        let values = [file, line, phase, class, text(&skip.explanation()), text(&skip.text())];
        let row = batch.heap.new_row(schema);
        values.into_iter().enumerate().for_each(|(slot, value)| batch.heap.set(row, slot, value));
        let source = Arc::new(Source { name: skip.file.clone(), ..Source::default() });
        batch.push(Origin { source: &source, line: skip.line, raw: &[] }, Ok(Some(row)));
    }
    batch
}
