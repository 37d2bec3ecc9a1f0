//! The `sql` step, whose statements commit together with the checkpoint that says they are done.

use std::cell::Cell;

use tranche_crds::{SqlStep, Step};
use tranche_model::{Constant, Fault, Reason, Result};

use super::{earlier::Findings, emptied::LaterLoad, step::ActiveStep, tasks};
use crate::{
    engine::{Outcome, wait_for_server},
    postgres::script,
};

/// `loaded` are the tables that it must not empty.
pub(super) async fn run(
    step: &Step,
    spec: &SqlStep,
    run: &ActiveStep,
    loaded: &[LaterLoad<'_>],
    findings: &Findings<'_>,
) -> Result<Outcome> {
    let context = &run.context;
    if spec.is_read_only() {
        return tasks::once(run, async |_| read(step, spec, run).await.map(Some)).await;
    }
    if spec.transaction == Some(false) {
        return tasks::once(run, async |store| {
            let session = store.target.transaction().session();
            script::prepare_without_transaction(session, &context.scope).await?;
            let rows = script::run(spec, &context.scope, session).await?;
            store.begin().await?;
            rows.into_outputs(&step.name, store.target.transaction().session()).await.map(Some)
        })
        .await;
    }
    let connection = context.job.connection(spec.connection.as_deref());
    let has_opened = Cell::new(false);
    let outcome = run.resuming(async |store| {
        has_opened.set(true);
        if store.checkpoint.done {
            return Ok(Outcome::Completed);
        }
        store.begin().await?;
        let session = store.target.transaction().session();
        let outputs = script::run(spec, &context.scope, session).await?.into_outputs(&step.name, session).await?;
        findings.check_transaction(step, context, session).await?;
        for table in loaded.iter().filter(|table| table.id.connection.as_deref() == connection) {
            if !table.has_rows_in(session, context).await? {
                return Err(table.emptied(true));
            }
        }
        store.complete(outputs).await
    });
    outcome.await.map_err(|fault| if has_opened.get() { fault } else { suggest_read_only(fault) })
}

/// For a fault that came before the statements did: a database that cannot take a checkpoint may still be read.
fn suggest_read_only(fault: Fault) -> Fault {
    const ADVICE: &str = "If the step only reads, set `readOnly: true`";
    if fault.reason != Reason::SqlError && fault.sqlstate.as_deref() != Some("25006") {
        return fault;
    }
    let remedy = fault.remedy.as_ref().map_or(ADVICE.to_owned(), |remedy| format!("{ADVICE}. {remedy}"));
    fault.with_remedy(remedy)
}

/// Runs a read-only step on a connection of its own. Its checkpoint is kept where that of a `command` is.
async fn read(step: &Step, spec: &SqlStep, run: &ActiveStep) -> Result<Constant> {
    let database = run.context.database(spec.connection.as_deref())?;
    let mut session = wait_for_server(&run.lease, run.context.attempt > 1, || database.connect()).await?;
    session.begin_snapshot("").await?;
    let rows = script::run(spec, &run.context.scope, &mut session).await?;
    let outputs = rows.into_outputs(&step.name, &mut session).await?;
    // The server lets a script reset the setting, and what that then wrote is about to be rolled back.
    if script::has_written(&mut session).await? {
        return Err(Fault::new(
            Reason::SqlError,
            "its statements have written, though it is `readOnly`; nothing is kept",
        )
        .with_remedy("Remove `readOnly`, or the statements that write, and restart"));
    }
    session.rollback().await.map(|()| outputs)
}
