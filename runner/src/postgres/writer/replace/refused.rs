//! Finds the staged rows that a live table refuses. The server names none of them.

use sqlx::{Row, postgres::PgRow};
use tranche_model::{Bindings, ErrorClass, Fault, Result};

use super::{
    Remedies,
    apply::{Action, Operation, apply},
    diff::Diff,
    list,
    references::ForeignKey,
};
use crate::{
    contract::SkipPolicy,
    postgres::{Session, violation},
};

/// How many refused rows are looked for at a time.
const MOST_ROWS: usize = 10_000;
/// How many rows are tried in one statement.
const PAGE_ROWS: usize = 2_000;
const EXCLUSION_VIOLATION: &str = "23P01";
const CHECKSUM_BYTES: usize = 4;
const LINE_BYTES: usize = 8;

/// Appends a staged row's origin as a field. The checksum of its values keeps another row from being taken for it.
#[inline]
pub(super) fn put_origin(checksum: u32, bindings: &Bindings<'_>, out: &mut Vec<u8>) {
    out.extend_from_slice(&[0; 4]);
    let start = out.len();
    out.extend_from_slice(&checksum.to_be_bytes());
    out.extend_from_slice(&bindings.line.to_be_bytes());
    bindings.pack_source(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_be_bytes());
}

pub(crate) struct RefusedRow {
    /// The index of its writer among those of the step that replace.
    pub table: usize,
    pub ordinal: i64,
    pub(super) origin: Vec<u8>,
    pub fault: Fault,
    /// For a duplicate, the ordinal of the first copy.
    pub(super) first_copy: Option<i64>,
}

impl RefusedRow {
    /// `row` starts with the ordinal and the origin.
    fn new(table: usize, row: &PgRow, fault: Fault) -> Self {
        Self { table, ordinal: row.get(0), origin: row.get(1), fault, first_copy: None }
    }

    /// Whether it is refused only because of another row, which may yet be refused itself.
    pub(crate) fn has_rival(&self) -> bool {
        is_conflict(&self.fault)
    }

    /// Its fault, with its file and line.
    pub(crate) fn located(&self) -> Fault {
        let (line, file) =
            self.origin[CHECKSUM_BYTES..].split_first_chunk::<LINE_BYTES>().expect("an origin has a line");
        self.fault.clone().at(Bindings::place(file, u64::from_be_bytes(*line)))
    }
}

/// At least one refused row, in the order of the input.
pub(crate) struct Refusals {
    pub rows: Vec<RefusedRow>,
    /// False if a row may have failed only because it was tried before one that it depends on.
    pub is_certain: bool,
}

impl Refusals {
    fn of(mut rows: Vec<RefusedRow>, is_certain: bool) -> Option<Self> {
        rows.sort_by_key(|row| row.ordinal);
        (!rows.is_empty()).then_some(Self { rows, is_certain })
    }
}

/// The rows of one table whose key an earlier row has.
pub(super) async fn duplicates(session: &mut Session, table: usize, diff: &Diff<'_>) -> Result<Option<Refusals>> {
    if diff.key.is_empty() {
        return Ok(None);
    }
    let key = list("", &diff.key);
    let sql = format!(
        "select tranche_ordinal, tranche_origin, left(row({key})::text, 200), tranche_first from (
            select {key}, tranche_ordinal, tranche_origin,
                row_number() over copies as tranche_copy, first_value(tranche_ordinal) over copies as tranche_first
            from {} window copies as (partition by {key} order by tranche_ordinal, ctid)
        ) s where tranche_copy > 1 order by 1 limit {MOST_ROWS}",
        diff.staging.name
    );
    let message =
        format!("an earlier item has the same key ({}), table {}", diff.key.join(", "), diff.live.table.label);
    let refuse = |row: &PgRow| {
        let fault = Fault::record(ErrorClass::UNIQUE, &message).with_sqlstate("23505");
        let fault = fault.with_detail(format!("the key is {}", row.get::<&str, _>(2)));
        RefusedRow { first_copy: Some(row.get(3)), ..RefusedRow::new(table, row, fault) }
    };
    Ok(Refusals::of(session.run(&sql).await?.iter().map(refuse).collect(), true))
}

