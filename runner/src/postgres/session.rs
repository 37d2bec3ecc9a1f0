//! A connection that keeps no state between transactions, so that it works through a pooler.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use jiff::tz::TimeZone;
use serde::de::DeserializeOwned;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, Row, postgres::PgRow};
use tranche_crds::replace_placeholders;
use tranche_model::{ErrorClass, Fault, Reason, Result};
use tranche_repository::{DURABLE_COMMIT, Endpoint, STANDARD_SETTINGS};

use super::{
    classify,
    row_queue::RowQueue,
    watchdog::{Backend, Watchdog},
};
use crate::contract::StepContext;

/// How long Tranche's own statements may take.
const DEADLINE: Duration = Duration::from_secs(20);
const IDLE_SESSION_TIMEOUT: &str = "57P05";

/// A database that a step may use.
#[derive(Clone, Debug)]
pub struct Database {
    label: String,
    endpoint: Endpoint,
    /// The statements that come first in each transaction. They give one row, which tells the server process.
    settings: String,
}

impl Database {
    /// `label` is what messages call it.
    pub fn new(label: impl Into<String>, endpoint: Endpoint, time_zone: &TimeZone) -> Self {
        let zone = time_zone.iana_name().unwrap_or("UTC");
        // The keepalives and the check make the server notice a dead client, whose locks then go even if no successor
        // comes. A server on Windows refuses to check.
        let settings = format!(
            "{STANDARD_SETTINGS}; set local timezone = '{zone}'; \
            set local tcp_keepalives_idle = 10; \
            set local tcp_keepalives_interval = 5; set local tcp_keepalives_count = 3; \
            select {}, {DURABLE_COMMIT}, set_config('client_connection_check_interval', \
                case when version() ~ 'Visual C|windows|mingw' then '0' else '2s' end, true)",
            Backend::SQL
        );
        Self { label: label.into(), endpoint, settings }
    }

    /// What messages call it.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Opens a connection.
    pub async fn connect(&self) -> Result<Session> {
        let (connection, server) =
            self.endpoint.connect_and_pin().await.map_err(|error| classify(error).at(&self.label))?;
        let (probes, probed, queue) = Default::default();
        Ok(Session { connection, server, database: self.clone(), backend: None, probes, probed, queue })
    }
}

impl StepContext {
    /// The database that a part means by its `connection`.
    pub fn database(&self, named: Option<&str>) -> Result<Database> {
        self.database_called(self.job.connection(named))
    }

    /// The database of a connection, or with `None` that of the steps that name none.
    pub(crate) fn database_called(&self, name: Option<&str>) -> Result<Database> {
        let endpoint = self.endpoints.get(&name.map(str::to_owned)).ok_or_else(|| match name {
            Some(name) => Fault::invalid_spec(format!("connection `{name}` is not bound"))
                .with_remedy("Pass --connection NAME=URL"),
            None => Fault::invalid_spec("there is no database yet")
                .with_remedy("Pass --repository URL, or make the tables with `tranche sql`"),
        })?;
        let label = name.map_or("the repository's database".to_owned(), |name| format!("connection {name}"));
        Ok(Database::new(label, endpoint.clone(), &self.job.time_zone))
    }
}

/// A connection. Send statements with arguments only inside a transaction, and with `persistent(false)`.
#[derive(Debug)]
pub struct Session {
    connection: PgConnection,
    /// The one of the database's hosts that it is connected to.
    server: Endpoint,
    database: Database,
    /// The server process of the open transaction.
    backend: Option<Backend>,
    /// What is to be asked about each table, by its oid, as the next chunk's transaction begins.
    probes: BTreeMap<u32, String>,
    /// The answers that the open transaction has got so, by their probes.
    probed: HashMap<String, Vec<PgRow>>,
    pub(super) queue: RowQueue,
}

/// How many rows each probe gives.
const PROBE_ROWS: usize = 2;

impl Session {
    /// Begins a read committed transaction, in the job's time zone and with PostgreSQL's standard settings.
    pub async fn begin(&mut self) -> Result<()> {
        self.begin_and("").await.map(drop)
    }

    /// Begins a transaction and runs Tranche's own statements in it, in one round trip. Returns their rows.
    pub(crate) async fn begin_and(&mut self, script: &str) -> Result<Vec<PgRow>> {
        self.start("begin isolation level read committed", script).await
    }

    /// Has [`Self::begin_and_probe`] run a script about a table, which gives two rows and changes nothing.
    pub(crate) fn probe_at_next_begin(&mut self, table: u32, script: String) {
        self.probes.insert(table, script);
    }

    /// The rows that this script gave as the open transaction began, if it was run then.
    pub(crate) fn take_probed(&mut self, script: &str) -> Option<Vec<PgRow>> {
        self.probed.remove(script)
    }

