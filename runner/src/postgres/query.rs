//! A query of the user's whose rows become items.

use std::sync::Arc;

use sqlx::{Row as _, ValueRef, postgres::PgRow};
use tranche_model::{Fault, Heap, Result, Row, Schema, Value};

use super::{PgType, Session, Statement, classify, decode::decode, tuple};
use crate::contract::QueryColumn;

/// Tranche's own SQL has it as `found`, with the columns `c0`, `c1` and so on.
#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub statement: Statement,
    pub schema: Arc<Schema>,
}

impl Query {
    pub(crate) async fn describe(session: &mut Session, text: &str) -> Result<Self> {
        let statement =
            session.watchdog().guard(Statement::describe(session, text)).await.map_err(Fault::of_no_record)?;
        let names: Vec<_> = statement.columns.iter().map(|(name, _)| name).collect();
        if names.is_empty() {
            return Err(Fault::invalid_spec("the query returns no columns"));
        }
        if let Some((_, name)) = names.iter().enumerate().find(|&(index, name)| names[..index].contains(name)) {
            return Err(Fault::invalid_spec(format!("the query returns two columns named `{name}`"))
                .with_remedy("Name each column with AS"));
        }
        Ok(Self { schema: Schema::new(None, names), statement })
    }

    pub(crate) fn columns(&self) -> Arc<[QueryColumn]> {
        let column = |(name, kind): &(String, PgType)| QueryColumn {
            name: name.clone(),
            kind: kind.column_type(),
            unordered_type: kind.is_ordered_unlike_its_text().then(|| kind.name.clone()),
        };
        self.statement.columns.iter().map(column).collect()
    }

    /// As [`Self::columns`]. The server's description of a query is read without precisions, so those of the columns
    /// that are simply a table's are looked up.
    pub(crate) async fn columns_with_precision(&self, session: &mut Session) -> Result<Arc<[QueryColumn]>> {
        let origins = self.statement.origins.iter().enumerate().filter_map(|(index, origin)| Some((index, (*origin)?)));
        let values: String =
            origins.map(|(index, (table, number))| format!(", ({index}, {table}::oid, {number})")).collect();
        let sql = format!(
            "select place, atttypid::int8, atttypmod from (values (0, 0::oid, 0){values}) as origin (place, attrelid, attnum)
            join pg_catalog.pg_attribute using (attrelid, attnum) where atttypmod >= 0"
        );
        let entry = |row: &PgRow| Ok((row.try_get::<i32, _>(0)?, (row.try_get::<i64, _>(1)? as u32, row.try_get(2)?)));
        let found = session.run_internal(&sql).await?.iter().map(entry).collect::<Result<_, sqlx::Error>>();
        let (places, types): (Vec<i32>, Vec<(u32, i32)>) = found.map_err(classify)?;
        let mut precise = self.clone();
        for (place, kind) in places.into_iter().zip(PgType::describe(session, &types).await?) {
            precise.statement.columns[place as usize].1 = kind;
        }
        Ok(precise.columns())
    }

    /// The query as an entry of FROM, in which each argument is the SQL that `sent` gives for its number.
    pub(crate) fn as_source(&self, sent: impl Fn(usize) -> String) -> String {
        let names: Vec<_> = (0..self.statement.columns.len()).map(|column| format!("c{column}")).collect();
        format!("({}) as found ({})", self.statement.text_with(sent), names.join(", "))
    }

    /// A select list of these columns, each in the form that is decoded.
    pub(crate) fn select(&self, columns: impl IntoIterator<Item = usize>) -> String {
        let entry = |column: usize| self.statement.columns[column].1.select(&format!("found.c{column}"));
        columns.into_iter().map(entry).collect::<Vec<_>>().join(", ")
    }

    /// A select list of all its columns.
    pub(crate) fn select_all(&self) -> String {
        self.select(0..self.statement.columns.len())
    }

    /// Sets a row's slots to the fields of a tuple. It sets all that it can before it fails.
    #[inline]
    pub(crate) fn decode(
        &self,
        tuple: &[u8],
        heap: &mut Heap,
        row: Row,
        slots: impl Iterator<Item = usize>,
    ) -> Result<()> {
        let mut result = Ok(());
        for (((name, kind), field), slot) in self.statement.columns.iter().zip(tuple::fields(tuple)).zip(slots) {
            match field.map(|bytes| decode(kind, bytes, heap)) {
                None => heap.set(row, slot, Value::Null),
                Some(Ok(value)) => heap.set(row, slot, value),
                Some(Err(fault)) => result = Err(fault.with_field(name)),
            }
        }
        result
    }
}

/// Appends the first `count` columns of a result row as a tuple.
pub(crate) fn put_row(row: &PgRow, count: usize, out: &mut Vec<u8>) -> Result<()> {
    tuple::begin(count, out);
    for column in 0..count {
        let value = row.try_get_raw(column).map_err(classify)?;
        tuple::put_field(if value.is_null() { None } else { value.as_bytes().ok() }, out);
    }
    Ok(())
}
