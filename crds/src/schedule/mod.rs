//! The times of a schedule.

mod clock;
mod cron;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, iter::successors};

use croner::Cron;
use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime},
    tz::{AmbiguousOffset, TimeZone},
};
use tranche_model::{Fault, FieldType, Result};

use self::clock::Clock;
use crate::{CatchUp, Job};

const INSTANT: SignedDuration = SignedDuration::from_nanos(1);

/// A checked schedule.
#[derive(Clone, Debug)]
pub struct CronSchedule {
    cron: Cron,
    zone: TimeZone,
    is_daily: bool,
    holidays: BTreeSet<Date>,
    offset: i32,
    /// How long after its time an instance is late.
    pub due_within: Option<SignedDuration>,
    /// The time from which past times run too.
    pub since: Option<Timestamp>,
}

impl CronSchedule {
    /// The job's schedule, if it has one.
    pub fn of(job: &Job) -> Result<Option<Self>> {
        let Some(spec) = &job.spec.schedule else { return Ok(None) };
        let invalid = |field: &str, cause: String| Fault::invalid_spec(cause).at(format!("spec.schedule.{field}"));
        let name = &spec.parameter;
        let is_daily = match job.spec.parameters.iter().find(|parameter| parameter.name == *name) {
            None => return Err(invalid("parameter", format!("`{name}` is not in spec.parameters"))),
            Some(parameter) => match (parameter.kind, parameter.identifying) {
                (Some(kind @ (FieldType::Date | FieldType::Timestamp)), None | Some(true)) => kind == FieldType::Date,
                _ => return Err(invalid("parameter", format!("`{name}` must be an identifying date or timestamp"))),
            },
        };
        if let Some(unset) = job.spec.parameters.iter().position(|other| other.value.is_none() && other.name != *name) {
            let cause = format!("is needed, as the schedule sets only `{name}`");
            return Err(Fault::invalid_spec(cause).at(format!("spec.parameters[{unset}].value")));
        }
        let cron = cron::parse(&spec.cron).map_err(|cause| invalid("cron", cause))?;
        let holidays = spec.except.iter().enumerate().map(|(index, date)| {
            let cause = format!("`{date}` is not a date such as 2027-01-31");
            date.parse().map_err(|_| invalid(&format!("except[{index}]"), cause))
        });
        let holidays = holidays.collect::<Result<_>>()?;
        let due_within = spec.due_within.map(|it| SignedDuration::try_from(it.0).unwrap_or(SignedDuration::MAX));
        if due_within.is_some_and(|it| it.is_zero()) {
            return Err(invalid("dueWithin", "is zero, so every instance would be late".to_owned()));
        }
        if spec.catch_up == Some(CatchUp::Latest) && spec.in_order == Some(true) {
            return Err(invalid("catchUp", "`Latest` passes times over, which `inOrder` forbids".to_owned()));
        }
        let (zone, offset) = (job.time_zone.clone(), spec.offset.unwrap_or(0));
        let mut schedule = Self { cron, zone, is_daily, holidays, offset, due_within, since: None };
        if let Some(since) = &spec.since {
            let cause = || invalid("since", format!("`{since}` is not such as 2027-01-31 or 2027-01-31T06:00:00Z"));
            schedule.since = Some(schedule.time_of(since).ok_or_else(cause)?);
        }
        let year_2000 = schedule.time_of("2000-01-01").unwrap_or_default();
        match &schedule.from(year_2000).take(2).map(|time| schedule.text_of(time)).collect::<Vec<_>>()[..] {
            [] => Err(invalid("cron", "matches no day".to_owned())),
            [first, second] if first == second => {
                Err(invalid("cron", format!("runs more than once a day, so `{name}` must be a timestamp, not a date")))
            }
            _ => Ok(Some(schedule)),
        }
    }

    /// The scheduled times from `start` on. A time that the clocks repeat counts once, the first time; those that they
    /// skip count as one, at the end of the gap.
    pub fn from(&self, start: Timestamp) -> impl Iterator<Item = Timestamp> {
        let just_before = start.checked_sub(INSTANT).ok();
        successors(just_before.and_then(|time| self.after(time)), |&time| self.after(time))
    }

    /// The scheduled times up to `end`, the latest first.
    pub fn back_from(&self, end: Timestamp) -> impl Iterator<Item = Timestamp> {
        // The clocks may have gone back since the latest of them, so the search begins at one that is still to come.
        successors(self.after(end), |&time| self.before(time)).skip(1)
    }

    /// The first time that each holiday would have had, and what the parameter would have held for that day.
    pub fn holidays(&self) -> impl Iterator<Item = (Timestamp, String)> {
        let first_time = |&date: &Date| {
            let reading = self.cron.find_next_occurrence(&Clock(date.into()), true).ok()?.0;
            self.instant(reading).filter(|_| reading.date() == date)
        };
        self.holidays.iter().filter_map(first_time).map(|time| (time, self.text_of(time)))
    }