/// The rows that will have no parent under one of these foreign keys.
pub(super) async fn orphans(
    session: &mut Session,
    diffs: &[Diff<'_>],
    keys: &[&ForeignKey],
) -> Result<Option<Refusals>> {
    let mut rows = Vec::new();
    for key in keys {
        let (Some(is_orphan), diff) = (key.is_orphan(diffs), &diffs[key.child]) else { continue };
        let sql = format!(
            "select tranche_ordinal, tranche_origin, left(row({})::text, 200) from {} s where {is_orphan}
            order by 1 limit {}",
            list("", &key.columns),
            diff.staging.name,
            MOST_ROWS - rows.len()
        );
        rows.extend(session.run(&sql).await?.iter().map(|row| {
            let detail = format!("no row has the key {}", row.get::<&str, _>(2));
            RefusedRow::new(key.child, row, violation("23503", &key.name, &diff.live.table.label).with_detail(detail))
        }));
    }
    Ok(Refusals::of(rows, true))
}

/// Writes the rows in ever smaller parts, to find those that fail alone as all of them together have.
pub(super) struct Search<'a> {
    pub session: &'a mut Session,
    /// How they have failed together.
    pub fault: &'a Fault,
    /// Whether that was in the check of a deferred constraint.
    pub was_deferred: bool,
    /// The search ends at the first row that this does not skip.
    pub skip: &'a dyn SkipPolicy,
    pub remedies: Remedies,
}

pub(super) enum Found {
    Rows(Refusals),
    /// Only the order was at fault. All differences are now written, in the order of the input.
    Order,
    /// The order was at fault, and a row has failed in this other way.
    OtherFault(Fault),
    /// No staged row is at fault, as when an old row cannot be deleted.
    Nothing,
}

#[derive(Default)]
struct Progress {
    refused: Vec<RefusedRow>,
    /// The first failure of a single row that is not of the kind looked for.
    other_fault: Option<Fault>,
    written: u64,
}

