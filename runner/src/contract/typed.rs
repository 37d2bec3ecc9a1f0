//! Readers, processors and writers made of an iterator or a function over the user's own serde types.
//!
//! Each may block. In each, a [`Fault::record`](tranche_model::Fault::record) is one bad record, which the step's policies retry or skip, and any
//! other fault fails the step. [`Mapper`] says how fields map to Rust's types.

use async_trait::async_trait;
use serde::{Serialize, de::DeserializeOwned};
use tranche_model::Result;

use super::{
    AnyWriter, Batch, Encoded, Event, Events, ExternalWriter, ItemProcessor, ItemReader, Mapper, Replay, SkipPhase,
    State, Written,
    mapper::{from_json, to_json},
};
use crate::background;

/// A reader of an iterator's values. `name` is what messages and skips call the input.
///
/// A restart goes through the committed values again, and fails with `InputChanged` unless they are the same. A reader
/// that can seek should implement [`ItemReader`] instead.
///
/// ```
/// #[derive(serde::Serialize)]
/// struct Square { n: i64, square: i64 }
///
/// let reader = tranche::typed::reader("squares", (1..=100).map(|n| Ok(Square { n, square: n * n })));
/// ```
pub fn reader<T: Serialize, I>(name: impl Into<String>, values: I) -> impl ItemReader
where
    I: Iterator<Item = Result<T>> + Send,
{
    Replay::new(name.into(), Values(values.fuse()))
}

/// A processor that gives each item to a function. `None` filters the item.
///
/// ```
/// use tranche::model::{ErrorClass, Fault};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Trade { isin: String, quantity: i64 }
///
/// let processor = tranche::typed::processor(|trade: Trade| match trade.quantity {
///     0 => Ok(None),
///     ..0 => Err(Fault::record(ErrorClass::VALIDATION, "the quantity is negative")),
///     _ => Ok(Some(Trade { isin: trade.isin.to_uppercase(), ..trade })),
/// });
/// ```
pub fn processor<In: DeserializeOwned, Out: Serialize>(
    mut function: impl FnMut(In) -> Result<Option<Out>> + Send,
) -> impl ItemProcessor {
    let mut mapper = Mapper::default();
    EachRecord(move |batch: &mut Batch, index: usize| {
        let before = batch.item(index);
        let Some(value) = function(mapper.from_row(before, &batch.heap)?)? else { return Ok(State::Filtered) };
        batch.record_mut(index).item = Some(mapper.to_row(&value, Some(before), &mut batch.heap)?);
        Ok(State::Live)
    })
}

/// A writer that gives each item to a function, with its idempotency key. An item is given at least once: after a
/// crash, those of the chunk that had not committed come again, with the same keys.
///
/// ```
/// #[derive(serde::Deserialize)]
/// struct Notice { email: String }
///
/// let writer = tranche::typed::writer(|notice: Notice, key: &str| {
///     eprintln!("sending {key} to {}", notice.email);
///     Ok(())
/// });
/// ```
pub fn writer<T: DeserializeOwned>(mut function: impl FnMut(T, &str) -> Result<()> + Send + 'static) -> AnyWriter {
    AnyWriter::External(Box::new(EachRow(Some(move |json: &[u8], key: &str| function(from_json(json)?, key)))))
}

struct Values<I>(I);

impl<T: Serialize, I: Iterator<Item = Result<T>> + Send> Events for Values<I> {
    fn start(&mut self, _state: Option<&str>) -> Result<()> {
        Ok(())
    }

    fn next(&mut self, _may_wait: bool) -> Result<Option<Event>> {
        background::check_cancelled()?;
        match self.0.next().map(|value| to_json(&value?)) {
            Some(Err(fault)) if fault.is_of_record() => Ok(Some(Event::Bad(fault, String::new()))),
            json => Ok(json.transpose()?.map(Event::Item)),
        }
    }
}

struct EachRecord<F>(F);

impl<F: FnMut(&mut Batch, usize) -> Result<State> + Send> ItemProcessor for EachRecord<F> {
    fn process(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
        for &index in selected {
            background::check_cancelled()?;
            if batch.defers(index) {
                break;
            }
            batch.record_mut(index).state = match self.0(batch, index) {
                Err(fault) if fault.is_of_record() => State::Failed(SkipPhase::Process, fault),
                state => state?,
            };
        }
        Ok(())
    }
}

/// The function is away on another thread while it is at work.
struct EachRow<F>(Option<F>);

#[async_trait]
impl<F: FnMut(&[u8], &str) -> Result<()> + Send + 'static> ExternalWriter for EachRow<F> {
    async fn send(&mut self, rows: &Encoded) -> Result<Written> {
        let (mut function, rows) = (self.0.take().expect("a writer that has failed is dropped"), rows.clone());
        let work = background::blocking(move || {
            let mut written = Written::default();
            for row in 0..rows.len() {
                background::check_cancelled()?;
                match function(rows.bytes(row..row + 1), rows.key(row)) {
                    Err(fault) if fault.is_of_record() => written.rejected.push((row, fault)),
                    result => result?,
                }
            }
            Ok((function, written))
        });
        let (function, written) = work.await?;
        self.0 = Some(function);
        Ok(written)
    }
}
