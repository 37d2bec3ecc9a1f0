//! Reads `.xls` as Excel 97 to 2003 write it, which Microsoft describes in [MS-XLS].

mod records;
mod sheet;

use std::{
    io::{Seek, SeekFrom},
    sync::{Arc, Mutex},
};

use cfb::CompoundFile;
use tranche_model::{CellRange, Fault, Result};

use self::{records::Records, sheet::SheetCells};
use crate::{
    Bytes, Container, MAX_SHEETS, Row, Sheet, Workbook, damaged, not_a_workbook,
    number::{DateSystem, Styles},
    past_limit, push_within,
    row::{Cells, out_of_order},
    strings::SharedStrings,
    unreadable, unsupported,
};

/// The library holds the file's directory and its table of sectors in memory.
const MAX_BYTES: u64 = 64 << 20;

const BEGIN: u16 = 0x0809;
const END: u16 = 0x000a;
const PASSWORD: u16 = 0x002f;
const AUTHOR: u16 = 0x005c;
const DATE_1904: u16 = 0x0022;
const FORMAT: u16 = 0x041e;
const STYLE: u16 = 0x00e0;
const SHEET: u16 = 0x0085;
const SHARED_STRINGS: u16 = 0x00fc;
const EXCEL_97: u16 = 0x0600;

struct Xls {
    file: records::Shared,
    /// Where each sheet's records begin.
    offsets: Vec<u32>,
    shared: Arc<Shared>,
}

/// What all sheets refer to.
#[derive(Default)]
struct Shared {
    strings: SharedStrings,
    styles: Styles,
}

pub(crate) fn open(mut bytes: Box<dyn Bytes>) -> Result<Workbook> {
    if bytes.seek(SeekFrom::End(0)).map_err(unreadable)? > MAX_BYTES {
        return Err(past_limit(format!(
            "is an .xls, or a workbook with a password, of more than {} MiB",
            MAX_BYTES >> 20
        ))
        .with_remedy("Have it saved as .xlsx, without a password"));
    }
    let file = CompoundFile::open(bytes).map_err(unreadable)?;
    match [records::STREAM, "EncryptedPackage", "Book"].map(|name| file.is_stream(name)) {
        [true, ..] => {}
        [_, true, _] => return Err(has_password()),
        [.., true] => return Err(too_old()),
        _ => return Err(not_a_workbook()),
    }
    let file = Arc::new(Mutex::new(file));
    let mut records = Records::new(&file, 0);
    match (records.next()?, records.u16()?) {
        (BEGIN, EXCEL_97) => {}
        (BEGIN, _) => return Err(too_old()),
        _ => return Err(damaged()),
    }
    let (mut shared, mut sheets, mut offsets) = (Shared::default(), Vec::new(), Vec::new());
    loop {
        let mut text = String::new();
        match records.next()? {
            END => break,
            PASSWORD => return Err(has_password()),
            AUTHOR if records.bytes().is_ok_and(|author| author == *b"\x04\0\0Calc") => {
                shared.styles.date_system = DateSystem::From1899;
            }
            DATE_1904 if records.u16()? == 1 => shared.styles.date_system = DateSystem::From1904,
            FORMAT => {
                let id = records.u16()?;
                records.string(&mut text)?;
                shared.styles.add_format(id.into(), &text)?;
            }
            STYLE => {
                let (_font, format) = (records.u16()?, records.u16()?);
                shared.styles.add_style(format.into())?;
            }
            SHEET => {
                let (offset, [visibility, kind, length]) = (records.u32()?, records.bytes()?);
                records.characters(length.into(), &mut text)?;
                if kind == 0 {
                    push_within(
                        &mut sheets,
                        Sheet { name: text, is_hidden: visibility & 3 != 0 },
                        MAX_SHEETS,
                        "sheets",
                    )?;
                    offsets.push(offset);
                }
            }
            SHARED_STRINGS => {
                let (_uses, count) = (records.u32()?, records.u32()?);
                for _ in 0..count {
                    records.continues()?;
                    records.string(&mut shared.strings.text)?;
                    shared.strings.end_string()?;
                }
            }
            _ => {}
        }
    }
    Ok(Workbook { sheets, container: Box::new(Xls { file, offsets, shared: Arc::new(shared) }) })
}

impl Xls {
    fn sheet(&self, sheet: usize) -> Result<SheetCells> {
        SheetCells::new(Records::new(&self.file, self.offsets[sheet].into()), Arc::clone(&self.shared))
    }
}

impl Container for Xls {
    fn cells(&self, sheet: usize) -> Result<Box<dyn Cells>> {
        Ok(Box::new(self.sheet(sheet)?))
    }

    /// The format has no checksum, so all that can be done is to read every cell.
    fn check(&self, sheet: usize) -> Result<Vec<CellRange>> {
        let (mut cells, mut row, mut last) = (self.sheet(sheet)?, Row::default(), None);
        while cells.read(&mut row)? {
            if last.replace(row.index) > Some(row.index) {
                return Err(out_of_order());
            }
        }
        Ok(cells.merged)
    }
}

fn has_password() -> Fault {
    Fault::malformed("is a workbook with a password, which is not supported")
        .with_remedy("Have it saved without one. To keep it secret, have it encrypted with PGP and set `decrypt`")
}

pub(crate) fn too_old() -> Fault {
    unsupported("a workbook of Excel 95 or earlier")
}
