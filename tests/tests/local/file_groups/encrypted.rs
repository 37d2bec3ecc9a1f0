//! Encrypted files for each key: `examples/bank-payments` against OpenSSH and GnuPG, and a restart.

use std::fs;

use tranche_tests::{
    Fixture, Gpg, Process, SftpServer,
    bank_files::{self, SENT},
    checkout, files_in,
};

fn example(name: &str) -> String {
    fs::read_to_string(checkout().join("examples/bank-payments").join(name)).unwrap()
}

#[test]
fn each_bank_gets_each_payment_once_with_the_right_control_totals() {
    let (fixture, server, gpg) = (Fixture::new(), SftpServer::openssh(), Gpg::with_keys(&["bank", "acme"]));
    fixture.sql(&(example("schema.sql") + &example("rows.sql")));
    fixture.write("job.yaml", bank_files::example_job(&server.connection("bank")));
    server.give_secrets_to(&fixture);
    fixture.write("secrets/pgp/theirs", gpg.public_key("bank"));
    fixture.write("secrets/pgp/ours", gpg.private_key("acme", ""));
    fs::create_dir(server.path("incoming")).unwrap();
    // The bank takes away whatever it sees.
    let mut received = Vec::new();
    let mut collect = || {
        let mut names = server.files();
        names.retain(|name| !name.contains("/."));
        for name in &names {
            let plain = gpg.decrypt(&fs::read(server.path(name)).unwrap(), Some("acme"));
            received.extend(bank_files::rows_of(name, str::from_utf8(&plain).unwrap()));
            fs::remove_file(server.path(name)).unwrap();
        }
        names
    };
    // Each execution has a new temporary folder, as a new pod has.
    let run = |day: &str, failpoints: &str| {
        let temporary = tempfile::tempdir().unwrap();
        let mut command = fixture.run_command(&["-p", &format!("day={day}")]);
        Process::start(command.env("FAILPOINTS", failpoints).env("TMPDIR", temporary.path())).wait()
    };

    assert_eq!(run("2027-01-04", "after-delivery=return(kill)").code, None);
    assert_eq!(collect(), ["incoming/north-2027-01-04.ach.pgp"]);
    fixture.sql(
        "insert into payments values (12, 'north', 1, 'ach', false, 'Late', '111111118', '7', 5, null, '2027-01-04')",
    );
    // The step starts over, and must know the delivered file though its chunks now end elsewhere.
    fixture.write("job.yaml", fixture.read("job.yaml").replace("name: send\n", "name: send\n      chunkSize: 3\n"));
    run("2027-01-04", "").completed("10/10/0/0");
    let rest = ["north-2027-01-04.xml.pgp", "south-2027-01-04.ach.pgp", "south-2027-01-04.xml.pgp"];
    assert_eq!(collect(), rest.map(|name| format!("incoming/{name}")));
    run("2027-01-05", "").completed("2/2/0/0");
    assert_eq!(collect(), ["incoming/north-2027-01-05.ach.pgp", "incoming/south-2027-01-05.ach.pgp"]);
    assert_eq!(server.files(), [""; 0]);

    let mut sent = fixture.sql(SENT);
    sent.sort();
    received.sort();
    assert_eq!((received.len(), received), (12, sent));
}

#[test]
fn an_encrypted_file_goes_on_from_its_checkpoint_with_no_plain_text_on_the_disk() {
    let (fixture, gpg) =
        (super::payments("A,secret,1\nB,secret,2\nA,secret,4\nA,other,8\n"), Gpg::with_keys(&["bank"]));
    fixture.write("secrets/pgp/theirs", gpg.public_key("bank"));
    let settings = "path: out/$(item.bank).pgp, encrypt: {to: {secretKeyRef: {name: pgp, key: theirs}}},
        delimited: {header: false}, fields: [{name: amount}],
        groups: [{by: item.company, headerFields: [{name: company}, {value: totals.amount}]}]";
    super::write_job(&fixture, "job", settings, "");
    fixture.run_and_kill_after(1);
    let [spool] = &files_in(&fixture.path("out"))[..] else { panic!("there is one hidden file") };
    let spooled = fs::read(fixture.path("out").join(spool)).unwrap();
    assert!(!spooled.is_empty() && !String::from_utf8_lossy(&spooled).contains("secret"));
    fixture.run().completed("4/4/0/0");
    assert_eq!(gpg.decrypt(&fs::read(fixture.path("out/A.pgp")).unwrap(), None), b"secret,5\n1\n4\nother,8\n8\n");
}

#[test]
fn a_higher_run_of_the_example_does_not_complete_over_claimed_payments() {
    let (fixture, server) = (Fixture::new(), SftpServer::openssh());
    fixture.sql(&(example("schema.sql") + &example("rows.sql")));
    fixture.write("job.yaml", bank_files::example_job(&server.connection("bank")));
    server.give_secrets_to(&fixture);
    fixture.run_with(&["-p", "day=2027-01-04"]).exits(1);
    fixture.run_with(&["-p", "day=2027-01-04", "--again"]).exits(3).says("has claimed payments");
}
