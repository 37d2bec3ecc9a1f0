//! Writes items as the rows of a table.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
};

use async_trait::async_trait;
use serde_json::Value;
use tranche_crds::PostgresWriter;
use tranche_model::{ErrorClass, FieldType, Result, Scope};

use super::{
    OPENED_FIRST,
    catalog::Table,
    conflict::{Conflict, KeyHashes},
    first_part,
    footprint::footprint,
    guard::{Guard, Rules},
    insert::insert_one,
    layout::{ColumnMapper, Layouts, RowEncoder},
    plain_field,
    rows::{RowWriter, layouts_of},
    tuples,
};
use crate::{
    contract::{Encoded, Encoder, ItemWriter, OverlappingWriter, Transaction, Written},
    postgres::row_queue::RowStatement,
};

pub(super) struct TableWriter {
    name: String,
    spec: PostgresWriter,
    rules: Rules,
    scope: Scope,
    /// How many rows the last write had, if it failed.
    failed_rows: Option<usize>,
    /// For an upsert, the hashes of the keys in each chunk that was last offered for an overlap, newest first.
    recent_keys: VecDeque<KeyHashes>,
    /// For each layout that it has queued rows of, the statement that writes one.
    row_statements: HashMap<u32, Arc<RowStatement>>,
    open: Option<Open>,
}

struct Open {
    writer: Arc<RowWriter>,
    guard: Guard,
}

impl TableWriter {
    pub(super) fn new(name: &str, spec: &PostgresWriter, rules: Rules, scope: &Scope) -> Self {
        Self {
            name: name.to_owned(),
            spec: spec.clone(),
            rules,
            scope: scope.clone(),
            failed_rows: None,
            recent_keys: VecDeque::new(),
            row_statements: HashMap::new(),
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
        let layouts = Layouts::default();
        let writer = Arc::new(RowWriter::new(Arc::clone(&table), conflict, layouts.clone(), Vec::new()));
        let mapper = ColumnMapper { table, layouts, updates, key };
        self.open = Some(Open { writer, guard });
        Ok(Box::new(RowEncoder::new(mapper, &self.spec.columns, &self.scope)?))
    }

    fn field_types(&self) -> Vec<(String, FieldType)> {
        field_types(&self.open.as_ref().expect(OPENED_FIRST).writer.table, &self.spec.columns)
    }

    async fn tables(&mut self, transaction: &mut dyn Transaction) -> Result<Option<Vec<u32>>> {
        let session = transaction.session();
        footprint(session, Some(self.open.as_ref().expect(OPENED_FIRST).writer.table.oid), "").await
    }

    async fn verify(&mut self, transaction: &mut dyn Transaction) -> Result<()> {
        let session = transaction.session();
        let Open { writer, guard } = self.open.as_mut().expect(OPENED_FIRST);
        guard.verify_for_writing(session, &writer.table).await
    }

    async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written> {
        let session = transaction.session();
        let Open { writer, guard } = self.open.as_mut().expect(OPENED_FIRST);
        // COPY does not say where a row lands, so the step's first rows go by INSERT. That does not say which row is at
        // fault, so a retry of them goes by COPY.
        let is_retry = self.failed_rows.replace(rows.len()) == Some(rows.len());
        let mut wants_row = !is_retry && guard.wants_row(session, &writer.table).await?;
        let mut written = Written::default();
        for (layout, mut range) in rows.runs() {
            let columns = writer.columns(layout);
            let first = wants_row.then(|| first_part(rows, range.clone(), |_| false));
            if let Some(first) = first.filter(|first| *first == range || guard.may_split_statements()) {
                range.start = first.end;
                if let Some(place) =
                    writer.write_and_locate(session, &columns, (rows, first), &mut written.ignored).await?
                {
                    let names =
                        |list: &[usize]| list.iter().map(|&column| writer.table.columns[column].name.clone()).collect();
                    guard.offer(place, names(writer.conflict.as_ref().map_or(&[], |it| &it.key)), names(&columns));
                    wants_row = false;
                }
            }
            writer.write_run(session, &columns, (rows, range), &mut written.ignored).await?;
        }
        self.failed_rows = None;
        Ok(written)
    }

    fn queue(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> bool {
        let (Open { writer, guard }, queue) =
            (self.open.as_ref().expect(OPENED_FIRST), &mut transaction.session().queue);
        let arguments = layouts_of(rows).into_iter().map(|layout| writer.columns(layout).len()).sum();
        if rows.len() > 1 && guard.refers_to_itself() || !queue.has_room(rows.bytes(0..rows.len()).len(), arguments) {
            return false;
        }
        for (layout, range) in rows.runs() {
            let insert = || Arc::new(insert_one(&writer.table, &writer.columns(layout), writer.conflict.as_ref()));
            queue.push(self.row_statements.entry(layout).or_insert_with(insert), tuples(rows, range));
        }
        true
    }

    async fn write_prechecked(
        &mut self,
        transaction: &mut dyn Transaction,
        rows: &Encoded,
        classes: &[ErrorClass],
    ) -> Result<Option<Written>> {
        self.open.as_ref().expect(OPENED_FIRST).writer.write_prechecked(transaction.session(), rows, classes).await
    }

    fn overlapping(&mut self, rows: &Encoded, uncommitted: usize) -> Option<Arc<dyn OverlappingWriter>> {
        let Open { writer, guard } = self.open.as_ref().expect(OPENED_FIRST);
        if !guard.may_verify_late(writer.effects_in_any_order(rows)?.is_partitioned) {
            return None;
        }
        let mut keys = KeyHashes::default();
        if let Some(conflict) = &writer.conflict {
            keys.reserve(rows.len());
            for (layout, range) in rows.runs() {
                let hasher = conflict.key_hasher(&writer.columns(layout));
                keys.extend(tuples(rows, range).filter_map(|row| hasher.hash(row)));
            }
        }
        // A row that looks unchanged may be one that an uncommitted chunk changes.
        self.recent_keys.truncate(uncommitted);
        if self.recent_keys.iter().any(|earlier| !earlier.is_disjoint(&keys)) {
            return None;
        }
        self.recent_keys.push_front(keys);
        Some(Arc::clone(writer) as _)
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
