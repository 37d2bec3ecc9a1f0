//! Targets on another server: their roles and poolers.

use std::{fs, os::unix::fs::PermissionsExt};

use tranche_tests::{Fixture, Postgres, Process, free_port, unprivileged, wait_for};

use crate::items::{SKIP, csv, load};

/// A job that loads `in.csv` through the connection `warehouse`, and that server.
fn warehouse(records: &str, server: Postgres) -> (Fixture, Postgres) {
    let fixture = Fixture::new();
    fixture.write("in.csv", csv(records));
    let connections = "connections: [{name: warehouse, secretKeyRef: {name: warehouse, key: uri}}]";
    fixture.job(&format!(
        "{connections}\n{}",
        load(&format!("chunkSize: 2, retry: {{backoff: {{initial: 1ms}}}}, {SKIP}"))
    ));
    server.sql("create table items (n int check (n <> 4))");
    (fixture, server)
}

fn bound(url: &str) -> [String; 2] {
    ["--connection".to_owned(), format!("warehouse={url}")]
}

fn run(fixture: &Fixture, url: &str, failpoints: &str) -> tranche_tests::Outcome {
    Process::start(
        fixture.run_command(&[]).args(bound(url)).env("FAILPOINTS", failpoints).env("HOME", fixture.path("")),
    )
    .wait()
}

const KILL_AFTER_ONE: &str = "after-commit=return(kill)";

#[test]
fn a_connection_must_be_bound_and_its_password_is_never_shown() {
    let (fixture, server) = warehouse("1", Postgres::start());
    fixture.run().exits(2).says("--connection warehouse=URL");
    let refused = format!("postgres://app:hunter2@127.0.0.1:{}/db", free_port());
    for (url, code) in [(refused.as_str(), 1), ("app:hunter2@host", 2), (&server.url_as("nobody:hunter2"), 1)] {
        let outcome = run(&fixture, url, "").exits(code).says("connection warehouse");
        assert!(!format!("{outcome:?}").contains("hunter2"));
    }
    run(&fixture, &server.url(), "").completed("1/1/0/0");
    assert_eq!(
        (server.sql("table items"), fixture.sql("select to_regclass('tranche_checkpoint')")),
        (vec!["1".into()], vec!["NULL".into()])
    );
}

#[test]
fn another_database_under_a_half_done_load_is_refused() {
    let (fixture, server) = warehouse("1 2 3", Postgres::start());
    assert_eq!(run(&fixture, &server.url(), KILL_AFTER_ONE).code, None);
    fixture.sql("create table items (n int)");
    run(&fixture, &fixture.postgres.url(), "").failed("TargetChanged");
    run(&fixture, &server.url(), "").completed("3/3/0/0");
}

#[test]
fn a_role_that_may_not_create_tables_is_given_ddl_that_works() {
    let (fixture, server) = warehouse("1 2 3", Postgres::start());
    server.sql("create role loader login; grant insert on items to loader");
    let failure = run(&fixture, &server.url_as("loader"), "").failed("SqlError").json();
    server.sql(failure["message"].as_str().unwrap().split_once("Have an administrator run: ").unwrap().1);
    run(&fixture, &server.url_as("loader"), "").completed("3/3/0/0");
}

#[test]
fn a_rotated_role_goes_on_at_the_old_roles_checkpoint() {
    let (fixture, server) = warehouse("1 2 3", Postgres::start());
    server.sql("create role blue login; create role green login; grant all on items to blue, green");
    server.sql("create schema authorization blue; create schema authorization green");
    assert_eq!(run(&fixture, &server.url_as("blue"), KILL_AFTER_ONE).code, None);
    let failure = run(&fixture, &server.url_as("green"), "").failed("SqlError").json();
    let grant = failure["message"].as_str().unwrap().split_once("Have an administrator run: ").unwrap().1;
    server.sql(&grant.replace("THE_ROLE", "green"));
    run(&fixture, &server.url_as("green"), "").completed("3/3/0/0");
    assert_eq!(server.sql("table items"), ["1", "2", "3"]);
}

