//! Rows that a step has committed, and that something removes before the job has completed.

use rustix::process::Signal;
use tranche_tests::{Fixture, wait_for};

use crate::items::{csv, fixture, load, rows};

const LOAD_STAGE: &str =
    "{name: load, reader: {file: {path: $(params.day).csv, delimited: {}}}, writers: [{postgres: {table: stage}}]}";
const PUBLISH: &str = "{name: publish, sql: {query: delete from items; insert into items table stage}}";
const GATE: &str = "{name: gate, command: [test, -e, open]}";

/// A job of these steps for the parameter `day`, with the rows 1 and 2 in `mon.csv` and 0 in the table `items`.
fn staged(steps: &[&str]) -> Fixture {
    let fixture = fixture("", "");
    fixture.sql("create table stage (n int); insert into items values (0)");
    fixture.write("mon.csv", csv("1 2"));
    fixture.job(&format!("parameters: [{{name: day, value: mon}}]\nsteps: [{}]", steps.join(", ")));
    fixture
}

/// A load of three records that has failed after two, whose file is then fixed.
fn half_done(definition: &str, spec: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(definition);
    fixture.write("in.csv", "n,note\n1,a\n2,b\nx,c\n");
    fixture.job(spec);
    fixture.run().failed("BadRecord").counts("2/2/0/0");
    fixture.write("in.csv", "n,note\n1,a\n2,b\n3,c\n");
    fixture
}

const TABLES: [&str; 3] = [
    "create table items (n int, note text, state text)",
    "create table items (n int, note text, state text, extra json, primary key (n) include (note, extra))",
    "create table items (n int, note text, state text) partition by range (n);
    create table low partition of items for values from (0) to (100); create table rest partition of items default",
];

#[test]
fn other_rows_do_not_hide_that_those_of_a_half_done_load_are_gone() {
    let same_rows = "insert into items values (1, 'a'), (2, 'b')";
    for definition in TABLES {
        for change in [
            "truncate items; insert into items values (500)".to_owned(),
            "insert into items values (500); delete from items where n < 500".to_owned(),
            "truncate items; alter table items add more int; insert into items values (500)".to_owned(),
            format!("truncate items; {same_rows}"),
            format!("delete from items; {same_rows}"),
        ] {
            let fixture = half_done(definition, &load("chunkSize: 2"));
            fixture.sql(&change);
            let deleted = "select from pg_stat_user_tables where relname in ('items', 'low') and n_tup_del > 0";
            wait_for("the server's counts", || !change.contains("delete") || !fixture.sql(deleted).is_empty());
            fixture.run().failed("TargetChanged").says("table items was emptied").counts("2/2/0/0");
        }
    }
}

#[test]
fn rows_that_are_updated_or_rewritten_are_not_lost() {
    for definition in TABLES {
        for change in [
            "update items set state = 'seen'",
            "insert into items values (50); update items set note = 'new'; delete from items where n = 50",
            "vacuum full items",
            "alter table items alter note type varchar(9)",
            "alter table items add more int; update items set more = 1",
            "delete from items where n = 2",
        ] {
            let fixture = half_done(definition, &load("chunkSize: 2"));
            fixture.sql(change);
            let updated = "select from pg_stat_user_tables where relname in ('items', 'low') and n_tup_upd > 0";
            wait_for("the server's counts", || !change.contains("update") || !fixture.sql(updated).is_empty());
            fixture.run().completed("3/3/0/0");
        }
    }
}

#[test]
fn rows_that_another_upsert_has_replaced_are_not_lost() {
    let upsert = load("chunkSize: 2").replace("table: items", "table: items, onConflict: {key: ['n'], action: Update}");
    let fixture = half_done(TABLES[1], &upsert);
    fixture.sql("delete from items; insert into items values (1, 'newer'), (2, 'newer')");
    fixture.run().completed("3/3/0/0");
}

/// A foreign table over a view refuses `ctid`, as a compressed chunk of TimescaleDB does.
#[test]
fn a_table_with_a_child_that_hides_its_places_is_loaded_and_guarded() {
    let table = "create table items (n int, note text)";
    let child = "create view source as select 0 as n, '' as note where false;
        create extension postgres_fdw;
        do $$ begin execute format('create server own foreign data wrapper postgres_fdw options (host %L, port %L, dbname %L)',
            host(inet_server_addr()), inet_server_port(), current_database()); end $$;
        create user mapping for current_user server own options (user 'postgres');
        create foreign table chunk () inherits (items) server own options (table_name 'source')";
    let both = format!("{table}; {child}");
    // The child is there from the start, or comes before the restart.
    for (before, meanwhile) in [(&*both, "select"), (table, child)] {
        let fixture = half_done(before, &load("chunkSize: 2"));
        fixture.sql(meanwhile);
        fixture.run().completed("3/3/0/0");
        assert_eq!(fixture.sql("select string_agg(note, '' order by n) from items"), ["abc"]);
    }

    let fixture = half_done(&both, &load("chunkSize: 2"));
    fixture.sql("truncate only items");
    fixture.run().failed("TargetChanged").says("table items was emptied");

    let fixture = staged(&[LOAD_STAGE, GATE, PUBLISH]);
    fixture.sql(&child.replace("(items)", "(stage)").replace(", '' as note", ""));
    fixture.run().exits(1);
    fixture.write("open", "");
    fixture.run().exits(0);
    assert_eq!(fixture.sql("select n from items order by n"), ["1", "2"]);
}

