//! The `file` reader: the files of a path, one after another, in any format.

mod current;
mod files_read;
mod input;
mod share;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::FileReader;
use tranche_model::{Fault, Result, Schema};

pub(crate) use self::files_read::FilesRead;
use self::{
    current::{Committed, Current, changed},
    share::Share,
};
use crate::{
    contract::{Batch, ItemReader, ReaderCheckpoint, Resume, StepContext},
    formats::text::parser::{Parser, restore},
    storage::{Entry, Location},
};

/// Finished files are in the journal, one entry each, in order.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    file: Option<Committed>,
}

pub(crate) struct Files {
    spec: FileReader,
    location: Location,
    share: Share,
    format: Option<Box<dyn Parser>>,
    entries: Vec<Entry>,
    /// How many of the entries have been read to their end, and the sum of their sizes.
    finished: (usize, u64),
    total_size: u64,
    current: Option<Current>,
    journal: Vec<Value>,
}

impl Files {
    pub(crate) fn new(spec: &FileReader, context: &StepContext, share: Option<&Value>) -> Result<Self> {
        Self::at(spec, Location::new(&spec.path, context)?, share)
    }

    /// A reader of local files, outside any step.
    #[cfg(any(test, feature = "fuzzing"))]
    pub(super) fn in_folder(spec: &FileReader, folder: &std::path::Path, share: Option<&Value>) -> Result<Self> {
        let glob = spec.path.contains(crate::storage::listing::GLOB_MARKS).then(|| spec.path.clone());
        Self::at(spec, Location { text: spec.path.clone(), glob, folder: folder.to_owned(), runtime: None }, share)
    }

    fn at(spec: &FileReader, location: Location, share: Option<&Value>) -> Result<Self> {
        Ok(Self {
            spec: spec.clone(),
            location,
            share: share.map_or(Ok(Share::All), restore)?,
            format: None,
            entries: Vec::new(),
            finished: (0, 0),
            total_size: 0,
            current: None,
            journal: Vec::new(),
        })
    }

    pub(crate) fn split(&self, count: usize) -> Result<Vec<Value>> {
        let shares = share::split(&self.location.list()?, &self.spec, count)?;
        Ok(shares.iter().map(|share| json!(share)).collect())
    }

    pub(crate) fn update_shares(&self, stored: &[Value]) -> Result<Vec<Value>> {
        let before = stored.iter().map(restore).collect::<Result<Vec<Share>>>()?;
        let after = share::update(self.location.list()?, before.clone())?;
        let as_json = |(index, share): (usize, &Share)| match before.get(index) {
            Some(same) if same == share => stored[index].clone(),
            _ => json!(share),
        };
        Ok(after.iter().enumerate().map(as_json).collect())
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
            _ => Err(gone(committed)),
        }
    }
}

/// Fails if a share lacks a file that its partition has commits of.
pub(crate) fn check_share(share: &Value, position: Option<&Value>, journal: &[Value]) -> Result<()> {
    let (share, position): (Share, Position) =
        (restore(share)?, position.map(restore).transpose()?.unwrap_or_default());
    for committed in journal.iter().map(restore).chain(position.file.map(Ok)) {
        let committed: Committed = committed?;
        if share.lacks(&committed.name) {
            return Err(gone(&committed));
        }
    }
    Ok(())
}

fn gone(committed: &Committed) -> Fault {
    changed(format!("{} has commits, and is no longer there", committed.name))
}

impl ItemReader for Files {
    fn open(&mut self, resume: Resume) -> Result<()> {
        let mut format = crate::formats::format_of(&self.spec, &resume.field_types)?;
        let all = self.location.list()?;
        let is_missing = all.is_empty() && self.spec.strict != Some(false);
        self.entries = self.share.select(all)?;
        let range = self.share.range().cloned();
        self.total_size = self.entries.iter().map(|entry| entry.size).sum();
        for finished in &resume.journal {
            let finished: Committed = restore(finished)?;
            current::check_finished(self.entry_of(&finished)?, &self.spec, &mut *format, range.as_ref(), &finished)?;
            self.finish_file();
        }
        let position: Position = resume.position.as_ref().map(restore).transpose()?.unwrap_or_default();
        if let Some(committed) = &position.file {
            self.current = Some(Current::open(
                self.entry_of(committed)?,
                &self.spec,
                &mut *format,
                range.as_ref(),
                Some(committed),
            )?);
        }
        if is_missing {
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
                none => none.insert(Current::open(entry, &self.spec, format, self.share.range(), None)?),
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

    fn schema(&mut self) -> Result<Option<Arc<Schema>>> {
        let format = self.format.as_deref_mut().expect("the reader is open");
        if !self.spec.fields.is_empty() {
            return Ok(Some(Schema::new(None, self.spec.fields.iter().map(|field| &field.name))));
        }
        // A restart after the last record has seen no header yet.
        if let (None, Some(entry)) = (format.schema(), self.entries.first()) {
            Current::open(entry, &self.spec, format, None, None)?;
        }
        Ok(format.schema())
    }
}
