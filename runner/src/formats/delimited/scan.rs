//! Splits a row into cells.
//!
//! The `csv` crates have no delimiter of several bytes, cannot tell `""` from nothing, and read on in silence past a
//! misplaced quote.

use std::borrow::Cow;

use memchr::{memchr, memchr2};
use tranche_crds::Delimited;
use tranche_model::{Fault, Reason, Result};
use wide::u8x16;

use crate::{
    contract::MAX_FIELDS,
    formats::text::{
        lines::{self, Extent},
        window::Window,
    },
};

/// As many bytes as a `u64` has bits.
const BLOCK: usize = 64;

/// Where one value stands in its row, without its quotes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell {
    start: u32,
    end: u32,
    pub is_quoted: bool,
    has_escapes: bool,
}

impl Cell {
    #[inline]
    fn plain(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32, is_quoted: false, has_escapes: false }
    }

    #[inline]
    pub(crate) fn is_blank(self, row: &[u8]) -> bool {
        row[self.start as usize..self.end as usize].iter().all(u8::is_ascii_whitespace)
    }
}

/// A row that has been split.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub extent: Extent,
    /// Whether a value goes on after its closing quote.
    pub has_stray_quote: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Scanner {
    delimiter: Box<[u8]>,
    quote: Option<u8>,
    /// Whether the manifest leaves open that the file has no quoting.
    is_quote_assumed: bool,
    escape: Option<u8>,
    comment: Option<Box<[u8]>>,
    /// The cells of the last row. A comment has none.
    pub cells: Vec<Cell>,
}

impl Scanner {
    pub(crate) fn new(settings: &Delimited, delimiter: &str) -> Self {
        let quote = settings.quote().map(|quote| quote as u8);
        Self {
            delimiter: delimiter.as_bytes().into(),
            quote,
            is_quote_assumed: settings.quote.is_none(),
            escape: settings.escape.map(|escape| escape as u8).filter(|&escape| Some(escape) != quote),
            comment: settings.comment.as_ref().map(|comment| comment.as_bytes().into()),
            cells: Vec::new(),
        }
    }

    /// Reads on until the row that starts `at` bytes into the window is split. `None` is the end of the file.
    #[inline]
    pub(crate) fn row_at(&mut self, window: &mut Window, at: usize) -> Result<Option<Row>> {
        loop {
            if let Some(row) = self.scan(window.bytes().get(at..).unwrap_or_default(), window.is_last())? {
                return Ok(Some(row));
            }
            match window.more() {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(fault) if fault.reason == Reason::LimitExceeded => {
                    return Err(fault.with_remedy("Look for a quote that is not closed, or set `quote: \"\"`"));
                }
                Err(fault) => return Err(fault),
            }
        }
    }

    /// The extent of the next row, and of any after it that end within `most` bytes.
    pub(super) fn next_records(&mut self, window: &mut Window, most: usize) -> Result<Option<Extent>> {
        let Some(Row { extent: mut all, .. }) = self.row_at(window, 0)? else { return Ok(None) };
        let text = window.bytes();
        let most = most.min(text.len());
        let (quote, escape) = (self.quote.unwrap_or(0), self.escape.unwrap_or(0));
        while all.length < most {
            // Before the next quote or escape, each line is a row.
            let plain = memchr2(quote, escape, &text[all.length..most]).unwrap_or(most - all.length);
            let next = match lines::within(&text[all.length..], plain) {
                Some(lines) => lines,
                None => match self.scan(&text[all.length..], window.is_last())? {
                    Some(row) if all.length + row.extent.length <= most => row.extent,
                    _ => break,
                },
            };
            all = Extent {
                content: all.length + next.content,
                length: all.length + next.length,
                lines: all.lines + next.lines,
            };
        }
        Ok(Some(all))
    }

