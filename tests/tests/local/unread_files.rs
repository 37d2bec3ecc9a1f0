//! Files that come or change after a step has listed or read them.

use rustix::process::Signal;
use tranche_tests::{Fixture, wait_for};

use crate::items::{csv, fixture, load, rows};

const ARCHIVE: &str = "{name: archive, move: {from: ./inbox/*, to: archive/}}";

/// Loads `inbox/*.csv` with these settings, and then has these steps.
fn inbox(files: &[(&str, &str)], settings: &str, steps: &str) -> Fixture {
    let fixture = fixture("", "");
    files.iter().for_each(|(name, records)| fixture.write(&format!("inbox/{name}"), csv(records)));
    let load = load(settings).replace("in.csv", "inbox/*.csv");
    fixture.job(&format!("{}, {steps}]", load.strip_suffix(']').unwrap()));
    fixture
}

fn names(fixture: &Fixture, folder: &str) -> String {
    let entries = fixture.path(folder).read_dir().into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names.join(" ")
}

/// Runs the job, and makes a change while it is frozen at a failpoint.
fn meanwhile(fixture: &Fixture, failpoint: &str, change: impl FnOnce()) -> tranche_tests::Outcome {
    let runner = fixture.start(&format!("{failpoint}=1*return(freeze)"));
    wait_for("the runner to freeze", || runner.is_frozen());
    change();
    runner.signal(Signal::CONT);
    runner.wait()
}

#[test]
fn a_move_leaves_a_file_that_came_during_the_load_or_changed_after_it() {
    for settings in ["", "partition: {count: 2}"] {
        let fixture = inbox(&[("a.csv", "1"), ("b.csv", "2"), ("c.csv", "3"), ("a.done", "")], settings, ARCHIVE);
        let outcome = meanwhile(&fixture, "before-task", || {
            fixture.write("inbox/late.csv", csv("4"));
            fixture.write("inbox/b.csv", csv("5"));
            fixture.write("inbox/c.csv", csv("3"));
        });
        outcome.completed("3/3/0/0").says("2 files stay");
        assert_eq!([names(&fixture, "inbox"), names(&fixture, "archive")], ["b.csv late.csv", "a.csv a.done c.csv"]);
        fixture.run_with(&["--again"]).completed("2/2/0/0");
        assert_eq!([rows(&fixture), names(&fixture, "inbox")], ["1 2 3 4 5", ""]);
    }
}

#[test]
fn a_file_that_partitions_have_shared_is_moved_only_as_they_read_it() {
    let records: String = (100..200).map(|n| format!("{n} ")).collect();
    for (now, expected) in
        [(records.clone(), "a.csv"), (records.replace("190", "999"), ""), (records.clone() + "7", "")]
    {
        let fixture = inbox(&[("a.csv", &records)], "partition: {count: 4}", ARCHIVE);
        meanwhile(&fixture, "before-task", || fixture.write("inbox/a.csv", csv(&now))).completed("100/100/0/0");
        assert_eq!(names(&fixture, "archive"), expected);
    }
}

#[test]
fn a_file_that_is_replaced_after_the_move_was_planned_stays() {
    let fixture = inbox(&[("a.csv", "1"), ("b.csv", "2")], "", ARCHIVE);
    assert_eq!(fixture.start("after-move=return(kill)").wait().code, None);
    fixture.write("inbox/b.csv", csv("9"));
    fixture.run().completed("2/2/0/0");
    assert_eq!([names(&fixture, "inbox"), names(&fixture, "archive")], ["b.csv", "a.csv"]);
}

#[test]
fn after_a_failure_only_the_branch_for_it_moves_what_was_not_read() {
    let files = [("a.csv", "1"), ("b.csv", "2 x"), ("c.csv", "3")];
    let fixture = inbox(&files, "chunkSize: 1, continueOnFailure: true", ARCHIVE);
    fixture.run().exits(0);
    assert_eq!([names(&fixture, "inbox"), names(&fixture, "archive")], ["b.csv c.csv", "a.csv"]);

    let reject = ARCHIVE.replace("move:", "after: [{step: load, exit: FAILED}], move:");
    let fixture = inbox(&files, "", &reject);
    fixture.run().failed("BadRecord");
    assert_eq!(names(&fixture, "archive"), "a.csv b.csv c.csv");
}

#[test]
fn the_files_of_a_reader_that_did_not_run_stay() {
    let steps = format!(
        "{{name: other, after: [], command: ['true']}}, {}",
        ARCHIVE.replace("move:", "after: [load, other], move:")
    );
    let fixture = inbox(&[("a.csv", "1")], "if: 1 == 2", &steps);
    fixture.run().exits(0);
    assert_eq!(names(&fixture, "inbox"), "a.csv");
}

