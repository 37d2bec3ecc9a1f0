//! `onConflict`: the index that it uses, and the columns that it leaves alone.

use tranche_tests::Fixture;

use crate::table_writer::{loading, step};

const UPSERT: &str = "{table: t, onConflict: {key: [id], action: Update}}";
const SOFT_DELETES: &str =
    "create table t (id int, v text, gone date); create unique index on t (id) where gone is null;
    insert into t values (1, 'gone', '2027-01-01'), (1, 'old', null)";

#[test]
fn an_upsert_uses_a_partial_index() {
    let fixture = loading(SOFT_DELETES, "id,v\n1,new\n2,a\n2,b\n", UPSERT, "");
    fixture.run().completed("3/3/0/0");
    fixture.named_job("ignore", &step("{table: t, onConflict: {key: [id], action: Ignore}}", ""));
    fixture.run().completed("3/0/3/0");
    assert_eq!(fixture.sql("select id, v from t order by 1, 2"), ["1|gone", "1|new", "2|b"]);
}

#[test]
fn a_row_outside_the_partial_index_is_a_bad_record_and_not_a_duplicate() {
    let fixture = loading(SOFT_DELETES, "id,v,gone\n2,a,\n1,gone,2027-01-01\n3,b,\n", UPSERT, "");
    fixture.run().failed("BadRecord").says("in.csv line 3").says("outside the partial unique index");
    fixture.job(&step(UPSERT, "skip: {errors: [data]}"));
    fixture.run().completed("3/2/0/1");
    assert_eq!(fixture.sql("select count(*) from t where id = 1"), ["2"]);
}

#[test]
fn an_upsert_without_its_index_is_given_the_statement_that_makes_it() {
    let fixture = loading("create table t (id int, v text, unique (id, v))", "id,v\n1,a\n", UPSERT, "");
    let failure = fixture.run().failed("TargetMismatch").json();
    fixture.sql(failure["message"].as_str().unwrap().split_once("run: ").unwrap().1);
    fixture.run().completed("1/1/0/0");
}

#[test]
fn an_upsert_on_a_deferrable_key_says_that_it_must_not_be() {
    let fixture = loading("create table t (id int primary key deferrable, v text)", "id,v\n1,a\n", UPSERT, "");
    fixture.run().failed("TargetMismatch").says("Make it NOT DEFERRABLE");
    fixture.sql("alter table t drop constraint t_pkey, add primary key (id) not deferrable");
    fixture.run().completed("1/1/0/0");
}

#[test]
fn an_upsert_leaves_a_column_alone_that_the_file_lacks() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, name text default 'new', age int)");
    fixture.write("in-1.csv", "id,age\n1,7\n2,\n4,9\n");
    fixture.write("in-2.csv", "id,name,age\n3,,8\n");
    let fields = "[{name: id}, {name: name, required: false}, {name: age}]";
    let (left, emptied) =
        (["1|Ada|7", "2|Bo|NULL", "3|NULL|8", "4|new|9"], ["1|NULL|7", "2|NULL|NULL", "3|NULL|8", "4|NULL|9"]);
    for (index, (columns, settings, expected)) in [
        ("", "", left),
        ("", "chunkSize: 1", left),
        ("columns: {id: item.id, name: item.name.trim(), age: item.age}", "", left),
        (
            "columns: {id: item.id, name: item.label, age: item.age}",
            "processors: [{set: {label: item.name}}, {unset: [name]}]",
            left,
        ),
        ("", "processors: [{lookup: {query: select 1 as one}}, {unset: [one]}]", left),
        ("", "processors: [{set: {name: 'null'}}]", emptied),
    ]
    .into_iter()
    .enumerate()
    {
        fixture.sql("truncate t; insert into t values (1, 'Ada', 5), (2, 'Bo', 5), (3, 'Cy', 5)");
        fixture.named_job(
            &format!("job{index}"),
            &format!(
                "steps: [{{name: load, reader: {{file: {{path: in-*.csv, delimited: {{}}, fields: {fields}}}}},
                writers: [{{postgres: {{table: t, onConflict: {{key: [id], action: Update}}, {columns}}}}}], {settings}}}]"
            ),
        );
        fixture.run().completed("4/4/0/0");
        assert_eq!(fixture.sql("table t order by id"), expected, "{columns} {settings}");
    }
}
