//! A step's transactions on its target.

use std::{sync::atomic::Ordering, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use sqlx::{Row, postgres::PgRow};
use tranche_model::{Constant, Fault, Reason, Result};
use tranche_repository::{DURABLE_COMMIT, SkipBatch};

use super::{
    Checkpoint, Outcome, StepRun,
    lease::superseded,
    outbox::Outbox,
    table::{Log, Table},
};
use crate::{
    failpoint::failpoint,
    postgres::{Session, classify, of_no_record},
};

/// A fenced connection to a step's target, with the checkpoint as that connection sees it.
pub(crate) struct Ledger<'a> {
    pub run: &'a StepRun,
    pub session: Session,
    pub checkpoint: Checkpoint,
    pub(super) table: Table,
    /// The id of the open transaction.
    pub(super) xid: Option<u32>,
    pub(super) outbox: Outbox,
}

impl Ledger<'_> {
    /// Begins a transaction in which no later execution can take over. Returns false if one is open already.
    pub(crate) async fn begin(&mut self) -> Result<bool> {
        if self.xid.is_some() {
            return Ok(false);
        }
        self.run.lease.confirm().await?;
        let fence = self
            .session
            .begin_and(&self.table.fence())
            .await
            .map_err(|fault| of_no_record(self.table.explain(fault)))?;
        self.xid = Some(fence[0].try_get::<i64, _>(0).map_err(classify)? as u32);
        failpoint("after-fence");
        if fence.len() <= self.table.epochs().count() {
            return Err(superseded());
        }
        self.take_turn().await.map(|()| true)
    }

    pub(crate) async fn rollback(&mut self) -> Result<()> {
        self.xid = None;
        self.session.bookkeep("rollback").await.map(drop)
    }

    /// Saves the next checkpoint in the open transaction, with the reader's journal entries and the chunk's skips.
    /// With `commit`, it also commits, in the same round trip.
    pub(crate) async fn save(
        &mut self,
        next: Checkpoint,
        journal: &[Value],
        skips: SkipBatch,
        commit: bool,
    ) -> Result<()> {
        let next = Checkpoint { sequence: self.checkpoint.sequence + 1, round: self.checkpoint.round, ..next };
        let mut script = self.update_outbox(next.sequence, &skips).await?;
        if !journal.is_empty() {
            script += &self.table.append(Log::Journal, next.sequence, &to_json(&journal));
        }
        // A finished partition's input is checked again when the others resume.
        if next.done && self.run.partition.is_none() {
            self.archive_journal(journal).await?;
            script += &self.table.remove(Log::Journal, i64::MAX);
        }
        self.store(next, &script, commit).await?;
        if !commit {
            self.outbox = Outbox::Unknown;
            self.run.mirror.show_progress(&self.checkpoint);
            return Ok(());
        }
        self.run.partition.iter().for_each(|partition| partition.goes_alone.store(false, Ordering::Relaxed));
        self.run.mirror.show(&self.checkpoint);
        self.deliver_committed(skips).await
    }

    /// Replaces the checkpoint and runs `more` statements, in one round trip with the commit.
    pub(super) async fn store(&mut self, next: Checkpoint, more: &str, commit: bool) -> Result<()> {
        let next = Checkpoint { xid: self.xid, ..next };
        let mut script = self.table.save(self.checkpoint.sequence, next.sequence, &to_json(&next)) + more;
        if commit {
            // The user's own statements may have turned synchronous commit off since the transaction began.
            script += &format!("select {DURABLE_COMMIT};commit");
            failpoint("before-commit");
        }
        self.session.run(&script).await.map_err(|fault| match fault.sqlstate.as_deref() {
            Some("22012") => self.table.missing(),
            _ => of_no_record(fault).at("committing"),
        })?;
        self.checkpoint = next;
        if commit {
            failpoint("after-commit");
            self.xid = None;
        }
        Ok(())
    }

    /// Commits that a step without a reader is done, together with anything in the open transaction.
    pub(crate) async fn complete(&mut self, outputs: Constant) -> Result<Outcome> {
        self.begin().await?;
        self.save(Checkpoint { done: true, outputs, ..Checkpoint::default() }, &[], SkipBatch::default(), true).await?;
        Ok(Outcome::Completed)
    }

    /// The server's limit on the length of a transaction, if it has one.
    pub(crate) async fn transaction_timeout(&mut self) -> Result<Option<Duration>> {
        let sql = "select (extract(epoch from current_setting('transaction_timeout', true)::interval) * 1000)::int8";
        let millis: Option<i64> = self.session.bookkeep(sql).await?[0].try_get(0).map_err(classify)?;
        Ok(millis.filter(|&millis| millis > 0).map(|millis| Duration::from_millis(millis as u64)))
    }
}

pub(super) fn checkpoint_of(row: &PgRow) -> Result<Checkpoint> {
    let (checkpoint, xid) = (state::<Checkpoint>(row)?, row.try_get::<i64, _>("xid").map_err(classify)?);
    Ok(Checkpoint { is_original: checkpoint.xid == Some(xid as u32), ..checkpoint })
}

pub(super) fn state<T: DeserializeOwned + Default>(row: &PgRow) -> Result<T> {
    let Some(bytes) = row.try_get::<Option<Vec<u8>>, _>("state").map_err(classify)? else { return Ok(T::default()) };
    serde_json::from_slice(&bytes).map_err(unreadable)
}

pub(crate) fn unreadable(error: impl ToString) -> Fault {
    Fault::new(Reason::TargetChanged, "the step's checkpoint cannot be read").with_detail(error.to_string())
}

pub(super) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("checkpoints serialize")
}
