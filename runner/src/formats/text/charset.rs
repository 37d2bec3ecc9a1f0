//! Text as bytes, exactly or not at all.

use encoding_rs::{UTF_16LE, WINDOWS_1252};
use tranche_crds::FileWriter;
use tranche_model::{CodePage, Encoding, Fault, Result};

use super::encoder::unwritable;

#[derive(Clone, Copy)]
pub(crate) struct Charset {
    encoding: Encoding,
    pub name: &'static str,
    highest: char,
    has_nel: bool,
}

impl Charset {
    pub(crate) fn of(spec: &FileWriter) -> Result<Self> {
        let label = spec.encoding.as_deref().unwrap_or("utf-8").trim().to_ascii_lowercase();
        let encoding =
            Encoding::for_label(&label).ok_or_else(|| Fault::invalid_spec(format!("`{label}` is not an encoding")))?;
        // The web reads ASCII and Latin-1 as windows-1252, but whoever asks for them cannot read the rest of that.
        let (name, highest) = match encoding {
            _ if label.contains("ascii") || label.starts_with("ansi") => ("US-ASCII", '\x7f'),
            _ if encoding == Encoding::Web(WINDOWS_1252) && !label.contains("1252") => ("ISO-8859-1", 'ÿ'),
            _ if encoding.is_utf16() => ("UTF-16", char::MAX),
            _ => (encoding.name(), char::MAX),
        };
        Ok(Self { encoding, name, highest, has_nel: spec.ends_lines_with_nel() })
    }

    /// What a file starts with.
    pub(crate) fn mark(&self) -> &'static str {
        if self.encoding.is_utf16() { "\u{feff}" } else { "" }
    }

    #[inline]
    pub(crate) fn encode(&self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        match self.encoding {
            encoding if encoding == Encoding::UTF_8 || (encoding.is_ascii_compatible() && text.is_ascii()) => {
                out.extend_from_slice(text.as_bytes());
            }
            Encoding::Web(encoding) if self.encoding.is_utf16() => {
                let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
                out.extend(text.encode_utf16().flat_map(bytes));
            }
            Encoding::Web(encoding) => {
                // Some encoders write a similar character, such as `\` for `¥`, and do not say so.
                let bytes = encoding.encode(text).0;
                if text.contains(|c| c > self.highest) || encoding.decode_without_bom_handling(&bytes).0 != text {
                    return Err(self.lacks_character());
                }
                out.extend_from_slice(&bytes);
            }
            Encoding::Ebcdic(page) => {
                let start = out.len();
                for character in text.chars() {
                    // A NEL in a value would be read back as a line end.
                    let Some(byte) = page.byte(character).filter(|&byte| byte != CodePage::NEL) else {
                        out.truncate(start);
                        return Err(self.lacks_character());
                    };
                    out.push(if byte == CodePage::LF && self.has_nel { CodePage::NEL } else { byte });
                }
            }
        }
        Ok(())
    }

    #[cold]
    fn lacks_character(&self) -> Fault {
        unwritable(format!("has a character that {} lacks", self.name))
            .with_remedy("Choose another `encoding`, or replace the character in a `set`")
    }

    /// How many bytes the text takes.
    #[inline]
    pub(crate) fn length(&self, text: &str) -> usize {
        match self.encoding {
            encoding if encoding == Encoding::UTF_8 => text.len(),
            encoding if encoding.is_utf16() => 2 * text.encode_utf16().count(),
            Encoding::Web(encoding) => encoding.encode(text).0.len(),
            Encoding::Ebcdic(_) => text.chars().count(),
        }
    }
}
