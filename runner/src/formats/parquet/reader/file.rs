//! Goes through the records of one file.

use std::{ops::Range, sync::Arc};

use tranche_crds::Field;
use tranche_model::{Fault, Heap, Result, Value};

use super::{footer::Footer, leaf::Leaf, pages::Shared, selection::Selection, tree::Assembly};
use crate::{
    background,
    contract::{Batch, FieldTypes, MAX_RECORD_BYTES, Origin, Source},
    formats::{Mark, seekable::SeekableBytes},
    memory::{self, Allowance, LargeRecordGate, LargeRecordPermit},
    storage::Scratch,
};

/// How many bytes of records are hashed at once.
const HASHED_BYTES: usize = 32 << 10;
const USUAL_PAGE_BYTES: u64 = 1 << 20;
/// To set a leaf aside that holds no more would gain nothing.
const SMALL_PAGE_BYTES: u64 = 32 << 10;

pub(super) struct OpenFile {
    bytes: SeekableBytes,
    pub footer: Arc<Footer>,
    pub selection: Selection,
    pub source: Arc<Source>,
    /// Records are counted in the file, from 0.
    pub range: Range<u64>,
    pub next: u64,
    /// The leaves stand at `next` unless that is the end of their row group.
    leaves: Vec<Leaf>,
    group_end: u64,
    /// The last record's value in each column, and the same packed.
    values: Vec<Value>,
    raw: Vec<u8>,
    /// What is still to go into the mark.
    unhashed: Vec<u8>,
    permit: Option<LargeRecordPermit>,
    allowance: Allowance,
}

impl OpenFile {
    pub(super) fn new(
        name: &str,
        bytes: SeekableBytes,
        footer: Arc<Footer>,
        fields: &[Field],
        types: &FieldTypes,
        compared: Option<&[String]>,
    ) -> Result<Self> {
        let selection = Selection::new(&footer.schema, fields, types, compared).map_err(|fault| fault.at(name))?;
        let source = Source {
            name: name.to_owned(),
            printer: Some(Arc::new(selection.printer())),
            unit: Some("record".to_owned()),
            ..Source::default()
        };
        Ok(Self {
            source: Arc::new(source),
            range: 0..footer.records(),
            next: 0,
            leaves: Vec::new(),
            group_end: 0,
            values: Vec::new(),
            raw: Vec::new(),
            unhashed: Vec::new(),
            permit: None,
            allowance: memory::PAGES.join(),
            bytes,
            footer,
            selection,
        })
    }

    /// The same file from its start, to compare records in these columns.
    pub(super) fn comparing(&self, columns: &[String]) -> Result<Self> {
        let optional = |name: &String| Field { required: Some(false), ..Field::named(name) };
        let (fields, footer) = (columns.iter().map(optional).collect::<Vec<_>>(), Arc::clone(&self.footer));
        Self::new(&self.source.name, self.bytes.clone(), footer, &fields, &FieldTypes::default(), Some(columns))
    }

    /// Adds records until the batch is full or the range ends. Returns whether it has ended.
    pub(super) fn read(&mut self, batch: &mut Batch, mark: &mut Mark) -> Result<bool> {
        self.permit = None;
        self.go_to(self.next.max(self.range.start))?;
        while !batch.is_full() && self.next < self.range.end {
            let fault = self.next_record(&mut batch.heap)?;
            self.count(mark);
            if memory::is_large_record(self.raw.len()) {
                self.permit = Some(LargeRecordGate::current().enter_blocking()?);
            }
            let item = fault.map_or_else(|| self.selection.item(&self.values, &mut batch.heap).map(Some), Err);
            batch.push(Origin { source: &self.source, line: self.next, raw: &self.raw }, item);
        }
        self.hash(mark);
        Ok(self.next == self.range.end)
    }

    /// Moves on to a record, and leaves out the row groups before its own.
    pub(super) fn go_to(&mut self, record: u64) -> Result<()> {
        if record > self.next && record >= self.group_end {
            let group = self.footer.groups.iter().find(|group| group.records.contains(&record));
            self.next = group.map_or(record, |group| group.records.start);
            self.group_end = self.next;
            self.leaves.clear();
        }
        self.pass_to(record, &mut Mark::default())
    }

    pub(super) fn pass_to(&mut self, record: u64, mark: &mut Mark) -> Result<()> {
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
        let (scratch, mut room) = (Scratch::new(self.bytes.size(), true), self.allowance.bytes() as u64);
        for &index in &self.selection.leaves {
            let (column, chunk, held) = (self.footer.schema.column(index), &chunks[index], shared.held());
            let made = self.footer.check(chunk).and_then(|()| Leaf::new(&shared, Arc::clone(&column), chunk, count));
            let leaf = self
                .leaves
                .push_mut(made.map_err(|fault| fault.at(format_args!("column {}", column.path().string())))?);
            leaf.has_more()?;
            // Later pages may be larger than the first.
            let bytes = (shared.held() - held).max((chunk.bytes.end - chunk.bytes.start).min(USUAL_PAGE_BYTES));
            if bytes > room && bytes > SMALL_PAGE_BYTES && count > 1 {
                leaf.set_aside(&scratch)?;
            } else {
                room = room.saturating_sub(bytes);
            }
        }
        self.group_end = group.records.end;
        Ok(())
    }
}
