//! Where files are kept: on disk or in an object store. It knows nothing of formats.

pub(crate) mod disk;
pub(crate) mod listing;
mod local;
mod object;
pub(crate) mod spool;
mod store;

use std::io::{self, Read};

use tranche_model::{Fault, Reason, Result};

pub(crate) use self::listing::{Entry, Location};

/// A file's bytes, unpacked.
pub(crate) type Stream = Box<dyn Read + Send>;

/// The bytes of a file, wherever it is kept.
pub(crate) trait Stored: Send {
    fn size(&self) -> u64;

    /// Text that is the same in a later execution only if the content is.
    fn version(&self) -> Option<String>;

    fn read_from(&self, offset: u64) -> Result<Stream>;

    /// Whether it has changed since it was opened, or since the last call.
    fn change(&mut self) -> Result<Change>;
}

pub(crate) enum Change {
    None,
    Possible,
    Certain,
}

pub(crate) fn changed_while_read() -> Fault {
    Fault::new(Reason::InputChanged, "was changed, replaced or removed while the step was reading")
}

/// A stream that knows better what went wrong puts a fault in its error.
pub(crate) fn unreadable(error: io::Error) -> Fault {
    error.downcast().unwrap_or_else(|error| Fault::new(Reason::InputUnreadable, format!("cannot be read: {error}")))
}
