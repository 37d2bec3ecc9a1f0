//! Steps in sequence, and the `sql` step.

use rustix::process::Signal;
use tranche_tests::{Fixture, Outcome, Postgres, Process, wait_for};

const TWO_STEPS: &str = "
steps:
  - {name: a, sql: {query: insert into first values (1)}}
  - {name: b, sql: {query: insert into second values (2)}}";

#[test]
fn a_failed_step_fails_the_job_and_later_steps_do_not_run() {
    let fixture = Fixture::new();
    fixture.sql("create table second (n int)");
    fixture.job(TWO_STEPS);
    let result = fixture.run().failed("SqlError").says("step a: relation").says("first").json();
    assert_eq!((&result["steps"][0]["exitCode"], &result["steps"][1]["phase"]), (&"FAILED".into(), &"Pending".into()));
    assert!(fixture.sql("table second").is_empty());
}

#[test]
fn a_restart_runs_only_the_step_that_failed() {
    let fixture = Fixture::new();
    fixture.sql("create table first (n int)");
    fixture.job(TWO_STEPS);
    fixture.run().failed("SqlError");
    fixture.sql("create table second (n int)");
    let result = fixture.run().exits(0).json();
    assert_eq!([&result["attempt"], &result["steps"][0]["attempt"], &result["steps"][1]["attempt"]], [2, 1, 2]);
    assert_eq!(fixture.sql("table first union all table second"), ["1", "2"]);
}

#[test]
fn a_script_commits_whole_or_not_at_all() {
    let fixture = Fixture::new();
    fixture.job("steps: [{name: a, sql: {query: 'create table t (n int); insert into t values (1); select 1 / 0'}}]");
    fixture.run().failed("SqlError").says("statement 3: division by zero");
    assert_eq!(fixture.sql("select to_regclass('t')"), ["NULL"]);
    fixture.tranche(&["history", "job"]).exits(0).says("SqlError").says("division by zero");
}

#[test]
fn a_step_that_commits_as_a_stop_arrives_is_not_run_again() {
    let fixture = Fixture::new();
    fixture.job(TWO_STEPS);
    let mut blocker = fixture.postgres.client();
    blocker.sql("create table first (n int); create table second (n int)");
    blocker.sql("begin; lock first");
    let runner = fixture.start("");
    wait_for("the step to wait", || fixture.sql("select from pg_locks where not granted").len() == 1);
    runner.signal(Signal::TERM);
    blocker.sql("commit");
    assert_eq!(runner.wait().exits(3).json()["steps"][0]["phase"], "Completed");
    fixture.run().exits(0);
    assert_eq!(fixture.sql("table first union all table second"), ["1", "2"]);
}

#[test]
fn an_execution_past_its_deadline_fails_and_its_statement_is_ended() {
    let fixture = Fixture::new();
    fixture.job("activeDeadlineSeconds: 1\nsteps: [{name: a, sql: {query: select pg_sleep(600)}}]");
    fixture.run().failed("DeadlineExceeded").says("raise activeDeadlineSeconds");
    wait_for("the statement to end", || {
        fixture.sql("select from pg_stat_activity where wait_event = 'PgSleep'").is_empty()
    });
}

#[test]
fn sql_runs_in_the_jobs_time_zone() {
    let fixture = Fixture::new();
    fixture.job(
        "timeZone: Asia/Tokyo\nsteps: [{name: a, sql: {query: \"create table t as select timestamptz '2027-01-02'\"}}]",
    );
    fixture.run().exits(0);
    assert_eq!(fixture.sql("table t"), ["2027-01-01 15:00:00+00"]);
}

#[test]
fn arguments_take_the_types_that_the_statement_infers_and_stay_values() {
    let fixture = Fixture::new();
    fixture.sql("create type mood as enum ('calm'); create table t (u uuid, m mood, d date, i inet, a int[], s text)");
    fixture.job(
        r#"
parameters:
  - {name: id, value: 0a0b0c0d-0000-4000-8000-000000000001}
  - {name: day, type: date, value: "2027-01-02"}
  - {name: note, value: "'); drop table t; --"}
steps:
  - name: a
    sql:
      query: insert into t values ($1, $2, $3, $4, $5, $6) -- $7
      args: [params.id, "'calm'", params.day, "'10.0.0.1'", "[1, 2]", params.note]"#,
    );
    fixture.run().exits(0);
    let expected = "0a0b0c0d-0000-4000-8000-000000000001|calm|2027-01-02|10.0.0.1|{1,2}|'); drop table t; --";
    assert_eq!(fixture.sql("table t"), [expected]);
}

#[test]
fn arguments_that_do_not_fit_the_statement_are_refused() {
    let fixture = Fixture::new();
    for (sql, problem) in [
        ("{query: 'select $1; select $3', args: ['1', '2']}", "sql.args: has no expression for $3"),
        ("{query: select, readOnly: true, transaction: false}", "sql.readOnly: needs a transaction"),
        ("{query: 'select $1, $2', args: ['1']}", "sql.args: has no expression for $2"),
        ("{query: 'select $1', args: ['1', '2']}", "sql.args[1]: is not used"),
    ] {
        fixture.job(&format!("steps: [{{name: a, sql: {sql}}}]"));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(problem);
    }
    fixture.job("steps: [{name: a, sql: {query: 'select $1::int', args: ['2.5']}}]");
    fixture.run().failed("SqlError").says("argument $1: has more decimal places than integer");
}

