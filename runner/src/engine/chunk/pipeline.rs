//! What is done to a batch between the reader and the commit: processors, totals and encoders.

use std::sync::Arc;

use tranche_model::{ErrorClass, Fault, Result, Schema, TotalExpr};

use super::{
    records::{Chunk, ChunkOutput, locate},
    route::EncodingRoute,
};
use crate::{
    background,
    contract::{Batch, ItemProcessor, SkipPhase, State, Transaction},
    engine::Retries,
};

pub(super) struct Pipeline {
    processors: Vec<Box<dyn ItemProcessor>>,
    routes: Vec<EncodingRoute>,
    totals: Vec<TotalExpr>,
    retries: Retries,
    /// Whether a record may have to be processed again, from its item as it was read.
    keeps_items: bool,
}

/// What is left of a batch that has outgrown its memory on the way, with the next records last.
#[derive(Default)]
pub(super) struct Remainder {
    /// Each part has been through so many processors.
    parts: Vec<(Batch, usize)>,
    /// The whole batch as it was read, if the pipeline keeps items.
    as_read: Batch,
}

impl Remainder {
    pub(super) fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }
}

impl Pipeline {
    pub(super) fn new(
        processors: Vec<Box<dyn ItemProcessor>>,
        routes: Vec<EncodingRoute>,
        totals: Vec<TotalExpr>,
        retries: Retries,
    ) -> Self {
        let keeps_items = retries.covers(&Fault::record(ErrorClass::NO_ROWS, ""));
        Self { processors, routes, totals, retries, keeps_items }
    }

    pub(super) fn reset(&self, chunk: &mut Chunk) {
        chunk.reset(self.routes.len());
    }

    /// Processes and encodes a batch that has no limit on its growth, and adds it to a chunk.
    pub(super) fn add_whole(&mut self, batch: &mut Batch, chunk: &mut Chunk) -> Result<()> {
        self.add(batch, chunk, &mut Remainder::default())
    }

    /// Processes and encodes a batch, or as much of its start as stays within its limit, and adds that to a chunk.
    pub(super) fn add(&mut self, batch: &mut Batch, chunk: &mut Chunk, remainder: &mut Remainder) -> Result<()> {
        if self.keeps_items {
            remainder.as_read.clone_from(batch);
        }
        self.add_part(batch, 0, chunk, remainder)
    }

    /// Goes on with the next records of the remainder.
    pub(super) fn add_more(&mut self, chunk: &mut Chunk, remainder: &mut Remainder) -> Result<()> {
        let Some((mut batch, stage)) = remainder.parts.pop() else { return Ok(()) };
        self.add_part(&mut batch, stage, chunk, remainder)
    }

    fn add_part(
        &mut self,
        batch: &mut Batch,
        stage: usize,
        chunk: &mut Chunk,
        remainder: &mut Remainder,
    ) -> Result<()> {
        for (stage, processor) in self.processors.iter_mut().enumerate().skip(stage) {
            remainder.parts.extend(process(&mut **processor, batch, &self.retries)?.map(|rest| (rest, stage)));
        }
        let (first, count) = (chunk.len(), self.encode(batch, chunk.len(), &mut chunk.output)?);
        if count < batch.records().len() {
            remainder.parts.push((batch.split_off(count), self.processors.len()));
        }
        let (source, start) = match self.keeps_items {
            true => (&remainder.as_read, (batch.first - remainder.as_read.first) as usize),
            false => (&*batch, 0),
        };
        chunk.records.extend(source, start..start + count, self.keeps_items);
        chunk.take_states(first, batch);
        Ok(())
    }

    /// Tells the encoders that have had no item what fields one would have had. `read` gives those of the input.
    pub(super) fn show_schema(&mut self, read: impl FnOnce() -> Result<Option<Arc<Schema>>>) -> Result<()> {
        let encoders: Vec<_> = self.routes.iter_mut().filter_map(EncodingRoute::encoder_without_schema).collect();
        let mut schema = if encoders.is_empty() { None } else { read()? };
        for processor in &mut self.processors {
            schema = schema.map_or(Ok(None), |before| processor.schema_after(&before))?;
        }
        if let Some(schema) = schema {
            encoders.into_iter().for_each(|encoder| encoder.show_schema(&schema));
        }
        Ok(())
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        self.processors.iter_mut().try_for_each(|processor| processor.finish())
    }

