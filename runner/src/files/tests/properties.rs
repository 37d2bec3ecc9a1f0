//! Each input is also read with a restart after every record, and in shares.

use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::json;
use tranche_model::Reason;

use super::{
    Input, TestRun,
    encodings::{encode, gzip},
    test_support,
};

/// A file's line end, encoding and name.
fn saving() -> impl Strategy<Value = (&'static str, &'static str, &'static str)> {
    let encodings = select(&["utf-8", "windows-1252", "utf-16le", "gb18030"][..]);
    (select(&["\n", "\r\n", "\r", "\r\r\n"][..]), encodings, select(&["f", "f", "f.gz"][..]))
}

fn saved(settings: &str, text: &str, encoding: &str, name: &str) -> Input {
    let content = encode(text, encoding);
    let content = if name == "f" { content } else { gzip(&content) };
    Input::of(&format!("path: {name}, encoding: {encoding}, {settings}"), content)
}

fn item(value: serde_json::Value) -> String {
    value.to_string().replace('"', "'")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn delimited_values_come_back_as_they_were_written(
        rows in vec(("[aé€ ,;:\"\r\n]{0,6}", any::<i32>()), 0..12),
        delimiter in select(&[",", ";", "\t", ":;"][..]),
        (line_end, encoding, name) in saving(),
        has_last_line_end: bool,
    ) {
        let cell = |text: &String| match !text.is_empty() && text.chars().all(char::is_alphabetic) {
            true => text.clone(),
            false => format!("\"{}\"", text.replace('"', "\"\"")),
        };
        let mut lines = vec![format!("text{delimiter}id")];
        lines.extend(rows.iter().map(|(text, id)| format!("{}{delimiter}{id}", cell(text))));
        let text = lines.join(line_end) + if has_last_line_end { line_end } else { "" };
        let set = if delimiter.len() > 1 { format!("delimiter: '{delimiter}',") } else { String::new() };
        let input = |quote: &str| {
            let settings = format!("delimited: {{{set} {quote}}}, fields: [{{name: text}}, {{name: id, type: int}}]");
            saved(&settings, &text, encoding, name)
        };
        let expected: Vec<_> = rows.iter().map(|(text, id)| item(json!({"text": text, "id": id}))).collect();
        // Only a value whose first line has the delimiter can look like records between stray quotes.
        let looks_like_records = |text: &str| text.split_once(['\r', '\n']).is_some_and(|(first, _)| first.contains(delimiter));
        match input("").finish(&TestRun::default()) {
            Err(fault) if rows.iter().any(|(text, _)| looks_like_records(text)) => {
                prop_assert_eq!(fault.reason, Reason::AmbiguousInput);
                prop_assert_eq!(input("quote: '\"'").items(), expected);
            }
            _ => prop_assert_eq!(input("").items(), expected),
        }
    }

    #[test]
    fn fixed_width_values_come_back_as_they_were_written(
        rows in vec(("[aé€\",]{1,5}", 0..9999), 0..12),
        (line_end, encoding, name) in saving(),
        has_line_ends: bool,
    ) {
        let (line_end, length) = if has_line_ends { (line_end, "") } else { ("", "recordLength: 9, ") };
        let text: String = rows.iter().map(|(text, id)| format!("{text:<5}{id:>4}{line_end}")).collect();
        let settings = format!("{length}fixedWidth: {{}}, fields: [{{name: text, range: 1-5}}, {{name: id, range: 6-9, type: int}}]");
        let expected: Vec<_> = rows.iter().map(|(text, id)| item(json!({"text": text, "id": id}))).collect();
        prop_assert_eq!(saved(&settings, &text, encoding, name).items(), expected);
    }

    #[test]
    fn details_keep_their_parent_or_group_over_every_restart(
        orders in vec(vec("[aé]{1,3}", 0..4), 0..6),
        (line_end, encoding, name) in saving(),
    ) {
        let (mut text, mut details, mut groups) = (String::new(), Vec::new(), Vec::new());
        for (id, lines) in orders.iter().enumerate() {
            text.extend([format!("H{id}{line_end}")].into_iter().chain(lines.iter().map(|q| format!("L,{q}{line_end}"))));
            details.push(item(json!({"id": id})));
            details.extend(lines.iter().map(|q| item(json!({"q": q})) + &item(json!({"id": id}))));
            groups.push(item(json!({"id": id, "line": lines.iter().map(|q| json!({"q": q})).collect::<Vec<_>>()})));
        }
        let records = |parent| format!("records: [
            {{name: head, match: 'H*', fixedWidth: {{}}, fields: [{{name: id, range: 2-, type: int}}]}},
            {{name: line, match: 'L*', {parent} delimited: {{names: [t, q]}}, fields: [{{name: q}}]}}]");
        prop_assert_eq!(saved(&records("parent: head,"), &text, encoding, name).items(), details);
        prop_assert_eq!(saved(&format!("group: {{start: head}}, {}", records("")), &text, encoding, name).items(), groups);
    }

    #[test]
    fn any_bytes_give_the_same_records_or_refusal_however_they_are_read(
        content in vec(select(&b"aa11,,;\"\\ \n\n\r\xc3\xa9\x1a"[..]), 0..60),
        settings in select(&[
            "delimited: {}",
            r"delimited: {names: [a, b], escape: '\'}",
            "encoding: shift_jis, delimited: {delimiter: ',;', comment: a}",
            "recordLength: 3, fixedWidth: {ragged: true}, fields: [{name: a, range: 1-2}]",
        ][..]),
    ) {
        let input = Input::of(settings, content);
        // It compares the ways of reading itself.
        let _ = test_support::read_in_every_way(&input.spec, input.folder.path(), 1, 4);
    }
}
