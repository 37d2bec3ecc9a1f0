use jiff::{Timestamp, ToSpan, tz::TimeZone};
use serde_json::{Value, json};
use tranche_tests::{
    cluster::{OPERATOR, Plugin, Space, eventually, kubectl, matches, name, repository_sql},
    manual,
};

use crate::{assert_says, condition};

/// A template that copies `DAY.csv`, whose one row is that day, into the table `days`.
fn daily(space: &Space, mut settings: Value) -> Value {
    space.sql("create table if not exists days (position serial, day date)");
    settings["parameters"] = json!([{"name": "day", "type": "date"}]);
    settings["steps"] = json!([{
        "name": "load",
        "reader": {"file": {"path": "$(params.day).csv", "delimited": {}}},
        "writers": [{"postgres": {"table": "days"}}],
    }]);
    space.job("daily", settings)
}

fn deliver(space: &Space, day: &str) {
    space.write(&format!("{day}.csv"), format!("day\n{day}\n"));
}

fn loaded(space: &Space) -> Vec<String> {
    space.sql("select day from days order by position")
}

fn instance(name: &str, parameters: Value) -> Value {
    let spec = json!({"job": "daily", "parameters": parameters});
    json!({"apiVersion": "tranche.dev/v1alpha1", "kind": "JobInstance", "metadata": {"name": name}, "spec": spec})
}

#[test]
fn a_template_runs_the_instances_that_users_create_and_shows_their_failures() {
    let space = Space::new();
    let wait = |name: &str, pattern: Value| space.wait_on("jobinstances", name, pattern);
    space.apply(&instance("monday", json!({"day": "2027-01-04"})));
    wait("monday", json!({"phase": "Pending", "reason": "JobNotFound"}));
    space.apply(&daily(&space, json!({})));
    wait("monday", json!({"phase": "Failed", "reason": "InputMissing"}));
    deliver(&space, "2027-01-05");
    space.apply(&instance("tuesday", json!({"day": "2027-01-05"})));
    wait("tuesday", json!({"phase": "Completed"}));
    let status = space.wait("daily", json!({"phase": "Failed", "instance": "monday", "failedInstances": 1}));
    assert!(matches(&status, &condition("Stalled", "True")), "{status}");

    space.apply(&daily(&space, json!({"concurrency": 2})));
    space.apply(&instance("twin", json!({"day": "2027-01-05"})));
    assert_says(&wait("twin", json!({"phase": "Completed"})), &["same instance as tuesday"]);
    space.settle();
    assert_eq!(space.executions("daily").len(), 2);

    space.edit("jobinstance/monday", json!({"restartToken": "1"}));
    wait("monday", json!({"phase": "Failed", "attempt": 2}));
    deliver(&space, "2027-01-04");
    space.edit("batchjob/daily", json!({"restartToken": "1"}));
    wait("monday", json!({"phase": "Completed", "attempt": 3}));
    space.wait("daily", json!({"failedInstances": 0, "conditions": [{"type": "Ready", "status": "True"}]}));
    assert_eq!(loaded(&space), ["2027-01-05", "2027-01-04"]);

    space.kubectl(&["delete", "batchjob/daily"]).exits(0);
    eventually(
        "the instances to go",
        || space.list("jobinstances"),
        |all| all.iter().all(|it| it["spec"]["job"] != "daily"),
    );
}

