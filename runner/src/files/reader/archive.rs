//! How far a reader has come in an archive. The entries that it has finished are kept as one mark, however many they are.

use serde_json::Map;
use tranche_model::{Fault, Reason, Result};

use crate::{
    formats::{FileCheckpoint, InputFile, Mark, changed},
    storage::{Archive, entry_name, for_each_block},
};

pub(super) struct OpenArchive {
    name: String,
    entries: Archive,
    /// Has passed the content and then the length of each finished entry, and counts those as its lines. Names are left
    /// out, since a corrected entry often has another.
    finished: Mark,
    /// The size of all entries as `finished` counts it.
    total_bytes: u64,
}

impl OpenArchive {
    pub(super) fn new(name: &str, entries: Archive) -> Self {
        let sizes = (0..entries.len()).map(|index| entries.open(index).size() + size_of::<u64>() as u64);
        Self { name: name.to_owned(), total_bytes: sizes.sum(), entries, finished: Mark::default() }
    }

    /// The first entry that is not finished.
    pub(super) fn current(&self) -> Option<InputFile> {
        let index = Some(self.finished.lines as usize).filter(|&index| index < self.entries.len())?;
        Some(InputFile { name: entry_name(&self.name, self.entries.name(index)), bytes: self.entries.open(index) })
    }

    pub(super) fn finish_entry(&mut self) -> Result<()> {
        let InputFile { name, bytes } = self.current().expect("an entry is being read");
        let pass = |block: &[u8]| {
            self.finished.pass(block);
            Ok(())
        };
        for_each_block(&mut bytes.read_from(0)?, pass).map_err(|fault| fault.at(name))?;
        self.finished.pass(&bytes.size().to_le_bytes());
        self.finished.lines += 1;
        Ok(())
    }

    /// Passes the entries that were finished at a mark. Returns whether they are the same.
    fn pass(&mut self, mark: Mark) -> Result<bool> {
        while self.finished.lines < mark.lines.min(self.entries.len() as u64) {
            self.finish_entry()?;
        }
        Ok(self.finished == mark)
    }

    pub(super) fn resume(&mut self, committed: &FileCheckpoint) -> Result<()> {
        if committed.version.is_some() && committed.version == self.entries.version() {
            self.finished = committed.mark;
        } else if !self.pass(committed.mark)? {
            return Err(entries_changed(committed).at(&self.name));
        }
        Ok(())
    }

    /// Whether it holds just what was read of it.
    pub(super) fn holds(mut self, marks: &[Mark]) -> Result<bool> {
        let &[mark] = marks else { return Ok(false) };
        Ok(mark.lines == self.entries.len() as u64 && self.pass(mark)?)
    }

    pub(super) fn checkpoint(&self) -> FileCheckpoint {
        let (name, version) = (self.name.clone(), self.entries.version());
        FileCheckpoint { name, version, mark: self.finished, details: Map::new() }
    }

    /// From 0 to 1, as is the progress in the current entry.
    pub(super) fn progress(&self, in_entry: f64) -> f64 {
        let size = self.current().map_or(0, |entry| entry.bytes.size());
        (self.finished.bytes as f64 + in_entry * size as f64) / self.total_bytes.max(1) as f64
    }

    pub(super) fn nothing_to_read(&self) -> Fault {
        let (cause, remedy) = match &self.entries.left_out {
            Some(other) => (format!("has no entry that `entries` matches, but has {other}"), "Correct `entries`"),
            None => ("is an archive with no file in it".to_owned(), "Have it sent again"),
        };
        Fault::new(Reason::InputMissing, cause)
            .with_remedy(format!("{remedy}, or set `strict: false` if there may be none"))
            .at(&self.name)
    }
}

pub(super) fn entries_changed(committed: &FileCheckpoint) -> Fault {
    changed(match committed.mark.lines {
        1 => "has changed in its first entry, which is committed, or `entries` picks another".to_owned(),
        count => format!("has changed in its first {count} entries, which are committed, or `entries` picks others"),
    })
}
