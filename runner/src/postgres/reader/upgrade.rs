//! Finds the highest key for a step that version 0.1.0 has begun, which did not store it.

use tranche_crds::PostgresReader;
use tranche_model::{Fault, Reason, Result};

use super::selection::{Key, Selection};
use crate::{
    contract::StepContext,
    postgres::{Session, classify},
};

/// The name of the table, if it is one of these, and of each of the columns.
const ORIGIN: &str = "select $1::int8::oid::regclass::text, string_agg(quote_ident(attname), ', ' order by place)
    from unnest($2::int2[]) with ordinality key (number, place)
    join pg_attribute on (attrelid, attnum) = ($1::int8::oid, number)
    where $1::int8::oid in (select to_regclass(name) from unnest($3::text[]) name) having count(*) > 0";

/// The highest key now serves, unless the step adds rows to the table that the key comes from and the query reaches
/// that table's last row. The keys that were there at the start can then not be told from the step's own.
pub(super) async fn highest(
    selection: &Selection,
    session: &mut Session,
    spec: &PostgresReader,
    context: &StepContext,
) -> Result<Option<Key>> {
    let highest = selection.highest(session).await?;
    let (Some(key), Some((oid, numbers))) = (&highest, selection.key_origin()) else { return Ok(highest) };
    let query = sqlx::query_as(ORIGIN).bind(i64::from(oid)).bind(numbers).bind(tables_added_to(spec, context));
    let origin: Option<(String, String)> =
        query.persistent(false).fetch_optional(session.connection()).await.map_err(classify)?;
    match origin {
        Some((table, columns)) if !selection.has_key_above(session, &table, &columns, key).await? => {
            let cause = format!(
                "an earlier version began this step, and its query would read the rows that it has added to {table}"
            );
            Err(Fault::new(Reason::InputUnreadable, cause).with_remedy(
                "Add a condition to the query that leaves those rows out and restart, or remove them and raise `run`",
            ))
        }
        _ => Ok(highest),
    }
}

/// The tables on the reader's connection in which each of the step's items makes a new row.
fn tables_added_to<'a>(spec: &PostgresReader, context: &'a StepContext) -> Vec<&'a str> {
    let (job, step) = (&context.job, context.job.spec.all_steps().find(|step| step.name == context.step));
    let source = job.connection(spec.connection.as_deref());
    (step.iter().flat_map(|step| &step.writers).filter_map(|writer| writer.postgres.as_ref()))
        .filter(|writer| writer.on_conflict.is_none() && job.connection(writer.connection.as_deref()) == source)
        .filter_map(|writer| writer.table.as_deref())
        .collect()
}
