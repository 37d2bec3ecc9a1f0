//! The ZIP archive that holds the parts of an `.xlsx`.

use std::{
    collections::HashMap,
    io::{self, Read, Seek, SeekFrom},
};

use flate2::{CrcReader, read::DeflateDecoder};
use tranche_model::Result;
use zip::{CompressionMethod, read::Config, result::ZipError, unstable::read::ZipIterable};

use crate::{Bytes, damaged, past_limit, unreadable, unsupported};

const MAX_PARTS: usize = 50_000;
const MAX_NAME_BYTES: usize = 200;
/// A part may unpack to so many times the workbook's size, or to [`ALWAYS_ALLOWED_BYTES`].
const MAX_EXPANSION: u64 = 200;
const ALWAYS_ALLOWED_BYTES: u64 = 256 << 20;

pub(super) struct Package {
    bytes: Box<dyn Bytes>,
    size: u64,
    /// By their names in lower case, as those are compared.
    entries: HashMap<String, Entry>,
}

struct Entry {
    header_start: u64,
    stored_size: u64,
    size: u64,
    checksum: u32,
    method: CompressionMethod,
    is_encrypted: bool,
}

/// The content of a part. It fails at its end unless it had the stated size and checksum.
pub(super) struct Part {
    content: CrcReader<Box<dyn Read + Send>>,
    pub size: u64,
    position: u64,
    checksum: u32,
}

impl Package {
    pub(super) fn open(mut bytes: Box<dyn Bytes>) -> Result<Self> {
        let of_zip = |error| if let ZipError::Io(error) = error { unreadable(error) } else { damaged() };
        let size = bytes.seek(SeekFrom::End(0)).map_err(unreadable)?;
        let mut directory = ZipIterable::try_new(bytes.another(), Config::default()).map_err(of_zip)?;
        if directory.len() > MAX_PARTS {
            return Err(past_limit(format!("has more than {MAX_PARTS} parts")));
        }
        let mut entries = HashMap::new();
        for found in directory.files().map_err(of_zip)? {
            let found = found.map_err(of_zip)?;
            let name = found.name().map_err(of_zip)?.replace('\\', "/").to_ascii_lowercase();
            let entry = Entry {
                header_start: found.header_start(),
                stored_size: found.compressed_size(),
                size: found.size(),
                checksum: found.crc32(),
                method: found.compression(),
                is_encrypted: found.encrypted(),
            };
            if !found.is_dir() && name.len() <= MAX_NAME_BYTES && entries.insert(name, entry).is_some() {
                return Err(damaged());
            }
        }
        Ok(Self { bytes, size, entries })
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(&name.to_ascii_lowercase())
    }

    /// The library's own reader borrows the archive, and so could not be kept from one batch to the next.
    pub(super) fn part(&self, name: &str) -> Result<Part> {
        let entry = self.entries.get(&name.to_ascii_lowercase()).ok_or_else(damaged)?;
        if entry.size > self.size.saturating_mul(MAX_EXPANSION).max(ALWAYS_ALLOWED_BYTES) {
            let floor = ALWAYS_ALLOWED_BYTES >> 20;
            return Err(past_limit(format!(
                "unpacks to more than {floor} MiB and more than {MAX_EXPANSION} times its size"
            )));
        }
        let (mut bytes, mut header) = (self.bytes.another(), [0; 30]);
        bytes
            .seek(SeekFrom::Start(entry.header_start))
            .and_then(|_| bytes.read_exact(&mut header))
            .map_err(unreadable)?;
        let [name_bytes, extra_bytes] = [26, 28].map(|at| i64::from(u16::from_le_bytes([header[at], header[at + 1]])));
        bytes.seek(SeekFrom::Current(name_bytes + extra_bytes)).map_err(unreadable)?;
        let stored = bytes.take(entry.stored_size);
        let content: Box<dyn Read + Send> = match entry.method {
            _ if entry.is_encrypted => return Err(unsupported("a ZIP archive with a password")),
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored)),
            _ => return Err(unsupported("compressed by another method than Deflate")),
        };
        Ok(Part { content: CrcReader::new(content), size: entry.size, position: 0, checksum: entry.checksum })
    }
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        self.position += count as u64;
        let is_sound = match count == 0 && !buffer.is_empty() {
            true => self.position == self.size && self.content.crc().sum() == self.checksum,
            false => self.position <= self.size,
        };
        if is_sound { Ok(count) } else { Err(io::ErrorKind::InvalidData.into()) }
    }
}
