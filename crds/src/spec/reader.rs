//! Readers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rules::exactly_one;

/// Where a step's records come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = exactly_one(&["file"]))]
pub struct Reader {
    /// Reads files.
    pub file: Option<FileReader>,
}

/// Reads one file or many.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileReader {
    /// A file or a glob. `$(…)` holds an expression.
    pub path: String,
}

impl Reader {
    /// The settings that decide where records begin and end. They must not change once the step has committed.
    pub fn splitting(&self) -> serde_json::Value {
        serde_json::json!({})
    }
}
