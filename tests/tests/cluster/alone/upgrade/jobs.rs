//! The jobs that 0.1.0 begins and today's version finishes.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde_json::{Value, json};
use tranche_tests::cluster::{Load, SYSTEM, Space, eventually, kubectl, name, repository_sql};

const ROWS: u64 = 1000;
const LOADS: [&str; 4] = ["completed", "failed", "suspended", "running"];
const FAILED_DAY: &str = "2020-02-29";

/// It runs on leap days, so that the fixture does not owe more times with every day that passes.
fn scheduled(space: &Space, run: u32, region: &str) -> Value {
    let insert = json!({"query": "insert into days values ($1)", "args": ["params.day"]});
    let check = json!({"query": "select 1 / (1 - count(*)) from bad_days where day = $1", "args": ["params.day"]});
    let spec = json!({
        "parameters": [{"name": "day", "type": "date"}, {"name": "region", "value": region}],
        "schedule": {"cron": "0 0 29 2 *", "parameter": "day", "since": "2012-01-01"},
        "run": run,
        "historyLimit": 1,
        "steps": [{"name": "insert", "sql": insert}, {"name": "check", "sql": check}],
    });
    space.job("scheduled", spec)
}

fn leap_days() -> Vec<String> {
    let today = Timestamp::now().to_zoned(TimeZone::UTC).date();
    let days = (2012..=today.year()).filter_map(|year| Date::new(year, 2, 29).ok());
    days.filter(|&day| day <= today).map(|day| day.to_string()).collect()
}

/// Waits until each leap day has ended, and the JobInstances are trimmed.
fn wait_for_schedule(space: &Space, failed: usize) {
    let ended = "select count(*) filter (where phase = 'Completed'), count(*) filter (where phase <> 'Completed')
        from tranche_repository.instance_history where job = 'scheduled'";
    let expected = [format!("{}|{failed}", leap_days().len() - failed)];
    eventually("the days to end", || space.sql(ended), |counts| *counts == expected);
    let is_past_all = |status: &Value| {
        status["schedule"]["next"].as_str().is_some_and(|next| next.parse::<Timestamp>().unwrap() > Timestamp::now())
    };
    eventually("the schedule", || space.wait("scheduled", json!({"failedInstances": failed})), is_past_all);
    let instances = || space.list("jobinstances").iter().filter(|it| it["spec"]["job"] == "scheduled").count();
    eventually("the trimming", instances, |&count| count == 1 + failed);
}

pub fn write_files(space: &Space) {
    for name in LOADS {
        Load::existing(space, name, ROWS).write(None);
    }
}

/// Leaves a job completed, one failed, one suspended and one running, and a schedule with pruned, completed and failed
/// days.
pub fn begin(space: &Space) {
    space.sql(&format!("create table days (day date); create table bad_days as select date '{FAILED_DAY}' as day"));
    space.apply(&scheduled(space, 1, "eu"));
    wait_for_schedule(space, 1);
    let first_end = "select min(end_time) + interval '1 ms' from tranche_repository.executions where job = 'scheduled'";
    let before = format!("--before={}", repository_sql(first_end)[0]);
    let prune = ["-n", SYSTEM, "exec", "deploy/tranche-operator", "--", "tranche", "prune", &before, "-n", &space.name];
    kubectl(&prune, "").exits(0).says("Instances: 1.");

    let [completed, failed, suspended, running] = LOADS.map(|name| Load::new(space, name, ROWS));
    space.apply(&completed.job(json!({})));
    failed.write(Some(450));
    space.apply(&failed.job(json!({})));
    completed.completes();
    space.wait("failed", json!({"phase": "Failed", "reason": "BadRecord", "written": 400}));

    suspended.start_held(json!({}), 300);
    suspended.slow_down(2.0);
    space.apply(&suspended.job(json!({"suspend": true})));
    space.wait("suspended", json!({"phase": "Stopping"}));
    space.sql("update suspended_gate set held = null");
    space.wait("suspended", json!({"phase": "Stopped", "reason": "Suspended"}));
    running.start_held(json!({}), 300);
}

/// `before` has the resources as 0.1.0 left them. The running job is to complete in `running_attempt`.
pub fn finish(space: &Space, before: &[Value], running_attempt: u64) {
    let [completed, failed, suspended, running] = LOADS.map(|name| Load::existing(space, name, ROWS));
    space.settle();
    let at_rest =
        before.iter().filter(|it| ["completed", "failed", "suspended"].iter().any(|job| name(it).starts_with(job)));
    for object in at_rest {
        let kind = format!("{}s", object["kind"].as_str().unwrap().to_lowercase());
        let fields = ["phase", "reason", "attempt", "read", "written", "steps", "identity", "instance"];
        let shown = fields.into_iter().map(|field| (field.to_owned(), object["status"][field].clone())).collect();
        space.wait_on(&kind, name(object), Value::Object(shown));
    }
    let executions = ["completed", "failed", "suspended"].map(|job| space.executions(job));
    assert_eq!(executions, [["Completed"], ["Failed BadRecord"], ["Stopped"]], "the upgrade itself restarts nothing");

    failed.write(None);
    running.release();
    suspended.release();
    // The unchanged apply is seen only if the arming that 0.1.0 left is understood.
    space.apply(&failed.job(json!({})));
    space.apply(&suspended.job(json!({})));
    space.kubectl(&["delete", "--cascade=foreground", "batchjob/completed"]).exits(0);
    space.apply(&completed.job(json!({})));
    let attempts = [completed, failed, suspended, running].map(|load| load.completes());
    assert_eq!(attempts, [1, 2, 2, running_attempt]);

    // Under 0.1.0 each of these edits would make the deletion run every day again.
    wait_for_schedule(space, 1);
    space.sql("delete from bad_days");
    space.kubectl(&["delete", "--cascade=foreground", "batchjob/scheduled"]).exits(0);
    space.apply(&scheduled(space, 2, "us"));
    wait_for_schedule(space, 0);
    assert_eq!(space.sql("select day from days order by day"), leap_days());
}
