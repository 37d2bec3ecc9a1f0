//! What URLs ask of a connection: TLS, channel binding and a choice of hosts. psql is the measure.

use std::{fs, os::unix::process::CommandExt, process::Command};

use tranche_repository::{Endpoint, Repository};
use tranche_tests::{Certificate, Client, Fixture, Postgres, Process, block_on, free_port, wait_for};

use crate::{
    items::{csv, load},
    targets::Pooler,
};

const RULES: &str = "hostssl all postgres all trust\nhostnossl all plain all trust\nhostssl all certified all cert
hostssl all all all scram-sha-256";
const IS_ENCRYPTED: &str = "select ssl from pg_stat_ssl where pid = pg_backend_pid()";

/// A fixture whose folder has certificates, and whose server has the logins of [`RULES`].
fn with_certificates() -> Fixture {
    let fixture = Fixture::new();
    let signed = |name, subject, extensions| Certificate { name, subject, issuer: Some("ca"), extensions };
    let certificates = [
        Certificate::authority("ca"),
        Certificate::authority("stranger"),
        Certificate::authority("localhost"),
        signed("server", "db", &["subjectAltName=DNS:localhost"]),
        signed("old", "localhost", &[]),
        signed("client", "certified", &[]),
        Certificate { name: "impostor", ..Certificate::authority("ca") },
    ];
    certificates.iter().for_each(|certificate| certificate.make(&fixture.path("")));
    fixture.sql(
        "create role plain login superuser; create role certified login superuser;
        create role app login superuser password 'a+b c'",
    );
    fixture
}

/// Whether Tranche's connection is encrypted, or `None` if it makes none. It never has less than psql's.
fn encrypts(fixture: &Fixture, connection: &str, variables: &[(&str, &str)]) -> Option<bool> {
    let ask = |command: &mut Command| {
        command.current_dir(fixture.path("")).env("HOME", fixture.path("")).envs(variables.iter().copied());
        let outcome = Process::start(command).wait();
        (outcome.code == Some(0)).then(|| outcome.stdout.trim_end().ends_with('t'))
    };
    let own = ask(&mut fixture.command(&["sql", IS_ENCRYPTED, "--repository", connection]));
    let of_psql = ask(Command::new("psql").args(["-XAtw", "-c", IS_ENCRYPTED, connection]));
    assert_eq!(own, of_psql, "{connection}");
    own
}

#[test]
fn tls_follows_libpqs_rules() {
    let fixture = with_certificates();
    let port = fixture.postgres.port();
    let url = |login: &str, settings: &str| format!("postgres://{login}:{port}/postgres?{settings}");
    assert_eq!(encrypts(&fixture, &url("postgres@127.0.0.1", ""), &[]), Some(false));
    assert_eq!(encrypts(&fixture, &url("postgres@127.0.0.1", "sslmode=require"), &[]), None);
    assert_eq!(encrypts(&fixture, &url("postgres@127.0.0.1", "channel_binding=require"), &[]), None);
    for variable in [("PGREQUIRESSL", "1"), ("PGSERVICE", "none"), ("PGSSLMINPROTOCOLVERSION", "TLSv13")] {
        assert_eq!(encrypts(&fixture, &url("postgres@127.0.0.1", ""), &[variable]), None, "{variable:?}");
    }

    fixture.postgres.serve_tls(&fixture.path(""), "server", RULES);
    for (login, settings, expected) in [
        ("postgres@127.0.0.1", "", Some(true)),
        ("postgres@127.0.0.1", "sslmode=disable", None),
        ("postgres@127.0.0.1", "sslmode=allow", Some(true)),
        ("plain@127.0.0.1", "sslmode=allow", Some(false)),
        ("postgres@127.0.0.1", "sslmode=require", Some(true)),
        ("postgres@127.0.0.1", "sslmode=require&sslrootcert=ca.crt", Some(true)),
        ("postgres@127.0.0.1", "sslmode=require&sslrootcert=stranger.crt", None),
        ("postgres@127.0.0.1", "sslmode=verify-ca", None),
        ("postgres@127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.crt", Some(true)),
        ("postgres@127.0.0.1", "sslmode=verify-full&sslrootcert=ca.crt", None),
        ("postgres@db", "hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=ca.crt", None),
        ("postgres@localhost", "sslmode=verify-full&sslrootcert=ca.crt", Some(true)),
        ("postgres@localhost", "sslmode=verify-full&sslrootcert=system", None),
        ("certified@localhost", "sslmode=require", None),
        ("certified@localhost", "sslmode=require&sslcert=client.crt&sslkey=client.key", Some(true)),
        ("app@localhost", "password=a+b%20c&sslmode=require&channel_binding=require", Some(true)),
        ("app@localhost", "password=a+b%20c&channel_binding=disable", Some(true)),
        ("app@localhost", "password=wrong&channel_binding=require", None),
        ("postgres@localhost", "channel_binding=require", None),
    ] {
        assert_eq!(encrypts(&fixture, &url(login, settings), &[]), expected, "{login} {settings}");
    }
    let pairs = format!("host=localhost port={port} dbname=postgres user=app");
    assert_eq!(encrypts(&fixture, &format!("{pairs} password='a+b c'"), &[]), Some(true));
    assert_eq!(encrypts(&fixture, &pairs, &[("PGPASSWORD", "a+b c"), ("PGCHANNELBINDING", "require")]), Some(true));
    assert_eq!(encrypts(&fixture, &url("postgres@localhost", ""), &[("PGCHANNELBINDING", "require")]), None);

    // The system's authorities count only in place of a file's, never beside them.
    let system = fixture.path("ca.crt").display().to_string();
    let pinned = url("postgres@localhost", "sslmode=verify-ca&sslrootcert=stranger.crt");
    assert_eq!(encrypts(&fixture, &pinned, &[("SSL_CERT_FILE", &system)]), None);
    let mut by_system =
        fixture.command(&["sql", "select", "--repository", &url("postgres@localhost", "sslrootcert=system")]);
    Process::start(by_system.env("SSL_CERT_FILE", &system)).wait().exits(0);

    fixture.write(".postgresql/root.crt", fixture.read("stranger.crt"));
    assert_eq!(encrypts(&fixture, &url("postgres@127.0.0.1", "sslmode=require"), &[]), None);
}

