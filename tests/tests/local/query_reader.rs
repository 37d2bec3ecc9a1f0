//! The `postgres` reader.

use tranche_tests::Fixture;

pub fn step(reader: &str, table: &str, settings: &str) -> String {
    format!(
        "steps: [{{name: copy, reader: {{postgres: {reader}}}, writers: [{{postgres: {{table: {table}}}}}], {settings}}}]"
    )
}

fn copying(tables: &str, reader: &str, settings: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(&format!("{tables}; create table target (like source)"));
    fixture.job(&step(reader, "target", settings));
    fixture
}

/// Kills the job after each commit until it completes.
pub fn run_with_a_restart_at_every_commit(fixture: &Fixture) -> tranche_tests::Outcome {
    let mut runs = (0..100).map(|_| fixture.start("after-commit=return(kill)").wait());
    runs.find(|outcome| outcome.code.is_some()).expect("each run commits")
}

#[test]
fn rows_come_in_the_order_of_the_key_and_arguments_are_bound() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table source (id int, day date, name text); create table target (like source);
        insert into source values (3, '2027-01-02', 'o''c'), (1, '2027-01-02', 'o''c'), (2, '2027-01-03', 'o''c')",
    );
    let reader = "{query: 'select * from source where day = $1 and name = $2; -- all', args: [params.day, params.name], key: [ID]}";
    let parameters = r#"parameters: [{name: day, type: date, value: "2027-01-02"}, {name: name, value: "o'c"}]"#;
    fixture.job(&format!("{parameters}\n{}", step(reader, "target", "chunkSize: 1")));
    run_with_a_restart_at_every_commit(&fixture).completed("2/2/0/0");
    assert_eq!(fixture.sql("select id from target"), ["1", "3"]);
}

#[test]
fn a_query_without_rows_completes() {
    copying("create table source (id int)", "{query: table source, key: [id]}", "").run().completed("0/0/0/0");
}

#[test]
fn a_repeated_key_fails_wherever_the_chunks_end() {
    let fixture = copying("create table source as values (10), (20), (20), (30)", "{}", "");
    for size in 1..=3 {
        let settings = format!("chunkSize: {size}, skip: {{errors: [parse, data]}}");
        fixture.named_job(&format!("job{size}"), &step("{query: table source, key: [column1]}", "target", &settings));
        for _restart in 0..2 {
            fixture.run().failed("InputUnreadable").says("row 3 of the query: the key (column1) is not unique");
        }
    }
}

#[test]
fn a_restart_does_not_pass_over_a_repeated_or_a_null_key() {
    let fixture = copying(
        "create table source (a int, b numeric); insert into source values (1, 1), (1, 2), (2, 1)",
        "{query: table source, key: [a, b]}",
        "chunkSize: 2",
    );
    fixture.run_and_kill_after(1);
    fixture.sql("insert into source values (1, 2.0)");
    fixture.run().failed("InputUnreadable").says("the key (a, b) is not unique").counts("2/2/0/0");
    fixture.sql("update source set b = null where scale(b) = 1");
    fixture.run().failed("InputUnreadable").says("the key (a, b) is null");
    fixture.sql("delete from source where b is null");
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.sql("table target"), ["1|1", "1|2", "2|1"]);
}

#[test]
fn a_null_key_or_a_key_that_is_no_column_fails() {
    let fixture = copying("create table source as values (1), (null)", "{query: table source, key: [column1]}", "");
    fixture.run().failed("InputUnreadable").says("row 2 of the query: the key (column1) is null");
    fixture.job(&step("{query: table source, key: [colum1]}", "target", ""));
    assert_eq!(fixture.run().says("did you mean `column1`?").json()["reason"], "InvalidSpec");
}

#[test]
fn a_column_that_cannot_be_described_is_refused_with_the_cast_that_helps() {
    let fixture = copying(
        "create table source as select 1 as id, '{[1,2)}'::int4multirange as spans",
        "{query: table source, key: [id]}",
        "",
    );
    fixture.run().failed("SqlError").says("`spans::text`");
    fixture.job(&step("{query: 'select id, spans::text from source', key: [id]}", "target", ""));
    fixture.run().completed("1/1/0/0");
    assert_eq!(fixture.sql("table target"), ["1|{[1,2)}"]);
}

#[test]
fn a_step_does_not_read_the_rows_that_it_adds() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key); insert into t select generate_series(1, 30000)");
    fixture.job(&step("{query: select id + 30000 as id from t, key: [id]}", "t", ""));
    fixture.run().completed("30000/30000/0/0");
}

/// A job that adds a row with a higher key for each of the 40 that its table has.
fn extending(settings: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql("create table t as select generate_series(1, 40) as id");
    let settings = format!("processors: [{{set: {{id: item.id + 100}}}}], {settings}");
    fixture.job(&step("{query: table t, key: [id]}", "t", &settings));
    fixture
}

