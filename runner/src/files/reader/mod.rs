//! The `file` reader: the files of a path, one after another, in any format.

mod archive;
mod copybook;
mod files_read;
mod opened;
mod share;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::FileReader;
use tranche_model::{Fault, Result, Schema};

use self::{
    archive::{OpenArchive, entries_changed},
    opened::{Opened, layers, open, stored},
    share::Share,
};
pub(crate) use self::{
    copybook::{CopybookSource, parse_copybook},
    files_read::{FilesRead, fingerprint},
};
use crate::{
    compact_list::{self, CompactList},
    contract::{Batch, ItemReader, ReaderCheckpoint, Resume, StepContext},
    formats::{self, FileCheckpoint, FormatReader, InputFile, Mark, changed, restore},
    storage::{Check, Entry, Layers, Listing, Location},
};

/// Finished files are not in here but in the journal, a compact list with one entry for each, in order.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    file: Option<FileCheckpoint>,
    /// The archive that is being read. `file` is then its entry, if one has been begun.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    archive: Option<FileCheckpoint>,
    /// The digest of the copybook that all committed records were read with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    copybook: Option<String>,
}

impl Position {
    /// That of the two which names a stored file.
    fn stored(&self) -> Option<&FileCheckpoint> {
        self.archive.as_ref().or(self.file.as_ref())
    }
}

pub(crate) struct MultiFileReader {
    spec: FileReader,
    location: Location,
    layers: Layers,
    copybook: CopybookSource,
    share: Share,
    reading: Option<Reading>,
}

/// The state of a reader that has been opened.
struct Reading {
    format: Box<dyn FormatReader>,
    copybook: Option<String>,
    files: Listing,
    /// The index of the first file that has not been read to its end, and whether the format has that or an entry of
    /// it open.
    next: usize,
    is_in_file: bool,
    archive: Option<OpenArchive>,
    finished_size: u64,
    total_size: u64,
    /// The files that have ended since the last checkpoint.
    journal: CompactList,
}

const IS_OPEN: &str = "the reader is open";

impl MultiFileReader {
    pub(crate) fn new(spec: &FileReader, context: &StepContext, share: Option<&Value>) -> Result<Self> {
        Self::at(
            spec,
            Location::new(&spec.path, context)?,
            layers(spec, context)?,
            CopybookSource::new(spec, context)?,
            share,
        )
    }

    pub(super) fn at(
        spec: &FileReader,
        location: Location,
        layers: Layers,
        copybook: CopybookSource,
        share: Option<&Value>,
    ) -> Result<Self> {
        let share = share.map_or(Ok(Share::All), restore)?;
        Ok(Self { spec: spec.clone(), location, layers, copybook, share, reading: None })
    }

    pub(crate) fn split(&self, count: usize) -> Result<Vec<Value>> {
        let layout = self.copybook.load(&self.spec)?;
        share::split(&self.location.list()?, &self.spec, layout.as_ref(), &self.layers, count)
    }

    /// Fails if a partition has commits under another copybook. One that has ended, or not begun, would not notice.
    pub(crate) fn check_copybook<'a>(&self, positions: impl Iterator<Item = &'a Value>) -> Result<()> {
        let Some(layout) = self.copybook.load(&self.spec)? else { return Ok(()) };
        for position in positions {
            copybook::check_unchanged(
                restore::<Position>(position)?.copybook.as_deref(),
                Some(layout.copybook.digest()),
            )?;
        }
        Ok(())
    }

    pub(crate) fn update_shares(&self, stored: &[Value]) -> Result<Vec<Value>> {
        share::update(&self.location.list()?, stored)
    }
}

impl Reading {
    fn finish_file(&mut self) {
        self.finished_size += self.files.size(self.next);
        self.next += 1;
        (self.is_in_file, self.archive) = (false, None);
    }

    /// Has the format open the next file or entry, unless an archive has none left.
    fn begin(&mut self, layers: &Layers, range: Option<&Value>, is_strict: bool) -> Result<()> {
        if self.archive.is_none() {
            let entry = self.files.entry(self.next);
            match open(layers, &entry, stored(&entry)?, range, Check::First)? {
                Opened::File(file) => return self.begin_file(file, range, None),
                Opened::Archive(archive) if is_strict && archive.current().is_none() => {
                    return Err(archive.nothing_to_read());
                }
                Opened::Archive(archive) => self.archive = Some(archive),
            }
        }
        self.archive.as_ref().and_then(OpenArchive::current).map_or(Ok(()), |file| self.begin_file(file, None, None))
    }

    fn begin_file(&mut self, file: InputFile, range: Option<&Value>, committed: Option<&FileCheckpoint>) -> Result<()> {
        self.format.open(file, range, committed)?;
        self.is_in_file = true;
        Ok(())
    }

    /// Goes on after the format has come to the end of a file or an entry, or had none to open.
    fn end(&mut self) -> Result<()> {
        let mut ended = std::mem::take(&mut self.is_in_file).then(|| self.format.checkpoint(true)).transpose()?;
        if let Some(archive) = &mut self.archive {
            if ended.is_some() {
                archive.finish_entry()?;
            }
            ended = archive.current().is_none().then(|| archive.checkpoint());
        }
        if let Some(ended) = ended {
            self.journal.push(json!(ended));
            self.finish_file();
        }
        Ok(())
    }

