//! Notices that a table has lost the rows which a step has committed to it.
//!
//! The guard keeps track of one of those rows. Where it can have none, as in a view or for a role that may not read the
//! table, it checks that the table has not been truncated and has some row.

mod relation;
mod witness;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::{Row, postgres::PgRow};
use tranche_crds::{PostgresWriter, Step};
use tranche_model::{ErrorClass, Fault, Reason, Result};

pub(super) use self::witness::RowPlace;
use self::{
    relation::Relation,
    witness::{Identity, Search, Witness},
};
use super::catalog::{Table, fingerprint};
use crate::postgres::{Session, UNDEFINED_TABLE, classify};

/// What the checkpoint remembers of the table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    oid: u32,
    has_written: bool,
    /// Whether it was seen to have rows after a write. A trigger, a rule or a policy can keep them out of sight.
    has_shown_rows: bool,
    /// How many records it has rows of.
    #[serde(default)]
    records: u64,
    storage: Option<Storage>,
    witness: Option<Witness>,
}

/// A new file with the same columns is the mark of a TRUNCATE.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Storage {
    file_node: Option<i64>,
    /// A checksum of the columns' names and types.
    columns: u32,
}

/// Who may change the step's rows.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    allows_removal: bool,
    is_upsert: bool,
    /// Whether the step has other writers that could delete from the table.
    has_statements: bool,
    has_partitions: bool,
}

impl Rules {
    pub(crate) fn of(spec: &PostgresWriter, step: &Step) -> Self {
        Self {
            allows_removal: spec.allow_removal == Some(true),
            is_upsert: spec.on_conflict.is_some(),
            has_statements: step.all_writers().any(|writer| writer.statement().is_some() || writer.custom.is_some()),
            has_partitions: step.partition.is_some(),
        }
    }

    /// One partition cannot tell another's deletions from a stranger's, so it looks for no row.
    fn expects_rows(self) -> bool {
        !(self.allows_removal || self.has_statements && self.has_partitions)
    }
}

pub(crate) struct Guard {
    table: Relation,
    rules: Rules,
    state: State,
    /// A row that was written in the open transaction, and may have been rolled back since.
    candidate: Option<(RowPlace, Identity)>,
    is_witness_committed: bool,
    /// The block where a row was last seen.
    block: u32,
}

/// The table as one query found it.
struct Sighting {
    /// Whether it has the witness, or without one, any row.
    has_row: bool,
    oid: u32,
    fingerprint: String,
    storage: Storage,
}

impl Guard {
    /// `state` is the writer's, from the checkpoint.
    pub(crate) async fn open(session: &mut Session, name: &str, state: Option<&Value>, rules: Rules) -> Result<Self> {
        let state = state.map(State::deserialize).transpose();
        let state = state.map_err(|_| Fault::new(Reason::TargetChanged, "the writer's state cannot be read"))?;
        let mut state = state.unwrap_or_default();
        if rules.allows_removal {
            state = State::default();
        }
        let table = Relation::find(session, name).await?.ok_or_else(|| missing(&state, name))?;
        state.witness.take_if(|_| !table.shows_places());
        Ok(Self { table, rules, state, candidate: None, is_witness_committed: true, block: 0 })
    }

    /// The table's oid and its qualified name.
    pub(crate) fn table(&self) -> (u32, &str) {
        (self.table.oid, &self.table.name)
    }

    /// How well it can tell a loss: 0 if it has no rows to lose, 1 without a witness, and 2 with one.
    pub(crate) fn strength(&self) -> u8 {
        u8::from(self.state.has_written) + u8::from(self.state.witness.is_some())
    }

    /// Forgets what a dump does not keep, which leaves only that the table must have rows.
    pub(crate) fn expect_restored_table(&mut self) {
        (self.state.oid, self.state.storage, self.state.witness) = (self.table.oid, None, None);
    }

    /// A guard that expects only that the table has some row, if it has one now. A later instance may rightly replace
    /// the very rows that a step has published.
    pub(super) async fn of_any_row(session: &mut Session, name: &str, rules: Rules, records: u64) -> Result<Self> {
        let mut guard = Self::open(session, name, None, rules).await?;
        guard.before_commit(session, records as usize).await?;
        guard.expect_restored_table();
        Ok(guard)
    }

    pub(crate) fn state(&self) -> Value {
        serde_json::to_value(&self.state).expect("the state serializes")
    }

    /// Fails with `TargetChanged` if the step's rows are gone. That usually takes one round trip, or shares that of the
    /// transaction's beginning, and locks the table against being changed until the transaction ends.
    pub(crate) async fn verify(&mut self, session: &mut Session) -> Result<()> {
        self.check(session).await.map(drop)
    }

