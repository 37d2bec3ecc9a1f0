//! Files that are written to and read from servers, archives and PGP messages.

use tranche_tests::{Fixture, Gpg, Process, SftpServer, Store};

use super::TO_TABLE;

const KEY: &str = "{secretKeyRef: {name: pgp, key: key}}";

/// Steps that export 300 rows to a path, and load them into `t`.
fn there_and_back(fixture: &Fixture, path: &str, writer: &str, reader: &str) -> String {
    fixture.sql("drop table if exists t; create table t (id int, note text)");
    let query = "{postgres: {query: 'select id, md5(id::text) as note from generate_series(1, 300) id', key: [id]}}";
    format!(
        "steps:
- {{name: there, reader: {query}, writers: [{{file: {{path: '{path}', parquet: {{}}, {writer}}}}}]}}
- {{name: back, reader: {{file: {{path: '{path}', parquet: {{}}, {reader}}}}}, {TO_TABLE}, chunkSize: 50}}"
    )
}

#[track_caller]
fn assert_loaded(fixture: &Fixture) {
    assert_eq!(fixture.sql("select count(*), count(distinct id) from t where note = md5(id::text)"), ["300|300"]);
}

#[test]
fn a_file_goes_through_each_layer_and_over_sftp_with_a_restart_half_way() {
    let (fixture, server) = (Fixture::new(), SftpServer::openssh());
    server.give_secrets_to(&fixture);
    fixture.write("secrets/pgp/key", Gpg::with_keys(&["us"]).private_key("us", ""));
    let (encrypt, decrypt) = (format!("encrypt: {{to: {KEY}}}"), format!("decrypt: {{key: {KEY}}}"));
    let cases = [
        ("sftp://bank/~/t.parquet", "", ""),
        ("t.parquet.gz", "", ""),
        ("t.parquet.tar", "", ""),
        ("sftp://bank/~/t.parquet.zip.pgp", &encrypt, &decrypt),
    ];
    for (index, (path, writer, reader)) in cases.into_iter().enumerate() {
        let steps = there_and_back(&fixture, path, writer, reader);
        fixture.named_job(&format!("job{index}"), &format!("connections: [{}]\n{steps}", server.connection("bank")));
        fixture.run_and_kill_after(4);
        fixture.run().completed("600/600/0/0");
        assert_loaded(&fixture);
    }
}

#[test]
fn a_file_goes_to_an_object_store_and_back() {
    let (fixture, store) = (Fixture::new(), Store::start());
    store.put("inbox/other", "This makes the bucket.");
    fixture.job(&there_and_back(&fixture, "s3://inbox/t.parquet", "", ""));
    let mut command = fixture.run_command(&[]);
    store.give_to(&mut command, store.port);
    Process::start(&mut command).wait().completed("600/600/0/0");
    assert_loaded(&fixture);
}
