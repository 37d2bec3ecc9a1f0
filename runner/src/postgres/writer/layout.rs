//! Decides which columns an item is written to, and encodes it for them.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use tranche_model::{Bindings, ErrorClass, Expr, Fault, Heap, PerSchema, Result, Row, Schema, Scope, Value};

use super::catalog::{Column, Table};
use crate::{
    contract::Encoder,
    postgres::{ValueEncoder, tuple},
};

/// The sets of columns that rows have been encoded for, each in the table's order. A row's layout is an index here.
#[derive(Clone, Default)]
pub(super) struct Layouts(Arc<Mutex<Vec<Arc<[usize]>>>>);

impl Layouts {
    pub(super) fn columns(&self, layout: u32) -> Arc<[usize]> {
        Arc::clone(&self.0.lock().expect("nothing panics with the lock")[layout as usize])
    }

    fn number(&self, columns: &[usize]) -> u32 {
        let mut layouts = self.0.lock().expect("nothing panics with the lock");
        let known = layouts.iter().position(|known| **known == *columns);
        known.unwrap_or_else(|| {
            layouts.push(columns.into());
            layouts.len() - 1
        }) as u32
    }
}

/// Where a column's value comes from.
enum Source {
    Field(usize),
    Expression(Box<Expr>),
    Null,
}

struct Mapping {
    layout: u32,
    sources: Vec<(usize, Source)>,
}

pub(super) struct RowEncoder {
    mapper: ColumnMapper,
    /// The plan that `columns` gives.
    listed: Option<Mapping>,
    by_name: PerSchema<Mapping>,
    /// For each schema of items, the columns that an upsert leaves alone if their value is null.
    optional: PerSchema<Vec<usize>>,
    /// The columns that the row in hand has a value for, if some are optional.
    given: Vec<usize>,
    /// One for each column of the table.
    values: Vec<ValueEncoder>,
}

pub(super) struct ColumnMapper {
    pub table: Arc<Table>,
    pub layouts: Layouts,
    /// Whether rows may update others, whose values a missing field must then leave alone.
    pub updates: bool,
    /// The columns of the key by which they do.
    pub key: Vec<usize>,
}

impl RowEncoder {
    pub(super) fn new(mapper: ColumnMapper, columns: &BTreeMap<String, String>, scope: &Scope) -> Result<Self> {
        let listed = (!columns.is_empty()).then(|| mapper.listed(columns, scope)).transpose()?;
        let values = mapper.table.columns.iter().map(|_| ValueEncoder::new(scope.time_zone())).collect();
        Ok(Self {
            mapper,
            listed,
            by_name: PerSchema::default(),
            optional: PerSchema::default(),
            given: Vec::new(),
            values,
        })
    }
}

impl Encoder for RowEncoder {
    fn encode(&mut self, row: Row, heap: &mut Heap, bindings: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        let plan = match &mut self.listed {
            Some(plan) => plan,
            None => self.by_name.get(heap.schema(row), |schema| self.mapper.by_name(schema))?,
        };
        let columns = &self.mapper.table.columns;
        let (start, mut optional) = (out.len(), &[][..]);
        if self.mapper.updates {
            let item = match (&plan.sources[..], bindings.item) {
                ([(_, Source::Expression(_)), ..], Value::Row(item)) => item,
                _ => row,
            };
            optional =
                self.optional.get(heap.schema(item), |schema| Ok::<_, Fault>(self.mapper.optional(plan, schema)))?;
            self.given.clear();
        }
        tuple::begin(plan.sources.len(), out);
        for (index, source) in &mut plan.sources {
            let column = &columns[*index];
            let value = match source {
                Source::Field(slot) => &heap.values(row)[*slot],
                Source::Expression(expression) => {
                    &expression.eval(heap, bindings).map_err(|fault| of(column, fault))?
                }
                Source::Null => &Value::Null,
            };
            if !optional.is_empty() {
                if matches!(value, Value::Null) && optional.contains(index) {
                    continue;
                }
                self.given.push(*index);
            }
            let has_value =
                self.values[*index].encode(&column.kind, *value, heap, out).map_err(|fault| of(column, fault))?;
            if !has_value && column.refuses_null {
                return Err(null_in(column));
            }
        }
        if optional.is_empty() {
            return Ok(plan.layout);
        }
        tuple::recount(self.given.len(), &mut out[start..]);
        Ok(self.mapper.layouts.number(&self.given))
    }
}

