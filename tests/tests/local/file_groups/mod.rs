//! One file for each key, with groups, and control totals in headers and footers.

mod encrypted;
mod failures;
mod model;
mod nacha;

use tranche_tests::{Fixture, files_in};

use crate::manual::blocks;

const READER: &str = "{file: {path: in.csv, delimited: {},
    fields: [{name: bank}, {name: company}, {name: amount, type: decimal}]}}";

fn payments(rows: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.write("in.csv", format!("bank,company,amount\n{rows}"));
    fixture
}

/// A job of this name, with chunks of two records and a file writer with these settings.
fn write_job(fixture: &Fixture, name: &str, file: &str, more_of_step: &str) {
    let step = format!(
        "{{name: a, chunkSize: 2, reader: {READER}, totals: {{amount: item.amount, most: max(item.amount)}},
            writers: [{{file: {{{file}}}}}], {more_of_step}}}"
    );
    fixture.named_job(name, &format!("steps: [{step}]"));
}

/// The files that a recipient would see.
fn delivered(fixture: &Fixture) -> Vec<String> {
    let mut names = if fixture.path("out").exists() { files_in(&fixture.path("out")) } else { Vec::new() };
    names.retain(|name| !name.starts_with(".tranche-"));
    names
}

#[test]
fn the_manuals_example_writes_what_it_shows_and_counts_its_files() {
    let fixture = payments("A,Acme,10.50\nB,Acme,7\nA,Acme,2\nA,Birch,300\n");
    let settings = blocks("docs/writing.md#groups-and-control-totals", "yaml")[0].replace('\n', "\n  ");
    fixture.job(&format!(
        "parameters: [{{name: day, value: mon}}]
steps:
- name: a
  reader: {READER}
  {settings}
- {{name: b, sql: {{query: 'create table t as select $1::int', args: [steps.a.outputs.files]}}}}"
    ));
    fixture.run().completed("4/4/0/0");
    assert_eq!(files_in(&fixture.path("out")), ["A-mon.ach", "B-mon.ach"]);
    assert_eq!(fixture.read("out/A-mon.ach"), blocks("docs/writing.md#groups-and-control-totals", "text")[0]);
    assert_eq!(fixture.sql("table t"), ["2"]);
}

#[test]
fn every_format_has_its_figures_in_the_header() {
    let fixture = payments("A,x&y,1.5\nA,x&y,2\nB,z,4\n");
    let frames = "headerFields: [{name: rows, value: count}], fields: [{name: amount}],
        footerFields: [{name: most, value: totals.most, places: 2}]";
    let group = "by: item.company, headerFields: [{name: company}], footerFields: [{name: sum, value: totals.amount}]";
    let cases = [
        (
            format!("delimited: {{}}, header: '#$(groupCount)', footer: '#$(first.bank)', {frames}, groups: [{{{group}}}]"),
            "#2\n3\namount\nx&y\n1.5\n2\n3.5\nz\n4\n4\n4.00\n#A\n",
        ),
        (
            format!("jsonLines: {{}}, {frames}, groups: [{{by: item.bank, footerFields: [{{name: at, value: number}}]}}]"),
            "{\"rows\":3}\n{\"amount\":1.5}\n{\"amount\":2}\n{\"at\":1}\n{\"amount\":4}\n{\"at\":2}\n{\"most\":4.00}\n",
        ),
        (
            "json: {}, header: '{\"sum\":$(totals.amount),\"items\":', footer: '}', fields: [{name: bank}]".to_owned(),
            "{\"sum\":7.5,\"items\":\n[\n{\"bank\":\"A\"},\n{\"bank\":\"A\"},\n{\"bank\":\"B\"}\n]\n}\n",
        ),
        (
            format!(
                "xml: {{root: D/L, xmlns: u}}, headerFields: [{{column: '@n', value: count}}, {{column: H/B, name: bank}}],
                fields: [{{name: amount, column: .}}], groups: [{{by: 'true', element: All}}, {{element: G, {group}}}]"
            ),
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<D xmlns=\"u\">\n<L n=\"3\">\n<H><B>A</B></H>\n<All>\n\
            <G>\n<company>x&amp;y</company>\n<item>1.5</item>\n<item>2</item>\n<sum>3.5</sum>\n</G>\n\
            <G>\n<company>z</company>\n<item>4</item>\n<sum>4</sum>\n</G>\n</All>\n</L>\n</D>\n",
        ),
        (
            "fixedWidth: {}, lineEnding: CRLF, header: \"$(count)\\n-\", fields: [{name: amount, range: 1-3}],
                padTo: {lines: 3, with: '*'}"
                .to_owned(),
            "3\r\n-\r\n1.5\r\n  2\r\n  4\r\n***\r\n",
        ),
    ];
    for (index, (settings, content)) in cases.into_iter().enumerate() {
        write_job(&fixture, &format!("job{index}"), &format!("path: out{index}, {settings}"), "");
        fixture.run_and_kill_after(1);
        fixture.run().completed("3/3/0/0");
        assert_eq!(fixture.read(&format!("out{index}")), content);
    }
}

