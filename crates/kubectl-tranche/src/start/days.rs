//! Which launches a range of days stands for, and which of them `start` leaves alone. Nothing here calls a server.

use jiff::{Timestamp, ToSpan, civil::Date};
use tranche_crds::{CronSchedule, Job, ParameterSpec, Phase, names::instance_options};
use tranche_model::FieldType;
use tranche_repository::{HistoryEntry, Outcome};

use crate::{
    Error, Result,
    decide::Refusal,
    selection::{Instance, Selection},
};

/// The most instances in a range. Each is a JobInstance until it has run.
const LONGEST_RANGE: usize = 1000;

/// A launch for each scheduled value from one to the other. Without a schedule, one for each day of the calendar.
pub fn jobs_between(selection: &Selection, from: &str, to: &str) -> Result<Vec<Job>> {
    let (spec, given) = (selection.require_spec()?, &selection.selector.parameters);
    let usage = |cause: &dyn ToString| Error::Usage(cause.to_string());
    let template = Job::with_placeholders(spec.clone(), given).map_err(|fault| usage(&fault))?;
    let (name, values): (_, Vec<_>) =
        match spec.schedule.as_ref().zip(CronSchedule::of(&template).map_err(|it| usage(&it))?) {
            Some((schedule, cron)) => {
                let unreadable = || usage(&"--from and --to are such as 2027-01-31 or 2027-01-31T06:00:00Z");
                (
                    &schedule.parameter,
                    cron.values_between(from, to).ok_or_else(unreadable)?.take(LONGEST_RANGE + 1).collect(),
                )
            }
            None => {
                let is_free_day = |it: &&ParameterSpec| {
                    it.kind == Some(FieldType::Date) && it.identifying != Some(false) && !given.contains_key(&it.name)
                };
                let [parameter] = spec.parameters.iter().filter(is_free_day).collect::<Vec<_>>()[..] else {
                    return Err(usage(
                        &"--from needs a schedule, or exactly one identifying date parameter that -p leaves out",
                    ));
                };
                let [from, to] = [from, to]
                    .map(|day| day.parse::<Date>().map_err(|_| usage(&"--from and --to are such as 2027-01-31")));
                let (from, to) = (from?, to?);
                let days = from.series(1.day()).take_while(|&day| day <= to).take(LONGEST_RANGE + 1);
                (&parameter.name, days.map(|day| day.to_string()).collect())
            }
        };
    match values.len() {
        _ if given.contains_key(name) => {
            return Err(usage(&format!("--from and --to set `{name}`: leave that -p out")));
        }
        0 => return Err(usage(&format!("the job {} has no day or time from {from} to {to}", selection.job))),
        1..=LONGEST_RANGE => {}
        _ => {
            return Err(usage(&format!(
                "that is more than {LONGEST_RANGE} instances: split the range, or set `since`"
            )));
        }
    }
    let launch = |value| {
        let values = given.clone().into_iter().chain([(name.clone(), value)]).collect();
        Job::new(spec.clone(), &values).map_err(|fault| usage(&fault))
    };
    values.into_iter().map(launch).collect()
}

/// A time runs once, so one that is started before its input is whole would never get its scheduled run.
pub fn refuse_times_to_come(jobs: &[Job], now: Timestamp) -> Result<()> {
    let Some(Ok(Some(cron))) = jobs.first().map(CronSchedule::of) else { return Ok(()) };
    let to_come = |job: &Job| {
        let value = job.scheduled_time()?;
        Some((cron.time_for(&value).filter(|&time| time > now)?, value))
    };
    jobs.iter().find_map(to_come).map_or(Ok(()), |(time, value)| {
        Err(Error::Usage(format!(
            "{value} is scheduled for {time}, and would not run then if it ran now. Wait for that, or give --early"
        )))
    })
}

/// The entry that says that this work is done, if no JobInstance of it is left to say so. `known` has the latest
/// first. In a range, a scheduled time counts as done under whatever defaults and `run` it had.
pub fn completed<'a>(
    selection: &Selection,
    job: &Job,
    known: &'a [HistoryEntry],
    is_range: bool,
) -> Option<&'a HistoryEntry> {
    let (key, value) = (job.parameters.key(), job.scheduled_time().filter(|_| is_range));
    let has_say = |instance: &&Instance| !is_range || instance.phase() != Phase::Completed;
    if selection.instances.iter().filter(has_say).any(|instance| instance.key() == Some(&key)) {
        return None;
    }
    let is_same = |entry: &&HistoryEntry| match selection.selector.run {
        Some(run) => (&entry.key, entry.run) == (&key, run),
        None if entry.is_redone => false,
        None => (entry.key == key && entry.run >= job.spec.run()) || (value.is_some() && entry.value == value),
    };
    known.iter().find(is_same).filter(|entry| entry.outcome == Outcome::Completed)
}

