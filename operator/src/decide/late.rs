//! The condition `Late`, and its Event.

use jiff::Timestamp;
use tranche_crds::{Attention, JobStatus, LATE, Phase};

use super::{attention::late_since, plan::NewEvent};

pub struct Lateness {
    pub reason: &'static str,
    /// Empty unless it is late.
    pub message: String,
}

impl Lateness {
    /// Of a JobInstance or a BatchJob with these fields in its status. `None` if nothing is due at any time.
    pub fn of(status: &JobStatus, phase: Phase, now: Timestamp) -> Option<Self> {
        let not_late = |reason| Some(Self { reason, message: String::new() });
        let message = match (&status.due_time, status.late_instances) {
            (Some(due), _) if late_since(Some(due.0), phase, now).is_some() => {
                format!("It was due at {}, and has not completed.", moment(due.0))
            }
            (Some(due), _)
                if phase == Phase::Completed && status.end_time.as_ref().is_some_and(|end| end.0 > due.0) =>
            {
                return not_late("CompletedLate");
            }
            (Some(_), _) | (_, Some(0)) => return not_late("NotLate"),
            (_, Some(count)) => {
                let first = status.attention.iter().find_map(describe).unwrap_or_default();
                format!("Late instances: {count}. {first}").trim_end().to_owned()
            }
            (None, None) => return None,
        };
        Some(Self { reason: LATE, message })
    }

    pub fn is_late(&self) -> bool {
        self.reason == LATE
    }

    /// An instance gets one when it becomes late, and a job when more of its instances do.
    pub fn event(&self, new: &JobStatus, stored: &JobStatus) -> Option<NewEvent> {
        let is_news = self.is_late() && (!stored.is_late() || new.late_instances > stored.late_instances);
        let named = newly_late(new, stored).find_map(describe);
        is_news.then(|| NewEvent {
            is_warning: true,
            reason: LATE.to_owned(),
            note: named.unwrap_or_else(|| self.message.clone()),
        })
    }
}

/// What a job's new status lists as late, and its stored one does not.
pub fn newly_late<'a>(new: &'a JobStatus, stored: &'a JobStatus) -> impl Iterator<Item = &'a Attention> {
    let late = |status: &'a JobStatus| status.attention.iter().filter(|it| it.late_since.is_some());
    late(new).filter(move |it| !late(stored).any(|old| (&old.parameters, old.run) == (&it.parameters, it.run)))
}

fn describe(it: &Attention) -> Option<String> {
    Some(format!("{} was due at {}, and has not completed.", it.label(), moment(it.late_since.as_ref()?.0)))
}

fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}
