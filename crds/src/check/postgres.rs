//! Checks the parts that read from and write to PostgreSQL.

use tranche_model::{Result, Scope};

use super::Location;
use crate::{ConflictAction, Lookup, PostgresReader, PostgresWriter, SqlStep, first_word, placeholders};

const QUERIES: [&str; 5] = ["select", "with", "table", "values", "("];
const CHANGES: [&str; 5] = ["insert", "update", "delete", "merge", "call"];

pub(super) fn writer(writer: &PostgresWriter, scope: &Scope, at: &Location<'_>) -> Result<()> {
    at.connection(writer.connection.as_deref())?;
    for (column, expression) in &writer.columns {
        at.field("columns").field(column).expression(expression, scope)?;
    }
    if writer.on_conflict.as_ref().is_some_and(|spec| spec.action == ConflictAction::Update && spec.key.is_empty()) {
        return Err(at.field("onConflict.key").invalid("is needed to find the row to update"));
    }
    let Some(sql) = &writer.sql else { return Ok(()) };
    let at = at.field("sql");
    statement(&sql.query, &sql.args, scope, &at)?;
    if !QUERIES.iter().chain(&CHANGES).any(|word| *word == first_word(&sql.query)) {
        return Err(at.field("query").invalid("must be an INSERT, UPDATE, DELETE, MERGE, SELECT or CALL"));
    }
    Ok(())
}

pub(super) fn step(step: &SqlStep, scope: &Scope, at: &Location<'_>) -> Result<()> {
    at.connection(step.connection.as_deref())?;
    if step.is_read_only() && step.transaction == Some(false) {
        return Err(at.field("readOnly").invalid("needs a transaction, so it cannot go with `transaction: false`"));
    }
    at.statements(&step.query)?;
    // Without `args`, a `$1` may be the argument of a function that the script creates.
    if step.args.is_empty() { Ok(()) } else { arguments(&step.query, &step.args, scope, at) }
}

/// Returns the scope of its items, whose fields only the server knows.
pub(super) fn reader(reader: &PostgresReader, at: &Location<'_>) -> Result<Scope> {
    at.connection(reader.connection.as_deref())?;
    query(&reader.query, &reader.args, &at.job.scope(), at)?;
    Ok(at.job.scope().with_item())
}

/// Returns the scope of the items that it gives, which have fields that only the server knows.
pub(super) fn lookup(lookup: &Lookup, scope: &Scope, at: &Location<'_>) -> Result<Scope> {
    at.connection(lookup.connection.as_deref())?;
    query(&lookup.query, &lookup.args, scope, at)?;
    Ok(scope.with_item())
}

fn query(query: &str, args: &[String], scope: &Scope, at: &Location<'_>) -> Result<()> {
    statement(query, args, scope, at)?;
    if QUERIES.contains(&&*first_word(query)) { Ok(()) } else { Err(at.field("query").invalid("must be a SELECT")) }
}

/// Checks that `query` is one statement, and its arguments.
fn statement(query: &str, args: &[String], scope: &Scope, at: &Location<'_>) -> Result<()> {
    if at.statements(query)? > 1 {
        return Err(at.field("query").invalid("must be one statement"));
    }
    arguments(query, args, scope, at)
}

/// Checks that `query` uses all of `args` and no others.
fn arguments(query: &str, args: &[String], scope: &Scope, at: &Location<'_>) -> Result<()> {
    let used = placeholders(query);
    if let Some(number) = used.iter().find(|number| !(1..=args.len()).contains(number)) {
        return Err(at.field("args").invalid(format!("has no expression for ${number}")));
    }
    for (index, source) in args.iter().enumerate() {
        let at = at.field("args").index(index);
        at.expression(source, scope)?;
        if !used.contains(&(index + 1)) {
            return Err(at.invalid(format!("is not used: the query has no ${}", index + 1)));
        }
    }
    Ok(())
}
