//! Follows the repository: whether it answers, which records changed, and which runners have gone silent.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    time::Duration,
};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio::{
    sync::watch::Sender,
    time::{Instant, sleep},
};
use tranche_repository::{HEARTBEAT_LAPSE, Heartbeat, Heartbeats, Repository, Result};
use uuid::Uuid;

use super::{cache::Cache, queue::Queue, topics::Topic};
use crate::{limits::Limiter, names::JobKey};

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// After a longer gap between two polls, either the repository or the operator was stalled.
const LONGEST_GAP: Duration = Duration::from_secs(7);
/// Notifications are batched for this long, which bounds the queries that they cause.
const NOTIFY_INTERVAL: Duration = Duration::from_millis(25);

/// What the operator knows of the runners' liveness while the repository answers.
#[derive(Clone, Debug, Default)]
pub struct Liveness {
    /// Since when a runner has been able to reach the repository, as far as the operator has seen. Timeouts count from
    /// here, so that an outage spends none of them.
    pub reachable_since: Timestamp,
    /// The executions whose heartbeat has lapsed, and that heartbeat.
    pub silent: HashMap<Uuid, Option<Timestamp>>,
    /// Whether the repository is about out of connections.
    pub is_full: bool,
}

/// The result of the latest poll: the liveness, or why the repository did not answer. `None` before the first.
#[derive(Default)]
pub struct Monitor(Sender<Option<Result<Liveness, String>>>);

impl Monitor {
    /// Never returns.
    pub async fn follow(&self, repository: &Repository, cache: &Cache, limiter: &Limiter, queue: &Queue) {
        tokio::join!(poll_heartbeats(self, repository, cache, limiter, queue), listen(self, repository, queue));
    }

    pub async fn current(&self) -> Result<Liveness, String> {
        let mut state = self.0.subscribe();
        let state = state.wait_for(Option::is_some).await.expect("the sender is here");
        state.clone().expect("it was waited for")
    }

    pub async fn until_reachable_is(&self, wanted: bool) {
        let _ = self.0.subscribe().wait_for(|state| matches!(state, Some(Ok(_))) == wanted).await;
    }
}

/// A lapse is timed by watching a heartbeat stay unchanged, so it needs no two clocks to agree, and starts over after any
/// break in the watching.
struct HeartbeatTracker {
    heartbeats: HashMap<Uuid, (Heartbeat, Instant)>,
    last_poll: Instant,
    server_start: Timestamp,
    liveness: Liveness,
}

#[derive(Debug, Default)]
struct Wakeups {
    changed: Vec<JobKey>,
    progressed: Vec<JobKey>,
}

impl HeartbeatTracker {
    fn new(now: Instant) -> Self {
        Self { heartbeats: HashMap::new(), last_poll: now, server_start: Timestamp::MIN, liveness: Liveness::default() }
    }

    fn update(&mut self, poll: Heartbeats, now: Instant) -> Wakeups {
        let was_interrupted = poll.server_start != self.server_start || now - self.last_poll > LONGEST_GAP;
        (self.last_poll, self.server_start) = (now, poll.server_start);
        if was_interrupted || poll.is_near_connection_limit {
            self.liveness.reachable_since = Timestamp::now();
        }
        self.liveness.is_full = poll.is_near_connection_limit;
        self.liveness.silent.clear();
        let job =
            |heartbeat: &Heartbeat| JobKey { namespace: heartbeat.namespace.clone(), name: heartbeat.job.clone() };
        let (mut before, mut wakeups) = (std::mem::take(&mut self.heartbeats), Wakeups::default());
        for heartbeat in poll.executions {
            let old = before.remove(&heartbeat.execution);
            let is_unchanged = |old: &Heartbeat| !was_interrupted && old.is_claimed && old.time == heartbeat.time;
            let unchanged_since = old.as_ref().filter(|(old, _)| is_unchanged(old)).map_or(now, |(_, since)| *since);
            let has_lapsed = now - unchanged_since >= HEARTBEAT_LAPSE;
            if has_lapsed {
                self.liveness.silent.insert(heartbeat.execution, heartbeat.time);
            }
            match old {
                Some((old, _)) if !has_lapsed && old.last_updated == heartbeat.last_updated => {}
                Some(_) if !has_lapsed => wakeups.progressed.push(job(&heartbeat)),
                _ => wakeups.changed.push(job(&heartbeat)),
            }
            self.heartbeats.insert(heartbeat.execution, (heartbeat, unchanged_since));
        }
        wakeups.changed.extend(before.values().map(|(ended, _)| job(ended)));
        wakeups
    }
}

