//! Several writers that share a table give the result of one record at a time.

use std::collections::BTreeMap;

use tranche_tests::Fixture;

const UPSERT: &str = "{if: item.op == 'U', postgres: {table: t, columns: {id: item.id, v: item.v}, onConflict: {key: [id], action: Update}}}";

fn job(fixture: &Fixture, name: &str, chunk_size: usize, writers: &str) {
    let reader = "{file: {path: in.csv, delimited: {}}}";
    fixture.named_job(
        name,
        &format!("steps: [{{name: load, chunkSize: {chunk_size}, reader: {reader}, writers: [{writers}]}}]"),
    );
}

#[test]
fn a_change_feed_ends_as_it_would_record_by_record_however_it_reaches_the_table() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table t (id int primary key, v int); create view \"All of t\" as table t;
        create procedure remove(key int) language sql as 'delete from t where id = key';
        create function remove_dynamically(key int) returns void language plpgsql as $$ begin
            execute format('delete from %I where id = %s', chr(116), key); end $$;
        create table removals (id int);
        create function on_removal() returns trigger language plpgsql as $$ begin call remove(new.id); return new; end $$;
        create trigger on_removal after insert on removals for each row execute function on_removal()",
    );
    let statement = |query: &str| format!("sql: {{query: '{query}', args: [item.id], allowNoRows: true}}");
    let deletes = [
        statement("DELETE FROM T WHERE id = $1"),
        statement("delete from \"All of t\" where id = $1"),
        statement("call remove($1)"),
        statement("select remove_dynamically($1)"),
        "table: removals, columns: {id: item.id}".to_owned(),
    ];
    for (seed, delete) in (1..).zip(deletes) {
        let (mut random, mut model, mut file) =
            (fastrand::Rng::with_seed(seed), BTreeMap::new(), "op,id,v\n".to_owned());
        for value in 0..150 {
            let (id, is_upsert) = (random.u8(..12), random.u8(..3) > 0);
            file += &format!("{},{id},{value}\n", if is_upsert { 'U' } else { 'D' });
            _ = if is_upsert { model.insert(id, value) } else { model.remove(&id) };
        }
        fixture.write("in.csv", file);
        fixture.sql("truncate t");
        job(
            &fixture,
            &format!("feed-{seed}"),
            60,
            &format!("{UPSERT}, {{if: item.op == 'D', postgres: {{{delete}}}}}"),
        );
        fixture.run().completed("150/150/0/0");
        let expected: Vec<_> = model.iter().map(|(id, value)| format!("{id}|{value}")).collect();
        assert_eq!(fixture.sql("table t order by id"), expected, "{delete}");
    }
}

#[test]
fn a_delete_that_cascades_keeps_its_place_among_the_rows_of_the_other_table() {
    let fixture = Fixture::new();
    fixture.sql("create table p (id int primary key); insert into p values (1); create table t (id int primary key references p on delete cascade, v int)");
    fixture.write("in.csv", "op,id,v\nD,1,0\nU,1,5\n");
    let delete = "{if: item.op == 'D', postgres: {sql: {query: delete from p where id = $1, args: [item.id]}}}";
    job(&fixture, "job", 10, &format!("{UPSERT}, {delete}"));
    fixture.run().failed("BadRecord").says("line 3").says("constraint.foreignKey");
}

#[test]
fn writers_of_different_tables_each_get_the_chunk_at_once() {
    let fixture = Fixture::new();
    fixture.sql("create table a (id int primary key); create table b (id int references a); create table c (id int)");
    fixture.write("in.csv", "id\n1\n2\n3\n");
    let statement = "{postgres: {sql: {query: insert into c values ($1), args: [item.id]}}}";
    job(&fixture, "job", 10, &format!("{{postgres: {{table: a}}}}, {{postgres: {{table: b}}}}, {statement}"));
    fixture.run().completed("3/3/0/0");
    assert_eq!(
        fixture.sql("select count(distinct cmin::text) from a union all select count(distinct cmin::text) from b"),
        ["1", "1"]
    );
}
