use tranche_model::Reason;

use super::Input;

fn ranges(settings: &str, last: &str) -> String {
    format!("fixedWidth: {{{settings}}}, fields: [{{name: a, range: 1-10}}, {{name: b, range: 11-25}}, {last}]")
}

#[test]
fn a_line_must_end_where_the_last_range_does_unless_that_is_open() {
    let content = format!("short\n{:<10}{:<15}{}\n", "x", "y", "0123456789");
    let faults = Input::of(&ranges("", "{name: c, range: 26-30}"), &content).faults();
    assert!(faults[0].starts_with("30 characters expected, 5 found (parse.columns)"), "{faults:?}");
    assert!(faults[1].starts_with("30 characters expected, 35 found (parse.columns)"), "{faults:?}");
    let open = Input::of(&ranges("", "{name: c, range: 26-}"), &content);
    assert_eq!(open.records(), ["1 parse.columns", "2 {'a':'x','b':'y','c':'0123456789'}"]);
}

#[test]
fn ranges_may_be_in_any_order_with_gaps_and_lose_their_padding() {
    let settings = "fixedWidth: {}, fields:
        [{name: b, range: 14-28}, {name: c, range: 34-38, type: int}, {name: a, range: 1-10, trim: false}]";
    let input = Input::of(settings, "first     ###   second      #####00042\r\n\r\n   \r\n\x1a");
    assert_eq!(input.records(), ["1 {'b':'second','c':42,'a':'first     '}"]);
}

#[test]
fn ragged_lines_may_cut_text_but_never_a_number() {
    let settings = "fixedWidth: {ragged: true}, fields: [{name: a, range: 1-4}, {name: b, range: 5-8, type: int}]";
    let input = Input::of(settings, "ab\nabcd12\nabcd  \nabcd1234 and more\n");
    let expected = ["{'a':'ab','b':null}", "parse.columns", "{'a':'abcd','b':null}", "{'a':'abcd','b':1234}"];
    assert_eq!(input.items(), expected);
}

#[test]
fn positions_count_characters_or_the_files_own_bytes() {
    let settings = |more: &str, unit: &str| {
        format!("{more}fixedWidth: {{unit: {unit}}}, fields: [{{name: a, range: 1-4}}, {{name: b, range: 5-6}}]")
    };
    assert_eq!(Input::of(&settings("", "chars"), "Åse øl\n").items(), ["{'a':'Åse','b':'øl'}"]);
    assert_eq!(Input::of(&settings("", "bytes"), "Åseø\nabcÅx\n").items(), ["{'a':'Åse','b':'ø'}", "parse.columns"]);
    assert!(Input::of(&settings("", "chars"), "Åseø\n").faults()[0].contains("set `unit: bytes`"));
    let latin = Input::of(&settings("encoding: latin1, ", "bytes"), b"\xc5se \xf8l\n");
    assert_eq!(latin.items(), ["{'a':'Åse','b':'øl'}"]);
    let japanese = encoding_rs::SHIFT_JIS.encode("東京ｱ1大阪22").0;
    let input = Input::of(&settings("encoding: shift_jis, recordLength: 6, ", "bytes"), japanese);
    assert_eq!(input.items(), ["{'a':'東京','b':'ｱ1'}", "{'a':'大阪','b':'22'}"]);
}

#[test]
fn with_a_record_length_line_ends_are_optional() {
    let settings = "recordLength: 3, fixedWidth: {}, fields: [{name: a, range: 1-3}]";
    for content in ["abcdéfghi", "abc\r\ndéf\r\nghi\r\n", "abcdéf\nghi\n", "abcdéfghi\x1a\x1a\x1a\x1a"] {
        assert_eq!(Input::of(settings, content).items(), ["{'a':'abc'}", "{'a':'déf'}", "{'a':'ghi'}"], "{content:?}");
    }
    assert_eq!(Input::of(settings, "ab\ndefg").records(), ["1 parse.columns", "2 {'a':'def'}", "2 parse.columns"]);
}

#[test]
fn a_bad_character_of_unknown_length_is_skipped_only_if_a_line_end_follows_its_record() {
    let settings = "encoding: shift_jis, recordLength: 2, fixedWidth: {}, fields: [{name: a, range: 1-2}]";
    assert_eq!(Input::of(settings, b"a\x9c\n12").items(), ["parse.encoding", "{'a':'12'}"]);
    Input::of(settings, b"a\x9c12").refuses(Reason::InputUnreadable, "`encoding`");
}
