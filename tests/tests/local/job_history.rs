//! The repository's record of every instance and scheduled time, and the queries on it.

use std::collections::BTreeMap;

use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};
use tranche_crds::{BatchJobSpec, Job, Phase, Prerequisite};
use tranche_model::Parameters;
use tranche_repository::{
    HeldState, HistoryPage, HistoryQuery, NewTime, OWED_AT_ONCE, PassedOver, RecordedUntil, Repository,
};
use tranche_tests::{Fixture, block_on};

const HOLIDAY: PassedOver = PassedOver { reason: "Holiday", message: "Nobody works." };

struct Daily {
    fixture: Fixture,
    repository: Repository,
}

impl Daily {
    /// A job that loads `DAY.csv`.
    fn new() -> Self {
        let fixture = Fixture::new();
        fixture.sql("create table t (n int)");
        fixture.job(
            "parameters: [{name: day, type: date}]\nschedule: {cron: '@daily', parameter: day}\nsteps: [{name: load, \
            reader: {file: {path: $(params.day).csv, delimited: {}}}, writers: [{postgres: {table: t}}], \
            skip: {errors: [parse]}}]",
        );
        fixture.tranche(&["sql", "select"]).exits(0);
        Self { repository: Repository::new(fixture.postgres.url().parse().unwrap()), fixture }
    }

    /// Records so many days from 1 January 2020, of which the second is a holiday.
    fn record(&self, days: i32, due_within_ms: Option<i64>) {
        let time = |index: i32| {
            let day = jiff::civil::date(2020, 1, 1) + index.days();
            let parameters = BTreeMap::from([("day".to_owned(), day.to_string())]);
            NewTime {
                time: format!("{day}T06:00Z").parse().unwrap(),
                value: day.to_string(),
                values: vec![day.to_string()],
                key: Parameters::key_of(&parameters),
                parameters,
                run: 1,
                passed_over: (index == 1).then_some(HOLIDAY),
            }
        };
        let (times, until) =
            ((0..days).map(time).collect::<Vec<_>>(), RecordedUntil { due_within_ms, ..RecordedUntil::default() });
        block_on(self.repository.record_times("default", "job", &until, &times)).unwrap();
    }

    fn run(&self, day: u32, rows: Option<&str>, more: &[&str]) -> tranche_tests::Outcome {
        rows.iter().for_each(|rows| self.fixture.write(&format!("2020-01-0{day}.csv"), format!("n\n{rows}\n")));
        self.fixture.run_with(&[&["-p", &format!("day=2020-01-0{day}")], more].concat())
    }

    fn page(&self, query: Value) -> HistoryPage {
        block_on(self.repository.job_history("default", "job", &serde_json::from_value(query).unwrap())).unwrap()
    }

