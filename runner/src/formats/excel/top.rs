//! Finds the titles and the header among a sheet's first rows, as they would be found in its CSV.

use serde::{Deserialize, Serialize};
use tranche_crds::Excel;
use tranche_model::{Fault, Result, column_name};
use tranche_workbook::{Kind, Row};

use super::sheet::OpenSheet;
use crate::formats::{
    delimited::has_decimal_commas,
    header::{self, KnownNames},
};

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Top {
    /// How many rows with a value are not records. The last of them is the header.
    pub rows: usize,
    /// Whether numbers that are stored as text show a decimal comma.
    pub has_decimal_commas: bool,
}

/// The names of neighbouring columns. There are none if the fields are the columns.
pub(super) struct Names {
    pub first_column: u32,
    pub names: Vec<String>,
}

impl Top {
    pub(super) fn find(sheet: &OpenSheet, has_header: bool, known: &KnownNames) -> Self {
        let first_column = sheet.sample().flat_map(Row::cells).map(|cell| cell.column).min().unwrap_or(0);
        let texts = |row, kinds: fn(Kind) -> bool| texts(sheet, row, first_column, kinds);
        let mut rows = 0;
        if has_header {
            let indexes: Vec<_> = sheet.sample().map(|row| row.index).collect();
            let gaps: Vec<_> = (1..indexes.len()).filter(|&at| indexes[at] > indexes[at - 1] + 1).collect();
            let sample: Vec<_> = sheet.sample().map(|row| texts(row, |_| true)).collect();
            rows = header::find(&sample, &gaps, &|name| known.has(name)).0 + 1;
        }
        let records: Vec<_> = sheet.sample().skip(rows).map(|row| texts(row, |kind| kind == Kind::Text)).collect();
        Self { rows, has_decimal_commas: has_decimal_commas(&records) }
    }

    pub(super) fn header(self, sheet: &OpenSheet) -> Option<&Row> {
        sheet.sample().nth(self.rows.checked_sub(1)?)
    }

    /// `None` if the sheet should have a header, and is empty.
    pub(super) fn names(self, sheet: &OpenSheet, settings: &Excel, mut first_column: u32) -> Result<Option<Names>> {
        if !settings.has_header() {
            if let (None, Some(first)) = (settings.header, sheet.sample().next()) {
                header::refuse_as_record(&texts(sheet, first, first_column, |_| true), &settings.names)?;
            }
            return Ok(Some(Names { first_column, names: settings.names.clone() }));
        }
        let Some(row) = self.header(sheet) else { return Ok(None) };
        // Which columns a merged name stands for, and whether the next row is a part of the header, would be a guess.
        if let Some(merged) = row.merged.filter(|merged| settings.names.is_empty() || merged.last_row > row.index) {
            let below = format!("{}{}", column_name(first_column), u64::from(merged.last_row) + 2);
            return Err(Fault::malformed(format!("the header has the merged cells {merged}")).with_remedy(format!(
                "Name the columns in `names`, and set `range` to the first cell below the header, such as {below}. \
                If this row is a title, set `linesToSkip`"
            )));
        }
        // `names` need none for the empty columns that a table may have to its left.
        let mut columns = row.cells().map(|cell| cell.column);
        if let (Some(first), last) = (columns.next(), columns.next_back())
            && let Some(start) = (last.unwrap_or(first) + 1).checked_sub(settings.names.len() as u32)
            && (first_column..=first).contains(&start)
        {
            first_column = start;
        }
        let found = texts(sheet, row, first_column, |_| true);
        Ok(Some(Names { first_column, names: header::renamed(found, &settings.names)? }))
    }
}

/// The cells of some kinds as trimmed text, as far as the widest of the first rows reaches.
fn texts(sheet: &OpenSheet, row: &Row, first_column: u32, kinds: fn(Kind) -> bool) -> Vec<String> {
    let last_column = sheet.sample().filter_map(|row| row.cells().next_back()).map(|cell| cell.column).max();
    let text = |column| match row.cell(column).filter(|cell| kinds(cell.kind) && cell.kind != Kind::Merged) {
        // What has a letter is taken for a word.
        Some(cell) if cell.kind == Kind::DateTime => cell.text.replace('T', " "),
        cell => cell.map_or("", |cell| cell.text.trim()).to_owned(),
    };
    (first_column..=last_column.unwrap_or(0)).map(text).collect()
}
