//! Makes an item of a row's cells.

use std::sync::Arc;

use tranche_crds::Field;
use tranche_model::{Encoding, ErrorClass, Fault, Heap, Result, Schema};

use super::scan::{Row, Scanner};
use crate::{
    contract::FieldTypes,
    formats::{
        header::place_fields,
        text::{
            field::{FieldReader, TextHints},
            window,
        },
    },
};

/// Which cell each field is made of.
pub(crate) struct Columns {
    schema: Arc<Schema>,
    fields: Vec<(Option<usize>, FieldReader)>,
    /// How many cells a row has.
    count: usize,
    /// How many there are up to the last one with a name.
    named: usize,
    /// The cells that have no name and must be empty, as their values would be lost.
    unnamed: Vec<usize>,
    /// How many cells a row has if the file's rows end in spare delimiters.
    pub padded_count: Option<usize>,
    /// Whether a space after a delimiter is part of it, as it is in the header.
    pub is_spaced: bool,
    /// Whether a row may have any number of cells.
    pub is_ragged: bool,
    decimal_comma_plausible: bool,
    scratch: String,
}

impl Columns {
    /// Without `names`, the fields are the columns. Without `fields`, the columns are the fields.
    pub(crate) fn new(
        record: Option<&str>,
        names: &[String],
        fields: &[Field],
        types: &FieldTypes,
        delimiter: &str,
        has_decimal_commas: bool,
    ) -> Result<Self> {
        let placed = place_fields(names, fields, "`delimiter` or `header`")?;
        let decimal_comma_plausible = has_decimal_commas || delimiter == ";";
        let hints = TextHints { is_padded: false, decimal_comma_plausible };
        let readers = placed.iter().map(|(cell, field)| Ok((*cell, FieldReader::new(field, types, hints)?)));
        let count = if names.is_empty() { fields.len() } else { names.len() };
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(count, |last| last + 1);
        Ok(Self {
            schema: Schema::new(record, placed.iter().map(|(_, field)| &field.name))
                .with_absent(|slot, _| placed[slot].0.is_none()),
            fields: readers.collect::<Result<_>>()?,
            count,
            named,
            unnamed: (0..names.len()).filter(|&index| fields.is_empty() && names[index].is_empty()).collect(),
            padded_count: None,
            is_spaced: false,
            is_ragged: false,
            decimal_comma_plausible,
            scratch: String::new(),
        })
    }

    /// How many cells a row has.
    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Whether a row with so many cells may be a record.
    pub(crate) fn may_have(&self, cells: usize) -> bool {
        (self.named..=self.count).contains(&cells) || Some(cells) == self.padded_count || self.is_ragged && cells > 1
    }

    pub(super) fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Keeps the names of the fields out of messages.
    pub(super) fn mark_unconfirmed(&mut self) {
        self.schema = Schema::unconfirmed(self.schema.fields());
    }

    pub(crate) fn readers(&self) -> impl Iterator<Item = &FieldReader> {
        self.fields.iter().map(|(_, reader)| reader)
    }

    /// The item of the row that the scanner has just split, which `text` starts with.
    #[inline]
    pub(crate) fn item(
        &mut self,
        scanner: &Scanner,
        row: Row,
        text: &[u8],
        encoding: Encoding,
        heap: &mut Heap,
    ) -> Result<tranche_model::Row> {
        let text = window::text(&text[..row.extent.content], encoding)?;
        let is_usual = scanner.cells.len() == self.count && self.padded_count.is_none() && self.unnamed.is_empty();
        if !is_usual || row.has_stray_quote {
            self.check_shape(scanner, row, text.as_bytes())?;
        }
        if self.decimal_comma_plausible {
            heap.expect_decimal_commas();
        }
        let item = heap.new_row(&self.schema);
        for (slot, (cell, field)) in self.fields.iter().enumerate() {
            let (text, is_quoted, written) = match cell.and_then(|cell| scanner.cells.get(cell).copied()) {
                Some(cell) => (
                    scanner.text(cell, text, &mut self.scratch),
                    cell.is_quoted,
                    scanner.with_escaped_escape(cell, text),
                ),
                None => ("", false, None),
            };
            let is_after_space = self.is_spaced && !is_quoted && *cell != Some(0);
            let text = if is_after_space { text.strip_prefix(' ').unwrap_or(text) } else { text };
            match written {
                None => field.set(text, is_quoted, heap, item, slot)?,
                Some(written) => {
                    let value = field.escaped_value(written, text, heap)?;
                    heap.set(item, slot, value);
                }
            }
        }
        Ok(item)
    }

    fn check_shape(&self, scanner: &Scanner, row: Row, text: &[u8]) -> Result<()> {
        let bad = |message: String| Err(Fault::record(ErrorClass::PARSE_COLUMNS, message));
        if row.has_stray_quote {
            return bad("has text after a closing quote".to_owned())
                .map_err(|fault| fault.with_remedy("Double each quote inside quotes, or set `escape` or `quote`"));
        }
        let (cells, found) = (&scanner.cells, scanner.cells.len());
        let fits = match self.padded_count {
            _ if self.is_ragged => true,
            None => (self.named..=self.count).contains(&found),
            Some(padded) if found == padded => cells[self.count..].iter().all(|cell| cell.is_blank(text)),
            // Where rows end in a spare delimiter, a row that ends in one too early lacks a value.
            Some(_) => found == self.count && !cells[found - 1].is_blank(text),
        };
        if !fits {
            let expected = self.padded_count.filter(|&padded| found != padded).unwrap_or(self.count);
            let remedy = match found < expected {
                true => "Fix the record, or add its class to `skip.errors`. If rows may end early, set `ragged: true`",
                false => {
                    "Quote any value that holds the delimiter, or add the class to `skip.errors`. \
                    To leave out the values past the last column, set `ragged: true`"
                }
            };
            return bad(format!("{expected} columns expected, {found} found"))
                .map_err(|fault| fault.with_remedy(remedy));
        }
        match self.unnamed.iter().find(|&&index| cells.get(index).is_some_and(|cell| !cell.is_blank(text))) {
            Some(index) => bad(format!("column {} has a value, but no name", index + 1))
                .map_err(|fault| fault.with_remedy("Name the columns in `names`, or choose among them with `fields`")),
            None => Ok(()),
        }
    }
}
