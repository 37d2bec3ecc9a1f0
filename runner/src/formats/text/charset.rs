//! Text as bytes, exactly or not at all.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use tranche_model::{Fault, Result};

use super::encoder::unwritable;

#[derive(Clone, Copy)]
pub(crate) struct Charset {
    encoding: &'static Encoding,
    pub name: &'static str,
    highest: char,
}

impl Charset {
    pub(crate) fn new(label: Option<&str>) -> Result<Self> {
        let label = label.unwrap_or("utf-8").trim().to_ascii_lowercase();
        let encoding = Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| Fault::invalid_spec(format!("`{label}` is not an encoding")))?;
        // The web reads ASCII and Latin-1 as windows-1252, but whoever asks for them cannot read the rest of that.
        let (name, highest) = match encoding {
            _ if label.contains("ascii") || label.starts_with("ansi") => ("US-ASCII", '\x7f'),
            _ if encoding == WINDOWS_1252 && !label.contains("1252") => ("ISO-8859-1", 'ÿ'),
            _ if encoding == UTF_16LE || encoding == UTF_16BE => ("UTF-16", char::MAX),
            _ => (encoding.name(), char::MAX),
        };
        Ok(Self { encoding, name, highest })
    }

    /// What a file starts with.
    pub(crate) fn mark(&self) -> &'static str {
        if self.is_wide() { "\u{feff}" } else { "" }
    }

    fn is_wide(&self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }

    #[inline]
    pub(crate) fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        if self.encoding == UTF_8 || (self.encoding.is_ascii_compatible() && text.is_ascii()) {
            out.extend_from_slice(text.as_bytes());
        } else if self.is_wide() {
            let bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            out.extend(text.encode_utf16().flat_map(bytes));
        } else {
            // Some encoders write a similar character, such as `\` for `¥`, and do not say so.
            let bytes = self.encoding.encode(text).0;
            if text.contains(|c| c > self.highest) || self.encoding.decode_without_bom_handling(&bytes).0 != text {
                return Err(unwritable(format!("has a character that {} lacks", self.name))
                    .with_remedy("Choose another `encoding`, or replace the character in a `set`"));
            }
            out.extend_from_slice(&bytes);
        }
        Ok(())
    }

    /// How many bytes the text takes.
    #[inline]
    pub(crate) fn length(&self, text: &str) -> usize {
        match self.encoding {
            _ if self.encoding == UTF_8 => text.len(),
            _ if self.is_wide() => 2 * text.encode_utf16().count(),
            encoding => encoding.encode(text).0.len(),
        }
    }
}
