//! The scheduled times that are due, each with the instance that the repository knows for it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tranche_crds::{CronSchedule, Job, Schedule, ScheduleStatus};
use tranche_model::Parameters;
use tranche_repository::ScheduledInstance;

use crate::watch::Meta;

/// How many times one pass looks up. It creates a JobInstance for at most one of them.
const TIMES_AT_ONCE: usize = 16;

/// A job's schedule, and how far it has come.
pub struct ScheduleCursor<'a> {
    pub job: &'a Job,
    pub meta: &'a Meta,
    pub schedule: &'a Schedule,
    pub cron: &'a CronSchedule,
    pub stored: Option<&'a ScheduleStatus>,
}

#[derive(Debug)]
pub struct DueTime {
    pub time: Timestamp,
    /// What the schedule's parameter may have held for it.
    pub values: Vec<String>,
    /// The identifying parameters that a new instance would get, and their digest.
    pub parameters: BTreeMap<String, String>,
    pub key: String,
    /// The instance that it has had, under whatever `run` and other parameters.
    pub recorded: Option<ScheduledInstance>,
}

impl ScheduleCursor<'_> {
    /// The times that may have no JobInstance yet, in order.
    pub fn times(&self, now: Timestamp) -> impl Iterator<Item = Timestamp> {
        let start = match (self.stored, self.cron.since) {
            (Some(stored), since) if since.is_none() || stored.since == self.schedule.since => {
                // Not from a `next` that is still to come: the cron may have been edited.
                let start = stored.next.as_ref().map_or(now, |next| next.0.min(now));
                since.map_or(start, |since| since.max(start))
            }
            (_, Some(since)) => since,
            // A schedule that an edit has added counts from when it is first seen.
            (_, None) if self.meta.generation > 1 => now,
            (_, None) => self.meta.created,
        };
        self.cron.from(start)
    }

    /// The first few of those times that are due, before they are looked up.
    pub fn due(&self, now: Timestamp) -> Vec<DueTime> {
        let due = |time| {
            let mut parameters = self.job.parameters.identifying();
            parameters.insert(self.schedule.parameter.clone(), self.cron.value_of(time));
            let (values, key) = (self.cron.values_of(time), Parameters::key_of(&parameters));
            DueTime { time, values, parameters, key, recorded: None }
        };
        self.times(now).take_while(|&time| time <= now).take(TIMES_AT_ONCE).map(due).collect()
    }
}

impl DueTime {
    /// Takes the first of these instances that is this time's.
    pub fn find_among(&mut self, instances: &[ScheduledInstance]) {
        let is_own = |it: &&ScheduledInstance| it.key == self.key || self.is(it.scheduled_time.as_ref());
        self.recorded = instances.iter().find(is_own).cloned();
    }

    pub fn is(&self, scheduled_time: Option<&String>) -> bool {
        scheduled_time.is_some_and(|value| self.values.contains(value))
    }
}
