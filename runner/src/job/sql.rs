//! The `sql` step, whose statements commit together with the checkpoint that says they are done.

use futures::TryStreamExt;
use sqlx::postgres::PgArguments;
use tranche_crds::{SqlStep, Step, split_script};
use tranche_model::{Fault, Reason, Result, Scope};

use super::{earlier::Findings, emptied::LaterLoad, row::Rows, tasks};
use crate::{
    ledger::{Ledger, Outcome, StepRun},
    postgres::{Arguments, Session, Statement, classify, unnamed},
};

/// `loaded` are the tables that it must not empty.
pub(super) async fn run(
    step: &Step,
    spec: &SqlStep,
    run: &StepRun,
    loaded: &[LaterLoad<'_>],
    findings: &Findings<'_>,
) -> Result<Outcome> {
    let context = &run.context;
    if spec.transaction == Some(false) {
        return tasks::once(run, async |ledger| {
            let zone = context.job.time_zone.iana_name().unwrap_or("UTC");
            // A pooler carries only these settings from one transaction to the next.
            ledger.session.bookkeep(&format!("set timezone = '{zone}'; set standard_conforming_strings = on")).await?;
            let rows = execute_all(spec, ledger).await?;
            ledger.begin().await?;
            rows.into_outputs(&step.name, &mut ledger.session).await.map(Some)
        })
        .await;
    }
    let connection = context.job.connection(spec.connection.as_deref());
    run.resuming(async |ledger| {
        if ledger.checkpoint.done {
            return Ok(Outcome::Completed);
        }
        ledger.begin().await?;
        let outputs = execute_all(spec, ledger).await?.into_outputs(&step.name, &mut ledger.session).await?;
        findings.check_transaction(step, context, &mut ledger.session).await?;
        for table in loaded.iter().filter(|table| table.id.connection.as_deref() == connection) {
            if !table.has_rows_in(&mut ledger.session, context).await? {
                return Err(table.emptied(true));
            }
        }
        ledger.complete(outputs).await
    })
    .await
}

/// Returns the rows of the last statement.
async fn execute_all(spec: &SqlStep, ledger: &mut Ledger<'_>) -> Result<Rows> {
    let statements = split_script(&spec.query).map_err(Fault::invalid_spec)?;
    let (scope, session, mut rows) = (&ledger.run.context.scope, &mut ledger.session, Rows::None);
    for (index, statement) in statements.iter().enumerate() {
        rows = session.watchdog().guard(execute(session, statement, &spec.args, scope)).await.map_err(|fault| {
            let fault = match fault.sqlstate.as_deref() {
                Some("25001" | "2D000") => fault.with_remedy("Set `transaction: false`, and restart"),
                _ if fault.is_of_record() => fault.with_reason(Reason::SqlError),
                _ => fault,
            };
            if statements.len() > 1 { fault.at(format!("statement {}", index + 1)) } else { fault }
        })?;
    }
    Ok(rows)
}

async fn execute(session: &mut Session, statement: &str, args: &[String], scope: &Scope) -> Result<Rows> {
    let query = if args.is_empty() {
        unnamed(statement, PgArguments::default())
    } else {
        let statement = Statement::describe(session, statement).await?;
        unnamed(&statement.text(), Arguments::compile(args, scope)?.bind(&statement)?)
    };
    query.fetch(session.connection()).try_fold(Rows::None, async |rows, row| Ok(rows.and(row))).await.map_err(classify)
}
