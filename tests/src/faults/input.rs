//! A case's records in each input format.

use std::io::Write;

use serde_json::{Value, json};

use super::model::Record;

const FIELDS: [&str; 4] = ["key", "tag", "amount", "note"];
const WIDTHS: [usize; 4] = [8, 12, 12, 60];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Delimited,
    FixedWidth,
    JsonLines,
    Json,
    Xml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    Plain,
    Gzip,
    Zstd,
}

impl Format {
    pub(super) const ALL: [Self; 6] =
        [Self::Delimited, Self::Delimited, Self::FixedWidth, Self::JsonLines, Self::Json, Self::Xml];

    pub(super) fn holds_line_breaks(self) -> bool {
        self != Self::FixedWidth
    }

    /// The reader's settings, apart from its path.
    pub(super) fn settings(self) -> Value {
        let mut fields =
            FIELDS.map(|name| json!({"name": name, "type": if name == "amount" { "decimal" } else { "string" }}));
        let (key, settings) = match self {
            Self::Delimited => ("delimited", json!({})),
            Self::JsonLines => ("jsonLines", json!({})),
            Self::Json => ("json", json!({})),
            Self::Xml => ("xml", json!({"fragments": ["record"]})),
            Self::FixedWidth => {
                let mut end = 0;
                for (field, width) in fields.iter_mut().zip(WIDTHS) {
                    end += width;
                    field["range"] = json!(format!("{}-{end}", end - width + 1));
                }
                ("fixedWidth", json!({}))
            }
        };
        json!({key: settings, "fields": fields})
    }

    pub(super) fn text(self, records: &[Record]) -> String {
        let lines = |line: fn([String; 4]) -> String| {
            records.iter().map(|record| line(record.values()) + "\n").collect::<String>()
        };
        let object = |values: [String; 4]| FIELDS.into_iter().zip(values).collect::<Value>().to_string();
        match self {
            Self::JsonLines => lines(object),
            Self::Json => format!("[{}]", lines(object).lines().collect::<Vec<_>>().join(",\n")),
            Self::Xml => {
                let element = |values: [String; 4]| {
                    let escaped = values.map(|value| value.replace('&', "&amp;").replace('<', "&lt;"));
                    let children = FIELDS.iter().zip(escaped).map(|(name, value)| format!("<{name}>{value}</{name}>"));
                    format!("<record>{}</record>", children.collect::<String>())
                };
                format!("<records>\n{}</records>", lines(element))
            }
            Self::Delimited => {
                let line = |[key, tag, amount, note]: [String; 4]| {
                    format!("{key},{tag},{amount},\"{}\"", note.replace('"', "\"\""))
                };
                format!("{}\n{}", FIELDS.join(","), lines(line))
            }
            Self::FixedWidth => {
                lines(|values| values.iter().zip(WIDTHS).map(|(value, width)| format!("{value:width$}")).collect())
            }
        }
    }
}

impl Packing {
    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
        }
    }

    pub(super) fn pack(self, text: String) -> Vec<u8> {
        match self {
            Self::Plain => text.into_bytes(),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
            }
            Self::Zstd => zstd::encode_all(text.as_bytes(), 1).unwrap(),
        }
    }
}
