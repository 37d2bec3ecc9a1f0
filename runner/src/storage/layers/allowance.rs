//! Bounds the memory of libraries that keep headers of any length, such as a tar's names and a message's session keys.

use std::{
    io::{self, Read, Seek, SeekFrom},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

const HEADER_BYTES: u64 = 1 << 20;

/// How many more bytes a stream may give. Its owner changes that while a library holds the stream.
pub(super) struct HeaderAllowance(AtomicU64);

pub(super) struct Limited<'a, S>(S, &'a AtomicU64);

impl Default for HeaderAllowance {
    fn default() -> Self {
        Self(HEADER_BYTES.into())
    }
}

impl HeaderAllowance {
    pub(super) fn limit<S>(&self, stream: S) -> Limited<'_, S> {
        Limited(stream, &self.0)
    }

    /// Allows another header.
    pub(super) fn renew(&self) {
        self.0.store(HEADER_BYTES, Relaxed);
    }

    /// Allows all the rest.
    pub(super) fn lift(&self) {
        self.0.store(u64::MAX, Relaxed);
    }
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.store(self.1.load(Relaxed).checked_sub(count as u64).ok_or(io::ErrorKind::InvalidData)?, Relaxed);
        Ok(count)
    }
}

impl<S: Seek> Seek for Limited<'_, S> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
