//! Bad keys, scattered groups, figures that do not fit, and manifests that cannot work.

use super::{READER, delivered, payments, write_job};

const KEYED: &str = "path: out/$(item.bank), delimited: {header: false}, fields: [{name: amount}]";

#[test]
fn a_key_that_would_lead_out_of_the_folder_is_its_records_error() {
    let long = "x".repeat(256);
    let keys = ["..", "../up", "/abs", "a/b", "a\\b", ".hidden", "", "\"a\nb\"", &long];
    let fixture = payments(&format!("{}$(x) [1]*,x,2\n", keys.map(|key| format!("{key},x,1\n")).concat()));
    write_job(&fixture, "job", KEYED, "");
    fixture.run().failed("BadRecord").says("in.csv line 2").says("`item.bank` in the file's path starts with a dot");
    write_job(&fixture, "job", KEYED, "skip: {errors: [data], limit: 20}");
    fixture.run().completed("10/1/0/9");
    assert_eq!(tranche_tests::files_in(&fixture.path("")), ["in.csv", "job.yaml", "out/$(x) [1]*"]);

    write_job(&fixture, "nul", &KEYED.replace("item.bank", r"'a\x00' + item.company"), "");
    fixture.run().failed("BadRecord").says("has a control character");
}

#[test]
fn two_keys_or_two_writers_cannot_share_a_file() {
    let fixture = payments("ab,secret,1\nc,d,1\na,bsecret,1\n");
    write_job(&fixture, "keys", &KEYED.replace("bank)", "bank)$(item.company), overwrite: true"), "");
    let outcome = fixture.run().failed("OutputFailed").says("in.csv line 4").says("give one name");
    assert!(!outcome.stdout.contains("secret") && !outcome.stderr.contains("secret"), "{outcome:?}");
    for other in ["out/c", "out/$(item.bank.lower())"] {
        let writers = format!("[{{file: {{{KEYED}}}}}, {{file: {{path: {other}, json: {{}}}}}}]");
        fixture.named_job(
            &format!("j{}", other.len()),
            &format!("steps: [{{name: a, reader: {READER}, writers: {writers}}}]"),
        );
        fixture.run().failed("OutputFailed").says("name the same file");
    }
    assert_eq!(delivered(&fixture), [""; 0]);
}

#[test]
fn a_group_that_comes_again_fails_at_its_line_also_after_a_restart() {
    let rows = "A,secret,1\nB,y,1\nA,y,1\nB,secret,1\n";
    let fixture = payments(&format!("{rows}A,secret,1\nA,z,1\nA,z,1\n"));
    write_job(&fixture, "job", &format!("{KEYED}, groups: [{{by: item.company}}]"), "skip: {errors: [data]}");
    for _ in 0..2 {
        let outcome =
            fixture.run().failed("OutputFailed").counts("4/4/0/0").says("in.csv line 6").says("come together");
        assert!(!outcome.stdout.contains("secret") && !outcome.stderr.contains("secret"), "{outcome:?}");
    }
    fixture.tranche(&["history", "job.yaml"]).says("group \"secret\" in out/A");
    assert_eq!(delivered(&fixture), [""; 0]);
    fixture.write("in.csv", format!("bank,company,amount\n{rows}A,z,1\n"));
    fixture.run().completed("5/5/0/0");
}

#[test]
fn a_figure_that_does_not_fit_holds_every_file_back_until_the_manifest_is_mended() {
    let fixture = payments("A,x,1\nB,y,60\nB,y,50\n");
    let job = |header: &str| {
        let file = |path, header| {
            format!(
                "{{file: {{path: out/$(item.bank){path}, fixedWidth: {{}}, fields: [{{name: amount, range: 1-2}}],
                    groups: [{{by: item.company, headerFields: [{header}]}}]}}}}"
            )
        };
        let writers = [file(".a", "{name: bank, range: '1'}"), file(".b", header)].join(", ");
        fixture.job(&format!(
            "steps: [{{name: a, chunkSize: 2, reader: {READER}, totals: {{amount: item.amount}}, writers: [{writers}]}}]"
        ));
    };
    job("{name: bank, range: '1'}, {value: totals.amount, range: 2-3}");
    let outcome = fixture.run().failed("OutputFailed").counts("2/2/0/0");
    outcome.says("group number 1: groups[0].headerFields, field at 2-3: is 3 long, and its range is 2");
    assert_eq!(delivered(&fixture), [""; 0]);
    job("{name: company, range: '1'}, {value: totals.amount, range: 2-5, pad: '0'}");
    fixture.run().completed("3/3/0/0");
    assert_eq!([fixture.read("out/A.b"), fixture.read("out/B.b")], ["x0001\n 1\n", "y0110\n60\n50\n"]);
}

