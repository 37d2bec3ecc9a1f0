//! Chunks that overlap on several connections, and the short cuts of large upserts.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use tranche_tests::{Fixture, Postgres, wait_for};

use crate::table_writer::step;

const INSERT: &str = "{table: t}";
const UPSERT: &str = "{table: t, onConflict: {key: [id], action: Update}}";
const IGNORE: &str = "{table: t, onConflict: {key: [id], action: Ignore}}";
/// Counts the waits that are longer than a write of an overlap puts up with.
const LONG_WAITS: &str = "select count(*) from pg_locks where not granted and waitstart < now() - interval '0.5 s'";

fn logging_fixture() -> Fixture {
    Fixture::on(Postgres::start_with(&["fsync=off", "log_statement=mod"]))
}

fn csv(rows: impl IntoIterator<Item = (u32, i32)>) -> String {
    rows.into_iter().fold("id,v\n".to_owned(), |text, (id, v)| text + &format!("{id},{v}\n"))
}

/// Runs a new job, and returns how many server processes wrote to the table `t`.
fn writing_sessions(fixture: &Fixture, spec: &str, counters: &str) -> usize {
    let logged = fixture.postgres.log().len();
    fixture.named_job(&format!("job{logged}"), spec);
    fixture.run().completed(counters);
    let log = fixture.postgres.log();
    let writes =
        log[logged..].lines().filter(|line| line.contains("copy public.t ") || line.contains("into public.t "));
    writes.filter_map(|line| line.split(['[', ']']).nth(1)).collect::<BTreeSet<_>>().len()
}

#[test]
fn a_large_load_uses_a_second_session_unless_the_order_could_show() {
    let fixture = logging_fixture();
    fixture.write("in.csv", csv((0..30_000).map(|id| (id, 1))));
    fixture.sql(
        "create function next_number() returns int language sql as 'select 1';
        create function pass() returns trigger language plpgsql as 'begin return new; end'",
    );
    let trigger = "; create trigger pass before insert on t for each row execute function pass()";
    let partitions = " partition by hash (id); create table t0 partition of t for values with (modulus 1, remainder 0)";
    let partition_trigger = partitions.to_owned() + &trigger.replace(" t ", " t0 ");
    for (columns, more, settings, sessions) in [
        ("", "", "", 2),
        ("", partitions, "", 2),
        (", at timestamptz default now(), u uuid default gen_random_uuid(), s text default 'f(x)'", "", "", 2),
        ("", "", "sessions: 1", 1),
        ("", "", "atomic: true", 1),
        (", n serial", "", "", 1),
        (", n int generated always as identity", "", "", 1),
        (", n int default next_number()", "", "", 1),
        (", at timestamptz default clock_timestamp()", "", "", 1),
        (", check (v = next_number())", "", "", 1),
        (", parent int references t", "", "", 1),
        (", unique (id, v) deferrable", "", "", 1),
        ("", trigger, "", 1),
        ("", &partition_trigger, "", 1),
    ] {
        fixture.sql(&format!("drop table if exists t; create table t (id serial primary key, v int {columns}) {more}"));
        let spec = step(INSERT, &format!("chunkSize: 1000, {settings}"));
        assert_eq!(writing_sessions(&fixture, &spec, "30000/30000/0/0"), sessions, "{columns} {more} {settings}");
        assert_eq!(fixture.sql("select count(*), sum(id) from t"), ["30000|449985000"]);
    }
}

#[test]
fn a_small_load_and_a_crowded_server_get_one_session() {
    let fixture = logging_fixture();
    fixture.sql("create table t (id int, v int)");
    fixture.write("in.csv", csv((0..4_000).map(|id| (id, 1))));
    assert_eq!(writing_sessions(&fixture, &step(INSERT, "chunkSize: 100"), "4000/4000/0/0"), 1);
    assert_eq!(writing_sessions(&fixture, &step(INSERT, "chunkSize: 20, sessions: 3"), "4000/4000/0/0"), 3);
    fixture.write("in.csv", csv((0..30_000).map(|id| (id, 1))));
    let _others: Vec<_> = (0..50).map(|_| fixture.postgres.client()).collect();
    assert_eq!(writing_sessions(&fixture, &step(INSERT, "chunkSize: 1000"), "30000/30000/0/0"), 1);
}

