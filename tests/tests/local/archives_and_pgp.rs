//! Jobs that read and write archives and PGP messages. The forms of each are tested with the reader alone.

use std::{fs, process::Command};

use rustix::process::Signal;
use tranche_tests::{
    Fixture, Gpg, Outcome, Process, SftpServer, Store, faults::Proxy, files_in, tranche_binary, wait_for,
};

use crate::manual::blocks;

const DECRYPT: &str =
    "decrypt: {key: {secretKeyRef: {name: pgp, key: ours}}, signedBy: {secretKeyRef: {name: pgp, key: theirs}}}";
/// It is in every record, and must show nowhere.
const MARK: &str = "confidential";

/// A table, and the keys of `us` and `bank`.
fn partners() -> (Fixture, Gpg) {
    let (fixture, gpg) = (Fixture::new(), Gpg::with_keys(&["us", "bank"]));
    fixture.sql("create table t (id int, note text)");
    fixture.write("secrets/pgp/ours", gpg.private_key("us", ""));
    fixture.write("secrets/pgp/theirs", gpg.public_key("bank"));
    (fixture, gpg)
}

fn csv(ids: impl IntoIterator<Item = u32>) -> String {
    ids.into_iter().fold("id,note\n".to_owned(), |text, id| text + &format!("{id},{MARK}\n"))
}

/// The step `load`, with these settings of its reader and of its own.
fn load(reader: &str, step: &str) -> String {
    format!(
        "{{name: load, reader: {{file: {{delimited: {{}}, {reader}}}}}, writers: [{{postgres: {{table: t}}}}], {step}}}"
    )
}

fn rows(fixture: &Fixture) -> String {
    fixture.sql("select count(*), count(distinct id), coalesce(sum(id), 0) from t").remove(0)
}

fn shell(fixture: &Fixture, gpg: &Gpg, script: &str) -> Outcome {
    let path = format!("{}:{}", tranche_binary().with_file_name("").display(), std::env::var("PATH").unwrap());
    let mut shell = fixture.command_of("sh".as_ref(), &["-ec", script]);
    Process::start(shell.env("PATH", path).env("GNUPGHOME", gpg.home())).wait().exits(0)
}

fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    entries.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    let output = Command::new("zip").args(["-qr0", "-", "."]).current_dir(&folder).output().unwrap();
    assert!(output.status.success());
    output.stdout
}

fn has(bytes: &[u8], text: &str) -> bool {
    bytes.windows(text.len()).any(|window| window == text.as_bytes())
}

#[test]
fn the_manuals_job_exchanges_encrypted_archives_with_gnupg() {
    let (fixture, gpg) = (Fixture::new(), Gpg::with_keys(&["us@example.com", "bank@example.com"]));
    fixture.sql("create table payments (id int, note text)");
    let archive = zip(&[("b.csv", &csv([3])), ("a.csv", &csv([1, 2])), ("readme.txt", "Hello")]);
    fixture.write("in/day.zip.pgp", gpg.encrypt("us@example.com", Some("bank@example.com"), archive));
    fixture.job(&blocks("docs/storage.md#archives-and-pgp", "yaml")[0]);
    shell(&fixture, &gpg, &blocks("docs/storage.md#archives-and-pgp", "sh")[0]);
    assert_eq!(fixture.sql("select id from payments"), ["1", "2", "3"]);
    let message = fs::read(fixture.path("out/receipt.csv.zip.pgp")).unwrap();
    fixture.write("receipt.zip", gpg.decrypt(&message, Some("us@example.com")));
    shell(&fixture, &gpg, "python3 -m zipfile -e receipt.zip .");
    assert_eq!(fixture.read("receipt.csv"), csv([1, 2, 3]));
    fixture.tranche(&["preview", "job.yaml", "--secrets", "secrets"]).exits(0).says(MARK);
}

