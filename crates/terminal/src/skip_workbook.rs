//! Makes a workbook of skipped rows, which can be fixed in Excel and loaded under the same settings.

use std::io::IsTerminal;

use tranche_model::Fault;
use tranche_repository::{Framing, SheetFraming};
use tranche_workbook::SheetWriter;

use crate::{Error, Result};

pub(super) struct SkipWorkbook {
    sheet: SheetWriter<Vec<u8>>,
    footer: String,
}

impl SkipWorkbook {
    /// `None` if the records are text.
    pub(super) fn of(framing: &Framing) -> Result<Option<Self>> {
        let Some(SheetFraming { name, first_row, first_column }) = &framing.sheet else { return Ok(None) };
        if std::io::stdout().is_terminal() {
            return Err(Error::Usage("the skips make a workbook: send it to a file, with > skips.xlsx".to_owned()));
        }
        let sheet = SheetWriter::new(Vec::new(), name, *first_row, *first_column).map_err(too_many)?;
        let mut workbook = Self { sheet, footer: framing.footer.clone() };
        if !framing.header.is_empty() {
            workbook.add(&framing.header)?;
        }
        Ok(Some(workbook))
    }

    pub(super) fn add(&mut self, line: &str) -> Result<()> {
        self.sheet.line(line).map_err(too_many)
    }

    pub(super) fn finish(mut self) -> Result<Vec<u8>> {
        std::mem::take(&mut self.footer).lines().try_for_each(|line| self.add(line))?;
        self.sheet.finish().map_err(too_many)
    }
}

fn too_many(fault: Fault) -> Error {
    Error::Usage(format!("the workbook of skips {}: choose with --step or --file", fault.message))
}
