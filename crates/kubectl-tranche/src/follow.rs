//! Follows the status of a job or an instance.

use std::{pin::pin, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Resource, ResourceExt,
    api::DynamicObject,
    runtime::{WatchStreamExt, watcher},
};
use serde::Deserialize;
use tokio::time::{Instant, MissedTickBehavior, interval};
use tranche_crds::{Definition, JobStatus, Phase, reapply::ReapplyState};

use crate::{Cluster, Error, Result, report::Report, screen::Screen};

const EXIT_TIMED_OUT: u8 = 4;
const TICK: Duration = Duration::from_millis(500);
/// After this long without an answer, the user is told what is being waited for.
const SILENCE: Duration = Duration::from_secs(10);

pub enum Until {
    /// The status is about all that has been asked of the object.
    Answered,
    AtRest(Screen),
}

pub struct Follower {
    api: Api<DynamicObject>,
    kind: String,
    deadline: Option<Instant>,
}

impl Follower {
    pub fn of<K: Resource<DynamicType = ()>>(cluster: &Cluster, timeout: Option<Duration>) -> Self {
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        Self { api: cluster.untyped::<K>(), kind: K::kind(&()).to_lowercase(), deadline }
    }

    /// It outlasts an API server or an operator that is down for a while.
    pub async fn follow(&self, name: &str, mut until: Until) -> Result<Report> {
        let mut events = pin!(watcher::watch_object(self.api.clone(), name).default_backoff());
        let (mut status, mut is_answer, mut is_in_touch) = (JobStatus::default(), false, true);
        let (mut ticks, mut complaint) = (interval(TICK), Some(Instant::now() + SILENCE));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let event = tokio::select! {
                biased;
                event = events.next() => event,
                _ = ticks.tick() => None,
            };
            match event {
                Some(Ok(Some(object))) => {
                    status = status_of(&object)?;
                    (is_answer, is_in_touch) = (answers(&object, &status), true);
                }
                Some(Ok(None)) => return Err(Error::Other(format!("{}/{name} was deleted", self.kind))),
                Some(Err(error)) => {
                    let is_news = is_lost(error)? && std::mem::take(&mut is_in_touch);
                    if is_news {
                        until.say("Lost touch with the cluster. Trying again.");
                    }
                }
                _ => {}
            }
            match &mut until {
                Until::AtRest(screen) if is_answer && status.summary.phase.is_active() => screen.show(&status.summary),
                _ if is_answer => return Ok(Report::new(&self.kind, name, status)),
                _ if complaint.take_if(|time| *time <= Instant::now()).is_some() => {
                    until.say("Waiting for the operator. Is it running, and does it watch this namespace?");
                }
                _ => {}
            }
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                until.say("Gave up waiting. What was asked for still holds.");
                if !is_answer {
                    // The phase that is stored is about an earlier request.
                    status.summary.phase = Phase::Pending;
                    (status.summary.reason, status.summary.message) =
                        ("NoAnswer".to_owned(), "The operator has not answered yet.".to_owned());
                }
                return Ok(Report { code: EXIT_TIMED_OUT, is_overdue: true, ..Report::new(&self.kind, name, status) });
            }
        }
    }
}

impl Until {
    fn say(&self, line: &str) {
        match self {
            Self::Answered => eprintln!("{line}"),
            Self::AtRest(screen) => screen.say(line),
        }
    }
}

pub fn status_of(object: &DynamicObject) -> Result<JobStatus> {
    Option::deserialize(&object.data["status"]).map(Option::unwrap_or_default).map_err(|error| {
        let name = object.name_any();
        Error::Other(format!("cannot read the status of {name}: {error}. Use the plugin of the operator's version"))
    })
}

/// Whether the operator wrote this status after the last edit, and after an unchanged apply that asks for a restart.
pub fn answers(object: &DynamicObject, status: &JobStatus) -> bool {
    let summary = &status.summary;
    let refusals = ["InvalidSpec", "AlreadyCompleted", "NotRestartable", "Suspended"];
    let is_template = || Definition::read(object.data["spec"].clone()).is_ok_and(|it| it.job.spec.is_template());
    let is_about_to_restart = matches!(ReapplyState::of(&object.metadata), ReapplyState::Reapplied(_))
        && matches!(summary.phase, Phase::Failed | Phase::Stopped)
        && !refusals.contains(&summary.reason.as_str())
        && !is_template();
    Some(status.observed_generation) >= object.metadata.generation && !is_about_to_restart
}

/// Whether an error of the watch is worth a word. One that will not pass ends the command.
fn is_lost(error: watcher::Error) -> Result<bool> {
    use watcher::Error::{InitialListFailed, WatchFailed, WatchStartFailed};
    let (InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error)) = error else { return Ok(false) };
    match &error {
        kube::Error::Api(status) if matches!(status.code, 401 | 403 | 404) => {
            Err(Error::api("watch the status")(error))
        }
        _ => Ok(true),
    }
}
