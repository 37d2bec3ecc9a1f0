//! The formats whose records are lines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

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
    /// Whether the first row names the columns. It does by default, unless `names` is given.
    pub header: Option<bool>,
    /// The names of all columns, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 10_000))]
    pub names: Vec<String>,
    /// Lines that begin with this are passed over.
    #[schemars(length(min = 1, max = 16))]
    pub comment: Option<String>,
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
