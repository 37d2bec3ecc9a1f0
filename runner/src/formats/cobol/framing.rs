//! Finds where records begin and end.

use std::ops::Range;

use memchr::memchr3;
use tranche_cobol::{Copybook, Decoder, Shape};
use tranche_crds::RecordFraming;
use tranche_model::{Bindings, CodePage, Encoding, Fault, Result};

use crate::formats::text::{
    lines::{self, Extent},
    window::Window,
};

/// How much of a file is looked at to learn its ways. Give one byte more, if it has that, to show that it goes on.
pub(super) const TOP_BYTES: usize = 120 << 10;
const HEADER_BYTES: usize = 4;
const LONGEST_LINE_END: usize = 3;
const DOS_END_OF_FILE: u8 = 0x1a;

/// The four bytes before a record, which give its length.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Header {
    /// The record descriptor word of z/OS, which counts itself.
    Inclusive,
    /// The same without itself, as GnuCOBOL writes it.
    Exclusive,
    LittleEndian,
}

pub(super) struct Framer {
    framing: RecordFraming,
    header: Header,
    /// That of the copybook's longest record.
    length: usize,
    line_ends: [u8; 3],
    has_binary_items: bool,
}

/// A record with what surrounds it.
pub(super) struct Frame {
    /// `None` for an empty line.
    pub record: Option<Range<usize>>,
    pub length: usize,
    pub lacks_line_end: bool,
}

impl Frame {
    fn of(record: Range<usize>) -> Self {
        Self { length: record.end, record: Some(record), lacks_line_end: false }
    }

    pub(super) fn extent(&self) -> Extent {
        Extent { content: self.record.as_ref().map_or(0, |record| record.end), length: self.length, lines: 1 }
    }
}

impl Header {
    /// The length of the record after it, if it is valid.
    fn length(self, header: [u8; HEADER_BYTES]) -> Option<usize> {
        match (self, header) {
            (Self::Inclusive, [high, low, 0, 0]) => {
                usize::from(u16::from_be_bytes([high, low])).checked_sub(HEADER_BYTES)
            }
            (Self::Exclusive, [high, low, 0, 0]) | (Self::LittleEndian, [0, 0, low, high]) => {
                Some(u16::from_be_bytes([high, low]).into())
            }
            _ => None,
        }
    }

    /// Where each record is, as long as valid headers follow one another.
    fn chain(self, bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let after = move |end: usize| {
            let length = self.length(*bytes.get(end..)?.first_chunk()?).filter(|&length| length > 0)?;
            Some(end + HEADER_BYTES..end + HEADER_BYTES + length)
        };
        std::iter::successors(after(0), move |record| after(record.end))
    }

    /// Whether the chain runs through all of the top of a file.
    fn fits(self, top: &[u8]) -> bool {
        let end = self.chain(top).last().map(|record| record.end);
        end.is_some_and(|end| end == top.len() || top.len() > TOP_BYTES && end + HEADER_BYTES > top.len())
    }
}

/// The same bytes however much of the file has been read.
fn top_of(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(TOP_BYTES + 1)]
}

/// The framing that a file's first bytes show. It is `Fixed` unless they have lengths or line ends that the copybook
/// does not describe.
pub(crate) fn framing_shown(bytes: &[u8], copybook: &Copybook) -> RecordFraming {
    let (top, framer) = (top_of(bytes), Framer::new(RecordFraming::Lines, copybook));
    let (length, is_line_end) = (framer.length, |byte: &u8| framer.line_ends.contains(byte));
    let has = |header: Header| header.fits(top) && header.chain(top).any(|it| HEADER_BYTES + it.len() != length);
    let is_whole = top.len() <= TOP_BYTES;
    let has_full_lines = |end: usize| {
        let lines = top.chunks_exact(length + end);
        lines.len() > 0
            && !(is_whole && lines.remainder().len() > 1)
            && lines.into_iter().all(|line| line[length..].iter().all(is_line_end))
    };
    let has_short_lines = || {
        !framer.has_binary_items
            && top.iter().any(is_line_end)
            && top.split(is_line_end).all(|line| line.len() <= length)
            && !top.chunks_exact(length).all(|record| record.last().is_some_and(is_line_end))
            && (!is_whole || top.last().is_some_and(is_line_end))
    };
    match () {
        () if has(Header::Inclusive) || has(Header::Exclusive) => RecordFraming::Rdw,
        () if has(Header::LittleEndian) => RecordFraming::RdwLittleEndian,
        () if has_full_lines(1) || has_full_lines(2) || has_short_lines() => RecordFraming::Lines,
        () => RecordFraming::Fixed,
    }
}

