//! What surrounds the next fragment: the open elements, and what `../` paths may want of their earlier content.
//!
//! It is kept as XML, a pruned copy of the document so far. So the same code reads a field from it as from a fragment,
//! a checkpoint stores it as it is, and a skipped fragment can be put back into it.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use serde::{Deserialize, Serialize};
use tranche_crds::{FragmentName, XmlPath, XmlStep};
use tranche_model::{Fault, Reason, Result};

use super::{
    column::{Column, may_match},
    token::{self, Tag},
    tree::{Element, Tree, UNMATCHED, local},
};
use crate::{
    contract::Framing,
    formats::text::document::{MAX_DEPTH, Stop, malformed},
};

const MAX_BYTES: usize = 256 << 10;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Context {
    text: String,
    open: Vec<OpenElement>,
    /// Whether `closed` and `tree` are those of the text as it is.
    #[serde(skip)]
    is_parsed: bool,
    #[serde(skip)]
    closed: String,
    #[serde(skip)]
    tree: Tree,
    /// The steps of the `../` paths, by their local name in lower case. It is made when it is first needed.
    #[serde(skip)]
    steps_by_name: Option<HashMap<String, Vec<PathStep>>>,
}

/// An element that a `../` path, or a condition on it, goes through or ends in.
struct PathStep {
    /// The steps before it.
    parents: Vec<String>,
    name: String,
    keep: Keep,
}

fn steps_by_name(columns: &[Column]) -> HashMap<String, Vec<PathStep>> {
    let mut steps = HashMap::new();
    for column in columns.iter().filter(|column| column.path.up > 0) {
        add_steps(&column.path, Vec::new(), &mut steps);
    }
    steps
}

fn add_steps(path: &XmlPath, mut parents: Vec<String>, steps: &mut HashMap<String, Vec<PathStep>>) {
    for (index, XmlStep { name, conditions }) in path.steps.iter().enumerate() {
        let is_end = index + 1 == path.steps.len() && path.attribute.is_none();
        let is_compared = conditions.iter().any(|(path, _)| path.steps.is_empty() && path.attribute.is_none());
        let keep = if is_end || is_compared { Keep::All } else { Keep::Tags };
        let step = PathStep { parents: parents.clone(), name: name.clone(), keep };
        steps.entry(local(name).to_ascii_lowercase()).or_default().push(step);
        parents.push(name.clone());
        conditions.iter().for_each(|(path, _)| add_steps(path, parents.clone(), steps));
    }
}

#[derive(Serialize, Deserialize)]
struct OpenElement {
    /// Where its name is in the text. Its attributes follow, up to `tag_end`.
    name: Range<usize>,
    tag_end: usize,
    keep: Keep,
    /// For each field whose path has started here, how many matches the items saw.
    seen: BTreeMap<usize, usize>,
}

/// What stays of an element once it is closed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Keep {
    Nothing,
    /// A path may go through it.
    Tags,
    All,
}

impl Context {
    pub(super) fn is_outside_root(&self) -> bool {
        self.open.is_empty()
    }

    fn names(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.open.iter().map(|open| &self.text[open.name.clone()])
    }

    /// Whether the innermost open elements are these.
    pub(super) fn is_in(&self, parents: &[String], matches: impl Fn(&str, &str) -> bool) -> bool {
        parents.len() <= self.open.len()
            && parents.iter().rev().zip(self.names().rev()).all(|(parent, name)| matches(parent, name))
    }

    /// Whether the element that starts with this tag has the namespace that a fragment asks for.
    pub(super) fn has_namespace(&self, text: &[u8], tag: &Tag, fragment: &FragmentName) -> bool {
        let Some(wanted) = &fragment.namespace else { return true };
        let prefix = &text[tag.name.start..(tag.local - 1).max(tag.name.start)];
        let own = String::from_utf8_lossy(&text[tag.name.end..tag.attributes_end]);
        let inherited = self.open.iter().rev().map(|open| &self.text[open.name.end..open.tag_end]);
        let declares = |(name, _): &(&str, &str)| match name.strip_prefix("xmlns:") {
            Some(declared) => declared.as_bytes() == prefix,
            None => *name == "xmlns" && prefix.is_empty(),
        };
        let uri = [&*own].into_iter().chain(inherited).flat_map(token::attributes).find(declares);
        super::tree::attribute_text(uri.map_or("", |(_, uri)| uri), &mut String::new()).is_ok_and(|uri| uri == wanted)
    }

    fn keep(&mut self, name: &str, columns: &[Column]) -> Keep {
        if self.keeps_text() {
            return Keep::All;
        }
        let by_name = self.steps_by_name.get_or_insert_with(|| steps_by_name(columns));
        if by_name.is_empty() {
            return Keep::Nothing;
        }
        let steps = self.steps_by_name.as_ref().and_then(|steps| steps.get(&local(name).to_ascii_lowercase()));
        let matches = |step: &&PathStep| may_match(&step.name, name) && self.is_in(&step.parents, may_match);
        let keeps = steps.into_iter().flatten().filter(matches).map(|step| step.keep);
        keeps.max().filter(|_| !self.open.is_empty()).unwrap_or(Keep::Nothing)
    }