#[test]
fn a_bad_file_commits_no_row_and_stays_until_a_good_one_is_loaded_in_its_place() {
    let (fixture, gpg) = partners();
    let step = load(&format!("path: in/f, {DECRYPT}"), "chunkSize: 10");
    fixture.job(&format!("steps: [{step}, {{name: archive, move: {{from: in/*, to: done/}}}}]"));
    let sealed = |content: &[u8]| gpg.run("-se -z0 -r us -u bank", content);
    let archive = zip(&[("a.csv", &csv(1..=1000)), ("b.csv", &csv(1001..=2000))]);
    let (good, altered) = (sealed(&archive), |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        let near_the_end = bytes.len() - 1000;
        bytes[near_the_end] ^= 1;
        bytes
    });
    let cases = [
        (good[..good.len() - 1].to_vec(), "InputUnreadable", "in/f: cannot be read: the PGP message is cut off"),
        (altered(&good), "InputUnreadable", "in/f: cannot be read: the PGP message is cut off, altered"),
        (sealed(&archive[..archive.len() - 30]), "InputUnreadable", "in/f: cannot be read: the ZIP archive is cut off"),
        (sealed(&altered(&archive)), "InputUnreadable", ".csv: cannot be read: the ZIP archive is cut off, altered"),
        (gpg.encrypt("bank", Some("bank"), &archive), "InputUnreadable", "is encrypted to the key"),
        (gpg.encrypt("us", Some("us"), &archive), "InputUnreadable", "is signed by the key"),
        (
            gpg.run("-e --no-literal -r us", &altered(&gpg.run("-s -z0 -u bank", &archive))),
            "InputUnreadable",
            "bad signature",
        ),
        ((0..8).fold(archive.clone(), |inner, _| sealed(&inner)), "LimitExceeded", "more than 8 layers"),
    ];
    for (content, reason, message) in cases {
        fixture.write("in/f", &content);
        let outcome = fixture.run().failed(reason).says(message).counts("0/0/0/0");
        assert!(!outcome.stdout.contains(MARK) && !outcome.stderr.contains(MARK));
        assert!(rows(&fixture) == "0|0|0" && fs::read(fixture.path("in/f")).unwrap() == content);
    }
    fixture.write("in/f", &good);
    let fit = gpg.public_key("bank");
    gpg.revoke("bank");
    fixture.write("secrets/pgp/theirs", gpg.public_key("bank"));
    fixture.run().failed("KeyUnusable").says(&format!("{}, which is revoked", gpg.ids("bank")[0])).counts("0/0/0/0");
    fixture.write("secrets/pgp/theirs", fit);
    fixture.run().completed("2000/2000/0/0");
    assert!(rows(&fixture) == "2000|2000|2001000" && fs::read(fixture.path("done/f")).unwrap() == good);
}

#[test]
fn skips_name_their_entry_and_a_move_takes_an_archive_only_as_it_was_read() {
    let (fixture, _gpg) = partners();
    let reader = "path: in/*, entries: '$(params.day)*'";
    let step = load(reader, "chunkSize: 1, partition: {count: 2}, skip: {errors: [data, parse], limit: 1}");
    let steps = format!("steps: [{step}, {{name: archive, move: {{from: in/*, to: done/}}}}]");
    fixture.job(&format!("parameters: [{{name: day, value: '[1]'}}]\n{steps}"));
    fixture.write("in/a.zip", zip(&[("[1]a", &csv([1, 2])), ("[1]b", "id,note\nx,y\n3,z\n"), ("1", &csv([100]))]));
    for (name, id) in [("in/b.zip", 4), ("in/c.zip", 5)] {
        fixture.write(name, zip(&[("[1]", &csv([id]))]));
    }
    fixture.run_and_kill_after(2);
    let runner = fixture.start("before-task=1*return(freeze)");
    wait_for("the load to end", || runner.is_frozen());
    fixture.write("in/b.zip", zip(&[("[1]", &csv([4])), ("[1] more", &csv([6]))]));
    fixture.write("in/c.zip", zip(&[("[1] renamed", &csv([5]))]));
    runner.signal(Signal::CONT);
    runner.wait().completed("6/5/0/1");
    assert_eq!(rows(&fixture), "5|5|15");
    assert_eq!([files_in(&fixture.path("in")), files_in(&fixture.path("done"))].concat(), ["b.zip", "a.zip", "c.zip"]);
    assert_eq!(fixture.skips()[0]["file"], "in/a.zip/[1]b");
    fixture.run().exits(2).says("in/b.zip has changed since");
}

