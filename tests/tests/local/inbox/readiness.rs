//! `unchangedFor` and `readySuffix`.

use std::time::{Duration, Instant};

use super::*;

#[test]
fn a_run_waits_once_for_its_files_to_rest_whatever_time_they_claim() {
    let (inbox, started) = (Inbox::on_disk().with("unchangedFor", "1500ms"), Instant::now());
    let sent = started.elapsed();
    inbox.send("a.csv", &[1]);
    set_age(&inbox, "in/a.csv", 9999);
    inbox.run().completed("1/1/0/0");
    assert!(started.elapsed() - sent >= Duration::from_millis(1490));
}

#[test]
fn a_run_leaves_a_file_that_keeps_changing_or_needs_a_long_rest() {
    let inbox = Inbox::on_disk().with("unchangedFor", "1h");
    inbox.send("a.csv", &[1]);
    inbox.run().completed("0/0/0/0").says("1 not ready");
    let inbox = inbox.with("unchangedFor", "3s");
    let (run, mut ids) = (inbox.start(""), vec![1]);
    wait_for("the run to end", || {
        ids.push(1);
        inbox.send("a.csv", &ids);
        run.has_ended()
    });
    run.wait().completed("0/0/0/0").says("1 not ready");
}

#[test]
fn a_file_waits_for_its_marker_which_goes_with_it() {
    let inbox = Inbox::on_disk().with("path", "in/*").with("readySuffix", ".ok").with("unchangedFor", Value::Null);
    ["a [1].csv", "b.csv", "c.csv"].iter().zip([1, -2, 3]).for_each(|(name, id)| inbox.send(name, &[id]));
    inbox.run().completed("0/0/0/0").says("3 not ready");
    ["a [1].csv", "b.csv", "nothing.csv"].iter().for_each(|name| inbox.fixture.write(&format!("in/{name}.ok"), ""));
    assert_eq!(inbox.start("before-marker=return(kill)").wait().code, None);
    inbox.run().exits(0);
    assert_eq!(inbox.files("done"), ["a [1].csv", "a [1].csv.ok"]);
    assert_eq!(inbox.files("rejected"), ["b.csv", "b.csv.ok"]);
    assert_eq!((inbox.ids(), inbox.files("in")), (vec![1], vec!["c.csv".to_owned(), "nothing.csv.ok".to_owned()]));
}

#[test]
fn a_marker_that_a_new_file_has_brought_stays_with_that_file() {
    let inbox = Inbox::on_disk().with("readySuffix", ".ok");
    let send = |id| {
        inbox.send("a.csv", &[id]);
        inbox.fixture.write("in/a.csv.ok", "");
    };
    send(1);
    let run = frozen_at(&inbox, "before-marker");
    send(2);
    resume(run).exits(0);
    inbox.run().exits(0);
    assert_eq!((inbox.ids(), inbox.files("in").len()), (vec![1, 2], 0));
}
