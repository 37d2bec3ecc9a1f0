//! The steps that work outside the database. Each is done at least once, and then commits that it is.

mod command;
mod move_files;
mod one_move;
mod paths;
mod wait;

use std::sync::OnceLock;

use tranche_crds::Step;
use tranche_model::{Constant, Result};

use super::{arrival, inputs::EarlierReader, step::ActiveStep};
use crate::{
    engine::{CheckpointStore, JobRepository, Outcome},
    failpoint::failpoint,
};

pub(super) async fn run(step: &Step, run: &ActiveStep, readers: &[EarlierReader<'_>]) -> Result<Outcome> {
    once(run, async |store| match step {
        Step { command: Some(words), .. } => {
            let outputs = command::run(words, &run.context).await?;
            arrival::check_after_command(&run.context).await.map(|()| Some(outputs))
        }
        Step { wait: Some(spec), .. } => wait::run(spec, run).await,
        Step { move_files: Some(spec), .. } => move_files::run(spec, readers, &run.lease, store).await.map(Some),
        // A pause that the flow lets run is one that has been released.
        _ => Ok(Some(Constant::Null)),
    })
    .await
}

/// `work` returns the step's outputs, or `None` if it has stopped. Losing the connection does not repeat finished work.
pub(super) async fn once(
    run: &ActiveStep,
    work: impl AsyncFn(&mut CheckpointStore<'_>) -> Result<Option<Constant>>,
) -> Result<Outcome> {
    let finished = OnceLock::new();
    run.resuming(async |store| {
        if store.checkpoint.done {
            return Ok(Outcome::Completed);
        }
        let outputs = match finished.get() {
            Some(outputs) => outputs,
            None => {
                run.lease.confirm().await?;
                failpoint("before-task");
                let Some(outputs) = work(store).await? else { return Ok(Outcome::Stopped) };
                failpoint("after-task");
                finished.get_or_init(|| outputs)
            }
        };
        store.complete(outputs.clone()).await
    })
    .await
}
