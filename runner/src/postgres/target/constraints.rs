//! The constraints for which it matters where a chunk ends: deferred ones, and foreign keys within one table.
//!
//! An atomic step leaves deferred constraints to its end, where an error names no record. So it then works out which
//! checks find that error early without failing a good record, and runs again with those.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use sqlx::{Row, postgres::PgRow};
use tranche_model::{ErrorClass, Fault, Result};

use crate::postgres::{Session, classify, violation};

/// The deferred constraints on the tables that the open transaction has written to.
const DEFERRED: &str = "
    with written as (
        select relation from pg_locks where pid = pg_backend_pid() and locktype = 'relation' and mode = 'RowExclusiveLock'
    )
    select conname::text as name, format('%s.%I', connamespace::regnamespace, conname) as qualified_name,
        contype = 'f' as is_foreign_key, conrelid::regclass::text as child, confrelid::regclass::text as parent,
        exists (select from written where relation = confrelid
            or relation in (select relid from pg_partition_tree(nullif(confrelid, 0)))) as is_parent_written,
        has_table_privilege(conrelid, 'select') and has_table_privilege(confrelid, 'select')
            and not row_security_active(confrelid) as is_readable,
        own, other, definitions
    from pg_constraint c, lateral (
        select string_agg(format('child.%I', a.attname), ', '), string_agg(format('parent.%I', b.attname), ', '),
            string_agg(format('%I %s', a.attname, format_type(a.atttypid, a.atttypmod)), ', ')
        from unnest(conkey, confkey) pair (own, other)
        join pg_attribute a on (a.attrelid, a.attnum) = (conrelid, pair.own)
        join pg_attribute b on (b.attrelid, b.attnum) = (confrelid, pair.other)) lists (own, other, definitions)
    where condeferred and conrelid in (table written)
        and not exists (select from pg_constraint whole where (whole.oid, whole.conrelid) = (c.conparentid, c.conrelid))";

/// How many keys without a parent one run of the step collects for each constraint.
const MOST_ORPHANS: usize = 10_000;

