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
        ("30 * * * *", "2027-10-31T01:30", ["2027-10-30T23:30:00Z", "2027-10-31T00:30:00Z", "2027-10-31T02:30:00Z"]),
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
        ("date", json!({"cron": "61 * * * *"}), "spec.schedule.cron: `61` is not a valid minute, which is 0-59"),
        ("date", json!({"cron": "0 0 25 * * *"}), "spec.schedule.cron: `25` is not a valid hour"),
        ("date", json!({"cron": "0 6 * * MON-FRY"}), "spec.schedule.cron: `MON-FRY` is not a valid weekday"),
        ("date", json!({"cron": "every day"}), "spec.schedule.cron: `every day` is not minute, hour"),
        ("date", json!({"cron": "0 0 30 2 *"}), "spec.schedule.cron: matches no day"),
        ("date", json!({"cron": "0 6,18 * * *"}), "spec.schedule.cron: runs more than once a day"),
        ("date", json!({"cron": "@daily", "since": "Monday"}), "spec.schedule.since"),
        ("date", json!({"cron": "@daily", "parameter": "other"}), "spec.schedule.parameter"),
        ("date", json!({"cron": "@daily", "except": ["2027-01-01", "2027-02-30"]}), "spec.schedule.except[1]"),
        ("date", json!({"cron": "@daily", "dueWithin": "0s"}), "spec.schedule.dueWithin"),
        ("date", json!({"cron": "@daily", "catchUp": "Latest", "inOrder": true}), "spec.schedule.catchUp"),
        ("int", json!({"cron": "@daily"}), "spec.schedule.parameter"),
    ];
    for (kind, schedule, expected) in cases {
        let fault = checked(kind, schedule).unwrap_err().to_string();
        assert!(fault.starts_with(expected), "{fault}");
    }
}

fn weekdays(offset: i32) -> CronSchedule {
    checked("date", json!({"cron": "30 2 * * MON-FRI", "except": ["2027-03-26", "2027-03-29"], "offset": offset}))
        .unwrap()
}

#[test]
fn a_holiday_is_no_scheduled_time_and_an_offset_counts_over_it() {
    let cases = [
        (0, ["03-24", "03-25", "03-30", "03-31"]),
        (-1, ["03-23", "03-24", "03-25", "03-30"]),
        (-3, ["03-19", "03-22", "03-23", "03-24"]),
        (1, ["03-25", "03-30", "03-31", "04-01"]),
    ];
    for (offset, expected) in cases {
        let schedule = weekdays(offset);
        let times: Vec<_> = schedule.from(schedule.time_of("2027-03-24").unwrap()).take(4).collect();
        assert_eq!(times[2].to_string(), "2027-03-30T00:30:00Z");
        let values: Vec<_> = times.iter().map(|&time| schedule.value_of(time)).collect();
        assert_eq!(values, expected.map(|day| format!("2027-{day}")), "{offset}");
        for no_value in ["2027-03-26", "2027-03-27", "soon"] {
            assert_eq!(schedule.time_for(no_value), None, "{no_value}");
        }
    }
}

#[test]
fn each_value_leads_back_to_its_time_across_holidays_and_clock_changes() {
    for cron in ["30 2 * * *", "*/20 1-3 * * *", "0 0 * * SUN", "0 12 L * *"] {
        for (offset, start) in [-5, -1, 0, 2].into_iter().flat_map(|it| [(it, "2027-03-25"), (it, "2027-10-28")]) {
            let except = ["2027-03-27", "2027-10-30", "2027-11-01"];
            let schedule = checked("timestamp", json!({"cron": cron, "offset": offset, "except": except})).unwrap();
            for time in schedule.from(schedule.time_of(start).unwrap()).take(30) {
                assert_eq!(schedule.time_for(&schedule.value_of(time)), Some(time), "{cron} {offset}");
            }
        }
    }
}

#[test]
fn a_range_has_the_values_of_both_of_its_ends_and_none_of_a_holiday() {
    let values = |schedule: &CronSchedule, from, to| schedule.values_between(from, to).map(Vec::from_iter);
    assert_eq!(values(&weekdays(-1), "2027-03-25", "2027-03-30").unwrap(), ["2027-03-25", "2027-03-30"]);
    assert_eq!(values(&weekdays(0), "2027-03-25", "Friday"), None);
    let twice = checked("timestamp", json!({"cron": "0 6,18 * * *"})).unwrap();
    assert_eq!(values(&twice, "2027-01-04", "2027-01-04").unwrap(), ["2027-01-04T05:00:00Z", "2027-01-04T17:00:00Z"]);
    assert_eq!(values(&twice, "2027-01-04", "2027-01-04T06:00").unwrap(), ["2027-01-04T05:00:00Z"]);
}

#[test]
fn only_a_holiday_that_would_have_had_a_time_is_listed() {
    let schedule = checked("date", json!({"cron": "0 6 * * MON-FRI", "except": ["2027-03-26", "2027-03-27"]})).unwrap();
    let holidays: Vec<_> = schedule.holidays().map(|(time, value)| format!("{time} {value}")).collect();
    assert_eq!(holidays, ["2027-03-26T05:00:00Z 2027-03-26"]);
}
