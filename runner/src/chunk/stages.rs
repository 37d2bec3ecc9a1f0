//! What is done to a batch between the reader and the commit: processors, totals and encoders.

use std::sync::Arc;

use tranche_model::{Decimal, ErrorClass, Expr, Fault, Result, Schema};

use super::{
    output::EncodingRoute,
    records::{Chunk, Products, locate},
    totals,
};
use crate::{
    background,
    contract::{Batch, ItemProcessor, RetryPolicy, SkipPhase, State},
    ledger::{Mirror, StepRun},
    postgres::Session,
};

pub(super) struct Stages {
    processors: Vec<Box<dyn ItemProcessor>>,
    routes: Vec<EncodingRoute>,
    totals: Vec<Expr>,
    retry: Arc<dyn RetryPolicy>,
    mirror: Mirror,
    keeps_items: bool,
}

impl Stages {
    pub(super) fn new(
        processors: Vec<Box<dyn ItemProcessor>>,
        routes: Vec<EncodingRoute>,
        totals: Vec<Expr>,
        run: &StepRun,
    ) -> Self {
        let keeps_items = run.retry.wait(&Fault::record(ErrorClass::NO_ROWS, ""), 1).is_some();
        Self { processors, routes, totals, retry: Arc::clone(&run.retry), mirror: run.mirror.clone(), keeps_items }
    }

    pub(super) fn reset(&self, chunk: &mut Chunk) {
        chunk.log.reset(0);
        chunk.products.reset(self.routes.len());
        (chunk.census, chunk.is_last, chunk.was_rewritten, chunk.has_timed_out) = Default::default();
    }

    /// Processes and encodes a batch, and adds it to a chunk.
    pub(super) fn add(&mut self, batch: &mut Batch, chunk: &mut Chunk) -> Result<()> {
        let (first, count) = (chunk.len(), batch.records().len());
        chunk.log.extend(batch, 0..count, self.keeps_items);
        process_batch(&mut self.processors, batch, |fault, failures| {
            // A missing row may be one that this step has yet to commit, so that is retried in the chunk's transaction.
            let wait = self.retry.wait(fault, failures).filter(|_| !fault.is_within(&ErrorClass::NO_ROWS));
            wait.inspect(|_| self.mirror.count_retry(fault))
        })?;
        self.encode(batch, first, &mut chunk.products)?;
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

    /// Takes one record through the stages again, from its item as it was read, in the chunk's transaction.
    pub(super) async fn redo(&mut self, chunk: &mut Chunk, index: usize, session: &mut Session) -> Result<()> {
        let mut batch = Batch::default();
        batch.extend(&chunk.log, index..index + 1, true);
        for mut processor in std::mem::take(&mut self.processors) {
            if batch.records()[0].is_live() {
                processor.process_again(&mut batch, &[0], session).await?;
            }
            if std::mem::take(&mut batch.needs_thread) {
                let process = move || processor.process(&mut batch, &[0]).map(|()| (processor, batch));
                (processor, batch) = background::blocking(process).await?;
            }
            self.processors.push(processor);
        }
        let mut products = Products::default();
        products.reset(self.routes.len());
        self.encode(&mut batch, index, &mut products)?;
        chunk.products.replace(index, &products);
        chunk.set_state(index, std::mem::take(&mut batch.record_mut(0).state));
        Ok(())
    }

    /// `first` is the index in the chunk of the batch's first record.
    fn encode(&mut self, batch: &mut Batch, first: usize, products: &mut Products) -> Result<()> {
        for index in 0..batch.records().len() {
            let terms = products.terms.len() + self.totals.len();
            if let State::Failed(_, fault) = &batch.records()[index].state
                && !fault.is_of_record()
            {
                return Err(locate(batch, index, fault.clone()));
            }
            if batch.records()[index].is_live()
                && let Err(fault) = self.encode_record(batch, index, first + index, products)
            {
                if !fault.is_of_record() {
                    return Err(locate(batch, index, fault));
                }
                products.rows.iter_mut().for_each(|rows| rows.truncate_at(first + index));
                batch.record_mut(index).state = State::Failed(SkipPhase::Write, fault);
            }
            products.terms.resize(terms, Decimal::default());
        }
        Ok(())
    }

    #[inline]
    fn encode_record(&mut self, batch: &mut Batch, index: usize, record: usize, products: &mut Products) -> Result<()> {
        let (heap, bindings) = batch.bind(index);
        for total in &mut self.totals {
            products.terms.push(totals::term(total.eval(heap, &bindings)?)?);
        }
        let mut routes = self.routes.iter_mut().zip(&mut products.rows);
        routes.try_for_each(|(route, rows)| route.encode(heap, &bindings, record, rows))
    }
}

/// Runs each processor on the live records, and again on those whose error `retry` gives a wait for.
fn process_batch(
    processors: &mut [Box<dyn ItemProcessor>],
    batch: &mut Batch,
    retry: impl Fn(&Fault, u32) -> Option<std::time::Duration>,
) -> Result<()> {
    let mut selected = Vec::new();
    for processor in processors {
        selected.extend((0..batch.records().len()).filter(|&index| batch.records()[index].is_live()));
        for failures in 1.. {
            if selected.is_empty() {
                break;
            }
            processor.process(batch, &selected)?;
            let mut longest = None;
            selected.retain(|&index| {
                let record = batch.record_mut(index);
                let State::Failed(_, fault) = &record.state else { return false };
                let wait = retry(fault, failures);
                if wait.is_some() {
                    (record.state, longest) = (State::Live, longest.max(wait));
                }
                wait.is_some()
            });
            longest.map_or(Ok(()), background::sleep)?;
        }
    }
    Ok(())
}
