//! JSON text as values.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    sync::Arc,
};

use serde::de::{Deserializer as _, MapAccess, SeqAccess, Visitor};
use serde_json::{Deserializer, value::RawValue};

use super::plain_decimal;
use crate::{ErrorClass, Fault, Heap, Result, Schema, Value};

/// How deep arrays and objects may be nested.
pub const MAX_JSON_DEPTH: usize = 128;

/// Converts one JSON text. For many, keep a [`JsonParser`].
pub fn read_json(text: &str, heap: &mut Heap) -> Result<Value> {
    JsonParser::default().parse(text, heap)
}

/// Turns JSON into values: objects into rows, arrays into lists, and numbers into ints or exact decimals. A number
/// that fits neither stays JSON. Objects with the same keys share one [varying](Schema::varying) schema.
#[derive(Clone, Debug, Default)]
pub struct JsonParser {
    schemas: HashMap<String, Arc<Schema>>,
    /// The keys, as they are written, of the objects that are open.
    keys: String,
    /// The values so far of the arrays and objects that are open.
    values: Vec<Value>,
}

impl JsonParser {
    /// Keeps memory bounded when keys are data.
    const MAX_SCHEMAS: usize = 256;

    /// Converts one JSON text. Its faults have the class `parse.value`.
    pub fn parse(&mut self, text: &str, heap: &mut Heap) -> Result<Value> {
        self.keys.clear();
        self.values.clear();
        let whole = match text.trim_ascii_start().starts_with(['{', '[']) {
            true => Ok(text.trim_ascii_start()),
            false => serde_json::from_str::<&RawValue>(text).map(RawValue::get).map_err(invalid),
        };
        whole.and_then(|whole| self.value(whole, heap, 0)).map_err(|fault| fault.with_detail(text))
    }

    /// serde_json would read a number through a float, so each value is taken as text, which it has checked.
    fn value(&mut self, text: &str, heap: &mut Heap, depth: usize) -> Result<Value> {
        Ok(match text.as_bytes()[0] {
            b'n' => Value::Null,
            first @ (b't' | b'f') => Value::Bool(first == b't'),
            b'"' if text.contains('\\') => heap.new_text(&serde_json::from_str::<String>(text).map_err(invalid)?),
            b'"' => heap.new_text(&text[1..text.len() - 1]),
            b'{' | b'[' if depth == MAX_JSON_DEPTH => {
                return Err(bad(format!("is nested more than {MAX_JSON_DEPTH} deep")));
            }
            b'{' | b'[' => {
                let (mut document, mut fault) = (Deserializer::from_str(text), None);
                let value =
                    document.deserialize_any(Nested { parser: self, heap, depth: depth + 1, fault: &mut fault });
                let value = value.and_then(|value| document.end().map(|()| value));
                value.map_err(|error| fault.unwrap_or_else(|| invalid(error)))?
            }
            _ => match text.parse().map(Value::Int).or_else(|_| plain_decimal(text).map(Value::Decimal)) {
                Ok(number) => number,
                Err(_) => Value::Json(heap.store(text)),
            },
        })
    }

    /// Makes a row of the keys and the values from these positions on.
    fn row(&mut self, first_key: usize, first_value: usize, heap: &mut Heap) -> Result<Value> {
        let keys = &self.keys[first_key..];
        let row = match self.schemas.get(keys) {
            Some(schema) => heap.new_row(schema),
            None => {
                let names =
                    Deserializer::from_str(keys).into_iter().collect::<Result<Vec<String>, _>>().map_err(invalid)?;
                if names.iter().collect::<HashSet<_>>().len() < names.len() {
                    return Err(bad("has an object with the same key twice"));
                }
                if self.schemas.len() == Self::MAX_SCHEMAS {
                    self.schemas.clear();
                }
                heap.new_row(self.schemas.entry(keys.to_owned()).or_insert(Schema::varying(None, names)))
            }
        };
        for (slot, value) in self.values.drain(first_value..).enumerate() {
            heap.set(row, slot, value);
        }
        self.keys.truncate(first_key);
        Ok(Value::Row(row))
    }
}

fn bad(message: impl Into<String>) -> Fault {
    Fault::record(ErrorClass::PARSE_VALUE, message)
}

/// A syntax error's text names what was expected and where, never what was found.
fn invalid(error: serde_json::Error) -> Fault {
    bad(format!("is not valid JSON: {error}"))
}

/// Visits one array or object.
struct Nested<'a> {
    parser: &'a mut JsonParser,
    heap: &'a mut Heap,
    depth: usize,
    /// Carries a fault past serde's own error type.
    fault: &'a mut Option<Fault>,
}

impl Nested<'_> {
    fn check<E: serde::de::Error>(&mut self, value: Result<Value>) -> Result<Value, E> {
        value.map_err(|fault| E::custom(self.fault.insert(fault)))
    }

    fn push<E: serde::de::Error>(&mut self, raw: &RawValue) -> Result<(), E> {
        let value = self.parser.value(raw.get(), self.heap, self.depth);
        self.check(value).map(|value| self.parser.values.push(value))
    }
}

impl<'de> Visitor<'de> for Nested<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<Value, A::Error> {
        let first = self.parser.values.len();
        while let Some(element) = elements.next_element()? {
            self.push(element)?;
        }
        Ok(self.heap.new_list(self.parser.values.drain(first..).as_slice()))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Value, A::Error> {
        let (first_key, first_value) = (self.parser.keys.len(), self.parser.values.len());
        while let Some((key, value)) = entries.next_entry::<&RawValue, _>()? {
            self.parser.keys.push_str(key.get());
            self.push(value)?;
        }
        let row = self.parser.row(first_key, first_value, self.heap);
        self.check(row)
    }
}
