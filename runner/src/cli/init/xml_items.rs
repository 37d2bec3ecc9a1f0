//! Which elements of an XML document are its records. Its text may be cut off.

use std::collections::HashMap;

use quick_xml::events::Event;
use tranche_model::MAX_JSON_DEPTH;

/// What is known of the elements that have one path from the root.
#[derive(Default)]
struct Elements {
    name: String,
    parent: Option<usize>,
    is_repeated: bool,
    /// Whether they have attributes, or children of another name. One that only wraps its namesakes is no record.
    has_parts: bool,
    bytes: u64,
    /// Where the parent of the last one starts.
    last_parent: Option<u64>,
}

/// An entry of `fragments`: of the elements that have parts, the repeated one with the most text, or else the root's
/// largest.
pub(super) fn fragment(document: &str) -> Option<String> {
    let all = survey(document);
    let is_below_root = |it: &Elements| it.parent.is_some_and(|parent| all[parent].parent.is_none());
    let merit = |it: &&Elements| (it.is_repeated, it.is_repeated || is_below_root(it), it.bytes, it.name.clone());
    let items = all.iter().filter(|it| it.has_parts).max_by_key(merit)?;
    let upwards = std::iter::successors(Some(items), |it| it.parent.map(|parent| &all[parent]));
    let names: Vec<_> = upwards.map(|it| it.name.as_str()).collect();
    // The outermost match is the item, so the entry names parents until no element around the items fits it.
    let length =
        (1..=names.len()).find(|&length| !names[1..].windows(length).any(|outer| outer == &names[..length]))?;
    Some(names[..length].iter().rev().copied().collect::<Vec<_>>().join("/"))
}

fn survey(document: &str) -> Vec<Elements> {
    let mut reader = quick_xml::Reader::from_str(document);
    reader.config_mut().expand_empty_elements = true;
    let (mut all, mut indexes) = (Vec::<Elements>::new(), HashMap::new());
    let mut open: Vec<(usize, u64)> = Vec::new();
    while open.len() <= MAX_JSON_DEPTH {
        let at = reader.buffer_position();
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                let name = tag.local_name().into_inner().to_owned();
                let (parent, parent_start) = open.last().copied().unzip();
                if let Some(parent) = parent {
                    all[parent].has_parts |= all[parent].name != name;
                }
                let index = *indexes.entry((parent, name.clone())).or_insert(all.len());
                if index == all.len() {
                    all.push(Elements { name, parent, ..Elements::default() });
                }
                let own = &mut all[index];
                own.is_repeated |=
                    parent.is_some() && std::mem::replace(&mut own.last_parent, parent_start) == parent_start;
                own.has_parts |= tag.attributes().next().is_some();
                open.push((index, at));
            }
            Ok(Event::End(_)) => {
                let Some((index, start)) = open.pop() else { break };
                all[index].bytes += reader.buffer_position() - start;
            }
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    all
}
