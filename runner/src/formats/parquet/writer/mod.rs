//! Writes Parquet. Each record may widen the [`types`] of the columns, and is then [`packed`]. Once all are known, the
//! [`layout`] of the file follows from the types, and takes the records apart into the [`leaves`] of each row group.

mod layout;
mod leaves;
mod packed;
mod types;

use std::{
    io::Write,
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
};

use parquet::{
    basic::Compression,
    errors::ParquetError,
    file::{
        properties::{EnabledStatistics, WriterProperties},
        writer::SerializedFileWriter,
    },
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
        // One thread encodes a row group while this one fills the next.
        thread::scope(|scope| {
            let (full, to_encode) = mpsc::sync_channel::<Vec<Leaf>>(0);
            let (done, encoded) = mpsc::channel();
            let file = &mut file;
            scope.spawn(move || to_encode.iter().try_for_each(|group| done.send(encode(group, file))));
            let mut write = |bytes: Result<Vec<u8>, _>| out.write_all(&bytes.map_err(failed)?).map_err(unwritable);
            while let Some(group) = next_group(&layout, records)? {
                full.send(group).map_err(|_| background::panicked())?;
                encoded.try_iter().try_for_each(&mut write)?;
            }
            drop(full);
            encoded.iter().try_for_each(write)
        })?;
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

/// Adds a row group, and returns the bytes of the file that are ready.
fn encode(leaves: Vec<Leaf>, file: &mut SerializedFileWriter<Vec<u8>>) -> Result<Vec<u8>, ParquetError> {
    let mut group = file.next_row_group()?;
    for leaf in leaves {
        let mut column = group.next_column()?.expect("the schema has a column for each leaf");
        leaf.encode(column.untyped())?;
        column.close()?;
    }
    group.close()?;
    Ok(std::mem::take(file.inner_mut()))
}

fn failed(cause: impl ToString) -> Fault {
    Fault::new(Reason::OutputFailed, "cannot be written as Parquet").with_detail(cause.to_string())
}
