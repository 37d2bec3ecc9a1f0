//! The table whose rows are replaced: what the catalog says of it, and the writer's settings in its terms.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use sqlx::{Row, postgres::PgArguments};
use tranche_model::{Bindings, Expr, Fault, Heap, Reason, Result};

use super::{Replacement, ScopeIdentity, ScopeValue, all};
use crate::postgres::{
    Session, ValueEncoder, classify, quote_name, tuple, unnamed,
    writer::{catalog::Table, guard::Guard},
};

/// SQL for the volatility of the least stable function in a stored expression: `i`, `s` or `v`.
fn volatility(tree: &str) -> String {
    format!(
        "(select coalesce(max(provolatile::text), 'i') from pg_proc where oid in (
            select id[1]::oid from regexp_matches({tree}::text, ':(?:funcid|opfuncid) ([0-9]+)', 'g') as id))"
    )
}

/// SQL for the names of a table's columns with these numbers.
pub(super) fn names(table: &str, numbers: &str) -> String {
    format!(
        "array(select attname from unnest({numbers}) with ordinality as listed (number, place)
            join pg_attribute on (attrelid, attnum) = ({table}, number) order by place)"
    )
}

/// SQL for whether a trigger may change the rows that are written to a table.
pub(super) fn changes_rows(table: &str) -> String {
    format!(
        "exists (select from pg_trigger where tgtype & 3 = 3 and tgtype & 20 <> 0
            and tgrelid in (select {table} union all select relid from pg_partition_tree({table})))"
    )
}

#[derive(Deserialize)]
pub(super) struct Catalog {
    pub columns: BTreeMap<String, ColumnFacts>,
    pub primary_key: Vec<String>,
    /// The columns of each index that keeps all of the table's rows apart.
    unique_keys: Vec<Vec<String>>,
    /// Those that give the same answer at any time.
    pub checks: Vec<Check>,
    pub has_changing_triggers: bool,
    has_rules: bool,
    /// The foreign keys that delete or change other rows when one of its rows is deleted.
    cascading_keys: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct ColumnFacts {
    /// Its type in a staging table.
    pub staged_type: String,
    /// Its own type, where that is a domain with constraints. Those may refuse the null that stands for a value which the
    /// items lack, so a staging table has the base type.
    pub domain: Option<String>,
    /// Its `collate` clause, or nothing.
    pub collation: String,
    /// Its default, unless that must be evaluated just when a row is inserted, as a sequence must.
    pub default: Option<String>,
    pub is_not_null: bool,
    /// Whether two values are equal only if they are the same.
    pub has_exact_equality: bool,
}

#[derive(Deserialize)]
pub(super) struct Check {
    pub name: String,
    pub expression: String,
    pub columns: Vec<String>,
}

/// The columns of `history`, each with `at` as a literal of its type.
pub(super) struct History {
    pub from: (String, String),
    pub to: (String, String),
}

pub(super) struct LiveTable {
    pub table: Table,
    pub catalog: Catalog,
    /// Each column of `where`, with its value as a literal unless that is null.
    pub scope: BTreeMap<String, Option<String>>,
    /// `None` if the manifest names no key.
    pub stated_key: Option<Vec<String>>,
    pub history: Option<History>,
    /// The names in the writer's `columns`.
    pub listed_columns: Vec<String>,
}

impl LiveTable {
    pub(super) async fn find(session: &mut Session, replacement: &Replacement) -> Result<Self> {
        let Replacement { table: name, spec, .. } = replacement;
        let guard = Guard::open(session, name, None, replacement.rules).await?;
        let table = Table::find(session, name).await?.ok_or_else(|| guard.missing())?;
        let catalog = Catalog::of(session, table.oid).await?;
        if !table.is_stored || catalog.has_rules {
            return Err(table
                .mismatch("is a view or a foreign table, or has rules, so its rows cannot be replaced".to_owned())
                .with_remedy("Name the table that holds the rows"));
        }
        let name_of = |name: &String, what| Ok(table.columns[table.column(name, what)?].name.clone());
        let key = spec
            .key
            .as_ref()
            .map(|key| key.iter().map(|name| name_of(name, "the entry of `key`")).collect::<Result<_>>());
        let mut scope = BTreeMap::new();
        for (name, expression) in &spec.scope {
            let value = constant(session, replacement, &table, (name, expression), "`where`").await?;
            scope.insert(name_of(name, "`where`")?, value);
        }
        let mut history = None;
        if let Some(spec) = &spec.history {
            let mut bound = async |name| {
                let at = constant(session, replacement, &table, (name, &spec.at), "`history`").await?;
                Ok::<_, Fault>((
                    name_of(name, "`history`")?,
                    at.ok_or_else(|| Fault::invalid_spec("`history.at` is null"))?,
                ))
            };
            history = Some(History { from: bound(&spec.from).await?, to: bound(&spec.to).await? });
        }
        let listed_columns = replacement.writer.columns.keys().cloned().collect();
        Ok(Self { stated_key: key.transpose()?, table, catalog, scope, history, listed_columns })
    }

