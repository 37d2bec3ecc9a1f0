//! A short cut past the scan, for a step in which the table rejects rows in chunk after chunk.

use tranche_model::{ErrorClass, Result};

use super::{commit::Committer, records::Chunk};
use crate::contract::{SkipPhase, State};

/// The scan costs a few statements for each reject, and sifting a pass over the chunk.
const LEAST_REJECTS: usize = 4;

impl Committer<'_, '_> {
    /// Notes the classes of a chunk's rejects, if there were enough for sifting the next one to pay.
    pub(super) fn expect_rejects_like(&mut self, chunk: &Chunk) {
        let rejects = chunk
            .failures()
            .filter(|(_, phase, fault)| *phase == SkipPhase::Write && fault.is_within(&ErrorClass::CONSTRAINT));
        let classes: Vec<_> = rejects.filter_map(|(_, _, fault)| fault.class.as_ref()).collect();
        if classes.len() < LEAST_REJECTS {
            self.usual_rejects.clear();
            return;
        }
        for class in classes {
            if !self.usual_rejects.contains(class) {
                self.usual_rejects.push(class.clone());
            }
        }
    }

    /// Whether the chunk's records stand or fall each by itself, as one row of one table.
    pub(super) fn may_sift(&self, chunk: &Chunk) -> bool {
        !self.usual_rejects.is_empty() && chunk.log.records().iter().all(|record| record.family.heads.is_none())
    }

    /// Writes the whole chunk and marks its rejects. False means that it must be undone, and scanned after all.
    pub(super) async fn sift(&mut self, chunk: &mut Chunk) -> Result<bool> {
        let run = self.ledger.run;
        let rejects = match self.writers.sift(&mut self.ledger.session, chunk, &self.usual_rejects).await {
            Ok(Some(rejects)) if rejects.iter().all(|(_, fault)| run.retry.wait(fault, 1).is_none()) => rejects,
            Err(fault) if !fault.is_of_record() => return Err(fault),
            _ => return Ok(false),
        };
        for (record, fault) in rejects {
            chunk.set_state(record, State::Failed(SkipPhase::Write, fault));
        }
        Ok(true)
    }
}
