//! The one conversion from values to PostgreSQL. It refuses whatever the server would round, cut or guess.

mod array;
mod interval;
mod number;
mod structure;
mod time;

use jiff::tz::TimeZone;
use serde::de::IgnoredAny;
use tranche_model::{
    Converter, Decimal, ErrorClass, Fault, FieldType, Heap, JsonParser, NOT_BYTES, Result, Value, parse_bytes,
    refuse_ambiguous_point, with_number_remedy, write_json, write_text,
};
use uuid::Uuid;

use super::types::{Kind, PgType};

const NULL: [u8; 4] = (-1i32).to_be_bytes();
const JSONB_VERSION: u8 = 1;

/// Writes values as the fields of binary COPY, which arguments and the elements of arrays share. Keep one for each
/// column or argument: it notices text whose decimal separators disagree.
pub(crate) struct ValueEncoder {
    zone: TimeZone,
    converter: Option<Converter>,
    text: String,
    json: JsonParser,
    parsed: Heap,
    /// Where the members of a literal are encoded and decoded again.
    read_back: (Vec<u8>, Heap),
    /// The encoders of a composite's fields, or of a range's bounds.
    members: Vec<Self>,
    is_of_member: bool,
}

impl ValueEncoder {
    /// `zone` is that of times without an offset.
    pub(crate) fn new(zone: &TimeZone) -> Self {
        Self {
            zone: zone.clone(),
            converter: None,
            text: String::new(),
            json: JsonParser::default(),
            parsed: Heap::default(),
            read_back: Default::default(),
            members: Vec::new(),
            is_of_member: false,
        }
    }

    /// Appends a value's length and bytes. Returns false if it is null.
    #[inline(always)]
    pub(crate) fn encode(&mut self, to: &PgType, value: Value, heap: &Heap, out: &mut Vec<u8>) -> Result<bool> {
        match (&to.kind, value) {
            (_, Value::Null) => {
                out.extend_from_slice(&NULL);
                return Ok(false);
            }
            (Kind::Int8, Value::Int(number)) => put(out, number.to_be_bytes()),
            (Kind::Int4, Value::Int(number)) => put(out, number::narrow::<i32>(to, number)?.to_be_bytes()),
            (Kind::Int2, Value::Int(number)) => put(out, number::narrow::<i16>(to, number)?.to_be_bytes()),
            (&Kind::Numeric(digits), Value::Decimal(number)) => number::put_decimal(to, digits, number, out)?,
            (&Kind::Text { most_chars }, Value::Text(span)) => put_text(to, heap.text(span), most_chars, out)?,
            (Kind::Date, Value::Date(date)) => put(out, time::days(date).to_be_bytes()),
            (Kind::Bool, Value::Bool(holds)) => put(out, [u8::from(holds)]),
            _ => return self.convert(to, value, heap, out),
        }
        Ok(true)
    }

    /// Encodes a value that is not of the column's own type.
    #[inline(never)]
    fn convert(&mut self, to: &PgType, value: Value, heap: &Heap, out: &mut Vec<u8>) -> Result<bool> {
        match (&to.kind, value) {
            (_, Value::Text(span)) => {
                if matches!(to.field_type(), FieldType::Decimal | FieldType::Float) {
                    refuse_ambiguous_point(span, heap)?;
                }
                return self.parse(to, heap.text(span), out);
            }
            (Kind::Json | Kind::Jsonb, Value::Json(span)) => self.put_json(to, heap.text(span), out)?,
            (Kind::Json | Kind::Jsonb, _) => {
                return self.with_text(|text| write_json(value, heap, text), |this, text| this.parse(to, text, out));
            }
            (Kind::Text { .. }, _) => {
                return self.with_text(|text| write_text(value, heap, text), |this, text| this.parse(to, text, out));
            }
            (_, Value::Json(span)) => return self.unwrap_json(to, heap.text(span), out),
            (Kind::Array(element), Value::List(_)) => self.put_list(to, element, value, heap, out)?,
            // The server would take it for seconds, while a Parquet duration counts in a unit that is not read.
            (Kind::Other { has_seconds: true, .. }, Value::Int(_) | Value::Decimal(_) | Value::Float(_)) => {
                let remedy = "Give it its unit in a `set`, such as string(item.FIELD) + ' microseconds'";
                return Err(wrong_type(to, value).with_remedy(remedy));
            }
            (Kind::Enum(_) | Kind::Other { .. }, _) => {
                return self.with_text(|text| write_text(value, heap, text), |this, text| this.parse(to, text, out));
            }
            (Kind::Bytea, Value::Bytes(span)) => put_bytea(heap.text(span), out)?,
            (Kind::Uuid, Value::Bytes(span)) if heap.bytes(span).len() == size_of::<Uuid>() => {
                put_bytea(heap.text(span), out)?
            }
            (Kind::Bool, Value::Int(bit @ (0 | 1))) => put(out, [bit as u8]),
            (_, Value::Int(_) | Value::Decimal(_) | Value::Float(_)) => number::put_number(to, value, out)?,
            (_, Value::Date(_) | Value::DateTime(_) | Value::Timestamp(_)) => {
                time::put_moment(to, value, &self.zone, out)?;
            }
            _ => return Err(wrong_type(to, value)),
        }
        Ok(true)
    }

