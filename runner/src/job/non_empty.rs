//! `onEmpty: Fail`, which must fail before the step commits that it is done, so that a restart reads again.

use std::sync::Arc;

use tranche_model::{Fault, Reason, Result, Schema};

use crate::contract::{Batch, ItemReader, ReaderCheckpoint, Resume};

/// A reader whose input must not end before its first record.
pub(super) struct NonEmpty {
    reader: Box<dyn ItemReader>,
    has_read: bool,
}

impl NonEmpty {
    pub(super) fn around(reader: Box<dyn ItemReader>) -> Box<dyn ItemReader> {
        Box::new(Self { reader, has_read: false })
    }
}

impl ItemReader for NonEmpty {
    fn open(&mut self, resume: Resume) -> Result<()> {
        self.reader.open(resume)
    }

    fn read(&mut self, batch: &mut Batch) -> Result<()> {
        self.reader.read(batch)?;
        self.has_read |= !batch.records().is_empty();
        if self.has_read {
            return Ok(());
        }
        Err(refusal())
    }

    fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
        self.reader.checkpoint()
    }

    fn schema(&mut self) -> Result<Option<Arc<Schema>>> {
        self.reader.schema()
    }
}

pub(super) fn refusal() -> Fault {
    Fault::new(Reason::InputEmpty, "the input has no record, and `onEmpty` is Fail")
        .with_remedy("Supply the records, and restart")
}
