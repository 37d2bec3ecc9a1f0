use tranche_model::{FieldType, Reason};

use super::{Input, TestRun};
use crate::contract::{MAX_FIELDS, MAX_RECORD_BYTES};

const PLAIN: &str = "delimited: {}";

#[test]
fn quotes_hold_delimiters_quotes_and_line_breaks() {
    let input = Input::of(PLAIN, "a,b\n\"x,y\",\"say \"\"hi\"\"\"\n\"one\r\ntwo\",z\n5\" nail, \"p,q\" \n");
    let expected =
        [r"2 {'a':'x,y','b':'say \'hi\''}", r"3 {'a':'one\r\ntwo','b':'z'}", r"5 {'a':'5\' nail','b':'p,q'}"];
    assert_eq!(input.records(), expected);
}

#[test]
fn a_row_of_another_width_gives_both_counts() {
    let input = Input::of(PLAIN, "a,b\n1,2\nx,y,z\nx\n3,4\nx,y,\n5,6");
    assert_eq!(input.items()[1..3], ["parse.columns"; 2]);
    let counts = |found| format!("2 columns expected, {found} found (parse.columns)");
    let causes: Vec<_> = input.faults().iter().map(|fault| fault.split(". ").next().unwrap().to_owned()).collect();
    assert_eq!(causes, [counts(3), counts(1), counts(3)]);
}

#[test]
fn nothing_is_null_and_empty_quotes_are_empty_text() {
    assert_eq!(Input::of(PLAIN, "a,b,c\nx,\"\",\n").items(), ["{'a':'x','b':'','c':null}"]);
    let typed = "delimited: {}, fields: [{name: a, type: int}, {name: b, type: date}, {name: c}]";
    assert_eq!(Input::of(typed, "a,b,c\n\"\", ,x\n").items(), ["{'a':null,'b':null,'c':'x'}"]);
}

#[test]
fn a_delimiter_may_have_several_characters() {
    let input = Input::of("delimited: {delimiter: '::', names: [a, b, c]}", "::x::y\n1:2::\"3::4\":::5\n");
    assert_eq!(input.items(), ["{'a':null,'b':'x','c':'y'}", "{'a':'1:2','b':'3::4','c':':5'}"]);
    assert_eq!(Input::of("delimited: {delimiter: '¦'}", "a¦b\n¢¦©").items(), ["{'a':'¢','b':'©'}"]);
}

#[test]
fn quote_escape_and_comment_can_be_set() {
    let input =
        Input::of(r"delimited: {escape: '\', comment: '#'}", "# \"x\na,b\n#1,2\n\"p\\\"q\",r\\,s\nC:\\d,t\\\nu\n9,9");
    assert_eq!(input.records()[..2], [r"4 {'a':'p\'q','b':'r,s'}", r"5 {'a':'C:\\d','b':'t\nu'}"]);
    assert_eq!(input.records()[2], "7 {'a':'9','b':'9'}");
    assert_eq!(Input::of("delimited: {quote: ''}", "a,b\n\"x,y\"\n").items(), [r"{'a':'\'x','b':'y\''}"]);
    assert_eq!(Input::of("delimited: {quote: '~'}", "a,b\n~x,y~,z\n").items(), ["{'a':'x,y','b':'z'}"]);
}

#[test]
fn every_field_setting_applies() {
    let fields = "delimited: {}, fields: [
        {name: id, column: Row No, type: int, required: true},
        {name: day, type: date, format: '%d/%m/%Y', nullIf: [NA], default: 01/01/2000},
        {name: amount, type: decimal, decimalSeparator: ',', groupSeparator: '.'},
        {name: cents, type: decimal, impliedDecimals: 2},
        {name: note, trim: true},
        {name: absent, required: false}]";
    let input =
        Input::of(fields, "NOTE;other;row_no;Day;amount;cents\n x ;?;1;02/03/2027;1.234,50;1050\n;;2;NA;;\nx;;;;;\n");
    let expected = [
        "{'id':1,'day':'2027-03-02','amount':1234.50,'cents':10.50,'note':'x','absent':null}",
        "{'id':2,'day':'2000-01-01','amount':null,'cents':null,'note':null,'absent':null}",
        "parse.value",
    ];
    assert_eq!(input.items(), expected);
    assert_eq!(input.faults(), ["field id: is required, but has no value (parse.value)"]);
}

