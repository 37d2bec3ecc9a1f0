//! The checkpoints of a step's partitions, which are rows beside the step's own.

use std::sync::atomic::Ordering;

use serde_json::Value;
use sqlx::Row;
use tranche_model::Result;

use super::{
    Checkpoint, Ledger, add_to_total, total,
    transaction::{checkpoint_of, to_json},
};
use crate::postgres::{classify, of_no_record};

const PARTITION_BITS: u32 = 40;

/// A step's checkpoint with its partitions' added to it.
pub(crate) struct Sum {
    pub whole: Checkpoint,
    /// Those of this round.
    pub partitions: Vec<Checkpoint>,
}

impl Ledger<'_> {
    /// Reads the partitions' checkpoints. Those of an earlier round add only their commits.
    pub(super) async fn sum(&mut self) -> Result<Sum> {
        let rows = self.session.transact(&self.table.partitions()).await.map_err(of_no_record)?;
        let mut parts = rows.iter().map(checkpoint_of).collect::<Result<Vec<_>>>()?;
        let mut whole = self.checkpoint.clone();
        if whole.partitions.is_some_and(|count| count != parts.len()) {
            return Err(self.table.missing());
        }
        whole.is_original &= parts.iter().all(|part| part.is_original);
        whole.sequence += parts.iter().map(|part| part.sequence).sum::<u64>();
        parts.retain(|part| part.round == whole.round && !whole.done);
        for part in &parts {
            whole.counters += part.counters;
            whole.skips += &part.skips;
            whole.exhausted += &part.exhausted;
            for name in part.totals.keys() {
                add_to_total(&mut whole.totals, name, [total(&part.totals, name)])?;
            }
            let progress = if part.done { 1.0 } else { part.progress.unwrap_or_default() };
            *whole.progress.get_or_insert(0.0) += progress / parts.len() as f64;
        }
        Ok(Sum { whole, partitions: parts })
    }

    /// What the step has committed. Until a new round has a record, a spec that no longer asks for it takes it back.
    pub(super) async fn committed_in_partitions(&mut self) -> Result<Checkpoint> {
        let whole = self.sum().await?.whole;
        match self.checkpoint.previous.take_if(|_| self.run.round < whole.round && whole.counters.read == 0) {
            Some(previous) => {
                self.checkpoint = Checkpoint { sequence: self.checkpoint.sequence, ..*previous };
                Ok(Checkpoint { sequence: whole.sequence, ..self.checkpoint.clone() })
            }
            None => Ok(whole),
        }
    }

    /// Shows the sum of what the partitions have committed, and returns it.
    pub(crate) async fn show_partitions(&mut self) -> Result<Sum> {
        let sum = self.sum().await?;
        self.run.mirror.show(&sum.whole);
        Ok(sum)
    }

    /// The partitions' checkpoints, once their boundaries are fixed by a committed record.
    pub(crate) async fn fixed_partitions(&mut self) -> Result<Option<Vec<Checkpoint>>> {
        let Sum { whole, partitions } = self.sum().await?;
        Ok((whole.counters.read > 0).then_some(partitions))
    }

    /// Replaces the partitions, which have no record, by new ones with these shares of the input. The step's own
    /// checkpoint takes over their count of commits, so that the sum never goes back.
    pub(crate) async fn divide(&mut self, shares: Vec<Value>) -> Result<()> {
        let sequence = self.sum().await?.whole.sequence;
        if self.run.context.spec().skip.is_some() {
            self.rewind_skips().await?;
        }
        self.add_partitions(self.table.remove_partitions(), sequence, 0, shares).await
    }

    /// Adds a partition after the `count` that there are.
    pub(crate) async fn add_partition(&mut self, count: usize, share: Value) -> Result<()> {
        self.add_partitions(String::new(), self.checkpoint.sequence, count, vec![share]).await
    }

    async fn add_partitions(
        &mut self,
        mut script: String,
        sequence: u64,
        first: usize,
        shares: Vec<Value>,
    ) -> Result<()> {
        self.begin().await?;
        let (round, partitions) = (self.checkpoint.round, Some(first + shares.len()));
        for (share, number) in shares.into_iter().zip(first..) {
            let fresh = Checkpoint { round, xid: self.xid, share: Some(share), ..Checkpoint::default() };
            script += &self.table.add_partition(number, &to_json(&fresh));
        }
        self.store(Checkpoint { sequence, partitions, ..self.checkpoint.clone() }, &script, true).await
    }

    /// Replaces the checkpoint of a partition that no one works on yet, without counting a commit.
    pub(crate) async fn rewrite_partition(&mut self, number: usize, checkpoint: &Checkpoint) -> Result<()> {
        self.begin().await?;
        let state = to_json(&Checkpoint { xid: self.xid, ..checkpoint.clone() });
        let script = self.table.rewrite(&format!("{}/{number}", self.table.step), checkpoint.sequence, &state);
        self.store(self.checkpoint.clone(), &script, true).await
    }

    /// Commits that the step is done, with the sum of its partitions in their place.
    pub(crate) async fn unite(&mut self, whole: Checkpoint) -> Result<()> {
        self.archive_journal(&[]).await?;
        self.begin().await?;
        let next = Checkpoint { sequence: whole.sequence + 1, done: true, previous: None, partitions: None, ..whole };
        self.store(next, &self.table.remove_partitions(), true).await?;
        self.run.mirror.show(&self.checkpoint);
        Ok(())
    }

    /// Adds a partition's skips to the count that all share, and returns that. The row stays locked until the commit,
    /// so this comes last.
    pub(crate) async fn spend_skips(&mut self, count: u64) -> Result<u64> {
        let rows = self.session.run(&self.table.spend_skips(count)).await.map_err(of_no_record)?;
        Ok(rows[0].try_get::<i64, _>(0).map_err(classify)? as u64)
    }

    /// Partitions write side by side, but one that has met a deadlock waits until it is alone.
    pub(super) async fn take_turn(&mut self) -> Result<()> {
        let Some(partition) = &self.run.partition else { return Ok(()) };
        self.session
            .run(&self.table.turn(partition.goes_alone.load(Ordering::Relaxed)))
            .await
            .map_err(of_no_record)
            .map(drop)
    }

    /// The ordinal of the next record. Each partition has a range of its own.
    pub(crate) fn next_ordinal(&self) -> u64 {
        let partition = self.run.partition.as_ref().map_or(0, |partition| partition.hold.number);
        (u64::from(partition) << PARTITION_BITS) + self.checkpoint.counters.read
    }

    /// Removes the stored skips of records that are not committed, which a failover leaves. Those of a step are all that
    /// its partitions have too.
    pub(super) async fn rewind_skips(&self) -> Result<()> {
        let (lease, first) = (&self.run.lease, self.next_ordinal());
        let end =
            if self.run.partition.is_some() { ((first >> PARTITION_BITS) + 1) << PARTITION_BITS } else { 1 << 62 };
        lease.write(|| lease.claim().rewind_skips(&self.run.context.step, self.checkpoint.round, first..end)).await
    }
}
