//! `onConflict`: its clause, and the unique index that its key needs.

use std::{
    collections::HashSet,
    hash::{BuildHasherDefault, DefaultHasher, Hash, Hasher},
};

use serde::Deserialize;
use tranche_crds::{ConflictAction, OnConflict};
use tranche_model::{ErrorClass, Fault, Result};

use super::{catalog::Table, insert::column_list};
use crate::postgres::{Session, quote_name, text_array, tuple};

/// The condition under which a row is in the unique indexes on exactly these columns, unless one of them has all rows.
const PARTIAL_INDEXES: &str = "
    select case when bool_and(indpred is not null) then string_agg('(' || pg_get_expr(indpred, indrelid) || ')', ' and ') end
        as condition
    from pg_index, lateral (
        select array_agg(attname::text) from unnest((indkey::int2[])[:indnkeyatts - 1]) number
        join pg_attribute on (attrelid, attnum) = (indrelid, number)) list (names)
    where indrelid = $1::int8::oid and indisunique and indisvalid and indexprs is null and names @> $2 and names <@ $2";

#[derive(Deserialize)]
struct PartialIndexes {
    condition: Option<String>,
}

pub(super) struct Conflict {
    /// The indexes of the key's columns.
    pub key: Vec<usize>,
    action: ConflictAction,
    /// The condition of the key's index, if that is partial.
    pub condition: Option<String>,
}

impl Conflict {
    pub(super) async fn new(spec: &OnConflict, table: &Table, session: &mut Session) -> Result<Self> {
        let key: Vec<_> = spec.key.iter().map(|name| table.column(name, "the key")).collect::<Result<_>>()?;
        let names = text_array(key.iter().map(|&column| table.columns[column].name.as_str()));
        let PartialIndexes { condition } =
            session.look_up(PARTIAL_INDEXES, &[&table.oid.to_string(), &names]).await?.remove(0);
        Ok(Self { key, action: spec.action, condition })
    }

    pub(super) fn updates(&self) -> bool {
        self.action == ConflictAction::Update
    }

    /// For rows that have these columns.
    pub(super) fn key_hasher(&self, columns: &[usize]) -> KeyHasher {
        let count = columns.iter().rposition(|column| self.key.contains(column)).map_or(0, |last| last + 1);
        KeyHasher(columns[..count].iter().map(|column| self.key.contains(column)).collect())
    }

    pub(super) fn clause(&self, table: &Table, columns: &[usize]) -> String {
        let changed = columns.iter().filter(|column| self.updates() && !self.key.contains(column));
        let assignments: Vec<_> =
            changed.map(|&column| format!("{0} = excluded.{0}", quote_name(&table.columns[column].name))).collect();
        let condition = self.condition.as_ref().map(|condition| format!("where {condition}")).unwrap_or_default();
        let target = format!("on conflict {} {condition}", column_list(table, &self.key));
        match assignments.is_empty() {
            true => format!("{target} do nothing"),
            false => format!("{target} do update set {}", assignments.join(", ")),
        }
    }

    /// Names the index that is needed, if that is why the server has refused the clause.
    pub(super) fn explain(&self, table: &Table, fault: Fault) -> Fault {
        let key = column_list(table, &self.key);
        let says = |words: &str| fault.detail.as_ref().is_some_and(|detail| detail.contains(words));
        match fault.sqlstate.as_deref() {
            Some("42P10") if !self.key.is_empty() => {
                let name = if table.is_stored { &table.label } else { "THE_TABLE_BEHIND_IT" };
                table
                    .mismatch(format!("has no unique index on exactly the columns of `onConflict.key`, {key}"))
                    .with_remedy(format!(
                        "Correct the key, or have the table's owner run: create unique index on {name} {key}"
                    ))
            }
            Some("55000") if says("ON CONFLICT") => table
                .mismatch("has a deferrable unique constraint, which `onConflict` cannot use".to_owned())
                .with_remedy(
                    "Make it NOT DEFERRABLE, or give `onConflict` the key of another unique index, and restart",
                ),
            _ => fault,
        }
    }
}

/// What [`KeyHasher`] has given for some rows.
pub(super) type KeyHashes = HashSet<u64, BuildHasherDefault<AlreadyHashed>>;

/// Keeps a set from hashing a hash again.
#[derive(Default)]
pub(super) struct AlreadyHashed(u64);

impl Hasher for AlreadyHashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = u64::from_ne_bytes(bytes.try_into().expect("only a hash is written"));
    }
}

/// For each field of a row up to the last of its key, whether it is part of the key.
pub(super) struct KeyHasher(Vec<bool>);

impl KeyHasher {
    /// A hash of a row's key, if it has one that can conflict. It ignores spaces at the end, as `char(n)` does.
    pub(super) fn hash(&self, row: &[u8]) -> Option<u64> {
        let mut hasher = DefaultHasher::new();
        for (_, field) in self.0.iter().zip(tuple::fields(row)).filter(|(is_key, _)| **is_key) {
            let field = field?;
            field[..field.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)].hash(&mut hasher);
        }
        (!self.0.is_empty()).then(|| hasher.finish())
    }
}

/// The fault of a row that a partial index leaves out. It would be added again each time that it is loaded.
pub(super) fn outside_index() -> Fault {
    Fault::record(
        ErrorClass::DATA,
        "the row is outside the partial unique index on `onConflict.key`, so it can match no other",
    )
    .with_remedy("Send such rows to another writer with `if`, or create a unique index without a WHERE, and restart")
}
