//! The staging table of one writer of one instance. It has the live table's columns, and says where each row came from.

use sqlx::Row;
use tranche_model::{Fault, FaultScope, Reason, Result};

use super::{
    Replacement, digest, list,
    live::{Check, LiveTable},
};
use crate::postgres::{Session, quote_name, target::ReplacedScopes};

/// The constraint that keeps the items within `where`.
pub(super) const SCOPE_CHECK: &str = "tranche_scope";

pub(crate) struct Staging {
    /// Quoted.
    schema: String,
    /// It needs no quotes.
    pub(super) relname: String,
    /// Qualified.
    pub(super) name: String,
    /// The table beside it that has the rows which the live table has refused.
    pub(super) refusals: String,
    pub(super) attempt: u32,
}

impl Staging {
    /// Works out its name. Only its owner can drop a table, so another role gets another one.
    pub(crate) async fn of(session: &mut Session, replacement: &Replacement) -> Result<Self> {
        let row = session
            .run_internal("select coalesce(current_schema(), 'public')::text, current_user::text")
            .await?
            .remove(0);
        let (schema, role) = (quote_name(row.get(0)), row.get::<&str, _>(1));
        let relname = replacement.prefix.clone() + &digest(&format!("{}/{role}", replacement.identity), 5);
        let (name, refusals) = (format!("{schema}.{relname}"), format!("{schema}.{relname}_r"));
        Ok(Self { schema, relname, name, refusals, attempt: replacement.attempt })
    }

    /// Makes it empty if the step `is_new`, and otherwise checks that it is as the step has left it. A step that
    /// `may_start_over` needs to notice a bad row only when it publishes.
    pub(crate) async fn prepare(
        &self,
        session: &mut Session,
        replacement: &Replacement,
        replaced: &ReplacedScopes,
        is_new: bool,
        may_start_over: bool,
    ) -> Result<()> {
        let live = LiveTable::find(session, replacement).await?;
        replaced.check(session, &live.scope_identity(), &live.table.label).await?;
        match is_new {
            true => self.create(session, &live, may_start_over).await?,
            false => self.verify(session, &live).await?,
        }
        self.copy_checks(session, &live).await
    }

    async fn create(&self, session: &mut Session, live: &LiveTable, may_start_over: bool) -> Result<()> {
        let Self { name, schema, .. } = self;
        // A subscriber would stop at the first row of a table that it does not have.
        let is_replicated =
            session.run_internal("select exists (select from pg_publication where puballtables)").await?;
        let kind = if may_start_over && is_replicated[0].get(0) { "unlogged" } else { "" };
        let mut script = format!(
            "drop table if exists {name};
            create {kind} table {name} ({}) using heap with (autovacuum_enabled = off);
            comment on table {name} is '{}';",
            definition(live),
            shape(live)
        );
        let key = live.intended_key();
        // Once rows have been refused, the index finds any number of duplicates in the one further pass.
        if !key.is_empty() && (!may_start_over || self.has_refusals(session).await?) {
            script += &format!("create unique index {}_k on {name} ({})", self.relname, list("", &key));
        }
        session.run(&script).await.map(drop).map_err(|fault| match fault.sqlstate.as_deref() {
            Some("42501" | "3F000") => fault
                .at("creating a staging table")
                .with_remedy(format!("Have an administrator run: grant usage, create on schema {schema} to THE_ROLE")),
            _ => fault,
        })
    }

    /// Fails with `TargetChanged` unless it is there, and was made for the table and the settings as they are now.
    pub(super) async fn verify(&self, session: &mut Session, live: &LiveTable) -> Result<()> {
        let comment = format!("select obj_description(oid, 'pg_class') from pg_class where {}", self.is_named(""));
        match session.run_internal(&comment).await?.first().map(|row| row.get::<Option<&str>, _>(0)) {
            None => Err(lost(live, "is gone")),
            Some(comment) if comment != Some(&shape(live)) => {
                Err(lost(live, "was made for other columns, or another `where` or `key`"))
            }
            Some(_) => Ok(()),
        }
    }

