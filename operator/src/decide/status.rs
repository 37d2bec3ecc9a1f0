//! Adds the conditions to a status, and turns a change of status into an Event.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use tranche_crds::{Explanation, JobStatus, LATE, Phase, Summary};

use super::{
    attention::rank,
    late::Lateness,
    plan::{Kind, NewEvent, Plan, Update},
};
use crate::watch::Meta;

#[derive(Clone, Debug)]
pub struct InstanceStatus {
    pub summary: Summary,
    /// Whether something is wrong, though nothing has failed.
    pub is_warning: bool,
}

impl InstanceStatus {
    pub fn warning(summary: Summary) -> Self {
        Self { summary, is_warning: true }
    }
}

impl From<Summary> for InstanceStatus {
    fn from(summary: Summary) -> Self {
        Self { summary, is_warning: false }
    }
}

/// The same counters and steps, in another phase.
pub fn with_phase(summary: Summary, phase: Phase, reason: impl ToString, message: impl Into<Explanation>) -> Summary {
    Summary { phase, waiting_for: Vec::new(), ..summary }.with_reason(reason, message)
}

/// The parts of a status, and the stored one to compare it with.
pub struct StatusDraft<'a> {
    pub kind: Kind,
    pub meta: &'a Meta,
    pub stored: &'a JobStatus,
    pub status: InstanceStatus,
    /// The fields beside the summary and the conditions.
    pub other_fields: JobStatus,
    /// Whether it is a valid template, which is ready whatever its latest instance is doing.
    pub is_template: bool,
    /// Whether its status is about why its inbox is not watched, which keeps even a template from being ready.
    pub is_unwatched: bool,
    /// Whether a change gets an Event.
    pub emits_event: bool,
}

impl<'a> StatusDraft<'a> {
    pub fn new(kind: Kind, meta: &'a Meta, stored: &'a JobStatus, status: InstanceStatus) -> Self {
        let other_fields = JobStatus { identity: stored.identity.clone(), ..JobStatus::default() };
        Self { kind, meta, stored, status, other_fields, is_template: false, is_unwatched: false, emits_event: true }
    }

    /// Adds the status to the plan, unless it is stored already.
    pub fn plan_update(self, now: Timestamp, plan: &mut Plan<'a>) {
        if let Some(due) = self.other_fields.due_time.as_ref().filter(|_| rank(self.status.summary.phase).is_some()) {
            plan.is_due_or_wake(due.0, now);
        }
        let lateness = Lateness::of(&self.other_fields, self.status.summary.phase, now);
        let late_event = lateness.as_ref().and_then(|it| it.event(&self.other_fields, self.stored));
        let (conditions, events) =
            (self.conditions(lateness, now), self.event().into_iter().chain(late_event).collect());
        let status = JobStatus {
            observed_generation: self.meta.generation,
            summary: self.status.summary,
            conditions,
            ..self.other_fields
        };
        if status != *self.stored {
            plan.updates.push(Update { kind: self.kind, meta: self.meta, status, events });
        }
    }

    fn conditions(&self, lateness: Option<Lateness>, now: Timestamp) -> Vec<Condition> {
        let Summary { phase, reason, message, .. } = &self.status.summary;
        let failed =
            self.other_fields.failed_instances.filter(|&count| self.is_template && !self.is_unwatched && count > 0);
        let is_stalled = match (self.is_unwatched, self.is_template) {
            (true, _) => self.status.is_warning || self.other_fields.failed_instances > Some(0),
            (_, true) => failed.is_some(),
            _ => *phase == Phase::Failed,
        };
        let holds = [
            ("Complete", *phase == Phase::Completed),
            ("Failed", *phase == Phase::Failed),
            (
                "Ready",
                if self.is_template {
                    !is_stalled && !self.is_unwatched
                } else {
                    matches!(phase, Phase::Completed | Phase::Abandoned)
                },
            ),
            ("Reconciling", !self.is_template && phase.is_active()),
            ("Stalled", is_stalled),
        ];
        let condition = |(kind, holds): (&str, bool)| {
            let (reason, message) = match (kind, failed, &lateness) {
                ("Ready" | "Stalled", Some(count), _) => {
                    ("FailedInstances", &format!("Failed instances: {count}. Restart or abandon them."))
                }
                (LATE, _, Some(lateness)) => (lateness.reason, &lateness.message),
                _ => (reason.as_str(), message),
            };
            let status = if holds { "True" } else { "False" };
            let unchanged = self.stored.conditions.iter().find(|old| old.type_ == kind && old.status == status);
            // The API keeps whole seconds.
            let now = Time(Timestamp::from_second(now.as_second()).unwrap_or(now));
            Condition {
                type_: kind.to_owned(),
                status: status.to_owned(),
                reason: reason.to_owned(),
                message: if holds || kind == "Ready" { message.clone() } else { String::new() },
                observed_generation: Some(self.meta.generation),
                last_transition_time: unchanged.map_or(now, |old| old.last_transition_time.clone()),
            }
        };
        holds.into_iter().chain(lateness.as_ref().map(|it| (LATE, it.is_late()))).map(condition).collect()
    }

    fn event(&self) -> Option<NewEvent> {
        let (new, old) = (&self.status.summary, &self.stored.summary);
        let has_changed = (new.phase, new.attempt, &new.reason) != (old.phase, old.attempt, &old.reason)
            || self.other_fields.instance != self.stored.instance;
        let note = match (new.attempt, new.message.as_str()) {
            (0, message) => message.to_owned(),
            (attempt, "") => format!("Attempt {attempt} is {}.", new.phase.to_string().to_lowercase()),
            (attempt, message) => format!("Attempt {attempt}: {message}"),
        };
        let is_warning = self.status.is_warning || new.phase == Phase::Failed;
        (has_changed && self.emits_event).then(|| NewEvent { is_warning, reason: new.reason.clone(), note })
    }
}
