//! A file on a mounted file system.

use std::{
    fs::{self, File, Metadata},
    io::{self, Read},
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use tranche_model::Result;

use crate::storage::{Change, FileBytes, FileState, Stamp, Stream, changed_while_read, state, unreadable};

pub(super) struct LocalFile {
    path: PathBuf,
    file: Arc<File>,
    opened: Metadata,
    is_settled: bool,
}

impl LocalFile {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let opened = file.metadata()?;
        Ok(Self { path: path.to_owned(), file: Arc::new(file), is_settled: is_settled(&opened), opened })
    }
}

impl FileBytes for LocalFile {
    fn size(&self) -> u64 {
        self.opened.len()
    }

    fn version(&self) -> Option<String> {
        let (inode, size, seconds, nanoseconds) = content_stamp(&self.opened);
        let changed = (self.opened.ctime(), self.opened.ctime_nsec());
        self.is_settled.then(|| format!("{inode} {size} {seconds}.{nanoseconds} {}.{}", changed.0, changed.1))
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        Ok(Box::new(Cursor { file: Arc::clone(&self.file), offset }))
    }

    fn change(&mut self) -> Result<Change> {
        let now = fs::metadata(&self.path).map_err(gone_or_unreadable)?;
        if content_stamp(&now) != content_stamp(&self.opened) {
            return Ok(Change::Certain);
        }
        let is_same = (now.ctime(), now.ctime_nsec()) == (self.opened.ctime(), self.opened.ctime_nsec());
        if is_same {
            return Ok(Change::None);
        }
        // A new owner or mode looks the same as an edit whose time was put back.
        (self.is_settled, self.opened) = (is_settled(&now), now);
        Ok(Change::Possible)
    }
}

fn content_stamp(metadata: &Metadata) -> (u64, u64, i64, i64) {
    (metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// Whether the file system's clock has ticked since the last change, so that the next change will show in the times.
fn is_settled(metadata: &Metadata) -> bool {
    let changed = UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
    SystemTime::now() > changed + tick(metadata)
}

fn tick(metadata: &Metadata) -> Duration {
    Duration::from_millis(if metadata.ctime_nsec() == 0 { 2000 } else { 10 })
}

pub(super) fn state_of(metadata: &Metadata) -> FileState {
    let changed = state::time(metadata.ctime(), metadata.ctime_nsec());
    FileState {
        tag: Some(format!("{} {changed}", metadata.ino())),
        changed: Some(changed),
        tick: tick(metadata),
        ..Stamp { size: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }.into()
    }
}

pub(super) fn gone_or_unreadable(error: io::Error) -> tranche_model::Fault {
    if error.kind() == io::ErrorKind::NotFound { changed_while_read() } else { unreadable(error) }
}

/// Several of these can read one open file, each at its own place.
struct Cursor {
    file: Arc<File>,
    offset: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read_at(buffer, self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}