impl Search<'_> {
    pub(super) async fn run(
        mut self,
        diffs: &[Diff<'_>],
        keys: &[ForeignKey],
        operations: &[Operation<'_>],
    ) -> Result<Found> {
        let (removals, writes): (Vec<_>, Vec<_>) =
            operations.iter().partition(|it| Action::REMOVALS.contains(&it.action));
        let mode = if self.was_deferred { "immediate" } else { "deferred" };
        self.session.run(&format!("set constraints all {mode}; savepoint part")).await?;
        let is_conflict = is_conflict(self.fault);
        let (mut is_certain, mut has_removed) = (true, true);
        match apply(self.session, &removals).await {
            Ok(()) => drop(self.session.run_internal("release part; savepoint part").await?),
            Err(fault) if fault.sqlstate == self.fault.sqlstate => return Ok(Found::Nothing),
            // The old rows stay in the way of any new row that needs one of their unique values.
            Err(fault) if is_refusal(&fault) => {
                self.session.run_internal("rollback to part").await?;
                (is_certain, has_removed) = (!is_conflict, false);
            }
            Err(fault) => return Err(fault),
        }
        let mut progress = Progress::default();
        for operation in &writes {
            // A trigger for the whole statement would fail for every row.
            if self.attempt(&operation.statement("false")).await?.is_err() {
                return Ok(Found::Nothing);
            }
            let known = progress.refused.len();
            self.search(operation, &mut progress).await?;
            // The value may be one that another row is about to give up.
            if operation.action == Action::Update && is_conflict {
                for row in &mut progress.refused[known..] {
                    row.fault = row.fault.clone().with_remedy(self.remedies.passed_values());
                    is_certain = false;
                }
            }
        }
        let Progress { refused, other_fault, written } = progress;
        is_certain &= match self.fault.is_within(&ErrorClass::FOREIGN_KEY) {
            true => refused
                .iter()
                .all(|row| keys.iter().any(|key| key.child == row.table && key.surely_refuses(&row.fault, diffs))),
            false => !self.was_deferred,
        };
        Ok(match (Refusals::of(refused, is_certain), other_fault) {
            (Some(refusals), _) => Found::Rows(refusals),
            _ if !is_conflict || !has_removed => Found::Nothing,
            (None, Some(fault)) => Found::OtherFault(fault),
            (None, None) if written == writes.iter().map(|it| it.rows).sum::<u64>() => Found::Order,
            (None, None) => Found::Nothing,
        })
    }

    /// Runs a statement, and returns how many rows it has written. If the table refuses it, undoes it and returns why.
    async fn attempt(&mut self, statement: &str) -> Result<Result<u64>> {
        let counted = format!("with tranche_part as ({statement} returning 1) select count(*) from tranche_part");
        match self.session.run(&format!("{counted}; release part; savepoint part")).await {
            Ok(rows) => Ok(Ok(rows[0].get::<i64, _>(0) as u64)),
            Err(fault) if is_refusal(&fault) => self.session.run_internal("rollback to part").await.map(|_| Err(fault)),
            Err(fault) => Err(fault),
        }
    }

    async fn search(&mut self, operation: &Operation<'_>, progress: &mut Progress) -> Result<()> {
        let Progress { refused: found, other_fault, written } = progress;
        let most = self.skip.limit().saturating_add(1).min(MOST_ROWS as u64) as usize;
        let is_enough =
            |found: &[RefusedRow]| found.len() >= most || found.iter().any(|row| !self.skip.skips(&row.fault));
        let index = operation.diff.scratch.as_ref().map(|scratch| {
            format!("create index if not exists {}_di on {scratch} (new_row);", operation.diff.staging.relname)
        });
        let cursor = format!(
            "{} declare tranche_rows cursor for select s.tranche_ordinal, s.tranche_origin, s.ctid::text {}
            order by 1, s.ctid; release part; savepoint part",
            index.unwrap_or_default(),
            operation.staged_rows()
        );
        self.session.run(&cursor).await?;
        while !is_enough(found) {
            let page = self.session.run(&format!("fetch {PAGE_ROWS} from tranche_rows")).await?;
            if page.is_empty() {
                break;
            }
            let mut parts = vec![&page[..]];
            while let Some(part) = parts.pop() {
                let places: Vec<_> = part.iter().map(|row| format!("\"{}\"", row.get::<&str, _>(2))).collect();
                let statement = operation.statement(&format!("s.ctid = any('{{{}}}'::tid[])", places.join(",")));
                let fault = match self.attempt(&statement).await? {
                    Ok(rows) => {
                        *written += rows;
                        continue;
                    }
                    Err(fault) => fault,
                };
                if let [row] = part {
                    if fault.sqlstate == self.fault.sqlstate {
                        found.push(RefusedRow::new(operation.table, row, fault));
                    } else {
                        other_fault.get_or_insert(fault);
                    }
                    if is_enough(found) {
                        break;
                    }
                } else {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
            }
        }
        self.session.run_internal("close tranche_rows").await.map(drop)
    }
}

/// Whether a row is in the way of another. A key `without overlaps` is an exclusion constraint.
pub(super) fn is_conflict(fault: &Fault) -> bool {
    fault.is_within(&ErrorClass::UNIQUE) || fault.sqlstate.as_deref() == Some(EXCLUSION_VIOLATION)
}

/// Whether the data is at fault, so that writing the same rows again would fail again.
pub(super) fn is_refusal(fault: &Fault) -> bool {
    fault.is_of_record() && !fault.is_within(&ErrorClass::TRANSIENT)
}
