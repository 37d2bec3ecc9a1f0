//! The `postgres` writer.

mod catalog;
mod conflict;
mod copy;
mod effects;
mod footprint;
mod guard;
mod insert;
mod layout;
mod precheck;
pub(crate) mod replace;
mod rows;
mod statement;
mod table;
mod upsert;

use std::ops::Range;

use tranche_crds::PostgresWriter;
use tranche_model::{Fault, Result, Scope};

pub(crate) use self::{
    footprint::{tables_used, triggers_may_change},
    guard::{Guard, Rules},
};
use self::{statement::StatementWriter, table::TableWriter};
use crate::contract::{AnyWriter, Encoded, StepContext};

/// The most that is bound to one statement. Arguments are copied on their way, as the rows of a COPY are not.
const PART_BYTES: usize = 1 << 20;

const OPENED_FIRST: &str = "a writer is opened first";

pub(crate) fn build(spec: &PostgresWriter, scope: &Scope, context: &StepContext) -> Result<AnyWriter> {
    match (&spec.table, &spec.sql) {
        (Some(_), _) if spec.replace.is_some() => Ok(replace::StagingWriter::new(spec, scope, context).into()),
        (Some(table), _) => Ok(TableWriter::new(table, spec, Rules::of(spec, context.spec()), scope).into()),
        (_, Some(sql)) => Ok(StatementWriter::new(sql, scope).into()),
        _ => Err(Fault::invalid_spec("a postgres writer needs `table` or `sql`")),
    }
}

/// The first rows of a range that one statement can take: at least one, and none from the first that `ends` it.
fn first_part(rows: &Encoded, range: Range<usize>, mut ends: impl FnMut(&[u8]) -> bool) -> Range<usize> {
    let is_past = |&row: &usize| {
        (ends(rows.bytes(row..row + 1)) || rows.bytes(range.start..row + 1).len() > PART_BYTES) && row > range.start
    };
    range.start..range.clone().find(is_past).unwrap_or(range.end)
}

fn tuples(rows: &Encoded, range: Range<usize>) -> impl ExactSizeIterator<Item = &[u8]> {
    range.map(|row| rows.bytes(row..row + 1))
}

/// The field that an expression passes on as it is.
fn plain_field(expression: &str) -> Option<&str> {
    let name = expression.trim().strip_prefix("item.")?;
    name.chars().all(|character| character.is_alphanumeric() || character == '_').then_some(name)
}