    /// Splits the first row of some text, if all of it is there.
    #[inline]
    pub(crate) fn scan(&mut self, text: &[u8], is_last: bool) -> Result<Option<Row>> {
        self.cells.clear();
        if self.comment.as_ref().is_some_and(|comment| text.starts_with(comment)) {
            return Ok(lines::first(text, is_last).map(|extent| Row { extent, has_stray_quote: false }));
        }
        if let (&[delimiter], None) = (&*self.delimiter, self.escape)
            && let Some(extent) = self.scan_simple(text, delimiter)
        {
            return Ok(Some(Row { extent, has_stray_quote: false }));
        }
        self.cells.clear();
        self.scan_any(text, is_last)
    }

    /// Splits a short row on one line whose quotes are all around values, a block at a time. Leaves any other to
    /// `scan_any`.
    #[inline]
    fn scan_simple(&mut self, text: &[u8], delimiter: u8) -> Option<Extent> {
        let quote = self.quote.unwrap_or(b'\n');
        let (mut start, mut quotes) = (0, 0);
        for (index, block) in text[..text.len().min(MAX_FIELDS - 1)].chunks(BLOCK).enumerate() {
            let mut found = marks(block, [delimiter, quote, b'\n', b'\r']);
            while found != 0 {
                let at = index * BLOCK + found.trailing_zeros() as usize;
                found &= found - 1;
                let ends_cell = text[at] == delimiter || matches!(text[at], b'\n' | b'\r');
                match quotes {
                    0 if ends_cell => self.cells.push(Cell::plain(start, at)),
                    2 if ends_cell && text[at - 1] == quote => {
                        self.cells.push(Cell { is_quoted: true, ..Cell::plain(start + 1, at - 1) });
                    }
                    1 if text[at] == delimiter => continue,
                    0 | 1 if !ends_cell && (quotes == 1 || at == start) => {
                        quotes += 1;
                        continue;
                    }
                    _ => return None,
                }
                if text[at] != delimiter {
                    return Some(Extent::ending_at(text, at));
                }
                (start, quotes) = (at + 1, 0);
            }
        }
        None
    }

    fn scan_any(&mut self, text: &[u8], is_last: bool) -> Result<Option<Row>> {
        let (mut at, mut inner_lines, mut has_stray_quote) = (0, 0, false);
        loop {
            let padding = text[at..].iter().take_while(|&&byte| byte == b' ' && self.delimiter[0] != b' ').count();
            let cell = if self.quote.is_some() && text.get(at + padding) == self.quote.as_ref() {
                let Some(cell) = self.quoted(text, at + padding + 1) else {
                    return if is_last { Err(unclosed_quote()) } else { Ok(None) };
                };
                let inside = &text[cell.start as usize..cell.end as usize];
                let breaks = memchr2(b'\n', b'\r', inside).map_or(0, |_| lines::count(inside, inside.len()));
                let after = self.unquoted(text, cell.end as usize + 1, &mut inner_lines);
                at = after.end as usize;
                if !after.is_blank(text) && (at < text.len() || is_last) {
                    // That quote opened another value, and all lines up to it are records that were swallowed.
                    if breaks > 0 {
                        return Err(unclosed_quote());
                    }
                    has_stray_quote = true;
                }
                inner_lines += breaks;
                cell
            } else {
                let cell = self.unquoted(text, at, &mut inner_lines);
                at = cell.end as usize;
                cell
            };
            if self.cells.len() == MAX_FIELDS {
                let message = format!("the record has more than the limit of {MAX_FIELDS} fields");
                return Err(Fault::new(Reason::LimitExceeded, message));
            }
            self.cells.push(cell);
            match text.get(at) {
                None if !is_last || text.is_empty() => return Ok(None),
                None | Some(b'\n' | b'\r') => {
                    let extent = Extent::ending_at(text, at);
                    return Ok(Some(Row {
                        extent: Extent { lines: extent.lines + inner_lines, ..extent },
                        has_stray_quote,
                    }));
                }
                Some(_) => at += self.delimiter.len(),
            }
        }
    }

