//! Checks JSON text and finds its parts, converting nothing. Unlike serde_json, it can tell where a value ends in a
//! window of a stream, keeps every number as written, and notices a repeated key.

use std::ops::Range;

use crate::{
    contract::MAX_FIELDS,
    formats::text::document::{MAX_DEPTH, Stop, after_space},
};

/// A key with its quotes, and its value.
#[derive(Clone, Debug)]
pub(super) struct Member {
    pub key: Range<usize>,
    pub value: Range<usize>,
}

#[derive(Default)]
pub(super) struct Scanner {
    /// The members of the last value, if that is an object.
    pub members: Vec<Member>,
    /// Whether an object inside the last value has a key twice.
    pub has_repeated_key: bool,
    /// The keys of the inner objects that are open.
    keys: Vec<Range<usize>>,
}

impl Scanner {
    /// The length of the value that the text starts with. A number is whole only if something follows it, or `is_last`.
    #[inline]
    pub(super) fn scan(&mut self, text: &[u8], is_last: bool) -> Result<usize, Stop> {
        self.members.clear();
        self.keys.clear();
        self.has_repeated_key = false;
        match self.value(text, 0, 0)? {
            end if end == text.len() && !is_last && text[end - 1].is_ascii_digit() => Err(Stop::Short),
            end => Ok(end),
        }
    }

    #[inline]
    fn value(&mut self, text: &[u8], at: usize, depth: usize) -> Result<usize, Stop> {
        match peek(text, at)? {
            b'"' => string(text, at),
            b'-' | b'0'..=b'9' => number(text, at),
            b'{' | b'[' if depth == MAX_DEPTH => Err(Stop::TooDeep),
            b'{' => self.object(text, at, depth),
            b'[' => self.array(text, at, depth, |_| ()),
            b't' => word(text, at, b"true"),
            b'f' => word(text, at, b"false"),
            _ => word(text, at, b"null"),
        }
    }

    fn object(&mut self, text: &[u8], start: usize, depth: usize) -> Result<usize, Stop> {
        let first_key = self.keys.len();
        let end = entries(text, start, b'}', |at| {
            let (key_end, start) = key(text, at)?;
            let key = at..key_end;
            let end = self.value(text, start, depth + 1)?;
            match depth {
                0 if self.members.len() == MAX_FIELDS => return Err(Stop::TOO_MANY_FIELDS),
                0 => self.members.push(Member { key, value: start..end }),
                _ => self.keys.push(key),
            }
            Ok(end)
        })?;
        if self.keys.len() > first_key + 1 {
            self.has_repeated_key |= has_repeat(text, &mut self.keys[first_key..]);
        }
        self.keys.truncate(first_key);
        Ok(end)
    }

    /// Gives `each` the extent of each element.
    pub(super) fn array(
        &mut self,
        text: &[u8],
        start: usize,
        depth: usize,
        mut each: impl FnMut(Range<usize>),
    ) -> Result<usize, Stop> {
        entries(text, start, b']', |at| self.value(text, at, depth + 1).inspect(|&end| each(at..end)))
    }
}

/// Where the key at `at` ends, and where its value starts.
#[inline(always)]
pub(super) fn key(text: &[u8], at: usize) -> Result<(usize, usize), Stop> {
    if peek(text, at)? != b'"' {
        return Err(unexpected(&text[at..], at, "is not valid JSON: a key in double quotes is expected"));
    }
    let end = string(text, at)?;
    let colon = after_space(text, end);
    if peek(text, colon)? != b':' {
        return Err(Stop::Malformed(colon, "is not valid JSON: a colon is expected"));
    }
    Ok((end, after_space(text, colon + 1)))
}

#[inline]
fn entries(
    text: &[u8],
    start: usize,
    closer: u8,
    mut entry: impl FnMut(usize) -> Result<usize, Stop>,
) -> Result<usize, Stop> {
    let mut at = after_space(text, start + 1);
    if peek(text, at)? == closer {
        return Ok(at + 1);
    }
    loop {
        at = after_space(text, entry(at)?);
        match peek(text, at)? {
            b',' => at = after_space(text, at + 1),
            byte if byte == closer => return Ok(at + 1),
            _ => return Err(Stop::Malformed(at, NO_COMMA)),
        }
    }
}

pub(super) const NO_COMMA: &str = "is not valid JSON: a comma or a closing bracket is expected";

#[inline]
fn peek(text: &[u8], at: usize) -> Result<u8, Stop> {
    text.get(at).copied().ok_or(Stop::Short)
}

