//! One step in one execution: opening its target at the checkpoint, and opening it again after an error.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use tranche_model::{ErrorClass, Fault, Reason, Result};
use tranche_repository::{PartitionLease, SkipBatch};

use super::{
    Binding, Checkpoint, Lease, Ledger, Mirror, Shape,
    outbox::Outbox,
    table::{Log, Table},
    transaction::checkpoint_of,
};
use crate::{
    background,
    contract::{RetryPolicy, StepContext},
    failpoint::failpoint,
    postgres::{Database, Session, of_no_record},
};

/// How long each try waits for a server that has answered before, so that one that is restarting spends few tries.
const RESTART_PATIENCE: Duration = Duration::from_secs(20);
/// The same for one that has not, whose URL may well be wrong.
const FIRST_PATIENCE: Duration = Duration::from_secs(4);
const SETTLE_DEADLINE: Duration = Duration::from_secs(5);

/// How a step ends, short of failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Completed,
    Stopped,
}

pub(crate) struct StepRun {
    pub context: StepContext,
    pub lease: Lease,
    pub mirror: Mirror,
    pub retry: Arc<dyn RetryPolicy>,
    pub database: Database,
    pub shape: Shape,
    pub binding: Mutex<Option<Binding>>,
    /// It grows when the step starts over. A checkpoint of a lower round is the beginning to this one, but keeps its
    /// sequence, so the first commit replaces it under the same fence as any other.
    pub round: u32,
    pub partition: Option<PartitionRun>,
    /// Whether its reader's journal lists files, and so goes to the repository.
    pub reads_files: bool,
    /// The most records in a chunk. It is halved when the server ends a transaction for taking too long.
    pub largest_chunk: AtomicUsize,
}

/// What is particular to the work on one partition.
pub(crate) struct PartitionRun {
    pub hold: PartitionLease,
    /// How many partitions this process works on at once.
    pub threads: usize,
    /// Set from a deadlock until the next commit.
    pub goes_alone: AtomicBool,
}

impl StepRun {
    /// The same step, narrowed to a partition.
    pub(crate) fn for_partition(&self, hold: PartitionLease, threads: usize) -> Self {
        Self {
            context: self.context.clone(),
            lease: self.lease.clone(),
            mirror: self.mirror.for_partition(),
            retry: Arc::clone(&self.retry),
            database: self.database.clone(),
            shape: self.shape.clone(),
            binding: Mutex::new(self.bound()),
            round: self.round,
            partition: Some(PartitionRun { hold, threads, goes_alone: AtomicBool::new(false) }),
            reads_files: false,
            largest_chunk: AtomicUsize::new(usize::MAX),
        }
    }

    /// Whether this is a partition's first deadlock since its last commit. It then starts its chunk again, alone.
    pub(crate) fn steps_aside(&self, fault: &Fault) -> bool {
        let partition = self.partition.as_ref().filter(|_| fault.is_within(&ErrorClass::DEADLOCK));
        partition.is_some_and(|partition| !partition.goes_alone.swap(true, Ordering::Relaxed))
    }

