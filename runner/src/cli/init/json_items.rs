//! Where the records of a JSON document are. Its text may be cut off.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

const MOST_DEPTH: usize = 8;
/// How many members of an object are compared to see whether they are records.
const SAMPLE_MEMBERS: usize = 20;

pub(super) struct Place {
    pub pointer: String,
    /// A name for the records' keys, if they are the members of an object.
    pub key_field: Option<String>,
}

impl Place {
    /// The first array of objects in an object, or else the first object that has a record under each key.
    pub(super) fn find(document: &str) -> Option<Self> {
        Self::search(document, 0, false).or_else(|| Self::search(document, 0, true))
    }

    fn search(object: &str, depth: usize, wants_keyed: bool) -> Option<Self> {
        // An array in one of the records is not the records.
        if let Some(name) = key_field(object) {
            return wants_keyed.then(|| Self { pointer: String::new(), key_field: Some(name) });
        }
        members(object).take_while(|_| depth < MOST_DEPTH).find_map(|(key, value)| {
            let is_array = value.strip_prefix('[').is_some_and(|elements| elements.trim_start().starts_with('{'));
            let below = match is_array && !wants_keyed {
                true => Self { pointer: String::new(), key_field: None },
                false => Self::search(value, depth + 1, wants_keyed)?,
            };
            Some(Self { pointer: format!("/{}{}", key.replace('~', "~0").replace('/', "~1"), below.pointer), ..below })
        })
    }
}

pub(super) fn has_several_values(text: &str) -> bool {
    take::<IgnoredAny>(text).is_some_and(|(_, rest)| rest.starts_with('{'))
}

/// A name that the members of an object lack, if there are several, and they are objects with much the same keys.
fn key_field(object: &str) -> Option<String> {
    let mut records: Vec<Map<String, Value>> = Vec::new();
    for (_, value) in members(object).take(SAMPLE_MEMBERS) {
        records.extend(take(Some(value).filter(|value| value.starts_with('{'))?).map(|(record, _)| record));
    }
    let (first, others) = records.split_first().filter(|(_, others)| !others.is_empty())?;
    let is_alike = |other: &Map<String, Value>| {
        other.keys().filter(|key| first.contains_key(*key)).count() * 2 > first.len().min(other.len())
    };
    let is_free = |name: &String| !records.iter().flat_map(Map::keys).any(|key| key.eq_ignore_ascii_case(name));
    let mut names = ["key".to_owned()].into_iter().chain((2..).map(|number| format!("key_{number}")));
    others.iter().all(is_alike).then(|| names.find(is_free))?
}

/// Each key of the object that the text starts with, and the text from its value on.
fn members(object: &str) -> impl Iterator<Item = (String, &str)> {
    fn member(text: &str) -> Option<(String, &str)> {
        let (key, after) = take::<String>(text)?;
        Some((key, after.strip_prefix(':')?.trim_start()))
    }
    std::iter::successors(object.strip_prefix('{').and_then(member), |&(_, value)| {
        member(take::<IgnoredAny>(value)?.1.strip_prefix(',')?)
    })
}

/// The JSON value that the text starts with, and the text after it.
fn take<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, text[values.byte_offset()..].trim_start()))
}
