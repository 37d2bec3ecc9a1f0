//! Divides a step's input among partitions, or checks the division that an earlier execution has made.

use std::collections::BTreeMap;

use serde_json::Value;
use tranche_crds::{Partition, Step};
use tranche_model::{Fault, Reason, Result};

use crate::{
    background,
    engine::{Checkpoint, CheckpointStore, PartitionSum, Partitions, journal},
    failpoint::failpoint,
    files,
    job::loaded::LoadedTable,
    registry,
};

/// A restart adds a partition for the files that have come since, so there may be more than `count` allows.
const MOST_PARTITIONS: usize = 1024;

/// Returns how many partitions there are. They keep their boundaries once any has committed a record.
pub(super) async fn divide(step: &Step, settings: &Partition, store: &mut CheckpointStore<'_>) -> Result<usize> {
    let PartitionSum { whole, partitions } = Partitions(store).sum().await?;
    if whole.counters.read > 0 {
        verify_tables(step, &partitions, store).await?;
        return update_shares(step, partitions, store).await;
    }
    let (reader, context, most) = (step.reader.clone().unwrap_or_default(), store.run.context.clone(), settings.count);
    let shares = background::blocking(move || registry::reader::split(&reader, &context, most as usize)).await?;
    let count = shares.len();
    Partitions(store).divide(shares).await?;
    failpoint("after-divide");
    Ok(count)
}

/// Checks that the tables have the rows of all partitions, which those that have ended or not begun cannot. Returns the
/// states that will tell best if they go later.
pub(super) async fn verify_tables(
    step: &Step,
    partitions: &[Checkpoint],
    store: &mut CheckpointStore<'_>,
) -> Result<BTreeMap<String, Value>> {
    let mut states = BTreeMap::new();
    store.begin().await?;
    for table in LoadedTable::all_of(step) {
        let guard = table.verify(store.target.transaction().session(), partitions).await?;
        states.extend(guard.map(|guard| (table.key, guard.state())));
    }
    store.rollback().await.map(|()| states)
}

/// Brings the shares up to the input as it is now, as a step without partitions would be. Returns their number.
async fn update_shares(step: &Step, mut partitions: Vec<Checkpoint>, store: &mut CheckpointStore<'_>) -> Result<usize> {
    let (reader, context) = (step.reader.clone().unwrap_or_default(), store.run.context.clone());
    Partitions(store).load_shares(&mut partitions).await?;
    let reads_files = reader.file.is_some();
    let update = move || Ok((registry::reader::update_shares(&reader, &context, &partitions)?, partitions));
    let (shares, partitions) = background::blocking(update).await?;
    let count = shares.len();
    if count > MOST_PARTITIONS {
        return Err(Fault::new(Reason::InputChanged, "files have been added before too many restarts"));
    }
    // A file that has commits and another name now would be read a second time.
    for (number, (partition, share)) in partitions.iter().zip(&shares).enumerate() {
        if reads_files && partition.share.as_ref() != Some(share) {
            files::check_share(share, partition.reader.as_ref(), &journal::read(store, Some(number)).await?)?;
        }
    }
    Partitions(store).update_shares(&partitions, shares).await.map(|()| count)
}
