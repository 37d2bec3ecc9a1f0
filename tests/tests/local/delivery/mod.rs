//! Each outgoing file reaches a partner who collects at once, and reaches them once.

mod partner;

use fastrand::Rng;
use partner::{Exchange, Mailbox};
use rustix::process::Signal;
use serde_json::json;
use tranche_tests::{SftpServer, Store, faults::Proxy, wait_for};

const INPUT: &str = "id\n1\n2\n3\n4\n5\n";
const OUTPUT: &str = "id\n1\n2\n3\n4\n5\nend 5\n";
const FILES: [&str; 2] = ["a.csv", "b.csv.zst"];
/// A job of two files passes each at least twice.
const FAILPOINTS: [&str; 11] = [
    "before-sync",
    "after-sync",
    "before-commit",
    "after-commit",
    "before-finish",
    "before-upload",
    "after-upload",
    "before-rename",
    "after-rename",
    "after-delivery",
    "after-finish",
];

fn exchange(mailbox: Mailbox) -> Exchange {
    let exchange = Exchange::new(mailbox);
    exchange.fixture.write("in.csv", INPUT);
    exchange
}

/// Runs the job to its end, and answers each question as the partner would. Returns how many there were.
fn finish(exchange: &Exchange) -> usize {
    for questions in 0..5 {
        let outcome = exchange.run();
        if outcome.code == Some(0) {
            outcome.completed("5/5/0/0");
            return questions;
        }
        let summary = outcome.failed("DeliveryUncertain").json();
        exchange.collect();
        let is_meant = |file: &str| summary["message"].as_str().unwrap().contains(file);
        let has_arrived = exchange.collected.borrow().iter().any(|(file, _)| is_meant(file));
        exchange.answer(&summary, if has_arrived { "Arrived" } else { "SendAgain" });
    }
    panic!("the answers do not end the job")
}

/// `in_doubt` are the failpoints after which only the partner can know.
fn survives_kills(exchange: &Exchange, in_doubt: &[&str]) {
    for (index, (point, passes)) in FAILPOINTS.iter().flat_map(|point| [(point, 0), (point, 1)]).enumerate() {
        exchange.job(&format!("once-{index}"), &FILES);
        exchange.kill_at(&format!("{point}={passes}*off->"));
        exchange.collect();
        if passes == 1 {
            exchange.lose_pod();
        }
        assert_eq!(finish(exchange), usize::from(in_doubt.contains(point)), "{point} {passes}");
        exchange.assert_delivered(&FILES, OUTPUT);
    }
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        exchange.job(&format!("often-{seed}"), &FILES);
        for _ in 0..4 {
            let point = random.choice(FAILPOINTS).unwrap();
            exchange.start(&format!("{point}={}*off->return(kill)", random.u8(..2))).wait();
            exchange.spec.borrow_mut()["steps"][0]["chunkSize"] = json!(random.u8(1..4));
            if random.bool() {
                exchange.collect();
            }
            if random.bool() {
                exchange.lose_pod();
            }
        }
        finish(exchange);
        exchange.assert_delivered(&FILES, OUTPUT);
    }
}

#[test]
fn files_on_a_disk_are_delivered_once_under_kills() {
    survives_kills(&exchange(Mailbox::Disk), &["after-rename"]);
}

#[test]
fn objects_are_delivered_once_under_kills() {
    survives_kills(&exchange(Mailbox::Bucket(Store::start())), &["before-rename", "after-rename"]);
}

#[test]
fn files_are_delivered_once_over_sftp_under_kills() {
    let server = SftpServer::openssh();
    let connection = server.connection("bank");
    survives_kills(&exchange(Mailbox::Sftp(server, connection)), &["after-rename"]);
}

