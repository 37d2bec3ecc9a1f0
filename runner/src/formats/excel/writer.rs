//! Writes an `.xlsx` of one sheet.

use std::io::Write;

use jiff::tz::TimeZone;
use tranche_crds::{DEFAULT_SHEET, ExcelOutput};
use tranche_model::{Fault, Heap, Instant, Reason, Result, Value, write_text};
use tranche_workbook::{SheetWriter, Written, check_rows};

use crate::formats::{
    BinaryWriter, PackedRecords,
    text::encoder::{empty_row, unwritable},
};

pub(crate) struct ExcelWriter {
    settings: ExcelOutput,
    zone: TimeZone,
}

impl ExcelWriter {
    pub(crate) fn new(settings: &ExcelOutput, zone: &TimeZone) -> Self {
        Self { settings: settings.clone(), zone: zone.clone() }
    }

    fn has_header(&self) -> bool {
        self.settings.header != Some(false)
    }

    /// A cell has no zone, so an instant becomes the time of the job's, unless that could be another instant too.
    fn local(&self, value: Value) -> Value {
        let Value::Timestamp(instant) = value else { return value };
        let local = instant.local(&self.zone).filter(|&local| Instant::only(local, &self.zone).is_some());
        local.filter(|&local| matches!(Written::date_time(local), Written::DateTime(_))).map_or(value, Value::DateTime)
    }
}

impl BinaryWriter for ExcelWriter {
    fn pack(&self, values: &[Value], labels: &[String], heap: &Heap, out: &mut Vec<u8>) -> Result<()> {
        let is_empty = |value: &Value| {
            matches!(*value, Value::Null) || matches!(*value, Value::Text(it) if heap.text(it).is_empty())
        };
        if self.settings.allow_empty != Some(true) && values.iter().all(is_empty) {
            return Err(empty_row("excel"));
        }
        for (&value, label) in values.iter().zip(labels) {
            let value = self.local(value);
            cell(value, heap).map_err(|fault| fault.with_field(label))?;
            heap.pack(value, out);
        }
        Ok(())
    }

    fn check_count(&self, records: u64) -> Result<()> {
        check_rows(records + u64::from(self.has_header()))
    }

    fn render(&self, columns: &[String], records: &mut dyn PackedRecords, out: &mut dyn Write) -> Result<()> {
        let mut sheet = SheetWriter::new(out, self.settings.sheet.as_deref().unwrap_or(DEFAULT_SHEET), 0, 0)?;
        if self.has_header() && !columns.is_empty() {
            sheet.row(&columns.iter().map(|name| Written::Text(name.into())).collect::<Vec<_>>())?;
        }
        let (mut heap, mut values) = (Heap::default(), Vec::new());
        while let Some(mut record) = records.next()? {
            heap.clear();
            values.clear();
            while !record.is_empty() {
                let damaged = || Fault::new(Reason::InternalError, "a row of the workbook's spool cannot be read");
                values.push(heap.unpack(&mut record).ok_or_else(damaged)?);
            }
            sheet.row(&values.iter().map(|&value| cell(value, &heap)).collect::<Result<Vec<_>>>()?)?;
        }
        sheet.finish().map(drop)
    }
}

/// What no other kind of cell holds exactly is written as text, except a number, which would drop out of sums.
fn cell(value: Value, heap: &Heap) -> Result<Written<'_>> {
    let text = || {
        let mut text = String::new();
        write_text(value, heap, &mut text);
        text
    };
    let cell = match value {
        Value::Null => Written::Empty,
        Value::Bool(holds) => Written::Bool(holds),
        Value::Int(_) | Value::Decimal(_) => Written::Number(text().into()),
        Value::Float(number) => Written::Float(number),
        Value::Date(day) => Written::date(day),
        Value::DateTime(time) => Written::date_time(time),
        Value::Duration(length) if let Some(cell) = Written::duration(length) => cell,
        Value::Text(span) => Written::Text(heap.text(span).into()),
        _ => Written::Text(text().into()),
    };
    let as_text = "To write it as text, give the field a `value` such as string(item.FIELD)";
    match &cell {
        Written::Number(number) if !Written::fits_number(number) => {
            Err(unwritable("has more than the 15 digits that Excel keeps")
                .with_remedy(format!("{as_text}, or round it there")))
        }
        Written::Float(number) if !number.is_finite() => Err(unwritable("is not a finite number").with_remedy(as_text)),
        Written::Text(text) if !Written::fits_text(text) => {
            Err(unwritable("has more than the 32767 characters of a cell")
                .with_remedy("Shorten it in the field's `value`, or write `delimited` or `parquet`"))
        }
        _ => Ok(cell),
    }
}
