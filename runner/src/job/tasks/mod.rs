//! The steps that work outside the database. Each is done at least once, and then commits that it is.

mod command;
mod move_files;
mod paths;
mod wait;

use std::sync::OnceLock;

use tranche_crds::Step;
use tranche_model::{Constant, Result};

use super::inputs::EarlierReader;
use crate::{
    failpoint::failpoint,
    ledger::{Ledger, Outcome, StepRun},
};

pub(super) async fn run(step: &Step, run: &StepRun, readers: &[EarlierReader<'_>]) -> Result<Outcome> {
    once(run, async |ledger| match step {
        Step { command: Some(words), .. } => command::run(words, &run.context).await.map(Some),
        Step { wait: Some(spec), .. } => wait::run(spec, run).await,
        Step { move_files: Some(spec), .. } => move_files::run(spec, readers, ledger).await.map(Some),
        // A pause that the flow lets run is one that has been released.
        _ => Ok(Some(Constant::Null)),
    })
    .await
}

/// `work` returns the step's outputs, or `None` if it has stopped. Losing the connection does not repeat finished work.
pub(super) async fn once(
    run: &StepRun,
    work: impl AsyncFn(&mut Ledger<'_>) -> Result<Option<Constant>>,
) -> Result<Outcome> {
    let finished = OnceLock::new();
    run.resuming(async |ledger| {
        if ledger.checkpoint.done {
            return Ok(Outcome::Completed);
        }
        let outputs = match finished.get() {
            Some(outputs) => outputs,
            None => {
                run.lease.confirm().await?;
                failpoint("before-task");
                let Some(outputs) = work(ledger).await? else { return Ok(Outcome::Stopped) };
                failpoint("after-task");
                finished.get_or_init(|| outputs)
            }
        };
        ledger.complete(outputs.clone()).await
    })
    .await
}
