//! Host keys, credentials, and what a manifest may say of a connection.

use serde_json::json;
use tranche_tests::{Outcome, free_port};

use super::*;

/// Runs a new instance, which only looks for a file.
fn log_in(fixture: &Fixture, connection: &Value) -> Outcome {
    let name = format!("job-{}", fastrand::u32(..));
    fixture.named_job(&name, &job(connection, "{name: look, wait: {path: sftp://bank/~/a.csv, timeout: 1s}}"));
    let outcome = fixture.run();
    let key = fixture.read("secrets/sftp/key");
    for secret in [SftpServer::PASSWORD, "hush-hush", key.lines().nth(2).unwrap()] {
        assert!(!outcome.stdout.contains(secret) && !outcome.stderr.contains(secret), "{outcome:?}");
    }
    outcome
}

fn with(server: &SftpServer, field: &str, value: Value) -> Value {
    let mut connection = server.connection("bank");
    connection["sftp"][field] = value;
    connection["sftp"].as_object_mut().unwrap().retain(|_, value| !value.is_null());
    connection
}

fn secret(key: &str) -> Value {
    json!({"secretKeyRef": {"name": "sftp", "key": key}})
}

#[test]
fn an_unknown_server_gets_no_credential_and_its_key_is_shown_as_it_is_pasted() {
    let server = SftpServer::asyncssh(&[]);
    let fixture = fixture_for(&server);
    server.write("a.csv", "");
    let other = SftpServer::make_key(&fixture.path("other"), &["-t", "ecdsa", "-N", ""]);
    let revoked = format!("@revoked bank {}", server.host_key("ed25519"));
    for (host_key, problem) in
        [(Value::Null, "has no key"), (other.into(), "is not in"), (revoked.into(), "has no key")]
    {
        let outcome = log_in(&fixture, &with(&server, "hostKey", host_key)).failed("ConnectionFailed");
        outcome.says(problem).says("SHA256:").says(&format!("`hostKey: {}`", server.host_key("ed25519")));
    }
    assert!(!server.log().contains("password"), "{}", server.log());
    log_in(&fixture, &server.connection("bank")).exits(0);
}

#[test]
fn the_server_is_asked_for_the_type_of_key_that_is_known() {
    let server = SftpServer::openssh_with(&["rsa", "ecdsa"], "");
    let fixture = fixture_for(&server);
    server.write("a.csv", "");
    let retired = SftpServer::make_key(&fixture.path("other"), &["-t", "ecdsa", "-N", ""]);
    let scanned = format!("# bank:22 SSH-2.0\nbank {retired}\n[bank]:22 {}\n", server.host_key("ecdsa"));
    for host_key in [server.host_key("rsa"), scanned] {
        log_in(&fixture, &with(&server, "hostKey", host_key.into())).exits(0);
    }
}

#[test]
fn private_keys_are_taken_in_their_usual_forms() {
    let server = SftpServer::openssh();
    let fixture = fixture_for(&server);
    server.write("a.csv", "");
    fixture.write("secrets/sftp/phrase", "hush-hush\n");
    let forms = [
        ("-t rsa -b 2048", ""),
        ("-t rsa -b 2048 -m PEM", "hush-hush"),
        ("-t rsa -b 2048 -m PKCS8", ""),
        ("-t ecdsa -m PEM", ""),
        ("-t ecdsa -b 384 -m PKCS8", "hush-hush"),
        ("-t ecdsa -b 521", ""),
        ("-t ed25519 -a 1", "hush-hush"),
    ];
    for (index, (form, phrase)) in forms.into_iter().enumerate() {
        let options: Vec<_> = form.split(' ').chain(["-N", phrase]).collect();
        server.authorize(&SftpServer::make_key(&fixture.path(&format!("secrets/sftp/{index}")), &options));
        let mut connection = with(&server, "privateKey", secret(&index.to_string()));
        if !phrase.is_empty() {
            log_in(&fixture, &connection).failed("ConnectionFailed").says("needs a `passphrase`");
            connection["sftp"]["passphrase"] = secret("phrase");
        }
        let outcome = log_in(&fixture, &connection);
        assert_eq!(outcome.code, Some(0), "{form}: {outcome:?}");
    }
    SftpServer::make_key(&fixture.path("secrets/sftp/other"), &["-t", "ed25519", "-N", ""]);
    let refused = log_in(&fixture, &with(&server, "privateKey", secret("other")));
    refused.failed("ConnectionFailed").says("refuses the login");
}