#[test]
fn each_statement_of_a_script_takes_its_own_arguments_in_one_transaction() {
    let fixture = Fixture::new();
    let job = |amount: &str| {
        fixture.job(&format!(
            r#"
steps:
  - name: a
    sql:
      query: |
        create table t (note text, amount numeric(5, 2));
        create function twice(int) returns int return $1 * 2;
        insert into t values ($3, $1), ('$2', twice($2));
        update t set note = note || $2 where note = $3;
        insert into t (amount) values ($4);
        select sum(amount) + $2 as sum from t
      args: ["1.50", "7", "'x; --'", "{amount}"]
  - {{name: b, sql: {{query: 'insert into t values (null, $1)', args: [steps.a.outputs.sum], transaction: false}}}}"#
        ));
    };
    job("0.125");
    fixture.run().failed("SqlError").says("statement 5: argument $4: has more decimal places");
    assert_eq!(fixture.sql("select to_regclass('t')"), ["NULL"]);
    job("0.25");
    fixture.run_and_kill_after(1);
    fixture.run().exits(0);
    assert_eq!(fixture.sql("table t order by amount"), ["NULL|0.25", "x; --7|1.50", "$2|14.00", "NULL|22.75"]);
}

fn run_on(fixture: &Fixture, url: &str, steps: &str, failpoints: &str) -> Outcome {
    fixture.job(&format!("connections: [{{name: db, secretKeyRef: {{name: db, key: uri}}}}]\nsteps: [{steps}]"));
    Process::start(fixture.run_command(&["--connection", &format!("db={url}")]).env("FAILPOINTS", failpoints)).wait()
}

#[test]
fn a_read_only_step_writes_nothing_and_its_outputs_stay_as_they_were_first_read() {
    let (fixture, source) = (Fixture::new(), Postgres::start());
    source.sql("create table t (n int); insert into t values (1)");
    let next_transaction = || source.sql("select pg_snapshot_xmax(pg_current_snapshot())");
    let before = next_transaction();
    let steps = "{name: a, sql: {query: 'select 1; select max(n) + $1 as n from t', args: ['10'], readOnly: true}}, \
        {name: b, command: [echo, got $(steps.a.outputs.n)]}";
    assert_eq!(run_on(&fixture, &source.url(), steps, "after-commit=return(kill)").code, None);
    assert_eq!(next_transaction(), before);
    source.sql("insert into t values (2)");
    run_on(&fixture, &source.url(), steps, "").exits(0).says("got 11");
}

#[test]
fn a_role_that_may_not_write_is_told_of_read_only_and_the_restart_works() {
    let fixture = Fixture::new();
    fixture.sql("create role reader login password 'reader'; revoke create on schema public from public");
    let run = |sql: &str| {
        run_on(&fixture, &fixture.postgres.url_as("reader:reader"), &format!("{{name: a, sql: {sql}}}"), "")
    };
    run("{query: select 1}").failed("SqlError").says("set `readOnly: true`");
    run("{query: select 1, readOnly: true}").exits(0);
}

#[test]
fn a_read_only_step_cannot_be_made_to_write() {
    let fixture = Fixture::new();
    fixture.sql("create table t (n int)");
    let run = |query: &str| {
        let step = format!("{{name: a, sql: {{query: '{query}', readOnly: true}}}}");
        run_on(&fixture, &fixture.postgres.url(), &step, "").failed("SqlError")
    };
    assert_eq!(run("insert into t values (1)").says("Take `readOnly` out").json()["retries"], 0);
    run("set transaction read write; insert into t values (1)");
    assert!(fixture.sql("table t").is_empty());
}

#[test]
fn a_read_only_step_does_not_count_as_having_passed_a_tables_rows_on() {
    let fixture = crate::items::fixture("1 2", "");
    let later = "{name: count, sql: {query: select count(*) from items, readOnly: true}}, {name: approve, pause: {}}";
    fixture.job(&format!("{}, {later}]", crate::items::load("").trim_end_matches(']')));
    fixture.run().exits(3);
    fixture.sql("truncate items");
    fixture.run().failed("TargetChanged");
}

#[test]
fn omitting_steps_does_not_hold_up_those_that_run_beside_them() {
    let fixture = Fixture::new();
    let pair = |n| {
        format!(
            "{{name: s{n}, after: [], sql: {{query: select}}}}, \
            {{name: h{n}, after: [{{step: s{n}, exit: FAILED}}], sql: {{query: select}}}},"
        )
    };
    fixture.job(&format!("steps: [{}]", (0..10).map(pair).collect::<String>()));
    let outcome = fixture.run().exits(0);
    assert_eq!((outcome.stdout.matches("\"Omitted\"").count(), outcome.stderr.as_str()), (10, ""));
}

#[test]
fn a_script_that_resets_read_only_and_writes_fails() {
    let fixture = Fixture::new();
    fixture.sql("create table t (n int)");
    fixture.job(
        "steps: [{name: s, sql: {readOnly: true, query: 'reset transaction_read_only; insert into t values (1)'}}]",
    );
    fixture.run().failed("SqlError");
    assert!(fixture.sql("table t").is_empty());
}
