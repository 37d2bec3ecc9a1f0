//! Makes sure that what earlier steps have committed is still there before the job builds on it.
//!
//! A table's rows are needed until a later step has had the chance to pass them on. After that they may go, as those of
//! a staging table do, and only a step that reads the table again asks for them. What the job's own statements remove is
//! no loss.

use std::collections::{BTreeMap, btree_map::Entry};

use tranche_crds::Step;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{
    data_flow::{connection, may_drain, may_pass_rows_on, may_read, shows_its_reads},
    lease::Lease,
    loaded::LoadedTable,
};
use crate::{
    contract::StepContext,
    engine::{Binding, Checkpoint, wait_for_server},
    postgres::{
        Session,
        target::StoredStep,
        writer::{tables_used, triggers_may_change},
    },
};

/// How often a check is tried, if its errors are transient.
const TRIES: u32 = 3;

/// A step that has completed, with a checkpoint in a target.
pub(super) struct CompletedStep<'a> {
    pub step: &'a Step,
    pub commits: u64,
    pub tables: Vec<LoadedTable<'a>>,
    /// The steps that have completed after it.
    pub later: Vec<&'a Step>,
}

impl CompletedStep<'_> {
    /// Whether a later step has had the chance to take a table's rows elsewhere.
    fn has_passed_on(&self, table: &LoadedTable<'_>, checkpoint: &Checkpoint, context: &StepContext) -> bool {
        // A `sql` step says so in the checkpoint, but not in one that version 0.1 has stored.
        let would_have_said = |later: &Step| checkpoint.xid.is_some() && shows_its_reads(later, self.step, context);
        checkpoint.passed_on.contains(&table.key)
            || self.later.iter().any(|later| may_pass_rows_on(later) && !would_have_said(later))
    }

    /// Whether the triggers of a table that a later step has loaded may have removed rows from this one.
    async fn is_changed_by_triggers(&self, oid: u32, session: &mut Session, context: &StepContext) -> Result<bool> {
        let later = self.later.iter().filter(|later| connection(later, context) == connection(self.step, context));
        for table in later.flat_map(|later| LoadedTable::all_of(later)) {
            if triggers_may_change(session, table.name, oid).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// What [`verify`] has found, for the next step to compare with when it has done its work.
#[derive(Default)]
pub(super) struct Findings<'a>(Vec<Finding<'a>>);

struct Finding<'a> {
    table: LoadedTable<'a>,
    step: &'a Step,
    stored: StoredStep,
    /// The table's oid and qualified name, unless it is gone.
    found: Option<(u32, String)>,
    /// A loss that matters only if the next step turns out to read the table.
    loss: Option<Fault>,
}

async fn connect(context: &StepContext, connection: Option<&str>, lease: &Lease) -> Result<Session> {
    let database = context.database(connection)?;
    wait_for_server(lease, true, || database.connect()).await
}

/// The step that is about to start or resume.
#[derive(Clone, Copy)]
pub(super) struct NextStep<'a> {
    pub step: &'a Step,
    pub is_resumed: bool,
}

/// Fails with `TargetChanged` if a step's commits are lost, or rows are gone that are needed. Without a `next` step,
/// the job is about to complete.
pub(super) async fn verify<'a>(
    completed: &[CompletedStep<'a>],
    next: Option<NextStep<'_>>,
    context: &StepContext,
    lease: &Lease,
) -> Result<Findings<'a>> {
    if completed.is_empty() {
        return Ok(Findings::default());
    }
    let mut tries = 1;
    loop {
        match verify_once(completed, next, context, lease).await {
            Err(fault) if fault.is_within(&ErrorClass::TRANSIENT) && tries < TRIES && lease.stop().is_none() => {
                tries += 1;
            }
            result => return result.map_err(Fault::of_no_record),
        }
    }
}

async fn verify_once<'a>(
    completed: &[CompletedStep<'a>],
    next: Option<NextStep<'_>>,
    context: &StepContext,
    lease: &Lease,
) -> Result<Findings<'a>> {
    let bindings: BTreeMap<String, Binding> = lease.call(|| lease.claim().bindings()).await?;
    let (mut sessions, mut checkpoints, mut findings) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    let names: Vec<_> = completed.iter().map(|earlier| earlier.step.name.as_str()).collect();
    for earlier in completed {
        let (step, connection) = (earlier.step, connection(earlier.step, context));
        let Some(binding) = bindings.get(&step.name) else { continue };
        let of_step = |fault: Fault| fault.at(format!("after step {} had completed", step.name));
        let session = match sessions.entry(connection) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(none) => none.insert(connect(context, connection, lease).await?),
        };
        let stored = StoredStep::new(binding, context.instance, &step.name);
        // One query reads those of all steps, since a job may have hundreds.
        let neighbours = match checkpoints.entry((connection, &binding.location)) {
            Entry::Occupied(read) => read.into_mut(),
            Entry::Vacant(none) => none.insert(stored.read_steps(session, &names).await.map_err(of_step)?),
        };
        let checkpoint = stored.expect_completed(neighbours.remove(&step.name), earlier.commits).map_err(of_step)?;
        if earlier.tables.is_empty() {
            continue;
        }
        session.begin().await?;
        for table in &earlier.tables {
            let (found, loss) = match table.guard(session, table.name, &checkpoint).await {
                Ok(Some(mut guard)) if guard.strength() > 0 => {
                    let (oid, name) = guard.table();
                    (Some((oid, name.to_owned())), session.watchdog().guard(guard.verify(session)).await.err())
                }
                Err(fault) if fault.reason != Reason::TargetMismatch => (None, Some(fault)),
                _ => continue,
            };
            let (mut loss, is_passed_on) = (loss.map(of_step), earlier.has_passed_on(table, &checkpoint, context));
            if let (Some((oid, _)), Some(Reason::TargetChanged)) = (&found, loss.as_ref().map(|fault| fault.reason))
                && earlier.is_changed_by_triggers(*oid, session, context).await?
            {
                loss = None;
            }
            let is_needed = match next {
                Some(NextStep { step: next, is_resumed: true }) if may_drain(next, table) => false,
                Some(NextStep { step: next, .. }) if !shows_its_reads(next, step, context) => {
                    !is_passed_on || may_read(next, table)
                }
                _ => !is_passed_on,
            };
            // A later instance may rightly replace the same rows, but no step may take them for its own instance's.
            let takes_rows = |next: &NextStep<'_>| {
                !shows_its_reads(next.step, step, context)
                    && (may_read(next.step, table) || !is_passed_on && next.step.command.is_some())
            };
            if next.as_ref().is_some_and(takes_rows)
                && stored.is_replaced_again(session, &checkpoint, &table.key).await?
            {
                return Err(replaced_again(step, table));
            }
            match loss {
                Some(fault) if is_needed || fault.reason != Reason::TargetChanged => return Err(fault),
                loss => findings.push(Finding { table: table.clone(), step, stored: stored.clone(), found, loss }),
            }
        }
        session.rollback().await?;
    }
    Ok(Findings(findings))
}