#[cold]
fn of(column: &Column, fault: Fault) -> Fault {
    fault.with_field(&column.name)
}

#[cold]
fn null_in(column: &Column) -> Fault {
    of(column, Fault::record(ErrorClass::NOT_NULL, "is null, which its column does not allow").with_sqlstate("23502"))
}

impl ColumnMapper {
    fn listed(&self, columns: &BTreeMap<String, String>, scope: &Scope) -> Result<Mapping> {
        let mut sources = BTreeMap::new();
        for (name, expression) in columns {
            let source = Source::Expression(Box::new(Expr::compile(expression, scope)?));
            let added = self.add(&mut sources, name, "the entry of `columns`", source);
            added.map_err(|fault| fault.with_remedy("Correct the writer's `columns`, and restart"))?;
        }
        self.finish(sources, "is not in `columns`")
    }

    fn by_name(&self, schema: &Schema) -> Result<Mapping> {
        let mut sources = BTreeMap::new();
        for (slot, name) in schema.fields().iter().enumerate() {
            if let (true, Err(named)) = (schema.is_unconfirmed(), self.table.column(name, "the field")) {
                let problem = format!("has no column for field number {}, which the file's first row names", slot + 1);
                return Err(self.table.mismatch(problem).with_detail(&named.message).with_remedy(
                    "If that row is not a header, set `delimited.names`. If it is, list the reader's `fields` or the writer's `columns`",
                ));
            }
            self.add(&mut sources, name, "the field", Source::Field(slot)).map_err(|fault| {
                fault.with_remedy("Rename the field, or leave it out with the writer's `columns` or with `unset`")
            })?;
        }
        if schema.varies() {
            // Items that differ only in such columns then share a statement. And one that lacks a required field is a
            // bad record, not a bad job.
            for (index, column) in self.table.columns.iter().enumerate() {
                if is_required(column) || (column.defaults_to_null && !self.updates) {
                    sources.entry(index).or_insert(Source::Null);
                }
            }
        }
        self.finish(sources, "has no field")
    }

    /// The columns whose values come from a field that the input lacks. An INSERT needs the key and each required
    /// column even where it ends up updating.
    fn optional(&self, plan: &Mapping, schema: &Schema) -> Vec<usize> {
        let is_absent = |source: &Source| match source {
            Source::Field(slot) => schema.is_absent(&schema.fields()[*slot]),
            Source::Expression(expression) => expression.uses_absent_field(schema),
            Source::Null => false,
        };
        let absent = plan.sources.iter().filter(|(_, source)| is_absent(source)).map(|(column, _)| *column);
        absent.filter(|column| !self.key.contains(column) && !is_required(&self.table.columns[*column])).collect()
    }

    fn add(&self, sources: &mut BTreeMap<usize, Source>, name: &str, what: &str, source: Source) -> Result<()> {
        let index = self.table.column(name, what)?;
        let column = &self.table.columns[index];
        if column.is_generated {
            return Err(self.table.mismatch(format!("generates its column `{}`, which takes no value", column.name)));
        }
        match sources.insert(index, source) {
            Some(_) => Err(self.table.mismatch(format!("would get two values for its column `{}`", column.name))),
            None => Ok(()),
        }
    }

    fn finish(&self, sources: BTreeMap<usize, Source>, lack: &str) -> Result<Mapping> {
        let mut columns = self.table.columns.iter().enumerate();
        if let Some((_, column)) = columns.find(|(index, column)| is_required(column) && !sources.contains_key(index)) {
            let problem = format!("needs a value for its column `{}`, which is NOT NULL and {lack}", column.name);
            return Err(self.table.mismatch(problem).with_remedy("Give it a value or a default, and restart"));
        }
        let layout = self.layouts.number(&sources.keys().copied().collect::<Vec<_>>());
        Ok(Mapping { layout, sources: sources.into_iter().collect() })
    }
}

fn is_required(column: &Column) -> bool {
    column.refuses_null && !column.has_default
}
