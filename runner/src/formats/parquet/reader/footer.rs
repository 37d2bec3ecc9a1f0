//! The end of a file, which has its schema and says where its row groups are.

use std::{
    io::{Read, Seek, SeekFrom},
    ops::Range,
};

use parquet::{file::metadata::ParquetMetaDataReader, schema::types::SchemaDescPtr};
use tranche_model::{Fault, Result};

use super::{
    guard::{damaged, guarded, past_limit},
    thrift::Thrift,
};
use crate::{
    contract::MAX_FIELDS,
    formats::{
        identify::{Format, HEAD_BYTES},
        seekable::SeekableBytes,
    },
    storage::unreadable,
};

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length and the magic bytes.
const TAIL_BYTES: u64 = 8;
const MAX_FOOTER_BYTES: u64 = 32 << 20;
/// A list or a map takes two levels.
const MAX_DEPTH: usize = 64;
const MAX_SCHEMA_BYTES: usize = 1 << 20;

pub(super) struct Footer {
    /// It stays encoded, which takes a fraction of the memory.
    bytes: Vec<u8>,
    /// Where it starts in the file.
    start: u64,
    pub schema: SchemaDescPtr,
    /// Those that have records.
    pub groups: Vec<RowGroup>,
}

pub(super) struct RowGroup {
    /// Counted in the file from 0.
    pub records: Range<u64>,
    /// Where the footer describes it.
    offset: usize,
}

/// One leaf's pages in one row group.
#[derive(Clone, Default)]
pub(super) struct Chunk {
    pub bytes: Range<u64>,
    pub codec: u64,
    is_encrypted: bool,
    is_elsewhere: bool,
}

/// Appends so many bytes of a file from an offset.
pub(super) fn read_at(file: &mut SeekableBytes, offset: u64, length: u64, out: &mut Vec<u8>) -> Result<()> {
    file.seek(SeekFrom::Start(offset)).map_err(unreadable)?;
    let start = out.len();
    out.reserve_exact(length as usize);
    out.resize(start + length as usize, 0);
    file.read_exact(&mut out[start..]).map_err(unreadable)
}

impl Footer {
    pub(super) fn read(file: &mut SeekableBytes) -> Result<Self> {
        let length = footer_length(file)?;
        let (start, mut bytes) = (file.size() - TAIL_BYTES - length, Vec::new());
        read_at(file, start, length, &mut bytes)?;
        let mut outline = Outline::default();
        let walked = outline.walk(&bytes);
        if let Some(cause) = outline.excess {
            return Err(past_limit(cause, "Write the file with fewer or flatter columns"));
        }
        walked.ok_or_else(|| damaged("its footer cannot be decoded"))?;
        if outline.records != outline.groups.last().map_or(0, |group| group.records.end) {
            return Err(damaged("its row groups do not have the number of records that its footer states"));
        }
        let schema = guarded("its schema", || ParquetMetaDataReader::decode_schema(&bytes))?;
        Ok(Self { bytes, start, schema, groups: outline.groups })
    }

    /// It states the size of each row group and chunk, so it changes if any record is added or removed.
    pub(super) fn hash(&self) -> u64 {
        crc_fast::checksum(crc_fast::CrcAlgorithm::Crc64Nvme, &self.bytes)
    }

    pub(super) fn records(&self) -> u64 {
        self.groups.last().map_or(0, |group| group.records.end)
    }

    /// A row group's chunks, in the order of the leaves.
    pub(super) fn chunks(&self, group: &RowGroup) -> Result<Vec<Chunk>> {
        let (mut chunks, count) = (Vec::new(), self.schema.num_columns());
        let walked = Thrift::of_struct(&mut &self.bytes[group.offset..]).fields(|number, field| match number {
            1 => field.elements(|chunk| Chunk::of(chunk).filter(|_| chunks.len() < count).map(|it| chunks.push(it))),
            _ => field.skip(),
        });
        walked
            .filter(|()| chunks.len() == count)
            .map(|()| chunks)
            .ok_or_else(|| damaged("its footer cannot be decoded"))
    }

    /// Fails unless a chunk can be read.
    pub(super) fn check(&self, chunk: &Chunk) -> Result<()> {
        match chunk {
            Chunk { is_encrypted: true, .. } => Err(encrypted()),
            Chunk { is_elsewhere: true, .. } => {
                Err(Fault::malformed("has its values in other files, as `_metadata` has")
                    .with_remedy("Have `path` match only the files of data, as with *.parquet"))
            }
            _ if chunk.bytes.start < MAGIC.len() as u64 || chunk.bytes.end > self.start => {
                Err(damaged("its footer places the column outside the file"))
            }
            _ => Ok(()),
        }
    }
}

fn encrypted() -> Fault {
    Fault::malformed("is encrypted with Parquet's own encryption, which cannot be read")
        .with_remedy("Have it written without that. To protect it, use PGP and set `decrypt`")
}

