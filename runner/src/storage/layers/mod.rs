//! The layers between a file's stored bytes and its content: gzip, zstd, ZIP, tar and PGP.
//!
//! A plain or a merely compressed file is `streamed` from where it is. All else is taken apart by `unpack` into a
//! `scratch` file, and has passed every check before any of it is read. `packing` writes the same layers.

mod allowance;
mod archives;
mod compression;
mod copy;
mod entries;
mod kind;
mod packing;
mod pgp;
mod scratch;
mod streamed;
mod unpack;

use std::io::{self, Read};

use tranche_crds::Decrypt;
use tranche_model::{Fault, Reason, Result};

pub(crate) use self::{
    compression::Compression,
    copy::seekable,
    entries::Archive,
    kind::plain_name,
    packing::Packing,
    scratch::{Part, Scratch},
};
use self::{
    entries::Selection,
    kind::{HEAD_BYTES, Kind},
    pgp::{Decryption, Protection},
    streamed::Streamed,
    unpack::{Failure, Unpacker, Within},
};
use super::{Change, FileBytes, changed_while_read, unreadable};
use crate::{background, secrets::Secrets};

const BLOCK_BYTES: usize = 64 << 10;

/// How a reader opens its files. The default reads all entries, and decrypts nothing.
#[derive(Default)]
pub(crate) struct Layers {
    selection: Option<Selection>,
    decryption: Option<Decryption>,
}

/// What a stored file holds.
pub(crate) enum Payload {
    File(Box<dyn FileBytes>),
    Archive(Archive),
}

/// When a merely compressed file is checked, which takes a pass of its own. All others are checked as they are unpacked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Check {
    First,
    AsItIsRead,
}

impl Layers {
    /// `entries` is a glob. No key is read before a message needs it.
    pub(crate) fn new(entries: Option<&str>, decrypt: Option<&Decrypt>, secrets: &Secrets) -> Result<Self> {
        Ok(Self {
            selection: entries.map(Selection::new).transpose()?,
            decryption: decrypt.map(|decrypt| Decryption::new(decrypt, secrets)),
        })
    }

    /// Whether a file is known to have the content that it had at this version. It reads nothing.
    pub(crate) fn is_at(&self, stored: &dyn FileBytes, version: Option<&str>) -> bool {
        self.versions(stored).any(|own| Some(own.as_str()) == version)
    }

    /// The version of the file's content if that is one file, and then if it is an archive.
    pub(crate) fn versions(&self, stored: &dyn FileBytes) -> impl Iterator<Item = String> + use<> {
        let glob = self.selection.as_ref().map_or("", Selection::as_str);
        stored.version().map(|version| [version.clone(), format!("{version} entries {glob}")]).into_iter().flatten()
    }

    /// The file, if it has no layer. Its faults do not name it.
    pub(crate) fn open_if_plain(&self, name: &str, stored: Box<dyn FileBytes>) -> Result<Option<Box<dyn FileBytes>>> {
        let mut file = Streamed::new(stored);
        let is_plain = self.decryption.is_none() && Kind::of_file(name, &file.peek(HEAD_BYTES)?).is_none();
        Ok(is_plain.then(|| Box::new(file) as _))
    }

    /// Its faults name the file, and the entry.
    pub(crate) fn open(&self, name: &str, stored: Box<dyn FileBytes>, check: Check) -> Result<Payload> {
        let mut file = Streamed::new(stored);
        let of_file = |fault| Failure { path: String::new(), fault };
        let opened = match self.streamable(name, &mut file, check) {
            Ok(None) => return Ok(Payload::File(Box::new(file))),
            Ok(Some((kind, depth))) => self.unpack(&mut file, kind, depth),
            Err(fault) => Err(of_file(fault)),
        };
        opened.map_err(|Failure { path, fault }| {
            // A file that is still being written looks damaged.
            let is_damage = fault.reason == Reason::InputUnreadable && fault.class.is_none();
            match is_damage && matches!(file.change(), Ok(Change::Certain)) {
                true => changed_while_read().at(name),
                false => fault.at(entry_name(name, &path)),
            }
        })
    }

    /// Makes a plain or a merely compressed file ready to be read. Of any other, it returns the next layer and its depth.
    fn streamable(&self, name: &str, file: &mut Streamed, check: Check) -> Result<Option<(Kind, usize)>> {
        let mut next = Kind::of_file(name, &file.peek(HEAD_BYTES)?).map(|kind| (kind, 0));
        if let Some((Kind::Compressed(compression), _)) = next {
            file.decompress(compression)?;
            next = Kind::of(&file.peek(HEAD_BYTES)?).map(|kind| (kind, 1));
        }
        if next.is_none() {
            self.check_protection(Protection::default())?;
            if check == Check::First {
                file.check()?;
            }
        }
        Ok(next)
    }

    fn unpack(&self, file: &mut Streamed, kind: Kind, depth: usize) -> Result<Payload, Failure> {
        let of_file = |fault| Failure { path: String::new(), fault };
        let mut unpacker = Unpacker::new(self, file.size());
        let stream = Explained(file.read_from(0).map_err(of_file)?, unreadable);
        unpacker.stream(kind, Box::new(stream), Within::at_depth(depth))?;
        let Unpacker { mut found, is_archive, .. } = unpacker;
        found.sort().map_err(of_file)?;
        found.version = match file.change().map_err(of_file)? {
            Change::None => self.versions(&*file.stored).nth(is_archive.into()),
            Change::Possible => None,
            Change::Certain => return Err(of_file(changed_while_read())),
        };
        Ok(if is_archive { Payload::Archive(found) } else { Payload::File(found.open(0)) })
    }

    fn check_protection(&self, protection: Protection) -> Result<()> {
        self.decryption.as_ref().map_or(Ok(()), |decryption| decryption.check(protection))
    }
}

/// What messages, skips and expressions call an archive's entry.
pub(crate) fn entry_name(archive: &str, entry: &str) -> String {
    if entry.is_empty() { archive.to_owned() } else { format!("{archive}/{entry}") }
}

/// The fault for an error of a layer's library, unless that holds the fault of what lies under the layer. The library's
/// words are left out, since they may quote the content.
fn damaged(kind: Kind, error: io::Error) -> Fault {
    error.downcast().unwrap_or_else(|_| {
        let cause = format!("cannot be read: the {} is cut off, altered or damaged", kind.name());
        Fault::malformed(cause).with_remedy("Get the whole file again, in binary mode, and restart")
    })
}

/// Puts a fault in each error of a stream, so that the layers around it do not take the error for their own.
struct Explained<R, F>(R, F);

impl<R: Read, F: Fn(io::Error) -> Fault> Read for Explained<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::Interrupted => error,
            _ => io::Error::other(self.1(error)),
        })
    }
}

/// Reads a stream to its end, unless the step is cancelled first.
pub(crate) fn for_each_block(stream: &mut dyn Read, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut block = Vec::with_capacity(BLOCK_BYTES);
    loop {
        background::check_cancelled()?;
        block.clear();
        let count = (&mut *stream).take(BLOCK_BYTES as u64).read_to_end(&mut block).map_err(unreadable)?;
        take(&block)?;
        if count < BLOCK_BYTES {
            return Ok(());
        }
    }
}
