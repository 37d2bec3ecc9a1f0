//! The scheduled times that are due, each with the instance that the repository knows for it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tranche_crds::{CatchUp, CronSchedule, Job, Schedule, ScheduleStatus};
use tranche_model::Parameters;
use tranche_repository::{NewTime, RecordedUntil, ScheduledInstance};

use crate::watch::Meta;

/// How many times one pass looks up. It creates a JobInstance for at most one of them.
const TIMES_AT_ONCE: usize = 16;
/// How many of the past times are recorded under `catchUp: Latest`, where there are more than twice as many.
const MOST_SUPERSEDED: usize = 1_000;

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
    pub fn times(&self, now: Timestamp, until: Option<&RecordedUntil>) -> impl Iterator<Item = Timestamp> + use<'_> {
        self.cron.from(self.position(now, until))
    }

    /// The earlier times have had their JobInstances, or are passed over.
    pub fn position(&self, now: Timestamp, until: Option<&RecordedUntil>) -> Timestamp {
        let start = self.start(now);
        // No time is left behind before the repository knows of it.
        self.only_latest(now).map_or(start, |latest| start.max(latest.min(self.first_unrecorded(now, until))))
    }

    /// From where the times have yet to be recorded. After an edit, that is done again for all that wait.
    pub fn first_unrecorded(&self, now: Timestamp, until: Option<&RecordedUntil>) -> Timestamp {
        let (start, current) = (self.start(now), until.filter(|until| until.version == self.version()));
        current.map_or(start, |until| until.first_unrecorded.unwrap_or(Timestamp::MAX).max(start))
    }

    /// Names the present spec.
    pub fn version(&self) -> String {
        format!("{}/{}", self.meta.uid, self.meta.generation)
    }

    /// The earliest time that this job's schedule covers.
    pub fn floor(&self, now: Timestamp) -> Timestamp {
        self.cron.since.unwrap_or_else(|| self.meta.created.min(self.start(now)))
    }

    /// With `catchUp: Latest`, the latest time that has come.
    pub fn only_latest(&self, now: Timestamp) -> Option<Timestamp> {
        (self.schedule.catch_up == Some(CatchUp::Latest)).then(|| self.cron.back_from(now).next()).flatten()
    }

    fn start(&self, now: Timestamp) -> Timestamp {
        let start = self.stored_start(now);
        // Times that are passed over take no turn, so nothing else would bound the record of a mistaken `since`.
        let is_far_back = self.schedule.catch_up == Some(CatchUp::Latest)
            && self.cron.from(start).take_while(|&time| time <= now).nth(2 * MOST_SUPERSEDED).is_some();
        is_far_back.then(|| self.cron.back_from(now).nth(MOST_SUPERSEDED)).flatten().unwrap_or(start)
    }

    fn stored_start(&self, now: Timestamp) -> Timestamp {
        match (self.stored, self.cron.since) {
            (Some(stored), since) if since.is_none() || stored.since == self.schedule.since => {
                // Not from a `next` that is still to come: the cron may have been edited.
                let start = stored.next.as_ref().map_or(now, |next| next.0.min(now));
                // An edit may have given the next value a time that has passed, which must not lose it.
                let promised = stored.next_value.as_deref().and_then(|value| self.cron.first_time_from(value));
                let start = promised.map_or(start, |promised| promised.min(start));
                since.map_or(start, |since| since.max(start))
            }
            (_, Some(since)) => since,
            // A schedule that an edit has added counts from when it is first seen.
            (_, None) if self.meta.generation > 1 => now,
            (_, None) => self.meta.created,
        }
    }

    /// A scheduled time, with the instance that it would get.
    pub fn new_time(&self, time: Timestamp) -> NewTime {
        NewTime { values: self.cron.values_of(time), ..self.with_value(time, self.cron.value_of(time)) }
    }

    /// As [`Self::new_time`], with this value in the schedule's parameter.
    pub fn with_value(&self, time: Timestamp, value: String) -> NewTime {
        let parameters = self.parameters_for(&value);
        let (key, run) = (Parameters::key_of(&parameters), self.job.spec.run());
        NewTime { time, values: vec![value.clone()], value, parameters, key, run, passed_over: None }
    }

    /// The identifying parameters of a new instance.
    pub fn parameters_for(&self, value: &str) -> BTreeMap<String, String> {
        let mut parameters = self.job.parameters.identifying();
        parameters.insert(self.schedule.parameter.clone(), value.to_owned());
        parameters
    }

    /// The first few of [`Self::times`] that are due, before they are looked up.
    pub fn due(&self, now: Timestamp, until: Option<&RecordedUntil>) -> Vec<DueTime> {
        let due = |time| {
            let NewTime { values, parameters, key, .. } = self.new_time(time);
            DueTime { time, values, parameters, key, recorded: None }
        };
        self.times(now, until).take_while(|&time| time <= now).take(TIMES_AT_ONCE).map(due).collect()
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
