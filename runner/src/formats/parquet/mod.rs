//! Parquet. The library encodes, decodes and compresses the pages of a column; records are put together and taken apart
//! here.

mod reader;
mod writer;

use jiff::civil::{DateTime, datetime};

pub(crate) use self::reader::sql_columns;
pub(super) use self::{reader::ParquetReader, writer::ParquetWriter};

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
const DAY_SECONDS: i64 = 86_400;
