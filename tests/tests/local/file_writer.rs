//! What the file writer puts in a file.

use proptest::{collection::vec, prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};
use tranche_tests::Fixture;

/// A fixture whose job copies these JSON lines to a file writer with these settings. `rest` is more of the step.
fn copying(lines: &str, settings: &str, rest: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.write("in.jsonl", format!("{lines}\n"));
    copy(&fixture, "job", settings, rest);
    fixture
}

fn copy(fixture: &Fixture, name: &str, settings: &str, rest: &str) {
    let (reader, settings) = ("{file: {path: in.jsonl, jsonLines: {}}}", settings.replace('\n', " "));
    fixture.named_job(
        name,
        &format!(
            "parameters: [{{name: who, value: 'A&B'}}]
steps: [{{name: copy, reader: {reader}, writers: [{{file: {{path: out, {settings}}}}}], {rest}}}]"
        ),
    );
}

const SKIP_DATA: &str = "skip: {errors: [data]}";

#[test]
fn each_format_keeps_null_and_the_empty_string_apart() {
    let fixture = copying(r#"{"a":null,"b":"","c":"x,\"<\n","d":1.50}"#, "json: {}", "");
    let object = r#"{"a":null,"b":"","c":"x,\"<\n","d":1.50}"#;
    let formats = [
        ("delimited: {}, lineEnding: CRLF", "a,b,c,d\r\n,\"\",\"x,\"\"<\n\",1.50\r\n".to_owned()),
        ("json: {}", format!("[\n{object}\n]\n")),
        ("jsonLines: {}", format!("{object}\n")),
        (
            "xml: {}",
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<items>\n<item><b></b><c>x,&quot;&lt;&#10;</c><d>1.50</d></item>\n</items>\n"
                .to_owned(),
        ),
    ];
    for (index, (format, expected)) in formats.into_iter().enumerate() {
        copy(&fixture, &format!("job{index}"), &format!("{format}, overwrite: true"), "");
        fixture.run().completed("1/1/0/0");
        assert_eq!(fixture.read("out"), expected);
    }
}

#[test]
fn a_payment_file_has_padded_fields_and_a_trailer_with_its_count_and_total() {
    let lines = r#"{"to":"Zoë","sum":12.5,"day":"2027-01-02"}
        {"to":"much too long","sum":1,"day":null}
        {"to":"a\nb","sum":1,"day":null}
        {"to":"","sum":1,"day":null}
        {"to":"x","sum":1.005,"day":null}
        {"to":null,"sum":-3,"day":null}"#;
    let settings = r#"fixedWidth: {}, header: "H$(params.who)",
        footer: "T$(string(count).padLeft(3, '0'))$(string(int(totals.sum * 100)).padLeft(6, '0'))",
        fields: [{name: kind, value: "'D'", range: "1"}, {name: day, range: 16-21, format: "%y%m%d"},
            {name: to, range: 2-6, pad: "*"}, {name: sum, range: 8-14, impliedDecimals: 2, pad: "0"}]"#;
    let fixture = copying(lines, settings, &format!("totals: {{sum: item.sum}}, {SKIP_DATA}"));
    fixture.run().completed("6/2/0/4");
    assert_eq!(fixture.read("out"), "HA&B\nDZoë** 0001250 270102\nD      -000300       \nT002000950\n");
    assert_eq!(fixture.skipped(), ["2 write data", "3 write data", "4 write data", "5 write data"]);
}

#[test]
fn xml_fields_are_paths_and_a_parameter_stays_text() {
    let settings = r#"xml: {root: Doc/List, fragment: Tx, xmlns: "urn:x"}, header: "<By>$(params.who)</By>",
        footer: "<Count>$(count)</Count>",
        fields: [{name: id, column: "@id"}, {name: sum, column: Amt/Sum, places: 2}, {name: ccy, column: Amt/Sum/@Ccy}]"#;
    let fixture = copying(
        "{\"id\":1,\"sum\":5,\"ccy\":\"EUR\"}\n{\"id\":2,\"ccy\":\"\\u0001\"}\n{\"id\":3}",
        settings,
        SKIP_DATA,
    );
    fixture.run().completed("3/2/0/1");
    let expected = "<Doc xmlns=\"urn:x\">\n<List>\n<By>A&amp;B</By>\n<Tx id=\"1\"><Amt><Sum Ccy=\"EUR\">5.00</Sum></Amt></Tx>\n\
        <Tx id=\"3\"></Tx>\n<Count>2</Count>\n</List>\n</Doc>\n";
    assert_eq!(fixture.read("out").split_once('\n').unwrap().1, expected);
}

#[test]
fn a_header_and_footer_may_wrap_an_array_but_not_break_it() {
    let fixture = copying("{\"a\":1}\n{\"a\":2}", "json: {}, header: report", "");
    fixture.run().failed("InvalidSpec").says("would break its format");
    copy(
        &fixture,
        "job",
        r#"json: {}, header: '{"by": "$(params.who)", "items":', footer: ', "count": $(count)}'"#,
        "",
    );
    fixture.run().completed("2/2/0/0");
    let document: Value = serde_json::from_str(&fixture.read("out")).unwrap();
    assert_eq!(document, json!({"by": "A&B", "items": [{"a": 1}, {"a": 2}], "count": 2}));
}

#[test]
fn a_formula_is_an_error_until_the_manifest_says_what_to_do() {
    let lines = "{\"a\":\"-5\"}\n{\"a\":\"+44 20\"}\n{\"a\":\"=SUM(A1)\"}";
    let fixture = copying(lines, "delimited: {}", "chunkSize: 1");
    fixture.run().failed("BadRecord").counts("2/2/0/0").says("line 3, field a").says("formulas");
    assert!(!fixture.path("out").exists());
    copy(&fixture, "job", "delimited: {formulas: Escape}", "");
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.read("out"), "a\n-5\n+44 20\n\"'=SUM(A1)\"\n");
    copy(&fixture, "kept", "delimited: {formulas: Keep}, overwrite: true", "");
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.read("out"), "a\n-5\n+44 20\n=SUM(A1)\n");
}

