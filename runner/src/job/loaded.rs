//! The tables that a step has committed rows to, as its checkpoint knows them.

use tranche_crds::{PostgresWriter, Step};
use tranche_model::{Reason, Result};

use crate::{
    engine::Checkpoint,
    postgres::Session,
    postgres::writer::{Guard, Rules, replace::Staged},
    registry,
};

/// A writer with a `table`.
#[derive(Clone)]
pub(super) struct LoadedTable<'a> {
    /// What its state is stored under in the checkpoint.
    pub key: String,
    /// As the manifest has it.
    pub name: &'a str,
    spec: &'a PostgresWriter,
    step: &'a Step,
}

impl<'a> LoadedTable<'a> {
    pub(super) fn all_of(step: &'a Step) -> impl Iterator<Item = Self> {
        registry::keyed_writers(step).filter_map(move |(key, writer)| {
            let spec = writer.postgres.as_ref()?;
            Some(Self { key, name: spec.table.as_deref()?, spec, step })
        })
    }

    /// A guard on the table, which may have another `name` by now. `None` if the checkpoint has no state of it,
    /// or its rows are only staged.
    pub(super) async fn guard(
        &self,
        session: &mut Session,
        name: &str,
        checkpoint: &Checkpoint,
    ) -> Result<Option<Guard>> {
        let Some(state) = checkpoint.writers.get(&self.key).filter(|state| Staged::of(state).is_none()) else {
            return Ok(None);
        };
        let rules = Rules::of(self.spec, self.step);
        let mut guard = session.watchdog().guard(Guard::open(session, name, Some(state), rules)).await?;
        // The checkpoint of a completed step that has been copied has come from a dump, and its tables with it.
        if checkpoint.done && checkpoint.share.is_none() && !checkpoint.is_original {
            guard.expect_restored_table();
        }
        Ok(Some(guard))
    }

    /// Fails with `TargetChanged` unless the rows of each of these checkpoints are there. Returns the best guard.
    pub(super) async fn verify(&self, session: &mut Session, checkpoints: &[Checkpoint]) -> Result<Option<Guard>> {
        let mut best: Option<Guard> = None;
        for checkpoint in checkpoints {
            let guard = match self.guard(session, self.name, checkpoint).await {
                // The table is not there, and had no rows to lose.
                Err(fault) if fault.reason == Reason::TargetMismatch => continue,
                guard => guard?,
            };
            let Some(mut guard) = guard else { continue };
            session.watchdog().guard(guard.verify(session)).await?;
            if guard.strength() > best.as_ref().map_or(0, Guard::strength) {
                best = Some(guard);
            }
        }
        Ok(best)
    }

    /// Whether this SQL has the table's name among its words.
    pub(super) fn is_named_in(&self, sql: &str) -> bool {
        let words = |text: &str| {
            let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
            words.map(str::to_lowercase).collect::<Vec<_>>()
        };
        let (name, sql) = (words(self.name.rsplit('.').next().unwrap_or_default()), words(sql));
        name.iter().all(|word| sql.contains(word))
    }
}
