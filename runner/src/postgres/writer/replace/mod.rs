//! `replace`: a step loads its items into a staging table, chunk by chunk, and its last transaction applies the
//! differences to the live table.

mod apply;
mod diff;
mod identity;
mod live;
mod publish;
mod references;
mod refused;
mod rejects;
mod remedy;
mod side_effects;
mod staging;
mod writer;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tranche_crds::{PostgresWriter, Replace};
use tranche_model::Scope;
use tranche_repository::staging_prefix;

pub(super) use self::writer::StagingWriter;
pub(crate) use self::{
    identity::{ScopeIdentity, ScopeValue},
    publish::{Load, Publication, Published},
    refused::RefusedRow,
    remedy::Remedies,
    staging::Staging,
};
use super::Rules;
use crate::{contract::StepContext, postgres::quote_name};

/// One writer that replaces rows, as its manifest has it.
#[derive(Clone)]
pub(crate) struct Replacement {
    writer: PostgresWriter,
    table: String,
    spec: Replace,
    /// What `where` and `history.at` may name.
    scope: Scope,
    rules: Rules,
    /// How the name of its staging table starts.
    prefix: String,
    /// What tells it from the instance's other writers.
    identity: String,
    attempt: u32,
}

impl Replacement {
    /// `None` unless the writer has `replace`.
    pub(crate) fn of(writer: &PostgresWriter, context: &StepContext) -> Option<Self> {
        let (table, spec) = (writer.table.clone()?, writer.replace.clone()?);
        Some(Self {
            identity: serde_json::json!([context.step, table, spec.scope]).to_string(),
            writer: writer.clone(),
            table,
            spec,
            scope: context.scope.clone(),
            rules: Rules::of(writer, context.spec()),
            prefix: staging_prefix(context.instance),
            attempt: context.attempt,
        })
    }
}

/// The state of a writer whose rows are not yet published.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Staged {
    /// How many records it has rows of.
    staged_records: u64,
    /// The columns that some row has a value for.
    given: BTreeSet<String>,
    /// Of the columns that have a default, those that some row has no value for.
    lacking: BTreeSet<String>,
}

impl Staged {
    /// `None` for the state of any other writer, and for that of one which has published.
    pub(crate) fn of(state: &Value) -> Option<Self> {
        Self::deserialize(state).ok()
    }

    fn add(&mut self, other: Self) {
        self.staged_records += other.staged_records;
        self.given.extend(other.given);
        self.lacking.extend(other.lacking);
    }
}

/// The quoted names of columns, each after a prefix such as `s.`, with commas between them.
fn list<'a>(prefix: &str, columns: impl IntoIterator<Item = &'a String>) -> String {
    columns.into_iter().map(|name| format!("{prefix}{}", quote_name(name))).collect::<Vec<_>>().join(", ")
}

/// Conditions joined by `and`. None at all is true.
fn all(conditions: impl IntoIterator<Item = String>) -> String {
    conditions.into_iter().reduce(|all, next| format!("{all} and {next}")).unwrap_or("true".to_owned())
}

fn digest(text: &str, bytes: usize) -> String {
    hex::encode(&Sha256::digest(text)[..bytes])
}
