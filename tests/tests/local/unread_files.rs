//! Files that come or change after a step has listed or read them.

use rustix::process::Signal;
use tranche_tests::{Scene, wait_for};

use crate::items::{csv, load, rows, scene};

const ARCHIVE: &str = "{name: archive, move: {from: ./inbox/*, to: archive/}}";

/// Loads `inbox/*.csv` with these settings, and then has these steps.
fn inbox(files: &[(&str, &str)], settings: &str, steps: &str) -> Scene {
    let scene = scene("", "");
    files.iter().for_each(|(name, records)| scene.write(&format!("inbox/{name}"), csv(records)));
    let load = load(settings).replace("in.csv", "inbox/*.csv");
    scene.job(&format!("{}, {steps}]", load.strip_suffix(']').unwrap()));
    scene
}

fn names(scene: &Scene, folder: &str) -> String {
    let entries = scene.path(folder).read_dir().into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names.join(" ")
}

/// Runs the job, and makes a change while it is frozen at a failpoint.
fn meanwhile(scene: &Scene, failpoint: &str, change: impl FnOnce()) -> tranche_tests::Outcome {
    let runner = scene.start(&format!("{failpoint}=1*return(freeze)"));
    wait_for("the runner to freeze", || runner.is_frozen());
    change();
    runner.signal(Signal::CONT);
    runner.wait()
}

#[test]
fn a_move_leaves_a_file_that_came_during_the_load_or_changed_after_it() {
    for settings in ["", "partition: {count: 2}"] {
        let scene = inbox(&[("a.csv", "1"), ("b.csv", "2"), ("c.csv", "3"), ("a.done", "")], settings, ARCHIVE);
        let outcome = meanwhile(&scene, "before-task", || {
            scene.write("inbox/late.csv", csv("4"));
            scene.write("inbox/b.csv", csv("5"));
            scene.write("inbox/c.csv", csv("3"));
        });
        outcome.completed("3/3/0/0").says("2 files stay");
        assert_eq!([names(&scene, "inbox"), names(&scene, "archive")], ["b.csv late.csv", "a.csv a.done c.csv"]);
        scene.run_with(&["--again"]).completed("2/2/0/0");
        assert_eq!([rows(&scene), names(&scene, "inbox")], ["1 2 3 4 5", ""]);
    }
}

#[test]
fn a_file_that_partitions_have_shared_is_moved_only_as_they_read_it() {
    let records: String = (100..200).map(|n| format!("{n} ")).collect();
    for (now, expected) in
        [(records.clone(), "a.csv"), (records.replace("190", "999"), ""), (records.clone() + "7", "")]
    {
        let scene = inbox(&[("a.csv", &records)], "partition: {count: 4}", ARCHIVE);
        meanwhile(&scene, "before-task", || scene.write("inbox/a.csv", csv(&now))).completed("100/100/0/0");
        assert_eq!(names(&scene, "archive"), expected);
    }
}

#[test]
fn a_file_that_is_replaced_after_the_move_was_planned_stays() {
    let scene = inbox(&[("a.csv", "1"), ("b.csv", "2")], "", ARCHIVE);
    assert_eq!(scene.start("after-move=return(kill)").wait().code, None);
    scene.write("inbox/b.csv", csv("9"));
    scene.run().completed("2/2/0/0");
    assert_eq!([names(&scene, "inbox"), names(&scene, "archive")], ["b.csv", "a.csv"]);
}

#[test]
fn after_a_failure_only_the_branch_for_it_moves_what_was_not_read() {
    let files = [("a.csv", "1"), ("b.csv", "2 x"), ("c.csv", "3")];
    let scene = inbox(&files, "chunkSize: 1, continueOnFailure: true", ARCHIVE);
    scene.run().exits(0);
    assert_eq!([names(&scene, "inbox"), names(&scene, "archive")], ["b.csv c.csv", "a.csv"]);

    let reject = ARCHIVE.replace("move:", "after: [{step: load, exit: FAILED}], move:");
    let scene = inbox(&files, "", &reject);
    scene.run().failed("BadRecord");
    assert_eq!(names(&scene, "archive"), "a.csv b.csv c.csv");
}

#[test]
fn the_files_of_a_reader_that_did_not_run_stay() {
    let steps = format!(
        "{{name: other, after: [], command: ['true']}}, {}",
        ARCHIVE.replace("move:", "after: [load, other], move:")
    );
    let scene = inbox(&[("a.csv", "1")], "if: 1 == 2", &steps);
    scene.run().exits(0);
    assert_eq!(names(&scene, "inbox"), "a.csv");
}

