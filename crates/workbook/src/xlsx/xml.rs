//! Walks a part's XML, in bounded memory. Elements go by their names without a prefix.

use std::io::{self, BufRead, BufReader, Read};

use quick_xml::{
    XmlVersion,
    escape::resolve_xml_entity,
    events::{BytesStart, Event},
};
use tranche_model::{Fault, Result};

use crate::{
    damaged,
    row::{MAX_ROW_BYTES, too_long},
    unreadable,
};

const BLOCK_BYTES: usize = 64 << 10;
/// The library keeps the names of all open elements.
const MAX_DEPTH: usize = 64;
const MAX_NAME_BYTES: usize = 256;

pub(super) struct Xml {
    reader: quick_xml::Reader<Limited>,
    buffer: Vec<u8>,
    /// The last start tag.
    tag: String,
    depth: usize,
}

/// Refuses a tag or a text that is longer than a row may be. The library would hold one of any length.
struct Limited {
    bytes: BufReader<Box<dyn Read + Send>>,
    in_event: usize,
}

/// A start tag.
pub(super) struct Tag<'a>(BytesStart<'a>);

enum Step {
    /// With the length of its name.
    Start(usize),
    End,
    Finished,
}

impl Xml {
    pub(super) fn new(part: impl Read + Send + 'static) -> Self {
        let bytes = BufReader::with_capacity(BLOCK_BYTES, Box::new(part) as _);
        let mut reader = quick_xml::Reader::from_reader(Limited { bytes, in_event: 0 });
        // A walk may begin in the middle of a part, whose checksum shows that it is whole.
        let config = reader.config_mut();
        (config.expand_empty_elements, config.allow_unmatched_ends) = (true, true);
        Self { reader, buffer: Vec::new(), tag: String::new(), depth: 0 }
    }

    /// The next element at any depth, or `None` at the end of the part.
    pub(super) fn next(&mut self) -> Result<Option<Tag<'_>>> {
        loop {
            match self.step(None)? {
                Step::Start(name_bytes) => return Ok(Some(self.tag(name_bytes))),
                Step::End => {}
                Step::Finished => return Ok(None),
            }
        }
    }

    /// The next child of the open element, or `None` at its end. Each child must be read to its own end.
    pub(super) fn child(&mut self) -> Result<Option<Tag<'_>>> {
        match self.step(None)? {
            Step::Start(name_bytes) => Ok(Some(self.tag(name_bytes))),
            Step::End => Ok(None),
            Step::Finished => Err(damaged()),
        }
    }

    /// Goes to the end of the open element.
    pub(super) fn skip(&mut self) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth {
            if let Step::Finished = self.step(None)? {
                return Err(damaged());
            }
        }
        Ok(())
    }

    /// Appends the text of the open element, which has no children.
    pub(super) fn text(&mut self, out: &mut String) -> Result<()> {
        if let Step::End = self.step(Some(out))? { Ok(()) } else { Err(damaged()) }
    }

    /// Appends the open element's string, which may be in runs of different fonts. Its phonetic reading is left out.
    pub(super) fn rich_text(&mut self, out: &mut String) -> Result<()> {
        let (start, depth) = (out.len(), self.depth);
        while self.depth >= depth {
            match self.child()?.as_ref().map(Tag::name) {
                Some("t") => self.escaped_text(out)?,
                Some("r") | None => {}
                Some(_) => self.skip()?,
            }
            if out.len() - start > MAX_ROW_BYTES {
                return Err(too_long());
            }
        }
        Ok(())
    }

    /// As [`Self::text`], for a string in which `_x000D_` stands for a carriage return.
    pub(super) fn escaped_text(&mut self, out: &mut String) -> Result<()> {
        let start = out.len();
        self.text(out)?;
        if out[start..].contains("_x") {
            let escaped = out.split_off(start);
            unescape(&escaped, out);
        }
        Ok(())
    }

    pub(super) fn position(&self) -> u64 {
        self.reader.buffer_position()
    }

    fn tag(&self, name_bytes: usize) -> Tag<'_> {
        Tag(BytesStart::from_content(&self.tag, name_bytes))
    }

    /// Goes to the next tag, and appends the text before it.
    fn step(&mut self, mut text: Option<&mut String>) -> Result<Step> {
        let start = text.as_ref().map_or(0, |text| text.len());
        loop {
            self.buffer.clear();
            self.reader.get_mut().in_event = 0;
            match (self.reader.read_event_into(&mut self.buffer).map_err(unreadable_xml)?, &mut text) {
                (Event::Start(tag), _) => {
                    let name_bytes = tag.name().into_inner().len();
                    self.tag.clear();
                    self.tag.push_str(&tag);
                    self.depth += 1;
                    let is_sound = self.depth <= MAX_DEPTH && name_bytes <= MAX_NAME_BYTES;
                    return if is_sound { Ok(Step::Start(name_bytes)) } else { Err(damaged()) };
                }
                (Event::End(_), _) => {
                    self.depth = self.depth.saturating_sub(1);
                    return Ok(Step::End);
                }
                (Event::Eof, _) => return Ok(Step::Finished),
                (Event::Text(piece), Some(text)) => text.push_str(&piece.xml10_content()),
                (Event::CData(piece), Some(text)) => text.push_str(&piece.xml10_content()),
                (Event::GeneralRef(entity), Some(text)) => match entity.resolve_char_ref().map_err(unreadable_xml)? {
                    Some(character) => text.push(character),
                    None => text.push_str(resolve_xml_entity(&entity).ok_or_else(damaged)?),
                },
                _ => {}
            }
            if text.as_ref().is_some_and(|text| text.len() - start > MAX_ROW_BYTES) {
                return Err(too_long());
            }
        }
    }
}

