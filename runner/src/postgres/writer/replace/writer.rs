//! Writes items to the staging table.

use std::{borrow::Cow, sync::Arc};

use async_trait::async_trait;
use serde_json::Value;
use tranche_crds::PostgresWriter;
use tranche_model::{Bindings, ErrorClass, Fault, FieldType, Heap, Result, Row, Scope};

use super::{
    Replacement, Staged, Staging,
    live::LiveTable,
    refused::put_origin,
    staging::{SCOPE_CHECK, lost},
};
use crate::{
    contract::{Encoded, Encoder, ItemWriter, OverlappingWriter, StepContext, Transaction, Written},
    postgres::{
        Session, UNDEFINED_TABLE, tuple,
        writer::{
            OPENED_FIRST,
            catalog::Table,
            layout::{ColumnMapper, Layouts, RowEncoder},
            rows::{RowWriter, layouts_of},
            table::field_types,
        },
    },
};

pub(in crate::postgres::writer) struct StagingWriter {
    replacement: Replacement,
    scope: Scope,
    layouts: Layouts,
    state: Staged,
    live: Option<LiveTable>,
    /// Looked up at the first write, since there is none for a preview, or for a step that has published.
    destination: Option<Arc<Destination>>,
}

struct Destination {
    staging: Staging,
    writer: RowWriter,
    has_refusals: bool,
}

impl StagingWriter {
    pub(in crate::postgres::writer) fn new(spec: &PostgresWriter, scope: &Scope, context: &StepContext) -> Self {
        let replacement = Replacement::of(spec, context).expect("the writer replaces the rows of a table");
        let (layouts, state) = Default::default();
        Self { replacement, scope: scope.clone(), layouts, state, live: None, destination: None }
    }

    fn live(&self) -> &LiveTable {
        self.live.as_ref().expect(OPENED_FIRST)
    }

    /// Finds the staging table, and notes which columns these rows have.
    async fn prepare_for(&mut self, session: &mut Session, rows: &Encoded) -> Result<Arc<Destination>> {
        let live = self.live.as_ref().expect(OPENED_FIRST);
        let destination = match &mut self.destination {
            Some(destination) => destination,
            none => none.insert(Arc::new(Destination::find(session, &self.replacement, live, &self.layouts).await?)),
        };
        note_columns(&mut self.state, live, &self.layouts, rows)?;
        Ok(Arc::clone(destination))
    }
}

#[async_trait]
impl ItemWriter for StagingWriter {
    async fn open(&mut self, transaction: &mut dyn Transaction, state: Option<Value>) -> Result<Box<dyn Encoder>> {
        let live = LiveTable::find(transaction.session(), &self.replacement).await?;
        let mut table = live.table.clone();
        for column in &mut table.columns {
            // The items need not have the columns of `where`, and must not have those of `history`.
            if live.scope.contains_key(&column.name) || live.is_of_history(&column.name) {
                (column.has_default, column.defaults_to_null) = (true, false);
                column.is_generated |= live.is_of_history(&column.name);
            }
        }
        let mapper =
            ColumnMapper { table: Arc::new(table), layouts: self.layouts.clone(), updates: false, key: Vec::new() };
        (self.state, self.live) = (state.as_ref().and_then(Staged::of).unwrap_or_default(), Some(live));
        Ok(Box::new(StagingEncoder(RowEncoder::new(mapper, &self.replacement.writer.columns, &self.scope)?)))
    }

    fn field_types(&self) -> Vec<(String, FieldType)> {
        field_types(&self.live().table, &self.replacement.writer.columns)
    }

    async fn tables(&mut self, _: &mut dyn Transaction) -> Result<Option<Vec<u32>>> {
        Ok(Some(Vec::new()))
    }

    async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written> {
        let session = transaction.session();
        let destination = self.prepare_for(session, rows).await?;
        if let Some((row, fault)) = destination.refused_among(session, rows, false).await?.into_iter().next() {
            return Err(fault.with_suspect_row(Some(row)));
        }
        destination.writer.write_all(session, rows).await.map_err(|fault| destination.explain(fault, self.live()))
    }