impl Framer {
    pub(super) fn new(framing: RecordFraming, copybook: &Copybook) -> Self {
        let line_ends = match copybook.encoding() {
            Encoding::Ebcdic(_) => [CodePage::LF, CodePage::NEL, b'\r'],
            Encoding::Web(_) => [b'\n', b'\n', b'\r'],
        };
        let (length, has_binary_items) = (copybook.record_length(), copybook.has_binary_items());
        Self { framing, header: Header::LittleEndian, length, line_ends, has_binary_items }
    }

    pub(super) fn shape(&self) -> Shape {
        if matches!(self.framing, RecordFraming::Fixed | RecordFraming::Lines) { Shape::Padded } else { Shape::Exact }
    }

    pub(super) fn line_feed(&self) -> u8 {
        self.line_ends[0]
    }

    /// Starts on a file with these first bytes. Only one way to count an RDW leads from each record to the next.
    pub(super) fn begin(&mut self, bytes: &[u8]) -> Result<()> {
        if self.framing != RecordFraming::Rdw {
            return Ok(());
        }
        let top = top_of(bytes);
        let fit = |header: Header| (header.fits(top), header.chain(top).count());
        self.header =
            if fit(Header::Exclusive) > fit(Header::Inclusive) { Header::Exclusive } else { Header::Inclusive };
        let first = self.header.chain(top).next().and_then(|record| top.get(record));
        match first.is_some_and(|block| block.len() > self.length && Header::Inclusive.fits(block)) {
            true => Err(Fault::malformed("the file has block descriptor words (BDW), which are not supported")
                .with_remedy("Have it sent with only RDWs, as by FTP's `SITE RDW`")),
            false => Ok(()),
        }
    }

    /// A wrong copybook shows here, before it has made wrong rows.
    pub(super) fn check_size(&self, bytes: u64, name: &str) -> Result<()> {
        let length = self.length as u64;
        match bytes % length {
            rest @ 1.. if self.framing == RecordFraming::Fixed => {
                Err(self.cut_off(rest as usize, self.length).at(format_args!("{name} record {}", bytes / length + 1)))
            }
            _ => Ok(()),
        }
    }

