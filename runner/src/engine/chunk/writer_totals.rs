//! The totals of what one writer has taken, which a file states in its footer.

use std::{collections::BTreeMap, sync::Arc};

use tokio::sync::Mutex;
use tranche_model::{Fault, Reason, Result, Total};

use super::{pipeline::Pipeline, records::Chunk, totals::Totals, writers::Writers};
use crate::{
    background,
    contract::{Batch, FieldTypes, ItemReader, Resume},
    engine::checkpoint::Checkpoint,
};

const BATCH_RECORDS: u64 = 1_000;

type Values = BTreeMap<String, Total>;

/// Makes another reader of a step's input.
pub(crate) type NewReader = Box<dyn FnOnce() -> Result<Box<dyn ItemReader>> + Send + Sync>;

/// Adds a chunk to the totals of each writer that states its own, and drops those that no writer keeps up any more.
pub(super) fn add(next: &mut Checkpoint, totals: &Totals, chunk: &Chunk, writers: &Writers) -> Result<()> {
    let mut earlier = std::mem::take(&mut next.writer_totals);
    for writer in writers.iter() {
        if writer.totalled_rows().is_some() {
            let mut own = earlier.remove(&writer.key).unwrap_or_default();
            totals.add(&mut own, chunk, |record| writer.taken[record])?;
            next.writer_totals.insert(writer.key.clone(), own);
        }
    }
    Ok(())
}

/// A writer with committed rows whose totals the checkpoint lacks.
struct Untotalled {
    index: usize,
    key: String,
    rows: u64,
}

/// What it takes to go over a step's input once more.
pub(super) struct Recount {
    pub reader: NewReader,
    pub field_types: FieldTypes,
    pub pipeline: Arc<Mutex<Pipeline>>,
}

impl Recount {
    /// Works out the totals that the checkpoint lacks, because version 0.1 stored it or because the footer has been
    /// edited since. Unless the writer has every item, that takes another pass over the committed part of the input.
    pub(super) async fn fill_in(self, checkpoint: &mut Checkpoint, writers: &Writers, totals: &Totals) -> Result<()> {
        let mut lacking = Vec::new();
        for (index, writer) in writers.iter().enumerate() {
            let key = &writer.key;
            let Some(rows @ 1..) = writer.totalled_rows() else { continue };
            if checkpoint.done || checkpoint.writer_totals.contains_key(key) {
                continue;
            }
            if writer.takes_all && rows == checkpoint.counters.written {
                checkpoint.writer_totals.insert(key.clone(), checkpoint.totals.clone());
            } else {
                lacking.push(Untotalled { index, key: key.clone(), rows });
            }
        }
        if lacking.is_empty() {
            return Ok(());
        }
        let (Self { reader, field_types, pipeline }, totals, committed) = (self, totals.clone(), checkpoint.clone());
        let mut recounting = background::spawn_blocking(move || {
            let mut reader = reader()?;
            reader.open(Resume { field_types, ..Resume::default() })?;
            recount(&mut *reader, &mut pipeline.blocking_lock(), &totals, &committed, lacking)
        });
        checkpoint.writer_totals.extend(recounting.join().await?);
        Ok(())
    }
}

/// Takes the committed records through the pipeline again, and writes nothing. The result counts only if the skips, the
/// step's totals and each writer's rows come out as they were committed.
fn recount(
    reader: &mut dyn ItemReader,
    pipeline: &mut Pipeline,
    totals: &Totals,
    committed: &Checkpoint,
    writers: Vec<Untotalled>,
) -> Result<Vec<(String, Values)>> {
    let (mut batch, mut chunk, mut again) = (Batch::default(), Chunk::default(), Checkpoint::default());
    let mut found = vec![(0, Values::new()); writers.len()];
    while batch.first < committed.counters.read {
        background::check_cancelled()?;
        batch.reset(BATCH_RECORDS.min(committed.counters.read - batch.first) as usize);
        reader.read(&mut batch)?;
        if batch.records().is_empty() {
            break;
        }
        pipeline.reset(&mut chunk);
        pipeline.add_whole(&mut batch, &mut chunk)?;
        batch.first += chunk.len() as u64;
        again.skipped_parents = chunk.fail_orphans(again.skipped_parents);
        again.counters.skipped += chunk.failures().count() as u64;
        totals.add(&mut again.totals, &chunk, |_| true)?;
        for (writer, (rows, own)) in writers.iter().zip(&mut found) {
            let encoded = &chunk.output.rows[writer.index];
            let records = (0..encoded.len()).map(|row| encoded.record_of(row));
            let records: Vec<_> = records.filter(|&record| chunk.is_live(record)).collect();
            *rows += records.len() as u64;
            totals.add(own, &chunk, |record| records.binary_search(&record).is_ok())?;
        }
    }
    let is_same = again.counters.skipped == committed.counters.skipped
        && again.totals == committed.totals
        && writers.iter().zip(&found).all(|(writer, (rows, _))| writer.rows == *rows);
    if !is_same {
        let cause =
            "the checkpoint lacks the totals for the footer, and the input no longer tells which items are in the file";
        return Err(Fault::new(Reason::SpecChanged, cause).at(&writers[0].key).with_remedy(
            "Take `totals` out of the footer and restart, or remove what the step wrote to tables and raise `run`",
        ));
    }
    Ok(writers.into_iter().zip(found).map(|(writer, (_, own))| (writer.key, own)).collect())
}
