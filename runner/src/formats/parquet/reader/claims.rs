//! Checks the counts inside a page. A few bytes can stand for billions of values, for which the library would allocate.

use parquet::{basic::Encoding, column::page::Page, schema::types::ColumnDescriptor};
use tranche_model::Result;

use super::{
    guard::{damaged, past_limit},
    thrift::varint,
};

/// For all lists of one column in one record.
const MAX_ENTRIES: u64 = 1_000_000;
/// For a page whose lengths are all decoded at once.
const MAX_LENGTHS: u64 = 1 << 24;

/// `record_levels` is how many levels the last record so far has, which may go on in this page.
pub(super) fn check(page: &Page, column: &ColumnDescriptor, record_levels: &mut u64) -> Result<()> {
    let malformed = || damaged("a page cannot be decoded");
    let count = u64::from(page.num_values());
    let (repetitions, mut values) = parts(page, column).ok_or_else(malformed)?;
    if column.max_rep_level() > 0 {
        let width = i16::BITS - column.max_rep_level().leading_zeros();
        if longest_record(repetitions, width as usize, count, record_levels).ok_or_else(malformed)? > MAX_ENTRIES {
            let cause = format!("has a record with more entries in a list than the limit of {MAX_ENTRIES}");
            return Err(past_limit(cause, "Leave the column out of `fields`"));
        }
    }
    let streams = match page.encoding() {
        _ if values.is_empty() => 0,
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => 0,
    };
    if streams > 0 && count > MAX_LENGTHS {
        let cause = format!("has a page of more strings than the limit of {MAX_LENGTHS}");
        return Err(past_limit(cause, "Write the file with smaller pages"));
    }
    (0..streams).try_for_each(|_| pass_deltas(&mut values, count)).ok_or_else(malformed)
}

/// The levels of repetition, and the values.
fn parts<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<(&'a [u8], &'a [u8])> {
    let mut rest = &page.buffer()[..];
    let repetitions = match *page {
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
            let repetitions = rest.split_off(..rep_levels_byte_len as usize)?;
            rest.split_off(..def_levels_byte_len as usize)?;
            repetitions
        }
        Page::DataPage { rep_level_encoding, def_level_encoding, num_values, .. } => {
            let mut levels = |most: i16, encoding| match encoding {
                _ if most == 0 => Some(&[][..]),
                Encoding::RLE => tranche_model::unpack_bytes(&mut rest),
                // These are only packed, as in the oldest files. There can be no more of them than of bits.
                _ => {
                    let bits = num_values as usize * (i16::BITS - most.leading_zeros()) as usize;
                    rest.split_off(..bits.div_ceil(8)).map(|_| &[][..])
                }
            };
            let repetitions = levels(column.max_rep_level(), rep_level_encoding)?;
            levels(column.max_def_level(), def_level_encoding)?;
            repetitions
        }
        Page::DictionaryPage { .. } => return None,
    };
    Some((repetitions, rest))
}

/// Goes through runs of one level and of packed levels. A record starts at each level 0.
fn longest_record(mut runs: &[u8], width: usize, mut count: u64, present: &mut u64) -> Option<u64> {
    let mut longest = 0;
    let mut note = |is_start: bool, times: u64| {
        *present = if is_start { 1 } else { *present + times };
        longest = longest.max(*present);
    };
    while count > 0 && !runs.is_empty() {
        let head = varint(&mut runs)?;
        if head & 1 == 0 {
            let (times, level) = (count.min(head >> 1), runs.split_off(..width.div_ceil(8))?);
            note(times > 0 && level.iter().all(|&byte| byte == 0), times);
            count -= times;
        } else {
            let packed = runs.split_off(..runs.len().min(((head >> 1) as usize).saturating_mul(width)))?;
            let times = count.min((packed.len() * 8 / width) as u64);
            for first in (0..times as usize).map(|index| index * width) {
                note((first..first + width).all(|bit| packed[bit / 8] >> (bit % 8) & 1 == 0), 1);
            }
            count -= times;
        }
    }
    Some(longest)
}

/// Moves past numbers in the delta encoding, unless there are more than `most`.
fn pass_deltas(bytes: &mut &[u8], most: u64) -> Option<()> {
    let (block, parts, count, _first) = (varint(bytes)?, varint(bytes)?, varint(bytes)?, varint(bytes)?);
    let each = block.checked_div(parts).filter(|&each| each > 0 && count <= most)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let _least = varint(bytes)?;
        for &width in bytes.split_off(..parts as usize)? {
            if left > 0 {
                bytes.split_off(..bytes.len().min((each.checked_mul(width.into())? / 8) as usize))?;
                left = left.saturating_sub(each);
            }
        }
    }
    Some(())
}
