//! Writes Parquet. Each record may widen the [`types`] of the columns, and is then [`packed`]. Once all are known, the
//! [`layout`] of the file follows from the types, and takes the records apart into the [`leaves`] of each row group.

mod layout;
mod leaves;
mod packed;
mod types;

use std::{
    io::Write,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
};

use bytes::Bytes;
use parquet::{
    basic::Compression,
    column::writer::{ColumnCloseResult, get_column_writer},
    errors::ParquetError,
    file::{
        properties::{EnabledStatistics, WriterProperties},
        writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite},
    },
    schema::types::SchemaDescriptor,
};
use tranche_model::{Fault, Heap, Reason, Result, Value};

use self::{layout::Layout, leaves::Leaf};
use crate::{
    background,
    contract::ColumnType,
    formats::{BinaryWriter, Columns, DeclaredTypes, PackedRecords, restore},
    storage::unwritable,
};

/// How many bytes of packed records make a row group. Two groups are in memory at a time.
const GROUP_BYTES: usize = 6 << 20;
/// Readers hold a page and a dictionary of each column at a time.
const PAGE_BYTES: usize = 256 << 10;
const DICTIONARY_BYTES: usize = 64 << 10;

pub(crate) struct ParquetWriter {
    columns: Columns,
    declared: DeclaredTypes,
    /// Empty until the columns are known.
    types: Mutex<Vec<ColumnType>>,
}

impl ParquetWriter {
    pub(crate) fn new(columns: Columns, declared: DeclaredTypes) -> Self {
        Self { columns, declared, types: Mutex::default() }
    }

    fn types(&self) -> MutexGuard<'_, Vec<ColumnType>> {
        let mut types = self.types.lock().unwrap_or_else(PoisonError::into_inner);
        if let (true, Some(columns)) = (types.is_empty(), self.columns.get()) {
            types.extend(columns.iter().enumerate().map(|(index, name)| (self.declared)(index, name)));
        }
        types
    }
}

impl BinaryWriter for ParquetWriter {
    fn pack(&self, values: &[Value], labels: &[String], heap: &Heap, out: &mut Vec<u8>) -> Result<()> {
        let (mut types, mut widened) = (self.types(), Vec::new());
        for (index, (&value, kind)) in values.iter().zip(&*types).enumerate() {
            if packed::pack_if_usual(kind, value, heap, out) {
                continue;
            }
            let blame = |fault: Fault| fault.with_field(&labels[index]);
            let wider = types::widen(kind, value, heap, 0).map_err(blame)?;
            packed::pack(wider.as_ref().unwrap_or(kind), value, heap, out).map_err(blame)?;
            widened.extend(wider.map(|wider| (index, wider)));
        }
        // A record that is refused leaves the types as they were.
        widened.into_iter().for_each(|(index, wider)| types[index] = wider);
        Ok(())
    }

    fn state(&self) -> Option<serde_json::Value> {
        Some(serde_json::json!(*self.types()))
    }

    fn restore(&self, state: &serde_json::Value) -> Result<()> {
        *self.types() = restore(state)?;
        Ok(())
    }

    fn render(&self, columns: &[String], records: &mut dyn PackedRecords, out: &mut dyn Write) -> Result<()> {
        let layout = Layout::new(columns, &self.types()).map_err(failed)?;
        let mut file = SerializedFileWriter::new(Vec::new(), layout.schema(), properties()).map_err(failed)?;
        let mut group = next_group(&layout, records)?;
        while let Some(leaves) = group {
            // One thread encodes this row group. The other fills the next one, and then helps.
            let waiting = Mutex::new(leaves.into_iter().enumerate());
            let encode = || encode_waiting(&waiting, file.schema_descr(), file.properties());
            let chunks;
            (group, chunks) = thread::scope(|scope| {
                let other = scope.spawn(encode);
                let (next, own) = (next_group(&layout, records)?, encode());
                Ok::<_, Fault>((next, [own, other.join().map_err(|_| background::panicked())?]))
            })?;
            append_group(chunks, &mut file).map_err(failed)?;
            out.write_all(file.inner()).map_err(unwritable)?;
            file.inner_mut().clear();
        }
        out.write_all(&file.into_inner().map_err(failed)?).map_err(unwritable)
    }
}

fn properties() -> Arc<WriterProperties> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_data_page_size_limit(PAGE_BYTES)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        // An index of pages would stay in memory until the end of the file.
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    Arc::new(properties.build())
}

fn next_group(layout: &Layout, records: &mut dyn PackedRecords) -> Result<Option<Vec<Leaf>>> {
    let (mut leaves, mut bytes) = (layout.leaves(), 0);
    while bytes < GROUP_BYTES
        && let Some(record) = records.next()?
    {
        layout.take_apart(record, &mut leaves).ok_or_else(|| failed("a record does not fit its columns"))?;
        // Each leaf has a level even where the record has nothing.
        bytes += record.len() + leaves.len();
    }
    Ok((bytes > 0).then_some(leaves))
}

/// A leaf's pages.
struct Chunk {
    index: usize,
    bytes: Bytes,
    summary: ColumnCloseResult,
}

type Chunks = Result<Vec<Chunk>, ParquetError>;

/// Encodes leaves until none is waiting.
fn encode_waiting(
    waiting: &Mutex<impl Iterator<Item = (usize, Leaf)>>,
    schema: &SchemaDescriptor,
    properties: &Arc<WriterProperties>,
) -> Chunks {
    let encode = |(index, leaf): (usize, Leaf)| {
        let mut bytes = TrackedWrite::new(Vec::new());
        let pages = Box::new(SerializedPageWriter::new(&mut bytes));
        let mut column = get_column_writer(schema.column(index), Arc::clone(properties), pages);
        leaf.encode(&mut column)?;
        let summary = column.close()?;
        Ok(Chunk { index, bytes: bytes.into_inner()?.into(), summary })
    };
    std::iter::from_fn(|| waiting.lock().unwrap_or_else(PoisonError::into_inner).next()).map(encode).collect()
}

fn append_group([some, others]: [Chunks; 2], file: &mut SerializedFileWriter<Vec<u8>>) -> Result<(), ParquetError> {
    let mut chunks: Vec<_> = some?.into_iter().chain(others?).collect();
    chunks.sort_by_key(|chunk| chunk.index);
    let mut group = file.next_row_group()?;
    chunks.into_iter().try_for_each(|chunk| group.append_column(&chunk.bytes, chunk.summary))?;
    group.close().map(drop)
}

fn failed(cause: impl ToString) -> Fault {
    Fault::new(Reason::OutputFailed, "cannot be written as Parquet").with_detail(cause.to_string())
}
