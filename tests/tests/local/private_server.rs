//! The PostgreSQL that `tranche` keeps for itself when it is given no repository.

use std::{fs, path::Path, process::Command};

use tranche_tests::{Process, tranche_binary};

const JOB: &str = "apiVersion: tranche.dev/v1alpha1\nkind: BatchJob\nmetadata: {name: job}
spec: {steps: [{name: a, sql: {query: 'create table t as select 7 as n'}}]}";

fn tranche(folder: &Path, arguments: &[&str], failpoints: &str) -> Process {
    let mut command = Command::new(tranche_binary());
    Process::start(
        command.args(arguments).current_dir(folder).env_remove("TRANCHE_REPOSITORY").env("FAILPOINTS", failpoints),
    )
}

#[test]
fn preview_looks_up_in_it_once_it_exists() {
    let folder = tempfile::tempdir().unwrap();
    let step =
        "{name: a, reader: {file: {path: in.csv, delimited: {}}}, processors: [{lookup: {query: select n from t}}],
        writers: [{file: {path: out.csv, delimited: {}}}]}";
    fs::write(
        folder.path().join("job.yaml"),
        format!("{}spec: {{steps: [{step}]}}", JOB.split("spec").next().unwrap()),
    )
    .unwrap();
    fs::write(folder.path().join("in.csv"), "id\nx\n").unwrap();
    let run = |arguments: &[&str]| tranche(folder.path(), arguments, "").wait();
    run(&["preview", "job.yaml"]).exits(2).says("there is no database yet");
    run(&["sql", "create table t as select 707 as n"]).exits(0);
    run(&["preview", "job.yaml"]).exits(0).says("707");
}

#[test]
fn it_is_kept_beside_the_manifest_adopted_after_a_kill_and_stopped_after_use() {
    let root = tempfile::tempdir().unwrap();
    // Longer than a socket's path may be.
    let name = "with space ".repeat(12);
    let folder = root.path().join(&name);
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("job.yaml"), JOB).unwrap();
    let (manifest, pid_file) = (format!("{name}/job.yaml"), folder.join(".tranche/postgres/postmaster.pid"));

    assert_eq!(tranche(root.path(), &["run", &manifest], "after-commit=return(kill)").wait().code, None);
    assert!(pid_file.exists());
    tranche(root.path(), &["run", &manifest], "").wait().exits(0).says("Completed (attempt 2)");
    assert!(!pid_file.exists());
    assert_eq!(tranche(&folder, &["sql", "table t"], "").wait().exits(0).stdout, "n\n7\n");
    tranche(root.path(), &["history", &manifest], "").wait().exits(0).says("RunnerLost");
    tranche(root.path(), &["history", "job"], "").wait().exits(1).says("no job has run here");
}

#[test]
fn commands_that_start_together_share_one_server_and_one_execution() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("job.yaml"), JOB).unwrap();
    let runs = [(); 3].map(|()| tranche(folder.path(), &["run", "job.yaml"], ""));
    for outcome in runs.map(Process::wait) {
        assert!(matches!(outcome.code, Some(0 | 4)), "{outcome:#?}");
    }
    let history = tranche(folder.path(), &["history", "job", "-o", "json"], "").wait().json();
    assert_eq!((history.as_array().unwrap().len(), &history[0]["phase"]), (1, &"Completed".into()));
    assert!(!folder.path().join(".tranche/postgres/postmaster.pid").exists());
}
