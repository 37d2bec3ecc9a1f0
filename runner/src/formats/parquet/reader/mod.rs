//! Reads Parquet. The [`footer`] says where the [`pages`] of each [`leaf`] are; a [`tree`] for each column in the
//! [`selection`] puts its values together. Only the present page of each leaf is in memory, and never a row group.

mod claims;
mod fields;
mod footer;
mod guard;
mod leaf;
mod pages;
mod printer;
mod scalar;
mod selection;
mod sql_type;
mod thrift;
mod tree;

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tranche_crds::Field;
use tranche_model::{Fault, Heap, Result, Schema, Value};

pub(crate) use self::sql_type::sql_columns;
use self::{footer::Footer, leaf::Leaf, pages::Shared, selection::Selection, tree::Assembly};
use crate::{
    background,
    contract::{Batch, FieldTypes, MAX_RECORD_BYTES, Origin, Source},
    formats::{Mark, numbered::NumberedFormat, restore, seekable::SeekableBytes},
    memory::{self, LargeRecordGate, LargeRecordPermit},
};

/// How many bytes of records are hashed at once.
const HASHED_BYTES: usize = 32 << 10;

pub(crate) struct ParquetReader {
    fields: Vec<Field>,
    types: FieldTypes,
    current: Option<OpenFile>,
}

/// A partition's records. They begin and end with a row group, unless the file has been corrected since it was split.
#[derive(Default, Serialize, Deserialize)]
struct RecordRange {
    start: u64,
    end: Option<u64>,
}

struct OpenFile {
    bytes: SeekableBytes,
    footer: Footer,
    selection: Selection,
    source: Arc<Source>,
    /// Records are counted in the file, from 0.
    range: Range<u64>,
    next: u64,
    /// The leaves stand at `next` unless that is the end of their row group.
    leaves: Vec<Leaf>,
    group_end: u64,
    /// The last record's value in each column, and the same packed.
    values: Vec<Value>,
    raw: Vec<u8>,
    /// What is still to go into the mark.
    unhashed: Vec<u8>,
    permit: Option<LargeRecordPermit>,
}

const IS_OPEN: &str = "a file has been opened";

impl ParquetReader {
    pub(crate) fn new(fields: &[Field], types: &FieldTypes) -> Self {
        Self { fields: fields.to_vec(), types: types.clone(), current: None }
    }

    fn file(&mut self) -> &mut OpenFile {
        self.current.as_mut().expect(IS_OPEN)
    }
}

impl NumberedFormat for ParquetReader {
    fn open(
        &mut self,
        name: &str,
        mut bytes: SeekableBytes,
        range: Option<&serde_json::Value>,
        saved: Option<&serde_json::Value>,
    ) -> Result<()> {
        self.current = None;
        let range: RecordRange = range.map(restore).transpose()?.unwrap_or_default();
        let compared: Option<Vec<String>> = saved.map(restore).transpose()?.flatten();
        let footer = Footer::read(&mut bytes).map_err(|fault| fault.at(name))?;
        let selection = Selection::new(&footer.schema, &self.fields, &self.types, compared.as_deref());
        let selection = selection.map_err(|fault| fault.at(name))?;
        let source = Source {
            name: name.to_owned(),
            printer: Some(Arc::new(selection.printer())),
            unit: Some("record".to_owned()),
            ..Source::default()
        };
        let end = range.end.unwrap_or(u64::MAX).min(footer.records());
        let file = self.current.insert(OpenFile {
            source: Arc::new(source),
            range: range.start.min(end)..end,
            next: 0,
            leaves: Vec::new(),
            group_end: 0,
            values: Vec::new(),
            raw: Vec::new(),
            unhashed: Vec::new(),
            permit: None,
            bytes,
            footer,
            selection,
        });
        file.go_to(file.range.start)
    }

    fn read(&mut self, batch: &mut Batch, mark: &mut Mark) -> Result<bool> {
        let file = self.file();
        file.permit = None;
        while !batch.is_full() && file.next < file.range.end {
            let fault = file.next_record(&mut batch.heap)?;
            file.count(mark);
            if memory::is_large_record(file.raw.len()) {
                file.permit = Some(LargeRecordGate::current().enter_blocking()?);
            }
            let item = fault.map_or_else(|| file.selection.item(&file.values, &mut batch.heap).map(Some), Err);
            batch.push(Origin { source: &file.source, line: file.next, raw: &file.raw }, item);
        }
        file.hash(mark);
        Ok(file.next == file.range.end)
    }

    fn pass(&mut self, count: u64, mark: &mut Mark) -> Result<()> {
        let file = self.file();
        file.pass_to(file.next.saturating_add(count).min(file.range.end), mark)
    }

    fn seek(&mut self, count: u64) -> Result<bool> {
        let file = self.file();
        file.go_to(file.range.start.saturating_add(count).min(file.range.end)).map(|()| true)
    }

