//! One open file: unpacked, with its encoding known, and readable from any committed place.

use std::{
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use encoding_rs::{Encoding, ISO_2022_JP, UTF_8};
use tranche_model::Result;

use crate::{
    formats::text::window::{Mark, Window},
    storage::{Change, Entry, Stored, Stream, changed_while_read, unreadable},
};

/// Enough for a byte order mark and an XML declaration.
const FIRST_BYTES: u64 = 256;

#[derive(Clone, Copy)]
enum Packing {
    Gzip,
    Zstd,
}

/// A stretch of a file's unpacked bytes. Offsets count from after the byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stretch {
    pub start: u64,
    pub end: Option<u64>,
    pub first_line: u64,
}

impl Stretch {
    pub(super) const WHOLE: Self = Self { start: 0, end: None, first_line: 1 };
}

pub(super) struct Input {
    stored: Box<dyn Stored>,
    packing: Option<Packing>,
    encoding: &'static Encoding,
    bom_bytes: u64,
    /// The stream that was opened to see the first bytes, put back to just after the byte order mark.
    unused: Option<Stream>,
    /// How far into the packed bytes any stream has come.
    furthest: Arc<AtomicU64>,
}

impl Input {
    /// `choose` gives the encoding of a file with these first bytes and no byte order mark.
    pub(super) fn open(entry: &Entry, choose: impl FnOnce(&[u8]) -> Option<&'static Encoding>) -> Result<Self> {
        let stored = entry.open()?;
        let packing = match entry.name.rsplit_once('.').map(|(_, suffix)| suffix.to_ascii_lowercase()).as_deref() {
            Some("gz") => Some(Packing::Gzip),
            Some("zst") => Some(Packing::Zstd),
            _ => None,
        };
        let mut input = Self { stored, packing, encoding: UTF_8, bom_bytes: 0, unused: None, furthest: Arc::default() };
        let (mut stream, mut first) = (input.stream(0)?, Vec::with_capacity(FIRST_BYTES as usize));
        stream.by_ref().take(FIRST_BYTES).read_to_end(&mut first).map_err(unreadable)?;
        let (encoding, bom_bytes) = Encoding::for_bom(&first).unwrap_or_else(|| (choose(&first).unwrap_or(UTF_8), 0));
        first.drain(..bom_bytes);
        (input.encoding, input.bom_bytes) = (encoding, bom_bytes as u64);
        input.unused = Some(Box::new(io::Cursor::new(first).chain(stream)));
        Ok(input)
    }

    pub(super) fn version(&self) -> Option<String> {
        self.stored.version()
    }

    /// Whether reading can start in the middle at no cost.
    pub(super) fn can_seek(&self) -> bool {
        self.packing.is_none() && self.encoding != ISO_2022_JP
    }

    /// A window at the start of a stretch.
    pub(super) fn window(&mut self, stretch: Stretch) -> Result<Window> {
        self.window_at(stretch, Mark::default())
    }

    /// A window at a mark that was made in the file's `version`, or `None` if the bytes before it are others now.
    pub(super) fn resume(&mut self, stretch: Stretch, mark: Mark, version: Option<&str>) -> Result<Option<Window>> {
        // In ISO-2022-JP, what a byte means depends on all that came before it.
        if self.is_at(version) && self.encoding != ISO_2022_JP {
            return self.window_at(stretch, mark).map(Some);
        }
        let mut window = self.window(stretch)?;
        window.skip_unread(mark.bytes)?;
        window.set_lines(mark.lines);
        Ok((window.mark() == mark).then_some(window))
    }

    /// Whether the file is known to be what it was at this version.
    pub(super) fn is_at(&self, version: Option<&str>) -> bool {
        version.is_some() && self.version().as_deref() == version
    }

    /// Fails if what a window has read is no longer what the file holds.
    pub(super) fn check_unchanged(&mut self, stretch: Stretch, window: &mut Window) -> Result<()> {
        let is_unchanged = match self.stored.change()? {
            Change::None => true,
            Change::Possible => self.resume(stretch, window.read_mark(), None)?.is_some(),
            Change::Certain => false,
        };
        if is_unchanged { Ok(()) } else { Err(changed_while_read()) }
    }

    /// How much of a stretch lies before a mark, from 0 to 1.
    pub(super) fn progress(&self, stretch: Stretch, mark: Mark) -> f64 {
        let done = if self.packing.is_some() { self.furthest.load(Ordering::Relaxed) } else { mark.bytes };
        let all = stretch.end.unwrap_or(self.stored.size()).saturating_sub(stretch.start);
        (done as f64 / all.max(1) as f64).min(1.0)
    }

    fn window_at(&mut self, stretch: Stretch, mark: Mark) -> Result<Window> {
        let offset = stretch.start + mark.bytes;
        let mut stream = match self.unused.take_if(|_| offset == 0) {
            Some(stream) => stream,
            None => self.stream(self.bom_bytes + offset)?,
        };
        if let Some(end) = stretch.end {
            stream = Box::new(stream.take(end.saturating_sub(offset)));
        }
        Ok(Window::new(stream, self.encoding, stretch.first_line, mark))
    }

    fn stream(&self, offset: u64) -> Result<Stream> {
        let Some(packing) = self.packing else { return self.stored.read_from(offset) };
        let packed = Counted { stream: self.stored.read_from(0)?, count: 0, furthest: Arc::clone(&self.furthest) };
        let mut stream: Stream = match packing {
            Packing::Gzip => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            Packing::Zstd => Box::new(zstd::Decoder::new(packed).map_err(unreadable)?),
        };
        io::copy(&mut stream.by_ref().take(offset), &mut io::sink()).map_err(unreadable)?;
        Ok(stream)
    }
}

struct Counted {
    stream: Stream,
    count: u64,
    furthest: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.count += count as u64;
        self.furthest.fetch_max(self.count, Ordering::Relaxed);
        Ok(count)
    }
}
