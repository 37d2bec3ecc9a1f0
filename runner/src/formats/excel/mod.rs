//! Excel workbooks. The crate `tranche_workbook` knows their bytes, and this module makes records of their rows.

mod columns;
mod sheet;
mod top;
pub(super) mod writer;

use std::{io::Read, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::{DEFAULT_SHEET, Excel, FileReader};
use tranche_model::{CellRange, Fault, Result, Schema};
use tranche_repository::SheetFraming;
use tranche_workbook::write_line;

use self::{columns::Columns, sheet::OpenSheet, top::Top};
use super::{
    Mark, header, identify,
    numbered::NumberedFormat,
    restore,
    seekable::SeekableBytes,
    text::field::{self, SeparatorsSeen},
};
use crate::{
    contract::{Batch, FieldTypes, Framing, Origin, Source},
    memory::{self, LargeRecordGate, LargeRecordPermit},
    storage::unreadable,
};

/// A mark counts and hashes every row that has a value, titles and header too. It thus does not depend on which of them
/// is taken for the header, as that does on the table.
pub(super) struct ExcelFormat {
    spec: FileReader,
    settings: Excel,
    cells: CellRange,
    footer_rows: u32,
    types: FieldTypes,
    current: Option<Reading>,
    /// Those of the last sheet that had any.
    columns: Option<Columns>,
    /// The row that was read last, as a line.
    line: String,
    /// Held while the rows are large for the memory budget.
    permit: Option<LargeRecordPermit>,
}

struct Reading {
    sheet: OpenSheet,
    top: Top,
    source: Arc<Source>,
    /// What is wrong with the header. It is kept for the first read, since a sheet can be compared without its columns.
    fault: Option<Fault>,
}

/// What was found out about a workbook. It is kept with the position, so that a correction cannot change it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    sheet: String,
    #[serde(flatten)]
    top: Top,
    separators_seen: SeparatorsSeen,
}

const IS_OPEN: &str = "a workbook has been opened";

impl ExcelFormat {
    pub(super) fn new(spec: &FileReader, settings: &Excel, types: &FieldTypes) -> Result<Self> {
        let mut cells = settings.cells().ok_or_else(|| Fault::invalid_spec("`range` is not a range of cells"))?;
        cells.first_row = cells.first_row.max(spec.lines_to_skip.unwrap_or(0));
        Ok(Self {
            settings: settings.clone(),
            cells,
            footer_rows: spec.lines_to_skip_at_end.unwrap_or(0),
            spec: spec.clone(),
            types: types.clone(),
            current: None,
            columns: None,
            line: String::new(),
            permit: None,
        })
    }

    /// Goes to the next row. Returns false after the last.
    fn advance(&mut self, mark: &mut Mark) -> Result<bool> {
        let sheet = &mut self.current.as_mut().expect(IS_OPEN).sheet;
        if !sheet.advance()? {
            self.permit = None;
            return Ok(false);
        }
        let is_large = memory::is_large_record(sheet.row.size());
        self.permit = is_large.then(|| LargeRecordGate::current().enter_blocking()).transpose()?;
        self.line.clear();
        write_line(&sheet.row, self.cells.first_column, &mut self.line);
        mark.pass(self.line.as_bytes());
        mark.lines += 1;
        Ok(true)
    }

    fn separators_seen(&self) -> SeparatorsSeen {
        field::separators_seen(self.columns.iter().flat_map(Columns::readers))
    }

    /// What makes a workbook of skipped rows that loads under the same settings.
    fn framing(&self, sheet: &OpenSheet, top: Top) -> Framing {
        let mut header = String::new();
        top.header(sheet).into_iter().for_each(|row| write_line(row, self.cells.first_column, &mut header));
        let name = self.settings.sheet.as_deref().unwrap_or(DEFAULT_SHEET).to_owned();
        Framing {
            header,
            footer: "\"This row stands for the footer.\"\n".repeat(self.footer_rows as usize),
            sheet: Some(SheetFraming { name, first_row: self.cells.first_row, first_column: self.cells.first_column }),
            ..Framing::default()
        }
    }
}

