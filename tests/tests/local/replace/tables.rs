//! `replace` on all kinds of table, column and key.

use super::*;

#[test]
fn only_differences_are_written_and_columns_that_the_items_lack_are_kept() {
    let fixture = fixture_with(
        "create table t (n int generated always as identity, id int unique, v text, twice int generated always as (id * 2) stored,
            note text default 'new');
        insert into t (id, v, note) values (1, 'a', 'one'), (2, 'b', 'two'), (3, 'c', 'three');
        create table log (entry text);
        create function log() returns trigger language plpgsql as
            'begin insert into log values (tg_op || coalesce(new.id, old.id)); return null; end';
        create trigger log after insert or update or delete on t for each row execute function log()",
    );
    job(&fixture, "key: [id]", "");
    input(&fixture, "id,v 9,i 1,a 2,x 4,d");
    fixture.tranche(&["preview", "job.yaml"]).exits(0);
    changed(fixture.run(), "2/1/1/1");
    assert_eq!(rows(&fixture), ["1|1|a|2|one", "2|2|x|4|two", "4|9|i|18|new", "5|4|d|8|new"]);
    assert_eq!(fixture.sql("table log"), ["DELETE3", "UPDATE2", "INSERT9", "INSERT4"]);
}

#[test]
fn values_are_the_same_only_if_they_are_spelt_the_same() {
    let fixture = fixture_with(
        "create extension citext; create collation loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        create table t (id citext primary key, n numeric, j json, p point, s text collate loose, f float8, a int[], c char(3))",
    );
    job(&fixture, "", "");
    let same = "1.0,[1],\"(1,2)\",x,0,{1},k";
    let lines: Vec<_> = ('a'..='i').map(|id| format!("{id},{same}")).collect();
    input(&fixture, &format!("id,n,j,p,s,f,a,c {}", lines.join(" ")));
    changed(fixture.run(), "9/0/0/0");
    let edits = [
        ("a,", "A,"),
        ("1.0", "1.00"),
        ("[1]", "[1.0]"),
        ("2)", "3)"),
        ("x", "X"),
        (",0,", ",0.5,"),
        ("{1}", "{2}"),
        ("k", "K"),
        ("", ""),
    ];
    let lines: Vec<_> = lines.iter().zip(edits).map(|(line, (old, new))| line.replacen(old, new, 1)).collect();
    input(&fixture, &format!("id,n,j,p,s,f,a,c {}", lines.join(" ")));
    changed(fixture.run_with(&["--again"]), "0/8/0/1");
    assert_eq!(
        fixture.sql("select id, n, s from t where id in ('a', 'b', 'e') order by id"),
        ["A|1.0|x", "b|1.00|x", "e|1.0|X"]
    );
    changed(fixture.run_with(&["--again"]), "0/0/0/9");

    input(&fixture, &format!("id,n,j,p,s,f,a,c {} B,{same}", lines.join(" ")));
    fixture.run_with(&["--again"]).failed("BadRecord").says("line 11").says("constraint.unique");
}

#[test]
fn a_table_whose_rows_were_doubled_is_repaired_and_one_without_a_key_is_refilled() {
    let fixture = fixture_with(
        "create table t (id int, v text); insert into t values (1, 'a'), (1, 'a'), (null, 'b'), (null, 'c')",
    );
    job(&fixture, "key: [id]", "");
    input(&fixture, "id,v 1,a ,b");
    changed(fixture.run(), "0/0/2/2");
    job(&fixture, "", "");
    input(&fixture, "id,v 1,a 1,a");
    changed(fixture.run_with(&["--again"]), "2/0/2/0");
    assert_eq!(rows(&fixture), ["1|a", "1|a"]);
}

