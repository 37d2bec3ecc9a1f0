//! Values and rows that could be changed or lost without a sign.

use tranche_tests::{Fixture, Outcome};

const TO_TABLE: &str = "writers: [{postgres: {table: t}}]";

/// A fixture with the table `t` and the file `in`.
fn fixture(columns: &str, content: &str) -> Fixture {
    let fixture = Fixture::new();
    fixture.sql(&format!("create table t ({columns})"));
    fixture.write("in", content);
    fixture
}

/// Runs a step that reads `in` with these settings. `rest` is the rest of the step.
fn run(fixture: &Fixture, name: &str, settings: &str, rest: &str) -> Outcome {
    let step = format!("{{name: a, reader: {{file: {{path: in, {settings}}}}}, {rest}}}");
    fixture.named_job(name, &format!("steps: [{}]", step.replace('\n', " ")));
    fixture.run()
}

/// Empties `t`, and returns its rows as PostgreSQL writes them.
fn take_rows(fixture: &Fixture) -> Vec<String> {
    fixture.sql("with gone as (delete from t returning t::text as line) select line from gone")
}

#[test]
fn an_escaped_backslash_before_n_is_text_and_not_null() {
    let fixture = fixture("id int, note text", "id\tnote\n1\t\\N\n2\t\\\\N\n3\ta\\\tb\n");
    let settings = r#"delimited: {escape: '\'}, fields: [{name: id}, {name: note, nullIf: ['\N', "a\tb"]}]"#;
    run(&fixture, "job", settings, TO_TABLE).completed("3/3/0/0");
    assert_eq!(fixture.sql("select id, note from t where note is not null"), [r"2|\N"]);
}

