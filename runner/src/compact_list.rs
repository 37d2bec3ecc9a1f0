//! Long lists of small JSON values, such as the names of files, in a tenth of the memory.
//!
//! A list is a JSON array. Each element is an entry, or a page of them: `{"zstd": BASE64}`. So a plain array is one too.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tranche_model::{Fault, Reason, Result};

const PAGE_KEY: &str = "zstd";
const PAGE_ENTRIES: usize = 256;
/// So few entries are left as they are, for people to read.
const PLAIN_ENTRIES: usize = 16;

/// Builds a list.
#[derive(Default)]
pub(crate) struct CompactList {
    elements: Vec<Value>,
    /// The entries at the end, which are in no page yet.
    last: Vec<Value>,
}

impl CompactList {
    /// Appends an entry, or a page of another list.
    pub(crate) fn push(&mut self, element: Value) {
        if element.get(PAGE_KEY).is_some() {
            self.close_page();
            return self.elements.push(element);
        }
        self.last.push(element);
        if self.last.len() == PAGE_ENTRIES {
            self.close_page();
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Value> {
        if self.last.len() > PLAIN_ENTRIES {
            self.close_page();
        }
        self.elements.append(&mut self.last);
        self.elements
    }

    fn close_page(&mut self) {
        if !self.last.is_empty() {
            let text = Value::Array(std::mem::take(&mut self.last)).to_string();
            let bytes = zstd::bulk::compress(text.as_bytes(), 1).expect("compression in memory cannot fail");
            self.elements.push(json!({PAGE_KEY: BASE64_STANDARD.encode(bytes)}));
        }
    }
}

/// The entries of a list, which are decompressed a page at a time.
pub(crate) fn entries<T: DeserializeOwned>(list: &[Value]) -> impl Iterator<Item = Result<T>> {
    list.iter().flat_map(|element| match decode(element) {
        Some(entries) => entries.into_iter().map(Ok).collect(),
        None => vec![Err(Fault::new(Reason::SpecChanged, "the checkpoint is of another kind of reader"))],
    })
}

fn decode<T: DeserializeOwned>(element: &Value) -> Option<Vec<T>> {
    let Some(page) = element.get(PAGE_KEY) else { return Some(vec![T::deserialize(element).ok()?]) };
    let bytes = BASE64_STANDARD.decode(page.as_str()?).ok()?;
    serde_json::from_slice(&zstd::decode_all(&*bytes).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(elements: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let mut list = CompactList::default();
        elements.into_iter().for_each(|element| list.push(element));
        list.finish()
    }

    #[test]
    fn entries_come_back_in_order_also_from_joined_lists() {
        for count in [0, 1, 16, 17, 256, 257, 1000] {
            let (one, expected) = (list((0..count).map(Value::from)), (0..count).collect::<Vec<u64>>());
            assert!(one.len() <= 16);
            let joined = list([one.clone(), one].concat());
            assert_eq!(entries(&joined).collect::<Result<Vec<u64>>>().unwrap(), expected.repeat(2));
        }
    }

    #[test]
    fn a_damaged_page_is_an_error() {
        assert!(entries::<u64>(&[json!({"zstd": "AAAA"})]).next().unwrap().is_err());
    }
}