    /// As [`Self::verify`], and the table must have the columns that rows are encoded for.
    pub(super) async fn verify_for_writing(&mut self, session: &mut Session, table: &Table) -> Result<()> {
        let now = self.check(session).await?;
        if now.oid != table.oid || now.fingerprint != table.fingerprint {
            // A retry opens the writer afresh.
            return Err(table.mismatch("was altered while it was loaded".to_owned()).with_class(ErrorClass::TRANSIENT));
        }
        Ok(())
    }

    async fn check(&mut self, session: &mut Session) -> Result<Sighting> {
        let probed = session.take_probed(&self.probe()).map(|rows| self.sighting(&rows)).transpose()?;
        let mut now = match probed.filter(|then| then.has_row) {
            Some(then) => then,
            None => self.look(session).await?,
        };
        let has_same_columns = self.state.storage.is_none_or(|before| before.columns == now.storage.columns);
        if self.state.has_written && now.oid != self.state.oid {
            return Err(self.changed("re-created"));
        }
        if let Some(witness) = self.state.witness.as_ref().filter(|_| !now.has_row) {
            // To an upsert, a new row with the same key is as good as its own.
            let deletions = if self.rules.is_upsert { u64::MAX } else { self.state.records };
            self.state.witness = match witness.search(session, &self.table, !has_same_columns, deletions).await? {
                Search::Found(moved) => Some(moved),
                Search::Untraceable => None,
                Search::Gone => return Err(self.changed("emptied")),
            };
            now = self.look(session).await?;
        }
        if self.state.has_written && self.state.witness.is_none() {
            if self.state.has_shown_rows && (self.table.may_select || self.table.is_stored) && !now.has_row {
                return Err(self.changed("emptied"));
            }
            if has_same_columns && self.state.storage.is_some_and(|before| before.file_node != now.storage.file_node) {
                return Err(self.changed("emptied or rewritten"));
            }
        }
        (self.state.oid, self.state.storage) = (now.oid, Some(now.storage));
        (self.candidate, self.is_witness_committed) = (None, true);
        Ok(now)
    }

    /// Whether the writer should say where one of its next rows lands.
    pub(super) async fn wants_row(&mut self, session: &mut Session, table: &Table) -> Result<bool> {
        let may_have_one = self.rules.expects_rows() && self.table.shows_places() && table.takes_copy;
        Ok(may_have_one && self.state.witness.is_none() && self.read_candidate(session).await?.is_none())
    }

    /// Whether it can tell a loss even if it looks only after a transaction's own writes. Without a witness, it would take
    /// those rows for the earlier ones.
    pub(super) fn may_verify_late(&self, table_has_partitions: bool) -> bool {
        let relies_on_file = !self.table.may_select && !table_has_partitions && self.state.has_written;
        self.state.witness.is_some() || self.rules.allows_removal || relies_on_file
    }

    /// Whether rows give the same result in two statements as in one.
    pub(super) fn may_split_statements(&self) -> bool {
        !self.table.has_triggers && !self.table.refers_to_itself
    }

    /// Whether a row may refer to a later one of the same statement.
    pub(super) fn refers_to_itself(&self) -> bool {
        self.table.refers_to_itself
    }

    /// Takes a row that has just been written. `key` is that of an upsert, or empty.
    pub(super) fn offer(&mut self, place: RowPlace, key: Vec<String>, written: Vec<String>) {
        let key = if key.is_empty() { self.table.primary_key.clone() } else { key };
        let is_key = !key.is_empty();
        self.candidate = Some((place, Identity { columns: if is_key { key } else { written }, is_key }));
    }

    /// Brings the state up to what the open transaction has done.
    pub(super) async fn before_commit(&mut self, session: &mut Session, records: usize) -> Result<()> {
        let has_written = records > 0;
        self.state.records += records as u64;
        self.state.has_written |= has_written && !self.rules.allows_removal;
        if self.state.witness.is_none()
            && let Some(witness) = self.read_candidate(session).await?
        {
            (self.state.witness, self.state.has_shown_rows, self.is_witness_committed) = (Some(witness), true, false);
        } else if self.state.has_written && (self.rules.has_statements || self.table.has_triggers) {
            let now = self.look(session).await?;
            if now.has_row || !self.has_a_stranger_moved_the_witness(session, &now).await? {
                self.accept(session, now).await?;
            }
        } else if has_written && !self.state.has_shown_rows && self.rules.expects_rows() {
            self.state.has_shown_rows = self.look(session).await?.has_row;
        }
        self.candidate = None;
        if self.state.witness.is_some() {
            session.probe_at_next_begin(self.table.oid, self.probe());
        }
        Ok(())
    }

