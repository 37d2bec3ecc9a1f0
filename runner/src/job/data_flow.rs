//! What the manifest tells of how a step may use the tables that earlier steps have loaded.

use tranche_crds::{SqlStep, Step, first_word};

use super::loaded::LoadedTable;
use crate::contract::StepContext;

/// Whether a step may read what another has loaded.
pub(super) fn may_pass_rows_on(step: &Step) -> bool {
    let has_own_code = step.reader.as_ref().is_some_and(|reader| reader.exec.is_some() || reader.custom.is_some())
        || step.processors.iter().any(|processor| processor.exec.is_some() || processor.custom.is_some())
        || step.all_writers().any(|writer| writer.exec.is_some() || writer.custom.is_some());
    has_own_code || step.command.is_some() || (statements(step).next().is_some() && !only_reads(step))
}

fn only_reads(step: &Step) -> bool {
    step.sql.as_ref().is_some_and(SqlStep::is_read_only)
}

/// Whether a step may do harm if the rows before it are gone.
pub(super) fn builds_on_rows(step: &Step) -> bool {
    may_pass_rows_on(step) || only_reads(step) || step.move_files.is_some()
}

fn statements(step: &Step) -> impl Iterator<Item = &str> {
    let reader = step.reader.iter().flat_map(|reader| &reader.postgres).map(|reader| &reader.query);
    let lookups = step.processors.iter().flat_map(|processor| &processor.lookup).map(|lookup| &lookup.query);
    let queries = step.sql.iter().map(|sql| &sql.query).chain(reader).chain(lookups);
    queries.map(String::as_str).chain(step.all_writers().filter_map(|writer| writer.statement()))
}

/// Whether a step may remove a table's rows in transactions that commit before the step is done.
pub(super) fn may_drain(step: &Step, table: &LoadedTable<'_>) -> bool {
    let unwrapped = step.sql.iter().filter(|sql| sql.transaction == Some(false)).map(|sql| sql.query.as_str());
    let mut statements = unwrapped.chain(step.all_writers().filter_map(|writer| writer.statement()));
    statements.any(|sql| table.is_named_in(sql) || matches!(&*first_word(sql), "call" | "select" | "do"))
}

pub(super) fn connection<'a>(step: &'a Step, context: &'a StepContext) -> Option<&'a str> {
    context.job.connection(step.target_connections().next().flatten())
}

/// Whether the locks of a step's one transaction will tell if it has read a table of this earlier step.
pub(super) fn shows_its_reads(step: &Step, earlier: &Step, context: &StepContext) -> bool {
    step.sql.as_ref().is_some_and(|sql| sql.transaction != Some(false) && !sql.is_read_only())
        && connection(step, context) == connection(earlier, context)
}

/// Whether a step whose locks cannot be seen is likely to read a table.
pub(super) fn may_read(step: &Step, table: &LoadedTable<'_>) -> bool {
    may_drain(step, table) || statements(step).any(|sql| table.is_named_in(sql))
}
