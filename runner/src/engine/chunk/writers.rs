//! A step's open writers, and which of a chunk's records each has taken.

use std::{ops::Range, sync::Arc};

use futures::future::BoxFuture;
use serde_json::Value;
use tranche_model::{ErrorClass, Fault, FieldType, Result};

use super::{
    order,
    records::Chunk,
    route::{EncodingRoute, Route},
};
use crate::{
    contract::{AnyWriter, Encoded, ExternalWriter, ItemWriter, OverlappingWriter},
    engine::{Checkpoint, CheckpointStore, Target, checkpoint::total_values},
    failpoint::failpoint,
};

/// A turn of more rows pays for round trips of its own, since one statement for all of them is quicker.
const LONGEST_QUEUED_TURN: usize = 500;

/// A writer that is not yet open.
pub(crate) struct Output {
    /// What its state is stored under in the checkpoint.
    pub key: String,
    pub writer: AnyWriter,
    pub route: Route,
}

pub(super) struct OpenWriter {
    pub key: String,
    writer: AnyWriter,
    /// Whether it gets every item, whole.
    pub takes_all: bool,
    /// For each of the chunk's records, whether it has a row of it.
    pub taken: Vec<bool>,
}

impl OpenWriter {
    /// See [`StagedWriter::totalled_rows`](crate::contract::StagedWriter::totalled_rows).
    pub(super) fn totalled_rows(&self) -> Option<u64> {
        if let AnyWriter::Staged(writer) = &self.writer { writer.totalled_rows() } else { None }
    }
}

/// They are in the manifest's order, as a chunk's rows for them are.
pub(super) struct Writers {
    writers: Vec<OpenWriter>,
    /// The indexes of those that share a table, and so take turns record by record.
    interleaved: Vec<usize>,
}

