//! Connections to the databases that steps read and write, and the meaning of their errors.

mod classify;
mod constraints;
mod decode;
mod encode;
mod narrowing;
mod query;
mod session;
mod statement;
pub(crate) mod tuple;
mod types;
mod watchdog;

pub use classify::classify;
pub(crate) use classify::violation;
pub(crate) use constraints::{Constraints, EarlyChecks};
pub(crate) use decode::decode;
pub(crate) use encode::ValueEncoder;
pub(crate) use query::{Query, of_no_record, put_row};
pub use session::{Database, Session};
pub(crate) use statement::{Arguments, Statement, unnamed};
pub(crate) use types::PgType;
pub(crate) use watchdog::Watchdog;

/// Quotes a name for SQL.
pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
