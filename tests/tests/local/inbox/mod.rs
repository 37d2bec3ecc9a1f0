//! The inbox under `tranche run`. The fault suite has its random kills.

mod changes;
mod duplicates;
mod failures;
mod names;
mod places;
mod readiness;
mod several_steps;

use serde_json::{Value, json};
use tranche_tests::{Inbox, Process, wait_for};

const NONE: [&str; 0] = [];

/// Starts a run, and returns once it stands still at the first pass of a failpoint.
fn frozen_at(inbox: &Inbox, failpoint: &str) -> Process {
    let process = inbox.start(&format!("{failpoint}=1*return(freeze)"));
    wait_for("the run to freeze", || process.is_frozen());
    process
}

fn resume(process: Process) -> tranche_tests::Outcome {
    process.signal(rustix::process::Signal::CONT);
    process.wait()
}

fn set_age(inbox: &Inbox, name: &str, seconds: u64) {
    let time = std::time::SystemTime::now() - std::time::Duration::from_secs(seconds);
    std::fs::File::open(inbox.path(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn each_file_gets_an_instance_oldest_first_and_is_moved_to_done() {
    let inbox = Inbox::on_disk();
    inbox.run().completed("0/0/0/0").says("No new file");
    for (name, id, age) in [("a.csv", 1, 10), ("b.csv", 2, 30), ("c.csv", 3, 20), ("other.txt", 4, 40)] {
        inbox.send(name, &[id]);
        set_age(&inbox, &format!("in/{name}"), age);
    }
    let report = inbox.run().completed("3/3/0/0").json();
    assert_eq!(json!([report["files"][0]["file"], report["files"][0]["written"]]), json!(["in/b.csv", 1]));
    assert_eq!(inbox.executions(), ["b.csv 1/1 Completed", "c.csv 1/1 Completed", "a.csv 1/1 Completed"]);
    assert_eq!((inbox.ids(), inbox.files("in")), (vec![1, 2, 3], vec!["other.txt".to_owned()]));
    assert_eq!(inbox.files("done"), ["a.csv", "b.csv", "c.csv"]);
    inbox.send("d.csv", &[5]);
    inbox
        .fixture
        .tranche(&["run", "job.yaml"])
        .exits(0)
        .says("in/d.csv: Completed: 1 read")
        .says("Files: 1 completed.");
}

#[test]
fn a_completed_name_runs_nothing_with_its_content_and_is_a_new_instance_with_another() {
    let inbox = Inbox::on_disk();
    for (id, counters) in [(1, "1/1/0/0"), (1, "0/0/0/0"), (2, "1/1/0/0"), (1, "0/0/0/0")] {
        inbox.send("a.csv", &[id]);
        inbox.run().completed(counters);
        assert_eq!(inbox.files("in"), NONE);
    }
    assert_eq!(inbox.executions(), ["a.csv 1/1 Completed", "a.csv 2/1 Completed"]);
    let archived: Vec<_> = inbox.files("done").iter().map(|name| inbox.read(&format!("done/{name}"))).collect();
    assert_eq!(archived, [1, 2, 1, 1].map(|id| Inbox::csv(&[id])), "nothing is replaced");
}

#[test]
fn files_that_stay_are_not_loaded_again_after_pruning_a_touch_or_a_raised_run() {
    let mut inbox = Inbox::on_disk().with("done", Value::Null);
    inbox.send("a.csv", &[1]);
    inbox.run().completed("1/1/0/0");
    inbox.fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0);
    inbox.spec["run"] = json!(5);
    set_age(&inbox, "in/a.csv", 99);
    inbox.run().completed("0/0/0/0");
    inbox.send("copy.csv", &[1]);
    inbox.send("a.csv", &[2]);
    inbox.run().failed("DuplicateFile").counts("1/1/0/0");
    inbox.abandon("copy.csv").exits(0);
    let inbox = inbox.with("done", "done");
    inbox.run().completed("0/0/0/0");
    assert_eq!((inbox.ids(), inbox.files("done"), inbox.files("in")), (vec![1, 2], vec!["a.csv".to_owned()], vec![]));
    assert!(inbox.executions().contains(&"a.csv 5/1 Completed".to_owned()));
    let kept = inbox.fixture.sql("select path, run from tranche_repository.arrivals order by id");
    assert_eq!(kept, ["in/a.csv|1", "in/a.csv|5"], "only what was loaded is remembered");
}

#[test]
fn a_look_reads_no_file_and_makes_no_query_for_the_files_that_are_done() {
    let inbox = Inbox::on_disk().with("done", Value::Null);
    let statements = |files: std::ops::Range<i32>| {
        files.for_each(|id| inbox.send(format!("{id}.csv"), &[id]));
        inbox.run().exits(0);
        inbox.fixture.sql("alter role postgres set log_statement = 'all'");
        let before = inbox.fixture.postgres.log().len();
        // A file that is read is recorded, which this failpoint would show.
        inbox.start("before-arrival=return(kill)").wait().completed("0/0/0/0");
        let count = inbox.fixture.postgres.log()[before..].matches("arrivals a").count();
        inbox.fixture.sql("alter role postgres reset log_statement");
        count
    };
    let few = statements(1..2);
    assert!(few > 0 && statements(2..12) == few);
}

#[test]
fn a_watch_takes_files_as_they_come_until_a_signal() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["concurrency"] = json!(3);
    let mut watch = Process::start(&mut inbox.command(&["--watch"]));
    for (name, id, phase) in [("a.csv", 1, "Completed"), ("b.csv", -1, "Abandoned"), ("a.csv", 2, "Completed")] {
        inbox.send(name, &[id]);
        assert_eq!(watch.next_line().parse::<Value>().unwrap()["phase"], phase);
        wait_for("the file to be moved", || inbox.files("in").is_empty());
    }
    (10..16).for_each(|id| inbox.send(format!("{id}.csv"), &[id]));
    wait_for("all to be moved", || inbox.files("done").len() == 8);
    watch.signal(rustix::process::Signal::TERM);
    watch.wait().exits(0);
    assert_eq!(inbox.ids(), [1, 2, 10, 11, 12, 13, 14, 15]);
}

#[test]
fn a_signal_stops_a_run_at_a_checkpoint_and_the_next_goes_on() {
    let inbox = Inbox::on_disk();
    inbox.send("a.csv", &Vec::from_iter(1..=200));
    inbox.send("b.csv", &[201]);
    inbox.start("after-commit=1*return(terminate)").wait().exits(3);
    assert_eq!((inbox.executions(), inbox.files("in").len()), (vec!["a.csv 1/1 Stopped".to_owned()], 2));
    inbox.run().completed("201/201/0/0");
    assert_eq!(inbox.ids(), Vec::from_iter(1..=201));
}

#[test]
fn three_runs_at_once_load_and_move_each_file_once() {
    let inbox = Inbox::on_disk();
    inbox.run().exits(0);
    (1..=12).for_each(|id| inbox.send(format!("{id}.csv"), &[id]));
    let runs: Vec<_> = (0..3).map(|_| Process::start(&mut inbox.fixture.run_command(&[]))).collect();
    runs.into_iter().map(Process::wait).for_each(|run| assert!(matches!(run.code, Some(0 | 4)), "{run:?}"));
    inbox.run().exits(0);
    assert_eq!((inbox.ids(), inbox.files("done").len(), inbox.files("in").len()), (Vec::from_iter(1..=12), 12, 0));
}

#[test]
fn options_that_need_one_file_or_an_inbox_say_so() {
    let mut inbox = Inbox::on_disk();
    Process::start(&mut inbox.command(&["--again"])).wait().exits(2).says("-p file=PATH");
    Process::start(&mut inbox.command(&["--watch", "-p", "file=a"])).wait().exits(2).says("--watch needs");
    inbox.send("a.csv", &[1]);
    inbox.spec["suspend"] = json!(true);
    inbox.run().exits(3).says("Suspended");
    assert_eq!(inbox.files("in"), ["a.csv"]);
}
