//! Readers and `wait`.

use std::{ffi::OsStr, fs, io::Write, os::unix::ffi::OsStrExt};

use rustix::process::Signal;
use tranche_tests::{faults::Proxy, free_port, wait_for};

use super::*;

#[test]
fn many_files_with_any_names_are_read_in_one_session() {
    for server in [SftpServer::openssh(), SftpServer::asyncssh(&["--short-reads"])] {
        let fixture = fixture_for(&server);
        for id in 1..=120 {
            server.write(&format!("in/{}/{id}.csv", id % 2), items(id..=id));
        }
        server.write("in/a [1]*.csv", items(121..=5_000));
        server.write("in/$(x).csv", items(5_001..=5_001));
        fs::write(server.path("in").join(OsStr::from_bytes(b"m\xe4rz.csv")), items(5_002..=5_002)).unwrap();
        server.write("in/.upload.csv", "half");
        server.write("in/notes.txt", "other");
        backdate(&server.path("in/a [1]*.csv"));
        fixture.job(&job(&server.connection("bank"), &load("sftp://bank/~/in/**/*.csv", "")));
        fixture.run().completed("5002/5002/0/0");
        assert_loaded(&fixture, 5_002);
        assert_eq!(server.logins(), 1);
    }
}

#[test]
fn a_name_from_a_parameter_is_text_and_a_path_may_be_absolute() {
    let server = SftpServer::openssh();
    let fixture = fixture_for(&server);
    server.write("a [1]*.csv", items(1..=1));
    server.write("a 1.csv", "id,note\nnot this one,\n");
    server.write("$(x).csv", items(2..=2));
    fixture.job(&format!(
        "parameters: [{{name: file}}]\n{}",
        job(&server.connection("bank"), &load("$(params.file)", ""))
    ));
    let run = |name| fixture.run_with(&["-p", &format!("file=sftp://bank{}", server.path(name).display())]);
    run("a [1]*.csv").completed("1/1/0/0");
    run("$(x).csv").completed("1/1/0/0");
    assert_loaded(&fixture, 2);
    run("absent.csv").failed("InputMissing").says("there is no file sftp://bank/");
    run("").failed("InputUnreadable").says("is not a regular file");
}

#[test]
fn a_cut_connection_is_made_again_and_the_step_goes_on_at_its_checkpoint() {
    for (server, more) in [
        (SftpServer::openssh_with(&[], "RekeyLimit 500K"), "chunkSize: 2000"),
        (SftpServer::asyncssh(&[]), "chunkSize: 2000"),
        (SftpServer::openssh(), "chunkSize: 2000, partition: {count: 3}"),
    ] {
        let (fixture, proxy, content) = (fixture_for(&server), Proxy::counting(server.port), items(1..=40_000));
        server.write("a.csv", &content);
        backdate(&server.path("a.csv"));
        fixture.job(&job(&server.connection_through("bank", proxy.port()), &load("sftp://bank/~/a.csv", more)));
        // All that a download asks for ahead is in this file, so the cut comes after a few commits only if it is frozen.
        let run = fixture.start("after-commit=3*off->1*return(freeze)");
        wait_for("a few commits", || run.is_frozen());
        proxy.cut_after_bytes(0);
        run.signal(Signal::CONT);
        run.wait().completed("40000/40000/0/0");
        assert_loaded(&fixture, 40_000);
        assert!(proxy.has_cut() && server.logins() == 2, "{more}: {}", server.log());
    }
}

#[test]
fn a_cut_at_any_byte_loses_and_doubles_nothing() {
    let server = SftpServer::openssh();
    let (fixture, proxy) = (fixture_for(&server), Proxy::counting(server.port));
    server.write("a.csv", items(1..=5_000));
    // The first of these are in the key exchange and the login.
    for bytes in [10, 1_500, 2_400, 2_700, 3_000, 3_500, 4_200, 5_000, 200_000, 480_000] {
        fixture.sql("truncate items");
        let step = load("sftp://bank/~/*.csv", "chunkSize: 500, retry: {backoff: {initial: 1ms}}");
        fixture.named_job(&format!("cut-{bytes}"), &job(&server.connection_through("bank", proxy.port()), &step));
        proxy.cut_after_bytes(bytes);
        fixture.run().completed("5000/5000/0/0");
        assert_loaded(&fixture, 5_000);
        assert!(proxy.has_cut());
    }
}

