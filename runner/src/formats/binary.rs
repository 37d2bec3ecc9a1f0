//! What the file writer asks of a format that is not text.
//!
//! Such a file cannot be appended to. Its records are packed as they come, wait in the spool, and are rendered once the
//! step has completed. Restarts, delivery, keys in the path, archives and PGP are thus the same as for text.

use std::{io::Write, sync::Arc};

use jiff::tz::TimeZone;
use tranche_crds::FileWriter;
use tranche_model::{Heap, Result, Value};

use super::{Columns, excel, parquet};
use crate::contract::ColumnType;

/// Serves all files of one writer. The thread that packs records shares it with the one that commits them.
pub(crate) trait BinaryWriter: Send + Sync {
    /// Appends a record, which has a value for each column. [`Heap::pack`] will do for a value. One that the format
    /// cannot hold is the record's fault, which names the column by its label.
    fn pack(&self, values: &[Value], labels: &[String], heap: &Heap, out: &mut Vec<u8>) -> Result<()>;

    /// What it has learnt from the records so far, if it needs that later. This commits with each chunk.
    fn state(&self) -> Option<serde_json::Value> {
        None
    }

    /// Takes up the last committed [state](Self::state), before any other call.
    fn restore(&self, _state: &serde_json::Value) -> Result<()> {
        Ok(())
    }

    /// Fails if one file cannot hold so many records. It is asked before the last commit.
    fn check_count(&self, _records: u64) -> Result<()> {
        Ok(())
    }

    /// Writes one file. An archive has it do so twice, and the length must then be the same.
    fn render(&self, columns: &[String], records: &mut dyn PackedRecords, out: &mut dyn Write) -> Result<()>;
}

/// The records of one file, in order, as they were [packed](BinaryWriter::pack).
pub(crate) trait PackedRecords {
    fn next(&mut self) -> Result<Option<&[u8]>>;
}

/// Gives the type that the step's reader declares for the column with this index and name.
pub(crate) type DeclaredTypes = Box<dyn Fn(usize, &str) -> ColumnType + Send + Sync>;

/// The format that a file writer's spec chooses, unless that is text.
pub(crate) fn binary_writer(
    spec: &FileWriter,
    columns: &Columns,
    declared: DeclaredTypes,
    zone: &TimeZone,
) -> Option<Arc<dyn BinaryWriter>> {
    if spec.parquet.is_some() {
        return Some(Arc::new(parquet::ParquetWriter::new(Arc::clone(columns), declared)));
    }
    Some(Arc::new(excel::writer::ExcelWriter::new(spec.excel.as_ref()?, zone)))
}
