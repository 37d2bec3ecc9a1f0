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

use crate::{Cluster, Error, Result, progress::ProgressView, report::Report};

const EXIT_TIMED_OUT: u8 = 4;
const TICK: Duration = Duration::from_millis(500);
/// After this long without a current status, the user is told what is being waited for.
const WARN_AFTER: Duration = Duration::from_secs(10);

pub enum Until {
    /// The operator has written a status for the latest change to the object.
    Observed,
    Finished(ProgressView),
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
        let (mut status, mut is_current, mut is_connected) = (JobStatus::default(), false, true);
        let (mut ticks, mut warn_at) = (interval(TICK), Some(Instant::now() + WARN_AFTER));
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
                    (is_current, is_connected) = (is_up_to_date(&object, &status), true);
                }
                Some(Ok(None)) => return Err(Error::Other(format!("{}/{name} was deleted", self.kind))),
                Some(Err(error)) => {
                    let is_new = is_lost(error)? && std::mem::take(&mut is_connected);
                    if is_new {
                        until.print_line("Lost the connection to the cluster. Trying again.");
                    }
                }
                _ => {}
            }
            match &mut until {
                Until::Finished(progress) if is_current && status.summary.phase.is_active() => {
                    progress.show(&status.summary)
                }
                _ if is_current => return Ok(Report::new(&self.kind, name, status)),
                _ if warn_at.take_if(|time| *time <= Instant::now()).is_some() => {
                    until.print_line("Waiting for the operator. Is it running, and does it watch this namespace?");
                }
                _ => {}
            }
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                until.print_line("Gave up waiting. What was asked for still holds.");
                if !is_current {
                    // The phase that is stored is about an earlier request.
                    status.summary.phase = Phase::Pending;
                    status.summary = status.summary.with_reason("NoAnswer", "The operator has not answered yet.");
                }
                return Ok(Report {
                    code: EXIT_TIMED_OUT,
                    is_timed_out: true,
                    ..Report::new(&self.kind, name, status)
                });
            }
        }
    }
}

impl Until {
    fn print_line(&self, line: &str) {
        match self {
            Self::Observed => eprintln!("{line}"),
            Self::Finished(progress) => progress.print_line(line),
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
pub fn is_up_to_date(object: &DynamicObject, status: &JobStatus) -> bool {
    let summary = &status.summary;
    let refusals = ["InvalidSpec", "AlreadyCompleted", "NotRestartable", "Suspended"];
    let is_template = || Definition::read(object.data["spec"].clone()).is_ok_and(|it| it.job.spec.is_template());
    let is_about_to_restart = matches!(ReapplyState::of(&object.metadata), ReapplyState::Reapplied(_))
        && matches!(summary.phase, Phase::Failed | Phase::Stopped)
        && !refusals.contains(&summary.reason.as_str())
        && !is_template();
    Some(status.observed_generation) >= object.metadata.generation && !is_about_to_restart
}

/// Whether an error of the watch means a lost connection. One that retrying cannot fix ends the command.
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
