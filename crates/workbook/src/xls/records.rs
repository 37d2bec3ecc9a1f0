//! The records of an `.xls`, which lie one after another in a stream of its compound file.

use std::{
    io::{self, BufReader, Read, Seek, SeekFrom},
    sync::{Arc, Mutex, PoisonError},
};

use cfb::CompoundFile;
use tranche_model::Result;

use crate::{Bytes, damaged, unreadable};

pub(super) const STREAM: &str = "Workbook";
/// Holds what did not fit in the record before it.
const CONTINUE: u16 = 0x003c;
const BLOCK_BYTES: usize = 1 << 20;

pub(super) type Shared = Arc<Mutex<CompoundFile<Box<dyn Bytes>>>>;

/// The library's stream cannot go to another thread, so it is opened again for each block.
struct Blocks {
    file: Shared,
    offset: u64,
}

impl Read for Blocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let mut stream = file.open_stream(STREAM)?;
        stream.seek(SeekFrom::Start(self.offset))?;
        stream.read(buffer).inspect(|&count| self.offset += count as u64)
    }
}

/// Stands in one record, and reads its fields in turn.
pub(super) struct Records {
    stream: BufReader<Blocks>,
    data: Vec<u8>,
    at: usize,
    units: Vec<u16>,
}

impl Records {
    pub(super) fn new(file: &Shared, offset: u64) -> Self {
        let stream = BufReader::with_capacity(BLOCK_BYTES, Blocks { file: Arc::clone(file), offset });
        Self { stream, data: Vec::new(), at: 0, units: Vec::new() }
    }

    /// Goes to the next record, and returns its type.
    pub(super) fn next(&mut self) -> Result<u16> {
        let mut header = [0; 4];
        self.stream.read_exact(&mut header).map_err(unreadable)?;
        self.data.resize(u16::from_le_bytes([header[2], header[3]]).into(), 0);
        self.at = 0;
        self.stream.read_exact(&mut self.data).map_err(unreadable)?;
        Ok(u16::from_le_bytes([header[0], header[1]]))
    }

    /// How many of the record's bytes are unread.
    pub(super) fn left(&self) -> usize {
        self.data.len() - self.at
    }

    pub(super) fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = *self.data[self.at..].first_chunk().ok_or_else(damaged)?;
        self.at += N;
        Ok(bytes)
    }

    pub(super) fn u16(&mut self) -> Result<u16> {
        self.bytes().map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Result<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    /// Goes on in the next record, if this one has been read to its end. Returns whether it had.
    pub(super) fn continues(&mut self) -> Result<bool> {
        match self.left() {
            0 if self.next()? == CONTINUE => Ok(true),
            0 => Err(damaged()),
            _ => Ok(false),
        }
    }

    /// Appends a string whose length comes first.
    pub(super) fn string(&mut self, out: &mut String) -> Result<()> {
        let length = self.u16()?;
        self.characters(length.into(), out)
    }

    /// Appends a string of so many UTF-16 units. Flags before it, and again in each further record, say whether their
    /// high bytes are left out.
    pub(super) fn characters(&mut self, length: usize, out: &mut String) -> Result<()> {
        if length == 0 && self.left() == 0 {
            return Ok(());
        }
        let [mut flags] = self.bytes()?;
        let font_bytes = if flags & 8 != 0 { 4 * u64::from(self.u16()?) } else { 0 };
        let phonetic_bytes = if flags & 4 != 0 { u64::from(self.u32()?) } else { 0 };
        self.units.clear();
        while self.units.len() < length {
            if self.continues()? {
                [flags] = self.bytes()?;
            }
            let unit = if flags & 1 != 0 { self.u16()? } else { self.bytes::<1>()?[0].into() };
            self.units.push(unit);
        }
        for character in char::decode_utf16(self.units.iter().copied()) {
            out.push(character.map_err(|_| damaged())?);
        }
        let mut skipped = font_bytes + phonetic_bytes;
        while skipped > 0 {
            self.continues()?;
            let here = skipped.min(self.left() as u64);
            (self.at, skipped) = (self.at + here as usize, skipped - here);
        }
        Ok(())
    }
}
