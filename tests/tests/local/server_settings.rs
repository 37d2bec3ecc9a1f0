//! Jobs give the same result whatever defaults an administrator has chosen for a server, a database or a role.

use tranche_repository::{Endpoint, Repository};
use tranche_tests::{Fixture, Postgres, Process, block_on, wait_for};

use crate::{
    items::{self, SKIP, csv, load, rows},
    query_reader, table_writer,
};

pub const ODD: &[&str] = &[
    "array_nulls=off",
    "backslash_quote=off",
    "bytea_output=escape",
    "client_encoding=LATIN1",
    "client_min_messages=debug1",
    "datestyle=German,DMY",
    "default_transaction_isolation=serializable",
    "extra_float_digits=-10",
    "intervalstyle=sql_standard",
    "quote_all_identifiers=on",
    "standard_conforming_strings=off",
    "synchronous_commit=off",
    "timezone=Asia/Tokyo",
    "transform_null_equals=on",
    "xmlbinary=hex",
    "xmloption=document",
];

fn fixture_with(settings: &[&str]) -> Fixture {
    Fixture::on(Postgres::start_with(&[&["fsync=off", "shared_buffers=16MB"], settings].concat()))
}

/// Without a commit that waits, the log stays in the server's memory for ten seconds, and a crash loses it.
const LAZY: &[&str] = &["synchronous_commit=off", "wal_writer_delay=10s"];

#[test]
fn completed_work_survives_a_crash_of_a_target_that_commits_asynchronously() {
    let (fixture, target) = (Fixture::new(), Postgres::start_with(&[&["fsync=off"], LAZY].concat()));
    target.sql("create table items (n int); checkpoint");
    fixture.write("in.csv", csv("1 2 3"));
    let sql = |settings: &str| format!("steps: [{{name: add, sql: {{{settings}}}}}]");
    for (name, steps, count) in [
        ("chunks", load("chunkSize: 2"), "3"),
        ("partitions", load("partition: {count: 2}"), "6"),
        ("sql", sql("query: insert into items values (4)"), "7"),
        ("turned-off", sql("query: 'set synchronous_commit = off; insert into items values (5)'"), "8"),
        ("no-transaction", sql("query: insert into items values (6), transaction: false"), "9"),
    ] {
        fixture.named_job(name, &format!("connections: [{{name: db, secretKeyRef: {{name: db, key: uri}}}}]\n{steps}"));
        fixture.run_with(&["--connection", &format!("db={}", target.url())]).exits(0);
        target.crash();
        target.recover();
        assert_eq!(target.sql("select count(*) from items"), [count], "{name}");
    }
}

#[test]
fn an_execution_survives_a_crash_of_a_repository_that_commits_asynchronously() {
    let fixture = fixture_with(LAZY);
    fixture.job("steps: [{name: one, sql: {query: select 1}}]");
    fixture.run().exits(0);
    fixture.postgres.crash();
    fixture.postgres.recover();
    assert_eq!(fixture.sql("select phase from tranche_repository.executions"), ["Completed"]);
}

#[test]
fn a_stronger_synchronous_commit_is_kept() {
    let fixture = fixture_with(&["synchronous_commit=remote_apply"]);
    fixture.sql(
        "create table items (n int); create table seen (setting text);
        create function note() returns trigger language plpgsql as
            $$ begin insert into seen values (current_setting('synchronous_commit')); return null; end $$;
        create constraint trigger note after insert on items initially deferred for each row execute function note()",
    );
    fixture.job("steps: [{name: add, sql: {query: insert into items values (1)}}]");
    fixture.run().exits(0);
    assert_eq!(fixture.sql("table seen"), ["remote_apply"]);
}

