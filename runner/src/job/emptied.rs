//! Notices a step that runs again and empties a table which a later step has loaded, and will not load again.

use serde::{Deserialize, Serialize};
use tranche_crds::{Job, Step};
use tranche_model::{Fault, Reason, Result};

use super::loaded::LoadedTable;
use crate::{
    contract::StepContext,
    engine::Binding,
    postgres::{Session, target::StoredStep},
};

/// A table that a later step has written to, as a step's record names it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct TableOfStep {
    step: String,
    pub connection: Option<String>,
    table: String,
}

/// Such a table, and where the state of its writer is.
#[derive(Clone)]
pub(super) struct LaterLoad<'a> {
    pub id: TableOfStep,
    table: LoadedTable<'a>,
    binding: &'a Binding,
}

impl<'a> LaterLoad<'a> {
    pub(super) fn by(step: &'a Step, binding: &'a Binding, job: &'a Job) -> impl Iterator<Item = Self> {
        let connection = job.connection(step.target_connections().next().flatten());
        LoadedTable::all_of(step).map(move |table| {
            let connection = connection.map(str::to_owned);
            let id = TableOfStep { step: step.name.clone(), connection, table: table.name.to_owned() };
            Self { id, table, binding }
        })
    }

    /// Asks on a connection of its own.
    pub(super) async fn has_rows(&self, context: &StepContext) -> Result<bool> {
        let mut session = context.database(self.id.connection.as_deref())?.connect().await?;
        session.begin().await?;
        self.has_rows_in(&mut session, context).await
    }

    /// Whether the step has rows in the table, asked in an open transaction.
    pub(super) async fn has_rows_in(&self, session: &mut Session, context: &StepContext) -> Result<bool> {
        let checkpoints = StoredStep::new(self.binding, context.instance, &self.id.step).read(session).await?;
        match self.table.verify(session, &checkpoints).await {
            Err(fault) if fault.reason == Reason::TargetChanged => Ok(false),
            guard => Ok(guard?.is_some()),
        }
    }

    /// `is_undone` says that the step's transaction is rolled back for it.
    pub(super) fn emptied(&self, is_undone: bool) -> Fault {
        let TableOfStep { step, table, .. } = &self.id;
        let (verb, choice) = match is_undone {
            true => ("would empty", "Nothing was changed. Remove `allowStartIfComplete` and restart".to_owned()),
            false => ("has emptied", format!("Give step {step} `allowStartIfComplete` too and restart")),
        };
        Fault::new(
            Reason::TargetChanged,
            format!("running it again {verb} table {table}, which step {step} has loaded"),
        )
        .with_remedy(format!("{choice}, or raise `run` to start from the beginning"))
    }
}
