//! Files with several types of record.

mod group;
mod header;
pub(super) mod pattern;
mod types;

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::FileReader;
use tranche_model::{ErrorClass, Fault, Heap, Reason, Result, Row};
use tranche_repository::ParentRecord;

use self::{
    group::Grouper,
    header::Header,
    types::{Content, Dialect, RecordTypes},
};
use super::{
    delimited::{SAMPLE_BYTES, announced_delimiter},
    text::{
        field::SeparatorsSeen,
        parser::{Parser, restore},
        window::Window,
    },
};
use crate::contract::{Batch, FieldTypes, Framing, Origin, ParentLink, Source};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    dialect: Dialect,
    #[serde(rename = "habits", default)]
    separators_seen: Vec<SeparatorsSeen>,
    /// The last record of each type that has details.
    parents: BTreeMap<String, ParentRecord>,
    /// Whether the last item was a group that only the line after it ended.
    is_after_open_group: bool,
}

/// The last record of a type that has details.
struct Parent {
    name: String,
    kind: usize,
    /// Without its line end. The text is empty until there is one.
    record: ParentRecord,
    /// Its item in the batch that is being filled, or the class of its fault.
    item: Option<Result<Option<Row>, Option<ErrorClass>>>,
}

pub(super) struct RecordsFormat {
    spec: FileReader,
    types: FieldTypes,
    kinds: RecordTypes,
    /// For each type. Its numbers are indexes into `parents`.
    families: Vec<ParentLink>,
    parents: Vec<Parent>,
    grouper: Option<Grouper>,
    is_after_open_group: bool,
}

impl RecordsFormat {
    pub(super) fn new(spec: &FileReader, types: &FieldTypes) -> Result<Self> {
        let names = spec.parent_names();
        let number = |name: &String| names.iter().position(|parent| parent == name).map(|number| number as u8);
        let families = spec
            .records
            .iter()
            .map(|kind| ParentLink { heads: number(&kind.name), follows: kind.parent.as_ref().and_then(number) });
        let parent = |&name: &&str| {
            let kind = spec.records.iter().position(|kind| kind.name == name);
            let kind = kind.ok_or_else(|| Fault::invalid_spec(format!("`{name}` is not in `records`")))?;
            Ok(Parent { name: name.to_owned(), kind, record: ParentRecord::default(), item: None })
        };
        Ok(Self {
            spec: spec.clone(),
            types: types.clone(),
            kinds: RecordTypes::new(spec, types, Dialect { delimiter: ",".to_owned(), ..Dialect::default() }, None)?,
            families: families.collect(),
            parents: names.iter().map(parent).collect::<Result<_>>()?,
            grouper: spec.group.as_ref().map(|group| Grouper::new(spec, group)).transpose()?,
            is_after_open_group: false,
        })
    }

    fn adopt(&mut self, dialect: Dialect, header: Option<Header>) -> Result<()> {
        if dialect != self.kinds.dialect || header != self.kinds.header {
            let separators_seen = if dialect.delimiter == self.kinds.dialect.delimiter {
                self.kinds.separators_seen()
            } else {
                Vec::new()
            };
            self.kinds = RecordTypes::new(&self.spec, &self.types, dialect, header)?;
            self.kinds.resume(&separators_seen);
        }
        Ok(())
    }

    /// Takes on a file's dialect, and then its header, if a type has one.
    fn adopt_with_header(&mut self, dialect: Dialect, top: &mut Window) -> Result<()> {
        let header = Header::find(&self.spec, &self.types, &dialect, top)?;
        self.adopt(dialect, header)
    }

    fn detect(&mut self, top: &mut Window, announced: Option<String>) -> Result<()> {
        let length = top.fill(SAMPLE_BYTES)?.len().min(SAMPLE_BYTES);
        let is_last = top.is_last() && length == top.bytes().len();
        let sample = &top.bytes()[..length];
        let delimiter = announced.unwrap_or_else(|| self.kinds.likely_delimiter(sample, is_last).to_owned());
        self.adopt_with_header(Dialect { delimiter: delimiter.clone(), ..self.kinds.dialect }, top)?;
        let sample = &top.bytes()[..length];
        let is_padded = self.kinds.looks_padded(sample, is_last);
        let has_decimal_commas = self.kinds.shows_decimal_commas(sample, is_last);
        self.adopt(Dialect { delimiter, is_padded, has_decimal_commas }, self.kinds.header.clone())
    }

    /// The source, with the parents that the next records have.
    fn with_parents(&self, source: &Arc<Source>) -> Arc<Source> {
        if self.parents.is_empty() {
            return Arc::clone(source);
        }
        let mut source = Source::clone(source);
        let last = |parent: &Parent| Some(parent.record.clone()).filter(|record| !record.raw.is_empty());
        source.framing.parents = self.parents.iter().map(last).collect();
        Arc::new(source)
    }

