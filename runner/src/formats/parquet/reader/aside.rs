//! Keeps a leaf's decoded values in a temporary file. A file with many columns would otherwise have a page and a
//! dictionary of each in memory at once.

use std::io::{BufRead, BufReader, Read};

use parquet::basic::Type;
use tranche_model::{Result, pack_bytes, pack_with, unpack_array, unpack_bytes};

use super::{guard::too_large, leaf::Leaf, scalar::Stored};
use crate::{
    background,
    contract::MAX_RECORD_BYTES,
    storage::{Part, Scratch, unreadable},
};

/// Values are read back in blocks of about this size, or in a list of one record.
const BLOCK_BYTES: usize = 8 << 10;
const WRITTEN_BYTES: usize = 1 << 20;

pub(super) struct Aside {
    blocks: BufReader<Part>,
    physical: Type,
    is_repeated: bool,
    /// The present block's levels and values, and where its next value is.
    block: Vec<u8>,
    at: usize,
}

impl Aside {
    /// Takes all that is left of a leaf.
    pub(super) fn of(leaf: &mut Leaf, scratch: &Scratch) -> Result<Self> {
        let (is_repeated, start) = (leaf.column.max_rep_level() > 0, scratch.reserve(0)?);
        let (mut levels, mut values, mut blocks) = (Vec::<u8>::new(), Vec::new(), Vec::new());
        let mut has_more = leaf.has_more()?;
        while has_more {
            levels.extend([leaf.definition()?, leaf.repetition()].map(i16::to_le_bytes).as_flattened());
            leaf.next()?.into_iter().for_each(|stored| pack(stored, &mut values));
            if values.len() > 2 * MAX_RECORD_BYTES {
                return Err(too_large());
            }
            has_more = leaf.has_more()?;
            let is_full = if is_repeated { leaf.repetition() == 0 } else { levels.len() + values.len() >= BLOCK_BYTES };
            if is_full || !has_more {
                pack_with(&mut blocks, |block| {
                    pack_bytes(&levels, block);
                    block.append(&mut values);
                });
                levels.clear();
            }
            if blocks.len() >= WRITTEN_BYTES || !has_more {
                background::check_cancelled()?;
                scratch.append(&mut &blocks[..])?;
                blocks.clear();
            }
        }
        let blocks = BufReader::with_capacity(BLOCK_BYTES, scratch.part(start..scratch.reserve(0)?));
        Ok(Self { blocks, physical: leaf.column.physical_type(), is_repeated, block: Vec::new(), at: 0 })
    }

    /// Moves to the next block, appends its levels, and returns how many there are.
    pub(super) fn decode(&mut self, definitions: &mut Vec<i16>, repetitions: &mut Vec<i16>) -> Result<usize> {
        if self.blocks.fill_buf().map_err(unreadable)?.is_empty() {
            return Ok(0);
        }
        let mut length = [0; size_of::<u32>()];
        self.blocks.read_exact(&mut length).map_err(unreadable)?;
        self.block.resize(u32::from_le_bytes(length) as usize, 0);
        self.block.shrink_to(2 * BLOCK_BYTES);
        self.blocks.read_exact(&mut self.block).map_err(unreadable)?;
        let mut rest = &self.block[..];
        let (levels, _) = unpack_bytes(&mut rest).expect(IS_OWN).as_chunks::<4>();
        definitions.extend(levels.iter().map(|level| i16::from_le_bytes([level[0], level[1]])));
        if self.is_repeated {
            repetitions.extend(levels.iter().map(|level| i16::from_le_bytes([level[2], level[3]])));
        }
        self.at = self.block.len() - rest.len();
        Ok(levels.len())
    }

    #[inline]
    pub(super) fn next(&mut self) -> Stored<'_> {
        let mut rest = &self.block[self.at..];
        let stored = unpack(self.physical, &mut rest).expect(IS_OWN);
        self.at = self.block.len() - rest.len();
        stored
    }
}

const IS_OWN: &str = "this process has written the block";

fn pack(stored: Stored<'_>, out: &mut Vec<u8>) {
    match stored {
        Stored::Bool(holds) => out.push(holds.into()),
        Stored::Int32(number) => out.extend(number.to_le_bytes()),
        Stored::Int64(number) => out.extend(number.to_le_bytes()),
        Stored::Int96(words) => out.extend(words.map(u32::to_le_bytes).as_flattened()),
        Stored::Float(number) => out.extend(number.to_le_bytes()),
        Stored::Double(number) => out.extend(number.to_le_bytes()),
        Stored::Bytes(bytes) => pack_bytes(bytes, out),
    }
}

#[inline]
fn unpack<'a>(physical: Type, from: &mut &'a [u8]) -> Option<Stored<'a>> {
    let word = |from: &mut &[u8]| unpack_array(from).map(u32::from_le_bytes);
    Some(match physical {
        Type::BOOLEAN => Stored::Bool(*from.split_off_first()? != 0),
        Type::INT32 => Stored::Int32(i32::from_le_bytes(unpack_array(from)?)),
        Type::INT64 => Stored::Int64(i64::from_le_bytes(unpack_array(from)?)),
        Type::INT96 => Stored::Int96([word(from)?, word(from)?, word(from)?]),
        Type::FLOAT => Stored::Float(f32::from_le_bytes(unpack_array(from)?)),
        Type::DOUBLE => Stored::Double(f64::from_le_bytes(unpack_array(from)?)),
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => Stored::Bytes(unpack_bytes(from)?),
    })
}
