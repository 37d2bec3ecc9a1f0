//! The elements of one fragment, as offsets into its text.

use std::{collections::HashMap, ops::Range};

use tranche_model::{Result, write_json_string};

use super::{
    index::{FEW_FIELDS, Key, NameIndex},
    token::{self, Tag, TextKind, Token},
};
use crate::formats::text::document::{MAX_DEPTH, Stop, after_space};

/// Keeps the tree within a few times the size of the largest record.
const MAX_ELEMENTS: usize = 100_000;
pub(super) const UNMATCHED: &str = "is not well-formed XML: a closing tag does not match the open element";

/// In the order of the document, and reused from one fragment to the next.
#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
    open: Vec<usize>,
    /// Empty unless many fields are to be read.
    names: NameIndex,
}

struct Node {
    tag: Tag,
    content: Range<usize>,
    /// The index of the first node after those inside it.
    after: usize,
    /// Whether text stands directly in it. It is set only for the outermost element.
    has_text: bool,
}

impl Tree {
    /// Reads the element that the text starts with, and returns its length.
    #[inline]
    pub(super) fn parse(&mut self, text: &[u8]) -> Result<usize, Stop> {
        self.nodes.clear();
        self.open.clear();
        self.names.clear();
        let mut at = 0;
        loop {
            let (token, end) = token::next(text, at)?;
            match token {
                Token::Start(_) if self.open.len() == MAX_DEPTH => return Err(Stop::TooDeep),
                Token::Start(_) if self.nodes.len() == MAX_ELEMENTS => {
                    return Err(Stop::TooMany(MAX_ELEMENTS, "elements"));
                }
                Token::Start(tag) => {
                    self.open.extend((!tag.is_empty).then_some(self.nodes.len()));
                    self.nodes.push(Node { tag, content: end..end, after: self.nodes.len() + 1, has_text: false });
                }
                Token::End(name) => {
                    let after = self.nodes.len();
                    let node = self.open.pop().map(|index| &mut self.nodes[index]);
                    let node = node.filter(|node| text[node.tag.name.clone()] == text[name]);
                    let node = node.ok_or(Stop::Malformed(at, UNMATCHED))?;
                    (node.content.end, node.after) = (at, after);
                }
                Token::Text | Token::CData if self.open.len() == 1 => {
                    self.nodes[0].has_text |= after_space(text, at) < end
                }
                _ => {}
            }
            if self.open.is_empty() {
                return Ok(end);
            }
            at = end;
        }
    }

    /// Gets ready for so many fields to be read from the text that was parsed.
    #[inline]
    pub(super) fn index_for(&mut self, fields: usize, text: &str) {
        if fields <= FEW_FIELDS {
            return;
        }
        let mut names = std::mem::take(&mut self.names);
        names.extend((0..self.nodes.len()).flat_map(|index| {
            let element = Element { index, ..self.root(text) };
            let children = element.children().map(move |child| (Key::child(index, child.name()), child.index));
            let offset = |name: &str| name.as_ptr().addr() - text.as_ptr().addr();
            children.chain(element.attributes().map(move |(name, _)| (Key::attribute(index, name), offset(name))))
        }));
        self.names = names;
    }

    /// The outermost element, in the text that was parsed.
    #[inline]
    pub(super) fn root<'a>(&'a self, text: &'a str) -> Element<'a> {
        Element { tree: self, text, index: 0 }
    }

    /// The element whose name starts at this offset.
    pub(super) fn starting_at<'a>(&'a self, text: &'a str, offset: usize) -> Option<Element<'a>> {
        let index = self.nodes.binary_search_by_key(&offset, |node| node.tag.name.start).ok()?;
        Some(Element { index, ..self.root(text) })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    tree: &'a Tree,
    text: &'a str,
    index: usize,
}

impl<'a> Element<'a> {
    #[inline]
    fn node(self) -> &'a Node {
        &self.tree.nodes[self.index]
    }

