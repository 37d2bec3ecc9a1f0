//! Writers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CustomWriter, Exec, FileWriter, PostgresWriter, Replace};
use crate::rules::exactly_one;

/// Where a step's items go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one(&["postgres", "file", "exec", "custom"]))]
pub struct Writer {
    /// Gives this writer only the items for which the expression is true. An item that no writer takes is filtered.
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// An expression that gives a list. Each element is written in the item's place, and is seen as `each`.
    pub for_each: Option<String>,
    /// Writes to PostgreSQL.
    pub postgres: Option<PostgresWriter>,
    /// Gives the items to a program, each at least once and with an idempotency key.
    pub exec: Option<Exec>,
    /// A writer of the user's own runner.
    pub custom: Option<CustomWriter>,
    /// Writes a file.
    pub file: Option<FileWriter>,
}

impl Writer {
    /// The SQL that it runs for each item, if it is such a writer.
    pub fn statement(&self) -> Option<&str> {
        Some(&self.postgres.as_ref()?.sql.as_ref()?.query)
    }

    /// Which rows it replaces, if it is such a writer.
    pub fn replace(&self) -> Option<&Replace> {
        self.postgres.as_ref()?.replace.as_ref()
    }

    /// What it writes to, in words. It must not change once the step has committed.
    pub fn destination(&self) -> String {
        let custom = self.custom.iter().map(|custom| format!("custom writer {}", custom.name));
        let own = self.exec.iter().map(|_| "a program".to_owned()).chain(custom);
        let file = self.file.iter().map(|file| format!("file {}", file.path));
        self.postgres.iter().map(PostgresWriter::destination).chain(file).chain(own).collect()
    }
}