    fn state(&self) -> serde_json::Value {
        json!(self.current.as_ref().map(|file| file.selection.compared()))
    }

    fn progress(&self) -> f64 {
        let OpenFile { range, next, .. } = self.current.as_ref().expect(IS_OPEN);
        (next - range.start) as f64 / (range.end - range.start).max(1) as f64
    }

    fn schema(&self) -> Option<Arc<Schema>> {
        self.current.as_ref().map(|file| Arc::clone(&file.selection.schema))
    }

    fn split(&mut self, name: &str, mut bytes: SeekableBytes, count: usize) -> Result<Vec<serde_json::Value>> {
        let footer = Footer::read(&mut bytes).map_err(|fault| fault.at(name))?;
        // A row group goes to the share in which its middle lies.
        let share = |records: &Range<u64>| {
            u128::from(records.start.midpoint(records.end)) * count as u128 / u128::from(footer.records())
        };
        let shares = footer.groups.chunk_by(|one, next| share(&one.records) == share(&next.records));
        let starts: Vec<_> = shares.map(|groups| groups[0].records.start).collect();
        let range = |(index, &start)| json!(RecordRange { start, end: starts.get(index + 1_usize).copied() });
        Ok(starts.iter().enumerate().map(range).collect())
    }

    fn place(&self, number: u64) -> String {
        format!("record {}", self.current.as_ref().map_or(0, |file| file.range.start) + number)
    }
}

impl OpenFile {
    /// Moves on to a record, and leaves out the row groups before its own.
    fn go_to(&mut self, record: u64) -> Result<()> {
        if record >= self.group_end {
            let group = self.footer.groups.iter().find(|group| group.records.contains(&record));
            self.next = group.map_or(record, |group| group.records.start);
            self.group_end = self.next;
        }
        self.pass_to(record, &mut Mark::default())
    }

    fn pass_to(&mut self, record: u64, mark: &mut Mark) -> Result<()> {
        let mut heap = Heap::default();
        while self.next < record {
            background::check_cancelled()?;
            heap.clear();
            self.next_record(&mut heap)?;
            self.count(mark);
        }
        self.hash(mark);
        Ok(())
    }

    #[inline]
    fn count(&mut self, mark: &mut Mark) {
        mark.lines += 1;
        if self.unhashed.len() >= HASHED_BYTES {
            self.hash(mark);
        }
    }

    fn hash(&mut self, mark: &mut Mark) {
        mark.pass(&self.unhashed);
        self.unhashed.clear();
    }

    /// Decodes a record, and returns its own fault if it has one.
    #[inline]
    fn next_record(&mut self, heap: &mut Heap) -> Result<Option<Fault>> {
        let number = self.next + 1;
        self.decode(heap).map_err(|fault| fault.at(format_args!("{} record {number}", self.source.name)))
    }

    #[inline]
    fn decode(&mut self, heap: &mut Heap) -> Result<Option<Fault>> {
        if self.next == self.group_end {
            self.enter_group()?;
        }
        self.leaves.iter_mut().try_for_each(Leaf::start_record)?;
        self.values.clear();
        self.raw.clear();
        let mut record = Assembly { leaves: &mut self.leaves, heap, room: MAX_RECORD_BYTES, fault: None };
        let (compared, mut first_fault) = (self.selection.compared().len(), None);
        for (index, column) in self.selection.columns.iter().enumerate() {
            let value = column.read(&mut record)?;
            self.values.push(value);
            record.heap.pack(value, &mut self.raw);
            if index + 1 == compared {
                self.unhashed.extend_from_slice(&self.raw);
            }
            if let Some(fault) = record.fault.take() {
                first_fault = first_fault.or(self.selection.reader_of(index).map(|field| fault.with_field(field)));
            }
        }
        self.next += 1;
        if self.next == self.group_end {
            self.leaves.drain(..).try_for_each(|mut leaf| leaf.finish())?;
        }
        Ok(first_fault)
    }

    #[inline(never)]
    fn enter_group(&mut self) -> Result<()> {
        let groups = &self.footer.groups;
        let group = &groups[groups.partition_point(|group| group.records.end <= self.next)];
        let (chunks, count) = (self.footer.chunks(group)?, self.selection.leaves.len());
        let shared = Shared::new(self.bytes.clone(), count);
        let leaf = |&index: &usize| {
            let column = self.footer.schema.column(index);
            let made = self
                .footer
                .check(&chunks[index])
                .and_then(|()| Leaf::new(&shared, Arc::clone(&column), &chunks[index], count));
            made.map_err(|fault| fault.at(format_args!("column {}", column.path().string())))
        };
        self.leaves = self.selection.leaves.iter().map(leaf).collect::<Result<_>>()?;
        self.group_end = group.records.end;
        Ok(())
    }
}
