//! A file's name is data.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use tranche_tests::SftpServer;

use super::*;

#[test]
fn any_name_loads_and_is_kept_also_the_second_time() {
    let long = format!("{}.csv", "n".repeat(251));
    let names =
        [&b"a [1]*.csv"[..], b"$(x).csv", b"caf\xe9.csv", b"caf\xe8.csv", b"it's \"a\"\n;--.csv", long.as_bytes()];
    for inbox in [Inbox::on_disk(), Inbox::on_sftp(SftpServer::openssh())] {
        for round in [0, 10] {
            names.iter().zip(1..).for_each(|(name, id)| inbox.send(OsStr::from_bytes(name), &[round + id]));
            inbox.run().completed("6/6/0/0");
        }
        for (name, id) in names.iter().zip(1..) {
            assert_eq!(
                fs::read_to_string(inbox.path("done").join(OsStr::from_bytes(name))).unwrap(),
                Inbox::csv(&[id])
            );
        }
        assert_eq!((fs::read_dir(inbox.path("done")).unwrap().count(), inbox.files("in").len()), (12, 0));
    }
}

#[test]
fn a_match_that_is_no_file_is_reported_and_holds_up_no_other() {
    let inbox = Inbox::on_disk();
    std::os::unix::fs::symlink("nowhere", inbox.path("in/a.csv")).unwrap();
    inbox.send("b.csv", &[1]);
    inbox.run().failed("InputUnreadable").counts("1/1/0/0").says("in/a.csv");
    assert_eq!(inbox.files("done"), ["b.csv"]);
}

#[test]
fn folders_for_done_and_rejected_files_may_lie_inside_the_glob() {
    let inbox = Inbox::on_disk().with("path", "in/**/*.csv").with("rejected", "./in/bad").with("sameContent", "Load");
    let done = inbox.path("in/done").display().to_string();
    let inbox = inbox.with("done", done);
    inbox.send("a.csv", &[1]);
    inbox.send("b.csv", &[-1]);
    inbox.fixture.write("in/deep/a.csv", Inbox::csv(&[2]));
    inbox.run().failed("BadRecord");
    inbox.run().completed("0/0/0/0").says("No new file");
    assert_eq!((inbox.ids(), inbox.files("in/done").len(), inbox.files("in").len()), (vec![1, 2], 2, 3));
    inbox
        .with("path", "in/*.csv")
        .with("done", "in/deep/..")
        .run()
        .failed("InvalidSpec")
        .says("is the folder that files arrive in");
}
