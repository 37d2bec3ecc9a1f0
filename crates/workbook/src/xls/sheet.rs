//! The records of one sheet.

use std::sync::Arc;

use tranche_model::{CellRange, Result};

use super::{BEGIN, END, Shared, records::Records};
use crate::{Kind, MAX_MERGED, Row, damaged, push_within, row::Cells};

const DIMENSIONS: u16 = 0x0200;
const MERGED_CELLS: u16 = 0x00e5;
const NUMBER: u16 = 0x0203;
const SHORT_NUMBER: u16 = 0x027e;
const SHORT_NUMBERS: u16 = 0x00bd;
const SHARED_STRING: u16 = 0x00fd;
const LABEL: u16 = 0x0204;
const RICH_LABEL: u16 = 0x00d6;
const BOOL_OR_ERROR: u16 = 0x0205;
const FORMULA: u16 = 0x0006;
const FORMULA_STRING: u16 = 0x0207;
const CELLS: [u16; 8] = [NUMBER, SHORT_NUMBER, SHORT_NUMBERS, SHARED_STRING, LABEL, RICH_LABEL, BOOL_OR_ERROR, FORMULA];

pub(super) struct SheetCells {
    records: Records,
    shared: Arc<Shared>,
    /// The type and the row of the cell whose record has been begun, unless the sheet has ended.
    next: Option<(u16, u32)>,
    /// How many rows the sheet says that it has.
    rows: u32,
    /// Those that have been passed.
    pub merged: Vec<CellRange>,
}

impl SheetCells {
    pub(super) fn new(mut records: Records, shared: Arc<Shared>) -> Result<Self> {
        if records.next()? != BEGIN {
            return Err(damaged());
        }
        let mut cells = Self { records, shared, next: None, rows: 0, merged: Vec::new() };
        cells.next = cells.find_cell()?;
        Ok(cells)
    }

    fn find_cell(&mut self) -> Result<Option<(u16, u32)>> {
        // A chart has records of its own within the sheet's, and among them a copy of its values.
        let mut charts = 0u32;
        loop {
            let records = &mut self.records;
            match records.next()? {
                BEGIN => charts += 1,
                END if charts == 0 => return Ok(None),
                END => charts -= 1,
                _ if charts > 0 => {}
                DIMENSIONS => self.rows = records.u32().and_then(|_| records.u32())?,
                MERGED_CELLS => {
                    for _ in 0..records.u16()? {
                        let [first_row, last_row, first_column, last_column] =
                            [records.u16()?, records.u16()?, records.u16()?, records.u16()?].map(u32::from);
                        if first_row <= last_row
                            && first_column <= last_column
                            && (first_row, first_column) != (last_row, last_column)
                        {
                            let range = CellRange { first_row, last_row, first_column, last_column };
                            push_within(&mut self.merged, range, MAX_MERGED, "ranges of merged cells")?;
                        }
                    }
                }
                kind if CELLS.contains(&kind) => return Ok(Some((kind, records.u16()?.into()))),
                _ => {}
            }
        }
    }

    fn read_cell(&mut self, kind: u16, row: &mut Row) -> Result<()> {
        let (records, Shared { strings, styles }) = (&mut self.records, &*self.shared);
        let (mut column, mut style) = (u32::from(records.u16()?), records.u16()?);
        let push_number = |row: &mut Row, column, style: u16, number| {
            row.push(column, |out| Ok(styles.write(number, style.into(), out)))
        };
        let push_string =
            |row: &mut Row, records: &mut Records| row.push(column, |out| records.string(out).map(|()| Kind::Text));
        match kind {
            NUMBER => push_number(row, column, style, f64::from_le_bytes(records.bytes()?)),
            SHARED_STRING => row.push_text(column, Kind::Text, strings.get(records.u32()? as usize)?),
            LABEL | RICH_LABEL => push_string(row, records),
            BOOL_OR_ERROR => {
                let [value, is_error] = records.bytes()?;
                push_bool_or_error(row, column, value, is_error != 0)
            }
            FORMULA => match records.bytes::<8>()? {
                [0, .., 0xff, 0xff] => loop {
                    match records.next()? {
                        FORMULA_STRING => break push_string(row, records),
                        other if other == END || CELLS.contains(&other) => break Err(damaged()),
                        _ => {}
                    }
                },
                [kind @ (1 | 2), _, value, .., 0xff, 0xff] => push_bool_or_error(row, column, value, kind == 2),
                [3, .., 0xff, 0xff] => Ok(()),
                number => push_number(row, column, style, f64::from_le_bytes(number)),
            },
            _ => loop {
                push_number(row, column, style, short_number(records.u32()?))?;
                if kind == SHORT_NUMBER || records.left() < 6 {
                    break Ok(());
                }
                (column, style) = (column + 1, records.u16()?);
            },
        }
    }
}

impl Cells for SheetCells {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        let Some((_, index)) = self.next else { return Ok(false) };
        row.begin(index);
        while let Some((kind, _)) = self.next.filter(|next| next.1 == index) {
            self.read_cell(kind, row)?;
            self.next = self.find_cell()?;
        }
        Ok(true)
    }

    fn progress(&self) -> f64 {
        self.next.map_or(1.0, |(_, row)| f64::from(row) / f64::from(self.rows.max(row + 1)))
    }
}

/// The upper 30 bits are an integer or the start of a float. The others say which, and whether it is in hundredths.
fn short_number(bits: u32) -> f64 {
    let number = if bits & 2 != 0 { f64::from(bits as i32 >> 2) } else { f64::from_bits(u64::from(bits & !3) << 32) };
    if bits & 1 != 0 { number / 100.0 } else { number }
}

fn push_bool_or_error(row: &mut Row, column: u32, value: u8, is_error: bool) -> Result<()> {
    let text = match (is_error, value) {
        (false, 0) => "false",
        (false, _) => "true",
        (true, 0x00) => "#NULL!",
        (true, 0x07) => "#DIV/0!",
        (true, 0x17) => "#REF!",
        (true, 0x1d) => "#NAME?",
        (true, 0x24) => "#NUM!",
        (true, 0x2a) => "#N/A",
        (true, _) => "#VALUE!",
    };
    row.push_text(column, if is_error { Kind::Error } else { Kind::Bool }, text)
}
