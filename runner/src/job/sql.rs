//! The `sql` step, whose statements commit together with the checkpoint that says they are done.

use tranche_crds::{SqlStep, Step};
use tranche_model::Result;

use super::{earlier::Findings, emptied::LaterLoad, step::ActiveStep, tasks};
use crate::{engine::Outcome, postgres::script};

/// `loaded` are the tables that it must not empty.
pub(super) async fn run(
    step: &Step,
    spec: &SqlStep,
    run: &ActiveStep,
    loaded: &[LaterLoad<'_>],
    findings: &Findings<'_>,
) -> Result<Outcome> {
    let context = &run.context;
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
    run.resuming(async |store| {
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
    })
    .await
}
