//! One file's name in any storage, for what writes, moves or removes files.

use std::{io::Write, path::PathBuf, sync::Arc};

use serde::{Deserialize, Serialize};
use tranche_model::{Reason, Result};

use super::{Entry, FileBytes, FileState, Location, Stream, WritableStorage, raw_name};
use crate::contract::StepContext;

/// What tells one state of a file from another.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub size: u64,
    /// Seconds and nanoseconds, as finely as the storage keeps them.
    pub modified: (i64, i64),
}

/// What has a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    File,
    /// A folder, or a link to one.
    Folder,
    /// Any other link, if only to nothing, or a device.
    Other,
}

/// A file that is being written. An error of `write` holds a fault.
pub(crate) trait Upload: Write + Send {
    /// Sends all that can be sent without ending the file, so that little is left for `finish`.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends the file, and makes it as durable as the storage allows.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// How a storage keeps a file out of sight until it is whole.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hiding {
    /// It is written under another name, and renamed.
    ByRename,
    /// It appears as its upload finishes. There is no rename.
    UntilFinished,
    /// It is there from its first byte. There is no rename.
    Never,
}

/// What became of a rename.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Renamed {
    Done,
    /// There is no file with the old name.
    Missing,
    /// Another file has the new name.
    Taken,
}

/// A path or a URL that is no glob, and at which there need be no file. All methods block.
#[derive(Clone)]
pub(crate) struct Place {
    pub name: String,
    location: Location,
    storage: Arc<dyn WritableStorage>,
}

impl Place {
    /// `name` is taken as it is: it holds neither expressions nor a glob.
    pub(crate) fn new(name: &str, context: &StepContext) -> Result<Self> {
        Self::at(Location::literal(name, context))
    }

    fn at(location: Location) -> Result<Self> {
        Ok(Self { name: location.text.clone(), storage: location.storage()?, location })
    }

    /// The place with this file name in the same folder.
    pub(crate) fn sibling(&self, file_name: &str) -> Self {
        self.neighbour(format!("{}{file_name}", &self.name[..self.name.len() - self.file_name().len()]))
    }

    /// The place with this whole name, which is in the same storage. It is quicker than [`Self::new`].
    pub(crate) fn neighbour(&self, name: String) -> Self {
        Self { name, ..self.clone() }
    }

    pub(crate) fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    /// Whether both are on a disk, or their URLs name the same connection or bucket.
    pub(crate) fn shares_storage_with(&self, other: &Self) -> bool {
        match (self.location.is_url(), other.location.is_url()) {
            (true, true) => self.name.split('/').take(3).eq(other.name.split('/').take(3)),
            (first, second) => first == second,
        }
    }

    /// `None` unless it is on a mounted file system.
    pub(crate) fn local_path(&self) -> Option<PathBuf> {
        (!self.location.is_url()).then(|| self.location.folder.join(raw_name::path_of(&self.name)))
    }

    /// The same for every way to spell its folder.
    pub(crate) fn real_name(&self) -> Result<PathBuf> {
        self.storage.real_name(&self.name)
    }

    /// `None` if nothing has the name, or if the storage will not say, as for a drop box.
    pub(crate) fn kind(&self) -> Result<Option<Kind>> {
        match self.storage.kind(&self.name) {
            Err(fault) if fault.reason == Reason::InputUnreadable && fault.class.is_none() => Ok(None),
            kind => kind,
        }
    }

    pub(crate) fn hiding(&self) -> Hiding {
        self.storage.hiding()
    }

    /// `None` if there is no file.
    pub(crate) fn stamp(&self) -> Result<Option<Stamp>> {
        self.storage.stamp(&self.name)
    }

    /// The file's bytes as they are stored, or `None` if there is no file.
    pub(crate) fn read(&self) -> Result<Option<Stream>> {
        self.open()?.map(|file| file.read_from(0)).transpose()
    }

    /// As [`Self::read`], for what must also know whether the file changes.
    pub(crate) fn open(&self) -> Result<Option<Box<dyn FileBytes>>> {
        self.entry()?.map(|entry| entry.open_stored()).transpose()
    }

    /// `None` if there is no file.
    pub(crate) fn state(&self) -> Result<Option<FileState>> {
        self.entry()?.map_or(Ok(None), |entry| entry.state())
    }

    fn entry(&self) -> Result<Option<Entry>> {
        let mut location = self.location.clone();
        location.text.clone_from(&self.name);
        Ok(location.list()?.entries().next())
    }

    /// Begins a file, and makes its folder. Unless it `may_replace` one that is there, that is an error.
    pub(crate) fn create(&self, may_replace: bool) -> Result<Box<dyn Upload>> {
        self.storage.create(&self.name, may_replace)
    }

    /// Gives the file a name in the same storage, in one step, and makes that durable.
    pub(crate) fn rename(&self, to: &Self, may_replace: bool) -> Result<Renamed> {
        self.storage.rename(&self.name, &to.name, may_replace)
    }

    /// It is no error if there is no file.
    pub(crate) fn remove(&self) -> Result<()> {
        self.storage.remove(&self.name)
    }
}
