//! The parts that read from and write to PostgreSQL.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Replace;
use crate::rules::{exactly_one, needs};

/// Writes to PostgreSQL: rows to a `table`, or one `sql` statement for each item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one(&["table", "sql"]), transform = needs(&["columns", "onConflict", "replace", "allowRemoval"], "table"))]
pub struct PostgresWriter {
    /// The connection's name. It may be left out if the job has at most one.
    pub connection: Option<String>,
    /// The table or view, written as in SQL.
    #[schemars(length(min = 1))]
    pub table: Option<String>,
    /// An expression for each column to write. Without it, each field goes to the column of its name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 1600))]
    pub columns: BTreeMap<String, String>,
    /// What to do with a row whose key is already in the table. By default, that is a `constraint.unique` error.
    pub on_conflict: Option<OnConflict>,
    /// Makes the items the table's rows, in one transaction when the step completes. Until then the table is untouched.
    pub replace: Option<Replace>,
    /// True lets others remove the rows before the job has completed, as the consumer of a queue does. By default, that
    /// fails the job with `TargetChanged`.
    pub allow_removal: Option<bool>,
    /// A statement that is run for each item, in order.
    pub sql: Option<SqlWriter>,
}

/// What to do with a row whose key is already in the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OnConflict {
    /// The columns of a unique index. Ignore may do without, and then heeds every unique index.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub key: Vec<String>,
    /// Update gives the row that is there the item's values. Ignore leaves it, and counts the item as filtered.
    pub action: ConflictAction,
}

/// Update or Ignore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum ConflictAction {
    Update,
    Ignore,
}

/// A statement that is run for each item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SqlWriter {
    /// One INSERT, UPDATE, DELETE, MERGE, SELECT or CALL, with `$1`, `$2` and so on for its arguments.
    #[schemars(length(min = 1))]
    pub query: String,
    /// An expression for each argument.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub args: Vec<String>,
    /// True accepts a statement that changes no row. By default, that is a `noRows` error.
    pub allow_no_rows: Option<bool>,
}

impl PostgresWriter {
    /// What it writes to, in words. A statement may be fixed between executions, so its text is left out.
    pub fn destination(&self) -> String {
        match (&self.table, &self.replace) {
            (Some(table), None) => format!("table {table}"),
            (Some(table), Some(_)) => format!("replacement of table {table}"),
            (None, _) => "a statement".to_owned(),
        }
    }
}

/// Reads the rows of a query, in the order of a key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PostgresReader {
    /// The connection's name. It may be left out if the job has at most one.
    pub connection: Option<String>,
    /// One SELECT, with `$1`, `$2` and so on for its arguments. Each of its columns is a field.
    #[schemars(length(min = 1))]
    pub query: String,
    /// An expression for each argument.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub args: Vec<String>,
    /// Columns of the query that together are unique and never null. A restart goes on after the last committed key.
    #[schemars(length(min = 1, max = 32))]
    pub key: Vec<String>,
}

/// Adds the columns of the one row that a query finds to each item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lookup {
    /// The connection's name. It may be left out if the job has at most one.
    pub connection: Option<String>,
    /// One SELECT, with `$1`, `$2` and so on for its arguments.
    #[schemars(length(min = 1))]
    pub query: String,
    /// An expression for each argument.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub args: Vec<String>,
    /// True makes the columns null where no row matches. By default, that is a `noRows` error.
    pub allow_no_rows: Option<bool>,
}

impl PostgresReader {
    /// The settings that a position depends on. The query may be fixed between executions.
    pub fn splitting(&self) -> serde_json::Value {
        serde_json::json!({"postgres": {"connection": self.connection, "key": self.key}})
    }
}