/// Refuses a scheduled time of a range that is unfinished under other defaults, since it would then be done twice.
pub fn refuse_other_defaults(job: &Job, known: &[HistoryEntry]) -> Option<Refusal> {
    let (key, value) = (job.parameters.key(), job.scheduled_time()?);
    let is_other = |it: &&HistoryEntry| it.instance_id.is_some() && it.key != key && it.value.as_ref() == Some(&value);
    let other = known.iter().filter(is_other).find(|entry| entry.is_open())?;
    let options = instance_options(&other.parameters);
    let message = format!("This time is unfinished under other parameters. Restart or abandon it, with{options}.");
    Some(Refusal { reason: "OtherRunUnfinished", message, code: 1 })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use tranche_crds::{JobStatus, read_spec};

    use super::*;
    use crate::selection::Selector;

    fn selection(schedule: Value, given: &[(&str, &str)]) -> Selection {
        let parameters = json!([{"name": "day", "type": "date"}, {"name": "region", "value": "eu"}]);
        let mut spec = json!({"parameters": parameters, "steps": [{"name": "a", "sql": {"query": "select"}}]});
        if !schedule.is_null() {
            spec["schedule"] = schedule;
        }
        let parameters = given.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        let (spec, selector) = (Some(Ok(read_spec(spec).unwrap())), Selector { parameters, ..Selector::default() });
        Selection::new("job".to_owned(), spec, JobStatus::default(), Vec::new(), None, selector)
    }

    fn weekdays() -> Value {
        json!({"cron": "0 6 * * MON-FRI", "parameter": "day", "except": ["2027-01-01"], "offset": -1})
    }

    #[test]
    fn a_range_has_the_scheduled_days_or_else_all() {
        let cases = [
            (weekdays(), ("region", "us"), "2026-12-31", "2027-01-04", "2026-12-31 2027-01-04"),
            (Value::Null, ("region", "us"), "2027-01-01", "2027-01-03", "2027-01-01 2027-01-02 2027-01-03"),
            (weekdays(), ("region", "us"), "2027-01-01", "2027-01-03", "the job job has no day or time"),
            (weekdays(), ("region", "us"), "2027-01-05", "2027-01-04", "the job job has no day or time"),
            (weekdays(), ("region", "us"), "Monday", "2027-01-04", "--from and --to are such as"),
            (weekdays(), ("region", "us"), "2000-01-01", "2027-01-04", "that is more than 1000"),
            (weekdays(), ("day", "2027-01-04"), "2027-01-04", "2027-01-05", "--from and --to set `day`"),
            (Value::Null, ("day", "2027-01-04"), "2027-01-04", "2027-01-05", "--from needs a schedule"),
        ];
        for (schedule, given, from, to, expected) in cases {
            match jobs_between(&selection(schedule, &[given]), from, to) {
                Ok(jobs) => {
                    let values: Vec<_> = jobs.iter().map(|job| job.parameters.to_map()).collect();
                    assert!(values.iter().all(|values| values["region"] == "us"));
                    assert_eq!(values.iter().map(|it| it["day"].as_str()).collect::<Vec<_>>().join(" "), expected);
                }
                Err(error) => assert!(error.to_string().starts_with(expected), "{error}"),
            }
        }
    }

    #[test]
    fn only_the_schedules_own_work_is_refused_before_its_time() {
        let cases = [
            ("2027-01-04", "eu", "2027-01-05T05:59:59Z", true),
            ("2027-01-04", "eu", "2027-01-05T06:00:00Z", false),
            ("2027-01-04", "us", "2027-01-05T05:59:59Z", false),
            ("2027-01-09", "eu", "2027-01-05T05:59:59Z", false),
        ];
        for (day, region, now, is_refused) in cases {
            let job = selection(weekdays(), &[("day", day), ("region", region)]).launch().unwrap();
            assert_eq!(refuse_times_to_come(&[job], now.parse().unwrap()).is_err(), is_refused, "{day} {region} {now}");
        }
    }

    #[test]
    fn a_day_that_completed_under_other_defaults_is_done_for_a_range() {
        let selection = selection(weekdays(), &[("day", "2027-01-04")]);
        let job = selection.launch().unwrap();
        let entry = |key: &str, outcome| {
            [HistoryEntry {
                key: key.to_owned(),
                run: 1,
                value: job.scheduled_time(),
                outcome,
                ..HistoryEntry::default()
            }]
        };
        let is_done =
            |known: [HistoryEntry; 1]| [false, true].map(|it| completed(&selection, &job, &known, it).is_some());
        assert_eq!(is_done(entry(&job.parameters.key(), Outcome::Completed)), [true, true]);
        assert_eq!(is_done(entry("other", Outcome::Completed)), [false, true]);
        assert_eq!(is_done(entry(&job.parameters.key(), Outcome::PassedOver)), [false, false]);

        let is_refused = |key: &str, outcome| {
            let known = entry(key, outcome).map(|it| HistoryEntry { instance_id: Some(uuid::Uuid::nil()), ..it });
            refuse_other_defaults(&job, &known).is_some()
        };
        assert!(is_refused("other", Outcome::Failed) && is_refused("other", Outcome::Running));
        assert!(!is_refused("other", Outcome::Completed) && !is_refused(&job.parameters.key(), Outcome::Failed));
    }
}
