//! Fetches the pages of a chunk one at a time, and checks each before the library may allocate anything for it.

use std::{
    io::{self, Read},
    ops::Range,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bytes::{Buf, Bytes};
use parquet::{
    basic::{Compression, Type},
    column::page::{Page, PageMetadata, PageReader},
    data_type::ByteArray,
    errors::ParquetError,
    file::{metadata::ColumnChunkMetaData, serialized_reader::SerializedPageReader},
    schema::types::ColumnDescPtr,
};
use tranche_model::{Fault, Result};

use super::{
    claims,
    footer::{Chunk, read_at},
    guard::{carried, damaged, past_limit},
    thrift::Thrift,
};
use crate::formats::seekable::SeekableBytes;

const MAX_PAGE_BYTES: u64 = 128 << 20;
/// For the present page and the dictionary of all columns that are read.
const MAX_HELD_BYTES: u64 = 256 << 20;
/// A header may have its page's least and greatest value.
const MAX_HEADER_BYTES: u64 = 8 << 20;
const USUAL_HEADER_BYTES: u64 = 256;
/// What all columns together read ahead, to save requests to a server.
const READ_AHEAD_BYTES: u64 = 2 << 20;
const SMALLER_PAGES: &str = "Write the file with smaller pages or row groups, or list fewer `fields`";

/// What the leaves of one row group share.
pub(super) struct Shared {
    /// One for all, since each open stream would cost a connection and its buffers.
    file: Mutex<SeekableBytes>,
    read_ahead: u64,
    held: AtomicU64,
}

impl Shared {
    pub(super) fn new(file: SeekableBytes, leaves: usize) -> Arc<Self> {
        let read_ahead = READ_AHEAD_BYTES / leaves.max(1) as u64;
        Arc::new(Self { file: Mutex::new(file), read_ahead, held: AtomicU64::new(0) })
    }

    /// The bytes of the pages and dictionaries that are in memory.
    pub(super) fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }
}

pub(super) struct Pages {
    shared: Arc<Shared>,
    column: ColumnDescPtr,
    compression: Compression,
    /// What has been fetched and not decoded. `unread` follows it.
    buffer: Bytes,
    unread: Range<u64>,
    /// The parts of [`Shared::held`] that the present page and the dictionary have.
    held: [u64; 2],
    /// How many levels all pages so far have.
    levels: Arc<AtomicU64>,
    /// How many of them belong to the last record.
    record_levels: u64,
}

#[derive(Default)]
struct Header {
    kind: u64,
    length: usize,
    stored_bytes: u64,
    bytes: u64,
    checksum: Option<u32>,
    values: u64,
    /// In the second version, the levels come first and are not compressed.
    level_bytes: u64,
    is_plain: bool,
}

const INDEX_PAGE: u64 = 1;
const DICTIONARY_PAGE: u64 = 2;

impl Header {
    fn of(page: &[u8]) -> Option<Self> {
        let (mut header, mut rest) = (Self::default(), page);
        Thrift::of_struct(&mut rest).fields(|outer, field| match outer {
            1 => field.count().map(|kind| header.kind = kind),
            2 => field.count().map(|bytes| header.bytes = bytes),
            3 => field.count().map(|bytes| header.stored_bytes = bytes),
            4 => field.int().map(|checksum| header.checksum = Some(checksum as u32)),
            5 | 7 | 8 => field.fields(|inner, field| match (outer, inner) {
                (_, 1) => field.count().map(|values| header.values = header.values.max(values)),
                (8, 5 | 6) => field.count().map(|bytes| header.level_bytes = header.level_bytes.saturating_add(bytes)),
                (8, 7) => field.flag().map(|is_compressed| header.is_plain = !is_compressed),
                _ => field.skip(),
            }),
            _ => field.skip(),
        })?;
        Some(Self { length: page.len() - rest.len(), ..header })
    }
}

impl Pages {
    pub(super) fn new(
        shared: &Arc<Shared>,
        column: ColumnDescPtr,
        chunk: &Chunk,
        levels: Arc<AtomicU64>,
    ) -> Result<Self> {
        let compression = match chunk.codec {
            0 => Compression::UNCOMPRESSED,
            1 => Compression::SNAPPY,
            2 => Compression::GZIP(Default::default()),
            4 => Compression::BROTLI(Default::default()),
            5 => Compression::LZ4,
            6 => Compression::ZSTD(Default::default()),
            7 => Compression::LZ4_RAW,
            _ => {
                return Err(Fault::malformed("is compressed with LZO or in an unknown way")
                    .with_remedy("Have it written with Snappy, gzip, Brotli, LZ4 or zstd"));
            }
        };
        let (shared, unread) = (Arc::clone(shared), chunk.bytes.clone());
        Ok(Self { shared, column, compression, buffer: Bytes::new(), unread, held: [0; 2], levels, record_levels: 0 })
    }

    fn left(&self) -> u64 {
        self.buffer.len() as u64 + (self.unread.end - self.unread.start)
    }

