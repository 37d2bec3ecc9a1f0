//! The one place where an error of PostgreSQL gets its class, its reason and words that quote no data.

use sqlx::postgres::PgDatabaseError;
use tranche_model::{ErrorClass, Fault, Reason};
use tranche_repository::is_connection_loss;

const INVALID_TEXT: &str = "22P02";

/// Turns an error of sqlx into a fault. The server's own words, which may quote values, go to its `detail`.
pub fn classify(error: sqlx::Error) -> Fault {
    let server = error.as_database_error().and_then(|error| error.try_downcast_ref::<PgDatabaseError>());
    let fault = match server {
        Some(server) => from_server(server),
        None if matches!(error, sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Configuration(_)) => {
            Fault::new(Reason::ConnectionFailed, error.to_string())
        }
        None => Fault::new(Reason::SqlError, "PostgreSQL's answer was not understood").with_detail(error.to_string()),
    };
    // A server that dies in the middle of a COPY can leave sqlx out of step with it.
    if is_connection_loss(&error) || matches!(error, sqlx::Error::Protocol(_)) {
        return fault.with_reason(Reason::ConnectionFailed).with_class(ErrorClass::CONNECTION);
    }
    fault
}

fn from_server(error: &PgDatabaseError) -> Fault {
    let code = error.code();
    let is_bad_value = is_from_a_type_parser(error);
    let (class, cause) = meaning(if is_bad_value { INVALID_TEXT } else { code });
    let mut message = if !is_bad_value && quotes_no_data(error) { error.message() } else { cause }.to_owned();
    // A trigger that raises an error chooses these names itself, so they could be anything.
    let is_raised = error.routine() == Some("exec_stmt_raise");
    let objects = [("constraint", error.constraint()), ("table", error.table()), ("type", error.data_type())];
    for (kind, name) in objects.into_iter().filter(|_| !is_raised) {
        message.extend(name.map(|name| format!(", {kind} {name}")));
    }
    let words = [Some(error.message()), error.detail(), error.hint()].into_iter().flatten().collect::<Vec<_>>();
    let reason = match &code[..2] {
        _ if is_bad_value => Reason::BadRecord,
        "28" | "3D" => Reason::ConnectionFailed,
        "08" | "0A" | "25" | "2D" | "3B" | "3F" | "42" | "53" | "58" | "F0" | "XX" => Reason::SqlError,
        "55" if code != "55P03" && !is_raised => Reason::SqlError,
        _ => Reason::BadRecord,
    };
    let fault = Fault::new(reason, format!("{message}, SQLSTATE {code}"))
        .with_class(class)
        .with_sqlstate(code)
        .with_detail(words.join("\n"))
        .with_suspect_row(error.r#where().and_then(copy_row));
    match error.column() {
        Some(column) if !is_raised => fault.with_field(column),
        _ => fault,
    }
}

/// The fault for a broken constraint that the server caught and reported itself.
pub(crate) fn violation(code: &str, constraint: &str, table: &str) -> Fault {
    let (class, cause) = meaning(code);
    Fault::record(class, format!("{cause}, constraint {constraint}, table {table}, SQLSTATE {code}"))
        .with_sqlstate(code)
}

fn meaning(code: &str) -> (ErrorClass, &'static str) {
    match code {
        "23502" => (ErrorClass::NOT_NULL, "a required value is null"),
        "23503" => (ErrorClass::FOREIGN_KEY, "a foreign key has no match"),
        "23505" => (ErrorClass::UNIQUE, "the key is already there"),
        "23514" => (ErrorClass::CHECK, "a check does not hold"),
        _ if code.starts_with("23") || code == "44000" => (ErrorClass::CONSTRAINT, "a constraint does not hold"),
        "22012" => (ErrorClass::DATA, "division by zero"),
        _ if code.starts_with("22") => (ErrorClass::DATA, "a value is not valid for its type"),
        "40P01" => (ErrorClass::DEADLOCK, "deadlock with another client"),
        "40001" => (ErrorClass::SERIALIZATION, "conflict with another transaction"),
        "55P03" => (ErrorClass::LOCK, "a lock was not granted in time"),
        "57014" => (ErrorClass::TIMEOUT, "the statement timed out or was cancelled"),
        "25P04" => (ErrorClass::TIMEOUT, "the transaction timed out"),
        "53100" => (ErrorClass::sqlstate(code), "the server's disk is full"),
        "42501" => (ErrorClass::sqlstate(code), "permission denied"),
        _ if code.starts_with("P0") => (ErrorClass::sqlstate(code), "a function or trigger raised an error"),
        _ => (ErrorClass::sqlstate(code), "PostgreSQL refused the statement"),
    }
}

/// Whether a type has refused the text of a value. Some, such as `hstore`, `tsquery` and `jsonpath`, report that as a
/// syntax error or an internal one, and only the source file that raised it tells it from an error in the SQL. A bad
/// constant in the SQL itself has a position.
fn is_from_a_type_parser(error: &PgDatabaseError) -> bool {
    const PARSERS: [&str; 8] =
        ["hstore_io", "tsquery", "tsvector_parser", "jsonpath_", "ltree_io", "ltxtquery_io", "_int_bool", "lwgeom_pg"];
    matches!(error.code(), "42601" | "XX000" | "0A000")
        && error.position().is_none()
        && error.file().is_some_and(|file| PARSERS.iter().any(|parser| file.starts_with(parser)))
}

/// Errors about the statement's own text, the login or the server's state name objects and never values, unless they
/// come from inside a function, which may have built its SQL from data.
fn quotes_no_data(error: &PgDatabaseError) -> bool {
    let code = error.code();
    let is_about_text = code.starts_with("42") && (error.position().is_some() || matches!(code, "42501" | "42P07"));
    let is_about_server = ["08", "25", "28", "3D", "53", "57P"].iter().any(|class| code.starts_with(class));
    error.r#where().is_none() && (is_about_text || is_about_server)
}

/// Reads the row's index from a context such as `COPY trades, line 7, column price`.
fn copy_row(context: &str) -> Option<usize> {
    let (_, rest) = context.lines().find(|line| line.starts_with("COPY "))?.split_once(", line ")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse::<usize>().ok()?.checked_sub(1)
}