impl Findings<'_> {
    /// Comes after a `sql` step's statements, in their transaction, whose locks tell which tables they have used.
    pub(super) async fn check_transaction(
        &self,
        step: &Step,
        context: &StepContext,
        session: &mut Session,
    ) -> Result<()> {
        let findings: Vec<_> = self.0.iter().filter(|finding| shows_its_reads(step, finding.step, context)).collect();
        if findings.is_empty() {
            return Ok(());
        }
        let uses = tables_used(session).await?;
        for finding in findings {
            let Some((oid, name)) = &finding.found else { continue };
            let Some(used) = uses.get(oid) else { continue };
            let has_written_elsewhere = uses.values().any(|other| other.has_changed && other.root != used.root);
            let is_published = used.is_attached || used.name.as_ref().is_some_and(|now| now != name);
            let passes_on = is_published || (used.has_read || used.has_changed_rows) && has_written_elsewhere;
            if (used.has_read || passes_on) && finding.is_replaced_again(session).await? {
                return Err(replaced_again(finding.step, &finding.table));
            }
            match &finding.loss {
                Some(loss) if used.has_read || passes_on => return Err(loss.clone()),
                // The table may have been emptied between the check and the statements.
                None if !used.has_changed => finding.verify(session, name).await?,
                _ => {}
            }
            finding.amend(session, used.has_changed.then_some(name), passes_on).await?;
        }
        Ok(())
    }

    /// Comes after a step whose own statements may have removed rows, and have committed.
    pub(super) async fn accept_drained(&self, step: &Step, context: &StepContext, lease: &Lease) -> Result<()> {
        for finding in self.0.iter().filter(|finding| may_drain(step, &finding.table)) {
            let mut session = connect(context, connection(finding.step, context), lease).await?;
            session.begin().await?;
            finding.amend(&mut session, Some(finding.table.name), false).await.map_err(Fault::of_no_record)?;
            session.commit().await.map_err(Fault::of_no_record)?;
        }
        Ok(())
    }
}

fn replaced_again(step: &Step, table: &LoadedTable<'_>) -> Fault {
    let cause =
        format!("another instance has replaced the rows of table {} since step {} loaded them", table.name, step.name);
    Fault::new(Reason::TargetChanged, cause).with_remedy(
        "To load this instance's input again, raise `run`. To keep instances apart, give the table a column for `instance.id`, \
        and name that in `replace.where`",
    )
}

impl Finding<'_> {
    async fn is_replaced_again(&self, session: &mut Session) -> Result<bool> {
        if !self.step.replaces() {
            return Ok(false);
        }
        let checkpoint = self.stored.completed(session).await?;
        self.stored.is_replaced_again(session, &checkpoint, &self.table.key).await
    }

    async fn verify(&self, session: &mut Session, name: &str) -> Result<()> {
        let checkpoint = self.stored.completed(session).await?;
        let Some(mut guard) = self.table.guard(session, name, &checkpoint).await? else { return Ok(()) };
        let verified = session.watchdog().guard(guard.verify(session)).await;
        verified.map_err(|fault| fault.at(format!("after step {} had completed", self.step.name)))
    }

    /// Has the earlier step's checkpoint say that its rows are passed on, or expect the `changed` table as it is now.
    async fn amend(&self, session: &mut Session, changed: Option<&str>, passes_on: bool) -> Result<()> {
        let before = self.stored.completed(session).await?;
        let (mut after, key) = (before.clone(), &self.table.key);
        after.passed_on.extend(passes_on.then(|| key.clone()));
        if let Some(name) = changed {
            match self.table.guard(session, name, &before).await {
                Ok(Some(mut guard)) => {
                    session.watchdog().guard(guard.accept_changes(session)).await?;
                    after.writers.insert(key.clone(), guard.state());
                }
                Err(fault) if fault.reason != Reason::TargetChanged => return Err(fault),
                _ => _ = after.writers.remove(key),
            }
        }
        if after == before { Ok(()) } else { self.stored.amend(session, &after).await }
    }
}
