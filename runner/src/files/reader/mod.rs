//! The `file` reader: the files of a path, one after another, in any format.

mod files_read;
mod share;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::FileReader;
use tranche_model::{Fault, Result, Schema};

pub(crate) use self::files_read::{FilesRead, fingerprint};
use self::share::Share;
use crate::{
    compact_list::{self, CompactList},
    contract::{Batch, ItemReader, ReaderCheckpoint, Resume, StepContext},
    formats::{self, FileCheckpoint, FormatReader, InputFile, changed, restore},
    storage::{Entry, Listing, Location},
};

/// Finished files are not in here but in the journal, a compact list with one entry for each, in order.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    file: Option<FileCheckpoint>,
}

pub(crate) struct MultiFileReader {
    spec: FileReader,
    location: Location,
    share: Share,
    reading: Option<Reading>,
}

/// The state of a reader that has been opened.
struct Reading {
    format: Box<dyn FormatReader>,
    files: Listing,
    /// The index of the first file that has not been read to its end, and whether the format has that open.
    next: usize,
    is_in_file: bool,
    finished_size: u64,
    total_size: u64,
    /// The files that have ended since the last checkpoint.
    journal: CompactList,
}

const IS_OPEN: &str = "the reader is open";

impl MultiFileReader {
    pub(crate) fn new(spec: &FileReader, context: &StepContext, share: Option<&Value>) -> Result<Self> {
        Self::at(spec, Location::new(&spec.path, context)?, share)
    }

    pub(super) fn at(spec: &FileReader, location: Location, share: Option<&Value>) -> Result<Self> {
        Ok(Self { spec: spec.clone(), location, share: share.map_or(Ok(Share::All), restore)?, reading: None })
    }

    pub(crate) fn split(&self, count: usize) -> Result<Vec<Value>> {
        share::split(&self.location.list()?, &self.spec, count)
    }

    pub(crate) fn update_shares(&self, stored: &[Value]) -> Result<Vec<Value>> {
        share::update(&self.location.list()?, stored)
    }
}

impl Reading {
    fn finish_file(&mut self) {
        self.finished_size += self.files.size(self.next);
        self.next += 1;
        self.is_in_file = false;
    }

    /// The next file, which must be the one that this was committed of. A lone file may have been renamed and a folder
    /// moved, since the content is compared next.
    fn entry_of(&self, committed: &FileCheckpoint, location: &Location) -> Result<Entry> {
        if self.next == self.files.len() {
            return Err(gone(committed));
        }
        let next = self.files.entry(self.next);
        if next.name != committed.name && self.files.position(&committed.name).is_some_and(|index| index > self.next) {
            return Err(changed(format!(
                "{} is new, and sorts before {}, which has commits",
                next.name, committed.name
            )));
        }
        let is_same = base_name(&next.name) == base_name(&committed.name) || location.glob.is_none();
        if is_same { Ok(next) } else { Err(gone(committed)) }
    }

    /// Passes a file that was read to its end, which must be the same.
    fn pass_finished(&mut self, entry: &Entry, range: Option<&Value>, finished: &FileCheckpoint) -> Result<()> {
        let file = open(entry)?;
        let has_same_version = finished.version.is_some() && file.bytes.version() == finished.version;
        if !has_same_version && !self.format.is_unchanged(file, range, &[finished.mark])? {
            return Err(changed("has changed since it was committed to its end").at(&entry.name));
        }
        self.finish_file();
        Ok(())
    }
}

impl ItemReader for MultiFileReader {
    fn open(&mut self, resume: Resume) -> Result<()> {
        let format = formats::reader(&self.spec, &resume.field_types)?;
        let (files, range) = (self.share.list(&self.location)?, self.share.range());
        let total_size = (0..files.len()).map(|index| files.size(index)).sum();
        let journal = CompactList::default();
        let mut reading = Reading { format, files, next: 0, is_in_file: false, finished_size: 0, total_size, journal };
        for finished in compact_list::entries(&resume.journal) {
            let finished = finished?;
            reading.pass_finished(&reading.entry_of(&finished, &self.location)?, range, &finished)?;
        }
        let position: Position = resume.position.as_ref().map(restore).transpose()?.unwrap_or_default();
        if let Some(committed) = &position.file {
            let file = open(&reading.entry_of(committed, &self.location)?)?;
            reading.format.open(file, range, Some(committed))?;
            reading.is_in_file = true;
        }
        if reading.files.len() == 0 && matches!(self.share, Share::All) && self.spec.strict != Some(false) {
            return Err(self.location.missing());
        }
        self.reading = Some(reading);
        Ok(())
    }

    fn read(&mut self, batch: &mut Batch) -> Result<()> {
        let reading = self.reading.as_mut().expect(IS_OPEN);
        while !batch.is_full() && reading.next < reading.files.len() {
            if !reading.is_in_file {
                reading.format.open(open(&reading.files.entry(reading.next))?, self.share.range(), None)?;
                reading.is_in_file = true;
            }
            if reading.format.read(batch)? {
                reading.journal.push(json!(reading.format.checkpoint(true)?));
                reading.finish_file();
            }
        }
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
        let reading = self.reading.as_mut().expect(IS_OPEN);
        let (mut position, mut done) = (Position::default(), reading.finished_size as f64);
        if reading.is_in_file {
            position.file = Some(reading.format.checkpoint(false)?);
            done += reading.format.progress() * reading.files.size(reading.next) as f64;
        }
        let progress = if reading.total_size == 0 { 1.0 } else { done / reading.total_size as f64 };
        let journal = std::mem::take(&mut reading.journal).finish();
        Ok(ReaderCheckpoint { position: json!(position), journal, progress: Some(progress) })
    }

    fn schema(&mut self) -> Result<Option<Arc<Schema>>> {
        let Reading { format, files, is_in_file, .. } = self.reading.as_mut().expect(IS_OPEN);
        if !self.spec.fields.is_empty() {
            return Ok(Some(Schema::new(None, self.spec.fields.iter().map(|field| &field.name))));
        }
        // A restart after the last record has seen no header yet.
        if format.schema().is_none()
            && !*is_in_file
            && let Some(first) = files.entries().next()
        {
            format.open(open(&first)?, None, None)?;
        }
        Ok(format.schema())
    }
}

/// Fails if a share lacks a file that its partition has commits of.
pub(crate) fn check_share(share: &Value, position: Option<&Value>, journal: &[Value]) -> Result<()> {
    let Some(names) = restore::<Share>(share)?.names()? else { return Ok(()) };
    let position: Position = position.map(restore).transpose()?.unwrap_or_default();
    for committed in compact_list::entries(journal).chain(position.file.map(Ok)) {
        let committed = committed?;
        if names.binary_search(&committed.name).is_err() {
            return Err(gone(&committed));
        }
    }
    Ok(())
}

fn open(entry: &Entry) -> Result<InputFile> {
    Ok(InputFile { bytes: entry.open().map_err(|fault| fault.at(&entry.name))?, name: entry.name.clone() })
}

fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or_default()
}

fn gone(committed: &FileCheckpoint) -> Fault {
    changed(format!("{} has commits, and is no longer there", committed.name))
}