#[test]
fn a_constant_that_does_not_fit_fails_before_any_record_is_read() {
    let fixture = payments("A,x,1\nA,x,1\nA,x,1\n");
    let settings = "path: out, fixedWidth: {}, fields: [{name: bank, range: '1'}],
        groups: [{by: item.bank, footerFields: [{value: \"'abc'\", range: 1-2}, {value: count, range: '3'}]}]";
    write_job(&fixture, "job", settings, "");
    fixture.run().failed("OutputFailed").counts("0/0/0/0").says("groups[0].footerFields");
}

#[test]
fn a_restart_refuses_only_the_edits_that_the_committed_rows_cannot_serve() {
    let fixture = payments("A,x,1\nA,x,2\nA,y,4\n");
    let plain = "path: out, overwrite: true, delimited: {header: false}, fields: [{name: amount}]";
    let edit = |name, more: &str| write_job(&fixture, name, &format!("{plain}, {more}"), "");
    edit("plain", "");
    fixture.run_and_kill_after(1);
    edit("plain", "header: $(count)");
    fixture.run().failed("SpecChanged").says("figures in a header");

    edit("counted", "header: $(count)");
    fixture.run_and_kill_after(1);
    edit("counted", "header: $(count), groups: [{by: item.company}]");
    fixture.run().failed("SpecChanged").says("groups");
    edit("counted", "header: $(first.bank)");
    fixture.run().failed("SpecChanged").says("now names `first`");
    edit("counted", "footer: $(totals.amount)");
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.read("out"), "1\n2\n4\n7\n");
}

#[test]
fn a_file_that_is_there_holds_the_others_back() {
    let fixture = payments("A,x,1\nB,x,2\n");
    fixture.write("out/B", "old");
    write_job(&fixture, "job", KEYED, "");
    fixture.run().failed("OutputFailed").says("exists already");
    assert_eq!(delivered(&fixture), ["B"]);
    std::fs::remove_file(fixture.path("out/B")).unwrap();
    fixture.run().completed("2/2/0/0");
    assert_eq!([fixture.read("out/A"), fixture.read("out/B")], ["1\n", "2\n"]);
}

#[test]
fn one_file_too_many_is_refused_before_any_is_written() {
    let fixture = payments(&(0..10_001).map(|bank| format!("{bank},x,1\n")).collect::<String>());
    fixture.job(&format!("steps: [{{name: a, reader: {READER}, writers: [{{file: {{{KEYED}}}}}]}}]"));
    fixture.run().failed("LimitExceeded").says("in.csv line 10002").says("more than 10000 files");
    assert_eq!(delivered(&fixture), [""; 0]);
}

#[test]
fn a_writer_that_cannot_work_is_refused_before_it_runs() {
    let fixture = payments("");
    let fixed = "path: o, fixedWidth: {}, fields: [{name: bank, range: '1'}]";
    let cases = [
        ("path: 'o/$(item.bnak)', json: {}".to_owned(), "did you mean `bank`"),
        ("path: 'o/$(item.bank)/../x', json: {}".to_owned(), "cannot have `..`"),
        ("path: 's3://$(item.bank)/x', json: {}".to_owned(), "not a connection or a bucket"),
        ("path: o, json: {}, groups: [{by: item.bank}]".to_owned(), "an array has no place"),
        ("path: o, json: {}, fields: [{value: '1'}]".to_owned(), "fields[0]: needs a `name` or a `column`"),
        ("path: o, delimited: {}, padTo: {lines: 2, with: x}".to_owned(), "padTo: needs fixedWidth"),
        ("path: o, xml: {}, groups: [{by: item.bank}]".to_owned(), "groups[0]: needs an `element`"),
        ("path: o, xml: {}, footerFields: [{column: '@a', value: count}]".to_owned(), "belongs in `headerFields`"),
        (format!("{fixed}, groups: [{{by: item.bank, element: a}}]"), "element: needs xml"),
        (format!("{fixed}, groups: [{{by: count}}]"), "groups[0].by: there is no variable `count`"),
        (format!("{fixed}, headerFields: [{{range: '1'}}]"), "headerFields[0]: needs a `name` or a `value`"),
        (format!("{fixed}, headerFields: [{{value: count}}]"), "headerFields[0]: needs a `range`"),
        (format!("{fixed}, footerFields: [{{value: item.bank, range: '1'}}]"), "there is no variable `item`"),
        (format!("{fixed}, footerFields: [{{value: totals.amuont, range: '1'}}]"), "did you mean `amount`"),
        (format!("{fixed}, groups: [{{by: '1', headerFields: [{{value: first.bnak, range: '1'}}]}}]"), "mean `bank`"),
        (format!("{fixed}, headerFields: [{{name: bank, range: 1-2}}, {{value: count, range: '2'}}]"), "overlaps"),
    ];
    for (settings, message) in cases {
        write_job(&fixture, "job", &settings, "");
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(message);
    }
    let of_skips = "{path: bad, delimited: {}, headerFields: [{value: totals.amount}]}";
    write_job(&fixture, "job", fixed, &format!("skip: {{errors: [parse], writers: [{{file: {of_skips}}}]}}"));
    fixture.tranche(&["validate", "job.yaml"]).exits(2).says("cannot state `totals`");
}
