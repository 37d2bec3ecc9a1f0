//! A few records on their way from the reader to the writers.

use std::{borrow::Cow, fmt::Debug, ops::Range, sync::Arc};

use tranche_model::{Bindings, Fault, Heap, Row, Value};

use super::{Framing, SkipPhase};

/// The largest record that a built-in reader accepts.
pub const MAX_RECORD_BYTES: usize = 4 << 20;
/// The most fields that a built-in reader accepts in one record.
pub const MAX_FIELDS: usize = 10_000;

/// What a source takes beside its framing, with the journal entry that a reader keeps of it.
const SOURCE_BYTES: usize = 4 << 10;

/// Where records come from: a file, or a query.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The name that messages, skips and `source.file` show.
    pub name: String,
    /// What must surround its records to make them loadable again.
    pub framing: Framing,
    /// For records that are not text. Only skipped ones are ever printed.
    pub printer: Option<Arc<dyn RecordPrinter>>,
    /// What a message puts before a record's [number](Origin::line), such as `record`, if that is not `line`.
    pub unit: Option<String>,
}

impl Source {
    /// A source whose records are text.
    pub fn new(name: impl Into<String>, framing: Framing) -> Self {
        Self { name: name.into(), framing, printer: None, unit: None }
    }
}

/// Makes text of a record's [bytes](Origin::raw).
pub trait RecordPrinter: Debug + Send + Sync {
    /// The text, with its line end.
    fn print(&self, raw: &[u8]) -> String;
}

/// How a record depends on an earlier one. Each record type that has details gets a number of the reader's choice,
/// which must be the same after a restart. When a record is skipped, so are its details.
#[derive(Clone, Copy, Debug, Default)]
pub struct ParentLink {
    /// The number of this record's type, if it has details.
    pub heads: Option<u8>,
    /// The number of the type whose last record is this one's parent.
    pub follows: Option<u8>,
}

/// Where in the input a record stood.
#[derive(Clone, Copy, Debug)]
pub struct Origin<'a> {
    /// Its file.
    pub source: &'a Arc<Source>,
    /// The line on which it starts, from 1.
    pub line: u64,
    /// Its text, with its line end if it has one, or the bytes that its source has a [printer](Source::printer) for.
    pub raw: &'a [u8],
}

impl<'a> Origin<'a> {
    /// The record as a skip keeps it.
    pub fn text(&self) -> Cow<'a, [u8]> {
        self.source.printer.as_ref().map_or(self.raw.into(), |printer| printer.print(self.raw).into_bytes().into())
    }
}

/// What has become of a record so far.
#[derive(Clone, Debug, Default)]
pub enum State {
    /// It is on its way to the writers.
    #[default]
    Live,
    /// It was left out on purpose.
    Filtered,
    /// It is bad. The step's policies decide what follows.
    Failed(SkipPhase, Fault),
}

/// One input record, good or bad.
#[derive(Clone, Debug)]
pub struct Record {
    /// Its fields, in the batch's heap. A live record always has them.
    pub item: Option<Row>,
    /// What expressions see as `parent`, in the batch's heap.
    pub parent: Option<Row>,
    /// What has become of it.
    pub state: State,
    /// How it depends on an earlier record.
    pub link: ParentLink,
    source: u32,
    line: u64,
    raw_end: u32,
}

impl Record {
    /// Whether it is still on its way to the writers.
    #[inline]
    pub fn is_live(&self) -> bool {
        matches!(self.state, State::Live)
    }
}

/// Consecutive records, and the memory of their values. It is reused, so it allocates nothing for each record.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The text and rows of the items.
    pub heap: Heap,
    records: Vec<Record>,
    raw: Vec<u8>,
    sources: Vec<Arc<Source>>,
    /// The size of the sources, of which there may be one for each record.
    source_bytes: usize,
    limit: usize,
    /// How large a reader may make it, if that is limited by the step's part of the memory budget.
    byte_limit: Option<usize>,
    deferral: Deferral,
    /// The ordinal of the first record.
    pub(crate) first: u64,
    /// Set by a processor that leaves a second try to [`process`](super::ItemProcessor::process), which may block.
    pub(crate) needs_thread: bool,
}

/// Whether a processor may leave the end of a batch for later, and whether it has.
#[derive(Clone, Copy, Debug, Default)]
enum Deferral {
    #[default]
    Refused,
    /// It must once the batch is larger than `most`.
    Allowed { most: usize, first_deferred: Option<usize> },
}

impl Batch {
    /// Small enough for the processor's cache.
    pub(crate) const FULL_BYTES: usize = 512 << 10;

    /// Empties the batch, and lets a reader add up to `limit` records.
    pub fn reset(&mut self, limit: usize) {
        self.heap.clear();
        self.records.clear();
        self.raw.clear();
        self.sources.clear();
        (self.source_bytes, self.limit, self.byte_limit) = (0, limit, None);
    }

    pub(crate) fn limit_memory(&mut self, bytes: usize) {
        self.byte_limit = Some(bytes);
    }

    /// How much one processor, or the encoders, may add to it.
    pub(crate) fn growth_limit(&self) -> usize {
        self.byte_limit.map_or(usize::MAX, |bytes| 2 * bytes)
    }

    /// Whether a processor must leave the record at `index`, and all after it, as they are, because the batch has grown as
    /// much as it may. They come again in another batch.
    #[inline]
    pub fn defers(&mut self, index: usize) -> bool {
        matches!(self.deferral, Deferral::Allowed { most, .. } if self.size() > most) && self.defer(index)
    }

    pub(crate) fn may_defer(&self) -> bool {
        !matches!(self.deferral, Deferral::Refused)
    }

