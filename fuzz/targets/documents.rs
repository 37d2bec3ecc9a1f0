//! Reads JSON or XML in one go and with restarts, which must agree. What is read as a JSON array must be one for
//! serde_json too, and every item must be valid JSON. The first byte chooses the settings.

#![no_main]

use std::{fs, path::PathBuf, sync::LazyLock};

use serde_json::{Value, json, value::RawValue};

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = std::env::temp_dir().join(format!("tranche-fuzz-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    folder
});

fn settings(choice: u8) -> Value {
    let fields = |columns: &[(&str, &str)]| -> Value {
        let field =
            |(column, kind): &(&str, &str)| json!({"name": column, "column": column, "type": kind, "required": false});
        columns.iter().map(field).collect()
    };
    let mut settings = match choice % 8 {
        0 => json!({"json": {}}),
        1 => {
            json!({"json": {"pointer": "/a/1"}, "fields": fields(&[("a", "int"), ("/b/0/c", "string"), (".", "json")])})
        }
        2 => json!({"jsonLines": {}}),
        3 => json!({"jsonLines": {}, "fields": fields(&[("a", "decimal"), ("/b/c", "json")])}),
        4 => json!({"xml": {"fragments": ["i"]}}),
        5 => json!({"xml": {"fragments": ["{u}i", "s/j"]}, "fields": fields(&[(".", "json"), ("a/@b", "string")])}),
        6 => {
            json!({"xml": {"fragments": ["i"]}, "fields": fields(&[("../a/b", "string"), ("../../@c", "int"), ("a", "string")])})
        }
        _ => json!({"xml": {"fragments": ["i", "a"]}, "fields": fields(&[("../a", "json"), ("../../s/a/@b", "json")])}),
    };
    settings["path"] = json!("input");
    settings
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, content)) = input.split_first() else { return };
    fs::write(FOLDER.join("input"), content).unwrap();
    let spec = serde_json::from_value(settings(choice)).unwrap();
    let records = tranche::test_support::read_in_every_way(&spec, &FOLDER, 1 + content.len() / 64, 1);
    for item in records.iter().flatten().filter_map(|record| record.split_once(' ')).map(|(_, item)| item) {
        assert!(!item.starts_with('{') || serde_json::from_str::<&RawValue>(item).is_ok(), "{item}");
    }
    // A byte order mark and DOS's end-of-file mark are not JSON's, and serde_json has no limit on nesting here.
    if let (0, Ok(text)) = (choice % 8, str::from_utf8(content))
        && !text.contains(['\u{feff}', '\u{1a}'])
        && text.matches(['[', '{']).count() < 128
    {
        let expected = serde_json::from_str::<Vec<&RawValue>>(text).map(|elements| elements.len());
        assert_eq!(records.map(|records| records.len()).ok(), expected.ok());
    }
});