fn footer_length(file: &mut SeekableBytes) -> Result<u64> {
    let (size, mut head, mut tail) = (file.size(), Vec::new(), Vec::new());
    read_at(file, size.saturating_sub(TAIL_BYTES), size.min(TAIL_BYTES), &mut tail)?;
    if tail.ends_with(ENCRYPTED_MAGIC) {
        return Err(encrypted());
    }
    let Some(Ok(length)) = tail.strip_suffix(MAGIC).map(TryInto::try_into) else {
        read_at(file, 0, size.min(HEAD_BYTES as u64), &mut head)?;
        return Err(match &head[..head.len().min(MAGIC.len())] {
            [] => Fault::malformed("is empty, and even a Parquet file without records has a footer"),
            MAGIC | ENCRYPTED_MAGIC => Fault::malformed(format!("is cut off: it ends at byte {size}, with no footer"))
                .with_remedy("Wait until it is complete or get it again, and restart"),
            _ => Format::of(&head)
                .filter(|_| head.len() > MAGIC.len())
                .and_then(|format| format.mismatch("parquet"))
                .unwrap_or_else(|| Fault::malformed("is not a Parquet file: it neither begins nor ends with PAR1")),
        });
    };
    match u64::from(u32::from_le_bytes(length)) {
        length if length + TAIL_BYTES + MAGIC.len() as u64 > size => Err(damaged("its footer is longer than the file")),
        length if length > MAX_FOOTER_BYTES => Err(past_limit(
            format!("has a footer larger than the limit of {} MiB", MAX_FOOTER_BYTES >> 20),
            "Write it with larger row groups, or as several files",
        )),
        length => Ok(length),
    }
}

/// What one pass over a footer finds.
#[derive(Default)]
struct Outline {
    records: u64,
    groups: Vec<RowGroup>,
    /// The limit that its schema is past.
    excess: Option<String>,
}

impl Outline {
    fn walk(&mut self, footer: &[u8]) -> Option<()> {
        // Damage that ends it early must not leave a file without records.
        let mut missing = vec![2, 3, 4];
        Thrift::of_struct(&mut &*footer).fields(|number, field| {
            missing.retain(|&required| required != number);
            self.note(number, field, footer)
        })?;
        missing.is_empty().then_some(())
    }

    fn note(&mut self, number: i64, field: Thrift<'_, '_>, footer: &[u8]) -> Option<()> {
        match number {
            2 => self.check_schema(field),
            3 => field.count().map(|records| self.records = records),
            4 => field.elements(|group| {
                let (offset, mut count) = (footer.len() - group.left(), 0);
                group.fields(
                    |number, field| if number == 3 { field.count().map(|it| count = it) } else { field.skip() },
                )?;
                let start = self.groups.last().map_or(0, |group| group.records.end);
                self.groups
                    .extend((count > 0).then_some(RowGroup { records: start..start.checked_add(count)?, offset }));
                // No real row group is described in so few bytes.
                (self.groups.len() <= footer.len() / 16).then_some(())
            }),
            _ => field.skip(),
        }
    }

    /// The schema is a list in which each group is followed by its children. The library recurses over it.
    fn check_schema(&mut self, schema: Thrift<'_, '_>) -> Option<()> {
        let (mut open, mut leaves, start) = (Vec::<u64>::new(), 0, schema.left());
        schema.elements(|element| {
            let (mut children, bytes) = (0, start - element.left());
            element.fields(
                |number, field| if number == 5 { field.count().map(|it| children = it) } else { field.skip() },
            )?;
            open.last_mut().into_iter().for_each(|left| *left -= 1);
            leaves += usize::from(children == 0);
            open.push(children);
            self.excess = match () {
                () if open.len() > MAX_DEPTH + 1 => {
                    Some(format!("has a column nested deeper than the limit of {MAX_DEPTH}"))
                }
                () if leaves > MAX_FIELDS => Some(format!("has more columns than the limit of {MAX_FIELDS}")),
                () if bytes > MAX_SCHEMA_BYTES => {
                    Some(format!("has a schema larger than the limit of {} MiB", MAX_SCHEMA_BYTES >> 20))
                }
                () => None,
            };
            while open.pop_if(|left| *left == 0).is_some() {}
            self.excess.is_none().then_some(())
        })?;
        open.is_empty().then_some(())
    }
}

impl Chunk {
    fn of(description: Thrift<'_, '_>) -> Option<Self> {
        let (mut chunk, mut length, mut data, mut dictionary) = (Self::default(), 0, 0, 0);
        description.fields(|number, field| match number {
            3 => field.fields(|number, field| match number {
                4 => field.count().map(|codec| chunk.codec = codec),
                7 => field.count().map(|it| length = it),
                9 => field.count().map(|it| data = it),
                11 => field.count().map(|it| dictionary = it),
                _ => field.skip(),
            }),
            _ => {
                chunk.is_elsewhere |= number == 1;
                chunk.is_encrypted |= number == 8;
                field.skip()
            }
        })?;
        // Some writers state the offset 0 where there is no dictionary.
        let start = if (1..data).contains(&dictionary) { dictionary } else { data };
        Some(Self { bytes: start..start.checked_add(length)?, ..chunk })
    }
}
