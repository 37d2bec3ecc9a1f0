//! The small parsers: text to values of every type, JSON, and SQL scripts. The input is `FORMAT|TEXT`, or only the text.

#![no_main]

// It needs only the standard library, whereas its crate needs kube.
#[path = "../../crds/src/script.rs"]
mod script;

use tranche_model::{Converter, FieldType, Heap, TextFormat, read_json, write_json, write_text};

const TYPES: [FieldType; 7] = {
    use FieldType::*;
    [Int, Decimal, Float, Bool, Date, Timestamp, Json]
};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (settings, text) = input.split_once('|').unwrap_or(("", input));
    let mut marks = settings.chars();
    let formats = [
        TextFormat { decimal_comma_plausible: input.len() % 2 == 0, ..TextFormat::default() },
        TextFormat { format: Some(settings.to_owned()), ..TextFormat::default() },
        TextFormat { decimal_separator: marks.next(), group_separator: marks.next(), ..TextFormat::default() },
        TextFormat { implied_decimals: settings.parse().ok(), ..TextFormat::default() },
    ];
    for kind in TYPES {
        for converter in formats.iter().filter_map(|format| Converter::new(kind, format.clone()).ok()) {
            if let Some(plain) = respell(&converter, text) {
                assert_eq!(respell(&Converter::plain(kind), &plain), Some(plain));
            }
        }
    }
    if let Some(json) = respell_json(text) {
        serde_json::from_str::<&serde_json::value::RawValue>(text).expect("only valid JSON is accepted");
        assert_eq!(respell_json(&json), Some(json));
    }
    for statement in script::split_script(input).unwrap_or_default() {
        assert_eq!(script::split_script(statement), Ok(vec![statement]));
    }
});

fn respell(converter: &Converter, text: &str) -> Option<String> {
    let (mut heap, mut out) = (Heap::default(), String::new());
    write_text(converter.parse(text, &mut heap).ok()?, &heap, &mut out);
    Some(out)
}

fn respell_json(text: &str) -> Option<String> {
    let (mut heap, mut out) = (Heap::default(), String::new());
    write_json(read_json(text, &mut heap).ok()?, &heap, &mut out);
    Some(out)
}