fn word(text: &[u8], at: usize, word: &[u8]) -> Result<usize, Stop> {
    match &text[at..] {
        rest if rest.starts_with(word) => Ok(at + word.len()),
        rest if word.starts_with(rest) => Err(Stop::Short),
        rest => Err(unexpected(rest, at, "is not valid JSON: a value is expected")),
    }
}

/// Names what people and other languages write, and JSON lacks. One byte tells, so the window's edge plays no part.
#[cold]
fn unexpected(rest: &[u8], at: usize, otherwise: &'static str) -> Stop {
    let cause = match rest.first() {
        Some(b']' | b'}') => "is not valid JSON: a comma or a colon stands before a closing bracket",
        Some(b'/' | b'#') => "is not valid JSON, which has no comments",
        Some(b'\'') => "is not valid JSON, whose strings are in double quotes",
        Some(b'N' | b'I' | b'T' | b'F') => "is not valid JSON, which has no words such as NaN, Infinity, None or True",
        _ => otherwise,
    };
    Stop::Malformed(at, cause)
}

#[inline]
fn string(text: &[u8], start: usize) -> Result<usize, Stop> {
    let mut at = start + 1;
    loop {
        at = next_special(text, at).ok_or(Stop::Short)?;
        at += match (text[at], text.get(at + 1)) {
            (b'"', _) => return Ok(at + 1),
            (b'\\', None) => return Err(Stop::Short),
            (b'\\', Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't')) => 2,
            (b'\\', Some(b'u')) if text[at + 2..].iter().take(4).all(u8::is_ascii_hexdigit) => 2,
            (b'\\', _) => return Err(Stop::Malformed(at, "is not valid JSON: a string has an unknown escape")),
            _ => return Err(Stop::Malformed(at, "is not valid JSON: a string has a line break or control character")),
        };
    }
}

/// Finds a quote, a backslash or a control character, eight bytes at a time.
#[inline]
fn next_special(text: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    while let Some(bytes) = text[at..].first_chunk() {
        let word = u64::from_le_bytes(*bytes);
        let found = below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    Some(at + text[at..].iter().position(|byte| matches!(byte, ..b' ' | b'"' | b'\\'))?)
}

#[inline]
fn number(text: &[u8], start: usize) -> Result<usize, Stop> {
    let digits = |at: usize| match text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => peek(text, at).and(Err(Stop::Malformed(at, "is not valid JSON: a digit is expected"))),
        count => Ok(at + count),
    };
    let first = start + usize::from(text[start] == b'-');
    let mut at = digits(first)?;
    if text[first] == b'0' && at > first + 1 {
        return Err(Stop::Malformed(first, "is not valid JSON: a number has a leading zero"));
    }
    if text.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if let Some(b'e' | b'E') = text.get(at) {
        at = digits(at + 1 + usize::from(matches!(text.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Ok(at)
}

fn has_repeat(text: &[u8], keys: &mut [Range<usize>]) -> bool {
    let key = |range: &Range<usize>| &text[range.clone()];
    if keys.iter().any(|range| key(range).contains(&b'\\')) {
        let mut seen = std::collections::HashSet::new();
        return !keys.iter().all(|range| seen.insert(name(&String::from_utf8_lossy(key(range)))));
    }
    keys.sort_unstable_by_key(key);
    keys.windows(2).any(|pair| key(&pair[0]) == key(&pair[1]))
}

/// The text of a key that has been scanned. One that is no text stays as it was written.
pub(super) fn name(quoted: &str) -> String {
    unquote(quoted, &mut String::new()).unwrap_or(quoted).to_owned()
}

/// The text of a string that has been scanned, or `None` if it has half of a surrogate pair.
#[inline]
pub(super) fn unquote<'a>(quoted: &'a str, scratch: &'a mut String) -> Option<&'a str> {
    let mut rest = &quoted[1..quoted.len() - 1];
    if !rest.as_bytes().contains(&b'\\') {
        return Some(rest);
    }
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    scratch.clear();
    while let Some(at) = rest.find('\\') {
        scratch.push_str(&rest[..at]);
        rest = &rest[at..];
        let (character, length) = match rest.as_bytes()[1] {
            b'u' => {
                let character = char::decode_utf16([unit(rest)?, unit(&rest[6..]).unwrap_or(0)]).next()?.ok()?;
                (character, 6 * character.len_utf16())
            }
            b'b' => ('\u{8}', 2),
            b'f' => ('\u{c}', 2),
            b'n' => ('\n', 2),
            b'r' => ('\r', 2),
            b't' => ('\t', 2),
            itself => (char::from(itself), 2),
        };
        scratch.push(character);
        rest = &rest[length..];
    }
    scratch.push_str(rest);
    Some(scratch)
}
