//! The `postgres` writer on tables of every kind.

use rustix::process::Signal;
use tranche_tests::{Fixture, wait_for};

/// A fixture with these tables, `in.csv`, and a step that gives it to the writer and has more settings.
pub fn loading(tables: &str, csv: &str, writer: &str, settings: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(tables);
    fixture.write("in.csv", csv);
    fixture.job(&step(writer, settings));
    fixture
}

pub fn step(writer: &str, settings: &str) -> String {
    let reader = "{file: {path: in.csv, delimited: {}}}";
    format!("steps: [{{name: load, reader: {reader}, writers: [{{postgres: {writer}}}], {settings}}}]")
}

const SKIP: &str = "skip: {errors: [parse, data, constraint], limit: 100}";

#[test]
fn fields_find_their_columns_and_the_other_columns_get_their_defaults() {
    let fixture = loading(
        r#"create schema "My Books";
        create table "My Books"."a ""b""; c" (id int generated always as identity, "Trade Date" date, "select" text,
            qty int, twice int generated always as (qty * 2) stored, state text not null default 'new', note text)"#,
        "QTY,trade_date,Select\n2,2027-01-02,\\.\n3,2027-01-03,\"\"\n",
        r#"{table: '"My Books"."a ""b""; c"'}"#,
        "",
    );
    fixture.run().completed("2/2/0/0");
    let rows = fixture.sql(r#"table "My Books"."a ""b""; c""#);
    assert_eq!(rows, ["1|2027-01-02|\\.|2|4|new|NULL", "2|2027-01-03||3|6|new|NULL"]);
}

#[test]
fn items_that_do_not_fit_the_table_fail_the_step_whatever_it_skips() {
    let fixture = loading(
        "create table t (id int not null, quantity int, n int generated always as identity)",
        "",
        "{table: t}",
        SKIP,
    );
    for (csv, problem) in [
        ("id,quantty\n1,2\n", "no column for the field `quantty`; did you mean `quantity`?"),
        ("quantity\n2\n", "column `id`, which is NOT NULL and has no field"),
        ("id,n\n1,2\n", "generates its column `n`"),
    ] {
        fixture.write("in.csv", csv);
        fixture.run().failed("TargetMismatch").says(problem).counts("0/0/0/0");
    }
    fixture.job(&step("{table: 't; drop table t'}", ""));
    fixture.run().exits(1).says("t; drop table t");
    fixture.job(&step("{table: T2}", ""));
    fixture.run().failed("TargetMismatch").says("table T2 does not exist");
    assert!(fixture.sql("table t").is_empty());
}

#[test]
fn only_the_listed_columns_are_written() {
    let fixture = loading(
        "create table t (id int, total numeric(8, 2), line int, note text default 'none')",
        "key,note,other\n7,a,b\n",
        "{table: t, columns: {id: item.key, Total: item.key * 1.5, line: source.line}}",
        "",
    );
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table t"), ["7|10.50|2|none"]);
}

#[test]
fn a_value_that_would_be_rounded_or_cut_is_an_error_of_its_record_however_late_it_comes() {
    let clean = "1,2027-03-04,1.23\n".repeat(30_000);
    let csv = format!("n,day,price\n{clean}2.5,2027-03-04,1\n1,2027-03-04 17:30,1\n1,2027-03-04,1.239\n");
    let fixture = loading("create table t (n int, day date, price numeric(8, 2))", &csv, "{table: t}", "");
    fixture.run().failed("BadRecord").says("in.csv line 30002, field n");
    fixture.job(&step("{table: t}", SKIP));
    fixture.run().completed("30003/30000/0/3");
    assert_eq!(fixture.skipped(), ["30002 read parse.value", "30003 read parse.value", "30004 write data"]);
    assert_eq!(fixture.sql("select *, count(*) from t group by 1, 2, 3"), ["1|2027-03-04|1.23|30000"]);
}

#[test]
fn untyped_text_whose_decimal_separators_disagree_within_a_file_is_refused() {
    let fixture = Fixture::new();
    fixture.sql("create table t (a numeric, b numeric)");
    let statement = "{sql: {query: 'insert into t values ($1, $2)', args: [item.a, item.b]}}";
    for (name, writer) in [("table", "{table: t}"), ("statement", statement)] {
        // A writer with a condition gives the fields no types.
        fixture.named_job(name, &step(&format!("{writer}, if: 'true'"), SKIP));
        fixture.write("in.csv", "a,b\n\"12,5\",1\n1.234,1\n");
        fixture.run().failed("AmbiguousInput").says("line 3");
        fixture.write("in.csv", "a,b\n\"12,5\",1.234\n");
        fixture.run().failed("AmbiguousInput").says("line 2");
        fixture.write("in.csv", "a,b\n\"12,5\",1.25\n");
        fixture.run().completed("1/1/0/0");
        assert_eq!(fixture.sql("delete from t returning *"), ["12.5|1.25"]);
    }
}

#[test]
fn a_failure_names_the_column_and_not_the_value() {
    let fixture = loading("create table t (code varchar(3) not null)", "code\nsecret\n", "{table: t}", "");
    let outcome = fixture.run().failed("BadRecord").says("line 2, field code: is too long for character varying(3)");
    assert!(!outcome.stdout.contains("secret") && !outcome.stderr.contains("secret"));
}

#[test]
fn partitions_views_rules_and_triggers_do_what_an_insert_would() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table parted (id int, name text) partition by range (id);
        create table low partition of parted for values from (0) to (2);
        create table high partition of parted for values from (2) to (3);
        create table base (id int, name text, state text default 'new');
        create view narrow as select id, name from base where id < 3 with check option;
        create table ruled (id int, name text);
        create table diverted (id int check (id < 3), name text);
        create rule divert as on insert to ruled do instead insert into diverted values (new.id, new.name);
        create table filled (id int check (id < 3), name text not null, loud text not null);
        create function fill() returns trigger language plpgsql as
            $$ begin new.name := coalesce(new.name, 'x'); new.loud := upper(new.name); return new; end $$;
        create trigger fill before insert on filled for each row execute function fill()",
    );
    fixture.write("in.csv", "id,name\n1,a\n3,c\n2,\n");
    for (table, query, rows) in [
        ("parted", "select tableoid::regclass, * from parted", ["low|1|a", "high|2|NULL"]),
        ("narrow", "table base", ["1|a|new", "2|NULL|new"]),
        ("ruled", "table diverted", ["1|a", "2|NULL"]),
        ("filled", "table filled", ["1|a|A", "2|x|X"]),
    ] {
        fixture.named_job(table, &step(&format!("{{table: {table}}}"), &format!("chunkSize: 2, {SKIP}")));
        fixture.run().completed("3/2/0/1");
        assert_eq!(fixture.sql(query), rows);
    }
}

