//! The part that holds one sheet's cells.

use std::{
    io::{Cursor, Read},
    sync::Arc,
};

use memchr::{memmem, memrchr};
use tranche_model::{CellRange, Result, cell_position};

use super::{
    Shared,
    package::Part,
    xml::{Tag, Xml},
};
use crate::{Kind, MAX_MERGED, Row, damaged, number::Format, push_within, row::Cells, unreadable};

pub(super) struct SheetCells {
    xml: Xml,
    size: u64,
    shared: Arc<Shared>,
    /// The index of a row that does not state its own.
    next_row: u32,
    value: String,
}

/// What a cell's attribute `t` says of its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stored {
    Number,
    SharedString,
    InlineString,
    FormulaString,
    Bool,
    Error,
    IsoDate,
}

impl SheetCells {
    pub(super) fn new(part: Part, shared: Arc<Shared>) -> Result<Self> {
        let (size, mut xml) = (part.size, Xml::new(part));
        while xml.next()?.ok_or_else(damaged)?.name() != "sheetData" {}
        Ok(Self { xml, size, shared, next_row: 0, value: String::new() })
    }

    fn read_cell(&mut self, row: &mut Row, column: u32, stored: Stored, style: usize) -> Result<()> {
        let (mut has_formula, mut is_text) = (false, false);
        self.value.clear();
        while let Some(tag) = self.xml.child()? {
            match tag.name() {
                // A value beside an inline string is a copy of it.
                "is" => {
                    is_text = true;
                    self.value.clear();
                    self.xml.rich_text(&mut self.value)?;
                }
                "v" if !is_text => {
                    is_text = stored == Stored::FormulaString;
                    self.value.clear();
                    if is_text { self.xml.escaped_text(&mut self.value)? } else { self.xml.text(&mut self.value)? }
                }
                name => {
                    has_formula |= name == "f";
                    self.xml.skip()?;
                }
            }
        }
        let (Shared { strings, styles, is_uncalculated }, value) = (&*self.shared, self.value.trim_ascii());
        match stored {
            _ if is_text => row.push_text(column, Kind::Text, &self.value),
            _ if has_formula && (value.is_empty() || *is_uncalculated && value == "0") => {
                row.push_text(column, Kind::NoResult, "#NO-RESULT")
            }
            _ if value.is_empty() => Ok(()),
            Stored::SharedString => {
                row.push_text(column, Kind::Text, strings.get(value.parse().map_err(|_| damaged())?)?)
            }
            Stored::Number if let Ok(number) = value.parse() => {
                row.push(column, |out| Ok(styles.write(number, style, out)))
            }
            Stored::Bool if matches!(value, "1" | "true") => row.push_text(column, Kind::Bool, "true"),
            Stored::Bool if matches!(value, "0" | "false") => row.push_text(column, Kind::Bool, "false"),
            Stored::Error => {
                let is_usual = value.starts_with('#') && value.len() <= 20 && !value.contains([',', '"', ':']);
                row.push_text(column, Kind::Error, if is_usual { value } else { "#VALUE!" })
            }
            Stored::IsoDate if let Some((kind, text)) = iso_date(value, styles.format(style)) => {
                row.push_text(column, kind, text)
            }
            _ => row.push_text(column, Kind::Text, &self.value),
        }
    }
}

impl Cells for SheetCells {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some(tag) = self.xml.child()? else { return Ok(false) };
        let mut index = self.next_row;
        tag.for_each_attribute(|name, value| {
            if name == "r" {
                index = cell_position(value)?.1?;
            }
            Some(())
        })?;
        if tag.name() != "row" {
            return Err(damaged());
        }
        row.begin(index);
        self.next_row = index.saturating_add(1);
        let mut column = 0;
        while let Some(tag) = self.xml.child()? {
            if tag.name() == "c" {
                let (stored, style) = cell_attributes(&tag, &mut column)?;
                self.read_cell(row, column, stored, style)?;
                column = column.saturating_add(1);
            } else {
                self.xml.skip()?;
            }
        }
        Ok(true)
    }

    fn progress(&self) -> f64 {
        self.xml.position() as f64 / self.size.max(1) as f64
    }
}

/// Returns a cell's type and style, and sets its column if it states one.
fn cell_attributes(tag: &Tag<'_>, column: &mut u32) -> Result<(Stored, usize)> {
    let (mut stored, mut style) = (Stored::Number, 0);
    tag.for_each_attribute(|name, value| {
        match (name, value) {
            ("r", _) => *column = cell_position(value)?.0?,
            ("s" | "t", "") | ("t", "n") => {}
            ("s", _) => style = value.parse().ok()?,
            ("t", "s") => stored = Stored::SharedString,
            ("t", "inlineStr") => stored = Stored::InlineString,
            ("t", "str") => stored = Stored::FormulaString,
            ("t", "b") => stored = Stored::Bool,
            ("t", "e") => stored = Stored::Error,
            ("t", "d") => stored = Stored::IsoDate,
            ("t", _) => return None,
            _ => {}
        }
        Some(())
    })?;
    Ok((stored, style))
}

/// Strict workbooks have their dates as text.
fn iso_date(text: &str, format: Format) -> Option<(Kind, &str)> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b"-:.T".contains(&byte));
    Some(match text.split_once('T') {
        _ if !is_plain => return None,
        Some((day, time)) if format == Format::Date && time.trim_matches(['0', ':', '.']).is_empty() => {
            (Kind::Date, day)
        }
        Some(_) => (Kind::DateTime, text),
        None if text.contains(':') => (Kind::Time, text),
        None => (Kind::Date, text),
    })
}

/// Reads a sheet to its checksum. A search finds the merged cells much sooner than parsing the rows above them would.
pub(super) fn merged_cells(mut part: Part) -> Result<Vec<CellRange>> {
    const BLOCK_BYTES: u64 = 256 << 10;
    const OVERLAP_BYTES: usize = 512;
    let (finder, mut window, mut merged) = (memmem::Finder::new("mergeCell"), Vec::new(), Vec::new());
    let found = loop {
        window.drain(..window.len().saturating_sub(OVERLAP_BYTES));
        if part.by_ref().take(BLOCK_BYTES).read_to_end(&mut window).map_err(unreadable)? == 0 {
            return Ok(merged);
        }
        if let Some(found) = finder.find(&window) {
            break found;
        }
    };
    window.drain(..memrchr(b'<', &window[..found]).unwrap_or(found));
    let mut xml = Xml::new(Cursor::new(window).chain(part));
    while let Some(tag) = xml.next()? {
        if tag.name() == "mergeCell"
            && let cells = tag.attribute("ref")?
            && let Some(range) = CellRange::parse(&cells)
                .filter(|it| cells.contains(':') && (it.first_row, it.first_column) != (it.last_row, it.last_column))
        {
            push_within(&mut merged, range, MAX_MERGED, "ranges of merged cells")?;
        }
    }
    Ok(merged)
}