impl Tag<'_> {
    pub(super) fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    /// Calls `take` with the name and the value of each attribute, as that is written.
    pub(super) fn for_each_attribute(&self, mut take: impl FnMut(&str, &str) -> Option<()>) -> Result<()> {
        for attribute in self.0.attributes().with_checks(false) {
            let attribute = attribute.map_err(|_| damaged())?;
            take(attribute.key.into_inner(), &attribute.value).ok_or_else(damaged)?;
        }
        Ok(())
    }

    /// An attribute's value, which is empty if there is none.
    pub(super) fn attribute(&self, name: &str) -> Result<String> {
        for attribute in self.0.attributes().with_checks(false) {
            let attribute = attribute.map_err(|_| damaged())?;
            if attribute.key.local_name().into_inner() == name {
                return Ok(attribute.normalized_value(XmlVersion::Implicit1_0).map_err(unreadable_xml)?.into_owned());
            }
        }
        Ok(String::new())
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        Ok(matches!(self.attribute(name)?.trim(), "1" | "true"))
    }
}

/// The UTF-16 unit of the escape that a text starts with.
pub(crate) fn escaped_unit(text: &str) -> Option<u16> {
    let digits = text.get(..7)?.strip_prefix("_x")?.strip_suffix('_')?;
    u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
}

fn unescape(mut text: &str, out: &mut String) {
    while let Some(at) = text.find("_x") {
        out.push_str(&text[..at]);
        text = &text[at..];
        let units = [text, text.get(7..).unwrap_or_default()].into_iter().map_while(escaped_unit);
        let (character, length) = match char::decode_utf16(units).next() {
            Some(Ok(character)) => (character, 7 * character.len_utf16()),
            _ => ('_', 1),
        };
        out.push(character);
        text = &text[length..];
    }
    out.push_str(text);
}

fn unreadable_xml(error: quick_xml::Error) -> Fault {
    let quick_xml::Error::Io(error) = error else { return damaged() };
    std::sync::Arc::into_inner(error).map_or_else(damaged, unreadable)
}

impl Read for Limited {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.bytes.read(buffer)
    }
}

impl BufRead for Limited {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.in_event > MAX_ROW_BYTES { Err(io::Error::other(too_long())) } else { self.bytes.fill_buf() }
    }

    fn consume(&mut self, count: usize) {
        self.in_event += count;
        self.bytes.consume(count);
    }
}
