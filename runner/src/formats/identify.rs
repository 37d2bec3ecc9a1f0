//! Tells what a file is from its first bytes, so that a reader of another format can say so.

use serde::de::IgnoredAny;
use tranche_crds::FileReader;
use tranche_model::{Encoding, Fault};

/// How many of a file's first bytes are enough.
pub(crate) const HEAD_BYTES: usize = 2 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Delimited,
    Json,
    JsonLines,
    Xml,
    Html,
    /// Text of no format that can be told.
    Text,
    Ebcdic,
    /// Text that a reader would take for EBCDIC.
    Ascii,
    Xlsx,
    Xls,
    Parquet,
    /// One that has no reader, as a message calls it.
    Unsupported(&'static str),
}

/// The fault of a file that starts with these bytes, if they show another format than the reader's.
pub(crate) fn wrong_format(head: &[u8], spec: &FileReader) -> Option<Fault> {
    Format::of(head)?.mismatch(spec.format_name())
}

impl Format {
    pub(crate) fn of(head: &[u8]) -> Option<Self> {
        Self::of_binary(head).or_else(|| {
            let encoding = encoding_rs::Encoding::for_bom(head).map_or(encoding_rs::UTF_8, |(encoding, _)| encoding);
            Self::of_text(&encoding.decode(head).0)
        })
    }

    /// Each test needs bytes that no text has, since a record may well start with `PAR1` or `BM`.
    pub(crate) fn of_binary(head: &[u8]) -> Option<Self> {
        Some(match head {
            [b'P', b'A', b'R', b'1' | b'E', ..0x20, ..] if !head[4].is_ascii_whitespace() => Self::Parquet,
            [b'O', b'b', b'j', 1, ..] if memchr::memmem::find(head, b"avro").is_some() => {
                Self::Unsupported("an Avro file")
            }
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => Self::Unsupported("an Arrow file"),
            [b'%', b'P', b'D', b'F', b'-', b'0'..=b'9', b'.', ..] => Self::Unsupported("a PDF document"),
            [0xd0, 0xcf, 0x11, 0xe0, 0xa1, 0xb1, 0x1a, 0xe1, ..] => Self::Xls,
            _ if infer::odf::is_ods(head) => Self::Unsupported("an OpenDocument spreadsheet"),
            _ if infer::doc::is_docx(head) || infer::odf::is_odt(head) => {
                Self::Unsupported("a word processor's document")
            }
            // Any other ZIP archive has been unpacked.
            _ if infer::archive::is_zip(head) => Self::Xlsx,
            _ if infer::archive::is_sqlite(head) && head.get(15) == Some(&0) => Self::Unsupported("an SQLite database"),
            _ if infer::image::is_png(head) && head.get(4..8) == Some(b"\r\n\x1a\n") => Self::Unsupported("an image"),
            _ if infer::image::is_jpeg(head) && matches!(head.get(6..10), Some(b"JFIF" | b"Exif")) => {
                Self::Unsupported("an image")
            }
            _ if is_ebcdic(head) => Self::Ebcdic,
            _ => return None,
        })
    }

    /// As [`of_binary`](Self::of_binary), for a file that is to be read as text in this encoding.
    pub(crate) fn unless_text_in(encoding: Encoding, head: &[u8]) -> Option<Self> {
        let is_plain = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        // In EBCDIC, letters and digits lie above ASCII, and these bytes are control characters.
        let is_ascii = head.iter().all(is_plain) && head.iter().any(|byte| matches!(byte, b'\n' | b' ' | b'0'..=b'9'));
        match (Self::of_binary(head), encoding) {
            (None, Encoding::Ebcdic(_)) if is_ascii => Some(Self::Ascii),
            (Some(Self::Ebcdic), Encoding::Ebcdic(_)) => None,
            // The letters of a multi-byte encoding may look like anything.
            (Some(Self::Ebcdic), _) if encoding != Encoding::UTF_8 && !encoding.is_single_byte() => None,
            (format, _) => format,
        }
    }

    pub(crate) fn of_text(text: &str) -> Option<Self> {
        let text = text.trim_start();
        if text.is_empty() || text.contains(|c: char| c < '\t') {
            return None;
        }
        Some(json(text).or_else(|| markup(text)).unwrap_or(if is_delimited(text) {
            Self::Delimited
        } else {
            Self::Text
        }))
    }