    /// Runs `work` from the checkpoint. After an error that is retried, it runs it again from the checkpoint as a new
    /// connection finds it, which also settles a commit of unknown outcome.
    pub(crate) async fn resuming(&self, work: impl AsyncFn(&mut Ledger<'_>) -> Result<Outcome>) -> Result<Outcome> {
        let (mut failures, mut commits) = (0, self.mirror.record().commits);
        let mut has_reopened = false;
        loop {
            let (outages, largest_chunk) = (self.lease.outages(), self.largest_chunk.load(Ordering::Relaxed));
            let fault = match background::scope(async { work(&mut self.open().await?).await }).await {
                Ok(outcome) => return Ok(outcome),
                Err(fault) if self.lease.stop().is_some() && fault.is_within(&ErrorClass::TRANSIENT) => {
                    return Ok(Outcome::Stopped);
                }
                // The scan has given these all of their tries.
                Err(fault) if matches!(fault.reason, Reason::BadRecord | Reason::SkipLimitExceeded) => {
                    return Err(fault);
                }
                Err(fault) if fault.reason == Reason::RetriesExhausted => return Err(fault),
                Err(fault) => fault,
            };
            self.lease.beat().await?;
            // Behind a pooler, a failover can move the checkpoint back under a connection that stays open.
            if fault.reason == Reason::TargetChanged && !std::mem::replace(&mut has_reopened, true) {
                continue;
            }
            if self.largest_chunk.load(Ordering::Relaxed) < largest_chunk {
                self.mirror.count_retry(&fault);
                continue;
            }
            if fault.is_within(&ErrorClass::CONNECTION) && self.lease.outages() != outages {
                // The target is likely the repository's own server, whose outages spend no limit.
                continue;
            }
            let before = std::mem::replace(&mut commits, self.mirror.record().commits);
            failures = if commits == before { failures + 1 } else { 1 };
            if !self.pause_for_retry(&fault, failures).await {
                let tries = self.tries_of(&fault, failures);
                return Err(exhausted(fault, tries));
            }
        }
    }

    /// Waits as the retry policy says, and counts the retry. Returns false if there is to be none.
    pub(crate) async fn pause_for_retry(&self, fault: &Fault, failures: u32) -> bool {
        let Some(wait) = fault.class.as_ref().and_then(|_| self.retry.wait(fault, failures)) else { return false };
        self.mirror.count_retry(fault);
        tokio::time::sleep(wait).await;
        true
    }

    /// How many of these failures in a row were tries of this fault. One that is not retried only came after others.
    pub(crate) fn tries_of(&self, fault: &Fault, failures: u32) -> u32 {
        if self.retry.wait(fault, 1).is_some() { failures } else { 1 }
    }

    /// After a step has failed or stopped, makes the repository agree with the checkpoint, if that can be read.
    pub(crate) async fn settle(&self) -> Result<()> {
        if self.bound().is_none() {
            return Ok(());
        }
        let opened = tokio::time::timeout(SETTLE_DEADLINE, self.open()).await;
        self.lease.set_note(None);
        let Some(mut ledger) = opened.ok().and_then(Result::ok).filter(|_| self.partition.is_none()) else {
            return Ok(());
        };
        // Only a `move` asks which files a step had read when it failed. Without a copy, it leaves them all.
        if !ledger.checkpoint.done
            && self.context.job.spec.all_steps().any(|step| step.move_files.is_some())
            && let Err(fault) = ledger.archive_journal(&[]).await
        {
            tracing::warn!("the list of the files that were read is not stored: {fault}");
        }
        if self.mirror.record().commits == 0 {
            self.lease.write(|| self.lease.claim().bind_step(&self.context.step, None::<&Binding>)).await?;
        }
        Ok(())
    }

    /// Stores the bad records of a chunk that will not commit. Storing none clears those of earlier executions.
    pub(crate) async fn show_failed_chunk(&self, records: &SkipBatch) -> Result<()> {
        self.lease.write(|| self.lease.claim().store_skips(&self.context.step, false, records)).await
    }

    fn bound(&self) -> Option<Binding> {
        self.binding.lock().unwrap_or_else(std::sync::PoisonError::into_inner).clone()
    }

    async fn open(&self) -> Result<Ledger<'_>> {
        let bound = self.bound();
        let (step, has_answered) = (&self.context.step, bound.is_some() || self.context.attempt > 1);
        let (mut session, table, mut checkpoint) =
            wait_for_server(&self.lease, has_answered, || self.connect(bound.as_ref())).await?;
        let binding = Binding { table: table.name.clone(), shape: self.shape.clone() };
        if bound.as_ref() != Some(&binding) {
            failpoint("before-bind");
            self.lease.write(|| self.lease.claim().bind_step(step, Some(&binding))).await?;
            failpoint("after-bind");
            *self.binding.lock().unwrap_or_else(std::sync::PoisonError::into_inner) = Some(binding);
        }
        let has_skipped = checkpoint.counters.skipped > 0;
        let leads = self.shape.is_partitioned && self.partition.is_none();
        if checkpoint.round < self.round {
            if !checkpoint.done {
                session
                    .transact(&table.remove(Log::Journal, checkpoint.sequence as i64))
                    .await
                    .map_err(of_no_record)?;
            }
            let previous = (leads && checkpoint.done).then(|| Box::new(checkpoint.clone()));
            let Checkpoint { sequence, is_original, .. } = checkpoint;
            checkpoint = Checkpoint { sequence, is_original, round: self.round, previous, ..Checkpoint::default() };
        }
        let mut ledger = Ledger { run: self, session, checkpoint, table, xid: None, outbox: Outbox::Empty };
        let committed = if leads { ledger.committed_in_partitions().await? } else { ledger.checkpoint.clone() };
        if committed.sequence < self.mirror.record().commits {
            if !committed.is_original {
                return Err(ledger.table.missing());
            }
            tracing::warn!(
                "the target has lost its last commits, as in a failover; step {step} goes on from its checkpoint"
            );
        }
        // Skips may have reached the repository before the commit's mirror did, so this does not depend on that.
        if bound.is_some() && !leads && self.context.spec().skip.is_some() {
            ledger.rewind_skips().await?;
        }
        self.mirror.show(&committed);
        if has_skipped {
            ledger.drain_outbox().await?;
        }
        Ok(ledger)
    }

