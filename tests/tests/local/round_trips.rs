//! What a distant database costs, counted in round trips, and what the ways of saving them must not change.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tranche_repository::Repository;
use tranche_tests::{Fixture, block_on, faults::Proxy, wait_for};

use crate::items::{csv, fixture, load};

const CONNECTIONS: &str = "connections: [{name: db, secretKeyRef: {name: db, key: url}}]";

/// Runs a new job, and returns its round trips to the target and to the repository.
fn round_trips(fixture: &Fixture, name: &str, spec: &str, counters: &str) -> [usize; 2] {
    let [target, repository] = [(); 2].map(|()| Proxy::start(fixture.postgres.port()));
    fixture.named_job(name, &format!("{CONNECTIONS}\n{spec}"));
    let connection = format!("db={}", target.url());
    fixture.run_with(&["--connection", &connection, "--repository", &repository.url()]).completed(counters);
    [target, repository].map(|proxy| proxy.take_round_trips())
}

fn numbers(count: usize) -> String {
    csv(&(0..count).map(|number| format!("{number} ")).collect::<String>())
}

#[test]
fn a_small_load_takes_few_and_each_further_chunk_four() {
    let fixture = fixture("1", "");
    round_trips(&fixture, "first", &load(""), "1/1/0/0");
    let [target, repository] = round_trips(&fixture, "small", &load(""), "1/1/0/0");
    assert!(target <= 18, "{target}");
    // On a slow machine, heartbeats and reports of progress come on top of about 20.
    assert!(repository <= 36, "{repository}");
    for sessions in [1, 2] {
        let [short, long] = [105, 305].map(|count| {
            fixture.write("in.csv", numbers(count));
            let spec = load(&format!("chunkSize: 10, sessions: {sessions}"));
            round_trips(&fixture, &format!("job{sessions}-{count}"), &spec, &format!("{count}/{count}/0/0"))[0]
        });
        // An overlap that a slow commit has paused takes a few more.
        let most = if sessions == 1 { 20 * 4 } else { 20 * 4 + 12 };
        assert!(long - short <= most, "{short} and {long} with {sessions}");
    }
}

#[test]
fn writers_that_share_a_table_pay_none_for_a_turn() {
    let fixture = Fixture::new();
    fixture.sql("create table items (n int primary key); insert into items select generate_series(0, 2999, 3)");
    fixture.write("in.csv", numbers(3_000));
    let writers = "{if: int(item.n) % 3 > 0, postgres: {table: items, onConflict: {key: ['n'], action: Update}}},
        {if: int(item.n) % 3 == 0, postgres: {sql: {query: delete from items where n = $1, args: [item.n]}}}";
    let spec = load("chunkSize: 5000").replace("{postgres: {table: items}}", writers);
    let [target, _] = round_trips(&fixture, "feed", &spec, "3000/3000/0/0");
    assert!(target <= 40, "{target}");
    assert_eq!(fixture.sql("select count(*), min(n % 3) from items"), ["2000|1"]);
}

#[test]
fn a_chunk_waits_for_a_locked_table_although_its_beginning_asks_about_it() {
    let fixture = fixture("1 2 3 4 5", "");
    fixture.job(&load("chunkSize: 2, retry: {maxAttempts: 1}"));
    let runner = fixture.start("after-commit=1*return(freeze)");
    wait_for("the first commit", || runner.is_frozen());
    let mut holder = fixture.postgres.client();
    holder.sql("begin; lock table items");
    runner.signal(Signal::CONT);
    let waits = "select from pg_locks where not granted and waitstart < now() - interval '0.3 s'";
    wait_for("the chunk to wait", || !fixture.sql(waits).is_empty());
    holder.sql("commit");
    assert_eq!(runner.wait().completed("5/5/0/0").json()["retries"], 0);
}

#[test]
fn a_write_to_the_repository_that_arrives_after_its_deadline_changes_nothing() {
    let fixture = fixture("1 2 3", "");
    fixture.job(&load("chunkSize: 1"));
    fixture.run_and_kill_after(1);
    let execution = fixture.sql("select id from tranche_repository.executions")[0].parse().unwrap();
    let repository = Repository::new(format!("{}?application_name=late", fixture.postgres.url()).parse().unwrap());
    let request = |text: &str| block_on(repository.update_request(execution, &json!(text), false)).unwrap();
    request("first");
    let backend = fixture.sql("select pid from pg_stat_activity where application_name = 'late'").remove(0);
    let process = Pid::from_raw(backend.parse().unwrap()).unwrap();
    kill_process(process, Signal::STOP).unwrap();
    request("held up");
    let last = "'); \\ $1 \"é界\" --";
    request(last);
    kill_process(process, Signal::CONT).unwrap();
    let is_there = format!("select from pg_stat_activity where pid = {backend}");
    wait_for("the late message to be read", || fixture.sql(&is_there).is_empty());
    assert_eq!(fixture.sql("select request #>> '{}' from tranche_repository.executions"), [last]);
}
