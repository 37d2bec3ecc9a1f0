//! The memory behind values.

use std::{ops::Range, sync::Arc};

use crate::{Schema, Value, convert::DecimalCommaText, parsed_json::ParsedJson};

/// How far back a new row looks for its schema. JSON whose keys are data has another schema for each object.
const RECENT_SCHEMAS: usize = 64;

/// A range of a heap's text or values.
#[derive(Clone, Copy, Debug, Default)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    fn new(start: usize, end: usize) -> Self {
        let end = u32::try_from(end).expect("batches are cut far below 4 GiB");
        Self { start: start as u32, end }
    }

    /// The part of it at these offsets.
    pub(crate) fn part(self, range: Range<usize>) -> Self {
        Self::new(self.start as usize + range.start, self.start as usize + range.end)
    }

    #[inline]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A row in a heap: one value for each field of its schema.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    schema: u32,
    values: Span,
}

/// How full a heap was.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mark {
    text: usize,
    values: usize,
}

impl Mark {
    #[inline]
    pub(crate) fn size(self) -> usize {
        self.text + self.values * size_of::<Value>()
    }
}

/// Owns the text, lists and rows of a batch. A value means something only with the heap that made it.
#[derive(Clone, Debug, Default)]
pub struct Heap {
    text: String,
    values: Vec<Value>,
    schemas: Vec<Arc<Schema>>,
    pub(crate) decimal_commas: DecimalCommaText,
    pub(crate) parsed_json: ParsedJson,
}

impl Heap {
    /// Forgets every value and keeps the memory.
    pub fn clear(&mut self) {
        self.text.clear();
        self.values.clear();
        self.schemas.clear();
        self.decimal_commas = DecimalCommaText::default();
        self.parsed_json.clear();
    }

    /// The bytes in use.
    #[inline]
    pub fn size(&self) -> usize {
        self.mark().size()
    }

    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark { text: self.text.len(), values: self.values.len() }
    }

    /// Forgets the values that were made after the mark.
    #[inline]
    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.text.truncate(mark.text);
        self.values.truncate(mark.values);
        self.decimal_commas.truncate(mark.text);
        self.parsed_json.truncate(mark.size());
    }

    /// The text that was stored after the mark.
    pub(crate) fn text_since(&self, mark: Mark) -> Span {
        Span::new(mark.text, self.text.len())
    }

    /// Stores text, for [`Value::Text`] or [`Value::Json`].
    #[inline]
    pub fn store(&mut self, text: &str) -> Span {
        self.store_with(|out| out.push_str(text))
    }

    /// Stores what `append` adds to the end of the string that it is given.
    #[inline]
    pub fn store_with(&mut self, append: impl FnOnce(&mut String)) -> Span {
        let start = self.text.len();
        append(&mut self.text);
        Span::new(start, self.text.len())
    }

    /// Makes a text value.
    #[inline]
    pub fn new_text(&mut self, text: &str) -> Value {
        Value::Text(self.store(text))
    }

    /// The text of a [`Value::Text`], [`Value::Json`] or [`Value::Bytes`].
    #[inline]
    pub fn text(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    /// Makes a list.
    pub fn new_list(&mut self, elements: &[Value]) -> Value {
        let start = self.values.len();
        self.values.extend_from_slice(elements);
        Value::List(Span::new(start, self.values.len()))
    }

    /// The elements of a [`Value::List`].
    #[inline]
    pub fn list(&self, span: Span) -> &[Value] {
        &self.values[span.range()]
    }

    /// Makes a row in which every field is null.
    #[inline]
    pub fn new_row(&mut self, schema: &Arc<Schema>) -> Row {
        let mut recent = self.schemas.iter().enumerate().rev().take(RECENT_SCHEMAS);
        let index =
            recent.find_map(|(index, known)| Arc::ptr_eq(known, schema).then_some(index)).unwrap_or_else(|| {
                self.schemas.push(Arc::clone(schema));
                self.schemas.len() - 1
            });
        let start = self.values.len();
        self.values.resize(start + schema.fields().len(), Value::Null);
        Row { schema: index as u32, values: Span::new(start, self.values.len()) }
    }

    /// Makes a row whose first fields have the values of another row of this heap. Any further ones are null.
    #[inline]
    pub fn extend_row(&mut self, row: Row, schema: &Arc<Schema>) -> Row {
        let copy = self.new_row(schema);
        self.values[..copy.values.range().end].copy_within(row.values.range(), copy.values.range().start);
        copy
    }

    /// The names of a row's fields.
    #[inline]
    pub fn schema(&self, row: Row) -> &Arc<Schema> {
        &self.schemas[row.schema as usize]
    }

    /// A row's values, in its schema's order.
    #[inline]
    pub fn values(&self, row: Row) -> &[Value] {
        &self.values[row.values.range()]
    }

    /// Sets the field at `slot` of the row's schema.
    #[inline]
    pub fn set(&mut self, row: Row, slot: usize, value: Value) {
        self.values[row.values.range()][slot] = value;
    }

    /// Copies a value of another heap into this one.
    pub fn import(&mut self, value: Value, from: &Heap) -> Value {
        if from.expects_decimal_commas() {
            self.expect_decimal_commas();
        }
        match value {
            Value::Text(span) => self.import_text(span, from),
            Value::Json(span) => Value::Json(self.store(from.text(span))),
            Value::Bytes(span) => Value::Bytes(self.store(from.text(span))),
            Value::List(span) => {
                let elements: Vec<_> = from.list(span).iter().map(|&element| self.import(element, from)).collect();
                self.new_list(&elements)
            }
            Value::Row(row) => Value::Row(self.import_row(row, from)),
            scalar => scalar,
        }
    }

    /// Copies a row of another heap into this one.
    pub fn import_row(&mut self, row: Row, from: &Heap) -> Row {
        let copy = self.new_row(from.schema(row));
        for (slot, &value) in from.values(row).iter().enumerate() {
            let value = self.import(value, from);
            self.set(copy, slot, value);
        }
        copy
    }
}
