//! One row that a step has written, which stands for all of them: whatever empties the table takes it too.
//!
//! Asking for it by its place costs one page. If an update or a rewrite has moved it, it is looked for by its key, by its
//! transaction, and by its values.

use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Row, postgres::PgRow};
use tranche_model::Result;

use super::relation::Relation;
use crate::postgres::{Session, classify, quote_name};

/// Where one version of a row lies.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(in crate::postgres::writer) struct RowPlace {
    /// The oid of the table, or of its partition.
    table: u32,
    block: u32,
    offset: u32,
}

impl RowPlace {
    /// The SQL that [`Self::from_numbers`] reads.
    pub(in crate::postgres::writer) const SQL: &str =
        "array[tableoid::int8, (ctid::text::point)[0]::int8, (ctid::text::point)[1]::int8]";

    pub(in crate::postgres::writer) fn from_numbers(numbers: &[i64]) -> Self {
        Self { table: numbers[0] as u32, block: numbers[1] as u32, offset: numbers[2] as u32 }
    }

    fn condition(self) -> String {
        format!("ctid = '({},{})' and tableoid = {}", self.block, self.offset, self.table)
    }
}

/// The columns by which a row is known again.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Identity {
    pub columns: Vec<String>,
    /// Whether they are those of a unique index. The values of a key are stored, and otherwise only their digest.
    pub is_key: bool,
}

impl Identity {
    fn values(&self) -> String {
        let names = self.columns.iter().map(|name| quote_name(name));
        match self.is_key {
            true => format!("array[{}]", names.map(|name| name + "::text").collect::<Vec<_>>().join(", ")),
            false => {
                format!("array[encode(sha256(textsend(row({})::text)), 'hex')]", names.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Witness {
    place: RowPlace,
    /// The transaction that wrote this version.
    xid: u32,
    /// The table's file, which TRUNCATE replaces, as VACUUM FULL and some ALTER TABLE do.
    file_node: Option<i64>,
    /// How many deletions the server had counted in the table.
    deletions: i64,
    identity: Identity,
    values: Vec<Option<String>>,
}

/// What has become of a witness that is not at its place.
pub(super) enum Search {
    Found(Witness),
    /// The table was altered in a way that leaves nothing to know it by.
    Untraceable,
    Gone,
}

impl Witness {
    /// The row at a place, if there is one.
    pub(super) async fn at(
        session: &mut Session,
        table: &Relation,
        place: RowPlace,
        identity: &Identity,
    ) -> Result<Option<Self>> {
        Self::first(session, table, identity, &place.condition(), &[]).await
    }

    /// A query that gives null unless the row is at its place.
    pub(super) fn probe(&self, table: &Relation) -> String {
        let place = self.place.condition();
        format!("select (select 0::int8 from {} where {place} and xmin = '{}' limit 1)", table.name, self.xid)
    }

    /// Looks for the row elsewhere. With `is_replaceable`, a new row with its key or its values is as good as it.
    pub(super) async fn search(
        &self,
        session: &mut Session,
        table: &Relation,
        has_same_columns: bool,
        is_replaceable: bool,
    ) -> Result<Search> {
        let sql = format!("select pg_relation_filenode({0})::int8, pg_stat_get_tuples_deleted({0})", self.place.table);
        let now = session.run(&sql).await?.remove(0);
        let is_rewritten = now.get::<Option<i64>, _>(0) != self.file_node;
        // Only this count tells an updated row from one that was deleted and loaded again by someone else.
        let may_be_updated = !is_rewritten && (is_replaceable || now.get::<i64, _>(1) <= self.deletions);
        if !has_same_columns && (is_rewritten || may_be_updated) {
            return Ok(Search::Untraceable);
        }
        let nothing = Identity { columns: Vec::new(), is_key: false };
        let identity = if has_same_columns { &self.identity } else { &nothing };
        if may_be_updated && identity.is_key {
            let key = self.key_condition(session, table).await?;
            if let Some(found) = Self::first(session, table, identity, &key, &self.values).await? {
                return Ok(Search::Found(found));
            }
        }
        let (mut condition, mut arguments) = (format!("xmin = '{}'", self.xid), &[][..]);
        if may_be_updated && !identity.is_key {
            (condition, arguments) = (format!("{condition} or {} = array[$1]", identity.values()), &self.values);
        }
        Ok(Self::first(session, table, identity, &condition, arguments).await?.map_or(Search::Gone, Search::Found))
    }

    /// Compares in the columns' own types, so that the key's index is used.
    async fn key_condition(&self, session: &mut Session, table: &Relation) -> Result<String> {
        let sql =
            "select string_agg(format('%I = $%s::%s', attname, number, format_type(atttypid, atttypmod)), ' and ')
            from unnest($1) with ordinality as key (name, number)
            join pg_attribute on attrelid = $2::int8::oid and attname = name";
        let query = sqlx::query_scalar(sql).bind(&self.identity.columns).bind(i64::from(table.oid));
        query.persistent(false).fetch_one(session.connection()).await.map_err(classify)
    }

    async fn first(
        session: &mut Session,
        table: &Relation,
        identity: &Identity,
        condition: &str,
        arguments: &[Option<String>],
    ) -> Result<Option<Self>> {
        let sql = format!(
            "select {}, xmin::text::int8, pg_relation_filenode(tableoid)::int8, pg_stat_get_tuples_deleted(tableoid), {}
            from {} where {condition} limit 1",
            RowPlace::SQL,
            identity.values(),
            table.name
        );
        let query = arguments.iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, argument| query.bind(argument));
        let witness = |row: PgRow| Self {
            place: RowPlace::from_numbers(&row.get::<Vec<i64>, _>(0)),
            xid: row.get::<i64, _>(1) as u32,
            file_node: row.get(2),
            deletions: row.get(3),
            identity: identity.clone(),
            values: row.get(4),
        };
        Ok(query.persistent(false).fetch_optional(session.connection()).await.map_err(classify)?.map(witness))
    }
}