    /// Takes one record through the pipeline again, from its item as it was read, in the chunk's transaction.
    pub(super) async fn process_again(
        &mut self,
        chunk: &mut Chunk,
        index: usize,
        transaction: &mut dyn Transaction,
    ) -> Result<()> {
        let mut batch = Batch::default();
        batch.extend(&chunk.records, index..index + 1, true);
        for mut processor in std::mem::take(&mut self.processors) {
            if batch.records()[0].is_live() {
                processor.process_again(&mut batch, &[0], transaction).await?;
            }
            if std::mem::take(&mut batch.needs_thread) {
                let process = move || processor.process(&mut batch, &[0]).map(|()| (processor, batch));
                (processor, batch) = background::blocking(process).await?;
            }
            self.processors.push(processor);
        }
        let mut output = ChunkOutput::default();
        output.reset(self.routes.len());
        self.encode(&mut batch, index, &mut output)?;
        chunk.output.replace(index, &output);
        chunk.set_state(index, std::mem::take(&mut batch.record_mut(0).state));
        Ok(())
    }

    /// Returns how many records it has encoded before their rows passed the batch's limit. `first` is the index in the
    /// chunk of the batch's first record.
    fn encode(&mut self, batch: &mut Batch, first: usize, output: &mut ChunkOutput) -> Result<usize> {
        let most = batch.growth_limit().saturating_add(output.size() + batch.heap.size());
        for index in 0..batch.records().len() {
            if index > 0 && output.size() + batch.heap.size() > most {
                return Ok(index);
            }
            let terms = output.terms.len() + self.totals.len();
            if let State::Failed(_, fault) = &batch.records()[index].state
                && !fault.is_of_record()
            {
                return Err(locate(batch, index, fault.clone()));
            }
            if batch.records()[index].is_live()
                && let Err(fault) = self.encode_record(batch, index, first + index, output)
            {
                if !fault.is_of_record() {
                    return Err(locate(batch, index, fault));
                }
                output.rows.iter_mut().for_each(|rows| rows.truncate_at(first + index));
                batch.record_mut(index).state = State::Failed(SkipPhase::Write, fault);
            }
            output.terms.resize(terms);
        }
        Ok(batch.records().len())
    }

    #[inline]
    fn encode_record(
        &mut self,
        batch: &mut Batch,
        index: usize,
        record: usize,
        output: &mut ChunkOutput,
    ) -> Result<()> {
        let (heap, bindings) = batch.bind(index);
        for total in &mut self.totals {
            output.terms.push(total.term(heap, &bindings)?, heap);
        }
        let mut routes = self.routes.iter_mut().zip(&mut output.rows);
        routes.try_for_each(|(route, rows)| route.encode(heap, &bindings, record, rows))
    }
}

/// Runs a processor on the live records, and again on those whose errors are retried. Returns the end of the batch, if
/// the processor has left that for later.
fn process(processor: &mut dyn ItemProcessor, batch: &mut Batch, retries: &Retries) -> Result<Option<Batch>> {
    let mut selected: Vec<_> = (0..batch.records().len()).filter(|&index| batch.records()[index].is_live()).collect();
    if selected.is_empty() {
        return Ok(None);
    }
    let rest = batch.allowing_deferral(|batch| processor.process(batch, &selected))?;
    selected.retain(|&index| index < batch.records().len());
    for failures in 1.. {
        let mut longest = None;
        selected.retain(|&index| {
            let record = batch.record_mut(index);
            // A missing row may be one that this step has yet to commit, so that is retried in the chunk's transaction.
            let wait = match &record.state {
                State::Failed(_, fault) if !fault.is_within(&ErrorClass::NO_ROWS) => retries.allow(fault, failures),
                _ => None,
            };
            if wait.is_some() {
                (record.state, longest) = (State::Live, longest.max(wait));
            }
            wait.is_some()
        });
        let Some(wait) = longest else { break };
        background::sleep(wait)?;
        processor.process(batch, &selected)?;
    }
    Ok(rest)
}
