//! Readers.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use serde_json::Value;
use tranche_model::{FieldType, Result, Schema, fold_name};

use super::Batch;

/// Gives a step its records, in an order that is the same each time.
///
/// It runs on a thread of its own, ahead of the commits, and may block. A bad record goes into the batch with its
/// fault; an `Err` ends the step, unless its class is retried.
///
/// ```
/// use std::sync::Arc;
/// use tranche::{contract::*, model::Result};
///
/// /// Counts to a thousand. Its position is the last number that it gave.
/// #[derive(Default)]
/// struct Count { last: u64, source: Arc<Source>, mapper: Mapper }
///
/// impl ItemReader for Count {
///     fn open(&mut self, resume: Resume) -> Result<()> {
///         self.last = resume.position.and_then(|position| position.as_u64()).unwrap_or(0);
///         Ok(())
///     }
///
///     fn read(&mut self, batch: &mut Batch) -> Result<()> {
///         while !batch.is_full() && self.last < 1000 {
///             self.last += 1;
///             let item = self.mapper.to_row(&serde_json::json!({"n": self.last}), None, &mut batch.heap);
///             batch.push(Origin { source: &self.source, line: self.last, raw: b"" }, item.map(Some));
///         }
///         Ok(())
///     }
///
///     fn checkpoint(&mut self) -> Result<ReaderCheckpoint> {
///         Ok(ReaderCheckpoint { position: self.last.into(), ..Default::default() })
///     }
/// }
///
/// let (mut reader, mut batch) = (Count::default(), Batch::default());
/// batch.reset(3);
/// reader.open(Resume::default())?;
/// reader.read(&mut batch)?;
/// assert_eq!(reader.checkpoint()?.position, 3);
/// # Ok::<(), tranche::model::Fault>(())
/// ```
pub trait ItemReader: Send {
    /// Gets ready to read the first record that is not committed. It is called once, first.
    fn open(&mut self, resume: Resume) -> Result<()>;

    /// Adds at least one record to an empty batch, and stops once it [is full](Batch::is_full) or sooner. Adding none
    /// means that the input has ended.
    fn read(&mut self, batch: &mut Batch) -> Result<()>;

    /// Says how to resume after the last record that was read. This is stored with the chunk, in its transaction.
    fn checkpoint(&mut self) -> Result<ReaderCheckpoint>;

    /// The fields of its items, if it knows them without an item. It may be asked once the input has ended, so that a
    /// file with no rows still gets its header.
    fn schema(&mut self) -> Result<Option<Arc<Schema>>> {
        Ok(None)
    }
}

/// Where a reader stands at the end of a chunk.
#[derive(Clone, Debug, Default)]
pub struct ReaderCheckpoint {
    /// Replaces the last position. Keep it small: it is written with every chunk.
    pub position: Value,
    /// Is added to the journal, for state that only grows, such as the files that are finished.
    pub journal: Vec<Value>,
    /// How much of the input has been read, from 0 to 1, if that is known.
    pub progress: Option<f64>,
}

/// What a reader opens with.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Resume {
    /// The position of the last committed chunk. `None` means the beginning.
    pub position: Option<Value>,
    /// How many records are committed, good or bad.
    pub read: u64,
    /// The journal entries of all committed chunks, oldest first.
    pub journal: Vec<Value>,
    /// The types to give to fields that declare none.
    pub field_types: FieldTypes,
}

/// The types that a step's writers expect, by field name.
#[derive(Clone, Debug, Default)]
pub struct FieldTypes {
    agreed: HashMap<String, Option<FieldType>>,
    of_bytes: HashSet<String>,
    /// The texts that mean null in every field, whatever its type. A file reader adds its `nullIf`.
    null_if: Vec<String>,
}

impl FieldTypes {
    /// The type of this field, if one is expected and no other. A writer that expects bytes takes their text too,
    /// so that counts as text.
    pub fn get(&self, field: &str) -> Option<FieldType> {
        *self.agreed.get(&fold_name(field))?
    }

    /// Whether a writer expects bytes in this field. That matters where an input has bytes that need not be text.
    pub fn wants_bytes(&self, field: &str) -> bool {
        self.of_bytes.contains(&fold_name(field))
    }

    pub(crate) fn with_null_if(self, texts: &[String]) -> Self {
        Self { null_if: texts.to_vec(), ..self }
    }

    pub(crate) fn null_if(&self) -> &[String] {
        &self.null_if
    }
}

impl FromIterator<(String, FieldType)> for FieldTypes {
    fn from_iter<T: IntoIterator<Item = (String, FieldType)>>(wishes: T) -> Self {
        let mut types = Self::default();
        for (field, mut kind) in wishes {
            if kind == FieldType::Bytes {
                types.of_bytes.insert(fold_name(&field));
                kind = FieldType::String;
            }
            let agreed = types.agreed.entry(fold_name(&field)).or_insert(Some(kind));
            agreed.take_if(|agreed| *agreed != kind);
        }
        types
    }
}
