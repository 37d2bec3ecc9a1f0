//! Which tables a writer may read or change, and which a transaction has.

use std::collections::HashMap;

use sqlx::Row;
use tranche_model::Result;

use crate::postgres::{Session, classify};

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
    select array(select relation::int8 from reach where relation is not null),
        exists (select from reach where source ~* '\mexecute\M')"#;

/// The oids of what a table or a statement reaches, or `None` if a function on the way builds its SQL as it runs.
pub(super) async fn footprint(session: &mut Session, table: Option<u32>, statement: &str) -> Result<Option<Vec<u32>>> {
    let query = sqlx::query(REACH).bind(i64::from(table.unwrap_or(0))).bind(statement).persistent(false);
    let row = query.fetch_one(session.connection()).await.map_err(classify)?;
    let tables = row.get::<Vec<i64>, _>(0).into_iter().map(|oid| oid as u32).collect();
    Ok((!row.get::<bool, _>(1)).then_some(tables))
}

/// What the open transaction has done to a table.
pub(crate) struct TableUse {
    pub has_read: bool,
    pub has_changed: bool,
}

/// The tables that the open transaction has used, and their partitions' parents, by oid. Its locks tell.
pub(crate) async fn tables_used(session: &mut Session) -> Result<HashMap<u32, TableUse>> {
    let locks = "select used.oid::int8, bool_or(mode in ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock')),
            bool_or(mode in ('RowExclusiveLock', 'AccessExclusiveLock'))
        from pg_locks, unnest(array(select relation union select pg_partition_ancestors(relation)::oid)) as used (oid)
        where pid = pg_backend_pid() and relation >= 16384 group by used.oid";
    let rows = session.run_internal(locks).await?;
    Ok(rows
        .iter()
        .map(|row| (row.get::<i64, _>(0) as u32, TableUse { has_read: row.get(1), has_changed: row.get(2) }))
        .collect())
}
