//! Follows the JSON pointers of all fields at once, so that each object or array on their way is scanned only once.

use std::{collections::BTreeMap, ops::Range};

use tranche_model::{ErrorClass, Fault, Result, Schema};

use super::scan::{self, Scanner};
use crate::formats::text::document::MappingCache;

/// Where a field's value is in the record, if it has one.
type Found = Result<Option<Range<usize>>>;

#[derive(Default)]
pub(super) struct Pointers {
    root: Node,
    search: Search,
}

#[derive(Default)]
struct Search {
    /// By the index of the field.
    found: Vec<Found>,
    scanner: Scanner,
    keys: String,
}

/// A value that pointers lead to or through.
struct Node {
    /// The fields whose pointers end here.
    fields: Vec<usize>,
    children: BTreeMap<Step, Node>,
    /// How many elements of an array the children can reach.
    elements_needed: usize,
    /// For each list of keys that the value has had, the member that each child is.
    members: MappingCache<Vec<Result<Option<usize>>>>,
    /// Where the members or elements of the present value are.
    entries: Vec<Range<usize>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    name: String,
    is_exact: bool,
}

impl Default for Node {
    fn default() -> Self {
        let (fields, children, entries) = Default::default();
        Self { fields, children, elements_needed: 0, members: MappingCache::new(), entries }
    }
}

impl Pointers {
    /// Adds the pointer of a field. Fields are added in the order of their indexes.
    pub(super) fn add(&mut self, field: usize, steps: Vec<String>, is_exact: bool) {
        let mut node = &mut self.root;
        for name in steps {
            node.elements_needed =
                node.elements_needed.max(name.parse().map_or(0, |index: usize| index.saturating_add(1)));
            node = node.children.entry(Step { name, is_exact }).or_default();
        }
        node.fields.push(field);
        self.search.found.resize(field + 1, Ok(None));
    }

    /// Follows them into a record, which is valid JSON.
    #[inline]
    pub(super) fn follow(&mut self, record: &str) {
        if !self.search.found.is_empty() {
            self.search.found.fill(Ok(None));
            self.root.visit(record, 0..record.len(), &mut self.search);
        }
    }

    /// Where a field's pointer led in the last record.
    pub(super) fn found(&self, field: usize) -> Found {
        self.search.found[field].clone()
    }
}

impl Node {
    fn visit(&mut self, record: &str, value: Range<usize>, search: &mut Search) {
        self.fields.iter().for_each(|&field| search.found[field] = Ok(Some(value.clone())));
        if !self.children.is_empty()
            && let Err(fault) = self.visit_children(record, value, search)
        {
            self.children.values().for_each(|child| child.fail(&fault, search));
        }
    }

    fn visit_children(&mut self, record: &str, value: Range<usize>, search: &mut Search) -> Result<()> {
        let (json, Search { scanner, keys, .. }) = (&record[value.clone()], &mut *search);
        self.entries.clear();
        let members = if json.starts_with('{') {
            scanner.scan(json.as_bytes(), true).map_err(|stop| stop.fault())?;
            self.entries.extend(scanner.members.iter().map(|member| member.value.clone()));
            let quoted_keys = || scanner.members.iter().map(|member| &json[member.key.clone()]);
            keys.clear();
            keys.extend(quoted_keys());
            Some(self.members.get(keys, || {
                let keys = Schema::varying(None, quoted_keys().map(scan::name));
                Ok(self.children.keys().map(|step| find_key(&keys, &step.name, step.is_exact)).collect())
            })?)
        } else if json.starts_with('[') {
            let _ = scanner.array(json.as_bytes(), 0, 0, |element| {
                self.entries.extend((self.entries.len() < self.elements_needed).then_some(element));
            });
            None
        } else {
            return Ok(());
        };
        for (index, (step, child)) in self.children.iter_mut().enumerate() {
            match members.map_or_else(|| Ok(step.name.parse().ok()), |members| members[index].clone()) {
                Ok(entry) => {
                    if let Some(entry) = entry.and_then(|entry| self.entries.get(entry)) {
                        child.visit(record, value.start + entry.start..value.start + entry.end, search);
                    }
                }
                Err(fault) => child.fail(&fault, search),
            }
        }
        Ok(())
    }

    /// Gives a fault to every field here and below.
    fn fail(&self, fault: &Fault, search: &mut Search) {
        self.fields.iter().for_each(|&field| search.found[field] = Err(fault.clone()));
        self.children.values().for_each(|child| child.fail(fault, search));
    }
}

/// The key with exactly this name, or else, unless it must be exact, the only one that matches in any case or spacing.
pub(super) fn find_key(keys: &Schema, name: &str, is_exact: bool) -> Result<Option<usize>> {
    let exact = keys.exact_slot(name);
    if exact.is_some() || is_exact {
        return Ok(exact);
    }
    match keys.matching_slots(name) {
        [] => Ok(None),
        &[only] => Ok(Some(only)),
        _ => Err(Fault::record(ErrorClass::PARSE_COLUMNS, format!("has several keys that match `{name}`"))
            .with_remedy("Give the field a `column` that is written exactly as one of them")),
    }
}
