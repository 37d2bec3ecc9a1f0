//! Each job's task: observe, decide and act until nothing is left to do, and then wait for a change.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout},
};
use tranche_crds::Phase;

use crate::{
    act,
    context::Context,
    decide::{Plan, decide},
    error::{Error, Refusals},
    limits::{Held, Room},
    names::JobKey,
    observe::{Memory, Observed, SpecCache, observe},
    watch::{NewJobs, Signals},
};

const JOBS_AT_ONCE: usize = 24;
/// Writing a status is the API server's slowest work. With this bound, a burst of jobs gets its pods first.
const STATUS_WRITES_AT_ONCE: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_PASS: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A timer stands still while its node is suspended, and does not follow a clock that is set.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);
const HEAD_START: Duration = Duration::from_secs(5);
/// After this many passes in a row, the other jobs get a turn.
const MAX_PASSES: usize = 8;

enum Next {
    /// Reconcile again at this time, or else after a change.
    Wait(Option<Timestamp>),
    /// A status must be written, and needs a permit first.
    WriteStatus {
        is_paced: bool,
    },
    /// Something has failed. Reconcile again after a pause, or at this time if that is sooner.
    Retry(Option<Timestamp>),
    Gone,
}

struct Permits {
    reconcile: Semaphore,
    write_status: Semaphore,
}

struct Reconciler<'a> {
    context: &'a Context,
    permits: &'a Permits,
    key: &'a JobKey,
    signals: &'a Signals,
    refusals: Refusals,
    memory: Memory,
    /// What has gone wrong in this reconcile, even if a later pass did better.
    errors: Vec<Error>,
    status_permit: Option<SemaphorePermit<'a>>,
}

/// Never returns.
pub async fn run(context: &Arc<Context>, mut new_jobs: NewJobs) {
    let permits = Arc::new(Permits {
        reconcile: Semaphore::new(JOBS_AT_ONCE),
        write_status: Semaphore::new(STATUS_WRITES_AT_ONCE),
    });
    let mut tasks = JoinSet::new();
    while let Some((key, signals)) = new_jobs.recv().await {
        tasks.spawn(run_job(context.clone(), permits.clone(), key, signals));
        while tasks.try_join_next().is_some() {}
    }
}

async fn run_job(context: Arc<Context>, permits: Arc<Permits>, key: JobKey, signals: Arc<Signals>) {
    let (mut retry, mut next_progress) = (FIRST_RETRY, Instant::now());
    let mut reconciler = Reconciler {
        context: &context,
        permits: &permits,
        key: &key,
        signals: &signals,
        refusals: Refusals::new(),
        memory: Memory::default(),
        errors: Vec::new(),
        status_permit: None,
    };
    context.cache.wait_until_listed(&key.namespace).await;
    // After a restart, the jobs that may have news go first.
    signals.changed.notified().now_or_never();
    if context.cache.is_completed(&key) {
        let _ = timeout(HEAD_START, signals.changed.notified()).await;
    }
    loop {
        let permit = if reconciler.status_permit.is_none() { permits.reconcile.acquire().await.ok() } else { None };
        // Boxed, so that a waiting task is small. A panic must affect only its own job.
        let outcome = AssertUnwindSafe(Box::pin(reconciler.reconcile())).catch_unwind().await;
        drop((permit, reconciler.status_permit.take()));
        let next = outcome.unwrap_or(Err(Error::Panic)).unwrap_or_else(|error| {
            reconciler.errors.push(error);
            reconciler.leave_line();
            Next::Retry(None)
        });
        context.stats.count_reconcile(!reconciler.errors.is_empty());
        reconciler.errors.drain(..).for_each(|error| tracing::warn!(job = %key, "{error}"));
        let wake = match next {
            Next::Gone if context.queue.remove(&key, &signals) => return,
            Next::Gone => None,
            Next::WriteStatus { is_paced } => {
                let permit = async {
                    if is_paced {
                        context.pace.wait_for_turn().await;
                    }
                    permits.write_status.acquire().await.ok()
                };
                reconciler.status_permit = tokio::select! {
                    permit = permit => permit,
                    () = signals.changed.notified() => None,
                };
                continue;
            }
            Next::Wait(wake) => {
                retry = FIRST_RETRY;
                wake
            }
            Next::Retry(wake) => {
                retry = LONGEST_RETRY.min(retry * 2);
                let now = Timestamp::now();
                Some(wake.filter(|&wake| wake > now).unwrap_or(Timestamp::MAX).min(now + retry))
            }
        };
        let progress = async {
            signals.progressed.notified().await;
            sleep_until(next_progress).await;
        };
        tokio::select! {
            () = signals.changed.notified() => {}
            () = progress => next_progress = Instant::now() + PROGRESS_INTERVAL,
            () = until(wake) => {}
        }
    }
}

