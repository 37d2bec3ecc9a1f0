//! A step that is split into partitions. The runner divides the input, works on partitions as any worker pod does, and
//! adds up their checkpoints.

mod crew;

use std::{collections::BTreeMap, time::Duration};

pub(super) use crew::work_off;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tranche_crds::{OnEmpty, Partition, Step};
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{OFFERED_AT_ONCE, PartitionState};

use super::{loaded::LoadedTable, non_empty};
use crate::{
    background,
    failpoint::failpoint,
    files,
    ledger::{Checkpoint, Ledger, Outcome, StepRun, Stop, Sum},
    registry,
};

const POLL: Duration = Duration::from_millis(200);

/// A restart adds a partition for the files that have come since, so there may be more than `count` allows.
const MOST_PARTITIONS: usize = 1024;

pub(super) async fn lead(step: &Step, settings: &Partition, run: &StepRun) -> Result<Outcome> {
    let (offered, endings, reopened) = (watch::Sender::new(None), watch::Sender::new(None), Notify::new());
    let crew = async {
        let _ = offered.subscribe().wait_for(Option::is_some).await;
        loop {
            work_off(step, settings, run).await?;
            endings.send_replace(Some(outcomes(run).await?));
            reopened.notified().await;
        }
    };
    // Losing this connection does not disturb the partitions, which have their own.
    let bookkeeping = run.resuming(async |ledger| {
        if ledger.checkpoint.done {
            return Ok(Outcome::Completed);
        }
        let (claim, mut ended) = (run.lease.claim(), endings.subscribe());
        let offer_again = async |numbers: Vec<usize>| {
            for number in numbers {
                run.lease.write(|| claim.reopen_partition(&step.name, number)).await?;
            }
            Ok::<_, Fault>(())
        };
        if offered.borrow().is_none() {
            let count = divide(step, settings, ledger).await?;
            run.lease.write(|| claim.offer_partitions(&step.name, count)).await?;
            offer_again((OFFERED_AT_ONCE..count).collect()).await?;
            offered.send_replace(Some(count));
        }
        loop {
            let states = tokio::time::timeout(POLL, ended.wait_for(Option::is_some)).await;
            let states = states.ok().and_then(|states| states.ok()?.clone());
            let (sum, count) = (ledger.show_partitions().await?, offered.borrow().unwrap_or_default());
            let Some(states) = states else { continue };
            // A failover may have lost the division, or the last commits of a partition that has completed.
            if sum.partitions.len() != count {
                let count = divide(step, settings, ledger).await?;
                offer_again((0..count).collect()).await?;
                offered.send_replace(Some(count));
            } else {
                let has_completed =
                    |number: usize| states[number].ending.as_ref().is_some_and(|end| end.fault.is_none());
                let lost: Vec<_> =
                    (0..count).filter(|&number| has_completed(number) && !sum.partitions[number].done).collect();
                if lost.is_empty() {
                    break conclude(step, &states[..count], sum, ledger).await;
                }
                offer_again(lost).await?;
            }
            endings.send_replace(None);
            reopened.notify_one();
        }
    });
    let outcome = tokio::select! {
        outcome = bookkeeping => outcome,
        failure = crew => failure,
    };
    endings
        .borrow()
        .iter()
        .flatten()
        .flat_map(|state| &state.ending)
        .for_each(|end| run.mirror.add_retries(&end.retries));
    outcome
}

/// Checks that the tables have the rows of all partitions, which those that have ended or not begun cannot. Returns the
/// states that will tell best if they go later.
async fn verify_tables(
    step: &Step,
    partitions: &[Checkpoint],
    ledger: &mut Ledger<'_>,
) -> Result<BTreeMap<String, Value>> {
    let mut states = BTreeMap::new();
    ledger.begin().await?;
    for table in LoadedTable::all_of(step) {
        states.extend(table.verify(&mut ledger.session, partitions).await?.map(|guard| (table.key, guard.state())));
    }
    ledger.rollback().await.map(|()| states)
}

/// Brings the shares up to the files that are there now, as a step without partitions would be. Returns their number.
async fn update_shares(step: &Step, partitions: &[Checkpoint], ledger: &mut Ledger<'_>) -> Result<usize> {
    let (reader, context) = (step.reader.clone().unwrap_or_default(), ledger.run.context.clone());
    let stored = partitions.to_vec();
    let shares = background::blocking(move || registry::reader::update_shares(&reader, &context, &stored)).await?;
    if shares.len() > MOST_PARTITIONS {
        return Err(Fault::new(Reason::InputChanged, "files have been added before too many restarts"));
    }
    let changed =
        || partitions.iter().zip(&shares).enumerate().filter(|(_, (old, new))| old.share.as_ref() != Some(new));
    // A file that has commits and another name now would be read a second time, so all are checked before any is stored.
    for (number, (partition, share)) in changed().filter(|_| ledger.run.reads_files) {
        files::check_share(share, partition.reader.as_ref(), &ledger.journal(Some(number)).await?)?;
    }
    for (number, (partition, share)) in changed() {
        ledger.rewrite_partition(number, &Checkpoint { share: Some(share.clone()), ..partition.clone() }).await?;
    }
    if let Some(late) = shares.get(partitions.len()) {
        ledger.add_partition(partitions.len(), late.clone()).await?;
    }
    Ok(shares.len())
}

/// Returns how many partitions there are. They keep their boundaries once any has committed a record.
async fn divide(step: &Step, settings: &Partition, ledger: &mut Ledger<'_>) -> Result<usize> {
    if let Some(partitions) = ledger.fixed_partitions().await? {
        verify_tables(step, &partitions, ledger).await?;
        return update_shares(step, &partitions, ledger).await;
    }
    let (reader, context, most) = (step.reader.clone().unwrap_or_default(), ledger.run.context.clone(), settings.count);
    let shares = background::blocking(move || registry::reader::split(&reader, &context, most as usize)).await?;
    let count = shares.len();
    ledger.divide(shares).await?;
    failpoint("after-divide");
    Ok(count)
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

async fn conclude(step: &Step, states: &[PartitionState], sum: Sum, ledger: &mut Ledger<'_>) -> Result<Outcome> {
    let Sum { mut whole, partitions } = sum;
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
    whole.writers = verify_tables(step, &partitions, ledger).await?;
    ledger.unite(whole).await?;
    Ok(Outcome::Completed)
}
