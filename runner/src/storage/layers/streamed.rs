//! A plain or a compressed file, which is read from where it is stored.

use std::{
    cell::Cell,
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use tranche_model::Result;

use super::{Compression, Explained, for_each_block};
use crate::storage::{Change, FileBytes, Stream, unreadable};

/// Content up to this size is kept from its check, which saves small files a second request.
const KEPT_BYTES: u64 = 256 << 10;

pub(super) struct Streamed {
    pub stored: Box<dyn FileBytes>,
    compression: Compression,
    /// The stream that was opened to see the first bytes, put back to its start.
    unused: Cell<Option<Stream>>,
    /// How far into the compressed bytes any stream has come.
    furthest: Arc<AtomicU64>,
}

impl Streamed {
    pub(super) fn new(stored: Box<dyn FileBytes>) -> Self {
        Self { stored, compression: Compression::None, unused: Cell::new(None), furthest: Arc::default() }
    }

    /// The first bytes of the content, which the next stream from the start gives again.
    pub(super) fn peek(&mut self, length: u64) -> Result<Vec<u8>> {
        let (mut stream, mut head) = (self.read_from(0)?, Vec::new());
        stream.by_ref().take(length).read_to_end(&mut head).map_err(unreadable)?;
        let again = io::Cursor::new(head.clone());
        let has_ended = (head.len() as u64) < length;
        self.unused.set(Some(if has_ended { Box::new(again) } else { Box::new(again.chain(stream)) }));
        Ok(head)
    }

    /// From now on its content is what the stored bytes decompress to.
    pub(super) fn decompress(&mut self, compression: Compression) -> Result<()> {
        let stored = self.read_from(0)?;
        self.compression = compression;
        self.unused.set(Some(self.decompressed(stored)?));
        Ok(())
    }

    /// Reads a compressed file to its end, where its checksum is.
    pub(super) fn check(&mut self) -> Result<()> {
        if self.compression != Compression::None && self.peek(KEPT_BYTES)?.len() as u64 == KEPT_BYTES {
            for_each_block(&mut self.read_from(0)?, |_| Ok(()))?;
            self.furthest.store(0, Ordering::Relaxed);
        }
        Ok(())
    }

    fn decompressed(&self, stream: Stream) -> Result<Stream> {
        let counted = Counted { stream, count: 0, furthest: Arc::clone(&self.furthest) };
        self.compression.decompress(Box::new(Explained(counted, unreadable)))
    }
}

impl FileBytes for Streamed {
    fn size(&self) -> u64 {
        self.stored.size()
    }

    fn version(&self) -> Option<String> {
        self.stored.version()
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        if let Some(stream) = self.unused.take().filter(|_| offset == 0) {
            return Ok(stream);
        }
        if self.compression == Compression::None {
            return self.stored.read_from(offset);
        }
        let mut stream = self.decompressed(self.stored.read_from(0)?)?;
        for_each_block(&mut stream.by_ref().take(offset), |_| Ok(()))?;
        Ok(stream)
    }

    fn change(&mut self) -> Result<Change> {
        self.stored.change()
    }

    fn can_seek(&self) -> bool {
        self.compression == Compression::None && self.stored.can_seek()
    }

    fn stored_bytes_read(&self) -> Option<u64> {
        (self.compression != Compression::None).then(|| self.furthest.load(Ordering::Relaxed))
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
