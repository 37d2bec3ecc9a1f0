//! Connections to the databases that steps read and write, and the meaning of their errors.

mod classify;
mod decode;
mod encode;
mod session;
mod statement;
pub(crate) mod tuple;
mod types;
mod watchdog;

pub use classify::classify;
pub(crate) use decode::decode;
pub(crate) use encode::ValueEncoder;
pub use session::{Database, Session};
pub(crate) use statement::{Arguments, Statement, unnamed};
pub(crate) use types::PgType;

/// Quotes a name for SQL.
pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
