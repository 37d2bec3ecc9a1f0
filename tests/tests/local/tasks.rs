//! The `command`, `wait` and `move` steps, and the outputs that steps hand on.

use std::os::unix::fs::MetadataExt;

use rustix::process::Signal;
use tranche_tests::{Fixture, Process, wait_for};

#[test]
fn outputs_keep_their_types_and_digits_across_a_restart_and_stay_out_of_sight() {
    let fixture = Fixture::new();
    fixture.write("items.csv", "n\n1.005\n2.25\n");
    fixture.write("print.json", "{\n  \"big\": 0.1000000000000000000001,\n  \"deep\": {\"list\": [1, 2]}\n}\ndone\n");
    fixture.sql("create table items (n numeric)");
    fixture.job(
        "steps:
  - name: row
    sql: {query: \"select 12345678901234567890.120 as amount, date '2027-02-28' as day, md5('a') as word, null::int as gap,
      1.234 as small, timestamptz '2027-01-02 03:04:05.000006Z' as at, pg_sleep(0), (1, 2) as pair\"}
  - {name: json, command: [cat, print.json]}
  - {name: nothing, sql: {query: select 1 as n where false}}
  - name: load
    reader: {file: {path: items.csv, delimited: {}, fields: [{name: 'n', type: decimal}]}}
    writers: [{postgres: {table: items}}]
    totals: {sum: item.n}
  - name: last
    sql:
      query: insert into found values ($1, $2, $3, $4, $5, $6, $7)
      args:
        - steps.row.outputs.amount + steps.row.outputs.small
        - steps.row.outputs.day.addDays(1)
        - steps.row.outputs.word
        - steps.row.outputs.at
        - steps.json.outputs.big * steps.json.outputs.deep.list[1]
        - coalesce(steps.row.outputs.gap, steps.nothing.outputs.n)
        - steps.load.outputs.sum + steps.load.outputs.written",
    );
    let first = fixture.run().failed("SqlError").says("done");
    fixture.sql("create table found (a numeric, b date, c text, d timestamptz, e numeric, f int, g numeric)");
    let second = fixture.run().exits(0);
    let attempts: Vec<_> = (0..5).map(|step| second.json()["steps"][step]["attempt"].clone()).collect();
    assert_eq!(attempts, [1, 1, 1, 1, 2]);
    let row = "12345678901234567891.354|2027-03-01|0cc175b9c0f1b6a831c399e269772661|2027-01-02 03:04:05.000006+00|\
        0.2000000000000000000002|NULL|5.255";
    assert_eq!(fixture.sql("table found"), [row]);
    let shown = format!("{first:?} {second:?}");
    assert!(!shown.contains("0cc175") && !shown.contains("0.1000"), "{shown}");
}

#[test]
fn outputs_that_cannot_be_handed_on_fail_only_a_step_that_asks_for_them() {
    let fixture = Fixture::new();
    fixture.write("large.json", format!("{{\"n\": \"{}\"}}\n", "x".repeat(70_000)));
    let cases = [
        ("sql: {query: 'select generate_series(1, 2) as n'}", "returned more than one row"),
        ("sql: {query: \"select repeat('x', 70000) as n\"}", "more than 64 KiB"),
        ("sql: {query: 'select point(1, 2) as n'}", "cast it to text"),
        ("sql: {query: 'select 1 as n, 2 as n'}", "names several columns"),
        ("command: [cat, large.json]", "more than 64 KiB"),
        ("command: [echo, '{n: 1}']", "not valid JSON"),
        ("command: [echo, hello]", "there is no key `n`"),
    ];
    for (run, (work, cause)) in (1..).zip(cases) {
        fixture.job(&format!(
            "run: {run}\nsteps: [{{name: a, {work}}}, {{name: b, command: [echo, $(steps.a.outputs.n)]}}]"
        ));
        assert_eq!(fixture.run().failed("InvalidSpec").says(cause).json()["steps"][0]["phase"], "Completed");
    }
}

#[test]
fn an_output_that_a_command_may_not_print_can_be_asked_about() {
    let fixture = Fixture::new();
    fixture.job("steps: [{name: a, command: [echo], exitCodes: [{if: '!has(step.outputs.n)', code: SILENT}]}]");
    assert_eq!(fixture.run().exits(0).json()["steps"][0]["exitCode"], "SILENT");
}

#[test]
fn sql_without_a_transaction_may_vacuum() {
    let fixture = Fixture::new();
    fixture.sql("create table t (at timestamptz)");
    let job = |setting| {
        let query = "vacuum t; insert into t values ('2027-01-02')";
        format!("timeZone: Asia/Tokyo\nsteps: [{{name: a, sql: {{query: \"{query}\", transaction: {setting}}}}}]")
    };
    fixture.job(&job(true));
    fixture.run().failed("SqlError").says("Set `transaction: false`");
    fixture.job(&job(false));
    fixture.run().exits(0);
    assert_eq!(fixture.sql("table t"), ["2027-01-01 15:00:00+00"]);
}

#[test]
fn a_glob_finds_the_files_that_an_earlier_step_has_made() {
    let fixture = Fixture::new();
    fixture.sql("create table items (n int)");
    fixture.job(
        r#"steps:
  - {name: make, command: [sh, -c, 'mkdir in; printf "n\n1\n" >in/a.csv; printf "n\n2\n" >in/b.csv']}
  - {name: load, reader: {file: {path: in/*.csv, delimited: {}}}, writers: [{postgres: {table: items}}]}"#,
    );
    fixture.tranche(&["validate", "job.yaml"]).exits(0);
    fixture.run().completed("2/2/0/0");
}

#[test]
fn a_command_gets_whole_arguments_and_one_key_for_all_its_tries_but_no_url() {
    let fixture = Fixture::new();
    fixture.write("work.sh", "echo \"$TRANCHE_IDEMPOTENCY_KEY\" >>keys; env >environment; printf %s \"$1\" >argument");
    fixture
        .job("parameters: [{name: p, value: 'a b; $(x) *'}]\nsteps: [{name: a, command: [sh, work.sh, $(params.p)]}]");
    assert_eq!(fixture.start("after-task=return(kill)").wait().code, None);
    Process::start(fixture.run_command(&[]).env("TRANCHE_CONNECTION_0", fixture.postgres.url())).wait().exits(0);
    assert_eq!(fixture.read("argument"), "a b; $(x) *");
    assert!(!fixture.read("environment").contains(&fixture.postgres.url()));
    fixture.run_with(&["--again"]).exits(0);
    let keys = fixture.read("keys");
    let keys: Vec<_> = keys.lines().collect();
    assert!(keys.len() == 3 && keys[0] == keys[1] && keys[1] != keys[2], "{keys:?}");
}

#[test]
fn what_a_failed_command_has_printed_is_in_its_history_and_not_in_its_status() {
    let fixture = Fixture::new();
    fixture.write("work.sh", "echo password hunter2 >&2; exit 3");
    fixture.job("steps: [{name: a, command: [sh, work.sh]}]");
    let shown = fixture.run().failed("ProgramFailed").says("step a: program `sh` ended with exit code 3");
    assert!(!shown.stdout.contains("hunter2") && shown.stderr.contains("hunter2"));
    fixture.job("steps: [{name: a, logOutput: false, command: [sh, work.sh]}]");
    assert!(!format!("{:?}", fixture.run().failed("ProgramFailed")).contains("hunter2"));
    fixture.tranche(&["history", "job"]).says("password hunter2");
    fixture.job("steps: [{name: a, command: [./absent]}]");
    fixture.run().failed("ProgramFailed").says("was not found");
}

#[test]
fn a_temporary_failure_of_a_command_is_retried() {
    let fixture = Fixture::new();
    fixture.job("steps: [{name: a, command: [sh, -c, 'test -e tried || { touch tried; exit 75; }']}]");
    assert_eq!(fixture.run().exits(0).json()["retries"], 1);
}

#[test]
fn a_wait_ends_at_its_timeout_or_a_stop_or_when_enough_files_have_rested() {
    let fixture = Fixture::new();
    let job = |timeout| {
        format!("steps: [{{name: a, wait: {{path: 'in/*', count: 2, unchangedFor: 1s, timeout: {timeout}}}}}]")
    };
    fixture.write("in/a", "");
    fixture.write("in/.uploading", "");
    fixture.job(&job("100ms"));
    fixture.run().failed("InputMissing").says("waited 100ms for 2 files at in/*, of which there are 1");
    fixture.job(&job("1h"));
    let runner = fixture.start("");
    wait_for("the status to say why", || {
        fixture.tranche(&["history", "job", "-o", "json"]).stdout.contains("Waiting for 2")
    });
    runner.signal(Signal::TERM);
    runner.wait().exits(3);
    fixture.write("in/b", "");
    fixture.job(&job("100ms"));
    fixture.run().failed("InputMissing").says("to stop changing");
    fixture.job(&job("1h"));
    fixture.run().exits(0);
}

#[test]
fn a_move_never_replaces_another_file() {
    let fixture = Fixture::new();
    for (name, content) in [("in/a", "a"), ("in/b", "b"), ("out/b", "older")] {
        fixture.write(name, content);
    }
    for to in ["out", "in/../in"] {
        fixture.job(&format!("steps: [{{name: a, move: {{from: 'in/*', to: {to}}}}}]"));
        fixture.run().failed("OutputFailed").says("another file has that name already");
        assert_eq!(["in/a", "in/b", "out/b"].map(|name| fixture.read(name)), ["a", "b", "older"]);
    }
    fixture.job("steps: [{name: a, move: {from: in/b, to: out/new/name}}, {name: b, move: {from: in/b, to: out}}]");
    fixture.run().failed("InputMissing").says("step b: moving in/b to out: there is no such file");
    assert_eq!(fixture.read("out/new/name"), "b");
    fixture.job("steps: [{name: a, move: {from: in/b, to: out/new/name}}, {name: b, move: {from: in/b, to: out, strict: false}}]");
    fixture.run().exits(0);
}

#[test]
fn a_move_that_is_killed_finishes_with_the_files_that_it_began_with() {
    let fixture = Fixture::new();
    let other_disk = tempfile::tempdir_in("/dev/shm").unwrap();
    assert_ne!(other_disk.path().metadata().unwrap().dev(), fixture.path("").metadata().unwrap().dev());
    let cases = [
        (fixture.path("out"), "after-move"),
        (other_disk.path().join("x"), "after-copy"),
        (other_disk.path().join("y"), "before-unlink"),
    ];
    for (run, (to, failpoint)) in (1..).zip(cases) {
        let inbox = |name| format!("{run}/{name}");
        ["a", "b"].into_iter().for_each(|name| fixture.write(&inbox(name), name));
        fixture.job(&format!("run: {run}\nsteps: [{{name: a, move: {{from: '{run}/*', to: {}}}}}]", to.display()));
        assert_eq!(fixture.start(&format!("{failpoint}=return(kill)")).wait().code, None);
        fixture.write(&inbox("tomorrows"), "");
        fixture.run().exits(0);
        let count = |folder: &std::path::Path| folder.read_dir().unwrap().count();
        assert_eq!((count(&to), count(&fixture.path(&inbox("")))), (2, 1), "{failpoint}");
        assert_eq!(["a", "b"].map(|name| std::fs::read_to_string(to.join(name)).unwrap()), ["a", "b"]);
    }
}
