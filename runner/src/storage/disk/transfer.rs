//! Moves a file so that a crash at any point loses nothing, and so that nothing is replaced.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    os::unix::fs::MetadataExt,
    path::Path,
};

use super::folder::{create_folder, folder_of, rename_to_new, sync_folder};
use crate::{failpoint::failpoint, storage::Stamp};

impl Stamp {
    /// `None` if there is nothing at the path.
    pub(crate) fn of(path: &Path) -> io::Result<Option<Self>> {
        match fs::metadata(path) {
            Ok(file) => Ok(Some(Self { size: file.len(), modified: (file.mtime(), file.mtime_nsec()) })),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// Whether anything has this name, if only a link to nothing.
pub(crate) fn is_taken(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok()
}

/// Gives a file a name that is free. Across file systems it is copied, under a hidden name that has `key` in it.
pub(crate) fn move_file(from: &Path, to: &Path, key: &str) -> io::Result<()> {
    create_folder(folder_of(to))?;
    match rename_to_new(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let (partial, before) = (to.with_file_name(format!(".tranche-{key}")), Stamp::of(from)?);
            // A copy that a crash left may be read-only, or a second name of the file that was moved before.
            let _ = fs::remove_file(&partial);
            fs::copy(from, &partial)?;
            let copy = File::open(&partial)?;
            copy.set_modified(fs::metadata(from)?.modified()?).and_then(|()| copy.sync_all())?;
            if Stamp::of(from)? != before {
                return fs::remove_file(&partial).and(Err(io::Error::other("a file changed while it was copied")));
            }
            failpoint("after-copy");
            rename_to_new(&partial, to)?;
            remove_original(from, to)
        }
        result => result,
    }
}

/// Ends a move whose copy is in place.
pub(crate) fn remove_original(from: &Path, to: &Path) -> io::Result<()> {
    sync_folder(folder_of(to))?;
    failpoint("before-unlink");
    fs::remove_file(from)
}

/// Makes a move durable.
pub(crate) fn sync_move(from: &Path, to: &Path) -> io::Result<()> {
    sync_folder(folder_of(to))?;
    sync_folder(folder_of(from))
}

/// Whether `copy` holds the same bytes, and will still do so once `original` is removed.
pub(crate) fn is_copy(original: &Path, copy: &Path) -> io::Result<bool> {
    let is_same_entry = |a: &Path, b: &Path| {
        let folder = |path: &Path| fs::metadata(path.with_file_name("")).map(|folder| (folder.dev(), folder.ino()));
        Ok::<_, io::Error>(a.file_name() == b.file_name() && folder(a)? == folder(b)?)
    };
    if !fs::symlink_metadata(copy)?.is_file() || is_same_entry(original, copy)? {
        return Ok(false);
    }
    let (mut a, mut b) = (BufReader::new(File::open(original)?), BufReader::new(File::open(copy)?));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}
