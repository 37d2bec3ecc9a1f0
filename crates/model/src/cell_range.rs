//! Places in a spreadsheet, as Excel writes them.

use std::fmt;

/// A rectangle of cells. Rows and columns count from 0, and both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub struct CellRange {
    pub first_row: u32,
    pub last_row: u32,
    pub first_column: u32,
    pub last_column: u32,
}

impl CellRange {
    /// Every cell of a sheet.
    pub const ALL: Self = Self { first_row: 0, last_row: u32::MAX, first_column: 0, last_column: 16_383 };

    /// Reads `B3:F100`. What is left out is open, as in `B3:F`, `B:F`, `3:100` and `B3`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.replace('$', "");
        let (first, last) = text.split_once(':').unwrap_or((&text, ""));
        let ((first_column, first_row), (last_column, last_row)) = (cell_position(first)?, cell_position(last)?);
        let range = Self {
            first_row: first_row.unwrap_or(0),
            last_row: last_row.unwrap_or(Self::ALL.last_row),
            first_column: first_column.unwrap_or(0),
            last_column: last_column.unwrap_or(Self::ALL.last_column),
        };
        let is_in_order = range.first_row <= range.last_row && range.first_column <= range.last_column;
        (!first.is_empty() && is_in_order).then_some(range)
    }

    /// Whether some of its cells are in this column.
    pub fn has_column(&self, column: u32) -> bool {
        (self.first_column..=self.last_column).contains(&column)
    }
}

impl fmt::Display for CellRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, last] = [self.first_column, self.last_column].map(column_name);
        write!(f, "{first}{}:{last}{}", u64::from(self.first_row) + 1, u64::from(self.last_row) + 1)
    }
}

/// The column and the row of a reference such as `B3`, either of which may be left out.
pub fn cell_position(text: &str) -> Option<(Option<u32>, Option<u32>)> {
    let letters = text.bytes().take_while(u8::is_ascii_alphabetic).take(3).count();
    let (column, row) = text.split_at(letters);
    let column = column.bytes().fold(0, |number, letter| number * 26 + u32::from(letter & 31)).checked_sub(1);
    let row = if row.is_empty() { None } else { Some(row.parse::<u32>().ok()?.checked_sub(1)?) };
    column.is_none_or(|column| CellRange::ALL.has_column(column)).then_some((column, row))
}

/// The letters of a column that is counted from 0.
pub fn column_name(column: u32) -> String {
    let mut name = (column / 26).checked_sub(1).map(column_name).unwrap_or_default();
    name.push(char::from(b'A' + (column % 26) as u8));
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_may_be_open() {
        let shown = |text| CellRange::parse(text).map(|range| range.to_string());
        for (text, range) in [
            ("$b$3:AA100", "B3:AA100"),
            ("3:100", "A3:XFD100"),
            ("Z:ZZ", "Z1:ZZ4294967296"),
            ("AAA3", "AAA3:XFD4294967296"),
        ] {
            assert_eq!(shown(text).as_deref(), Some(range));
        }
        for text in ["", ":B", "A0", "B1:A2", "A2:B1", "XFE1", "Sheet1!A1", "A1:B2:C3", "Trades"] {
            assert_eq!(shown(text), None, "{text}");
        }
    }
}