#[test]
fn row_level_security_holds_for_a_role_that_may_only_insert() {
    let fixture = Fixture::new();
    fixture.sql(
        "create role loader login; create schema authorization loader;
        create table t (id int); grant insert on t to loader; alter table t enable row level security;
        create policy small on t for insert with check (id < 3)",
    );
    let connection = "connections: [{name: db, secretKeyRef: {name: db, key: uri}}]";
    fixture.job(&format!("{connection}\n{}", step("{table: t}", "chunkSize: 1")));
    fixture.write("in.csv", "id\n1\n2\n3\n");
    let url = format!("db={}", fixture.postgres.url_as("loader"));
    fixture.run_with(&["--connection", &url]).failed("SqlError").says("row-level security").counts("2/2/0/0");
    assert_eq!(fixture.sql("table t"), ["1", "2"]);
    fixture.sql("truncate t");
    fixture.run_with(&["--connection", &url]).failed("TargetChanged").says("emptied");
}

#[test]
fn a_field_that_only_some_items_have_gets_its_default_or_keeps_its_value_in_the_others() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, note text, qty int default 7)");
    let run = |name: &str, items: &str, writer: &str| {
        fixture.write("in.csv", format!("items\n\"{}\"\n", items.replace('\'', "\"\"")));
        let reader = "{file: {path: in.csv, delimited: {}, fields: [{name: items, type: json}]}}";
        let writers = format!("[{{forEach: item.items, postgres: {writer}}}]");
        fixture.named_job(name, &format!("steps: [{{name: load, reader: {reader}, writers: {writers}}}]"));
        fixture.run()
    };
    run("a", "[{'id': 1, 'note': 'a'}, {'qty': 2, 'id': 2}, {'id': 3, 'qty': null}]", "{table: t}").exits(0);
    let upsert = "{table: t, onConflict: {key: [id], action: Update}}";
    run("b", "[{'id': 1, 'qty': 1}, {'id': 2, 'note': 'b'}, {'id': 3}]", upsert).exits(0);
    assert_eq!(fixture.sql("table t order by id"), ["1|a|1", "2|b|2", "3|NULL|NULL"]);
    run("c", "[{'id': 4}, {'note': 'c'}]", "{table: t}").failed("BadRecord").says("field id: is null");
}

