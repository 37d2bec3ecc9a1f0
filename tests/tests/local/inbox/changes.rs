//! A file that is replaced or extended between its look, its load and its move.

use std::{fs::File, io::Write};

use super::*;

fn archived(inbox: &Inbox) -> Vec<String> {
    let mut texts: Vec<_> = inbox.files("done").iter().map(|name| inbox.read(&format!("done/{name}"))).collect();
    texts.sort();
    texts
}

#[test]
fn a_file_that_is_replaced_before_its_load_is_loaded_once_as_it_now_is() {
    let inbox = Inbox::on_disk();
    inbox.send("a.csv", &[1]);
    let run = frozen_at(&inbox, "before-claim");
    inbox.send("a.csv", &[2]);
    resume(run).failed("InputChanged");
    inbox.run().completed("1/1/0/0");
    assert_eq!((inbox.ids(), archived(&inbox)), (vec![2], vec![Inbox::csv(&[2])]));
}

#[test]
fn a_file_that_grows_during_its_load_is_finished_by_the_same_instance() {
    let inbox = Inbox::on_disk();
    inbox.send("a.csv", &Vec::from_iter(1..=50));
    let run = frozen_at(&inbox, "after-commit");
    File::options().append(true).open(inbox.path("in/a.csv")).unwrap().write_all(b"51\n").unwrap();
    resume(run).failed("InputChanged");
    inbox.run().completed("51/51/0/0");
    assert_eq!((inbox.ids(), archived(&inbox)), (Vec::from_iter(1..=51), vec![Inbox::csv(&Vec::from_iter(1..=51))]));
}

#[test]
fn a_file_that_is_replaced_after_its_load_is_a_new_instance_and_not_archived_as_the_old() {
    for failpoint in ["before-end", "before-archive", "before-hide"] {
        let inbox = Inbox::on_disk();
        inbox.send("a.csv", &[1]);
        let run = frozen_at(&inbox, failpoint);
        // The same size and the same time, as `cp -p` may leave.
        let time = inbox.path("in/a.csv").metadata().unwrap().modified().unwrap();
        inbox.send("a.csv", &[2]);
        File::open(inbox.path("in/a.csv")).unwrap().set_modified(time).unwrap();
        resume(run).exits(0);
        assert!(archived(&inbox).is_empty() || inbox.ids() == [1, 2], "{failpoint}");
        inbox.run().exits(0);
        assert_eq!((inbox.ids(), archived(&inbox)), (vec![1, 2], vec![Inbox::csv(&[2])]), "{failpoint}");
    }
}

#[test]
fn a_file_that_was_hidden_by_mistake_is_put_back_after_a_kill_even_if_its_name_is_taken() {
    let inbox = Inbox::on_disk();
    inbox.send("a.csv", &[1]);
    let run = inbox.start("before-hide=1*return(freeze);before-put-back=return(kill)");
    wait_for("the run to freeze", || run.is_frozen());
    inbox.send("a.csv", &[2]);
    assert_eq!(resume(run).code, None);
    inbox.send("a.csv", &[3]);
    inbox.run().completed("2/2/0/0");
    assert_eq!((inbox.ids(), archived(&inbox).len(), inbox.files("in").len()), (vec![1, 2, 3], 2, 0));
}

#[test]
fn a_file_that_comes_after_the_load_of_a_failed_instance_is_not_taken_for_loaded() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["steps"].as_array_mut().unwrap().push(json!({"name": "later", "sql": {"query": "table gate"}}));
    inbox.send("a.csv", &[1]);
    inbox.run().failed("SqlError");
    inbox.send("a.csv", &[2]);
    inbox.fixture.sql("create table gate ()");
    inbox.run().completed("2/2/0/0");
    assert_eq!(inbox.executions(), ["a.csv 1/1 Failed SqlError", "a.csv 1/2 Completed", "a.csv 2/1 Completed"]);
    assert_eq!((inbox.ids(), archived(&inbox)), (vec![1, 2], vec![Inbox::csv(&[2])]));
}

#[test]
fn two_steps_never_complete_an_instance_from_two_contents() {
    let mut inbox = Inbox::on_disk();
    let mut second = inbox.spec["steps"][0].clone();
    (second["name"], second["writers"][0]["postgres"]["table"]) = (json!("again"), json!("u"));
    inbox.spec["steps"].as_array_mut().unwrap().push(second);
    inbox.send("a.csv", &[1]);
    inbox.run().failed("TargetMismatch");
    inbox.fixture.sql("create table u (like t)");
    inbox.send("a.csv", &[2]);
    inbox.run().failed("InputChanged").says("since a step completed with it");
    inbox.send("a.csv", &[1]);
    inbox.run().completed("2/2/0/0");
}

#[test]
fn a_file_that_differs_in_its_committed_part_is_loaded_only_on_a_persons_word() {
    for partition in [Value::Null, json!({"count": 2})] {
        let mut inbox = Inbox::on_disk();
        inbox.spec["steps"][0]["partition"] = partition;
        inbox.send("a.csv", &[1, 2, 3, 4, 5, 6, 7, -8]);
        inbox.run().failed("BadRecord");
        inbox.send("a.csv", &[9, 2, 3, 4, 5, 6, 7, 8]);
        inbox.run().failed("InputChanged").says("abandon this instance");
        inbox.abandon("a.csv").exits(0);
        inbox.run().failed("DuplicateFile").says("abandoned with rows committed");
        inbox.fixture.sql("truncate t");
        inbox.restart("a.csv").completed("8/8/0/0");
        assert_eq!((inbox.ids(), inbox.files("done").len()), (Vec::from_iter(2..=9), 1));
    }
}

#[test]
fn a_command_may_read_the_file_and_is_held_to_its_content_too() {
    let mut inbox = Inbox::on_disk();
    inbox.spec["steps"][0]["reader"]["file"]["path"] = json!("converted.csv");
    let convert = json!({"name": "convert", "command": ["cp", "$(params.file)", "converted.csv"]});
    inbox.spec["steps"].as_array_mut().unwrap().insert(0, convert);
    inbox.send("a.csv", &[1]);
    let run = frozen_at(&inbox, "before-task");
    inbox.send("a.csv", &[2]);
    resume(run).failed("InputChanged");
    inbox.send("b.csv", &[2]);
    inbox.run().failed("DuplicateFile");
    assert_eq!((inbox.ids(), archived(&inbox)), (vec![2], vec![Inbox::csv(&[2])]));
}