    /// Takes the table as it is now, after statements of the job's own that may have removed rows.
    pub(crate) async fn accept_changes(&mut self, session: &mut Session) -> Result<()> {
        let now = self.look(session).await?;
        self.accept(session, now).await
    }

    async fn accept(&mut self, session: &mut Session, mut now: Sighting) -> Result<()> {
        let has_same_columns = self.state.storage.is_none_or(|before| before.columns == now.storage.columns);
        if let Some(witness) = self.state.witness.take_if(|_| !now.has_row) {
            if now.oid == self.state.oid
                && let Search::Found(moved) = witness.search(session, &self.table, !has_same_columns, u64::MAX).await?
            {
                (self.state.witness, self.is_witness_committed) = (Some(moved), false);
            }
            now = self.look(session).await?;
        }
        self.state.has_shown_rows = now.has_row && self.rules.expects_rows();
        (self.state.oid, self.state.storage) = (now.oid, Some(now.storage));
        Ok(())
    }

    /// What this transaction has done to the witness is not yet visible to another connection.
    async fn has_a_stranger_moved_the_witness(&self, session: &Session, now: &Sighting) -> Result<bool> {
        // Under this transaction's lock only it can have replaced the file, and the other connection would wait for it.
        let is_same_file = self.state.storage.is_some_and(|before| before.file_node == now.storage.file_node);
        let Some(witness) = self.state.witness.as_ref().filter(|_| self.is_witness_committed && is_same_file) else {
            return Ok(false);
        };
        let probe = format!("set local lock_timeout = '1s'; {}", witness.probe(&self.table));
        match session.database().connect().await?.transact(&probe).await {
            // Someone waits to change the table, and the next transaction will see what comes of that.
            Err(fault) if fault.is_within(&ErrorClass::LOCK) => Ok(false),
            rows => Ok(rows?[0].try_get::<Option<i64>, _>(0).map_err(classify)?.is_none()),
        }
    }

    async fn read_candidate(&self, session: &mut Session) -> Result<Option<Witness>> {
        let Some((place, identity)) = &self.candidate else { return Ok(None) };
        Witness::at(session, &self.table, *place, identity).await
    }

    /// A script for the two rows that [`Self::sighting`] reads.
    fn probe(&self) -> String {
        let probe =
            self.state.witness.as_ref().map_or_else(|| self.table.any_row(self.block), |it| it.probe(&self.table));
        let oid = format!("{}::regclass::oid", self.table.literal);
        format!("{probe}; select {oid}::int8, {}, pg_relation_filenode({oid})::int8", fingerprint(&oid))
    }

    async fn look(&mut self, session: &mut Session) -> Result<Sighting> {
        let rows = session.run(&self.probe()).await.map_err(|fault| match fault.sqlstate.as_deref() {
            Some(UNDEFINED_TABLE) => self.missing(),
            _ => fault,
        })?;
        self.sighting(&rows)
    }

    fn sighting(&mut self, rows: &[PgRow]) -> Result<Sighting> {
        let block: Option<i64> = rows[0].try_get(0).map_err(classify)?;
        self.block = block.unwrap_or(0) as u32;
        let (fingerprint, mut columns) = (rows[1].get::<String, _>(1), flate2::Crc::new());
        columns.update(fingerprint.as_bytes());
        let storage = Storage { file_node: rows[1].get(2), columns: columns.sum() };
        Ok(Sighting { has_row: block.is_some(), oid: rows[1].get::<i64, _>(0) as u32, fingerprint, storage })
    }

    /// The fault for its table, which has been dropped.
    pub(super) fn missing(&self) -> Fault {
        missing(&self.state, &self.table.label)
    }

    fn changed(&self, how: &str) -> Fault {
        changed(&self.table.label, how)
    }
}

/// The fault for a table that is not there.
fn missing(state: &State, name: &str) -> Fault {
    if state.has_written {
        return changed(name, "dropped");
    }
    Fault::new(Reason::TargetMismatch, format!("table {name} does not exist"))
        .with_remedy("Create it, or correct `table`. As in SQL, a name with capitals or spaces needs double quotes")
}

fn changed(table: &str, how: &str) -> Fault {
    Fault::new(Reason::TargetChanged, format!("table {table} was {how} after rows had been committed to it")).with_remedy(
        "If they were meant to go, as from a queue, give their writer `allowRemoval: true` and restart. If they are lost, \
        remove what remains of them and raise `run` (or pass --again) to load from the beginning",
    )
}
