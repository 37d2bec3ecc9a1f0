//! The value of one item's bytes.

use tranche_model::{Encoding, ErrorClass, Fault, Heap, Reason, Result, Value};

use crate::{
    Floats, Form,
    item::{Item, Kind, Storage},
    number::{self, TOO_LARGE, Units},
    picture::Digits,
    plan::Output,
};

/// How the values of one file are stored.
pub(crate) struct Representation {
    pub encoding: Encoding,
    /// `None` while it is not known.
    pub floats: Option<Floats>,
}

impl Representation {
    #[inline]
    pub(crate) fn is_ebcdic(&self) -> bool {
        matches!(self.encoding, Encoding::Ebcdic(_))
    }

    #[inline]
    pub(crate) fn space(&self) -> u8 {
        if self.is_ebcdic() { 0x40 } else { b' ' }
    }

    /// Whether there is nothing but spaces and low values, or nothing but high values.
    pub(crate) fn is_blank(&self, bytes: &[u8]) -> bool {
        self.trim(bytes).is_empty() || bytes.iter().all(|&byte| byte == 0xff)
    }

    #[inline]
    fn is_spaces(&self, bytes: &[u8]) -> bool {
        bytes.iter().all(|&byte| byte == self.space())
    }

    #[inline]
    fn trim<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let is_text = |&byte: &u8| byte != self.space() && byte != 0;
        let bytes = &bytes[..bytes.iter().rposition(is_text).map_or(0, |last| last + 1)];
        &bytes[bytes.iter().position(is_text).unwrap_or(0)..]
    }

    /// `at` is where the bytes are in their record.
    #[inline]
    pub(crate) fn value(&self, item: &Item, bytes: &[u8], at: usize, output: Output, heap: &mut Heap) -> Result<Value> {
        match &item.kind {
            _ if output.form == Form::Bytes => Ok(heap.new_bytes(bytes)),
            Kind::Group | Kind::Text => {
                let text = if output.form == Form::Padded { bytes } else { self.trim(bytes) };
                self.text(text, heap).ok_or_else(|| {
                    wrong(bytes, at, &format!("{} text", self.encoding.name()))
                        .with_remedy("Set the reader's `encoding` to the file's, such as cp037")
                })
            }
            Kind::Float if self.is_spaces(bytes) && output.may_be_blank => Ok(Value::Null),
            Kind::Float if self.is_spaces(bytes) => Err(blank(bytes, at, "a float")),
            Kind::Float => self.float(bytes),
            Kind::Number(digits, storage) => {
                let units = self.units(bytes, *digits, storage);
                match units.and_then(|units| number::value(units, *digits).ok_or(TOO_LARGE)) {
                    Ok(value) => Ok(value),
                    Err(_) if output.may_be_blank && self.is_blank(bytes) => Ok(Value::Null),
                    Err(problem) => Err(self.not_a_number(bytes, at, storage, problem)),
                }
            }
        }
    }

    #[inline]
    fn text(&self, bytes: &[u8], heap: &mut Heap) -> Option<Value> {
        Some(match self.encoding {
            _ if bytes.is_empty() => Value::Null,
            Encoding::Ebcdic(page) => {
                Value::Text(heap.store_with(|out| out.extend(bytes.iter().map(|&byte| page.character(byte)))))
            }
            Encoding::Web(encoding) => {
                heap.new_text(&encoding.decode_without_bom_handling_and_without_replacement(bytes)?)
            }
        })
    }

    #[inline]
    fn units(&self, bytes: &[u8], digits: Digits, storage: &Storage) -> Units {
        match storage {
            Storage::Zoned { is_blank_when_zero: true, .. } | Storage::Edited { is_blank_when_zero: true, .. }
                if self.is_spaces(bytes) =>
            {
                Ok(0)
            }
            Storage::Zoned { sign, .. } => number::zoned(bytes, *sign, self.is_ebcdic()),
            Storage::Packed { is_signed } => number::packed(bytes, digits, *is_signed),
            &Storage::Binary { is_signed, is_native } => {
                let bits = number::bits(bytes, is_native && !self.is_ebcdic());
                // With TRUNC(BIN), as for DB2's integers, a number may have more digits than its picture. But spaces
                // are what a field holds that was never set.
                match number::signed(bits, bytes.len()) {
                    _ if !is_native && self.is_spaces(bytes) && bits >= 10_u128.pow(digits.count as u32) => {
                        Err(TOO_LARGE)
                    }
                    units if is_signed || units >= 0 => Ok(units),
                    _ => i128::try_from(bits).ok().filter(|_| is_native).ok_or(TOO_LARGE),
                }
            }
            Storage::Edited { picture, .. } => {
                let mut text = [0; u8::MAX as usize];
                for (character, &byte) in text.iter_mut().zip(bytes) {
                    *character = match self.encoding {
                        Encoding::Ebcdic(page) => page.character(byte).try_into().unwrap_or(u8::MAX),
                        Encoding::Web(_) => byte,
                    };
                }
                picture.units(&text[..bytes.len()]).ok_or("it does not fit its picture")
            }
        }
    }

    fn float(&self, bytes: &[u8]) -> Result<Value> {
        let bits = number::bits(bytes, !self.is_ebcdic()) as u64;
        Ok(Value::Float(match self.floats {
            Some(Floats::Ieee) => number::ieee_float(bits, bytes.len()),
            Some(Floats::Ibm) => number::ibm_float(number::bits(bytes, false) as u64, bytes.len()),
            None if bits == 0 => 0.0,
            None => {
                let fault = Fault::new(Reason::AmbiguousInput, "may be a float in IBM's form or in IEEE's");
                return Err(
                    fault.with_remedy("Set `floats: Ibm` if a mainframe's COBOL wrote it, or else `floats: Ieee`")
                );
            }
        }))
    }

    #[cold]
    fn not_a_number(&self, bytes: &[u8], at: usize, storage: &Storage, problem: &str) -> Fault {
        let kind = match storage {
            Storage::Zoned { .. } => "a zoned",
            Storage::Packed { .. } => "a packed",
            Storage::Binary { .. } => "a binary",
            Storage::Edited { .. } => "an edited",
        };
        match self.is_blank(bytes) {
            true => blank(bytes, at, &format!("{kind} number")),
            false => wrong(bytes, at, &format!("{kind} number: {problem}")),
        }
    }
}

/// `bytes 3-5 are` or `byte 3 is`, counted from 1.
pub(crate) fn place(at: usize, size: usize) -> String {
    if size == 1 { format!("byte {} is", at + 1) } else { format!("bytes {}-{} are", at + 1, at + size) }
}

#[cold]
fn blank(bytes: &[u8], at: usize, expected: &str) -> Fault {
    wrong(bytes, at, &format!("{expected}, but blank")).with_remedy(r#"If that means null, set `nullIf: [""]`"#)
}

#[cold]
fn wrong(bytes: &[u8], at: usize, expected: &str) -> Fault {
    Fault::record(ErrorClass::PARSE_VALUE, format!("{} not {expected}", place(at, bytes.len())))
        .with_detail(format!("X'{}'", hex::encode_upper(bytes)))
}
