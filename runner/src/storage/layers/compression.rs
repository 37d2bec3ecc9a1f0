//! gzip and zstd.

use std::io::{self, Write};

use tranche_model::Result;

use crate::storage::{Stream, unwritable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Compression {
    None,
    Gzip,
    Zstd,
}

/// Nearly as small as gzip's default, in half of the time.
pub(super) const DEFLATE_LEVEL: u32 = 3;

impl Compression {
    /// Writes a gzip member or a zstd frame. Any number of these, one after another, are a whole file.
    pub(crate) fn compress(self, bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        self.around(out, |out| out.write_all(bytes), |error| error)
    }

    pub(super) fn write(self, out: &mut dyn Write, content: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.around(out, content, unwritable)
    }

    fn around<E>(
        self,
        out: &mut dyn Write,
        content: impl FnOnce(&mut dyn Write) -> Result<(), E>,
        failed: fn(io::Error) -> E,
    ) -> Result<(), E> {
        match self {
            Self::None => content(out),
            Self::Gzip => {
                let mut member = flate2::write::GzEncoder::new(out, flate2::Compression::new(DEFLATE_LEVEL));
                content(&mut member)?;
                member.finish().map(drop).map_err(failed)
            }
            Self::Zstd => {
                let mut frame = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL).map_err(failed)?;
                frame.include_checksum(true).map_err(failed)?;
                content(&mut frame)?;
                frame.finish().map(drop).map_err(failed)
            }
        }
    }

    /// The errors of what it returns hold faults.
    pub(super) fn decompress(self, stream: Stream) -> Result<Stream> {
        let damaged = move |error| super::damaged(super::Kind::Compressed(self), error);
        let stream: Stream = match self {
            Self::None => stream,
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(stream)),
            Self::Zstd => Box::new(zstd::Decoder::new(stream).map_err(damaged)?),
        };
        Ok(Box::new(super::Explained(stream, damaged)))
    }
}
