//! What a job's spec says of its days: which parameter names them, and on which of them a run is missing.

use std::collections::HashSet;

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::Deserialize;
use serde_json::Value;
use tranche_crds::{BatchJobSpec, CronSchedule, Job};
use tranche_model::FieldType;
use tranche_repository::HistoryDays;

#[derive(Default)]
pub struct Calendar {
    /// The one identifying date of a job that has no schedule. A backfill launches many such days on one.
    pub parameter: Option<String>,
    schedule: Option<CronSchedule>,
}

impl Calendar {
    pub fn of(spec: &Value) -> Self {
        let Ok(spec) = BatchJobSpec::deserialize(spec) else { return Self::default() };
        let dates =
            spec.parameters.iter().filter(|it| it.kind == Some(FieldType::Date) && it.identifying != Some(false));
        let parameter = match dates.collect::<Vec<_>>()[..] {
            [only] if spec.schedule.is_none() && spec.inbox.is_none() => Some(only.name.clone()),
            _ => None,
        };
        let job = spec.schedule.is_some().then(|| Job::with_placeholders(spec, &Default::default()).ok()).flatten();
        Self { parameter, schedule: job.and_then(|job| CronSchedule::of(&job).ok()?) }
    }

    /// Whether days are due even after the last one that has an entry.
    pub fn has_schedule(&self) -> bool {
        self.schedule.is_some()
    }

    /// The days, from the first in the history on, that the schedule has come to and that have no entry. Without an
    /// operator nothing records those.
    pub fn missing(&self, days: &HistoryDays, now: Timestamp) -> Vec<Date> {
        let (Some(schedule), Some((first, _)), Some((from, to))) = (&self.schedule, days.extent, days.window) else {
            return Vec::new();
        };
        let has_come = |day: Date| {
            let first_time = || {
                let time = schedule.from(TimeZone::UTC.to_timestamp(day.into()).ok()?).next()?;
                schedule.time_for(&time.to_string()).filter(|_| TimeZone::UTC.to_datetime(time).date() == day)
            };
            schedule.time_for(&day.to_string()).or_else(first_time).is_some_and(|time| time <= now)
        };
        let recorded: HashSet<_> = days.groups.iter().map(|group| &*group.day).collect();
        let all = first.max(from).series(1.day()).take_while(|&day| day <= to);
        all.filter(|&day| !recorded.contains(&*day.to_string()) && has_come(day)).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tranche_repository::{DayQuery, HistoryEntry};

    use super::*;

    fn calendar(kind: &str, schedule: Value) -> Calendar {
        let steps = json!([{"name": "a", "sql": {"query": "select"}}]);
        Calendar::of(&json!({"parameters": [{"name": "at", "type": kind}], "schedule": schedule, "steps": steps}))
    }

    #[test]
    fn a_day_is_missing_once_its_time_has_come_unless_it_is_a_holiday_or_before_the_first() {
        // The 5th is a Tuesday, and it is now an hour past midnight on Wednesday the 13th.
        let entry = |time: &str| HistoryEntry { time: time.parse().unwrap(), ..HistoryEntry::default() };
        let days = HistoryDays::of(&["2027-01-05T00:00Z", "2027-01-07T00:00Z"].map(entry), &DayQuery::default());
        let cases = [
            ("date", json!({"cron": "0 6 * * MON-FRI"}), vec![6, 8, 11, 12]),
            ("date", json!({"cron": "0 6 * * MON-FRI", "except": ["2027-01-08"]}), vec![6, 11, 12]),
            ("date", json!({"cron": "0 6 * * MON-FRI", "offset": -1}), vec![6, 8, 11]),
            ("timestamp", json!({"cron": "0 * * * MON,WED"}), vec![6, 11, 13]),
        ];
        for (kind, mut schedule, expected) in cases {
            schedule["parameter"] = json!("at");
            let missing = calendar(kind, schedule.clone()).missing(&days, "2027-01-13T01:00Z".parse().unwrap());
            assert_eq!(missing.iter().map(|day| day.day()).collect::<Vec<_>>(), expected, "{schedule}");
        }
    }

    #[test]
    fn only_a_lone_date_without_a_schedule_names_the_day() {
        assert_eq!(calendar("date", Value::Null).parameter.as_deref(), Some("at"));
        assert_eq!(calendar("int", Value::Null).parameter, None);
        assert_eq!(calendar("date", json!({"cron": "@daily", "parameter": "at"})).parameter, None);
    }
}
