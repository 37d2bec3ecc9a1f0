use serde_json::{Value, json};
use tranche_crds::{JobStatus, read_spec};

use super::*;
use crate::selection::{Instance, Selector};

const NOW: &str = "2027-01-08T12:00:00Z";

fn entry(day: u32, outcome: Outcome) -> HistoryEntry {
    let (value, is_launched) = (format!("2027-01-0{day}"), !matches!(outcome, Outcome::Owed | Outcome::PassedOver));
    let at = |hour: &str| format!("{value}T{hour}:00Z").parse().ok();
    HistoryEntry {
        instance_id: is_launched.then(uuid::Uuid::nil),
        key: day.to_string(),
        run: 1,
        parameters: [("day".to_owned(), value.clone())].into(),
        time: at("00").unwrap(),
        scheduled_time: at("06"),
        due_time: at("09"),
        end_time: at("07").filter(|_| is_launched),
        attempt: is_launched.into(),
        outcome,
        ..HistoryEntry::default()
    }
}

fn instance(day: u32, mut status: Value) -> Instance {
    let HistoryEntry { key, parameters, scheduled_time, due_time, .. } = entry(day, Outcome::Owed);
    status["identity"] = json!({"key": key, "parameters": parameters});
    (status["scheduledTime"], status["dueTime"]) = (json!(scheduled_time), json!(due_time));
    Instance { name: format!("d{day}"), status: serde_json::from_value(status).unwrap(), ..Instance::default() }
}

fn printed(entries: Vec<HistoryEntry>, instances: Vec<Instance>, suspend: bool, query: &HistoryQuery) -> String {
    let spec = json!({
        "parameters": [{"name": "day", "type": "date"}], "schedule": {"cron": "0 6 * * *", "parameter": "day"},
        "suspend": suspend, "steps": [{"name": "a", "sql": {"query": "select"}}],
    });
    let spec = Some(Ok(read_spec(spec).unwrap()));
    let selection = Selection::new(String::new(), spec, JobStatus::default(), instances, None, Selector::default());
    let selection = Selection { job: "job".to_owned(), ..selection };
    let lines = merge::lines(entries, &selection, query, true, NOW.parse().unwrap());
    let text = text::render(&selection, "ns", &lines, &text::to_explain(&lines, false), query);
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("\n")
}

fn failed() -> Value {
    json!({"phase": "Failed", "attempt": 1, "reason": "BadRecord", "message": "Line 3 is bad. Mend it", "remedy": "Mend it"})
}

#[test]
fn each_day_has_a_row_and_an_old_failure_is_listed_with_its_cause_and_remedy() {
    let holiday = HistoryEntry { reason: Some("Holiday".to_owned()), ..entry(6, Outcome::PassedOver) };
    let entries = vec![entry(8, Outcome::Owed), entry(7, Outcome::Completed), holiday];
    let waiting = json!({"phase": "Pending", "reason": "HeldBack", "message": "Waiting for d1."});
    let text = printed(entries, vec![instance(1, failed()), instance(8, waiting)], false, &HistoryQuery::default());
    let expected = "\
        PARAMETERS RUN STATUS LATE ATTEMPT READ WRITTEN SKIPPED ENDED TOOK REASON\n\
        day=2027-01-01 1 Failed 7d3h 1 0 0 0 BadRecord\n\
        day=2027-01-06 1 PassedOver Holiday\n\
        day=2027-01-07 1 Completed 1 0 0 0 2027-01-07T07:00:00Z\n\
        day=2027-01-08 1 Pending 3h HeldBack\n\n\
        day=2027-01-01: Failed, BadRecord, late by 7d3h\n\
        Cause: Line 3 is bad.\n\
        Remedy: Mend it\n\
        Resume: kubectl tranche restart job -p day=2027-01-01 -n ns\n\n\
        day=2027-01-08: Pending, HeldBack, late by 3h\n\
        Cause: Waiting for d1.";
    assert_eq!(text, expected);
}

#[test]
fn a_status_that_is_behind_the_records_does_not_hide_a_failure() {
    let running = json!({"phase": "Running", "attempt": 1, "executions": [{"attempt": 1, "phase": "Running"}]});
    let text = printed(vec![entry(7, Outcome::Failed)], vec![instance(7, running)], false, &HistoryQuery::default());
    assert!(text.contains("day=2027-01-07: Failed"), "{text}");
}

#[test]
fn a_suspended_job_says_so_of_itself_and_of_what_it_owes() {
    let text = printed(vec![entry(8, Outcome::Owed)], Vec::new(), true, &HistoryQuery::default());
    assert!(text.contains("day=2027-01-08: Owed\nCause: The job is suspended."), "{text}");
    assert!(text.ends_with("The job job: Suspended\nCause: Nothing of it runs.\nRemedy: Set its `suspend` to false."));
}

#[test]
fn the_options_choose_among_jobinstances_as_they_do_among_records() {
    let cases = [
        (json!({"needsAttention": true}), true),
        (json!({"text": "LINE 3"}), true),
        (json!({"text": "line 4"}), false),
        (json!({"parameters": {"day": "2027-01-02"}}), false),
        (json!({"run": 2}), false),
        (json!({"hasSkips": true}), false),
    ];
    for (query, is_listed) in cases {
        let text =
            printed(Vec::new(), vec![instance(1, failed())], false, &serde_json::from_value(query.clone()).unwrap());
        assert_eq!(text.contains("day=2027-01-01"), is_listed, "{query}");
    }
}
