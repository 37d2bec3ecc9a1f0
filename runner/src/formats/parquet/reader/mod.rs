//! Reads Parquet. The [`footer`] says where the [`pages`] of each [`leaf`] are; a [`tree`] for each column in the
//! [`selection`] puts its values together. Only the present page of each leaf is in memory, and never a row group.
//! Leaves whose pages would be too many are set [`aside`].

mod aside;
mod claims;
mod fields;
mod file;
mod footer;
mod guard;
mod leaf;
mod pages;
mod printer;
mod ranges;
mod scalar;
mod selection;
mod sql_type;
mod thrift;
mod tree;

use std::sync::Arc;

use serde_json::{Value, json};
use tranche_crds::FileReader;
use tranche_model::{Result, Schema};

pub(crate) use self::sql_type::sql_columns;
use self::{
    file::OpenFile,
    footer::{Footer, read_at},
    ranges::RecordRange,
};
use crate::{
    contract::{Batch, FieldTypes},
    formats::{
        Mark,
        identify::{HEAD_BYTES, wrong_format},
        numbered::NumberedFormat,
        restore,
        seekable::SeekableBytes,
    },
};

pub(crate) struct ParquetReader {
    spec: FileReader,
    types: FieldTypes,
    current: Option<OpenFile>,
}

const IS_OPEN: &str = "a file has been opened";

impl ParquetReader {
    pub(crate) fn new(spec: &FileReader, types: &FieldTypes) -> Self {
        Self { spec: spec.clone(), types: types.clone(), current: None }
    }

    fn open_file(&self, name: &str, mut bytes: SeekableBytes, compared: Option<&[String]>) -> Result<OpenFile> {
        let footer = Footer::read(&mut bytes).map_err(|fault| {
            let (mut head, length) = (Vec::new(), bytes.size().min(HEAD_BYTES as u64));
            let is_readable = fault.is_of_content() && read_at(&mut bytes, 0, length, &mut head).is_ok();
            is_readable.then(|| wrong_format(&head, &self.spec)).flatten().unwrap_or(fault).at(name)
        })?;
        OpenFile::new(name, bytes, Arc::new(footer), &self.spec.fields, &self.types, compared)
    }

    fn file(&mut self) -> &mut OpenFile {
        self.current.as_mut().expect(IS_OPEN)
    }
}

impl NumberedFormat for ParquetReader {
    fn open(&mut self, name: &str, bytes: SeekableBytes, range: Option<&Value>, saved: Option<&Value>) -> Result<()> {
        self.current = None;
        let compared: Option<Vec<String>> = saved.map(restore).transpose()?.flatten();
        let mut file = self.open_file(name, bytes, compared.as_deref())?;
        if let Some(range) = range {
            file.range = restore::<RecordRange>(range)?.locate(&file)?;
        }
        self.current = Some(file);
        Ok(())
    }

    fn read(&mut self, batch: &mut Batch, mark: &mut Mark) -> Result<bool> {
        self.file().read(batch, mark)
    }

    fn pass(&mut self, count: u64, mark: &mut Mark) -> Result<()> {
        let file = self.file();
        file.go_to(file.next.max(file.range.start))?;
        file.pass_to(file.next.saturating_add(count).min(file.range.end), mark)
    }

    fn seek(&mut self, count: u64) -> Result<bool> {
        let file = self.file();
        file.go_to(file.range.start.saturating_add(count).min(file.range.end)).map(|()| true)
    }

    fn state(&self) -> Value {
        json!(self.current.as_ref().map(|file| file.selection.compared()))
    }

    fn progress(&self) -> f64 {
        let OpenFile { range, next, .. } = self.current.as_ref().expect(IS_OPEN);
        next.saturating_sub(range.start) as f64 / (range.end - range.start).max(1) as f64
    }

    fn schema(&self) -> Option<Arc<Schema>> {
        self.current.as_ref().map(|file| Arc::clone(&file.selection.schema))
    }

    fn split(&mut self, name: &str, bytes: SeekableBytes, count: usize) -> Result<Vec<Value>> {
        let file = self.open_file(name, bytes, None)?;
        Ok(RecordRange::split(file, count)?.iter().map(|range| json!(range)).collect())
    }

    fn place(&self, number: u64) -> String {
        format!("record {}", self.current.as_ref().map_or(0, |file| file.range.start) + number)
    }
}
