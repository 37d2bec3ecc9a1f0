//! Retry, then skip, then fail.

use tranche_tests::{Fixture, wait_for};

use crate::items::{SKIP, calls, fixture, load, raise_when, rows};

fn skipping(limit: u32) -> String {
    load(&format!("chunkSize: 2, {}", SKIP.replace("limit: 2", &format!("limit: {limit}"))))
}

#[test]
fn an_unparsable_record_is_skipped_and_counted_as_read() {
    let fixture = fixture("1 x 3 4 5", "");
    fixture.job(&skipping(2));
    fixture.run().completed("5/4/0/1");
    assert_eq!((rows(&fixture), fixture.skipped()), ("1 3 4 5".into(), vec!["3 read parse.value".into()]));
    let skip = &fixture.skips()[0];
    assert_eq!([&skip["file"], &skip["field"], &skip["text"]], ["in.csv", "n", "x"]);
}

#[test]
fn a_rejected_record_is_skipped_and_the_rest_of_its_chunk_commits() {
    let fixture = fixture("1 2 3 4 5", "check (n <> 4)");
    fixture.job(&skipping(2));
    fixture.run().completed("5/4/0/1");
    assert_eq!((rows(&fixture), fixture.skipped()), ("1 2 3 5".into(), vec!["5 write constraint.check".into()]));
}

#[test]
fn without_skip_a_bad_record_fails_its_chunk_and_is_named_but_not_quoted() {
    let fixture = fixture("1 secret 3 4 5", "");
    fixture.job(&load("chunkSize: 2"));
    let outcome = fixture.run().failed("BadRecord").counts("0/0/0/0").says("step load: in.csv line 3, field n:");
    assert_eq!((rows(&fixture).as_str(), &outcome.json()["steps"][0]["exitCode"]), ("", &"FAILED".into()));
    assert!(!format!("{outcome:?}").contains("secret"));
}

#[test]
fn a_rejected_record_is_named_even_where_the_server_names_no_line() {
    let fixture = fixture("1 2 3 4 5 6 7", "");
    fixture.sql("create table known (n int primary key); insert into known values (1), (2), (3), (4), (6), (7)");
    fixture.sql("alter table items add foreign key (n) references known deferrable initially deferred");
    fixture.job(&load(""));
    fixture.run().failed("BadRecord").counts("0/0/0/0").says("in.csv line 6").says("constraint.foreignKey");
    fixture.job(&load(SKIP));
    fixture.run().completed("7/6/0/1");
}

#[test]
fn the_limit_spans_executions_and_raising_it_lets_the_step_go_on() {
    let fixture = fixture("1 x 3 4 5", "check (n <> 4)");
    fixture.job(&skipping(1));
    for _ in 0..2 {
        fixture.run().failed("SkipLimitExceeded").counts("2/1/0/1").says("in.csv line 5");
        assert_eq!(rows(&fixture), "1");
    }
    fixture.job(&skipping(2));
    fixture.run().completed("5/3/0/2");
    assert_eq!((rows(&fixture).as_str(), fixture.skips().len()), ("1 3 5", 2));
}

#[test]
fn reading_ahead_does_not_spend_the_limit_out_of_order() {
    let fixture = fixture("1 x x 4 x 6", "check (n <> 4)");
    fixture.job(&skipping(3));
    fixture.run().failed("SkipLimitExceeded").counts("4/1/0/3");
    assert_eq!(rows(&fixture), "1");
}

#[test]
fn read_and_write_skips_are_each_counted_once() {
    let fixture = fixture("1 x x 4 x 6", "check (n <> 4)");
    fixture.job(&skipping(4));
    fixture.run().completed("6/2/0/4");
    assert_eq!(rows(&fixture), "1 6");
    assert_eq!(
        fixture.skipped(),
        ["3 read parse.value", "4 read parse.value", "5 write constraint.check", "6 read parse.value"]
    );
}

#[test]
fn the_record_past_the_limit_is_not_stored_as_a_skip() {
    let fixture = fixture("x 2 y 4 z", "");
    fixture.job(&skipping(2));
    fixture.run().failed("SkipLimitExceeded").counts("4/2/0/2");
    assert_eq!(
        (rows(&fixture), fixture.skipped()),
        ("2 4".into(), vec!["2 read parse.value".into(), "4 read parse.value".into()])
    );
    assert_eq!(fixture.tranche(&["skips", "job", "-o", "raw"]).stdout, "n\nx\ny\n");
    fixture.tranche(&["skips", "job"]).says("in.csv:6   in failed chunk");
}

#[test]
fn the_records_of_a_failed_chunk_are_printed_raw_but_never_among_the_skipped() {
    let fixture = fixture("x 2 y 4 z", "");
    let raw = |more: &[&str]| fixture.tranche(&[&["skips", "job", "-o", "raw"], more].concat()).exits(0);
    fixture.job(&load(""));
    fixture.run().failed("BadRecord");
    assert_eq!(raw(&[]).says("Fix them in the input and restart").stdout, "n\nx\ny\nz\n");
    fixture.job(&skipping(2));
    fixture.run().failed("SkipLimitExceeded");
    assert_eq!(raw(&[]).says("has 1 more").says("--failed-chunk").stdout, "n\nx\ny\n");
    assert_eq!(raw(&["--failed-chunk"]).stdout, "n\nz\n");
}