#[test]
fn bytes_reach_bytea_text_files_and_json_unchanged_with_a_type_or_without() {
    let fixture = fixture("typed bytea, plain bytea, n int", "typed,plain\n\\x00FF,\\x00FF\n a , a \n\"\",\"\"\n");
    let rest = "processors: [{set: {n: size(item.typed)}}], writers: [{postgres: {table: t}},
        {file: {path: out.csv, delimited: {}}}, {file: {path: out.json, jsonLines: {}}}]";
    let settings = "delimited: {}, fields: [{name: typed, type: bytes}, {name: plain}]";
    run(&fixture, "job", settings, rest).completed("3/3/0/0");
    assert_eq!(fixture.sql("select * from t"), [r"\x00ff|\x00ff|2", r"\x206120|\x206120|3", r"\x|NULL|0"]);
    assert_eq!(fixture.read("out.csv").lines().nth(1), Some(r#""\x00ff","\x00FF",2"#));
    assert_eq!(fixture.read("out.json").lines().next(), Some(r#"{"typed":"\\x00ff","plain":"\\x00FF","n":2}"#));
}

#[test]
fn a_number_needs_its_unit_to_be_an_interval() {
    let fixture = fixture("took interval", "took\n5000000\n");
    let settings = "delimited: {}, fields: [{name: took, type: int}]";
    run(&fixture, "bare", settings, TO_TABLE).failed("BadRecord").says("' microseconds'");
    let with_unit = format!("processors: [{{set: {{took: \"string(item.took) + ' microseconds'\"}}}}], {TO_TABLE}");
    run(&fixture, "job", settings, &with_unit).completed("1/1/0/0");
    assert_eq!(fixture.sql("table t"), ["00:00:05"]);
}

#[test]
fn a_name_that_differs_only_in_case_never_takes_its_twins_value() {
    let fixture = fixture("a int, b int", "");
    let cases = [
        ("jsonLines: {}", "{\"id\":1,\"Id\":2}\n{\"Id\":3}\n{\"id\":4}\n", ""),
        ("jsonLines: {}", "{\"k\":{\"id\":1,\"Id\":2}}\n{\"k\":{\"Id\":3}}\n{\"k\":{\"id\":4}}\n", "/k/"),
        ("xml: {fragments: [r]}", "<d><r><id>1</id><Id>2</Id></r><r><Id>3</Id></r><r><id>4</id></r></d>", ""),
    ];
    for (index, (format, content, path)) in cases.into_iter().enumerate() {
        fixture.write("in", content);
        let settings = format!("{format}, fields: [{{name: a, column: {path}id}}, {{name: b, column: {path}Id}}]");
        run(&fixture, &format!("job{index}"), &settings, TO_TABLE).completed("3/3/0/0");
        assert_eq!(take_rows(&fixture), ["(1,2)", "(,3)", "(4,)"], "{content}");
    }

    fixture.write("in", cases[0].1);
    run(&fixture, "export", "jsonLines: {}", "writers: [{file: {path: out, delimited: {}}}]").completed("3/3/0/0");
    assert_eq!(fixture.read("out"), "id,Id\n1,2\n,3\n4,\n");

    let fields = "fields: [{name: a, column: id}, {name: b, column: Id}]";
    fixture.write("in", "{\"Id\":3}\n");
    run(&fixture, "never", &format!("jsonLines: {{}}, {fields}"), TO_TABLE).failed("InputUnreadable").says("`Id`?");
    fixture.write("in", "Id\n3\n");
    let settings = format!("delimited: {{}}, {fields}");
    run(&fixture, "csv", &settings, TO_TABLE).failed("InputUnreadable").says("must match exactly");
    run(&fixture, "csv", &settings.replace("id}", "id, required: false}"), TO_TABLE).completed("1/1/0/0");
    assert_eq!(take_rows(&fixture), ["(,3)"]);
}

#[test]
fn xsi_type_is_read_unless_it_only_names_a_type_of_xml_schema() {
    let document = "<d><r xsi:type='Car' xsi:schemaLocation='x'><type>old</type><id xsi:type='xsd:int'>1</id></r></d>";
    let fixture = fixture("xsi_type text, type text, id text", document);
    run(&fixture, "all", "xml: {fragments: [r]}", TO_TABLE).completed("1/1/0/0");
    assert_eq!(take_rows(&fixture), ["(Car,old,1)"]);
    let fields =
        "[{name: xsi_type, column: '@xsi:type'}, {name: type, column: '@type'}, {name: id, column: 'id/@xsi:type'}]";
    run(&fixture, "chosen", &format!("xml: {{fragments: [r]}}, fields: {fields}"), TO_TABLE).completed("1/1/0/0");
    assert_eq!(take_rows(&fixture), ["(Car,Car,xsd:int)"]);
}

#[test]
fn mixed_and_interleaved_xml_content_keeps_its_order() {
    let contents = ["Do <b>not <i>now</i></b> ship", "<k>a</k><v>1</v><k>b</k>", "<k>a</k><k>b</k><v>1</v>"];
    let items = contents.map(|content| format!("<r><n>{content}</n></r>")).concat();
    let fixture = fixture("n jsonb", &format!("<d>{items}</d>"));
    run(&fixture, "job", "xml: {fragments: [r]}", TO_TABLE).completed("3/3/0/0");
    assert_eq!(fixture.sql("select coalesce(n->0->>'#xml', '-') from t"), [contents[0], contents[1], "-"]);
    assert_eq!(fixture.sql("select n->0->'b' from t limit 1"), [r##"{"i": "now", "#text": "not "}"##]);
}

#[test]
fn a_file_field_under_for_each_comes_from_the_item_or_is_refused() {
    let fixture = fixture("", "O;7\nL;5\nL;6\n");
    let groups = "group: {start: order}, records: [{name: order, match: 'O;*', delimited: {names: [mark, id]}},
        {name: lines, match: 'L;*', delimited: {names: [mark, quantity]}}]";
    let writers = |id: &str| {
        let file = format!("{{path: out, overwrite: true, delimited: {{}}, fields: [{{{id}}}, {{name: quantity}}]}}");
        format!("writers: [{{forEach: item.lines, file: {file}}}]")
    };
    run(&fixture, "groups", groups, &writers("name: idd")).failed("TargetMismatch").says("`idd`");
    run(&fixture, "groups", groups, &writers("name: id")).completed("1/1/0/0");
    assert_eq!(fixture.read("out"), "id,quantity\n7,5\n7,6\n");

    // A JSON object may leave out a field of its own, so the item's may not be what is meant.
    fixture.write("in", "{\"id\":8,\"lines\":[{\"quantity\":1},{}]}\n");
    run(&fixture, "json", "jsonLines: {}", &writers("name: id")).failed("TargetMismatch").says("`value: item.id`");
    run(&fixture, "json", "jsonLines: {}", &writers("name: id, value: item.id")).completed("1/1/0/0");
    assert_eq!(fixture.read("out"), "id,quantity\n8,1\n8,\n");
}

#[test]
fn a_number_that_a_spreadsheet_has_cut_is_a_bad_value() {
    let fixture = fixture("a bigint, b numeric", "a,b\n4.00638E+12,1\n1,4.00638E+12\n1e+06,1.5e12\n");
    run(&fixture, "job", "delimited: {}", TO_TABLE).failed("BadRecord").says("line 2, field a").says("spreadsheet");
    run(&fixture, "job", "delimited: {}", &format!("{TO_TABLE}, skip: {{errors: [parse]}}")).completed("3/1/0/2");
    assert_eq!(take_rows(&fixture), ["(1000000,1500000000000)"]);
    let floats = "delimited: {}, fields: [{name: a, type: float}, {name: b, type: float}]";
    run(&fixture, "meant", floats, TO_TABLE).completed("3/3/0/0");
    assert_eq!(take_rows(&fixture)[..2], ["(4006380000000,1)", "(1,4006380000000)"]);
}

#[test]
fn two_stray_quotes_never_swallow_the_records_between_them() {
    let rows = "1\t\"Open\t1990\n2\tPlain\t1991\n3\tTape 7\"\t1992\n4\tLast\t1993\n";
    let fixture = fixture("id int, title text, year int", &format!("id\ttitle\tyear\n{rows}"));
    let skipping = format!("{TO_TABLE}, skip: {{errors: [parse]}}");
    for (name, rest) in [("whole", skipping.clone()), ("split", format!("{skipping}, partition: {{count: 2}}"))] {
        run(&fixture, name, "delimited: {}", &rest).failed("AmbiguousInput").says("in line 2").says("`quote`");
        take_rows(&fixture);
    }
    run(&fixture, "whole", "delimited: {quote: ''}", &skipping).completed("4/4/0/0");
    assert_eq!(fixture.sql("select title from t"), ["\"Open", "Plain", "Tape 7\"", "Last"]);
    run(&fixture, "quoted", "delimited: {quote: '\"'}", TO_TABLE).completed("2/2/0/0");

    fixture.write("in", rows);
    let records = "records: [{name: film, match: '*', delimited: {names: [id, title, year]}}]";
    run(&fixture, "records", records, TO_TABLE).failed("AmbiguousInput").says("`quote`");
}

#[test]
fn a_row_that_readers_would_pass_over_is_written_only_if_allowed() {
    let fixture = fixture("", "{\"a\":\"x\",\"b\":null}\n{\"a\":null,\"b\":null}\n");
    let formats = [
        ("delimited", "[{name: a}]", "a\nx\n\n"),
        ("delimited", "[{name: a}, {name: b}]", "a,b\nx,\n,\n"),
        ("fixedWidth", "[{name: a, range: 1-2}]", "x \n  \n"),
    ];
    for (index, (format, fields, expected)) in formats.into_iter().enumerate() {
        let name = format!("job{index}");
        let writers =
            |settings| format!("writers: [{{file: {{path: {name}, {format}: {{{settings}}}, fields: {fields}}}}}]");
        let failure = run(&fixture, &name, "jsonLines: {}", &writers("")).failed("BadRecord");
        failure.says("line 2").says("(data)").says(&format!("`{format}.allowEmpty: true`"));
        run(&fixture, &name, "jsonLines: {}", &writers("allowEmpty: true")).completed("2/2/0/0");
        assert_eq!(fixture.read(&name), expected);
    }
}

#[test]
fn a_header_under_names_is_not_loaded_as_a_record() {
    let fixture = fixture("a text, b text", "\nA,b\nx,y\n");
    run(&fixture, "job", "delimited: {names: [a, b]}", TO_TABLE).failed("AmbiguousInput").says("`header`");
    run(&fixture, "job", "delimited: {names: [a, b], header: true}", TO_TABLE).completed("1/1/0/0");
    run(&fixture, "record", "delimited: {names: [a, b], header: false}", TO_TABLE).completed("2/2/0/0");
}

#[test]
fn a_test_for_the_empty_string_holds_for_an_empty_value_of_a_flat_file() {
    let fixture = fixture("id int, note text", "id,note\n1,\n2,\"\"\n3,x\n");
    for (index, test) in
        ["item.note == ''", "!(item.note.trim() != '')", "item.note in ['', '-']", "size(item.note) == 0"]
            .iter()
            .enumerate()
    {
        let rest = format!("processors: [{{filter: \"{test}\"}}], {TO_TABLE}");
        run(&fixture, &format!("job{index}"), "delimited: {}", &rest).completed("3/2/1/0");
        assert_eq!(take_rows(&fixture), ["(1,)", "(2,\"\")"], "{test}");
    }
    // JSON tells null from the empty string.
    fixture.write("in", "{\"id\":1,\"note\":null}\n{\"id\":2,\"note\":\"\"}\n");
    run(&fixture, "json", "jsonLines: {}", &format!("processors: [{{filter: item.note == ''}}], {TO_TABLE}"))
        .completed("2/1/1/0");
}

#[test]
fn a_digit_in_a_pattern_is_an_ascii_digit() {
    let fixture = fixture("code text", "code\n123\n１２３\n٤٢\n");
    let rest = format!(r#"processors: [{{filter: 'item.code.matches(r"^\d+$")'}}], {TO_TABLE}"#);
    run(&fixture, "job", "delimited: {}", &rest).completed("3/1/2/0");
    assert_eq!(take_rows(&fixture), ["(123)"]);
}

#[test]
fn the_first_record_of_a_file_without_a_header_stays_out_of_the_status() {
    let fixture = fixture("name text, note text", "Secret One,Secret Two\nBob,=1+A1\n");
    let steps = [
        TO_TABLE,
        "writers: [{postgres: {table: t, columns: {name: item.name.upper()}}}]",
        "processors: [{unset: [note]}], writers: [{file: {path: out, json: {}}}]",
        "writers: [{file: {path: out, delimited: {}}}]",
        "writers: [{file: {path: out, delimited: {}, fields: [{name: name}]}}]",
        "writers: [{file: {path: out, xml: {}}}]",
    ];
    for (index, rest) in steps.into_iter().enumerate() {
        let outcome = run(&fixture, &format!("job{index}"), "delimited: {}", rest).exits(1);
        assert!(!format!("{outcome:?}").contains("Secret"), "{outcome:#?}");
    }
    run(&fixture, "named", "delimited: {}", TO_TABLE).failed("TargetMismatch").says("`delimited.names`");
    run(&fixture, "named", "delimited: {names: [name, note]}", TO_TABLE).completed("2/2/0/0");
}
