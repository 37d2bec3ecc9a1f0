//! A file's content for formats that jump about in it.

use std::{
    io::{self, Read, Seek, SeekFrom},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tranche_model::Result;

use crate::{
    background,
    storage::{self, Change, FileBytes, Stream, unreadable},
};

/// Up to this distance, reading on is quicker than another request to a server.
const SKIPPED_BYTES: u64 = 128 << 10;

/// Reads and seeks in a file, wherever it is kept. It has no buffer, and each clone has a position of its own. Its
/// errors hold faults, which [`unreadable`] takes out again.
pub(crate) struct SeekableBytes {
    file: Arc<Mutex<Box<dyn FileBytes>>>,
    size: u64,
    position: u64,
    /// The last stream and its offset. The lock is never taken: it only makes this type `Sync`.
    stream: Mutex<Option<(Stream, u64)>>,
}

impl SeekableBytes {
    /// Content that cannot seek, such as that of a `.gz`, is first copied to a temporary file.
    pub(crate) fn new(file: Box<dyn FileBytes>) -> Result<Self> {
        let file = storage::seekable(file)?;
        Ok(Self { size: file.size(), file: Arc::new(Mutex::new(file)), position: 0, stream: Mutex::default() })
    }

    pub(crate) fn size(&self) -> u64 {
        self.size
    }

    /// Another reader of the same file.
    pub(crate) fn starting_at(&self, position: u64) -> Self {
        Self { file: Arc::clone(&self.file), size: self.size, position, stream: Mutex::default() }
    }

    /// See [`FileBytes::version`].
    pub(super) fn version(&self) -> Option<String> {
        self.file().version()
    }

    /// See [`FileBytes::change`].
    pub(super) fn change(&self) -> Result<Change> {
        self.file().change()
    }

    fn file(&self) -> MutexGuard<'_, Box<dyn FileBytes>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_stream(&mut self) -> &mut Option<(Stream, u64)> {
        self.stream.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_some(&mut self, buffer: &mut [u8]) -> Result<usize> {
        background::check_cancelled()?;
        let position = self.position;
        let is_near = |(_, offset): &(Stream, u64)| (*offset..=offset + SKIPPED_BYTES).contains(&position);
        let (mut stream, offset) = match self.last_stream().take().filter(is_near) {
            Some(near) => near,
            None => (self.file().read_from(position)?, position),
        };
        if offset < position {
            io::copy(&mut stream.by_ref().take(position - offset), &mut io::sink()).map_err(unreadable)?;
        }
        let count = stream.read(buffer).map_err(unreadable)?;
        self.position += count as u64;
        *self.last_stream() = Some((stream, self.position));
        Ok(count)
    }
}

impl Clone for SeekableBytes {
    fn clone(&self) -> Self {
        self.starting_at(self.position)
    }
}

impl Read for SeekableBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.size.saturating_sub(self.position).min(buffer.len() as u64) as usize {
            0 => Ok(0),
            wanted => self.read_some(&mut buffer[..wanted]).map_err(io::Error::other),
        }
    }
}

impl Seek for SeekableBytes {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.size.checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
