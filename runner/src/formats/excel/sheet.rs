//! Chooses a workbook's sheet, and goes over its rows.

use std::collections::VecDeque;

use tranche_model::{CellRange, Fault, Reason, Result, fold_name};
use tranche_workbook::{Row, Rows, Sheet, Workbook};

use crate::{
    contract::MAX_FIELDS,
    formats::{header::SAMPLE_ROWS, seekable::SeekableBytes},
};

/// The sample of the first rows ends once it has so much text.
const SAMPLE_BYTES: usize = 1 << 20;
const MOST_LISTED_SHEETS: usize = 10;

pub(super) struct OpenSheet {
    file: String,
    pub name: String,
    /// The row that [`Self::advance`] has come to.
    pub row: Row,
    /// Whether the sheet has values, but none in the range.
    pub has_data_elsewhere: bool,
    /// `None` if the workbook has no data.
    rows: Option<Rows>,
    /// The first rows, as far as they have not been passed.
    sample: VecDeque<Row>,
    /// Rows that may yet turn out to be the footer.
    held: VecDeque<Row>,
    footer_rows: u32,
    /// Its memory is used for the next row.
    spare: Row,
}

impl OpenSheet {
    /// Its faults, and all later ones, name the file.
    pub(super) fn new(
        file: &str,
        bytes: SeekableBytes,
        wanted: Option<&str>,
        cells: CellRange,
        footer_rows: u32,
    ) -> Result<Self> {
        let workbook = Workbook::open(Box::new(bytes)).map_err(|fault| fault.at(file))?;
        let index = match wanted {
            Some(wanted) => find(workbook.sheets(), wanted).map(Some),
            None => only_one_with_data(&workbook),
        };
        let index = index.map_err(|fault| fault.at(file))?;
        let mut sheet = Self {
            file: file.to_owned(),
            name: index.map(|index| workbook.sheets()[index].name.clone()).unwrap_or_default(),
            row: Row::default(),
            has_data_elsewhere: false,
            rows: None,
            sample: VecDeque::new(),
            held: VecDeque::new(),
            footer_rows,
            spare: Row::default(),
        };
        sheet.rows =
            index.map(|index| workbook.rows(index, cells)).transpose().map_err(|it| it.at(sheet.place(None)))?;
        let (mut sample, mut bytes) = (VecDeque::new(), 0);
        while sample.len() < SAMPLE_ROWS && bytes < SAMPLE_BYTES && sheet.advance()? {
            if sheet.row.cells().any(|cell| (cell.column - cells.first_column) as usize >= MAX_FIELDS) {
                let fault = Fault::new(Reason::LimitExceeded, format!("has more than {MAX_FIELDS} columns"));
                return Err(fault.with_remedy("Set `range` to those that count").at(sheet.place(Some(&sheet.row))));
            }
            bytes += sheet.row.size();
            sample.push_back(std::mem::take(&mut sheet.row));
        }
        if let Some(index) = index.filter(|_| sample.is_empty() && sheet.held.is_empty()) {
            sheet.has_data_elsewhere = workbook.has_data(index).map_err(|fault| fault.at(file))?;
        }
        sheet.sample = sample;
        Ok(sheet)
    }

    /// The first rows that have a value, until [`Self::advance`] is called.
    pub(super) fn sample(&self) -> impl Iterator<Item = &Row> + Clone {
        self.sample.iter()
    }

    /// Goes to the next row that has a value. Returns false after the last.
    pub(super) fn advance(&mut self) -> Result<bool> {
        if let Some(row) = self.sample.pop_front() {
            self.row = row;
            return Ok(true);
        }
        if !self.has_more()? {
            return Ok(false);
        }
        self.spare = std::mem::replace(&mut self.row, self.held.pop_front().expect("a row is held"));
        Ok(true)
    }

    /// Whether another row comes before the footer.
    pub(super) fn has_more(&mut self) -> Result<bool> {
        let Some(rows) = &mut self.rows else { return Ok(false) };
        let below = |held: &VecDeque<Row>| Some(held.back()?.index - held.front()?.index);
        while self.sample.is_empty() && below(&self.held) < Some(self.footer_rows) {
            match rows.read(&mut self.spare) {
                Ok(true) => self.held.push_back(std::mem::take(&mut self.spare)),
                Ok(false) if !self.held.is_empty() && rows.ends_beside_range() => {
                    let cause = "ends in rows with values only beside `range`, which may or may not be the footer";
                    return Err(Fault::new(Reason::AmbiguousInput, cause).at(self.place(None)).with_remedy(
                        "If they are, remove `linesToSkipAtEnd`. If not, end `range` at the footer's last row",
                    ));
                }
                Ok(false) => return Ok(false),
                Err(fault) => return Err(fault.at(self.place(Some(&self.spare)))),
            }
        }
        Ok(true)
    }

    pub(super) fn progress(&self) -> f64 {
        self.rows.as_ref().map_or(1.0, Rows::progress)
    }

    /// What a message calls the sheet, or a row of it.
    pub(super) fn place(&self, row: Option<&Row>) -> String {
        let row = row.map(|row| format!(" row {}", u64::from(row.index) + 1));
        format!("{} sheet {}{}", self.file, self.name, row.unwrap_or_default())
    }
}

/// Excel itself does not let two names differ only in case.
fn find(sheets: &[Sheet], wanted: &str) -> Result<usize> {
    let alike: Vec<_> =
        (0..sheets.len()).filter(|&index| fold_name(&sheets[index].name) == fold_name(wanted)).collect();
    let exact = sheets.iter().position(|sheet| sheet.name == wanted);
    exact.or(alike.first().copied().filter(|_| alike.len() == 1)).ok_or_else(|| {
        Fault::malformed(format!("has no sheet `{wanted}`, but has {}", listed(sheets.iter())))
            .with_remedy("Set `sheet` to one of them")
    })
}

/// Hidden sheets often hold lists to choose from, so they count only where no other sheet has data.
fn only_one_with_data(workbook: &Workbook) -> Result<Option<usize>> {
    let sheets = workbook.sheets();
    if let [Sheet { is_hidden: false, .. }] = sheets {
        return Ok(Some(0));
    }
    for is_hidden in [false, true] {
        let mut found = Vec::new();
        for index in (0..sheets.len()).filter(|&index| sheets[index].is_hidden == is_hidden) {
            found.extend((found.len() <= MOST_LISTED_SHEETS && workbook.has_data(index)?).then_some(index));
        }
        let cause = match found[..] {
            [] => continue,
            [only] if !is_hidden => return Ok(Some(only)),
            _ if is_hidden => "has data only in hidden sheets",
            _ => "has data in several sheets",
        };
        let message = format!("{cause}: {}", listed(found.iter().map(|&index| &sheets[index])));
        return Err(Fault::new(Reason::AmbiguousInput, message).with_remedy("Set `sheet` to the one to read"));
    }
    Ok(None)
}

fn listed<'a>(mut sheets: impl Iterator<Item = &'a Sheet>) -> String {
    let mut names: Vec<_> = sheets.by_ref().take(MOST_LISTED_SHEETS).map(|sheet| format!("`{}`", sheet.name)).collect();
    names.extend(sheets.next().map(|_| "and more".to_owned()));
    names.join(", ")
}