#[test]
fn a_completed_instance_is_not_reported_as_done_over_other_content() {
    let fixture = inbox(&[("a.csv", "1")], "", "{name: next, command: ['true']}");
    fixture.run().completed("1/1/0/0");
    fixture.write("inbox/a.csv", csv("1"));
    fixture.run().completed("1/1/0/0");
    fixture.write("inbox/a.csv", csv("2"));
    fixture.run().exits(2).says("AlreadyCompleted").says("inbox/a.csv has changed since");
    std::fs::remove_file(fixture.path("inbox/a.csv")).unwrap();
    fixture.run().exits(0);
    fixture.write("inbox/b.csv", csv("3"));
    fixture.tranche(&["prune", "--before", "2999-01-01"]).exits(0);
    fixture.run().exits(2).says("inbox/b.csv was not there then").says("--again");
    fixture.run_with(&["--again"]).completed("1/1/0/0");
    assert_eq!(rows(&fixture), "1 3");
}

#[test]
fn a_late_file_waits_for_a_restart_with_partitions_as_without() {
    let many: Vec<_> =
        (10..50).map(|n| (format!("{n}.csv"), if n == 49 { "x".to_owned() } else { n.to_string() })).collect();
    let many: Vec<_> = many.iter().map(|(name, records)| (name.as_str(), records.as_str())).collect();
    let fixture = inbox(&many, "partition: {count: 40}", ARCHIVE);
    meanwhile(&fixture, "after-divide", || fixture.write("inbox/late.csv", csv("7")))
        .failed("BadRecord")
        .counts("39/39/0/0");
    std::fs::remove_file(fixture.path("inbox/49.csv")).unwrap();
    fixture.run().completed("40/40/0/0");
    assert_eq!([&rows(&fixture)[..7], &names(&fixture, "inbox")], ["7 10 11", ""]);

    let fixture = inbox(&[("a.csv", "1 2 3 4 5 x")], "chunkSize: 1, partition: {count: 2}", ARCHIVE);
    meanwhile(&fixture, "after-divide", || fixture.write("inbox/0.csv", csv("7")))
        .failed("BadRecord")
        .counts("5/5/0/0");
    fixture.write("inbox/a.csv", csv("1 2 3 4 5 6"));
    fixture.run().completed("7/7/0/0");
    assert_eq!([rows(&fixture), names(&fixture, "inbox")], ["1 2 3 4 5 6 7", ""]);
}

#[test]
fn a_partitions_file_that_has_commits_may_not_come_back_under_another_name() {
    let fixture = inbox(&[("a.csv", "1"), ("b.csv", "x")], "partition: {count: 2}", ARCHIVE);
    fixture.run().failed("BadRecord");
    fixture.write("inbox/b.csv", csv("2"));
    let rename = |from, to| std::fs::rename(fixture.path(from), fixture.path(to)).unwrap();
    rename("inbox/a.csv", "inbox/c.csv");
    fixture.run().failed("InputChanged").says("inbox/a.csv has commits");
    rename("inbox/c.csv", "inbox/a.csv");
    fixture.run().completed("2/2/0/0");
    assert_eq!(rows(&fixture), "1 2");
}

#[test]
fn bad_lines_may_be_deleted_in_several_partitions() {
    let records = |bad: &'static str| {
        (0..400).map(|n| if n % 130 == 50 { bad.to_owned() } else { format!("{n} ") }).collect::<String>()
    };
    let fixture = fixture(&records("x "), "");
    fixture.job(&load("chunkSize: 10, partition: {count: 4}"));
    fixture.run().failed("BadRecord");
    fixture.write("in.csv", csv(&records("")));
    fixture.run().completed("397/397/0/0");
    assert_eq!(rows(&fixture), records("").trim());
}

#[test]
fn thousands_of_files_are_loaded_and_moved_once_across_crashes() {
    for settings in ["chunkSize: 300", "chunkSize: 100, partition: {count: 2}"] {
        let fixture = inbox(&[], settings, ARCHIVE);
        (1000..3500).for_each(|id| fixture.write(&format!("inbox/{id}.csv"), csv(&id.to_string())));
        assert_eq!(fixture.start("after-commit=1*off->return(kill)").wait().code, None);
        let longest = "select max(length(state)) < 2000 from tranche_checkpoint where kind = 'checkpoint'";
        assert_eq!(fixture.sql(longest), ["t"]);
        fixture.write("inbox/3500.csv", csv("3500"));
        if settings.contains("partition") {
            // The share that loses this file is stored again.
            std::fs::rename(fixture.path("inbox/3499.csv"), fixture.path("inbox/3499-renamed.csv")).unwrap();
        }
        assert_eq!(fixture.start("after-move=300*off->return(kill)").wait().code, None);
        fixture.write("inbox/3500.csv", csv("9"));
        fixture.run().completed("2501/2501/0/0");
        assert_eq!(rows(&fixture), (1000..=3500).map(|id| id.to_string()).collect::<Vec<_>>().join(" "));
        assert_eq!(
            (names(&fixture, "inbox"), names(&fixture, "archive").split(' ').count()),
            ("3500.csv".to_owned(), 2500)
        );
    }
}
