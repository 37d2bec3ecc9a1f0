//! A step that is split into partitions. The runner divides the input, works on partitions as any worker pod does, and
//! adds up their checkpoints.

mod division;
mod workers;

use std::time::Duration;

use tokio::sync::{Notify, watch};
use tranche_crds::{OnEmpty, Partition, Step};
use tranche_model::{FaultScope, Result};
use tranche_repository::{OFFERED_AT_ONCE, PartitionState};
pub(super) use workers::run_partitions;

use self::division::{divide, verify_tables};
use super::{lease::Stop, non_empty, step::ActiveStep};
use crate::{
    engine::{CheckpointStore, Outcome, PartitionSum, Partitions},
    registry,
};

const POLL: Duration = Duration::from_millis(200);

/// What the two halves of the runner's work on the step tell each other.
#[derive(Default)]
struct Coordination {
    /// How many partitions the workers have been offered.
    offered: watch::Sender<Option<usize>>,
    /// Where they stand, once this runner finds no more to take.
    ended: watch::Sender<Option<Vec<PartitionState>>>,
    reopened: Notify,
    /// Whether this execution has run the partitions before, and the step has started over since.
    is_repeated: bool,
}

pub(super) async fn run(step: &Step, settings: &Partition, run: &ActiveStep, is_repeated: bool) -> Result<Outcome> {
    let shared = Coordination { is_repeated, ..Coordination::default() };
    let work = async {
        let _ = shared.offered.subscribe().wait_for(Option::is_some).await;
        loop {
            run_partitions(step, settings, run).await?;
            shared.ended.send_replace(Some(final_states(run).await?));
            shared.reopened.notified().await;
        }
    };
    let outcome = tokio::select! {
        // Losing this connection does not disturb the partitions, which have their own.
        outcome = run.resuming(async |store| coordinate(step, settings, run, &shared, store).await) => outcome,
        failure = work => failure,
    };
    for ending in shared.ended.borrow().iter().flatten().flat_map(|state| &state.ending) {
        run.progress.add_retries(&ending.retries);
    }
    outcome
}

/// Offers the partitions, reports the sum of their progress, and completes the step when all of them are done.
async fn coordinate(
    step: &Step,
    settings: &Partition,
    run: &ActiveStep,
    shared: &Coordination,
    store: &mut CheckpointStore<'_>,
) -> Result<Outcome> {
    if store.checkpoint.done {
        return Ok(Outcome::Completed);
    }
    if shared.offered.borrow().is_none() {
        let count = divide(step, settings, store).await?;
        run.lease.write(|| run.lease.claim().offer_partitions(&step.name, count)).await?;
        reopen(run, if shared.is_repeated { 0 } else { OFFERED_AT_ONCE }..count).await?;
        shared.offered.send_replace(Some(count));
    }
    let mut ended = shared.ended.subscribe();
    loop {
        let states = tokio::time::timeout(POLL, ended.wait_for(Option::is_some)).await;
        let states = states.ok().and_then(|states| states.ok()?.clone());
        let (sum, count) = (Partitions(store).sum().await?, shared.offered.borrow().unwrap_or_default());
        run.progress.show(&sum.whole);
        let Some(states) = states else { continue };
        // A failover may have lost the division, or the last commits of a partition that has completed.
        if sum.partitions.len() != count {
            let count = divide(step, settings, store).await?;
            reopen(run, 0..count).await?;
            shared.offered.send_replace(Some(count));
        } else {
            let has_completed = |number: usize| states[number].ending.as_ref().is_some_and(|end| end.fault.is_none());
            let lost: Vec<_> =
                (0..count).filter(|&number| has_completed(number) && !sum.partitions[number].done).collect();
            if lost.is_empty() {
                return conclude(step, &states[..count], sum, store).await;
            }
            reopen(run, lost).await?;
        }
        shared.ended.send_replace(None);
        shared.reopened.notify_one();
    }
}

async fn reopen(run: &ActiveStep, numbers: impl IntoIterator<Item = usize>) -> Result<()> {
    for number in numbers {
        run.lease.write(|| run.lease.claim().reopen_partition(&run.context.step, number)).await?;
    }
    Ok(())
}

/// Where the partitions stand once this runner has no more to do. Worker pods hear of a requested stop by themselves.
async fn final_states(run: &ActiveStep) -> Result<Vec<PartitionState>> {
    loop {
        let states = run.lease.call(|| run.lease.claim().partitions(&run.context.step)).await?;
        if run.lease.stop() != Some(Stop::Requested) || !states.iter().any(|state| state.is_held) {
            return Ok(states);
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn conclude(
    step: &Step,
    states: &[PartitionState],
    sum: PartitionSum,
    store: &mut CheckpointStore<'_>,
) -> Result<Outcome> {
    let PartitionSum { mut whole, partitions } = sum;
    let Some(endings) = states.iter().map(|state| state.ending.as_ref()).collect::<Option<Vec<_>>>() else {
        return Ok(Outcome::Stopped);
    };
    if let Some(fault) = endings.into_iter().find_map(|ending| ending.fault.clone()) {
        return Err(fault.with_scope(FaultScope::Step));
    }
    if step.on_empty == Some(OnEmpty::Fail) && whole.counters.read == 0 {
        return Err(non_empty::refusal());
    }
    registry::chunk_step(step, &store.run.context, None)?.check_totals(&whole, &store.run.context.scope)?;
    whole.writers = verify_tables(step, &partitions, store).await?;
    Partitions(store).complete(whole, &partitions).await.map(|()| Outcome::Completed)
}
