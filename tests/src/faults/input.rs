//! A case's records in each input format.

use serde_json::{Value, json};

use super::model::Record;
use crate::parquet_files;

pub(super) const FIELDS: [&str; 4] = ["key", "tag", "amount", "note"];
const WIDTHS: [usize; 4] = [8, 12, 12, 60];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Delimited,
    FixedWidth,
    Parquet,
    JsonLines,
    Json,
    Xml,
    /// Records behind RDWs, which end in a packed number that has the byte of a line end.
    Cobol,
    Excel,
    /// Two record types, of which one is the other's parent.
    Families,
    /// Each record is a group of lines, which an end line or else the next start closes.
    Groups {
        has_end: bool,
    },
}

impl Format {
    pub(super) const ALL: [Self; 13] = [
        Self::Delimited,
        Self::Delimited,
        Self::FixedWidth,
        Self::Parquet,
        Self::JsonLines,
        Self::Json,
        Self::Xml,
        Self::Cobol,
        Self::Excel,
        Self::Families,
        Self::Families,
        Self::Groups { has_end: true },
        Self::Groups { has_end: false },
    ];

    pub(super) fn holds_line_breaks(self) -> bool {
        self != Self::FixedWidth
    }

    /// The reader's settings, apart from its path.
    pub(super) fn settings(self) -> Value {
        let mut fields =
            FIELDS.map(|name| json!({"name": name, "type": if name == "amount" { "decimal" } else { "string" }}));
        let kind = |mark: &str, fields: &[Value]| {
            let names: Value = [json!("mark")].into_iter().chain(fields.iter().map(|it| it["name"].clone())).collect();
            json!({"name": mark, "match": format!("{mark},*"), "delimited": {"names": names}, "fields": fields})
        };
        let (key, settings) = match self {
            Self::Families => {
                let mut detail = kind("detail", &fields);
                detail["parent"] = json!("head");
                return json!({"records": [kind("head", &fields), detail]});
            }
            Self::Groups { has_end } => {
                let records =
                    [kind("start", &fields[..3]), kind("part", &fields[3..]), json!({"name": "end", "match": "end"})];
                return json!({"records": records, "group": {"start": "start", "end": has_end.then_some("end")}});
            }
            Self::Cobol => {
                let items = FIELDS.iter().zip(WIDTHS).map(|(name, width)| format!("05 {name} PIC X({width}).\n"));
                let copybook = items.collect::<String>() + "05 FILLER PIC S9 COMP-3.";
                return json!({"cobol": {"copybook": copybook, "framing": "Rdw"}, "encoding": "utf-8", "fields": fields});
            }
            // Without `quote`, a note whose lines look like records is refused as ambiguous.
            Self::Delimited => ("delimited", json!({"quote": "\""})),
            Self::Parquet => ("parquet", json!({})),
            Self::JsonLines => ("jsonLines", json!({})),
            Self::Json => ("json", json!({})),
            Self::Excel => ("excel", json!({})),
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

    /// What makes the reader's items into ones with the four fields.
    pub(super) fn processors(self) -> Vec<Value> {
        match self {
            Self::Families => vec![json!({"set": {"note": "record == 'detail' ? parent.key + item.note : item.note"}})],
            Self::Groups { .. } => {
                vec![json!({"set": {"note": "item.part.map(part, part.note).join('')"}}), json!({"unset": ["part"]})]
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn bytes(self, records: &[Record]) -> Vec<u8> {
        match self {
            Self::Parquet => parquet_files::table(FIELDS, &records.iter().map(Record::values).collect::<Vec<_>>(), 11),
            Self::Excel => workbook(records),
            _ => self.text(records).into_bytes(),
        }
    }

    /// The file, or for a binary format some text that has the same records.
    pub(super) fn text(self, records: &[Record]) -> String {
        let lines = |line: fn([String; 4]) -> String| {
            records.iter().map(|record| line(record.values()) + "\n").collect::<String>()
        };
        let object = |values: [String; 4]| FIELDS.into_iter().zip(values).collect::<Value>().to_string();
        match self {
            Self::JsonLines | Self::Parquet => lines(object),
            Self::Cobol => lines(|values| {
                let padded =
                    values.iter().zip(WIDTHS).map(|(value, width)| value.clone() + &" ".repeat(width - value.len()));
                let length = char::from(4 + WIDTHS.iter().sum::<usize>() as u8 + 1);
                format!("\0{length}\0\0{}", padded.collect::<String>())
            }),
            Self::Json => format!("[{}]", lines(object).lines().collect::<Vec<_>>().join(",\n")),
            Self::Xml => {
                let element = |values: [String; 4]| {
                    let escaped = values.map(|value| value.replace('&', "&amp;").replace('<', "&lt;"));
                    let children = FIELDS.iter().zip(escaped).map(|(name, value)| format!("<{name}>{value}</{name}>"));
                    format!("<record>{}</record>", children.collect::<String>())
                };
                format!("<records>\n{}</records>", lines(element))
            }
            Self::Delimited | Self::Excel => format!("{}\n{}", FIELDS.join(","), lines(delimited)),
            Self::Families => {
                let line = |record: &Record| match (record.parent, record.values()) {
                    (None, values) => format!("head,{}\n", delimited(values)),
                    (Some(_), [key, tag, amount, mut note]) => {
                        let own_note = note.split_off(key.len());
                        format!("detail,{}\n", delimited([key, tag, amount, own_note]))
                    }
                };
                records.iter().map(line).collect()
            }
            Self::Groups { has_end } => {
                let group = |record: &Record| {
                    let [key, tag, amount, note] = record.values();
                    let parts: String =
                        note.split_inclusive('a').map(|part| format!("part,{}\n", quoted(part))).collect();
                    format!("start,{key},{tag},{amount}\n{parts}{}", if has_end { "end\n" } else { "" })
                };
                records.iter().map(group).collect()
            }
            Self::FixedWidth => {
                lines(|values| values.iter().zip(WIDTHS).map(|(value, width)| format!("{value:width$}")).collect())
            }
        }
    }
}

fn workbook(records: &[Record]) -> Vec<u8> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet().write(0, 0, "A title").unwrap().write_row(2, 0, FIELDS).unwrap();
    for (record, row) in records.iter().zip(3..) {
        sheet.write_row(row, 0, record.values()).unwrap();
        // Amounts that end in a zero stay text, since a number would lose it.
        if let Some(amount) = record.amount.parse::<f64>().ok().filter(|_| !record.amount.ends_with('0')) {
            sheet.write(row, 2, amount).unwrap();
        }
    }
    workbook.save_to_buffer().unwrap()
}

fn delimited([key, tag, amount, note]: [String; 4]) -> String {
    format!("{key},{tag},{amount},{}", quoted(&note))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}
