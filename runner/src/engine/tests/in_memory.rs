//! A target with one table of unique numbers, and a repository, both in memory.

use std::{
    any::Any,
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::{Arc, Mutex, Weak},
    time::Duration,
};

use async_trait::async_trait;
use futures::future::{BoxFuture, LocalBoxFuture};
use serde_json::Value as Json;
use tranche_model::{Bindings, ErrorClass, Fault, Heap, Reason, Result, Row, Value};
use tranche_repository::{SkipBatch, StepRecord};

use crate::{
    contract::{Encoded, Encoder, ItemWriter, OverlappingWriter, Transaction, Written},
    engine::{
        BeginMode, Binding, Change, Checkpoint, Connector, Fence, JobRepository, Log, LogEntry, Savepoint,
        SavepointCommand, Target, superseded,
    },
};

#[derive(Clone, Default)]
pub struct Data {
    pub rows: Vec<i64>,
    pub checkpoint: Checkpoint,
    logs: BTreeMap<(Log, u64), Vec<u8>>,
}

/// What happens to a commit.
#[derive(Clone, Copy)]
pub enum Commit {
    Succeeds,
    IsLost,
    /// It is made, and its answer is lost.
    IsUnknown,
}

#[derive(Default)]
pub struct Server {
    pub data: Data,
    pub epoch: u32,
    /// The fates of the next commits.
    pub commits: VecDeque<Commit>,
    /// The name of each call, and for a write how many bytes it had.
    pub calls: Vec<(&'static str, usize)>,
    /// The rows that each connection has written and not committed.
    uncommitted: Vec<Weak<Mutex<Vec<i64>>>>,
}

#[derive(Clone, Default)]
pub struct Database(pub Arc<Mutex<Server>>);

struct Connection {
    server: Arc<Mutex<Server>>,
    epoch: u32,
    rows: Arc<Mutex<Vec<i64>>>,
    /// The checkpoint and the logs, once the transaction has changed them.
    saved: Option<Data>,
    /// Each with the number of rows before it.
    savepoints: Vec<(Savepoint, usize)>,
}

impl Connection {
    fn open(server: &Arc<Mutex<Server>>, epoch: u32) -> Box<dyn Target> {
        let rows = Arc::default();
        server.lock().unwrap().uncommitted.push(Arc::downgrade(&rows));
        Box::new(Self { server: server.clone(), epoch, rows, saved: None, savepoints: Vec::new() })
    }

    fn insert(&mut self, number: i64) -> Result<()> {
        let server = self.server.lock().unwrap();
        if server.data.rows.contains(&number) || self.rows.lock().unwrap().contains(&number) {
            return Err(Fault::record(ErrorClass::UNIQUE, "is there"));
        }
        if server.uncommitted.iter().flat_map(Weak::upgrade).any(|rows| rows.lock().unwrap().contains(&number)) {
            return Err(Fault::record(ErrorClass::LOCK, "another transaction has it"));
        }
        self.rows.lock().unwrap().push(number);
        Ok(())
    }

    fn call(&self, name: &'static str, bytes: usize) {
        self.server.lock().unwrap().calls.push((name, bytes));
    }

    fn apply(&mut self, commands: &[SavepointCommand]) {
        let mut rows = self.rows.lock().unwrap();
        for &command in commands {
            let find = |wanted| self.savepoints.iter().rposition(|&(savepoint, _)| savepoint == wanted).unwrap();
            match command {
                SavepointCommand::Set(savepoint) => self.savepoints.push((savepoint, rows.len())),
                SavepointCommand::Release(savepoint) => self.savepoints.truncate(find(savepoint)),
                SavepointCommand::RollBackTo(savepoint) => {
                    self.savepoints.truncate(find(savepoint) + 1);
                    rows.truncate(self.savepoints.last().unwrap().1);
                }
            }
        }
    }
}

impl Transaction for Connection {}

#[async_trait(?Send)]
impl Connector for Database {
    async fn take_over(
        &self,
        fence: &Fence,
        _: Option<&str>,
        _: &dyn JobRepository,
    ) -> Result<(Box<dyn Target>, Checkpoint)> {
        let connection = Connection::open(&self.0, fence.attempt);
        let mut server = self.0.lock().unwrap();
        server.epoch = server.epoch.max(fence.attempt);
        Ok((connection, server.data.checkpoint.clone()))
    }
}

#[async_trait(?Send)]
impl Target for Connection {
    fn location(&self) -> &str {
        "memory"
    }

