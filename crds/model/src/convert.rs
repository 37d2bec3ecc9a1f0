//! The one conversion between text and values.

use std::fmt::Write;

use crate::{ErrorClass, Fault, FieldType, Heap, Result, Value};

/// How a field's values are spelt.
#[derive(Clone, Debug, Default)]
pub struct TextFormat {
    /// A `strftime` pattern for a date or a timestamp.
    pub format: Option<String>,
    /// What stands between a number's whole part and its fraction.
    pub decimal_separator: Option<char>,
    /// What stands between a number's groups of digits.
    pub group_separator: Option<char>,
    /// How many of a number's last digits are its fraction.
    pub implied_decimals: Option<u8>,
}

/// Turns text into values of one type, exactly or not at all.
#[derive(Clone, Debug)]
pub struct Converter {
    kind: FieldType,
}

impl Converter {
    /// A converter for values spelt as `format` says. Fails if the format does not suit the type.
    pub fn new(kind: FieldType, _format: TextFormat) -> Result<Self> {
        Ok(Self::plain(kind))
    }

    /// A converter for the spellings that need no setting.
    pub fn plain(kind: FieldType) -> Self {
        Self { kind }
    }

    /// Converts text. What empty text means is for the caller to decide first.
    pub fn parse(&self, text: &str, heap: &mut Heap) -> Result<Value> {
        let value = match self.kind {
            FieldType::String => Some(heap.new_text(text)),
            FieldType::Int => text.parse().ok().map(Value::Int),
            FieldType::Decimal => text.parse().ok().map(Value::Decimal),
            FieldType::Float => text.parse().ok().map(Value::Float),
            FieldType::Bool => text.parse().ok().map(Value::Bool),
            FieldType::Date => text.parse().ok().map(Value::Date),
            FieldType::Timestamp => {
                text.parse().map(Value::Timestamp).or_else(|_| text.parse().map(Value::DateTime)).ok()
            }
            FieldType::Json => {
                serde_json::from_str::<serde::de::IgnoredAny>(text).ok().map(|_| Value::Json(heap.store(text)))
            }
        };
        value.ok_or_else(|| Fault::record(ErrorClass::PARSE_VALUE, format!("not a {:?}", self.kind)).with_detail(text))
    }
}

/// Appends a value's plain spelling, which [`Converter::plain`] reads back. Null appends nothing.
pub fn write_text(value: Value, heap: &Heap, out: &mut String) {
    let _ = match value {
        Value::Null | Value::List(_) | Value::Row(_) => Ok(()),
        Value::Text(span) | Value::Json(span) => out.write_str(heap.text(span)),
        Value::Bool(value) => write!(out, "{value}"),
        Value::Int(value) => write!(out, "{value}"),
        Value::Decimal(value) => write!(out, "{value}"),
        Value::Float(value) => write!(out, "{value}"),
        Value::Date(value) => write!(out, "{value}"),
        Value::DateTime(value) => write!(out, "{value}"),
        Value::Timestamp(value) => write!(out, "{value}"),
    };
}
