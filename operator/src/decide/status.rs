//! Turns a standing into a status with its conditions, and a change of status into an Event.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use tranche_crds::{JobStatus, Phase, Summary};

use super::{Kind, Notice, Plan, Update};
use crate::watch::Meta;

#[derive(Clone, Debug)]
pub struct Standing {
    pub summary: Summary,
    /// Whether something is wrong, though nothing has failed.
    pub is_troubled: bool,
}

impl Standing {
    pub fn troubled(summary: Summary) -> Self {
        Self { summary, is_troubled: true }
    }
}

impl From<Summary> for Standing {
    fn from(summary: Summary) -> Self {
        Self { summary, is_troubled: false }
    }
}

/// The same counters and steps, in another phase.
pub fn restate(summary: Summary, phase: Phase, reason: impl ToString, message: impl ToString) -> Summary {
    Summary { phase, reason: reason.to_string(), message: message.to_string(), ..summary }
}

/// A status in the making.
pub struct Draft<'a> {
    pub kind: Kind,
    pub meta: &'a Meta,
    pub stored: &'a JobStatus,
    pub standing: Standing,
    /// The fields beside the summary and the conditions.
    pub rest: JobStatus,
    /// Whether it is a valid template, which is ready whatever its latest instance is doing.
    pub is_template: bool,
    /// Whether a change gets an Event.
    pub is_announced: bool,
}

impl<'a> Draft<'a> {
    pub fn new(kind: Kind, meta: &'a Meta, stored: &'a JobStatus, standing: Standing) -> Self {
        let rest = JobStatus { identity: stored.identity.clone(), ..JobStatus::default() };
        Self { kind, meta, stored, standing, rest, is_template: false, is_announced: true }
    }

    /// Adds the status to the plan, unless it is stored already.
    pub fn finish(self, now: Timestamp, plan: &mut Plan<'a>) {
        let (conditions, notice) = (self.conditions(now), self.notice());
        let status = JobStatus {
            observed_generation: self.meta.generation,
            summary: self.standing.summary,
            conditions,
            ..self.rest
        };
        if status != *self.stored {
            plan.updates.push(Update { kind: self.kind, meta: self.meta, status, notice });
        }
    }

    fn conditions(&self, now: Timestamp) -> Vec<Condition> {
        let Summary { phase, reason, message, .. } = &self.standing.summary;
        let failed = self.rest.failed_instances.filter(|&count| self.is_template && count > 0);
        let is_stalled = if self.is_template { failed.is_some() } else { *phase == Phase::Failed };
        let holds = [
            ("Complete", *phase == Phase::Completed),
            ("Failed", *phase == Phase::Failed),
            (
                "Ready",
                if self.is_template { !is_stalled } else { matches!(phase, Phase::Completed | Phase::Abandoned) },
            ),
            ("Reconciling", !self.is_template && phase.is_active()),
            ("Stalled", is_stalled),
        ];
        let condition = |(kind, holds): (&str, bool)| {
            let (reason, message) = match failed.filter(|_| matches!(kind, "Ready" | "Stalled")) {
                Some(count) => ("FailedInstances", &format!("Failed instances: {count}. Restart or abandon them.")),
                None => (reason.as_str(), message),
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
        holds.map(condition).into()
    }

    fn notice(&self) -> Option<Notice> {
        let (new, old) = (&self.standing.summary, &self.stored.summary);
        let is_news = (new.phase, new.attempt, &new.reason) != (old.phase, old.attempt, &old.reason)
            || self.rest.instance != self.stored.instance;
        let note = match (new.attempt, new.message.as_str()) {
            (0, message) => message.to_owned(),
            (attempt, "") => format!("Attempt {attempt} is {}.", new.phase.to_string().to_lowercase()),
            (attempt, message) => format!("Attempt {attempt}: {message}"),
        };
        let is_warning = self.standing.is_troubled || new.phase == Phase::Failed;
        (is_news && self.is_announced).then(|| Notice { is_warning, reason: new.reason.clone(), note })
    }
}