    async fn write_prechecked(
        &mut self,
        transaction: &mut dyn Transaction,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Written>> {
        let session = transaction.session();
        if rows.is_empty() {
            return Ok(None);
        }
        let destination = self.prepare_for(session, rows).await?;
        let mut rejected = destination.refused_among(session, rows, true).await?;
        let is_refused = |row| rejected.binary_search_by_key(&row, |(refused, _)| *refused).is_ok();
        let indexes: Vec<_> = (0..rows.len()).filter(|&row| !is_refused(row)).collect();
        let mut others = Cow::Borrowed(rows);
        if !rejected.is_empty() {
            // A precheck is asked for only where no record has several rows.
            let is_kept = |record| rejected.binary_search_by_key(&record, |(row, _)| rows.record_of(*row)).is_err();
            others = Cow::Owned(Encoded::default());
            others.to_mut().extend(rows, 0..usize::MAX, is_kept);
        }
        let explain = |fault| destination.explain(fault, self.live());
        let Some(more) = destination.precheck(session, &others, classes).await.map_err(explain)? else {
            return Ok(None);
        };
        rejected.extend(more.into_iter().map(|(row, fault)| (indexes[row], explain(fault))));
        rejected.sort_by_key(|(row, _)| *row);
        Ok(Some(Written { rejected, ..Written::default() }))
    }

    fn overlapping(&mut self, rows: &Encoded, _: usize) -> Option<Arc<dyn OverlappingWriter>> {
        let (destination, live) = (self.destination.as_ref()?, self.live.as_ref()?);
        destination.writer.effects_in_any_order(rows)?;
        let mut state = self.state.clone();
        note_columns(&mut state, live, &self.layouts, rows).ok()?;
        // New columns must be noted in the checkpoint of the chunk that has them, and in no earlier one.
        let is_known = (&state.given, &state.lacking) == (&self.state.given, &self.state.lacking);
        (is_known && !destination.has_refusals).then(|| Arc::clone(destination) as _)
    }

    async fn checkpoint(&mut self, _: &mut dyn Transaction, records: usize) -> Result<Value> {
        self.state.staged_records += records as u64;
        Ok(serde_json::to_value(&self.state).expect("the state serializes"))
    }
}

/// Records which columns these rows have, among which the key must be.
fn note_columns(state: &mut Staged, live: &LiveTable, layouts: &Layouts, rows: &Encoded) -> Result<()> {
    for columns in layouts_of(rows).into_iter().map(|layout| layouts.columns(layout)) {
        for (index, column) in live.table.columns.iter().enumerate() {
            if columns.binary_search(&index).is_ok() {
                state.given.insert(column.name.clone());
            } else if column.has_default {
                state.lacking.insert(column.name.clone());
            }
        }
        live.key(&state.given)?;
    }
    Ok(())
}

impl Destination {
    async fn find(
        session: &mut Session,
        replacement: &Replacement,
        live: &LiveTable,
        layouts: &Layouts,
    ) -> Result<Self> {
        let staging = Staging::of(session, replacement).await?;
        staging.verify(session, live).await?;
        let table = Table::find(session, &staging.name).await?.ok_or_else(|| lost(live, "is gone"))?;
        let origin_columns = (table.columns.len() - 2..table.columns.len()).collect();
        let writer = RowWriter::new(Arc::new(table), None, layouts.clone(), origin_columns);
        Ok(Self { has_refusals: staging.has_refusals(session).await?, staging, writer })
    }

    async fn refused_among(
        &self,
        session: &mut Session,
        rows: &Encoded,
        wants_all: bool,
    ) -> Result<Vec<(usize, Fault)>> {
        if self.has_refusals { self.staging.refused_among(session, rows, wants_all).await } else { Ok(Vec::new()) }
    }

    /// Writes the rows, and returns those that it has rejected for these classes, if it has a quick way to find them.
    async fn precheck(
        &self,
        session: &mut Session,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Vec<(usize, Fault)>>> {
        match self.writer.precheck(session, rows, classes).await? {
            Some(precheck) => precheck.write(session, rows).await,
            None => self.writer.write_all(session, rows).await.map(|_| Some(Vec::new())),
        }
    }

    /// Makes an error of the staging table one of the live table.
    fn explain(&self, fault: Fault, live: &LiveTable) -> Fault {
        if fault.sqlstate.as_deref() == Some(UNDEFINED_TABLE) {
            return lost(live, "is gone");
        }
        if fault.message.contains(&format!(", constraint {SCOPE_CHECK},")) {
            let columns: Vec<_> = live.scope.keys().map(String::as_str).collect();
            let message =
                format!("the item is outside the rows that it replaces: `where` has another {}", columns.join(" or "));
            return Fault::record(ErrorClass::VALIDATION, message).with_suspect_row(fault.suspect_row);
        }
        let message = self.staging.disguise(&fault.message, live);
        // The server's words would show the row's origin as one of its values.
        let detail = fault.detail.as_deref().and_then(|words| words.split("\nFailing row").next());
        let detail = self.staging.disguise(detail.unwrap_or_default(), live);
        let fault = fault.with_message(message);
        if detail.is_empty() { fault } else { fault.with_detail(detail) }
    }
}

#[async_trait]
impl OverlappingWriter for Destination {
    /// It has no precheck, so a row that a check refuses fails the write.
    async fn write(
        &self,
        transaction: &mut dyn Transaction,
        rows: &Encoded,
        _: &[ErrorClass],
    ) -> Result<Option<Written>> {
        self.writer.write_all(transaction.session(), rows).await.map(Some)
    }
}

/// Adds to each row where it came from.
struct StagingEncoder(RowEncoder);

impl Encoder for StagingEncoder {
    fn encode(&mut self, row: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        let start = out.len();
        let layout = self.0.encode(row, heap, bindings, out)?;
        let mut checksum = flate2::Crc::new();
        checksum.update(&out[start..]);
        let fields = usize::from(u16::from_be_bytes([out[start], out[start + 1]]));
        tuple::recount(fields + 2, &mut out[start..]);
        tuple::put_field(Some(&bindings.ordinal.to_be_bytes()), out);
        put_origin(checksum.sum(), bindings, out);
        Ok(layout)
    }
}
