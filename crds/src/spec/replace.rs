//! Replacing the rows of a table.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const DEFAULT_MAX_SHRINK: u8 = 50;

/// Which rows of a table a step's items replace, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Replace {
    /// The scope: the rows in which each of these columns equals its expression. By default, the whole table.
    #[serde(default, rename = "where", skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 32))]
    pub scope: BTreeMap<String, String>,
    /// The columns that identify a row, so that only differences are written. By default the primary key, if the items
    /// have its columns. With `[]`, all rows are deleted and inserted.
    #[schemars(length(max = 32))]
    pub key: Option<Vec<String>>,
    /// Keeps old versions: a changed or missing row is closed, and a new version is opened.
    pub history: Option<History>,
    /// How much smaller the scope may get. Beyond that, the step fails with `TooFewRows`. Default "50%".
    #[schemars(regex(pattern = "^(100|[1-9]?[0-9])%$"))]
    pub max_shrink: Option<String>,
    /// True lets rows be removed although records were skipped. By default, that fails with `SkipsWouldDelete`.
    pub allow_skips: Option<bool>,
}

/// The columns that say when a version of a row was valid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct History {
    /// The column that has the time from which a version is valid.
    #[schemars(length(min = 1))]
    pub from: String,
    /// The column that has the time at which it was closed. In a current version it is null, or has its default.
    #[schemars(length(min = 1))]
    pub to: String,
    /// An expression for the time of this load, such as `params.day`.
    #[schemars(length(min = 1))]
    pub at: String,
}

impl Replace {
    /// `maxShrink`, in percent.
    pub fn max_shrink_percent(&self) -> u8 {
        let percent = self.max_shrink.as_deref().and_then(|text| text.strip_suffix('%')?.parse().ok());
        percent.unwrap_or(DEFAULT_MAX_SHRINK)
    }
}