#[test]
fn a_server_that_forbids_renames_gets_each_file_once_under_kills() {
    let server = SftpServer::asyncssh(&["--no-rename"]);
    let connection = server.connection("bank");
    let mut exchange = exchange(Mailbox::Sftp(server, connection));
    exchange.job("refused", &FILES);
    exchange.run().failed("OutputFailed").says("rename: false");
    exchange.spec.borrow_mut()["connections"][0]["sftp"]["rename"] = json!(false);
    exchange.run().completed("5/5/0/0");
    exchange.assert_delivered(&FILES, OUTPUT);
    if let Mailbox::Sftp(_, connection) = &mut exchange.mailbox {
        connection["sftp"]["rename"] = json!(false);
    }
    survives_kills(&exchange, &["after-upload", "before-rename", "after-rename"]);
}

#[test]
fn a_connection_that_is_cut_anywhere_delivers_each_file_once() {
    let server = SftpServer::openssh();
    let proxy = Proxy::counting(server.port);
    let connection = server.connection_through("bank", proxy.port());
    let exchange = exchange(Mailbox::Sftp(server, connection));
    exchange.job("whole", &FILES);
    exchange.run().completed("5/5/0/0");
    let length = proxy.take_bytes();
    // The first half is the login.
    for (index, bytes) in (length / 2..length - 500).step_by(length as usize / 50).enumerate() {
        exchange.job(&format!("cut-{index}"), &FILES);
        proxy.cut_after_bytes(bytes);
        let runner = exchange.start("");
        wait_for("the runner to end", || {
            exchange.collect();
            runner.has_ended()
        });
        assert!(proxy.has_cut(), "{bytes} of {length}");
        let summary = runner.wait().json();
        assert!(summary["phase"] == "Completed" || summary["reason"] == "DeliveryUncertain", "{summary}");
        finish(&exchange);
        exchange.assert_delivered(&FILES, OUTPUT);
    }
}

#[test]
fn an_answer_that_stays_in_the_manifest_sends_nothing_twice() {
    let exchange = exchange(Mailbox::Disk);
    exchange.job("job", &["a.csv"]);
    for _ in 0..2 {
        exchange.kill_at("after-rename=");
        exchange.collect();
        exchange.collected.take();
        let summary = exchange.run().failed("DeliveryUncertain").says("outbox/job/a.csv").json();
        assert_eq!(exchange.run().failed("DeliveryUncertain").json()["message"], summary["message"]);
        exchange.answer(&summary, "SendAgain");
    }
    exchange.run().completed("5/5/0/0");
    exchange.assert_delivered(&["a.csv"], OUTPUT);
}

#[test]
fn a_runner_that_wakes_after_its_successor_delivers_nothing() {
    let exchange = exchange(Mailbox::Disk);
    for point in ["before-upload", "after-upload", "before-rename"] {
        exchange.job(point, &["a.csv"]);
        let stale = exchange.start(&format!("{point}=1*return(freeze)"));
        wait_for("the runner to freeze", || stale.is_frozen());
        exchange.run().completed("5/5/0/0");
        exchange.collect();
        stale.signal(Signal::CONT);
        assert_ne!(stale.wait().code, Some(0));
        exchange.assert_delivered(&["a.csv"], OUTPUT);
    }
}

#[test]
fn an_object_store_takes_large_files_and_refuses_what_could_do_harm() {
    let exchange = exchange(Mailbox::Bucket(Store::start()));
    exchange.job("changed-late", &FILES);
    exchange.kill_at("after-delivery=");
    exchange.lose_pod();
    exchange.fixture.write("in.csv", "id\n1\n");
    exchange.run().failed("TargetChanged").says("has other records for them now");
    exchange.fixture.write("in.csv", INPUT);
    exchange.run().completed("5/5/0/0");
    exchange.assert_delivered(&FILES, OUTPUT);

    exchange.job("changed-early", &FILES);
    exchange.kill_at("after-upload=");
    exchange.lose_pod();
    exchange.fixture.write("in.csv", "id\n1\n");
    exchange.run().completed("1/1/0/0");
    exchange.assert_delivered(&FILES, "id\n1\nend 1\n");

    exchange.job("taken", &["a.csv"]);
    exchange.put("a.csv", "another's");
    exchange.run().failed("OutputFailed").counts("0/0/0/0").says("overwrite: true");
    exchange.spec.borrow_mut()["steps"][0]["writers"][0]["file"]["overwrite"] = json!(true);
    exchange.run().completed("1/1/0/0");
    exchange.assert_delivered(&["a.csv"], "id\n1\nend 1\n");

    // A refusal is no cause for doubt.
    exchange.job("forbidden", &["a.csv"]);
    exchange.spec.borrow_mut()["steps"][0]["writers"][0]["file"]["path"] = json!("s3://public/a.csv");
    for _ in 0..2 {
        exchange.run().failed("OutputFailed").says("403");
    }
    exchange.lose_pod();

    let large: String = (0..2_000).map(|id| format!("{id:09000}\n")).collect();
    exchange.fixture.write("in.csv", format!("id\n{large}"));
    exchange.job("large", &["a.csv"]);
    exchange.spec.borrow_mut()["steps"][0]["chunkSize"] = json!(500);
    exchange.kill_at("after-rename=");
    exchange.run().completed("2000/2000/0/0");
    exchange.assert_delivered(&["a.csv"], &format!("id\n{large}end 2000\n"));
}

