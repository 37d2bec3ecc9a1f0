//! The temporary file that output grows in.
//!
//! A runner that was given up for dead may wake at any point in here. So a writer appends only to a file that it made
//! itself, copies no more of an earlier one than was committed, and removes only files that are older than its own.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use serde::{Deserialize, Serialize};
use tranche_model::{Fault, Reason, Result};

use super::folder::{create_folder, sync_folder};
use crate::{
    failpoint::failpoint,
    storage::{
        Checksummed, Content,
        cipher::{Ciphered, Key},
        unwritable,
    },
};

const PREFIX: &str = ".tranche-";
const SUFFIX: &str = ".part";

/// The execution, and how many temporary files its process had named before. Later files have greater ones.
type Generation = (u32, u32);

/// Whether a file is output that is not complete, which nothing should pick up.
pub(crate) fn is_temporary(path: &Path) -> bool {
    path.file_name().and_then(OsStr::to_str).is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
}

/// A name for a temporary file that no runner has used or will use.
pub(crate) fn new_temporary_name(id: &str, attempt: u32) -> String {
    temporary_name(id, next_generation(attempt))
}

fn next_generation(attempt: u32) -> Generation {
    static NAMED: AtomicU32 = AtomicU32::new(0);
    (attempt, NAMED.fetch_add(1, Ordering::Relaxed))
}

fn temporary_name(id: &str, (attempt, named): Generation) -> String {
    format!("{PREFIX}{id}-{attempt}-{named}{SUFFIX}")
}

/// The temporary files of one writer.
pub(crate) struct SpoolFiles {
    /// What messages call the output.
    pub label: String,
    pub folder: PathBuf,
    /// Tells this writer's temporary files from those of other writers and instances.
    pub id: String,
    pub attempt: u32,
    /// Whether other users of the machine must not read them.
    pub is_private: bool,
    pub is_encrypted: bool,
}

/// The start of a temporary file, which has been synced.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Durable {
    generation: Generation,
    #[serde(flatten)]
    pub content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<Key>,
}

pub(crate) struct Spool {
    files: Arc<SpoolFiles>,
    generation: Generation,
    key: Option<Key>,
    file: Checksummed<Ciphered<File>>,
    /// Whether a checkpoint may name this file. Until then it is removed when the spool is dropped.
    may_be_committed: bool,
}

impl Spool {
    /// Makes a new temporary file that holds what has been committed.
    pub(crate) fn open(files: Arc<SpoolFiles>, committed: Option<&Durable>) -> Result<Self> {
        let (generation, key) = (next_generation(files.attempt), files.is_encrypted.then(Key::random));
        let failed = |error| files.failed(error);
        create_folder(&files.folder).map_err(failed)?;
        files.remove_leftovers(generation, committed.map(|part| part.generation));
        let mode = if files.is_private { 0o600 } else { 0o666 };
        let file = File::options().write(true).create_new(true).mode(mode).open(files.path_of(generation));
        let file = Checksummed::new(Ciphered::new(file.map_err(failed)?, key.as_ref()));
        let mut spool = Self { files: Arc::clone(&files), generation, key, file, may_be_committed: false };
        if let Some(part) = committed {
            failpoint("before-spool-copy");
            files.copy(part, &mut spool.file)?;
        }
        Ok(spool)
    }

    /// Appends what `write` writes, and makes the file durable.
    pub(crate) fn append(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Durable> {
        let failed = |error| self.files.failed(error);
        write(&mut self.file).map_err(failed)?;
        failpoint("before-sync");
        self.file.out.file.sync_data().map_err(failed)?;
        if !self.may_be_committed {
            sync_folder(&self.files.folder).map_err(failed)?;
        }
        self.may_be_committed = true;
        failpoint("after-sync");
        Ok(Durable { generation: self.generation, content: self.file.content(), key: self.key.clone() })
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if !self.may_be_committed {
            let _ = fs::remove_file(self.files.path_of(self.generation));
        }
    }
}

impl SpoolFiles {
    pub(crate) fn path(&self, part: &Durable) -> PathBuf {
        self.path_of(part.generation)
    }

    /// Opens the file that starts with `part`.
    pub(crate) fn read(&self, part: &Durable) -> Result<Ciphered<File>> {
        match File::open(self.path(part)) {
            Ok(file) => Ok(Ciphered::new(file, part.key.as_ref())),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(self.lost(part)),
            Err(error) => Err(self.failed(error)),
        }
    }

    /// Fails unless a complete file is as it was written, with nothing added.
    pub(crate) fn verify(&self, whole: &Durable) -> Result<()> {
        let found = Content::copy(self.read(whole)?, io::sink()).map_err(|error| self.failed(error))?;
        if found == whole.content { Ok(()) } else { Err(self.lost(whole)) }
    }

    fn copy(&self, part: &Durable, to: impl Write) -> Result<()> {
        let copied = Content::copy(self.read(part)?.take(part.content.length), to);
        if copied.map_err(|error| self.failed(error))? == part.content { Ok(()) } else { Err(self.lost(part)) }
    }

    /// Removes the files of this execution and of those before it.
    pub(crate) fn remove(&self) {
        self.remove_leftovers((self.attempt, u32::MAX), None);
    }

    /// A leftover that stays does no harm, so errors are ignored.
    fn remove_leftovers(&self, before: Generation, except: Option<Generation>) {
        let prefix = format!("{PREFIX}{}-", self.id);
        let generation = |name: &OsStr| {
            let (attempt, named) = name.to_str()?.strip_prefix(&prefix)?.strip_suffix(SUFFIX)?.split_once('-')?;
            Some((attempt.parse().ok()?, named.parse().ok()?))
        };
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            if generation(&entry.file_name()).is_some_and(|found| found < before && Some(found) != except) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    fn path_of(&self, generation: Generation) -> PathBuf {
        self.folder.join(temporary_name(&self.id, generation))
    }

    fn failed(&self, error: io::Error) -> Fault {
        unwritable(error).at(format!("{}, in the folder {}", self.label, self.folder.display()))
    }

    fn lost(&self, part: &Durable) -> Fault {
        let name = temporary_name(&self.id, part.generation);
        let cause = format!("the {} bytes committed to {} were in {name}", part.content.length, self.label);
        Fault::new(Reason::TargetChanged, format!("{cause}, which is missing, short or changed"))
            .with_remedy("Restore it and restart, or raise `run`. Output needs a volume that outlasts the pod")
    }
}
