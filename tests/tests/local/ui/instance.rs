//! What the page and `tranche history` say of one instance.

use rustix::process::Signal;
use serde_json::{Value, json};
use tranche_repository::{Ending, Repository};
use tranche_tests::{Browser, Fixture, Page, block_on, wait_for};

use super::NODES;

const LONG_NAME: &str = "reconcile-the-ledger-with-the-bank";

/// The data of a topic for the instance that the job's status is about.
fn of_instance(page: &Page, topic: &str) -> Value {
    let job = page.api("job?namespace=default&job=job").1["data"]["job"].take();
    let id = job["instance"].as_str().unwrap_or_default();
    page.api(&format!("{topic}?namespace=default&job=job&instance={id}")).1["data"].take()
}

#[test]
fn the_page_has_each_failure_in_its_parts_and_the_steps_as_they_stand() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int)");
    fixture.job(&format!(
        "parameters: [{{name: by, value: ann, identifying: false}}]
steps:
- {{name: {LONG_NAME}, continueOnFailure: true, sql: {{query: select ('x' || 'y')::int}}}}
- name: load
  if: params.by != ''
  partition: {{count: 2}}
  reader: {{file: {{path: Q1. Sales*.csv, delimited: {{}}}}}}
  writers: [{{postgres: {{table: t}}}}]
- {{name: hold, wait: {{path: go}}}}
finally: [{{name: notify, sql: {{query: select}}}}]"
    ));
    let failed = fixture.run().failed("InputMissing").json();
    let [message, cause, remedy] = ["message", "cause", "remedy"].map(|part| failed[part].as_str().unwrap());
    assert!(cause.contains("Q1. Sales") && message == format!("{cause} {remedy}"), "{failed}");
    let stored = "select cause || ' + ' || remedy from tranche_repository.execution_history";
    assert_eq!(fixture.sql(stored), [format!("{cause} + {remedy}")]);

    let page = Page::start(&mut fixture.command(&["ui"]));
    let browser = Browser::open(&page.url);
    browser.click(".job > a");
    browser.shows(".notice :is(.cause, .remedy p:first-child)", &[&cause.replace('`', ""), &remedy.replace('`', "")]);
    browser.shows(".facts .other", &["by=ann"]);
    browser.shows(".step-failure pre", &[r#"invalid input syntax for type integer: "xy""#]);
    browser.shows(".graph .caption", &["if params.by != ''", "finally"]);
    browser.wait(
        "all('.node b > span, .lane > span').filter((name) => name.scrollWidth > name.clientWidth).length",
        json!(0),
    );

    fixture.write("Q1. Sales a.csv", "id\n1\n");
    fixture.write("Q1. Sales b.csv", "id\n2\n");
    let restart = fixture.start("");
    browser.wait(NODES, json!([format!("{LONG_NAME} Failed"), "load Completed", "hold Running", "notify Pending"]));
    browser.shows(".partitions", &["2 partitions"]);
    fixture.write("go", "");
    restart.wait().completed("2/2/0/0");
    browser.shows(".heading .badge", &["Completed"]);
    browser.says(".step-failure pre", r#""xy""#);
    assert_eq!(browser.complaints(), [""; 0]);

    fixture.tranche(&["history", "job"]).exits(0).says("has a failed step").says(r#"integer: "xy""#);
    let history = fixture.tranche(&["history", "job", "-o", "json"]).json().to_string();
    assert!(history.contains(r#"integer: \"xy\""#), "{history}");
}

#[test]
fn each_rule_and_each_constraint_is_a_cause_of_its_own_and_no_character_is_cut() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int constraint not4 check (id <> 4) constraint not5 check (id <> 5), note text)");
    fixture.write("in.csv", format!("id,note\n1,a\n1,b\n2,x{}\n3,\n4,\n5,\n6,a,b\n7,a,b,c\n8,\n", "é".repeat(300)));
    fixture.job(
        "steps:
- name: load
  reader: {file: {path: in.csv, delimited: {}}}
  processors: [{validate: {rule: item.id != 1}}, {validate: {rule: item.id != 2}}, {validate: {rule: item.id != 3}}]
  writers: [{postgres: {table: t}}]
  skip: {errors: [parse, validation, constraint], limit: 10}",
    );
    fixture.run().completed("9/1/0/8");
    let causes = of_instance(&Page::start(&mut fixture.command(&["ui"])), "skips");
    let brief = |cause: &Value| json!([cause["class"], cause["skipped"], cause["examples"][0]["line"]]);
    let expected = json!([
        ["parse.columns", 2, 8],
        ["validation", 2, 2],
        ["constraint.check", 1, 6],
        ["constraint.check", 1, 7],
        ["validation", 1, 4],
        ["validation", 1, 5]
    ]);
    assert_eq!(causes.as_array().unwrap().iter().map(brief).collect::<Value>(), expected);
    assert_eq!(causes[4]["examples"][0]["text"], format!("2,x{}…", "é".repeat(248)));
}

#[test]
fn a_step_that_is_renamed_when_half_done_keeps_its_counters() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int)");
    fixture.write("in.csv", "id\n1\n2\nx\n");
    let job = "steps: [{name: NAME, chunkSize: 2, reader: {file: {path: in.csv, delimited: {}}}, writers: [{postgres: {table: t}}]}]";
    fixture.job(&job.replace("NAME", "old"));
    fixture.run().failed("BadRecord").counts("2/2/0/0");
    fixture.job(&job.replace("NAME", "new"));
    fixture.run().failed("SpecChanged").counts("2/2/0/0");
}

#[test]
fn an_atomic_step_shows_what_it_has_read_and_a_dead_runner_does_no_work() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int check (case when id = 5 then pg_sleep(600) is null else true end))");
    fixture.write("in.csv", "id\n1\n2\n3\n4\n5\n6\n");
    fixture.job(
        "steps:
- {name: load, atomic: true, chunkSize: 2, reader: {file: {path: in.csv, delimited: {}}}, writers: [{postgres: {table: t}}]}",
    );
    let (page, runner) = (Page::start(&mut fixture.command(&["ui"])), fixture.start(""));
    wait_for("two chunks", || of_instance(&page, "instance")["stints"][0]["uncommitted"] == 4);
    runner.signal(Signal::KILL);
    runner.wait();

    // However often the page looks between two chunks of ten seconds, the rate is that of the chunks.
    let records = "set search_path = tranche_repository; update executions set heartbeat = now() + interval '1 hour'";
    fixture.sql(records);
    let browser = Browser::open(&page.url);
    browser.click(".job > a");
    browser.says(".stint", "not yet committed");
    browser.says(".node", "4 uncommitted");
    fixture.sql(&format!(
        "{records}, last_updated = last_updated + interval '10 s'; update step_executions set read = 500"
    ));
    browser.says(".rate strong", "50/s");
    drop(browser);

    fixture.sql(
        "set search_path = tranche_repository;
        update step_executions set read = 0, start_time = now() - interval '3610 s';
        update executions set create_time = now() - interval '3610 s', start_time = now() - interval '3610 s',
            heartbeat = now() - interval '3600 s', progress_time = now() - interval '3605 s'",
    );
    let expected = json!([{"step": "load", "attempt": 1, "read": 4, "uncommitted": 4, "seconds": 10}]);
    let stints = || {
        let mut stints = of_instance(&page, "instance")["stints"].take();
        stints[0]["seconds"] = json!(stints[0]["seconds"].as_f64().unwrap().round() as u32);
        stints
    };
    assert_eq!(stints(), expected);

    let repository = Repository::new(fixture.postgres.url().parse().unwrap());
    let dead = block_on(repository.history("default", "job", 1)).unwrap().remove(0);
    assert!(block_on(repository.close(&dead, &Ending::lost("RunnerLost", ""))).unwrap());
    assert_eq!(stints(), expected);
    fixture.tranche(&["history", "job"]).exits(0).says(" 10.0s");
    let took = "select round(extract(epoch from end_time - start_time)) from tranche_repository.step_history";
    assert_eq!(fixture.sql(took), ["10"]);
}