    /// The cell from `start` to the next delimiter or line end, or to the end of the text.
    #[inline]
    fn unquoted(&self, text: &[u8], start: usize, inner_lines: &mut u64) -> Cell {
        let (mut at, mut has_escapes) = (start, false);
        while let Some(&byte) = text.get(at) {
            if matches!(byte, b'\n' | b'\r') || self.is_delimiter(byte, &text[at..]) {
                break;
            }
            at += 1;
            if Some(byte) == self.escape {
                *inner_lines += u64::from(lines::end_length(&text[at..]) > 0);
                (at, has_escapes) = (at + self.escaped_length(&text[at..]), true);
            }
        }
        Cell { has_escapes, ..Cell::plain(start, at) }
    }

    #[inline]
    fn is_delimiter(&self, first: u8, text: &[u8]) -> bool {
        first == self.delimiter[0] && (self.delimiter.len() == 1 || text.starts_with(&self.delimiter))
    }

    /// The cell from `start` to its closing quote, if that is there.
    #[inline]
    fn quoted(&self, text: &[u8], start: usize) -> Option<Cell> {
        let quote = self.quote?;
        let (mut at, mut has_escapes) = (start, false);
        loop {
            at +=
                self.escape.map_or_else(|| memchr(quote, &text[at..]), |escape| memchr2(quote, escape, &text[at..]))?;
            at += match (text[at] == quote, text.get(at + 1) == Some(&quote)) {
                (true, false) => return Some(Cell { is_quoted: true, has_escapes, ..Cell::plain(start, at) }),
                (true, true) => 2,
                (false, _) => 1 + self.escaped_length(&text[at + 1..]),
            };
            has_escapes = true;
        }
    }

    /// How much of this text an escape before it makes plain. Before anything else, the escape is plain itself.
    fn escaped_length(&self, text: &[u8]) -> usize {
        match text.first() {
            Some(&byte) if Some(byte) == self.quote || Some(byte) == self.escape => 1,
            Some(&byte) if self.is_delimiter(byte, text) => self.delimiter.len(),
            _ => lines::end_length(text),
        }
    }

    /// Refuses the last row if its quotes may as well be two stray ones in a file without quoting, which have swallowed
    /// the records between them. `is_record` is given each line, and how many cells it would then have.
    #[inline]
    pub(crate) fn check_quotes(&self, row: Row, text: &[u8], is_record: impl Fn(&[u8], usize) -> bool) -> Result<()> {
        let has_inner_lines = row.extent.lines > u64::from(row.extent.length > row.extent.content);
        match has_inner_lines && self.is_quote_assumed && self.holds_records(&text[..row.extent.content], &is_record) {
            true => Err(stray_quotes()),
            false => Ok(()),
        }
    }

    fn holds_records(&self, mut text: &[u8], is_record: &dyn Fn(&[u8], usize) -> bool) -> bool {
        let is_one_line = |cell: &Cell| memchr2(b'\n', b'\r', &text[cell.start as usize..cell.end as usize]).is_none();
        let mut quoted = self.cells.iter().filter(|cell| cell.is_quoted).peekable();
        // Quotes around another value show that the file does use them.
        if quoted.peek().is_none() || quoted.any(is_one_line) {
            return false;
        }
        let (mut records, mut others, mut is_last_a_record) = (0, 0, false);
        while !text.is_empty() {
            let (mut end, mut cells) = (self.unquoted(text, 0, &mut 0).end as usize, 1);
            while text.get(end).is_some_and(|byte| !matches!(byte, b'\n' | b'\r')) {
                (end, cells) = (self.unquoted(text, end + self.delimiter.len(), &mut 0).end as usize, cells + 1);
            }
            if !text[..end].trim_ascii().is_empty() {
                is_last_a_record = is_record(&text[..end], cells);
                match is_last_a_record {
                    true => records += 1,
                    false if records == 0 => return false,
                    false => others += 1,
                }
            }
            text = &text[Extent::ending_at(text, end).length..];
        }
        is_last_a_record && records > others.max(1)
    }

