//! Writers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PostgresWriter;
use crate::rules::exactly_one;

/// Where a step's items go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one(&["postgres"]))]
pub struct Writer {
    /// Gives this writer only the items for which the expression is true. An item that no writer takes is filtered.
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// An expression that gives a list. Each element is written in the item's place, and is seen as `each`.
    pub for_each: Option<String>,
    /// Writes to PostgreSQL.
    pub postgres: Option<PostgresWriter>,
}

impl Writer {
    /// What it writes to, in words. It must not change once the step has committed.
    pub fn destination(&self) -> String {
        self.postgres.iter().map(PostgresWriter::destination).collect()
    }
}