#[test]
fn a_role_that_may_only_insert_notices_a_truncate_behind_other_rows() {
    let fixture = fixture("1 x", "");
    fixture.sql("create role loader login; create schema authorization loader; grant insert on items to loader");
    fixture
        .job(&format!("connections: [{{name: db, secretKeyRef: {{name: db, key: uri}}}}]\n{}", load("chunkSize: 1")));
    let run = || fixture.run_with(&["--connection", &format!("db={}", fixture.postgres.url_as("loader"))]);
    run().failed("BadRecord");
    fixture.sql("truncate items; insert into items values (500)");
    fixture.write("in.csv", csv("1 2"));
    run().failed("TargetChanged").says("emptied or rewritten");
}

#[test]
fn a_queue_may_be_drained_once_the_writer_allows_it() {
    let fixture = half_done(TABLES[0], &load("chunkSize: 2"));
    fixture.sql("delete from items");
    fixture.run().failed("TargetChanged").says("`allowRemoval: true`");
    fixture.job(&load("chunkSize: 2").replace("table: items", "table: items, allowRemoval: true"));
    fixture.run().completed("3/3/0/0");
    assert_eq!(rows(&fixture), "3");
}

#[test]
fn partitions_that_start_after_a_truncate_do_not_hide_it() {
    let fixture = fixture(&(1..=400).map(|n| format!("{n} ")).collect::<String>(), "");
    fixture.job(&load("partition: {count: 40}"));
    let runner = fixture.start("before-partition-end=1*return(freeze)");
    wait_for("a partition to end", || runner.is_frozen());
    let mut other = fixture.postgres.client();
    let truncate = std::thread::spawn(move || other.sql("truncate items"));
    wait_for("the truncate", || {
        truncate.is_finished() || !fixture.sql("select from pg_locks where not granted").is_empty()
    });
    runner.signal(Signal::CONT);
    runner.wait().failed("TargetChanged");
    assert_ne!(rows(&fixture), "");
    fixture.run().failed("TargetChanged");
}

const CHANGE_FEED: &str = "steps: [{name: load, chunkSize: 1, reader: {file: {path: in.csv, delimited: {}}}, writers: [
    {if: item.op == 'U', postgres: {table: items, columns: {'n': item.n}}},
    {if: item.op == 'D', postgres: {sql: {query: delete from items where n = $1, args: [item.n]}}}]}]";

#[test]
fn a_step_may_delete_its_own_rows_and_still_notices_another_that_does() {
    let fixture = fixture("", "");
    fixture.write("in.csv", "op,n\nU,1\nD,1\nU,2\nU,3\nD,2\nD,3\nU,4\nU,x\n");
    fixture.job(CHANGE_FEED);
    fixture.run().failed("BadRecord").counts("7/7/0/0");
    fixture.write("in.csv", "op,n\nU,1\nD,1\nU,2\nU,3\nD,2\nD,3\nU,4\nU,5\n");
    fixture.sql("truncate items; insert into items values (500)");
    fixture.run().failed("TargetChanged");
    fixture.sql("truncate items");
    fixture.run_with(&["--again"]).completed("8/8/0/0");
    assert_eq!(rows(&fixture), "4 5");
}

#[test]
fn a_trigger_may_delete_the_steps_earlier_rows() {
    let fixture = fixture("1 2 3", "");
    fixture.sql(
        "create function keep_last() returns trigger language plpgsql as $$ begin
            delete from items where n < new.n; return new; end $$;
        create trigger keep_last before insert on items for each row execute function keep_last()",
    );
    fixture.job(&load("chunkSize: 1"));
    fixture.run().completed("3/3/0/0");
    assert_eq!(rows(&fixture), "3");
}

#[test]
fn a_stage_that_another_instance_has_refilled_is_not_published() {
    let clear = "{name: clear, sql: {query: truncate stage}}";
    for load in [LOAD_STAGE.to_owned(), LOAD_STAGE.replace("name: load", "name: load, partition: {count: 2}")] {
        let fixture = staged(&[clear, &load, GATE, PUBLISH]);
        fixture.write("tue.csv", csv("1 7"));
        fixture.run().failed("ProgramFailed");
        fixture.run_with(&["-p", "day=tue"]).failed("ProgramFailed");
        fixture.write("open", "");
        fixture.run().failed("TargetChanged").says("after step load had completed: table stage was emptied");
        assert_eq!(rows(&fixture), "0");
        fixture.run_with(&["-p", "day=tue"]).exits(0);
        assert_eq!(rows(&fixture), "1 7");
    }
}