#[test]
fn two_roles_that_share_a_schema_each_get_a_checkpoint_table() {
    let (fixture, server) = warehouse("1", Postgres::start());
    server.sql("create role blue login; create role green login; grant all on items to public; grant all on schema public to public");
    run(&fixture, &server.url_as("blue"), "").exits(0);
    Process::start(fixture.run_command(&["--again"]).args(bound(&server.url_as("green")))).wait().exits(0);
    assert_eq!(server.sql("table items"), ["1", "1"]);
}

#[test]
fn a_load_and_its_restart_work_through_pgbouncer_in_transaction_mode() {
    load_through_pgbouncer(&[], 20);
}

#[test]
fn odd_defaults_of_the_databases_do_not_matter_behind_pgbouncer() {
    load_through_pgbouncer(crate::server_settings::ODD, 20);
}

#[test]
fn chunks_that_overlap_take_turns_at_a_pool_of_one_connection() {
    load_through_pgbouncer(&[], 1);
}

fn load_through_pgbouncer(defaults: &[&str], pool_size: u32) {
    let (fixture, server) = warehouse("1 x 3 4 5 6 7", Postgres::start());
    fixture.write("job.yaml", fixture.read("job.yaml").replace("chunkSize: 2", "chunkSize: 1, sessions: 2"));
    let alter = |setting: &&str| format!("alter database postgres set {}';", setting.replace('=', " = '"));
    for postgres in [&server, &fixture.postgres] {
        postgres.sql(&defaults.iter().map(alter).collect::<String>());
    }
    let pooler = Pooler::start(&server, &fixture.postgres, pool_size);
    let url = |database| pooler.url(database);
    let pooled = |failpoints: &str| {
        let mut command = fixture.run_command(&["--repository", &url("repository")]);
        Process::start(command.args(bound(&url("target"))).env("FAILPOINTS", failpoints)).wait()
    };
    assert_eq!(pooled("before-commit=2*off->return(kill)").code, None);
    assert_eq!(pooled("").completed("7/5/0/2").json()["retries"], 0);
    assert_eq!(server.sql("table items order by n"), ["1", "3", "5", "6", "7"]);
}

#[test]
fn a_second_session_gives_its_connection_up_to_a_repository_in_the_same_pool() {
    let records: String = (0..6_000).map(|n| if n % 500 == 7 { "x ".to_owned() } else { format!("{n} ") }).collect();
    let fixture = crate::items::fixture(&records, "");
    fixture.job(&load("chunkSize: 500, sessions: 2, skip: {errors: [parse], limit: 99}"));
    let pooler = Pooler::start(&fixture.postgres, &fixture.postgres, 2);
    fixture.run_with(&["--repository", &pooler.url("repository")]).completed("6000/5988/0/12");
}

/// PgBouncer in transaction mode, with the databases `target` and `repository`.
pub struct Pooler {
    port: u16,
    _process: Process,
    _folder: tempfile::TempDir,
}

impl Pooler {
    fn start(target: &Postgres, repository: &Postgres, pool_size: u32) -> Self {
        Self::start_with(
            [target, repository],
            "user=postgres",
            &format!("auth_type = any\ndefault_pool_size = {pool_size}"),
        )
    }

    /// One that looks each login's password up in the server, and logs in under that login's own name.
    pub fn with_auth_query(server: &Postgres) -> Self {
        Self::start_with([server; 2], "auth_user=postgres", "auth_type = scram-sha-256")
    }

    fn start_with([target, repository]: [&Postgres; 2], login: &str, more: &str) -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
        let database = |name: &str, server: &Postgres| {
            format!("{name} = host=127.0.0.1 port={} dbname=postgres {login}", server.port())
        };
        // Resetting after every transaction makes any reliance on the session fail.
        let settings = format!(
            "[databases]\n{}\n{}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =
pool_mode = transaction\nserver_round_robin = 1\nserver_reset_query = discard all\nserver_reset_query_always = 1
{more}\n",
            database("target", target),
            database("repository", repository),
        );
        fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
        let process = Process::start(unprivileged("pgbouncer").arg("-q").arg(folder.path().join("pgbouncer.ini")));
        let pooler = Self { port, _process: process, _folder: folder };
        wait_for("PgBouncer to listen", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        pooler
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{database}", self.port)
    }
}
