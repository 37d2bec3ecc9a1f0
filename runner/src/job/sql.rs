//! The `sql` step, whose statements commit together with the checkpoint that says they are done.

use sqlx::{AssertSqlSafe, Executor};
use tranche_crds::{SqlStep, split_script};
use tranche_model::{Fault, Reason, Result};
use tranche_repository::SkipBatch;

use crate::{
    database::{Session, classify},
    ledger::{Checkpoint, Ledger, Outcome},
};

pub(super) async fn run(spec: &SqlStep, ledger: &mut Ledger<'_>) -> Result<Outcome> {
    if ledger.checkpoint.done {
        return Ok(Outcome::Completed);
    }
    let statements = split_script(&spec.query).map_err(Fault::invalid_spec)?;
    ledger.begin().await?;
    for (index, statement) in statements.iter().enumerate() {
        ledger.session.watchdog().guard(execute(&mut ledger.session, statement)).await.map_err(|fault| {
            let fault = if fault.is_of_record() { fault.with_reason(Reason::SqlError) } else { fault };
            if statements.len() > 1 { fault.at(format!("statement {}", index + 1)) } else { fault }
        })?;
    }
    ledger.save(Checkpoint { done: true, ..Checkpoint::default() }, &[], &SkipBatch::default(), true).await?;
    Ok(Outcome::Completed)
}

async fn execute(session: &mut Session, statement: &str) -> Result<()> {
    let query = sqlx::query(AssertSqlSafe(statement)).persistent(false);
    session.connection().execute(query).await.map(drop).map_err(classify)
}