/// What an atomic step's earlier runs have shown must be checked after each write. Clones share it.
#[derive(Clone, Default)]
pub(super) struct EarlyChecks(Arc<Mutex<BTreeSet<Check>>>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Check {
    /// A constraint, by its qualified name.
    Constraint(String),
    /// A query for rows with a foreign key that is known never to get its parent.
    Orphans { query: String, constraint: String, table: String },
}

impl EarlyChecks {
    fn checks(&self) -> MutexGuard<'_, BTreeSet<Check>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub(super) struct Constraints {
    has_deferrable: bool,
    /// The names of the foreign keys that refer to their own table.
    self_references: Vec<String>,
    /// `None` unless the step is atomic.
    early: Option<EarlyChecks>,
}

impl Constraints {
    /// A query for the row that [`Self::learn`] takes.
    pub(super) const SURVEY: &str = "select exists (select from pg_constraint where condeferrable),
        array_to_json(array(select conname from pg_constraint where contype = 'f' and conrelid = confrelid))::text";

    pub(super) fn new(early: EarlyChecks) -> Self {
        Self { has_deferrable: false, self_references: Vec::new(), early: Some(early) }
    }

    pub(super) fn learn(&mut self, row: &PgRow, is_atomic: bool) -> Result<()> {
        self.self_references = serde_json::from_str(row.try_get(1).map_err(classify)?).unwrap_or_default();
        self.has_deferrable = row.try_get(0).map_err(classify)?;
        self.early.take_if(|_| !is_atomic);
        Ok(())
    }

    /// Fails if the last write has broken a deferred constraint that is checked now, and otherwise runs `then`.
    pub(super) async fn check_write(&self, session: &mut Session, then: &str) -> Result<()> {
        let check = |names: &str| format!("set constraints {names} immediate; set constraints {names} deferred;");
        let mut script = if self.has_deferrable && self.early.is_none() { check("all") } else { String::new() };
        for early in self.early.as_ref().map(|early| early.checks().clone()).unwrap_or_default() {
            match early {
                Check::Constraint(name) => script += &check(&name),
                Check::Orphans { query, constraint, table } => {
                    if let Some(row) = session.run(&query).await?.pop() {
                        let key: &str = row.try_get(0).map_err(classify)?;
                        return Err(
                            violation("23503", &constraint, &table).with_detail(format!("no row has the key {key}"))
                        );
                    }
                }
            }
        }
        script += then;
        if script.is_empty() { Ok(()) } else { session.run(&script).await.map(drop) }
    }

    /// Checks what an atomic step has left to its end. A fault is `Ok` if it has added to the step's [`EarlyChecks`].
    pub(super) async fn check_end(&self, session: &mut Session) -> Result<Option<Fault>> {
        let Some(early) = self.early.as_ref().filter(|_| self.has_deferrable) else { return Ok(None) };
        let script = "savepoint ending; set constraints all immediate; set constraints all deferred; release ending";
        let Err(fault) = session.run(script).await else { return Ok(None) };
        let known = early.checks().len();
        if fault.is_of_record() && !fault.is_within(&ErrorClass::TRANSIENT) {
            session.run_internal("rollback to ending").await?;
            let found = checks_for(&fault, session).await.map_err(Fault::of_no_record)?;
            early.checks().extend(found);
        }
        let fault = fault.of_no_record().at("checking deferred constraints");
        if early.checks().len() > known { Ok(Some(fault)) } else { Err(fault) }
    }

    /// Adds the remedy to the fault of a row whose parent may come later in the input.
    pub(super) fn explain(&self, fault: Fault) -> Fault {
        let is_named = |name: &String| fault.message.contains(&format!(", constraint {name},"));
        let is_early = |name: &String| {
            let is_it = |check: &Check| matches!(check, Check::Orphans { constraint, .. } if constraint == name);
            self.early.as_ref().is_some_and(|early| early.checks().iter().any(is_it))
        };
        match self.self_references.iter().find(|name| fault.is_within(&ErrorClass::FOREIGN_KEY) && is_named(name)) {
            Some(name) if !is_early(name) => fault.with_remedy(
                "The key refers to its own table, so the row may come before its parent. Put parents first, or make \
                the constraint DEFERRABLE INITIALLY DEFERRED and set `atomic: true` on the step, and restart",
            ),
            _ => fault,
        }
    }
}

/// The checks that would have met this fault of the open transaction at the record that caused it.
async fn checks_for(fault: &Fault, session: &mut Session) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for row in session.run_internal(DEFERRED).await? {
        let text = |column| row.try_get::<&str, _>(column).map_err(classify);
        let holds = |column| row.try_get::<Option<bool>, _>(column).map(|flag| flag == Some(true)).map_err(classify);
        if holds("is_foreign_key")? != fault.is_within(&ErrorClass::FOREIGN_KEY) {
            continue;
        }
        if !holds("is_parent_written")? {
            checks.push(Check::Constraint(text("qualified_name")?.to_owned()));
        } else if holds("is_readable")? {
            let (child, parent, own, other) = (text("child")?, text("parent")?, text("own")?, text("other")?);
            // A row that is older than the transaction is no fault of the step's.
            let orphans = format!(
                "from {child} child where ({own}) is not null and age(child.xmin) <= 0
                and not exists (select from {parent} parent where ({other}) = ({own}))"
            );
            let list = format!(
                "select json_agg(k.*)::text from (select distinct {own} {orphans} order by {own} limit {MOST_ORPHANS}) k"
            );
            let Some(keys) = session.run(&list).await?[0].try_get::<Option<String>, _>(0).map_err(classify)? else {
                continue;
            };
            let query = format!(
                "select row({own})::text {orphans} and ({own}) in (
                    select * from json_to_recordset(convert_from(decode('{}', 'hex'), 'UTF8')::json) as k ({})) limit 1",
                hex::encode(keys),
                text("definitions")?
            );
            checks.push(Check::Orphans { query, constraint: text("name")?.to_owned(), table: child.to_owned() });
        }
    }
    Ok(checks)
}
