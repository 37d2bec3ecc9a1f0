//! Each job's worker: observe, decide and act until nothing is left to do, and then wait for news.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout},
};

use crate::{
    act,
    context::Context,
    decide::decide,
    names::JobKey,
    observe::observe,
    setback::{Error, Refusals},
    watch::{NewWorkers, Signals},
};

const JOBS_AT_ONCE: usize = 24;
/// Writing a status is the API server's slowest work. With this bound, a burst of jobs gets its pods first.
const REPORTS_AT_ONCE: usize = 4;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
const LONGEST_PASS: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// A timer stands still while its node is suspended, and does not follow a clock that is set.
const LONGEST_SLEEP: Duration = Duration::from_secs(3600);
/// After this many passes in a row, the other jobs get a turn.
const PASSES: usize = 8;

enum Next {
    /// Look again at this time, or else when there is news.
    Wait(Option<Timestamp>),
    /// A status is due, and must wait for its turn.
    Report,
    /// Something has failed. Look again after a pause, or at this time if that is sooner.
    Retry(Option<Timestamp>),
    Gone,
}

struct Turns {
    to_look: Semaphore,
    to_report: Semaphore,
}

struct Worker<'a> {
    context: &'a Context,
    turns: &'a Turns,
    key: &'a JobKey,
    signals: &'a Signals,
    refusals: Refusals,
    /// What has gone wrong since the job was last looked at, even if a later pass did better.
    errors: Vec<Error>,
    turn_to_report: Option<SemaphorePermit<'a>>,
}

/// Never returns.
pub async fn run(context: &Arc<Context>, mut new_workers: NewWorkers) {
    let turns = Arc::new(Turns { to_look: Semaphore::new(JOBS_AT_ONCE), to_report: Semaphore::new(REPORTS_AT_ONCE) });
    let mut workers = JoinSet::new();
    while let Some((key, signals)) = new_workers.recv().await {
        workers.spawn(work(context.clone(), turns.clone(), key, signals));
        while workers.try_join_next().is_some() {}
    }
}

async fn work(context: Arc<Context>, turns: Arc<Turns>, key: JobKey, signals: Arc<Signals>) {
    let (mut retry, mut next_progress) = (FIRST_RETRY, Instant::now());
    let mut worker = Worker {
        context: &context,
        turns: &turns,
        key: &key,
        signals: &signals,
        refusals: Refusals::new(),
        errors: Vec::new(),
        turn_to_report: None,
    };
    context.cache.filled(&key.namespace).await;
    loop {
        let turn = if worker.turn_to_report.is_none() { turns.to_look.acquire().await.ok() } else { None };
        // Boxed, so that a waiting worker is small. A panic is one job's trouble, not every job's.
        let settled = AssertUnwindSafe(Box::pin(worker.settle())).catch_unwind().await;
        drop((turn, worker.turn_to_report.take()));
        let next = settled.unwrap_or(Err(Error::Panic)).unwrap_or_else(|error| {
            worker.errors.push(error);
            Next::Retry(None)
        });
        context.vitals.count_reconcile(!worker.errors.is_empty());
        worker.errors.drain(..).for_each(|error| tracing::warn!(job = %key, "{error}"));
        let wake = match next {
            Next::Gone if context.queue.retire(&key, &signals) => return,
            Next::Gone => None,
            Next::Report => {
                worker.turn_to_report = tokio::select! {
                    turn = turns.to_report.acquire() => turn.ok(),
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

impl Worker<'_> {
    async fn settle(&mut self) -> Result<Next, Error> {
        self.refusals.retain(|_, refusal| refusal.at + SignedDuration::from_mins(1) > Timestamp::now());
        for _ in 0..PASSES {
            if let Some(next) = timeout(LONGEST_PASS, self.pass()).await.map_err(|_| Error::Timeout)?? {
                return Ok(next);
            }
        }
        Ok(Next::Wait(Some(Timestamp::now() + FIRST_RETRY)))
    }

    /// Returns `None` if the job has changed, by this pass or under it. A status is written only by a pass that changed
    /// nothing, so it tells of what is, and a failed job is armed before it says that it failed.
    async fn pass(&mut self) -> Result<Option<Next>, Error> {
        let Self { context, key, .. } = *self;
        // This look covers all news so far.
        self.signals.changed.notified().now_or_never();
        let seen = observe(context, key, self.refusals.clone()).await?;
        if seen.is_nothing() {
            return Ok(Some(Next::Gone));
        }
        let plan = decide(&seen);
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
        if !plan.updates.is_empty() && self.turn_to_report.is_none() {
            let Ok(turn) = self.turns.to_report.try_acquire() else { return Ok(Some(Next::Report)) };
            self.turn_to_report = Some(turn);
        }
        for update in &plan.updates {
            if !act::publish(context, key, update).await? {
                return Ok(None);
            }
        }
        Ok(Some(if self.errors.len() > earlier_errors { Next::Retry(plan.wake) } else { Next::Wait(plan.wake) }))
    }
}