#[test]
fn an_upsert_gives_the_result_of_writing_one_row_at_a_time() {
    let fixture = loading(
        "create table t (id numeric primary key, qty int check (qty > 0), kept text);
        insert into t values (1, 1, 'old')",
        "id,qty\n1,2\n2,3\n1,4\n2,0\n3,5\n3.0,6\n",
        "{table: t, onConflict: {key: [ID], action: Update}}",
        SKIP,
    );
    fixture.run().completed("6/5/0/1");
    assert_eq!(fixture.sql("table t order by id"), ["1|4|old", "2|3|NULL", "3|6|NULL"]);
    assert_eq!(fixture.skipped(), ["5 write constraint.check"]);
}

#[test]
fn an_ignored_row_counts_as_filtered_unless_another_writer_takes_its_item() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table t (id int primary key, name text); create table log (like t); insert into t values (2, 'old')",
    );
    fixture.write("in.csv", "id,name\n1,a\n2,b\n1,c\n3,d\n3,e\n");
    let writers = "{table: t, onConflict: {action: Ignore}}}, {if: item.name == 'c', postgres: {table: log}";
    fixture.job(&step(writers, ""));
    fixture.run().completed("5/3/2/0");
    assert_eq!(fixture.sql("table t order by id"), ["1|a", "2|old", "3|d"]);
    assert_eq!(fixture.sql("table log"), ["1|c"]);
}

#[test]
fn a_record_that_one_writer_refuses_reaches_no_other_and_goes_to_the_table_of_skips() {
    let fixture = loading(
        "create table a (id int); create table b (id int check (id <> 2));
        create table rejects (line int, class text, text text)",
        "id\n1\n2\nx\n4\n",
        "{table: a}}, {postgres: {table: b}",
        "skip: {errors: [parse, constraint], writers: [
            {postgres: {table: rejects, columns: {line: item.line, class: item.class, text: item.text}}}]}",
    );
    fixture.run().completed("4/2/0/2");
    assert_eq!(fixture.sql("table a union all table b"), ["1", "4", "1", "4"]);
    assert_eq!(fixture.sql("table rejects"), ["3|constraint.check|2", "4|parse.value|x"]);
}

#[test]
fn a_restart_refuses_a_table_that_was_emptied_dropped_or_re_created() {
    let fixture = loading("create table t (id int)", "id\n1\n2\nx\n", "{table: t}", "chunkSize: 1");
    fixture.run().failed("BadRecord").counts("2/2/0/0");
    fixture.write("in.csv", "id\n1\n2\n3\n");
    for (change, how) in
        [("delete from t", "emptied"), ("drop table t", "dropped"), ("create table t as select 1 as id", "re-created")]
    {
        fixture.sql(change);
        fixture.run().failed("TargetChanged").says(&format!("table t was {how}"));
    }
}

/// Loads three rows, and makes a change after the first has committed.
fn changed_under_a_load(change: &str) -> (Fixture, tranche_tests::Outcome) {
    let fixture = loading("create table t (id int)", "id\n1\n2\n3\n", "{table: t}", "chunkSize: 1");
    let runner = fixture.start("after-commit=1*return(freeze)");
    wait_for("the first commit", || runner.is_frozen());
    fixture.sql(change);
    runner.signal(Signal::CONT);
    let outcome = runner.wait();
    (fixture, outcome)
}

#[test]
fn a_table_that_is_emptied_while_it_is_loaded_fails_the_step() {
    let (fixture, outcome) = changed_under_a_load("truncate t");
    outcome.failed("TargetChanged").says("emptied");
    assert!(fixture.sql("table t").is_empty());
}

#[test]
fn rows_are_encoded_anew_when_a_column_changes_its_type_under_a_load() {
    let (fixture, outcome) = changed_under_a_load("alter table t alter id type real");
    outcome.completed("3/3/0/0");
    assert_eq!(fixture.sql("table t"), ["1", "2", "3"]);
}
