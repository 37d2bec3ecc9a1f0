//! The part of a step's last transaction that puts its staged rows in the place of the live ones.

use serde_json::Value;
use sqlx::Row;
use tranche_crds::RowChanges;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{
    Remedies, Replacement, all,
    apply::{Operation, apply, plan},
    diff::Diff,
    live::LiveTable,
    references::{ForeignKey, parents_first},
    refused::{Found, Refusals, Search, duplicates, is_conflict, is_refusal, orphans},
    side_effects::{SideEffects, Writes},
};
use crate::{
    contract::SkipPolicy,
    postgres::{
        Session,
        target::{ReplacedScope, ReplacedScopes},
        writer::guard::Guard,
    },
};

/// A publication cannot be cut into parts that meet a time limit, and compiling its queries takes longer than they save.
/// It fetches rows by their places in the order of those, which costs no more than a scan does for each page.
const SETTINGS: &str = "set local statement_timeout = 0; set local jit = off; set local random_page_cost = 1";

const CHECK_DEFERRED: &str = "set constraints all immediate; release publication";
/// How many faults are followed up, where each shows only once the one before is out of the way.
const MOST_SEARCHES: usize = 3;

/// What one writer has staged.
pub(crate) struct Load<'a> {
    pub replacement: &'a Replacement,
    pub has_for_each: bool,
    /// Its state, or that in each partition.
    pub states: Vec<&'a Value>,
}

/// All of a step's replacements, which are published together.
pub(crate) struct Publication<'a> {
    pub replaced: ReplacedScopes,
    /// How many records the step has skipped.
    pub skipped: u64,
    pub skip: &'a dyn SkipPolicy,
    pub remedies: Remedies,
}

pub(crate) enum Published {
    /// With the state that each writer has from now on, and the scope that it has replaced.
    Done(RowChanges, Vec<Value>, Vec<ReplacedScope>),
    /// The transaction must be rolled back.
    Refused(Refusals),
}

