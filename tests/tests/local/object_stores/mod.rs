//! Reading from object stores.

mod servers;

use std::{io::Write, sync::mpsc};

use servers::{KEY, SECRET, decompressing_store, dropping_proxy, listen, listing_store, token_service};
use tranche_tests::{Fixture, Outcome, Process, Store};

const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", SECRET)];

/// A job that loads a URL into the table `t`, with every address that a client may dial set to loopback.
struct Load {
    fixture: Fixture,
    metadata_port: u16,
    metadata_calls: mpsc::Receiver<()>,
}

impl Load {
    fn new() -> Self {
        let fixture = Fixture::new();
        fixture.sql("create table t (id int)");
        let (calls, metadata_calls) = mpsc::channel();
        let metadata_port = listen(move |_| calls.send(()).unwrap_or_default());
        Self { fixture, metadata_port, metadata_calls }
    }

    fn job(&self, name: &str, url: &str, step: &str) {
        let parts =
            format!("reader: {{file: {{path: '{url}', delimited: {{}}}}}}, writers: [{{postgres: {{table: t}}}}]");
        self.fixture.named_job(name, &format!("steps: [{{name: load, {parts}, {step}}}]"));
    }

    fn run(&self, port: u16, variables: &[(&str, &str)]) -> Outcome {
        let (store, metadata) = (format!("http://127.0.0.1:{port}"), format!("127.0.0.1:{}", self.metadata_port));
        let mut command = self.fixture.run_command(&[]);
        command
            .env_clear()
            .env("TRANCHE_REPOSITORY", self.fixture.postgres.url())
            .envs(["AWS_ENDPOINT_URL", "GOOGLE_BASE_URL", "AZURE_ENDPOINT"].map(|name| (name, &store)))
            .envs(["AWS_ALLOW_HTTP", "GOOGLE_ALLOW_HTTP", "AZURE_ALLOW_HTTP"].map(|name| (name, "true")))
            .envs(["AWS_METADATA_ENDPOINT", "AZURE_MSI_ENDPOINT"].map(|name| (name, format!("http://{metadata}"))))
            .envs(["GCE_METADATA_HOST", "GCE_METADATA_IP"].map(|name| (name, &metadata)))
            .env("AZURE_STORAGE_ACCOUNT_NAME", "account")
            .envs(variables.iter().copied());
        Process::start(&mut command).wait()
    }

    fn take_rows(&self) -> String {
        self.fixture.sql("with gone as (delete from t returning id) select count(*), sum(id) from gone").remove(0)
    }
}

#[test]
fn objects_load_by_glob_and_resume_only_if_their_committed_part_is_the_same() {
    let (store, load) = (Store::start(), Load::new());
    store.put("inbox/day/1.csv.zst", zstd::encode_all(&b"id\n1\n"[..], 1).unwrap());
    store.put("inbox/day/2.csv", "id\n2\nbad\n4\n");
    store.put("inbox/day/notes.txt", "other");
    store.put("inbox/day/old/3.csv", "id\n100\n");
    load.job("glob", "s3://inbox/day/*.csv*", "chunkSize: 2");
    for _ in 0..2 {
        load.run(store.port, &KEYS).failed("BadRecord").says("s3://inbox/day/2.csv line 3").counts("2/2/0/0");
    }
    store.put("inbox/day/2.csv", "id\n7\n3\n4\n");
    load.run(store.port, &KEYS).failed("InputChanged");
    store.put("inbox/day/2.csv", "id\n2\n3\n4\n");
    load.run(store.port, &KEYS).completed("4/4/0/0");
    assert_eq!(load.take_rows(), "4|10");

    load.job("deep", "s3://inbox/*/o*/*.csv", "");
    let outcome = load.run(store.port, &[KEYS[0], ("AWS_SECRET_ACCESS_KEY", "hunter2")]).failed("InputUnreadable");
    assert!(!format!("{:?}", outcome.says("403")).contains("hunter2"));
    load.run(store.port, &KEYS).completed("1/1/0/0");
    load.job("missing", "s3://inbox/none.csv", "");
    load.run(store.port, &KEYS).failed("InputMissing");
}

#[test]
fn a_folders_marker_is_no_file_and_a_key_that_cannot_be_listed_is_named_as_the_cause() {
    let (load, store) =
        (Load::new(), listing_store(&["in/", "in/a/", "in/a/1.csv", "in/b/", "odd/x//2.csv", "odd/y3.csv"]));
    load.job("deep", "s3://inbox/in/**", "");
    load.run(store, &KEYS).completed("1/1/0/0");
    load.job("odd", "s3://inbox/odd/*.csv", "");
    load.run(store, &KEYS).failed("InputUnreadable").says("`a//b`");
    load.job("odd", "s3://inbox/odd/y*.csv", "");
    load.run(store, &KEYS).completed("1/1/0/0");
}

