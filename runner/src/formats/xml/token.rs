//! XML's markup, from a window of bytes that may end anywhere. It knows no entities but the five predefined ones, and
//! has no way to open anything.
//!
//! quick-xml is not used here because of its cost. On the benchmark's trades, callgrind counts 2,000 instructions an
//! item in this tokenizer, and 8,600 in the slice reader of quick-xml 0.42.

use std::ops::Range;

use memchr::{memchr, memmem};
use tranche_model::{ErrorClass, Fault, Result};

use crate::formats::text::document::{Stop, after_space};

#[derive(Clone, Debug)]
pub(super) enum Token {
    Start(Tag),
    /// The element's name.
    End(Range<usize>),
    /// It may go on after the window.
    Text,
    CData,
    /// A comment, a processing instruction or a document type.
    Ignored,
}

#[derive(Clone, Debug)]
pub(super) struct Tag {
    pub name: Range<usize>,
    /// Where the name starts after its prefix.
    pub local: usize,
    /// Where its attributes end. They start after the name.
    pub attributes_end: usize,
    pub is_empty: bool,
}

/// The token at `at`, and where it ends.
#[inline]
pub(super) fn next(text: &[u8], at: usize) -> Result<(Token, usize), Stop> {
    match &text[at..] {
        [] | [b'<'] => Err(Stop::Short),
        [b'<', b'/', ..] => {
            let name = name(text, at + 2)?.0;
            let end = expect(text, after_space(text, name.end), b'>')?;
            Ok((Token::End(name), end))
        }
        [b'<', b'!' | b'?', ..] => special(text, at),
        [b'<', ..] => start_tag(text, at),
        rest => Ok((Token::Text, at + memchr(b'<', rest).unwrap_or(rest.len()))),
    }
}

const BAD_TAG: &str = "is not well-formed XML: a tag is malformed";

const IS_NAME_BYTE: [bool; 256] = {
    let (mut table, mut byte) = ([true; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
        byte += 1;
    }
    table
};

/// The name at `start`, and where its local part starts.
#[inline]
fn name(text: &[u8], start: usize) -> Result<(Range<usize>, usize), Stop> {
    let mut local = start;
    loop {
        let end = local + text[local..].iter().position(|&byte| !IS_NAME_BYTE[usize::from(byte)]).ok_or(Stop::Short)?;
        match text[end] {
            _ if end == local || matches!(text[local], b'0'..=b'9' | b'-' | b'.') => {
                return Err(Stop::Malformed(start, BAD_TAG));
            }
            b':' => local = end + 1,
            _ => return Ok((start..end, local)),
        }
    }
}

#[inline]
fn expect(text: &[u8], at: usize, byte: u8) -> Result<usize, Stop> {
    if *text.get(at).ok_or(Stop::Short)? == byte { Ok(at + 1) } else { Err(Stop::Malformed(at, BAD_TAG)) }
}

#[inline]
fn start_tag(text: &[u8], start: usize) -> Result<(Token, usize), Stop> {
    let (name, local) = name(text, start + 1)?;
    let mut attributes_end = name.end;
    loop {
        let at = after_space(text, attributes_end);
        let (is_empty, end) = match text.get(at).ok_or(Stop::Short)? {
            b'>' => (false, at + 1),
            b'/' => (true, expect(text, at + 1, b'>')?),
            _ => {
                attributes_end = attribute(text, at)?.1.end + 1;
                continue;
            }
        };
        return Ok((Token::Start(Tag { name, local, attributes_end, is_empty }), end));
    }
}

/// The name and the value of the attribute at `at`.
fn attribute(text: &[u8], at: usize) -> Result<(Range<usize>, Range<usize>), Stop> {
    let name = name(text, at)?.0;
    let quote_at = after_space(text, expect(text, after_space(text, name.end), b'=')?);
    let quote = if text.get(quote_at) == Some(&b'\'') { b'\'' } else { b'"' };
    let start = expect(text, quote_at, quote)?;
    let end = start + text[start..].iter().position(|&byte| byte == quote || byte == b'<').ok_or(Stop::Short)?;
    expect(text, end, quote).map(|_| (name, start..end))
}

impl Tag {
    /// The names and the raw values of its attributes.
    #[inline]
    pub(super) fn attributes<'a>(&self, text: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        attributes(&text[self.name.end..self.attributes_end])
    }
}