    /// Opens the file that a position is in. A corrected one may be packed in another way than it was.
    fn resume(&mut self, entry: &Entry, layers: &Layers, range: Option<&Value>, position: &Position) -> Result<()> {
        let bytes = stored(entry)?;
        let was_checked = layers.is_at(&*bytes, position.stored().and_then(|committed| committed.version.as_deref()));
        let finished = position.archive.as_ref().filter(|committed| committed.mark != Mark::default());
        let file = match open(layers, entry, bytes, range, if was_checked { Check::AsItIsRead } else { Check::First })?
        {
            Opened::File(file) => finished.map_or(Ok(Some(file)), |it| Err(entries_changed(it).at(&entry.name)))?,
            Opened::Archive(mut archive) => {
                finished.map_or(Ok(()), |committed| archive.resume(committed))?;
                self.archive.insert(archive).current()
            }
        };
        match &position.file {
            Some(committed) => self.begin_file(file.ok_or_else(|| gone(committed))?, range, Some(committed)),
            None => Ok(()),
        }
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
    fn pass_finished(
        &mut self,
        entry: &Entry,
        layers: &Layers,
        range: Option<&Value>,
        finished: &FileCheckpoint,
    ) -> Result<()> {
        let bytes = stored(entry)?;
        if !layers.is_at(&*bytes, finished.version.as_deref())
            && !open(layers, entry, bytes, range, Check::AsItIsRead)?.holds(
                &mut *self.format,
                range,
                &[finished.mark],
            )?
        {
            return Err(changed("has changed since it was committed to its end").at(&entry.name));
        }
        self.finish_file();
        Ok(())
    }
}

impl ItemReader for MultiFileReader {
    fn open(&mut self, resume: Resume) -> Result<()> {
        let position: Position = resume.position.as_ref().map(restore).transpose()?.unwrap_or_default();
        let layout = self.copybook.load(&self.spec)?;
        let copybook = layout.as_ref().map(|layout| layout.copybook.digest().to_owned());
        copybook::check_unchanged(position.copybook.as_deref(), copybook.as_deref())?;
        let format = formats::reader(&self.spec, layout.as_ref(), &resume.field_types)?;
        let (files, range) = (self.share.list(&self.location)?, self.share.range());
        let total_size = (0..files.len()).map(|index| files.size(index)).sum();
        let journal = CompactList::default();
        let mut reading = Reading {
            format,
            copybook,
            files,
            next: 0,
            is_in_file: false,
            archive: None,
            finished_size: 0,
            total_size,
            journal,
        };
        for finished in compact_list::entries(&resume.journal) {
            let finished = finished?;
            reading.pass_finished(&reading.entry_of(&finished, &self.location)?, &self.layers, range, &finished)?;
        }
        if let Some(committed) = position.stored() {
            reading.resume(&reading.entry_of(committed, &self.location)?, &self.layers, range, &position)?;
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
                reading.begin(&self.layers, self.share.range(), self.spec.strict != Some(false))?;
            }
            if !reading.is_in_file || reading.format.read(batch)? {
                reading.end()?;
            }
        }
        Ok(())
    }

    fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
        let reading = self.reading.as_mut().expect(IS_OPEN);
        let mut position = Position { copybook: reading.copybook.clone(), ..Position::default() };
        let mut done = reading.finished_size as f64;
        let mut in_file = 0.0;
        if reading.is_in_file {
            position.file = Some(reading.format.checkpoint(false)?);
            in_file = reading.format.progress();
        }
        if let Some(archive) = &reading.archive {
            (position.archive, in_file) = (Some(archive.checkpoint()), archive.progress(in_file));
        }
        if position.stored().is_some() {
            done += in_file * reading.files.size(reading.next) as f64;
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
            let file = match open(&self.layers, &first, stored(&first)?, None, Check::AsItIsRead)? {
                Opened::File(file) => Some(file),
                Opened::Archive(archive) => archive.current(),
            };
            file.map_or(Ok(()), |file| format.open(file, None, None))?;
        }
        Ok(format.schema())
    }
}

/// Fails if a share lacks a file that its partition has commits of.
pub(crate) fn check_share(share: &Value, position: Option<&Value>, journal: &[Value]) -> Result<()> {
    let Some(names) = restore::<Share>(share)?.names()? else { return Ok(()) };
    let position: Position = position.map(restore).transpose()?.unwrap_or_default();
    for committed in compact_list::entries(journal).chain(position.archive.or(position.file).map(Ok)) {
        let committed = committed?;
        if names.binary_search(&committed.name).is_err() {
            return Err(gone(&committed));
        }
    }
    Ok(())
}

fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or_default()
}

fn gone(committed: &FileCheckpoint) -> Fault {
    changed(format!("{} has commits, and is no longer there", committed.name))
}