    /// Keeps the rare paths from each getting a copy of [`Self::encode`].
    #[inline(never)]
    fn encode_parsed(&mut self, to: &PgType, value: Value, heap: &Heap, out: &mut Vec<u8>) -> Result<bool> {
        self.encode(to, value, heap, out)
    }

    /// Encodes what a text spells.
    fn parse(&mut self, to: &PgType, text: &str, out: &mut Vec<u8>) -> Result<bool> {
        if let Some(structure) = to.structure.as_ref().filter(|_| !text.trim().is_empty()) {
            return self.put_structure(to, structure, text, out).map(|()| true);
        }
        match &to.kind {
            &Kind::Text { most_chars } => put_text(to, text, most_chars, out)?,
            Kind::Enum(labels) if labels.iter().any(|label| label == text) => put_slice(out, text.as_bytes()),
            Kind::Other { may_be_empty: true, most_bytes: usize::MAX, .. } => put_text(to, text, usize::MAX, out)?,
            // As in a file, an empty value is null wherever it cannot be the empty string.
            kind if text.trim().is_empty() && !matches!(kind, Kind::Other { may_be_empty: true, .. }) => {
                return self.encode_parsed(to, Value::Null, &Heap::default(), out);
            }
            Kind::Enum(_) => return Err(unfit(to, "is not among the labels of", text)),
            &Kind::Other { has_seconds, most_bytes, .. } => {
                let is_rounded = self.is_of_member && to.is_rounded_by_server && !interval::fits(text, to.modifier);
                if is_rounded || has_seconds && time::has_more_places(text, '.', 6) {
                    return Err(unfit(to, "is more precise than", text));
                }
                if text.len() > most_bytes {
                    return Err(unfit(to, "is too long for", text));
                }
                put_text(to, text, usize::MAX, out)?;
            }
            Kind::Json | Kind::Jsonb => {
                if serde_json::from_str::<IgnoredAny>(text).is_err() {
                    return Err(malformed("is not valid JSON", text));
                }
                self.put_json(to, text, out)?;
            }
            Kind::Uuid => {
                put(out, Uuid::try_parse(text.trim()).map_err(|_| malformed("is not a UUID", text))?.into_bytes());
            }
            Kind::Bytea => put_bytea(text, out)?,
            Kind::Array(_) if text.trim_start().starts_with('[') => return self.unwrap_json(to, text, out),
            Kind::Array(_) => {
                return self.with_parsed(to, out, |_, heap| array::parse_literal(text, heap));
            }
            &Kind::Time(step) => time::put_time_of_day(to, step, text, out)?,
            Kind::Date | Kind::Timestamp(_) | Kind::Timestamptz(_) => time::put_from_text(to, text, &self.zone, out)?,
            _ => {
                let converter = self.converter.get_or_insert_with(|| Converter::plain(to.field_type()));
                let value = converter.parse(text, &mut Heap::default()).map_err(with_number_remedy)?;
                return self.encode_parsed(to, value, &Heap::default(), out);
            }
        }
        Ok(true)
    }

    /// Encodes what JSON holds, for a column that is neither JSON nor text.
    fn unwrap_json(&mut self, to: &PgType, json: &str, out: &mut Vec<u8>) -> Result<bool> {
        let is_number = json.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        match to.kind {
            Kind::Numeric(digits) if is_number => number::put_long_decimal(to, digits, json, out).map(|()| true),
            // It has too many digits for a decimal.
            _ if is_number && json.parse::<Decimal>().is_err() => self.parse(to, json, out),
            _ => self.with_parsed(to, out, |parser, heap| parser.parse(json, heap)),
        }
    }