#[test]
fn a_restart_or_a_late_partition_reads_no_key_above_the_highest_at_the_start() {
    extending("partition: {count: 32}").run().completed("40/40/0/0");
    for settings in ["chunkSize: 15", "chunkSize: 15, partition: {count: 1}", "chunkSize: 15, partition: {count: 2}"] {
        let fixture = extending(settings);
        fixture.run_and_kill_after(2);
        fixture.run().completed("40/40/0/0");
        assert_eq!(fixture.sql("select count(*), max(id) from t"), ["80|140"]);
    }
}

/// Leaves the position and the last of 32 shares as version 0.1.0 stored them.
fn forget_the_highest_key(fixture: &Fixture) {
    fixture.sql(
        "update tranche_checkpoint set state = convert_to((convert_from(state, 'UTF8')::jsonb #- '{reader,highest}'
            #- case scope when 'copy/31' then '{share,through}'::text[] else '{none}' end)::text, 'UTF8')
        where kind = 'checkpoint'",
    );
}

const HALF_DONE: [(&str, usize); 2] = [("chunkSize: 15", 1), ("partition: {count: 32}", 3)];

#[test]
fn a_checkpoint_without_a_highest_key_gets_one_before_the_step_goes_on() {
    for (settings, commits) in HALF_DONE {
        let fixture = copying(
            "create table source as select generate_series(1, 40) id",
            "{query: table source, key: [id]}",
            settings,
        );
        fixture.run_and_kill_after(commits);
        forget_the_highest_key(&fixture);
        fixture.run_and_kill_after(1);
        fixture.sql("insert into source values (41)");
        fixture.run().completed("40/40/0/0");
    }
}

#[test]
fn a_checkpoint_without_a_highest_key_is_refused_while_the_query_has_the_steps_own_rows() {
    for (settings, commits) in HALF_DONE {
        let fixture = extending(settings);
        fixture.run_and_kill_after(commits);
        forget_the_highest_key(&fixture);
        fixture.run().failed("InputUnreadable").says("Add a condition to the query that leaves those rows out");
        fixture.write(
            "job.yaml",
            fixture.read("job.yaml").replace("query: table t", "query: select * from t where id < 100"),
        );
        fixture.run().completed("40/40/0/0");
        assert_eq!(fixture.sql("select count(*), max(id) from t"), ["80|140"]);
    }
}

#[test]
fn a_skipped_row_is_kept_as_csv() {
    let fixture = copying(
        r#"create table source (id int, a text, b text, c text, day date);
        insert into source values (1, 'a', 'b', 'c', null), (2, 'x,"y"', '', null, '2027-01-02'), (3, '', '', '', '10000-01-01')"#,
        "{query: table source, key: [id]}",
        "processors: [{validate: {rule: item.id != 2}}], skip: {errors: [validation, data]}",
    );
    fixture.run().completed("3/1/0/2");
    assert_eq!(fixture.skipped(), ["2 process validation", "3 read data"]);
    let raw = fixture.tranche(&["skips", "job.yaml", "-o", "raw"]).exits(0).stdout;
    assert!(raw.starts_with("id,a,b,c,day\n2,\"x,\"\"y\"\"\",\"\",,2027-01-02\n3,"), "{raw}");
}

#[test]
fn wide_rows_are_read_in_bounded_memory_and_a_huge_one_is_refused() {
    let fixture = Fixture::new();
    fixture.sql("create table target (id int, size int)");
    let job = |rows, bytes| {
        format!(
            "steps: [{{name: copy, writers: [{{postgres: {{table: target, columns: {{id: item.id}}}}}}], reader: {{postgres:
            {{query: \"select id, repeat('x', {bytes}) as text from generate_series(1, {rows}) id\", key: [id]}}}}}}]"
        )
    };
    fixture.job(&job(1, 5_000_000));
    fixture.run().failed("LimitExceeded").says("row 1 of the query");
    fixture.job(&job(150, 1_000_000));
    let runner = fixture.start("before-finish=1*return(freeze)");
    tranche_tests::wait_for("the last commit", || runner.is_frozen());
    assert!(runner.peak_memory() < 64 << 20, "{}", runner.peak_memory());
    assert_eq!(fixture.sql("select count(*) from target"), ["150"]);
}

#[test]
fn the_max_of_a_column_whose_text_has_another_order_is_refused_and_its_number_works() {
    let fixture = Fixture::new();
    fixture.sql(
        "create type level as enum ('low', 'high'); create table copied (id int);
        create table source (id int, span interval, lsn pg_lsn, level level);
        insert into source values (1, '9 days', '0/FFFFFF', 'low'), (2, '10 days', '0/1000000', 'high')",
    );
    let job = |column: &str| {
        fixture.job(&format!(
            "steps: [{{name: load, reader: {{postgres: {{query: \"select *, lsn - '0/0' as place from source\", key: [id]}}}},
            writers: [{{postgres: {{table: copied, columns: {{id: item.id}}}}}}],
            totals: {{most: max(item.{column})}}, assert: [{{rule: totals.most == 16777216}}]}}]"
        ));
        fixture.run()
    };
    for column in ["span", "lsn", "level"] {
        job(column).failed("InvalidSpec").says(&format!("`{column}` is of type")).says("lsn - '0/0'");
    }
    job("place").completed("2/2/0/0");
}