    /// A condition for the rows of the scope.
    pub(super) fn in_scope(&self, prefix: &str) -> String {
        all(self.scope.iter().map(|(name, value)| match value {
            Some(value) => format!("{prefix}{} = {value}", quote_name(name)),
            None => format!("{prefix}{} is null", quote_name(name)),
        }))
    }

    /// A condition for the rows that the items replace: those of the scope, without any closed versions.
    pub(super) fn is_current(&self) -> String {
        all([self.in_scope("")].into_iter().chain(self.is_open("")))
    }

    /// With `history`, a condition for a version that is not closed.
    pub(super) fn is_open(&self, prefix: &str) -> Option<String> {
        let (name, _) = &self.history.as_ref()?.to;
        let to = format!("{prefix}{}", quote_name(name));
        Some(match &self.catalog.columns[name].default {
            Some(end) => format!("({to} is null or {to} = ({end}))"),
            None => format!("{to} is null"),
        })
    }

    pub(super) fn scope_identity(&self) -> ScopeIdentity {
        let mut values = Vec::new();
        let conditions = all(self.scope.iter().map(|(name, value)| {
            let Some(literal) = value else { return format!("{} is null", quote_name(name)) };
            let value = self.value_of(name, literal);
            let has_one_spelling = self.catalog.columns[name].has_exact_equality
                && !matches!(&*value.kind, "numeric" | "timestamp with time zone");
            if has_one_spelling {
                return format!("{} = {literal}", quote_name(name));
            }
            let condition = format!("{} is a {}", quote_name(name), value.kind);
            values.push(value);
            condition
        }));
        ScopeIdentity { text: format!("{} where {conditions}", self.table.name), values }
    }

    /// A literal, with what it takes to compare it as this column does.
    pub(super) fn value_of(&self, name: &str, literal: &str) -> ScopeValue {
        let column = self.table.columns.iter().find(|column| column.name == name).expect("the table has the column");
        let collation = self.catalog.columns[name].collation.clone();
        ScopeValue { literal: literal.to_owned(), kind: column.kind.bare_name.clone(), collation }
    }

    /// The key, if the items have its columns.
    pub(super) fn intended_key(&self) -> Vec<String> {
        let is_own = |name: &&String| !self.is_of_history(name);
        self.stated_key.clone().unwrap_or_else(|| self.catalog.primary_key.iter().filter(is_own).cloned().collect())
    }

    /// The key of items that have these columns. It is empty if they have none.
    pub(super) fn key(&self, given: &BTreeSet<String>) -> Result<Vec<String>> {
        let key = self.intended_key();
        let lacking = key.iter().find(|name| !given.contains(*name) && !self.scope.contains_key(*name));
        let problem = match lacking {
            Some(name) if self.stated_key.is_some() => format!("gets no value for `{name}`, which is in `key`"),
            None if !key.is_empty() => return Ok(key),
            _ if self.history.is_some() => "has no primary key by which `history` could know an item".to_owned(),
            _ if self.stated_key.is_none() && !self.catalog.cascading_keys.is_empty() => {
                let problem = format!(
                    "has no primary key that the items have, so all its rows would be deleted, and foreign key {} would \
                    delete or change their children",
                    self.catalog.cascading_keys.join(" and ")
                );
                return Err(self.table.mismatch(problem).with_remedy(
                    "List the columns that identify an item in `replace.key`, or set `key: []` if that is meant, and restart",
                ));
            }
            _ => return Ok(Vec::new()),
        };
        Err(self.table.mismatch(problem).with_remedy("List columns that the items have in `replace.key`, and restart"))
    }

    /// Whether an index makes sure that no two rows of the scope have the same key.
    pub(super) fn enforces(&self, key: &[String]) -> bool {
        let is_fixed = |name: &String| {
            (key.contains(name) || self.scope.contains_key(name)) && self.catalog.columns[name].is_not_null
        };
        self.catalog.unique_keys.iter().any(|unique| unique.iter().all(is_fixed))
    }

