//! The statements of a `sql` step, and their last row as its outputs.

use futures::TryStreamExt;
use sqlx::{
    Column, Row, ValueRef,
    postgres::{PgArguments, PgRow},
};
use tranche_crds::{SqlStep, placeholders, replace_placeholders, split_script};
use tranche_model::{Constant, Fault, Heap, Result, Scope};

use super::{Arguments, PgType, Session, Statement, classify, decode, unnamed};
use crate::engine::outputs::{MAX_OUTPUT_BYTES, no_outputs, too_large};

/// Gets a session ready for statements outside a transaction. A pooler carries only these settings from one to the next.
pub(crate) async fn prepare_without_transaction(session: &mut Session, scope: &Scope) -> Result<()> {
    let zone = scope.time_zone().iana_name().unwrap_or("UTC");
    session.run_internal(&format!("set timezone = '{zone}'; set standard_conforming_strings = on")).await.map(drop)
}

/// Returns the rows of the last statement.
pub(crate) async fn run(spec: &SqlStep, scope: &Scope, session: &mut Session) -> Result<Rows> {
    let statements = split_script(&spec.query).map_err(Fault::invalid_spec)?;
    let (arguments, mut rows) = (Arguments::compile(&spec.args, scope)?, Rows::None);
    for (index, statement) in statements.iter().enumerate() {
        rows = session.watchdog().guard(execute(session, statement, spec, &arguments)).await.map_err(|fault| {
            let fault = match fault.sqlstate.as_deref() {
                Some("25001" | "2D000") => fault.with_remedy("Set `transaction: false`, and restart"),
                Some("25006") if spec.is_read_only() => fault.with_remedy("Take `readOnly` out, and restart"),
                _ => fault.of_no_record(),
            };
            if statements.len() > 1 { fault.at(format!("statement {}", index + 1)) } else { fault }
        })?;
    }
    Ok(rows)
}

async fn execute(session: &mut Session, text: &str, spec: &SqlStep, arguments: &Arguments) -> Result<Rows> {
    let numbers = if spec.args.is_empty() { Vec::new() } else { placeholders(text) };
    let query = match describe(session, text, &numbers, spec).await? {
        Some(statement) => unnamed(&statement.text(), arguments.only(&numbers).bind(&statement)?),
        None => unnamed(text, PgArguments::default()),
    };
    query.fetch(session.connection()).try_fold(Rows::None, async |rows, row| Ok(rows.and(row))).await.map_err(classify)
}

/// Describes a statement whose placeholders have these numbers, unless it takes no arguments. They are numbered anew
/// from 1, since the server refuses a gap, whose type it cannot infer.
async fn describe(session: &mut Session, text: &str, numbers: &[usize], spec: &SqlStep) -> Result<Option<Statement>> {
    if numbers.is_empty() {
        return Ok(None);
    }
    let text = replace_placeholders(text, |number| format!("${}", numbers.partition_point(|&own| own <= number)));
    let needs_transaction = spec.transaction == Some(false);
    if needs_transaction {
        session.begin().await?;
    }
    let statement = Statement::describe(session, &text).await?;
    if needs_transaction {
        session.rollback().await?;
    }
    // In a statement that creates a function, a `$1` is that function's own.
    Ok(Some(statement).filter(|statement| !statement.parameters.is_empty()))
}

/// What a statement has returned.
#[derive(Default)]
pub(crate) enum Rows {
    #[default]
    None,
    One(PgRow),
    Several,
}

impl Rows {
    pub(crate) fn and(self, row: PgRow) -> Self {
        if matches!(self, Self::None) { Self::One(row) } else { Self::Several }
    }

    /// The session must have a transaction open.
    pub(crate) async fn into_outputs(self, step: &str, session: &mut Session) -> Result<Constant> {
        let row = match self {
            Self::None => return Ok(Constant::Null),
            Self::Several => return Ok(no_outputs(step, "its last statement returned more than one row")),
            Self::One(row) => row,
        };
        let columns = row.columns();
        let oids: Vec<_> = columns.iter().map(|column| (column.type_info().oid().map_or(0, |oid| oid.0), -1)).collect();
        let (mut outputs, mut heap, mut size) = (Vec::new(), Heap::default(), 0);
        for (column, kind) in columns.iter().zip(PgType::describe(session, &oids).await?) {
            let (name, value) = (column.name(), row.try_get_raw(column.ordinal()).map_err(classify)?);
            let bytes = value.as_bytes().unwrap_or_default();
            size += name.len() + bytes.len();
            if size > MAX_OUTPUT_BYTES {
                return Ok(too_large(step));
            }
            let refuse = |cause| Constant::Refused(format!("output `{name}` of step {step} {cause}"));
            let decoded = kind.is_decodable().then(|| decode(&kind, bytes, &mut heap).ok()).flatten();
            let output = match decoded {
                _ if columns.iter().filter(|other| other.name() == name).count() > 1 => refuse("names several columns"),
                _ if value.is_null() => Constant::Null,
                Some(value) => Constant::of(value, &heap),
                None => refuse("has a type that expressions lack: cast it to text"),
            };
            outputs.push((name, output));
        }
        Ok(outputs.into_iter().collect())
    }
}

/// Whether the open transaction has changed anything.
pub(crate) async fn has_written(session: &mut Session) -> Result<bool> {
    let rows = session.run_internal("select where pg_current_xact_id_if_assigned() is not null").await?;
    Ok(!rows.is_empty())
}
