//! What the text layer asks of a format.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tranche_model::{Encoding, Fault, Reason, Result, Schema};

use super::{
    lines::{self, Extent},
    window::Window,
};
use crate::contract::{Batch, Framing, Source};

/// Splits the text of one file after another into records. Listing, decompressing, decoding and resuming are done for it.
///
/// An `Err` ends the step. The file's name and the window's line are put in front of it.
pub(crate) trait Parser: Send {
    /// Starts on a file. `top` stands at its beginning, after `linesToSkip`; consume what comes before the records.
    ///
    /// On a restart, `saved` is the last committed [state](Self::state). `top` is then only there to be looked at:
    /// [`read`](Self::read) gets another window, which stands where the first one stood at that commit.
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing>;

    /// Adds records and consumes their text, until the batch is full or the file ends. Returns whether it has ended.
    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool>;

    /// What it needs, apart from the window's place, to go on in this file. It is stored with every chunk.
    fn state(&self) -> Value;

    /// The fields of the items, if the top of the last file told them.
    fn schema(&self) -> Option<Arc<Schema>> {
        None
    }

    /// The encoding that a file's first bytes declare. It counts if there is no byte order mark and no `encoding`.
    fn declared_encoding(&self, _first_bytes: &[u8]) -> Option<Encoding> {
        None
    }

    /// Whether it takes the file's bytes as they are, and counts records in place of lines.
    fn is_binary(&self) -> bool {
        false
    }

    /// Fails if no file of this size can be right. The fault names the file.
    fn check_size(&self, _bytes: u64, _name: &str) -> Result<()> {
        Ok(())
    }

    /// Says how skipped records are kept, if not as the window shows them.
    fn describe(&self, _source: &mut Source) {}

    /// Whether it can start at any record, knowing only the top of the file.
    fn can_split(&self) -> bool {
        false
    }

    /// For a format that can split: the delimiter of this file, if where its records end depends on one.
    fn delimiter(&self) -> &str {
        ""
    }

    /// For a format that can split: the extent of the next record, and of any after it that end within `most` bytes.
    /// `None` is the end of the file. By default a record is a line.
    fn next_records(&mut self, window: &mut Window, most: usize) -> Result<Option<Extent>> {
        let first = window.line_at(0)?;
        Ok(lines::within(window.bytes(), most).or(first))
    }
}

/// Reads back something that a checkpoint holds.
pub(crate) fn restore<T: DeserializeOwned>(saved: &Value) -> Result<T> {
    T::deserialize(saved).map_err(|_| Fault::new(Reason::SpecChanged, "the checkpoint is of another kind of reader"))
}
