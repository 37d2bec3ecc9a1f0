//! The foreign keys of the tables that a step replaces.

use serde::Deserialize;
use tranche_model::{Fault, Result};

use super::{
    all,
    diff::Diff,
    list,
    live::{changes_rows, from_json, names},
};
use crate::postgres::{Session, quote_name};

#[derive(Deserialize)]
pub(super) struct ForeignKey {
    pub name: String,
    /// The index of its table among the step's.
    #[serde(skip)]
    pub child: usize,
    pub columns: Vec<String>,
    parent_oid: u32,
    parent: String,
    parent_columns: Vec<String>,
    /// Whether it deletes or changes a child when its parent goes.
    pub has_action: bool,
    /// Whether it holds for all rows, and the parents can be read as they will be checked. A `period` is not
    /// checked by equality.
    is_predictable: bool,
}

impl ForeignKey {
    pub(super) async fn all_of(session: &mut Session, diffs: &[Diff<'_>]) -> Result<Vec<Self>> {
        let mut keys = Vec::new();
        for (child, diff) in diffs.iter().enumerate() {
            let sql = format!(
                "select coalesce(json_agg(json_build_object(
                    'name', conname, 'columns', {}, 'parent_oid', confrelid::int8, 'parent', confrelid::regclass::text,
                    'parent_columns', {}, 'has_action', confdeltype not in ('a', 'r') or confupdtype not in ('a', 'r'),
                    'is_predictable', convalidated and (to_jsonb(c) ->> 'conperiod')::bool is not true
                        and has_table_privilege(confrelid, 'select')
                        and not row_security_active(confrelid) and not {}) order by conname), '[]')::text
                from pg_constraint c where conrelid = {} and contype = 'f' and not exists (
                    select from pg_constraint whole where (whole.oid, whole.conrelid) = (c.conparentid, c.conrelid))",
                names("conrelid", "conkey"),
                names("confrelid", "confkey"),
                changes_rows("conrelid"),
                diff.live.table.oid
            );
            keys.extend(from_json::<Vec<Self>>(session, &sql).await?.into_iter().map(|key| Self { child, ..key }));
        }
        Ok(keys)
    }

    /// The step's writers of its parent table.
    fn parents<'a>(&self, diffs: &'a [Diff<'a>]) -> impl Iterator<Item = &'a Diff<'a>> {
        diffs.iter().filter(|diff| diff.live.table.oid == self.parent_oid)
    }

    /// Whether replacing its parents may silently remove or change staged children.
    pub(super) fn may_cascade(&self, diffs: &[Diff<'_>]) -> bool {
        self.has_action && self.parents(diffs).any(|parent| parent.changes.deleted + parent.changes.updated > 0)
    }

    /// A condition for the staged rows `s` that will have no parent, if that can be known beforehand.
    pub(super) fn is_orphan(&self, diffs: &[Diff<'_>]) -> Option<String> {
        let has = |diff: &Diff<'_>, columns: &[String]| columns.iter().all(|name| diff.columns.contains(name));
        let is_known = |parent: &Diff<'_>| {
            parent.new_rows == 0 || has(parent, &self.parent_columns) && !parent.live.catalog.has_changing_triggers
        };
        if !self.is_predictable || !has(&diffs[self.child], &self.columns) || !self.parents(diffs).all(is_known) {
            return None;
        }
        let replaced = self.parents(diffs).filter(|parent| parent.live.history.is_none());
        let stays = all(replaced.map(|parent| format!("({}) is not true", parent.live.in_scope(""))));
        let keys = list("", &self.parent_columns);
        let staged: String =
            self.parents(diffs).map(|it| format!(" union all select {keys} from {}", it.staging.name)).collect();
        let pairs = self.parent_columns.iter().zip(&self.columns);
        Some(format!(
            "num_nulls({}) = 0 and not exists (select from (select {keys} from {} where {stays}{staged}) p where {})",
            list("s.", &self.columns),
            self.parent,
            all(pairs.map(|(parent, child)| format!("p.{} = s.{}", quote_name(parent), quote_name(child))))
        ))
    }

    /// Whether this is its refusal of a row that no order of writing would have given a parent.
    pub(super) fn surely_refuses(&self, fault: &Fault, diffs: &[Diff<'_>]) -> bool {
        self.parents(diffs).next().is_none() && fault.message.contains(&format!(", constraint {},", self.name))
    }
}

/// The indexes of the tables, parents first. Tables that refer to each other keep the manifest's order.
pub(super) fn parents_first(diffs: &[Diff<'_>], keys: &[ForeignKey]) -> Vec<usize> {
    let (mut left, mut order): (Vec<_>, _) = ((0..diffs.len()).collect(), Vec::new());
    while !left.is_empty() {
        let waits = |&child: &usize| {
            let is_left = |oid| left.iter().any(|&other| other != child && diffs[other].live.table.oid == oid);
            keys.iter().any(|key| key.child == child && is_left(key.parent_oid))
        };
        let next = left.iter().position(|table| !waits(table)).unwrap_or(0);
        order.push(left.remove(next));
    }
    order
}
