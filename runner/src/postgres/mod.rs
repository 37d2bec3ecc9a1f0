//! PostgreSQL as a source and a target: connections, values, errors, and all SQL but that of the repository.

mod classify;
mod decode;
mod encode;
pub(crate) mod lookup;
mod narrowing;
mod query;
pub(crate) mod reader;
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
pub(crate) use types::PgType;
pub(crate) use watchdog::Watchdog;

/// Quotes a name for SQL.
pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
