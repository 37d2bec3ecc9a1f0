//! An inbox on a volume, with real watcher pods.

use std::fs;

use serde_json::{Value, json};
use tranche_tests::{
    Inbox,
    cluster::{Plugin, Space, eventually, name, signal},
    files_in,
};

use crate::{assert_says, condition};

fn apply(space: &Space, settings: Value) {
    space.sql("create table if not exists t (id int check (id > 0))");
    ["in", "done", "rejected"].iter().for_each(|folder| {
        space.write(&format!("{folder}/.keep"), "");
        fs::remove_file(space.folder().join(folder).join(".keep")).unwrap();
    });
    let mut spec = settings;
    spec["parameters"] = json!([{"name": "file"}]);
    spec["inbox"] = json!({
        "path": "in/*.csv", "parameter": "file", "done": "done/", "rejected": "rejected/", "every": "1s", "unchangedFor": "1s",
    });
    let reader = json!({"file": {"path": "$(params.file)", "delimited": {}}});
    spec["steps"] =
        json!([{"name": "load", "chunkSize": 2, "reader": reader, "writers": [{"postgres": {"table": "t"}}]}]);
    space.apply(&space.job("job", spec));
}

fn send(space: &Space, file: &str, ids: &[i32]) {
    space.write(&format!("in/{file}"), Inbox::csv(ids));
}

#[track_caller]
fn wait_for_files(space: &Space, folder: &str, count: usize) {
    eventually(folder, || files_in(&space.folder().join(folder)), |files| files.len() == count);
}

pub fn watchers(space: &Space, job: &str) -> Vec<Value> {
    space.pods(job).into_iter().filter(|pod| pod["metadata"]["labels"]["tranche.dev/watcher"].is_string()).collect()
}

/// Waits for the JobInstance of a file to have this reason, and returns its name.
#[track_caller]
fn instance(space: &Space, file: &str, reason: &str) -> String {
    let is_it =
        |it: &Value| it["spec"]["parameters"]["file"] == format!("in/{file}") && it["status"]["reason"] == reason;
    let all = eventually(&format!("{file} to be {reason}"), || space.list("jobinstances"), |all| all.iter().any(is_it));
    name(all.iter().find(|it| is_it(it)).unwrap()).to_owned()
}

#[test]
fn each_kind_of_file_meets_its_end() {
    let space = Space::new();
    apply(&space, json!({"concurrency": 2}));
    space.wait("job", json!({"phase": "Idle", "conditions": [{"type": "Ready", "status": "True"}]}));
    for (file, ids) in [("$(a) [1]*.csv", &[1][..]), ("bad.csv", &[-1]), ("half.csv", &[2, 3, -4])] {
        send(&space, file, ids);
    }
    space.wait_on("jobinstances", &instance(&space, "bad.csv", "BadRecord"), json!({"phase": "Abandoned"}));
    space.wait_on("jobinstances", &instance(&space, "half.csv", "BadRecord"), json!({"phase": "Failed", "written": 2}));
    wait_for_files(&space, "in", 1);
    for (file, ids) in [("half.csv", &[2, 3, 4][..]), ("$(a) [1]*.csv", &[1]), ("copy.csv", &[1]), ("twin.csv", &[1])] {
        send(&space, file, ids);
    }
    wait_for_files(&space, "done", 3);
    let [copy, _] = ["copy.csv", "twin.csv"].map(|file| instance(&space, file, "DuplicateFile"));

    // Neither of these is a word on that one file.
    space.edit("batchjob/job", json!({"restartToken": "1", "run": 7}));
    space.kubectl(&["delete", "jobinstance", &copy]).exits(0);
    send(&space, "half.csv", &[5]);
    wait_for_files(&space, "done", 4);
    instance(&space, "copy.csv", "DuplicateFile");
    assert_eq!(space.sql("select id from t order by id"), ["1", "2", "3", "4", "5"]);

    let plugin = Plugin::new(&space, "edit");
    plugin.run("restart job -p file=in/copy.csv").exits(0);
    plugin.run("abandon job -p file=in/twin.csv").exits(0);
    wait_for_files(&space, "in", 0);
    wait_for_files(&space, "done", 5);
    assert_eq!(files_in(&space.folder().join("rejected")), ["bad.csv", "twin.csv"]);
    assert_eq!(space.sql("select id from t order by id"), ["1", "1", "2", "3", "4", "5"]);
    space.wait("job", condition("Ready", "True"));
}

#[test]
fn a_watcher_that_is_killed_suspended_or_without_its_folder_misses_nothing_and_says_so() {
    let space = Space::new();
    apply(&space, json!({}));
    space.wait("job", json!({"phase": "Idle"}));
    let first = watchers(&space, "job").remove(0);
    assert!(signal(&first, "KILL"));
    send(&space, "a.csv", &[1]);
    space.wait("job", condition("Ready", "False"));
    wait_for_files(&space, "done", 1);
    assert_ne!(watchers(&space, "job")[0]["metadata"]["uid"], first["metadata"]["uid"]);

    fs::rename(space.folder().join("in"), space.folder().join("away")).unwrap();
    let status = space.wait("job", json!({"phase": "Failed", "reason": "InboxFailed"}));
    assert_says(&status, &["there is no folder in/"]);
    fs::rename(space.folder().join("away"), space.folder().join("in")).unwrap();
    space.wait("job", json!({"phase": "Completed"}));

    space.edit("batchjob/job", json!({"suspend": true}));
    space.wait("job", json!({"phase": "Stopped", "reason": "Suspended"}));
    eventually("the watcher to go", || watchers(&space, "job"), Vec::is_empty);
    send(&space, "b.csv", &[2]);
    space.edit("batchjob/job", json!({"suspend": false}));
    wait_for_files(&space, "done", 2);

    space.kubectl(&["delete", "batchjob/job"]).exits(0);
    eventually("the watcher to go", || watchers(&space, "job"), Vec::is_empty);
    send(&space, "a.csv", &[1]);
    apply(&space, json!({}));
    wait_for_files(&space, "done", 3);
    assert_eq!(
        (space.sql("select id from t order by id"), space.executions("job").len()),
        (vec!["1".into(), "2".into()], 2)
    );
}