#[test]
fn no_plain_text_lies_on_a_disk_and_memory_does_not_grow_with_the_file() {
    let (fixture, gpg) = partners();
    let wide = format!("{MARK}_").repeat(7000);
    let text = (0..20).fold("id,note\n".to_owned(), |text, id| text + &format!("{id},{wide}\n"));
    fixture.write("in.pgp", gpg.encrypt("us", Some("bank"), zip(&[("a.csv", &text)])));
    let file = "{file: {path: out/f.csv.pgp, delimited: {}, encrypt: {to: {secretKeyRef: {name: pgp, key: theirs}}}}}";
    let step =
        load(&format!("path: in.pgp, {DECRYPT}"), "chunkSize: 1").replace("writers: [", &format!("writers: [{file}, "));
    fixture.job(&format!("steps: [{step}]"));
    fs::create_dir(fixture.path("tmp")).unwrap();
    let frozen_in_the_load = || {
        let mut command = fixture.run_command(&[]);
        command.env("TMPDIR", fixture.path("tmp")).env("FAILPOINTS", "after-commit=2*off->1*return(freeze)");
        let runner = Process::start(&mut command);
        wait_for("the third commit", || runner.is_frozen());
        runner
    };
    let runner = frozen_in_the_load();
    let open_files = fs::read_dir(format!("/proc/{}/fd", runner.id())).unwrap().map(|entry| entry.unwrap().path());
    let is_temporary = |file: &std::path::PathBuf| file.read_link().unwrap().starts_with(fixture.path("tmp"));
    let temporary: Vec<_> = open_files.filter(is_temporary).map(|file| fs::read(file).unwrap()).collect();
    assert!(temporary.len() == 1 && temporary[0].len() > text.len() && !has(&temporary[0], MARK));
    assert!(files_in(&fixture.path("tmp")).is_empty());
    for name in files_in(&fixture.path("")) {
        assert!(!has(&fs::read(fixture.path(&name)).unwrap(), MARK), "{name}");
    }
    runner.signal(Signal::CONT);
    let outcome = runner.wait().exits(0);
    let key = fixture.read("secrets/pgp/ours");
    for secret in [MARK, key.lines().nth(3).unwrap()] {
        assert!(!outcome.stdout.contains(secret) && !outcome.stderr.contains(secret));
    }
    assert!(gpg.decrypt(&fs::read(fixture.path("out/f.csv.pgp")).unwrap(), None) == text.as_bytes());

    // The archive is larger than the budget, and has been unpacked to its end before the first commit.
    fixture.write("a.csv", csv(1..=5));
    shell(&fixture, &gpg, "truncate -s 100M padding; zip -q0 large.zip a.csv padding; tar -cf large.tar large.zip");
    fixture.named_job("large", &format!("steps: [{}]", load("path: large.tar", "chunkSize: 1")));
    let runner = frozen_in_the_load();
    assert!(runner.peak_memory() < 64 << 20, "{}", runner.peak_memory());
    drop(runner);

    let mut command = fixture.run_command(&[]);
    Process::start(command.env("TMPDIR", fixture.path("none"))).wait().failed("OutputFailed").says("set TMPDIR");
}

