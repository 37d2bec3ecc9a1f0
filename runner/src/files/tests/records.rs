use tranche_model::Reason;

use super::{Input, assert_refused};

const FAMILY: &str = "records: [
    {name: head, match: 'H*', delimited: {names: [t, id]}, fields: [{name: id, type: int}]},
    {name: line, match: 'L*', parent: head, delimited: {names: [t, q]}, fields: [{name: q}]},
    {name: foot, match: 'F*', delimited: {names: [t, sum, count]}, fields: [{name: sum, type: int}]},
    {name: note, match: '#*'}]";

fn grouped(group: &str) -> String {
    format!("group: {{{group}}}, {}", FAMILY.replace("parent: head, ", ""))
}

#[test]
fn the_most_specific_pattern_wins() {
    let settings = "records: [
        {name: t, match: 'T*', fixedWidth: {}, fields: [{name: t, range: 2-}]},
        {name: tr, match: 'TR*', fixedWidth: {}, fields: [{name: tr, range: 3-}]}]";
    assert_eq!(Input::of(settings, "TRL9\nTX1\nQ7\n").items(), ["{'tr':'L9'}", "{'t':'X1'}", "parse.pattern"]);
}

#[test]
fn details_see_their_parent_and_fail_with_it() {
    let input = Input::of(FAMILY, "L,early\nH,1\nL,\"a\nb\"\n# note\nL,c\nH,x\nL,d\nH,2\nL,e");
    let expected = [
        "1 parse.pattern",
        "2 {'id':1}",
        r"3 {'q':'a\nb'}{'id':1}",
        "5 filtered",
        "6 {'q':'c'}{'id':1}",
        "7 parse.value",
        "8 parse.value",
        "9 {'id':2}",
        "10 {'q':'e'}{'id':2}",
    ];
    assert_eq!(input.records(), expected);
}

#[test]
fn a_parent_does_not_reach_into_the_next_file() {
    let input = Input::new(&format!("path: '*', {FAMILY}"));
    input.write("a", "H,1\n");
    input.write("b", "L,x\n");
    assert_eq!(input.records(), ["a:1 {'id':1}", "b:1 parse.pattern"]);
}

#[test]
fn a_spreadsheets_delimiter_and_padding_are_understood() {
    let expected = ["{'id':1}", "{'q':'a,b'}{'id':1}", "{'sum':3}"];
    for content in ["H;1\nL;a,b\nF;3;1\n", "sep=;\nH;1;\n;;\nL;a,b;\nF;3;1\n", "H|1|\nL|a,b|\nF|3|1|\n"] {
        assert_eq!(Input::of(FAMILY, content).items(), expected, "{content:?}");
    }
    assert_eq!(Input::of(FAMILY, "H,1\nL,a,\nL,b\n").items()[1], "parse.columns");
}

#[test]
fn a_group_is_one_item_with_a_list_for_each_type() {
    let input = Input::of(&grouped("start: head, end: foot"), "L,z\nH,1\nL,a\n\n#\nL,b\nF,2,0\nH,2\nF,0,0");
    let expected = [
        "1 {'q':'z'}",
        "2 {'id':1,'line':[{'q':'a'},{'q':'b'}],'foot':[{'sum':2}]}",
        "8 {'id':2,'line':[],'foot':[{'sum':0}]}",
    ];
    assert_eq!(input.records(), expected);
}

#[test]
fn a_bad_line_or_a_missing_start_or_end_fails_only_its_group() {
    let input = Input::of(&grouped("start: head, end: foot"), "H,1\nF,x,0\nH,2\n?\nF,0,0\nH,3\nH,4\nF,0,0\nF,0,0\n");
    let good = "7 {'id':4,'line':[],'foot':[{'sum':0}]}";
    assert_eq!(input.records(), ["1 parse.value", "3 parse.pattern", "6 parse.pattern", good, "9 parse.pattern"]);
    assert!(input.faults()[0].starts_with("its group's line 2, field sum: is not an int"));
}

#[test]
fn a_file_that_ends_inside_a_group_fails_naming_its_line() {
    let input = Input::of(&grouped("start: head, end: foot"), "H,1\nF,0,0\nH,2\nL,a\n");
    input.refuses(Reason::InputUnreadable, "f line 3: the file ends inside the group");
}

#[test]
fn without_an_end_the_next_start_ends_a_group_and_a_committed_one_cannot_grow() {
    let input = Input::of(&grouped("start: head"), "H,1\nL,a\nH,2\n");
    assert_eq!(input.records(), ["1 {'id':1,'line':[{'q':'a'}],'foot':[]}", "3 {'id':2,'line':[],'foot':[]}"]);
    let committed = input.committed(1);
    input.write("f", "H,1\nL,a\nL,b\nH,2\n");
    assert_refused(input.finish(&committed), Reason::InputChanged, "f line 3: now belongs to a group");
}