#[test]
fn files_as_people_save_them_give_the_clean_files_items() {
    let saved = [
        "id,name,qty\n1,a,5\n2,b,6\n",
        "\u{feff}id,name,qty\r\n1,a,5\r\n2,b,6",
        "id,name,qty\r1,a,5\r2,b,6\r",
        "id,name,qty\r\r\n1,a,5\r\r\n2,b,6\r\r\n",
        "id,name,qty\n1,a,5\n2,b,6\n\x1a",
        "id,name,qty\n1,a,5\n2,b,6\x1a\x1a",
        "id;name;qty\n1;a;5\n2;b;6\n",
        "id\tname\tqty\n1\ta\t5\n\t\t\n2\tb\t6\n",
        "\"id\"|\"name\"|\"qty\"\n\"1\"|\"a\"|\"5\"\n\"2\"|\"b\"|\"6\"\n",
        "sep=;\r\nid;name;qty\r\n1;a;5\r\n2;b;6\r\n",
        "sep=^\nid^name^qty\n1^a^5\n2^b^6\n",
        "\n\n,,\nid,name,qty\n\n1,a,5\n , ,\n2,b,6\n,,\n\n",
        "id,name,qty,\n1,a,5,\n2,b,6,\n",
        "id,name,qty,,\n1,a,5\n2,b,6\n",
        "id,name,qty\n1,a,5,\n2,b,6,\n",
        ",id,name,qty\n,1,a,5\n,2,b,6\n",
        "Stock report\n\nid,name,qty\n1,a,5\n2,b,6\n",
        "Stock report;;\nJanuary 2027;;\n;;\nid;name;qty\n1;a;5\n2;b;6\n",
        "Stock, by item\nid;name;qty\n1;a;5\n2;b;6\n",
        "id, name, \"qty\"\n1, a, 5\n2, \"b\", 6\n",
        " id , name , qty \n1,a,5\n2,b,6\n",
    ];
    let clean = ["{'id':'1','name':'a','qty':'5'}", "{'id':'2','name':'b','qty':'6'}"];
    let declared = "delimited: {}, fields: [{name: id}, {name: name}, {name: qty}]";
    for content in saved {
        assert_eq!(Input::of(PLAIN, content).items(), clean, "{content:?}");
        assert_eq!(Input::of(declared, content).items(), clean, "{content:?}");
    }
    for content in ["QTY,Name,Id\n5,a,1\n6,b,2\n", "Exported,2027-01-02\nid,name,qty\n1,a,5\n2,b,6\n"] {
        assert_eq!(Input::of(declared, content).items(), clean, "{content:?}");
    }
}

#[test]
fn the_tables_columns_give_types_and_show_which_row_is_the_header() {
    let input = Input::of(PLAIN, "Source,World Bank\nCity,Country,Size\nOslo,Norway,7\n");
    let mut run = TestRun::default();
    let columns = [("city", FieldType::String), ("country", FieldType::String), ("size", FieldType::Int)];
    run.resume.field_types = columns.into_iter().map(|(name, kind)| (name.to_owned(), kind)).collect();
    assert_eq!(input.finish(&run).unwrap(), ["3 {'City':'Oslo','Country':'Norway','Size':7}"]);
}

#[test]
fn a_real_header_or_record_is_never_taken_for_a_title() {
    assert_eq!(Input::of(PLAIN, "city\nOslo\nLyon;Rhone\n").items(), ["{'city':'Oslo'}", "{'city':'Lyon;Rhone'}"]);
    for content in ["id,qty\n1,2,3\n4,5,6\n", "id,qty\na,b,c\n4,5,6\n", "city\nLyon,Rhone\nParis,Seine\n"] {
        assert_eq!(Input::of(PLAIN, content).records(), ["2 parse.columns", "3 parse.columns"], "{content:?}");
    }
    let declared = "delimited: {}, fields: [{name: id}, {name: qty}]";
    for content in ["1,2\nid,qty\n3,4\n", "a,b\nid,qty\n3,4\n", "7,\nid,qty\n3,4\n"] {
        Input::of(declared, content).refuses(Reason::InputUnreadable, "f line 1: the header has no column `id`");
    }
}

#[test]
fn what_has_two_readings_names_the_setting() {
    Input::of(PLAIN, "name;price,net\nx;1,5\n").refuses(Reason::AmbiguousInput, "Set `delimiter`");
    Input::of("delimited: {names: [a, b]}", "x;1,5\n").refuses(Reason::AmbiguousInput, "Set `delimiter`");
    Input::of(PLAIN, "a,a\n1,2\n").refuses(Reason::InputUnreadable, "`names`");
    assert!(Input::of(PLAIN, ",a\n0,x\n").faults()[0].contains("column 1 has a value, but no name"));
    let input = Input::of("delimited: {}, fields: [{name: b, type: decimal}]", "a;b\nx;1.234\n");
    assert_eq!(input.committed(1).faults[0].reason, Reason::AmbiguousInput);
}

#[test]
fn a_decimal_comma_in_the_first_rows_makes_a_doubtful_point_ambiguous() {
    let fields = "fields: [{name: a, type: decimal}]";
    let (table, records) = (
        format!("{PLAIN}, {fields}"),
        format!("records: [{{name: r, match: '*', delimited: {{names: [a, b]}}, {fields}}}]"),
    );
    for rows in ["a\tb\n1.250\t1,50\n", "a|b\n1.250|x\n12,50|y\n3|z\n", "a,b\n1.250,\"1,50 €\"\n"] {
        assert_eq!(Input::of(&table, rows).committed(1).faults[0].reason, Reason::AmbiguousInput, "{rows:?}");
        assert_eq!(Input::of(&records, &rows[4..]).committed(1).faults[0].reason, Reason::AmbiguousInput, "{rows:?}");
    }
    for rows in ["a|b\n1.250|1,234.5\n", "a|b\n1.250|1,2\n2|x\n3|1,2,3\n"] {
        assert_eq!(Input::of(&table, rows).items()[0], "{'a':1.250}", "{rows:?}");
    }
}

