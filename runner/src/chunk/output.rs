//! A step's writers, and which items go to each.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use tranche_model::{Bindings, ErrorClass, Expr, Fault, FieldType, Heap, JsonParser, Result, Schema, Value};

use super::{order, records::Chunk};
use crate::{
    contract::{Encoded, Encoder, ItemWriter},
    failpoint::failpoint,
    ledger::{Checkpoint, Ledger},
    postgres::{Session, Watchdog, of_no_record},
};

/// A writer that is not yet open.
pub(crate) struct Output {
    /// What its state is stored under in the checkpoint.
    pub key: String,
    pub writer: Box<dyn ItemWriter>,
    pub route: Route,
}

/// A writer's `if` and `forEach`.
pub(crate) struct Route {
    pub condition: Option<Expr>,
    pub each: Option<Expr>,
}

impl Route {
    /// Whether the writer gets every item, whole.
    pub(crate) fn takes_all(&self) -> bool {
        self.condition.is_none() && self.each.is_none()
    }
}

/// The half of an open writer that runs ahead.
pub(super) struct EncodingRoute {
    route: Route,
    encoder: Box<dyn Encoder>,
    /// The schema of an element that is not a row.
    element: Arc<Schema>,
    json: JsonParser,
}

/// The halves that commit.
pub(super) struct Writers {
    pub writers: Vec<(String, Box<dyn ItemWriter>)>,
    /// For each writer, whether it has a row of each of the chunk's records.
    pub taken: Vec<Vec<bool>>,
    /// For each writer, whether it gets every item, whole.
    pub takes_all: Vec<bool>,
    /// The indexes of those that share a table, and so take turns record by record.
    interleaved: Vec<usize>,
    selection: Encoded,
}

pub(super) async fn open(outputs: Vec<Output>, ledger: &mut Ledger<'_>) -> Result<(Writers, Vec<EncodingRoute>)> {
    let (mut writers, mut routes) = (Vec::new(), Vec::new());
    for Output { key, mut writer, route } in outputs {
        let state = ledger.checkpoint.writers.get(&key).cloned();
        let watchdog = watchdog_of(&*writer, &ledger.session);
        let encoder = watched(watchdog, writer.open(&mut ledger.session, state)).await.map_err(of_no_record)?;
        routes.push(EncodingRoute {
            route,
            encoder,
            element: Schema::new(None, ["value"]),
            json: JsonParser::default(),
        });
        writers.push((key, writer));
    }
    let mut footprints = Vec::new();
    if writers.iter().filter(|(_, writer)| writer.is_transactional()).count() > 1 {
        for (index, (_, writer)) in writers.iter_mut().enumerate().filter(|(_, (_, writer))| writer.is_transactional())
        {
            footprints.push((index, writer.tables(&mut ledger.session).await.map_err(of_no_record)?));
        }
    }
    let interleaved = order::sharing(&footprints);
    let takes_all = routes.iter().map(|encoding| encoding.route.takes_all()).collect();
    Ok((
        Writers {
            taken: vec![Vec::new(); writers.len()],
            writers,
            takes_all,
            interleaved,
            selection: Encoded::default(),
        },
        routes,
    ))
}

/// The server is idle while a writer outside the transaction works, which a watchdog would take for a dead connection.
fn watchdog_of(writer: &dyn ItemWriter, session: &Session) -> Option<Watchdog> {
    writer.is_transactional().then(|| session.watchdog())
}

async fn watched<T>(watchdog: Option<Watchdog>, work: impl Future<Output = Result<T>>) -> Result<T> {
    match watchdog {
        Some(watchdog) => watchdog.guard(work).await,
        None => work.await,
    }
}

impl EncodingRoute {
    /// Its encoder, if that takes whole items and needs to be told their fields.
    pub(super) fn encoder_without_schema(&mut self) -> Option<&mut Box<dyn Encoder>> {
        (self.route.each.is_none() && self.encoder.needs_schema()).then_some(&mut self.encoder)
    }

    #[inline]
    pub(super) fn encode(
        &mut self,
        heap: &mut Heap,
        bindings: &Bindings<'_>,
        record: usize,
        rows: &mut Encoded,
    ) -> Result<()> {
        if let Some(condition) = &mut self.route.condition
            && condition.test(heap, bindings)? != Some(true)
        {
            return Ok(());
        }
        let Some(each) = &mut self.route.each else {
            let Value::Row(item) = bindings.item else { unreachable!("a live record has an item") };
            return rows.push(record, |out| self.encoder.encode(item, heap, bindings, out));
        };
        let list = match each.eval(heap, bindings)? {
            Value::Json(span) => {
                let text = heap.text(span).to_owned();
                self.json.parse(&text, heap)?
            }
            value => value,
        };
        let elements = match list {
            Value::List(elements) => elements,
            Value::Null => return Ok(()),
            _ => return Err(Fault::record(ErrorClass::EXPRESSION, "`forEach` does not give a list")),
        };
        for index in 0..heap.list(elements).len() {
            let each = heap.list(elements)[index];
            let row = if let Value::Row(row) = each {
                row
            } else {
                let row = heap.new_row(&self.element);
                heap.set(row, 0, each);
                row
            };
            rows.push(record, |out| self.encoder.encode(row, heap, &Bindings { each, ..*bindings }, out))?;
        }
        Ok(())
    }
}

impl Writers {
    pub(super) fn is_empty(&self) -> bool {
        self.writers.is_empty()
    }

