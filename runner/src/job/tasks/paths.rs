//! The files that a `wait` or a `move` step names, which are those that a reader would find.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::PathBuf,
    sync::OnceLock,
};

use tranche_model::{Fault, Reason, Result};

use crate::{
    contract::StepContext,
    storage::{Entry, Kind, Location, Place},
};

/// A path of the manifest, with its expressions worked out.
#[derive(Clone)]
pub(super) struct StepPath {
    /// What messages call it. The outputs of a step stay out of those.
    pub shown: String,
    /// The whole path on a disk, or the URL.
    pub path: PathBuf,
    pub location: Location,
    /// The first place that was asked for, whose storage the others share.
    place: OnceLock<Place>,
}

impl StepPath {
    pub(super) fn new(source: &str, context: &StepContext) -> Result<Self> {
        let location = Location::new(source, context)?;
        let shown = if source.contains("steps") { source } else { &location.text }.to_owned();
        let path = if location.is_url() { PathBuf::from(&location.text) } else { context.folder.join(&location.text) };
        Ok(Self { shown, path, location, place: OnceLock::new() })
    }

    /// The place of a whole path or URL that is at or below this one.
    pub(super) fn place(&self, name: String, context: &StepContext) -> Result<Place> {
        match self.place.get() {
            Some(first) => Ok(first.neighbour(name)),
            None => Place::new(&name, context).inspect(|first| drop(self.place.set(first.clone()))),
        }
    }

    /// The place of a file that it has listed.
    pub(super) fn place_of(&self, entry: &Entry, context: &StepContext) -> Result<Place> {
        let place = self.place(text(entry.local_path().unwrap_or_else(|| entry.name.clone().into()))?, context)?;
        let is_lossy = entry.name.contains(char::REPLACEMENT_CHARACTER) && place.stamp()?.is_none();
        if is_lossy { Err(not_text()) } else { Ok(place) }
    }

    /// The place that it is, or with a `file_name` the place of that in the folder that it is.
    pub(super) fn target(&self, file_name: Option<&str>, context: &StepContext) -> Result<Place> {
        self.place(text(file_name.map_or_else(|| self.path.clone(), |name| self.path.join(name)))?, context)
    }

    pub(super) fn is_folder(&self, context: &StepContext) -> Result<bool> {
        Ok(self.location.text.ends_with('/') || self.target(None, context)?.kind()? == Some(Kind::Folder))
    }

    pub(super) fn snapshot(&self) -> Result<Snapshot> {
        let (mut count, mut hasher) = (0, DefaultHasher::new());
        for entry in self.location.list()?.entries() {
            if let Some(stamp) = entry.stamp().map_err(|fault| fault.at(&self.shown))? {
                (entry.name, stamp).hash(&mut hasher);
                count += 1;
            }
        }
        Ok(Snapshot { count, hash: hasher.finish() })
    }
}

fn text(path: PathBuf) -> Result<String> {
    path.into_os_string().into_string().map_err(|_| not_text())
}

fn not_text() -> Fault {
    Fault::new(Reason::OutputFailed, "a file's name is not UTF-8").with_remedy("Rename it, and restart")
}

/// The files at a path at one time. It differs once any has come, gone or changed.
#[derive(Default, PartialEq)]
pub(super) struct Snapshot {
    pub count: usize,
    hash: u64,
}
