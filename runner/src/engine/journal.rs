//! A reader's journal: its entries in the target while the step runs, and a file reader's copy in the repository after.

use serde_json::Value;
use tranche_model::Result;

use super::{CheckpointStore, Log, Partitions, to_json, unreadable};
use crate::compact_list::CompactList;

const CHUNKS_AT_ONCE: u32 = 16;
const PAGE_BYTES: usize = 256 << 10;

/// Gives each committed chunk's entries, as a JSON list, to `take`. A step may read those of one of its partitions.
async fn visit(
    store: &mut CheckpointStore<'_>,
    partition: Option<usize>,
    mut take: impl AsyncFnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    let mut next = (store.checkpoint.sequence > 0 || partition.is_some()).then_some(0);
    while let Some(first) = next {
        let chunks = store.target.read_log(Log::Journal, partition, first, CHUNKS_AT_ONCE).await?;
        next = chunks.get(CHUNKS_AT_ONCE as usize - 1).map(|last| last.number + 1);
        for chunk in chunks {
            take(chunk.bytes).await?;
        }
    }
    Ok(())
}

/// The entries of all committed chunks, oldest first. Those of a file reader come as a compact list.
pub(crate) async fn read(store: &mut CheckpointStore<'_>, partition: Option<usize>) -> Result<Vec<Value>> {
    let (mut entries, mut files) = (Vec::new(), reads_files(store).then(CompactList::default));
    visit(store, partition, async |list| {
        let list: Vec<Value> = serde_json::from_slice(&list).map_err(unreadable)?;
        match &mut files {
            Some(files) => list.into_iter().for_each(|entry| files.push(entry)),
            None => entries.extend(list),
        }
        Ok(())
    })
    .await?;
    Ok(files.map_or(entries, CompactList::finish))
}

fn reads_files(store: &CheckpointStore<'_>) -> bool {
    store.run.context.spec().reader.as_ref().is_some_and(|reader| reader.file.is_some())
}

/// Copies a file reader's journal to the repository, followed by the entries that are about to commit.
pub(super) async fn archive(store: &mut CheckpointStore<'_>, last: &[Value]) -> Result<()> {
    let run = store.run;
    if !reads_files(store) {
        return Ok(());
    }
    let partitions: Vec<_> = match run.has_partitions() {
        true => (0..Partitions(store).sum().await?.partitions.len()).map(Some).collect(),
        false => vec![None],
    };
    let (mut lists, mut size, mut number) = (Vec::new(), 0, 0);
    let mut store_page = async |lists: Vec<Vec<u8>>| {
        number += 1;
        run.repository.store_journal(&run.context.step, number - 1, &[b"[", &*lists.join(&b','), b"]"].concat()).await
    };
    for partition in partitions {
        visit(store, partition, async |list| {
            size += list.len();
            lists.push(list);
            if size >= PAGE_BYTES {
                size = 0;
                store_page(std::mem::take(&mut lists)).await?;
            }
            Ok(())
        })
        .await?;
    }
    lists.push(to_json(&last));
    store_page(lists).await
}
