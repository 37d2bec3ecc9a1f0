//! The files that a `wait` or a `move` step names, which are those that a reader would find.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
};

use tranche_model::Result;

use crate::{
    contract::StepContext,
    storage::{Entry, Listing, Location, Stamp},
};

/// A path of the manifest, with its expressions worked out.
#[derive(Clone)]
pub(super) struct StepPath {
    /// What messages call it. The outputs of a step stay out of those.
    pub shown: String,
    pub path: PathBuf,
    location: Location,
}

impl StepPath {
    pub(super) fn new(source: &str, context: &StepContext) -> Result<Self> {
        let location = Location::new(source, context)?;
        let shown = if source.contains("steps") { source } else { &location.text }.to_owned();
        Ok(Self { shown, path: context.folder.join(&location.text), location })
    }

    pub(super) fn is_url(&self) -> bool {
        self.location.is_url()
    }

    pub(super) fn is_glob(&self) -> bool {
        self.location.glob.is_some()
    }

    pub(super) fn list(&self) -> Result<Listing> {
        self.location.list()
    }

    /// A listed file's path and stamp, or `None` if it has gone since.
    pub(super) fn stamped(&self, entry: Entry) -> Result<Option<(PathBuf, Stamp)>> {
        let stamp = entry.stamp().map_err(|fault| fault.at(&self.shown))?;
        Ok(stamp.map(|stamp| (entry.local_path().unwrap_or_else(|| entry.name.into()), stamp)))
    }

    pub(super) fn snapshot(&self) -> Result<Snapshot> {
        let (mut count, mut hasher) = (0, DefaultHasher::new());
        for entry in self.list()?.entries() {
            if let Some(file) = self.stamped(entry)? {
                file.hash(&mut hasher);
                count += 1;
            }
        }
        Ok(Snapshot { count, hash: hasher.finish() })
    }
}

/// The files at a path at one time. It differs once any has come, gone or changed.
#[derive(Default, PartialEq)]
pub(super) struct Snapshot {
    pub count: usize,
    hash: u64,
}
