//! Notices a table that was re-created, emptied or altered under a load.

use serde::{Deserialize, Serialize};
use sqlx::Row;
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::catalog::{Table, fingerprint};
use crate::database::{Session, classify};

const UNDEFINED_TABLE: &str = "42P01";

/// What the checkpoint remembers of the table.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State {
    oid: u32,
    has_written: bool,
    /// Whether it was seen to have rows after a write. A trigger, a rule or a policy can keep them out of sight.
    has_shown_rows: bool,
}

#[derive(Default)]
pub(super) struct Guard {
    state: State,
    /// Whether it showed rows after a write of the chunk in hand.
    shows_rows: bool,
    /// The block where a row was last seen. To look from the start each time would cross every dead row again.
    block: u32,
}

impl Guard {
    pub(super) fn new(state: State) -> Self {
        Self { state, ..Self::default() }
    }

    /// The fault for a table that is not there.
    pub(super) fn missing(&self, name: &str) -> Fault {
        if self.state.has_written {
            return changed(name, "dropped");
        }
        Fault::new(Reason::TargetMismatch, format!("table {name} does not exist"))
            .with_remedy("Create it, or correct `table`. As in SQL, a name with capitals or spaces needs double quotes")
    }

    /// Checks the table in one round trip, which also locks it against being changed until the transaction ends.
    pub(super) async fn verify(&mut self, session: &mut Session, table: &Table) -> Result<()> {
        let oid = format!("{}::regclass::oid", table.literal);
        let script = format!("{}; select {oid}::int8, {}", self.probe(table), fingerprint(&oid));
        let rows = session.run(&script).await.map_err(|fault| match fault.sqlstate.as_deref() {
            Some(UNDEFINED_TABLE) => self.missing(&table.label),
            _ => fault,
        })?;
        let block: Option<i64> = rows[0].try_get(0).map_err(classify)?;
        let (oid, columns) = (rows[1].get::<i64, _>(0) as u32, rows[1].get::<&str, _>(1));
        if self.state.has_written && oid != self.state.oid {
            return Err(changed(&table.label, "re-created"));
        }
        if self.state.has_shown_rows && (table.may_select || table.is_stored) && block.is_none() {
            return Err(changed(&table.label, "emptied"));
        }
        if oid != table.oid || columns != table.fingerprint {
            // The rows in hand were encoded for the old columns. A retry opens the writer afresh.
            return Err(table.mismatch("was altered while it was loaded".to_owned()).with_class(ErrorClass::TRANSIENT));
        }
        (self.block, self.shows_rows) = (block.unwrap_or(0) as u32, false);
        Ok(())
    }

    /// Looks for the rows that were just written, until some have been seen.
    pub(super) async fn after_write(&mut self, session: &mut Session, table: &Table) -> Result<()> {
        if !self.state.has_shown_rows {
            let rows = session.run(&self.probe(table)).await?;
            self.shows_rows = rows[0].try_get::<Option<i64>, _>(0).map_err(classify)?.is_some();
        }
        Ok(())
    }

    pub(super) fn checkpoint(&mut self, table: &Table, has_written: bool) -> State {
        self.state.oid = table.oid;
        self.state.has_written |= has_written;
        self.state.has_shown_rows |= has_written && self.shows_rows;
        self.state
    }

    /// A query for the block of some row, or null if there is none to be seen.
    fn probe(&self, table: &Table) -> String {
        let first =
            |filter: &str| format!("(select (ctid::text::point)[0]::int8 from {} {filter} limit 1)", table.name);
        match (table.may_select, table.is_stored) {
            (true, true) => {
                format!("select coalesce({}, {})", first(&format!("where ctid >= '({},0)'", self.block)), first(""))
            }
            (true, false) => format!("select (select 0::int8 from {} limit 1)", table.name),
            // A role that may not read the table can still tell that it was truncated.
            (false, _) => format!(
                "select max(0::int8) from (select {0}::regclass union select relid from pg_partition_tree({0})) as part (oid)
                where pg_relation_size(oid) > 0",
                table.literal
            ),
        }
    }
}

fn changed(table: &str, how: &str) -> Fault {
    Fault::new(Reason::TargetChanged, format!("table {table} was {how} after this step had committed rows to it"))
        .with_remedy("Raise `run` (or pass --again) to load from the beginning")
}