    /// Whether a space follows each delimiter of the last row.
    pub(super) fn is_spaced(&self, row: &[u8]) -> bool {
        // What precedes the text of a quoted cell is its quote, and before that the space.
        let first_byte = |cell: &Cell| row.get((cell.start as usize).wrapping_sub(2 * usize::from(cell.is_quoted)));
        self.cells.len() > 1 && self.cells[1..].iter().all(|cell| first_byte(cell) == Some(&b' '))
    }

    /// Whether the last row is a comment, or has nothing but delimiters and spaces.
    #[inline]
    pub(crate) fn is_empty(&self, row: &[u8]) -> bool {
        self.cells.iter().all(|cell| !cell.is_quoted && cell.is_blank(row))
    }

    /// The text of a cell. `scratch` holds it if it has escapes.
    #[inline]
    pub(super) fn text<'a>(&self, cell: Cell, row: &'a str, scratch: &'a mut String) -> &'a str {
        let text = &row[cell.start as usize..cell.end as usize];
        if !cell.has_escapes {
            return text;
        }
        self.unescape(text, cell.is_quoted, scratch);
        scratch
    }

    /// The text of a cell as it is written, if it has two escapes in a row.
    #[inline]
    pub(super) fn with_escaped_escape<'a>(&self, cell: Cell, row: &'a str) -> Option<&'a str> {
        let escape = self.escape.filter(|_| cell.has_escapes)?;
        let written = &row[cell.start as usize..cell.end as usize];
        written.as_bytes().windows(2).any(|pair| pair == [escape; 2]).then_some(written)
    }

    fn unescape(&self, mut text: &str, is_quoted: bool, out: &mut String) {
        out.clear();
        let quote = self.quote.filter(|_| is_quoted);
        while let Some(at) = text.bytes().position(|byte| Some(byte) == quote || Some(byte) == self.escape) {
            let kept = self.escaped_length(&text.as_bytes()[at + 1..]);
            out.push_str(&text[..at + usize::from(kept == 0)]);
            out.push_str(&text[at + 1..at + 1 + kept]);
            text = &text[at + 1 + kept..];
        }
        out.push_str(text);
    }

    /// The text of each cell of the last row, without the spaces around it. Bad bytes are replaced, so this is only
    /// for looking at a file's top.
    pub(crate) fn preview(&self, row: &[u8]) -> Vec<String> {
        let text = |cell: &Cell| {
            let text = String::from_utf8_lossy(&row[cell.start as usize..cell.end as usize]);
            let mut plain = String::new();
            if cell.has_escapes {
                self.unescape(&text, cell.is_quoted, &mut plain);
            }
            if cell.has_escapes { Cow::Owned(plain) } else { text }.trim().to_owned()
        };
        self.cells.iter().map(text).collect()
    }
}

/// Has a bit for each byte of the block that is one of those wanted.
#[inline(always)]
fn marks(block: &[u8], wanted: [u8; 4]) -> u64 {
    let mut padded = [0; BLOCK];
    let whole = block.first_chunk::<BLOCK>().unwrap_or_else(|| {
        padded[..block.len()].copy_from_slice(block);
        &padded
    });
    let of_lane = |lane: &[u8; 16]| {
        let [a, b, c, d] = wanted.map(|byte| u8x16::from_array(*lane).simd_eq(u8x16::splat(byte)));
        u64::from((a | b | c | d).to_bitmask())
    };
    let all = whole.as_chunks().0.iter().rfold(0, |marks, lane| marks << 16 | of_lane(lane));
    all & (u64::MAX >> (BLOCK - block.len()))
}

#[cold]
fn stray_quotes() -> Fault {
    Fault::new(Reason::AmbiguousInput, "is ambiguous: its quotes enclose lines that look like records of their own")
        .with_remedy(
            "Set `quote`: to '\"' if they are one value, or to '' if quotes are plain text, \
            which needs a new `run` if rows are committed",
        )
}

#[cold]
fn unclosed_quote() -> Fault {
    Fault::malformed("a quote is not closed").with_remedy(
        "Close it. If quotes are plain text in this file set `quote: \"\"`, or if it has \\\" set `escape`",
    )
}