    pub(super) fn keeps_text(&self) -> bool {
        self.open.last().is_some_and(|open| open.keep == Keep::All)
    }

    pub(super) fn append(&mut self, text: &str) -> Result<()> {
        self.text.push_str(text);
        self.is_parsed = false;
        if self.text.len() > MAX_BYTES {
            let cause =
                format!("the open tags and what `../` paths match are past the limit of {} KiB", MAX_BYTES >> 10);
            return Err(Fault::new(Reason::LimitExceeded, cause));
        }
        Ok(())
    }

    /// Keeps a fragment that a path of the later ones may lead into.
    #[inline]
    pub(super) fn retain_fragment(&mut self, item: Element<'_>, text: &str, columns: &[Column]) -> Result<()> {
        if self.keep(item.name(), columns) == Keep::Nothing { Ok(()) } else { self.append(text) }
    }

    /// `text` starts with the tag.
    pub(super) fn enter(&mut self, text: &str, tag: &Tag, columns: &[Column]) -> Result<()> {
        if self.open.len() == MAX_DEPTH {
            return Err(Stop::TooDeep.fault());
        }
        let (start, keep) = (self.text.len(), self.keep(&text[tag.name.clone()], columns));
        let (name, tag_end) = (start + 1..start + tag.name.end, start + tag.attributes_end);
        self.open.push(OpenElement { name, tag_end, keep, seen: BTreeMap::new() });
        self.append(&text[..tag.attributes_end])?;
        self.append(">")
    }

    pub(super) fn leave(&mut self, name: &[u8], columns: &[Column]) -> Result<()> {
        if self.names().next_back().is_none_or(|open| open.as_bytes() != name) {
            return Err(malformed(UNMATCHED));
        }
        let depth = self.open.len() - 1;
        if !self.open[depth].seen.is_empty() && !self.is_parsed {
            self.parse(columns)?;
            let mut seen = self.open[depth].seen.iter().filter(|(field, _)| **field < columns.len());
            seen.try_for_each(|(&field, &count)| self.check(&columns[field], depth, count))?;
        }
        let open = self.open.remove(depth);
        self.is_parsed = false;
        if open.keep == Keep::Nothing {
            self.text.truncate(open.name.start - 1);
        } else {
            self.text.push_str("</");
            self.text.extend_from_within(open.name);
            self.text.push('>');
        }
        Ok(())
    }

    /// Gets ready for an item's fields. Returns the framing of its text, unless that is the same as the last item's.
    #[inline]
    pub(super) fn prepare(&mut self, columns: &[Column]) -> Result<Option<Framing>> {
        if self.is_parsed {
            return Ok(None);
        }
        self.parse(columns)?;
        for (field, column) in columns.iter().enumerate().filter(|(_, column)| column.path.up > 0) {
            let Some(anchor) = self.ancestor(column.path.up) else { continue };
            let (depth, count) = (self.open.len() - column.path.up, column.count(anchor));
            if let Some(earlier) = self.open[depth].seen.insert(field, count) {
                self.check(column, depth, earlier)?;
            }
        }
        let root_end = self.open.get(1).map_or(self.text.len(), |open| open.name.start - 1);
        let root_closer = self.closed.len() - self.names().next().map_or(0, |name| name.len() + 3);
        Ok(Some(Framing {
            header: format!("{}\n", &self.text[..root_end]),
            opening: self.text[root_end..].to_owned(),
            closing: self.closed[self.text.len()..root_closer].to_owned(),
            separator: "\n".to_owned(),
            footer: format!("\n{}\n", &self.closed[root_closer..]),
            ..Framing::default()
        }))
    }

    fn parse(&mut self, columns: &[Column]) -> Result<()> {
        self.closed.clone_from(&self.text);
        for open in self.open.iter().rev() {
            self.closed.extend(["</", &self.text[open.name.clone()], ">"]);
        }
        self.is_parsed = true;
        if !self.open.is_empty() {
            self.tree.parse(self.closed.as_bytes()).map_err(Stop::fault)?;
            self.tree.index_for(columns.iter().filter(|column| column.path.up > 0).count(), &self.closed);
        }
        Ok(())
    }

    /// The open element that is so far above an item, once the context is prepared.
    pub(super) fn ancestor(&self, up: usize) -> Option<Element<'_>> {
        self.tree.starting_at(&self.closed, self.open[self.open.len().checked_sub(up)?].name.start)
    }

    /// Refuses a match that comes after an item, since that item has already been read without it.
    fn check(&self, column: &Column, depth: usize, seen: usize) -> Result<()> {
        if column.path.up == 0 || self.ancestor(self.open.len() - depth).is_none_or(|from| column.count(from) <= seen) {
            return Ok(());
        }
        let names: Vec<_> = column.path.steps.iter().map(|step| step.name.as_str()).collect();
        let path = "../".repeat(column.path.up) + &names.join("/");
        let parent = local(&self.text[self.open[depth].name.clone()]);
        Err(Fault::malformed(format!("`{path}` comes after an item of its `{parent}`"))
            .with_remedy("A `../` path can only look back. Load that element with a step of its own, and join in SQL"))
    }
}
