//! Makes sure that the actions of foreign keys, and triggers, have left the replaced tables with exactly the items.
//!
//! They may reach a table by any path, through tables that are not replaced. So no path is looked for: the server counts
//! the rows that a transaction writes, and a table with more of them than were planned is compared with its staged rows.

use sqlx::Row;
use tranche_model::{Fault, Result};

use super::{
    Remedies, all,
    apply::{Action, Operation},
    diff::Diff,
    list,
    references::ForeignKey,
    refused::is_refusal,
};
use crate::postgres::{Session, quote_name};

/// How many versions of rows the session has made in a table, and how many it has ended. An update does both, whether or
/// not it moves its row to another partition.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Writes {
    made: i64,
    ended: i64,
}

impl Writes {
    /// Those of each table, unless the server does not count them.
    pub(super) async fn so_far(session: &mut Session, diffs: &[Diff<'_>]) -> Result<Option<Vec<Self>>> {
        let query = |diff: &Diff<'_>| {
            format!(
                "with recursive tree (id) as (
                    select {}::oid union select inhrelid from pg_inherits join tree on inhparent = id)
                select sum(pg_stat_get_xact_tuples_inserted(id) + pg_stat_get_xact_tuples_updated(id))::int8,
                    sum(pg_stat_get_xact_tuples_deleted(id) + pg_stat_get_xact_tuples_updated(id))::int8
                from tree having current_setting('track_counts')::bool;",
                diff.live.table.oid
            )
        };
        let rows = session.run_internal(&diffs.iter().map(query).collect::<String>()).await?;
        Ok((!rows.is_empty()).then(|| rows.iter().map(|row| Self { made: row.get(0), ended: row.get(1) }).collect()))
    }

    fn after(self, operation: &Operation<'_>) -> Self {
        let unless = |action| if operation.action == action { 0 } else { operation.rows as i64 };
        Self { made: self.made + unless(Action::Delete), ended: self.ended + unless(Action::Insert) }
    }
}

pub(super) struct SideEffects<'a> {
    pub diffs: &'a [Diff<'a>],
    pub keys: &'a [ForeignKey],
    /// The indexes of the tables, parents first.
    pub order: &'a [usize],
    pub operations: &'a [Operation<'a>],
    pub remedies: Remedies,
}

impl SideEffects<'_> {
    /// Undoes them or fails. The operations have been applied, and nothing else was written since `before`, if it is known.
    pub(super) async fn settle(&self, session: &mut Session, before: Option<Vec<Writes>>) -> Result<()> {
        let counts = before.zip(Writes::so_far(session, self.diffs).await?);
        let is_suspect = |&table: &usize| {
            let Some((before, now)) = &counts else { return true };
            let oid = self.diffs[table].live.table.oid;
            let planned = self.operations.iter().filter(|operation| operation.diff.live.table.oid == oid);
            planned.fold(before[table], Writes::after) != now[table]
        };
        if !self.order.iter().any(is_suspect) {
            return Ok(());
        }
        // What is put back in one table may have effects in any other.
        let mut has_restored = false;
        for &table in self.order.iter().filter(|table| is_suspect(table)) {
            has_restored |= self.restore(session, table).await?;
        }
        for &table in self.order.iter().filter(|table| has_restored || is_suspect(table)) {
            let diff = &self.diffs[table];
            // A table's own triggers may change the items, so those are held against it only if more was written.
            let columns = match diff.live.catalog.has_changing_triggers && (counts.is_none() || !is_suspect(&table)) {
                true => self.exposed_columns(table),
                false => diff.columns.iter().collect(),
            };
            if !has_items(session, diff, &columns).await? {
                return Err(self.refusal(table));
            }
        }
        Ok(())
    }

    fn acting_keys(&self, table: usize) -> impl Iterator<Item = &ForeignKey> {
        self.keys.iter().filter(move |key| key.child == table && key.has_action)
    }

    /// The written columns that a foreign key may change.
    fn exposed_columns(&self, table: usize) -> Vec<&String> {
        let is_exposed = |name: &&String| self.acting_keys(table).any(|key| key.columns.contains(name));
        self.diffs[table].columns.iter().filter(is_exposed).collect()
    }

    /// Gives rows back the values that a foreign key has changed. Returns whether there were any. A row that was deleted
    /// is not put back, since its other columns and its own children have gone with it.
    async fn restore(&self, session: &mut Session, table: usize) -> Result<bool> {
        let (diff, mut columns) = (&self.diffs[table], self.exposed_columns(table));
        columns.retain(|name| !diff.key.contains(name));
        if diff.key.is_empty() || columns.is_empty() {
            return Ok(false);
        }
        let set: Vec<_> = columns.iter().map(|name| format!("{0} = s.{0}", quote_name(name))).collect();
        let update = format!(
            "with tranche_restored as (
                update {} l set {} from {} s where {} and {} and not ({}) returning 1)
            select exists (select from tranche_restored)",
            diff.live.table.name,
            set.join(", "),
            diff.staging.name,
            all([diff.live.in_scope("l.")].into_iter().chain(diff.live.is_open("l."))),
            diff.same_key(),
            diff.same_in(columns.into_iter())
        );
        match session.run(&update).await {
            Err(fault) if is_refusal(&fault) => Err(self.refusal(table)),
            result => Ok(result?[0].get(0)),
        }
    }

    fn refusal(&self, table: usize) -> Fault {
        let names: Vec<_> = self.acting_keys(table).map(|key| key.name.as_str()).collect();
        let (cause, remedy) = match names.is_empty() {
            true => (
                "a trigger".to_owned(),
                self.remedies
                    .either("Keep the trigger from changing these rows", "give the items as it would leave them"),
            ),
            false => (
                format!("its foreign key {} or a trigger, as other rows are replaced", names.join(" or ")),
                self.remedies.anew(
                    "Put the rows that these items depend on back in the input, leave the items out, or give the \
                    parents' writer the `key` that the children refer to",
                ),
            ),
        };
        let problem = format!("would have items removed, added or changed by {cause}");
        self.diffs[table].live.table.mismatch(problem).with_remedy(remedy)
    }
}

/// Whether the live rows are the staged ones in these columns. They are compared as text, which any type has.
async fn has_items(session: &mut Session, diff: &Diff<'_>, columns: &[&String]) -> Result<bool> {
    let row = format!("row({})::text collate \"C\"", list("", columns.iter().copied()));
    let live = format!("from {} where {}", diff.live.table.name, diff.live.is_current());
    let same = format!(
        "select (select count(*) {live}) = {} and not exists (select {row} from {} except all select {row} {live})",
        diff.new_rows, diff.staging.name
    );
    Ok(session.run(&same).await?[0].get(0))
}
