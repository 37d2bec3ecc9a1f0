//! Reads a delimited, fixed-width or multi-record file in one go, with restarts and in shares, which must all agree.
//! The first byte chooses the settings.

#![no_main]

use std::{fs, path::PathBuf, sync::LazyLock};

use serde_json::{Value, json};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = std::env::temp_dir().join(format!("tranche-fuzz-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    folder
});

fn settings(choice: u8) -> Value {
    let ranges = json!([{"name": "a", "range": "1-3"}, {"name": "b", "range": "4-6", "type": "int"}]);
    let records = |parent: Option<&str>| {
        json!([
            {"name": "head", "match": "H*", "delimited": {"names": ["mark", "id"]}},
            {"name": "line", "match": "L?*", "parent": parent, "fixedWidth": {"ragged": true}, "fields": ranges},
            {"name": "foot", "match": "*F", "delimited": {}},
        ])
    };
    let formats = [
        json!({"delimited": {}}),
        json!({"delimited": {}, "linesToSkip": 1, "fields": [{"name": "a"}, {"name": "b", "type": "int"}]}),
        json!({"delimited": {"delimiter": "::", "escape": "\\", "comment": "#", "names": ["a", "b"]}}),
        json!({"fixedWidth": {}, "fields": ranges}),
        json!({"fixedWidth": {"unit": "bytes", "ragged": true}, "recordLength": 6, "fields": ranges}),
        json!({"records": records(Some("head"))}),
        json!({"records": records(None), "group": {"start": "head", "end": "foot"}}),
        json!({"records": records(None), "group": {"start": "head"}}),
    ];
    let encodings = ["utf-8", "utf-8", "utf-8", "windows-1253", "utf-16le", "shift_jis", "gb18030", "iso-2022-jp"];
    let mut settings = formats[usize::from(choice % 8)].clone();
    (settings["path"], settings["encoding"]) = (json!("input"), json!(encodings[usize::from(choice / 8 % 8)]));
    settings
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, content)) = input.split_first() else { return };
    fs::write(FOLDER.join("input"), content).unwrap();
    let spec = serde_json::from_value(settings(choice)).unwrap();
    let _ = tranche::test_support::read_in_every_way(&spec, &FOLDER, 1 + content.len() / 32, 3);
});