    /// The fault of reading this format with the setting named `own`, unless that may be right for it.
    pub(crate) fn mismatch(self, own: &str) -> Option<Fault> {
        let (name, setting) = match (self, own) {
            (Self::Delimited, "delimited" | "records")
            | (Self::Json | Self::JsonLines, "json" | "jsonLines")
            | (Self::Xml | Self::Html, "xml")
            | (Self::Xlsx | Self::Xls, "excel")
            | (Self::Parquet, "parquet")
            | (Self::Ebcdic, "cobol") => return None,
            (Self::Text, _) if !matches!(own, "excel" | "parquet") => return None,
            (Self::Ebcdic, _) if !matches!(own, "excel" | "parquet") => {
                return Some(Fault::malformed("is EBCDIC, as a mainframe writes it").with_remedy(format!(
                    "Set `encoding` to its code page, such as cp037. If it has a copybook, use `cobol` in place of `{own}`"
                )));
            }
            (Self::Ascii, _) => {
                return Some(
                    Fault::malformed("is ASCII, and not EBCDIC: a transfer in text mode may have converted it")
                        .with_remedy("Remove `encoding`"),
                );
            }
            (Self::Unsupported(name), _) => {
                return Some(Fault::malformed(format!("is {name}, which cannot be read")).with_remedy(
                    "Have the data sent in a format such as CSV, or convert it in a `command` step. \
                    To leave the file out, narrow `path` or `entries`",
                ));
            }
            (Self::Html, _) => {
                return Some(
                    Fault::malformed(format!("is an HTML page, but the reader is set to `{own}`")).with_remedy(
                        "If it is a server's error page, get the file again. If it is a table, have it saved as CSV",
                    ),
                );
            }
            (Self::Delimited, _) => ("delimited text, such as CSV", "`delimited`"),
            (Self::Json, _) => ("JSON", "`json`"),
            (Self::JsonLines, _) => ("JSON Lines", "`jsonLines`"),
            (Self::Xml, _) => ("XML", "`xml`, with the `fragments` that are items,"),
            (Self::Text, _) => ("plain text", "`delimited`, `fixedWidth` or `records`"),
            (Self::Ebcdic, _) => {
                ("EBCDIC, as a mainframe writes it", "`cobol` or `fixedWidth`, with an `encoding` such as cp037,")
            }
            (Self::Xlsx, _) => ("an Excel workbook (.xlsx)", "`excel`"),
            (Self::Xls, _) => ("an Excel workbook (.xls), or another Office document", "`excel`"),
            (Self::Parquet, _) => ("a Parquet file", "`parquet`"),
        };
        let fault = Fault::malformed(format!("is {name}, but the reader is set to `{own}`"));
        Some(fault.with_remedy(format!("Use {setting} in place of `{own}`")))
    }
}

/// Whether most bytes are EBCDIC's letters, digits and spaces, and its separators far outnumber those of ASCII. Other
/// scripts have their letters in the same range, but ASCII between them.
fn is_ebcdic(head: &[u8]) -> bool {
    let count = |is_one: fn(u8) -> bool| head.iter().filter(|&&byte| is_one(byte)).count();
    let separators = count(|byte| matches!(byte, 0x40 | 0x05 | 0x15 | 0x25 | 0x6b | 0x5e));
    let digits = count(|byte| matches!(byte, 0xf0..=0xf9));
    let letters = count(|byte| matches!((byte >> 4, byte & 15), (8 | 9 | 12 | 13, 1..=9) | (10 | 14, 2..=9)));
    let ascii = count(|byte| matches!(byte, b' ' | b'\n' | b'\t' | b',' | b';' | b'0'..=b'9'));
    std::str::from_utf8(head).is_err_and(|error| error.error_len().is_some())
        && encoding_rs::Encoding::for_bom(head).is_none()
        && (separators + digits + letters) * 2 > count(|byte| byte != 0)
        && (separators > 2 * ascii || ascii == 0 && digits * 3 > head.len() && head.len() >= 16)
}

fn json(text: &str) -> Option<Format> {
    let inside = text.strip_prefix(['{', '['])?.trim_start();
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut count = 0;
    while text[values.byte_offset()..].trim_start().starts_with(['{', '[']) {
        count += 1;
        match values.next()? {
            Ok(_) => {}
            Err(error) if error.is_eof() => return Some(if count > 1 { Format::JsonLines } else { Format::Json }),
            Err(_) => return None,
        }
    }
    let is_all = text[values.byte_offset()..].trim().is_empty() && inside.starts_with(['"', '{', '[', ']']);
    // A lone object on one line is more likely a record than a document of records.
    let is_record = text.starts_with('{') && !text.trim_end().contains('\n') && !text.contains("[{");
    is_all.then_some(if count > 1 || is_record { Format::JsonLines } else { Format::Json })
}

fn markup(text: &str) -> Option<Format> {
    let text = text.strip_prefix('<')?.to_ascii_lowercase();
    if text.starts_with("!doctype html")
        || text.starts_with("html")
        || text.starts_with("table") && text.contains("<tr")
    {
        return Some(Format::Html);
    }
    // A header such as `<TICKER>,<DATE>` closes no element.
    (text.starts_with(['?', '!']) || ["</", "/>", " xmlns"].iter().any(|mark| text.contains(mark)))
        .then_some(Format::Xml)
}

/// Whether most lines have the same number of one delimiter, and they are not padded to a width.
fn is_delimited(text: &str) -> bool {
    let lines: Vec<_> =
        text.split(['\n', '\r']).map(str::trim_start).filter(|line| !line.is_empty()).take(20).collect();
    let fits = |&delimiter: &&str| {
        let count =
            |line: &&str| line.split('"').step_by(2).map(|plain| plain.matches(delimiter).count()).sum::<usize>();
        let counts: Vec<_> = lines.iter().map(count).collect();
        let alike = |count: &usize| counts.iter().filter(|other| *other == count).count();
        counts.iter().any(|count| *count > 0 && alike(count) * 2 > lines.len())
    };
    lines.len() > 1
        && !lines.iter().any(|line| line.starts_with(['{', '[', '<']))
        && lines.iter().filter(|line| line.contains("   ")).count() * 2 < lines.len()
        && super::delimited::USUAL_DELIMITERS.iter().any(fits)
}
