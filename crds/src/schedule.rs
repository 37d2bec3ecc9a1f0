//! The times of a schedule.

use std::{cmp::Ordering, iter::successors};

use croner::{
    Cron,
    errors::CronError,
    parser::{CronParser, Year},
    time::{CivilDateTime, CronDateTime, Resolution, Weekday},
};
use jiff::{
    SignedDuration, Timestamp,
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZone},
};
use tranche_model::{Fault, FieldType, Result};

use crate::Job;

/// A checked schedule.
#[derive(Clone, Debug)]
pub struct CronSchedule {
    cron: Cron,
    zone: TimeZone,
    is_daily: bool,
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
        let parser = CronParser::builder().year(Year::Disallowed).build();
        let cron = parser.parse(&spec.cron).map_err(|error| invalid("cron", error.to_string()))?;
        let mut schedule = Self { cron, zone: job.time_zone.clone(), is_daily, since: None };
        if let Some(since) = &spec.since {
            let cause = || invalid("since", format!("`{since}` is not such as 2027-01-31 or 2027-01-31T06:00:00Z"));
            schedule.since = Some(schedule.time_of(since).ok_or_else(cause)?);
        }
        let year_2000 = schedule.time_of("2000-01-01").unwrap_or_default();
        match &schedule.from(year_2000).take(2).map(|time| schedule.value_of(time)).collect::<Vec<_>>()[..] {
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
        let just_before = start.checked_sub(SignedDuration::from_nanos(1)).ok();
        successors(just_before.and_then(|time| self.after(time)), |&time| self.after(time))
    }

    /// What a scheduled time puts in the parameter.
    pub fn value_of(&self, time: Timestamp) -> String {
        if self.is_daily { self.zone.to_datetime(time).date().to_string() } else { time.to_string() }
    }

    /// What the parameter may have held for a scheduled time, as its type may have been edited since.
    pub fn values_of(&self, time: Timestamp) -> Vec<String> {
        let date_of = |time| self.zone.to_datetime(time).date();
        let date = date_of(time);
        let midnight = self.instant(date.into()).unwrap_or(time);
        let is_alone = || self.from(midnight).take(2).filter(|&other| date_of(other) == date).count() == 1;
        [time.to_string()].into_iter().chain((self.is_daily || is_alone()).then(|| date.to_string())).collect()
    }

    /// The time that a date or a timestamp begins at.
    pub fn time_of(&self, value: &str) -> Option<Timestamp> {
        value.parse().ok().or_else(|| self.instant(value.parse().ok()?))
    }

    fn after(&self, time: Timestamp) -> Option<Timestamp> {
        let start = Clock(self.zone.to_datetime(Timestamp::from_second(time.as_second()).ok()?));
        let next = |reading: &Clock| self.cron.find_next_occurrence(reading, false).ok();
        successors(next(&start), next).map_while(|reading| self.instant(reading.0)).find(|&instant| instant > time)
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

/// A reading of the wall clock. croner's own support is for another version of jiff than Kubernetes' types use.
#[derive(Clone)]
struct Clock(DateTime);

impl CronDateTime for Clock {
    fn to_civil(&self) -> CivilDateTime {
        let Self(at) = self;
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u32);
        CivilDateTime::from_ymd_hms(at.year().into(), month, day, hour, minute, second).expect("jiff's dates are valid")
    }

    fn civil_weekday(&self) -> Weekday {
        Weekday::from_days_from_sunday(self.0.weekday().to_sunday_zero_offset() as u32)
    }

    fn resolve_civil(&self, at: CivilDateTime) -> Result<Resolution<Self>, CronError> {
        let [month, day, hour, minute, second] =
            [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as i8);
        let reading = DateTime::new(at.year() as i16, month, day, hour, minute, second, 0);
        reading.map(|reading| Resolution::Single(Self(reading))).map_err(|_| CronError::InvalidDate)
    }

    fn checked_add_seconds(&self, seconds: i64) -> Option<Self> {
        self.0.checked_add(SignedDuration::from_secs(seconds)).ok().map(Self)
    }

    fn cmp_instant(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn checked(kind: &str, mut schedule: Value) -> Result<CronSchedule> {
        schedule.as_object_mut().unwrap().entry("parameter").or_insert(json!("at"));
        let spec = crate::read_spec(json!({
            "timeZone": "Europe/Oslo",
            "parameters": [{"name": "at", "type": kind}],
            "schedule": schedule,
            "steps": [{"name": "a", "sql": {"query": "select 1"}}],
        }))?;
        Ok(CronSchedule::of(&Job::with_placeholders(spec, &Default::default())?)?.unwrap())
    }

    fn times(kind: &str, cron: &str, start: &str) -> Vec<String> {
        let schedule = checked(kind, json!({"cron": cron})).unwrap();
        schedule.from(schedule.time_of(start).unwrap()).take(3).map(|time| schedule.value_of(time)).collect()
    }

    #[test]
    fn a_skipped_or_repeated_hour_runs_once() {
        let cases = [
            ("30 2 * * *", "2027-03-27", ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]),
            ("0 * * * *", "2027-03-28T01:00", ["2027-03-28T00:00:00Z", "2027-03-28T01:00:00Z", "2027-03-28T02:00:00Z"]),
            ("30 2 * * *", "2027-10-30", ["2027-10-30T00:30:00Z", "2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]),
            (
                "30 * * * *",
                "2027-10-31T01:30",
                ["2027-10-30T23:30:00Z", "2027-10-31T00:30:00Z", "2027-10-31T02:30:00Z"],
            ),
        ];
        for (cron, start, expected) in cases {
            assert_eq!(times("timestamp", cron, start), expected, "{cron} from {start}");
        }
        assert_eq!(times("timestamp", "30 2 * * *", "2027-10-31T01:10:00Z")[0], "2027-11-01T01:30:00Z");
    }

    #[test]
    fn a_date_is_that_of_the_jobs_zone() {
        assert_eq!(times("date", "@daily", "2027-01-30"), ["2027-01-30", "2027-01-31", "2027-02-01"]);
    }

    #[test]
    fn a_schedule_that_cannot_be_kept_is_refused_with_its_field() {
        let cases = [
            ("date", json!({"cron": "61 * * * *"}), "spec.schedule.cron"),
            ("date", json!({"cron": "0 0 30 2 *"}), "spec.schedule.cron: matches no day"),
            ("date", json!({"cron": "0 6,18 * * *"}), "spec.schedule.cron: runs more than once a day"),
            ("date", json!({"cron": "@daily", "since": "Monday"}), "spec.schedule.since"),
            ("date", json!({"cron": "@daily", "parameter": "other"}), "spec.schedule.parameter"),
            ("int", json!({"cron": "@daily"}), "spec.schedule.parameter"),
        ];
        for (kind, schedule, expected) in cases {
            let fault = checked(kind, schedule).unwrap_err().to_string();
            assert!(fault.starts_with(expected), "{fault}");
        }
    }
}
