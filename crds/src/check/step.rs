//! Checks a step, following its items from the reader to the writers.

use tranche_model::{Result, Template};

use super::{Location, processor, reader, writer};
use crate::{SKIP_ITEM_FIELDS, Step};

pub(super) fn check(step: &Step, at: &Location<'_>) -> Result<()> {
    if let Some(sql) = &step.sql {
        super::postgres::step(sql, &at.job.scope(), &at.field("sql"))?;
    }
    let Some(reader) = &step.reader else { return Ok(()) };

    let mut scope = reader::check(reader, &at.field("reader"))?;
    for (index, processor) in step.processors.iter().enumerate() {
        scope = processor::check(processor, scope, &at.field("processors").index(index))?;
    }
    for (index, writer) in step.writers.iter().enumerate() {
        writer::check(writer, &scope, &at.field("writers").index(index))?;
    }
    for (name, total) in &step.totals {
        at.field("totals").field(name).expression(total, &scope)?;
    }
    let of_items = scope;
    let scope = at.job.scope().with_totals(step.totals.keys().map(String::as_str));
    for (index, assertion) in step.assert.iter().enumerate() {
        let at = at.field("assert").index(index);
        at.field("rule").expression(&assertion.rule, &scope)?;
        if let Some(message) = &assertion.message {
            Template::compile_message(message, &scope).map_err(|fault| fault.at(at.field("message").path))?;
        }
    }
    let scope = at.job.scope().with_item().with_fields(SKIP_ITEM_FIELDS);
    for (index, writer) in step.skip.iter().flat_map(|skip| &skip.writers).enumerate() {
        writer::check(writer, &scope, &at.field("skip.writers").index(index))?;
    }
    super::replace::check(step, at)?;
    super::file_writer::check_files(step, [&of_items, &scope], at)?;

    if let Some(settings) = &step.partition {
        super::partition::check(step, settings, &at.field("partition"))?;
    }

    let mut targets = step.target_connections().map(|named| at.job.connection(named));
    match targets.next() {
        Some(first) if targets.any(|other| other != first) => {
            Err(at.field("writers").invalid("share one transaction, so they must all use the same connection"))
        }
        _ => Ok(()),
    }
}