/// Never returns. It is also the slow poll behind the repository's notifications.
async fn poll_heartbeats(monitor: &Monitor, repository: &Repository, cache: &Cache, limiter: &Limiter, queue: &Queue) {
    let (mut tracker, mut announced) = (None, HashSet::new());
    loop {
        let poll = async {
            if tracker.is_none() {
                repository.migrate().await?;
            }
            repository.heartbeats().await
        };
        let (state, mut wakeups) = match poll.await {
            Ok(poll) => {
                let watchers = cache.pods.all().iter().filter(|pod| pod.watcher.is_some() && !pod.is_finished).count();
                limiter.follow(&poll, watchers as u32, |job| queue.changed(job));
                announced = announce_completions(&poll, &announced, queue);
                let tracker = tracker.get_or_insert_with(|| HeartbeatTracker::new(Instant::now()));
                let wakeups = tracker.update(poll, Instant::now());
                (Ok(tracker.liveness.clone()), wakeups)
            }
            Err(error) => {
                tracing::warn!("{error}");
                tracker = None;
                (Err(error.to_string()), Wakeups::default())
            }
        };
        let is_reachable = state.is_ok();
        if monitor.0.send_replace(Some(state)).is_some_and(|old| old.is_ok() != is_reachable) {
            wakeups
                .changed
                .extend([cache.jobs.jobs(), cache.instances.jobs(), cache.pods.jobs()].into_iter().flatten());
        }
        wakeups.changed.iter().for_each(|job| queue.changed(job));
        wakeups.progressed.iter().for_each(|job| queue.progressed(job));
        sleep(if is_reachable { POLL_INTERVAL } else { POLL_INTERVAL / 2 }).await;
    }
}

/// A JobInstance's status tells its dependents sooner, but `tranche run` has none. Returns the instances of this poll.
fn announce_completions(poll: &Heartbeats, announced: &HashSet<Uuid>, queue: &Queue) -> HashSet<Uuid> {
    for done in poll.completions.iter().filter(|done| !announced.contains(&done.instance)) {
        for which in done.scheduled_time.iter().chain([&done.key]) {
            queue.announce(Topic::instance(&done.namespace, &done.job, which));
        }
    }
    poll.completions.iter().map(|done| done.instance).collect()
}

/// Never returns.
async fn listen(monitor: &Monitor, repository: &Repository, queue: &Queue) {
    loop {
        monitor.until_reachable_is(true).await;
        tokio::select! {
            // A connection to a server whose node has died never breaks by itself.
            () = monitor.until_reachable_is(false) => {}
            relayed = relay(repository, queue) => {
                if let Err(error) = relayed {
                    tracing::warn!("cannot listen for changes to the records: {error}");
                }
                sleep(POLL_INTERVAL).await;
            }
        }
    }
}

async fn relay(repository: &Repository, queue: &Queue) -> Result<()> {
    let changes =
        stream::unfold(repository.changes().await?, |mut changes| async { Some((changes.next().await?, changes)) });
    let mut batches = pin!(changes.ready_chunks(1000));
    while let Some(instances) = batches.next().await {
        for activity in repository.activity(&instances).await? {
            let job = JobKey { namespace: activity.namespace, name: activity.job };
            if activity.is_running { queue.progressed(&job) } else { queue.changed(&job) }
        }
        sleep(NOTIFY_INTERVAL).await;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each poll is a second, a heartbeat and a server start. Returns whether the runner is then silent.
    fn is_silent(polls: impl Iterator<Item = (u64, i64, i64)>) -> bool {
        let start = Instant::now();
        let mut tracker = HeartbeatTracker::new(start);
        for (second, time, server_start) in polls {
            let heartbeat = Heartbeat {
                execution: Uuid::nil(),
                namespace: "ns".to_owned(),
                job: "job".to_owned(),
                is_claimed: true,
                time: Timestamp::from_second(time).ok(),
                ..Heartbeat::default()
            };
            let server_start = Timestamp::from_second(server_start).unwrap();
            tracker.update(
                Heartbeats { executions: vec![heartbeat], server_start, ..Heartbeats::default() },
                start + Duration::from_secs(second),
            );
        }
        !tracker.liveness.silent.is_empty()
    }

    #[test]
    fn a_heartbeat_lapses_only_while_it_is_watched_without_a_break() {
        assert!(is_silent((0..=15).map(|second| (second, 0, 0))));
        assert!(!is_silent((0..=14).map(|second| (second, 0, 0))), "too early");
        assert!(!is_silent((0..=60).map(|second| (second, second as i64 / 10, 0))), "it beats, if slowly");
        assert!(!is_silent((0..=20).map(|second| (second, 0, second as i64 / 12))), "the server restarted");
        assert!(!is_silent((0..5).chain(60..70).map(|second| (second, 0, 0))), "the operator stood still");
    }
}