/// The attributes in what follows a tag's name.
#[inline]
pub(super) fn attributes(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        (!text.is_empty()).then_some(())?;
        let (name, value) = attribute(text.as_bytes(), after_space(text.as_bytes(), 0)).ok()?;
        let found = (&text[name], &text[value.clone()]);
        text = &text[value.end + 1..];
        Some(found)
    })
}

fn special(text: &[u8], at: usize) -> Result<(Token, usize), Stop> {
    let rest = &text[at..];
    for (opener, closer, token) in
        [("<!--", "-->", Token::Ignored), ("<![CDATA[", "]]>", Token::CData), ("<?", "?>", Token::Ignored)]
    {
        if let Some(inside) = rest.strip_prefix(opener.as_bytes()) {
            let length = memmem::find(inside, closer.as_bytes()).ok_or(Stop::Short)?;
            return Ok((token, at + opener.len() + length + closer.len()));
        }
    }
    match rest.get(..9).ok_or(Stop::Short)? {
        b"<!DOCTYPE" => document_type(text, at).map(|end| (Token::Ignored, end)),
        _ => Err(Stop::Malformed(at, BAD_TAG)),
    }
}

/// Passes over a document type, unless it would change what the document says.
fn document_type(text: &[u8], start: usize) -> Result<usize, Stop> {
    let (mut at, mut is_in_subset, mut is_in_attribute_list) = (start + 2, false, false);
    loop {
        match &text[at..] {
            [] => return Err(Stop::Short),
            rest if rest.starts_with(b"<!ENTITY") => {
                return Err(Stop::Malformed(at, "declares an entity, and entities are never expanded"));
            }
            rest if rest.starts_with(b"<!--") || rest.starts_with(b"<?") => at = special(text, at)?.1 - 1,
            rest @ [b'<', ..] => is_in_attribute_list = rest.starts_with(b"<!ATTLIST"),
            [b'"' | b'\'', ..] if is_in_attribute_list => {
                return Err(Stop::Malformed(at, "declares an attribute's default, which is never applied"));
            }
            [quote @ (b'"' | b'\''), rest @ ..] => at += memchr(*quote, rest).ok_or(Stop::Short)? + 1,
            [bracket @ (b'[' | b']'), ..] => is_in_subset = *bracket == b'[',
            [b'>', ..] if !is_in_subset => return Ok(at + 1),
            _ => {}
        }
        at += 1;
    }
}

/// Where some character data stands, which decides how it is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TextKind {
    Text,
    /// In a CDATA section.
    CData,
    Attribute,
}

/// Appends character data, with its references resolved and its line ends as XML defines them.
pub(super) fn unescape(mut raw: &str, data: TextKind, out: &mut String) -> Result<()> {
    let is_special = |byte| match byte {
        b'&' => data != TextKind::CData,
        b'\n' | b'\t' => data == TextKind::Attribute,
        byte => byte == b'\r',
    };
    while let Some(at) = raw.bytes().position(is_special) {
        out.push_str(&raw[..at]);
        raw = match raw[at..].strip_prefix('&') {
            Some(rest) => {
                let known = rest.split_once(';').and_then(|(name, rest)| Some((reference(name)?, rest)));
                let (character, rest) = known.ok_or_else(|| {
                    Fault::record(ErrorClass::PARSE_VALUE, "has an `&` that starts none of XML's own entities")
                })?;
                out.push(character);
                rest
            }
            None => {
                out.push(if data == TextKind::Attribute { ' ' } else { '\n' });
                raw[at..].strip_prefix("\r\n").unwrap_or(&raw[at + 1..])
            }
        };
    }
    out.push_str(raw);
    Ok(())
}

fn reference(name: &str) -> Option<char> {
    let number = |digits: &str, radix| u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => match name.strip_prefix("#x") {
            Some(digits) => number(digits, 16),
            None => number(name.strip_prefix('#')?, 10),
        }
        .and_then(char::from_u32)
        .filter(|&character| character != '\0'),
    }
}
