//! The `file` reader: the files of a path, one after another, in any format.

mod current;
mod input;
mod listing;
mod local;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::FileReader;
use tranche_model::Result;

use self::{
    current::{Committed, Current, changed},
    input::Stretch,
    listing::{Entry, Location},
};
use super::format::{Format, restore};
use crate::contract::{Batch, ItemReader, ReaderCheckpoint, Resume, StepContext};

/// Finished files are in the journal, one entry each, in order.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    file: Option<Committed>,
}

pub(super) struct Files {
    spec: FileReader,
    location: Location,
    format: Option<Box<dyn Format>>,
    entries: Vec<Entry>,
    /// How many of the entries have been read to their end, and the sum of their sizes.
    finished: (usize, u64),
    total_size: u64,
    current: Option<Current>,
    journal: Vec<Value>,
}

impl Files {
    pub(super) fn new(spec: &FileReader, context: &StepContext) -> Result<Self> {
        Ok(Self::at(spec, Location::new(&spec.path, context)?))
    }

    fn at(spec: &FileReader, location: Location) -> Self {
        let (spec, entries, journal) = (spec.clone(), Vec::new(), Vec::new());
        Self { spec, location, format: None, entries, finished: (0, 0), total_size: 0, current: None, journal }
    }

    fn finish_file(&mut self) {
        self.finished = (self.finished.0 + 1, self.finished.1 + self.entries[self.finished.0].size);
        self.current = None;
    }

    /// The next entry, which must be the file that this was committed of. A lone file may have been renamed and a
    /// folder moved, since the content is compared next.
    fn entry_of(&self, committed: &Committed) -> Result<&Entry> {
        let is_it = |entry: &Entry| entry.name.rsplit('/').next() == committed.name.rsplit('/').next();
        match &self.entries[self.finished.0..] {
            [next, later @ ..] if next.name != committed.name && later.iter().any(|it| it.name == committed.name) => {
                Err(changed(format!("{} is new, and sorts before {}, which has commits", next.name, committed.name)))
            }
            [next, ..] if is_it(next) || self.location.glob.is_none() => Ok(next),
            _ => Err(changed(format!("{} has commits, and is no longer there", committed.name))),
        }
    }
}

impl ItemReader for Files {
    fn open(&mut self, resume: Resume) -> Result<()> {
        let mut format = super::format_of(&self.spec, &resume.field_types)?;
        self.entries = self.location.list()?;
        self.total_size = self.entries.iter().map(|entry| entry.size).sum();
        for finished in &resume.journal {
            let finished: Committed = restore(finished)?;
            let entry = self.entry_of(&finished)?;
            current::open_input(entry, &self.spec, &*format)
                .and_then(|mut input| current::check_finished(&mut input, Stretch::WHOLE, &finished))
                .map_err(|fault| fault.at(&entry.name))?;
            self.finish_file();
        }
        let position: Position = resume.position.as_ref().map(restore).transpose()?.unwrap_or_default();
        if let Some(committed) = &position.file {
            self.current = Some(Current::open(self.entry_of(committed)?, &self.spec, &mut *format, Some(committed))?);
        }
        if self.entries.is_empty() && self.spec.strict != Some(false) {
            return Err(self.location.missing());
        }
        self.format = Some(format);
        Ok(())
    }

    fn read(&mut self, batch: &mut Batch) -> Result<()> {
        while !batch.is_full()
            && let Some(entry) = self.entries.get(self.finished.0)
        {
            let format = self.format.as_deref_mut().expect("the reader is open");
            let current = match &mut self.current {
                Some(current) => current,
                none => none.insert(Current::open(entry, &self.spec, format, None)?),
            };
            if current.read(format, batch)? {
                self.journal.push(json!(current.committed(Value::Null)?));
                self.finish_file();
            }
        }
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
        let (mut position, mut done) = (Position::default(), self.finished.1 as f64);
        if let (Some(current), Some(format)) = (&mut self.current, &self.format) {
            position.file = Some(current.committed(format.state())?);
            done += current.progress() * self.entries[self.finished.0].size as f64;
        }
        let progress = if self.total_size == 0 { 1.0 } else { done / self.total_size as f64 };
        let journal = std::mem::take(&mut self.journal);
        Ok(ReaderCheckpoint { position: json!(position), journal, progress: Some(progress) })
    }
}
