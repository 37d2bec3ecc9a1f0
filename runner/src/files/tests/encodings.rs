use std::io::Write;

use tranche_model::{Encoding, Reason};

use super::{Input, spec};

const PLAIN: &str = "delimited: {}";

pub(super) fn encode(text: &str, label: &str) -> Vec<u8> {
    match label {
        "utf-16le" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "utf-16be" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => match Encoding::for_label(label).unwrap() {
            Encoding::Web(encoding) => encoding.encode(text).0.into_owned(),
            Encoding::Ebcdic(page) => text.chars().map(|character| page.byte(character).unwrap()).collect(),
        },
    }
}

pub(super) fn gzip(content: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(content).unwrap();
    packer.finish().unwrap()
}

#[test]
fn any_encoding_is_read_and_resumed() {
    // In Shift_JIS, the second byte of ポ is that of a bar.
    let words = [
        ("windows-1252", "€æ"),
        ("koi8-r", "мир"),
        ("utf-16le", "😀ਊ"),
        ("utf-16be", "😀ਊ"),
        ("shift_jis", "ポ表"),
        ("iso-2022-jp", "東京¥"),
        ("gb18030", "中😀"),
        ("big5", "許功"),
        ("euc-kr", "한글"),
        ("cp273", "Äß[]"),
        ("cp1140", "€é"),
    ];
    for (label, word) in words {
        let content = encode(&format!("a|b\r\n{word}|1\r\n2|{word}\r\n{word}|{word}"), label);
        let expected = [(2, word, "1"), (3, "2", word), (4, word, word)];
        let expected = expected.map(|(line, a, b)| format!("{line} {{'a':'{a}','b':'{b}'}}"));
        assert_eq!(Input::of(&format!("encoding: {label}, {PLAIN}"), content).records(), expected, "{label}");
    }
}

#[test]
fn in_ebcdic_a_line_ends_in_nel_or_lf() {
    for end in ["\u{85}", "\n", "\r\n", "\r\u{85}"] {
        let read = |settings: &str, text: &str| Input::of(settings, encode(&text.replace('|', end), "cp500")).items();
        let expected = ["{'a':'é'}", "{'a':'!'}"];
        assert_eq!(read("encoding: cp500, delimited: {}", "a|é|!|"), expected);
        assert_eq!(
            read("encoding: cp500, fixedWidth: {unit: bytes}, fields: [{name: a, range: '1'}]", "é|!"),
            expected
        );
        assert_eq!(read("encoding: cp500, jsonLines: {}", r#"{"a":"é"}|{"a":"!"}|"#), expected);
        assert_eq!(read("encoding: cp500, json: {}", r#"[{"a":"é"},|{"a":"!"}]|"#), expected);
        let document = r#"<?xml version="1.0" encoding="IBM500"?>|<r>|<i><a>é</a></i>|<i><a>!</a></i></r>|"#;
        assert_eq!(read("xml: {fragments: [i]}", document), expected);
    }
}

#[test]
fn a_byte_order_mark_decides() {
    for label in ["utf-8", "utf-16le", "utf-16be"] {
        let input = Input::of("encoding: latin1, delimited: {}", encode("\u{feff}a\né\nü\n", label));
        assert_eq!(input.items(), ["{'a':'é'}", "{'a':'ü'}"], "{label}");
    }
}

#[test]
fn a_bad_byte_fails_its_record_and_names_the_setting() {
    let cases: [(&str, &[u8]); 4] = [
        ("utf-8", b"a\n\xe6\nx\n"),
        ("windows-1253", b"a\n\xd2\xaa\nx\n"),
        ("shift_jis", b"a\n\x83\nx\n"),
        ("utf-16le", b"a\0\n\0\0\xd8\n\0x\0\n\0"),
    ];
    for (label, content) in cases {
        let input = Input::of(&format!("encoding: {label}, {PLAIN}"), content);
        assert_eq!(input.records(), ["2 parse.encoding", "3 {'a':'x'}"], "{label}");
        assert!(input.faults()[0].contains("`encoding`"));
    }
    assert_eq!(Input::of("encoding: iso-2022-jp, delimited: {}", b"a\nx\x1b").records(), ["2 parse.encoding"]);
    Input::of(PLAIN, encode("a,b\n1,2\n", "utf-16le")).refuses(Reason::InputUnreadable, "`encoding`");
    Input::of(PLAIN, b"Gr\xf6\xdfe\n1\n").refuses(Reason::InputUnreadable, "`encoding`");
}

#[test]
fn after_a_bad_byte_either_the_setting_or_the_file_can_be_fixed() {
    let mut input = Input::of(PLAIN, b"a\nx\n\xe6\n");
    let (committed, expected) = (input.committed(1), ["2 {'a':'x'}", "3 {'a':'æ'}"]);
    input.spec = spec("encoding: latin1, delimited: {}");
    assert_eq!(input.finish(&committed).unwrap(), expected);
    input.spec = spec(PLAIN);
    input.write("f", "\u{feff}a\nx\næ\n");
    assert_eq!(input.finish(&committed).unwrap(), expected);
}

#[test]
fn compressed_files_are_unpacked_to_their_last_member_and_refused_if_cut_off() {
    let zstd = |content: &[u8]| zstd::encode_all(content, 1).unwrap();
    let files = [
        ("f.gz", [gzip(b"\xef\xbb\xbfa\n1\n2"), gzip(b"3\n4\n")].concat()),
        ("f.ZST", [zstd(b"a\n1\n2"), zstd(b"3\n4\n")].concat()),
    ];
    for (name, content) in files {
        let settings = format!("path: {name}, {PLAIN}");
        assert_eq!(Input::of(&settings, &content).items(), ["{'a':'1'}", "{'a':'23'}", "{'a':'4'}"]);
        Input::of(&settings, &content[..content.len() - 2]).refuses(Reason::InputUnreadable, "cannot be read");
        Input::of(&settings, "a\n1\n").refuses(Reason::InputUnreadable, "cannot be read");
    }
}
