//! Checks the writers that replace rows.

use tranche_model::{Result, fold_name};

use super::Location;
use crate::{PostgresWriter, Replace, Step};

pub(super) fn check(step: &Step, at: &Location<'_>) -> Result<()> {
    let skip_writers = step.skip.iter().flat_map(|skip| &skip.writers);
    if let Some(index) = skip_writers.into_iter().position(|writer| writer.replace().is_some()) {
        return Err(at.field("skip.writers").index(index).field("postgres.replace").invalid("cannot take skips"));
    }
    for (index, writer) in step.writers.iter().enumerate() {
        let (Some(postgres), Some(replace)) = (&writer.postgres, writer.replace()) else { continue };
        let at = at.field("writers").index(index).field("postgres.replace");
        settings(postgres, replace, &at)?;
        let others = step.all_writers().filter(|other| !std::ptr::eq(*other, writer));
        let is_in_the_way = |other: &PostgresWriter| {
            other.table == postgres.table && other.replace.as_ref().is_none_or(|it| it.scope == replace.scope)
        };
        if others.filter_map(|other| other.postgres.as_ref()).any(is_in_the_way) {
            return Err(at.invalid("would remove the rows of another writer of this table; give each its own `where`"));
        }
    }
    Ok(())
}

fn settings(writer: &PostgresWriter, replace: &Replace, at: &Location<'_>) -> Result<()> {
    if writer.on_conflict.is_some() {
        return Err(at.invalid("cannot be combined with `onConflict`; its own `key` finds the rows to update"));
    }
    // These are the same for all items, so they see none.
    let scope = at.job.scope();
    for (column, expression) in &replace.scope {
        at.field("where").field(column).expression(expression, &scope)?;
    }
    let Some(history) = &replace.history else { return Ok(()) };
    at.field("history.at").expression(&history.at, &scope)?;
    if replace.key.as_ref().is_some_and(Vec::is_empty) {
        return Err(at.field("key").invalid("is needed to find the versions of a row"));
    }
    let (from, to) = (fold_name(&history.from), fold_name(&history.to));
    let mut others = replace.key.iter().flatten().chain(replace.scope.keys()).chain(writer.columns.keys());
    if from == to || others.any(|name| [&from, &to].contains(&&fold_name(name))) {
        return Err(at.field("history").invalid("needs two columns that are not in `key`, `where` or `columns`"));
    }
    Ok(())
}