#[test]
fn a_restart_does_not_get_past_separators_that_disagree() {
    let rows = format!("1.250|x\n{}12,50|x\n", "10000|x\n".repeat(200));
    let fields = "fields: [{name: a, type: decimal}]";
    for settings in [
        format!("delimited: {{names: [a, b]}}, {fields}"),
        format!("records: [{{name: r, match: '*', delimited: {{names: [a, b]}}, {fields}}}]"),
        "fixedWidth: {}, fields: [{name: a, type: decimal, range: 1-5}, {name: b, range: 6-7}]".to_owned(),
    ] {
        let input = Input::of(&settings, &rows);
        assert_eq!(input.finish(&input.committed(2)).unwrap().last().unwrap(), "202 parse.value", "{settings}");
        assert!(input.faults()[0].contains("the field has decimal commas"), "{settings}");
    }
}

#[test]
fn names_or_fields_stand_in_for_a_header() {
    let expected = ["{'a':'1','b':'2,5'}"];
    assert_eq!(Input::of("delimited: {names: [a, b], header: true}", "x;y\n1;2,5\n").items(), expected);
    assert_eq!(
        Input::of("delimited: {header: false}, fields: [{name: a}, {name: b}]", "1\t\"2,5\"\n").items(),
        expected
    );
    assert_eq!(Input::of("delimited: {names: [a, c, b]}, fields: [{name: a}, {name: b}]", "1|0|2,5").items(), expected);
}

#[test]
fn where_rows_end_in_a_spare_delimiter_a_missing_value_still_shows() {
    let input = Input::of(PLAIN, "a,b\n1,2,\n3,4,\n5,\n6,7\n8,9,\n");
    assert_eq!(input.items()[2..4], ["parse.columns", "{'a':'6','b':'7'}"]);
}

#[test]
fn the_header_of_an_appended_file_is_no_record() {
    assert_eq!(Input::of(PLAIN, "a,b\nx,y\n\u{feff}a,b\n").items()[1], "parse.pattern");
}

#[test]
fn a_file_without_records_is_empty() {
    for content in ["", "\n\n", "a,b", "\u{feff}", "sep=;\n"] {
        assert_eq!(Input::of(PLAIN, content).records(), [""; 0]);
    }
}

#[test]
fn a_misplaced_quote_spoils_one_record_but_never_swallows_others() {
    assert_eq!(Input::of(PLAIN, "a,b\n\"x\"y,1\n2,3\n").records(), ["2 parse.columns", "3 {'a':'2','b':'3'}"]);
    for content in ["a,b\n1,2\n\"x,1\n2,3\n", "a,b\n1,2\n\"x,1\n2,3\n\"y\",4\n"] {
        Input::of(PLAIN, content).refuses(Reason::InputUnreadable, "f line 3: a quote is not closed");
    }
}

#[test]
fn quotes_around_lines_that_look_like_records_need_the_quote_setting() {
    for content in ["a,b\n\"x,1\n\nbad\ny,2\nz,3\"", "a,b\r1,\"x\r2,y\"\r", "a\n\"x\ny\"\n", "a,\"b\n1,2\"\n3,4\n"] {
        Input::of(PLAIN, content).refuses(Reason::AmbiguousInput, "Set `quote`");
        assert_eq!(Input::of("delimited: {quote: '\"'}", content).records().len(), 1, "{content:?}");
    }
    for content in ["a,b\n1,\"x\ny\"\n", "a,b\n\"1\",\"x\ny,z\"\n", "a,b,c\n1,\"x\ny,z\",3\n"] {
        assert_eq!(Input::of(PLAIN, content).records().len(), 1, "{content:?}");
    }
}

#[test]
fn records_past_a_limit_are_refused() {
    let long = |bytes| format!("a\n{}\n", "x".repeat(bytes));
    assert_eq!(Input::of(PLAIN, long(MAX_RECORD_BYTES)).committed(2).records.len(), 1);
    Input::of(PLAIN, long(MAX_RECORD_BYTES + 9)).refuses(Reason::LimitExceeded, "f line 2: the record is longer");
    Input::of(PLAIN, format!("a\n{}\n", ",".repeat(MAX_FIELDS))).refuses(Reason::LimitExceeded, "10000 fields");
}

#[test]
fn an_unclosed_quote_in_a_huge_file_is_refused_without_reading_it() {
    let input = Input::of(PLAIN, "a,b\n1,\"x\n");
    let file = std::fs::File::options().write(true).open(input.folder.path().join("f")).unwrap();
    file.set_len(2 << 30).unwrap();
    input.refuses(Reason::LimitExceeded, "f line 2: the record is longer than the limit of 4 MiB. Look for a quote");
}