    /// Has so many bytes in the buffer, or all that are left.
    fn fetch(&mut self, wanted: u64) -> Result<()> {
        let missing = wanted.min(self.left()).saturating_sub(self.buffer.len() as u64);
        if missing > 0 {
            let length =
                (missing + USUAL_HEADER_BYTES).max(self.shared.read_ahead).min(self.unread.end - self.unread.start);
            let mut bytes = std::mem::take(&mut self.buffer).to_vec();
            let mut file = self.shared.file.lock().unwrap_or_else(PoisonError::into_inner);
            read_at(&mut file, self.unread.start, length, &mut bytes)?;
            (self.buffer, self.unread.start) = (bytes.into(), self.unread.start + length);
        }
        Ok(())
    }

    fn header(&mut self) -> Result<Header> {
        let mut wanted = USUAL_HEADER_BYTES;
        loop {
            self.fetch(wanted)?;
            match Header::of(&self.buffer) {
                Some(header) if header.length as u64 + header.stored_bytes <= self.left() => return Ok(header),
                None if wanted < self.left().min(MAX_HEADER_BYTES) => wanted *= 8,
                _ => return Err(damaged("a page's header cannot be decoded")),
            }
        }
    }

    /// Counts the memory that a page will take.
    fn admit(&mut self, header: &Header) -> Result<()> {
        let mut bytes = header.bytes.max(header.stored_bytes);
        if header.kind == DICTIONARY_PAGE {
            let is_of_arrays = matches!(self.column.physical_type(), Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY);
            let each = if is_of_arrays { size_of::<ByteArray>() } else { size_of::<u64>() };
            if header.values / 8 > bytes {
                return Err(damaged("a dictionary has more values than bytes"));
            }
            bytes = bytes.saturating_add(header.values.saturating_mul(each as u64));
        }
        if bytes > MAX_PAGE_BYTES {
            let cause = format!("has a page larger than the limit of {} MiB", MAX_PAGE_BYTES >> 20);
            return Err(past_limit(cause, SMALLER_PAGES));
        }
        let own = &mut self.held[usize::from(header.kind == DICTIONARY_PAGE)];
        self.shared.held.fetch_sub(std::mem::replace(own, bytes), Relaxed);
        if self.shared.held.fetch_add(bytes, Relaxed) + bytes > MAX_HELD_BYTES {
            let cause = format!("has pages that are together larger than the limit of {} MiB", MAX_HELD_BYTES >> 20);
            return Err(past_limit(cause, SMALLER_PAGES));
        }
        Ok(())
    }

    fn check_content(&self, header: &Header, content: &[u8]) -> Result<()> {
        let crc = || crc_fast::checksum(crc_fast::CrcAlgorithm::Crc32IsoHdlc, content) as u32;
        if header.checksum.is_some_and(|stated| stated != crc()) {
            return Err(damaged("a page does not match its checksum"));
        }
        // The library unpacks these two to their end, whatever size the header states.
        let packed = content.get(header.level_bytes as usize..).unwrap_or_default();
        let unpacked: Box<dyn Read> = match self.compression {
            _ if header.is_plain => return Ok(()),
            Compression::GZIP(_) => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            Compression::BROTLI(_) => Box::new(brotli::Decompressor::new(packed, 4_096)),
            _ => return Ok(()),
        };
        match io::copy(&mut unpacked.take(header.bytes + 1), &mut io::sink()) {
            Ok(length) if length > header.bytes => Err(damaged("a page is larger than its header states")),
            _ => Ok(()),
        }
    }

    fn next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        let header = self.header().and_then(|header| self.admit(&header).map(|()| header)).map_err(carried)?;
        let length = header.length + header.stored_bytes as usize;
        self.fetch(length as u64).map_err(carried)?;
        let stored = self.buffer.slice(..length);
        self.buffer.advance(length);
        if stored.len() > self.buffer.len() {
            // The rest would keep the whole page in memory.
            self.buffer = Bytes::copy_from_slice(&self.buffer);
        }
        self.check_content(&header, &stored[header.length..]).map_err(carried)?;
        // The library takes a page without values for the end of the chunk.
        if header.kind == INDEX_PAGE || (header.kind != DICTIONARY_PAGE && header.values == 0) {
            return Ok(None);
        }
        let alone = ColumnChunkMetaData::builder(Arc::clone(&self.column))
            .set_compression(self.compression)
            .set_total_compressed_size(length as i64)
            .build()?;
        let page = SerializedPageReader::new(Arc::new(stored), &alone, 0, None)?.get_next_page()?;
        if let Some(page) = page.as_ref().filter(|page| page.is_data_page()) {
            claims::check(page, &self.column, &mut self.record_levels).map_err(carried)?;
            self.levels.fetch_add(page.num_values().into(), Relaxed);
        }
        Ok(page)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.shared.held.fetch_sub(self.held.iter().sum(), Relaxed);
    }
}

impl Iterator for Pages {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        while self.left() > 0 {
            if let Some(page) = self.next_page()? {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }

    /// A record ends where the next one starts, or with the chunk.
    fn at_record_boundary(&mut self) -> Result<bool, ParquetError> {
        Ok(false)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        unreachable!("only skipping looks ahead, and records are read to be passed")
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        unreachable!("records are read to be passed")
    }
}
