//! Receives the query's rows a little ahead of the reader. When the reader pauses, so does the server.

use std::sync::Arc;

use futures::{Stream, StreamExt};
use sqlx::Arguments;
use tokio::{runtime::Handle, sync::mpsc, task::AbortHandle};
use tranche_model::{Fault, Reason, Result};

use super::selection::{KeyRange, Selection};
use crate::{
    contract::MAX_RECORD_BYTES,
    memory::{self, LargeRecordGate, LargeRecordPermit},
    postgres::{
        Session, Watchdog, classify, put_row,
        tuple::{COPY_HEADER, COPY_TRAILER},
        unnamed,
    },
};

const BLOCK_BYTES: usize = 128 << 10;

/// Consecutive rows, as tuples.
#[derive(Default)]
pub(super) struct Block {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// Held while it has a row that is large for the memory budget.
    permit: Option<LargeRecordPermit>,
}

impl Block {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub(super) fn tuple(&self, row: usize) -> &[u8] {
        &self.bytes[self.start_of(row)..self.ends[row]]
    }

    #[inline]
    fn start_of(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.ends[before])
    }

    /// Takes all rows but the last.
    fn take_all_but_last(&mut self) -> Self {
        let (bytes, ends) = (Vec::with_capacity(2 * BLOCK_BYTES), Vec::with_capacity(self.len()));
        let mut last = Self { bytes, ends, permit: None };
        last.bytes.extend(self.bytes.drain(self.start_of(self.len() - 1)..));
        last.ends.extend(self.ends.pop().map(|_| last.bytes.len()));
        last.permit = self.permit.clone().filter(|_| memory::is_large_record(last.bytes.len()));
        std::mem::replace(self, last)
    }
}

/// Dropping it closes its connection.
pub(super) struct Fetcher {
    /// `None` is the end of the rows.
    blocks: mpsc::Receiver<Result<Option<Block>>>,
    task: AbortHandle,
}

struct Task {
    selection: Arc<Selection>,
    blocks: mpsc::Sender<Result<Option<Block>>>,
    block: Block,
    gate: LargeRecordGate,
    rows: u64,
    key: Vec<u8>,
    last_key: Vec<u8>,
}

impl Fetcher {
    /// `rows` is the number of rows before the range.
    pub(super) fn start(
        runtime: &Handle,
        mut session: Session,
        selection: Arc<Selection>,
        range: KeyRange,
        rows: u64,
    ) -> Self {
        let (sender, blocks) = mpsc::channel(2);
        let (block, key, last_key) = Default::default();
        let mut task = Task { selection, blocks: sender, block, gate: LargeRecordGate::current(), rows, key, last_key };
        let task = runtime.spawn(async move {
            let end = task.run(&mut session, &range).await;
            let _ = task.blocks.send(end.map(|()| None).map_err(Fault::of_no_record)).await;
        });
        Self { blocks, task: task.abort_handle() }
    }

    /// At least one row, or `None` at the end.
    pub(super) async fn next(&mut self) -> Result<Option<Block>> {
        let panicked = || Err(Fault::new(Reason::InternalError, "the query's rows ended without a word"));
        self.blocks.recv().await.unwrap_or_else(panicked)
    }
}

impl Drop for Fetcher {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Task {
    async fn run(&mut self, session: &mut Session, range: &KeyRange) -> Result<()> {
        self.selection.check_ends(session, range).await?;
        // The statement lasts as long as the step's writers take, which no limit on one query should decide.
        session.run_internal("set local statement_timeout = 0").await?;
        let ((sql, arguments), watchdog) = (self.selection.rows(range)?, session.watchdog());
        // COPY costs less for each row, but takes no arguments.
        if arguments.len() == 0 {
            let sql = format!("copy ({sql}) to stdout (format binary)");
            let copy = async { session.connection().copy_out_raw(&sql).await.map_err(classify) };
            let messages = watchdog.guard(copy).await?;
            // The server sends each row as one message.
            let put = |message: bytes::Bytes, out: &mut Vec<u8>| {
                let row = message.strip_prefix(COPY_HEADER).unwrap_or(&message);
                out.extend_from_slice(if row == COPY_TRAILER { &[] } else { row });
                Ok(())
            };
            self.receive(messages, &watchdog, put).await?;
        } else {
            let count = self.selection.query.schema.fields().len();
            let rows = unnamed(&sql, arguments).fetch(session.connection());
            self.receive(rows, &watchdog, |row, out| put_row(&row, count, out)).await?;
        }
        // Every row is here, so it does not matter if the server has since given the idle transaction up.
        let _ = session.rollback().await;
        let last = std::mem::take(&mut self.block);
        self.send(last).await;
        Ok(())
    }

    /// Holds each row back until the next is seen to have another key. So a key that is committed is unique.
    async fn receive<T>(
        &mut self,
        mut rows: impl Stream<Item = sqlx::Result<T>> + Unpin,
        watchdog: &Watchdog,
        put: impl Fn(T, &mut Vec<u8>) -> Result<()>,
    ) -> Result<()> {
        loop {
            let fill = async {
                while let Some(row) = rows.next().await {
                    put(row.map_err(classify)?, &mut self.block.bytes)?;
                    self.end_row()?;
                    if self.block.bytes.len() >= BLOCK_BYTES {
                        return Ok(true);
                    }
                }
                Ok(false)
            };
            if !watchdog.guard(fill).await? {
                return Ok(());
            }
            if memory::is_large_record(self.block.bytes.len() - self.block.start_of(self.block.len() - 1)) {
                self.block.permit = Some(self.gate.enter().await);
            }
            let block = self.block.take_all_but_last();
            self.send(block).await;
        }
    }

    /// Checks the row that was just added to the block's bytes, if one was.
    #[inline]
    fn end_row(&mut self) -> Result<()> {
        let row = &self.block.bytes[self.block.start_of(self.block.len())..];
        if row.is_empty() {
            return Ok(());
        }
        self.rows += 1;
        self.key.clear();
        let fault = if !self.selection.put_key(row, &mut self.key) {
            self.selection.null_key()
        } else if self.key == self.last_key {
            self.selection.repeated_key()
        } else if row.len() > MAX_RECORD_BYTES {
            Fault::new(Reason::LimitExceeded, format!("the row is larger than {} MiB", MAX_RECORD_BYTES >> 20))
                .with_remedy("Leave its large values out of the query, and restart")
        } else {
            std::mem::swap(&mut self.key, &mut self.last_key);
            self.block.ends.push(self.block.bytes.len());
            return Ok(());
        };
        Err(fault.at(format!("row {} of the query", self.rows)))
    }

    async fn send(&self, block: Block) {
        if block.len() > 0 {
            // If the reader is gone, this task is being aborted.
            let _ = self.blocks.send(Ok(Some(block))).await;
        }
    }
}
