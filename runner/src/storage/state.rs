//! What a storage tells of a file without reading it.

use std::time::Duration;

use jiff::Timestamp;

use super::Stamp;

/// One state of a file, as exactly as its storage knows it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FileState {
    /// It changes when the file is written, unless the writer puts its time back.
    pub edit: String,
    /// It changes with every write, and perhaps with a new owner or mode. `None` if the storage has nothing like it.
    pub tag: Option<String>,
    /// A writer may set it to any time.
    pub modified: Timestamp,
    /// When it last changed, if the storage has a time for that which no writer can set.
    pub changed: Option<Timestamp>,
    /// A write within this long of the one before may leave the state as it is.
    pub tick: Duration,
}

impl From<Stamp> for FileState {
    fn from(Stamp { size, modified: (seconds, nanoseconds) }: Stamp) -> Self {
        Self {
            edit: format!("{size} {seconds}.{nanoseconds}"),
            tag: None,
            modified: time(seconds, nanoseconds),
            changed: None,
            tick: Duration::from_secs(1),
        }
    }
}

pub(super) fn time(seconds: i64, nanoseconds: i64) -> Timestamp {
    Timestamp::new(seconds, nanoseconds as i32).unwrap_or_default()
}
