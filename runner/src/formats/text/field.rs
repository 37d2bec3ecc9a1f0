//! From the text of a field to its value, for every format.

use std::{collections::BTreeMap, sync::Arc};

use tranche_crds::Field;
use tranche_model::{
    Converter, DecimalSeparatorSeen, ErrorClass, Fault, FieldType, Heap, Result, Row, Schema, TextFormat, Value,
    parse_infinity,
};

use crate::contract::FieldTypes;

/// What a format knows of how its values are written.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TextHints {
    /// Whether text is padded, and so trimmed unless the field says otherwise.
    pub is_padded: bool,
    /// Whether the file may well have decimal commas.
    pub decimal_comma_plausible: bool,
}

/// The decimal separator that each field has seen. It is part of the checkpoint, so that a restart refuses what the run
/// before it did.
pub(crate) type SeparatorsSeen = BTreeMap<String, DecimalSeparatorSeen>;

pub(crate) fn separators_seen<'a>(fields: impl Iterator<Item = &'a FieldReader>) -> SeparatorsSeen {
    fields.filter_map(|field| field.converter.separator_seen().map(|seen| (field.name.clone(), seen))).collect()
}

pub(crate) fn resume<'a>(fields: impl Iterator<Item = &'a FieldReader>, separators: &SeparatorsSeen) {
    for field in fields {
        if let Some(&seen) = separators.get(&field.name) {
            field.converter.resume(seen);
        }
    }
}

/// The columns that fields read, to find those that differ only in case. Each of these must match exactly, or else it
/// would take the other's value.
pub(crate) struct CaseVariants(Arc<Schema>);

impl CaseVariants {
    pub(crate) fn among(fields: &[Field]) -> Self {
        Self(Schema::new(None, fields.iter().map(Self::name)))
    }

    /// The column of another field that differs from this one's only in case.
    pub(crate) fn of(&self, field: &Field) -> Option<&str> {
        self.0.case_variant_of(Self::name(field))
    }

    /// A bare name may mean the same as a JSON pointer or an XML attribute.
    fn name(field: &Field) -> &str {
        field.column().trim_start_matches(['/', '@'])
    }
}

/// Applies all settings of one field. Its faults name the field.
#[derive(Clone, Debug)]
pub(crate) struct FieldReader {
    name: String,
    converter: Converter,
    trims: bool,
    null_if: Vec<String>,
    default: Option<String>,
    is_required: bool,
}

impl FieldReader {
    /// A field without a type takes the one that the writers expect, or else is text.
    pub(crate) fn new(field: &Field, types: &FieldTypes, hints: TextHints) -> Result<Self> {
        let kind = field.kind.or_else(|| types.get(&field.name)).unwrap_or_default();
        let format = TextFormat { decimal_comma_plausible: hints.decimal_comma_plausible, ..field.text_format() };
        let converter = Converter::new(kind, format).map_err(|fault| fault.with_field(&field.name))?;
        if let Some(Err(fault)) = field.default.as_ref().map(|text| converter.parse(text, &mut Heap::default())) {
            return Err(Fault::invalid_spec(format!("its `default` {}", fault.message)).with_field(&field.name));
        }
        Ok(Self {
            name: field.name.clone(),
            converter,
            trims: !is_verbatim(kind) || field.trim.unwrap_or(hints.is_padded),
            null_if: [&field.null_if[..], types.null_if()].concat(),
            default: field.default.clone(),
            is_required: field.required == Some(true),
        })
    }

    /// The type of its values.
    #[inline]
    pub(crate) fn kind(&self) -> FieldType {
        self.converter.kind()
    }

    /// The value of some text. Empty text is null, unless it was in quotes and the field is a string.
    #[inline]
    pub(crate) fn value(&self, text: &str, is_quoted: bool, heap: &mut Heap) -> Result<Value> {
        self.value_then(text, is_quoted, heap, |_, value| value)
    }