#[test]
fn without_items_a_key_gives_no_file_and_a_plain_path_gives_its_header() {
    let fixture = payments("");
    let settings = "delimited: {header: false}, groups: [{by: item.company, headerFields: [{name: company}]}],
        headerFields: [{value: count}, {value: groupCount}, {value: totals.amount}, {value: totals.most}, {name: bank}]";
    write_job(&fixture, "keyed", &format!("path: out/$(item.bank), {settings}"), "");
    fixture.run().completed("0/0/0/0");
    assert_eq!(files_in(&fixture.path("out")), [""; 0]);
    write_job(&fixture, "plain", &format!("path: out/all, {settings}"), "");
    fixture.run().completed("0/0/0/0");
    assert_eq!(fixture.read("out/all"), "0,0,0,,\n");
}

#[test]
fn equal_numbers_are_one_group_and_null_is_a_group_of_its_own() {
    let fixture = payments("A,x,1\nA,x,1.00\nA,,1\nA,null,1\nA,null,2\n");
    let settings = "path: out, delimited: {header: false}, fields: [{name: bank}],
        groups: [{by: '[item.company, item.amount]', headerFields: [{value: count}]}]";
    write_job(&fixture, "job", settings, "");
    fixture.run().completed("5/5/0/0");
    assert_eq!(fixture.read("out").replace('\n', ""), "2AA1A1A1A");
}

#[test]
fn keys_may_name_folders_and_each_file_is_compressed_by_itself() {
    let fixture = payments("A,x,1\nB,x,2\nA,y,4\nA,x,8\n");
    let settings = "path: out/$(item.bank)/$(item.company).csv.zst, delimited: {}, header: $(number) $(totals.amount)";
    write_job(&fixture, "job", settings, "");
    fixture.run().completed("4/4/0/0");
    assert_eq!(files_in(&fixture.path("out")), ["A/x.csv.zst", "A/y.csv.zst", "B/x.csv.zst"]);
    let read = |name| zstd::decode_all(std::fs::File::open(fixture.path(name)).unwrap()).unwrap();
    assert_eq!(read("out/A/x.csv.zst"), b"1 9\nbank,company,amount\nA,x,1\nA,x,8\n");
    assert_eq!(read("out/A/y.csv.zst"), b"3 4\nbank,company,amount\nA,y,4\n");
}

/// Each file is larger than what the renderer holds in memory, and its groups lie across blocks and chunks.
#[test]
fn large_interleaved_files_keep_their_order_and_totals() {
    let note = "n".repeat(500);
    let fixture = payments(&(0..12_000).map(|row| format!("{},{},{row}\n", row % 2, row / 700)).collect::<String>());
    let writer = format!(
        "{{path: out/$(item.bank), delimited: {{header: false}}, fields: [{{name: amount}}, {{value: \"'{note}'\"}}],
            groups: [{{by: item.company, headerFields: [{{value: totals.amount}}]}}]}}"
    );
    fixture.job(&format!(
        "steps: [{{name: a, chunkSize: 1000, reader: {READER}, totals: {{amount: item.amount}}, writers: [{{file: {writer}}}]}}]"
    ));
    fixture.run_and_kill_after(5);
    fixture.run().completed("12000/12000/0/0");
    for bank in 0..2 {
        let (rows, mut expected) = ((bank..12_000).step_by(2).collect::<Vec<u32>>(), String::new());
        for group in rows.chunk_by(|a, b| a / 700 == b / 700) {
            expected += &format!("{}\n", group.iter().sum::<u32>());
            expected.extend(group.iter().map(|row| format!("{row},{note}\n")));
        }
        assert!(fixture.read(&format!("out/{bank}")) == expected);
    }
}
