//! The threads of one process, each of which takes one partition after another.

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::sync::Semaphore;
use tranche_crds::{Partition, Step};
use tranche_model::{Reason, Result};
use tranche_repository::{PartitionEnd, PartitionLease};

use super::POLL;
use crate::{
    engine::{JobRepository, Outcome},
    failpoint::failpoint,
    job::step::ActiveStep,
    registry,
};

/// A step always has one thread. Steps that run side by side share the others.
static MORE_THREADS: Semaphore = Semaphore::const_new(Partition::MOST_THREADS as usize - 1);

/// Works until every partition has ended, here or elsewhere, or a stop is wanted.
pub(in crate::job) async fn run_partitions(step: &Step, settings: &Partition, run: &ActiveStep) -> Result<()> {
    let threads = settings.threads(run.context.pods(), step.sessions) as usize;
    let mut slots: FuturesUnordered<_> = (0..threads).map(|slot| run_one_after_another(step, run, slot)).collect();
    while slots.next().await.transpose()? == Some(Outcome::Stopped) {}
    Ok(())
}

async fn run_one_after_another(step: &Step, run: &ActiveStep, slot: usize) -> Result<Outcome> {
    let (lease, claim) = (&run.lease, run.lease.claim());
    while lease.stop().is_none() {
        let permit = match slot {
            0 => None,
            _ => Some(tokio::select! { permit = MORE_THREADS.acquire() => permit, () = lease.stopped() => break }),
        };
        if let Some(partition) = lease.call(|| claim.take_partition(&step.name, slot)).await? {
            failpoint("after-take");
            let ending = run_partition(step, run, partition).await?;
            failpoint("before-partition-end");
            lease.write(|| claim.end_partition(&step.name, partition, ending.as_ref())).await?;
            continue;
        }
        drop(permit);
        if lease.call(|| claim.partitions(&step.name)).await?.iter().all(|state| state.ending.is_some()) {
            return Ok(Outcome::Completed);
        }
        // Another thread or pod has the rest. If that pod is lost, its partitions come free.
        let _ = tokio::time::timeout(POLL, lease.stopped()).await;
    }
    Ok(Outcome::Stopped)
}

/// `None` if the partition is left for another to finish.
async fn run_partition(step: &Step, whole: &ActiveStep, partition: PartitionLease) -> Result<Option<PartitionEnd>> {
    let run = whole.for_partition(partition);
    let outcome = run.resuming(async |store| {
        registry::chunk_step(step, &run.context, store.share().await?.as_ref())?.run(store).await
    });
    let fault = match outcome.await {
        Ok(Outcome::Completed) => None,
        Ok(Outcome::Stopped) => return run.reconcile().await.map(|()| None),
        // Only the partition may have been taken away. The heartbeat tells if it was the whole execution.
        Err(fault) if fault.reason == Reason::Superseded => return whole.lease.heartbeat().await.map(|()| None),
        Err(fault) => Some(run.reconcile().await.map(|()| fault)?),
    };
    Ok(Some(PartitionEnd { fault, retries: run.progress.record().errors.retries }))
}