    fn checkpoint_lost(&self) -> Fault {
        Fault::new(Reason::TargetChanged, "the checkpoint has gone back")
    }

    fn transaction(&mut self) -> &mut dyn Transaction {
        self
    }

    fn watchdog(&self) -> BoxFuture<'static, Fault> {
        Box::pin(std::future::pending())
    }

    async fn begin(&mut self, mode: BeginMode) -> Result<u32> {
        self.call(if mode == BeginMode::Overlapping { "begin early" } else { "begin" }, 0);
        if self.server.lock().unwrap().epoch == self.epoch { Ok(1) } else { Err(superseded()) }
    }

    fn connect_again(&self, _: bool) -> LocalBoxFuture<'static, Option<Box<dyn Target>>> {
        Box::pin(std::future::ready(Some(Self::open(&self.server, self.epoch))))
    }

    async fn rollback(&mut self) -> Result<()> {
        self.call("rollback", 0);
        (*self.rows.lock().unwrap(), self.saved, self.savepoints) = Default::default();
        Ok(())
    }

    async fn savepoints(&mut self, commands: &[SavepointCommand]) -> Result<()> {
        self.call("savepoints", 0);
        self.apply(commands);
        Ok(())
    }

    async fn save(&mut self, changes: &[Change<'_>], commit: bool) -> Result<()> {
        self.call(if commit { "commit" } else { "save" }, 0);
        assert!(self.savepoints.is_empty());
        let mut server = self.server.lock().unwrap();
        let data = self.saved.get_or_insert_with(|| server.data.clone());
        for change in changes {
            match change {
                Change::Checkpoint { last, next } => {
                    assert_eq!(*last, data.checkpoint.sequence);
                    data.checkpoint = Checkpoint { is_original: true, ..(*next).clone() };
                }
                Change::Append(log, entry) => _ = data.logs.insert((*log, entry.number), entry.bytes.clone()),
                Change::Trim(log, last) => data.logs.retain(|key, _| key.0 != *log || key.1 > *last),
                Change::Partition(..) | Change::Share(..) | Change::RemovePartitions => {
                    panic!("these steps have no partitions")
                }
            }
        }
        let Some(mut data) = self.saved.take_if(|_| commit) else { return Ok(()) };
        data.rows.append(&mut self.rows.lock().unwrap());
        let fate = server.commits.pop_front().unwrap_or(Commit::Succeeds);
        if !matches!(fate, Commit::IsLost) {
            server.data = data;
        }
        let lost = Fault::new(Reason::ConnectionFailed, "the connection broke").with_class(ErrorClass::CONNECTION);
        if matches!(fate, Commit::Succeeds) { Ok(()) } else { Err(lost) }
    }

    async fn prepare(&mut self, _: bool) -> Result<Option<Duration>> {
        self.rollback().await.map(|()| None)
    }

    async fn check_write(&mut self, then: &[SavepointCommand]) -> Result<()> {
        self.apply(then);
        Ok(())
    }

    async fn check_end(&mut self) -> Result<Option<Fault>> {
        Ok(None)
    }

    async fn read_log(&mut self, log: Log, _: Option<usize>, first: u64, limit: u32) -> Result<Vec<LogEntry>> {
        let server = self.server.lock().unwrap();
        let entries = self.saved.as_ref().unwrap_or(&server.data).logs.range((log, first)..=(log, u64::MAX));
        Ok(entries.take(limit as usize).map(|(key, bytes)| LogEntry { number: key.1, bytes: bytes.clone() }).collect())
    }

    async fn trim_log(&mut self, log: Log, last: u64) -> Result<()> {
        self.server.lock().unwrap().data.logs.retain(|key, _| key.0 != log || key.1 > last);
        Ok(())
    }

    async fn partitions(&mut self) -> Result<Vec<Checkpoint>> {
        Ok(Vec::new())
    }

    async fn count_skips(&mut self, more: u64) -> Result<u64> {
        Ok(more)
    }
}

