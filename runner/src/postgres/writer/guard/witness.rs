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
    /// SQL for the types that its columns have now, in a query whose `$1` is their names.
    fn types(table: &Relation) -> String {
        format!(
            "array(select format_type(atttypid, atttypmod) from unnest($1::text[]) with ordinality as own (name, number)
                join pg_attribute on attrelid = {} and attname = name order by number)",
            table.oid
        )
    }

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
    /// How many deletions and updates the server had counted in the table.
    deletions: i64,
    updates: i64,
    identity: Identity,
    /// The types of the identity's columns, and its values.
    types: Vec<String>,
    values: Vec<Option<String>>,
}

/// What has become of a witness that is not at its place.
pub(super) enum Search {
    Found(Witness),
    /// It was updated, or its table altered, in a way that leaves nothing to know it by.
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

    /// Looks for the row elsewhere. So many `deletions` in the table, or more, may have taken all of the step's rows.
    pub(super) async fn search(
        &self,
        session: &mut Session,
        table: &Relation,
        is_altered: bool,
        deletions: u64,
    ) -> Result<Search> {
        let sql = format!(
            "select pg_relation_filenode({0})::int8, pg_stat_get_tuples_deleted({0}), pg_stat_get_tuples_updated({0}), {1}",
            self.place.table,
            Identity::types(table)
        );
        let query = sqlx::query(AssertSqlSafe(sql)).bind(&self.identity.columns).persistent(false);
        let now = query.fetch_one(session.connection()).await.map_err(classify)?;
        let (is_rewritten, types) = (now.get::<Option<i64>, _>(0) != self.file_node, now.get::<Vec<String>, _>(3));
        // Only the server's counts tell an updated row from one that was deleted and loaded again by someone else.
        let is_undeleted = ((now.get::<i64, _>(1) - self.deletions).max(0) as u64) < deletions;
        let may_have_moved = if is_rewritten { is_altered } else { is_undeleted };
        let is_updated = !is_rewritten && is_undeleted && now.get::<i64, _>(2) > self.updates;

        // A key is compared in its new types. A digest of other values is of no use after a change of theirs.
        let is_known = if self.identity.is_key { types.len() == self.types.len() } else { types == self.types };
        let unknown = Identity { columns: Vec::new(), is_key: false };
        let identity = if is_known { &self.identity } else { &unknown };
        let (by_xid, by_identity) = (format!("xmin = '{}'", self.xid), self.condition(&types));
        let mut searches = vec![(by_xid, &[][..])];
        if may_have_moved && is_known {
            searches.insert(0, (by_identity, &self.values));
        }
        for (condition, arguments) in searches {
            if let Some(found) = Self::first(session, table, identity, &condition, arguments).await? {
                return Ok(Search::Found(found));
            }
        }
        Ok(if is_updated || may_have_moved && !is_known { Search::Untraceable } else { Search::Gone })
    }

    /// A condition on its identity, whose values are the arguments from `$2` on. A key's can use the key's index.
    fn condition(&self, types: &[String]) -> String {
        if !self.identity.is_key {
            return format!("{} = array[$2]", self.identity.values());
        }
        let columns = self.identity.columns.iter().zip(types).zip(2..);
        let comparisons = columns.map(|((name, kind), number)| format!("{} = ${number}::{kind}", quote_name(name)));
        comparisons.collect::<Vec<_>>().join(" and ")
    }

    async fn first(
        session: &mut Session,
        table: &Relation,
        identity: &Identity,
        condition: &str,
        arguments: &[Option<String>],
    ) -> Result<Option<Self>> {
        let sql = format!(
            "select {}, xmin::text::int8, pg_relation_filenode(tableoid)::int8, pg_stat_get_tuples_deleted(tableoid),
                pg_stat_get_tuples_updated(tableoid), {}, {}
            from {} where {condition} limit 1",
            RowPlace::SQL,
            Identity::types(table),
            identity.values(),
            table.name
        );
        let query = arguments
            .iter()
            .fold(sqlx::query(AssertSqlSafe(sql)).bind(&identity.columns), |query, argument| query.bind(argument));
        let witness = |row: PgRow| Self {
            place: RowPlace::from_numbers(&row.get::<Vec<i64>, _>(0)),
            xid: row.get::<i64, _>(1) as u32,
            file_node: row.get(2),
            deletions: row.get(3),
            updates: row.get(4),
            identity: identity.clone(),
            types: row.get(5),
            values: row.get(6),
        };
        Ok(query.persistent(false).fetch_optional(session.connection()).await.map_err(classify)?.map(witness))
    }
}
