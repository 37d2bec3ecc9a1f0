//! Prints a skipped record as a line of JSON, which `jsonLines` reads to the same fields.

use serde::de::IgnoredAny;
use tranche_model::{FieldType, Heap, Value, write_json, write_json_string};

use crate::contract::RecordPrinter;

/// A record's bytes are the [packed](Heap::pack) values of these columns.
#[derive(Debug)]
pub(super) struct Printer(pub Vec<PrintedColumn>);

#[derive(Debug)]
pub(super) struct PrintedColumn {
    name: String,
    /// The place among the fields of the one that reads it, whose settings follow.
    pub place: Option<usize>,
    pub kind: FieldType,
    pub decodes_bytes: bool,
}

impl RecordPrinter for Printer {
    fn print(&self, mut raw: &[u8]) -> String {
        let (mut heap, mut line) = (Heap::default(), String::from("{"));
        let values = self.0.iter().map(|column| (column, heap.unpack(&mut raw).unwrap_or_default()));
        let mut read: Vec<_> = values.filter(|(column, _)| column.place.is_some()).collect();
        read.sort_by_key(|(column, _)| column.place);
        for (index, (column, value)) in read.into_iter().enumerate() {
            line.push_str(if index > 0 { "," } else { "" });
            write_json_string(&column.name, &mut line);
            line.push(':');
            write_json(column.as_read(value, &mut heap), &heap, &mut line);
        }
        line + "}\n"
    }
}

impl PrintedColumn {
    pub(super) fn new(name: &str) -> Self {
        Self { name: name.to_owned(), place: None, kind: FieldType::String, decodes_bytes: false }
    }

    /// JSON has no bytes, and does not look into its strings, so the line has what the field would have made of those.
    fn as_read(&self, value: Value, heap: &mut Heap) -> Value {
        let text = match value {
            Value::Bytes(bytes) if self.decodes_bytes => String::from_utf8(heap.bytes(bytes).collect()).ok(),
            Value::Text(text) => Some(heap.text(text).to_owned()),
            _ => None,
        };
        match (text, self.kind) {
            (Some(text), FieldType::Json) if serde_json::from_str::<IgnoredAny>(&text).is_ok() => {
                Value::Json(heap.store(&text))
            }
            (Some(text), FieldType::Bytes) => heap.new_bytes(text.as_bytes()),
            (Some(text), _) => heap.new_text(&text),
            (None, _) => value,
        }
    }
}
