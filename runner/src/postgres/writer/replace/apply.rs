//! The statements that write the differences to the live tables.

use sqlx::Row;
use tranche_model::Result;

use super::{diff::Diff, list, live::History};
use crate::postgres::{Session, quote_name};

/// What is done to one row of a live table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Delete,
    /// A version gets its end.
    Close,
    /// A version that an earlier load with the same `at` has closed becomes the current one again.
    Reopen,
    Update,
    Insert,
}

impl Action {
    /// These come first, so that the values of a unique column are free for the rows that are to have them.
    pub(super) const REMOVALS: [Self; 2] = [Self::Delete, Self::Close];
    pub(super) const WRITES: [Self; 3] = [Self::Reopen, Self::Update, Self::Insert];

    /// A condition on the rows of the differences that it is done for.
    fn condition(self) -> &'static str {
        match self {
            Self::Delete => "d.in_place and (d.new_row is null or d.closed_row is not null)",
            Self::Close => "not d.in_place",
            Self::Reopen => "d.closed_row is not null",
            Self::Update => "d.in_place and d.new_row is not null and d.closed_row is null",
            Self::Insert => "d.in_place is not true and d.new_row is not null and d.closed_row is null",
        }
    }
}

/// One action on one table, and how many rows it is to reach.
pub(super) struct Operation<'a> {
    pub diff: &'a Diff<'a>,
    /// The index of its table among the step's.
    pub table: usize,
    pub action: Action,
    pub rows: u64,
}

/// What there is to do, in order. `order` has the indexes of the tables, parents first.
pub(super) async fn plan<'a>(
    session: &mut Session,
    diffs: &'a [Diff<'a>],
    order: &[usize],
) -> Result<Vec<Operation<'a>>> {
    let removals = order.iter().rev().flat_map(|&table| Action::REMOVALS.map(|action| (table, action)));
    let writes = order.iter().flat_map(|&table| Action::WRITES.map(|action| (table, action)));
    let all: Vec<_> = removals
        .chain(writes)
        .map(|(table, action)| Operation { diff: &diffs[table], table, action, rows: 0 })
        .collect();
    let counts: Vec<_> = all.iter().map(Operation::count).collect();
    let counts = session.run(&format!("select {}", counts.join(", "))).await?.remove(0);
    let counted =
        all.into_iter().enumerate().map(|(index, it)| Operation { rows: counts.get::<i64, _>(index) as u64, ..it });
    Ok(counted.filter(|operation| operation.rows > 0).collect())
}

/// Carries operations out, in order and in one statement. Foreign keys are checked at its end, so a child may move from a
/// parent that goes to one that comes.
pub(super) async fn apply(session: &mut Session, operations: &[&Operation<'_>]) -> Result<()> {
    if operations.is_empty() {
        return Ok(());
    }
    let part = |(index, operation): (usize, &&Operation<'_>)| {
        (
            format!("tranche_{index} as ({} returning 1)", operation.statement("true")),
            format!("(select count(*) from tranche_{index})"),
        )
    };
    let (parts, counts): (Vec<_>, Vec<_>) = operations.iter().enumerate().map(part).unzip();
    let counts = session.run(&format!("with {} select {}", parts.join(", "), counts.join(", "))).await?.remove(0);
    for (index, Operation { diff, rows, .. }) in operations.iter().enumerate() {
        let reached = counts.get::<i64, _>(index) as u64;
        if reached != *rows {
            return Err((diff.live.table)
                .mismatch(format!("has taken {reached} of {rows} changes, so it would not have exactly the items"))
                .with_remedy(
                    "The table is untouched. Look for a trigger or a row-level policy that holds rows back, and restart",
                ));
        }
    }
    Ok(())
}

impl Operation<'_> {
    /// An expression for how many rows it is to reach.
    fn count(&self) -> String {
        let Diff { scratch, old_rows, new_rows, live, .. } = self.diff;
        match (scratch, self.action, &live.history) {
            (Some(scratch), action, _) => format!("(select count(*) from {scratch} d where {})", action.condition()),
            (None, Action::Insert, _) => format!("{new_rows}::int8"),
            (None, Action::Delete, None) => format!("{old_rows}::int8"),
            (None, Action::Delete | Action::Close, Some(_)) => {
                format!("(select count(*) from {} l where {})", live.table.name, self.old_rows())
            }
            (None, ..) => "0::int8".to_owned(),
        }
    }

    /// Where there is no table of differences: a condition for the live rows that it removes.
    fn old_rows(&self) -> String {
        let live = &self.diff.live;
        let Some(History { from: (from, at), .. }) = &live.history else { return live.is_current() };
        let in_place = if self.action == Action::Delete { "true" } else { "not true" };
        format!("{} and ({} = {at}) is {in_place}", live.is_current(), quote_name(from))
    }

    /// The staged rows `s` that it writes, from `from` on. It ends in a condition.
    pub(super) fn staged_rows(&self) -> String {
        let staging = &self.diff.staging.name;
        match &self.diff.scratch {
            Some(scratch) => {
                format!("from {scratch} d join {staging} s on s.ctid = d.new_row where {}", self.action.condition())
            }
            None => format!("from {staging} s where true"),
        }
    }

    /// Its statement. A write is limited to the staged rows `s` for which `only` holds.
    pub(super) fn statement(&self, only: &str) -> String {
        let Diff { live, scratch, columns, .. } = self.diff;
        let (table, staged) = (&live.table.name, format!("{} and {only}", self.staged_rows()));
        let at =
            |kind: &str| format!("l.ctid = d.{kind}_row and l.tableoid = d.{kind}_table and {}", live.in_scope("l."));
        let removed = |keyword: &str| match scratch {
            Some(scratch) => format!("{keyword} {scratch} d where {} and {}", self.action.condition(), at("old")),
            None => format!("where {}", self.old_rows()),
        };
        let history = || live.history.as_ref().expect("only a history has versions");
        match self.action {
            Action::Delete => format!("delete from {table} l {}", removed("using")),
            Action::Close => {
                format!("update {table} l set {} = {} {}", quote_name(&history().to.0), history().to.1, removed("from"))
            }
            Action::Reopen => {
                format!("update {table} l set {} = default {staged} and {}", quote_name(&history().to.0), at("closed"))
            }
            Action::Update => {
                let set: Vec<_> =
                    self.diff.variable_columns().map(|name| format!("{0} = s.{0}", quote_name(name))).collect();
                format!("update {table} l set {} {staged} and {}", set.join(", "), at("old"))
            }
            Action::Insert => {
                let from = live.history.as_ref().map(|history| &history.from);
                let names = list("", columns.iter().chain(from.map(|(name, _)| name)));
                let values = list("s.", columns) + &from.map(|(_, at)| format!(", {at}")).unwrap_or_default();
                let names = if names.is_empty() { names } else { format!("({names})") };
                // Sequences and triggers see the rows in the order of the input.
                format!("insert into {table} {names} select {values} {staged} order by s.tranche_ordinal, s.ctid")
            }
        }
    }
}
