//! Each job's worker: observe, decide and act until nothing is left to do, and then wait for news.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use tokio::{
    sync::Semaphore,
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
    Gone,
}

/// Never returns.
pub async fn run(context: &Arc<Context>, mut new_workers: NewWorkers) {
    let turns = Arc::new(Semaphore::new(JOBS_AT_ONCE));
    let mut workers = JoinSet::new();
    while let Some((key, signals)) = new_workers.recv().await {
        workers.spawn(work(context.clone(), turns.clone(), key, signals));
        while workers.try_join_next().is_some() {}
    }
}

async fn work(context: Arc<Context>, turns: Arc<Semaphore>, key: JobKey, signals: Arc<Signals>) {
    let (mut refusals, mut retry, mut next_progress) = (Refusals::new(), FIRST_RETRY, Instant::now());
    context.cache.filled(&key.namespace).await;
    loop {
        let turn = turns.acquire().await;
        // Boxed, so that a waiting worker is small. A panic is one job's trouble, not every job's.
        let settled = AssertUnwindSafe(Box::pin(settle(&context, &key, &mut refusals))).catch_unwind().await;
        drop(turn);
        context.vitals.count_reconcile(!matches!(settled, Ok(Ok(_))));
        let wake = match settled.unwrap_or(Err(Error::Panic)) {
            Ok(Next::Gone) if context.queue.retire(&key, &signals) => return,
            Ok(Next::Gone) => None,
            Ok(Next::Wait(wake)) => {
                retry = FIRST_RETRY;
                wake
            }
            Err(error) => {
                tracing::warn!(job = %key, "{error}");
                retry = LONGEST_RETRY.min(retry * 2);
                Some(Timestamp::now() + retry)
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

async fn settle(context: &Context, key: &JobKey, refusals: &mut Refusals) -> Result<Next, Error> {
    refusals.retain(|_, refusal| refusal.at + SignedDuration::from_mins(1) > Timestamp::now());
    for _ in 0..PASSES {
        if let Some(next) = timeout(LONGEST_PASS, pass(context, key, refusals)).await.map_err(|_| Error::Timeout)?? {
            return Ok(next);
        }
    }
    Ok(Next::Wait(Some(Timestamp::now() + FIRST_RETRY)))
}

/// Returns `None` if the job has changed, by this pass or under it. A status is written only by a pass that changed
/// nothing, so it tells of what is, and a failed job is armed before it says that it failed.
async fn pass(context: &Context, key: &JobKey, refusals: &mut Refusals) -> Result<Option<Next>, Error> {
    let seen = observe(context, key, refusals.clone()).await?;
    if seen.is_nothing() {
        return Ok(Some(Next::Gone));
    }
    let plan = decide(&seen);
    let (mut has_changed, mut failure) = (false, None);
    for action in &plan.actions {
        match act::perform(context, key, action, refusals).await {
            Ok(()) => has_changed = true,
            Err(error) => failure = Some(error),
        }
    }
    if has_changed {
        return Ok(None);
    }
    for update in &plan.updates {
        if !act::publish(context, key, update).await? {
            return Ok(None);
        }
    }
    failure.map_or(Ok(Some(Next::Wait(plan.wake))), Err)
}
