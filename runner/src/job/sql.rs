//! The `sql` step, whose statements commit together with the checkpoint that says they are done.

use sqlx::postgres::PgArguments;
use tranche_crds::{SqlStep, split_script};
use tranche_model::{Fault, Reason, Result, Scope};
use tranche_repository::SkipBatch;

use crate::{
    database::{Arguments, Session, Statement, classify, unnamed},
    ledger::{Checkpoint, Ledger, Outcome},
};

pub(super) async fn run(spec: &SqlStep, ledger: &mut Ledger<'_>) -> Result<Outcome> {
    if ledger.checkpoint.done {
        return Ok(Outcome::Completed);
    }
    let statements = split_script(&spec.query).map_err(Fault::invalid_spec)?;
    ledger.begin().await?;
    for (index, statement) in statements.iter().enumerate() {
        let scope = &ledger.run.context.scope;
        ledger.session.watchdog().guard(execute(&mut ledger.session, statement, &spec.args, scope)).await.map_err(
            |fault| {
                let fault = if fault.is_of_record() { fault.with_reason(Reason::SqlError) } else { fault };
                if statements.len() > 1 { fault.at(format!("statement {}", index + 1)) } else { fault }
            },
        )?;
    }
    ledger.save(Checkpoint { done: true, ..Checkpoint::default() }, &[], &SkipBatch::default(), true).await?;
    Ok(Outcome::Completed)
}

async fn execute(session: &mut Session, statement: &str, args: &[String], scope: &Scope) -> Result<()> {
    let query = if args.is_empty() {
        unnamed(statement, PgArguments::default())
    } else {
        let statement = Statement::describe(session, statement).await?;
        unnamed(&statement.text(), Arguments::compile(args, scope)?.bind(&statement)?)
    };
    query.execute(session.connection()).await.map(drop).map_err(classify)
}
