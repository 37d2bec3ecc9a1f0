//! A file is written exactly once, and appears only when it is complete.

use std::{fs, path::PathBuf, process::Command};

use rustix::process::Signal;
use tranche_tests::{Fixture, Process, wait_for};

const RECORDS: &str = "1,é\n2,ü\n3,ñ\n4,ø\n5,ß\n6,ç\n7,å\n8,ž\n";

fn job(fixture: &Fixture, name: &str, chunk_size: usize, settings: &str) {
    let spec = format!(
        "parameters: [{{name: name, value: a}}]
steps:
- name: copy
  chunkSize: {chunk_size}
  reader: {{file: {{path: in.csv, delimited: {{}}}}}}
  writers: [{{file: {{path: out/$(params.name).csv, header: top, footer: end $(count), delimited: {{}}, {settings}}}}}]"
    );
    fixture.named_job(name, &spec);
}

fn fixture(chunk_size: usize) -> Fixture {
    let fixture = Fixture::new();
    fixture.write("in.csv", format!("id,name\n{RECORDS}"));
    job(&fixture, "job", chunk_size, "");
    fixture
}

fn files(fixture: &Fixture) -> Vec<PathBuf> {
    fs::read_dir(fixture.path("out")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[track_caller]
fn assert_whole(fixture: &Fixture) {
    assert_eq!(fixture.read("out/a.csv"), format!("top\nid,name\n{RECORDS}end 8\n"));
    assert_eq!(files(fixture), [fixture.path("out/a.csv")]);
}

#[test]
fn a_restart_leaves_one_header_each_record_once_and_one_footer() {
    let fixture = fixture(5);
    fixture.run_and_kill_after(1);
    assert!(!fixture.path("out/a.csv").exists());
    fixture.run().completed("8/8/0/0");
    assert_whole(&fixture);
}

#[test]
fn a_kill_at_any_point_loses_and_doubles_nothing() {
    let fixture = fixture(3);
    let in_chunks = ["after-write", "before-sync", "after-sync", "before-commit", "after-commit"];
    let at_the_end = ["before-finish", "before-upload", "after-upload", "before-rename"];
    let once_shown = ["after-rename", "after-delivery", "after-finish"];
    let points = in_chunks.into_iter().flat_map(|point| (0..3).map(move |passes| (point, passes)));
    for (index, (point, passes)) in
        points.chain(at_the_end.into_iter().chain(once_shown).map(|point| (point, 0))).enumerate()
    {
        job(&fixture, &format!("job{index}"), 3, "");
        let killed = fixture.start(&format!("{point}={passes}*off->return(kill)")).wait();
        assert_eq!(killed.code, None, "{point}: {killed:?}");
        assert_eq!(fixture.path("out/a.csv").exists(), once_shown.contains(&point), "{point}");
        fixture.run().completed("8/8/0/0");
        assert_whole(&fixture);
        fs::remove_file(fixture.path("out/a.csv")).unwrap();
    }
}

#[test]
fn a_runner_that_wakes_after_its_successor_cannot_spoil_the_file() {
    let fixture = fixture(3);
    let stale = fixture.start("after-write=1*off->1*return(freeze)");
    wait_for("the runner to freeze", || stale.is_frozen());
    fixture.run().completed("8/8/0/0");
    stale.signal(Signal::CONT);
    assert_ne!(stale.wait().code, Some(0));
    assert_whole(&fixture);
}

#[test]
fn a_temporary_file_that_is_missing_short_or_changed_is_a_refusal() {
    let fixture = fixture(5);
    fixture.run_and_kill_after(1);
    let temporary = files(&fixture).remove(0);
    let content = fs::read_to_string(&temporary).unwrap();
    fs::remove_file(&temporary).unwrap();
    fixture.run().failed("TargetChanged").says("missing");
    for damaged in [&content[..10], &content.replace('3', "9")] {
        fs::write(&temporary, damaged).unwrap();
        fixture.run().failed("TargetChanged");
    }
    fs::write(&temporary, content + "never committed").unwrap();
    fixture.run().completed("8/8/0/0");
    assert_whole(&fixture);
}

#[test]
fn a_restart_cannot_change_the_layout_of_a_half_written_file() {
    let fixture = fixture(5);
    fixture.run_and_kill_after(1);
    job(&fixture, "job", 5, "fields: [{name: name}, {name: id}]");
    fixture.run().failed("SpecChanged");
}

#[test]
fn a_full_disk_fails_the_step_and_a_restart_finishes_the_file() {
    let fixture = fixture(100);
    let records: String = (0..2_000).map(|id| format!("{id},name\n")).collect();
    fixture.write("in.csv", format!("id,name\n{records}"));
    // A limit on the size of files cuts a write short as a full disk does, and needs no privilege.
    let (run, mut limited) = (fixture.run_command(&[]), Command::new("sh"));
    limited.args(["-c", "trap '' XFSZ; ulimit -f 8; exec \"$@\"", "sh"]).arg(run.get_program()).args(run.get_args());
    limited.current_dir(fixture.path("")).env("TRANCHE_REPOSITORY", fixture.postgres.url());
    let failed = Process::start(&mut limited).wait().failed("OutputFailed").says("Make room");
    assert!(failed.json()["written"].as_u64().unwrap() >= 100 && !fixture.path("out/a.csv").exists());
    fixture.run().completed("2000/2000/0/0");
    assert_eq!(fixture.read("out/a.csv"), format!("top\nid,name\n{records}end 2000\n"));
}

#[test]
fn a_file_that_is_there_is_replaced_only_on_request() {
    let fixture = fixture(5);
    fixture.write("out/a.csv", "yesterday's");
    fixture.run().failed("OutputFailed").counts("0/0/0/0").says("overwrite: true");
    fs::remove_file(fixture.path("out/a.csv")).unwrap();
    assert_eq!(fixture.start("before-rename=return(kill)").wait().code, None);
    fixture.write("out/a.csv", "another job's");
    fixture.run().failed("OutputFailed");
    assert_eq!(fixture.read("out/a.csv"), "another job's");
    job(&fixture, "job", 5, "overwrite: true");
    fixture.run().completed("8/8/0/0");
    assert_whole(&fixture);
}

#[test]
fn a_parameter_cannot_lead_the_path_out_of_its_folder() {
    let fixture = fixture(5);
    fixture.run_with(&["-p", "name=../escaped"]).says("out of its folder");
    assert!(!fixture.path("escaped.csv").exists());
    fixture.run_with(&["-p", "name=2027/..b"]).completed("8/8/0/0");
    assert!(fixture.path("out/2027/..b.csv").exists());
}

#[test]
fn a_glob_never_picks_up_a_temporary_file() {
    let fixture = fixture(5);
    fixture.run_and_kill_after(1);
    assert_eq!(files(&fixture).len(), 1);
    for glob in ["out/*", "out/.*"] {
        let reader = format!("{{file: {{path: '{glob}', delimited: {{}}}}}}");
        fixture.named_job(
            "reader",
            &format!("steps: [{{name: a, reader: {reader}, writers: [{{file: {{path: x, json: {{}}}}}}]}}]"),
        );
        fixture.run().failed("InputMissing");
    }
}

#[test]
fn skips_go_into_a_file_once_each() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int check (id <> 4))");
    fixture.write("in.csv", "id\n1\n=x\n3\n4\n5\n");
    fixture.job(
        "steps:
- name: load
  chunkSize: 2
  reader: {file: {path: in.csv, delimited: {}}}
  writers: [{postgres: {table: t}}]
  skip:
    errors: [parse, constraint]
    writers:
    - file:
        path: out/skips.csv
        delimited: {formulas: Escape}
        fields: [{name: line}, {name: class}, {name: text}]
        footer: $(count) skipped",
    );
    assert_eq!(fixture.start("before-commit=1*off->return(kill)").wait().code, None);
    fixture.run().completed("5/3/0/2");
    assert_eq!(
        fixture.read("out/skips.csv"),
        "line,class,text\n3,parse.value,\"'=x\"\n5,constraint.check,4\n2 skipped\n"
    );
    assert_eq!(files(&fixture).len(), 1);
}

#[test]
fn a_file_whose_committed_part_takes_long_to_copy_is_resumed() {
    let fixture = Fixture::new();
    fixture.write("in.csv", "n\n1\n2\n");
    fixture.job(
        "steps: [{name: copy, chunkSize: 1, reader: {file: {path: in.csv, delimited: {}}},
          writers: [{file: {path: out.csv, delimited: {}}}], retry: {maxAttempts: 1}}]",
    );
    fixture.run_and_kill_after(1);
    // The watchdog gives a silent connection up after 35 seconds.
    fixture.start("before-spool-copy=sleep(40000)").wait().completed("2/2/0/0");
    assert_eq!(fixture.read("out.csv"), "n\n1\n2\n");
}
