//! PostgreSQL as a step's [`Target`].

mod constraints;
mod replaced;
mod stored;
mod table;

use std::{any::Any, cell::Cell, rc::Rc, time::Duration};

use async_trait::async_trait;
use futures::future::{BoxFuture, LocalBoxFuture};
use sqlx::Row;
use tranche_model::{ErrorClass, Fault, Result};
use tranche_repository::{DURABLE_COMMIT, staging_tables};

use self::{
    constraints::{Constraints, EarlyChecks},
    table::{CheckpointTable, checkpoint_of},
};
pub(crate) use self::{
    replaced::{ReplacedScope, ReplacedScopes},
    stored::StoredStep,
};
use super::{Database, Session, classify};
use crate::{
    contract::Transaction,
    engine::{
        BeginMode, Change, Checkpoint, Connector, Fence, JobRepository, Log, LogEntry, Savepoint, SavepointCommand,
        Target, superseded,
    },
    failpoint::failpoint,
};

const DIVISION_BY_ZERO: &str = "22012";
/// It is well below the default `deadlock_timeout`, so that no other client is made the victim of an overlap.
const OVERLAP_LOCK_TIMEOUT: &str = "set local lock_timeout = '250ms';";
/// Whether at most half of the connections are in use that the server, the database and the role each allow.
const HAS_ROOM: &str = "
    select 2 * count(*) <= current_setting('max_connections')::int
        and 2 * count(*) filter (where datname = current_database())
            <= all (select datconnlimit from pg_database where datname = current_database() and datconnlimit >= 0)
        and 2 * count(*) filter (where usename = session_user)
            <= all (select rolconnlimit from pg_roles where rolname = session_user and rolconnlimit >= 0)
    from pg_stat_activity where datid is not null";

impl Transaction for Session {}

impl dyn Transaction {
    /// The connection of a PostgreSQL target, which is the only kind that a job can have.
    pub fn session(&mut self) -> &mut Session {
        (self as &mut dyn Any).downcast_mut().expect("the step's target is PostgreSQL")
    }
}

pub(crate) struct PostgresConnector {
    database: Database,
    early_checks: EarlyChecks,
    /// Set when a take-over has seen staging tables in the database, which may be left over.
    has_staging_tables: Rc<Cell<bool>>,
}

impl PostgresConnector {
    pub(crate) fn new(database: Database, has_staging_tables: Rc<Cell<bool>>) -> Self {
        Self { database, early_checks: EarlyChecks::default(), has_staging_tables }
    }
}

#[async_trait(?Send)]
impl Connector for PostgresConnector {
    async fn take_over(
        &self,
        fence: &Fence,
        location: Option<&str>,
        repository: &dyn JobRepository,
    ) -> Result<(Box<dyn Target>, Checkpoint)> {
        let mut session = self.database.connect().await?;
        let taken = async {
            let name = match location {
                Some(name) => name.to_owned(),
                None => CheckpointTable::locate(&mut session).await?,
            };
            let table = CheckpointTable::new(name, fence);
            let checkpoint = take_over(&mut session, &table, location.is_none(), repository, &self.has_staging_tables);
            checkpoint.await.map(|checkpoint| (table, checkpoint))
        };
        let (table, checkpoint) = taken.await.map_err(|fault| match fault.is_within(&ErrorClass::CONNECTION) {
            true => fault.at(self.database.label()),
            false => fault.of_no_record(),
        })?;
        let constraints = Constraints::new(self.early_checks.clone());
        Ok((
            Box::new(PostgresTarget { session, table, constraints, settings: "", mode: BeginMode::Ordinary }),
            checkpoint,
        ))
    }
}