/// Writes an item's first field. Its other fields only make its row longer.
pub struct NumberWriter;

impl Encoder for NumberWriter {
    fn encode(&mut self, row: Row, heap: &mut Heap, _: &Bindings<'_>, out: &mut Vec<u8>) -> Result<u32> {
        for &value in heap.values(row) {
            match value {
                Value::Int(number) => out.extend(number.to_le_bytes()),
                Value::Text(text) => out.extend(heap.text(text).bytes()),
                other => panic!("{other:?}"),
            }
        }
        Ok(0)
    }
}

#[async_trait]
impl ItemWriter for NumberWriter {
    async fn open(&mut self, _: &mut dyn Transaction, _: Option<Json>) -> Result<Box<dyn Encoder>> {
        Ok(Box::new(Self))
    }

    async fn write(&mut self, transaction: &mut dyn Transaction, rows: &Encoded) -> Result<Written> {
        OverlappingWriter::write(self, transaction, rows, &[]).await.map(Option::unwrap)
    }

    fn overlapping(&mut self, _: &Encoded, _: usize) -> Option<Arc<dyn OverlappingWriter>> {
        Some(Arc::new(Self))
    }
}

#[async_trait]
impl OverlappingWriter for NumberWriter {
    async fn write(
        &self,
        transaction: &mut dyn Transaction,
        rows: &Encoded,
        _: &[ErrorClass],
    ) -> Result<Option<Written>> {
        let connection: &mut Connection = (transaction as &mut dyn Any).downcast_mut().unwrap();
        connection.call("write", rows.bytes(0..rows.len()).len());
        for row in 0..rows.len() {
            let number = i64::from_le_bytes(rows.bytes(row..row + 1)[..8].try_into().unwrap());
            // Some rows are slow, so that a later chunk may get to a key first.
            if number % 3 == 0 {
                tokio::task::yield_now().await;
            }
            // A server names the row for some errors and not for others.
            connection.insert(number).map_err(|fault| fault.with_suspect_row((number % 2 == 0).then_some(row)))?;
        }
        Ok(Some(Written::default()))
    }
}

/// The committed skips, and the bad records of a chunk that failed, by ordinal.
#[derive(Default)]
pub struct Repository {
    pub skips: Mutex<BTreeMap<u64, bool>>,
}

#[async_trait]
impl JobRepository for Repository {
    async fn heartbeat(&self) -> Result<()> {
        Ok(())
    }

    async fn confirm(&self) -> Result<()> {
        Ok(())
    }

    fn outages(&self) -> u64 {
        0
    }

    fn set_note(&self, _: Option<String>) {}

    fn is_stopping(&self) -> bool {
        false
    }

    async fn stopped(&self) {
        std::future::pending().await
    }

    async fn record_step(&self, _: &StepRecord) -> Result<()> {
        Ok(())
    }

    async fn bind_step(&self, _: &str, _: Option<&Binding>) -> Result<()> {
        Ok(())
    }

    async fn store_skips(&self, _: &str, are_committed: bool, skips: &SkipBatch) -> Result<()> {
        self.skips.lock().unwrap().extend(skips.skips().iter().map(|skip| (skip.ordinal, are_committed)));
        Ok(())
    }

    async fn rewind_skips(&self, _: &str, _: u32, ordinals: Range<u64>) -> Result<()> {
        self.skips.lock().unwrap().retain(|ordinal, _| !ordinals.contains(ordinal));
        Ok(())
    }

    async fn store_journal(&self, _: &str, _: u32, _: &[u8]) -> Result<()> {
        Ok(())
    }
}
