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

/// With chunks of one record, each writer's turn is a write of its own.
#[test]
fn turns_that_are_sent_together_give_the_rows_skips_and_counts_of_one_record_at_a_time() {
    let fixture = Fixture::new();
    fixture.sql(
        "create type mood as enum ('sad', 'glad');
        create function log() returns trigger language plpgsql as $$ begin
            insert into history (change) values (concat(tg_op, old, new)); return null; end $$",
    );
    let tables = "drop table if exists t, history; create table history (n serial, change text);
        create table t (id int, found text, v int check (v % 29 > 0), tags text[], span interval, mood mood, ratio float8);
        create unique index on t (id) where v % 31 > 0; create unique index on t (v);
        create trigger log after insert or update or delete on t for each row execute function log()";
    let table = |action: &str| {
        let columns = ["id", "found", "v", "tags", "span", "mood", "ratio"].map(|name| format!("{name}: item.{name}"));
        format!("{{table: t, columns: {{{}}}, onConflict: {{key: [id], action: {action}}}}}", columns.join(", "))
    };
    let writers = format!(
        "{{if: item.op == 'U', postgres: {}}}, {{if: \"item.op in ['I', 'R']\", postgres: {}}},
        {{if: \"item.op in ['D', 'R']\", postgres: {{sql: {{query: delete from t where id = $1, args: [item.id]}}}}}}",
        table("Update"),
        table("Ignore")
    );
    let mut random = fastrand::Rng::with_seed(7);
    let mut line = || {
        let (op, id) = (random.choice("UUUUIIDR".chars().collect::<Vec<_>>()).unwrap(), random.u8(..9));
        let text = random.choice(["", "NULL", "a\\b", "it's $1", "\"{\"\"é\"\", }\""]).unwrap();
        let (value, mood) = (random.u16(..200), random.choice(["sad", "glad", ""]).unwrap());
        format!("{op},{id},{text},{value},\"{{a,NULL}}\",{id} days,{mood},{:e}\n", random.f64())
    };
    let lines: String = (0..200).map(|_| line()).collect();
    fixture.write("in.csv", format!("op,id,found,v,tags,span,mood,ratio\n{lines}"));
    let [alone, together] = [1, 200].map(|chunk_size| {
        fixture.sql(tables);
        job(&fixture, &format!("feed-{chunk_size}"), chunk_size, &writers);
        let skip = "name: load, skip: {errors: [constraint, data, noRows], limit: 200}";
        fixture.write("job.yaml", fixture.read("job.yaml").replace("name: load", skip));
        let result = fixture.run().exits(0).json();
        let counts = ["written", "filtered", "skipped"].map(|name| result[name].as_u64().unwrap());
        (
            counts,
            fixture.skipped(),
            fixture.sql("table t order by v"),
            fixture.sql("select change from history order by n"),
        )
    });
    assert!(alone.0.iter().all(|&count| count > 5), "{:?}", alone.0);
    assert_eq!(together, alone);
}
