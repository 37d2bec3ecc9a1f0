//! From a column's value to that of a field, which may have a type and other settings.

use tranche_crds::Field;
use tranche_model::{ErrorClass, Fault, FieldType, Heap, Result, Schema, Value, write_json, write_text};

use crate::{
    contract::FieldTypes,
    formats::text::field::{CaseVariants, FieldReader, TextHints},
};

pub(super) struct TypedField {
    reader: FieldReader,
    declared: Option<FieldType>,
    /// Whether it has settings that are about the text of a value.
    has_format: bool,
    has_null_if: bool,
    /// Whether text needs no change.
    keeps_text: bool,
    /// Whether bytes are text that was not marked as such, as older writers leave it.
    pub decodes_bytes: bool,
}

impl TypedField {
    pub(super) fn new(field: &Field, types: &FieldTypes) -> Result<Self> {
        let reader = FieldReader::new(field, types, TextHints::default())?;
        let has_null_if = reader.has_null_if();
        Ok(Self {
            declared: field.kind,
            has_format: field.format.is_some() || field.implied_decimals.is_some(),
            keeps_text: reader.kind() == FieldType::String && !has_null_if && field.trim != Some(true),
            decodes_bytes: match field.kind {
                Some(kind) => kind != FieldType::Bytes,
                None => types.get(&field.name).is_some() && !types.wants_bytes(&field.name),
            },
            has_null_if,
            reader,
        })
    }

    pub(super) fn kind(&self) -> FieldType {
        self.reader.kind()
    }

    /// A value keeps its own type unless the field states another. Only text takes the type that a writer expects.
    #[inline(always)]
    pub(super) fn value(&self, value: Value, heap: &mut Heap, text: &mut String) -> Result<Value> {
        let own = match value {
            Value::Null => return self.reader.null(heap),
            Value::Text(_) if self.keeps_text => return Ok(value),
            Value::Text(_) => return self.converted(value, heap, text),
            Value::Bytes(_) if self.decodes_bytes => return self.converted(value, heap, text),
            Value::Bytes(_) => FieldType::Bytes,
            Value::Bool(_) => FieldType::Bool,
            Value::Int(_) => FieldType::Int,
            Value::Decimal(_) => FieldType::Decimal,
            Value::Float(_) => FieldType::Float,
            Value::Date(_) => FieldType::Date,
            Value::DateTime(_) | Value::Timestamp(_) => FieldType::Timestamp,
            Value::Duration(_) | Value::Json(_) | Value::List(_) | Value::Row(_) => FieldType::Json,
        };
        let is_time = matches!(own, FieldType::Date | FieldType::Timestamp);
        let is_other = self.declared.is_some_and(|declared| declared != own);
        if is_other
            || (self.has_format && !is_time)
            || matches!((value, self.declared), (Value::List(_) | Value::Row(_), Some(_)))
        {
            return self.converted(value, heap, text);
        }
        if self.has_null_if {
            text.clear();
            write_text(value, heap, text);
            let is_number = matches!(own, FieldType::Decimal | FieldType::Float);
            if self.reader.means_null(text) || is_number && self.reader.means_null_number(text) {
                return self.reader.null(heap);
            }
        }
        Ok(value)
    }

    /// Goes by way of the value's text, so that the rules are those of any other file.
    #[inline(never)]
    fn converted(&self, value: Value, heap: &mut Heap, text: &mut String) -> Result<Value> {
        text.clear();
        match value {
            Value::Bytes(bytes) => {
                *text = String::from_utf8(heap.bytes(bytes).collect()).map_err(|_| {
                    let fault = self.reader.fault(ErrorClass::PARSE_ENCODING, "has bytes that are not UTF-8 text");
                    fault.with_remedy("Give the field the `type` bytes")
                })?;
            }
            // Its backslashes are its own, and no escapes.
            Value::Text(own) if self.kind() == FieldType::Bytes && !self.reader.means_null(heap.text(own)) => {
                text.push_str(heap.text(own));
                return Ok(heap.new_bytes(text.as_bytes()));
            }
            Value::Text(own) => text.push_str(heap.text(own)),
            _ if self.kind() == FieldType::Json => write_json(value, heap, text),
            _ => write_text(value, heap, text),
        }
        match value {
            Value::Int(_) | Value::Decimal(_) | Value::Float(_) | Value::Json(_) => self.reader.json_number(text, heap),
            _ => self.reader.value(text, true, heap),
        }
    }
}

/// The index of a field's column, unless that may be missing and is.
pub(super) fn find(columns: &Schema, field: &Field, variants: &CaseVariants) -> Result<Option<usize>> {
    let (name, names) = (field.column(), columns.fields());
    let found = if variants.of(field).is_some() { columns.exact_slot(name) } else { columns.slot(name) };
    let matches = columns.matching_slots(name);
    match found {
        Some(index) if !matches.iter().any(|&other| other != index && names[other] == names[index]) => Ok(found),
        _ if matches.len() > 1 => Err(Fault::malformed(format!("has several columns `{name}`")).with_remedy(
            "Write the field's `column` exactly as the file does, or list only other columns in `fields`",
        )),
        _ if field.required == Some(false) => Ok(None),
        _ => Err(Fault::malformed(format!("has no column `{name}`{}", columns.suggest(name)))
            .with_remedy("Set the field's `column`, or `required: false` if it may be missing")),
    }
}
