//! Arrays, which are sent in their text form once each element has been checked.

use tranche_model::{ErrorClass, Fault, Heap, Result, Value, write_text};

use super::{ValueEncoder, malformed, put_slice};
use crate::postgres::{
    decode::decode,
    types::{Kind, MAX_DIMENSIONS, PgType},
};

impl ValueEncoder {
    pub(super) fn put_list(
        &mut self,
        to: &PgType,
        element: &PgType,
        list: Value,
        heap: &Heap,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let mut literal = Literal::default();
        literal.push(self, element, list, heap, 0).map_err(|fault| fault.at(format!("an element of {}", to.name)))?;
        put_slice(out, literal.text.as_bytes());
        Ok(())
    }

    /// Writes to an empty `out` the one text of a value that the server cannot misread. Returns false if it is null.
    pub(super) fn write_exact(&mut self, to: &PgType, value: Value, heap: &Heap, out: &mut String) -> Result<bool> {
        let (mut encoded, mut decoded) = std::mem::take(&mut self.read_back);
        encoded.clear();
        decoded.clear();
        let has_value = self.encode(to, value, heap, &mut encoded)?;
        match to.kind {
            _ if !has_value => {}
            Kind::Array(_) => out.push_str(&String::from_utf8_lossy(&encoded[4..])),
            _ => write_text(decode(to, &encoded[4..], &mut decoded)?, &decoded, out),
        }
        if let Kind::Money { point, .. } = to.kind {
            *out = out.replace('.', point.encode_utf8(&mut [0; 4]));
        }
        self.read_back = (encoded, decoded);
        Ok(has_value)
    }
}

/// Appends a member of an array, a composite or a range.
pub(super) fn push_quoted(text: &str, out: &mut String) {
    out.push('"');
    for character in text.chars() {
        out.extend(matches!(character, '"' | '\\').then_some('\\').into_iter().chain([character]));
    }
    out.push('"');
}

#[derive(Default)]
struct Literal {
    text: String,
    element: String,
}

impl Literal {
    fn push(&mut self, encoder: &mut ValueEncoder, to: &PgType, value: Value, heap: &Heap, depth: usize) -> Result<()> {
        match value {
            // In an array of JSON, an inner list is an element and not a dimension.
            Value::List(list) if depth == 0 || !matches!(to.kind, Kind::Json | Kind::Jsonb) => {
                if depth == MAX_DIMENSIONS {
                    return Err(Fault::record(ErrorClass::DATA, "is nested too deeply"));
                }
                self.text.push('{');
                for (index, &element) in heap.list(list).iter().enumerate() {
                    self.text.push_str(if index > 0 { "," } else { "" });
                    self.push(encoder, to, element, heap, depth + 1)?;
                }
                self.text.push('}');
            }
            _ => {
                self.element.clear();
                match encoder.write_exact(to, value, heap, &mut self.element)? {
                    true => push_quoted(&self.element, &mut self.text),
                    false => self.text.push_str("NULL"),
                }
            }
        }
        Ok(())
    }
}

/// Reads PostgreSQL's `{a,"b c",NULL}` as a list of texts.
pub(super) fn parse_literal(text: &str, heap: &mut Heap) -> Result<Value> {
    let mut rest = text;
    let list = list(&mut rest, heap, 0).filter(|_| rest.trim_ascii().is_empty());
    list.ok_or_else(|| malformed("is not an array such as {1,2} or [1,2]", text))
}

pub(super) fn eat(rest: &mut &str, mark: char) -> bool {
    rest.trim_ascii_start().strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn list(rest: &mut &str, heap: &mut Heap, depth: usize) -> Option<Value> {
    if depth == MAX_DIMENSIONS || !eat(rest, '{') {
        return None;
    }
    let mut elements = Vec::new();
    while !eat(rest, '}') {
        if !elements.is_empty() && !eat(rest, ',') {
            return None;
        }
        *rest = rest.trim_ascii_start();
        elements.push(if rest.starts_with('{') { list(rest, heap, depth + 1)? } else { element(rest, heap)? });
    }
    Some(heap.new_list(&elements))
}

fn element(rest: &mut &str, heap: &mut Heap) -> Option<Value> {
    if !eat(rest, '"') {
        let (bare, after) = rest.split_at(rest.find([',', '{', '}', '"', '\\'])?);
        *rest = after;
        return match bare.trim_ascii_end() {
            "" => None,
            null if null.eq_ignore_ascii_case("null") => Some(Value::Null),
            text => Some(heap.new_text(text)),
        };
    }
    let (mut characters, mut is_closed) = (rest.chars(), false);
    let text = heap.store_with(|out| {
        while !is_closed && let Some(character) = characters.next() {
            match character {
                '"' => is_closed = true,
                '\\' => out.extend(characters.next()),
                _ => out.push(character),
            }
        }
    });
    *rest = characters.as_str();
    is_closed.then_some(Value::Text(text))
}
