//! JSON arrays and JSON Lines.

use tranche_model::Reason::{InputUnreadable, LimitExceeded};

use super::{Input, encodings::encode};

const ARRAY: &str = "json: {}";
const LINES: &str = "jsonLines: {}";

#[test]
fn values_keep_their_types_and_every_digit() {
    let input = Input::of(
        ARRAY,
        r#"[{"a": 12345678901234567890.10, "b": -7, "c": "\u00e9\ud83d\ude00\n", "d": null, "e": ""},
            {"a": 1e400, "f": [1.10, {"g": true}], "h": false}]"#,
    );
    assert_eq!(
        input.records(),
        [
            r"1 {'a':12345678901234567890.10,'b':-7,'c':'é😀\n','d':null,'e':''}",
            "2 {'a':1e400,'f':[1.10, {'g': true}],'h':false}"
        ]
    );
}

#[test]
fn padding_with_end_of_file_marks_is_no_text_however_long() {
    for end in ["", "\n"] {
        assert_eq!(Input::of(LINES, format!("{{\"a\": 1}}{end}{}", "\x1a".repeat(40))).records(), ["1 {'a':1}"]);
    }
}

#[test]
fn fields_choose_convert_and_reach_into_a_record() {
    let fields = "fields: [{name: trade_id, type: int}, {name: price, type: decimal, decimalSeparator: ','},
        {name: day, type: date, format: '%d/%m/%Y'}, {name: city, column: /to/0/City}, {name: zip, type: string}]";
    let text = r#"{"Trade ID": "7", "price": 1.500, "day": "02/01/2027", "to": [{"city": "Oslo"}], "zip": 150, "x": 1}
        {"price": "1,5", "TRADE_ID": 8.0}
        {"trade_id": 8.5}"#;
    assert_eq!(
        Input::of(&format!("{LINES}, {fields}"), text).items(),
        [
            "{'trade_id':7,'price':1.500,'day':'2027-01-02','city':'Oslo','zip':'150'}",
            "{'trade_id':8,'price':1.5,'day':null,'city':null,'zip':null}",
            "parse.value"
        ]
    );
    let whole = Input::of("json: {}, fields: [{name: all, column: ., type: json}, {name: b, column: /1}]", "[[1,2],3]");
    assert_eq!(whole.items(), ["{'all':[1,2],'b':2}", "{'all':3,'b':null}"]);
}

#[test]
fn a_misspelt_column_is_not_taken_for_a_missing_value() {
    let input =
        |field| Input::of(&format!("{ARRAY}, fields: [{{name: id}}, {field}]"), r#"[{"id":1,"tradeDate":"x"}]"#);
    input("{name: trade_date}").refuses(InputUnreadable, "did you mean `tradeDate`?");
    assert_eq!(input("{name: trade_date, required: false}").items(), ["{'id':1,'trade_date':null}"]);
    assert_eq!(input("{name: note}").items(), ["{'id':1,'note':null}"]);
}

#[test]
fn a_pointer_leads_past_other_values_to_the_array() {
    let text =
        r#"{"meta": {"items": [0], "s": "]}"}, "Data": [null, {"a/b": [{"id": 1}, {"id": 2}], "z": {}}, 3], "n": 2}"#;
    assert_eq!(Input::of("json: {pointer: /data/1/a~1b}", text).items(), ["{'id':1}", "{'id':2}"]);
    Input::of("json: {pointer: /rows}", text).refuses(InputUnreadable, "no `rows`");
    Input::of(ARRAY, text).refuses(InputUnreadable, "`json.pointer`");
    Input::of("json: {pointer: /a}", r#"{"a": [], "a": [{}]}"#).refuses(InputUnreadable, "twice");
}

#[test]
fn a_document_that_is_cut_off_anywhere_is_refused() {
    let text = r#"{"a": [{"b": "c\u0041", "d": [1.5e3, true]}, {"b": null}], "e": 10}"#;
    for length in 0..text.len() {
        Input::of("json: {pointer: /a}", &text[..length]).refuses(InputUnreadable, "cut off");
    }
    Input::of(LINES, "{\"a\": 1}\n{\"a\": ").refuses(InputUnreadable, "line 2: the document is cut off");
}

#[test]
fn a_malformed_array_is_refused_with_its_line() {
    assert!(Input::of(ARRAY, " [\n] ").records().is_empty());
    for text in ["[\n{]", "[{},\n]", "[{}\n{}]", "[{}]\n[]", "[\n{\"a\":01}]", "[\n{'a':1}]", "[\n{\"a\":NaN}]"] {
        Input::of(ARRAY, text).refuses(InputUnreadable, "f line 2: ");
    }
    Input::of(ARRAY, "{}, {}").refuses(InputUnreadable, "`jsonLines`");
    Input::of(LINES, "[{}, {}]").refuses(InputUnreadable, "Use `json`");
}

#[test]
fn a_bad_line_or_a_repeated_key_spoils_only_its_record() {
    let text = b"{\"a\":1,\"\\u0061\":2}\n{\"a\":{\"b\":1,\"c\":1,\"b\":2}}\n{\"a\":\n{} 1\n7\n{\"a\":\"\xe6\"}\n{\"a\":\"\\ud800\"}\n{}";
    let classes = ["columns", "columns", "value", "value", "columns", "encoding", "encoding"];
    let expected: Vec<_> = classes.iter().map(|class| format!("parse.{class}")).chain(["{}".to_owned()]).collect();
    assert_eq!(Input::of(LINES, text).items(), expected);
}

#[test]
fn lines_load_however_they_were_saved() {
    let text = "\u{feff}\r\n  {\"a\": \"é\"}  \r\n\r\n{\r\n  \"a\": 2\r\n}\r\n\u{feff}{\"a\": 3}\r\n\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [text.as_bytes(), &utf16] {
        assert_eq!(Input::of(LINES, content).records(), ["2 {'a':'é'}", "4 {'a':2}", "7 {'a':3}"]);
    }
    Input::of(LINES, &utf16[2..]).refuses(InputUnreadable, "`encoding`");
    assert_eq!(Input::of("json: {}, encoding: latin1", encode("[{\"a\":\"é\"}]", "latin1")).items(), ["{'a':'é'}"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    Input::of(ARRAY, "[".repeat(100_000)).refuses(LimitExceeded, "nested");
    Input::of("json: {pointer: /b}", format!("{{\"a\":{}", "[".repeat(100_000))).refuses(LimitExceeded, "nested");
    Input::of(ARRAY, format!("[{{\"a\":\"{}", "x".repeat(5 << 20))).refuses(LimitExceeded, "4 MiB");
    Input::of(LINES, format!("{{{}\"z\":0}}", "\"a\":0,".repeat(10_000))).refuses(LimitExceeded, "10000 fields");
}
