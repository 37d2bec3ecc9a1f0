//! PostgreSQL as a source and a target: connections, values, errors, and all SQL but that of the repository.

mod classify;
mod decode;
mod encode;
pub(crate) mod lookup;
mod narrowing;
mod query;
pub(crate) mod reader;
mod row_queue;
pub(crate) mod script;
mod session;
mod statement;
pub(crate) mod target;
pub(crate) mod tuple;
mod types;
mod watchdog;
pub(crate) mod writer;

pub use classify::classify;
pub(crate) use classify::violation;
pub(crate) use decode::decode;
pub(crate) use encode::ValueEncoder;
pub(crate) use query::{Query, put_row};
pub use session::{Database, Session};
pub(crate) use statement::{Arguments, Statement, unnamed};
use tranche_repository::text_literal;
pub(crate) use types::PgType;
pub(crate) use watchdog::Watchdog;

const UNDEFINED_TABLE: &str = "42P01";

/// SQL for an array of these texts.
fn text_array<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    format!("array[{}]::text[]", texts.into_iter().map(text_literal).collect::<Vec<_>>().join(", "))
}

/// Quotes a name for SQL.
pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
