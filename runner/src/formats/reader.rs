//! What the file reader asks of a format.

use std::sync::Arc;

use crc_fast::{CrcAlgorithm, Digest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tranche_model::{Fault, Reason, Result, Schema};

use crate::{contract::Batch, storage::FileBytes};

const HASH: CrcAlgorithm = CrcAlgorithm::Crc64Nvme;

/// Turns the bytes of one file after another into records. Its errors name the file.
///
/// A format that is text does not implement this, but the smaller [`Parser`](super::text::parser::Parser).
pub(crate) trait FormatReader: Send {
    /// Starts on a file, or on a range of it that [`split`](Self::split) gave, at the first record that is not
    /// committed. It fails if the committed part has changed.
    fn open(&mut self, file: InputFile, range: Option<&Value>, committed: Option<&FileCheckpoint>) -> Result<()>;

    /// Adds records until the batch is full or the file ends. Returns whether it has ended.
    fn read(&mut self, batch: &mut Batch) -> Result<bool>;

    /// Says how to resume after the last record that was read. It fails if the file has changed meanwhile.
    fn checkpoint(&mut self, has_ended: bool) -> Result<FileCheckpoint>;

    /// How much of the open file or range has been read, from 0 to 1.
    fn progress(&mut self) -> f64;

    /// The fields of the items, if the last file that was opened states them.
    fn schema(&self) -> Option<Arc<Schema>>;

    /// Whether a file, or a range of it, holds just what was read of it. There is one mark for each partition that
    /// read some of that, in order.
    fn is_unchanged(&mut self, file: InputFile, range: Option<&Value>, marks: &[Mark]) -> Result<bool>;

    /// Divides a file into at most `count` ranges, each a JSON object, or into none if it cannot be divided.
    fn split(&mut self, _file: InputFile, _count: usize) -> Result<Vec<Value>> {
        Ok(Vec::new())
    }
}

/// A file's content, and what messages call it.
pub(crate) struct InputFile {
    pub name: String,
    pub bytes: Box<dyn FileBytes>,
}

/// What has been committed of one file.
#[derive(Serialize, Deserialize)]
pub(crate) struct FileCheckpoint {
    pub name: String,
    /// See [`FileBytes::version`].
    pub version: Option<String>,
    #[serde(flatten)]
    pub mark: Mark,
    /// What else the format needs.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

/// How far a reader has come from where it began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// The bytes passed, as they are before decoding.
    pub bytes: u64,
    /// The line ends passed, or the records in a format that has no lines.
    pub lines: u64,
    /// The state of the hash of those bytes.
    pub hash: u64,
}

impl Mark {
    fn digest(&self) -> Digest {
        if self.bytes == 0 { Digest::new(HASH) } else { Digest::new_with_init_state(HASH, self.hash) }
    }

    /// Moves past these bytes.
    pub(crate) fn pass(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            let mut digest = self.digest();
            digest.update(bytes);
            (self.bytes, self.hash) = (self.bytes + bytes.len() as u64, digest.get_state());
        }
    }
}

pub(crate) fn changed(message: impl Into<String>) -> Fault {
    Fault::new(Reason::InputChanged, message)
}
