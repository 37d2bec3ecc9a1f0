//! What a write to a table does besides storing its rows. That decides which short cuts leave the result as it is.

use serde::Deserialize;
use tranche_model::Result;

use super::{catalog::Table, conflict::Conflict};
use crate::postgres::{Session, text_array};

/// `$2` is the key of an upsert that updates, or null.
const EFFECTS: &str = r#"
    with target as (select oid, relkind from pg_class where oid = $1::int8::oid),
    parts as (select oid from target union select relid from target, pg_partition_tree(oid)),
    constraints as (select * from pg_constraint where conrelid in (table parts))
    select relkind = 'p' as is_partitioned,
        not exists (select from parts join pg_class using (oid) where relkind not in ('r', 'p'))
            and not exists (select from pg_trigger where tgrelid in (table parts) and (not tgisinternal or tgdeferrable))
            and not exists (select from constraints where confrelid in (table parts))
            and not exists (select from pg_constraint where confrelid in (table parts) and confupdtype not in ('a', 'r')
                and not array(select attname::text from pg_attribute where attrelid = confrelid and attnum = any(confkey)) <@ $2)
            and not exists (select from pg_constraint c
                join pg_depend on (classid, objid, refclassid) = ('pg_constraint'::regclass, c.oid, 'pg_proc'::regclass)
                where (conrelid in (table parts) or contypid <> 0)
                    and (select provolatile from pg_proc where oid = refobjid) <> 'i') as is_plain,
        array(select attname::text from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
            where attrelid = target.oid and attnum > 0 and not attisdropped and attgenerated = '' and (attidentity <> ''
                or regexp_replace(coalesce(pg_get_expr(adbin, adrelid), (select typdefault from pg_type where oid = atttypid)),
                    $$'[^']*'|\m(now|timezone|gen_random_uuid|uuid_generate_v4)\($$, '', 'g') ~ '[\w"]\(')) as ordered,
        array(select coalesce(attname::text, '') from constraints, unnest(conkey) number
            left join lateral (select attname from pg_attribute where (attrelid, attnum) = (conrelid, number) and convalidated
                and pg_get_constraintdef(constraints.oid) !~ 'now\(|timestamp\(|CURRENT_|LOCALTIME') named on true
            where contype = 'c') as checked,
        (select bool_and(opcdefault and collator = attcollation and collisdeterministic is not false)
            from pg_index, unnest(indkey::int2[], indclass::oid[], indcollation::oid[]) part (number, class, collator)
            join pg_opclass o on o.oid = part.class left join pg_collation k on k.oid = collator,
            lateral (select * from pg_attribute where (attrelid, attnum) = (indrelid, number)) a
            where indrelid = target.oid and indisunique and attname = any($2)) is true as is_key_plain
    from target"#;

#[derive(Default, Deserialize)]
pub(super) struct Effects {
    pub is_partitioned: bool,
    /// Whether no trigger, rule, policy, deferred constraint, self-reference or function of the user's sees its rows come.
    is_plain: bool,
    /// The columns whose defaults may depend on the order of the rows, as those from a sequence do.
    ordered: Vec<String>,
    /// The columns that checks ask about. An empty name stands for a check that a stored row need not pass today.
    checked: Vec<String>,
    /// Whether an upsert's unique indexes compare its key as `=` does, and byte by byte where it is text.
    pub is_key_plain: bool,
}

impl Effects {
    pub(super) async fn of(table: &Table, conflict: Option<&Conflict>, session: &mut Session) -> Result<Self> {
        if !table.takes_copy {
            return Ok(Self::default());
        }
        let names = |key: &[usize]| text_array(key.iter().map(|&column| table.columns[column].name.as_str()));
        let key = conflict.filter(|conflict| conflict.updates()).map(|conflict| names(&conflict.key));
        let arguments = [&table.oid.to_string(), key.as_deref().unwrap_or("null::text[]")];
        Ok(session.look_up(EFFECTS, &arguments).await?.pop().unwrap_or_default())
    }

    /// Whether nothing but the table's keys can tell in which order rows with these columns come, or how often they are
    /// tried.
    pub(super) fn ignores_order(&self, table: &Table, columns: &[usize]) -> bool {
        self.is_plain && are_among(&self.ordered, table, columns)
    }

    /// Whether a row with these columns is sure to pass the checks if a stored row has the same values.
    pub(super) fn accepts_stored_values(&self, table: &Table, columns: &[usize]) -> bool {
        are_among(&self.checked, table, columns)
    }
}

fn are_among(names: &[String], table: &Table, columns: &[usize]) -> bool {
    names.iter().all(|name| columns.iter().any(|&column| table.columns[column].name == *name))
}
