//! What a move needs of a disk.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::folder::{create_folder, folder_of, rename_to_new, sync_folder};
use crate::storage::{Renamed, Stamp};

impl Stamp {
    /// `None` if there is nothing at the path.
    pub(crate) fn of(path: &Path) -> io::Result<Option<Self>> {
        match fs::metadata(path) {
            Ok(file) => Ok(Some(Self { size: file.len(), modified: (file.mtime(), file.mtime_nsec()) })),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Gives a file a name that is free, durably. `None` if that is on another file system.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<Option<Renamed>> {
    create_folder(folder_of(to))?;
    match rename_to_new(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => Ok(None),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Some(Renamed::Missing)),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Some(Renamed::Taken)),
        renamed => renamed.and_then(|()| sync_move(from, to)).map(|()| Some(Renamed::Done)),
    }
}

/// Makes a copy look as the file would after a rename.
pub(crate) fn copy_mode_and_time(original: &Path, copy: &Path) -> io::Result<()> {
    let (original, copy) = (fs::metadata(original)?, File::open(copy)?);
    copy.set_modified(original.modified()?)?;
    copy.set_permissions(original.permissions())
}

/// Makes a file's name durable, which a runner that crashed may not have come to.
pub(crate) fn sync_name(file: &Path) -> io::Result<()> {
    sync_folder(folder_of(file))
}

/// Makes a move durable.
pub(crate) fn sync_move(from: &Path, to: &Path) -> io::Result<()> {
    sync_name(to)?;
    sync_name(from)
}