#[test]
fn a_password_is_sent_as_the_server_asks_and_a_wrong_one_only_once() {
    for options in [&["--old"], &["--keyboard-interactive"]] {
        let server = SftpServer::asyncssh(options);
        let fixture = fixture_for(&server);
        server.write("a.csv", "");
        log_in(&fixture, &server.connection("bank")).exits(0);
        // The server takes no key, so this one is passed over.
        log_in(&fixture, &with(&server, "privateKey", secret("key"))).exits(0);

        fixture.write("secrets/sftp/password", "hush-hush");
        let look = |name| format!("{{name: {name}, wait: {{path: sftp://bank/a.csv}}}}");
        fixture.job(&format!("{}\nfinally: [{}]", job(&server.connection("bank"), &look("first")), look("again")));
        fixture.run().failed("ConnectionFailed").says("refuses the login of acme with `password`");
        assert_eq!(server.log().matches("Failed password").count(), 1, "{options:?}");
    }
}

#[test]
fn a_server_that_is_not_there_is_tried_again() {
    let server = SftpServer::openssh();
    let outcome = log_in(&fixture_for(&server), &server.connection_through("bank", free_port()));
    outcome.failed("ConnectionFailed").says("after 3 tries").says("connection bank: the server cannot be reached");
}

#[test]
fn a_database_beside_a_server_is_the_only_one_and_gets_its_url_from_the_secrets() {
    let server = SftpServer::openssh();
    let fixture = fixture_for(&server);
    server.write("a.csv", items(1..=3));
    fixture.sql("create database other");
    let url = fixture.postgres.url().replace("/postgres?", "/other?");
    let url = url.strip_suffix("/postgres").map_or(url.clone(), |server| format!("{server}/other"));
    let mut other = tranche_tests::Client::connect(&url).unwrap();
    other.sql("create table items (id int, note text)");
    let connections = format!("{}, {{name: db, secretKeyRef: {{name: db, key: url}}}}", server.connection("bank"));
    fixture.job(&format!("connections: [{connections}]\nsteps: [{}]", load("sftp://bank/~/a.csv", "")));
    assert_ne!(fixture.run().says("secrets/db/url").code, Some(0));
    fixture.write("secrets/db/url", format!("{url}\n"));
    fixture.run().completed("3/3/0/0");
    assert_eq!(other.sql("select count(*) from items"), ["3"]);
    assert_eq!(fixture.sql("select count(*) from items"), ["0"]);
}

#[test]
fn mistakes_in_a_manifest_are_named() {
    let fixture = Fixture::new();
    let password = "password: {secretKeyRef: {name: a, key: b}}";
    let bank = format!("sftp: {{host: bank.example, user: acme, {password}}}");
    let wait = |path: &str| format!("wait: {{path: '{path}'}}");
    let cases = [
        (format!("{bank}, secretKeyRef: {{name: a, key: b}}"), wait("a"), "needs exactly one of secretKeyRef, sftp"),
        ("sftp: {host: h, user: u}".to_owned(), wait("a"), "needs `privateKey` or `password`"),
        (format!("sftp: {{host: 'h:22', user: u, {password}}}"), wait("a"), "sftp.host: takes only a name"),
        (bank.clone(), wait("sftp://bnak/a"), "`bnak` is not an `sftp` connection"),
        (bank.clone(), wait("sftp://acme:hush-hush@bank.example/a"), "an SFTP path is sftp://CONNECTION/PATH"),
        (bank.clone(), "sql: {connection: bank, query: select 1}".to_owned(), "is an SFTP server, not a database"),
    ];
    for (connection, step, problem) in cases {
        fixture.job(&format!("connections: [{{name: bank, {connection}}}]\nsteps: [{{name: a, {step}}}]"));
        let outcome = fixture.tranche(&["validate", "job.yaml"]).says(problem);
        assert!(outcome.code != Some(0) && !outcome.stderr.contains("hush-hush"), "{outcome:?}");
    }
}
