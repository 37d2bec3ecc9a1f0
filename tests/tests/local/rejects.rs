//! Loads in which the table rejects many rows, against PostgreSQL's own result of inserting one at a time.

use fastrand::Rng;
use tranche_tests::Fixture;

use crate::items::load;

const ONE_AT_A_TIME: &str = "
    set constraints all immediate;
    do $$ declare r record; begin
        for r in select * from input order by line loop
            begin
                insert into expected values (r.a, r.\"B b\", r.c, r.d);
            exception when integrity_constraint_violation then
                insert into refusals values (r.line, sqlstate);
            end;
        end loop;
    end $$";

/// Loads random rows, of which `share` draw their keys from a few values. Returns whether any chunk was prechecked.
fn compare(fixture: &Fixture, seed: u64, constraints: &str, share: f64) -> bool {
    let mut random = Rng::with_seed(seed);
    let row = |line: u32| {
        let mut key = || if random.f64() < share { random.u32(..40) } else { 100 + line };
        let (a, b) = (key(), key());
        let b = if b % 17 == 0 { "NULL".to_owned() } else { format!("k{b}") };
        [line.to_string(), a.to_string(), b, format!("{}.50", random.i32(-3..40)), random.u8(..30).to_string()]
    };
    let rows: Vec<_> = (2..602).map(row).collect();
    let lines: String = rows.iter().map(|row| row[1..].join(",").replace("NULL", "") + "\n").collect();
    let values: Vec<_> = rows.iter().map(|row| format!("('{}')", row.join("', '")).replace("'NULL'", "null")).collect();
    let columns = "a int, \"B b\" text, c numeric(6, 2), d int";
    fixture.write("in.csv", format!("a,B b,c,d\n{lines}"));
    fixture.sql(&format!(
        "drop table if exists items, expected, input, refusals;
        create table items ({columns}, {constraints}); create table expected ({columns}, {constraints});
        create table refusals (line int, code text);
        create table input (line int, {columns}); insert into input values {}; {ONE_AT_A_TIME}",
        values.join(", ")
    ));
    let logged = fixture.postgres.log().len();
    fixture.named_job(&format!("seed-{seed}"), &load("chunkSize: 100, skip: {errors: [constraint], limit: 600}"));
    fixture.run().exits(0);

    let context = format!("seed {seed}, {constraints}");
    assert_eq!(
        fixture.sql("table items order by 1, 2, 3, 4"),
        fixture.sql("table expected order by 1, 2, 3, 4"),
        "{context}"
    );
    let expected = fixture.sql(
        "select line || ' write constraint.' || case code when '23505' then 'unique' when '23514' then 'check' else 'foreignKey' end
        from refusals order by line",
    );
    assert_eq!(fixture.skipped(), expected, "{context}");
    // The scan makes the server log each error twice or more, and sifting none.
    fixture.postgres.log()[logged..].matches("ERROR").count() < expected.len()
}

#[test]
fn many_rejects_give_the_result_of_one_row_at_a_time() {
    let fixture = Fixture::new();
    fixture.sql("create table known (d int primary key); insert into known select generate_series(0, 25)");
    let cases = [
        ("primary key (a)", true),
        ("unique (\"B b\", d), unique (\"B b\")", true),
        ("check (c > 0)", true),
        ("foreign key (d) references known", true),
        ("primary key (a), unique (\"B b\"), check (c > 0), foreign key (d) references known", false),
        ("unique nulls not distinct (\"B b\"), check (c > 0 or d < 5)", false),
        ("unique (a) deferrable initially deferred", false),
    ];
    for (seed, (constraints, is_prechecked)) in (0..).zip(cases) {
        assert!(compare(&fixture, seed, constraints, 0.3) || !is_prechecked, "{constraints} was only scanned");
    }
}

#[test]
fn a_later_row_never_takes_the_one_null_key_from_an_earlier() {
    let fixture = Fixture::new();
    fixture.sql("create table items (a int unique, b int unique nulls not distinct, c int check (c > 0))");
    fixture.write("in.csv", "a,b,c\n1,1,1\n1,2,1\n1,3,1\n2,4,-1\n3,5,-1\n10,10,-1\n10,,1\n11,,1\n");
    fixture.job(&load("chunkSize: 5, skip: {errors: [constraint]}"));
    fixture.run().completed("8/2/0/6");
    assert_eq!(fixture.sql("select a from items order by a"), ["1", "10"]);
}
