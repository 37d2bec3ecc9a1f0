//! What a decision returns.

use jiff::Timestamp;
use tranche_crds::{Job, JobInstanceSpec, JobStatus};
use tranche_repository::{Cause, Ending, Execution};
use uuid::Uuid;

use super::{Request, Worker};
use crate::watch::Meta;

#[derive(Debug, Default)]
pub struct Plan<'a> {
    /// In order.
    pub actions: Vec<Action<'a>>,
    /// The statuses that are out of date, instances first.
    pub updates: Vec<Update<'a>>,
    /// When to look again even if nothing happens.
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
    },
    /// Replaces an active execution's request. If that is withdrawn, it also asks the runner to stop.
    Note {
        execution: Uuid,
        request: Request,
    },
    Close {
        execution: &'a Execution,
        ending: Ending,
    },
    Abandon(Uuid),
    CreatePod {
        instance: &'a Meta,
        execution: &'a Execution,
        /// `None` for the runner's own.
        worker: Option<Worker>,
    },
    DeletePod(&'a Meta),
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
    pub notice: Option<Notice>,
}

/// An Event.
#[derive(Debug, PartialEq)]
pub struct Notice {
    pub is_warning: bool,
    pub reason: String,
    pub note: String,
}

impl Plan<'_> {
    pub fn wake_at(&mut self, time: Timestamp) {
        self.wake = Some(self.wake.map_or(time, |wake| wake.min(time)));
    }

    /// Whether the time has come. If it has not, the job is looked at again then.
    pub fn is_due(&mut self, time: Timestamp, now: Timestamp) -> bool {
        if time > now {
            self.wake_at(time);
        }
        time <= now
    }
}
