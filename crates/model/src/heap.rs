//! The memory behind values.

use std::{ops::Range, sync::Arc};

use crate::{Schema, Value};

/// A stretch of a heap's text or values.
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
    fn range(self) -> Range<usize> {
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
    /// Whether it has text of an input that may well have decimal commas.
    decimal_comma_plausible: bool,
    /// The stretches of text, in order, that are not of that input.
    with_decimal_points: Vec<Span>,
}

impl Heap {
    /// Forgets every value and keeps the memory.
    pub fn clear(&mut self) {
        self.text.clear();
        self.values.clear();
        self.schemas.clear();
        self.decimal_comma_plausible = false;
        self.with_decimal_points.clear();
    }

    /// Notes that the input may well have decimal commas. Until the heap is cleared, its text `1.234`, and any such
    /// text that an expression makes, is [ambiguous](crate::refuse_doubtful_point) as a number.
    #[inline]
    pub fn expect_decimal_commas(&mut self) {
        self.decimal_comma_plausible = true;
    }

    /// Whether [`Self::expect_decimal_commas`] has been called.
    #[inline]
    pub fn expects_decimal_commas(&self) -> bool {
        self.decimal_comma_plausible
    }

    /// Runs `store`, whose text has decimal points whatever the input has, as a program's answer does.
    pub fn with_decimal_points<T>(&mut self, store: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.text.len();
        let stored = store(self);
        if self.decimal_comma_plausible {
            self.with_decimal_points.push(Span::new(start, self.text.len()));
        }
        stored
    }

    /// Whether a point in this text may mark thousands.
    #[inline]
    pub fn may_have_decimal_comma(&self, span: Span) -> bool {
        self.decimal_comma_plausible && {
            let next = self.with_decimal_points.partition_point(|stretch| stretch.end <= span.start);
            self.with_decimal_points.get(next).is_none_or(|stretch| stretch.start > span.start)
        }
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
        while self.with_decimal_points.pop_if(|stretch| stretch.end as usize > mark.text).is_some() {}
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

    /// The text of a [`Value::Text`] or [`Value::Json`].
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
        let index = self.schemas.iter().rposition(|known| Arc::ptr_eq(known, schema)).unwrap_or_else(|| {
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
        self.decimal_comma_plausible |= from.decimal_comma_plausible;
        match value {
            Value::Text(span) if from.decimal_comma_plausible && !from.may_have_decimal_comma(span) => {
                self.with_decimal_points(|heap| heap.new_text(from.text(span)))
            }
            Value::Text(span) => self.new_text(from.text(span)),
            Value::Json(span) => Value::Json(self.store(from.text(span))),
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
