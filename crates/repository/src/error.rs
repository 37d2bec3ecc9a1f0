//! What can go wrong with the repository.

/// A result whose error is the repository's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error of the repository. None holds a password.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The URL cannot be used.
    #[error("the PostgreSQL URL {0}")]
    Url(String),
    /// The server is down or out of reach. Waiting may help.
    #[error("the repository cannot be reached: {}", error_text(.0))]
    Unavailable(sqlx::Error),
    /// The server refused a login or a statement.
    #[error("the repository refused a request: {}", error_text(.0))]
    Refused(sqlx::Error),
    /// A record is not in a form that this program knows.
    #[error("a record of the repository cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    /// A later version of Tranche has migrated the repository.
    #[error("the repository has format {found}, and this version of Tranche knows up to {known}: upgrade Tranche")]
    Newer {
        /// The repository's format.
        found: usize,
        /// The latest format that this program has a migration to.
        known: usize,
    },
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // Out of resources (53), a statement past its deadline (57), a deadlock (40), or a standby after a failover.
        let is_transient = |code: &str| ["53", "57", "40", "25006"].iter().any(|class| code.starts_with(class));
        let code = error.as_database_error().and_then(|error| error.code());
        if is_connection_loss(&error) || code.is_some_and(|code| is_transient(&code)) {
            Self::Unavailable(error)
        } else {
            Self::Refused(error)
        }
    }
}

/// An error's message. To the server's, sqlx would add a line number of PostgreSQL's own source code.
pub fn error_text(error: &sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |error| error.message().to_owned())
}

/// Whether the server could not be reached or has ended the session, so that a new connection may do better.
pub fn is_connection_loss(error: &sqlx::Error) -> bool {
    match error {
        // A certificate or a login that Tranche itself refuses is invalid data.
        sqlx::Error::Io(error) => error.kind() != std::io::ErrorKind::InvalidData,
        sqlx::Error::Database(error) => error.code().is_some_and(|code| {
            let is_bad_message = code == "08P01" && error.try_downcast_ref().is_some_and(is_not_fatal);
            (code.starts_with("08") && !is_bad_message) || code.starts_with("57P") || code == "53300" || code == "25P03"
        }),
        _ => false,
    }
}

/// PgBouncer reports a lost server as a fatal protocol violation; PostgreSQL's own are plain errors.
fn is_not_fatal(error: &sqlx::postgres::PgDatabaseError) -> bool {
    error.severity() == sqlx::postgres::PgSeverity::Error && error.routine().is_some()
}