#[test]
fn the_most_specific_of_errors_and_except_decides() {
    let cases = [
        ("errors: [constraint], except: [constraint.unique]", "1 4 2 2", "constraint.unique"),
        ("errors: [constraint.unique], except: [constraint]", "2 2 1 4", "constraint.check"),
    ];
    for (lists, records, fatal) in cases {
        let fixture = fixture(records, "unique check (n <> 4)");
        fixture.job(&load(&format!("chunkSize: 2, skip: {{{lists}}}")));
        fixture.run().failed("BadRecord").counts("2/1/0/1").says("line 5").says(fatal);
    }
}

#[test]
fn a_chunk_of_only_rejected_records_commits() {
    let fixture = fixture("1 2 3", "check (n > 3)");
    fixture.job(&load("chunkSize: 3, skip: {errors: [constraint], limit: 3}"));
    fixture.run().completed("3/0/0/3");
    assert_eq!(rows(&fixture), "");
}

#[test]
fn parse_and_data_errors_are_skipped_in_one_step() {
    let fixture = Fixture::new();
    fixture.write("in.csv", "n,name\n1,a\n2,b\nx,c\n4,toolong\ny,e\n6,f\n");
    fixture.sql("create table items (n int, name varchar(5))");
    fixture.job(&load("chunkSize: 2, skip: {errors: [parse, data], limit: 3}"));
    fixture.run().completed("6/3/0/3");
    assert_eq!(fixture.skipped(), ["4 read parse.value", "5 write data", "6 read parse.value"]);
}

#[test]
fn a_restart_after_a_failed_write_goes_on_at_its_chunk() {
    let fixture = fixture("1 2 3 4 5 6", "constraint not_five check (n <> 5)");
    fixture.job(&load("chunkSize: 3, skip: {errors: [constraint], limit: 0}"));
    fixture.run().failed("SkipLimitExceeded").counts("3/3/0/0").says("not_five");
    fixture.sql("alter table items drop constraint not_five");
    fixture.run().completed("6/6/0/0");
    assert_eq!((rows(&fixture).as_str(), fixture.skips().len()), ("1 2 3 4 5 6", 0));
}

#[test]
fn a_record_is_skipped_after_exactly_its_attempts() {
    let fixture = fixture("1 2 3 4 5 6", "");
    raise_when(&fixture, "new.n in (2, 4)", "40P01");
    fixture.job(&load("chunkSize: 1, retry: {maxAttempts: 5, backoff: {initial: 1ms}}, skip: {errors: [transient]}"));
    assert_eq!(fixture.run().completed("6/4/0/2").json()["retries"], 8);
    assert_eq!((rows(&fixture), calls(&fixture)), ("1 3 5 6".into(), "10".into()));
}

#[test]
fn an_error_that_outlasts_its_attempts_and_is_not_skipped_fails_the_chunk() {
    let fixture = fixture("1 2 3", "");
    raise_when(&fixture, "new.n = 2", "T0001");
    fixture.job(&load("chunkSize: 3, retry: {errors: [sqlstate.T0001], backoff: {initial: 1ms}}"));
    fixture.run().failed("RetriesExhausted").counts("0/0/0/0").says("after 3 tries: in.csv line 3");
    assert_eq!((rows(&fixture), calls(&fixture)), (String::new(), "3".into()));
}

#[test]
fn a_passing_error_is_retried_by_default_and_costs_no_skip() {
    let fixture = fixture("1 2 3", "");
    raise_when(&fixture, "new.n = 2 and not (select is_called from calls)", "40001");
    fixture.job(&load(""));
    assert_eq!(fixture.run().completed("3/3/0/0").json()["retries"], 1);
    assert_eq!(rows(&fixture), "1 2 3");
}

#[test]
fn an_error_that_is_no_records_fault_is_never_skipped() {
    let fixture = fixture("1 2 3", "");
    raise_when(&fixture, "new.n = 2", "53100");
    fixture.job(&load("skip: {errors: [sqlstate.53100]}"));
    fixture.run().failed("SqlError").counts("0/0/0/0").says("disk is full");
}

fn numbers(count: u32) -> String {
    (1..=count).map(|n| format!("{n} ")).collect()
}

#[test]
fn one_duplicate_in_a_large_chunk_costs_a_few_statements_and_one_commit() {
    let fixture = fixture(&numbers(10_000).replace(" 7000 ", " 12 "), "primary key");
    fixture.sql(
        "create sequence calls;
        create function count_call() returns trigger language plpgsql as $$ begin perform nextval('calls'); return null; end $$;
        create trigger counted before insert on items execute function count_call()",
    );
    fixture.job(&load(&format!("chunkSize: 10000, {SKIP}")));
    fixture.run_and_kill_after(1);
    assert_eq!(fixture.sql("select count(*) from items"), ["9999"]);
    assert!(calls(&fixture).parse::<u32>().unwrap() <= 6, "{}", calls(&fixture));
    fixture.run().completed("10000/9999/0/1");
    assert_eq!(fixture.skipped(), ["7001 write constraint.unique"]);
}

