//! Archives as `zip` and `tar` make them.

use std::{fs, io::Write, process::Command};

use tranche_model::Reason::{self, InputChanged, InputMissing, InputUnreadable, LimitExceeded};

use super::{Input, TestRun, assert_refused, encodings::gzip, spec};

pub(super) const PLAIN: &str = "delimited: {}";
pub(super) const ZIP: &str = "zip -q ../out.zip \"$@\" && cat ../out.zip";
pub(super) const TAR: &str = "tar -cf - \"$@\"";

/// What a script prints that is given these files, in this order.
pub(super) fn pack(script: &str, files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let input = Input::new(PLAIN);
    fs::create_dir(input.folder.path().join("in")).unwrap();
    files.iter().for_each(|(name, content)| input.write(&format!("in/{name}"), content));
    let mut shell = Command::new("sh");
    shell.args(["-ec", script, "sh"]).args(files.iter().map(|(name, _)| name));
    let output = shell.current_dir(input.folder.path().join("in")).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

const FILES: [(&str, &str); 3] = [("b.csv", "a\n3\n"), ("x/c.csv", "a\n4\n5"), ("a.csv", "a\n1\n2\n")];
const RECORDS: [&str; 5] = [
    "f/a.csv:2 {'a':'1'}",
    "f/a.csv:3 {'a':'2'}",
    "f/b.csv:2 {'a':'3'}",
    "f/x/c.csv:2 {'a':'4'}",
    "f/x/c.csv:3 {'a':'5'}",
];

impl Input {
    /// It must fail before its first record.
    #[track_caller]
    pub(super) fn refuses_at_once(&self, reason: Reason, words: &str) {
        assert_refused(TestRun::default().run(&self.spec, self.folder.path(), 1), reason, words);
    }

    /// Whatever is cut from the content or changed in it, it gives no record, or else the right ones.
    #[track_caller]
    pub(super) fn survives_damage(&self, content: &[u8], step: usize) {
        self.write(&self.spec.path, content);
        let items = |records: Vec<String>| -> Vec<_> {
            records.iter().map(|record| record.split_once(' ').unwrap().1.to_owned()).collect()
        };
        let expected = items(self.finish(&TestRun::default()).unwrap());
        for place in (0..content.len()).step_by(step) {
            let mut altered = content.to_vec();
            altered[place] ^= 1 << (place % 8);
            for (how, damaged) in [("cut", &content[..place]), ("altered", &altered)] {
                self.write(&self.spec.path, damaged);
                let mut run = TestRun::default();
                match run.run(&self.spec, self.folder.path(), 1) {
                    Ok(_) => assert_eq!(items(self.finish(&run).unwrap()), expected, "{how} at {place}"),
                    Err(fault) => assert!(
                        matches!(fault.reason, InputUnreadable | LimitExceeded) && fault.remedy.is_some(),
                        "{how} at {place}: {fault}"
                    ),
                }
            }
        }
    }
}

#[test]
fn entries_are_read_in_name_order_whatever_has_packed_them() {
    let python = "python3 -m zipfile -c ../out.zip a.csv b.csv x && cat ../out.zip";
    let scripts = [
        ZIP,
        "zip -q0 ../out.zip \"$@\" && cat ../out.zip",
        "zip -qr -fz ../out.zip . && cat ../out.zip",
        "zip -qr - . | cat",
        "echo a comment | zip -qz ../out.zip \"$@\" && cat ../out.zip",
        python,
        TAR,
        "tar -czf - .",
        "tar --format=pax --pax-option=comment=all -cf - . | gzip | gzip",
        "tar --format=ustar -b1 -cf - \"$@\"",
    ];
    for script in scripts {
        assert_eq!(Input::of(PLAIN, pack(script, &FILES)).records(), RECORDS, "{script}");
    }
    assert_eq!(Input::of(PLAIN, zstd::encode_all(&*pack(TAR, &FILES), 1).unwrap()).records(), RECORDS);
}

#[test]
fn layers_are_known_by_their_bytes_and_text_is_text_whatever_the_name() {
    for name in ["f.csv", "f.zip", "f.zst", "f.pgp"] {
        assert_eq!(Input::of(&format!("path: {name}, {PLAIN}"), gzip(b"a\n1\n")).items(), ["{'a':'1'}"]);
    }
    for name in ["f.zip", "f.tar", "f.pgp", "f.asc"] {
        assert_eq!(Input::of(&format!("path: {name}, {PLAIN}"), "PK\n1\n").items(), ["{'PK':'1'}"]);
    }
    Input::of(PLAIN, b"7z\xbc\xaf\x27\x1c\0\x04").refuses_at_once(InputUnreadable, "f: is packed with 7z");
}

#[test]
fn archives_and_plain_files_follow_each_other_in_restarts_and_shares() {
    let inner = pack(ZIP, &[("é [1]*.csv", "a\n2\n"), ("$(x).csv", "a\n1\n"), ("header.csv", "a\n")]);
    let long = format!("{}.csv.gz", "n".repeat(200));
    let input = Input::new(&format!("path: 'in/*', strict: false, {PLAIN}"));
    input.write("in/1", pack(TAR, &[(&long, gzip(b"a\n3\n")), ("inner.zip", inner)]));
    input.write("in/2", pack("mkdir empty; tar -cf - empty", &[] as &[(&str, &str)]));
    input.write("in/3", "a\n4\n");
    input.write("in/4", pack(ZIP, &[("a", "a\n5\n")]));
    let expected = [
        "in/1/inner.zip/$(x).csv:2 {'a':'1'}",
        "in/1/inner.zip/é [1]*.csv:2 {'a':'2'}",
        &format!("in/1/{long}:2 {{'a':'3'}}"),
        "in/3:2 {'a':'4'}",
        "in/4/a:2 {'a':'5'}",
    ];
    assert_eq!(input.records(), expected);
}

#[test]
fn entries_picks_by_name_or_by_path_and_clutter_is_left_out() {
    let files = [
        ("a.csv", b"a\n1\n".to_vec()),
        ("x/a.csv", b"a\n2\n".to_vec()),
        ("x/b.txt", b"a\n3\n".to_vec()),
        ("z.zip", pack(ZIP, &[("c.csv", "a\n4\n"), ("d.txt", "a\n5\n")])),
        ("__MACOSX/x/a.csv", b"\0".to_vec()),
        ("x/._a.csv", b"\0".to_vec()),
        (".DS_Store", b"\0".to_vec()),
    ];
    let archive = pack(ZIP, &files);
    let cases =
        [("*", "12345"), ("*.csv", "12"), ("x/*", "23"), ("z.zip", "45"), ("*.zip/*.csv", "4"), ("**/*.csv", "124")];
    for (glob, expected) in cases {
        let items = Input::of(&format!("entries: '{glob}', {PLAIN}"), &archive).items();
        assert_eq!(items.concat().replace(|c: char| !c.is_ascii_digit(), ""), expected, "{glob}");
    }
    assert_eq!(Input::of(PLAIN, &archive).items().len(), 5);
    Input::of(&format!("entries: '*.xml', {PLAIN}"), &archive)
        .refuses_at_once(InputMissing, "f: has no entry that `entries` matches, but has a.csv");
    Input::of(&format!("entries: '[', {PLAIN}"), &archive).refuses_at_once(Reason::InvalidSpec, "not a valid glob");
}

#[test]
fn entries_that_cannot_be_read_are_named_unless_they_are_left_out() {
    let cases = [
        ("ln -s a.csv z; tar -cf - a.csv z", "f/z: is a link"),
        ("ln a.csv z; tar -cf - a.csv z", "f/z: is a link"),
        ("ln -s a.csv z; zip -qy ../o.zip a.csv z; cat ../o.zip", "f/z: is a link"),
        ("mkfifo z; tar -cf - a.csv z", "f/z: is not a regular file"),
        ("truncate -s 1M z; tar -Scf - z a.csv", "f/z: is a sparse file"),
        ("truncate -s 1M z; tar --format=pax -Scf - z a.csv", "z: is a sparse file"),
        ("cp a.csv z; zip -q ../o.zip a.csv; zip -qP word ../o.zip z; cat ../o.zip", "f/z: has a ZIP password"),
        ("seq 999 > z; zip -q ../o.zip a.csv; zip -qZ bzip2 ../o.zip z; cat ../o.zip", "f/z: is compressed by another"),
        ("cp a.csv z; tar -cf ../o a.csv z; tar -rf ../o ./z; cat ../o", "f: has two entries named z"),
        ("cp a.csv zq1; cp a.csv zq2; zip -q ../o.zip *; LC_ALL=C sed s/zq2/zq1/g ../o.zip", "two entries named zq1"),
    ];
    for (script, message) in cases {
        let archive = pack(script, &[("a.csv", "a\n1\n")]);
        Input::of(PLAIN, &archive).refuses_at_once(InputUnreadable, message);
        assert_eq!(Input::of(&format!("entries: a.csv, {PLAIN}"), &archive).items(), ["{'a':'1'}"], "{script}");
    }
}

#[test]
fn a_cut_off_or_altered_archive_gives_no_record() {
    let input = |name: &str| Input::new(&format!("path: {name}, entries: '*.csv', {PLAIN}"));
    input("f.zip").survives_damage(&pack(ZIP, &FILES), 1);
    input("f.zip").survives_damage(&pack("zip -qr - . | cat", &FILES), 1);
    input("f.tgz").survives_damage(&pack("tar -czf - .", &FILES), 1);
    input("f.gz").survives_damage(&gzip(b"a\n1\n2\n3\n"), 1);

    let damaged = "is cut off, altered or damaged";
    let tar = pack(TAR, &FILES);
    let mut without_a_header = tar.clone();
    without_a_header[1024..1536].fill(0);
    for content in [&tar[..1024], &tar[..1540], &tar[..3072], &without_a_header, &tar.repeat(2)] {
        Input::of(PLAIN, content).refuses_at_once(InputUnreadable, &format!("the tar archive {damaged}"));
    }
    let appended = [pack(ZIP, &FILES), pack(ZIP, &[("d.csv", "a\n6\n")])].concat();
    Input::of(PLAIN, appended).refuses_at_once(InputUnreadable, &format!("the ZIP archive {damaged}"));
    let altered =
        pack("zip -q0 ../o.zip \"$@\"; LC_ALL=C sed s/12345/12346/ ../o.zip", &[("a", "a\n1\n"), ("b", "12345")]);
    Input::of(PLAIN, altered).refuses_at_once(InputUnreadable, "f/b: cannot be read: the ZIP archive");
    let large = gzip(format!("a\n{}", "1\n".repeat(200_000)).as_bytes());
    Input::of(PLAIN, &large[..large.len() - 1]).refuses_at_once(InputUnreadable, &format!("the gzip data {damaged}"));
}

#[test]
fn a_corrected_archive_resumes_unless_what_is_committed_has_changed() {
    let input = Input::of(PLAIN, pack(ZIP, &[("a", "a\n1\n"), ("b", "a\n2\nbad\nbad\n")]));
    let committed = input.committed(2);
    input.write("f", pack(TAR, &[("a", "a\n1\n"), ("b2", "a\n2\n3\n"), ("c", "a\n4\n")]));
    assert_eq!(input.finish(&committed).unwrap()[2..], ["f/b2:3 {'a':'3'}", "f/c:2 {'a':'4'}"]);
    let cases: [(&[_], _); 4] = [
        (&[("a", "a\n7\n"), ("b", "a\n2\n3\n")], "f: has changed in its first entry"),
        (&[("0", "a\n0\n"), ("a", "a\n1\n"), ("b", "a\n2\n3\n")], "f: has changed in its first entry"),
        (&[("a", "a\n1\n"), ("b", "a\n7\n3\n")], "f/b: has changed in its committed part"),
        (&[("a", "a\n1\n")], "f/b has commits, and is no longer there"),
    ];
    for (files, message) in cases {
        input.write("f", pack(ZIP, files));
        assert_refused(input.finish(&committed), InputChanged, message);
    }
    input.write("f", "a\n2\n3\n");
    assert_refused(input.finish(&committed), InputChanged, "f: has changed in its first entry");
}

#[test]
fn a_finished_archive_may_be_packed_again_but_not_gain_or_lose_entries() {
    let input = Input::of(PLAIN, pack(ZIP, &FILES));
    let committed = input.committed(usize::MAX);
    input.write("f", pack(TAR, &FILES));
    assert_eq!(input.finish(&committed).unwrap(), RECORDS);
    for files in [&FILES[..2], &[FILES[0], FILES[1], FILES[2], ("z", "a\n6\n")]] {
        input.write("f", pack(ZIP, files));
        assert_refused(input.finish(&committed), InputChanged, "f: has changed since it was committed to its end");
    }
}

#[test]
fn entries_may_change_at_a_restart_if_it_keeps_the_committed_ones() {
    let mut input = Input::of(PLAIN, pack(ZIP, &FILES));
    // Without a version, the content would be compared in any case.
    let is_versioned = |run: &TestRun| run.resume.position.as_ref().unwrap()["archive"]["version"].is_string();
    let committed = std::iter::repeat_with(|| input.committed(3)).find(is_versioned).unwrap();
    input.spec = spec(&format!("entries: '[ab].csv', {PLAIN}"));
    assert_eq!(input.finish(&committed).unwrap(), RECORDS[..3]);
    input.spec = spec(&format!("entries: '[bc].csv', {PLAIN}"));
    assert_refused(input.finish(&committed), InputChanged, "or `entries` picks");
}

#[test]
fn what_is_read_is_what_was_checked_though_the_file_is_overwritten() {
    let input = Input::of(PLAIN, pack(TAR, &FILES));
    let mut run = TestRun::default();
    let mut reader = run.open(&input.spec, input.folder.path()).unwrap();
    run.go_on(&mut *reader, 1).unwrap();
    input.write("f", pack(TAR, &FILES.map(|(name, _)| (name, "a\n9\n"))));
    run.go_on(&mut *reader, usize::MAX).unwrap();
    assert_eq!(super::brief(&run.records), RECORDS);
}

#[test]
fn progress_rises_through_an_archive() {
    let input = Input::of(PLAIN, pack(ZIP, &FILES));
    let mut run = TestRun::default();
    let mut reader = run.open(&input.spec, input.folder.path()).unwrap();
    let mut after_a_record = || {
        run.go_on(&mut *reader, 1).unwrap();
        reader.checkpoint().unwrap().progress.unwrap()
    };
    let progress: Vec<_> = (0..6).map(|_| after_a_record()).collect();
    assert!(progress[0] > 0.0 && progress[..5].is_sorted_by(|a, b| a < b) && progress[5] == 1.0, "{progress:?}");
}

#[test]
fn an_archive_past_a_limit_is_refused() {
    let nested = |depth| (0..depth).fold(b"a\n1\n".to_vec(), |inner, _| gzip(&inner));
    assert_eq!(Input::of(PLAIN, nested(8)).items(), ["{'a':'1'}"]);
    Input::of(PLAIN, nested(9)).refuses_at_once(LimitExceeded, "more than 8 layers");

    let mut many = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    (0..=100_000).for_each(|number| many.start_file(number, stored).unwrap());
    Input::of(PLAIN, many.finish().unwrap().into_inner()).refuses_at_once(LimitExceeded, "more than 100000 entries");

    let mut zeros = Vec::new();
    let frame = zstd::encode_all(&*vec![0; 1 << 20], 1).unwrap();
    (0..100_000).for_each(|_| zeros.write_all(&frame).unwrap());
    Input::of(PLAIN, pack(ZIP, &[("zeros", zeros)]))
        .refuses_at_once(LimitExceeded, "f/zeros: unpacks to more than 256 MiB and more than 200 times its size");

    let mut long_name = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_size(0);
    long_name.append_data(&mut header, "n".repeat(2 << 20), std::io::empty()).unwrap();
    Input::of(PLAIN, long_name.into_inner().unwrap()).refuses_at_once(InputUnreadable, "the tar archive");
}