    /// Connects, fences earlier executions out, and reads the checkpoint.
    async fn connect(&self, bound: Option<&Binding>) -> Result<(Session, Table, Checkpoint)> {
        let mut session = self.database.connect().await?;
        let StepContext { instance, attempt, step, .. } = &self.context;
        let hold = self.partition.as_ref().map(|partition| partition.hold);
        let scope = hold.map_or(step.clone(), |hold| format!("{step}/{}", hold.number));
        let taken = async {
            let name = match bound {
                Some(binding) => binding.table.clone(),
                None => Table::locate(&mut session).await.map_err(of_no_record)?,
            };
            let claim = hold.map(|hold| hold.claim);
            let table = Table { name, instance: *instance, step: step.clone(), scope, epoch: *attempt, claim };
            let checkpoint = self.take_over(&mut session, &table, bound.is_none()).await?;
            Ok::<_, Fault>((table, checkpoint))
        };
        let name_server = |fault: Fault| {
            if fault.is_within(&ErrorClass::CONNECTION) { fault.at(self.database.label()) } else { fault }
        };
        let (table, checkpoint) = taken.await.map_err(name_server)?;
        Ok((session, table, checkpoint))
    }

    async fn take_over(&self, session: &mut Session, table: &Table, create: bool) -> Result<Checkpoint> {
        let script = table.take_over(create);
        if !create || table.epoch > 1 {
            session.transact(&table.evict()).await.map_err(of_no_record)?;
        }
        loop {
            failpoint("before-takeover");
            match session.transact(&script).await {
                Err(fault) if fault.is_within(&ErrorClass::LOCK) && self.lease.stop().is_none() => {
                    self.lease.set_note(Some(format!(
                        "Waiting for a lock on {}. If an earlier runner under another role is frozen, end its session \
                        or grant pg_signal_backend to this role.",
                        table.name
                    )));
                    session.bookkeep(&format!("rollback; {}", table.evict())).await.map_err(of_no_record)?;
                }
                result => {
                    self.lease.set_note(None);
                    failpoint("after-takeover");
                    let rows = result.map_err(|fault| of_no_record(table.explain(fault)))?;
                    return checkpoint_of(rows.first().ok_or_else(|| table.missing())?);
                }
            }
        }
    }
}

/// Connects to a database that has answered before.
pub(crate) async fn connect_patiently(database: &Database, lease: &Lease) -> Result<Session> {
    wait_for_server(lease, true, || database.connect()).await
}

/// Repeats `attempt` while its server is out of reach, starting, full or read-only, for a limited time.
async fn wait_for_server<T, F: Future<Output = Result<T>>>(
    lease: &Lease,
    has_answered: bool,
    attempt: impl Fn() -> F,
) -> Result<T> {
    let started = Instant::now();
    // A server that gives an SQLSTATE is there.
    let patience =
        |fault: &Fault| if has_answered || fault.sqlstate.is_some() { RESTART_PATIENCE } else { FIRST_PATIENCE };
    loop {
        match attempt().await {
            Err(fault)
                if fault.is_within(&ErrorClass::CONNECTION)
                    && started.elapsed() < patience(&fault)
                    && lease.stop().is_none() =>
            {
                lease.set_note(Some(format!("Waiting for {}", fault.message)));
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
            result => {
                lease.set_note(None);
                return result;
            }
        }
    }
}

/// Says of an error that was retried that it outlasted its tries.
pub(crate) fn exhausted(fault: Fault, failures: u32) -> Fault {
    match failures {
        1 => fault,
        _ if fault.reason == Reason::ConnectionFailed => fault.at(format!("after {failures} tries")),
        _ => fault.with_reason(Reason::RetriesExhausted).at(format!("after {failures} tries")),
    }
}
