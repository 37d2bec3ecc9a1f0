//! Bytes. A heap keeps them as their canonical text, `\x` and lower-case hexadecimal digits, which is ordered as they
//! are and which every text format writes as it stands.

use crate::{Heap, Span, Value};

const PREFIX: &str = r"\x";

impl Heap {
    /// Makes a value of bytes.
    pub fn new_bytes(&mut self, bytes: &[u8]) -> Value {
        Value::Bytes(self.store_with(|out| {
            out.reserve(PREFIX.len() + bytes.len() * 2);
            out.push_str(PREFIX);
            let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
            out.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
        }))
    }

    /// The bytes of a [`Value::Bytes`].
    pub fn bytes(&self, span: Span) -> impl ExactSizeIterator<Item = u8> {
        let nibble = |digit: u8| (digit & 15) + 9 * (digit >> 6);
        let (pairs, _) = self.hex(span).as_bytes().as_chunks();
        pairs.iter().map(move |&[high, low]| nibble(high) << 4 | nibble(low))
    }

    /// The hexadecimal digits of a [`Value::Bytes`].
    pub(crate) fn hex(&self, span: Span) -> &str {
        &self.text(span)[PREFIX.len()..]
    }
}

/// Appends the bytes that text stands for: its own, unless it is `\x` and hexadecimal digits. Any other backslash may be
/// meant as an escape, so the result is then `None`.
pub fn parse_bytes(text: &str, out: &mut Vec<u8>) -> Option<()> {
    let Some(digits) = text.strip_prefix(PREFIX) else {
        return (!text.contains('\\')).then(|| out.extend_from_slice(text.as_bytes()));
    };
    let start = out.len();
    out.resize(start + digits.len() / 2, 0);
    hex::decode_to_slice(digits, &mut out[start..]).ok()
}

/// What is wrong with text that [`parse_bytes`] refuses.
pub const NOT_BYTES: &str = r"has a backslash, but is not \x followed by pairs of hexadecimal digits";
