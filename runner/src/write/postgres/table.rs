//! Writes items as the rows of a table.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tranche_crds::PostgresWriter;
use tranche_model::{ErrorClass, Fault, FieldType, Reason, Result, Scope};

use super::{
    catalog::Table,
    conflict::Conflict,
    copy::copy,
    guard::Guard,
    insert::{Insert, column_list},
    layout::{Layouts, Planner, RowEncoder},
    plain_field,
    sift::{Screen, Sieve},
};
use crate::{
    contract::{Encoded, Encoder, ItemWriter, Written},
    database::Session,
};

pub(super) struct TableWriter {
    name: String,
    spec: PostgresWriter,
    scope: Scope,
    layouts: Layouts,
    /// Looked up when first wanted.
    screens: Option<Vec<Screen>>,
    open: Option<Open>,
}

struct Open {
    table: Arc<Table>,
    conflict: Option<Conflict>,
    guard: Guard,
}

const OPENED_FIRST: &str = "a writer is opened first";

impl TableWriter {
    pub(super) fn new(name: &str, spec: &PostgresWriter, scope: &Scope) -> Self {
        Self {
            name: name.to_owned(),
            spec: spec.clone(),
            scope: scope.clone(),
            layouts: Layouts::default(),
            screens: None,
            open: None,
        }
    }
}

#[async_trait]
impl ItemWriter for TableWriter {
    async fn open(&mut self, session: &mut Session, state: Option<Value>) -> Result<Box<dyn Encoder>> {
        let state = state.map(serde_json::from_value).transpose();
        let state = state.map_err(|_| Fault::new(Reason::TargetChanged, "the writer's state cannot be read"))?;
        let mut guard = Guard::new(state.unwrap_or_default());
        let table = Arc::new(Table::find(session, &self.name).await?.ok_or_else(|| guard.missing(&self.name))?);
        guard.verify(session, &table).await?;
        let conflict = match &self.spec.on_conflict {
            Some(spec) => Some(Conflict::new(spec, &table, session).await?),
            None => None,
        };
        let updates = conflict.as_ref().is_some_and(Conflict::updates);
        let key = conflict.as_ref().map(|conflict| conflict.key.clone()).unwrap_or_default();
        let planner = Planner { table: Arc::clone(&table), layouts: self.layouts.clone(), updates, key };
        self.open = Some(Open { table, conflict, guard });
        Ok(Box::new(RowEncoder::new(planner, &self.spec.columns, &self.scope)?))
    }

    fn field_types(&self) -> Vec<(String, FieldType)> {
        let table = &self.open.as_ref().expect(OPENED_FIRST).table;
        if self.spec.columns.is_empty() {
            return table.columns.iter().map(|column| (column.name.clone(), column.kind.field_type())).collect();
        }
        let wish = |(name, expression): (&String, &String)| {
            let column = &table.columns[table.column(name, "").ok()?];
            Some((plain_field(expression)?.to_owned(), column.kind.field_type()))
        };
        self.spec.columns.iter().filter_map(wish).collect()
    }

    fn is_transactional(&self) -> bool {
        true
    }

    async fn verify(&mut self, session: &mut Session) -> Result<()> {
        let Open { table, guard, .. } = self.open.as_mut().expect(OPENED_FIRST);
        guard.verify(session, table).await
    }

    async fn write(&mut self, session: &mut Session, rows: &Encoded) -> Result<Written> {
        let Open { table, conflict, guard } = self.open.as_mut().expect(OPENED_FIRST);
        let mut written = Written::default();
        for (layout, range) in rows.runs() {
            let columns = self.layouts.columns(layout);
            if conflict.is_none() && can_copy(table, &columns) {
                let target = format!("{} {}", table.name, column_list(table, &columns));
                copy(session, &target, rows.bytes(range.clone())).await.map_err(|fault| {
                    let suspect = fault.suspect_row.map(|row| range.start + row);
                    fault.with_suspect_row(suspect)
                })?;
            } else {
                let insert = Insert::new(table, &columns, conflict.as_ref());
                insert.run(session, rows, range, &mut written.ignored).await.map_err(|fault| match &conflict {
                    Some(conflict) => conflict.explain(table, fault),
                    None => fault,
                })?;
            }
        }
        guard.after_write(session, table).await?;
        Ok(written)
    }

    async fn sift(&mut self, session: &mut Session, rows: &Encoded, classes: &[ErrorClass]) -> Result<Option<Written>> {
        let Open { table, conflict, guard } = self.open.as_mut().expect(OPENED_FIRST);
        let Some((layout, _)) = rows.runs().next().filter(|(_, range)| range.len() == rows.len()) else {
            return Ok(None);
        };
        let columns = self.layouts.columns(layout);
        if conflict.is_some() || !table.may_select || !can_copy(table, &columns) {
            return Ok(None);
        }
        if self.screens.is_none() {
            self.screens = Some(Screen::all_of(table, session).await?);
        }
        let Some(sieve) = Sieve::new(table, &columns, self.screens.as_deref().unwrap_or_default(), classes) else {
            return Ok(None);
        };
        let rejected = sieve.write(session, rows).await?;
        guard.after_write(session, table).await?;
        Ok(rejected.map(|rejected| Written { rejected, ..Written::default() }))
    }

    async fn checkpoint(&mut self, has_written: bool, _is_last: bool) -> Result<Value> {
        let Open { table, guard, .. } = self.open.as_mut().expect(OPENED_FIRST);
        Ok(serde_json::to_value(guard.checkpoint(table, has_written)).expect("the state serializes"))
    }
}

fn can_copy(table: &Table, columns: &[usize]) -> bool {
    table.takes_copy
        && !columns.is_empty()
        && columns.iter().all(|&column| table.columns[column].kind.is_sent_in_binary())
}