#[test]
fn a_completed_instance_is_not_reported_as_done_over_other_content() {
    let scene = inbox(&[("a.csv", "1")], "", "{name: next, command: ['true']}");
    scene.run().completed("1/1/0/0");
    scene.write("inbox/a.csv", csv("1"));
    scene.run().completed("1/1/0/0");
    scene.write("inbox/a.csv", csv("2"));
    scene.run().exits(2).says("AlreadyCompleted").says("inbox/a.csv has changed since");
    std::fs::remove_file(scene.path("inbox/a.csv")).unwrap();
    scene.run().exits(0);
    scene.write("inbox/b.csv", csv("3"));
    scene.tranche(&["prune", "--before", "2999-01-01"]).exits(0);
    scene.run().exits(2).says("inbox/b.csv was not there then").says("--again");
    scene.run_with(&["--again"]).completed("1/1/0/0");
    assert_eq!(rows(&scene), "1 3");
}

#[test]
fn a_late_file_waits_for_a_restart_with_partitions_as_without() {
    let many: Vec<_> =
        (10..50).map(|n| (format!("{n}.csv"), if n == 49 { "x".to_owned() } else { n.to_string() })).collect();
    let many: Vec<_> = many.iter().map(|(name, records)| (name.as_str(), records.as_str())).collect();
    let scene = inbox(&many, "partition: {count: 40}", ARCHIVE);
    meanwhile(&scene, "after-divide", || scene.write("inbox/late.csv", csv("7")))
        .failed("BadRecord")
        .counts("39/39/0/0");
    std::fs::remove_file(scene.path("inbox/49.csv")).unwrap();
    scene.run().completed("40/40/0/0");
    assert_eq!([&rows(&scene)[..7], &names(&scene, "inbox")], ["7 10 11", ""]);

    let scene = inbox(&[("a.csv", "1 2 3 4 5 x")], "chunkSize: 1, partition: {count: 2}", ARCHIVE);
    meanwhile(&scene, "after-divide", || scene.write("inbox/0.csv", csv("7"))).failed("BadRecord").counts("5/5/0/0");
    scene.write("inbox/a.csv", csv("1 2 3 4 5 6"));
    scene.run().completed("7/7/0/0");
    assert_eq!([rows(&scene), names(&scene, "inbox")], ["1 2 3 4 5 6 7", ""]);
}

#[test]
fn a_partitions_file_that_has_commits_may_not_come_back_under_another_name() {
    let scene = inbox(&[("a.csv", "1"), ("b.csv", "x")], "partition: {count: 2}", ARCHIVE);
    scene.run().failed("BadRecord");
    scene.write("inbox/b.csv", csv("2"));
    let rename = |from, to| std::fs::rename(scene.path(from), scene.path(to)).unwrap();
    rename("inbox/a.csv", "inbox/c.csv");
    scene.run().failed("InputChanged").says("inbox/a.csv has commits");
    rename("inbox/c.csv", "inbox/a.csv");
    scene.run().completed("2/2/0/0");
    assert_eq!(rows(&scene), "1 2");
}

#[test]
fn bad_lines_may_be_deleted_in_several_partitions() {
    let records = |bad: &'static str| {
        (0..400).map(|n| if n % 130 == 50 { bad.to_owned() } else { format!("{n} ") }).collect::<String>()
    };
    let scene = scene(&records("x "), "");
    scene.job(&load("chunkSize: 10, partition: {count: 4}"));
    scene.run().failed("BadRecord");
    scene.write("in.csv", csv(&records("")));
    scene.run().completed("397/397/0/0");
    assert_eq!(rows(&scene), records("").trim());
}

#[test]
fn thousands_of_files_are_loaded_and_moved_once_across_crashes() {
    for settings in ["chunkSize: 300", "chunkSize: 100, partition: {count: 2}"] {
        let scene = inbox(&[], settings, ARCHIVE);
        (1000..3500).for_each(|id| scene.write(&format!("inbox/{id}.csv"), csv(&id.to_string())));
        assert_eq!(scene.start("after-commit=1*off->return(kill)").wait().code, None);
        let longest = "select max(length(state)) < 2000 from tranche_checkpoint where kind = 'checkpoint'";
        assert_eq!(scene.sql(longest), ["t"]);
        scene.write("inbox/3500.csv", csv("3500"));
        if settings.contains("partition") {
            // The share that loses this file is stored again.
            std::fs::rename(scene.path("inbox/3499.csv"), scene.path("inbox/3499-renamed.csv")).unwrap();
        }
        assert_eq!(scene.start("after-move=300*off->return(kill)").wait().code, None);
        scene.write("inbox/3500.csv", csv("9"));
        scene.run().completed("2501/2501/0/0");
        assert_eq!(rows(&scene), (1000..=3500).map(|id| id.to_string()).collect::<Vec<_>>().join(" "));
        assert_eq!(
            (names(&scene, "inbox"), names(&scene, "archive").split(' ').count()),
            ("3500.csv".to_owned(), 2500)
        );
    }
}
