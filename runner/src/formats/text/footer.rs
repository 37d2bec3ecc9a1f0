//! The lines at the end of a file that `linesToSkipAtEnd` passes over.

use memchr::memrchr2;
use tranche_model::{Fault, Reason};

use super::lines;
use crate::contract::MAX_RECORD_BYTES;

/// Where the footer starts if the file ends with this text, or `None` if the text has too few lines. It can only move
/// on as text is added, so all before it is certain to be no part of the footer.
///
/// Empty lines at the very end do not count, nor do the rows of only delimiters that a spreadsheet leaves there.
pub(super) fn start(text: &[u8], count: u32) -> Option<usize> {
    let is_filler = |byte: &u8| byte.is_ascii_whitespace() || matches!(byte, b',' | b';' | b'|' | 0x1a);
    let mut end = text.iter().rposition(|byte| !is_filler(byte))?;
    for _ in 1..count {
        let last = memrchr2(b'\n', b'\r', &text[..end])?;
        let is_line_end = |&first: &usize| first + lines::end_length(&text[first..]) == last + 1;
        end = (last.saturating_sub(2)..last).find(is_line_end).unwrap_or(last);
    }
    Some(memrchr2(b'\n', b'\r', &text[..end]).map_or(0, |last| last + 1))
}

/// What `skips -o raw` prints in the place of a footer, so that its output loads under the same settings.
pub(super) fn placeholder(count: u32) -> String {
    "(footer)\n".repeat(count as usize)
}

pub(super) fn too_long() -> Fault {
    let limit = MAX_RECORD_BYTES >> 20;
    let cause =
        format!("the record and the lines after it that may be the footer are longer than the limit of {limit} MiB");
    Fault::new(Reason::LimitExceeded, cause)
        .with_remedy("In place of `linesToSkipAtEnd`, use `records`, with a type for the footer")
}

pub(super) fn begun_earlier() -> Fault {
    Fault::new(Reason::InputChanged, "the footer starts before this line, in what is committed or in another partition")
        .with_remedy("Lower `linesToSkipAtEnd`, or remove the rows that are loaded and start a new `run`")
}
