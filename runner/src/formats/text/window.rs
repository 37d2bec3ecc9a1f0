//! A moving view of a file's text, which knows its line and the hash of all that it has passed.

use std::io::Read;

use tranche_model::{Encoding, ErrorClass, Fault, Reason, Result};

use super::{
    footer,
    lines::{self, Extent},
    transcode::Transcoder,
};
use crate::{
    contract::MAX_RECORD_BYTES,
    formats::Mark,
    memory::{self, LargeRecordGate, LargeRecordPermit},
    storage::{Stream, unreadable},
};

/// Tests use a size that cuts records at every place.
pub(crate) const BLOCK_BYTES: usize = if cfg!(any(test, feature = "fuzzing")) { 7 } else { 128 << 10 };
/// The longest record, its line end and the byte that shows where that ends.
const MOST_BYTES: usize = MAX_RECORD_BYTES + 4;
const DOS_END_OF_FILE: u8 = 0x1a;

/// The text that comes next in a file, as UTF-8. What was not valid in the file's encoding is not valid UTF-8 here, so
/// pass each record through [`text`]. A line end is never cut in two by the window's edge.
pub(crate) struct Window {
    stream: Stream,
    encoding: Encoding,
    transcoder: Option<Transcoder>,
    buffer: Vec<u8>,
    /// The buffer up to here is in `mark`.
    marked: usize,
    /// The buffer up to here is consumed.
    start: usize,
    /// The buffer up to here is shown.
    end: usize,
    is_last: bool,
    mark: Mark,
    first_line: u64,
    /// Whether no byte means a line end or the end of the file.
    is_binary: bool,
    /// How many lines at the end are never shown, if the stream ends where the file does.
    footer_lines: Option<u32>,
    /// Whether the stream starts after the file's first byte.
    starts_inside: bool,
    /// Held while the buffer is large for the memory budget.
    permit: Option<LargeRecordPermit>,
}

impl Window {
    /// A window that began on `first_line`, has come as far as `mark`, and goes on with `stream`. It starts empty.
    pub(crate) fn new(stream: Stream, encoding: Encoding, first_line: u64, mark: Mark) -> Self {
        let transcoder = (encoding != Encoding::UTF_8).then(|| Transcoder::new(encoding));
        let buffer = Vec::new();
        Self {
            stream,
            encoding,
            transcoder,
            buffer,
            marked: 0,
            start: 0,
            end: 0,
            is_last: false,
            mark,
            first_line,
            is_binary: false,
            footer_lines: None,
            starts_inside: first_line > 1 || mark.bytes > 0,
            permit: None,
        }
    }

    /// Says whether the stream is of a [binary](super::parser::Parser::is_binary) format.
    pub(super) fn binary(self, is_binary: bool) -> Self {
        Self { is_binary, ..self }
    }

    /// Says that the stream ends where the file does, and hides so many lines there.
    pub(super) fn ending_with_file(self, footer_lines: u32) -> Self {
        Self { footer_lines: Some(footer_lines), ..self }
    }

    /// How many lines at the end of the file are hidden.
    pub(crate) fn footer_lines(&self) -> u64 {
        self.footer_lines.unwrap_or(0).into()
    }

    /// Whether [`bytes`](Self::bytes) reaches the end of the file, and not just that of a partition.
    pub(crate) fn is_end_of_file(&self) -> bool {
        self.is_last && self.footer_lines.is_some()
    }

    /// The text that has been read and not consumed.
    #[inline]
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Whether [`bytes`](Self::bytes) reaches the end of the text.
    #[inline]
    pub(crate) fn is_last(&self) -> bool {
        self.is_last
    }

    /// The line on which [`bytes`](Self::bytes) starts, from 1.
    #[inline]
    pub(crate) fn line(&self) -> u64 {
        self.first_line + self.mark.lines
    }

    /// That line, as a message names it.
    pub(super) fn place(&self) -> String {
        format!("{} {}", lines::unit(self.is_binary), self.line())
    }

    /// The file's encoding.
    pub(crate) fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Moves past so many bytes.
    #[inline]
    pub(crate) fn consume(&mut self, length: usize) {
        let lines = lines::count(self.bytes(), length);
        self.consume_record(Extent { content: length, length, lines });
    }

    /// Moves past a record whose lines have been counted.
    #[inline]
    pub(crate) fn consume_record(&mut self, extent: Extent) {
        self.start += extent.length;
        self.mark.lines += extent.lines;
    }

