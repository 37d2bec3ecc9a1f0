//! Makes an item of a fixed-width record.

use std::sync::Arc;

use tranche_crds::{Field, FixedWidth, Unit};
use tranche_model::{Encoding, ErrorClass, Fault, FieldType, Heap, Result, Row, Schema};

use super::positions::PositionCounter;
use crate::{
    contract::FieldTypes,
    formats::text::{
        field::{FieldReader, TextHints},
        window,
    },
};

const OPEN: usize = usize::MAX;
/// The offset of a position that is inside a character. No text can be sliced there.
const INSIDE: usize = usize::MAX;

pub(crate) struct Ranges {
    schema: Arc<Schema>,
    /// How many positions come before each field, and its last one.
    fields: Vec<(usize, usize, FieldReader)>,
    unit: Unit,
    is_ragged: bool,
    /// The positions that a record has, or has at least if a range is open.
    length: usize,
    is_open: bool,
    /// Where each position of the record starts, if positions are not bytes.
    offsets: Vec<usize>,
}

impl Ranges {
    pub(crate) fn new(
        record: Option<&str>,
        settings: &FixedWidth,
        fields: &[Field],
        types: &FieldTypes,
    ) -> Result<Self> {
        let place = |field: &Field| {
            let no_range = || Fault::invalid_spec("needs a `range`").with_field(&field.name);
            let (before, last) = field.positions().ok_or_else(no_range)?;
            let reader = FieldReader::new(field, types, TextHints { is_padded: true, ..TextHints::default() })?;
            Ok((before, last.unwrap_or(OPEN), reader))
        };
        let placed: Vec<_> = fields.iter().map(place).collect::<Result<_>>()?;
        Ok(Self {
            schema: Schema::new(record, fields.iter().map(|field| &field.name)),
            unit: settings.unit.unwrap_or_default(),
            is_ragged: settings.ragged == Some(true),
            length: placed.iter().map(|&(before, last, _)| if last == OPEN { before } else { last }).max().unwrap_or(0),
            is_open: placed.iter().any(|&(_, last, _)| last == OPEN),
            fields: placed,
            offsets: Vec::new(),
        })
    }

    pub(crate) fn readers(&self) -> impl Iterator<Item = &FieldReader> {
        self.fields.iter().map(|(.., reader)| reader)
    }

    /// The item of a record, given without its line end.
    #[inline]
    pub(crate) fn item(&mut self, record: &[u8], encoding: Encoding, heap: &mut Heap) -> Result<Row> {
        let text = window::text(record, encoding)?;
        let counter = PositionCounter { unit: self.unit, encoding };
        let counts_bytes = counter.counts_bytes_of(record);
        let length = if counts_bytes { text.len() } else { self.measure(text, counter) };
        if !(length == self.length || self.is_ragged || self.is_open && length > self.length) {
            return Err(self.wrong_length(length, text.len()));
        }
        let offset = |position: usize| if counts_bytes { position } else { self.offsets[position] };
        let item = heap.new_row(&self.schema);
        for (slot, (before, last, field)) in self.fields.iter().enumerate() {
            let Some(text) = text.get(offset(length.min(*before))..offset(length.min(*last))) else {
                return Err(field.fault(ErrorClass::PARSE_COLUMNS, "has a range that cuts a character in two"));
            };
            if length < *last && *last != OPEN && field.kind() != FieldType::String && !text.trim().is_empty() {
                return Err(field.fault(ErrorClass::PARSE_COLUMNS, "is cut short by the end of the line"));
            }
            field.set(text, false, heap, item, slot)?;
        }
        Ok(item)
    }

    /// Fills in the offsets, and returns how many positions there are.
    fn measure(&mut self, text: &str, counter: PositionCounter) -> usize {
        self.offsets.clear();
        for (offset, character) in text.char_indices() {
            self.offsets.push(offset);
            self.offsets.extend(std::iter::repeat_n(INSIDE, counter.width(character) - 1));
        }
        self.offsets.push(text.len());
        self.offsets.len() - 1
    }

    #[cold]
    fn wrong_length(&self, found: usize, bytes: usize) -> Fault {
        let unit = if self.unit == Unit::Bytes { "bytes" } else { "characters" };
        let least = if self.is_open { "at least " } else { "" };
        let remedy = match self.unit {
            Unit::Chars if bytes == self.length => "If the ranges count bytes, set `unit: bytes`",
            _ if found >= 2 * self.length => "If the records have no line ends between them, set `recordLength`",
            _ => "If lines may end before or after the last range, set `ragged: true`",
        };
        Fault::record(ErrorClass::PARSE_COLUMNS, format!("{least}{} {unit} expected, {found} found", self.length))
            .with_remedy(remedy)
    }
}