    /// The item of the last record of a type that has details.
    fn parent(&mut self, number: u8, window: &Window, heap: &mut Heap) -> Result<Option<Row>> {
        let parent = &mut self.parents[usize::from(number)];
        if parent.record.raw.is_empty() {
            return Err(Fault::record(ErrorClass::PARSE_PATTERN, format!("has no `{}` record before it", parent.name)));
        }
        let mut again = || self.kinds.item_again(parent.kind, &parent.record.raw, window.encoding(), heap);
        let item = parent.item.get_or_insert_with(|| again().map_err(|fault| fault.class.clone())).clone();
        item.map_err(|class| Fault::record(class.unwrap_or(ErrorClass::PARSE), "its parent record is bad"))
    }
}

impl Parser for RecordsFormat {
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        let is_delimited = self.spec.records.iter().any(|kind| kind.delimited.is_some());
        let announced = if is_delimited { announced_delimiter(top)? } else { None };
        let mut header: String = announced.iter().map(|delimiter| format!("sep={delimiter}\n")).collect();
        let saved: Option<State> = saved.map(restore).transpose()?;
        self.is_after_open_group = saved.as_ref().is_some_and(|state| state.is_after_open_group);
        for parent in &mut self.parents {
            parent.record =
                saved.as_ref().and_then(|state| state.parents.get(&parent.name).cloned()).unwrap_or_default();
        }
        match saved {
            Some(state) => {
                self.adopt_with_header(state.dialect, top)?;
                self.kinds.resume(&state.separators_seen);
            }
            None if is_delimited => self.detect(top, announced)?,
            None => {}
        }
        header.extend(self.kinds.header.iter().map(|row| format!("{}\n", String::from_utf8_lossy(&row.text))));
        Ok(Framing { header, has_parents: !self.parents.is_empty(), ..Framing::default() })
    }

    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        self.parents.iter_mut().for_each(|parent| parent.item = None);
        let (source, mut follows_mark) = (&self.with_parents(source), false);
        while !batch.is_full() {
            let Some(line) = self.kinds.line_at(window, 0, window.line())? else { return Ok(true) };
            let kind = match line.content {
                Content::Of(kind) => Some(kind),
                Content::Unknown | Content::HeaderAgain => None,
                Content::Empty | Content::LoadedMark => {
                    follows_mark |= line.content == Content::LoadedMark;
                    window.consume_record(line.extent);
                    continue;
                }
            };
            let was_after_open_group = std::mem::take(&mut self.is_after_open_group);
            let (extent, mut item) = match &mut self.grouper {
                Some(grouper) if kind == Some(grouper.start) => {
                    self.is_after_open_group = grouper.end.is_none();
                    let (extent, item) = grouper.gather(line, &mut self.kinds, window, &mut batch.heap)?;
                    (extent, item.map(Some))
                }
                Some(grouper) if was_after_open_group && !kind.is_some_and(|kind| grouper.stands_outside[kind]) => {
                    return Err(Fault::new(Reason::InputChanged, "now belongs to a group that is committed"));
                }
                Some(grouper) if kind.is_some() && kind == grouper.end => {
                    (line.extent, Err(Fault::record(ErrorClass::PARSE_PATTERN, "ends a group that has no start")))
                }
                _ => (line.extent, self.kinds.item(line, window.bytes(), window.encoding(), &mut batch.heap)),
            };
            let mut family = kind.map_or_else(ParentLink::default, |kind| self.families[kind]);
            if std::mem::take(&mut follows_mark) && family.heads.is_some() {
                (item, family.follows) = (item.and(Ok(None)), None);
            }
            let parent = family.follows.map_or(Ok(None), |number| self.parent(number, window, &mut batch.heap));
            let parent = parent.unwrap_or_else(|fault| {
                item = std::mem::replace(&mut item, Ok(None)).and(Err(fault));
                None
            });
            let raw = &window.bytes()[..extent.length];
            if let Some(number) = family.heads {
                // It is parsed again for its details, so that they do not see what processors make of it.
                let last = &mut self.parents[usize::from(number)];
                last.item = None;
                last.record.ordinal = batch.ordinal(batch.records().len());
                raw[..extent.content].clone_into(&mut last.record.raw);
            }
            let record = batch.push(Origin { source, line: window.line(), raw }, item);
            (record.parent, record.link) = (parent, family);
            window.consume_record(extent);
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        json!(State {
            dialect: self.kinds.dialect.clone(),
            separators_seen: self.kinds.separators_seen(),
            parents: self.parents.iter().map(|parent| (parent.name.clone(), parent.record.clone())).collect(),
            is_after_open_group: self.is_after_open_group,
        })
    }
}
