//! Where files are kept, and the layers between their stored bytes and their content. It knows nothing of formats.
//!
//! A [`Location`] is a path of the manifest. It chooses a [`Storage`], which fills a [`Listing`]. Each [`Entry`] of that
//! opens as [`FileBytes`], in which [`Layers`] finds the content. A [`Place`] is one file's name, to write, rename or
//! remove.

mod checksum;
pub(crate) mod cipher;
pub(crate) mod disk;
mod layers;
mod listing;
mod location;
mod objects;
mod place;
mod raw_name;
mod sftp;
mod state;
pub(crate) mod transfer;
mod walk;

use std::{
    io::{self, ErrorKind, Read},
    path::PathBuf,
};

use tranche_model::{Fault, Reason, Result};

use self::listing::Found;
pub(crate) use self::{
    checksum::{Checksummed, Content},
    layers::{
        Archive, Check, Compression, Layers, Packing, Part, Payload, Scratch, entry_name, for_each_block, plain_name,
        seekable,
    },
    listing::{Entry, Listing},
    location::Location,
    objects::connect::install_crypto_provider,
    place::{Hiding, Kind, Place, Renamed, Stamp, Upload},
    state::FileState,
};

/// The files of one location. All methods block.
trait Storage: Send + Sync {
    /// Reports each file that fits the location, in any order.
    fn list(&self, report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()>;

    /// Reports at least those of these files that are there. It is worth writing where it is quicker than `list`.
    fn find(&self, _names: &[String], report: &mut dyn FnMut(Found<'_>) -> Result<()>) -> Result<()> {
        self.list(report)
    }

    /// Gives a file's bytes as they are stored.
    fn open(&self, entry: &Entry) -> Result<Box<dyn FileBytes>>;

    /// A listed file's stamp, at no cost of a request. `None` if it is known to have gone. The default suits a storage in
    /// which a file appears whole.
    fn listed_stamp(&self, entry: &Entry) -> Result<Option<Stamp>> {
        Ok(Some(Stamp { size: entry.size, modified: (0, 0) }))
    }

    /// The same for every way to spell a file's folder.
    fn real_name(&self, name: &str) -> Result<PathBuf> {
        Ok(name.into())
    }

    /// As [`Self::listed_stamp`], with all else that the storage knows.
    fn listed_state(&self, entry: &Entry) -> Result<Option<FileState>> {
        Ok(self.listed_stamp(entry)?.map(FileState::from))
    }

    /// The name of a listed file, if that is not UTF-8.
    fn raw_name(&self, _entry: &Entry) -> Option<Vec<u8>> {
        None
    }

    /// Where the file is, if it is on a mounted file system.
    fn local_path(&self, _entry: &Entry) -> Option<PathBuf> {
        None
    }
}

/// What a [`Place`] needs of a storage. A name is a whole path or URL, as a listing gives it. All methods block.
trait WritableStorage: Storage {
    fn hiding(&self) -> Hiding;

    fn stamp(&self, name: &str) -> Result<Option<Stamp>>;

    /// The default suits a storage that has only files.
    fn kind(&self, name: &str) -> Result<Option<Kind>> {
        Ok(self.stamp(name)?.map(|_| Kind::File))
    }

    fn create(&self, name: &str, may_replace: bool) -> Result<Box<dyn Upload>>;

    fn rename(&self, from: &str, to: &str, may_replace: bool) -> Result<Renamed>;

    fn remove(&self, name: &str) -> Result<()>;
}

/// The fault for an upload's error.
pub(crate) fn unwritable(error: io::Error) -> Fault {
    error.downcast().unwrap_or_else(|error| {
        let remedy = match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => "Make room, and restart",
            _ => "Check that its folder is on a volume that the runner may write to, and restart",
        };
        Fault::new(Reason::OutputFailed, format!("cannot be written: {error}")).with_remedy(remedy)
    })
}

/// A file's bytes from some offset to its end.
pub(crate) type Stream = Box<dyn Read + Send>;

/// An open file: its stored bytes, or its content.
pub(crate) trait FileBytes: Send {
    /// How many bytes are stored.
    fn size(&self) -> u64;

    /// Text that is the same in a later execution only if the content is.
    fn version(&self) -> Option<String>;

    fn read_from(&self, offset: u64) -> Result<Stream>;

    /// Whether it has changed since it was opened, or since the last call.
    fn change(&mut self) -> Result<Change>;

    /// Whether `read_from` costs the same at any offset, and offsets run up to `size`.
    fn can_seek(&self) -> bool {
        true
    }

    /// For a file that cannot seek: how many of the stored bytes have been read.
    fn stored_bytes_read(&self) -> Option<u64> {
        None
    }
}

pub(crate) enum Change {
    None,
    Possible,
    Certain,
}

pub(crate) fn changed_while_read() -> Fault {
    Fault::new(Reason::InputChanged, "was changed, replaced or removed while the step was reading")
}

/// The fault for a stream's error. A stream that knows the cause puts a fault of its own in the error.
pub(crate) fn unreadable(error: io::Error) -> Fault {
    error.downcast().unwrap_or_else(|error| Fault::new(Reason::InputUnreadable, format!("cannot be read: {error}")))
}