async fn take_over(
    session: &mut Session,
    table: &CheckpointTable,
    may_create: bool,
    repository: &dyn JobRepository,
    has_staging_tables: &Cell<bool>,
) -> Result<Checkpoint> {
    if !may_create || table.epoch > 1 {
        session.transact(&table.evict()).await?;
    }
    loop {
        failpoint("before-takeover");
        match session.transact(&format!("select exists ({}); {}", staging_tables(), table.take_over(may_create))).await
        {
            Err(fault) if fault.is_within(&ErrorClass::LOCK) && !repository.is_stopping() => {
                repository.set_note(Some(format!(
                    "Waiting for a lock on {}. If an earlier runner under another role is frozen, end its session or \
                    grant pg_signal_backend to this role.",
                    table.name
                )));
                session.run_internal(&format!("rollback; {}", table.evict())).await?;
            }
            result => {
                repository.set_note(None);
                failpoint("after-takeover");
                let rows = result.map_err(|fault| table.explain(fault))?;
                has_staging_tables.update(|had| had || rows[0].get(0));
                return checkpoint_of(rows.get(1).ok_or_else(|| table.missing())?);
            }
        }
    }
}

struct PostgresTarget {
    session: Session,
    table: CheckpointTable,
    constraints: Constraints,
    /// What each transaction sets besides the standard settings.
    settings: &'static str,
    /// That of the open transaction.
    mode: BeginMode,
}

#[async_trait(?Send)]
impl Target for PostgresTarget {
    fn location(&self) -> &str {
        &self.table.name
    }

    fn checkpoint_lost(&self) -> Fault {
        self.table.missing()
    }

    fn transaction(&mut self) -> &mut dyn Transaction {
        &mut self.session
    }