#[test]
fn a_message_on_an_sftp_server_is_fetched_once_and_a_cut_connection_is_no_damage() {
    let ((fixture, gpg), server) = (partners(), SftpServer::openssh());
    let (proxy, message) = (Proxy::counting(server.port), gpg.run("-se -z0 -r us -u bank", csv(1..=20_000).as_bytes()));
    server.give_secrets_to(&fixture);
    server.write("f.pgp", &message);
    let step = load(&format!("path: 'sftp://bank/~/f.pgp', {DECRYPT}"), "retry: {backoff: {initial: 10ms}}");
    let spec = format!("connections: [{}]\nsteps: [{step}]", server.connection_through("bank", proxy.port()));
    fixture.job(&spec);
    fixture.run().completed("20000/20000/0/0");
    assert!(proxy.take_bytes() < message.len() as u64 * 3 / 2);
    fixture.named_job("cut", &spec);
    proxy.cut_after_bytes(message.len() as u64 / 2);
    fixture.run().completed("20000/20000/0/0");
    assert!(proxy.has_cut() && rows(&fixture) == "40000|20000|400020000");
}

#[test]
fn an_encrypted_archive_in_an_object_store_resumes_in_the_middle_of_an_entry() {
    let ((fixture, gpg), store) = (partners(), Store::start());
    store.put("inbox/f", gpg.encrypt("us", Some("bank"), zip(&[("a", &csv(1..=3)), ("b", &csv(4..=9))])));
    fixture.job(&format!("steps: [{}]", load(&format!("path: 's3://inbox/*', {DECRYPT}"), "chunkSize: 2")));
    let run = |failpoints: &str| {
        let mut command = fixture.run_command(&[]);
        command.env_clear().env("TRANCHE_REPOSITORY", fixture.postgres.url()).env("FAILPOINTS", failpoints);
        command.envs([("AWS_ACCESS_KEY_ID", Store::KEY), ("AWS_SECRET_ACCESS_KEY", Store::SECRET)]);
        command.env("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", store.port)).env("AWS_ALLOW_HTTP", "true");
        Process::start(&mut command).wait()
    };
    assert_eq!((run("after-commit=2*off->return(kill)").code, rows(&fixture).as_str()), (None, "6|6|21"));
    run("").completed("9/9/0/0");
    assert_eq!(rows(&fixture), "9|9|45");
}

#[test]
fn init_reads_the_entries_of_an_archive() {
    let (fixture, gpg) = partners();
    fixture.write("day.zip", zip(&[("a.jsonl", "{\"id\": 1}\n"), ("b.jsonl", "{\"id\": 2}\n"), ("README", "Hello")]));
    fixture.tranche(&["init", "day.zip", "--entries", "*.jsonl", "-o", "job.yaml"]).exits(0).says("from 2 records");
    fixture.run().exits(0);
    assert_eq!(fixture.sql("table day"), ["1", "2"]);
    fixture.write("secret.csv.pgp", gpg.encrypt("us", None, csv([1])));
    fixture.tranche(&["init", "secret.csv.pgp"]).exits(2).says("run this on a decrypted sample");
}

#[test]
fn settings_that_cannot_work_are_refused_before_anything_is_read() {
    let (fixture, _gpg) = partners();
    fixture.write("in.csv", csv([1]));
    let key = "{secretKeyRef: {name: pgp, key: theirs}}";
    let cases = [
        (format!("decrypt: {{signedBy: {key}}}"), "path: f".to_owned(), "needs `key`"),
        (String::new(), format!("path: f, encrypt: {{signWith: {key}}}"), "`to`"),
        (String::new(), format!("path: f, encrypt: {{to: {key}, passphrase: {key}}}"), "passphrase needs signWith"),
        (String::new(), "path: f.csv.gpg".to_owned(), "has no `encrypt`"),
    ];
    for (reader, writer, message) in cases {
        let step = load(&format!("path: in.csv, {reader}"), "");
        let step = step.replace("writers: [", &format!("writers: [{{file: {{delimited: {{}}, {writer}}}}}, "));
        fixture.job(&format!("steps: [{step}]"));
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(message);
    }
}