#[test]
fn a_restart_resumes_unless_committed_bytes_have_changed_under_the_same_size_and_time() {
    for more in ["chunkSize: 100", "chunkSize: 100, partition: {count: 3}"] {
        let server = SftpServer::openssh();
        let (fixture, content) = (fixture_for(&server), items(1..=3_000));
        let put = |content: &str| {
            server.write("a.csv", content);
            backdate(&server.path("a.csv"));
        };
        put(&content);
        fixture.job(&job(&server.connection("bank"), &load("sftp://bank/~/a.csv", more)));
        fixture.run_and_kill_after(8);
        assert_ne!(fixture.sql("select count(*) from items"), ["0"]);
        put(&content.replace("xx", "xy"));
        fixture.run().failed("InputChanged");
        put(&content);
        fixture.run().completed("3000/3000/0/0");
        assert_loaded(&fixture, 3_000);
    }
}

#[test]
fn a_file_that_grows_or_is_replaced_under_the_reader_fails_the_step() {
    let server = SftpServer::openssh();
    let (fixture, file) = (fixture_for(&server), server.path("a.csv"));
    let changes: [&dyn Fn(); 3] = [
        &|| File::options().append(true).open(&file).unwrap().write_all(b"0,late\n").unwrap(),
        &|| {
            server.write("new", items(1..=3_000).replace("xx", "xy"));
            fs::rename(server.path("new"), &file).unwrap();
        },
        &|| fs::remove_file(&file).unwrap(),
    ];
    for (index, change) in changes.iter().enumerate() {
        fixture.sql("truncate items");
        server.write("a.csv", items(1..=3_000));
        backdate(&file);
        let step = load("sftp://bank/~/a.csv", "chunkSize: 100");
        fixture.named_job(&format!("change-{index}"), &job(&server.connection("bank"), &step));
        let run = fixture.start("after-commit=2*off->1*return(freeze)");
        wait_for("a few commits", || run.is_frozen());
        change();
        run.signal(Signal::CONT);
        run.wait().failed("InputChanged");
        assert_eq!(fixture.sql("select count(*) < 3000, bool_or(note like '%y%') from items"), ["t|f"]);
    }
}

#[test]
fn wait_sees_that_an_upload_is_still_going_on() {
    let server = SftpServer::openssh();
    let fixture = fixture_for(&server);
    server.write("a.csv", "0");
    let step = "{name: look, wait: {path: sftp://bank/~/*.csv, unchangedFor: 2s, timeout: 3s}}";
    fixture.job(&job(&server.connection("bank"), step));
    let (run, mut file) = (fixture.start(""), File::options().append(true).open(server.path("a.csv")).unwrap());
    wait_for("the wait to give up", || file.write_all(b"0").is_ok() && run.has_ended());
    run.wait().failed("InputMissing").says("to stop changing");
    fixture.run().exits(0);
}

#[test]
fn a_server_that_falls_silent_is_given_up_and_logged_in_to_again() {
    let server = SftpServer::asyncssh(&[]);
    let fixture = fixture_for(&server);
    server.write("a.csv", items(1..=3_000));
    fixture.job(&job(&server.connection("bank"), &load("sftp://bank/a.csv", "chunkSize: 100")));
    let run = fixture.start("after-commit=2*off->1*return(freeze)");
    wait_for("a few commits", || run.is_frozen());
    server.signal(Signal::STOP);
    run.signal(Signal::CONT);
    let retries = || fixture.tranche(&["history", "job", "-o", "json"]).stdout.contains("\"retries\": 1");
    wait_for("the runner to give the session up", retries);
    server.signal(Signal::CONT);
    run.wait().completed("3000/3000/0/0");
    assert_loaded(&fixture, 3_000);
    assert_eq!(server.logins(), 2);
}

#[test]
fn wait_outlasts_an_outage_of_a_server_that_it_has_reached() {
    let server = SftpServer::openssh();
    let (fixture, proxy) = (fixture_for(&server), Proxy::counting(server.port));
    let step = "{name: look, wait: {path: sftp://bank/~/*.csv}, retry: {maxAttempts: 1}}";
    fixture.job(&job(&server.connection_through("bank", proxy.port()), step));
    let run = fixture.start("");
    let says = |text| fixture.tranche(&["history", "job", "-o", "json"]).stdout.contains(text);
    wait_for("the first look", || says("Waiting for sftp://bank"));
    proxy.redirect(free_port());
    proxy.cut_after_bytes(0);
    wait_for("the status to show the outage", || says("which cannot be reached"));
    server.write("a.csv", "");
    proxy.redirect(server.port);
    run.wait().exits(0);
}
