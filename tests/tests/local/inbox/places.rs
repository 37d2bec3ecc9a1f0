//! Inboxes on SFTP servers and in an object store.

use tranche_tests::{BankInbox, Fixture, SftpServer, Store, faults::Proxy};

use super::*;

/// A good file, a bad one, a copy, and then the good one again and one with its name.
fn every_kind_of_file(inbox: &Inbox) {
    [("a.csv", 1), ("b.csv", -2), ("c.csv", 1)].iter().for_each(|(name, id)| inbox.send(name, &[*id]));
    inbox.run().exits(1);
    inbox.abandon("c.csv").exits(0);
    for id in [1, 30] {
        inbox.send("a.csv", &[id]);
        inbox.run().exits(0);
    }
    assert_eq!((inbox.ids(), inbox.files("done").len(), inbox.files("in").len()), (vec![1, 30], 3, 0));
    assert_eq!(inbox.files("rejected"), ["b.csv", "c.csv"]);
}

#[test]
fn a_run_over_sftp_logs_in_once() {
    let inbox = Inbox::on_sftp(SftpServer::openssh());
    every_kind_of_file(&inbox);
    assert_eq!(inbox.server.unwrap().logins(), 3);
}

#[test]
fn a_server_that_forbids_renames_has_its_files_fetched_and_removed() {
    every_kind_of_file(&Inbox::on_sftp(SftpServer::asyncssh(&["--no-rename"])).with_local_archive());
}

#[test]
fn a_file_that_is_replaced_without_a_trace_in_its_size_or_time_is_not_archived_unloaded() {
    let inbox = Inbox::on_sftp(SftpServer::openssh());
    let send = |id| {
        inbox.send("a.csv", &[id]);
        std::fs::File::open(inbox.path("in/a.csv")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    send(1);
    let run = frozen_at(&inbox, "before-archive");
    send(2);
    resume(run).exits(0);
    inbox.run().exits(0);
    assert_eq!((inbox.ids(), inbox.read("done/a.csv")), (vec![1, 2], Inbox::csv(&[2])));
}

#[test]
fn a_server_that_cannot_be_reached_fails_a_run_and_rejects_nothing_and_a_watch_outlasts_that() {
    let mut inbox = Inbox::on_sftp(SftpServer::openssh());
    let (server, closed) = (inbox.server.as_ref().unwrap(), tranche_tests::free_port());
    let (port, proxy) = (server.port, Proxy::start(closed));
    inbox.spec["connections"][0] = server.connection_through("bank", proxy.port());
    inbox.send("a.csv", &[1]);
    inbox.run().exits(1).says("The inbox has a problem");
    let log = std::fs::File::create(inbox.fixture.path("log")).unwrap();
    let mut watch = Process::start_logging(&mut inbox.command(&["--watch"]), log);
    wait_for("the watch to say so", || inbox.fixture.read("log").contains("sftp://bank"));
    proxy.redirect(port);
    assert!(watch.next_line().contains("Completed"));
    wait_for("the file to be moved", || inbox.files("done") == ["a.csv"]);
}

#[test]
fn an_inbox_in_an_object_store_survives_kills_during_its_moves() {
    let (store, inbox) =
        (Store::start(), Inbox::on_disk().with("path", "s3://inbox/in/*.csv").with("readySuffix", ".ok"));
    let inbox = inbox.with("done", "s3://outbox/done/");
    let send = |name: &str, id| {
        store.put(&format!("inbox/in/{name}"), Inbox::csv(&[id]));
        store.put(&format!("inbox/in/{name}.ok"), "ok");
    };
    let run = |failpoints: &str| {
        let mut command = inbox.command(&[]);
        store.give_to(&mut command, store.port);
        Process::start(command.env("FAILPOINTS", failpoints)).wait()
    };
    send("a.csv", 1);
    send("bad.csv", -2);
    store.put("outbox/keep", "The key may not create a bucket.");
    for failpoint in ["after-arrival", "after-copy", "before-unlink", "before-marker", "after-archive"] {
        assert_eq!(run(&format!("{failpoint}=return(kill)")).code, None, "{failpoint}");
    }
    run("").exits(0);
    for (id, counters) in [(1, "0/0/0/0"), (3, "1/1/0/0")] {
        send("a.csv", id);
        run("").completed(counters);
    }
    assert_eq!((inbox.ids(), store.outbox("done").len()), (vec![1, 3], 6));
    assert_eq!(inbox.files("rejected"), ["bad.csv", "bad.csv.ok"]);
    assert!(["a.csv", "a.csv.ok", "bad.csv"].iter().all(|name| store.get(&format!("inbox/in/{name}")).is_none()));
}

#[test]
fn the_bank_example_loads_signed_files_rejects_bad_ones_and_keeps_those_that_it_lacks_a_key_for() {
    let (fixture, server, bank) = (Fixture::new(), SftpServer::openssh(), BankInbox::default());
    fixture.write("job.yaml", BankInbox::manifest(&server.connection("bank")));
    server.give_secrets_to(&fixture);
    bank.keys().iter().for_each(|(name, key)| fixture.write(&format!("secrets/pgp/{name}"), key));
    let (good, bad) = (BankInbox::payments(), BankInbox::payments() + "INV-9,X,much,2027-01-04\n");
    let whole = bank.message(&good, "acme", Some("bank"));
    let files = [
        ("good", whole.clone()),
        ("bad-record", bank.message(&bad, "acme", Some("bank"))),
        ("wrong-total", bank.message(&good.replace("TOTAL,1299.80", "TOTAL,1299.90"), "acme", Some("bank"))),
        ("cut-off", whole[..whole.len() - 20].to_vec()),
        ("unsigned", bank.message(&good, "acme", None)),
        ("new-key", bank.message(&good, "bank", Some("bank"))),
        ("new-signer", bank.message(&good, "acme", Some("acme"))),
    ];
    files.iter().for_each(|(name, bytes)| server.write(&format!("outgoing/{name}.zip.pgp"), bytes));
    fixture.run_with(&["--secrets", "secrets"]).exits(1).counts("4/3/1/0").says("1 completed, 2 failed, 4 rejected");
    let places = [
        "done/good",
        "new-key",
        "new-signer",
        "rejected/bad-record",
        "rejected/cut-off",
        "rejected/unsigned",
        "rejected/wrong-total",
    ];
    assert_eq!(server.files(), places.map(|place| format!("outgoing/{place}.zip.pgp")));
    assert_eq!(fixture.sql(BankInbox::LOADED), ["sftp://bank/~/outgoing/good.zip.pgp|3|1299.80"]);
}
