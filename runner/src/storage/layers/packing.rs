//! The layers that an outgoing file is written through.

use std::io::Write;

use tranche_crds::Encrypt;
use tranche_model::{Fault, Result};

use crate::{
    secrets::Secrets,
    storage::{Compression, unwritable},
};

/// What a file's name and the writer's `encrypt` ask for.
#[derive(Clone)]
pub(crate) struct Packing(Compression);

impl Packing {
    pub(crate) fn new(file_name: &str, encrypt: Option<&Encrypt>, _secrets: &Secrets) -> Result<Self> {
        match encrypt {
            Some(_) => Err(Fault::invalid_spec("`encrypt` is not supported")),
            None => Ok(Self(Compression::of(file_name))),
        }
    }

    /// The same for another file.
    pub(crate) fn for_file(&self, file_name: &str) -> Result<Self> {
        Ok(Self(Compression::of(file_name)))
    }

    /// The one layer, if the file may be written piece by piece, each through that layer by itself.
    pub(crate) fn piecewise(&self) -> Option<Compression> {
        Some(self.0)
    }

    /// Writes a whole file. `content` gives the same bytes each time that it is called.
    pub(crate) fn write(
        &self,
        out: &mut (dyn Write + Send),
        content: &mut (dyn FnMut(&mut dyn Write) -> Result<()> + Send),
    ) -> Result<()> {
        match self.0 {
            Compression::None => content(out),
            Compression::Gzip => {
                let mut member = flate2::write::GzEncoder::new(out, flate2::Compression::new(3));
                content(&mut member)?;
                member.finish().map(drop).map_err(unwritable)
            }
            Compression::Zstd => {
                let mut frame = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL).map_err(unwritable)?;
                frame.include_checksum(true).map_err(unwritable)?;
                content(&mut frame)?;
                frame.finish().map(drop).map_err(unwritable)
            }
        }
    }
}
