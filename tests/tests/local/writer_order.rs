//! Several writers that share a table give the result of one record at a time.

use std::collections::BTreeMap;

use tranche_tests::Scene;

const UPSERT: &str = "{if: item.op == 'U', postgres: {table: t, columns: {id: item.id, v: item.v}, onConflict: {key: [id], action: Update}}}";

fn job(scene: &Scene, name: &str, chunk_size: usize, writers: &str) {
    let reader = "{file: {path: in.csv, delimited: {}}}";
    scene.named_job(
        name,
        &format!("steps: [{{name: load, chunkSize: {chunk_size}, reader: {reader}, writers: [{writers}]}}]"),
    );
}

#[test]
fn a_change_feed_ends_as_it_would_record_by_record_however_it_reaches_the_table() {
    let scene = Scene::new();
    scene.sql(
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
        scene.write("in.csv", file);
        scene.sql("truncate t");
        job(&scene, &format!("feed-{seed}"), 60, &format!("{UPSERT}, {{if: item.op == 'D', postgres: {{{delete}}}}}"));
        scene.run().completed("150/150/0/0");
        let expected: Vec<_> = model.iter().map(|(id, value)| format!("{id}|{value}")).collect();
        assert_eq!(scene.sql("table t order by id"), expected, "{delete}");
    }
}

#[test]
fn a_delete_that_cascades_keeps_its_place_among_the_rows_of_the_other_table() {
    let scene = Scene::new();
    scene.sql("create table p (id int primary key); insert into p values (1); create table t (id int primary key references p on delete cascade, v int)");
    scene.write("in.csv", "op,id,v\nD,1,0\nU,1,5\n");
    let delete = "{if: item.op == 'D', postgres: {sql: {query: delete from p where id = $1, args: [item.id]}}}";
    job(&scene, "job", 10, &format!("{UPSERT}, {delete}"));
    scene.run().failed("BadRecord").says("line 3").says("constraint.foreignKey");
}

#[test]
fn writers_of_different_tables_each_get_the_chunk_at_once() {
    let scene = Scene::new();
    scene.sql("create table a (id int primary key); create table b (id int references a); create table c (id int)");
    scene.write("in.csv", "id\n1\n2\n3\n");
    let statement = "{postgres: {sql: {query: insert into c values ($1), args: [item.id]}}}";
    job(&scene, "job", 10, &format!("{{postgres: {{table: a}}}}, {{postgres: {{table: b}}}}, {statement}"));
    scene.run().completed("3/3/0/0");
    assert_eq!(
        scene.sql("select count(distinct cmin::text) from a union all select count(distinct cmin::text) from b"),
        ["1", "1"]
    );
}
