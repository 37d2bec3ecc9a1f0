//! Which files a step has read to their ends, and whether they are still what it read.

use std::collections::{HashMap, HashSet};

use tranche_crds::FileReader;
use tranche_model::{Fault, Reason, Result};

use super::{
    current::Committed,
    input::{Input, Stretch},
};
use crate::{
    contract::StepContext,
    formats::text::window::Mark,
    storage::{Entry, Location},
};

/// A file reader's journal, by file.
pub(crate) struct FilesRead {
    spec: FileReader,
    location: Location,
    files: HashMap<String, Content>,
    /// Whether the step has completed, so that the ranges of a file which partitions have shared are all there.
    is_complete: bool,
}

/// What a file held.
struct Content {
    version: Option<String>,
    /// One for each partition that has read a range of it, in order.
    ranges: Vec<Mark>,
}

impl FilesRead {
    pub(crate) fn new(spec: &FileReader, context: &StepContext, is_complete: bool) -> Result<Self> {
        let location = Location::new(&spec.path, context)?;
        Ok(Self { spec: spec.clone(), location, files: HashMap::new(), is_complete })
    }

    pub(crate) fn is_url(&self) -> bool {
        self.location.is_url()
    }

    /// Adds a page of the journal, as the repository has it.
    pub(crate) fn add(&mut self, page: &[u8]) -> Result<()> {
        let unreadable = |_| Fault::new(Reason::InternalError, "the list of the files that were read cannot be read");
        for Committed { name, version, mark, .. } in
            serde_json::from_slice::<Vec<Vec<Committed>>>(page).map_err(unreadable)?.into_iter().flatten()
        {
            let version = version.filter(|_| self.is_complete);
            // A lone file may have been renamed between two executions.
            let name = if self.location.glob.is_some() { name } else { self.location.text.clone() };
            let content =
                self.files.entry(name).or_insert_with(|| Content { version: version.clone(), ranges: Vec::new() });
            content.version.take_if(|first| Some(&*first) != version.as_ref());
            content.ranges.push(mark);
        }
        Ok(())
    }

    /// The files that fit the reader's path now. It blocks.
    pub(crate) fn list(&mut self) -> Result<Vec<Entry>> {
        let entries = self.location.list()?;
        // A file may be in another folder than when it was read. Its content is compared all the same.
        let base_name = |name: &str| name.rsplit('/').next().unwrap_or_default().to_owned();
        let present: HashSet<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        let gone = self.files.keys().filter(|name| !present.contains(name.as_str()));
        let mut gone: HashMap<_, _> = gone.map(|name| (base_name(name), name.clone())).collect();
        for entry in &entries {
            if !self.files.contains_key(&entry.name)
                && let Some(content) = gone.remove(&base_name(&entry.name)).and_then(|old| self.files.remove(&old))
            {
                self.files.insert(entry.name.clone(), content);
            }
        }
        Ok(entries)
    }

    pub(crate) fn has_name_of(&self, entry: &Entry) -> bool {
        self.files.contains_key(&entry.name)
    }

    /// Whether the step has read this file as it now is. It blocks, and reads the file unless its version is known.
    pub(crate) fn has_read(&mut self, entry: &Entry) -> Result<bool> {
        let Some(content) = self.files.get_mut(&entry.name) else { return Ok(false) };
        let version = match entry.open() {
            Err(fault) if fault.reason == Reason::InputChanged => return Ok(false),
            file => file.map_err(|fault| fault.at(&entry.name))?.version(),
        };
        if version.is_none() || version != content.version {
            match content.is_in(entry, &self.spec) {
                Ok(true) => content.version = version,
                // What was read once, and cannot be decompressed now, has changed.
                Ok(false) | Err(_) if entry.local_path().is_some() => return Ok(false),
                other => return other.map_err(|fault| fault.at(&entry.name)),
            }
        }
        Ok(true)
    }
}

impl Content {
    fn is_in(&self, entry: &Entry, spec: &FileReader) -> Result<bool> {
        let (mut input, mut start, mut rest) = (Input::open(entry, |_| spec.known_encoding())?, 0, None);
        for &mark in &self.ranges {
            let Some(window) = input.resume(Stretch { start, ..Stretch::WHOLE }, mark, None)? else { return Ok(false) };
            (start, rest) = (start + mark.bytes, Some(window));
        }
        rest.map_or(Ok(false), |mut rest| Ok(rest.fill(1)?.is_empty()))
    }
}