    /// Leaves the records from `index` on for later, if that is allowed. At least one must have been processed.
    pub(crate) fn defer(&mut self, index: usize) -> bool {
        if let Deferral::Allowed { first_deferred, .. } = &mut self.deferral {
            *first_deferred = Some(index);
        }
        self.may_defer()
    }

    /// Runs a processor, and splits off the records that it has deferred.
    pub(crate) fn allowing_deferral(
        &mut self,
        process: impl FnOnce(&mut Self) -> Result<(), Fault>,
    ) -> Result<Option<Self>, Fault> {
        if self.byte_limit.is_some() {
            self.deferral = Deferral::Allowed { most: self.size() + self.growth_limit(), first_deferred: None };
        }
        process(self)?;
        Ok(if let Deferral::Allowed { first_deferred: Some(index), .. } = std::mem::take(&mut self.deferral) {
            Some(self.split_off(index))
        } else {
            None
        })
    }

    /// Moves the records from `index` on to a batch of their own.
    pub(crate) fn split_off(&mut self, index: usize) -> Self {
        let mut rest = Self { byte_limit: self.byte_limit, ..Self::default() };
        rest.extend(self, index..self.records.len(), true);
        rest.records.iter_mut().zip(self.records.drain(index..)).for_each(|(new, old)| new.state = old.state);
        rest
    }

    /// Whether a reader must stop adding records.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.records.len() >= self.limit || self.size() >= self.byte_limit.unwrap_or(Self::FULL_BYTES)
    }

    /// The bytes in use.
    #[inline]
    pub fn size(&self) -> usize {
        self.heap.size() + self.raw.len() + self.source_bytes + self.records.len() * size_of::<Record>()
    }

    /// Adds a record: its item, `None` if it is filtered, or the fault of this one record.
    #[inline]
    pub fn push(&mut self, origin: Origin<'_>, item: Result<Option<Row>, Fault>) -> &mut Record {
        let source = self.enter(origin.source);
        self.raw.extend_from_slice(origin.raw);
        let (item, state) = match item {
            Ok(Some(row)) => (Some(row), State::Live),
            Ok(None) => (None, State::Filtered),
            Err(fault) => (None, State::Failed(SkipPhase::Read, fault)),
        };
        let (link, raw_end) = (ParentLink::default(), self.raw.len() as u32);
        self.records.push_mut(Record { item, parent: None, state, link, source, line: origin.line, raw_end })
    }

    /// Makes a source the last one, and returns its index.
    #[inline]
    fn enter(&mut self, source: &Arc<Source>) -> u32 {
        if !self.sources.last().is_some_and(|last| Arc::ptr_eq(last, source)) {
            let Framing { header, opening, closing, .. } = &source.framing;
            self.source_bytes += SOURCE_BYTES + header.len() + opening.len() + closing.len();
            self.sources.push(Arc::clone(source));
        }
        self.sources.len() as u32 - 1
    }

    /// The records, in the order of the input.
    #[inline]
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// The record at `index`, to change its item or state.
    #[inline]
    pub fn record_mut(&mut self, index: usize) -> &mut Record {
        &mut self.records[index]
    }

    /// The item of the record at `index`, which must be live.
    #[inline]
    pub fn item(&self, index: usize) -> Row {
        self.records[index].item.expect("a live record has an item")
    }

    /// How many of the step's records come before the one at `index`, however its chunks fall.
    #[inline]
    pub fn ordinal(&self, index: usize) -> u64 {
        self.first + index as u64
    }

    /// Where the record at `index` stood.
    #[inline]
    pub fn origin(&self, index: usize) -> Origin<'_> {
        let record = &self.records[index];
        let raw = &self.raw[self.raw_start(index)..record.raw_end as usize];
        Origin { source: &self.sources[record.source as usize], line: record.line, raw }
    }

    #[inline]
    fn raw_start(&self, index: usize) -> usize {
        index.checked_sub(1).map_or(0, |before| self.records[before].raw_end as usize)
    }

    /// What an expression on the record at `index` needs.
    #[inline]
    pub fn bind(&mut self, index: usize) -> (&mut Heap, Bindings<'_>) {
        let record = &self.records[index];
        let bindings = Bindings {
            item: record.item.map_or(Value::Null, Value::Row),
            parent: record.parent.map_or(Value::Null, Value::Row),
            file: &self.sources[record.source as usize].name,
            line: record.line,
            unit: self.sources[record.source as usize].unit.as_deref(),
            ordinal: self.first + index as u64,
            ..Bindings::default()
        };
        (&mut self.heap, bindings)
    }

    /// Copies records of another batch to the end of this one, as live ones, with their items or without.
    pub(crate) fn extend(&mut self, from: &Self, range: Range<usize>, with_items: bool) {
        if self.records.is_empty() {
            self.first = from.ordinal(range.start);
        }
        let raw = from.raw_start(range.start)..from.raw_start(range.end);
        let (old_start, new_start) = (raw.start as u32, self.raw.len() as u32);
        self.raw.extend_from_slice(&from.raw[raw]);
        for neighbours in from.records[range].chunk_by(|a, b| a.source == b.source) {
            let source = self.enter(&from.sources[neighbours[0].source as usize]);
            let mut import = |row: Option<Row>| Some(self.heap.import_row(row.filter(|_| with_items)?, &from.heap));
            self.records.extend(neighbours.iter().map(|record| Record {
                item: import(record.item),
                parent: import(record.parent),
                state: State::Live,
                source,
                raw_end: record.raw_end - old_start + new_start,
                ..*record
            }));
        }
    }
}
