//! The rows of a sheet, whatever its file's format.

use std::ops::Range;

use tranche_model::{CellRange, Fault, Reason, Result};

use crate::damaged;

/// The most text that a row may have, which is the limit for a record of any format.
pub(crate) const MAX_ROW_BYTES: usize = 4 << 20;

/// What a cell holds, and so how to take its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Text that is not empty.
    Text,
    /// A decimal number of up to 15 digits. It has leading zeros only where the cell's format shows them.
    Number,
    /// A number that is too long for Excel to have kept all of its digits.
    LongNumber,
    /// `true` or `false`.
    Bool,
    /// `2027-03-04`.
    Date,
    /// `2027-03-04T17:30:00`.
    DateTime,
    /// A time of day or a duration: `17:30:00` or `255:10:10`.
    Time,
    /// A number with a date's format that is no day of the calendar.
    BadDate,
    /// `#N/A` and its like.
    Error,
    /// A formula that no program has calculated.
    NoResult,
    /// A part of merged cells whose value is in their first.
    Merged,
}

/// A cell that is not empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// Counted from 0.
    pub column: u32,
    /// What it holds.
    pub kind: Kind,
    /// Its value.
    pub text: &'a str,
}

impl Cell<'_> {
    /// Whether it shows nothing of its own.
    pub fn is_blank(self) -> bool {
        self.kind == Kind::Merged || self.text.trim().is_empty()
    }
}

/// The cells of a row that are not empty. It is reused, so that nothing is allocated for a row.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// Counted from 0.
    pub index: u32,
    /// Of the merged cells that reach into it and have a value, those that go furthest down.
    pub merged: Option<CellRange>,
    cells: Vec<(u32, Kind, Range<usize>)>,
    text: String,
}

impl Row {
    /// From left to right.
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = Cell<'_>> {
        (0..self.cells.len()).map(|index| self.nth(index))
    }

    /// The cell in a column, unless it is empty.
    pub fn cell(&self, column: u32) -> Option<Cell<'_>> {
        self.cells.binary_search_by_key(&column, |cell| cell.0).ok().map(|index| self.nth(index))
    }

    /// The bytes of its text.
    pub fn size(&self) -> usize {
        self.text.len()
    }

    fn nth(&self, index: usize) -> Cell<'_> {
        let (column, kind, span) = self.cells[index].clone();
        Cell { column, kind, text: &self.text[span] }
    }

    pub(crate) fn begin(&mut self, index: u32) {
        self.cells.clear();
        self.text.clear();
        (self.index, self.merged) = (index, None);
    }

    /// Adds the cell whose text `write` appends, if it appends any.
    pub(crate) fn push(&mut self, column: u32, write: impl FnOnce(&mut String) -> Result<Kind>) -> Result<()> {
        if !CellRange::ALL.has_column(column) || self.cells.last().is_some_and(|last| last.0 >= column) {
            return Err(out_of_order());
        }
        let start = self.text.len();
        let kind = write(&mut self.text)?;
        if self.text.len() > MAX_ROW_BYTES {
            return Err(too_long());
        }
        self.cells.extend((self.text.len() > start).then_some((column, kind, start..self.text.len())));
        Ok(())
    }

    pub(crate) fn push_text(&mut self, column: u32, kind: Kind, text: &str) -> Result<()> {
        self.push(column, |out| {
            out.push_str(text);
            Ok(kind)
        })
    }

    /// Marks all but the first of merged cells. LibreOffice keeps the values that they hide.
    fn cover(&mut self, merged: &[CellRange]) {
        let span = self.text.len()..self.text.len() + "#MERGED".len();
        self.text.push_str("#MERGED");
        let mut covered = Vec::new();
        for range in merged {
            let first = range.first_column + u32::from(range.first_row == self.index);
            covered.extend((first..=range.last_column).map(|column| (column, Kind::Merged, span.clone())));
        }
        self.cells.splice(..0, covered);
        self.cells.sort_by_key(|cell| cell.0);
        self.cells.dedup_by_key(|cell| cell.0);
    }
}

pub(crate) fn too_long() -> Fault {
    Fault::new(Reason::LimitExceeded, format!("has a row that is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20))
}

pub(crate) fn out_of_order() -> Fault {
    Fault::malformed("cannot be read: its cells are not stored in the order of their rows and columns")
        .with_remedy("Open it in Excel, and save it again as .xlsx")
}

/// A sheet as it is stored.
pub(crate) trait Cells: Send {
    /// Reads the next row, which may be empty. Returns false after the last.
    fn read(&mut self, row: &mut Row) -> Result<bool>;

    fn progress(&self) -> f64;
}

/// The rows of a sheet that have a value within a range.
pub struct Rows {
    /// `None` after the last row.
    cells: Option<Box<dyn Cells>>,
    range: CellRange,
    last_index: Option<u32>,
    /// See [`Self::ends_beside_range`].
    ends_beside_range: bool,
    /// The merged cells that are still to come, the nearest last.
    merged_below: Vec<CellRange>,
    /// Those that have begun, and have a value.
    merged_here: Vec<CellRange>,
}

impl Rows {
    pub(crate) fn new(cells: Box<dyn Cells>, mut merged: Vec<CellRange>, range: CellRange) -> Self {
        merged.sort_unstable_by_key(|merged| std::cmp::Reverse((merged.first_row, merged.first_column)));
        Self {
            cells: Some(cells),
            range,
            last_index: None,
            ends_beside_range: false,
            merged_below: merged,
            merged_here: Vec::new(),
        }
    }

    /// Reads the next row. Returns false after the last.
    pub fn read(&mut self, row: &mut Row) -> Result<bool> {
        while let Some(cells) = &mut self.cells {
            if !cells.read(row)? || row.index > self.range.last_row {
                self.cells = None;
                break;
            }
            if self.last_index.replace(row.index) >= Some(row.index) {
                return Err(out_of_order());
            }
            self.merge(row)?;
            self.ends_beside_range |= !row.cells().all(Cell::is_blank);
            row.cells.retain(|cell| self.range.has_column(cell.0));
            if row.index >= self.range.first_row && !row.cells().all(Cell::is_blank) {
                self.ends_beside_range = false;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a row after the last that was returned has a value, but only outside the range's columns.
    pub fn ends_beside_range(&self) -> bool {
        self.ends_beside_range
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f64 {
        self.cells.as_ref().map_or(1.0, |cells| cells.progress())
    }

    fn merge(&mut self, row: &mut Row) -> Result<()> {
        self.merged_here.retain(|merged| merged.last_row >= row.index);
        while let Some(merged) = self.merged_below.pop_if(|merged| merged.first_row <= row.index) {
            let is_in_range =
                merged.first_column <= self.range.last_column && merged.last_column >= self.range.first_column;
            if is_in_range && merged.first_row == row.index && row.cell(merged.first_column).is_some() {
                self.merged_here.push(merged);
            }
        }
        if self.merged_here.is_empty() {
            return Ok(());
        }
        // Merged cells never overlap, so they are no wider than the sheet.
        let widths = self.merged_here.iter().map(|merged| u64::from(merged.last_column - merged.first_column) + 1);
        if widths.sum::<u64>() > u64::from(CellRange::ALL.last_column) + 1 {
            return Err(damaged());
        }
        row.merged = self.merged_here.iter().copied().max_by_key(|merged| merged.last_row);
        row.cover(&self.merged_here);
        Ok(())
    }
}
