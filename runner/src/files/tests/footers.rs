//! `linesToSkipAtEnd`, and trailer records below a header.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use tranche_model::Reason;

use super::{Input, assert_refused, spec, test_support};

const TRAILER: &str = "{name: trailer, match: 'END*', delimited: {names: [mark, count]}}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(14), ..ProptestConfig::default() })]

    #[test]
    fn a_file_with_a_footer_gives_the_records_of_one_without(
        rows in prop::collection::vec(select(&["1,a", "2,\"b\nc\"", "", "3,é", "4"][..]), 0..8),
        mut footer in prop::collection::vec(select(&["", "Total,5", "9,z", "\"open", ","][..]), 0..3),
        last in select(&["End of report", "7,y"][..]),
        end in select(&["\n", "\r\n", "\r", "\r\r\n"][..]),
        after in select(&["", "\n", "\r\n\r\n", "\n,,\n \n", "\n\x1a"][..]),
        saving in 0..3,
    ) {
        footer.push(last);
        let body = format!("id,name{end}{}", rows.iter().map(|row| format!("{row}{end}")).collect::<String>());
        let text = format!("{body}{}{after}", footer.join(end));
        let mut bytes = text.clone().into_bytes();
        if saving == 1 {
            bytes = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        } else if saving == 2 {
            let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
            packed.write_all(&bytes).unwrap();
            bytes = packed.finish().unwrap();
        }
        let with_footer = Input::of(&format!("delimited: {{}}, linesToSkipAtEnd: {}", footer.len()), bytes);
        prop_assert_eq!(with_footer.records(), Input::of("delimited: {}", body).records());
    }
}

#[test]
fn each_file_and_each_format_of_lines_has_its_footer() {
    let input = Input::new("path: '*.txt', linesToSkipAtEnd: 1, fixedWidth: {}, fields: [{name: a, range: 1-2}]");
    input.write("a.txt", "ab\ncd\n2 lines\n");
    input.write("b.txt", "0 lines");
    input.write("c.txt", "");
    input.write("d.txt", "ef\n1 line");
    assert_eq!(input.items(), ["{'a':'ab'}", "{'a':'cd'}", "{'a':'ef'}"]);
    let records =
        "linesToSkipAtEnd: 1, records: [{name: r, match: 'R*', delimited: {names: [m, a]}, fields: [{name: a}]}]";
    assert_eq!(Input::of(records, "R,1\nR,2\nRows: 2").items(), ["{'a':'1'}", "{'a':'2'}"]);
}

#[test]
fn the_setting_may_be_added_at_a_restart_unless_the_footer_is_committed() {
    let mut input = Input::of("delimited: {}", "id,amount\n1,5\n2,6\nTotal,11\nPrinted today\n");
    let (above_footer, inside_footer) = (input.committed(2), input.committed(3));
    input.spec = spec("delimited: {}, linesToSkipAtEnd: 2");
    assert_eq!(input.finish(&above_footer).unwrap().len(), 2);
    assert_refused(input.finish(&inside_footer), Reason::InputChanged, "line 5: the footer starts before this line");
}

#[test]
fn a_partition_that_starts_inside_the_footer_is_refused() {
    let mut input = Input::of("delimited: {}", "id,n\n1,a\nA line that is longer than all the rest,1\nB,2\nEnd,3\n");
    let shares = test_support::split(&input.spec, input.folder.path(), 2).unwrap();
    input.spec = spec("delimited: {}, linesToSkipAtEnd: 3");
    assert_refused(input.finish(&shares[1]), Reason::InputChanged, "partition");
}

#[test]
fn rows_that_are_added_above_the_footer_are_read_after_a_restart() {
    let input = Input::of("delimited: {}, linesToSkipAtEnd: 1", "id\n1\n2\nRows: 2\n");
    let run = input.committed(2);
    input.write("f", "id\n1\n2\n3\nRows: 3\n");
    assert_eq!(input.finish(&run).unwrap(), ["2 {'id':'1'}", "3 {'id':'2'}", "4 {'id':'3'}"]);
}

#[test]
fn a_bad_record_above_good_ones_is_no_footer() {
    let faults = Input::of("delimited: {}", "id,n\n1,a\nSubtotal\n2,b\n").faults();
    assert!(faults.len() == 1 && !faults[0].contains("linesToSkipAtEnd"), "{faults:?}");
}

#[test]
fn a_record_type_takes_its_names_from_the_header_of_each_file() {
    let row = "{name: row, match: '*', delimited: {header: true}}";
    let input = Input::new(&format!("path: '*.csv', records: [{{name: top, match: 'HDR*'}}, {TRAILER}, {row}]"));
    input.write("a.csv", "HDR,today\n\nid,\"na\nme\"\n1,a\nEND,1\n");
    input.write("b.csv", "name;id\r\nb;2\r\nname;id\r\nEND;1");
    let expected = [
        "a.csv:1 filtered",
        r"a.csv:5 {'id':'1','na\nme':'a'}",
        "a.csv:6 {'mark':'END','count':'1'}",
        "b.csv:2 {'name':'b','id':'2'}",
        "b.csv:3 parse.pattern",
        "b.csv:4 {'mark':'END','count':'1'}",
    ];
    assert_eq!(input.records(), expected);
}

#[test]
fn a_header_need_not_match_its_type_and_may_stand_in_a_group() {
    let row = "{name: rows, match: 'D,*', delimited: {header: true}, fields: [{name: id, type: int}]}";
    let settings =
        format!("group: {{start: top, end: trailer}}, records: [{{name: top, match: 'HDR*'}}, {row}, {TRAILER}]");
    let items = Input::of(&settings, "HDR\nkind,ID\nD,1\nD,2\nEND,2\n").items();
    assert_eq!(items, ["{'rows':[{'id':1},{'id':2}],'trailer':[{'mark':'END','count':'2'}]}"]);
    Input::of(&settings, "HDR\nD,1\nEND,1\n").refuses(Reason::InputUnreadable, "the header has no column `id`");
}
