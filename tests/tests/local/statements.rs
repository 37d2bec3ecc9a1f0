//! The `postgres` writer's `sql`, the `lookup` processor, and the optimistic lock that the two make together.

use std::fs;

use tranche_tests::{Fixture, checkout, wait_for};

use crate::table_writer::{loading, step};

const STOCK: &str = "create table stock (id int primary key, qty int check (qty >= 0));
    insert into stock values (1, 5), (2, 5)";
const TAKE: &str = "query: 'update stock set qty = qty - $2 where id = $1', args: [item.id, item.qty]";

#[test]
fn a_statement_runs_for_each_item_in_order_and_sees_those_before() {
    let skip = "skip: {errors: [noRows, constraint]}";
    let fixture = loading(STOCK, "id,qty\n1,3\n7,1\n1,3\n1,2\n2,1\n", &format!("{{sql: {{{TAKE}}}}}"), skip);
    fixture.run().completed("5/3/0/2");
    assert_eq!(fixture.skipped(), ["3 write noRows", "4 write constraint.check"]);
    assert_eq!(fixture.sql("table stock order by id"), ["1|0", "2|4"]);
}

#[test]
fn a_statement_that_changes_no_row_fails_unless_that_is_allowed() {
    let fixture = loading(STOCK, "id,qty\n1,1\n7,1\n", &format!("{{sql: {{{TAKE}}}}}"), "");
    fixture.run().failed("BadRecord").says("in.csv line 3: the statement changed no row").counts("0/0/0/0");
    fixture.job(&step(&format!("{{sql: {{{TAKE}, allowNoRows: true}}}}"), ""));
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.sql("table stock order by id"), ["1|4", "2|5"]);
}

#[test]
fn every_kind_of_statement_takes_text_as_text() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table t (found text);
        create procedure keep(text) language sql as 'insert into t values ($1)';
        create function kept(text) returns void language sql as 'insert into t values ($1)'",
    );
    let text = r"$tranche0$'); drop table t; -- {NULL}\";
    fixture.write("in.csv", format!("a\n{text}\n"));
    for (index, query) in [
        "insert into t (found) values ($1) returning found",
        "/* $2 */ call keep($1); ",
        "select kept($1) -- $tranche0$",
        "with new as (select $1::text) insert into t table new",
        "merge into t using (select $1::text as a) s on false when not matched then insert values (a)",
    ]
    .iter()
    .enumerate()
    {
        let writer = format!("{{sql: {{query: '{query}', args: [item.a]}}}}");
        fixture.named_job(&format!("job{index}"), &step(&writer, ""));
        fixture.run().completed("1/1/0/0");
        assert_eq!(fixture.sql("delete from t returning *"), [text], "{query}");
    }
}

#[test]
fn an_argument_is_not_rounded_or_cut_to_fit_the_column_that_it_is_assigned_to() {
    let fixture = loading(
        "create table t (price numeric(4, 2), code varchar(2), at time(0))",
        "price,code,at\n1.005,a,10:00\n1,\"ab \",10:00\n1,a,10:00:00.5\n1.50,ab,10:00\n",
        "{sql: {query: 'insert into t values ($1, $2, $3)', args: [item.price, item.code, item.at]}}",
        "skip: {errors: [data]}",
    );
    fixture.run().completed("4/1/0/3");
    assert_eq!(fixture.sql("table t"), ["1.50|ab|10:00:00"]);
    fixture.named_job(
        "update",
        &step("{sql: {query: 'update t set price = $1 where code <> $2', args: [item.price, item.code]}}", ""),
    );
    fixture.run().failed("BadRecord").says("line 2: argument $1: has more decimal places than numeric(4,2)");
    fixture.named_job(
        "rounded",
        &step("{sql: {query: 'update t set price = round($1::numeric, 2)', args: [decimal(item.price)]}}", ""),
    );
    fixture.run().exits(0);
}

fn looking_up(lookup: &str, csv: &str) -> Fixture {
    loading(
        "create table rates (code text, rate numeric, per int);
        insert into rates values ('EUR', 1.10, 1), ('USD', 1, 1), ('TWO', 1, 1), ('TWO', 2, 1), ('BAD', 1, 0);
        create table t (code text, rate numeric)",
        csv,
        "{table: t}",
        &format!("processors: [{{lookup: {lookup}}}], skip: {{errors: [noRows, data]}}"),
    )
}

