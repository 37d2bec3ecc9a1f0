//! Makes sure that what earlier steps have committed is still there before the job builds on it.
//!
//! A table's rows are needed until a later step has had the chance to pass them on. After that they may go, as those of
//! a staging table do, and only a step that reads the table again asks for them. What the job's own statements remove is
//! no loss.

use std::collections::BTreeMap;

use tranche_crds::{Step, first_word};
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{lease::Lease, loaded::LoadedTable};
use crate::{
    contract::StepContext,
    engine::{Binding, wait_for_server},
    postgres::{
        Session,
        target::StoredStep,
        writer::{TableUse, tables_used},
    },
};

/// How often a check is tried, if its errors are transient.
const TRIES: u32 = 3;

/// A step that has completed, with a checkpoint in a target.
pub(super) struct CompletedStep<'a> {
    pub step: &'a Step,
    pub commits: u64,
    pub tables: Vec<LoadedTable<'a>>,
    /// Whether a later step that [may pass rows on](may_pass_rows_on) has completed.
    pub is_passed_on: bool,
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

/// Whether a step may read what another has loaded.
pub(super) fn may_pass_rows_on(step: &Step) -> bool {
    let has_own_code = step.reader.as_ref().is_some_and(|reader| reader.exec.is_some() || reader.custom.is_some())
        || step.processors.iter().any(|processor| processor.exec.is_some() || processor.custom.is_some())
        || step.all_writers().any(|writer| writer.exec.is_some() || writer.custom.is_some());
    has_own_code || step.command.is_some() || statements(step).next().is_some()
}

/// Whether a step may do harm if the rows before it are gone.
pub(super) fn builds_on_rows(step: &Step) -> bool {
    may_pass_rows_on(step) || step.move_files.is_some()
}

fn statements(step: &Step) -> impl Iterator<Item = &str> {
    let reader = step.reader.iter().flat_map(|reader| &reader.postgres).map(|reader| &reader.query);
    let lookups = step.processors.iter().flat_map(|processor| &processor.lookup).map(|lookup| &lookup.query);
    let queries = step.sql.iter().map(|sql| &sql.query).chain(reader).chain(lookups);
    queries.map(String::as_str).chain(step.all_writers().filter_map(|writer| writer.statement()))
}

/// Whether a step may remove a table's rows in transactions that commit before the step is done.
fn may_drain(step: &Step, table: &LoadedTable<'_>) -> bool {
    let unwrapped = step.sql.iter().filter(|sql| sql.transaction == Some(false)).map(|sql| sql.query.as_str());
    let mut statements = unwrapped.chain(step.all_writers().filter_map(|writer| writer.statement()));
    statements.any(|sql| table.is_named_in(sql) || matches!(&*first_word(sql), "call" | "select" | "do"))
}

fn connection<'a>(step: &'a Step, context: &'a StepContext) -> Option<&'a str> {
    context.job.connection(step.target_connections().next().flatten())
}

async fn connect(context: &StepContext, connection: Option<&str>, lease: &Lease) -> Result<Session> {
    let database = context.database(connection)?;
    wait_for_server(lease, true, || database.connect()).await
}

/// Whether the locks of a step's one transaction will tell if it has read a table of this earlier step.
fn shows_its_reads(step: &Step, earlier: &Step, context: &StepContext) -> bool {
    step.sql.as_ref().is_some_and(|sql| sql.transaction != Some(false))
        && connection(step, context) == connection(earlier, context)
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
    let (mut sessions, mut findings) = (BTreeMap::new(), Vec::new());
    for earlier in completed {
        let (step, connection) = (earlier.step, connection(earlier.step, context));
        let Some(binding) = bindings.get(&step.name) else { continue };
        let of_step = |fault: Fault| fault.at(format!("after step {} had completed", step.name));
        let mut session = match sessions.remove(&connection) {
            Some(session) => session,
            None => connect(context, connection, lease).await?,
        };
        session.begin().await?;
        let stored = StoredStep::new(binding, context.instance, &step.name);
        let checkpoint = stored.completed(&mut session, earlier.commits).await.map_err(of_step)?;
        for table in &earlier.tables {
            let (found, loss) = match table.guard(&mut session, table.name, &checkpoint).await {
                Ok(Some(mut guard)) if guard.strength() > 0 => {
                    let (oid, name) = guard.table();
                    (Some((oid, name.to_owned())), session.watchdog().guard(guard.verify(&mut session)).await.err())
                }
                Err(fault) if fault.reason != Reason::TargetMismatch => (None, Some(fault)),
                _ => continue,
            };
            let loss = loss.map(of_step);
            let is_needed = match next {
                Some(NextStep { step: next, is_resumed: true }) if may_drain(next, table) => false,
                Some(NextStep { step: next, .. }) if !shows_its_reads(next, step, context) => {
                    !earlier.is_passed_on || statements(next).any(|sql| table.is_named_in(sql))
                }
                _ => !earlier.is_passed_on,
            };
            match loss {
                Some(fault) if is_needed || fault.reason != Reason::TargetChanged => return Err(fault),
                loss => findings.push(Finding { table: table.clone(), step, stored: stored.clone(), found, loss }),
            }
        }
        session.rollback().await?;
        sessions.insert(connection, session);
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
            let Some(&TableUse { has_read, has_changed }) = uses.get(oid) else { continue };
            match &finding.loss {
                Some(loss) if has_read => return Err(loss.clone()),
                _ if has_changed => finding.accept_changes(session, name).await?,
                // The table may have been emptied between the check and the statements.
                None => finding.verify(session, name).await?,
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Comes after a step whose own statements may have removed rows, and have committed.
    pub(super) async fn accept_drained(&self, step: &Step, context: &StepContext, lease: &Lease) -> Result<()> {
        for finding in self.0.iter().filter(|finding| may_drain(step, &finding.table)) {
            let mut session = connect(context, connection(finding.step, context), lease).await?;
            session.begin().await?;
            finding.accept_changes(&mut session, finding.table.name).await.map_err(Fault::of_no_record)?;
            session.commit().await.map_err(Fault::of_no_record)?;
        }
        Ok(())
    }
}

impl Finding<'_> {
    async fn verify(&self, session: &mut Session, name: &str) -> Result<()> {
        let checkpoint = self.stored.completed(session, 0).await?;
        let Some(mut guard) = self.table.guard(session, name, &checkpoint).await? else { return Ok(()) };
        let verified = session.watchdog().guard(guard.verify(session)).await;
        verified.map_err(|fault| fault.at(format!("after step {} had completed", self.step.name)))
    }

    /// Has the earlier step's checkpoint expect the table as it is now.
    async fn accept_changes(&self, session: &mut Session, name: &str) -> Result<()> {
        let before = self.stored.completed(session, 0).await?;
        let mut after = before.clone();
        match self.table.guard(session, name, &before).await {
            Ok(Some(mut guard)) => {
                session.watchdog().guard(guard.accept_changes(session)).await?;
                after.writers.insert(self.table.key.clone(), guard.state());
            }
            Err(fault) if fault.reason != Reason::TargetChanged => return Err(fault),
            _ => drop(after.writers.remove(&self.table.key)),
        }
        if after == before { Ok(()) } else { self.stored.amend(session, &after).await }
    }
}