#[test]
fn a_role_that_may_have_only_one_connection_loads_with_that() {
    let (fixture, target) = (Fixture::new(), Postgres::start());
    target.sql(
        "create role loader login connection limit 1; create table t (id int, v int);
        grant all on t to loader; grant create on schema public to loader",
    );
    fixture.write("in.csv", csv((0..1_000).map(|id| (id, 1))));
    let connections = "connections: [{name: target, secretKeyRef: {name: target, key: url}}]";
    fixture.job(&format!("{connections}\n{}", step(INSERT, "chunkSize: 20, sessions: 2")));
    fixture.run_with(&["--connection", &format!("target={}", target.url_as("loader"))]).completed("1000/1000/0/0");
    assert_eq!(target.sql("select count(distinct id), count(*) from t"), ["1000|1000"]);
}

#[test]
fn sessions_limit_the_partitions_that_write_at_once() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table t (id int, v int);
        create function alone() returns trigger language plpgsql as $$ begin
            if not pg_try_advisory_xact_lock(7) then raise 'not alone'; end if; return new; end $$;
        create trigger alone before insert on t for each row execute function alone()",
    );
    fixture.write("in.csv", csv((0..8_000).map(|id| (id, 1))));
    fixture.job(&step(INSERT, "sessions: 1, partition: {count: 4}"));
    fixture.run().completed("8000/8000/0/0");
}

#[test]
fn a_chunk_that_waits_for_a_lock_has_the_later_ones_rolled_back() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, v int)");
    fixture.write("in.csv", csv((0..2_000).map(|id| (id, 1))));
    fixture.job(&step(INSERT, "chunkSize: 100, sessions: 3"));
    let mut holder = fixture.postgres.client();
    holder.sql("begin; insert into t values (1050, 0)");
    let runner = fixture.start("");
    wait_for("the chunk to wait for the row", || fixture.sql(LONG_WAITS) == ["1"]);
    // The later chunks have been rolled back, so their keys are free.
    holder.sql("set local lock_timeout = '5s'; insert into t values (1150, 0); rollback");
    runner.wait().completed("2000/2000/0/0");
}

#[test]
fn losing_the_connections_of_an_overlap_spends_no_attempt() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, v int)");
    fixture.write("in.csv", csv((0..2_000).map(|id| (id, 1))));
    fixture.job(&step(INSERT, "chunkSize: 100, sessions: 2, retry: {maxAttempts: 1}"));
    let runner = fixture.start("after-early-write=5*off->1*return(freeze)");
    wait_for("the runner to freeze", || runner.is_frozen());
    let ended = fixture.sql("select pg_terminate_backend(pid) from pg_stat_activity where backend_xid is not null");
    assert!(!ended.is_empty());
    runner.signal(rustix::process::Signal::CONT);
    runner.wait().completed("2000/2000/0/0");
    assert_eq!(fixture.sql("select count(*) from t"), ["2000"]);
}

/// Stretches of new keys, of stored rows as they are, of changes, and of keys from the chunk before; a few break a check.
fn mixed_rows(random: &mut Rng, stored: u32) -> Vec<(u32, i32)> {
    let (mut rows, mut new_keys, mut stored_keys) = (Vec::<(u32, i32)>::new(), stored.., (0..stored).cycle());
    for _ in 0..8 {
        let (new_share, changed_share) =
            random.choice([(1.0, 0.0), (1.0, 0.0), (0.0, 0.01), (0.0, 0.01), (0.5, 1.0)]).unwrap();
        let (repeated_share, bad_share) =
            (random.choice([0.0, 0.0, 0.001]).unwrap(), random.choice([0.0, 0.0, 0.01]).unwrap());
        for _ in 0..random.usize(1_000..3_000) {
            let id = if random.f64() < repeated_share && rows.len() > 900 {
                rows[rows.len() - random.usize(1..900)].0
            } else if random.f64() < new_share {
                new_keys.next().unwrap()
            } else {
                stored_keys.next().unwrap()
            };
            let v = if random.f64() < changed_share { random.i32(1..9) } else { 0 };
            rows.push((id, if random.f64() < bad_share { -1 } else { v }));
        }
    }
    rows
}

