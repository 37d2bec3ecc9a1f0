//! Notices a step that runs again and empties a table which a later step has loaded, and will not load again.

use serde::{Deserialize, Serialize};
use sqlx::AssertSqlSafe;
use tranche_crds::{Job, Step};
use tranche_model::{Fault, Reason, Result};

use crate::{
    contract::StepContext,
    database::{Session, classify},
};

/// A table that a step has written to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Loaded {
    step: String,
    pub connection: Option<String>,
    table: String,
}

impl Loaded {
    pub(super) fn by<'a>(step: &'a Step, job: &'a Job) -> impl Iterator<Item = Self> + 'a {
        step.writers.iter().filter_map(|writer| writer.postgres.as_ref()).filter_map(|writer| {
            let connection = job.connection(writer.connection.as_deref()).map(str::to_owned);
            Some(Self { step: step.name.clone(), connection, table: writer.table.clone()? })
        })
    }

    /// Asks on a connection of its own.
    pub(super) async fn has_rows(&self, context: &StepContext) -> Result<bool> {
        let mut session = context.database(self.connection.as_deref())?.connect().await?;
        session.begin().await?;
        self.has_rows_in(&mut session).await
    }

    /// Asks in an open transaction. A table that is gone, or that the role may not read, has none.
    pub(super) async fn has_rows_in(&self, session: &mut Session) -> Result<bool> {
        let watchdog = session.watchdog();
        let ask = async {
            let find = "select oid::regclass::text from pg_class
                where oid = to_regclass($1) and has_any_column_privilege(oid, 'select')";
            let find = sqlx::query_scalar::<_, String>(find).bind(&self.table).persistent(false);
            let Some(name) = find.fetch_optional(session.connection()).await? else { return Ok(false) };
            let probe = sqlx::query_scalar(AssertSqlSafe(format!("select exists (select from {name})")));
            probe.persistent(false).fetch_one(session.connection()).await
        };
        watchdog.guard(async { ask.await.map_err(classify) }).await
    }

    /// `is_undone` says that the step's transaction is rolled back for it.
    pub(super) fn emptied(&self, is_undone: bool) -> Fault {
        let Self { step, table, .. } = self;
        let (verb, choice) = match is_undone {
            true => ("would empty", "Nothing was changed. Remove `allowStartIfComplete` and restart"),
            false => ("has emptied", "Put the rows back and restart"),
        };
        Fault::new(
            Reason::TargetChanged,
            format!("running it again {verb} table {table}, which step {step} has loaded"),
        )
        .with_remedy(format!("{choice}, or raise `run` to start from the beginning"))
    }
}
