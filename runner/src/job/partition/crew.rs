//! The threads of one process, each of which takes one partition after another.

use futures::{StreamExt, stream::FuturesUnordered};
use tranche_crds::{Partition, Step};
use tranche_model::{Reason, Result};
use tranche_repository::{PartitionEnd, PartitionLease};

use super::POLL;
use crate::{
    failpoint::failpoint,
    ledger::{Outcome, StepRun},
    registry,
};

/// Each thread holds a connection, and they share the memory of one step's chunks.
const MOST_THREADS: u32 = 16;

/// Works until every partition has ended, here or elsewhere, or a stop is wanted.
pub(in crate::job) async fn work_off(step: &Step, settings: &Partition, run: &StepRun) -> Result<()> {
    let pods = settings.pods.filter(|_| run.context.is_in_pod).unwrap_or(1);
    let threads = settings.count.div_ceil(pods).min(MOST_THREADS) as usize;
    let mut slots: FuturesUnordered<_> = (0..threads).map(|slot| take_turns(step, run, slot, threads)).collect();
    while slots.next().await.transpose()? == Some(Outcome::Stopped) {}
    Ok(())
}

async fn take_turns(step: &Step, run: &StepRun, slot: usize, threads: usize) -> Result<Outcome> {
    let (lease, claim) = (&run.lease, run.lease.claim());
    while lease.stop().is_none() {
        if let Some(hold) = lease.patiently(|| claim.take_partition(&step.name, slot)).await? {
            failpoint("after-take");
            let ending = work_on(step, run, hold, threads).await?;
            failpoint("before-partition-end");
            lease.write(|| claim.end_partition(&step.name, hold, ending.as_ref())).await?;
            continue;
        }
        if lease.patiently(|| claim.partitions(&step.name)).await?.iter().all(|state| state.ending.is_some()) {
            return Ok(Outcome::Completed);
        }
        // Another thread or pod has the rest. If that pod is lost, its partitions come free.
        let _ = tokio::time::timeout(POLL, lease.stopped()).await;
    }
    Ok(Outcome::Stopped)
}

/// `None` if the partition is left for another to finish.
async fn work_on(step: &Step, whole: &StepRun, hold: PartitionLease, threads: usize) -> Result<Option<PartitionEnd>> {
    let run = whole.for_partition(hold, threads);
    let outcome = run.resuming(async |ledger| {
        registry::chunk_step(step, &run.context, ledger.checkpoint.share.as_ref())?.run(ledger).await
    });
    let fault = match outcome.await {
        Ok(Outcome::Completed) => None,
        Ok(Outcome::Stopped) => return run.settle().await.map(|()| None),
        // Only the partition may have been taken away. The heartbeat tells if it was the whole execution.
        Err(fault) if fault.reason == Reason::Superseded => return run.lease.beat().await.map(|()| None),
        Err(fault) => Some(run.settle().await.map(|()| fault)?),
    };
    Ok(Some(PartitionEnd { fault, retries: run.mirror.record().errors.retries }))
}