#[test]
fn a_chunk_with_many_rejects_keeps_few_subtransactions() {
    let fixture = fixture(&numbers(2_000), "check (n % 10 <> 0)");
    fixture.job(&load("chunkSize: 2000, skip: {errors: [constraint], limit: 200}"));
    fixture.run().completed("2000/1800/0/200");
    assert_eq!(
        fixture.sql("select count(*), count(distinct n), count(distinct xmin::text) < 64 from items"),
        ["1800|1800|t"]
    );
}

#[test]
fn every_bad_line_of_the_chunk_that_failed_can_be_seen() {
    let fixture = fixture(&"1 x ".repeat(21), "");
    fixture.job(&load("chunkSize: 10000, skip: {errors: [parse], limit: 20}"));
    fixture.run().failed("SkipLimitExceeded").counts("0/0/0/0");
    let seen: Vec<_> = fixture.skips().iter().map(|skip| format!("{} {}", skip["line"], skip["committed"])).collect();
    assert_eq!(seen, (1..=21).map(|n| format!("{} false", 2 * n + 1)).collect::<Vec<_>>());
}

#[test]
fn skips_as_csv_never_hold_a_formula() {
    let fixture = fixture("1 =cmd()", "");
    fixture.job(&load(SKIP));
    fixture.run().completed("2/1/0/1");
    let csv = fixture.tranche(&["skips", "job", "-o", "csv"]).exits(0).stdout;
    assert!(csv.ends_with(",true,\"'=cmd()\"\n") && !csv.contains("\"="), "{csv}");
}

#[test]
fn each_transient_class_can_be_retried_alone() {
    let fixture = Fixture::new();
    let classes = [("deadlock", "40P01"), ("serialization", "40001"), ("lock", "55P03"), ("timeout", "57014")];
    for (class, code) in classes {
        let sql = format!("{{query: \"do $$ begin raise sqlstate '{code}'; end $$\"}}");
        let retry = format!("{{errors: [transient.{class}], maxAttempts: 2, backoff: {{initial: 1ms}}}}");
        fixture.named_job(class, &format!("steps: [{{name: a, sql: {sql}, retry: {retry}}}]"));
        let summary = fixture.run().exits(1).says(&format!("transient.{class}")).json();
        assert_eq!(summary["steps"][0]["retries"], 1, "{summary}");
    }
}

#[test]
fn a_lock_that_holds_up_the_opening_of_a_writer_is_retried() {
    let fixture = fixture("1", "");
    let step = load("retry: {maxAttempts: 2, backoff: {initial: 1ms}}");
    fixture.job(&step.replace("table: items", "sql: {query: 'insert into items values ($1)', args: [item.n]}"));
    let mut other = fixture.postgres.client();
    other.sql("alter database postgres set lock_timeout = '500ms'");
    other.sql("begin; lock items");
    fixture.run().failed("RetriesExhausted").says("transient.lock");
}

#[test]
fn a_deadlock_with_another_client_is_retried() {
    let fixture = fixture("1 2", "primary key");
    fixture.job(&load(""));
    let mut other = fixture.postgres.client();
    // The session that looks for a deadlock first is the one that is ended.
    other.sql("set deadlock_timeout = '1h'; begin; insert into items values (2)");
    fixture.sql("alter system set deadlock_timeout = '3s'");
    fixture.sql("select pg_reload_conf()");
    let runner = fixture.start("");
    wait_for("the load to wait for the other client", || {
        !fixture.sql("select from pg_locks where not granted").is_empty()
    });
    other.sql("insert into items values (1); rollback");
    assert_eq!(runner.wait().completed("2/2/0/0").json()["retries"], 1);
    assert!(fixture.postgres.log().contains("deadlock detected"));
}

#[test]
fn a_conflict_in_the_middle_of_a_scan_is_retried_in_a_new_transaction() {
    let fixture = fixture("1 4 3", "check (n <> 4)");
    fixture.sql("create sequence first_transaction");
    let is_first = "case when (select is_called from first_transaction) then (select last_value from first_transaction)
        else setval('first_transaction', txid_current()) end = txid_current()";
    raise_when(&fixture, &format!("(case when new.n = 3 then {is_first} end)"), "40P01");
    fixture.job(&load(SKIP));
    assert_eq!(fixture.run().completed("3/2/0/1").json()["retries"], 1);
}

#[test]
fn a_bad_record_that_comes_after_a_retry_is_not_said_to_have_outlasted_its_tries() {
    for records in ["4", "4 5"] {
        let fixture = fixture(records, "check (n <> 4)");
        raise_when(&fixture, "not (select is_called from calls)", "40P01");
        fixture.job(&load(""));
        assert_eq!(fixture.run().failed("BadRecord").says("line 2").json()["retries"], 1);
    }
}