#[test]
fn an_instance_has_its_own_suspend_and_abandon_and_its_parameters_are_checked() {
    let space = Space::new();
    let wait = |name: &str, pattern: Value| space.wait_on("jobinstances", name, pattern);
    space.apply(&daily(&space, json!({})));
    space.wait("daily", json!({"phase": "Idle", "conditions": [{"type": "Ready", "status": "True"}]}));
    for (name, parameters, cause) in [
        ("unset", json!({}), "`day` is needed"),
        ("mistyped", json!({"day": "soon"}), "soon"),
        ("unknown", json!({"day": "2027-01-04", "dai": "1"}), "did you mean `day`"),
    ] {
        space.apply(&instance(name, parameters));
        assert_says(&wait(name, json!({"phase": "Failed", "reason": "InvalidSpec"})), &[cause]);
    }
    space.submit(&["apply"], &instance("unset", json!({"day": "2027-01-04"}))).exits(1).says("spec.parameters");

    for (name, day) in [("resumed", "2027-01-04"), ("dropped", "2027-01-05")] {
        let mut suspended = instance(name, json!({"day": day}));
        suspended["spec"]["suspend"] = json!(true);
        deliver(&space, day);
        space.apply(&suspended);
        wait(name, json!({"phase": "Stopped", "reason": "Suspended", "attempt": 0}));
    }
    space.edit("jobinstance/dropped", json!({"abandon": true}));
    wait("dropped", json!({"phase": "Abandoned"}));
    space.kubectl(&["patch", "jobinstance/dropped", "--type=merge", "-p", r#"{"spec": {"abandon": false}}"#]).exits(1);
    space.kubectl(&["delete", "jobinstance/dropped"]).exits(0);
    space.apply(&instance("revived", json!({"day": "2027-01-05"})));
    wait("revived", json!({"phase": "Abandoned"}));
    space.edit("jobinstance/resumed", json!({"suspend": false}));
    wait("resumed", json!({"phase": "Completed", "attempt": 1}));
    assert_eq!(loaded(&space), ["2027-01-04"]);
}

#[test]
fn a_backfill_runs_in_order_and_is_held_by_a_failure_until_that_is_abandoned() {
    let space = Space::new();
    // Half a day from now, so that no scheduled time falls within the test.
    let first = Timestamp::now().to_zoned(TimeZone::get("Asia/Tokyo").unwrap()) - 84.hours();
    let days: Vec<_> = (0..4).map(|day| (first.date() + day.days()).to_string()).collect();
    [0, 2, 3].iter().for_each(|&day| deliver(&space, &days[day]));
    let schedule =
        json!({"cron": format!("0 {} * * *", first.hour()), "parameter": "day", "since": days[0], "inOrder": true});
    space.apply(&daily(&space, json!({"schedule": schedule, "timeZone": "Asia/Tokyo", "historyLimit": 1})));
    let failed = space.wait("daily", json!({"phase": "Failed", "failedInstances": 1}));
    let instances =
        || space.list("jobinstances").into_iter().filter(|it| it["spec"]["job"] == "daily").collect::<Vec<_>>();
    assert_eq!(instances().iter().filter(|it| it["status"]["reason"] == "HeldBack").count(), 2);
    assert_eq!(loaded(&space), days[..1]);

    space.edit(&format!("jobinstance/{}", failed["instance"].as_str().unwrap()), json!({"abandon": true}));
    let is_last =
        |it: &Value| matches(it, &json!({"spec": {"parameters": {"day": days[3]}}, "status": {"phase": "Completed"}}));
    let kept = eventually("one instance to be left", instances, |all| all.len() == 1 && is_last(&all[0]));
    let next = first.date().at(first.hour(), 0, 0, 0).to_zoned(first.time_zone().clone()).unwrap() + 4.days();
    space.wait(
        "daily",
        json!({"instance": name(&kept[0]), "failedInstances": 0, "schedule": {"next": next.timestamp()}}),
    );
    assert_eq!(loaded(&space), [0, 2, 3].map(|day| days[day].clone()));
}

#[test]
fn concurrency_bounds_the_running_instances() {
    let space = Space::new();
    space.sql("create table gate ()");
    let wait = "do $$ begin while not exists (select from gate) loop perform pg_sleep(0.1); end loop; end $$";
    let spec = json!({"manual": true, "concurrency": 2, "parameters": [{"name": "part", "value": "0"}], "steps": crate::sql(wait)});
    space.apply(&space.job("daily", spec));
    let names = ["a", "b", "c"];
    names.iter().for_each(|name| space.apply(&instance(name, json!({"part": name}))));
    for (name, reason) in names.into_iter().zip(["Running", "Running", "Queued"]) {
        space.wait_on("jobinstances", name, json!({"reason": reason}));
    }
    assert_eq!(space.pods("daily").len(), 2);
    space.sql("insert into gate default values");
    for name in names {
        space.wait_on("jobinstances", name, json!({"phase": "Completed", "attempt": 1}));
    }
}

#[test]
fn the_examples_of_the_manual_run() {
    let space = Space::new();
    let [instance, spec] = ["docs/launching.md#on-demand", "docs/launching.md#on-a-schedule"]
        .map(|section| manual::blocks(section, "yaml").remove(0));
    let job = format!(
        "apiVersion: tranche.dev/v1alpha1\nkind: BatchJob\nmetadata: {{name: import-trades}}\n{spec}  steps: {}\n",
        crate::sql("select")
    );
    kubectl(&["-n", &space.name, "apply", "-f", "-"], &format!("{job}---\n{instance}")).exits(0);
    space.wait_on("jobinstances", "import-monday", json!({"phase": "Completed"}));
}

#[test]
fn a_completed_time_runs_again_only_when_a_person_names_it() {
    let space = Space::new();
    let first = Timestamp::now().to_zoned(TimeZone::UTC) - 36.hours();
    let days = [0, 1].map(|day| (first.date() + day.days()).to_string());
    days.iter().for_each(|day| deliver(&space, day));
    let job = |run: u32, region: &str| {
        let schedule = json!({"cron": format!("0 {} * * *", first.hour()), "parameter": "day", "since": days[0]});
        let mut job = daily(&space, json!({"schedule": schedule, "run": run}));
        job["spec"]["parameters"].as_array_mut().unwrap().push(json!({"name": "region", "value": region}));
        job
    };
    let completed = || {
        let is_done = |it: &Value| it["spec"]["job"] == "daily" && it["status"]["phase"] == "Completed";
        eventually("both days", || space.list("jobinstances").into_iter().filter(is_done).count(), |&count| count == 2);
        space.wait("daily", json!({"phase": "Completed"}))
    };
    space.apply(&job(1, "eu"));
    completed();
    space.apply(&job(2, "us"));
    space.kubectl(&["delete", "--cascade=foreground", "batchjob/daily"]).exits(0);
    space.apply(&job(2, "us"));
    let status = completed();
    assert_eq!(loaded(&space), days);

    let advice = status["message"].as_str().unwrap().split('`').nth(1).unwrap();
    Plugin::new(&space, "edit").run(&format!("{} --watch", advice.strip_prefix("kubectl tranche ").unwrap())).exits(0);
    assert_eq!(loaded(&space), [0, 1, 1].map(|day| days[day].clone()));
}

#[test]
fn an_action_that_fails_is_logged_even_if_another_succeeds_beside_it() {
    let space = Space::new();
    let spec =
        json!({"parameters": [{"name": "part"}], "concurrency": 2, "suspend": true, "steps": crate::sql("select")});
    space.apply(&space.job("daily", spec));
    for name in ["a", "b"] {
        space.apply(&instance(name, json!({"part": name})));
        space.wait_on("jobinstances", name, json!({"reason": "Suspended"}));
    }
    let namespace = &space.name;
    repository_sql(&format!(
        r#"create schema "{namespace}"; create sequence "{namespace}".launches;
        create function "{namespace}".refuse() returns trigger language plpgsql security definer as $$ begin
            if nextval('"{namespace}".launches') = 1 then raise 'no launch in {namespace}'; end if;
            return new;
        end $$;
        create trigger "{namespace}" before insert on tranche_repository.executions
        for each row when (new.namespace = '{namespace}') execute function "{namespace}".refuse()"#
    ));
    space.edit("batchjob/daily", json!({"suspend": false}));
    for name in ["a", "b"] {
        space.wait_on("jobinstances", name, json!({"phase": "Completed"}));
    }
    repository_sql(&format!(r#"drop schema "{namespace}" cascade"#));
    assert!(OPERATOR.log().contains(&format!("no launch in {namespace}")));
}
