//! JSON objects, one a line.

use tranche_model::{Heap, Result, Value, write_json, write_json_string};

use crate::formats::text::encoder::RecordWriter;

/// Every element of an array starts with it, since which comes first is known only when it is written.
pub(crate) const SEPARATOR: &str = ",";

pub(crate) struct Json {
    start: String,
    /// What comes before each value.
    keys: Vec<String>,
    end: String,
}

impl Json {
    pub(crate) fn new(names: &[String], is_array: bool, line_end: &str) -> Self {
        let keys = names.iter().enumerate().map(|(index, name)| {
            let mut key = String::from(if index > 0 { "," } else { "" });
            write_json_string(name, &mut key);
            key + ":"
        });
        let (start, end) = match is_array {
            true => (format!("{SEPARATOR}{line_end}{{"), "}".to_owned()),
            false => ("{".to_owned(), format!("}}{line_end}")),
        };
        Self { start, keys: keys.collect(), end }
    }
}

impl RecordWriter for Json {
    fn write(&mut self, values: &[Value], heap: &Heap, out: &mut String) -> Result<()> {
        out.push_str(&self.start);
        for (key, &value) in self.keys.iter().zip(values) {
            out.push_str(key);
            write_json(value, heap, out);
        }
        out.push_str(&self.end);
        Ok(())
    }
}