#[test]
fn a_scope_of_any_text_in_a_partitioned_table_with_odd_names_is_kept_to() {
    let fixture = fixture_with(
        r#"create schema "My books"; create table "My books"."T""1" ("The Desk" text, "select" int, "tranche" text,
            primary key ("The Desk", "select")) partition by range ("select");
        create table low partition of "My books"."T""1" for values from (0) to (10);
        create table high partition of "My books"."T""1" for values from (10) to (20);
        insert into "My books"."T""1" values ('other', 1, 'o'), (E'it''s \\ $1', 1, 'a'), ('other', 11, 'o'), (E'it''s \\ $1', 11, 'b')"#,
    );
    fixture.job(
        r#"parameters: [{name: desk, value: 'it''s \ $1'}]
steps: [{name: load, reader: {file: {path: in.jsonl, jsonLines: {}}}, skip: {errors: [validation, constraint]},
  writers: [{postgres: {table: '"My books"."T""1"', replace: {where: {the_desk: params.desk}}}}]}]"#,
    );
    let lines = [
        r#"{"select": 1, "tranche": "a"}"#,
        r#"{"select": 11, "The Desk": "it's \\ $1"}"#,
        r#"{"select": 12, "The Desk": "other"}"#,
        r#"{"select": 99}"#,
        r#"{"select": 2, "tranche": "c"}"#,
    ];
    fixture.write("in.jsonl", lines.join("\n"));
    changed(fixture.run(), "1/1/0/1");
    assert_eq!(fixture.skipped(), ["3 write validation", "4 write constraint.check"]);
    assert_eq!(
        fixture.sql(
            r#"select left("The Desk", 2), "select", coalesce(tranche, '-') from "My books"."T""1" order by 1, 2"#
        ),
        ["it|1|a", "it|2|c", "it|11|-", "ot|1|o", "ot|11|o"]
    );
}

#[test]
fn a_record_that_lacks_a_field_gets_the_default_and_a_current_version_has_the_default_end() {
    let fixture = fixture_with(
        "create domain stamp as date not null;
        create table t (id int, v text not null default 'none', since stamp, until date not null default 'infinity', primary key (id, since));
        insert into t values (1, 'a', '2027-01-01'), (2, 'none', '2027-01-01')",
    );
    fixture.job(
        "steps: [{name: load, reader: {file: {path: in.jsonl, jsonLines: {}}}, \
        writers: [{postgres: {table: t, replace: {history: {from: since, to: until, at: \"'2027-01-02'\"}}}}]}]",
    );
    fixture.write("in.jsonl", "{\"id\": 1, \"v\": \"b\"}\n{\"id\": 2}\n");
    changed(fixture.run(), "0/1/0/1");
    assert_eq!(rows(&fixture), ["1|a|2027-01-01|2027-01-02", "1|b|2027-01-02|infinity", "2|none|2027-01-01|infinity"]);
}

