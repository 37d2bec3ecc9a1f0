//! Follows the repository: whether it answers, which records changed, and which runners have gone silent.

use std::{collections::HashMap, pin::pin, time::Duration};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use tokio::{
    sync::watch::Sender,
    time::{Instant, sleep},
};
use tranche_repository::{Beat, HEARTBEAT_LAPSE, Pulse, Result};
use uuid::Uuid;

use crate::{context::Context, names::JobKey};

const PULSE_INTERVAL: Duration = Duration::from_secs(2);
/// After a longer wait for a pulse, either the repository or the operator has stood still.
const LONGEST_GAP: Duration = Duration::from_secs(7);
/// News of commits is gathered for this long, which bounds the queries that it causes.
const NEWS_INTERVAL: Duration = Duration::from_millis(25);

/// What the operator knows while the repository answers.
#[derive(Clone, Debug, Default)]
pub struct Contact {
    /// Since when a runner has been able to reach the repository, as far as the operator has seen. Timeouts count from
    /// here, so that an outage spends none of them.
    pub steady_since: Timestamp,
    /// The executions whose heartbeat has lapsed, and that heartbeat.
    pub silent: HashMap<Uuid, Option<Timestamp>>,
}

/// The contact, or why there is none. It is `None` until the first try.
#[derive(Default)]
pub struct Monitor(Sender<Option<Result<Contact, String>>>);

impl Monitor {
    pub async fn contact(&self) -> Result<Contact, String> {
        let mut state = self.0.subscribe();
        let state = state.wait_for(Option::is_some).await.expect("the sender is here");
        state.clone().expect("it was waited for")
    }

    pub async fn until_reachable_is(&self, wanted: bool) {
        let _ = self.0.subscribe().wait_for(|state| matches!(state, Some(Ok(_))) == wanted).await;
    }
}

/// A lapse is timed by watching a heartbeat stand still, so it needs no two clocks to agree, and starts over after any
/// break in the watching.
struct Watch {
    beats: HashMap<Uuid, (Beat, Instant)>,
    last_pulse: Instant,
    server_start: Timestamp,
    contact: Contact,
}

#[derive(Debug, Default)]
struct News {
    changed: Vec<JobKey>,
    progressed: Vec<JobKey>,
}

impl Watch {
    fn new(now: Instant) -> Self {
        Self { beats: HashMap::new(), last_pulse: now, server_start: Timestamp::MIN, contact: Contact::default() }
    }

    fn take(&mut self, pulse: Pulse, now: Instant) -> News {
        let was_broken = pulse.server_start != self.server_start || now - self.last_pulse > LONGEST_GAP;
        (self.last_pulse, self.server_start) = (now, pulse.server_start);
        if was_broken || pulse.is_crowded {
            self.contact.steady_since = Timestamp::now();
        }
        self.contact.silent.clear();
        let job = |beat: &Beat| JobKey { namespace: beat.namespace.clone(), name: beat.job.clone() };
        let (mut before, mut news) = (std::mem::take(&mut self.beats), News::default());
        for beat in pulse.beats {
            let old = before.remove(&beat.execution);
            let is_still = |old: &Beat| !was_broken && old.is_claimed && old.heartbeat == beat.heartbeat;
            let still_since = old.as_ref().filter(|(old, _)| is_still(old)).map_or(now, |(_, since)| *since);
            let has_lapsed = now - still_since >= HEARTBEAT_LAPSE;
            if has_lapsed {
                self.contact.silent.insert(beat.execution, beat.heartbeat);
            }
            match old {
                Some((old, _)) if !has_lapsed && old.last_updated == beat.last_updated => {}
                Some(_) if !has_lapsed => news.progressed.push(job(&beat)),
                _ => news.changed.push(job(&beat)),
            }
            self.beats.insert(beat.execution, (beat, still_since));
        }
        news.changed.extend(before.values().map(|(ended, _)| job(ended)));
        news
    }
}

/// Never returns. It is also the slow poll behind the repository's notifications.
pub async fn take_pulses(context: &Context) {
    let Context { repository, monitor, queue, cache, .. } = context;
    let mut watch = None;
    loop {
        let pulse = async {
            if watch.is_none() {
                repository.migrate().await?;
            }
            repository.pulse().await
        };
        let (state, mut news) = match pulse.await {
            Ok(pulse) => {
                let watch = watch.get_or_insert_with(|| Watch::new(Instant::now()));
                let news = watch.take(pulse, Instant::now());
                (Ok(watch.contact.clone()), news)
            }
            Err(error) => {
                tracing::warn!("{error}");
                watch = None;
                (Err(error.to_string()), News::default())
            }
        };
        let is_reachable = state.is_ok();
        if monitor.0.send_replace(Some(state)).is_some_and(|old| old.is_ok() != is_reachable) {
            news.changed.extend([cache.jobs.jobs(), cache.instances.jobs(), cache.pods.jobs()].into_iter().flatten());
        }
        news.changed.iter().for_each(|job| queue.changed(job));
        news.progressed.iter().for_each(|job| queue.progressed(job));
        sleep(if is_reachable { PULSE_INTERVAL } else { PULSE_INTERVAL / 2 }).await;
    }
}

/// Never returns.
pub async fn listen(context: &Context) {
    loop {
        context.monitor.until_reachable_is(true).await;
        tokio::select! {
            // A connection to a server whose node has died never breaks by itself.
            () = context.monitor.until_reachable_is(false) => {}
            relayed = relay(context) => {
                if let Err(error) = relayed {
                    tracing::warn!("cannot listen for changes to the records: {error}");
                }
                sleep(PULSE_INTERVAL).await;
            }
        }
    }
}

async fn relay(Context { repository, queue, .. }: &Context) -> Result<()> {
    let changes =
        stream::unfold(repository.changes().await?, |mut changes| async { Some((changes.next().await?, changes)) });
    let mut batches = pin!(changes.ready_chunks(1000));
    while let Some(instances) = batches.next().await {
        for activity in repository.activity(&instances).await? {
            let job = JobKey { namespace: activity.namespace, name: activity.job };
            if activity.is_running { queue.progressed(&job) } else { queue.changed(&job) }
        }
        sleep(NEWS_INTERVAL).await;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes pulses, each at a second, with a heartbeat and a server start. Says whether the runner is then silent.
    fn is_silent(pulses: impl Iterator<Item = (u64, i64, i64)>) -> bool {
        let start = Instant::now();
        let mut watch = Watch::new(start);
        for (second, heartbeat, server_start) in pulses {
            let beat = Beat {
                execution: Uuid::nil(),
                namespace: "ns".to_owned(),
                job: "job".to_owned(),
                is_claimed: true,
                heartbeat: Timestamp::from_second(heartbeat).ok(),
                last_updated: Timestamp::UNIX_EPOCH,
            };
            let server_start = Timestamp::from_second(server_start).unwrap();
            watch.take(
                Pulse { beats: vec![beat], server_start, is_crowded: false },
                start + Duration::from_secs(second),
            );
        }
        !watch.contact.silent.is_empty()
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
