//! Files on SFTP servers.

mod logins;
mod moving;
mod reading;
mod writing;

use std::{fs::File, ops::RangeInclusive, path::Path, time::SystemTime};

use serde_json::Value;
use tranche_tests::{Fixture, SftpServer};

fn fixture_for(server: &SftpServer) -> Fixture {
    let fixture = Fixture::new();
    server.give_secrets_to(&fixture);
    fixture.sql("create table items (id int primary key, note text)");
    fixture
}

/// A file with a header, and records of about 100 bytes.
fn items(ids: RangeInclusive<u32>) -> String {
    ids.fold("id,note\n".to_owned(), |text, id| text + &format!("{id},{id:x>92}\n"))
}

/// A step that loads a path into `items`, with more settings.
fn load(path: &str, more: &str) -> String {
    let reader = format!("{{file: {{path: '{path}', delimited: {{}}}}}}");
    format!("{{name: load, reader: {reader}, writers: [{{postgres: {{table: items}}}}], {more}}}")
}

fn job(connection: &Value, steps: &str) -> String {
    format!("connections: [{connection}]\nsteps: [{steps}]")
}

#[track_caller]
fn assert_loaded(fixture: &Fixture, count: u32) {
    let found = fixture.sql("select count(*), max(id) from items where note = lpad(to_char(id, 'FM9999999'), 92, 'x')");
    assert_eq!(found, [format!("{count}|{count}")]);
}

/// Gives a file a time long ago, which is always the same.
fn backdate(file: &Path) {
    let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1_700_000_000);
    File::open(file).unwrap().set_modified(time).unwrap();
}

#[test]
fn the_manuals_example_loads_and_archives_a_file() {
    let server = SftpServer::openssh();
    let (fixture, own) = (fixture_for(&server), &server.connection("bank")["sftp"]);
    fixture.sql("alter table items rename to payments");
    server.write("outgoing/a.csv", items(1..=2));
    let spec = crate::manual::blocks("docs/storage.md#sftp", "yaml")[0]
        .replace("sftp.bank.example", &format!("127.0.0.1\n      port: {}", server.port))
        .replace("acme", &own["user"].to_string())
        .replace("ssh-ed25519 AAAAC3…", &own["hostKey"].to_string())
        .replace("30s", "1ms");
    fixture.job(&spec);
    fixture.run().completed("2/2/0/0");
    assert_eq!(server.files(), ["outgoing/done/a.csv"]);
}
