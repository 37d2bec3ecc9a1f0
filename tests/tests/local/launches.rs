//! How many instances `tranche run` lets run at once, and what the repository knows of scheduled times.

use std::fs::{self, File};

use serde_json::{Value, json};
use tranche_repository::Repository;
use tranche_tests::{Fixture, Process, block_on, checkout, wait_for};

/// A job whose instances each wait for a row in `gate`.
fn gated(settings: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table gate ()");
    let wait = "do $$ begin while not exists (select from gate) loop perform pg_sleep(0.05); end loop; end $$";
    fixture.job(&format!("{settings}\nparameters: [{{name: part}}]\nsteps: [{{name: a, sql: {{query: '{wait}'}}}}]"));
    fixture.tranche(&["sql", "select"]).exits(0);
    fixture
}

fn start(fixture: &Fixture, n: usize) -> Process {
    let log = File::create(fixture.path(&format!("{n}.log"))).unwrap();
    Process::start_logging(&mut fixture.run_command(&["-p", &format!("part={n}")]), log)
}

fn phases(fixture: &Fixture) -> Vec<String> {
    fixture.sql("select phase from tranche_repository.executions order by create_time")
}

#[test]
fn runs_beyond_the_concurrency_wait_for_their_turn() {
    for (settings, limit) in [("", 1), ("concurrency: 2", 2)] {
        let fixture = gated(settings);
        let runs = [0, 1, 2, 3].map(|n| start(&fixture, n));
        let waiting = || (0..4).filter(|n| fixture.read(&format!("{n}.log")).contains("`concurrency` is")).count();
        wait_for("the others to wait", || waiting() == 4 - limit);
        assert_eq!(phases(&fixture).len(), limit);
        fixture.sql("insert into gate default values");
        runs.into_iter().for_each(|run| drop(run.wait().exits(0)));
        assert_eq!(phases(&fixture), ["Completed"; 4]);
        let most_at_once = "select max((select count(*) from tranche_repository.executions
            where create_time <= e.start_time and e.start_time < end_time)) from tranche_repository.executions e";
        assert_eq!(fixture.sql(most_at_once), [limit.to_string()]);
    }
}

#[test]
fn a_dead_runner_keeps_no_other_instance_waiting() {
    let fixture = gated("");
    let killed = start(&fixture, 0);
    wait_for("the first to run", || phases(&fixture) == ["Running"]);
    drop(killed);
    fixture.sql("insert into gate default values");
    start(&fixture, 1).wait().exits(0);
    assert_eq!(start(&fixture, 0).wait().exits(0).json()["attempt"], 2);
}

/// The instances of a scheduled time, each as its region and its run.
fn instances_of(fixture: &Fixture, day: &str) -> Vec<String> {
    let repository = Repository::new(fixture.postgres.url().parse().unwrap());
    let found = block_on(async {
        repository.migrate().await?;
        repository.scheduled_instances("default", "job", &[day], &[]).await
    });
    found.unwrap().iter().map(|it| format!("{} {}", it.parameters["region"], it.run)).collect()
}

#[test]
fn a_scheduled_time_is_known_by_its_completed_instance_even_when_pruned() {
    let fixture = Fixture::new();
    fixture.job(
        "parameters: [{name: day, type: date}, {name: region, value: eu}]\n\
        schedule: {cron: '@daily', parameter: day}\n\
        steps: [{name: a, sql: {query: create table once ()}}]",
    );
    fixture.run_with(&["-p", "day=2027-01-01"]).exits(0);
    fixture.run_with(&["-p", "day=2027-01-01", "--again"]).failed("SqlError");
    fixture.run_with(&["-p", "day=2027-01-01", "-p", "region=us"]).failed("SqlError");
    assert_eq!(instances_of(&fixture, "2027-01-01"), ["eu 1", "eu 2"]);
    fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0).says("Instances: 1.");
    assert_eq!(instances_of(&fixture, "2027-01-01"), ["eu 1", "eu 2"]);
    assert!(instances_of(&fixture, "2027-01-02").is_empty());
}

#[test]
fn the_scheduled_times_in_a_repository_of_version_1_are_found() {
    let fixture = Fixture::new();
    let migration = |name| fs::read_to_string(checkout().join(format!("crates/repository/migrations/0001_{name}.sql")));
    let version_1 = ["records", "totals", "views"].map(|name| migration(name).unwrap()).concat();
    let mut client = fixture.postgres.client();
    client.sql(&format!(
        "create schema tranche_repository; set search_path = tranche_repository; {version_1};
        create table migrations (version integer primary key, apply_time timestamptz); insert into migrations values (1)"
    ));
    let spec = |region: &str, schedule: Value| {
        let others =
            [json!({"name": "region", "value": region}), json!({"name": "rate", "type": "decimal", "value": "1.10"})];
        json!({"parameters": [{"name": "day", "type": "date"}, others[0], others[1]], "schedule": schedule, "restartToken": "\0"})
    };
    let daily = || json!({"cron": "@daily", "parameter": "day"});
    let cases = [
        ("as scheduled", "eu", spec("eu", daily()), false, true),
        ("pruned", "eu", spec("eu", daily()), true, true),
        ("queued while the default was edited", "eu", spec("us", daily()), false, true),
        ("a person's, for another region", "asia", spec("us", daily()), false, false),
        ("without a schedule", "eu", spec("eu", Value::Null), false, false),
    ];
    for (n, (_, region, spec, is_pruned, _)) in cases.iter().enumerate() {
        let (id, values) =
            (format!("'{n:032}'"), json!({"day": format!("2027-01-1{n}"), "region": region, "rate": "1.1"}));
        client.sql(&format!("insert into instances values ({id}, 'default', 'job', '{n}', 1, '{values}')"));
        client.sql(&if *is_pruned {
            format!(
                r#"update instances set outcome = '{{"phase": "Completed", "spec": "digest"}}' where id = {id};
                insert into pruned_specs values ('default', 'digest', '{spec}')"#
            )
        } else {
            format!(
                "insert into executions (id, namespace, job, instance_id, attempt, cause, request, spec, parameters, folder)
                values ({id}, 'default', 'job', {id}, 1, 'Requested', 'null', '{spec}', '{values}', '')"
            )
        });
    }
    for (n, (name, .., is_scheduled)) in cases.iter().enumerate() {
        assert_eq!(instances_of(&fixture, &format!("2027-01-1{n}")).len(), usize::from(*is_scheduled), "{name}");
    }
}

#[test]
fn validate_warns_of_a_file_that_a_pod_would_take_with_it() {
    let fixture = Fixture::new();
    fixture.job("steps: [{name: archive, move: {from: in.csv, to: archive/}}]");
    fixture.tranche(&["validate", "job.yaml"]).exits(0).says("is valid").says("On a cluster, spec.steps[0].move.to");
}

#[test]
fn validate_checks_every_file_also_after_an_invalid_one() {
    let fixture = Fixture::new();
    fixture.job("steps: [{name: a, sql: {query: select}}]");
    fixture.write("bad.yaml", fixture.read("job.yaml").replace("query", "qery"));
    fixture.tranche(&["validate", "job.yaml", "job.yaml"]).exits(0);
    let outcome = fixture.tranche(&["validate", "bad.yaml", "absent.yaml", "job.yaml"]).exits(2);
    outcome.says("bad.yaml: spec.steps[0].sql").says("cannot read absent.yaml").says("job is valid");
}
