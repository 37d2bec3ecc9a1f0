//! The temporary file that output grows in, and its rename.
//!
//! A runner that was given up for dead may wake at any point in here. So a writer appends only to a file that it made
//! itself, copies no more of an earlier one than was committed, and removes only files that are older than its own.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use crc_fast::{CrcAlgorithm, Digest};
use serde::{Deserialize, Serialize};
use tranche_model::{Fault, Reason, Result};

use super::folder::{create_folder, folder_of, rename_to_new, sync_folder};
use crate::{background, failpoint::failpoint};

const PREFIX: &str = ".tranche-";
const SUFFIX: &str = ".part";

/// The execution, and how many spools its process had opened before. Later spools have greater ones.
type Generation = (u32, u32);

/// Whether a file is output that is not complete, which nothing should pick up.
pub(crate) fn is_temporary(path: &Path) -> bool {
    path.file_name().and_then(OsStr::to_str).is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// Where the output is to appear.
pub(crate) struct Target {
    /// What messages call it.
    pub name: String,
    pub path: PathBuf,
    /// Tells this writer's temporary files from those of other writers and instances.
    pub id: String,
    pub attempt: u32,
    pub may_overwrite: bool,
}

/// The start of a temporary file, which has been synced.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Durable {
    generation: Generation,
    length: u64,
    checksum: u64,
}

/// Counts and hashes what passes through it.
struct Checksummed<W> {
    out: W,
    digest: Digest,
}

impl<W: Write> Checksummed<W> {
    fn new(out: W) -> Self {
        Self { out, digest: Digest::new(CrcAlgorithm::Crc64Nvme) }
    }

    /// Copies the durable part of a file, and says whether it is as it was written.
    fn copy(&mut self, from: File, part: &Durable) -> io::Result<bool> {
        let length = io::copy(&mut io::BufReader::with_capacity(1 << 20, from.take(part.length)), self)?;
        Ok(length == part.length && self.digest.finalize() == part.checksum)
    }
}

impl<W: Write> Write for Checksummed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        background::check_cancelled().map_err(io::Error::other)?;
        self.out.write(bytes).inspect(|&count| self.digest.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

pub(crate) struct Spool {
    target: Arc<Target>,
    generation: Generation,
    file: Checksummed<File>,
    /// Whether a checkpoint may name this file. Until then it is removed when the spool is dropped.
    may_be_committed: bool,
}

impl Spool {
    /// Makes a new temporary file that holds what has been committed.
    pub(crate) fn open(target: Arc<Target>, committed: Option<&Durable>) -> Result<Self> {
        static OPENED: AtomicU32 = AtomicU32::new(0);
        if target.path.is_dir() || (!target.may_overwrite && target.path.symlink_metadata().is_ok()) {
            return Err(target.taken());
        }
        let generation = (target.attempt, OPENED.fetch_add(1, Ordering::Relaxed));
        let failed = |error| target.failed(error);
        create_folder(target.folder()).map_err(failed)?;
        target.remove_leftovers(generation, committed.map(|part| part.generation));
        let file = Checksummed::new(File::create_new(target.temporary(generation)).map_err(failed)?);
        let mut spool = Self { target: Arc::clone(&target), generation, file, may_be_committed: false };
        if let Some(part) = committed {
            failpoint("before-spool-copy");
            let is_intact = match File::open(target.temporary(part.generation)) {
                Err(error) if error.kind() == ErrorKind::NotFound => false,
                earlier => earlier.and_then(|earlier| spool.file.copy(earlier, part)).map_err(failed)?,
            };
            if !is_intact {
                return Err(target.lost(part));
            }
        }
        Ok(spool)
    }

    /// Appends what `write` writes, and makes the file durable.
    pub(crate) fn append(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Durable> {
        let failed = |error| self.target.failed(error);
        write(&mut self.file).map_err(failed)?;
        failpoint("before-sync");
        self.file.out.sync_data().map_err(failed)?;
        if !self.may_be_committed {
            sync_folder(self.target.folder()).map_err(failed)?;
        }
        self.may_be_committed = true;
        failpoint("after-sync");
        let digest = &self.file.digest;
        Ok(Durable { generation: self.generation, length: digest.get_amount(), checksum: digest.finalize() })
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if !self.may_be_committed {
            let _ = fs::remove_file(self.target.temporary(self.generation));
        }
    }
}

impl Target {
    /// Gives a complete file its name. It is safe to repeat, and for two runners to do at once.
    pub(crate) fn publish(&self, file: &Durable) -> Result<()> {
        let temporary = self.temporary(file.generation);
        failpoint("before-rename");
        let renamed = match fs::metadata(&temporary) {
            Ok(found) if found.len() != file.length => return Err(self.lost(file)),
            found => found.and_then(|_| self.rename(&temporary)),
        };
        match renamed {
            Ok(()) => {}
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                return Err(self.failed(error));
            }
            Err(_) if self.holds(file) => {}
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Err(self.taken()),
            Err(_) => return Err(self.lost(file)),
        }
        failpoint("after-rename");
        sync_folder(self.folder()).map_err(|error| self.failed(error))?;
        self.remove_leftovers((self.attempt, u32::MAX), None);
        Ok(())
    }

    fn rename(&self, temporary: &Path) -> io::Result<()> {
        if self.may_overwrite { fs::rename(temporary, &self.path) } else { rename_to_new(temporary, &self.path) }
    }

    fn holds(&self, file: &Durable) -> bool {
        let compare =
            |found: File| Ok(found.metadata()?.len() == file.length && Checksummed::new(io::sink()).copy(found, file)?);
        File::open(&self.path).and_then(compare).unwrap_or(false)
    }

    /// A leftover that stays does no harm, so errors are ignored.
    fn remove_leftovers(&self, before: Generation, except: Option<Generation>) {
        let prefix = format!("{PREFIX}{}-", self.id);
        let generation = |name: &OsStr| {
            let (attempt, opened) = name.to_str()?.strip_prefix(&prefix)?.strip_suffix(SUFFIX)?.split_once('-')?;
            Some((attempt.parse().ok()?, opened.parse().ok()?))
        };
        for entry in fs::read_dir(self.folder()).into_iter().flatten().flatten() {
            if generation(&entry.file_name()).is_some_and(|found| found < before && Some(found) != except) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn folder(&self) -> &Path {
        folder_of(&self.path)
    }

    fn temporary_name(&self, (attempt, opened): Generation) -> String {
        format!("{PREFIX}{}-{attempt}-{opened}{SUFFIX}", self.id)
    }

    fn temporary(&self, generation: Generation) -> PathBuf {
        self.folder().join(self.temporary_name(generation))
    }

    fn failed(&self, error: io::Error) -> Fault {
        let remedy = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => "Make room, and restart",
            _ => "Check that its folder is on a volume that the runner may write to, and restart",
        };
        Fault::new(Reason::OutputFailed, format!("cannot write {}: {error}", self.name)).with_remedy(remedy)
    }

    fn taken(&self) -> Fault {
        Fault::new(Reason::OutputFailed, format!("{} exists already", self.name))
            .with_remedy("Move it away or give the writer `overwrite: true`, and restart")
    }

    fn lost(&self, part: &Durable) -> Fault {
        let name = self.temporary_name(part.generation);
        let cause = format!("the {} bytes committed to {} were in {name}", part.length, self.name);
        Fault::new(Reason::TargetChanged, format!("{cause}, which is missing, short or changed"))
            .with_remedy("Restore it and restart, or raise `run`. Output needs a volume that outlasts the pod")
    }
}
