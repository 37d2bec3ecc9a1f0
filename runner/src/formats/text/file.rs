//! A file's bytes as text: its encoding, and windows on it from any committed place.

use std::io::{self, Read};

use tranche_model::{Encoding, Result};

use super::window::Window;
use crate::{
    formats::{Mark, identify::Format},
    storage::{Change, FileBytes, Stream, changed_while_read, unreadable},
};

/// Enough for a byte order mark, an XML declaration and the marks of other formats.
const FIRST_BYTES: u64 = 256;

/// A section of a file's content. Offsets count from after the byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Section {
    pub start: u64,
    pub end: Option<u64>,
    pub first_line: u64,
}

impl Section {
    pub(super) const WHOLE: Self = Self { start: 0, end: None, first_line: 1 };
}

pub(super) struct TextFile {
    bytes: Box<dyn FileBytes>,
    encoding: Encoding,
    bom_bytes: u64,
    footer_lines: u32,
    pub is_binary: bool,
    /// What the first bytes show the file to be, if that is not text in its encoding.
    pub binary_format: Option<Format>,
    /// The stream that was opened to see the first bytes, put back to just after the byte order mark.
    unused: Option<Stream>,
}

impl TextFile {
    /// `choose` gives the encoding of a file with these first bytes and no byte order mark.
    pub(super) fn open(
        bytes: Box<dyn FileBytes>,
        footer_lines: u32,
        choose: impl FnOnce(&[u8]) -> Option<Encoding>,
    ) -> Result<Self> {
        let (mut stream, mut first) = (bytes.read_from(0)?, Vec::with_capacity(FIRST_BYTES as usize));
        stream.by_ref().take(FIRST_BYTES).read_to_end(&mut first).map_err(unreadable)?;
        let (encoding, bom_bytes) = match encoding_rs::Encoding::for_bom(&first) {
            Some((encoding, bom_bytes)) => (Encoding::Web(encoding), bom_bytes),
            None => (choose(&first).unwrap_or(Encoding::UTF_8), 0),
        };
        let binary_format = Format::unless_text_in(encoding, &first);
        first.drain(..bom_bytes);
        let unused: Stream = Box::new(io::Cursor::new(first).chain(stream));
        Ok(Self {
            bytes,
            encoding,
            bom_bytes: bom_bytes as u64,
            footer_lines,
            is_binary: false,
            binary_format,
            unused: Some(unused),
        })
    }

    /// A file whose windows show its bytes as they are. A number in it may look like a byte order mark.
    pub(super) fn open_binary(bytes: Box<dyn FileBytes>) -> Result<Self> {
        let file = Self::open(bytes, 0, |_| None)?;
        let unused = file.unused.filter(|_| file.bom_bytes == 0);
        Ok(Self { encoding: Encoding::UTF_8, bom_bytes: 0, is_binary: true, unused, ..file })
    }

    /// How many bytes it has, if that is known before they are read.
    pub(super) fn size(&self) -> Option<u64> {
        self.bytes.can_seek().then(|| self.bytes.size())
    }

    pub(super) fn version(&self) -> Option<String> {
        self.bytes.version()
    }

    /// Whether reading can start in the middle at no cost.
    pub(super) fn can_seek(&self) -> bool {
        self.bytes.can_seek() && self.encoding != Encoding::ISO_2022_JP
    }

    /// A window at the start of a section.
    pub(super) fn window(&mut self, section: Section) -> Result<Window> {
        self.window_at(section, Mark::default())
    }

    /// A window at a mark that was made in the file's `version`, or `None` if the bytes before it are others now.
    pub(super) fn resume(&mut self, section: Section, mark: Mark, version: Option<&str>) -> Result<Option<Window>> {
        // In ISO-2022-JP, what a byte means depends on all that came before it.
        if self.is_at(version) && self.encoding != Encoding::ISO_2022_JP {
            return self.window_at(section, mark).map(Some);
        }
        let mut window = self.window(section)?;
        window.skip_unread(mark.bytes)?;
        window.set_lines(mark.lines);
        Ok((window.mark() == mark).then_some(window))
    }

    /// Whether the file is known to be what it was at this version.
    pub(super) fn is_at(&self, version: Option<&str>) -> bool {
        version.is_some() && self.version().as_deref() == version
    }

    /// Fails if what a window has read is no longer what the file holds.
    pub(super) fn check_unchanged(&mut self, section: Section, window: &mut Window) -> Result<()> {
        let is_unchanged = match self.bytes.change()? {
            Change::None => true,
            Change::Possible => self.resume(section, window.read_mark(), None)?.is_some(),
            Change::Certain => false,
        };
        if is_unchanged { Ok(()) } else { Err(changed_while_read()) }
    }

    /// How much of a section lies before a mark, from 0 to 1.
    pub(super) fn progress(&self, section: Section, mark: Mark) -> f64 {
        let done = self.bytes.stored_bytes_read().unwrap_or(mark.bytes);
        let all = section.end.unwrap_or(self.bytes.size()).saturating_sub(section.start);
        (done as f64 / all.max(1) as f64).min(1.0)
    }

    fn window_at(&mut self, section: Section, mark: Mark) -> Result<Window> {
        let offset = section.start + mark.bytes;
        let mut stream = match self.unused.take_if(|_| offset == 0) {
            Some(stream) => stream,
            None => self.bytes.read_from(self.bom_bytes + offset)?,
        };
        if let Some(end) = section.end {
            stream = Box::new(stream.take(end.saturating_sub(offset)));
        }
        let window = Window::new(stream, self.encoding, section.first_line, mark).binary(self.is_binary);
        Ok(if section.end.is_none() { window.ending_with_file(self.footer_lines) } else { window })
    }
}
