//! Gives the levels and values of one leaf of the schema, one by one.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use parquet::{
    column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader},
    data_type::{self as physical, DataType},
    schema::types::ColumnDescPtr,
};
use tranche_model::{Fault, Result};

use super::{
    aside::Aside,
    footer::Chunk,
    guard::{damaged, guarded},
    pages::{Pages, Shared},
    scalar::Stored,
};

use crate::storage::Scratch;

/// How many values all leaves together decode ahead, and how many one does at most.
const ALL_AHEAD: usize = 32_768;
const MOST_AHEAD: usize = 1_024;

pub(super) struct Leaf {
    decoder: Decoder,
    pub column: ColumnDescPtr,
    /// The level of definition at which there is a value.
    defined: i16,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
    /// How many levels are decoded, and the next level and value among them.
    count: usize,
    level: usize,
    value: usize,
    ahead: usize,
    /// How many levels have been decoded in all, and how many the pages so far have.
    decoded: u64,
    fetched: Arc<AtomicU64>,
}

struct Typed<T: DataType>(ColumnReaderImpl<T>, Vec<T::T>);

enum Decoder {
    Bool(Typed<physical::BoolType>),
    Int32(Typed<physical::Int32Type>),
    Int64(Typed<physical::Int64Type>),
    Int96(Typed<physical::Int96Type>),
    Float(Typed<physical::FloatType>),
    Double(Typed<physical::DoubleType>),
    Bytes(Typed<physical::ByteArrayType>),
    Fixed(Typed<physical::FixedLenByteArrayType>),
    Aside(Aside),
}

impl<T: DataType> Typed<T> {
    /// Replaces the levels and values with those of the next records, and returns how many levels there are.
    fn decode(&mut self, records: usize, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>) -> Result<usize> {
        self.1.clear();
        let read =
            guarded("a page", || self.0.read_records(records, Some(definitions), Some(repetitions), &mut self.1));
        read.map(|(_, _, levels)| levels)
    }
}

impl Leaf {
    /// `leaves` is how many are read side by side.
    pub(super) fn new(shared: &Arc<Shared>, column: ColumnDescPtr, chunk: &Chunk, leaves: usize) -> Result<Self> {
        let fetched = Arc::default();
        let pages = Pages::new(shared, Arc::clone(&column), chunk, Arc::clone(&fetched))?;
        let decoder = match get_column_reader(Arc::clone(&column), Box::new(pages)) {
            ColumnReader::BoolColumnReader(reader) => Decoder::Bool(Typed(reader, Vec::new())),
            ColumnReader::Int32ColumnReader(reader) => Decoder::Int32(Typed(reader, Vec::new())),
            ColumnReader::Int64ColumnReader(reader) => Decoder::Int64(Typed(reader, Vec::new())),
            ColumnReader::Int96ColumnReader(reader) => Decoder::Int96(Typed(reader, Vec::new())),
            ColumnReader::FloatColumnReader(reader) => Decoder::Float(Typed(reader, Vec::new())),
            ColumnReader::DoubleColumnReader(reader) => Decoder::Double(Typed(reader, Vec::new())),
            ColumnReader::ByteArrayColumnReader(reader) => Decoder::Bytes(Typed(reader, Vec::new())),
            ColumnReader::FixedLenByteArrayColumnReader(reader) => Decoder::Fixed(Typed(reader, Vec::new())),
        };
        Ok(Self {
            // Nothing tells how long a record's lists are until they are decoded.
            ahead: if column.max_rep_level() > 0 { 1 } else { (ALL_AHEAD / leaves).clamp(1, MOST_AHEAD) },
            defined: column.max_def_level(),
            definitions: Vec::new(),
            repetitions: Vec::new(),
            count: 0,
            level: 0,
            value: 0,
            decoded: 0,
            decoder,
            column,
            fetched,
        })
    }

    /// Gets ready to give the next record's levels.
    #[inline(always)]
    pub(super) fn start_record(&mut self) -> Result<()> {
        if self.level < self.count && (self.repetitions.is_empty() || self.level == 0) {
            return Ok(());
        }
        if self.level < self.count || self.decode()? == 0 { Err(self.out_of_step()) } else { Ok(()) }
    }

    /// Fails unless it has given all that its chunk has.
    pub(super) fn finish(&mut self) -> Result<()> {
        if self.has_more()? { Err(self.out_of_step()) } else { Ok(()) }
    }

    #[inline]
    pub(super) fn has_more(&mut self) -> Result<bool> {
        Ok(self.level < self.count || self.decode()? > 0)
    }

    /// Decodes its whole chunk now, so that it needs no page any more.
    pub(super) fn set_aside(&mut self, scratch: &Scratch) -> Result<()> {
        self.decoder = Decoder::Aside(Aside::of(self, scratch)?);
        Ok(())
    }

    #[inline(never)]
    fn decode(&mut self) -> Result<usize> {
        // Values keep their page in memory, so they must all be of one.
        let records = (self.fetched.load(Relaxed).saturating_sub(self.decoded) as usize).clamp(1, self.ahead);
        let (definitions, repetitions) = (&mut self.definitions, &mut self.repetitions);
        definitions.clear();
        repetitions.clear();
        let count = match &mut self.decoder {
            Decoder::Bool(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Int32(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Int64(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Int96(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Float(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Double(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Bytes(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Fixed(typed) => typed.decode(records, definitions, repetitions),
            Decoder::Aside(aside) => aside.decode(definitions, repetitions),
        };
        self.count = count.map_err(|fault| self.blame(fault))?;
        if self.definitions.iter().any(|level| !(0..=self.defined).contains(level))
            || self.repetitions.first().is_some_and(|&level| level != 0)
        {
            return Err(self.blame(damaged("a page cannot be decoded")));
        }
        self.definitions.resize(self.count, 0);
        (self.level, self.value, self.decoded) = (0, 0, self.decoded + self.count as u64);
        Ok(self.count)
    }

    /// The next level of definition.
    #[inline(always)]
    pub(super) fn definition(&self) -> Result<i16> {
        self.definitions.get(self.level).copied().ok_or_else(|| self.out_of_step())
    }

    /// The next level of repetition, which is 0 after a record's last.
    pub(super) fn repetition(&self) -> i16 {
        self.repetitions.get(self.level).copied().unwrap_or(0)
    }

    /// Moves past the next level, and gives its value if it has one.
    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Option<Stored<'_>>> {
        let is_defined = self.definition()? == self.defined;
        self.level += 1;
        if !is_defined {
            return Ok(None);
        }
        let index = self.value;
        self.value += 1;
        Ok(Some(match &mut self.decoder {
            Decoder::Bool(typed) => Stored::Bool(typed.1[index]),
            Decoder::Int32(typed) => Stored::Int32(typed.1[index]),
            Decoder::Int64(typed) => Stored::Int64(typed.1[index]),
            Decoder::Int96(typed) => Stored::Int96(std::array::from_fn(|word| typed.1[index].data()[word])),
            Decoder::Float(typed) => Stored::Float(typed.1[index]),
            Decoder::Double(typed) => Stored::Double(typed.1[index]),
            Decoder::Bytes(typed) => Stored::Bytes(typed.1[index].data()),
            Decoder::Fixed(typed) => Stored::Bytes(typed.1[index].data()),
            Decoder::Aside(aside) => aside.next(),
        }))
    }

    #[cold]
    pub(super) fn out_of_step(&self) -> Fault {
        self.blame(damaged("the column has more or fewer values than the records need"))
    }

    fn blame(&self, fault: Fault) -> Fault {
        fault.at(format_args!("column {}", self.column.path().string()))
    }
}
