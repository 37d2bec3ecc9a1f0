//! `dependsOn` and `semaphore` under `tranche run`, and the repository's own check of the limits.

use std::{collections::BTreeMap, fs::File};

use futures::future::join_all;
use serde_json::{Value, json};
use tranche_crds::{Job, Semaphore, read_spec};
use tranche_repository::{Cause, Hold, Launch, Limits, Repository};
use tranche_tests::{Fixture, Process, block_on, wait_for};

use crate::manual::blocks;

fn write_job(fixture: &Fixture, name: &str, mut spec: Value, query: &str) {
    spec["steps"] = json!([{"name": "a", "sql": {"query": query}}]);
    let job =
        json!({"apiVersion": "tranche.dev/v1alpha1", "kind": "BatchJob", "metadata": {"name": name}, "spec": spec});
    fixture.write(&format!("{name}.yaml"), job.to_string());
}

#[test]
fn a_dependent_runs_only_while_the_highest_run_of_its_day_is_completed_even_if_that_is_pruned() {
    let fixture = Fixture::new();
    fixture.sql("create table source ()");
    let day = json!({"name": "day", "type": "date"});
    write_job(&fixture, "load", json!({"parameters": [day, {"name": "region", "value": "eu"}]}), "select from source");
    let on_load = json!([{"job": "load", "parameters": {"day": "params.day"}}]);
    write_job(&fixture, "report", json!({"parameters": [day], "dependsOn": on_load}), "select");
    let run = |job: &str, more: &[&str]| {
        fixture.tranche(&[&["run", &format!("{job}.yaml"), "-o", "json", "-p", "day=2027-01-04"], more].concat())
    };
    let waiting_for = run("report", &[]).exits(4).json()["waitingFor"].take();
    assert_eq!(waiting_for, json!([{"kind": "Job", "name": "load", "parameters": {"day": "2027-01-04"}}]));

    run("load", &[]).exits(0);
    fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0);
    assert_eq!(fixture.sql("select count(*) from tranche_repository.executions"), ["0"]);
    run("report", &[]).exits(0);

    fixture.sql("drop table source");
    run("load", &["--again"]).exits(1);
    run("report", &["--again"]).exits(4).says("load (day=2027-01-04, region=eu) must complete first");
}

#[test]
fn jobs_that_share_a_semaphore_take_turns_and_a_dead_holder_gives_it_up() {
    let fixture = Fixture::new();
    fixture.sql("create table gate ()");
    let spec = json!({"semaphore": {"name": "warehouse"}});
    let wait = "do $$ begin while not exists (select from gate) loop perform pg_sleep(0.05); end loop; end $$";
    write_job(&fixture, "first", spec.clone(), wait);
    write_job(&fixture, "second", spec, "select");
    fixture.tranche(&["sql", "select"]).exits(0);
    let phases = || fixture.sql("select phase from tranche_repository.executions order by create_time");
    let first = Process::start(&mut fixture.command(&["run", "first.yaml"]));
    wait_for("the first to run", || phases() == ["Running"]);
    let log = File::create(fixture.path("log")).unwrap();
    let second = Process::start_logging(&mut fixture.command(&["run", "second.yaml"]), log);
    wait_for("the second to wait", || fixture.read("log").contains("the semaphore warehouse"));
    assert_eq!(phases(), ["Running"]);
    drop(first);
    second.wait().exits(0);
}

#[test]
fn launchers_that_know_nothing_of_each_other_exceed_no_limit() {
    let fixture = Fixture::new();
    let repository = Repository::new(fixture.postgres.url().parse().unwrap());
    block_on(repository.migrate()).unwrap();
    let spec = read_spec(json!({"steps": [{"name": "a", "sql": {"query": "select"}}]})).unwrap();
    let job = Job::new(spec, &BTreeMap::new()).unwrap();
    let launched = |namespace: &str, hold: Hold| {
        let launch = async |number: u32| {
            let launch = Launch {
                instance: &job.instance(namespace, &format!("job-{number}")),
                job: &job,
                attempt: 1,
                cause: Cause::Requested,
                request: json!({}),
                owner: None,
                scheduled_time: None,
                concurrency: None,
            };
            repository.launch_holding(launch, &hold, Some(Limits { total: 9, per_namespace: 5 })).await.unwrap()
        };
        block_on(join_all((0..12).map(launch))).into_iter().flatten().count()
    };
    let semaphore = Some(Semaphore { name: "s".to_owned(), limit: Some(2) });
    assert_eq!(launched("a", Hold { places: 1, semaphore }), 2);
    assert_eq!(launched("b", Hold { places: 2, semaphore: None }), 2);
    assert_eq!(launched("c", Hold { places: 1, semaphore: None }), 3);
}

#[test]
fn the_manuals_examples_run() {
    let fixture = Fixture::new();
    fixture.write("job.yaml", &blocks("docs/launching.md#dependencies", "yaml")[0]);
    fixture.run_with(&["-p", "day=2027-01-04"]).exits(4).says("import-trades (day=2027-01-04)");
    for (name, section) in
        [("semaphore", "docs/launching.md#semaphores"), ("restart", "docs/restart.md#automatic-restarts")]
    {
        let example = blocks(section, "yaml").remove(0);
        let setting = example.trim_start_matches("spec:").trim();
        fixture.named_job(name, &format!("{setting}\nsteps: [{{name: a, sql: {{query: select}}}}]"));
        fixture.run().exits(0);
    }
}
