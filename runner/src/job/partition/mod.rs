//! A step that is split into partitions. The runner divides the input, works on partitions as any worker pod does, and
//! adds up their checkpoints.

mod crew;

use std::time::Duration;

pub(super) use crew::work_off;
use tokio::sync::watch;
use tranche_crds::{OnEmpty, Partition, Step};
use tranche_model::Result;
use tranche_repository::PartitionState;

use super::non_empty;
use crate::{
    background,
    failpoint::failpoint,
    ledger::{Checkpoint, Ledger, Outcome, StepRun, Stop},
    read, registry,
};

const POLL: Duration = Duration::from_millis(200);

pub(super) async fn lead(step: &Step, settings: &Partition, run: &StepRun) -> Result<Outcome> {
    let (is_offered, endings) = (watch::Sender::new(false), watch::Sender::new(None));
    let crew = async {
        let _ = is_offered.subscribe().wait_for(|&is_offered| is_offered).await;
        work_off(step, settings, run).await?;
        let states = outcomes(run).await?;
        states.iter().flat_map(|state| &state.ending).for_each(|end| run.mirror.add_retries(&end.retries));
        endings.send_replace(Some(states));
        std::future::pending().await
    };
    // Losing this connection does not disturb the partitions, which have their own.
    let bookkeeping = run.resuming(async |ledger| {
        if ledger.checkpoint.done {
            return Ok(Outcome::Completed);
        }
        if !*is_offered.borrow() {
            let count = divide(step, settings, ledger).await?;
            run.lease.write(|| run.lease.claim().offer_partitions(&step.name, count)).await?;
            is_offered.send_replace(true);
        }
        let mut ended = endings.subscribe();
        loop {
            if let Ok(Ok(states)) = tokio::time::timeout(POLL, ended.wait_for(Option::is_some)).await {
                break conclude(step, states.as_deref().unwrap_or_default(), ledger).await;
            }
            ledger.show_partitions().await?;
        }
    });
    tokio::select! {
        outcome = bookkeeping => outcome,
        failure = crew => failure,
    }
}

/// Returns how many partitions there are. They keep their boundaries once any has committed a record.
async fn divide(step: &Step, settings: &Partition, ledger: &mut Ledger<'_>) -> Result<usize> {
    if let Some(partitions) = ledger.fixed_partitions().await? {
        // A partition with no commit would not notice an emptied table, and its rows would hide that from the others.
        for partition in partitions.iter().filter(|partition| !partition.writers.is_empty()) {
            registry::chunk_step(step, &ledger.run.context, None)?.check_targets(partition, ledger).await?;
        }
        close_last_share(step, &partitions, ledger).await?;
        return Ok(partitions.len());
    }
    let (reader, context, most) = (step.reader.clone().unwrap_or_default(), ledger.run.context.clone(), settings.count);
    let shares = background::blocking(move || read::split(&reader, &context, most as usize)).await?;
    let count = shares.len();
    ledger.divide(shares).await?;
    failpoint("after-divide");
    Ok(count)
}

/// Makes sure that the last partition has an end before any other goes on writing.
async fn close_last_share(step: &Step, partitions: &[Checkpoint], ledger: &mut Ledger<'_>) -> Result<()> {
    let Some(last) = partitions.last() else { return Ok(()) };
    let (reader, context) = (step.reader.clone().unwrap_or_default(), ledger.run.context.clone());
    let partition = last.clone();
    match background::blocking(move || read::close_share(&reader, &context, &partition)).await? {
        None => Ok(()),
        share => ledger.rewrite_partition(partitions.len() - 1, &Checkpoint { share, ..last.clone() }).await,
    }
}

/// Where the partitions stand once this runner has no more to do. Worker pods hear of a requested stop by themselves.
async fn outcomes(run: &StepRun) -> Result<Vec<PartitionState>> {
    loop {
        let states = run.lease.patiently(|| run.lease.claim().partitions(&run.context.step)).await?;
        if run.lease.stop() != Some(Stop::Requested) || !states.iter().any(|state| state.is_held) {
            return Ok(states);
        }
        tokio::time::sleep(POLL).await;
    }
}

async fn conclude(step: &Step, states: &[PartitionState], ledger: &mut Ledger<'_>) -> Result<Outcome> {
    let whole = ledger.show_partitions().await?;
    let Some(endings) = states.iter().map(|state| state.ending.as_ref()).collect::<Option<Vec<_>>>() else {
        return Ok(Outcome::Stopped);
    };
    if let Some(fault) = endings.into_iter().find_map(|ending| ending.fault.clone()) {
        return Err(fault.into_final());
    }
    if step.on_empty == Some(OnEmpty::Fail) && whole.counters.read == 0 {
        return Err(non_empty::refusal());
    }
    registry::chunk_step(step, &ledger.run.context, None)?.check_totals(&whole)?;
    ledger.unite(whole).await?;
    Ok(Outcome::Completed)
}