    /// The records that the top of a file holds whole.
    pub(super) fn first_records<'a>(&self, bytes: &'a [u8], decoder: &mut Decoder) -> Vec<&'a [u8]> {
        let (mut rest, mut records) = (top_of(bytes), Vec::new());
        while let Ok(Some(frame)) = self.first(rest, bytes.len() <= TOP_BYTES, records.len() as u64 + 1, decoder) {
            records.extend(frame.record.map(|record| &rest[record]));
            rest = &rest[frame.length..];
        }
        records
    }

    /// All records within so many bytes, if they have one length and there is any.
    pub(super) fn fixed_records_within(&self, bytes: usize) -> Option<Extent> {
        let count = Some(bytes / self.length).filter(|&count| count > 0 && self.framing == RecordFraming::Fixed)?;
        Some(Extent { content: count * self.length, length: count * self.length, lines: count as u64 })
    }

    /// Reads on until the next record is shown. `None` is the end of the file.
    #[inline]
    pub(super) fn next(&self, window: &mut Window, decoder: &mut Decoder) -> Result<Option<Frame>> {
        loop {
            match self.first(window.bytes(), window.is_last(), window.line(), decoder)? {
                None if window.more()? => {}
                frame => return Ok(frame),
            }
        }
    }

    /// The first record, if all of it is there. `is_last` says that no bytes follow, and `line` is its number.
    #[inline]
    fn first(&self, bytes: &[u8], is_last: bool, line: u64, decoder: &mut Decoder) -> Result<Option<Frame>> {
        let record = match (self.framing, bytes.first_chunk()) {
            _ if bytes.is_empty() => return Ok(None),
            (RecordFraming::Lines, _) => return Ok(self.first_line(bytes, is_last, line, decoder)),
            (RecordFraming::Fixed, _) => 0..self.length,
            (_, None) => 0..HEADER_BYTES,
            (_, Some(&header)) => {
                HEADER_BYTES..HEADER_BYTES + self.header.length(header).ok_or_else(|| self.bad_header(header))?
            }
        };
        match record.end <= bytes.len() {
            false if is_last => Err(self.cut_off(bytes.len(), record.end)),
            is_whole => Ok(is_whole.then(|| Frame::of(record))),
        }
    }

    fn first_line(&self, bytes: &[u8], is_last: bool, line: u64, decoder: &mut Decoder) -> Option<Frame> {
        if !is_last && bytes.len() < self.length + LONGEST_LINE_END {
            return None;
        }
        let marks = bytes.iter().rev().take_while(|&&byte| is_last && byte == DOS_END_OF_FILE).count();
        if marks + self.line_end_length(bytes) == bytes.len() && is_last {
            return Some(Frame { record: None, length: bytes.len(), lacks_line_end: false });
        }
        let [first, second, third] = self.line_ends;
        let find = |from: usize| Some(from + memchr3(first, second, third, bytes.get(from..)?)?);
        let mut end = find(0);
        // In a packed or binary field, the byte of a line end is data.
        if self.has_binary_items && end.is_some_and(|end| end < self.length) {
            for range in
                decoder.binary_ranges(&bytes[..self.length.min(bytes.len())], &Bindings { line, ..Bindings::default() })
            {
                if end.is_some_and(|end| range.contains(&end)) {
                    end = find(range.end);
                }
            }
        }
        match end {
            Some(end) if is_last || end + LONGEST_LINE_END <= bytes.len() => {
                let length = end + self.line_end_length(&bytes[end..]);
                Some(Frame { record: (end > 0).then_some(0..end), length, lacks_line_end: false })
            }
            _ => is_last.then(|| Frame { lacks_line_end: true, ..Frame::of(0..bytes.len()) }),
        }
    }

    fn line_end_length(&self, bytes: &[u8]) -> usize {
        lines::end_length(&std::array::from_fn::<_, LONGEST_LINE_END, _>(|index| match bytes.get(index) {
            Some(b'\r') => b'\r',
            Some(byte) if self.line_ends.contains(byte) => b'\n',
            _ => 0,
        }))
    }

    #[cold]
    fn cut_off(&self, found: usize, expected: usize) -> Fault {
        let remedy = match self.framing {
            _ if found < LONGEST_LINE_END => {
                "If those are a line end that an editor has added, remove them. Otherwise get the file again, or check the copybook and `framing`"
            }
            RecordFraming::Fixed => "Get the file again. If it is whole, the copybook or `framing` is not the file's",
            _ => "Get the file again",
        };
        Fault::malformed(format!("is cut off: the file ends after {found} of its {expected} bytes")).with_remedy(remedy)
    }

    #[cold]
    fn bad_header(&self, header: [u8; HEADER_BYTES]) -> Fault {
        let remedy = match (self.framing, header) {
            (RecordFraming::Rdw, [0, 0, ..]) => {
                "If the length is in the last two of them, set `framing: RdwLittleEndian`"
            }
            (RecordFraming::RdwLittleEndian, [.., 0, 0]) => {
                "If the length is in the first two of them, set `framing: Rdw`"
            }
            _ => "Check `framing`, and that the file was sent in binary mode with its RDWs",
        };
        Fault::malformed("does not start with four bytes that give its length").with_remedy(remedy)
    }
}
