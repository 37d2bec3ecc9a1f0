//! Writes items as the rows of a table.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use async_trait::async_trait;
use serde_json::Value;
use tranche_crds::PostgresWriter;
use tranche_model::{ErrorClass, FieldType, Result, Scope};

use super::{
    catalog::Table,
    conflict::Conflict,
    copy::copy,
    first_part,
    footprint::footprint,
    guard::{Guard, Rules},
    insert::{Insert, column_list},
    layout::{ColumnMapper, Layouts, RowEncoder},
    plain_field,
    precheck::{ConstraintCheck, Precheck},
};
use crate::{
    contract::{Encoded, Encoder, ItemWriter, Transaction, Written},
    postgres::Session,
};

pub(super) struct TableWriter {
    name: String,
    spec: PostgresWriter,
    rules: Rules,
    scope: Scope,
    layouts: Layouts,
    /// Looked up when first wanted.
    checks: Option<Vec<ConstraintCheck>>,
    /// How many rows the last write had, if it failed.
    failed_rows: Option<usize>,
    open: Option<Open>,
}

struct Open {
    table: Arc<Table>,
    conflict: Option<Conflict>,
    guard: Guard,
}

impl Open {
    /// With `offers_row`, it gives the guard one of the rows, and returns whether there was one to give.
    async fn insert(
        &mut self,
        session: &mut Session,
        columns: &[usize],
        (rows, range): (&Encoded, Range<usize>),
        offers_row: bool,
        written: &mut Written,
    ) -> Result<bool> {
        let Self { table, conflict, guard } = self;
        let insert = Insert::new(table, columns, conflict.as_ref(), offers_row);
        let place = insert.run(session, rows, range, &mut written.ignored).await.map_err(|fault| match &conflict {
            Some(conflict) => conflict.explain(table, fault),
            None => fault,
        })?;
        let Some(place) = place else { return Ok(false) };
        let names = |columns: &[usize]| columns.iter().map(|&column| table.columns[column].name.clone()).collect();
        guard.offer(place, names(conflict.as_ref().map_or(&[], |conflict| &conflict.key)), names(columns));
        Ok(true)
    }
}

const OPENED_FIRST: &str = "a writer is opened first";

impl TableWriter {
    pub(super) fn new(name: &str, spec: &PostgresWriter, rules: Rules, scope: &Scope) -> Self {
        Self {
            name: name.to_owned(),
            spec: spec.clone(),
            rules,
            scope: scope.clone(),
            layouts: Layouts::default(),
            checks: None,
            failed_rows: None,
            open: None,
        }
    }
}

#[async_trait]
impl ItemWriter for TableWriter {
    async fn open(&mut self, transaction: &mut dyn Transaction, state: Option<Value>) -> Result<Box<dyn Encoder>> {
        let session = transaction.session();
        let mut guard = Guard::open(session, &self.name, state.as_ref(), self.rules).await?;
        let table = Arc::new(Table::find(session, &self.name).await?.ok_or_else(|| guard.missing())?);
        guard.verify_for_writing(session, &table).await?;
        let conflict = match &self.spec.on_conflict {
            Some(spec) => Some(Conflict::new(spec, &table, session).await?),
            None => None,
        };
        let updates = conflict.as_ref().is_some_and(Conflict::updates);
        let key = conflict.as_ref().map(|conflict| conflict.key.clone()).unwrap_or_default();
        let mapper = ColumnMapper { table: Arc::clone(&table), layouts: self.layouts.clone(), updates, key };
        self.open = Some(Open { table, conflict, guard });
        Ok(Box::new(RowEncoder::new(mapper, &self.spec.columns, &self.scope)?))
    }

    fn field_types(&self) -> Vec<(String, FieldType)> {
        field_types(&self.open.as_ref().expect(OPENED_FIRST).table, &self.spec.columns)
    }

