//! Holds an execution to the content that its arrival had when it started.

use std::sync::{Arc, PoisonError};

use tranche_model::{Fault, Reason, Result, Schema};

use super::content::{Version, version_at, version_with};
use crate::{
    contract::{Batch, ItemReader, ReaderCheckpoint, Resume, StepContext},
    storage::Place,
};

/// Fails unless the instance's file has the arrival's content. It blocks, and may read the whole file.
pub(crate) fn verify(context: &StepContext) -> Result<()> {
    let Some(arrival) = &context.arrival else { return Ok(()) };
    let file = Place::new(&arrival.path, context)?;
    let mut verified = arrival.verified.lock().unwrap_or_else(PoisonError::into_inner);
    let known = verified.as_deref().map(Version::parse);
    if known.is_some() && version_at(&file)? == known {
        return Ok(());
    }
    let on_record = arrival.version.as_deref().map(Version::parse);
    *verified =
        version_with(&file, &arrival.digest, on_record).map_err(|fault| fault.at(&file.name))?.map(String::from);
    match (&*verified, file.name.as_str()) {
        (Some(_), _) => Ok(()),
        (None, path) if file.state()?.is_none() => Err(Fault::new(Reason::InputMissing, format!("{path} is gone"))
            .with_remedy("Put it back, which restarts this instance, or abandon the instance")),
        (None, path) => Err(Fault::new(Reason::InputChanged, format!("{path} has changed since it was ready"))
            .with_remedy("The inbox restarts this instance once the file is ready again")),
    }
}

/// A reader of an arrival. It looks at the file before it reads and before each commit, so whatever it commits is of
/// the arrival's content.
pub(crate) struct Pinned {
    reader: Box<dyn ItemReader>,
    context: StepContext,
}

impl Pinned {
    /// Any reader of another file stays as it is.
    pub(crate) fn around(reader: Box<dyn ItemReader>, context: &StepContext) -> Box<dyn ItemReader> {
        if context.arrival_read().is_none() {
            return reader;
        }
        Box::new(Self { reader, context: context.clone() })
    }
}

impl ItemReader for Pinned {
    fn open(&mut self, resume: Resume) -> Result<()> {
        verify(&self.context)?;
        self.reader.open(resume)
    }

    fn read(&mut self, batch: &mut Batch) -> Result<()> {
        // A file that is being written again looks cut off, and must not be rejected for that.
        self.reader.read(batch).or_else(|fault| verify(&self.context).and(Err(fault)))
    }

    fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
        let checkpoint = self.reader.checkpoint();
        verify(&self.context).and(checkpoint)
    }

    fn schema(&mut self) -> Result<Option<Arc<Schema>>> {
        self.reader.schema()
    }
}