#[test]
fn a_certificate_that_is_not_trusted_is_named_as_the_cause() {
    let load = Load::new();
    let endpoint = format!("https://127.0.0.1:{}", token_service(&load.fixture.path(""), "none"));
    load.job("job", "s3://inbox/a.csv", "");
    let mut variables = vec![KEYS[0], KEYS[1], ("AWS_ENDPOINT_URL", &endpoint)];
    load.run(0, &variables).failed("InputUnreadable").says("SSL_CERT_FILE");
    variables.push(("SSL_CERT_FILE", "cert.pem"));
    load.run(0, &variables).failed("InputUnreadable").says("403");
}

#[test]
fn a_dropped_connection_is_retried_and_loses_nothing() {
    let (store, load) = (Store::start(), Load::new());
    store.put("inbox/big.csv", format!("id\n{}", (1..=100_000).map(|id| format!("{id}\n")).collect::<String>()));
    load.job("dropped", "s3://inbox/big.csv", "chunkSize: 5000, retry: {maxAttempts: 1}");
    load.run(dropping_proxy(store.port, 60_000, usize::MAX), &KEYS).exits(1).says("transient.connection");
    load.job("dropped", "s3://inbox/big.csv", "chunkSize: 5000, retry: {maxAttempts: 6}");
    let outcome = load.run(dropping_proxy(store.port, 60_000, 7), &KEYS).completed("100000/100000/0/0");
    assert_ne!(outcome.json()["steps"][0]["retries"], 0);
    assert_eq!(load.take_rows(), "100000|5000050000");
}

#[test]
fn an_object_that_is_not_as_long_as_listed_never_completes() {
    let (load, public) = (Load::new(), [("GOOGLE_SKIP_SIGNATURE", "true")]);
    // Each line has five bytes, so some listed sizes end with both a line and a part of the stream.
    let content = format!("  id\n{}", (1_000..3_000).map(|id| format!("{id}\n")).collect::<String>()).into_bytes();
    for listed_size in [0, 3_000, 3_002, content.len() + 5] {
        let (name, store) = (format!("size{listed_size}"), decompressing_store(listed_size, content.clone()));
        load.job(&name, "gs://public/a.csv", "chunkSize: 1, retry: {maxAttempts: 1}");
        for _ in 0..2 {
            load.run(store, &public).exits(1).says("another number of bytes").says("Content-Encoding");
        }
    }
    let mut compressed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    compressed.write_all(&content).unwrap();
    let compressed = compressed.finish().unwrap();
    load.job("size3000", "gs://public/a.csv.gz", "");
    load.run(decompressing_store(compressed.len(), compressed), &public).completed("2000/2000/0/0");
    assert_eq!(load.take_rows(), "2000|3999000");
}

#[test]
fn a_web_identity_is_exchanged_for_keys() {
    let (store, load) = (Store::start(), Load::new());
    store.put("inbox/a.csv", "id\n1\n");
    load.job("identity", "s3://inbox/a.csv", "");
    let service = format!("https://127.0.0.1:{}", token_service(&load.fixture.path(""), "the-pods-token"));
    let variables = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "token"),
        ("AWS_ROLE_ARN", "arn:aws:iam::1:role/reader"),
        ("AWS_ENDPOINT_URL_STS", &service),
        ("SSL_CERT_FILE", "cert.pem"),
    ];
    load.fixture.write("token", "hunter2");
    let outcome = load.run(store.port, &variables).failed("InputUnreadable").says("403");
    let history = load.fixture.tranche(&["history", "job.yaml"]).exits(0);
    assert!(!format!("{outcome:?}{history:?}").contains("hunter2"));
    load.fixture.write("token", "the-pods-token");
    load.run(store.port, &variables).completed("1/1/0/0");
}

#[test]
fn each_clouds_client_reads_a_public_object() {
    let (store, load) = (Store::start(), Load::new());
    store.put("public/a.csv", "id\n1\n2\n");
    for (scheme, cloud) in [("s3", "AWS"), ("gs", "GOOGLE"), ("az", "AZURE")] {
        load.job(scheme, &format!("{scheme}://public/a.csv"), "");
        load.run(store.port, &[(&format!("{cloud}_SKIP_SIGNATURE"), "true")]).completed("2/2/0/0");
    }
    assert!(load.metadata_calls.try_recv().is_err());
}

#[test]
fn the_metadata_service_is_asked_only_on_request() {
    let (load, store_port) = (Load::new(), listen(drop));
    for scheme in ["s3", "gs", "az"] {
        load.job(scheme, &format!("{scheme}://inbox/a.csv"), "retry: {maxAttempts: 1}");
        load.run(store_port, &[]).failed("InputUnreadable").says("there are no credentials");
        assert!(load.metadata_calls.try_recv().is_err(), "{scheme}");
        load.run(store_port, &[("TRANCHE_CLOUD_METADATA", "true")]).exits(1);
        assert!(load.metadata_calls.try_iter().count() > 0, "{scheme}");
    }
}
