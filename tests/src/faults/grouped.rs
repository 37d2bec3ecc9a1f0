//! Files with groups and control totals: one for each last digit of the keys modulo 3, with a group for every ten keys.

use std::collections::BTreeMap;

use serde_json::{Value, json};

const PREFIX: &str = "grouped-";

/// Gives a step the writer, and the total that it states.
pub(super) fn add_to(step: &mut Value, folder: &str) {
    let cents = json!({"value": "totals.amount", "impliedDecimals": 2});
    let file = json!({
        "path": format!("{folder}/{PREFIX}$(int(item.key.substring(6)) % 3)"),
        "delimited": {"header": false},
        "headerFields": [{"value": "groupCount"}, {"value": "count"}, cents],
        "groups": [{"by": "item.key.substring(0, 6)", "headerFields": [{"value": "number"}, {"name": "key"}, cents]}],
        "fields": [{"name": "key"}],
    });
    step["writers"].as_array_mut().unwrap().push(json!({"file": file}));
    step["totals"]["amount"] = json!("decimal(item.amount)");
}

/// Takes the writer's files out of all files.
pub(super) fn take_from(files: &mut BTreeMap<String, Vec<u8>>) -> BTreeMap<String, String> {
    let own = files.extract_if(.., |name, _| name.starts_with(PREFIX));
    own.map(|(name, content)| (name, String::from_utf8(content).unwrap())).collect()
}

/// What it must make of these rows of the table, which are in the order of their keys.
pub(super) fn files_of(rows: &[String]) -> BTreeMap<String, String> {
    let mut files: BTreeMap<_, Vec<(&str, i64)>> = BTreeMap::new();
    for row in rows {
        let values: Vec<_> = row.split('|').collect();
        let name = format!("{PREFIX}{}", values[0][6..].parse::<u8>().unwrap() % 3);
        files.entry(name).or_default().push((values[0], values[2].replace('.', "").parse().unwrap()));
    }
    let cents = |items: &[(&str, i64)]| items.iter().map(|(_, cents)| cents).sum::<i64>();
    let text = |items: &[(&str, i64)]| {
        let groups: Vec<_> = items.chunk_by(|a, b| a.0[..6] == b.0[..6]).collect();
        let mut text = format!("{},{},{}\n", groups.len(), items.len(), cents(items));
        for (number, group) in (1..).zip(groups) {
            text += &format!("{number},{},{}\n", group[0].0, cents(group));
            text.extend(group.iter().flat_map(|(key, _)| [key, "\n"]));
        }
        text
    };
    files.into_iter().map(|(name, items)| (name, text(&items))).collect()
}
