//! The texts that a workbook stores once, and that its cells refer to by number.

use tranche_model::Result;

use crate::{damaged, past_limit};

/// The limit on their size, both as they are stored and in memory.
const MAX_BYTES: u64 = 128 << 20;

#[derive(Default)]
pub(crate) struct SharedStrings {
    /// All of them, one after another.
    pub text: String,
    ends: Vec<u32>,
}

impl SharedStrings {
    pub(crate) fn check_size(bytes: u64) -> Result<()> {
        match bytes > MAX_BYTES {
            true => Err(past_limit(format!("has more than {} MiB of shared strings", MAX_BYTES >> 20))),
            false => Ok(()),
        }
    }

    /// Makes one string of what has been added to the text.
    pub(crate) fn end_string(&mut self) -> Result<()> {
        self.ends.push(self.text.len() as u32);
        Self::check_size((self.text.len() + size_of_val(&self.ends[..])) as u64)
    }

    pub(crate) fn get(&self, index: usize) -> Result<&str> {
        let end = *self.ends.get(index).ok_or_else(damaged)?;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        Ok(&self.text[start as usize..end as usize])
    }
}
