//! `instance`, `previous` and `steps.NAME.reason`.

use tranche_tests::{Fixture, Outcome, Process};

use crate::items::{csv, fixture, load};

/// Step `give` hands on the row of the table `given`, and `note` adds what `args` gives to `seen`, if `gate` exists.
fn noting(columns: &str, args: &str) -> Fixture {
    let fixture = Fixture::new();
    let values: Vec<_> = (1..=columns.split(", ").count()).map(|number| format!("${number}")).collect();
    fixture.sql(&format!("create table given ({columns}); create table seen (like given); create table gate ()"));
    fixture.job(&format!(
        "timeZone: Europe/Oslo
concurrency: 5
parameters: [{{name: day, type: date}}, {{name: fee, type: decimal, value: '1.10', identifying: false}}]
steps:
  - {{name: give, sql: {{query: table given}}}}
  - {{name: note, sql: {{query: 'table gate; insert into seen values ({})', args: [{args}]}}}}",
        values.join(", ")
    ));
    fixture
}

fn run(fixture: &Fixture, day: u32) -> Outcome {
    fixture.run_with(&["-p", &format!("day=2027-01-{day:02}")])
}

/// What has been noted since the last call.
fn seen(fixture: &Fixture) -> String {
    fixture.sql("delete from seen returning *").join(" ")
}

#[test]
fn outputs_keep_their_types_and_digits_and_a_null_leaves_the_one_before() {
    let names = ["at", "local", "day", "amount", "ratio", "read", "note", "tags"];
    let args = names.map(|name| format!("previous.steps.give.outputs.{name}")).join(", ");
    let columns =
        "at timestamptz, local timestamp, day date, amount numeric, ratio float8, read bigint, note text, tags jsonb";
    let fixture = noting(columns, &args);
    fixture.sql(
        r#"insert into given values ('2027-10-31 00:30:00.000001+00', '2027-03-28 02:30', '0001-01-01',
            12345678901234567890.123456789012345670, 0.1, 9007199254740993, E'é\'"\\ 007', '{"a": [0.10]}')"#,
    );
    let first = fixture.sql("table given").remove(0);
    run(&fixture, 1).exits(0);
    assert_eq!(seen(&fixture), ["NULL"; 8].join("|"));

    fixture.sql("truncate given");
    run(&fixture, 2).exits(0);
    assert_eq!(seen(&fixture), first);
    fixture.sql("insert into given (amount) values (2.50)");
    run(&fixture, 3).exits(0);
    assert_eq!(seen(&fixture), first);
    fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0).says("Instances: 3.");
    assert_eq!(fixture.sql("select count(previous) from tranche_repository.instances"), ["0"]);
    run(&fixture, 4).exits(0);
    assert_eq!(seen(&fixture), first.replace("12345678901234567890.123456789012345670", "2.50"));
}

#[test]
fn previous_is_fixed_at_the_first_start_and_only_completed_instances_count() {
    let args = "previous.steps.give.outputs.n, previous.params.day.addDays(1), previous.params.fee, previous == null";
    let fixture = noting("n int, day date, fee numeric, is_first bool", args);
    let give = |n: &str| fixture.sql(&format!("truncate given; insert into given (n) values ({n})"));
    let fail = |day| {
        fixture.sql("drop table gate");
        run(&fixture, day).failed("SqlError");
        fixture.sql("create table gate ()");
    };
    give("1");
    fail(1);
    give("2");
    run(&fixture, 2).exits(0);
    assert_eq!(seen(&fixture), "NULL|NULL|NULL|t");
    give("null");
    fail(3);
    run(&fixture, 1).exits(0);
    assert_eq!(seen(&fixture), "NULL|NULL|NULL|t");
    run(&fixture, 3).exits(0);
    assert_eq!(seen(&fixture), "2|2027-01-03|1.10|f");
    // Day 3 completed last and gave null, so day 1's output is in force, and not the one that day 3 saw.
    run(&fixture, 4).exits(0);
    assert_eq!(seen(&fixture), "1|2027-01-04|1.10|f");
}

#[test]
fn other_jobs_and_namespaces_have_their_own() {
    let fixture = noting("day date", "previous.params.day");
    run(&fixture, 1).exits(0);
    fixture.run_with(&["-p", "day=2027-01-02", "-n", "other"]).exits(0);
    fixture.write("job.yaml", fixture.read("job.yaml").replace("{name: job}", "{name: another}"));
    run(&fixture, 3).exits(0);
    assert_eq!(seen(&fixture), "NULL NULL NULL");
}

#[test]
fn a_step_that_failed_does_not_move_a_watermark_and_a_branch_sees_its_reason() {
    let fixture = fixture("1 2", "");
    fixture.sql("create table seen (highest int, count int, reason text)");
    let note = "{name: note, sql: {query: 'insert into seen values ($1, $2, $3)', \
        args: [previous.steps.load.outputs.highest, previous.steps.load.outputs.read, steps.load.reason]}}";
    let steps = load("chunkSize: 1, continueOnFailure: true, totals: {highest: max(item.n)}");
    fixture.job(&format!("{}, {note}]", steps.trim_end_matches(']')));
    fixture.run().completed("2/2/0/0");
    fixture.write("in.csv", csv("9 x 3"));
    fixture.run_with(&["--again"]).completed("1/1/0/0");
    std::fs::remove_file(fixture.path("in.csv")).unwrap();
    fixture.run_with(&["--again"]).completed("0/0/0/0");
    assert_eq!(seen(&fixture), "NULL|NULL|NULL 2|2|BadRecord 2|2|InputMissing");
}

