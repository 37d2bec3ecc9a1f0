//! Which of an archive's entries are read, and the list of them.

use std::ops::Range;

use glob::Pattern;
use tranche_model::{Fault, Reason, Result};

use super::{
    Kind,
    scratch::{Part, Scratch},
};
use crate::storage::{Change, FileBytes, Stream, location::AS_A_SHELL};

/// These keep the list of entries within the memory budget.
const MAX_ENTRIES: usize = 100_000;
const MAX_NAME_BYTES: usize = 8 << 20;

/// A reader's `entries`.
#[derive(Clone)]
pub(super) struct Selection {
    glob: Pattern,
    /// The glob up to each of its slashes, where an archive within the archive may end.
    folders: Vec<Pattern>,
}

/// What is wanted of one entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    All,
    /// Those of its own entries that are picked, if it is an archive.
    Picked,
}

impl Selection {
    pub(super) fn new(glob: &str) -> Result<Self> {
        let glob = glob.trim_start_matches("./");
        let invalid = |error: glob::PatternError| format!("`entries` is not a valid glob: {}", error.msg);
        let folders = glob.match_indices('/').filter_map(|(slash, _)| Pattern::new(&glob[..slash]).ok()).collect();
        Ok(Self { glob: Pattern::new(glob).map_err(|error| Fault::invalid_spec(invalid(error)))?, folders })
    }

    pub(super) fn as_str(&self) -> &str {
        self.glob.as_str()
    }

    pub(super) fn wants(&self, path: &str) -> Option<Wanted> {
        let name = if self.folders.is_empty() { path.rsplit('/').next().unwrap_or(path) } else { path };
        if self.glob.matches_with(name, AS_A_SHELL) {
            return Some(Wanted::All);
        }
        let leads_into_it = self.folders.iter().any(|folder| folder.matches_with(path, AS_A_SHELL));
        (leads_into_it && is_named_as_archive(path)).then_some(Wanted::Picked)
    }
}

fn is_named_as_archive(name: &str) -> bool {
    Kind::named(name).is_some_and(|(kind, inner)| matches!(kind, Kind::Zip | Kind::Tar) || is_named_as_archive(&inner))
}

/// What macOS adds to the archives that it makes.
pub(super) fn is_clutter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with("._") || name == ".DS_Store" || path.split('/').any(|part| part == "__MACOSX")
}

pub(super) fn check_count(count: usize) -> Result<()> {
    if count > MAX_ENTRIES { Err(too_many(format!("has more than {MAX_ENTRIES} entries"))) } else { Ok(()) }
}

fn too_many(cause: String) -> Fault {
    Fault::new(Reason::LimitExceeded, cause).with_remedy("Have it sent as several archives")
}

/// The entries that are to be read, unpacked and checked. Those of an archive within it are named below that.
pub(crate) struct Archive {
    scratch: Scratch,
    pub(super) version: Option<String>,
    names: String,
    entries: Vec<Slot>,
    /// The first entry that `entries` did not pick.
    pub left_out: Option<String>,
}

struct Slot {
    name: Range<u32>,
    content: Range<u64>,
}

impl Archive {
    pub(super) fn new(scratch: Scratch) -> Self {
        Self { scratch, version: None, names: String::new(), entries: Vec::new(), left_out: None }
    }

    pub(super) fn push(&mut self, name: &str, content: Part) -> Result<()> {
        let start = self.names.len();
        if start + name.len() > MAX_NAME_BYTES {
            return Err(too_many(format!("has more than {} MiB of names", MAX_NAME_BYTES >> 20)));
        }
        self.names.push_str(name);
        self.entries.push(Slot { name: start as u32..self.names.len() as u32, content: content.range });
        Ok(())
    }

    pub(super) fn sort(&mut self) -> Result<()> {
        self.entries.sort_unstable_by_key(|entry| entry.name(&self.names));
        let Some(second) = (1..self.len()).find(|&index| self.name(index) == self.name(index - 1)) else {
            return Ok(());
        };
        Err(Fault::malformed(format!("has two entries named {}", self.name(second)))
            .with_remedy("Have it packed again, with only the one that counts"))
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn name(&self, index: usize) -> &str {
        self.entries[index].name(&self.names)
    }

    /// Text that is the same in a later execution only if the entries are.
    pub(crate) fn version(&self) -> Option<String> {
        self.version.clone()
    }

    pub(crate) fn open(&self, index: usize) -> Box<dyn FileBytes> {
        Box::new(Unpacked { part: self.scratch.part(self.entries[index].content.clone()), version: self.version() })
    }
}

impl Slot {
    fn name<'a>(&self, names: &'a str) -> &'a str {
        &names[self.name.start as usize..self.name.end as usize]
    }
}

/// A copy, which stays as it was checked whatever becomes of the stored file.
struct Unpacked {
    part: Part,
    version: Option<String>,
}

impl FileBytes for Unpacked {
    fn size(&self) -> u64 {
        self.part.len()
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        Ok(Box::new(self.part.starting_at(offset)))
    }

    fn change(&mut self) -> Result<Change> {
        Ok(Change::None)
    }
}
