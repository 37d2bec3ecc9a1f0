//! Parts that a user's runner registers. `examples/own_parts.rs` is that runner.

use tranche_tests::{Fixture, Outcome, Process, tranche_binary};

fn fixture_with(config: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table items (n int, amount numeric)");
    write_job(&fixture, config);
    fixture
}

fn write_job(fixture: &Fixture, config: &str) {
    fixture.job(&format!(
        "steps:
  - name: load
    chunkSize: 2
    reader: {{custom: {{name: numbers, config: {config}}}}}
    processors: [{{custom: {{name: double}}}}]
    writers: [{{postgres: {{table: items}}}}, {{custom: {{name: journal}}}}]
    retry: {{custom: {{name: tries, config: {{tries: 4}}}}}}
    skip: {{errors: [validation]}}"
    ));
}

fn run(fixture: &Fixture, failpoints: &str) -> Outcome {
    let runner = tranche_binary().with_file_name("examples/own_parts");
    Process::start(fixture.command_of(&runner, &["run", "job.yaml", "-o", "json"]).env("FAILPOINTS", failpoints)).wait()
}

#[test]
fn typed_parts_are_exact_and_a_listener_that_panics_undoes_nothing() {
    let fixture = fixture_with("{first: 1, last: 5}");
    run(&fixture, "").completed("5/3/1/1").says("panicked in after_chunk").says("panicked in on_skip");
    assert_eq!(fixture.sql("table items"), [1, 3, 5].map(|n| format!("{n}|24691357802469135780.02")));
    assert_eq!(fixture.skipped(), ["4 write validation"]);
    assert_eq!(fixture.read("journal").lines().map(|line| &line[..1]).collect::<String>(), "1344445");
}

#[test]
fn an_iterator_resumes_only_if_its_committed_values_are_the_same() {
    let fixture = fixture_with("{first: 5, last: 9}");
    assert_eq!(run(&fixture, "after-commit=return(kill)").code, None);
    write_job(&fixture, "{first: 6, last: 9}");
    run(&fixture, "").failed("InputChanged");
    write_job(&fixture, "{first: 5, last: 9}");
    run(&fixture, "").completed("5/5/0/0");
    assert_eq!(fixture.sql("select n from items"), ["5", "6", "7", "8", "9"]);
}

#[test]
fn a_part_that_panics_fails_its_step() {
    run(&fixture_with("{first: 11, last: 14}"), "").failed("InternalError").says("panicked").counts("2/2/0/0");
}

#[test]
fn a_config_that_does_not_fit_is_refused_before_anything_runs() {
    run(&fixture_with("{first: 1}"), "").exits(2).says("step load, custom reader: config: missing field `last`");
}

#[test]
fn a_processor_may_block_when_it_is_tried_again_after_no_rows() {
    let fixture = Fixture::new();
    fixture.sql("create table items (n int, amount numeric)");
    fixture.job(
        "steps: [{name: load, reader: {custom: {name: numbers, config: {first: 1, last: 2}}},
          processors: [{custom: {name: late}}], writers: [{postgres: {table: items}}], retry: {errors: [noRows]}}]",
    );
    run(&fixture, "").completed("2/2/0/0");
}
