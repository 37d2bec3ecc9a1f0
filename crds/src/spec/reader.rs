//! Readers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Delimited, Field};
use crate::rules::exactly_one;

/// Where a step's records come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = exactly_one(&["file"]))]
pub struct Reader {
    /// Reads files.
    pub file: Option<FileReader>,
}

/// Reads one file or many, in one format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one(&["delimited"]))]
pub struct FileReader {
    /// A file, or a glob whose files are read in the order of their names. `$(…)` holds an expression. A file whose
    /// name ends in `.gz` or `.zst` is unpacked.
    #[schemars(length(min = 1))]
    pub path: String,
    /// The encoding, such as `windows-1252` or `shift_jis`. It is UTF-8 by default. A byte order mark overrules it.
    pub encoding: Option<String>,
    /// How many lines to pass over at the top of each file, before all else.
    pub lines_to_skip: Option<u32>,
    /// False makes a missing file, or a glob with no match, an empty input. By default it fails the step.
    pub strict: Option<bool>,
    /// Reads values with a separator between them, as in CSV.
    pub delimited: Option<Delimited>,
    /// The fields of each item. Other columns are left out. Without it, each column is a field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub fields: Vec<Field>,
}

impl Reader {
    /// The settings that decide where records begin and end. They must not change once the step has committed.
    pub fn splitting(&self) -> Value {
        self.file.as_ref().map_or(Value::Null, FileReader::splitting)
    }
}

impl FileReader {
    /// The encoding that `encoding` names, if it is set and known.
    pub fn known_encoding(&self) -> Option<&'static encoding_rs::Encoding> {
        encoding_rs::Encoding::for_label_no_replacement(self.encoding.as_ref()?.as_bytes())
    }

    fn splitting(&self) -> Value {
        // Lines end at the same bytes in all other encodings, so one can be named after the first accent has failed.
        let encoding = self.known_encoding().filter(|encoding| !encoding.is_ascii_compatible());
        let mut settings = json!({
            "encoding": encoding.map(|encoding| encoding.name()),
            "linesToSkip": self.lines_to_skip.filter(|&lines| lines > 0),
            "delimited": self.delimited.as_ref().map(Delimited::splitting),
        });
        // A setting that a later version adds must not make stored settings differ.
        settings.as_object_mut().expect("it is an object").retain(|_, setting| !setting.is_null());
        settings
    }
}
