//! One step in one execution: opening its target at the checkpoint, and opening it again after an error.

use std::{
    cell::{Cell, RefCell},
    convert::Infallible,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use tranche_model::{ErrorClass, Fault, FaultScope, Reason, Result};
use tranche_repository::PartitionLease;

use super::{
    Binding, CheckpointStore, Connector, Fence, JobRepository, Partitions, ProgressReporter, Publisher, Retries,
    StepShape, chunk::OverlapPause, journal, retry::give_up, wait_for_server,
};
use crate::{
    background,
    contract::{RetryPolicy, StepContext},
    failpoint::failpoint,
};

const RECONCILE_TIMEOUT: Duration = Duration::from_secs(5);

/// How a step ends, short of failing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Completed,
    Stopped,
}

pub(crate) struct StepRun {
    pub context: StepContext,
    pub progress: ProgressReporter,
    /// It grows when the step starts over. A checkpoint of a lower round is the beginning to this one, but keeps its
    /// sequence, so the first commit replaces it under the same fence as any other.
    pub round: u32,
    /// Of a whole step that has rows to publish.
    pub publisher: Option<Rc<dyn Publisher>>,
    pub(super) repository: Arc<dyn JobRepository>,
    pub(super) retries: Retries,
    /// `None` for a whole step, which may be one that has partitions.
    pub(super) partition: Option<PartitionLease>,
    pub(super) adjustments: Adjustments,
    connector: Rc<dyn Connector>,
    binding: RefCell<Option<Binding>>,
}

/// What errors have taught a step to do differently when it goes back to its checkpoint.
#[derive(Default)]
pub(super) struct Adjustments {
    /// The most records in a chunk, since the server has ended a transaction for taking too long.
    pub largest_chunk: Cell<Option<usize>>,
    /// Whether a partition writes while no other does, as it does from a deadlock until its next commit.
    pub is_exclusive: Cell<bool>,
    /// Whether the last error has changed what the next try does, so that it spends no attempt.
    pub is_retry_free: Cell<bool>,
    pub overlap: OverlapPause,
}

impl StepRun {
    /// `binding` is what the repository has of the step.
    pub(crate) fn new(
        context: StepContext,
        repository: Arc<dyn JobRepository>,
        connector: Rc<dyn Connector>,
        progress: ProgressReporter,
        policy: Arc<dyn RetryPolicy>,
        round: u32,
        binding: Option<Binding>,
    ) -> Self {
        let (retries, binding) = (Retries { policy, progress: progress.clone() }, RefCell::new(binding));
        let adjustments = Adjustments::default();
        Self {
            context,
            progress,
            round,
            publisher: None,
            repository,
            retries,
            partition: None,
            adjustments,
            connector,
            binding,
        }
    }

    /// The same step, narrowed to a partition.
    pub(crate) fn for_partition(&self, lease: PartitionLease) -> Self {
        let (context, repository, connector) = (self.context.clone(), self.repository.clone(), self.connector.clone());
        let (progress, policy, binding) = (self.progress.for_partition(), self.retries.policy.clone(), self.binding());
        Self {
            partition: Some(lease),
            ..Self::new(context, repository, connector, progress, policy, self.round, binding)
        }
    }

    /// Whether this is the whole of a step that has partitions.
    pub(super) fn has_partitions(&self) -> bool {
        self.partition.is_none() && self.context.spec().partition.is_some()
    }