    fn watchdog(&self) -> BoxFuture<'static, Fault> {
        let watchdog = self.session.watchdog();
        Box::pin(async move { watchdog.dead_connection().await })
    }

    async fn begin(&mut self, mode: BeginMode) -> Result<u32> {
        self.mode = mode;
        let timeout = if mode == BeginMode::Overlapping { OVERLAP_LOCK_TIMEOUT } else { "" };
        let (fence, lock) = (self.table.fence(), self.table.partition_lock(mode == BeginMode::Exclusive));
        // What a partition asked before it had its lock would be out of date.
        if lock.is_some() {
            self.session.forget_probes();
        }
        let fence = self.session.begin_and_probe(&format!("{}{timeout}{fence}", self.settings), timeout).await;
        let fence = fence.map_err(|fault| self.table.explain(fault).of_no_record())?;
        failpoint("after-fence");
        if fence.len() <= self.table.epochs().count() {
            return Err(superseded());
        }
        if let Some(lock) = lock {
            self.session.run(&lock).await.map_err(Fault::of_no_record)?;
        }
        Ok(fence[0].try_get::<i64, _>(0).map_err(classify)? as u32)
    }

    fn forget_what_begin_saw(&mut self) {
        self.session.forget_probes();
    }

    async fn write_queued(&mut self) -> Result<Vec<usize>> {
        self.session.write_queued().await
    }

    fn connect_again(&self, is_optional: bool) -> LocalBoxFuture<'static, Option<Box<dyn Target>>> {
        let (database, table, constraints) =
            (self.session.database().clone(), self.table.clone(), self.constraints.clone());
        let (settings, mode) = (self.settings, self.mode);
        Box::pin(async move {
            let mut session = database.connect().await.ok()?;
            // The query also waits until a pooler has a server connection to give.
            let has_room: bool = session.transact(HAS_ROOM).await.ok()?[0].try_get(0).ok()?;
            (has_room || !is_optional)
                .then(|| Box::new(Self { session, table, constraints, settings, mode }) as Box<dyn Target>)
        })
    }

    async fn rollback(&mut self) -> Result<()> {
        self.session.rollback().await
    }

    async fn savepoints(&mut self, commands: &[SavepointCommand]) -> Result<()> {
        self.session.run_internal(&script_of(commands)).await.map(drop)
    }

    /// It is one message, so a frozen runner cannot leave it half done.
    async fn save(&mut self, changes: &[Change<'_>], commit: bool) -> Result<()> {
        let mut script: String = changes.iter().map(|change| self.table.change(change)).collect();
        if commit {
            // The user's own statements may have turned synchronous commit off since the transaction began.
            script += &format!("select {DURABLE_COMMIT};commit");
        }
        self.session.run(&script).await.map_err(|fault| match fault.sqlstate.as_deref() {
            Some(DIVISION_BY_ZERO) => self.table.missing(),
            _ => fault.of_no_record().at("committing"),
        })?;
        self.session.release_buffers();
        Ok(())
    }

    async fn prepare(&mut self, is_atomic: bool) -> Result<Option<Duration>> {
        // Each statement for a part of a chunk looks costly enough to be compiled, which takes longer than it runs.
        self.settings = "set local jit = off;";
        let limit = "select (extract(epoch from current_setting('transaction_timeout', true)::interval) * 1000)::int8";
        let rows = self.session.run_internal(&format!("{}; {limit}; rollback", Constraints::SURVEY)).await?;
        self.constraints.learn(&rows[0], is_atomic)?;
        let millis: Option<i64> = rows[1].try_get(0).map_err(classify)?;
        Ok(millis.filter(|&millis| millis > 0).map(|millis| Duration::from_millis(millis as u64)))
    }

    async fn check_write(&mut self, then: &[SavepointCommand]) -> Result<()> {
        self.constraints.check_write(&mut self.session, &script_of(then)).await
    }

    fn explain(&self, fault: Fault) -> Fault {
        self.constraints.explain(fault)
    }

    async fn check_end(&mut self) -> Result<Option<Fault>> {
        // No chunk comes after the last, which may have to wait for a table in order to publish.
        if self.mode == BeginMode::Overlapping {
            self.session.run_internal("set local lock_timeout to default").await?;
        }
        self.constraints.check_end(&mut self.session).await
    }

    async fn read_log(&mut self, log: Log, partition: Option<usize>, first: u64, limit: u32) -> Result<Vec<LogEntry>> {
        let rows =
            self.session.transact(&self.table.list(log, partition, first, limit)).await.map_err(Fault::of_no_record)?;
        let entry = |row: &sqlx::postgres::PgRow| {
            Ok(LogEntry { number: row.try_get::<i64, _>(0)? as u64, bytes: row.try_get(1)? })
        };
        rows.iter().map(entry).collect::<Result<_, sqlx::Error>>().map_err(classify)
    }

    async fn trim_log(&mut self, log: Log, last: u64) -> Result<()> {
        let script = format!("set local synchronous_commit = off; {}", self.table.change(&Change::Trim(log, last)));
        self.session.transact(&script).await.map(drop).map_err(Fault::of_no_record)
    }

    async fn partitions(&mut self) -> Result<Vec<Checkpoint>> {
        self.session
            .transact(&self.table.partitions())
            .await
            .map_err(Fault::of_no_record)?
            .iter()
            .map(checkpoint_of)
            .collect()
    }

    async fn count_skips(&mut self, more: u64) -> Result<u64> {
        let rows = self.session.run(&self.table.count_skips(more)).await.map_err(Fault::of_no_record)?;
        Ok(rows[0].try_get::<i64, _>(0).map_err(classify)? as u64)
    }
}

fn script_of(commands: &[SavepointCommand]) -> String {
    let statement = |command: &SavepointCommand| {
        let (verb, savepoint) = match command {
            SavepointCommand::Set(savepoint) => ("savepoint", savepoint),
            SavepointCommand::RollBackTo(savepoint) => ("rollback to", savepoint),
            SavepointCommand::Release(savepoint) => ("release", savepoint),
        };
        let name = match savepoint {
            Savepoint::Delivery => "delivery",
            Savepoint::Chunk => "chunk",
            Savepoint::Write => "part",
        };
        format!("{verb} {name};")
    };
    commands.iter().map(statement).collect()
}
