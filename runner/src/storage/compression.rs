//! gzip and zstd, which a file's name chooses.

use std::{
    io::{self, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use tranche_model::Result;

use super::{Change, FileBytes, Stream, unreadable};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    pub(crate) fn of(name: &str) -> Self {
        match name.rsplit_once('.').map(|(_, suffix)| suffix.to_ascii_lowercase()).as_deref() {
            Some("gz") => Self::Gzip,
            Some("zst") => Self::Zstd,
            _ => Self::None,
        }
    }

    /// Writes a gzip member or a zstd frame. Any number of these, one after another, are a whole file.
    pub(crate) fn compress(self, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::None => out.write_all(bytes),
            Self::Gzip => {
                let mut member = flate2::write::GzEncoder::new(out, flate2::Compression::new(3));
                member.write_all(bytes)?;
                member.finish().map(drop)
            }
            Self::Zstd => {
                let mut frame = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                frame.include_checksum(true)?;
                frame.write_all(bytes)?;
                frame.finish().map(drop)
            }
        }
    }

    pub(crate) fn decompress(self, stream: Stream) -> io::Result<Stream> {
        Ok(match self {
            Self::None => stream,
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(stream)),
            Self::Zstd => Box::new(zstd::Decoder::new(stream)?),
        })
    }

    pub(super) fn layer(self, file: Box<dyn FileBytes>) -> Box<dyn FileBytes> {
        match self {
            Self::None => file,
            compression => Box::new(Decompressed { file, compression, furthest: Arc::default() }),
        }
    }
}

struct Decompressed {
    file: Box<dyn FileBytes>,
    compression: Compression,
    /// How far into the compressed bytes any stream has come.
    furthest: Arc<AtomicU64>,
}

impl FileBytes for Decompressed {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn version(&self) -> Option<String> {
        self.file.version()
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        let compressed = Counted { stream: self.file.read_from(0)?, count: 0, furthest: Arc::clone(&self.furthest) };
        let mut stream = self.compression.decompress(Box::new(compressed)).map_err(unreadable)?;
        io::copy(&mut stream.by_ref().take(offset), &mut io::sink()).map_err(unreadable)?;
        Ok(stream)
    }

    fn change(&mut self) -> Result<Change> {
        self.file.change()
    }

    fn can_seek(&self) -> bool {
        false
    }

    fn stored_bytes_read(&self) -> Option<u64> {
        Some(self.furthest.load(Ordering::Relaxed))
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