    /// Runs `work` from the checkpoint. After an error that is retried, it runs it again from the checkpoint as a new
    /// connection finds it, which also settles a commit of unknown outcome.
    pub(crate) async fn resuming(
        &self,
        work: impl AsyncFn(&mut CheckpointStore<'_>) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let (mut failures, mut commits, mut has_reopened) = (0, self.progress.record().commits, false);
        loop {
            let outages = self.repository.outages();
            // The box keeps the futures of a job from nesting deeper than the compiler allows.
            let outcome = tokio::select! {
                outcome = background::scope(Box::pin(async { work(&mut self.open().await?).await })) => outcome,
                never = self.pass_stop_to_throttles() => match never {},
            };
            let fault = match outcome {
                Ok(outcome) => return Ok(outcome),
                Err(fault) if self.repository.is_stopping() && fault.is_within(&ErrorClass::TRANSIENT) => {
                    return Ok(Outcome::Stopped);
                }
                Err(fault) if fault.scope != FaultScope::Chunk => return Err(fault),
                Err(fault) => fault,
            };
            self.repository.heartbeat().await?;
            // Behind a pooler, a failover can move the checkpoint back under a connection that stays open.
            let may_be_failover = fault.reason == Reason::TargetChanged && !std::mem::replace(&mut has_reopened, true);
            // The target is likely the repository's own server, whose outages spend no attempt.
            let is_outage = fault.is_within(&ErrorClass::CONNECTION) && self.repository.outages() != outages;
            if self.adjustments.is_retry_free.take() || may_be_failover || is_outage {
                continue;
            }
            let before = std::mem::replace(&mut commits, self.progress.record().commits);
            failures = if commits == before { failures + 1 } else { 1 };
            if !self.retries.wait(&fault, failures).await {
                let tries = self.retries.tries(&fault, failures);
                return Err(give_up(fault, tries));
            }
        }
    }

    /// A writer may wait for its turn in the middle of a chunk, where nothing else looks for a stop.
    async fn pass_stop_to_throttles(&self) -> Infallible {
        self.repository.stopped().await;
        self.context.throttles.stop();
        std::future::pending().await
    }

    /// Fails with `fault` unless the step's last commit is made, so that only its end is left to record.
    pub(crate) async fn refuse_unless_done(&self, fault: Fault) -> Result<Outcome> {
        let fault = fault.with_scope(FaultScope::Step);
        self.resuming(async |store| store.checkpoint.done.then_some(Outcome::Completed).ok_or(fault.clone())).await
    }

    /// After a step has failed or stopped, makes the repository agree with the checkpoint, if that can be read.
    pub(crate) async fn reconcile(&self) -> Result<()> {
        if self.binding().is_none() {
            return Ok(());
        }
        let opened = tokio::time::timeout(RECONCILE_TIMEOUT, self.open()).await;
        self.repository.set_note(None);
        let Some(mut store) = opened.ok().and_then(Result::ok).filter(|_| self.partition.is_none()) else {
            return Ok(());
        };
        // Only a `move` asks which files a step had read when it failed. Without a copy, it leaves them all.
        if !store.checkpoint.done
            && self.context.job.spec.all_steps().any(|step| step.move_files.is_some())
            && let Err(fault) = journal::archive(&mut store, &[]).await
        {
            tracing::warn!("the list of the files that were read is not stored: {fault}");
        }
        if self.progress.record().commits == 0 || store.checkpoint.discarded_in.is_some() {
            self.repository.bind_step(&self.context.step, None).await?;
        }
        Ok(())
    }

    fn binding(&self) -> Option<Binding> {
        self.binding.borrow().clone()
    }

    async fn open(&self) -> Result<CheckpointStore<'_>> {
        let StepContext { instance, attempt, step, job, .. } = &self.context;
        let fence = Fence { instance: *instance, step: step.clone(), attempt: *attempt, partition: self.partition };
        let (bound, repository) = (self.binding(), &*self.repository);
        let take_over = || self.connector.take_over(&fence, bound.as_ref().map(|bound| &*bound.location), repository);
        let (target, checkpoint) = wait_for_server(repository, bound.is_some() || *attempt > 1, take_over).await?;

        let binding =
            Binding { location: target.location().to_owned(), shape: StepShape::of(job, self.context.spec()) };
        if bound.as_ref() != Some(&binding) {
            failpoint("before-bind");
            repository.bind_step(step, Some(&binding)).await?;
            failpoint("after-bind");
            self.binding.replace(Some(binding));
        }

        let (has_skipped, was_discarded) = (checkpoint.counters.skipped > 0, checkpoint.discarded_in.is_some());
        let mut store = CheckpointStore::new(self, target, checkpoint).await?;
        let committed = match self.has_partitions() {
            true => Partitions(&mut store).committed().await?,
            false => store.checkpoint.clone(),
        };
        if committed.sequence < self.progress.record().commits {
            if !committed.is_original {
                return Err(store.target.checkpoint_lost());
            }
            tracing::warn!(
                "the target has lost its last commits, as in a failover; step {step} goes on from its checkpoint"
            );
        }
        // Skips may have reached the repository before their commit's progress did, so this does not depend on that.
        if (bound.is_some() || was_discarded) && !self.has_partitions() {
            store.rewind_skips().await?;
        }
        self.progress.show(&committed);
        if has_skipped {
            store.outbox.drain(&mut *store.target, self).await?;
        }
        Ok(store)
    }
}