    /// Gives it those of the live table's checks, as they are now, that judge a staged row as they will the live one.
    async fn copy_checks(&self, session: &mut Session, live: &LiveTable) -> Result<()> {
        let old = format!(
            "select conname::text from pg_constraint where contype = 'c' and conname <> '{SCOPE_CHECK}'
                and conrelid = (select oid from pg_class where {})",
            self.is_named("")
        );
        let old = session.run_internal(&old).await?;
        let drops = old.iter().map(|row| format!("drop constraint {}", quote_name(row.get(0))));
        // A column that the items lack is null here, or has its default, while an updated row keeps its value.
        let has_default =
            |name: &String| live.catalog.columns[name].default.is_some() && !live.scope.contains_key(name);
        let applies = |check: &&Check| {
            !live.catalog.has_changing_triggers
                && (check.columns.len() == 1 || !check.columns.iter().any(has_default))
                && !check.columns.iter().any(|name| live.is_of_history(name))
        };
        let additions = live.catalog.checks.iter().filter(applies).map(|Check { name, expression, columns }| {
            let (name, columns) = (quote_name(name), list("", columns));
            format!("add constraint {name} check (num_nulls({columns}) > 0 or ({expression})) not valid")
        });
        // The cast fails with the domain's own error.
        let domains = live.catalog.columns.iter().enumerate().filter_map(|(index, (name, facts))| {
            let (name, domain) = (quote_name(name), facts.domain.as_ref()?);
            let check = format!("num_nulls({name}) > 0 or num_nulls({name}::{domain}) = 0");
            Some(format!("add constraint tranche_domain_{index} check ({check}) not valid"))
        });
        let script: String = drops
            .chain(additions)
            .chain(domains)
            .map(|change| format!("alter table {} {change};", self.name))
            .collect();
        if script.is_empty() { Ok(()) } else { session.run(&script).await.map(drop) }
    }

    pub(crate) async fn drop(&self, session: &mut Session) -> Result<()> {
        session.run(&format!("drop table if exists {}, {}", self.name, self.refusals)).await.map(drop)
    }

    pub(super) async fn has_refusals(&self, session: &mut Session) -> Result<bool> {
        Ok(!session.run_internal(&format!("select from pg_class where {}", self.is_named("_r"))).await?.is_empty())
    }

    /// The qualified name of a table that lasts only while the step publishes.
    pub(super) fn scratch_table(&self) -> String {
        format!("{}_d", self.name)
    }

    /// A condition for its row of `pg_class`, or that of a table beside it.
    fn is_named(&self, suffix: &str) -> String {
        format!(
            "relname = '{}{suffix}' and relnamespace = to_regnamespace(quote_ident(current_schema()))",
            self.relname
        )
    }

    /// Puts the live table's name in the place of its own.
    pub(super) fn disguise(&self, message: &str, live: &LiveTable) -> String {
        let Self { relname, .. } = self;
        let message =
            message.replace(&format!(", constraint {relname}_k"), "").replace(&format!(" \"{relname}_k\""), "");
        message.replace(relname, &live.table.label)
    }
}

/// Its columns, in the live table's order, and its check of the scope.
fn definition(live: &LiveTable) -> String {
    let column = |name: &String| {
        let facts = &live.catalog.columns[name];
        let default = live.scope.get(name).unwrap_or(&facts.default);
        format!(
            "{} {}{} default ({})",
            quote_name(name),
            facts.staged_type,
            facts.collation,
            default.as_deref().unwrap_or("null")
        )
    };
    let mut parts: Vec<_> = live.table.columns.iter().map(|it| column(&it.name)).collect();
    parts.push("tranche_ordinal int8, tranche_origin bytea".to_owned());
    if !live.scope.is_empty() {
        parts.push(format!("constraint {SCOPE_CHECK} check (({}) is true)", live.in_scope("")));
    }
    parts.join(", ")
}

/// A digest of all that its rows depend on.
fn shape(live: &LiveTable) -> String {
    digest(&format!("{}/{:?}/{:?}", definition(live), live.intended_key(), live.listed_columns), 16)
}

pub(super) fn lost(live: &LiveTable, how: &str) -> Fault {
    Fault::new(Reason::TargetChanged, format!("the staging table for table {} {how}", live.table.label))
        .with_scope(FaultScope::Step)
        .with_remedy("That table is untouched. Restart; or if the step has other writers, remove what they wrote and raise `run`")
}
