//! Which failures reject a file, and which leave it for a restart.

use super::*;

#[test]
fn a_bad_file_is_rejected_with_its_reason_and_holds_up_no_other() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["steps"][0]["onEmpty"] = json!("Fail");
    let log = json!({"name": "log", "sql": {"query": "select $1::text", "args": ["params.file"]}});
    inbox.spec["steps"].as_array_mut().unwrap().insert(0, log);
    inbox.send("a.csv", &[1, -1]);
    inbox.send("b.csv", &[]);
    inbox.fixture.write("in/c.csv", "id\n\"7\n");
    inbox.send("d.csv", &[2]);
    inbox.run().failed("BadRecord").says("3 rejected");
    let ends =
        ["a.csv 1/1 Abandoned BadRecord", "b.csv 1/1 Abandoned InputEmpty", "c.csv 1/1 Abandoned InputUnreadable"];
    assert_eq!(inbox.executions(), [&ends[..], &["d.csv 1/1 Completed"]].concat());
    assert_eq!(inbox.files("rejected"), ["a.csv", "b.csv", "c.csv"]);
    inbox.run().completed("0/0/0/0");

    inbox.fixture.sql("alter table t drop constraint t_id_check");
    std::fs::rename(inbox.path("rejected/a.csv"), inbox.path("in/a.csv")).unwrap();
    inbox.run().completed("2/2/0/0");
    assert_eq!(inbox.ids(), [-1, 1, 2]);
}

#[test]
fn a_bad_file_is_rejected_under_partitions_and_under_replace() {
    for (pointer, field, value) in
        [("", "partition", json!({"count": 2})), ("/writers/0/postgres", "replace", json!({}))]
    {
        let mut inbox = Inbox::on_disk();
        inbox.spec["steps"][0].pointer_mut(pointer).unwrap()[field] = value;
        inbox.send("a.csv", &[-1]);
        inbox.send("b.csv", &[1, 2, 3]);
        inbox.run().failed("BadRecord");
        assert_eq!(inbox.executions(), ["a.csv 1/1 Abandoned BadRecord", "b.csv 1/1 Completed"], "{field}");
        assert_eq!((inbox.ids(), inbox.files("rejected").len(), inbox.files("done").len()), (vec![1, 2, 3], 1, 1));
    }
}

#[test]
fn a_missing_table_or_an_outage_leaves_the_file_for_a_restart() {
    let mut inbox = Inbox::on_disk();
    inbox.send("a.csv", &[1]);
    inbox.fixture.sql("alter table t rename to away");
    inbox.run().failed("TargetMismatch");
    inbox.fixture.sql("alter table away rename to t");
    inbox.spec["connections"] = json!([{"name": "db", "secretKeyRef": {"name": "db", "key": "url"}}]);
    let run = |url: String| Process::start(&mut inbox.command(&["--connection", &format!("db={url}")])).wait();
    run(inbox.fixture.postgres.url_as("nobody")).failed("ConnectionFailed");
    assert_eq!((inbox.files("in").len(), inbox.files("rejected").len()), (1, 0));
    run(inbox.fixture.postgres.url()).completed("1/1/0/0");
    assert_eq!(inbox.executions().last().unwrap(), "a.csv 1/3 Completed");
}

#[test]
fn a_file_with_commits_is_not_rejected_and_goes_on_once_it_is_corrected() {
    let inbox = Inbox::on_disk();
    inbox.send("a.csv", &[1, 2, 3, -4]);
    inbox.run().failed("BadRecord");
    assert_eq!((inbox.ids(), inbox.files("in").len()), (vec![1, 2], 1));
    inbox.send("a.csv", &[1, 2, 3, 4]);
    inbox.run().completed("4/4/0/0");
    assert_eq!(inbox.executions(), ["a.csv 1/1 Failed BadRecord", "a.csv 1/2 Completed"]);
    assert_eq!((inbox.ids(), inbox.read("done/a.csv")), (vec![1, 2, 3, 4], Inbox::csv(&[1, 2, 3, 4])));
}

#[test]
fn without_a_folder_for_it_a_bad_file_stays_failed_and_a_watch_restarts_it_only_when_it_changes() {
    let inbox = Inbox::on_disk().with("rejected", Value::Null);
    inbox.send("a.csv", &[-1]);
    let mut watch = Process::start(&mut inbox.command(&["--watch"]));
    assert!(watch.next_line().contains("BadRecord"));
    for name in ["b.csv", "a.csv"] {
        inbox.send(name, &[i32::from(name.as_bytes()[0])]);
        assert!(watch.next_line().contains(name));
    }
    assert_eq!(inbox.executions(), ["a.csv 1/1 Failed BadRecord", "b.csv 1/1 Completed", "a.csv 1/2 Completed"]);
}

#[test]
fn a_killed_file_that_may_not_be_restarted_stays_failed_and_the_run_ends() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["restartable"] = json!(false);
    inbox.send("a.csv", &[1, 2, 3]);
    inbox.send("b.csv", &[4]);
    assert_eq!(inbox.start("after-commit=return(kill)").wait().code, None);
    inbox.run().failed("NotRestartable");
    assert_eq!((inbox.ids(), inbox.files("done")), (vec![1, 2, 4], vec!["b.csv".to_owned()]));
}

#[test]
fn a_pause_is_passed_only_by_naming_the_file() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["steps"].as_array_mut().unwrap().insert(0, json!({"name": "approve", "pause": {}}));
    inbox.send("a.csv", &[1]);
    (0..2).for_each(|_| drop(inbox.run().exits(3).says("Paused")));
    inbox.restart("a.csv").completed("1/1/0/0");
    assert_eq!(inbox.files("done"), ["a.csv"]);
}

#[test]
fn a_missing_inbox_and_a_blocked_archive_fail_the_run_and_lose_nothing() {
    let inbox = Inbox::on_disk().with("path", "typo/*.csv");
    inbox.run().failed("InputMissing").says("there is no folder typo/");
    let inbox = inbox.with("path", "in/*.csv");
    inbox.fixture.write("done", "a file in the folder's way");
    inbox.send("a.csv", &[1]);
    inbox.send("b.csv", &[2]);
    (0..2).for_each(|_| drop(inbox.run().exits(1).says("moving in/a.csv")));
    assert_eq!((inbox.ids(), inbox.files("in").len()), (vec![1, 2], 2));
    std::fs::remove_file(inbox.path("done")).unwrap();
    inbox.run().completed("0/0/0/0");
    assert_eq!(inbox.files("done"), ["a.csv", "b.csv"]);
}