#[test]
fn the_certificates_of_postgresqls_own_manual_are_verified_and_never_lead_to_plain_text() {
    let fixture = with_certificates();
    let url = |settings: &str| format!("host=localhost port={} user=postgres {settings}", fixture.postgres.port());
    for (name, root) in [("old", "ca"), ("localhost", "localhost")] {
        fixture.postgres.serve_tls(&fixture.path(""), name, "host all all all trust");
        for (settings, expected) in [
            (String::new(), Some(true)),
            (format!("sslmode=verify-full sslrootcert={root}.crt"), Some(true)),
            (format!("sslmode=verify-full sslrootcert={root}.crt host=127.0.0.1"), None),
            ("sslmode=verify-ca sslrootcert=stranger.crt".to_owned(), None),
            ("sslmode=verify-ca sslrootcert=impostor.crt".to_owned(), None),
        ] {
            assert_eq!(encrypts(&fixture, &url(&settings), &[]), expected, "{name} {settings}");
        }
    }
}

#[test]
fn a_certificate_counts_only_for_what_its_extensions_allow() {
    let fixture = with_certificates();
    let (no_authority, any) = (&["basicConstraints=CA:FALSE"][..], &["keyUsage=digitalSignature"][..]);
    for (name, subject, issuer, extensions) in [
        ("pinned", "localhost", None, no_authority),
        ("by-pinned", "localhost", Some("pinned"), &[]),
        ("narrow", "narrow", None, &["nameConstraints=permitted;DNS:example.com"]),
        ("by-narrow", "db.bank.test", Some("narrow"), any),
        ("for-clients", "localhost", None, &["extendedKeyUsage=clientAuth"]),
        ("with-address", "localhost", Some("ca"), &["subjectAltName=IP:127.0.0.1"]),
    ] {
        Certificate { name, subject, issuer, extensions }.make(&fixture.path(""));
    }
    for (name, root, host, expected) in [
        ("pinned", "pinned", "localhost", Some(true)),
        ("by-pinned", "pinned", "localhost", None),
        ("by-narrow", "narrow", "db.bank.test", None),
        ("for-clients", "for-clients", "localhost", None),
        ("server", "server", "localhost", None),
        ("with-address", "ca", "localhost", Some(true)),
        ("with-address", "ca", "db-", None),
    ] {
        fixture.postgres.serve_tls(&fixture.path(""), name, "host all all all trust");
        let place = format!("host={host} hostaddr=127.0.0.1 port={} user=postgres", fixture.postgres.port());
        let connection = format!("{place} sslmode=verify-full sslrootcert={root}.crt");
        assert_eq!(encrypts(&fixture, &connection, &[]), expected, "{name} as {host}");
    }
}

#[test]
fn the_reason_why_a_server_has_closed_an_idle_connection_comes_through_tls() {
    let fixture = with_certificates();
    fixture.postgres.serve_tls(&fixture.path(""), "server", RULES);
    let mut client = fixture.postgres.client();
    let process = client.sql("set idle_session_timeout = '50ms'; select pg_backend_pid()").remove(0);
    wait_for("it to be closed", || {
        fixture.sql(&format!("select 1 from pg_stat_activity where pid = {process}")).is_empty()
    });
    let error = client.try_sql("select").unwrap_err();
    assert_eq!(error.as_database_error().and_then(|it| it.code()).as_deref(), Some("57P05"), "{error}");
}

