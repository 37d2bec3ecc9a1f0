//! Makes one item of several lines.

use std::sync::Arc;

use tranche_crds::{FileReader, Group};
use tranche_model::{ErrorClass, Fault, Heap, Reason, Result, Row, Schema, Value};

use super::types::{Content, Line, RecordTypes};
use crate::{
    contract::MAX_RECORD_BYTES,
    formats::text::{lines::Extent, window::Window},
};

/// Short lines of many fields take far more room as values than as text.
const MOST_VALUE_BYTES: usize = 4 * MAX_RECORD_BYTES;

pub(super) struct Grouper {
    pub start: usize,
    pub end: Option<usize>,
    schema: Arc<Schema>,
    /// For each type that has one, the slot of its list and the records so far.
    lists: Vec<Option<(usize, Vec<Value>)>>,
    /// For each type, whether its records are never inside a group.
    pub stands_outside: Vec<bool>,
}

impl Grouper {
    pub(super) fn new(spec: &FileReader, group: &Group) -> Result<Self> {
        let index = |name: &String| {
            let found = spec.records.iter().position(|kind| kind.name == *name);
            found.ok_or_else(|| Fault::invalid_spec(format!("`{name}` is not in `records`")))
        };
        let (start, end) = (index(&group.start)?, group.end.as_ref().map(index).transpose()?);
        let parents = spec.parent_names();
        let stands_outside: Vec<_> =
            spec.records.iter().map(|kind| kind.name == group.start || parents.contains(&kind.name.as_str())).collect();
        let mut names = spec.records[start].field_names();
        let mut lists = Vec::new();
        for (kind, is_outside) in spec.records.iter().zip(&stands_outside) {
            let has_list = !is_outside && kind.has_fields();
            lists.push(has_list.then(|| (names.len(), Vec::new())));
            names.extend(has_list.then_some(kind.name.as_str()));
        }
        Ok(Self { start, end, schema: Schema::new(Some(&group.start), names), lists, stands_outside })
    }

    /// Finds the rest of the group whose first line the window starts with. Returns its extent, and its item or fault.
    pub(super) fn gather(
        &mut self,
        first: Line,
        kinds: &mut RecordTypes,
        window: &mut Window,
        heap: &mut Heap,
    ) -> Result<(Extent, Result<Row>)> {
        let (heap_before, mut all) = (heap.size(), first.extent);
        let mut head = kinds.item(first, window.bytes(), window.encoding(), heap);
        self.lists.iter_mut().flatten().for_each(|(_, list)| list.clear());
        loop {
            let Some(line) = kinds.line_at(window, all.length, window.line() + all.lines)? else {
                if self.end.is_none() {
                    break;
                }
                return Err(Fault::malformed("the file ends inside the group that starts here")
                    .with_remedy("The file may be cut off. Complete it, and restart"));
            };
            let kind = if let Content::Of(kind) = line.content { Some(kind) } else { None };
            if line.content == Content::LoadedMark || kind.is_some_and(|kind| self.stands_outside[kind]) {
                if self.end.is_some() {
                    head = head.and(Err(Fault::record(ErrorClass::PARSE_PATTERN, "starts a group that has no end")));
                }
                break;
            }
            if head.is_ok() {
                match kinds.item(line, &window.bytes()[all.length..], window.encoding(), heap) {
                    Ok(item) => self.add(kind, item),
                    Err(fault) => head = Err(fault.at(format_args!("its group's line {}", window.line() + all.lines))),
                }
            }
            if heap.size() - heap_before > MOST_VALUE_BYTES {
                let message = format!("the group's values take more than the limit of {} MiB", MOST_VALUE_BYTES >> 20);
                return Err(Fault::new(Reason::LimitExceeded, message));
            }
            (all.length, all.lines) = (all.length + line.extent.length, all.lines + line.extent.lines);
            if kind.is_some() && kind == self.end {
                break;
            }
        }
        Ok((all, head.map(|head| self.item(head, heap))))
    }

    fn add(&mut self, kind: Option<usize>, item: Option<Row>) {
        if let Some((_, list)) = kind.and_then(|kind| self.lists[kind].as_mut()) {
            list.extend(item.map(Value::Row));
        }
    }

    fn item(&self, head: Option<Row>, heap: &mut Heap) -> Row {
        let item = heap.new_row(&self.schema);
        if let Some(head) = head {
            (0..heap.values(head).len()).for_each(|slot| heap.set(item, slot, heap.values(head)[slot]));
        }
        for (slot, records) in self.lists.iter().flatten() {
            let list = heap.new_list(records);
            heap.set(item, *slot, list);
        }
        item
    }
}