    pub(super) fn is_of_history(&self, column: &str) -> bool {
        self.history.as_ref().is_some_and(|History { from, to }| column == from.0 || column == to.0)
    }
}

impl Catalog {
    async fn of(session: &mut Session, oid: u32) -> Result<Self> {
        let index_columns = names("indrelid", "(indkey::int2[])[0:indnkeyatts - 1]");
        let sql = format!(
            "select json_build_object(
                'columns', (
                    select json_object_agg(attname, json_build_object(
                        'staged_type', coalesce(base, format_type(atttypid, atttypmod)),
                        'domain', case when base is not null then format_type(atttypid, atttypmod) end,
                        'collation', case when attcollation <> 0 then ' collate ' || attcollation::regcollation else '' end,
                        'default', case when attgenerated = '' and {} <> 'v'
                            then pg_get_expr(coalesce(adbin, typdefaultbin), attrelid) end,
                        'is_not_null', attnotnull,
                        'has_exact_equality',
                            atttypid = any('{{bool,int2,int4,int8,date,time,timestamp,timestamptz,uuid,bytea}}'::regtype[])
                            or atttypid = 'numeric'::regtype and atttypmod >= 0 or typtype = 'e'
                            or atttypid = any('{{text,varchar}}'::regtype[])
                                and (select collisdeterministic from pg_collation where oid = attcollation)))
                    from pg_attribute join pg_type t on t.oid = atttypid
                    left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
                    left join lateral (
                        with recursive chain (id, modifier, is_constrained) as (
                            select atttypid, atttypmod, false
                            union all
                            select d.typbasetype, d.typtypmod,
                                is_constrained or d.typnotnull or exists (select from pg_constraint where contypid = id)
                            from chain join pg_type d on d.oid = id and d.typtype = 'd')
                        select format_type(id, modifier) as base from chain
                        where is_constrained and (select b.typtype <> 'd' from pg_type b where b.oid = id)
                    ) bases on true
                    where attrelid = c.oid and attnum > 0 and not attisdropped),
                'primary_key', coalesce(
                    (select {index_columns} from pg_index where indrelid = c.oid and indisprimary), '{{}}'),
                'unique_keys', array(
                    select to_json({index_columns}) from pg_index
                    where indrelid = c.oid and indisunique and indisvalid and indpred is null and indexprs is null
                        and (relkind = 'p' or not relhassubclass)),
                'checks', array(
                    select json_build_object(
                        'name', conname, 'expression', pg_get_expr(conbin, conrelid), 'columns', {})
                    from pg_constraint
                    where conrelid = c.oid and contype = 'c' and convalidated and 0 < all(conkey) and {} = 'i'
                        and conbin::text not like '%SQLVALUEFUNCTION%'),
                'has_changing_triggers', {},
                'cascading_keys', array(
                    select distinct conname from pg_constraint k
                    where contype = 'f' and confdeltype not in ('a', 'r')
                        and confrelid in (select c.oid union all select relid from pg_partition_tree(c.oid))),
                'has_rules', exists (select from pg_rewrite where ev_class = c.oid))::text
            from pg_class c where c.oid = {oid}",
            volatility("coalesce(adbin, typdefaultbin)"),
            names("conrelid", "conkey"),
            volatility("conbin"),
            changes_rows("c.oid"),
        );
        from_json(session, &sql).await
    }
}

/// Reads the JSON that a query on the catalog gives.
pub(super) async fn from_json<T: serde::de::DeserializeOwned>(session: &mut Session, sql: &str) -> Result<T> {
    let rows = session.run(sql).await?;
    let json = rows.first().map_or(Ok("null"), |row| row.try_get(0)).map_err(classify)?;
    serde_json::from_str(json).map_err(|error| {
        Fault::new(Reason::SqlError, "PostgreSQL's catalog was not understood").with_detail(error.to_string())
    })
}

/// The value of an expression as a literal of a column's type, or `None` for null. The definition of a table can take
/// no argument, so the value is sent as one here, and comes back quoted by the server.
async fn constant(
    session: &mut Session,
    Replacement { scope, .. }: &Replacement,
    table: &Table,
    (column, expression): (&String, &String),
    what: &str,
) -> Result<Option<String>> {
    let kind = &table.columns[table.column(column, what)?].kind;
    let literal = async {
        let (mut heap, mut sent, mut arguments) = (Heap::default(), Vec::new(), PgArguments::default());
        let value = Expr::compile(expression, scope)?.eval(&mut heap, &Bindings::default())?;
        tuple::begin(1, &mut sent);
        ValueEncoder::new(scope.time_zone()).encode(kind, value, &heap, &mut sent)?;
        tuple::bind(&mut arguments, [kind], &sent);
        let quote = unnamed(&format!("select quote_literal({}::text)", kind.cast("$1")), arguments);
        quote
            .fetch_one(session.connection())
            .await
            .and_then(|row| row.try_get::<Option<String>, _>(0))
            .map_err(classify)
    };
    let literal = literal.await.map_err(|fault| match fault.is_of_record() {
        true => fault.with_field(column).at(what).with_reason(Reason::TargetMismatch),
        false => fault,
    })?;
    Ok(literal.map(|literal| format!("{literal}::{}", kind.bare_name)))
}
