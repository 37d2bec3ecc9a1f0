//! Compares the staged rows with the live ones, and keeps the places of those that differ in a scratch table.

use std::collections::BTreeSet;

use sqlx::Row;
use tranche_crds::RowChanges;
use tranche_model::{Fault, FaultScope, Reason, Result};

use super::{
    Load, Remedies, Replacement, Staged, Staging, all, list,
    live::{History, LiveTable},
    staging::lost,
};
use crate::postgres::{Session, quote_name, target::ReplacedScopes};

/// One writer's table, on its way from the live rows to the staged ones.
pub(super) struct Diff<'a> {
    pub replacement: &'a Replacement,
    pub live: LiveTable,
    pub staging: Staging,
    /// The columns that are written: those that the items have, and those of `where`.
    pub columns: BTreeSet<String>,
    /// Empty if there is none.
    pub key: Vec<String>,
    /// How many rows the scope has, and how many it will have.
    pub old_rows: u64,
    pub new_rows: u64,
    pub changes: RowChanges,
    /// The table of the differences. There is none where all old rows go and all new ones come.
    ///
    /// Each of its rows has an `old_row` of the live table, or a staged `new_row`, or both. `in_place` is false
    /// for an old row that must stay as a closed version. `closed_row` is a version with the new values that an earlier
    /// load with the same `at` has closed.
    pub scratch: Option<String>,
}

impl<'a> Diff<'a> {
    /// Counts the rows on both sides, and checks that all staged ones are there. The live table must be locked.
    pub(super) async fn count(
        session: &mut Session,
        load: &Load<'a>,
        live: LiveTable,
        remedies: Remedies,
    ) -> Result<Self> {
        let &Load { replacement, has_for_each, ref states } = load;
        let mut staged = Staged::default();
        states.iter().copied().filter_map(Staged::of).for_each(|part| staged.add(part));
        let staging = Staging::of(session, replacement).await?;
        staging.verify(session, &live).await?;
        let records = if has_for_each { "count(distinct tranche_ordinal)" } else { "count(*)" };
        let counts = format!(
            "lock {0} in share mode; select count(*), {records} from {0}; select count(*) from {1} where {2}",
            staging.name,
            live.table.name,
            live.is_current()
        );
        let rows = session.run(&counts).await?;
        let count = |row: usize, column: usize| rows[row].get::<i64, _>(column) as u64;
        if count(0, 1) != staged.staged_records {
            return Err(lost(&live, "does not have the rows that were committed to it"));
        }
        let is_unknown =
            |name: &&String| live.catalog.columns[*name].default.is_none() && !live.scope.contains_key(*name);
        if let Some(name) = staged.given.intersection(&staged.lacking).find(is_unknown) {
            return Err(live
                .table
                .mismatch(format!("makes a new value for `{name}` in each row, but only some items lack that field"))
                .with_remedy(remedies.anew("Give it to all items, or leave it out with `columns`")));
        }
        let (old_rows, new_rows) = (count(1, 0), count(0, 0));
        let key = if new_rows > 0 { live.key(&staged.given)? } else { Vec::new() };
        let columns = staged.given.iter().chain(live.scope.keys()).cloned().collect();
        let changes = RowChanges { inserted: new_rows, deleted: old_rows, ..RowChanges::default() };
        Ok(Self { replacement, live, staging, columns, key, old_rows, new_rows, changes, scratch: None })
    }

    /// Fails with `Outdated` if the history goes on after `at`, where a version could not be put in its place, and
    /// otherwise records `at`. A load that has changed nothing has left no version to tell of it.
    pub(super) async fn advance_history(&self, session: &mut Session, replaced: &ReplacedScopes) -> Result<()> {
        let (live, table) = (&self.live, &self.live.table);
        let (Some(History { from, to }), Some(is_open)) = (&live.history, live.is_open("")) else { return Ok(()) };
        let (scope, at) = (live.scope_identity(), live.value_of(&from.0, &from.1));
        let is_later = |(name, at): &(String, String)| format!("{} > {at}", quote_name(name));
        // A history that has been emptied may be built up again from any time.
        let later = format!(
            "select exists (select from {0} where {1} and ({2} or {3} and not {is_open}))
                or {4} and exists (select from {0} where {1})",
            table.name,
            live.in_scope(""),
            is_later(from),
            is_later(to),
            replaced.is_loaded_after(&scope, &at)
        );
        if !session.run(&later).await?[0].get::<bool, _>(0) {
            return replaced.record_load(session, &scope, &at).await;
        }
        Err(Fault::new(
            Reason::Outdated,
            format!("table {} has versions or a load from after `history.at`", table.label),
        )
        .with_scope(FaultScope::Step)
        .with_remedy("The table is untouched. Abandon this instance, or load its rows with a later `at`"))
    }

