//! Streams the rows of Excel workbooks: it reads `.xlsx` and `.xls`, and writes `.xlsx`.
//!
//! Only a workbook's shared strings are held in memory, and nothing is put in a temporary file. General libraries hold
//! all of an `.xls` or any length of XML in memory, stop before a sheet's checksum, and spool plain text to the disk.

mod line;
mod number;
mod row;
mod strings;
mod write;
mod xls;
mod xlsx;

use std::io::{self, Read, Seek};

use tranche_model::{CellRange, Fault, Reason, Result};

pub use self::{
    line::write_line,
    row::{Cell, Kind, Row, Rows},
    write::{MAX_ROWS, SheetWriter, Written, check_rows},
};

/// A workbook's bytes. An error of theirs may hold a [`Fault`], which is then passed on.
pub trait Bytes: Read + Seek + Send + Sync {
    /// Another reader of the same bytes.
    fn another(&self) -> Box<dyn Bytes>;
}

impl<T: Read + Seek + Send + Sync + Clone + 'static> Bytes for T {
    fn another(&self) -> Box<dyn Bytes> {
        Box::new(self.clone())
    }
}

/// A sheet that can have cells, which one that is only a chart cannot.
#[derive(Clone, Debug)]
pub struct Sheet {
    /// What its tab says.
    pub name: String,
    /// Whether Excel shows no tab for it.
    pub is_hidden: bool,
}

/// An open workbook. Its faults do not name the file.
pub struct Workbook {
    sheets: Vec<Sheet>,
    container: Box<dyn Container>,
}

/// One of the two file formats. Sheets go by their index.
trait Container: Send {
    fn cells(&self, sheet: usize) -> Result<Box<dyn row::Cells>>;

    /// Checks all of a sheet, and returns its merged cells, which are stored after its rows.
    fn check(&self, sheet: usize) -> Result<Vec<CellRange>>;
}

impl Workbook {
    /// Tells the format by the first bytes.
    pub fn open(mut bytes: Box<dyn Bytes>) -> Result<Self> {
        let mut head = Vec::new();
        bytes.by_ref().take(8).read_to_end(&mut head).map_err(unreadable)?;
        match head[..] {
            [b'P', b'K', ..] => xlsx::open(bytes),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => xls::open(bytes),
            [0x09, 0 | 2 | 4 | 8, _, 0, ..] => Err(xls::too_old()),
            [] => Err(damaged()),
            _ => Err(not_a_workbook()),
        }
    }

    /// Its sheets, in the order of their tabs.
    pub fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    /// Whether some cell of a sheet has a value. It reads only as far as that.
    pub fn has_data(&self, sheet: usize) -> Result<bool> {
        Rows::new(self.container.cells(sheet)?, Vec::new(), CellRange::ALL).read(&mut Row::default())
    }

    /// The rows that have a value within a range. All of the sheet has passed its checks before the first is given.
    pub fn rows(&self, sheet: usize, range: CellRange) -> Result<Rows> {
        let merged = self.container.check(sheet)?;
        Ok(Rows::new(self.container.cells(sheet)?, merged, range))
    }
}

fn damaged() -> Fault {
    Fault::malformed("cannot be read: the workbook is cut off, altered or damaged")
        .with_remedy("Get the whole file again, in binary mode, and restart")
}

/// A library's own words are left out, since they may quote the content.
fn unreadable(error: io::Error) -> Fault {
    error.downcast().unwrap_or_else(|_| damaged())
}

fn not_a_workbook() -> Fault {
    Fault::malformed("is not an Excel workbook")
        .with_remedy("Have it saved as .xlsx. To leave it out, narrow `path` or `entries`")
}

fn unsupported(what: &str) -> Fault {
    Fault::malformed(format!("is {what}, which is not supported")).with_remedy("Have it saved as .xlsx")
}

fn past_limit(cause: String) -> Fault {
    Fault::new(Reason::LimitExceeded, cause).with_remedy("Have it saved as CSV, or as several workbooks")
}

/// Adds to a list that a workbook could make as long as it likes.
fn push_within<T>(list: &mut Vec<T>, element: T, most: usize, what: &str) -> Result<()> {
    if list.len() == most {
        return Err(past_limit(format!("has more than {most} {what}")));
    }
    list.push(element);
    Ok(())
}

const MAX_SHEETS: usize = 10_000;
const MAX_MERGED: usize = 500_000;