    /// What a scheduled time puts in the parameter.
    pub fn value_of(&self, time: Timestamp) -> String {
        self.text_of(self.shifted(time, self.offset))
    }

    /// What the parameter may have held for a scheduled time, as its type may have been edited since.
    pub fn values_of(&self, time: Timestamp) -> Vec<String> {
        let time = self.shifted(time, self.offset);
        let date = self.date_of(time);
        let midnight = self.instant(date.into()).unwrap_or(time);
        let is_alone = || self.from(midnight).take(2).filter(|&other| self.date_of(other) == date).count() == 1;
        [time.to_string()].into_iter().chain((self.is_daily || is_alone()).then(|| date.to_string())).collect()
    }

    /// The scheduled time that puts this value in the parameter, if one does.
    pub fn time_for(&self, value: &str) -> Option<Timestamp> {
        let named = self.from(self.time_of(value)?).next().filter(|&time| self.text_of(time) == value)?;
        Some(self.shifted(named, -self.offset))
    }

    /// The first scheduled time that puts this value or a later one in the parameter.
    pub fn first_time_from(&self, value: &str) -> Option<Timestamp> {
        Some(self.shifted(self.from(self.time_of(value)?).next()?, -self.offset))
    }

    /// The parameter's values from one date or timestamp to another, with both. A date stands for all of its day.
    pub fn values_between(&self, from: &str, to: &str) -> Option<impl Iterator<Item = String> + use<'_>> {
        let end = match to.parse::<Date>() {
            Ok(date) if date.to_string() == to => self.instant(date.tomorrow().ok()?.into())? - INSTANT,
            _ => self.time_of(to)?,
        };
        Some(self.from(self.time_of(from)?).take_while(move |&time| time <= end).map(|time| self.text_of(time)))
    }

    /// When the work of a scheduled time is late.
    pub fn due_time(&self, time: Timestamp) -> Option<Timestamp> {
        // A status keeps whole seconds.
        Timestamp::from_second(time.checked_add(self.due_within?).ok()?.as_second()).ok()
    }

    /// The time that a date or a timestamp begins at.
    pub fn time_of(&self, value: &str) -> Option<Timestamp> {
        value.parse().ok().or_else(|| self.instant(value.parse().ok()?))
    }

    fn date_of(&self, time: Timestamp) -> Date {
        self.zone.to_datetime(time).date()
    }

    fn text_of(&self, time: Timestamp) -> String {
        if self.is_daily { self.date_of(time).to_string() } else { time.to_string() }
    }

    /// The scheduled time that is so many places from this one.
    fn shifted(&self, time: Timestamp, places: i32) -> Timestamp {
        let step = |&time: &Timestamp| if places < 0 { self.before(time) } else { self.after(time) };
        successors(Some(time), step).nth(places.unsigned_abs() as usize).unwrap_or(time)
    }

    fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let next = |reading| self.cron.find_next_occurrence(&Clock(reading), false).ok();
        self.search(time, next, jiff::civil::time(23, 59, 59, 0)).find(|&instant| instant > time)
    }

    fn before(&self, time: Timestamp) -> Option<Timestamp> {
        let previous = |reading| self.cron.find_previous_occurrence(&Clock(reading), false).ok();
        self.search(time, previous, jiff::civil::Time::midnight()).find(|&instant| instant < time)
    }

    /// The times that `step` leads to. It leaves a holiday by the `edge` of that day, and not one time after another.
    fn search(
        &self,
        start: Timestamp,
        step: impl Fn(DateTime) -> Option<Clock>,
        edge: jiff::civil::Time,
    ) -> impl Iterator<Item = Timestamp> {
        let is_holiday = |reading: &DateTime| self.holidays.contains(&reading.date());
        let next = move |reading: &DateTime| {
            step(if is_holiday(reading) { reading.date().to_datetime(edge) } else { *reading }).map(|clock| clock.0)
        };
        let start = Timestamp::from_second(start.as_second()).ok().map(|start| self.zone.to_datetime(start));
        let readings = successors(start, next).skip(1).filter(move |reading| !is_holiday(reading));
        readings.map_while(|reading| self.instant(reading))
    }

    fn instant(&self, reading: DateTime) -> Option<Timestamp> {
        let ambiguous = self.zone.to_ambiguous_timestamp(reading);
        let earlier = ambiguous.earlier().ok()?;
        match ambiguous.offset() {
            AmbiguousOffset::Gap { .. } => self.zone.following(earlier).next().map(|change| change.timestamp()),
            _ => Some(earlier),
        }
    }
}
