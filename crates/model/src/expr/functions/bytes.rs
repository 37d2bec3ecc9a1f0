//! Conversions between bytes and text.

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{Call, convert_text};
use crate::{FieldType, Result, Value, expr::context::error};

/// How text stands for bytes.
pub(super) enum Spelling {
    Utf8,
    Hex,
    Base64,
}

impl Spelling {
    pub(super) fn named(name: &str) -> Result<Self> {
        match name {
            "utf8" => Ok(Self::Utf8),
            "hex" => Ok(Self::Hex),
            "base64" => Ok(Self::Base64),
            _ => Err(error("bytes are spelt in 'utf8', 'hex' or 'base64'").with_detail(name)),
        }
    }
}

/// `bytes(text)` and `bytes(text, spelling)`.
pub(super) fn from_text(call: &mut Call<'_, '_>) -> Result<Value> {
    if let &[bytes @ Value::Bytes(_)] = call.arguments {
        return Ok(bytes);
    }
    if call.arguments.len() == 1 {
        return convert_text(call.span(0)?, FieldType::Bytes, call.context);
    }
    let text = call.text(0)?;
    let bad = |spelling| error(format!("the text is not {spelling}")).with_detail(text);
    let bytes = match Spelling::named(call.text(1)?)? {
        Spelling::Utf8 => text.as_bytes().to_vec(),
        Spelling::Hex => hex::decode(text).map_err(|_| bad("pairs of hexadecimal digits"))?,
        // Mail and XML break it into lines.
        Spelling::Base64 => {
            STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).map_err(|_| bad("base64"))?
        }
    };
    let bytes = call.context.heap.new_bytes(&bytes);
    call.context.charge_for(bytes).map(|()| bytes)
}

/// `string(bytes, spelling)`.
pub(super) fn to_text(call: &mut Call<'_, '_>) -> Result<Value> {
    let spelling = Spelling::named(call.text(1)?)?;
    let bytes = match call.arguments[0] {
        Value::Text(text) => convert_text(text, FieldType::Bytes, call.context)?,
        other => other,
    };
    let Value::Bytes(span) = bytes else { return Err(call.mismatch()) };
    call.context.new_text(|heap, out| {
        let bytes = || heap.bytes(span).collect::<Vec<_>>();
        match spelling {
            Spelling::Hex => out.push_str(heap.hex(span)),
            Spelling::Base64 => STANDARD.encode_string(bytes(), out),
            Spelling::Utf8 => out.push_str(
                str::from_utf8(&bytes()).map_err(|_| error("the bytes are not UTF-8").with_detail(heap.text(span)))?,
            ),
        }
        Ok(())
    })
}