#[test]
fn a_stage_that_is_emptied_between_two_steps_is_not_published_even_by_a_function() {
    let count = "{name: count, sql: {query: select count(*) from stage}}";
    let wait = "{name: wait, wait: {path: open}}";
    let fixture = staged(&[LOAD_STAGE, count, wait, "{name: publish, sql: {query: select publish()}}"]);
    fixture.sql(
        "create function publish() returns void language sql as 'delete from items; insert into items table stage'",
    );
    let runner = fixture.start("");
    wait_for("the wait", || fixture.tranche(&["history", "job", "-o", "json"]).stdout.contains("Waiting for"));
    fixture.sql("truncate stage");
    fixture.write("open", "");
    runner.wait().failed("TargetChanged").says("step publish");
    assert_eq!(rows(&fixture), "0");
}

#[test]
fn a_stage_that_has_been_published_may_go() {
    let fixture = staged(&[LOAD_STAGE, PUBLISH, GATE, "{name: clear, sql: {query: delete from stage}}"]);
    fixture.run().failed("ProgramFailed");
    fixture.sql("truncate stage");
    fixture.write("open", "");
    fixture.run().exits(0);
    assert_eq!(rows(&fixture), "1 2");
}

#[test]
fn what_the_jobs_own_steps_remove_is_no_loss() {
    let drain = "{name: own, chunkSize: 1, reader: {postgres: {query: select n from stage, key: ['n']}},
        writers: [{postgres: {sql: {query: delete from stage where n = $1, args: [item.n]}}}]}";
    let sql = |settings: &str| format!("{{name: own, sql: {{query: {settings}}}}}");
    for own in [
        sql("truncate stage"),
        sql("update stage set n = n + 10"),
        sql("drop table stage; create table stage (n int)"),
        sql("delete from stage, transaction: false"),
        drain.to_owned(),
    ] {
        let fixture = staged(&[LOAD_STAGE, &own, "{name: count, sql: {query: select count(*) from stage}}"]);
        fixture.run_and_kill_after(2);
        fixture.run().exits(0);
    }
}

#[test]
fn a_job_does_not_complete_or_archive_over_rows_that_are_gone() {
    for last in ["{name: wait, wait: {path: open, timeout: 1ms}}", "{name: archive, move: {from: open, to: archive/}}"]
    {
        let fixture = staged(&[LOAD_STAGE, last]);
        fixture.run().failed("InputMissing");
        fixture.sql("delete from stage");
        fixture.write("open", "");
        fixture.run().failed("TargetChanged");
        assert!(fixture.path("open").exists());
    }
}

#[test]
fn a_step_that_runs_again_must_not_delete_the_loaded_rows_among_others() {
    let clear = "{name: clear, allowStartIfComplete: true, sql: {query: delete from stage where n < 100}}";
    let fixture = staged(&[clear, LOAD_STAGE, "{name: count, sql: {query: select count(*) from stage}}", GATE]);
    fixture.sql("insert into stage values (500)");
    fixture.run().failed("ProgramFailed");
    fixture.write("open", "");
    fixture.run().failed("TargetChanged").says("would empty table stage");
    assert_eq!(fixture.sql("select count(*) from stage"), ["3"]);
}

#[test]
fn a_stage_that_was_emptied_is_not_published_by_a_swap_a_procedure_or_a_program() {
    let (count, program) =
        ("{name: look, sql: {query: select count(*) from stage}}", "{name: look, command: ['true']}");
    for (look, publish) in [
        (program, "sql: {query: drop table items; alter table stage rename to items}"),
        (program, "sql: {query: alter table stage inherit items}"),
        (program, "sql: {query: call publish(), transaction: false}"),
        (count, "command: [touch, published]"),
    ] {
        let fixture = staged(&[LOAD_STAGE, look, "{name: hold, pause: {}}", &format!("{{name: publish, {publish}}}")]);
        fixture.sql("create procedure publish() language sql as 'delete from items; insert into items table stage'");
        fixture.run().exits(3);
        fixture.sql("truncate stage");
        fixture.run().failed("TargetChanged");
        assert_eq!((rows(&fixture), fixture.path("published").exists()), ("0".into(), false), "{publish}");
    }
}

#[test]
fn a_later_steps_triggers_may_remove_an_earlier_steps_rows() {
    let fixture = staged(&[LOAD_STAGE, &LOAD_STAGE.replace("load", "settle").replace("stage", "items")]);
    fixture.sql(
        "create function settle() returns trigger language plpgsql as $$ begin
            delete from stage where n = new.n; return new; end $$;
        create trigger settle after insert on items for each row execute function settle()",
    );
    fixture.run().completed("4/4/0/0");
    assert!(fixture.sql("table stage").is_empty());
}

#[test]
fn finally_does_not_archive_a_file_whose_rows_are_lost() {
    let fixture = staged(&[LOAD_STAGE, "{name: hold, pause: {}}"]);
    let archive = "  finally: [{name: archive, if: job.phase != 'Stopped', move: {from: mon.csv, to: archive/}}]\n";
    fixture.write("job.yaml", fixture.read("job.yaml") + archive);
    fixture.run().exits(3);
    fixture.sql("truncate stage");
    fixture.run().failed("TargetChanged");
    assert!(fixture.path("mon.csv").exists());
}