impl Publication<'_> {
    pub(crate) async fn run(&self, session: &mut Session, loads: &[Load<'_>]) -> Result<Published> {
        session.run_internal(SETTINGS).await?;
        let (mut diffs, mut scopes) = (Vec::new(), Vec::new());
        for (load, live) in loads.iter().zip(lock(session, loads).await?) {
            self.replaced.check(session, &live.scope_identity(), &live.table.label).await?;
            scopes.push(self.replaced.record(session, &live.scope_identity()).await?);
            let diff = Diff::count(session, load, live, self.remedies).await?;
            diff.advance_history(session, &self.replaced).await?;
            check_shrink(&diff, self.remedies)?;
            diffs.push(diff);
        }
        for (table, diff) in diffs.iter_mut().enumerate() {
            if !diff.is_key_enforced()
                && let Some(refusals) = duplicates(session, table, diff).await?
            {
                return Ok(Published::Refused(refusals));
            }
            diff.compare(session).await?;
            if !diff.adds_up() {
                let unexplained =
                    || diff.live.table.mismatch("has several rows with one key, against its own index".to_owned());
                return duplicates(session, table, diff).await?.map(Published::Refused).ok_or_else(unexplained);
            }
            self.check_skips(diff)?;
        }
        if let Some(refusals) = self.write(session, &diffs).await? {
            return Ok(Published::Refused(refusals));
        }
        let (mut changes, mut states) = (RowChanges::default(), Vec::new());
        for Diff { replacement, staging, scratch, new_rows, changes: own, .. } in &diffs {
            if let Some(scratch) = scratch {
                session.run(&format!("drop table {scratch}")).await?;
            }
            staging.drop(session).await?;
            states.push(Guard::of_any_row(session, &replacement.table, replacement.rules, *new_rows).await?.state());
            changes = changes + *own;
        }
        Ok(Published::Done(changes, states, scopes))
    }

    /// Applies the differences, or finds the rows that keep it from that.
    async fn write(&self, session: &mut Session, diffs: &[Diff<'_>]) -> Result<Option<Refusals>> {
        let keys = ForeignKey::all_of(session, diffs).await?;
        let cascading: Vec<_> = keys.iter().filter(|key| key.may_cascade(diffs)).collect();
        if let Some(refusals) = orphans(session, diffs, &cascading).await? {
            return Ok(Some(refusals));
        }
        let order = parents_first(diffs, &keys);
        let operations = plan(session, diffs, &order).await?;
        let effects =
            SideEffects { diffs, keys: &keys, order: &order, operations: &operations, remedies: self.remedies };
        let before = Writes::so_far(session, diffs).await?;
        session.run("savepoint publication; set constraints all deferred").await?;
        let (mut fault, mut was_deferred) = match apply(session, &operations.iter().collect::<Vec<_>>()).await {
            Err(fault) => (fault, false),
            Ok(()) => match session.run(CHECK_DEFERRED).await {
                Err(fault) => (fault, true),
                Ok(_) => return effects.settle(session, before).await.map(|()| None),
            },
        };
        for _ in 0..MOST_SEARCHES {
            if !is_refusal(&fault) {
                return Err(fault);
            }
            session.run_internal("rollback to publication").await?;
            let search = Search { session, fault: &fault, was_deferred, skip: self.skip, remedies: self.remedies };
            (fault, was_deferred) = match find_refused(search, diffs, &keys, &operations).await? {
                Found::Rows(refusals) => return Ok(Some(refusals)),
                Found::Nothing => break,
                Found::OtherFault(other) => (other, was_deferred),
                Found::Order => match session.run(CHECK_DEFERRED).await {
                    Err(fault) => (fault, true),
                    // The server has also counted the rows of the attempts that failed.
                    Ok(_) => return effects.settle(session, None).await.map(|()| None),
                },
            };
        }
        if !is_refusal(&fault) {
            return Err(fault);
        }
        let remedy = match is_conflict(&fault) {
            true => self.remedies.passed_values(),
            false => match self.remedies.may_start_over {
                true => self.remedies.either(
                    "`tranche history` has the details. Put the row back in the input",
                    "remove what holds on to it",
                ),
                false => self.remedies.either(
                    "`tranche history` has the details. Remove what holds on to the row",
                    "put it back in the input",
                ),
            },
        };
        Err(fault.of_no_record().at("removing or changing the old rows").with_remedy(remedy))
    }

    fn check_skips(&self, Diff { replacement, live, changes, .. }: &Diff<'_>) -> Result<()> {
        if self.skipped == 0 || changes.deleted == 0 || replacement.spec.allow_skips == Some(true) {
            return Ok(());
        }
        let (skipped, deleted, table) = (self.skipped, changes.deleted, &live.table.label);
        let message = format!(
            "{skipped} records were skipped, and may be among the {deleted} rows that table {table} would lose"
        );
        Err(Fault::new(Reason::SkipsWouldDelete, message).with_remedy(
            self.remedies.either("Set `replace.allowSkips: true`", "fix the records that `tranche skips` lists"),
        ))
    }
}

/// Keeps other writers and publications out of the live tables, but no reader, and describes them as they then are.
async fn lock(session: &mut Session, loads: &[Load<'_>]) -> Result<Vec<LiveTable>> {
    let mut names = Vec::new();
    for Load { replacement: Replacement { table, rules, .. }, .. } in loads {
        names.push(Guard::open(session, table, None, *rules).await?.table().1.to_owned());
    }
    // One order for all keeps two publications from each waiting for the other.
    names.sort();
    session.run(&format!("lock {} in share row exclusive mode", names.join(", "))).await?;
    let mut tables: Vec<LiveTable> = Vec::new();
    for Load { replacement, .. } in loads {
        let live = LiveTable::find(session, replacement).await?;
        for other in tables.iter().filter(|other| other.table.oid == live.table.oid) {
            if !are_apart(session, &live, other).await? {
                let fault = live.table.mismatch("has rows that two writers would replace".to_owned());
                return Err(fault.with_remedy("Give each another value for one column of `where`, and restart"));
            }
        }
        tables.push(live);
    }
    Ok(tables)
}

/// Whether two scopes of one table have different values for some column, however those are spelt.
async fn are_apart(session: &mut Session, one: &LiveTable, other: &LiveTable) -> Result<bool> {
    let same = all(one.scope.iter().filter_map(|(name, value)| match (value, other.scope.get(name)?) {
        (Some(value), Some(its)) => Some(format!("{value}{} = {its}", one.catalog.columns[name].collation)),
        (value, its) => Some((value == its).to_string()),
    }));
    Ok(session.run(&format!("select not ({same})")).await?[0].get(0))
}

fn check_shrink(Diff { replacement, live, old_rows, new_rows, .. }: &Diff<'_>, remedies: Remedies) -> Result<()> {
    let percent = replacement.spec.max_shrink_percent();
    if old_rows.saturating_sub(*new_rows) * 100 <= old_rows * u64::from(percent) {
        return Ok(());
    }
    let (table, needed) = (&live.table.label, ((old_rows - new_rows) * 100).div_ceil(*old_rows));
    let message = format!("{new_rows} rows would replace {old_rows} in table {table}, and `maxShrink` is {percent}%");
    let remedy = remedies.either(&format!("Set `replace.maxShrink: \"{needed}%\"`"), "supply the whole input");
    Err(Fault::new(Reason::TooFewRows, message).with_remedy(remedy))
}

/// Asks for the rows that one query can find, before it tries them one by one.
async fn find_refused(
    search: Search<'_>,
    diffs: &[Diff<'_>],
    keys: &[ForeignKey],
    operations: &[Operation<'_>],
) -> Result<Found> {
    if is_conflict(search.fault) {
        for (table, diff) in diffs.iter().enumerate() {
            if let Some(found) = duplicates(search.session, table, diff).await? {
                return Ok(Found::Rows(found));
            }
        }
    }
    if search.fault.is_within(&ErrorClass::FOREIGN_KEY)
        && let Some(found) = orphans(search.session, diffs, &keys.iter().collect::<Vec<_>>()).await?
    {
        return Ok(Found::Rows(found));
    }
    search.run(diffs, keys, operations).await
}