#[test]
fn items_of_several_shapes_never_shift_columns_even_after_a_restart() {
    let fixture = copying("{\"a\":1,\"b\":2}\n{\"B\":3,\"a\":4}\n{\"b\":5}", "delimited: {}", "chunkSize: 1");
    fixture.run_and_kill_after(1);
    fixture.run().completed("3/3/0/0");
    assert_eq!(fixture.read("out"), "a,b\n1,2\n4,3\n,5\n");
    fixture.write("in.jsonl", "{\"a\":1}\n{\"a\":2,\"c\":3}\n");
    copy(&fixture, "wider", "delimited: {}, overwrite: true", SKIP_DATA);
    fixture.run().failed("TargetMismatch").says("`fields`");
}

#[test]
fn a_character_that_the_encoding_lacks_is_a_data_error() {
    let fixture = copying("{\"a\":\"é\"}\n{\"a\":\"€\"}\n{\"a\":\"¥\"}", "json: {}", "");
    let cases: [(_, _, &[u8]); 4] = [
        ("windows-1252", "3/3/0/0", b"\xe9\n\x80\n\xa5\n"),
        ("iso-8859-1", "3/2/0/1", b"\xe9\n\xa5\n"),
        ("us-ascii", "3/0/0/3", b""),
        ("shift-jis", "3/0/0/3", b""),
    ];
    for (encoding, counters, bytes) in cases {
        copy(
            &fixture,
            encoding,
            &format!("delimited: {{header: false}}, overwrite: true, encoding: {encoding}"),
            SKIP_DATA,
        );
        fixture.run().completed(counters);
        assert_eq!(std::fs::read(fixture.path("out")).unwrap(), bytes);
    }
}

