//! Takes a file's layers off, one after another, each to its end before the next is begun.

use std::io::Read;

use tranche_model::{Fault, Reason, Result};

use super::{
    Kind, Layers,
    archives::{self, Extract},
    entries::{Archive, Wanted, check_count, is_clutter},
    kind::HEAD_BYTES,
    pgp::{self, Protection},
    scratch::{Part, Scratch},
};
use crate::{
    background,
    storage::{Stream, unreadable},
};

const MAX_DEPTH: usize = 8;

pub(super) struct Unpacker<'a> {
    layers: &'a Layers,
    scratch: Scratch,
    /// How many entries have been seen, wanted or not.
    count: usize,
    pub found: Archive,
    /// If not, one entry is found, which has no name.
    pub is_archive: bool,
}

/// Where in the stored file some bytes are.
#[derive(Clone, Copy)]
pub(super) struct Within<'a> {
    /// The entry, which is empty outside any archive.
    path: &'a str,
    /// How many layers have been taken off.
    depth: usize,
    wanted: Wanted,
    protection: Protection,
}

impl Within<'_> {
    pub(super) fn at_depth(depth: usize) -> Self {
        Self { path: "", depth, wanted: Wanted::Picked, protection: Protection::default() }
    }
}

/// A fault, and the entry that it is of.
pub(super) struct Failure {
    pub path: String,
    pub fault: Fault,
}

impl<'a> Unpacker<'a> {
    pub(super) fn new(layers: &'a Layers, stored_size: u64) -> Self {
        let scratch = Scratch::new(stored_size, layers.decryption.is_some());
        Self { layers, found: Archive::new(scratch.clone()), scratch, count: 0, is_archive: false }
    }

    /// Unpacks a stream that is of this kind.
    pub(super) fn stream(&mut self, kind: Kind, mut stream: Stream, mut within: Within<'_>) -> Result<(), Failure> {
        let path = within.path;
        let failure = |fault| Failure { path: path.to_owned(), fault };
        let inner = match kind {
            Kind::Zip | Kind::Tar => {
                let archive = self.scratch.append(&mut stream).map_err(failure)?;
                return self.archive(kind, &archive, within);
            }
            Kind::Compressed(compression) => {
                compression.decompress(stream).and_then(|mut stream| self.scratch.append(&mut stream))
            }
            Kind::Pgp { is_armored } => match &self.layers.decryption {
                Some(decryption) => decryption.open(stream, is_armored, &mut within.protection, &self.scratch),
                None => Err(pgp::needs_decrypt()),
            },
            Kind::Unsupported(name) => Err(Fault::malformed(format!("is packed with {name}, which is not supported"))
                .with_remedy("Have it sent as gzip, zstd, ZIP or tar, or unpack it in a `command` step")),
        };
        self.part(inner.map_err(failure)?, "", Within { depth: within.depth + 1, ..within })
    }

    /// Unpacks bytes of any kind. `name` is what they are called, if anything.
    fn part(&mut self, part: Part, name: &str, within: Within<'_>) -> Result<(), Failure> {
        let failure = |fault| Failure { path: within.path.to_owned(), fault };
        let mut head = Vec::with_capacity(HEAD_BYTES as usize);
        part.clone().take(HEAD_BYTES).read_to_end(&mut head).map_err(unreadable).map_err(failure)?;
        match Kind::of_file(name, &head) {
            None => self.content(part, within),
            Some(_) if within.depth == MAX_DEPTH => Err(failure(
                Fault::new(Reason::LimitExceeded, format!("has more than {MAX_DEPTH} layers, one inside another"))
                    .with_remedy("Have it packed fewer times"),
            )),
            Some(kind @ (Kind::Zip | Kind::Tar)) => self.archive(kind, &part, within),
            Some(kind) => self.stream(kind, Box::new(part), within),
        }
    }

    /// Keeps bytes that have no further layer.
    fn content(&mut self, part: Part, within: Within<'_>) -> Result<(), Failure> {
        if self.is_archive && within.wanted == Wanted::Picked {
            return Ok(());
        }
        (self.layers.check_protection(within.protection))
            .and_then(|()| self.found.push(within.path, part))
            .map_err(|fault| Failure { path: within.path.to_owned(), fault })
    }

    fn archive(&mut self, kind: Kind, archive: &Part, within: Within<'_>) -> Result<(), Failure> {
        if kind == Kind::Zip && archives::is_document(archive) {
            return self.content(archive.clone(), within);
        }
        self.is_archive = true;
        let (scratch, mut failed_entry) = (self.scratch.clone(), None);
        let mut visit = |name: &str, extract: Option<Extract<'_>>| {
            self.count += 1;
            check_count(self.count)?;
            background::check_cancelled()?;
            let Some(extract) = extract.filter(|_| !is_clutter(name)) else { return Ok(()) };
            self.entry(name, extract, within).map_err(|Failure { path, fault }| {
                failed_entry = Some(path);
                fault
            })
        };
        let visited = match kind {
            Kind::Zip => archives::visit_zip(archive, &scratch, &mut visit),
            _ => archives::visit_tar(archive, &mut visit),
        };
        visited.map_err(|fault| Failure { path: failed_entry.unwrap_or_else(|| within.path.to_owned()), fault })
    }

    fn entry(&mut self, name: &str, extract: Extract<'_>, archive: Within<'_>) -> Result<(), Failure> {
        let parts = archive.path.split('/').chain(name.split('/')).filter(|part| !matches!(*part, "" | "."));
        let path = parts.collect::<Vec<_>>().join("/");
        let wanted = match &self.layers.selection {
            Some(selection) if archive.wanted == Wanted::Picked => selection.wants(&path),
            _ => Some(Wanted::All),
        };
        let Some(wanted) = wanted else {
            self.found.left_out.get_or_insert(path);
            return Ok(());
        };
        let content = extract().map_err(|fault| Failure { path: path.clone(), fault })?;
        self.part(content, name, Within { path: &path, depth: archive.depth + 1, wanted, ..archive })
    }
}
