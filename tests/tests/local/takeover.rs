//! One writer at a time: frozen runners, lost connections and outages.

use rustix::process::Signal;
use tranche_tests::{
    Fixture, Process,
    faults::{Cut, Proxy},
    wait_for,
};

use crate::items::{fixture, load, rows};

fn frozen(process: Process) -> Process {
    wait_for("the runner to freeze", || process.is_frozen());
    process
}

fn six_in_twos() -> Fixture {
    let fixture = fixture("1 2 3 4 5 6", "");
    fixture.job(&load("chunkSize: 2"));
    fixture
}

#[test]
fn a_runner_frozen_inside_its_transaction_is_replaced_and_cannot_commit_when_it_wakes() {
    let fixture = six_in_twos();
    let stale = frozen(fixture.start("before-commit=1*off->1*return(freeze)"));
    assert_eq!(fixture.run().completed("6/6/0/0").json()["attempt"], 2);
    stale.signal(Signal::CONT);
    stale.wait().failed("Superseded");
    assert_eq!(rows(&fixture), "1 2 3 4 5 6");
}

#[test]
fn the_target_fences_a_stale_runner_out_even_if_the_repository_does_not() {
    let fixture = six_in_twos();
    let stale = frozen(fixture.start("after-commit=1*return(freeze)"));
    let successor = fixture.sql(
        "set search_path = tranche_repository; drop index one_active_execution;
        insert into executions (id, namespace, job, instance_id, attempt, cause, request, spec, parameters, folder)
        select gen_random_uuid(), namespace, job, instance_id, 2, cause, request, spec, parameters, folder from executions
        returning id",
    );
    let mut command = fixture.command(&["runner", "--execution", &successor[0]]);
    let successor = frozen(Process::start(command.env("FAILPOINTS", "after-takeover=1*return(freeze)")));
    stale.signal(Signal::CONT);
    stale.wait().failed("Superseded");
    assert_eq!(rows(&fixture), "1 2");
    successor.signal(Signal::CONT);
    successor.wait().exits(0);
    assert_eq!(rows(&fixture), "1 2 3 4 5 6");
}

#[test]
fn a_commit_on_a_checkpoint_that_has_moved_is_undone() {
    let fixture = six_in_twos();
    let runner = frozen(fixture.start("after-commit=1*return(freeze)"));
    fixture.sql("update tranche_checkpoint set sequence = 7 where kind = 'checkpoint'");
    runner.signal(Signal::CONT);
    runner.wait().failed("TargetChanged");
    assert_eq!(rows(&fixture), "1 2");
}

#[test]
fn a_table_that_is_emptied_while_the_load_runs_fails_it() {
    let fixture = six_in_twos();
    let runner = frozen(fixture.start("after-commit=1*return(freeze)"));
    fixture.sql("truncate items");
    runner.signal(Signal::CONT);
    runner.wait().failed("TargetChanged");
}

fn load_through(cut: Cut) -> serde_json::Value {
    let fixture = fixture("1 2 3 4 5 6", "");
    fixture
        .job(&format!("connections: [{{name: db, secretKeyRef: {{name: db, key: uri}}}}]\n{}", load("chunkSize: 2")));
    let proxy = Proxy::start(fixture.postgres.port());
    proxy.arm(cut, 1);
    let result = fixture.run_with(&["--connection", &format!("db={}", proxy.url())]).completed("6/6/0/0").json();
    assert!(proxy.has_cut());
    assert_eq!(rows(&fixture), "1 2 3 4 5 6");
    result
}

#[test]
fn a_commit_of_unknown_outcome_is_settled_within_the_execution() {
    for cut in [Cut::BeforeCommit, Cut::AfterCommit] {
        assert_eq!(load_through(cut)["attempt"], 1);
    }
}

#[test]
fn a_connection_that_goes_silent_is_given_up_and_its_locks_are_taken_back() {
    assert_eq!(load_through(Cut::Silently)["retries"], 1);
}

#[test]
fn an_outage_of_the_repository_is_waited_out_and_spends_no_attempt() {
    let fixture = fixture("1 2 3 4 5 6", "");
    fixture.job(&load("chunkSize: 2, retry: {maxAttempts: 1}"));
    let log = std::fs::File::create(fixture.path("log")).unwrap();
    let mut command = fixture.run_command(&[]);
    let runner =
        frozen(Process::start_logging(command.env("FAILPOINTS", "before-commit=1*off->1*return(freeze)"), log));
    fixture.postgres.crash();
    runner.signal(Signal::CONT);
    wait_for("the runner to say that it waits", || fixture.read("log").contains("the repository cannot be reached"));
    fixture.postgres.recover();
    let result = runner.wait().completed("6/6/0/0").json();
    assert_eq!([&result["attempt"], &result["retries"]], [1, 0]);
    assert_eq!(rows(&fixture), "1 2 3 4 5 6");
}
