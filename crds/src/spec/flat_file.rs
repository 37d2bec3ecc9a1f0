//! The formats whose records are lines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Field;

/// Values with a separator between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Delimited {
    /// What stands between two values: one character or several. By default, the comma, semicolon, tab or bar that the
    /// file uses.
    #[schemars(length(min = 1, max = 16))]
    pub delimiter: Option<String>,
    /// The character around a value that holds a delimiter or a line break: `"` by default. Empty means none.
    #[schemars(length(max = 1))]
    pub quote: Option<String>,
    /// A character that makes the quote, delimiter, line break or escape after it plain text. A doubled quote always is.
    pub escape: Option<char>,
    /// Whether the first row names the columns. It does by default, unless `names` is given. In `records` it does not by
    /// default, and true means the first line that is of no other type.
    pub header: Option<bool>,
    /// The names of all columns, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10_000))]
    pub names: Vec<String>,
    /// Lines that begin with this are passed over.
    #[schemars(length(min = 1, max = 16))]
    pub comment: Option<String>,
    /// True accepts rows with fewer values than columns, whose other fields are null, and with more, which are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ragged: Option<bool>,
}

impl Delimited {
    /// Whether the first row names the columns.
    pub fn has_header(&self) -> bool {
        self.header.unwrap_or(self.names.is_empty())
    }

    /// The quote, if there is one.
    pub fn quote(&self) -> Option<char> {
        self.quote.as_ref().map_or(Some('"'), |quote| quote.chars().next())
    }

    pub(super) fn splitting(&self) -> Value {
        json!([self.delimiter, self.quote(), self.escape, self.has_header(), self.comment])
    }
}

/// Values that each have their own `range` of the line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FixedWidth {
    /// What ranges and `recordLength` count: `chars` (the default), or `bytes` of the file's encoding.
    pub unit: Option<Unit>,
    /// True accepts lines that end before or after the last range. A number or date must still be whole.
    pub ragged: Option<bool>,
}

/// What the positions in a fixed-width record count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum Unit {
    #[default]
    Chars,
    Bytes,
}

/// One of several kinds of line in a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordType {
    /// What expressions see as `record`.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,
    /// The pattern of its lines, in which `*` is any text and `?` any one character. The most specific one wins.
    #[serde(rename = "match")]
    #[schemars(length(min = 1, max = 256))]
    pub pattern: String,
    /// The line is values with a separator between them. The first one is the type's own mark.
    pub delimited: Option<Delimited>,
    /// The line is values that each have their own `range`.
    pub fixed_width: Option<FixedWidth>,
    /// The fields of its items. A record without these, `delimited.names` or `delimited.header` is filtered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub fields: Vec<Field>,
    /// The type whose last record expressions see as `parent`. If that record is skipped, so is this one.
    pub parent: Option<String>,
}

impl RecordType {
    /// Whether a row of the file names its columns.
    pub fn has_header(&self) -> bool {
        self.delimited.as_ref().is_some_and(|delimited| delimited.header == Some(true))
    }

    /// Whether its records are items, and not filtered.
    pub fn has_fields(&self) -> bool {
        self.has_header() || !self.field_names().is_empty()
    }

    /// The names of its fields, unless only the file's header has them.
    pub fn field_names(&self) -> Vec<&str> {
        match (self.fields.as_slice(), &self.delimited) {
            ([], Some(delimited)) => {
                delimited.names.iter().map(String::as_str).filter(|name| !name.is_empty()).collect()
            }
            (fields, _) => fields.iter().map(|field| field.name.as_str()).collect(),
        }
    }
}

/// Makes one item of several lines. It has the first record's fields, and a list under each other record type's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Group {
    /// The type of a group's first record.
    pub start: String,
    /// The type of its last record. Without it, a group ends before the next one.
    pub end: Option<String>,
}
