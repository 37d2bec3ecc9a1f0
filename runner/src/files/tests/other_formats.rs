//! Files in another format than the reader's.

use tranche_model::Reason;

use super::Input;

#[test]
fn a_file_that_has_no_reader_says_what_it_is() {
    for (file, name) in [
        (&b"%PDF-1.7\n1 0 obj"[..], "is a PDF document"),
        (b"\x89PNG\r\n\x1a\n\0\0", "is an image"),
        (b"SQLite format 3\0\x10", "is an SQLite database"),
        (b"Obj\x01\x04\x14avro", "is an Avro file"),
        (b"\n<!DOCTYPE html>\n<title>404</title>", "is an HTML page"),
        (b"<table><tr><td>1</td></tr></table>", "is an HTML page"),
    ] {
        for settings in
            ["delimited: {}", "jsonLines: {}", "parquet: {}", "fixedWidth: {}, fields: [{name: a, range: 1-2}]"]
        {
            Input::of(settings, file).refuses(Reason::InputUnreadable, name);
        }
    }
}

#[test]
fn text_that_only_resembles_another_format_is_read() {
    let line = "fixedWidth: {}, fields: [{name: a, range: 1-}]";
    for (settings, file, count) in [
        ("delimited: {}", &b"<TICKER>,<DATE>\nA,20270104\n"[..], 1),
        ("delimited: {}", b"[id],[name]\n1,a\n", 1),
        ("delimited: {}", b"PAR1\tPAR2\n1\t2\n", 1),
        ("delimited: {}", b"type,size\n%PDF-1.7,2\n", 1),
        ("delimited: {}, encoding: windows-1251", b"\xe8\xec\xff;\xf1\xf3\xec\xec\xe0\n\xe0@\xf1;\xf2\xf0\xe8\n", 1),
        ("delimited: {}, linesToSkip: 1", b"{\"rows\": 1}\na,b\n1,2\n", 1),
        ("delimited: {names: [doc], delimiter: \"\\t\"}", b"{\"a\":1}\n{\"a\":2}\n", 2),
        ("delimited: {names: [doc, n]}", b"{\"a\":1}\t1\n{\"a\":2}\t2\n", 2),
        ("jsonLines: {}, fields: [{name: a, column: .}]", b"\"a,b\"\n\"c,d\"\n", 2),
        (line, b"<?xml version='1.0'?>\n<d/>\n", 2),
        (line, b"a,b\n1,2\n", 2),
    ] {
        let items = Input::of(settings, file).items();
        assert!(items.len() == count && items.iter().all(|item| item.starts_with('{')), "{settings}: {items:?}");
    }
}

#[test]
fn a_bad_first_record_is_still_only_that() {
    let amounts = "fixedWidth: {}, fields: [{name: a, range: 1-4, type: decimal, decimalSeparator: ','}]";
    assert_eq!(Input::of(amounts, "x,50\n1,50\n2,50\n").items(), ["parse.value", "{'a':1.50}", "{'a':2.50}"]);
    assert_eq!(Input::of("jsonLines: {}", "1,\"b\":2}\n{\"a\":1,\"b\":2}\n").items(), ["parse.value", "{'a':1,'b':2}"]);
}
