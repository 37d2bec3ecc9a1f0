//! The files that a `wait` or a `move` step names, which are those that a reader would find.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tranche_model::{Fault, Reason, Result};

use crate::{contract::StepContext, storage::Location};

/// A path of the manifest, with its expressions worked out.
#[derive(Clone)]
pub(super) struct Named {
    /// What messages call it. The outputs of a step stay out of those.
    pub shown: String,
    pub path: PathBuf,
    location: Arc<Location>,
}

/// What tells one state of a file from another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    /// `None` if there is nothing at the path.
    pub(super) fn of(path: &Path) -> io::Result<Option<Self>> {
        match fs::metadata(path) {
            Ok(file) => Ok(Some(Self { size: file.len(), modified: (file.mtime(), file.mtime_nsec()) })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Named {
    pub(super) fn new(source: &str, context: &StepContext) -> Result<Self> {
        let location = Location::new(source, context)?;
        let shown = if source.contains("steps") { source } else { &location.text }.to_owned();
        Ok(Self { shown, path: context.folder.join(&location.text), location: Arc::new(location) })
    }

    pub(super) fn is_url(&self) -> bool {
        self.location.is_url()
    }

    pub(super) fn is_glob(&self) -> bool {
        self.location.glob.is_some()
    }

    /// The files that are there now, sorted by name.
    pub(super) fn files(&self) -> Result<Vec<(PathBuf, Stamp)>> {
        let mut files = Vec::new();
        for entry in self.location.list()? {
            // An object appears whole, so its size is enough.
            let Some(path) = entry.local_path() else {
                files.push((entry.name.into(), Stamp { size: entry.size, modified: (0, 0) }));
                continue;
            };
            let stamp = Stamp::of(path).map_err(|error| Fault::new(Reason::InputUnreadable, error.to_string()));
            files.extend(stamp.map_err(|fault| fault.at(&self.shown))?.map(|stamp| (path.to_owned(), stamp)));
        }
        Ok(files)
    }
}
