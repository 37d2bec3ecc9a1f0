//! Files on a mounted file system.

mod file;
pub(crate) mod folder;
pub(crate) mod spool;
pub(crate) mod transfer;
mod write;

use std::{
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use tranche_model::{Fault, Reason, Result};

use self::file::LocalFile;
use super::{
    Entry, FileBytes, FileState, Found, Location, Stamp, Storage, unreadable,
    walk::{Obstacles, Report, Tree, not_a_file},
};

pub(super) struct Disk(pub Location);

impl Storage for Disk {
    fn list(&self, report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        self.report_matches(&self.0.text, self.0.glob.as_deref(), report)
    }

    fn find(&self, names: &[String], report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        // A name that was not UTF-8 does not lead back to its file.
        if names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            return self.list(report);
        }
        names.iter().try_for_each(|name| self.add(Path::new(name), None, report))
    }

    fn open(&self, entry: &Entry) -> Result<Box<dyn FileBytes>> {
        open(&self.path_of(entry)).map_err(file::gone_or_unreadable)
    }

    fn listed_stamp(&self, entry: &Entry) -> Result<Option<Stamp>> {
        Stamp::of(&self.path_of(entry)).map_err(unreadable)
    }

    fn real_name(&self, name: &str) -> Result<PathBuf> {
        Ok(folder::real_path(&self.0.folder.join(name)))
    }

    fn listed_state(&self, entry: &Entry) -> Result<Option<FileState>> {
        match fs::metadata(self.path_of(entry)) {
            Err(error) if is_absence(&error) => Ok(None),
            metadata => Ok(Some(file::state_of(&metadata.map_err(unreadable)?))),
        }
    }

    fn raw_name(&self, entry: &Entry) -> Option<Vec<u8>> {
        (!entry.handle.is_empty()).then(|| entry.handle.clone())
    }

    fn local_path(&self, entry: &Entry) -> Option<PathBuf> {
        Some(self.path_of(entry))
    }
}

impl Disk {
    fn path_of(&self, entry: &Entry) -> PathBuf {
        self.0.folder.join(if entry.handle.is_empty() { entry.name.as_ref() } else { OsStr::from_bytes(&entry.handle) })
    }
}

impl Tree for Disk {
    type Child = fs::DirEntry;

    fn children(&self, folder: &Path, visit: &mut dyn FnMut(&OsStr, &fs::DirEntry) -> Result<()>) -> Result<()> {
        let mut children = match fs::read_dir(self.0.folder.join(folder).join(".")) {
            Err(error) if is_absence(&error) => return Ok(()),
            children => children.map_err(|error| cannot_list(folder, &error))?,
        };
        children.try_for_each(|child| {
            let child = child.map_err(|error| cannot_list(folder, &error))?;
            visit(&child.file_name(), &child)
        })
    }

    fn obstacles(&self) -> &Obstacles {
        &self.0.obstacles
    }

    fn is_folder(child: &fs::DirEntry) -> bool {
        child.file_type().is_ok_and(|kind| kind.is_dir())
    }

    fn is_file(&self, name: &Path) -> Result<bool> {
        Ok(self.0.folder.join(name).is_file())
    }

    fn add(&self, name: &Path, _: Option<&fs::DirEntry>, report: Report<'_>) -> Result<()> {
        let path = self.0.folder.join(name);
        match fs::metadata(&path) {
            Ok(_) if self.0.glob.is_some() && spool::is_temporary(name) => Ok(()),
            Ok(metadata) if metadata.is_file() => {
                // Only a name that is not UTF-8 needs its bytes kept.
                let handle = if name.to_str().is_some() { &[] } else { name.as_os_str().as_bytes() };
                report(Found { name: &name.to_string_lossy(), size: metadata.len(), handle })
            }
            Ok(metadata) if metadata.is_dir() && self.0.glob.is_some() => Ok(()),
            Ok(_) => Err(not_a_file(name)),
            // A link to nothing is a file that was meant to be read.
            Err(error) if is_absence(&error) && !path.is_symlink() => Ok(()),
            Err(error) => Err(cannot_list(name, &error)),
        }
    }
}

pub(crate) fn open(path: &Path) -> io::Result<Box<dyn FileBytes>> {
    Ok(Box::new(LocalFile::open(path)?))
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn cannot_list(path: &Path, error: &io::Error) -> Fault {
    Fault::new(Reason::InputUnreadable, format!("{} cannot be read: {error}", path.display()))
}
