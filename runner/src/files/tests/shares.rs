use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use serde_json::json;
use tranche_model::{Reason, Result};

use super::{Input, TestRun, assert_refused, encodings::gzip, test_support};

const PLAIN: &str = "delimited: {}";

impl Input {
    fn shares(&self, count: usize) -> Vec<TestRun> {
        test_support::split(&self.spec, self.folder.path(), count).unwrap()
    }

    fn finish_all(&self, shares: &[TestRun]) -> Result<Vec<String>> {
        shares.iter().try_fold(Vec::new(), |all, share| Ok([all, self.finish(share)?].concat()))
    }
}

#[test]
fn byte_ranges_hold_each_record_once_whatever_the_line_ends_and_quotes() {
    let rows: [fn(usize) -> String; 3] = [
        |id| format!("{id},x\r\r\n"),
        |id| format!("{id},\"x\n{id},\"\"y\r\n\"\n"),
        |id| if id % 50 == 0 { format!("{id},\"\n1,2\n\"\r") } else { format!("{id},5\" nail\n") },
    ];
    for row in rows {
        let input = Input::of(PLAIN, format!("id,note\n{}", (0..5000).map(row).collect::<String>()));
        let whole = input.finish(&TestRun::default()).unwrap();
        assert_eq!(whole.len(), 5000);
        for count in [2, 7, 16] {
            let shares: Vec<_> = input.shares(count).iter().map(|share| input.finish(share).unwrap()).collect();
            assert_eq!(shares.concat(), whole);
            assert!(shares.len() == count && shares.iter().all(|share| share.len() > 4000 / count));
        }
    }
}

#[test]
fn files_are_shared_out_by_size_and_must_stay_there() {
    let input = Input::new("path: '*', delimited: {}");
    for (name, rows) in [("a", 3000), ("b", 9000), ("c", 3000), ("d", 1000)] {
        input.write(name, format!("a\n{}", "1234567\n".repeat(rows)));
    }
    let shares = input.shares(2);
    assert_eq!(shares.iter().map(|share| input.finish(share).unwrap().len()).collect::<Vec<_>>(), [9000, 7000]);
    assert_eq!(input.shares(9).len(), 4);
    input.write("e", "a\n1\n");
    assert_eq!(input.finish(&shares[0]).unwrap().len(), 9000);
    std::fs::remove_file(input.folder.path().join("b")).unwrap();
    assert_refused(input.finish(&shares[0]), Reason::InputChanged, "b was removed");
}

#[test]
fn what_cannot_be_split_is_one_share() {
    let content = "a\n".repeat(100);
    assert_eq!(Input::of("path: f.gz, delimited: {}", gzip(content.as_bytes())).shares(4).len(), 1);
    assert_eq!(Input::of("records: [{name: a, match: '*'}]", &content).shares(4).len(), 1);
    assert_eq!(Input::of("fixedWidth: {}, fields: [{name: a, range: '1'}]", &content).shares(4).len(), 4);
    assert_eq!(Input::new(PLAIN).shares(4).len(), 1);
}

/// Each line of a file is fixed, removed or doubled in turn, once the shares have committed what comes before it and
/// two records of the others.
#[test]
fn after_an_edit_the_shares_give_the_new_files_records_or_refuse() {
    let lines: Vec<String> = (0..30).map(|id| format!("{id},x\n")).collect();
    let text = |lines: &[String]| format!("id,note\n{}", lines.concat());
    let values = |records: Vec<String>| -> Vec<_> {
        records.iter().map(|it| it.split_once(' ').unwrap().1.to_owned()).collect()
    };
    for (replacement, most_refusals) in [("99,fixed at length\n", 0), ("", 4), ("98,y\n99,z\n", 4)] {
        let mut refusals = 0;
        for bad in 0..lines.len() {
            let input = Input::of(PLAIN, text(&lines));
            let (mut shares, mut first) = (input.shares(3), 0);
            for share in &mut shares {
                let size = input.finish(share).unwrap().len();
                let committed = if (first..first + size).contains(&bad) { bad - first } else { 2 };
                share.run(&input.spec, input.folder.path(), committed).unwrap();
                first += size;
            }
            input.write("f", text(&[&lines[..bad], &[replacement.to_owned()], &lines[bad + 1..]].concat()));
            match input.finish_all(&shares) {
                Ok(records) => assert_eq!(values(records), values(input.finish(&TestRun::default()).unwrap())),
                Err(fault) if fault.reason == Reason::InputChanged => refusals += 1,
                Err(fault) => panic!("{fault}"),
            }
        }
        assert!(refusals <= most_refusals, "{refusals} refusals of {replacement:?}");
    }
}

#[test]
fn a_later_share_notices_an_edit_of_its_own_commits_or_of_the_header() {
    let text = format!("a,b\n{}", (10..40).map(|id| format!("{id},x\n")).collect::<String>());
    let input = Input::of(PLAIN, &text);
    let mut share = input.shares(2).remove(1);
    share.run(&input.spec, input.folder.path(), 10).unwrap();
    for (edited, words) in [(text.replace("30,x", "30,y"), "committed part"), (text.replace("a,b", "b,a"), "header")] {
        input.write("f", edited);
        assert_refused(input.finish(&share), Reason::InputChanged, words);
    }
}

#[test]
fn a_boundary_among_equal_lines_is_not_guessed() {
    let input = Input::of(PLAIN, format!("a\nbad\n{}", "1\n".repeat(30)));
    let shares = input.shares(2);
    input.write("f", format!("a\n{}", "1\n".repeat(30)));
    for share in &shares {
        assert_refused(input.finish(share), Reason::InputChanged, "cannot be found");
    }
}

#[test]
fn a_long_share_resumes_whether_its_names_are_compressed_or_plain() {
    let (input, names) = (Input::new("path: '*', delimited: {}"), (0..600).map(|id| format!("{id:03}.csv")));
    names.clone().for_each(|name| input.write(&name, format!("name\n{name}\n")));
    let compressed = input.shares(2).remove(0);
    assert!(compressed.share.as_ref().unwrap().to_string().len() < 1500);
    let share = Some(json!({"of": "files", "names": names.step_by(2).collect::<Vec<_>>()}));
    let expected = input.finish(&TestRun::default()).unwrap().into_iter().step_by(2).collect::<Vec<_>>();
    for mut run in [compressed, TestRun { share, ..TestRun::default() }] {
        run.run(&input.spec, input.folder.path(), 280).unwrap();
        assert_eq!(input.finish(&run).unwrap(), expected);
    }
}

#[test]
fn files_whose_names_look_the_same_are_read_once() {
    let input = Input::new("path: '*', delimited: {}");
    for name in [b"a", b"\xe4", b"\xf6"] {
        std::fs::write(input.folder.path().join(OsStr::from_bytes(name)), format!("a\n{}\n", name[0])).unwrap();
    }
    assert_eq!(input.items().len(), 3);
}