#[test]
fn a_check_on_a_connection_goes_to_its_own_host_only() {
    let (first, second) = (Postgres::start(), Postgres::start());
    let url = format!("host=127.0.0.1,127.0.0.1 port={},{} user=postgres", first.port(), second.port());
    let endpoint: Endpoint = url.parse().unwrap();
    let (_connection, own_host) = block_on(endpoint.connect_and_pin()).unwrap();
    first.crash();
    assert!(block_on(own_host.connect()).is_err() && block_on(endpoint.connect()).is_ok());
}

#[test]
fn runners_get_the_authorities_and_no_key() {
    let fixture = with_certificates();
    fixture.write("both.pem", fixture.read("ca.key") + &fixture.read("ca.crt"));
    let url = format!("host=db user=u sslmode=verify-full sslrootcert={}", fixture.path("both.pem").display());
    let (text, moved) = url.parse::<Endpoint>().unwrap().with_files_at("/ca").unwrap();
    assert_eq!(text, fixture.read("ca.crt"));
    assert_eq!(moved.expose_url(), "postgres://u@db/?sslmode=verify-full&sslrootcert=%2Fca");
}

#[test]
fn a_load_over_tls_restarts_and_falls_back_only_where_the_server_asks_for_plain_text() {
    let fixture = with_certificates();
    let rows: String = (0..50_000).map(|n| format!("{n} ")).collect();
    fixture.write("in.csv", csv(&rows));
    fixture.sql("create table items (n int primary key)");
    fixture.job(&load("chunkSize: 5000, sessions: 2"));
    fixture.postgres.serve_tls(
        &fixture.path(""),
        "server",
        "hostssl all postgres all trust\nhostnossl all plain all trust",
    );
    fixture.run_and_kill_after(3);
    fixture.run().completed("50000/50000/0/0");
    assert_eq!(fixture.sql("select count(*) from items"), ["50000"]);
    assert_eq!(encrypts(&fixture, &fixture.postgres.url_as("plain"), &[]), Some(false));
}

#[test]
fn a_load_follows_a_failover_behind_a_url_with_several_hosts() {
    let (fixture, primary) = (Fixture::new(), Postgres::start());
    primary.sql("create table items (n int primary key)");
    fixture.write("in.csv", csv("1 2 3 4 5 6"));
    fixture
        .job(&format!("connections: [{{name: db, secretKeyRef: {{name: db, key: url}}}}]\n{}", load("chunkSize: 2")));
    let run = |ports: &[u16], failpoints: &str| {
        let hosts: Vec<_> = ports.iter().map(|port| format!("127.0.0.1:{port}")).collect();
        let url = format!("db=postgres://postgres@{}/postgres?target_session_attrs=read-write", hosts.join(","));
        Process::start(fixture.run_command(&["--connection", &url]).env("FAILPOINTS", failpoints))
    };
    let early = primary.lagging_replica();
    assert_eq!(
        run(&[free_port(), early.port(), primary.port()], "before-commit=1*off->return(kill)").wait().code,
        None
    );
    let standby = primary.lagging_replica();
    primary.crash();
    let resumed = run(&[primary.port(), standby.port()], "");
    standby.promote();
    resumed.wait().completed("6/6/0/0");
    assert_eq!(standby.sql("select count(*), sum(n) from items"), ["6|21"]);
}

#[test]
fn a_namespaces_role_is_altered_only_when_its_login_fails() {
    let server = Postgres::start();
    server.sql("create role owner login createrole password 'word'; alter database postgres owner to owner");
    fs::write(server.data_folder().join("pg_hba.conf"), "host all postgres all trust\nhost all all all scram-sha-256")
        .unwrap();
    server.crash();
    server.recover();
    let pooler = Pooler::with_auth_query(&server);
    for url in [server.url_as("owner:word"), pooler.url("target").replace("postgres@", "owner:word@")] {
        let repository = Repository::new(url.parse().unwrap());
        block_on(repository.migrate()).unwrap();
        let login = || block_on(repository.provision("payments")).unwrap().expose_url();
        let verifier = || server.sql("select rolpassword from pg_authid where rolname ~ '^tranche_'");
        let role = Client::connect(&login()).unwrap().sql("select current_user").remove(0);
        let first = verifier();
        login();
        assert_eq!(verifier(), first);
        server.sql(&format!("alter role {role} password 'changed'"));
        wait_for("the login to be restored", || Client::connect(&login()).is_ok());
    }
}

/// This shows a fault only as root, on a machine whose `nsswitch.conf` has a module such as `systemd`.
#[test]
fn a_user_without_a_name_can_connect() {
    let fixture = Fixture::new();
    let mut command = fixture.command(&["sql", "select 1"]);
    if rustix::process::geteuid().is_root() {
        let program = fixture.path("tranche");
        fs::copy(command.get_program(), &program).unwrap();
        fs::set_permissions(fixture.path(""), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        command = Command::new(program);
        command.args(["sql", "select 1", "--repository", &fixture.postgres.url()]).env_clear().uid(65532).gid(65532);
    }
    Process::start(&mut command).wait().exits(0);
}
