//! What the server says of a table.

use std::sync::Arc;

use serde::Deserialize;
use tranche_model::{Fault, Reason, Result, Schema, suggest};

use crate::postgres::{PgType, Session, text_literal};

/// A table, a view or a foreign table.
#[derive(Clone)]
pub(super) struct Table {
    pub oid: u32,
    /// Qualified and quoted by the server.
    pub name: String,
    /// As the search path lets a user write it.
    pub label: String,
    /// Whether it holds rows itself or in its partitions.
    pub is_stored: bool,
    /// Whether COPY does to it what INSERT does.
    pub takes_copy: bool,
    pub may_select: bool,
    pub columns: Vec<Column>,
    /// What [`fingerprint`] gave as the columns were read.
    pub fingerprint: String,
    names: Arc<Schema>,
}

#[derive(Clone)]
pub(super) struct Column {
    pub name: String,
    pub kind: PgType,
    /// Whether a null is sure to be refused. It is not where a trigger or a rule may put something in its place.
    pub refuses_null: bool,
    pub has_default: bool,
    /// Whether only the server may give it a value.
    pub is_generated: bool,
    /// Whether to write null is the same as to leave it out.
    pub defaults_to_null: bool,
}

/// What the catalog has of one column, and of its table.
#[derive(Deserialize)]
struct CatalogRow {
    oid: u32,
    name: String,
    label: String,
    is_stored: bool,
    is_plain: bool,
    may_select: bool,
    fingerprint: String,
    attname: String,
    atttypid: u32,
    atttypmod: i32,
    refuses_null: bool,
    has_default: bool,
    is_generated: bool,
    may_insert: bool,
}

/// SQL for a text that changes whenever the columns of a table do.
pub(super) fn fingerprint(oid: &str) -> String {
    format!(
        "(select coalesce(string_agg(concat_ws(' ', attname, atttypid, atttypmod), ',' order by attnum), '')
        from pg_attribute where attrelid = {oid} and attnum > 0 and not attisdropped)"
    )
}

impl Table {
    /// Finds a table by its name as SQL writes it.
    pub(super) async fn find(session: &mut Session, name: &str) -> Result<Option<Self>> {
        let sql = format!(
            "select c.oid::int8, format('%I.%I', nspname, relname) as name, c.oid::regclass::text as label,
                relkind in ('r', 'p') as is_stored,
                not relhasrules and not row_security_active(c.oid) as is_plain,
                has_table_privilege(c.oid, 'select') as may_select, {} as fingerprint,
                attname::text, atttypid::int8, atttypmod,
                attnotnull and not relhasrules and not exists (
                    select from pg_trigger where tgtype & 7 = 7
                    and tgrelid in (select c.oid union all select relid from pg_partition_tree(c.oid))
                ) as refuses_null,
                atthasdef or attidentity <> '' or typdefault is not null as has_default,
                attgenerated <> '' or attidentity = 'a' as is_generated,
                has_column_privilege(c.oid, attnum, 'insert') as may_insert
            from pg_class c join pg_namespace n on n.oid = relnamespace
            join pg_attribute on attrelid = c.oid and attnum > 0 and not attisdropped
            join pg_type t on t.oid = atttypid
            where c.oid = to_regclass($1) order by attnum",
            fingerprint("to_regclass($1)")
        );
        let rows = session.look_up::<CatalogRow>(&sql, &[&text_literal(name)]).await;
        let rows = rows.map_err(|fault| fault.at(format!("table {name}")))?;
        let Some(table) = rows.first() else { return Ok(None) };
        let types: Vec<_> = rows.iter().map(|row| (row.atttypid, row.atttypmod)).collect();
        let column = |(row, kind): (&CatalogRow, PgType)| Column {
            name: row.attname.clone(),
            kind,
            refuses_null: row.refuses_null,
            has_default: row.has_default,
            is_generated: row.is_generated,
            defaults_to_null: table.is_stored && !row.has_default && row.may_insert,
        };
        let columns: Vec<_> = rows.iter().zip(PgType::describe(session, &types).await?).map(column).collect();
        Ok(Some(Self {
            oid: table.oid,
            name: table.name.clone(),
            label: table.label.clone(),
            is_stored: table.is_stored,
            takes_copy: table.is_stored && table.is_plain,
            may_select: table.may_select,
            fingerprint: table.fingerprint.clone(),
            names: Schema::new(None, columns.iter().map(|column| &column.name)),
            columns,
        }))
    }

    /// The index of the column that a name means. `what` says where the name comes from.
    pub(super) fn column(&self, name: &str, what: &str) -> Result<usize> {
        self.names.slot(name).ok_or_else(|| {
            let closest = suggest(name, self.columns.iter().map(|column| column.name.as_str()));
            self.mismatch(format!("has no column for {what} `{name}`{closest}"))
        })
    }

    pub(super) fn mismatch(&self, problem: String) -> Fault {
        Fault::new(Reason::TargetMismatch, format!("table {} {problem}", self.label))
    }
}
