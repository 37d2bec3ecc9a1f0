//! The bytes that encoders make for writers.

use std::ops::Range;

use tranche_model::Result;

/// Rows that an [`Encoder`](super::Encoder) has made, in the order of the input.
#[derive(Clone, Debug, Default)]
pub struct Encoded {
    bytes: Vec<u8>,
    rows: Vec<EncodedRow>,
    keys: Vec<String>,
}

#[derive(Clone, Copy, Debug)]
struct EncodedRow {
    record: u32,
    end: u32,
    layout: u32,
}

impl Encoded {
    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The bytes of these consecutive rows.
    #[inline]
    pub fn bytes(&self, rows: Range<usize>) -> &[u8] {
        &self.bytes[self.start_of(rows.start)..self.start_of(rows.end)]
    }

    /// A row's idempotency key, for an [`ExternalWriter`](super::ExternalWriter). It is the same whenever the row
    /// is written again, and no other row of any job has it.
    pub fn key(&self, row: usize) -> &str {
        &self.keys[row]
    }

    /// Each stretch of rows for which the encoder returned the same number, with that number.
    pub fn runs(&self) -> impl Iterator<Item = (u32, Range<usize>)> + Send {
        let mut end = 0;
        self.rows.chunk_by(|a, b| a.layout == b.layout).map(move |run| {
            end += run.len();
            (run[0].layout, end - run.len()..end)
        })
    }

    #[inline]
    fn start_of(&self, row: usize) -> usize {
        row.checked_sub(1).map_or(0, |before| self.rows[before].end as usize)
    }

    /// The index in its chunk of the record that a row was made from.
    #[inline]
    pub(crate) fn record_of(&self, row: usize) -> usize {
        self.rows[row].record as usize
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len() + self.rows.len() * size_of::<EncodedRow>()
    }

    #[inline]
    pub(crate) fn push(&mut self, record: usize, encode: impl FnOnce(&mut Vec<u8>) -> Result<u32>) -> Result<()> {
        let layout = encode(&mut self.bytes)?;
        self.rows.push(EncodedRow { record: record as u32, end: self.bytes.len() as u32, layout });
        Ok(())
    }

    /// Appends one row of `from`, with its key.
    pub(crate) fn push_with_key(&mut self, from: &Self, row: usize, key: String) {
        self.bytes.extend_from_slice(from.bytes(row..row + 1));
        self.rows.push(EncodedRow { end: self.bytes.len() as u32, ..from.rows[row] });
        self.keys.push(key);
    }

    pub(crate) fn has_row_of(&self, record: usize) -> bool {
        !self.rows_of(record..record + 1).is_empty()
    }

    /// How many rows of the same record come before this one.
    pub(crate) fn place_in_record(&self, row: usize) -> usize {
        row - self.rows_of(0..self.record_of(row)).end
    }

    /// Drops the rows of this record and all later ones, and any half-made row.
    pub(crate) fn truncate_at(&mut self, record: usize) {
        self.rows.truncate(self.rows_of(0..record).end);
        self.bytes.truncate(self.start_of(self.rows.len()));
    }

    /// Appends the rows that `from` has for those of these records that `keep` accepts.
    pub(crate) fn extend(&mut self, from: &Self, records: Range<usize>, keep: impl Fn(usize) -> bool) {
        for row in from.rows_of(records).filter(|&row| keep(from.record_of(row))) {
            self.bytes.extend_from_slice(from.bytes(row..row + 1));
            self.rows.push(EncodedRow { end: self.bytes.len() as u32, ..from.rows[row] });
        }
    }

    fn rows_of(&self, records: Range<usize>) -> Range<usize> {
        let first = |record| self.rows.partition_point(|row| (row.record as usize) < record);
        first(records.start)..first(records.end)
    }
}
