//! Which tables a writer may read or change, and which a transaction has.

use std::collections::HashMap;

use serde::Deserialize;
use sqlx::{Row, postgres::PgRow};
use tranche_model::Result;

use crate::postgres::{Session, classify, text_literal};

/// Follows each word of a text to the tables and functions of that name, and from those to their rules, triggers, parents
/// and source. A word that only happens to be such a name costs speed, and never a result.
const REACH: &str = r#"
    with recursive reach (relation, source) as (
        select nullif($1::int8, 0)::oid, $2::text collate "C"
        union
        select next.relation, next.source collate "C" from reach, lateral (
            select named.* from (
                select distinct coalesce(word[1], lower(word[2]))::name as name
                from regexp_matches(reach.source, '"([^"]+)"|((?:[^[:space:][:punct:]]|[_$])+)', 'g') as word
            ) words, lateral (
                select oid, null from pg_class
                where relname = words.name and relkind in ('r', 'p', 'v', 'f') and oid >= 16384
                union all
                select null, concat_ws(' ', prosrc, pg_get_function_sqlbody(oid)) from pg_proc
                where proname = words.name and oid >= 16384
            ) named
            union all select inhparent, null from pg_inherits where inhrelid = reach.relation
            union all select null, pg_get_ruledef(oid) from pg_rewrite where ev_class = reach.relation
            union all select null, tgfoid::regproc::text from pg_trigger where tgrelid = reach.relation and not tgisinternal
            union all select conrelid, null from pg_constraint where confrelid = reach.relation and $2 ~* '\mdelete\M'
        ) next (relation, source)
    )
    select array(select relation::int8 from reach where relation is not null) as tables,
        exists (select from reach where source ~* '\mexecute\M') as builds_sql,
        exists (select from reach where source ~* '\m(update|delete|merge|truncate)\M') as changes_rows"#;

#[derive(Deserialize)]
struct Reach {
    tables: Vec<u32>,
    builds_sql: bool,
    changes_rows: bool,
}

async fn reach(session: &mut Session, table: Option<u32>, statement: &str) -> Result<Reach> {
    Ok(session.look_up(REACH, &[&table.unwrap_or(0).to_string(), &text_literal(statement)]).await?.remove(0))
}

/// The oids of what a table or a statement reaches, or `None` if a function on the way builds its SQL as it runs.
pub(super) async fn footprint(session: &mut Session, table: Option<u32>, statement: &str) -> Result<Option<Vec<u32>>> {
    let Reach { tables, builds_sql, .. } = reach(session, table, statement).await?;
    Ok((!builds_sql).then_some(tables))
}

/// Whether the triggers of the table with this name may update or delete rows of another.
pub(crate) async fn triggers_may_change(session: &mut Session, name: &str, other: u32) -> Result<bool> {
    let sql = "select string_agg(tgfoid::regproc::text, ' ') from pg_trigger where tgrelid = to_regclass($1) and not tgisinternal";
    let functions = sqlx::query_scalar::<_, Option<String>>(sql).bind(name).persistent(false);
    let Some(functions) = functions.fetch_one(session.connection()).await.map_err(classify)? else { return Ok(false) };
    let Reach { tables, changes_rows, .. } = reach(session, None, &functions).await?;
    Ok(tables.contains(&other) && changes_rows)
}

/// What the open transaction has done to a table.
pub(crate) struct TableUse {
    /// The oid of the table that it is a partition of in the end, or else its own.
    pub root: i64,
    /// Its qualified name now, unless it has been dropped.
    pub name: Option<String>,
    pub has_read: bool,
    pub has_changed_rows: bool,
    /// Whether its rows or its definition have been changed.
    pub has_changed: bool,
    /// Whether it has been made a partition or a child of another table.
    pub is_attached: bool,
}

/// The tables that the open transaction has used, and their partitions' parents, by oid. Its locks tell.
pub(crate) async fn tables_used(session: &mut Session) -> Result<HashMap<u32, TableUse>> {
    let locks = "select used.oid::int8, coalesce(pg_partition_root(used.oid)::oid, used.oid)::int8,
            (select format('%I.%I', nspname, relname) from pg_class c join pg_namespace n on n.oid = relnamespace
                where c.oid = used.oid),
            bool_or(mode in ('AccessShareLock', 'RowShareLock')), bool_or(mode = 'RowExclusiveLock'),
            bool_or(mode in ('RowExclusiveLock', 'AccessExclusiveLock')),
            exists (select from pg_inherits where inhrelid = used.oid and age(xmin) <= 0)
        from pg_locks, unnest(array(select relation union select pg_partition_ancestors(relation)::oid)) as used (oid)
        where pid = pg_backend_pid() and relation >= 16384
            and not exists (select from pg_class where oid = relation and relkind in ('i', 'I', 't', 'S'))
        group by used.oid";
    let entry = |row: &PgRow| {
        let (has_read, has_changed_rows, has_changed, is_attached) = (row.get(3), row.get(4), row.get(5), row.get(6));
        let used =
            TableUse { root: row.get(1), name: row.get(2), has_read, has_changed_rows, has_changed, is_attached };
        (row.get::<i64, _>(0) as u32, used)
    };
    Ok(session.run_internal(locks).await?.iter().map(entry).collect())
}
