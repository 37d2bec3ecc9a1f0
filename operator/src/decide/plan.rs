//! What a decision returns.

use jiff::{SignedDuration, Timestamp};
use tranche_crds::{BatchJobSpec, Job, JobInstanceSpec, JobStatus};
use tranche_repository::{
    Cause, Ending, Execution, HeldState, NewNotification, NewTime, PassedOver, RecordedUntil, TimeRecord,
};
use uuid::Uuid;

use super::request::Request;
use crate::{limits::Ask, observe::Observed, watch::Meta};

/// How long after a refusal, such as by a quota, an object is tried again.
const REFUSAL_RETRY: SignedDuration = SignedDuration::from_secs(5);

#[derive(Debug, Default)]
pub struct Plan<'a> {
    /// In order.
    pub actions: Vec<Action<'a>>,
    /// The statuses that are out of date, instances first.
    pub updates: Vec<Update<'a>>,
    /// What the updates bring for webhooks.
    pub notifications: Vec<NewNotification>,
    /// When to reconcile again even if nothing happens.
    pub wake: Option<Timestamp>,
}

#[derive(Debug)]
pub enum Action<'a> {
    Arm {
        job: &'a Meta,
        execution: Uuid,
    },
    CreateInstance {
        job: &'a Meta,
        name: String,
        spec: JobInstanceSpec,
    },
    Adopt {
        job: &'a Meta,
        instance: &'a Meta,
    },
    /// Writes a new instance's identity into its status, before anything runs under it.
    Identify(Box<Update<'a>>),
    DeleteInstance(&'a Meta),
    Launch {
        job: Box<Job>,
        attempt: u32,
        cause: Cause,
        request: Request,
        scheduled_time: Option<String>,
        /// `None` for an execution that is to get no pod.
        ask: Option<Ask>,
    },
    /// Replaces an active execution's request. If that is withdrawn, it also asks the runner to stop.
    UpdateRequest {
        execution: Uuid,
        request: Request,
    },
    Close {
        execution: &'a Execution,
        ending: Ending,
    },
    Abandon(Uuid),
    RecordTimes {
        until: RecordedUntil,
        times: Vec<NewTime>,
    },
    PassOver(Vec<(i64, PassedOver)>),
    Hold {
        time: &'a TimeRecord,
        hold: Option<HeldState>,
    },
    CreatePod {
        instance: &'a Meta,
        execution: &'a Execution,
        spec: &'a BatchJobSpec,
        /// `None` for the runner's own.
        worker: Option<WorkerPod>,
    },
    CreateWatcher {
        job: &'a Meta,
        name: String,
        digest: String,
        /// Only what a watcher needs.
        spec: Box<BatchJobSpec>,
    },
    CreateNotifier {
        job: &'a Meta,
        name: String,
        digest: String,
        /// Only what a notifier needs.
        spec: Box<BatchJobSpec>,
    },
    DeletePod(&'a Meta),
}

/// An extra pod that runs some of a step's partitions.
#[derive(Clone, Debug)]
pub struct WorkerPod {
    pub name: String,
    pub step: String,
    /// The image of the execution's runner, which shares checkpoints with its workers, so an upgrade must not come between them.
    pub runner_image: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Job,
    Instance,
}

#[derive(Debug)]
pub struct Update<'a> {
    pub kind: Kind,
    pub meta: &'a Meta,
    pub status: JobStatus,
    pub events: Vec<NewEvent>,
}

/// An Event.
#[derive(Debug, PartialEq)]
pub struct NewEvent {
    pub is_warning: bool,
    pub reason: String,
    pub note: String,
}

impl Plan<'_> {
    /// What its launches need under the limits that jobs share.
    pub fn asks(&self) -> Vec<Ask> {
        let ask = |action: &Action<'_>| if let Action::Launch { ask, .. } = action { ask.clone() } else { None };
        self.actions.iter().filter_map(ask).collect()
    }

    pub fn wake_at(&mut self, time: Timestamp) {
        self.wake = Some(self.wake.map_or(time, |wake| wake.min(time)));
    }

    /// Whether the time has come. If it has not, the job wakes then.
    pub fn is_due_or_wake(&mut self, time: Timestamp, now: Timestamp) -> bool {
        if time > now {
            self.wake_at(time);
        }
        time <= now
    }

    /// Whether an object with this name may be created now. After a recent refusal, the job wakes when it may.
    pub fn may_create_or_wake(&mut self, observed: &Observed, name: &str) -> bool {
        observed.refusals.get(name).is_none_or(|refusal| self.is_due_or_wake(refusal.at + REFUSAL_RETRY, observed.now))
    }
}