#[test]
fn a_bad_writer_is_refused_before_it_runs() {
    let fixture = copying("", "json: {}", "");
    for (settings, message) in [
        ("json: {}, footer: $(totals.sum)", "file.footer"),
        ("json: {}, header: $(item.a)", "file.header"),
        ("json: {}, encoding: ebcdic", "file.encoding"),
        ("fixedWidth: {}, fields: [{name: a, range: 1-5}, {name: b, range: 5-6}]", "overlaps"),
        ("fixedWidth: {}, fields: [{name: a, range: 1-5, pad: '0', align: Left}]", "zeros"),
        ("xml: {}, fields: [{name: a b}]", "`column`"),
        ("delimited: {}, fields: [{name: a, format: dd.mm}]", "strftime"),
    ] {
        copy(&fixture, "job", settings, "");
        fixture.tranche(&["validate", "job.yaml"]).exits(2).says(message);
    }
}

/// Random items go through a file of each format, with a kill in each direction, and come back the same.
#[test]
fn what_each_format_writes_is_read_back_unchanged() {
    let pieces =
        ["a", "Z", "0", " ", ",", ";", "|", ":", "\"", "'", "\\", "<", "&", "]]>", "=", "é", "😀", "\t", "\n", "\r"];
    let text = proptest::option::of(vec(select(pieces.to_vec()), 0..6).prop_map(|pieces| pieces.concat()));
    let items = vec((text, any::<i64>(), 0..999_999u32, proptest::option::of(1..29u8)), 120);
    let (fixture, mut runner) = (Fixture::new(), TestRunner::deterministic());
    let formats = [
        ("csv", "delimited: {formulas: Keep}", "delimited: {}"),
        ("txt.gz", "delimited: {delimiter: '::', formulas: Keep}, encoding: utf-16le", "delimited: {delimiter: '::'}"),
        ("dat", "fixedWidth: {unit: bytes}", "fixedWidth: {unit: bytes}"),
        ("json.zst", "json: {}, encoding: utf-16be", "json: {}"),
        ("jsonl", "jsonLines: {}, lineEnding: CRLF", "jsonLines: {}"),
        ("xml", "xml: {}, encoding: gb18030", "xml: {fragments: [item]}"),
    ];
    for (index, (ending, writer, reader)) in formats.into_iter().enumerate() {
        let is_fixed = ending == "dat";
        let line = |(text, whole, fraction, day): (Option<String>, i64, u32, Option<u8>)| {
            let text = if is_fixed { text.map(|text| format!("[{}]", text.replace(['\n', '\r'], ""))) } else { text };
            let day = json!(day.map(|day| format!("2027-02-{day:02}")));
            format!("{{\"t\":{},\"i\":{whole},\"d\":{whole}.{fraction:06},\"day\":{day}}}\n", json!(text))
        };
        let input: String = items.new_tree(&mut runner).unwrap().current().into_iter().map(line).collect();
        fixture.write("in.jsonl", &input);
        let fields = |has_types: bool| {
            let fields =
                [("t", "string", "1-30"), ("i", "int", "31-50"), ("d", "decimal", "51-80"), ("day", "date", "81-90")];
            json!(fields.map(|(name, kind, range)| {
                json!({"name": name, "type": has_types.then_some(kind), "range": is_fixed.then_some(range)})
            }))
        };
        let (written, read) = (fields(false), fields(true));
        let steps = format!(
            "steps:
- name: out
  chunkSize: 50
  reader: {{file: {{path: in.jsonl, jsonLines: {{}}}}}}
  writers: [{{file: {{path: f.{ending}, {writer}, fields: {written}}}}}]
- name: back
  chunkSize: 50
  reader: {{file: {{path: f.{ending}, {reader}, fields: {read}}}}}
  writers: [{{file: {{path: back-{index}, jsonLines: {{}}}}}}]"
        );
        fixture.named_job(&format!("job{index}"), &steps);
        fixture.run_and_kill_after(1);
        fixture.run_and_kill_after(3);
        fixture.run().completed("240/240/0/0");
        assert_eq!(fixture.read(&format!("back-{index}")), input, "{writer}");
    }
}