#[test]
fn beside_a_table_a_remote_file_waits_in_the_jobs_folder() {
    let exchange = exchange(Mailbox::Bucket(Store::start()));
    exchange.fixture.sql("create table t (id int)");
    exchange.job("job", &["a.csv"]);
    exchange.spec.borrow_mut()["steps"][0]["writers"].as_array_mut().unwrap().push(json!({"postgres": {"table": "t"}}));
    exchange.kill_at("after-commit=");
    exchange.lose_pod();
    exchange.run().completed("5/5/0/0");
    exchange.assert_delivered(&["a.csv"], OUTPUT);
    assert_eq!(exchange.fixture.sql("select count(*) from t"), ["5"]);
    exchange.fixture.tranche(&["validate", "job.yaml"]).says("first of `pod.volumeMounts`");
}

fn over_sftp() -> Exchange {
    let server = SftpServer::openssh();
    let connection = server.connection("bank");
    exchange(Mailbox::Sftp(server, connection))
}

#[test]
fn a_higher_run_asks_before_it_sends_what_an_unfinished_one_has() {
    let exchange = over_sftp();
    exchange.job("again", &FILES);
    exchange.kill_at("after-delivery=");
    exchange.collect();
    exchange.lose_pod();
    exchange.spec.borrow_mut()["run"] = json!(2);
    exchange.run().failed("DeliveryUncertain").says("another run");
    assert_eq!(finish(&exchange), 1);
    exchange.assert_delivered(&FILES, OUTPUT);
}

#[test]
fn a_step_that_starts_over_does_not_send_its_file_under_a_second_name() {
    let exchange = over_sftp();
    exchange.job("stamp", &["$(params.stamp).csv"]);
    let stamp = |value| json!([{"name": "stamp", "value": value, "identifying": false}]);
    exchange.spec.borrow_mut()["parameters"] = stamp("0900");
    exchange.kill_at("after-rename=");
    exchange.lose_pod();
    exchange.kill_at("after-start-over=");
    exchange.spec.borrow_mut()["parameters"] = stamp("0905");
    exchange.run().failed("TargetChanged").says("another path");
    assert_eq!(exchange.waiting(), ["0900.csv"]);
}

#[test]
fn the_manuals_writer_and_answer_work() {
    let exchange = exchange(Mailbox::Bucket(Store::start()));
    let [writers, answer] = &crate::manual::blocks("docs/writing.md#delivery", "yaml")[..] else { panic!() };
    let writers: String = writers.lines().map(|line| format!("    {line}\n")).collect();
    let answer = answer.strip_prefix("spec:\n  ").unwrap();
    let reader = "reader: {file: {path: in.csv, delimited: {}}}";
    exchange.fixture.job(&format!(
        "{answer}parameters: [{{name: day, value: d1}}]\nsteps:\n  - name: send\n    {reader}\n{writers}"
    ));
    let (Mailbox::Bucket(store), mut command) = (&exchange.mailbox, exchange.fixture.run_command(&[])) else {
        panic!()
    };
    store.give_to(&mut command, store.port);
    tranche_tests::Process::start(&mut command).wait().completed("5/5/0/0");
}