    /// The types that the writers of every whole item expect.
    pub(super) fn field_types(&self, routes: &[EncodingRoute]) -> impl Iterator<Item = (String, FieldType)> {
        let writers = self.writers.iter().zip(routes).filter(|(_, encoding)| encoding.route.takes_all());
        writers.flat_map(|((_, writer), _)| writer.field_types())
    }

    pub(super) async fn verify(&mut self, session: &mut Session) -> Result<()> {
        for (_, writer) in &mut self.writers {
            watched(watchdog_of(&**writer, session), writer.verify(session)).await?;
        }
        Ok(())
    }

    /// Forgets which records were taken, for a new chunk.
    pub(super) fn start(&mut self, chunk: &Chunk) {
        for taken in &mut self.taken {
            taken.clear();
            taken.resize(chunk.len(), false);
        }
    }

    /// Gives the live records in a range to the writers that are transactional, or to those that are not. A fault's
    /// suspect row becomes the index of that row's record.
    pub(super) async fn write(
        &mut self,
        session: &mut Session,
        chunk: &Chunk,
        range: Range<usize>,
        transactional: bool,
    ) -> Result<()> {
        for index in 0..self.writers.len() {
            let writer = &self.writers[index].1;
            if writer.is_transactional() != transactional || writer.may_reject() {
                continue;
            }
            if !self.interleaved.contains(&index) {
                self.write_to(index, session, chunk, range.clone()).await?;
            } else if self.interleaved[0] == index {
                self.interleaved.iter().for_each(|&writer| self.taken[writer][range.clone()].fill(false));
                for (writer, records) in
                    order::interleave(&self.interleaved, &chunk.products.rows, chunk.live(range.clone()))
                {
                    self.write_to(writer, session, chunk, records).await?;
                }
            }
        }
        Ok(())
    }

    async fn write_to(
        &mut self,
        index: usize,
        session: &mut Session,
        chunk: &Chunk,
        range: Range<usize>,
    ) -> Result<()> {
        let (writer, all, taken) = (&mut self.writers[index].1, &chunk.products.rows[index], &mut self.taken[index]);
        let is_live = |record| chunk.is_live(record);
        let rows = if range.len() == chunk.len() && (0..all.len()).all(|row| is_live(all.record_of(row))) {
            all
        } else {
            self.selection.truncate_at(0);
            self.selection.extend(all, range.clone(), is_live);
            &self.selection
        };
        taken[range].fill(false);
        if rows.is_empty() {
            return Ok(());
        }
        let written = watched(watchdog_of(&**writer, session), writer.write(session, rows)).await;
        let written = written.map_err(|fault| {
            let record = fault.suspect_row.filter(|&row| row < rows.len()).map(|row| rows.record_of(row));
            fault.with_suspect_row(record)
        })?;
        let mut ignored = written.ignored.into_iter().peekable();
        for row in 0..rows.len() {
            taken[rows.record_of(row)] |= ignored.next_if_eq(&row).is_none();
        }
        Ok(())
    }

    /// Has the only transactional writer sift the chunk, if it has at most one row of each record. Returns the records
    /// that it rejected.
    pub(super) async fn sift(
        &mut self,
        session: &mut Session,
        chunk: &Chunk,
        classes: &[ErrorClass],
    ) -> Result<Option<Vec<(usize, Fault)>>> {
        let writers = self.writers.iter_mut().zip(&chunk.products.rows).zip(&mut self.taken);
        let mut tables = writers.filter(|(((_, writer), _), _)| writer.is_transactional());
        let (Some((((_, writer), all), taken)), None) = (tables.next(), tables.next()) else { return Ok(None) };
        let records = || (0..all.len()).map(|row| all.record_of(row));
        if !records().is_sorted_by(|a, b| a < b) || records().any(|record| !chunk.is_live(record)) {
            return Ok(None);
        }
        let Some(written) = session.watchdog().guard(writer.sift(session, all, classes)).await? else {
            return Ok(None);
        };
        records().for_each(|record| taken[record] = true);
        Ok(Some(written.rejected.into_iter().map(|(row, fault)| (all.record_of(row), fault)).collect()))
    }

    /// Whether any writer has a row of this record.
    pub(super) fn has_taken(&self, record: usize) -> bool {
        self.taken.iter().any(|taken| taken[record])
    }

    pub(super) fn show_totals(&mut self, checkpoint: &Checkpoint) {
        for (key, writer) in &mut self.writers {
            writer.show_totals(checkpoint.writer_totals.get(key).unwrap_or(&checkpoint.totals));
        }
    }

    /// Adds each writer's state to those of the checkpoint.
    pub(super) async fn checkpoint(
        &mut self,
        session: &mut Session,
        chunk: &Chunk,
        states: &mut BTreeMap<String, serde_json::Value>,
    ) -> Result<()> {
        for ((key, writer), taken) in self.writers.iter_mut().zip(&self.taken) {
            let has_written = chunk.live(0..chunk.len()).any(|record| taken[record]);
            watched(watchdog_of(&**writer, session), writer.before_commit(session, has_written))
                .await
                .map_err(of_no_record)?;
            states.insert(key.clone(), writer.checkpoint(has_written, chunk.is_last).await?);
        }
        Ok(())
    }

    pub(super) async fn finish(&mut self) -> Result<()> {
        for (_, writer) in &mut self.writers {
            failpoint("before-finish");
            writer.finish().await?;
            failpoint("after-finish");
        }
        Ok(())
    }
}
