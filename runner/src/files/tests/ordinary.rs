//! Files as banks, databases and web services really write them.

use tranche_model::Reason;

use super::Input;

#[test]
fn ragged_rows_have_nulls_or_lose_their_last_values() {
    let items = Input::of("delimited: {ragged: true}", "a,b,c\n1\n2,3\n4,5,6,7,8\n").items();
    assert_eq!(items, ["{'a':'1','b':null,'c':null}", "{'a':'2','b':'3','c':null}", "{'a':'4','b':'5','c':'6'}"]);
    let fields = "fields: [{name: a, required: true}, {name: b, default: x}]";
    let settings =
        format!("records: [{{name: r, match: '16*', delimited: {{ragged: true, names: [m, a, b]}}, {fields}}}]");
    let items = Input::of(&settings, "16\n16,1\n16,2,3,4\n").items();
    assert_eq!(items, ["parse.value", "{'a':'1','b':'x'}", "{'a':'2','b':'3'}"]);
}

#[test]
fn stray_quotes_swallow_no_ragged_rows() {
    Input::of("delimited: {ragged: true}", "a,b,c\n1,\"x\n2,y\n3,z\"\n").refuses(Reason::AmbiguousInput, "`quote`");
}

#[test]
fn a_title_may_have_empty_quoted_lines() {
    for title in ["\"Giro\";\"DE00\"\n\"Balance:\";\"1,50\"\n\"\"\n", "\"\"\n", "\"Giro\";\"DE00\"\n\"\";\"\";\"\"\n"] {
        for settings in ["delimited: {}", "delimited: {}, fields: [{name: Day}, {name: Payee}, {name: Amount}]"] {
            let text = format!("{title}\"Day\";\"Payee\";\"Amount\"\n\"29.01.2027\";\"A\";\"-12,5\"\n");
            assert_eq!(Input::of(settings, text).items(), ["{'Day':'29.01.2027','Payee':'A','Amount':'-12,5'}"]);
        }
    }
}

#[test]
fn the_readers_null_if_holds_in_every_format_beside_a_fields_own() {
    let fields = "fields: [{name: a, type: int}, {name: b, nullIf: ['-']}]";
    for (settings, text) in [
        ("delimited: {}".to_owned(), "a,b\nNA,NA"),
        (format!("delimited: {{}}, {fields}"), "a,b\nNA,-"),
        ("fixedWidth: {}, fields: [{name: a, range: 1-3}, {name: b, range: 4-5}]".to_owned(), "NA NA"),
        ("records: [{name: r, match: '*', delimited: {names: [a, b]}}]".to_owned(), "NA,NA"),
        ("jsonLines: {}".to_owned(), r#"{"a": "NA", "b": "NA"}"#),
        (format!("xml: {{fragments: [r]}}, {fields}"), "<d><r a='NA'><b>NA</b></r></d>"),
    ] {
        assert_eq!(
            Input::of(&format!("nullIf: [NA], {settings}"), text).items(),
            ["{'a':null,'b':null}"],
            "{settings}"
        );
    }
}

#[test]
fn objects_need_no_line_break_between_them() {
    let input =
        Input::of("jsonLines: {}", "{\"a\":1}{\"a\":\"}{\"} {\"a\":3}\r\n{\"a\":4}{\"a\":x}\n{\"a\":5},\n{\"a\":6}");
    let expected =
        ["1 {'a':1}", "1 {'a':'}{'}", "1 {'a':3}", "2 {'a':4}", "2 parse.value", "3 parse.value", "4 {'a':6}"];
    assert_eq!(input.records(), expected);
    Input::of("jsonLines: {}", r#"{"a":1}{"a":"#).refuses(Reason::InputUnreadable, "cut off");
}

#[test]
fn a_line_of_objects_may_be_longer_than_a_record() {
    let input = Input::of(
        "jsonLines: {}, fields: [{name: a}]",
        format!("{{\"a\":1,\"b\":\"{}\"}}", "x".repeat(1 << 20)).repeat(5),
    );
    assert_eq!(input.committed(usize::MAX).records.len(), 5);
}

#[test]
fn the_members_of_an_object_are_records_with_their_keys() {
    let text = r#"{"n": 1, "by": {"a": {"x": 1}, "b\n" : {}, "c": 0.10, "7": {"id": 7}, "8": {"id": 9}}, "z": []}"#;
    let items = Input::of("json: {pointer: /by, keyField: id}", text).items();
    assert_eq!(items, ["{'id':'a','x':1}", r"{'id':'b\n'}", "{'id':'c','value':0.10}", "{'id':7}", "parse.columns"]);
    Input::of("json: {keyField: id}", r#"{"a": {"x": 1}, "b": "#).refuses(Reason::InputUnreadable, "cut off");
}

#[test]
fn a_condition_picks_an_element_by_what_is_in_it() {
    let balance =
        |code: &str, amount: u32| format!("<Bal><Amt Ccy='E{amount}'>{amount}</Amt><Tp><Cd>{code}</Cd></Tp></Bal>");
    let entry = "<Ntry><Ref kind='a/b]'>r</Ref><Ref kind='c'>s</Ref></Ntry>";
    let (first, second) = (balance("OPBD", 1) + &balance(" CLBD\n", 2), balance("CLBD", 3));
    let text = format!("<D><Stmt><Id>1</Id>{first}{entry}</Stmt><Stmt><Id>2</Id>{second}{entry}</Stmt></D>");
    for (column, expected) in [
        ("../Bal[Tp/Cd='OPBD']/Amt", ["'1'", "null"]),
        ("../Bal[ Tp/Cd = 'CLBD' ]/Amt/@Ccy", ["'E2'", "'E3'"]),
        ("../Bal[Tp/Cd='CLBD'][Amt/@Ccy='E3']/Amt", ["null", "'3'"]),
        ("../Bal/Amt[.='2']/@Ccy", ["'E2'", "null"]),
        ("../../Stmt[Id='2']/Bal/Amt", ["null", "'3'"]),
        ("Ref[@kind='a/b]']", ["'r'", "'r'"]),
        ("../Bal[Tp/Cd='opbd']/Amt", ["null", "null"]),
    ] {
        let input = Input::of(
            &format!("xml: {{fragments: [Ntry]}}, fields: [{{name: a, required: false, column: \"{column}\"}}]"),
            &text,
        );
        match column.starts_with("../../") {
            // The first entry has been read without the statement that comes after it.
            true => input.refuses(Reason::InputUnreadable, "comes after an item"),
            false => assert_eq!(input.items(), expected.map(|value| format!("{{'a':{value}}}")), "{column}"),
        }
    }
    for column in
        ["Bal[1]", "Bal[Cd=OPBD]", "Bal[Cd='a'", "Bal[Cd='a']Amt", "Bal[../Id='a']", "@a[.='b']", "A[B[C='d']='e']"]
    {
        assert!(tranche_crds::XmlPath::parse(column).is_none(), "{column}");
    }
}

#[test]
fn what_json_lacks_is_named() {
    for (text, cause) in [
        ("[{\"a\": NaN}]", "no words such as NaN"),
        ("[{\"a\": 1,}]", "before a closing bracket"),
        ("[{\"a\": 1},]", "before a closing bracket"),
        ("[{'a': 1}]", "in double quotes"),
        ("[ // All\n{}]", "no comments"),
        (" \n", "is empty"),
    ] {
        Input::of("json: {}", text).refuses(Reason::InputUnreadable, cause);
    }
}
