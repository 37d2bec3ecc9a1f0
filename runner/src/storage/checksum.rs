//! The length and checksum of bytes as they pass.

use std::io::{self, Read, Write};

use crc_fast::{CrcAlgorithm, Digest};
use serde::{Deserialize, Serialize};

use crate::background;

/// What tells some bytes from others, short of a forgery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub length: u64,
    pub checksum: u64,
}

impl Content {
    /// Copies all bytes, and says what they were.
    pub(crate) fn copy(from: impl Read, to: impl Write) -> io::Result<Self> {
        let mut to = Checksummed::new(to);
        io::copy(&mut io::BufReader::with_capacity(1 << 20, from), &mut to)?;
        Ok(to.content())
    }
}

/// Counts and hashes what passes through it, until its thread's work is cancelled.
pub(crate) struct Checksummed<W> {
    pub out: W,
    digest: Digest,
}

impl<W> Checksummed<W> {
    pub(crate) fn new(out: W) -> Self {
        Self { out, digest: Digest::new(CrcAlgorithm::Crc64Nvme) }
    }

    pub(crate) fn content(&self) -> Content {
        Content { length: self.digest.get_amount(), checksum: self.digest.finalize() }
    }
}

impl<W: Write> Write for Checksummed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        background::check_cancelled().map_err(io::Error::other)?;
        self.out.write(bytes).inspect(|&count| self.digest.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