    /// Whether the live table, or [`Self::adds_up`], would notice a key that is staged twice.
    pub(super) fn is_key_enforced(&self) -> bool {
        self.live.enforces(&self.key)
    }

    /// It is false if an old row was matched by two new ones.
    pub(super) fn adds_up(&self) -> bool {
        self.old_rows + self.changes.inserted == self.new_rows + self.changes.deleted
    }

    /// Finds the differences.
    pub(super) async fn compare(&mut self, session: &mut Session) -> Result<()> {
        if self.key.is_empty() || self.old_rows == 0 && self.live.history.is_none() {
            return Ok(());
        }
        let (scratch, staging, table) = (self.staging.scratch_table(), &self.staging.name, &self.live.table.name);
        let in_place = self.live.history.as_ref().map_or("true".to_owned(), |History { from: (from, at), .. }| {
            format!("({} = {at}) is true", quote_name(from))
        });
        // Of several live rows with one key, the first is matched and the others go.
        let copy = match self.is_key_enforced() {
            true => "1".to_owned(),
            false => format!("row_number() over (partition by {})", list("", &self.key)),
        };
        let (same_key, same_values) = (self.same_key(), self.same_in(self.variable_columns()));
        let mut script = format!(
            "create unlogged table {scratch} using heap as
            select l.tranche_table as old_table, l.tranche_row as old_row, s.ctid as new_row,
                l.tranche_in_place as in_place, null::oid as closed_table, null::tid as closed_row
            from {staging} s full join (
                select tableoid as tranche_table, ctid as tranche_row, {in_place} as tranche_in_place,
                    {copy} as tranche_copy, {}
                from {table} where {}
            ) l on {same_key} and l.tranche_copy = 1
            where s.ctid is null or l.tranche_row is null or not ({same_values});",
            list("", &self.columns),
            self.live.is_current(),
        );
        if let Some(History { to: (to, at), .. }) = &self.live.history {
            script += &format!(
                "update {scratch} d set closed_table = l.tableoid, closed_row = l.ctid from {staging} s, {table} l
                where s.ctid = d.new_row and d.in_place is not false and {} and l.{} = {at}
                    and {same_key} and {same_values};",
                self.live.in_scope("l."),
                quote_name(to)
            );
        }
        script += &format!(
            "analyze {scratch};
            select count(*) filter (where old_row is null), count(*) filter (where new_row is null), count(*)
            from {scratch}"
        );
        let counts = session.run(&script).await?.remove(0);
        let [inserted, deleted, differing] = [0, 1, 2].map(|column| counts.get::<i64, _>(column) as u64);
        let updated = differing - inserted - deleted;
        self.changes =
            RowChanges { inserted, updated, deleted, unchanged: self.new_rows.saturating_sub(inserted + updated) };
        self.scratch = Some(scratch);
        Ok(())
    }

    /// A column of a live row `l`, in the type that it has in a staged row.
    fn live_value(&self, name: &str) -> String {
        let facts = &self.live.catalog.columns[name];
        match facts.domain {
            Some(_) => format!("l.{}::{}", quote_name(name), facts.staged_type),
            None => format!("l.{}", quote_name(name)),
        }
    }

    /// A condition for a staged row `s` and a live row `l` with the same key, in which null equals null.
    pub(super) fn same_key(&self) -> String {
        all(self.key.iter().map(|name| {
            let (staged, live) = (format!("s.{}", quote_name(name)), self.live_value(name));
            match self.live.catalog.columns[name].is_not_null {
                true => format!("{staged} = {live}"),
                // `is not distinct from` would compare each row with each other, while arrays can be hashed.
                false => format!("array[{staged}] = array[{live}] and ({staged} is null) = ({live} is null)"),
            }
        }))
    }

    /// The columns in which two rows of the scope with the same key may differ.
    pub(super) fn variable_columns(&self) -> impl Iterator<Item = &String> {
        let is_fixed = |name: &String| self.key.contains(name) || self.live.scope.contains_key(name);
        self.columns.iter().filter(move |name| !(is_fixed(name) && self.live.catalog.columns[*name].has_exact_equality))
    }

    /// A condition for two such rows that have the very same values in these columns. Where a type has no equality, or one
    /// that takes 1.0 for 1.00 or `a` for `A`, their bytes are compared.
    pub(super) fn same_in<'c>(&self, columns: impl Iterator<Item = &'c String>) -> String {
        let (exact, others): (Vec<_>, Vec<_>) =
            columns.partition(|name| self.live.catalog.columns[*name].has_exact_equality);
        let exact = exact.into_iter().map(|name| format!("s.{0} is not distinct from l.{0}", quote_name(name)));
        let live: Vec<_> = others.iter().map(|name| self.live_value(name)).collect();
        let (staged, live) = (list("s.", others.iter().copied()), live.join(", "));
        all(exact.chain((!others.is_empty()).then(|| format!("row({staged})::record *= row({live})::record"))))
    }
}
