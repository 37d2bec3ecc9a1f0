//! The checkpoints of a step's partitions, which the target keeps beside the step's own.

use serde_json::Value;
use tranche_model::{Result, Total};

use super::{Change, Checkpoint, CheckpointStore, Log, checkpoint::of_total, journal, to_json, unreadable};

/// A longer share, such as a list of many files, is stored once, and the checkpoint has [`STORED_APART`] in its place.
const MAX_INLINE_SHARE_BYTES: usize = 1 << 10;
const STORED_APART: &str = "storedApart";

/// A step's checkpoint with its partitions' added to it.
pub(crate) struct PartitionSum {
    pub whole: Checkpoint,
    /// Those of this round.
    pub partitions: Vec<Checkpoint>,
}

/// The partitions of the step that this store is of.
pub(crate) struct Partitions<'a, 'run>(pub &'a mut CheckpointStore<'run>);

impl Partitions<'_, '_> {
    /// Reads the partitions' checkpoints. Those of an earlier round add only their commits.
    pub(crate) async fn sum(&mut self) -> Result<PartitionSum> {
        let (mut partitions, mut whole) = (self.0.target.partitions().await?, self.0.checkpoint.clone());
        if whole.partitions.is_some_and(|count| count != partitions.len()) {
            return Err(self.0.target.checkpoint_lost());
        }
        whole.is_original &= partitions.iter().all(|partition| partition.is_original);
        whole.sequence += partitions.iter().map(|partition| partition.sequence).sum::<u64>();
        partitions.retain(|partition| partition.round == whole.round && !whole.done);
        for partition in &partitions {
            whole.counters += partition.counters;
            whole.skips += &partition.skips;
            whole.exhausted += &partition.exhausted;
            for (name, part) in &partition.totals {
                let total = whole.totals.entry(name.clone()).or_insert(Total::None);
                total.merge(part, &self.0.run.context.scope).map_err(of_total(name))?;
            }
            let progress = if partition.done { 1.0 } else { partition.progress.unwrap_or_default() };
            *whole.progress.get_or_insert(0.0) += progress / partitions.len() as f64;
        }
        Ok(PartitionSum { whole, partitions })
    }

    /// What the step has committed. Until a new round has a record, a spec that no longer asks for it takes it back.
    pub(super) async fn committed(&mut self) -> Result<Checkpoint> {
        let (whole, store) = (self.sum().await?.whole, &mut *self.0);
        match store.checkpoint.previous.take_if(|_| store.run.round < whole.round && whole.counters.read == 0) {
            Some(previous) => {
                store.checkpoint = Checkpoint { sequence: store.checkpoint.sequence, ..*previous };
                Ok(Checkpoint { sequence: whole.sequence, ..store.checkpoint.clone() })
            }
            None => Ok(whole),
        }
    }

    /// Replaces the partitions, which have no record, by new ones with these shares of the input. The step's own
    /// checkpoint takes over their count of commits, so that the sum never goes back.
    pub(crate) async fn divide(&mut self, shares: Vec<Value>) -> Result<()> {
        let sequence = self.sum().await?.whole.sequence;
        self.0.rewind_skips().await?;
        self.store(sequence, vec![Change::RemovePartitions], &[], shares).await
    }

    /// Puts the shares that are stored apart into the partitions' checkpoints.
    pub(crate) async fn load_shares(&mut self, partitions: &mut [Checkpoint]) -> Result<()> {
        for (number, partition) in partitions.iter_mut().enumerate() {
            partition.share = self.0.load_share(Some(number), partition.share.take()).await?;
        }
        Ok(())
    }

    /// Gives these partitions, which no one works on yet, other shares. Any further share gets a new partition.
    pub(crate) async fn update_shares(&mut self, partitions: &[Checkpoint], shares: Vec<Value>) -> Result<()> {
        self.store(self.0.checkpoint.sequence, Vec::new(), partitions, shares).await
    }

    async fn store(
        &mut self,
        sequence: u64,
        mut changes: Vec<Change<'_>>,
        old: &[Checkpoint],
        shares: Vec<Value>,
    ) -> Result<()> {
        let (round, partitions) = (self.0.checkpoint.round, Some(shares.len()));
        for (number, share) in shares.into_iter().enumerate() {
            let before = old.get(number).cloned().unwrap_or(Checkpoint { round, ..Checkpoint::default() });
            if before.share.as_ref() != Some(&share) {
                let (bytes, mut share) = (to_json(&share), share);
                if bytes.len() > MAX_INLINE_SHARE_BYTES {
                    changes.push(Change::Share(number, bytes));
                    share = STORED_APART.into();
                }
                changes.push(Change::Partition(number, Box::new(Checkpoint { share: Some(share), ..before })));
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        self.0.begin().await?;
        self.0.replace(Checkpoint { sequence, partitions, ..self.0.checkpoint.clone() }, changes, true).await
    }

    /// Commits that the step is done, with the sum of its partitions in their place.
    pub(crate) async fn complete(&mut self, mut whole: Checkpoint, partitions: &[Checkpoint]) -> Result<()> {
        journal::archive(self.0, &[]).await?;
        self.0.begin().await?;
        self.0.publish(&mut whole, partitions).await?;
        let next = Checkpoint { sequence: whole.sequence + 1, done: true, previous: None, partitions: None, ..whole };
        self.0.replace(next, vec![Change::RemovePartitions], true).await?;
        self.0.run.progress.show(&self.0.checkpoint);
        Ok(())
    }
}

impl CheckpointStore<'_> {
    /// The part of the input that this partition reads.
    pub(crate) async fn share(&mut self) -> Result<Option<Value>> {
        self.load_share(None, self.checkpoint.share.clone()).await
    }

    async fn load_share(&mut self, partition: Option<usize>, inline: Option<Value>) -> Result<Option<Value>> {
        if inline.as_ref().is_none_or(|share| share != STORED_APART) {
            return Ok(inline);
        }
        let entry = self.target.read_log(Log::Share, partition, 0, 1).await?.pop();
        serde_json::from_slice(&entry.ok_or_else(|| self.target.checkpoint_lost())?.bytes).map_err(unreadable)
    }
}
