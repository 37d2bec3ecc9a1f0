//! The values that items are made of.

use std::io::Write;

use jiff::{SignedDuration, civil};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Decimal, Instant, Row, Span};

/// One value. Text, lists and rows live in a [`Heap`](crate::Heap), so a value is `Copy` and costs no allocation.
#[derive(Clone, Copy, Debug, Default)]
// After a tag of one byte, values are moved in odd pieces, and the processor stalls on reading them back.
#[repr(u32)]
pub enum Value {
    /// No value.
    #[default]
    Null,
    /// True or false.
    Bool(bool),
    /// A whole number.
    Int(i64),
    /// An exact decimal number.
    Decimal(Decimal),
    /// A binary floating-point number.
    Float(f64),
    /// Text.
    Text(Span),
    /// A day.
    Date(civil::Date),
    /// A time that was written without an offset. The job's time zone applies only where an instant is needed, so a
    /// clock change cannot alter it on its way to a `timestamp` column.
    DateTime(civil::DateTime),
    /// An instant.
    Timestamp(Instant),
    /// A length of time. Only expressions make one. Its text, such as `PT1H30M`, is also an `interval`'s.
    Duration(SignedDuration),
    /// Valid JSON text, kept as written so that no number loses a digit.
    Json(Span),
    /// A list of values.
    List(Span),
    /// Named values.
    Row(Row),
    /// Bytes, which [`Heap::bytes`](crate::Heap::bytes) gives. The span is that of their text, such as `\x00ff`.
    Bytes(Span),
}

/// The type of a field or a parameter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum FieldType {
    #[default]
    String,
    Int,
    Decimal,
    Float,
    Bool,
    Date,
    Timestamp,
    Json,
    Bytes,
}

/// The double that prints as this float of 32 bits does: 0.1, and not 0.10000000149.
pub fn widen_float(single: f32) -> f64 {
    let mut buffer = [0; 32];
    let mut rest = &mut buffer[..];
    write!(rest, "{single:e}").expect("a float's text is short");
    let unused = rest.len();
    let text = str::from_utf8(&buffer[..buffer.len() - unused]);
    text.ok().and_then(|text| text.parse().ok()).expect("a float reads back")
}
