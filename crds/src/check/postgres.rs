//! Checks the parts that read from and write to PostgreSQL.

use std::collections::BTreeSet;

use tranche_model::{Result, Scope};

use super::Location;
use crate::{ConflictAction, Lookup, PostgresReader, PostgresWriter, SqlStep, first_word, replace_placeholders};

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
    // In a script, `$1` may be the argument of a function that it creates.
    if step.args.is_empty() {
        at.statements(&step.query).map(drop)
    } else {
        statement(&step.query, &step.args, scope, at)
    }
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

/// Checks that `query` is one statement, which uses all of `args` and no others.
fn statement(query: &str, args: &[String], scope: &Scope, at: &Location<'_>) -> Result<()> {
    if at.statements(query)? > 1 {
        return Err(at.field("query").invalid("must be one statement"));
    }
    let mut used = BTreeSet::new();
    replace_placeholders(query, |number| {
        used.insert(number);
        String::new()
    });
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