impl Writers {
    /// Opens the writers in the store's transaction, and returns their encoders too.
    pub(super) async fn open(
        outputs: Vec<Output>,
        store: &mut CheckpointStore<'_>,
    ) -> Result<(Self, Vec<EncodingRoute>)> {
        let (mut open, mut routes) = (Self { writers: Vec::new(), interleaved: Vec::new() }, Vec::new());
        let target = &mut *store.target;
        for Output { key, mut writer, route } in outputs {
            let state = store.checkpoint.writers.get(&key).cloned();
            let encoder = match &mut writer {
                AnyWriter::Transactional(writer) => {
                    watched(target.watchdog(), writer.open(target.transaction(), state)).await
                }
                AnyWriter::Staged(writer) => writer.open(state).await,
                AnyWriter::External(writer) => Ok(writer.encoder()),
            };
            open.writers.push(OpenWriter { key, writer, takes_all: route.takes_all(), taken: Vec::new() });
            routes.push(EncodingRoute::new(route, encoder.map_err(Fault::of_no_record)?));
        }
        if open.transactional().count() > 1 {
            let mut footprints = Vec::new();
            for (index, writer, _) in open.transactional() {
                footprints.push((index, writer.tables(target.transaction()).await.map_err(Fault::of_no_record)?));
            }
            open.interleaved = order::sharing(&footprints);
        }
        Ok((open, routes))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.writers.is_empty()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &OpenWriter> {
        self.writers.iter()
    }

    /// Each with its index, and the records that it has taken.
    fn transactional(&mut self) -> impl Iterator<Item = (usize, &mut Box<dyn ItemWriter>, &mut Vec<bool>)> {
        self.writers.iter_mut().enumerate().filter_map(|(index, open)| match &mut open.writer {
            AnyWriter::Transactional(writer) => Some((index, writer, &mut open.taken)),
            _ => None,
        })
    }

    /// Each with its index, and the records that it has taken.
    pub(super) fn external(&mut self) -> impl Iterator<Item = (usize, &mut Box<dyn ExternalWriter>, &mut Vec<bool>)> {
        self.writers.iter_mut().enumerate().filter_map(|(index, open)| match &mut open.writer {
            AnyWriter::External(writer) => Some((index, writer, &mut open.taken)),
            _ => None,
        })
    }

    pub(super) fn has_external(&mut self) -> bool {
        self.external().next().is_some()
    }

    /// The types that the writers of every whole item expect.
    pub(super) fn field_types(&self) -> impl Iterator<Item = (String, FieldType)> {
        self.writers.iter().filter(|open| open.takes_all).flat_map(|open| match &open.writer {
            AnyWriter::Transactional(writer) => writer.field_types(),
            _ => Vec::new(),
        })
    }

    pub(super) async fn verify(&mut self, target: &mut dyn Target) -> Result<()> {
        for (_, writer, _) in self.transactional() {
            watched(target.watchdog(), writer.verify(target.transaction())).await?;
        }
        Ok(())
    }

    /// Forgets which records were taken, for a new chunk.
    pub(super) fn start(&mut self, chunk: &Chunk) {
        for OpenWriter { taken, .. } in &mut self.writers {
            taken.clear();
            taken.resize(chunk.len(), false);
        }
    }

    /// Gives the live records in a range to the transactional writers. A fault's suspect row becomes the index of that
    /// row's record.
    pub(super) async fn write_tables(
        &mut self,
        target: &mut dyn Target,
        chunk: &Chunk,
        range: Range<usize>,
    ) -> Result<()> {
        self.transactional().for_each(|(_, _, taken)| taken[range.clone()].fill(false));
        for index in 0..self.writers.len() {
            match self.interleaved.iter().position(|&other| other == index) {
                None => self.write_rows(target, index, &chunk.live_rows(index, range.clone())).await?,
                Some(0) => self.take_turns(target, chunk, range.clone()).await?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    async fn write_rows(&mut self, target: &mut dyn Target, index: usize, rows: &Encoded) -> Result<()> {
        let OpenWriter { writer: AnyWriter::Transactional(writer), taken, .. } = &mut self.writers[index] else {
            return Ok(());
        };
        if rows.is_empty() {
            return Ok(());
        }
        let written = watched(target.watchdog(), writer.write(target.transaction(), rows)).await.map_err(|fault| {
            let record = fault.suspect_row.filter(|&row| row < rows.len()).map(|row| rows.record_of(row));
            fault.with_suspect_row(record)
        })?;
        mark_taken(taken, rows, written.ignored);
        Ok(())
    }

    /// Gives a range to the writers that share a table. Their short turns are queued, but for each writer's first and
    /// last: a write of its own explains what is wrong with the writer, and finds a row by which to guard its table.
    async fn take_turns(&mut self, target: &mut dyn Target, chunk: &Chunk, range: Range<usize>) -> Result<()> {
        let turns = order::interleave(&self.interleaved, &chunk.output.rows, chunk.live(range));
        let (outer_turns, mut queued) = (order::outer_turns(&self.interleaved, &turns), Vec::new());
        for (turn, (index, records)) in turns.into_iter().enumerate() {
            let rows = chunk.live_rows(index, records);
            if let AnyWriter::Transactional(writer) = &mut self.writers[index].writer
                && rows.len() <= LONGEST_QUEUED_TURN
                && !outer_turns.contains(&turn)
                && writer.queue(target.transaction(), &rows)
            {
                queued.extend((0..rows.len()).map(|row| (index, rows.record_of(row))));
                continue;
            }
            self.write_queued(target, std::mem::take(&mut queued)).await?;
            self.write_rows(target, index, &rows).await?;
        }
        Ok(())
    }

    /// `queued` has the writer's index and the record of each row in the target's queue.
    async fn write_queued(&mut self, target: &mut dyn Target, queued: Vec<(usize, usize)>) -> Result<()> {
        let dropped = watched(target.watchdog(), target.write_queued()).await.map_err(|fault| {
            let record = fault.suspect_row.and_then(|place| queued.get(place)).map(|&(_, record)| record);
            fault.with_suspect_row(record)
        })?;
        let mut dropped = dropped.into_iter().peekable();
        for (place, (index, record)) in queued.into_iter().enumerate() {
            self.writers[index].taken[record] |= dropped.next_if_eq(&place).is_none();
        }
        Ok(())
    }

    /// The transactional writers' offers to write a chunk early, each with its index, if all of them make one.
    pub(super) fn overlapping(
        &mut self,
        chunk: &Chunk,
        uncommitted: usize,
    ) -> Option<Vec<(usize, Arc<dyn OverlappingWriter>)>> {
        if self.has_external() || !self.interleaved.is_empty() {
            return None;
        }
        let offers = self
            .transactional()
            .map(|(index, writer, _)| Some((index, writer.overlapping(&chunk.output.rows[index], uncommitted)?)));
        offers.collect::<Option<Vec<_>>>().filter(|offers| !offers.is_empty())
    }

    /// Takes the outcome of an early write.
    pub(super) fn set_taken(&mut self, taken: Vec<(usize, Vec<bool>)>) {
        taken.into_iter().for_each(|(index, taken)| self.writers[index].taken = taken);
    }

    /// Whether there is only one transactional writer, and it has at most one row of each record.
    pub(super) fn can_precheck(&mut self, chunk: &Chunk) -> bool {
        let mut tables = self.transactional();
        let (Some((index, ..)), None) = (tables.next(), tables.next()) else { return false };
        let rows = &chunk.output.rows[index];
        let records = || (0..rows.len()).map(|row| rows.record_of(row));
        records().is_sorted_by(|a, b| a < b) && records().all(|record| chunk.is_live(record))
    }

    /// Has that writer precheck and write the chunk. Returns the records that it rejected.
    pub(super) async fn write_prechecked(
        &mut self,
        target: &mut dyn Target,
        chunk: &Chunk,
        classes: &[ErrorClass],
    ) -> Result<Option<Vec<(usize, Fault)>>> {
        let can_precheck = self.can_precheck(chunk);
        let Some((index, writer, taken)) = self.transactional().next().filter(|_| can_precheck) else {
            return Ok(None);
        };
        let rows = &chunk.output.rows[index];
        let written = watched(target.watchdog(), writer.write_prechecked(target.transaction(), rows, classes)).await?;
        Ok(written.map(|written| {
            mark_taken(taken, rows, written.ignored);
            written.rejected.into_iter().map(|(row, fault)| (rows.record_of(row), fault)).collect()
        }))
    }

    pub(super) async fn write_staged(&mut self, chunk: &Chunk) -> Result<()> {
        for (index, open) in self.writers.iter_mut().enumerate() {
            let AnyWriter::Staged(writer) = &mut open.writer else { continue };
            let rows = chunk.live_rows(index, 0..chunk.len());
            if !rows.is_empty() {
                writer.write(&rows).await?;
                mark_taken(&mut open.taken, &rows, Vec::new());
            }
        }
        Ok(())
    }

    /// Whether any writer has a row of this record.
    pub(super) fn has_taken(&self, record: usize) -> bool {
        self.writers.iter().any(|open| open.taken[record])
    }

    /// Adds each writer's state to the `next` checkpoint.
    pub(super) async fn checkpoint(
        &mut self,
        target: &mut dyn Target,
        chunk: &Chunk,
        next: &mut Checkpoint,
    ) -> Result<()> {
        for OpenWriter { key, writer, taken, .. } in &mut self.writers {
            let state = match writer {
                AnyWriter::Transactional(writer) => {
                    let records = chunk.live(0..chunk.len()).filter(|&record| taken[record]).count();
                    let state = watched(target.watchdog(), writer.checkpoint(target.transaction(), records)).await;
                    state.map_err(Fault::of_no_record)?
                }
                AnyWriter::Staged(writer) => {
                    let totals = next.done.then(|| total_values(next.writer_totals.get(key).unwrap_or(&next.totals)));
                    writer.checkpoint(totals.as_ref()).await?
                }
                AnyWriter::External(writer) if next.done => writer.finish().await.map(|()| Value::Null)?,
                AnyWriter::External(_) => Value::Null,
            };
            next.writers.insert(key.clone(), state);
        }
        Ok(())
    }

    /// How many files they have to publish, if any of them writes files.
    pub(super) fn files(&self) -> Option<u64> {
        let files =
            |open: &OpenWriter| if let AnyWriter::Staged(writer) = &open.writer { writer.files() } else { None };
        self.writers.iter().filter_map(files).reduce(|sum, count| sum + count)
    }

    pub(super) async fn publish(&mut self) -> Result<()> {
        for open in &mut self.writers {
            failpoint("before-finish");
            if let AnyWriter::Staged(writer) = &mut open.writer {
                writer.publish().await?;
            }
            failpoint("after-finish");
        }
        Ok(())
    }
}

/// `ignored` are the indexes of the rows that the writer has dropped, in order.
pub(super) fn mark_taken(taken: &mut [bool], rows: &Encoded, ignored: Vec<usize>) {
    let mut ignored = ignored.into_iter().peekable();
    for row in 0..rows.len() {
        taken[rows.record_of(row)] |= ignored.next_if_eq(&row).is_none();
    }
}

/// Awaits work in the transaction, which may rightly take any time, unless the connection has died.
pub(super) async fn watched<T>(
    watchdog: BoxFuture<'static, Fault>,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        result = work => result,
        fault = watchdog => Err(fault),
    }
}
