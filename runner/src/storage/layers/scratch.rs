//! Holds what a file unpacks to, so that the bytes that are read are the very ones that were checked.

use std::{
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use tempfile::SpooledTempFile;
use tranche_model::{Fault, Reason, Result};

use super::for_each_block;
use crate::storage::cipher::{Ciphered, Key};

/// Up to this size, no file is made.
const IN_MEMORY_BYTES: usize = 128 << 10;
/// A file may unpack to so many times its size, or to [`ALWAYS_ALLOWED_BYTES`].
const MAX_EXPANSION: u64 = 200;
const ALWAYS_ALLOWED_BYTES: u64 = 256 << 20;

/// A temporary file that only grows. It has no name, so it is gone with its last clone or with the process.
#[derive(Clone)]
pub(crate) struct Scratch {
    file: Arc<Mutex<Ciphered<SpooledTempFile>>>,
    most_bytes: u64,
}

impl Scratch {
    /// For a file of this size. If it `is_secret`, it is encrypted under a key that is kept nowhere else.
    pub(crate) fn new(stored_size: u64, is_secret: bool) -> Self {
        let file = Ciphered::new(SpooledTempFile::new(IN_MEMORY_BYTES), is_secret.then(Key::random).as_ref());
        let most_bytes = stored_size.saturating_mul(MAX_EXPANSION).max(ALWAYS_ALLOWED_BYTES);
        Self { file: Arc::new(Mutex::new(file)), most_bytes }
    }

    fn lock(&self) -> MutexGuard<'_, Ciphered<SpooledTempFile>> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails unless so many more bytes are within the limit. Returns where they will be.
    pub(crate) fn reserve(&self, length: u64) -> Result<u64> {
        let end = self.lock().seek(SeekFrom::End(0)).map_err(unusable)?;
        if end.saturating_add(length) > self.most_bytes {
            let floor = ALWAYS_ALLOWED_BYTES >> 20;
            let cause = format!("unpacks to more than {floor} MiB and more than {MAX_EXPANSION} times its size");
            return Err(Fault::new(Reason::LimitExceeded, cause)
                .with_remedy("If it is meant to, unpack it in a `command` step and read what that gives"));
        }
        Ok(end)
    }

    /// Adds all of a stream, which may itself read from earlier parts.
    pub(crate) fn append(&self, stream: &mut dyn Read) -> Result<Part> {
        let start = self.reserve(0)?;
        for_each_block(stream, |block| {
            self.reserve(block.len() as u64)?;
            self.lock().write_all(block).map_err(unusable)
        })?;
        Ok(self.part(start..self.reserve(0)?))
    }

    pub(crate) fn part(&self, range: Range<u64>) -> Part {
        Part { scratch: self.clone(), range, position: 0 }
    }
}

/// A range of a [`Scratch`], which reads as a file of its own. Its errors hold faults.
#[derive(Clone)]
pub(crate) struct Part {
    scratch: Scratch,
    pub range: Range<u64>,
    position: u64,
}

impl Part {
    pub(super) fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// `None` if it ends before those bytes do.
    pub(super) fn slice(&self, start: u64, length: u64) -> Option<Self> {
        let end = start.checked_add(length).filter(|&end| end <= self.len())?;
        Some(self.scratch.part(self.range.start + start..self.range.start + end))
    }

    pub(super) fn starting_at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len().saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if wanted > 0 {
            let mut file = self.scratch.lock();
            file.seek(SeekFrom::Start(self.range.start + self.position))
                .and_then(|_| file.read_exact(&mut buffer[..wanted]))
                .map_err(|error| io::Error::other(unusable(error)))?;
        }
        self.position += wanted as u64;
        Ok(wanted)
    }
}

impl Seek for Part {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
            SeekFrom::End(distance) => self.len().checked_add_signed(distance),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// Its reason is not one of the input, since the file may well be sound.
fn unusable(error: io::Error) -> Fault {
    let cause = format!("cannot be unpacked in {}: {}", std::env::temp_dir().display(), error.kind());
    Fault::new(Reason::OutputFailed, cause)
        .with_remedy("Make room there, or set TMPDIR to a writable folder that has more, and restart")
}