    /// Sets a slot of a row to the [value](Self::value) of some text.
    #[inline(always)]
    pub(crate) fn set(&self, text: &str, is_quoted: bool, heap: &mut Heap, row: Row, slot: usize) -> Result<()> {
        self.value_then(
            text,
            is_quoted,
            heap,
            #[inline(always)]
            |heap, value| heap.set(row, slot, value),
        )
    }

    #[inline(always)]
    fn value_then<T>(
        &self,
        text: &str,
        is_quoted: bool,
        heap: &mut Heap,
        put: impl FnOnce(&mut Heap, Value) -> T,
    ) -> Result<T> {
        let text = if self.trims { trim(text) } else { text };
        let is_empty = text.is_empty() && !(is_quoted && is_verbatim(self.kind()));
        if is_empty || self.means_null(text) {
            return self.null(heap).map(|null| put(heap, null));
        }
        if matches!(self.kind(), FieldType::Date | FieldType::Timestamp)
            && text.len() <= "-infinity".len()
            && let Some(end) = parse_infinity(text)
        {
            let end = heap.new_text(end);
            return Ok(put(heap, end));
        }
        self.converter.parse_then(text, heap, put).map_err(|fault| fault.with_field(&self.name))
    }

    /// The value of text in which an escape was escaped. Only as it was `written` can it mean null: `\\N` is not `\N`.
    #[cold]
    pub(crate) fn escaped_value(&self, written: &str, text: &str, heap: &mut Heap) -> Result<Value> {
        let [written, text] = [written, text].map(|text| if self.trims { trim(text) } else { text });
        if self.means_null(written) {
            return self.null(heap);
        }
        self.converter.parse(text, heap).map_err(|fault| fault.with_field(&self.name))
    }

    /// The value of a JSON number, whose syntax is JSON's whatever the field's separators are.
    #[inline]
    pub(crate) fn json_number(&self, text: &str, heap: &mut Heap) -> Result<Value> {
        if self.means_null(text) {
            return self.null(heap);
        }
        self.converter.parse_json_number(text, heap).map_err(|fault| fault.with_field(&self.name))
    }

    pub(crate) fn has_null_if(&self) -> bool {
        !self.null_if.is_empty()
    }

    /// Whether `nullIf` has this text.
    #[inline]
    pub(crate) fn means_null(&self, text: &str) -> bool {
        self.null_if.iter().any(|null| null == text)
    }

    /// Whether `nullIf` has this number of a binary format, whose places the user never sees: `-999` is `-999.00`.
    pub(crate) fn means_null_number(&self, number: &str) -> bool {
        fn shortest(number: &str) -> &str {
            if number.contains('.') { number.trim_end_matches('0').trim_end_matches('.') } else { number }
        }
        self.null_if.iter().any(|null| shortest(null) == shortest(number))
    }

    /// The value where the input has none.
    pub(crate) fn null(&self, heap: &mut Heap) -> Result<Value> {
        match &self.default {
            Some(default) => self.converter.parse(default, heap),
            None if self.is_required => Err(self.fault(ErrorClass::PARSE_VALUE, "is required, but has no value")),
            None => Ok(Value::Null),
        }
    }

    /// A fault of this field in one record.
    #[cold]
    pub(crate) fn fault(&self, class: ErrorClass, message: &str) -> Fault {
        Fault::record(class, message).with_field(&self.name)
    }
}

/// Whether white space is part of a value, and empty text can be one.
#[inline]
fn is_verbatim(kind: FieldType) -> bool {
    matches!(kind, FieldType::String | FieldType::Bytes)
}

#[inline]
fn trim(text: &str) -> &str {
    let is_bare = |text: &str| matches!(text.as_bytes(), [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~']);
    if is_bare(text) {
        return text;
    }
    let text = text.trim_ascii();
    if is_bare(text) { text } else { text.trim() }
}