    async fn tables(&mut self, transaction: &mut dyn Transaction) -> Result<Option<Vec<u32>>> {
        let session = transaction.session();
        footprint(session, Some(self.open.as_ref().expect(OPENED_FIRST).table.oid), "").await
    }

    async fn verify(&mut self, transaction: &mut dyn Transaction) -> Result<()> {
        let session = transaction.session();
        let Open { table, guard, .. } = self.open.as_mut().expect(OPENED_FIRST);
        guard.verify_for_writing(session, table).await
    }

    async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written> {
        let session = transaction.session();
        let open = self.open.as_mut().expect(OPENED_FIRST);
        // COPY does not say where a row lands, so the step's first rows go by INSERT. That does not say which row is at
        // fault, so a retry of them goes by COPY.
        let is_retry = self.failed_rows.replace(rows.len()) == Some(rows.len());
        let mut wants_row = !is_retry && open.guard.wants_row(session, &open.table).await?;
        let mut written = Written::default();
        for (layout, mut range) in rows.runs() {
            let columns = self.layouts.columns(layout);
            let first = wants_row.then(|| first_part(rows, range.clone(), |_| false));
            if let Some(first) = first.filter(|first| *first == range || open.guard.may_split_statements()) {
                range.start = first.end;
                wants_row = !open.insert(session, &columns, (rows, first), true, &mut written).await?;
            }
            if !range.is_empty() && open.conflict.is_none() && can_copy(&open.table, &columns) {
                let target = format!("{} {}", open.table.name, column_list(&open.table, &columns));
                copy(session, &target, rows.bytes(range.clone())).await.map_err(|fault| {
                    let suspect = fault.suspect_row.map(|row| range.start + row);
                    fault.with_suspect_row(suspect)
                })?;
            } else if !range.is_empty() {
                open.insert(session, &columns, (rows, range), false, &mut written).await?;
            }
        }
        self.failed_rows = None;
        Ok(written)
    }

    async fn write_prechecked(
        &mut self,
        transaction: &mut dyn Transaction,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Written>> {
        let session = transaction.session();
        let Open { table, conflict, .. } = self.open.as_mut().expect(OPENED_FIRST);
        let Some((layout, _)) = rows.runs().next().filter(|(_, range)| range.len() == rows.len()) else {
            return Ok(None);
        };
        let columns = self.layouts.columns(layout);
        if conflict.is_some() || !table.may_select || !can_copy(table, &columns) {
            return Ok(None);
        }
        if self.checks.is_none() {
            self.checks = Some(ConstraintCheck::all_of(table, session).await?);
        }
        let Some(precheck) = Precheck::new(table, &columns, self.checks.as_deref().unwrap_or_default(), classes) else {
            return Ok(None);
        };
        let rejected = precheck.write(session, rows).await?;
        Ok(rejected.map(|rejected| Written { rejected, ..Written::default() }))
    }

    async fn checkpoint(&mut self, transaction: &mut dyn Transaction, records: usize) -> Result<Value> {
        let guard = &mut self.open.as_mut().expect(OPENED_FIRST).guard;
        guard.before_commit(transaction.session(), records).await.map(|()| guard.state())
    }
}

/// The types in which the fields should be read that go to a table as they are. `columns` is the writer's.
pub(super) fn field_types(table: &Table, columns: &BTreeMap<String, String>) -> Vec<(String, FieldType)> {
    if columns.is_empty() {
        return table.columns.iter().map(|column| (column.name.clone(), column.kind.field_type())).collect();
    }
    let wish = |(name, expression): (&String, &String)| {
        let column = &table.columns[table.column(name, "").ok()?];
        Some((plain_field(expression)?.to_owned(), column.kind.field_type()))
    };
    columns.iter().filter_map(wish).collect()
}

pub(super) fn can_copy(table: &Table, columns: &[usize]) -> bool {
    table.takes_copy
        && !columns.is_empty()
        && columns.iter().all(|&column| table.columns[column].kind.is_sent_in_binary())
}
