//! Short cuts for a large upsert: COPY while its keys are new, and leaving rows alone that are there as they are.

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError},
};

use sqlx::Row;
use tranche_model::{ErrorClass, Result};

use super::{
    catalog::Table,
    conflict::Conflict,
    copy::{can_copy, copy_rows},
    effects::Effects,
    insert::{Insert, unnested},
    tuples,
};
use crate::{
    contract::Encoded,
    postgres::{Session, classify, quote_name, tuple, unnamed},
};

/// Fewer rows than this do not pay for the further round trips.
pub(super) const LEAST_ROWS: usize = 500;
/// How many statements go without a comparison after one that found most rows changed.
const UNCOMPARED_PARTS: u32 = 16;

/// What the last statements have met. It only chooses between ways that give the same result.
#[derive(Default)]
pub(super) struct Experience(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    /// How many statements in a row have had only new keys.
    new_parts: u32,
    /// Each doubles how many such statements it takes to try COPY again.
    failed_copies: u32,
    uncompared_parts: u32,
}

impl Experience {
    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn expects_new_keys(&self) -> bool {
        let counts = self.counts();
        counts.new_parts >= 1 << counts.failed_copies.min(10)
    }

    fn note_keys(&self, are_all_new: bool) {
        let mut counts = self.counts();
        counts.new_parts = if are_all_new { counts.new_parts + 1 } else { 0 };
    }

    fn note_failed_copy(&self) {
        let mut counts = self.counts();
        (counts.new_parts, counts.failed_copies) = (0, counts.failed_copies + 1);
    }

    fn wants_comparison(&self) -> bool {
        let mut counts = self.counts();
        let left = counts.uncompared_parts;
        counts.uncompared_parts = left.saturating_sub(1);
        left == 0
    }
}

/// An upsert of rows that have the same columns.
pub(super) struct Upsert<'a> {
    pub table: &'a Table,
    pub effects: &'a Effects,
    pub conflict: &'a Conflict,
    pub columns: &'a [usize],
    pub experience: &'a Experience,
}

impl Upsert<'_> {
    /// Writes a range of rows, and adds the indexes of those that a conflict dropped to `ignored`.
    pub(super) async fn run(
        &self,
        session: &mut Session,
        rows: &Encoded,
        mut range: Range<usize>,
        ignored: &mut Vec<usize>,
    ) -> Result<()> {
        let Self { table, effects, conflict, columns, experience } = *self;
        let insert = Insert::new(table, columns, Some(conflict), false);
        let has_key = conflict.key.iter().all(|column| columns.contains(column));
        let has_short_cuts = has_key && conflict.condition.is_none() && effects.ignores_order(table, columns);
        let may_compare = conflict.updates() && table.may_select && effects.is_key_plain;
        while has_short_cuts && range.len() >= LEAST_ROWS {
            if experience.expects_new_keys() && can_copy(table, columns) && self.try_copy(session, rows, &range).await?
            {
                return Ok(());
            }
            let (part, ignored_before) = (insert.first_part(rows, range.clone()), ignored.len());
            range.start = part.end;
            let is_large = part.len() >= LEAST_ROWS;
            let wanted = match is_large && may_compare && experience.wants_comparison() {
                true => self.rows_to_write(session, rows, part).await?,
                false => part.collect(),
            };
            insert.run_part(session, rows, &wanted, ignored).await?;
            if !conflict.updates() {
                experience.note_keys(is_large && ignored.len() == ignored_before);
            }
        }
        insert.run(session, rows, range, ignored).await.map(drop)
    }

    /// Returns false, with nothing written, if a key is not new.
    async fn try_copy(&self, session: &mut Session, rows: &Encoded, range: &Range<usize>) -> Result<bool> {
        session.run_internal("savepoint new_keys").await?;
        match copy_rows(session, self.table, self.columns, rows, range.clone()).await {
            Ok(()) => session.run_internal("release new_keys").await.map(|_| true),
            Err(fault) if fault.is_within(&ErrorClass::UNIQUE) => {
                self.experience.note_failed_copy();
                session.run_internal("rollback to new_keys; release new_keys").await.map(|_| false)
            }
            Err(fault) => Err(fault),
        }
    }

    /// Those of these rows that are new or differ from the stored ones in any byte. No two of them have the same key.
    async fn rows_to_write(&self, session: &mut Session, rows: &Encoded, part: Range<usize>) -> Result<Vec<usize>> {
        let types: Vec<_> = self.columns.iter().map(|&column| self.table.columns[column].kind.clone()).collect();
        let sql = self.comparison(&part);
        let query = unnamed(&sql, tuple::bind_columns(&types, tuples(rows, part.clone())));
        let answer = query.fetch_one(session.connection()).await.map_err(classify)?;
        let (found, different): (i64, Vec<i32>) = (answer.get(0), answer.get(1));
        let saves_work = self.may_leave_equal_rows() && different.len() < part.len() * 3 / 4;
        self.experience.note_keys(found == 0);
        if !saves_work && found > 0 {
            self.experience.counts().uncompared_parts = UNCOMPARED_PARTS;
        }
        let mut wanted: Vec<_> =
            if saves_work { different.iter().map(|&row| row as usize).collect() } else { part.collect() };
        wanted.sort_unstable();
        Ok(wanted)
    }

    /// A row that is left alone is not locked. So its key must be one that is known by its bytes to be in no earlier row
    /// of the statement, and in no uncommitted chunk.
    fn may_leave_equal_rows(&self) -> bool {
        self.conflict.key.iter().all(|&column| self.table.columns[column].kind.is_equal_by_bytes())
            && self.effects.accepts_stored_values(self.table, self.columns)
    }

    /// Gives how many of the keys are there, and the indexes of the rows that are new or different.
    fn comparison(&self, part: &Range<usize>) -> String {
        let (mut keys, mut stored, mut given) = (Vec::new(), Vec::new(), Vec::new());
        for (index, number) in self.columns.iter().zip(1..) {
            let column = &self.table.columns[*index];
            let (name, value) = (quote_name(&column.name), column.kind.cast(&format!("source.c{number}")));
            if self.conflict.key.contains(index) {
                keys.push(format!("known.{name} = {value}"));
            } else {
                stored.push(format!("known.{name}::{}", column.kind.bare_name));
                given.push(column.kind.as_stored(&value));
            }
        }
        // As a subquery it looks each key up. A join could read the whole table for every statement.
        format!(
            "select count(is_same), coalesce(array_agg(n) filter (where is_same is not true), '{{}}') from (
                select n, (select record_image_eq(row({}), row({})) from {} {} known where {} limit 1) as is_same
                from (select {} generate_series({}, {}) as n) source offset 0) compared",
            stored.join(", "),
            given.join(", "),
            if self.effects.is_partitioned { "" } else { "only" },
            self.table.name,
            keys.join(" and "),
            unnested(self.columns.len()),
            part.start,
            part.end - 1
        )
    }
}