    pub(crate) fn forget_probes(&mut self) {
        self.probes.clear();
        self.probed.clear();
    }

    /// As [`Self::begin_and`], with the probes in the same round trip. `lock_timeout` is the script's statement that sets
    /// one, if it has any. Probes that fail or would have to wait are left to those who asked for them.
    pub(crate) async fn begin_and_probe(&mut self, script: &str, lock_timeout: &str) -> Result<Vec<PgRow>> {
        let probes: Vec<_> = std::mem::take(&mut self.probes).into_values().collect();
        if probes.is_empty() {
            return self.begin_and(script).await;
        }
        let probing = format!(
            "{script}; set local lock_timeout = '50ms'; {}; set local lock_timeout to default; {lock_timeout}",
            probes.join(";")
        );
        match self.begin_and(&probing).await {
            Ok(mut rows) => {
                for probe in probes.into_iter().rev() {
                    self.probed.insert(probe, rows.split_off(rows.len() - PROBE_ROWS));
                }
                Ok(rows)
            }
            Err(fault) if fault.is_within(&ErrorClass::CONNECTION) => Err(fault),
            Err(_) => {
                self.rollback().await?;
                self.begin_and(script).await
            }
        }
    }

    /// As [`Self::begin_and`], for a transaction that only reads, and sees the data as it is now in all its statements.
    pub(crate) async fn begin_snapshot(&mut self, script: &str) -> Result<Vec<PgRow>> {
        self.start("begin isolation level repeatable read, read only", script).await
    }

    /// Runs Tranche's own statements with the settings of [`Self::begin`], in one round trip. Unless a transaction is
    /// open, they are one that commits at their end.
    pub(crate) async fn transact(&mut self, script: &str) -> Result<Vec<PgRow>> {
        self.start("set transaction isolation level read committed", script).await
    }

    async fn start(&mut self, opening: &str, script: &str) -> Result<Vec<PgRow>> {
        self.probed.clear();
        let script = format!("{opening}; {}; {script}", self.database.settings);
        let mut rows = match self.run_internal(&script).await {
            // The server closed the session between two transactions, when there was nothing in it to lose.
            Err(fault) if fault.sqlstate.as_deref() == Some(IDLE_SESSION_TIMEOUT) => {
                *self = self.database.connect().await?;
                self.run_internal(&script).await?
            }
            rows => rows?,
        };
        self.backend = Backend::from_row(&rows.remove(0)).ok();
        Ok(rows)
    }

    /// Runs Tranche's own statements under a deadline, in one round trip. They must hold no text of the user's.
    pub(crate) async fn run_internal(&mut self, script: &str) -> Result<Vec<PgRow>> {
        Endpoint::within(DEADLINE, self.connection.fetch_all(AssertSqlSafe(script))).await.map_err(classify)
    }

    /// Runs statements that may set off the user's triggers, such as a commit, and so have no deadline.
    pub(crate) async fn run(&mut self, script: &str) -> Result<Vec<PgRow>> {
        let watchdog = self.watchdog();
        watchdog.guard(async { self.connection.fetch_all(AssertSqlSafe(script)).await.map_err(classify) }).await
    }

    /// Runs a query on the catalog in the open transaction, and reads its rows by the names of their columns. It takes
    /// one round trip where bound arguments take two, so each argument is SQL: a number, or made by `text_literal`.
    pub(crate) async fn look_up<T: DeserializeOwned>(&mut self, query: &str, arguments: &[&str]) -> Result<Vec<T>> {
        let query = replace_placeholders(query, |number| format!("({})", arguments[number - 1]));
        let rows = self.run(&format!("select to_json(answer)::text from ({query}) answer")).await?;
        let read = |row: &PgRow| {
            serde_json::from_str(row.try_get(0).map_err(classify)?).map_err(|error| {
                Fault::new(Reason::SqlError, "PostgreSQL's answer was not understood").with_detail(error.to_string())
            })
        };
        rows.iter().map(read).collect()
    }

    pub(crate) async fn commit(&mut self) -> Result<()> {
        self.run("commit").await.map(drop)
    }

    pub(crate) async fn rollback(&mut self) -> Result<()> {
        self.run_internal("rollback").await.map(drop)
    }

    /// Frees the memory that a large message has left in the connection.
    pub(crate) fn release_buffers(&mut self) {
        self.connection.shrink_buffers();
    }

    /// The database that it is connected to.
    pub fn database(&self) -> &Database {
        &self.database
    }

    /// The connection itself. Turn its errors into faults with [`classify`].
    pub fn connection(&mut self) -> &mut PgConnection {
        &mut self.connection
    }

    /// A guard for work on this connection that may rightly take any time.
    pub(crate) fn watchdog(&self) -> Watchdog {
        Watchdog { endpoint: self.server.clone(), backend: self.backend }
    }
}
