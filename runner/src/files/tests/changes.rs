//! Which files are read, and what happens when they change.

use std::{
    ffi::OsStr,
    fs::{self, File, Permissions},
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
};

use tranche_model::Reason::{self, InputChanged};

use super::{Input, TestRun, assert_refused, encodings::gzip, spec};

const PLAIN: &str = "delimited: {}";

fn three_files() -> Input {
    let input = Input::new("path: '*.csv', delimited: {}");
    [("b.csv", "a\n1\n"), ("d.csv", "a\n2\n3\n"), ("f.csv", "a\n4\n")]
        .iter()
        .for_each(|(name, text)| input.write(name, text));
    input
}

#[test]
fn a_glob_reads_its_files_in_name_order_each_with_its_own_dialect() {
    let input = Input::new("path: 'in/**/*.csv', delimited: {}, fields: [{name: a}, {name: b}]");
    input.write("in/2.csv", "B;A\n4;3\n");
    input.write("in/1.csv", "a,b\n1,2\n");
    input.write("in/sub.csv/3.csv", "a,b\n5,6\n");
    input.write("in/.upload.csv", "a,b\n0,0\n");
    fs::write(input.folder.path().join(OsStr::from_bytes(b"in/z\xe4.csv")), "a,b\n7,8\n").unwrap();
    let expected = [
        "in/1.csv:2 {'a':'1','b':'2'}",
        "in/2.csv:2 {'a':'3','b':'4'}",
        "in/sub.csv/3.csv:2 {'a':'5','b':'6'}",
        "in/z\u{fffd}.csv:2 {'a':'7','b':'8'}",
    ];
    assert_eq!(input.records(), expected);
    assert_eq!(Input::of("path: 'report[1].csv', delimited: {}", "a\n1\n").items(), ["{'a':'1'}"]);
}

#[test]
fn a_missing_input_fails_unless_it_is_not_strict() {
    for path in ["f", "'in/*.csv'"] {
        Input::new(&format!("path: {path}, {PLAIN}")).refuses(Reason::InputMissing, "strict: false");
        assert_eq!(Input::new(&format!("path: {path}, strict: false, {PLAIN}")).records(), [""; 0]);
    }
}

#[test]
fn an_edit_after_the_committed_part_resumes_and_one_inside_it_does_not() {
    type Compress = fn(&[u8]) -> Vec<u8>;
    let compressors: [(&str, Compress); 2] = [("f", <[u8]>::to_vec), ("f.gz", gzip)];
    for (name, compress) in compressors {
        let input = Input::of(&format!("path: {name}, {PLAIN}"), compress(b"a\n1\n2\nbad\n"));
        let committed = input.committed(2);
        input.write(name, compress(b"a\n1\n2\n3\n4\n"));
        assert_eq!(input.finish(&committed).unwrap().len(), 4);
        for edited in ["a\n1\n7\nbad\n", "b\n1\n2\nbad\n", "a\n1\n", "a\n0\n1\n2\nbad\n", ""] {
            input.write(name, compress(edited.as_bytes()));
            assert_refused(input.finish(&committed), InputChanged, "committed part, which ends on line 3");
        }
    }
}

#[test]
fn an_untouched_file_resumes_without_its_committed_part_being_read() {
    let input = Input::of(PLAIN, "a\n1\n2\n");
    // A file that was written within the last tick of the clock has no version yet.
    let is_versioned = |run: &TestRun| run.resume.position.as_ref().unwrap()["file"]["version"].is_string();
    let mut committed = std::iter::repeat_with(|| input.committed(1)).find(is_versioned).unwrap();
    committed.resume.position.as_mut().unwrap()["file"]["hash"] = 0.into();
    assert_eq!(input.finish(&committed).unwrap(), ["2 {'a':'1'}", "3 {'a':'2'}"]);
    input.write("f", "a\n1\n2\n");
    assert_refused(input.finish(&committed), InputChanged, "committed part");
}

#[test]
fn a_fixed_copy_under_another_name_resumes() {
    let mut input = Input::of(PLAIN, "a\n1\nbad\n");
    let committed = input.committed(1);
    input.write("fixed", "a\n1\n2\n");
    input.spec = spec("path: fixed, delimited: {}");
    assert_eq!(input.finish(&committed).unwrap(), ["2 {'a':'1'}", "fixed:3 {'a':'2'}"]);
}