#[test]
fn a_lookup_adds_the_one_matching_row_and_fails_only_the_records_that_have_none() {
    let lookup = "{query: 'select rate * (1 / per) as rate from rates where code = $1', args: [item.code]}";
    let fixture = looking_up(lookup, "code\nEUR\nXXX\nTWO\nBAD\nUSD\nEUR\n");
    fixture.run().completed("6/3/0/3");
    assert_eq!(fixture.sql("table t"), ["EUR|1.10", "USD|1", "EUR|1.10"]);
    assert_eq!(fixture.skipped(), ["3 process noRows", "4 process data", "5 process data"]);
}

#[test]
fn a_lookup_that_may_find_nothing_gives_nulls_in_place_of_the_fields_of_its_columns() {
    let lookup = "{query: 'select rate from rates where code = $1', args: [item.code], allowNoRows: true}";
    let fixture = looking_up(lookup, "code,Rate\nEUR,7\nXXX,7\n");
    fixture.run().completed("2/2/0/0");
    assert_eq!(fixture.sql("table t"), ["EUR|1.10", "XXX|NULL"]);
}

#[test]
fn a_lookup_asks_once_for_many_items_and_remembers_the_answers() {
    let lookup =
        "{query: 'select extract(epoch from statement_timestamp()) as rate where $1 <> ''''', args: [item.code]}";
    let codes: String = (0..5_000).map(|index| format!("c{}\n", index % 100)).collect();
    let fixture = looking_up(lookup, &format!("code\n{codes}"));
    fixture.run().completed("5000/5000/0/0");
    assert_eq!(fixture.sql("select count(distinct rate) from t"), ["1"]);
}

#[test]
fn a_retried_lookup_finds_a_row_that_its_own_chunk_has_written() {
    let fixture = loading(
        "create table tree (id int, parent int, depth int); insert into tree values (0, null, 0)",
        "id,parent\n1,0\n2,1\n3,2\n",
        "{table: tree}",
        "processors: [{lookup: {query: 'select depth + 1 as depth from tree where id = $1', args: [item.parent]}}],
        retry: {errors: [noRows], backoff: {initial: 1ms}}",
    );
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.sql("select depth from tree order by id"), ["0", "1", "2", "3"]);
}

fn example() -> Fixture {
    let fixture = Fixture::new();
    for name in ["job.yaml", "payments.csv"] {
        fixture.write(name, fs::read(checkout().join("examples/optimistic-lock").join(name)).unwrap());
    }
    fixture
}

const ACCOUNTS: &str = "create table accounts (id int primary key, balance numeric(12, 2), version int);
    insert into accounts values (1, 100, 1), (2, 50, 1), (3, 0, 1)";

#[test]
fn the_optimistic_lock_example_applies_two_payments_to_one_account() {
    let fixture = example();
    fixture.run().completed("5/4/0/1");
    assert_eq!(fixture.sql("table accounts order by id"), ["1|84.75|3", "2|60.00|2", "3|7.00|2"]);
    assert_eq!(fixture.skipped(), ["5 process noRows"]);
    assert!(
        fixture.read("job.yaml").contains(&crate::manual::blocks("docs/postgresql.md#an-optimistic-lock", "yaml")[0])
    );
}

#[test]
fn an_update_that_loses_its_optimistic_lock_is_made_again_on_the_new_version() {
    let fixture = example();
    let mut rival = fixture.postgres.client();
    rival.sql(ACCOUNTS);
    rival.sql("begin; select from accounts where id = 2 for update");
    let runner = fixture.start("");
    wait_for("the update to wait", || !fixture.sql("select from pg_locks where not granted").is_empty());
    rival.sql("update accounts set balance = balance + 1000, version = version + 1 where id = 2; commit");
    runner.wait().completed("5/4/0/1");
    assert_eq!(fixture.sql("select * from accounts where id = 2"), ["2|1060.00|3"]);
}

#[test]
fn an_update_that_loses_its_optimistic_lock_every_time_is_skipped() {
    let fixture = example();
    fixture.sql(ACCOUNTS);
    fixture.sql(
        "create function lose() returns trigger language plpgsql as 'begin return null; end';
        create trigger lose before update on accounts for each row when (old.id = 2) execute function lose()",
    );
    let result = fixture.run().completed("5/3/0/2").json();
    assert_eq!(fixture.skipped(), ["3 write noRows", "5 process noRows"]);
    assert_eq!(result["steps"][1]["retries"], 5, "two for each skip, and one for the second payment to an account");
    assert_eq!(fixture.sql("table accounts order by id"), ["1|84.75|3", "2|50.00|1", "3|7.00|2"]);
}
