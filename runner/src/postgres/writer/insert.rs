//! Writes rows with INSERT, from one array for each column. It serves wherever COPY would not do the same.

use std::ops::Range;

use sqlx::Row;
use tranche_model::Result;

use super::{
    catalog::Table,
    conflict::{Conflict, KeyHasher, KeyHashes, outside_index},
    first_part,
    guard::RowPlace,
};
use crate::{
    contract::Encoded,
    postgres::{
        PgType, Session, classify, quote_name,
        row_queue::{RESULT, RowStatement, variable},
        tuple, unnamed,
    },
};

/// The names of these columns in parentheses, or nothing if there are none.
pub(super) fn column_list(table: &Table, columns: &[usize]) -> String {
    let names: Vec<_> = columns.iter().map(|&column| quote_name(&table.columns[column].name)).collect();
    if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
}

/// A select list that gives so many array arguments as the columns `c1`, `c2` and so on, each followed by a comma. There,
/// `unnest` yields its rows one by one. In FROM it would store them all first.
pub(super) fn unnested(count: usize) -> String {
    (1..=count).map(|number| format!("unnest(${number}) as c{number}, ")).collect()
}

/// What does for one row with these columns what [`Insert`] does for many.
pub(super) fn insert_one(table: &Table, columns: &[usize], conflict: Option<&Conflict>) -> RowStatement {
    let types: Vec<_> = columns.iter().map(|&column| table.columns[column].kind.clone()).collect();
    let values: Vec<_> = types.iter().zip(1..).map(|(kind, number)| kind.cast(&variable(number))).collect();
    let condition = conflict.and_then(|conflict| conflict.condition.as_deref());
    let code = format!(
        "insert into {} as target {} select {} {} {};",
        table.name,
        column_list(table, columns),
        values.join(", "),
        conflict.map(|conflict| conflict.clause(table, columns)).unwrap_or_default(),
        condition.map(|condition| format!("returning {condition} as is_covered into {RESULT}")).unwrap_or_default()
    );
    let refusal = condition.map(|_| (format!("found and {RESULT}.is_covered is not true"), outside_index()));
    RowStatement { types, code, may_drop: conflict.is_some_and(|conflict| !conflict.updates()), refusal }
}

/// The statement for one set of columns.
pub(super) struct Insert {
    /// The text before and after the number of rows.
    sql: (String, String),
    types: Vec<PgType>,
    /// For an upsert that updates.
    keys: Option<KeyHasher>,
    reports_rows: bool,
}

impl Insert {
    /// With `locates`, it says where its last row lands.
    pub(super) fn new(table: &Table, columns: &[usize], conflict: Option<&Conflict>, locates: bool) -> Self {
        let types: Vec<_> = columns.iter().map(|&column| table.columns[column].kind.clone()).collect();
        let values: Vec<_> = types.iter().zip(1..).map(|(kind, number)| kind.cast(&format!("c{number}"))).collect();
        let arrays = unnested(types.len());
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
        let keys = conflict.filter(|conflict| conflict.updates()).map(|conflict| conflict.key_hasher(columns));
        Self { sql, types, keys, reports_rows }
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
            let part = self.first_part(rows, range.clone());
            range.start = part.end;
            place = self.run_part(session, rows, &part.collect::<Vec<_>>(), ignored).await?.or(place);
        }
        Ok(place)
    }

    /// The first rows of a range that one statement can take. It may not update a row twice. Keys that are equal though
    /// their bytes differ get past this, fail, and are parted by the scan.
    pub(super) fn first_part(&self, rows: &Encoded, range: Range<usize>) -> Range<usize> {
        let mut seen = KeyHashes::default();
        first_part(rows, range, |row| {
            self.keys.as_ref().and_then(|keys| keys.hash(row)).is_some_and(|key| !seen.insert(key))
        })
    }

    /// Writes the rows with these indexes, which are in order and all of one [part](Self::first_part).
    pub(super) async fn run_part(
        &self,
        session: &mut Session,
        rows: &Encoded,
        part: &[usize],
        ignored: &mut Vec<usize>,
    ) -> Result<Option<RowPlace>> {
        if part.is_empty() {
            return Ok(None);
        }
        let sql = format!("{}{}{}", self.sql.0, part.len(), self.sql.1);
        let query = unnamed(&sql, tuple::bind_columns(&self.types, part.iter().map(|&row| rows.bytes(row..row + 1))));
        let Some(answer) = query.fetch_optional(session.connection()).await.map_err(classify)? else { return Ok(None) };
        if let Some(number) = answer.try_get::<Option<i32>, _>(1).map_err(classify)? {
            return Err(outside_index().with_suspect_row(Some(part[number as usize - 1])));
        }
        if self.reports_rows {
            let mut written = answer.try_get::<Vec<i32>, _>(0).map_err(classify)?.into_iter().peekable();
            ignored.extend(part.iter().zip(1..).filter(|(_, n)| written.next_if_eq(n).is_none()).map(|(row, _)| row));
        }
        let numbers: Option<Vec<i64>> = answer.try_get("place").map_err(classify)?;
        Ok(numbers.as_deref().map(RowPlace::from_numbers))
    }
}