#[test]
fn any_sessions_and_kills_give_the_rows_skips_and_counters_of_one_record_at_a_time() {
    let fixture = Fixture::new();
    for seed in 0..9 {
        let mut random = Rng::with_seed(seed);
        let writer = [UPSERT, IGNORE, INSERT][seed as usize % 3];
        let stored = if writer == INSERT { 1 } else { 8_000 };
        let mut rows = mixed_rows(&mut random, stored);
        rows.retain(|row| writer != INSERT || row.0 > 0);
        let (mut table, mut skips, mut filtered) =
            ((0..stored).map(|id| (id, 0)).collect::<BTreeMap<_, _>>(), Vec::new(), 0);
        for (&(id, v), line) in rows.iter().zip(2..) {
            match (writer, table.contains_key(&id)) {
                _ if v < 0 => skips.push(format!("{line} write constraint.check")),
                (INSERT, true) => skips.push(format!("{line} write constraint.unique")),
                (IGNORE, true) => filtered += 1,
                _ => _ = table.insert(id, v),
            }
        }
        fixture.sql(&format!(
            "drop table if exists t; create table t (id int primary key, v numeric(6, 2) check (v >= 0));
            insert into t select generate_series(0, {stored} - 1), 0"
        ));
        fixture.write("in.csv", csv(rows.iter().copied()));
        let settings =
            format!("chunkSize: 600, sessions: {}, skip: {{errors: [constraint], limit: 9999}}", random.u8(2..4));
        fixture.named_job(&format!("seed-{seed}"), &step(writer, &settings));
        fixture.run_and_kill_after(random.usize(2..12));
        let (read, skipped) = (rows.len(), skips.len());
        fixture.run().completed(&format!("{read}/{}/{filtered}/{skipped}", read - filtered - skipped));
        let expected: Vec<_> = table.iter().map(|(id, v)| format!("{id}|{v}.00")).collect();
        assert!(fixture.sql("table t order by id") == expected, "seed {seed}");
        assert_eq!(fixture.skipped(), skips, "seed {seed}");
    }
}

#[test]
fn a_row_that_one_chunk_changes_and_the_next_changes_back_ends_as_the_next_has_it() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, v int); insert into t select generate_series(0, 19999), 0");
    let row = |n: u32| if n % 1_000 == 500 { (n / 2_000 * 2_000 + 500, i32::from(n % 2_000 == 500)) } else { (n, 0) };
    fixture.write("in.csv", csv((0..20_000).map(row)));
    fixture.job(&step(UPSERT, "chunkSize: 1000, sessions: 3"));
    fixture.run().completed("20000/20000/0/0");
    assert_eq!(fixture.sql("select count(*), sum(v) from t"), ["20000|0"]);
}

#[test]
fn a_large_upsert_leaves_a_row_alone_only_if_nothing_could_tell() {
    let fixture = Fixture::new();
    fixture.sql("create function pass() returns trigger language plpgsql as 'begin return new; end'");
    let trigger = "create trigger pass before update on t for each row execute function pass()";
    for (index, (kind, stored, given, more, is_left_alone)) in [
        ("numeric(6, 2)", "1.50", "1.5", "", true),
        ("char(4)", "ab  ", "ab", "", true),
        ("json", "[1]", "[1]", "", true),
        ("point", "(1,2)", "(1,2)", "", true),
        ("int[]", "{1,2}", "{1,2}", "", true),
        ("numeric", "1.50", "1.5", "", false),
        ("float8", "0", "-0", "", false),
        ("interval", "1 day", "24:00:00", "", false),
        ("int", "1", "1", trigger, false),
        ("int", "1", "1", "alter table t add check (v > 0) not valid", false),
    ]
    .into_iter()
    .enumerate()
    {
        fixture.sql(&format!(
            "drop table if exists t; create table t (id int primary key, v {kind});
            insert into t select generate_series(1, 3000), '{stored}'; {more}"
        ));
        let before = fixture.sql("select xmin from t where id = 3000");
        fixture
            .write("in.csv", (1..=3_000).fold("id,v\n".to_owned(), |text, id| text + &format!("{id},\"{given}\"\n")));
        fixture.named_job(&format!("job{index}"), &step(UPSERT, ""));
        fixture.run().completed("3000/3000/0/0");
        assert_eq!(fixture.sql("select xmin from t where id = 3000") == before, is_left_alone, "{kind} {more}");
        assert_eq!(fixture.sql("select distinct concat(v) from t"), [if is_left_alone { stored } else { given }]);
    }
}

#[test]
fn a_replace_whose_last_chunk_overlaps_waits_for_its_table_without_a_retry() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int primary key, v int)");
    fixture.write("in.csv", csv((0..2_050).map(|id| (id, 1))));
    fixture.job(&step("{table: t, replace: {}}", "chunkSize: 100, sessions: 2"));
    let mut holder = fixture.postgres.client();
    holder.sql("begin; insert into t values (-1, 0)");
    let runner = fixture.start("");
    wait_for("the publication to wait for the table", || fixture.sql(LONG_WAITS) == ["1"]);
    holder.sql("commit");
    assert_eq!(runner.wait().completed("2050/2050/0/0").json()["retries"], 0);
    assert_eq!(fixture.sql("select count(*), min(id) from t"), ["2050|0"]);
}