async fn until(time: Option<Timestamp>) {
    let Some(time) = time else { return std::future::pending().await };
    while let Ok(left) = Duration::try_from(time.duration_since(Timestamp::now())) {
        sleep(left.min(LONGEST_SLEEP)).await;
    }
}

impl Reconciler<'_> {
    async fn reconcile(&mut self) -> Result<Next, Error> {
        self.refusals.retain(|_, refusal| refusal.at + SignedDuration::from_mins(1) > Timestamp::now());
        for _ in 0..MAX_PASSES {
            if let Some(next) = timeout(LONGEST_PASS, self.pass()).await.map_err(|_| Error::Timeout)?? {
                return Ok(next);
            }
        }
        Ok(Next::Wait(Some(Timestamp::now() + FIRST_RETRY)))
    }

    /// Returns `None` if the job has changed, by this pass or under it. A status is written only by a pass that changed
    /// nothing, so it describes the present state, and a failed job is armed before it says that it failed.
    async fn pass(&mut self) -> Result<Option<Next>, Error> {
        let Self { context, key, .. } = *self;
        // This pass covers every change so far.
        self.signals.changed.notified().now_or_never();
        let mut observed = observe(context, key, self.refusals.clone(), &mut self.memory).await?;
        if observed.is_gone() {
            context.limiter.ask(key, Vec::new(), Vec::new(), |job| context.queue.changed(job));
            self.leave_line();
            return Ok(Some(Next::Gone));
        }
        let mut plan = decide(&observed);
        if let Some(room) = self.lesser_room(&observed, &plan) {
            drop(plan);
            observed.records.iter_mut().for_each(|records| records.room = room);
            plan = decide(&observed);
        }
        let (mut has_changed, earlier_errors) = (false, self.errors.len());
        for action in &plan.actions {
            match act::perform(context, key, action, &mut self.refusals).await {
                Ok(()) => has_changed = true,
                Err(error) => self.errors.push(error),
            }
        }
        if has_changed {
            return Ok(None);
        }
        if !plan.updates.is_empty() && self.status_permit.is_none() {
            let is_paced =
                context.pace.is_burst() && plan.updates.iter().all(|it| it.status.summary.phase == Phase::Pending);
            let Some(permit) = self.permits.write_status.try_acquire().ok().filter(|_| !is_paced) else {
                return Ok(Some(Next::WriteStatus { is_paced }));
            };
            self.status_permit = Some(permit);
        }
        for notification in &plan.notifications {
            let added = context.repository.add_notification(&key.namespace, &key.name, notification).await;
            added.map_err(Error::repository("record a notification"))?;
        }
        for update in &plan.updates {
            if !act::publish(context, key, update).await? {
                return Ok(None);
            }
        }
        if !observed.has_active_execution() {
            // Most jobs are idle most of the time, and a parsed spec takes ten times the memory of its text.
            self.memory.specs = SpecCache::default();
        }
        if self.errors.len() > earlier_errors {
            return Ok(Some(Next::Retry(plan.wake)));
        }
        let has_more = self.memory.backlog.settle(!plan.updates.is_empty());
        Ok(Some(Next::Wait(if has_more { Some(Timestamp::MIN) } else { plan.wake })))
    }

    /// Tells the limiter what the job holds and would launch. Returns its room, if that is less than the plan needs.
    fn lesser_room(&self, observed: &Observed, plan: &Plan<'_>) -> Option<Room> {
        let Ok(records) = &observed.records else {
            self.leave_line();
            return None;
        };
        let active = records.executions.iter().filter(|execution| execution.phase.is_active());
        let held = active.map(|it| Held { places: it.places, semaphore: it.semaphore.clone() }).collect();
        let (asks, Context { limiter, queue, .. }) = (plan.asks(), self.context);
        let wanted = asks.len();
        Some(limiter.ask(self.key, held, asks, |job| queue.changed(job))).filter(|room| room.launches < wanted)
    }

    fn leave_line(&self) {
        self.context.limiter.leave(self.key, |job| self.context.queue.changed(job));
    }
}
