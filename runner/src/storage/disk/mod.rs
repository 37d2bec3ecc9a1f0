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

use glob::Pattern;
use tranche_model::{Fault, Reason, Result};

use self::file::LocalFile;
use super::{
    Entry, FileBytes, Found, Location, Storage,
    location::{AS_A_SHELL, GLOB_MARKS, bad_glob},
};

pub(super) struct Disk(pub Location);

impl Storage for Disk {
    fn list(&self, report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        let Location { text, glob, folder, .. } = &self.0;
        // A browser names a second download `report[1].csv`.
        let is_plain_name = || !text.contains(['*', '?']) && folder.join(text).is_file();
        let Some(glob) = glob.as_ref().filter(|_| !is_plain_name()) else { return self.add(Path::new(text), report) };
        if glob.matches("**").count() > 1 {
            return Err(Fault::invalid_spec("`path` may have `**` only once, or a file could match twice"));
        }
        let root = Path::new(if glob.starts_with('/') { "/" } else { "" });
        self.walk(root, &glob.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>(), report)
    }

    fn find(&self, names: &[String], report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        // A name that was not UTF-8 does not lead back to its file.
        if names.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
            return self.list(report);
        }
        names.iter().try_for_each(|name| self.add(Path::new(name), report))
    }

    fn open(&self, entry: &Entry) -> Result<Box<dyn FileBytes>> {
        Ok(Box::new(LocalFile::open(&self.path_of(entry))?))
    }

    fn local_path(&self, entry: &Entry) -> Option<PathBuf> {
        Some(self.path_of(entry))
    }
}

impl Disk {
    fn path_of(&self, entry: &Entry) -> PathBuf {
        self.0.folder.join(if entry.handle.is_empty() { entry.name.as_ref() } else { OsStr::from_bytes(&entry.handle) })
    }

    /// Reports the files that these parts of a glob match below `name`. The `glob` crate's own walk passes over a file
    /// whose name is not UTF-8, or panics.
    fn walk(&self, name: &Path, parts: &[&str], report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        let Some((&part, rest)) = parts.split_first() else { return self.add(name, report) };
        if !part.contains(GLOB_MARKS) {
            return self.walk(&name.join(part), rest, report);
        }
        let is_any_depth = part == "**";
        if is_any_depth {
            self.walk(name, if rest.is_empty() { &["*"] } else { rest }, report)?;
        }
        let pattern = Pattern::new(if is_any_depth { "*" } else { part }).map_err(|error| bad_glob(&error))?;
        let children = match fs::read_dir(self.0.folder.join(name).join(".")) {
            Err(error) if is_absence(&error) => return Ok(()),
            children => children.map_err(|error| cannot_list(name, &error))?,
        };
        for child in children {
            let child = child.map_err(|error| cannot_list(name, &error))?;
            let may_enter = !is_any_depth || child.file_type().is_ok_and(|kind| kind.is_dir());
            if may_enter && pattern.matches_with(&child.file_name().to_string_lossy(), AS_A_SHELL) {
                self.walk(&name.join(child.file_name()), if is_any_depth { parts } else { rest }, report)?;
            }
        }
        Ok(())
    }

    fn add(&self, name: &Path, report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        let path = self.0.folder.join(name);
        match fs::metadata(&path) {
            Ok(_) if self.0.glob.is_some() && spool::is_temporary(name) => Ok(()),
            Ok(metadata) if metadata.is_file() => {
                // Only a name that is not UTF-8 needs its bytes kept.
                let handle = if name.to_str().is_some() { &[] } else { name.as_os_str().as_bytes() };
                report(Found { name: &name.to_string_lossy(), size: metadata.len(), handle })
            }
            Ok(metadata) if metadata.is_dir() && self.0.glob.is_some() => Ok(()),
            Ok(_) => Err(Fault::new(Reason::InputUnreadable, format!("{} is not a regular file", name.display()))
                .with_remedy("For the files in a folder, use a glob such as folder/*.csv")),
            // A link to nothing is a file that was meant to be read.
            Err(error) if is_absence(&error) && !path.is_symlink() => Ok(()),
            Err(error) => Err(cannot_list(name, &error)),
        }
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn cannot_list(path: &Path, error: &io::Error) -> Fault {
    Fault::new(Reason::InputUnreadable, format!("{} cannot be read: {error}", path.display()))
}
