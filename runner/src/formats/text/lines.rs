//! Line ends: LF, CR LF, CR, and the CR CR LF that a text-mode transfer makes of CR LF.

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memrchr};

/// The length of the line end that `text` starts with, or 0.
#[inline]
pub(crate) fn end_length(text: &[u8]) -> usize {
    match text {
        [b'\r', b'\r', b'\n', ..] => 3,
        [b'\r', b'\n', ..] => 2,
        [b'\n' | b'\r', ..] => 1,
        _ => 0,
    }
}

/// How many lines end in the first `length` bytes of `text`.
pub(crate) fn count(text: &[u8], length: usize) -> u64 {
    let part = &text[..length];
    match memchr(b'\r', part) {
        None => memchr_iter(b'\n', part).count() as u64,
        Some(_) => memchr2_iter(b'\r', b'\n', part).filter(|&at| end_length(&text[at..]) == 1).count() as u64,
    }
}

/// The extent of a record at the start of some text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Extent {
    /// Its bytes without its line end.
    pub content: usize,
    /// Its bytes with its line end.
    pub length: usize,
    /// How many lines end in it.
    pub lines: u64,
}

impl Extent {
    /// A record whose content is so long, with the line end that may follow.
    #[inline]
    pub(crate) fn ending_at(text: &[u8], content: usize) -> Self {
        let end = end_length(&text[content..]);
        Self { content, length: content + end, lines: u64::from(end > 0) }
    }
}

/// The first line, if all of it is there. `is_last` says that no text follows.
#[inline]
pub(crate) fn first(text: &[u8], is_last: bool) -> Option<Extent> {
    let content = memchr2(b'\n', b'\r', text).or((is_last && !text.is_empty()).then_some(text.len()))?;
    Some(Extent::ending_at(text, content))
}

/// The lines up to the last LF within `most` bytes.
pub(crate) fn within(text: &[u8], most: usize) -> Option<Extent> {
    let length = memrchr(b'\n', &text[..most.min(text.len())])? + 1;
    Some(Extent { content: length, length, lines: count(text, length) })
}

/// What messages call the things that a file is counted in.
pub(super) fn unit(is_binary: bool) -> &'static str {
    if is_binary { "record" } else { "line" }
}