    /// Reads on: look at [`bytes`](Self::bytes) and [`is_last`](Self::is_last) again. Returns false if the end of the
    /// file had been reached before. Fails if more than the largest record is unconsumed.
    pub(crate) fn more(&mut self) -> Result<bool> {
        if self.is_last {
            return Ok(false);
        }
        self.mark();
        self.buffer.drain(..self.start);
        (self.marked, self.start) = (0, 0);
        let held = self.buffer.len();
        if held >= MOST_BYTES && self.footer_lines() > 0 {
            return Err(footer::too_long());
        }
        if held >= MOST_BYTES {
            let message = format!("the record is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20);
            return Err(Fault::new(Reason::LimitExceeded, message));
        }
        if memory::is_large_record(held) {
            self.permit = Some(LargeRecordGate::current().enter_blocking()?);
        } else if self.permit.take().is_some() {
            self.buffer.shrink_to_fit();
            self.transcoder.iter_mut().for_each(|transcoder| transcoder.source().shrink_to_fit());
        }
        // Doubling keeps the cost of scanning a long record again and again linear.
        let wanted = held.max(BLOCK_BYTES).min(MOST_BYTES - held);
        let target = self.transcoder.as_mut().map_or(&mut self.buffer, Transcoder::source);
        target.reserve(wanted);
        self.is_last = self.stream.by_ref().take(wanted as u64).read_to_end(target).map_err(unreadable)? < wanted;
        if let Some(transcoder) = &mut self.transcoder {
            transcoder.decode(&mut self.buffer, self.is_last);
        }
        if self.is_binary {
            self.end = self.buffer.len();
            return Ok(true);
        }
        // End-of-file marks are text only if other text follows them.
        let hides_marks = self.is_last || self.buffer.last() == Some(&DOS_END_OF_FILE);
        let (hidden, most) = if hides_marks { (DOS_END_OF_FILE, usize::MAX) } else { (b'\r', 2) };
        self.end = self.buffer.len() - self.buffer.iter().rev().take(most).take_while(|&&byte| byte == hidden).count();
        if let Some(count @ 1..) = self.footer_lines {
            let start = footer::start(&self.buffer, count);
            self.end = start.unwrap_or(0);
            if start.is_none() && self.is_last && self.starts_inside {
                return Err(footer::begun_earlier());
            }
        }
        Ok(true)
    }

    /// Reads on until so many bytes are shown, or all that are left.
    pub(crate) fn fill(&mut self, length: usize) -> Result<&[u8]> {
        while self.bytes().len() < length && self.more()? {}
        Ok(self.bytes())
    }

    /// Reads on until the whole line that starts `at` bytes into the window is shown. `None` is the end of the file.
    #[inline]
    pub(crate) fn line_at(&mut self, at: usize) -> Result<Option<Extent>> {
        loop {
            match lines::first(&self.bytes()[at.min(self.end - self.start)..], self.is_last) {
                None if self.more()? => {}
                line => return Ok(line),
            }
        }
    }

    /// How far the consumed text reaches.
    pub(crate) fn mark(&mut self) -> Mark {
        let text = &self.buffer[self.marked..self.start];
        match &mut self.transcoder {
            Some(transcoder) => transcoder.release(text.len(), &mut self.mark),
            None => self.mark.pass(text),
        }
        self.marked = self.start;
        self.mark
    }

    /// How far all that has been read reaches, in bytes and hash.
    pub(crate) fn read_mark(&mut self) -> Mark {
        let mut mark = self.mark();
        mark.pass(self.transcoder.as_mut().map_or(&self.buffer[self.start..], |transcoder| transcoder.source()));
        mark
    }

    /// Whether the consumed text ends with the file and without a line end.
    pub(crate) fn is_open_ended(&self) -> bool {
        self.is_last
            && !self.is_binary
            && self.start == self.end
            && !matches!(self.buffer[..self.start].last(), None | Some(b'\n' | b'\r'))
    }

    /// Moves a new window over so many of the file's bytes without looking at their text, or over all that there are.
    pub(crate) fn skip_unread(&mut self, bytes: u64) -> Result<()> {
        let mut rest = self.stream.by_ref().take(bytes);
        let mut block = Vec::new();
        while rest.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block).map_err(unreadable)? > 0 {
            self.mark.pass(&block);
            self.starts_inside = true;
            if let Some(transcoder) = &mut self.transcoder {
                transcoder.skip(&block);
            }
            block.clear();
        }
        Ok(())
    }

    /// Says how many line ends were in the bytes that were skipped.
    pub(crate) fn set_lines(&mut self, lines: u64) {
        self.mark.lines = lines;
    }
}

/// A record's bytes as text, or its `parse.encoding` fault.
#[inline]
pub(crate) fn text(bytes: &[u8], encoding: Encoding) -> Result<&str> {
    std::str::from_utf8(bytes).map_err(|_| not_encoded_as(encoding))
}

#[cold]
pub(crate) fn not_encoded_as(encoding: Encoding) -> Fault {
    Fault::record(ErrorClass::PARSE_ENCODING, format!("has bytes that are not {} text", encoding.name()))
        .with_remedy("Set the reader's `encoding` to the file's, such as windows-1252 or utf-16le")
}
