//! What a guard needs to know of its table. It is much less than a writer does, and quicker to look up.

use serde::Deserialize;
use tranche_model::{ErrorClass, Result};

use crate::postgres::{Session, text_literal};

#[derive(Deserialize)]
pub(super) struct Relation {
    pub oid: u32,
    /// Qualified and quoted by the server.
    pub name: String,
    /// The same as an SQL string.
    pub literal: String,
    /// As the search path lets a user write it.
    pub label: String,
    /// Whether it holds rows itself or in its partitions, at places that a query can name.
    pub is_stored: bool,
    /// Whether other tables inherit from it without being its partitions.
    has_children: bool,
    pub may_select: bool,
    /// Whether it has triggers of the user's.
    pub has_triggers: bool,
    /// Whether a row may refer to a later one of the same statement.
    pub refers_to_itself: bool,
    pub primary_key: Vec<String>,
}

impl Relation {
    /// Finds a table by its name as SQL writes it.
    pub(super) async fn find(session: &mut Session, name: &str) -> Result<Option<Self>> {
        let sql = "select c.oid::int8, format('%I.%I', nspname, relname) as name,
                quote_literal(format('%I.%I', nspname, relname)) as literal, c.oid::regclass::text as label,
                relkind in ('r', 'p') as is_stored, relkind = 'r' and relhassubclass as has_children,
                has_table_privilege(c.oid, 'select') as may_select,
                exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal) as has_triggers,
                exists (select from pg_constraint where conrelid = c.oid and confrelid = c.oid) as refers_to_itself,
                array(select attname::text from pg_index join pg_attribute on attrelid = c.oid and attnum = any((indkey::int2[])[0:indnkeyatts - 1])
                    where indrelid = c.oid and indisprimary) as primary_key
            from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = to_regclass($1)";
        let found = session.look_up(sql, &[&text_literal(name)]).await;
        let Some(mut table): Option<Self> = found.map_err(|fault| fault.at(format!("table {name}")))?.pop() else {
            return Ok(None);
        };
        if table.has_children && table.may_select {
            table.is_stored = table.tells_places(session).await?;
        }
        Ok(Some(table))
    }

    /// A child that an extension stores, such as a compressed chunk of TimescaleDB, refuses the system columns.
    async fn tells_places(&self, session: &mut Session) -> Result<bool> {
        let probe = format!("savepoint places; select xmin from {} where ctid = '(0,1)'; release places", self.name);
        match session.run(&probe).await {
            Ok(_) => Ok(true),
            Err(fault) if fault.is_within(&ErrorClass::TRANSIENT) => Err(fault),
            Err(_) => session.run("rollback to places; release places").await.map(|_| false),
        }
    }

    /// Whether a row can be looked for at its place.
    pub(super) fn shows_places(&self) -> bool {
        self.may_select && self.is_stored
    }

    /// A query for the block of some row, or null if there is none to be seen. It looks from `block` on first, since to
    /// look from the start each time would cross every dead row again.
    pub(super) fn any_row(&self, block: u32) -> String {
        let first = |filter: &str| format!("(select (ctid::text::point)[0]::int8 from {} {filter} limit 1)", self.name);
        match (self.may_select, self.is_stored) {
            (true, true) => format!("select coalesce({}, {})", first(&format!("where ctid >= '({block},0)'")), first("")),
            (true, false) => format!("select (select 0::int8 from {} limit 1)", self.name),
            // A role that may not read the table can still tell that it was truncated.
            (false, _) => format!(
                "select max(0::int8) from (select {0}::regclass union select relid from pg_partition_tree({0})) as part (oid)
                where pg_relation_size(oid) > 0",
                self.literal
            ),
        }
    }
}