    /// Its name without a prefix.
    #[inline]
    pub(super) fn name(self) -> &'a str {
        &self.text[self.node().tag.local..self.node().tag.name.end]
    }

    /// Its name as written, and without a prefix.
    #[inline]
    pub(super) fn names(self) -> [&'a [u8]; 2] {
        let (tag, text) = (&self.node().tag, self.text.as_bytes());
        [&text[tag.name.clone()], &text[tag.local..tag.name.end]]
    }

    #[inline]
    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        let within = move |index| (index < self.node().after).then_some(Self { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.node().after))
    }

    /// The children that may have this name, if the tree has an index.
    #[inline]
    pub(super) fn indexed_children(self, name: &str) -> Option<impl Iterator<Item = Self>> {
        let names = Some(&self.tree.names).filter(|names| !names.is_empty())?;
        Some(names.get(Key::child(self.index, name)).map(move |index| Self { index, ..self }))
    }

    /// The attributes that may have this name.
    #[inline]
    pub(super) fn candidate_attributes(self, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let names = &self.tree.names;
        let indexed = (!names.is_empty()).then(|| names.get(Key::attribute(self.index, name)));
        let indexed = indexed.into_iter().flatten().filter_map(move |at| token::attributes(&self.text[at..]).next());
        names.is_empty().then(|| self.attributes()).into_iter().flatten().chain(indexed)
    }

    #[inline]
    pub(super) fn has_children(self) -> bool {
        self.node().after > self.index + 1
    }

    #[inline]
    pub(super) fn has_own_text(self) -> bool {
        self.node().has_text
    }

    /// The names and raw values of its attributes.
    #[inline]
    pub(super) fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.node().tag.attributes(self.text)
    }

    #[inline]
    pub(super) fn data_attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.attributes().filter(|(name, value)| is_data(name, value))
    }

    /// Its own text, or `None` if it is `xsi:nil`.
    #[inline]
    pub(super) fn text<'s>(self, scratch: &'s mut String) -> Result<Option<&'s str>>
    where
        'a: 's,
    {
        let node = self.node();
        let content = &self.text[node.content.clone()];
        let is_nil = |(name, value): (&str, &str)| name.ends_with(":nil") && matches!(value, "true" | "1");
        if content.trim_ascii_start().is_empty() && node.tag.attributes(self.text).any(is_nil) {
            return Ok(None);
        }
        if !content.bytes().any(|byte| matches!(byte, b'<' | b'&' | b'\r')) {
            return Ok(Some(content));
        }
        scratch.clear();
        let (mut at, mut depth) = (0, 0);
        while let Ok((token, end)) = token::next(&self.text.as_bytes()[node.content.start..], at)
            && end <= content.len()
        {
            match token {
                Token::Start(tag) => depth += usize::from(!tag.is_empty),
                Token::End(_) => depth -= 1,
                Token::Text if depth == 0 => token::unescape(&content[at..end], TextKind::Text, scratch)?,
                Token::CData if depth == 0 => token::unescape(&content[at + 9..end - 3], TextKind::CData, scratch)?,
                _ => {}
            }
            at = end;
        }
        Ok(Some(scratch))
    }

    /// Appends it as a string, or else as an object of its `@attributes`, its children and its `#text`. Where that
    /// loses the order of its content, `#xml` has the content as it is written.
    pub(super) fn write_json(self, scratch: &mut String, out: &mut String) -> Result<()> {
        self.write_json_within(false, scratch, out)
    }

    /// `has_xml` says that an element around this one has `#xml`, which holds this one too.
    fn write_json_within(self, has_xml: bool, scratch: &mut String, out: &mut String) -> Result<()> {
        if !self.has_children() && self.data_attributes().next().is_none() {
            match self.text(scratch)? {
                Some(text) => write_json_string(text, out),
                None => out.push_str("null"),
            }
            return Ok(());
        }
        out.push('{');
        for (name, raw) in self.data_attributes() {
            out.extend(["\"@", name, "\":"]);
            write_json_string(attribute_text(raw, scratch)?, out);
            out.push(',');
        }
        let (mut groups, mut indexes) = (Vec::<Vec<Self>>::new(), HashMap::new());
        let mut is_interleaved = false;
        for child in self.children() {
            let index = *indexes.entry(child.name()).or_insert(groups.len());
            is_interleaved |= index + 1 < groups.len();
            groups.resize_with(indexes.len(), Vec::new);
            groups[index].push(child);
        }
        let text = self.text(scratch)?.filter(|text| !text.trim_ascii().is_empty()).map(str::to_owned);
        let needs_xml = !has_xml && (is_interleaved || (text.is_some() && self.has_children()));
        for group in groups {
            out.extend(["\"", group[0].name(), if group.len() > 1 { "\":[" } else { "\":" }]);
            for child in &group {
                child.write_json_within(has_xml || needs_xml, scratch, out)?;
                out.push(',');
            }
            out.pop();
            out.push_str(if group.len() > 1 { "]," } else { "," });
        }
        let xml = needs_xml.then(|| &self.text[self.node().content.clone()]);
        for (key, value) in [("\"#text\":", text.as_deref()), ("\"#xml\":", xml)] {
            if let Some(value) = value {
                out.push_str(key);
                write_json_string(value, out);
                out.push(',');
            }
        }
        out.pop();
        out.push('}');
        Ok(())
    }
}

pub(super) fn attribute_text<'a>(raw: &str, scratch: &'a mut String) -> Result<&'a str> {
    scratch.clear();
    token::unescape(raw, TextKind::Attribute, scratch)?;
    Ok(scratch)
}

/// Whether an attribute is data, and not an instruction to a parser. An `xsi:type` is data unless it names one of XML
/// Schema's own types, such as `xsd:int`.
#[inline]
pub(super) fn is_data(name: &str, value: &str) -> bool {
    match name.split_once(':') {
        Some(("xsi", "type")) => !matches!(value.split_once(':'), Some(("xs" | "xsd", _))),
        Some((prefix, local)) => !(matches!(prefix, "xmlns" | "xsi") || local == "nil" || name == "xml:space"),
        None => name != "xmlns",
    }
}

pub(super) fn is_xsi(name: &str) -> bool {
    name.starts_with("xsi:")
}

pub(super) fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}
