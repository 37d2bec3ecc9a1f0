//! Steps.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Processor, Reader, Retry, Rule, Skip, Writer};
use crate::rules::{self, exactly_one, needs};

/// One step: a chunk step, which has a `reader`, or `sql`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = exactly_one(&["reader", "sql"]),
    transform = needs(&["reader"], "writers"),
    transform = needs(&["writers", "processors", "chunkSize", "skip", "atomic", "totals", "assert"], "reader")
)]
pub struct Step {
    /// The step's name. It must stay the same once the step has committed.
    #[schemars(length(max = 63), regex(pattern = rules::NAME))]
    pub name: String,
    /// Where the records come from.
    pub reader: Option<Reader>,
    /// What is done to each item, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub processors: Vec<Processor>,
    /// Where the items go. All PostgreSQL writers share one transaction, and so one connection.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 16))]
    pub writers: Vec<Writer>,
    /// Input records in each commit, fewer if they are very large. Without it, chunks start at 1,000 and grow to
    /// 50,000 while each takes under a second.
    #[schemars(range(min = 1, max = 10_000_000))]
    pub chunk_size: Option<u32>,
    /// Which errors are tried again. By default, transient ones, three times in all.
    pub retry: Option<Retry>,
    /// Which bad records are set aside. By default, none: the first one fails the step.
    pub skip: Option<Skip>,
    /// True commits the whole step once, at its end. It is the default for a step with `assert`.
    pub atomic: Option<bool>,
    /// Sums, by name, of an expression over the items that reach the writers and are not skipped.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(extend("maxProperties" = 64))]
    pub totals: BTreeMap<String, String>,
    /// Rules on `totals.NAME` that must hold when the input ends.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub assert: Vec<Rule>,
    /// SQL that is committed exactly once.
    pub sql: Option<SqlStep>,
}

/// A step that runs SQL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SqlStep {
    /// The connection's name. It may be left out if the job has at most one.
    pub connection: Option<String>,
    /// One statement, or several if there are no `args`. It must not begin or end a transaction.
    #[schemars(length(min = 1))]
    pub query: String,
    /// An expression for each of the statement's `$1`, `$2` and so on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1000))]
    pub args: Vec<String>,
}

impl Step {
    /// Every writer, those of skips too.
    pub fn all_writers(&self) -> impl Iterator<Item = &Writer> {
        self.writers.iter().chain(self.skip.iter().flat_map(|skip| &skip.writers))
    }

    /// The `connection` of each part that writes to PostgreSQL in the step's transaction.
    pub fn target_connections(&self) -> impl Iterator<Item = Option<&str>> {
        let writers = self.all_writers().filter_map(|writer| writer.postgres.as_ref());
        writers.map(|writer| writer.connection.as_deref()).chain(self.sql.iter().map(|sql| sql.connection.as_deref()))
    }
}