#[test]
fn children_move_between_parents_in_one_transaction_whatever_the_order_of_their_writers() {
    for action in ["restrict", "cascade"] {
        let fixture = fixture_with(&format!(
            "create table orders (id int primary key, code text unique); insert into orders values (1, 'x'), (2, 'y');
            create table t (line int primary key, id int references orders on delete {action}); insert into t values (10, 1), (20, 2)"
        ));
        fixture.job(
            "steps: [{name: load, reader: {file: {path: in.jsonl, jsonLines: {}}}, writers: [
              {forEach: item.lines, postgres: {table: t, columns: {line: each, id: item.id}, replace: {}}},
              {if: item.code != null, postgres: {table: orders, columns: {id: item.id, code: item.code}, replace: {}}}]}]",
        );
        let moved = r#"{"id": 3, "code": "x", "lines": [10, 11]}"#;
        fixture.write("in.jsonl", format!("{moved}\n{}\n", r#"{"id": 2, "code": null, "lines": [20]}"#));
        fixture.run().failed("BadRecord").says("line 2").says("constraint.foreignKey");
        assert_eq!(rows(&fixture), ["10|1", "20|2"]);
        fixture.write("in.jsonl", format!("{moved}\n{}\n", r#"{"id": 2, "code": "y", "lines": [20]}"#));
        changed(fixture.run(), "2/1/1/2");
        assert_eq!(rows(&fixture), ["10|3", "11|3", "20|2"]);
    }
}

#[test]
fn a_cascade_that_would_take_the_new_children_is_refused() {
    let fixture = fixture_with(
        "create table p (id int unique); insert into p values (1);
        create table t (id int references p (id) on delete cascade, v text); insert into t values (1, 'a')",
    );
    let writers = |key| {
        format!(
            "writers: [{{postgres: {{table: p, columns: {{id: item.id}}, replace: {{{key}}}}}}}, {{postgres: {{table: t, replace: {{}}}}}}]"
        )
    };
    input(&fixture, "id,v 1,b");
    step(&fixture, &writers(""));
    fixture.run().failed("TargetMismatch").says("t_id_fkey");
    step(&fixture, &writers("key: []"));
    fixture.run().failed("TargetMismatch").says("t_id_fkey").says("items removed");
    step(&fixture, &writers("key: [id]"));
    changed(fixture.run(), "1/0/1/1");
    assert_eq!(rows(&fixture), ["1|b"]);
}

#[test]
fn a_role_replaces_the_rows_that_its_policies_show_it_or_nothing() {
    let fixture = fixture_with(&format!(
        "{TABLE}; create role loader login; create schema authorization loader; grant select, insert, update, delete on t to loader;
        alter table t enable row level security; create policy own on t using (id > 1);
        create policy keep on t as restrictive for delete using (false)"
    ));
    job(&fixture, "", "");
    fixture.write(
        "job.yaml",
        fixture.read("job.yaml") + "  connections: [{name: db, secretKeyRef: {name: db, key: uri}}]\n",
    );
    input(&fixture, "id,v 2,x 4,d");
    let run = || fixture.run_with(&["--connection", &format!("db={}", fixture.postgres.url_as("loader"))]);
    run().failed("TargetMismatch").says("row-level policy");
    assert_eq!(rows(&fixture), OLD_ROWS);
    fixture.sql("drop policy keep on t");
    changed(run(), "1/1/1/0");
    assert_eq!(rows(&fixture), ["1|a", "2|x", "4|d"]);
}

#[test]
fn a_database_that_publishes_all_tables_does_not_publish_the_staging_table() {
    let fixture = fixture_with(&format!("{TABLE}; create publication everything for all tables"));
    job(&fixture, "", "");
    input(&fixture, "id,v 1,a 2,b 3,x");
    fixture.run_and_kill_after(1);
    assert_eq!(staging_tables(&fixture).len(), 1);
    assert!(fixture.sql("select from pg_publication_tables where tablename ^@ 'tranche_staging'").is_empty());
    fixture.postgres.crash();
    fixture.postgres.recover();
    changed(fixture.run(), "0/1/0/2");
}

#[test]
fn a_domain_judges_only_the_values_that_the_items_have() {
    let fixture = fixture_with(
        "create domain stamp as date check (value is not null); create domain known as int check (value is not null);
        create domain serial_number as known; create domain amount as numeric(5, 2) check (value > 0); create sequence s;
        create table t (id known, v amount, n serial_number default nextval('s'), since stamp, until date);
        create table rejects (line int)",
    );
    let skip = "skip: {errors: [constraint], writers: [{postgres: {table: rejects, columns: {line: item.line}}}]}";
    for (day, lines, changes) in [(1, "id,v 1,1 2,2 3,-1", "2/0/0/0"), (2, "id,v 1,1 2,5 3,-1", "0/1/0/1")] {
        job(&fixture, &format!("key: [id], history: {{from: since, to: until, at: \"'2027-01-0{day}'\"}}"), skip);
        fixture.write("job.yaml", fixture.read("job.yaml") + &format!("  run: {day}\n"));
        input(&fixture, lines);
        changed(fixture.run(), changes).counts("3/2/0/1");
        assert_eq!(fixture.skipped(), ["4 write constraint.check"]);
    }
    assert_eq!(fixture.sql("select id, v, n from t order by n"), ["1|1.00|1", "2|2.00|2", "2|5.00|3"]);
}
