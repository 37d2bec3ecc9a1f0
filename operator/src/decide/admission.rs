//! Whether it is an instance's turn: under `inOrder` and `concurrency` in its job, and under the limits that jobs share.

use jiff::Timestamp;
use tranche_crds::{BatchJobSpec, Explanation, Job, Phase, Summary, WaitKind, WaitingFor};
use tranche_repository::Hold;

use super::{
    instances::Instance,
    status::{InstanceStatus, with_phase},
};
use crate::{
    limits::{Ask, Room},
    observe::{Observed, Records},
};

/// Why an instance has no pod yet.
pub struct Wait {
    pub reason: &'static str,
    pub explanation: Explanation,
    pub waiting_for: Vec<WaitingFor>,
    /// Whether something is wrong.
    pub is_warning: bool,
}

impl Wait {
    pub fn new(reason: &'static str, explanation: impl Into<Explanation>, waiting_for: WaitingFor) -> Self {
        Self { reason, explanation: explanation.into(), waiting_for: vec![waiting_for], is_warning: false }
    }

    pub fn status(self, summary: Summary) -> InstanceStatus {
        let summary = with_phase(summary, Phase::Pending, self.reason, self.explanation);
        let summary = Summary { waiting_for: self.waiting_for, ..summary };
        if self.is_warning { InstanceStatus::warning(summary) } else { summary.into() }
    }
}

/// Instances must be offered to it oldest first. No message has a place in line, which would change at every turn.
pub struct Admission<'a> {
    concurrency: usize,
    running: usize,
    is_in_order: bool,
    /// The instance that holds the later ones back, and what it must do first.
    held_by: Option<(&'a str, &'static str)>,
    newcomer: Option<&'a str>,
    room: Room,
    last_launch: Timestamp,
}

impl<'a> Admission<'a> {
    pub fn new(observed: &Observed, records: &Records, running: usize, newcomer: Option<&'a str>) -> Self {
        let concurrency = observed.spec().map_or(1, BatchJobSpec::concurrency) as usize;
        let is_in_order = observed.spec().and_then(|spec| spec.schedule.as_ref()?.in_order) == Some(true);
        let last_launch = records.executions.iter().map(|it| it.create_time).max().unwrap_or_default();
        Self { concurrency, running, is_in_order, held_by: None, newcomer, room: records.room, last_launch }
    }

    /// Takes one of the job's own slots.
    pub fn admit(&mut self) -> Result<(), Wait> {
        let instance = |name| WaitingFor::new(WaitKind::Instance, Some(name));
        if let Some((earlier, until)) = self.held_by {
            let message = format!("Waiting for {earlier} to {until}, as `inOrder` is set.");
            return Err(Wait::new("HeldBack", message, instance(earlier)));
        }
        if self.running >= self.concurrency {
            let message = format!("Waiting for its turn, as `concurrency` is {}.", self.concurrency);
            return Err(Wait::new("Queued", message, WaitingFor::new(WaitKind::Concurrency, None)));
        }
        if let Some(newcomer) = self.newcomer {
            let message = format!("Waiting for {newcomer} to take its place in line.");
            return Err(Wait::new("Queued", message, instance(newcomer)));
        }
        self.running += 1;
        Ok(())
    }

    /// Takes room under the limits that jobs share. The successor of a lost runner is first in its namespace's line.
    pub fn take_room(&mut self, instance: &Instance<'_>, job: &Job, is_successor: bool) -> Result<Ask, Wait> {
        let semaphore = job.spec.semaphore.as_ref();
        let Some(left) = self.room.launches.checked_sub(1) else {
            let semaphore = semaphore.filter(|_| self.room.limit == WaitKind::Semaphore);
            let limit = WaitingFor::new(self.room.limit, semaphore.map(|it| it.name.as_str()));
            let size = semaphore.map(|it| format!(", whose limit is {}", it.limit())).unwrap_or_default();
            return Err(Wait::new("Queued", format!("Waiting for {limit}{size}."), limit));
        };
        self.room.launches = left;
        let since = if is_successor { Timestamp::MIN } else { instance.resource.meta.created.max(self.last_launch) };
        Ok(Ask { since, hold: Hold { places: job.spec.places(), semaphore: semaphore.cloned() } })
    }

    /// Under `inOrder`, an instance holds the later ones back if it waits for anything but its turn.
    pub fn record(&mut self, instance: &Instance<'a>, status: &InstanceStatus) {
        let until = match (status.summary.phase, status.summary.waiting_for.first().map(|it| it.kind)) {
            (Phase::Failed | Phase::Stopped, _) => "be restarted or abandoned",
            (_, Some(WaitKind::Job | WaitKind::Restart)) => "start",
            _ => return,
        };
        if self.is_in_order {
            self.held_by.get_or_insert((&instance.resource.meta.name, until));
        }
    }
}
