//! Applies the settings of `fields`, and the types of a table, to the values that a copybook gives.

use jiff::civil::Date;
use tranche_cobol::{Copybook, FieldInfo, Form, Wanted};
use tranche_crds::Field;
use tranche_model::{Fault, FieldType, Heap, Result, Row, Value, write_text};

use crate::{
    contract::FieldTypes,
    formats::text::field::{FieldReader, TextHints},
};

pub(super) fn declared_or_all(declared: &[Field], copybook: &Copybook) -> Vec<Field> {
    match declared {
        [] => copybook.fields().map(|field| Field::named(field.name)).collect(),
        declared => declared.to_vec(),
    }
}

pub(super) fn wanted<'a>(field: &'a Field, types: &FieldTypes) -> Wanted<'a> {
    let form = match field.trim {
        _ if is_bytes(field, types) => Form::Bytes,
        Some(false) => Form::Padded,
        _ => Form::Trimmed,
    };
    let may_be_blank = null_texts(field, types).any(|text| text.trim().is_empty());
    Wanted { name: &field.name, column: field.column(), form, may_be_blank }
}

fn is_bytes(field: &Field, types: &FieldTypes) -> bool {
    field.kind.map_or_else(|| types.wants_bytes(&field.name), |kind| kind == FieldType::Bytes)
}

fn null_texts<'a>(field: &'a Field, types: &'a FieldTypes) -> impl Iterator<Item = &'a String> {
    field.null_if.iter().chain(types.null_if())
}

/// One for each field whose value is not simply the copybook's.
pub(super) struct Conversions {
    fields: Vec<Conversion>,
    text: String,
}

struct Conversion {
    slot: usize,
    reader: FieldReader,
    /// How many digits a whole number has in its picture, and how many as the text that is converted.
    digits: usize,
    width: usize,
    /// Whether a number of eight digits is a year, a month and a day, and nothing else.
    is_plain_date: bool,
}

impl Conversions {
    /// Each field must be in the copybook.
    pub(super) fn new(fields: &[Field], copybook: &Copybook, types: &FieldTypes) -> Result<Self> {
        let mut conversions = Vec::new();
        for (slot, field) in fields.iter().enumerate().filter(|(_, field)| !is_bytes(field, types)) {
            let info = copybook.field(field.column()).expect("the decoder has found it");
            conversions.extend(Conversion::of(slot, field, info, types)?);
        }
        Ok(Self { fields: conversions, text: String::new() })
    }

    pub(super) fn readers(&self) -> impl Iterator<Item = &FieldReader> {
        self.fields.iter().map(|field| &field.reader)
    }

    #[inline]
    pub(super) fn apply(&mut self, row: Row, heap: &mut Heap) -> Result<()> {
        for field in &self.fields {
            let value = field.convert(heap.values(row)[field.slot], heap, &mut self.text)?;
            heap.set(row, field.slot, value);
        }
        Ok(())
    }
}

fn is_number(kind: FieldType) -> bool {
    matches!(kind, FieldType::Int | FieldType::Decimal | FieldType::Float)
}

impl Conversion {
    fn of(slot: usize, field: &Field, info: FieldInfo<'_>, types: &FieldTypes) -> Result<Option<Self>> {
        let is_list = info.kind == FieldType::Json;
        if is_list && field.kind.is_some_and(|kind| kind != FieldType::Json) {
            return Err(Fault::invalid_spec("is an OCCURS, so its type is json").with_field(&field.name));
        }
        if is_number(info.kind) && field.decimal_separator.is_some() {
            let fault = Fault::invalid_spec("takes no `decimalSeparator`, since its picture has the point");
            return Err(fault.with_field(&field.name).with_remedy("Begin the copybook with DECIMAL-POINT IS COMMA."));
        }
        // A writer takes any number for a column of numbers, if it fits.
        let needs_conversion = |kind: &FieldType| !(is_list || is_number(*kind) && is_number(info.kind));
        let is_implied = field.implied_decimals.is_some() && info.kind == FieldType::Int;
        let of_table = types.get(&field.name).filter(|kind| is_implied || needs_conversion(kind));
        let kind = field.kind.or(of_table).unwrap_or(info.kind);
        let reader = FieldReader::new(&Field { kind: Some(kind), ..field.clone() }, types, TextHints::default())?;
        let has_nulls = null_texts(field, types).any(|text| !text.trim().is_empty());
        let has_settings = has_nulls || field.default.is_some() || field.required == Some(true);
        let width = match kind {
            FieldType::String => info.digits,
            FieldType::Date | FieldType::Timestamp if info.is_digits => info.digits,
            // A packed date has one digit to spare, as in 9(7) for YYMMDD.
            FieldType::Date | FieldType::Timestamp => info.digits / 2 * 2,
            _ => 0,
        };
        let is_plain_date = kind == FieldType::Date && field.format.is_none() && !has_nulls && width == 8;
        let is_needed = kind != info.kind || has_settings || field.implied_decimals.is_some();
        Ok(is_needed.then_some(Self { slot, reader, digits: info.digits, width, is_plain_date }))
    }

    #[inline]
    fn convert(&self, value: Value, heap: &mut Heap, text: &mut String) -> Result<Value> {
        match value {
            Value::Null => return self.reader.null(heap),
            Value::List(_) => return Ok(value),
            Value::Int(day @ 19_000_000..=99_991_231)
                if self.is_plain_date
                    && let Ok(date) = Date::new((day / 10_000) as i16, (day / 100 % 100) as i8, (day % 100) as i8) =>
            {
                return Ok(Value::Date(date));
            }
            _ => {}
        }
        text.clear();
        write_text(value, heap, text);
        if matches!(value, Value::Text(_)) {
            return self.reader.value(text, false, heap);
        }
        // `nullIf` may have a number with the zeros in front that its picture gives it, or without.
        let (length, is_null) = (text.len(), self.reader.means_null_number(text));
        while text.len() < self.digits && !text.starts_with('-') {
            text.insert(0, '0');
        }
        let last = |count: usize| &text[text.len().saturating_sub(count.max(length))..];
        match self.reader.kind() {
            _ if is_null || self.reader.means_null(text) => self.reader.null(heap),
            kind if is_number(kind) => self.reader.json_number(last(0), heap),
            _ => self.reader.value(last(self.width), false, heap),
        }
    }
}
