//! File writers.

use tranche_tests::faults::Proxy;

use super::*;

fn copy_to(path: &str, more: &str) -> String {
    let writer = format!("{{file: {{path: '{path}', delimited: {{}}, {more}}}}}");
    format!("{{name: send, reader: {{file: {{path: a.csv, delimited: {{}}}}}}, writers: [{writer}]}}")
}

#[test]
fn a_file_appears_whole_in_a_new_folder_and_replaces_another_only_if_asked() {
    for server in [SftpServer::openssh(), SftpServer::asyncssh(&["--replacing-rename"])] {
        let (fixture, proxy) = (fixture_for(&server), Proxy::counting(server.port));
        let connection = server.connection_through("bank", proxy.port());
        fixture.write("a.csv", items(1..=10_000));
        fixture.job(&job(&connection, &copy_to("sftp://bank/~/to/bank/a.csv", "")));
        proxy.cut_after_bytes(500_000);
        fixture.run().completed("10000/10000/0/0");
        assert!(proxy.has_cut() && server.read("to/bank/a.csv") == items(1..=10_000));

        fixture.write("a.csv", items(1..=2));
        fixture.named_job("second", &job(&connection, &copy_to("sftp://bank/~/to/bank/a.csv", "")));
        fixture.run().failed("OutputFailed").says("exists already");
        assert!(server.read("to/bank/a.csv") == items(1..=10_000));
        fixture.named_job("third", &job(&connection, &copy_to("sftp://bank/~/to/bank/a.csv", "overwrite: true")));
        fixture.run().exits(0);
        assert_eq!(server.read("to/bank/a.csv"), items(1..=2));
        assert_eq!(server.files(), ["to/bank/a.csv"]);
    }
}

#[test]
fn the_remedy_for_a_server_that_forbids_renames_works() {
    let server = SftpServer::asyncssh(&["--no-rename"]);
    let (fixture, mut connection) = (fixture_for(&server), server.connection("bank"));
    fixture.write("a.csv", items(1..=3));
    fixture.job(&job(&connection, &copy_to("sftp://bank/a.csv", "")));
    fixture.run().failed("OutputFailed").says("`rename: false`");
    connection["sftp"]["rename"] = false.into();
    fixture.job(&job(&connection, &copy_to("sftp://bank/a.csv", "")));
    fixture.run().completed("3/3/0/0");
    assert_eq!(server.read("a.csv"), items(1..=3));
    assert_eq!(server.files(), ["a.csv"]);
}
