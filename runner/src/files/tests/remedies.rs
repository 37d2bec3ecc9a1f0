//! Follows the remedy of each message about a text file.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::{Value, json};

use super::{Input, TestRun, spec};

/// A file; settings that fail on it; words of the message; the settings that its remedy leads to; and the last item then.
type Case = (&'static [u8], &'static str, &'static str, &'static str, &'static str);

const CSV: &str = "delimited: {}";
const AB: &str = "{'a':'1','b':'2'}";

#[rustfmt::skip]
const LINES: &[Case] = &[
    (b"a,b\n1,\xe6", CSV, "not UTF-8", "delimited: {}, encoding: windows-1252", "{'a':'1','b':'æ'}"),
    (b"a\0,\0b\0\n\x001\0,\x002\0", CSV, "not UTF-8", "delimited: {}, encoding: utf-16le", AB),
    (b"a,b;c\n1,2;3", CSV, "the delimiter may be", "delimited: {delimiter: ';'}", "{'a,b':'1,2','c':'3'}"),
    (b"a,b\n1,\"2", CSV, "not closed", "delimited: {quote: ''}", r"{'a':'1','b':'\'2'}"),
    (b"a,b\n1,\"x\\\"y\"", CSV, "after a closing quote", r"delimited: {escape: '\'}", r"{'a':'1','b':'x\'y'}"),
    (b"a,b\n1,\"x\n2,y\n3,z\"", CSV, "records of their own", "delimited: {quote: ''}", r"{'a':'3','b':'z\''}"),
    (b"\"a\":\"b\"\n1:2", CSV, "the header has text after", "delimited: {delimiter: ':'}", AB),
    (b"a,b\n1\n1,2", CSV, "2 columns expected, 1 found", "delimited: {ragged: true}", AB),
    (b"a,b\n1,2,3\n1,2", CSV, "2 columns expected, 3 found", "delimited: {ragged: true}", AB),
    (b"a,b\n1,2\n\n1 row\nEnd\n\n", CSV, "`linesToSkipAtEnd: 2`", "delimited: {}, linesToSkipAtEnd: 2", AB),
    (b"a,b\n1,2\n1 row\nEnd", "delimited: {}, linesToSkipAtEnd: 1", "`linesToSkipAtEnd: 2`", "delimited: {}, linesToSkipAtEnd: 2", AB),
    (b"a,b\n1,2\nTotal,2", "delimited: {}, fields: [{name: a, type: int}]", "`linesToSkipAtEnd: 1`", "delimited: {}, linesToSkipAtEnd: 1, fields: [{name: a, type: int}]", "{'a':1}"),
    (b"a,b\n1,2\nEND", CSV, "check the footer", "records: [{name: e, match: END}, {name: r, match: '*', delimited: {header: true}}]", AB),
    (b"a,\n1,2", CSV, "but no name", "delimited: {header: true, names: [a, b]}", AB),
    (b"a,a\n1,2", CSV, "name of an earlier one", "delimited: {header: true, names: [a, b]}", AB),
    (b"a,a\n1,2", "delimited: {}, fields: [{name: a}]", "several columns", "delimited: {header: true, names: [a, b]}, fields: [{name: a}]", "{'a':'1'}"),
    (b"a,b\n1,2", "delimited: {names: [a, b]}", "has the `names`", "delimited: {header: true, names: [a, b]}", AB),
    (b"x,y\n1,2", "delimited: {header: true, names: [a]}", "`names` has 1", "delimited: {header: true, names: [a, b]}", AB),
    (b"x,y\n1,2", "delimited: {}, fields: [{name: a}]", "no column `a`", "delimited: {}, fields: [{name: a, column: x}]", "{'a':'1'}"),
    (b"x,y,z\na,b\n1,2", "delimited: {}, fields: [{name: a}]", "no column `a`", "delimited: {}, linesToSkip: 1, fields: [{name: a}]", "{'a':'1'}"),
    (b"12\n1", "fixedWidth: {}, fields: [{name: a, range: 1-2}]", "2 characters expected", "fixedWidth: {ragged: true}, fields: [{name: a, range: 1-2}]", "{'a':'1'}"),
    (b"1234", "fixedWidth: {}, fields: [{name: a, range: 1-2}]", "4 found", "fixedWidth: {}, recordLength: 2, fields: [{name: a, range: 1-2}]", "{'a':'34'}"),
    (b"\xc3\xa6", "fixedWidth: {}, fields: [{name: a, range: 1-2}]", "1 found", "fixedWidth: {unit: bytes}, fields: [{name: a, range: 1-2}]", "{'a':'æ'}"),
    (b"#\nR2", "records: [{name: r, match: 'R*', delimited: {names: [a]}}]", "no record type", "records: [{name: r, match: 'R*', delimited: {names: [a]}}, {name: c, match: '#'}]", "{'a':'R2'}"),
];

#[rustfmt::skip]
const DOCUMENTS: &[Case] = &[
    (br#"{"d": [{"a": 1}]}"#, "json: {}", "not a JSON array", "json: {pointer: /d}", "{'a':1}"),
    (br#"{"a": 0}{"a": 1}"#, "json: {}", "not a JSON array", "jsonLines: {}", "{'a':1}"),
    (br#"{"k": {"a": 1}}"#, "json: {}", "not a JSON array", "json: {keyField: id}", "{'id':'k','a':1}"),
    (br#"{"k": {"a": 1}}"#, "json: {keyField: a}", "another value", "json: {keyField: id}", "{'id':'k','a':1}"),
    (br#"[{"a": 1}]"#, "json: {keyField: id}", "remove `keyField`", "json: {}", "{'a':1}"),
    (br#"[{"a": 1}]"#, "jsonLines: {}", "starts with an array", "json: {}", "{'a':1}"),
    (b"// Export\n[{\"a\": 1}]", "json: {}", "not a JSON array", "json: {}, linesToSkip: 1", "{'a':1}"),
    (b"[1]", "json: {}", "not an object", "json: {}, fields: [{name: a, column: .}]", "{'a':1}"),
    (br#"[{"ab": 1}]"#, "json: {}, fields: [{name: a}]", "none of the first", "json: {}, fields: [{name: a, required: false}]", "{'a':null}"),
    (b"<d><r a='1'/></d>", "xml: {fragments: [R]}", "no element is an item", "xml: {fragments: [r]}", "{'a':'1'}"),
    (b"<d><r a='1'><a>2</a></r></d>", "xml: {fragments: [r]}", "two things", "xml: {fragments: [r]}, fields: [{name: a, column: '@a'}]", "{'a':'1'}"),
    (b"<d><r><a>1</a><a>2</a></r></d>", "xml: {fragments: [r]}, fields: [{name: a}]", "2 matches", "xml: {fragments: [r]}, fields: [{name: a, type: json}]", "{'a':['1','2']}"),
    (b"<d><r><a>1</a><a k='x'>2</a></r></d>", "xml: {fragments: [r]}, fields: [{name: a}]", "2 matches", "xml: {fragments: [r]}, fields: [{name: a, column: \"a[@k='x']\"}]", "{'a':'2'}"),
];

#[rustfmt::skip]
const OTHER_FORMATS: &[Case] = &[
    (b"[\n {\"a\": \"1\",\n  \"b\": \"2\"}\n]", CSV, "is JSON, but the reader is set to `delimited`", "json: {}", AB),
    (b"{\"a\":0}\n{\"a\":1}\n", "delimited: {names: [a]}", "is JSON Lines", "jsonLines: {}", "{'a':1}"),
    (b"\xff\xfe[\0{\0}\0]\0", "xml: {fragments: [r]}", "is JSON", "json: {}", "{}"),
    (b"{\"a\":0}\n{\"a\":1}\n", "fixedWidth: {}, fields: [{name: a, range: 1-5}]", "is JSON Lines", "jsonLines: {}", "{'a':1}"),
    (b"<?xml version='1.0'?>\n<d><r a='1'/></d>", CSV, "is XML", "xml: {fragments: [r]}", "{'a':'1'}"),
    (b"<d>\n<r a='1'/>\n</d>", "jsonLines: {}", "is XML", "xml: {fragments: [r]}", "{'a':'1'}"),
    (b"<d>\n<r a='1'/>\n</d>", "records: [{name: r, match: 'R*'}]", "is XML", "xml: {fragments: [r]}", "{'a':'1'}"),
    (b"a;b\n1;2\n", "json: {}", "is delimited text", CSV, AB),
    (b"\"a\",\"b\"\n\"1\",\"2\"\n", "jsonLines: {}", "is delimited text", CSV, AB),
    (b"a\tb\n1\t2\n", "xml: {fragments: [r]}", "is delimited text", CSV, AB),
    (b"a,b\n1,2\n", "fixedWidth: {}, fields: [{name: a, range: 1-9}]", "is delimited text", CSV, AB),
    (b"a,b\n1,2\n", "parquet: {}", "is delimited text, such as CSV, but the reader is set to `parquet`", CSV, AB),
    (b"{\"a\":1}\n", "parquet: {}", "is JSON Lines", "jsonLines: {}", "{'a':1}"),
    (b"a,b\n1,2\n", "delimited: {}, encoding: cp037", "is ASCII, and not EBCDIC", CSV, AB),
    (b"\x81\x6b\x82\x25\xf1\x6b\xf2\x25", CSV, "is EBCDIC", "delimited: {}, encoding: cp037", AB),
    (b"\x81\x6b\x82\x25\xf1\x6b\xf2\x25", "delimited: {}, encoding: windows-1252", "is EBCDIC", "delimited: {}, encoding: cp037", AB),
];

/// A value, its field's type, what the remedy adds to the field, and the value then.
const VALUES: &[(&str, &str, &str, &str)] = &[
    ("N/A", "decimal", "nullIf: [N/A]", "null"),
    ("NULL", "bool", "nullIf: ['NULL']", "null"),
    (r"\N", "int", r"nullIf: ['\N']", "null"),
    ("-", "float", "nullIf: ['-']", "null"),
    ("0000-00-00", "date", "nullIf: ['0000-00-00']", "null"),
    ("00000000", "date", "nullIf: ['00000000']", "null"),
    ("0000-00-00 00:00:00", "timestamp", "nullIf: ['0000-00-00 00:00:00']", "null"),
    ("#DIV/0!", "decimal", "nullIf: ['#DIV/0!']", "null"),
    ("-Infinity", "decimal", "nullIf: ['-Infinity']", "null"),
    ("1,234", "int", "groupSeparator: ','", "1234"),
    ("1.234", "decimal", "decimalSeparator: '.'", "1.234"),
    ("01/02/2027", "date", "format: '%d/%m/%Y'", "'2027-02-01'"),
    ("01.02.27", "date", "format: '%d.%m.%y'", "'2027-02-01'"),
    ("2027_032", "date", "format: '%Y_%j'", "'2027-02-01'"),
];

/// Returns the settings that the message names and that the remedy changes.
#[track_caller]
fn follow(file: &[u8], wrong: &str, words: &str, right: &str, last_item: &str) -> BTreeSet<String> {
    let (input, mut run) = (Input::of(wrong, file), TestRun::default());
    let fault = run.run(&input.spec, input.folder.path(), usize::MAX).err().or(run.faults.first().cloned());
    let fault = fault.unwrap_or_else(|| panic!("{wrong} gives {:?}", run.records));
    assert!(fault.to_string().contains(words), "no {words} in: {fault}");
    let items: Vec<_> = Input::of(right, file).items().into_iter().filter(|item| item != "filtered").collect();
    assert!(items.iter().all(|item| item.starts_with('{')) && items.last().unwrap() == last_item, "{right}: {items:?}");
    let mut changed = BTreeSet::new();
    differences(&json!(spec(wrong)), &json!(spec(right)), &mut changed);
    let named = settings_in(fault.remedy.as_deref().unwrap_or_default());
    let followed: BTreeSet<_> = changed.intersection(&named).cloned().collect();
    assert!(!followed.is_empty(), "none of {changed:?} is in: {fault}");
    followed
}

/// Adds the name of each setting that differs.
fn differences(before: &Value, after: &Value, names: &mut BTreeSet<String>) {
    for name in [before, after].into_iter().filter_map(Value::as_object).flat_map(|object| object.keys()) {
        if before[name] != after[name] {
            names.insert(name.clone());
            differences(&before[name], &after[name], names);
        }
    }
    if before.is_array() || after.is_array() {
        differences(&before[0], &after[0], names);
    }
}

/// The last name of each setting in backticks: `pointer` of `json.pointer`, and `ragged` of `ragged: true`.
fn settings_in(text: &str) -> BTreeSet<String> {
    let paths = text.split('`').skip(1).step_by(2).filter_map(|quoted| quoted.split(':').next()?.rsplit('.').next());
    paths
        .filter(|name| name.starts_with(char::is_lowercase) && name.chars().all(char::is_alphabetic))
        .map(str::to_owned)
        .collect()
}

#[test]
fn each_setting_that_a_message_names_makes_some_file_load() {
    let mut followed = BTreeSet::new();
    for (file, wrong, words, right, item) in [LINES, DOCUMENTS, OTHER_FORMATS].concat() {
        followed.extend(follow(file, wrong, words, right, item));
    }
    for (text, kind, setting, value) in VALUES {
        let settings = |more: &str| format!("delimited: {{}}, fields: [{{name: a, type: {kind}, {more}}}]");
        let file = format!("a;b\n{text};x\n");
        followed.extend(follow(
            file.as_bytes(),
            &settings(""),
            "field a",
            &settings(setting),
            &format!("{{'a':{value}}}"),
        ));
    }
    // These belong to the step.
    followed.extend(["errors", "run"].map(str::to_owned));
    let formats = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/formats");
    let folders = ["delimited", "fixed", "records", "json", "xml", "text"].map(|name| fs::read_dir(formats.join(name)));
    for path in folders.into_iter().flat_map(Result::unwrap).map(|entry| entry.unwrap().path()) {
        if !["writer", "encoder", "charset", "formatting"].iter().any(|name| path.ends_with(format!("{name}.rs"))) {
            let source = fs::read_to_string(&path).unwrap();
            let code =
                source.lines().filter(|line| !line.trim_start().starts_with("//") && !line.contains("invalid_spec"));
            let untried: Vec<_> = code.flat_map(settings_in).filter(|name| !followed.contains(name)).collect();
            assert!(untried.is_empty(), "no case follows {untried:?} of {}", path.display());
        }
    }
}
