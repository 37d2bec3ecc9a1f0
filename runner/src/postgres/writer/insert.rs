//! Writes rows with INSERT, from one array for each column. It serves wherever COPY would not do the same.

use std::{
    collections::HashSet,
    hash::{DefaultHasher, Hash, Hasher},
    ops::Range,
};

use sqlx::Row;
use tranche_model::Result;

use super::{
    catalog::Table,
    conflict::{Conflict, outside_index},
    first_part,
    guard::RowPlace,
    tuples,
};
use crate::{
    contract::Encoded,
    postgres::{PgType, Session, classify, quote_name, tuple, unnamed},
};

/// The names of these columns in parentheses, or nothing if there are none.
pub(super) fn column_list(table: &Table, columns: &[usize]) -> String {
    let names: Vec<_> = columns.iter().map(|&column| quote_name(&table.columns[column].name)).collect();
    if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
}

/// The statement for one set of columns.
pub(super) struct Insert {
    /// The text before and after the number of rows.
    sql: (String, String),
    types: Vec<PgType>,
    /// For an upsert, which fields of a row are its key.
    is_key: Vec<bool>,
    reports_rows: bool,
}

impl Insert {
    /// With `locates`, it says where its last row lands.
    pub(super) fn new(table: &Table, columns: &[usize], conflict: Option<&Conflict>, locates: bool) -> Self {
        let types: Vec<_> = columns.iter().map(|&column| table.columns[column].kind.clone()).collect();
        let values: Vec<_> = types.iter().zip(1..).map(|(kind, number)| kind.cast(&format!("c{number}"))).collect();
        // In a select list, `unnest` yields its rows one by one. In FROM it would store them all first.
        let arrays: String = (1..=types.len()).map(|number| format!("unnest(${number}) as c{number}, ")).collect();
        let head = format!(
            "insert into {} as target {} select {} from (select {arrays} generate_series(1, ",
            table.name,
            column_list(table, columns),
            values.join(", ")
        );
        let clause = conflict.map(|conflict| conflict.clause(table, columns)).unwrap_or_default();
        let reports_rows = conflict.is_some_and(|conflict| !conflict.updates());
        let place = if locates { RowPlace::SQL } else { "null::int8[]" };
        let condition = conflict.and_then(|conflict| conflict.condition.as_deref());
        let sql = match reports_rows || locates || condition.is_some() {
            // RETURNING cannot name a column of the source, so each row's number reaches it through a setting.
            true => (
                format!("with written (n, is_covered, place) as ({head}"),
                format!(
                    ") as n) as source where set_config('tranche.row', n::text, true) is not null {clause}
                    returning current_setting('tranche.row')::int4, {}, {place})
                    select array(select n from written), (select min(n) from written where is_covered is not true),
                        (select place from written order by n desc limit 1) as place",
                    condition.unwrap_or("true")
                ),
            ),
            false => (head, format!(") as n) as source {clause}")),
        };
        let key = conflict.filter(|conflict| conflict.updates()).map_or(&[][..], |conflict| &conflict.key);
        Self { sql, types, is_key: columns.iter().map(|column| key.contains(column)).collect(), reports_rows }
    }

    /// Writes a range of rows, and adds the indexes of those that a conflict dropped to `ignored`.
    pub(super) async fn run(
        &self,
        session: &mut Session,
        rows: &Encoded,
        mut range: Range<usize>,
        ignored: &mut Vec<usize>,
    ) -> Result<Option<RowPlace>> {
        let mut place = None;
        while !range.is_empty() {
            // One statement may not update a row twice. Keys that are equal though their bytes differ get past this,
            // fail, and are parted by the scan.
            let mut keys = HashSet::new();
            let part = first_part(rows, range.clone(), |row| self.key_of(row).is_some_and(|key| !keys.insert(key)));
            range.start = part.end;
            let sql = format!("{}{}{}", self.sql.0, part.len(), self.sql.1);
            let query = unnamed(&sql, tuple::bind_columns(&self.types, tuples(rows, part.clone())));
            let answer = query.fetch_optional(session.connection()).await.map_err(classify)?;
            let Some(answer) = answer else { continue };
            if let Some(number) = answer.try_get::<Option<i32>, _>(1).map_err(classify)? {
                return Err(outside_index().with_suspect_row(Some(part.start + number as usize - 1)));
            }
            let numbers: Option<Vec<i64>> = answer.try_get("place").map_err(classify)?;
            place = numbers.as_deref().map(RowPlace::from_numbers).or(place);
            if self.reports_rows {
                let mut written = answer.try_get::<Vec<i32>, _>(0).map_err(classify)?.into_iter().peekable();
                ignored.extend(part.zip(1..).filter(|(_, n)| written.next_if_eq(n).is_none()).map(|(row, _)| row));
            }
        }
        Ok(place)
    }

    /// A hash of a row's key, if it has one that can conflict.
    fn key_of(&self, row: &[u8]) -> Option<u64> {
        let last = self.is_key.iter().rposition(|&is_key| is_key)?;
        let mut hasher = DefaultHasher::new();
        for (_, field) in self.is_key[..=last].iter().zip(tuple::fields(row)).filter(|(is_key, _)| **is_key) {
            field?.hash(&mut hasher);
        }
        Some(hasher.finish())
    }
}
