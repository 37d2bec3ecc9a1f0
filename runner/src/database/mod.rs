//! Connections to the databases that steps read and write, and the meaning of their errors.

mod classify;
mod session;
mod watchdog;

pub use classify::classify;
pub use session::{Database, Session};

/// Quotes a name for SQL.
pub(crate) fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