    /// Oldest first, as `DAY/RUN:OUTCOME`, with `!` if it is late.
    fn listed(&self, query: Value) -> String {
        let words = self.page(query).entries.into_iter().rev().map(|it| {
            format!("{}/{}:{}{}", &it.parameters["day"][9..], it.run, it.outcome, it.late_seconds.map_or("", |_| "!"))
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn each_time_keeps_its_outcome_through_replays_and_pruning_and_can_be_searched_for() {
    let daily = Daily::new();
    daily.run(1, Some("1"), &[]).exits(0);
    daily.record(5, Some(3_600_000));
    daily.run(3, Some("3\nx"), &[]).exits(0);
    daily.run(4, None, &[]).failed("InputMissing");
    daily.run(3, None, &["--again"]).exits(0);
    let all = "1/1:Completed 2/1:PassedOver 3/1:Completed! 3/2:Completed 4/1:Failed! 5/1:Owed!";
    assert_eq!(daily.listed(json!({})), all);
    daily.record(5, Some(3_600_000));
    daily.fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0);
    let cases = [
        (json!({}), all),
        (json!({"needsAttention": true}), "4/1:Failed! 5/1:Owed!"),
        (json!({"isOpen": true}), "4/1:Failed! 5/1:Owed!"),
        (json!({"isLate": true, "outcomes": ["Completed", "Owed"]}), "3/1:Completed! 5/1:Owed!"),
        (json!({"parameters": {"day": "2020-01-03"}, "run": 2}), "3/2:Completed"),
        (json!({"hasSkips": true}), "3/1:Completed! 3/2:Completed"),
        (json!({"text": "inputMISSING"}), "4/1:Failed!"),
        (json!({"text": "day=2020-01-02"}), "2/1:PassedOver"),
        (json!({"text": "%'\\\u{0}"}), ""),
        (json!({"from": "2020-01-04T00:00:00Z", "to": "2020-01-04T00:00:00Z"}), "4/1:Failed!"),
        (json!({"from": Timestamp::MIN, "to": Timestamp::MAX}), all),
    ];
    for (query, expected) in cases {
        assert_eq!(daily.listed(query.clone()), expected, "{query}");
    }
    let [_, failed, again, first, ..] = &daily.page(json!({})).entries[..] else { panic!() };
    assert!(
        failed.explanation().cause.contains("2020-01-04.csv") && failed.explanation().remedy.is_some(),
        "{failed:?}"
    );
    assert_eq!((first.is_redone, again.is_redone, again.read, again.written, again.skipped), (true, false, 2, 1, 1));
    assert!(again.seconds > Some(0.0) && again.scheduled_time == first.scheduled_time, "{again:?}");

    // Neither the day that was done again nor an old day that is done now is the schedule's last success.
    daily.run(2, Some("2"), &[]).exits(0);
    let totals = block_on(daily.repository.totals(&[("default", "job")])).unwrap().remove(0);
    assert_eq!((totals.scheduled_success_time, totals.last_seconds), (first.end_time, again.seconds));

    daily.record(0, None);
    assert_eq!(daily.listed(json!({"needsAttention": true})), "4/1:Failed");
}

#[test]
fn pages_of_any_size_have_each_entry_once_and_owed_times_are_counted_past_those_listed() {
    let daily = Daily::new();
    daily.record(150, Some(1000));
    let all = daily.page(json!({}));
    assert_eq!((all.total, all.entries.len(), all.next), (150, 150, None));
    let days = |entries: &[tranche_repository::HistoryEntry]| entries.iter().map(|it| it.time).collect::<Vec<_>>();
    for limit in [7, 75, 149] {
        let (mut page, mut entries) = (daily.page(json!({"limit": limit})), Vec::new());
        while let Some(after) = page.next {
            entries.extend(page.entries);
            page = daily.page(json!({"limit": limit, "after": after}));
        }
        entries.extend(page.entries);
        assert_eq!((days(&entries), page.total), (days(&all.entries), 150), "{limit}");
    }

    let now = "2020-05-01T00:00:00Z".parse().unwrap();
    let read =
        || block_on(daily.repository.time_records("default", "job", &["2020-01-01", "2020-01-01"], now)).unwrap();
    let records = read();
    assert_eq!((records.times.len(), records.more_owed, records.more_late), (OWED_AT_ONCE + 1, 48, 19));
    assert_eq!(records.next_due_time, "2020-05-01T06:00:01Z".parse().ok());

    let hold = HeldState {
        phase: Phase::Stopped,
        reason: "Suspended".into(),
        message: "By hand.".into(),
        remedy: None,
        suspend: true,
    };
    block_on(daily.repository.hold(&records.times[0], Some(&hold))).unwrap();
    assert_eq!(block_on(daily.repository.pass_over(&[(records.times[1].id, HOLIDAY)])).unwrap(), ["2020-01-03"]);
    let phase_for_dependents = |day: &str| {
        let job = Job::unchecked(BatchJobSpec::default(), &BTreeMap::new()).unwrap();
        let time =
            Prerequisite { name: "job".to_owned(), job, key: String::new(), scheduled_time: Some(day.to_owned()) };
        block_on(daily.repository.latest_runs("default", &[&time])).unwrap()[0].map(|latest| latest.phase)
    };
    assert_eq!(["2020-01-01", "2020-01-03"].map(phase_for_dependents), [None, Some(Phase::Omitted)]);
    assert_eq!(read().times[0].hold, Some(hold));
    assert_eq!(
        daily.listed(json!({"outcomes": ["Stopped", "PassedOver"]})),
        "1/1:Stopped! 2/1:PassedOver 3/1:PassedOver"
    );
    daily.run(1, None, &[]).failed("InputMissing");
    let launched = read().times.remove(0);
    assert_eq!((launched.attempt, launched.hold, launched.is_operators), (1, None, false));
}

#[test]
fn a_namespace_reads_only_its_own_times_and_writes_none() {
    let daily = Daily::new();
    daily.record(3, None);
    for (namespace, expected) in [("default", 3), ("other", 0)] {
        let tenant = Repository::new(block_on(daily.repository.provision(namespace)).unwrap());
        let page = block_on(tenant.job_history("default", "job", &HistoryQuery::default())).unwrap();
        let records = block_on(tenant.time_records("default", "job", &[], Timestamp::now())).unwrap();
        assert_eq!((page.total, records.until.is_some()), (expected, expected > 0));
        assert!(block_on(tenant.record_times(namespace, "job", &RecordedUntil::default(), &[])).is_err());
        assert!(block_on(tenant.pass_over(&[(1, HOLIDAY)])).is_err());
    }
}
