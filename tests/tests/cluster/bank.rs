//! The examples that exchange files with a bank, against OpenSSH's server and GnuPG.

use std::fs;

use serde_json::json;
use tranche_tests::{
    BankInbox, bank_files, checkout,
    cluster::{RelayedSftp, Space, eventually, kubectl},
};

use crate::{assert_says, inbox::watchers};

fn start(space: &Space) -> (RelayedSftp, BankInbox) {
    let bank = BankInbox::default();
    let keys = bank.keys().into_iter().map(|(name, key)| (name.to_owned(), json!(String::from_utf8(key).unwrap())));
    let keys: serde_json::Map<_, _> = keys.collect();
    space.apply(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pgp"}, "stringData": keys}));
    (RelayedSftp::start(space), bank)
}

fn apply(space: &Space, manifest: &str) {
    kubectl(&["-n", &space.name, "apply", "-f", "-"], manifest).exits(0);
}

#[test]
fn bank_inbox_loads_each_file_once_across_an_outage_of_the_server() {
    let space = Space::new();
    let (sftp, bank) = start(&space);
    let first = bank.message(&BankInbox::payments(), "acme", Some("bank"));
    let wait_for_files = |expected: &[&str]| {
        let expected: Vec<_> = expected.iter().map(|name| format!("outgoing/{name}.zip.pgp")).collect();
        eventually("the files to be moved", || sftp.server.files(), |files| *files == expected);
    };
    sftp.server.write("outgoing/monday.zip.pgp", &first);
    sftp.server.write("outgoing/cut.zip.pgp", &first[..first.len() - 20]);
    apply(&space, &BankInbox::manifest(&sftp.connection("bank")));
    wait_for_files(&["done/monday", "rejected/cut"]);
    let volumes = watchers(&space, "bank-inbox")[0]["spec"]["volumes"].to_string();
    assert!(volumes.contains("sftp/key") && !volumes.contains("pgp"), "the watcher has only its own Secret: {volumes}");

    sftp.relay.set_reachable(false);
    let status = space.wait("bank-inbox", json!({"phase": "Failed", "reason": "InboxFailed"}));
    assert_says(&status, &["connection bank", "no file is missed"]);
    let second = "reference,account,amount,booked\nINV-2,X,5.00,2027-01-05\nTOTAL,5.00\n";
    sftp.server.write("outgoing/tuesday.zip.pgp", bank.message(second, "acme", Some("bank")));
    sftp.relay.set_reachable(true);
    wait_for_files(&["done/monday", "done/tuesday", "rejected/cut"]);
    space.wait("bank-inbox", json!({"phase": "Completed", "conditions": [{"type": "Ready", "status": "True"}]}));
    let loaded =
        ["monday.zip.pgp|3|1299.80", "tuesday.zip.pgp|1|5.00"].map(|row| format!("sftp://bank/~/outgoing/{row}"));
    assert_eq!(space.sql(BankInbox::LOADED), loaded);
}

#[test]
fn bank_payments_delivers_files_whose_control_totals_hold() {
    let space = Space::new();
    let (sftp, bank) = start(&space);
    for script in ["schema.sql", "rows.sql"] {
        space.sql(&fs::read_to_string(checkout().join("examples/bank-payments").join(script)).unwrap());
    }
    apply(&space, &bank_files::example_job(&sftp.connection("bank")));
    let spec = json!({"job": "bank-payments", "parameters": {"day": "2027-01-04"}});
    space.apply(&json!({"apiVersion": "tranche.dev/v1alpha1", "kind": "JobInstance", "metadata": {"name": "monday"}, "spec": spec}));
    space.wait_on("jobinstances", "monday", json!({"phase": "Completed"}));
    let rows_of = |path: &String| {
        let text = bank.gpg.decrypt(&fs::read(sftp.server.path(path)).unwrap(), Some("acme"));
        bank_files::rows_of(path, &String::from_utf8(text).unwrap())
    };
    let (files, sent) = (sftp.server.files(), space.sql(bank_files::SENT));
    assert!(files.len() == 4 && !sent.is_empty(), "{files:?}");
    assert_eq!(files.iter().flat_map(rows_of).collect::<Vec<_>>(), sent);
}