#[test]
fn a_reason_outlasts_a_crash_and_goes_with_a_successful_restart() {
    let fixture = Fixture::new();
    fixture.sql("create table seen (reason text)");
    fixture.job(
        "steps: [{name: a, sql: {query: table gate}}]
finally: [{name: note, sql: {query: insert into seen values ($1), args: [steps.a.reason]}}]",
    );
    assert_eq!(fixture.start("before-commit=return(kill)").wait().code, None);
    fixture.run().failed("SqlError");
    fixture.sql("create table gate ()");
    fixture.run().exits(0);
    assert_eq!(seen(&fixture), "SqlError NULL");
}

#[test]
fn rows_carry_one_instance_across_partitions_and_restarts() {
    let fixture = fixture("1 2 3 4 5 6 7 8", ", id uuid, run int, before int");
    let stamp = "processors: [{set: {id: instance.id, run: instance.run, before: previous.steps.load.outputs.sum}}]";
    fixture.job(&load(&format!("chunkSize: 1, partition: {{count: 3}}, totals: {{sum: item.n}}, {stamp}")));
    fixture.run().completed("8/8/0/0");
    let again = Process::start(fixture.run_command(&["--again"]).env("FAILPOINTS", "after-commit=3*off->return(kill)"));
    assert_eq!(again.wait().code, None);
    fixture.run().completed("8/8/0/0");
    let stamps = "select run, before, count(*) from items join tranche_repository.instance_history using (run)
        where id = instance_id group by 1, 2 order by 1";
    assert_eq!(fixture.sql(stamps), ["1|NULL|8", "2|36|8"]);
}

#[test]
fn a_step_that_replaces_rows_leaves_its_changes_and_the_extremes_of_its_items() {
    let fixture = fixture("1 2 3", "primary key");
    fixture.sql("create table seen (inserted int, deleted int, highest int)");
    let args = ["inserted", "deleted", "highest"].map(|name| format!("previous.steps.load.outputs.{name}")).join(", ");
    let note = format!("{{name: note, sql: {{query: 'insert into seen values ($1, $2, $3)', args: [{args}]}}}}");
    let steps = load("totals: {highest: max(item.n)}").replace("table: items", "table: items, replace: {}");
    fixture.job(&format!("{}, {note}]", steps.trim_end_matches(']')));
    fixture.run().exits(0);
    fixture.write("in.csv", csv("2 3 4 5"));
    fixture.run_with(&["--again"]).exits(0);
    fixture.run_with(&["--again"]).exits(0);
    assert_eq!(seen(&fixture), "NULL|NULL|NULL 3|0|3 2|1|5");
}

#[test]
fn preview_shows_what_the_next_instance_would_see() {
    let fixture = fixture("1 2 3", "");
    let newer =
        "processors: [{filter: 'item.n > coalesce(previous.steps.load.outputs.highest, 0) && instance.run == 1'}]";
    fixture.job(&load(&format!("totals: {{highest: max(item.n)}}, {newer}")));
    let filtered = || fixture.tranche(&["preview", "job.yaml"]).exits(0).stdout.matches("filtered").count();
    assert_eq!(filtered(), 0);
    fixture.run().completed("3/3/0/0");
    fixture.write("in.csv", csv("2 3 4"));
    assert_eq!(filtered(), 2);
}

#[test]
fn a_path_may_be_made_from_previous_also_once_the_instance_is_pruned() {
    let fixture = fixture("1", "");
    let path = "'$(coalesce(previous.steps.load.outputs.next, 1)).csv'";
    fixture.job(&load("totals: {next: max(item.n)}").replace("in.csv", path));
    fixture.write("1.csv", csv("5"));
    fixture.write("5.csv", csv("6 7"));
    fixture.run().completed("1/1/0/0");
    fixture.run_with(&["--again"]).completed("2/2/0/0");
    fixture.run().completed("2/2/0/0");
    fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0);
    fixture.run().completed("2/2/0/0");
}

#[test]
fn outputs_that_could_not_be_kept_are_not_taken_for_null() {
    let fixture = noting("n int", "previous.steps.give.outputs.n");
    fixture.sql("insert into given values (1), (2)");
    run(&fixture, 1).exits(0);
    fixture.sql("delete from given where n = 1");
    run(&fixture, 2).failed("InvalidSpec").says("in the previous instance").says("more than one row");

    let manifest = fixture.read("job.yaml");
    fixture.write("job.yaml", manifest.replace("previous.steps.give.outputs.n", "'0'"));
    run(&fixture, 2).exits(0);
    fixture.write("job.yaml", manifest);
    run(&fixture, 3).exits(0);
    assert_eq!(seen(&fixture), "NULL 0 2");
}

#[test]
fn misspellings_are_refused_and_fields_and_macros_may_have_the_same_names() {
    let fixture = fixture("1", ", instance int, previous int");
    let job = |set: &str| fixture.job(&load(&format!("totals: {{sum: item.n}}, processors: [{{set: {{{set}}}}}]")));
    for (expression, problem) in [
        ("instance.ids", "did you mean `id`?"),
        ("previous.steps.laod.outputs.sum", "did you mean `load`?"),
        ("previous.steps.load.outputs.summ", "did you mean `sum`?"),
        ("previous.params.day", "there is no key `day`"),
    ] {
        job(&format!("n: {expression}"));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(problem);
    }
    fixture.write("in.csv", "n,instance,previous\n1,2,3\n");
    job("n: '[item.instance].map(instance, cel.bind(previous, item.previous, instance * previous))[0]'");
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table items"), ["6|2|3"]);
}
