//! Who works on which partition of a step. A partition's progress is in its checkpoint, not here.

use serde::{Deserialize, Serialize};
use tranche_model::Fault;

use crate::{Claim, ClassCounts, HEARTBEAT_LAPSE, Result};

/// The most partitions that [`Claim::offer_partitions`] offers.
pub const OFFERED_AT_ONCE: usize = 256;

/// A worker's lease on a partition.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct PartitionLease {
    /// Which partition, from 0.
    pub number: u32,
    /// It is higher each time the partition is taken, and fences earlier holders out of the target.
    pub claim: u32,
}

/// How a partition's work has ended in this execution.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartitionEnd {
    /// What made it fail, if it did.
    pub fault: Option<Fault>,
    /// How many calls it repeated.
    pub retries: ClassCounts,
}

/// Where a partition stands in this execution.
#[derive(Clone, Debug, Deserialize)]
pub struct PartitionState {
    /// `None` until it has completed or failed.
    pub ending: Option<PartitionEnd>,
    /// Whether a worker pod that is alive holds it.
    pub is_held: bool,
}

impl Claim {
    /// Lets workers take the partitions of a step.
    pub async fn offer_partitions(&self, step: &str, count: usize) -> Result<bool> {
        self.write("offer_partitions($1::uuid, $2, $3, $4::integer)", &[Some(step), Some(&count.to_string())]).await
    }

    /// Offers a partition that has ended once more, or one that is past those offered.
    pub async fn reopen_partition(&self, step: &str, number: usize) -> Result<bool> {
        self.write("reopen_partition($1::uuid, $2, $3, $4::integer)", &[Some(step), Some(&number.to_string())]).await
    }

    /// Takes a partition that no one holds, or whose worker's heartbeat has lapsed. `slot` is the thread that asks,
    /// which gets the same partition until it ends that.
    pub async fn take_partition(&self, step: &str, slot: usize) -> Result<Option<PartitionLease>> {
        let (slot, lapse) = (slot.to_string(), lapse());
        let arguments = [Some(step), self.worker(), Some(&slot), Some(&lapse)];
        self.call("take_partition($1::uuid, $2, $3, $4, $5::integer, $6::interval)", &arguments).await
    }

    /// Ends a partition, or with `None` hands it back.
    pub async fn end_partition(
        &self,
        step: &str,
        lease: PartitionLease,
        ending: Option<&PartitionEnd>,
    ) -> Result<bool> {
        let ending = ending.map(serde_json::to_string).transpose()?;
        let (number, claim) = (lease.number.to_string(), lease.claim.to_string());
        let arguments = [Some(step), Some(&number), Some(&claim), ending.as_deref()];
        self.write("end_partition($1::uuid, $2, $3, $4::integer, $5::integer, $6::json)", &arguments).await
    }

    /// The partitions of a step that this execution has offered.
    pub async fn partitions(&self, step: &str) -> Result<Vec<PartitionState>> {
        let sql =
            "select json_build_object('ending', ending, 'is_held', coalesce(p.heartbeat > now() - $3::interval, false))
            from partitions p join executions e using (instance_id, attempt)
            where e.id = $1::uuid and step = $2 order by number";
        self.repository.fetch(sql, &[Some(&self.execution), Some(step), Some(&lapse())]).await
    }
}

fn lapse() -> String {
    format!("{} seconds", HEARTBEAT_LAPSE.as_secs())
}
