//! Values that are fixed before an expression is compiled, such as the outputs of a step.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::{Converter, FieldType, Heap, Schema, Value, write_text};

/// A value in a form that can be stored without losing a digit or its type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Constant {
    /// No value. Any field of it is null too.
    #[default]
    Null,
    /// A value of this type, in its canonical text.
    Typed(FieldType, String),
    /// A length of time, which no field has as its type.
    Duration(SignedDuration),
    /// Named values. Any other name is a misspelling, except under `has()` or `.?`.
    Map(BTreeMap<String, Constant>),
    /// Named values. Any other name is null.
    OpenMap(BTreeMap<String, Constant>),
    /// A value that is not known yet. Expressions that use it can be checked, and fail if they are evaluated.
    Unknown,
    /// A value that no expression may name, for this reason.
    Refused(String),
}

impl Constant {
    /// A value of a heap. A list or a row becomes JSON.
    pub fn of(value: Value, heap: &Heap) -> Self {
        let kind = match value {
            Value::Null => return Self::Null,
            Value::Bool(_) => FieldType::Bool,
            Value::Int(_) => FieldType::Int,
            Value::Decimal(_) => FieldType::Decimal,
            Value::Float(_) => FieldType::Float,
            Value::Text(_) => FieldType::String,
            Value::Bytes(_) => FieldType::Bytes,
            Value::Duration(length) => return Self::Duration(length),
            Value::Date(_) => FieldType::Date,
            Value::DateTime(_) | Value::Timestamp(_) => FieldType::Timestamp,
            Value::Json(_) | Value::List(_) | Value::Row(_) => FieldType::Json,
        };
        let mut text = String::new();
        write_text(value, heap, &mut text);
        Self::Typed(kind, text)
    }

    /// Makes the value again. `None` if it has none, or if its text is not of its type.
    pub fn value(&self, heap: &mut Heap) -> Option<Value> {
        match self {
            Self::Null => Some(Value::Null),
            Self::Typed(kind, text) => Converter::plain(*kind).parse(text, heap).ok(),
            Self::Duration(length) => Some(Value::Duration(*length)),
            Self::Map(entries) | Self::OpenMap(entries) => {
                let row = heap.new_row(&Schema::new(None, entries.keys()));
                for (slot, entry) in entries.values().enumerate() {
                    let value = entry.value(heap)?;
                    heap.set(row, slot, value);
                }
                Some(Value::Row(row))
            }
            Self::Unknown | Self::Refused(_) => None,
        }
    }

    /// Text.
    pub fn text(text: impl ToString) -> Self {
        Self::Typed(FieldType::String, text.to_string())
    }

    /// A count.
    pub fn count(count: u64) -> Self {
        Self::Typed(FieldType::Int, count.to_string())
    }
}

impl<K: Into<String>> FromIterator<(K, Constant)> for Constant {
    fn from_iter<T: IntoIterator<Item = (K, Constant)>>(entries: T) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}

impl From<&serde_json::Value> for Constant {
    fn from(value: &serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => Self::Null,
            serde_json::Value::Object(entries) => entries.iter().map(|(key, value)| (key, value.into())).collect(),
            value => Self::Typed(FieldType::Json, value.to_string()),
        }
    }
}