#[test]
fn values_pass_through_every_part_as_they_do_under_the_default_settings() {
    let lookup = "processors: [{lookup: {query: 'select * from loaded where id = $1', args: [item.id]}}]";
    let statement = "{sql: {query: 'insert into stated values ($1, $2, $3, $4, $5, $6, $7)', \
        args: [item.id, item.a, item.b, item.i, item.x, item.f, item.d]}}";
    let export = "steps: [{name: out, reader: {postgres: {query: 'select *, b::text as t from loaded', key: [id]}},
        writers: [{file: {path: out.csv, delimited: {formulas: Keep}}}]}]";
    let script = r#"steps: [{name: sql, sql: {query: "create table made as select '\\' as a, null::int = null as b;
        select 1"}}]"#;
    let results = [&[][..], ODD].map(|settings| {
        let fixture = fixture_with(settings);
        fixture.sql(
            "create table loaded (id int, a text[], b bytea, i interval, x xml, f float8, d daterange);
            create table stated (like loaded); create table copied (like loaded); create table found (like loaded)",
        );
        let row = r#""{é€,NULL}",\x00ff,-1 2:03:04,a<b/>,0.12345678901234568,"[2027-01-02,)""#;
        fixture.write("in.csv", format!("id,a,b,i,x,f,d\n1,{row}\nx,{row}\n2,{row}\n"));
        let skip = format!("chunkSize: 1, {SKIP}");
        for (name, spec) in [
            ("table", table_writer::step("{table: loaded}", &skip)),
            ("statement", table_writer::step(statement, &skip)),
            ("query", query_reader::step("{query: table loaded, key: [id]}", "copied", "partition: {count: 2}")),
            ("lookup", query_reader::step("{query: select id from loaded, key: [id]}", "found", lookup)),
            ("export", export.to_owned()),
            ("script", script.to_owned()),
        ] {
            fixture.named_job(name, &spec);
            fixture.run_and_kill_after(if name == "query" { 2 } else { 1 });
            fixture.run().exits(0);
        }
        let tables = fixture.sql(
            "set bytea_output = hex; set intervalstyle = postgres; set extra_float_digits = 1;
            table loaded order by 1; table stated order by 1; table copied order by 1; table found order by 1; table made",
        );
        (tables, fixture.read("out.csv"))
    });
    assert_eq!(results[0].0[0], r"1|{é€,NULL}|\x00ff|-1 days +02:03:04|a<b/>|0.12345678901234568|[2027-01-02,)");
    assert_eq!(results[0], results[1]);
}

#[test]
fn partitions_share_their_skip_limit_under_any_default_isolation_and_lock_timeout() {
    for setting in [
        "default_transaction_isolation=repeatable read",
        "default_transaction_isolation=serializable",
        "lock_timeout=20",
    ] {
        let fixture = fixture_with(&[setting]);
        fixture.sql("create table items (n int)");
        fixture.write("in.csv", csv(&"1 x ".repeat(100)));
        fixture.job(&load("chunkSize: 4, partition: {count: 4}, skip: {errors: [parse], limit: 100}"));
        let status = fixture.run().completed("200/100/0/100").json();
        assert!(status["retries"] == 0 || setting.starts_with("lock"), "{status}");
    }
}

#[test]
fn a_step_may_wait_for_longer_than_the_idle_timeouts() {
    for (timeout, settings) in [("idle_session_timeout", ""), ("idle_in_transaction_session_timeout", "atomic: true,")]
    {
        let fixture = items::fixture("1 2 3", "");
        fixture.sql(&format!("alter database postgres set {timeout} = '400ms'"));
        fixture.job(&load(&format!("{settings} chunkSize: 1, retry: {{maxAttempts: 1}}")));
        let point = if settings.is_empty() { "after-commit" } else { "after-write" };
        let runner = fixture.start(&format!("{point}=1*return(freeze)"));
        wait_for("the runner to freeze", || runner.is_frozen());
        let waiting = "select from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid()
            and state_change > now() - interval '800ms'";
        wait_for("the timeout to pass", || fixture.sql(waiting).is_empty());
        runner.signal(rustix::process::Signal::CONT);
        assert_eq!(runner.wait().completed("3/3/0/0").json()["retries"], 0);
        assert_eq!(rows(&fixture), "1 2 3");
    }
}

