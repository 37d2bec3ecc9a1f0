//! The single row of a `sql` step, as its outputs.

use sqlx::{Column, Row, ValueRef, postgres::PgRow};
use tranche_model::{Constant, Heap, Result};

use super::notes::{MAX_OUTPUT_BYTES, no_outputs, too_large};
use crate::postgres::{PgType, Session, classify, decode};

/// What a statement has returned.
#[derive(Default)]
pub(super) enum Rows {
    #[default]
    None,
    One(PgRow),
    Several,
}

impl Rows {
    pub(super) fn and(self, row: PgRow) -> Self {
        if matches!(self, Self::None) { Self::One(row) } else { Self::Several }
    }

    /// The session must have a transaction open.
    pub(super) async fn into_outputs(self, step: &str, session: &mut Session) -> Result<Constant> {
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