#[test]
fn the_dialect_stays_what_it_was_whatever_follows_the_commit() {
    let input = Input::of("delimited: {names: [a, b]}", "x;1,5\ny;2\n");
    let committed = input.committed(1);
    input.write("f", "x;1,5\ny,2\nz,3\n");
    assert_eq!(input.finish(&committed).unwrap(), ["1 {'a':'x','b':'1,5'}", "2 parse.columns", "3 parse.columns"]);
}

#[test]
fn a_committed_last_line_may_get_its_line_end_but_must_not_grow() {
    let input = Input::of(PLAIN, "a\n1\n2");
    let committed = input.committed(2);
    input.write("f", "a\n1\n2\r\n3\n");
    assert_eq!(input.finish(&committed).unwrap(), ["2 {'a':'1'}", "3 {'a':'2'}", "4 {'a':'3'}"]);
    input.write("f", "a\n1\n25\n");
    assert_refused(input.finish(&committed), InputChanged, "line 3 was committed as the last one, and has grown");
}

#[test]
fn finished_files_must_stay_as_they_were_and_none_may_come_before_them() {
    let cases = [
        ("b.csv", Some("a\n9\n"), "b.csv: has changed"),
        ("b.csv", Some("a\n1\n9\n"), "b.csv: has changed"),
        ("b.csv", None, "b.csv has commits, and is no longer there"),
        ("d.csv", None, "d.csv has commits, and is no longer there"),
        ("a.csv", Some("a\n1\n"), "a.csv is new, and sorts before b.csv"),
        ("c.csv", Some("a\n9\n"), "c.csv is new, and sorts before d.csv"),
    ];
    for (name, content, words) in cases {
        let input = three_files();
        let committed = input.committed(2);
        match content {
            Some(content) => input.write(name, content),
            None => fs::remove_file(input.folder.path().join(name)).unwrap(),
        }
        assert_refused(input.finish(&committed), InputChanged, words);
    }
}

#[test]
fn a_finished_file_may_be_written_again_and_a_later_one_added() {
    let input = three_files();
    let committed = input.committed(2);
    input.write("b.csv", "a\n1\n");
    input.write("e.csv", "a\n9\n");
    assert_eq!(input.finish(&committed).unwrap()[2..], ["d.csv:3 {'a':'3'}", "e.csv:2 {'a':'9'}", "f.csv:2 {'a':'4'}"]);
}

#[test]
fn a_file_that_changes_under_the_reader_is_refused_before_the_commit() {
    let while_reading = |change: &dyn Fn(&std::path::Path)| {
        let input = Input::of(PLAIN, "a\n1\n2\n3\n");
        let path = input.folder.path().join("f");
        File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let mut run = TestRun::default();
        let mut reader = run.open(&input.spec, input.folder.path()).unwrap();
        run.go_on(&mut *reader, 1).unwrap();
        change(&path);
        run.go_on(&mut *reader, 1)
    };
    let changes: [&dyn Fn(&std::path::Path); 5] = [
        &|path| fs::write(path, "a\n1\n2\n3\n4\n").unwrap(),
        &|path| fs::write(path, "a\n1\n").unwrap(),
        &|path| fs::remove_file(path).unwrap(),
        &|path| {
            fs::copy(path, path.with_extension("new")).unwrap();
            fs::rename(path.with_extension("new"), path).unwrap();
        },
        &|path| {
            fs::write(path, "a\n1\n7\n3\n").unwrap();
            File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        },
    ];
    for change in changes {
        assert_refused(while_reading(change), InputChanged, "f: was changed, replaced or removed");
    }
    assert!(while_reading(&|path| fs::set_permissions(path, Permissions::from_mode(0o400)).unwrap()).unwrap());
}

#[test]
fn progress_is_the_share_of_all_bytes_that_is_read() {
    let input = three_files();
    let mut run = TestRun::default();
    let mut reader = run.open(&input.spec, input.folder.path()).unwrap();
    run.go_on(&mut *reader, 2).unwrap();
    assert!((reader.checkpoint().unwrap().progress.unwrap() - 8.0 / 14.0).abs() < 1e-9);
    run.go_on(&mut *reader, 9).unwrap();
    assert_eq!(reader.checkpoint().unwrap().progress, Some(1.0));
}