#[test]
fn a_query_may_be_read_for_longer_than_the_statement_timeout() {
    let fixture = Fixture::new();
    fixture.sql("create table target (id int); alter database postgres set statement_timeout = '1s'");
    let query = "select id, repeat('x', 100000) as filler from generate_series(1, 1000) id";
    let reader = format!("{{query: \"{query}\", key: [id]}}");
    fixture.job(&query_reader::step(&reader, "target", "atomic: true, chunkSize: 10, processors: [{unset: [filler]}]"));
    let runner = fixture.start("after-write=1*return(freeze)");
    wait_for("the runner to freeze", || runner.is_frozen());
    let young = "select from pg_stat_activity where query like 'copy (%' and query_start > now() - interval '1200ms'";
    wait_for("the timeout to pass", || fixture.sql(young).is_empty());
    runner.signal(rustix::process::Signal::CONT);
    assert_eq!(runner.wait().completed("1000/1000/0/0").json()["retries"], 0);
}

#[test]
fn a_repository_in_another_encoding_keeps_any_text() {
    let fixture = Fixture::new();
    let (value, file) = (format!("5{}é", "€".repeat(300)), "é€.csv");
    fixture.write(file, format!("größe€\n1\n{value}\n3\n"));
    fixture.job(&format!(
        "parameters: [{{name: file, value: {file}}}]
steps: [{{name: load, reader: {{file: {{path: $(params.file), delimited: {{}}, fields: [{{name: 'n', column: größe€}}]}}}},
    writers: [{{postgres: {{table: items}}}}], {SKIP}}}]"
    ));
    for encoding in ["latin1", "win1251", "euc_jp", "sql_ascii"] {
        fixture.sql(&format!("create database {encoding} encoding '{encoding}' locale 'C' template template0"));
        let url = format!("postgres://postgres@127.0.0.1:{}/{encoding}", fixture.postgres.port());
        let tranche = |words: &[&str]| Process::start(fixture.command(words).env("TRANCHE_REPOSITORY", &url)).wait();
        tranche(&["sql", "create table items (n int)"]).exits(0);
        for _again in 0..2 {
            assert_eq!(tranche(&["run", "job.yaml", "-o", "json"]).completed("3/2/0/1").json()["attempt"], 1);
        }
        let skip = &tranche(&["skips", "job", "-o", "json"]).json()[0];
        assert_eq!((skip["file"].as_str(), skip["detail"].as_str()), (Some(file), Some(&*value)), "{encoding}");
        assert_eq!(tranche(&["skips", "job", "-o", "raw"]).stdout, format!("größe€\n{value}\n"));
        let repository = Repository::new(url.parse::<Endpoint>().unwrap());
        let instance = block_on(repository.history("default", "job", 1)).unwrap()[0].instance_id;
        assert_eq!(block_on(repository.skip_causes(instance)).unwrap()[0].examples[0].skip.file, file);
    }
}

#[test]
fn an_index_with_a_collation_of_its_own_rejects_the_later_row() {
    let fixture = Fixture::new();
    fixture.sql(
        "create collation anycase (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        create table t (n int check (n > 0), a int unique, b text); create unique index on t (b collate anycase)",
    );
    fixture.write("in.csv", format!("n,a,b\n{}{}0,1,w\n1,1,x\n2,2,X\n", "1,9,z\n".repeat(3), "0,9,z\n".repeat(2)));
    fixture.job(&table_writer::step("{table: t}", "chunkSize: 5, skip: {errors: [constraint]}"));
    fixture.run().completed("8/2/0/6");
    assert_eq!(fixture.sql("select * from t where a < 9"), ["1|1|x"]);
}

#[test]
fn a_message_of_the_repositorys_server_has_no_line_of_its_source_code() {
    let fixture = Fixture::new();
    fixture.job("steps: [{name: one, sql: {query: select 1}}]");
    let outcome = fixture.run_with(&["--repository", &fixture.postgres.url_as("nobody")]);
    assert_eq!(outcome.json()["message"], r#"the repository refused a request: role "nobody" does not exist"#);
}
