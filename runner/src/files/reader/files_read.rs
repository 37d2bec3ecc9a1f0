//! Which files a step has read to their ends, and whether they are still what it read.

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    ops::Range,
};

use serde_json::Value;
use tranche_crds::FileReader;
use tranche_model::{Fault, Reason, Result};

use super::{CopybookSource, base_name, layers, open, stored};
use crate::{
    compact_list,
    contract::StepContext,
    formats::{self, FileCheckpoint, Mark},
    storage::{Check, Entry, Layers, Listing, Location},
};

/// A file reader's journal, by file.
pub(crate) struct FilesRead {
    spec: FileReader,
    location: Location,
    layers: Layers,
    copybook: CopybookSource,
    /// Once [`list`](Self::list) has run, they are sorted by name, and the parts of one file are in their order.
    parts: Vec<PartRead>,
    /// Whether the step has completed, so that the ranges of a file which partitions have shared are all there.
    is_complete: bool,
}

/// A whole file, or the range of it that one partition has read. Texts are kept as their fingerprints.
struct PartRead {
    name: u64,
    base_name: u64,
    version: Option<u64>,
    mark: Mark,
}

/// Stands for a name in a long list. It is not the same in another build, so it must not be stored.
pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl FilesRead {
    pub(crate) fn new(spec: &FileReader, context: &StepContext, is_complete: bool) -> Result<Self> {
        let location = Location::new(&spec.path, context)?;
        let (layers, copybook) = (layers(spec, context)?, CopybookSource::new(spec, context)?);
        Ok(Self { spec: spec.clone(), location, layers, copybook, parts: Vec::new(), is_complete })
    }

    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    /// Adds a page of the journal, as the repository has it.
    pub(crate) fn add(&mut self, page: &[u8]) -> Result<()> {
        let unreadable = || Fault::new(Reason::InternalError, "the list of the files that were read cannot be read");
        let chunks: Vec<Vec<Value>> = serde_json::from_slice(page).map_err(|_| unreadable())?;
        for file in chunks.iter().flat_map(|chunk| compact_list::entries(chunk)) {
            let FileCheckpoint { name, version, mark, .. } = file.map_err(|_| unreadable())?;
            // A lone file may have been renamed between two executions.
            let name = if self.location.glob.is_some() { &name } else { &self.location.text };
            let version = version.filter(|_| self.is_complete).map(fingerprint);
            self.parts.push(PartRead {
                name: fingerprint(name),
                base_name: fingerprint(base_name(name)),
                version,
                mark,
            });
        }
        Ok(())
    }

    /// The files that fit the reader's path now. It blocks.
    pub(crate) fn list(&mut self) -> Result<Listing> {
        self.parts.sort_by_key(|part| part.name);
        let files = self.location.list()?;
        let names = || (0..files.len()).map(|index| files.name(index));
        // A file may be in another folder than when it was read. Its content is compared all the same.
        let present: HashSet<_> = names().map(fingerprint).collect();
        let gone = self.parts.iter().filter(|part| !present.contains(&part.name));
        let mut gone: HashMap<_, _> = gone.map(|part| (part.base_name, part.name)).collect();
        let old_and_new = |name| Some((gone.remove(&fingerprint(base_name(name)))?, fingerprint(name)));
        let moved: HashMap<_, _> =
            names().filter(|name| self.parts_of(name).is_empty()).filter_map(old_and_new).collect();
        if !moved.is_empty() {
            self.parts.iter_mut().for_each(|part| part.name = *moved.get(&part.name).unwrap_or(&part.name));
            self.parts.sort_by_key(|part| part.name);
        }
        Ok(files)
    }

    fn parts_of(&self, name: &str) -> Range<usize> {
        let name = fingerprint(name);
        self.parts.partition_point(|part| part.name < name)..self.parts.partition_point(|part| part.name <= name)
    }

    pub(crate) fn has_name_of(&self, entry: &Entry) -> bool {
        !self.parts_of(&entry.name).is_empty()
    }

    /// Whether the step has read this file as it now is. It blocks, and reads the file unless its version is known.
    pub(crate) fn has_read(&mut self, entry: &Entry) -> Result<bool> {
        let range = self.parts_of(&entry.name);
        let parts = &mut self.parts[range];
        if parts.is_empty() {
            return Ok(false);
        }
        let bytes = match stored(entry) {
            Err(fault) if fault.reason == Reason::InputChanged => return Ok(false),
            bytes => bytes?,
        };
        let versions: Vec<_> = self.layers.versions(&*bytes).map(fingerprint).collect();
        if !parts.iter().all(|part| part.version.is_some_and(|version| versions.contains(&version))) {
            let marks: Vec<_> = parts.iter().map(|part| part.mark).collect();
            let mut format = formats::untyped_reader(&self.spec, self.copybook.load(&self.spec)?.as_ref())?;
            let opened = open(&self.layers, entry, bytes, None, Check::AsItIsRead);
            match opened.and_then(|opened| opened.holds(&mut *format, None, &marks)) {
                Ok(true) => parts.iter_mut().for_each(|part| part.version = versions.first().copied()),
                // Neither says anything of the file.
                Err(fault) if matches!(fault.reason, Reason::KeyUnusable | Reason::OutputFailed) => return Err(fault),
                // What was read once, and cannot be unpacked now, has changed.
                Err(_) if entry.local_path().is_some() => return Ok(false),
                other => return other,
            }
        }
        Ok(true)
    }
}
