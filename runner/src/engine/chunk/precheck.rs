//! A short cut past the scan, for a step in which the table rejects rows in chunk after chunk.

use tranche_model::{ErrorClass, Result};

use super::{records::Chunk, transaction::ChunkTransaction};
use crate::contract::SkipPhase;

/// The scan costs a few statements for each reject, and a precheck a pass over the chunk.
const LEAST_REJECTS: usize = 4;

/// The classes that the table has been rejecting rows with.
#[derive(Default)]
pub(super) struct Precheck(Vec<ErrorClass>);

impl Precheck {
    /// Notes the classes of a chunk's rejects, if there were enough for a precheck of the next one to pay.
    pub(super) fn learn(&mut self, chunk: &Chunk) {
        let rejects = chunk
            .failures()
            .filter(|(_, phase, fault)| *phase == SkipPhase::Write && fault.is_within(&ErrorClass::CONSTRAINT));
        let classes: Vec<_> = rejects.filter_map(|(_, _, fault)| fault.class.as_ref()).collect();
        if classes.len() < LEAST_REJECTS {
            return self.0.clear();
        }
        for class in classes {
            if !self.0.contains(class) {
                self.0.push(class.clone());
            }
        }
    }

    /// Whether rejects are likely, and the chunk's records stand or fall each by itself.
    pub(super) fn applies(&self, chunk: &Chunk) -> bool {
        !self.0.is_empty() && chunk.records.records().iter().all(|record| record.link.heads.is_none())
    }

    /// The classes to precheck a chunk for while earlier ones are uncommitted. `None` if it must wait for them: only a
    /// check rejects a row in the same way whatever other rows there are.
    pub(super) fn classes_for_overlap(&self, chunk: &Chunk) -> Option<Vec<ErrorClass>> {
        (self.0.is_empty() || self.0 == [ErrorClass::CHECK] && self.applies(chunk)).then(|| self.0.clone())
    }

    /// Writes the whole chunk and marks its rejects. False means that it has written nothing, and the chunk is scanned.
    pub(super) async fn write(&self, transaction: &mut ChunkTransaction<'_, '_>, chunk: &mut Chunk) -> Result<bool> {
        transaction.set_savepoints().await?;
        let retries = &transaction.store.run.retries;
        match transaction.writers.write_prechecked(&mut *transaction.store.target, chunk, &self.0).await {
            Ok(Some(rejects)) if !rejects.iter().any(|(_, fault)| retries.covers(fault)) => {
                transaction.reject(chunk, rejects).map(|()| true)
            }
            Err(fault) if !fault.is_of_record() => Err(fault),
            _ => transaction.undo_write().await.map(|()| false),
        }
    }
}