    fn put_json(&mut self, to: &PgType, json: &str, out: &mut Vec<u8>) -> Result<()> {
        if matches!(to.kind, Kind::Json) {
            put_slice(out, json.as_bytes());
            return Ok(());
        }
        // Of a key that an object has twice, jsonb would keep only the last value. The parser refuses that.
        if json.contains('{') {
            self.parsed.clear();
            self.json.parse(json, &mut self.parsed).map_err(|fault| fault.with_class(ErrorClass::DATA))?;
        }
        out.extend_from_slice(&(json.len() as i32 + 1).to_be_bytes());
        out.push(JSONB_VERSION);
        out.extend_from_slice(json.as_bytes());
        Ok(())
    }

    /// Lends the encoder's buffer for text.
    fn with_text<T>(&mut self, write: impl FnOnce(&mut String), then: impl FnOnce(&mut Self, &str) -> T) -> T {
        let mut text = std::mem::take(&mut self.text);
        text.clear();
        write(&mut text);
        let result = then(self, &text);
        self.text = text;
        result
    }

    /// Encodes the value that `parse` makes in the encoder's own heap.
    fn with_parsed(
        &mut self,
        to: &PgType,
        out: &mut Vec<u8>,
        parse: impl FnOnce(&mut JsonParser, &mut Heap) -> Result<Value>,
    ) -> Result<bool> {
        let mut heap = std::mem::take(&mut self.parsed);
        heap.clear();
        let result = parse(&mut self.json, &mut heap).and_then(|value| self.encode_parsed(to, value, &heap, out));
        self.parsed = heap;
        result
    }
}

/// Converts text to a type whose values need no heap.
fn scalar(kind: FieldType, text: &str) -> Result<Value> {
    Converter::plain(kind).parse(text, &mut Heap::default())
}

#[inline]
fn put<const N: usize>(out: &mut Vec<u8>, bytes: [u8; N]) {
    put_slice(out, &bytes);
}

#[inline]
fn put_slice(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(&(bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(bytes);
}

#[inline]
fn put_text(to: &PgType, text: &str, most_chars: usize, out: &mut Vec<u8>) -> Result<()> {
    if text.len() > most_chars && text.chars().count() > most_chars {
        return Err(unfit(to, "is too long for", text));
    }
    if text.as_bytes().contains(&0) {
        return Err(unfit(to, "has a NUL character, which is not allowed in", &text.replace('\0', "\\0")));
    }
    put_slice(out, text.as_bytes());
    Ok(())
}

fn put_bytea(text: &str, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    put_slice(out, &[]);
    parse_bytes(text, out).ok_or_else(|| malformed(NOT_BYTES, text))?;
    let length = (out.len() - start - NULL.len()) as i32;
    out[start..start + NULL.len()].copy_from_slice(&length.to_be_bytes());
    Ok(())
}

/// A value that the type cannot hold exactly. `problem` is followed by the type's name.
#[cold]
fn unfit(to: &PgType, problem: &str, value: &(impl ToString + ?Sized)) -> Fault {
    Fault::record(ErrorClass::DATA, format!("{problem} {}", to.name)).with_detail(value.to_string())
}

#[cold]
fn malformed(problem: &str, text: &str) -> Fault {
    Fault::record(ErrorClass::PARSE_VALUE, problem).with_detail(text)
}

#[cold]
fn wrong_type(to: &PgType, value: Value) -> Fault {
    let kind = match value {
        Value::Bool(_) => "a bool",
        Value::Int(_) | Value::Decimal(_) | Value::Float(_) => "a number",
        Value::Date(_) => "a date",
        Value::DateTime(_) | Value::Timestamp(_) => "a timestamp",
        Value::Duration(_) => "a duration",
        Value::Bytes(_) => "bytes",
        Value::List(_) => "a list",
        Value::Row(_) => "an object",
        Value::Null | Value::Text(_) | Value::Json(_) => "text",
    };
    Fault::record(ErrorClass::DATA, format!("is {kind}, which cannot be written as {}", to.name))
}