impl NumberedFormat for ExcelFormat {
    fn open(&mut self, name: &str, bytes: SeekableBytes, _: Option<&Value>, saved: Option<&Value>) -> Result<()> {
        self.current = None;
        let mut head = Vec::new();
        let read = bytes.clone().take(identify::HEAD_BYTES as u64).read_to_end(&mut head);
        read.map_err(|error| unreadable(error).at(name))?;
        // Two bytes of a workbook that is cut off would pass for text.
        if let Some(fault) = identify::wrong_format(&head, &self.spec).filter(|_| head.len() > 4) {
            return Err(fault.at(name));
        }
        let saved: Option<State> = saved.map(restore).transpose()?;
        let committed = saved.as_ref().map(|state| &*state.sheet).filter(|sheet| !sheet.is_empty());
        let wanted = committed.or(self.settings.sheet.as_deref());
        let sheet = OpenSheet::new(name, bytes, wanted, self.cells, self.footer_rows)?;
        if sheet.has_data_elsewhere && self.settings.range.is_some() && self.settings.has_header() {
            let fault = Fault::malformed("has values, but not even a header in `range`");
            return Err(fault.with_remedy("Correct `range`, or remove it").at(sheet.place(None)));
        }
        let known = header::KnownNames::new(self.settings.header, &self.settings.names, &self.spec.fields, &self.types);
        let (top, separators_seen) = match saved {
            Some(state) => (state.top, state.separators_seen),
            None => (Top::find(&sheet, self.settings.has_header(), &known), self.separators_seen()),
        };
        let names = top.names(&sheet, &self.settings, self.cells.first_column);
        let columns = names.and_then(|names| {
            let columns = |names| Columns::new(names, &self.spec.fields, &self.types, &known, top.has_decimal_commas);
            names.map(columns).transpose()
        });
        let fault = match columns {
            Ok(None) => None,
            Ok(Some(columns)) => {
                field::resume(self.columns.insert(columns).readers(), &separators_seen);
                None
            }
            Err(fault) => Some(fault.at(sheet.place(top.header(&sheet).or(sheet.sample().next())))),
        };
        let unit = Some(format!("sheet {} row", sheet.name));
        let source = Arc::new(Source { unit, ..Source::new(name, self.framing(&sheet, top)) });
        self.current = Some(Reading { sheet, top, source, fault });
        Ok(())
    }

    fn read(&mut self, batch: &mut Batch, mark: &mut Mark) -> Result<bool> {
        if let Some(fault) = &self.current.as_ref().expect(IS_OPEN).fault {
            return Err(fault.clone());
        }
        while !batch.is_full() {
            if !self.advance(mark)? {
                return Ok(true);
            }
            let Reading { sheet, top, source, .. } = self.current.as_mut().expect(IS_OPEN);
            let Some(columns) = self.columns.as_ref().filter(|_| mark.lines > top.rows as u64) else { continue };
            let item = match self.line == source.framing.header && sheet.row.cells().nth(1).is_some() {
                true => Err(header::header_again()),
                false => columns.item(&sheet.row, &sheet.name, &mut batch.heap),
            };
            let item = match item {
                Err(fault) if fault.is_of_record() && !sheet.has_more()? => Err(as_footer(fault)),
                item => item,
            };
            let line = u64::from(sheet.row.index) + 1;
            batch.push(Origin { source, line, raw: self.line.as_bytes() }, item.map(Some));
        }
        Ok(false)
    }

    fn pass(&mut self, count: u64, mark: &mut Mark) -> Result<()> {
        let end = mark.lines + count;
        while mark.lines < end && self.advance(mark)? {}
        Ok(())
    }

    fn state(&self) -> Value {
        let Reading { sheet, top, .. } = self.current.as_ref().expect(IS_OPEN);
        json!(State { sheet: sheet.name.clone(), top: *top, separators_seen: self.separators_seen() })
    }

    fn progress(&self) -> f64 {
        self.current.as_ref().expect(IS_OPEN).sheet.progress()
    }

    fn schema(&self) -> Option<Arc<Schema>> {
        self.columns.as_ref().map(|columns| Arc::clone(columns.schema()))
    }

    fn place(&self, _: u64) -> String {
        let sheet = &self.current.as_ref().expect(IS_OPEN).sheet;
        format!("row {} of sheet {}", u64::from(sheet.row.index) + 1, sheet.name)
    }
}

/// The last row is often one of totals.
fn as_footer(fault: Fault) -> Fault {
    let other = fault.remedy.as_deref().unwrap_or("Fix the record, or add its class to `skip.errors`");
    let remedy =
        format!("If this last row is a footer, end `range` above it or set `linesToSkipAtEnd`. If not: {other}");
    fault.with_remedy(remedy)
}
