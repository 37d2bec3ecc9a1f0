//! A row as one line of CSV, which is how a skipped row is stored and shown. Text, and only text, is in quotes, so the
//! line can be made a row again.

use std::{borrow::Cow, io::Write};

use tranche_model::Result;

use crate::{Kind, Row, SheetWriter, Written};

/// Appends a row from this column on, with its line end.
pub fn write_line(row: &Row, mut column: u32, out: &mut String) {
    for cell in row.cells() {
        out.extend((column..cell.column).map(|_| ','));
        column = cell.column;
        match cell.kind {
            Kind::Text if cell.text.contains('"') => out.extend(["\"", &cell.text.replace('"', "\"\""), "\""]),
            Kind::Text => out.extend(["\"", cell.text, "\""]),
            _ => out.push_str(cell.text),
        }
    }
    out.push('\n');
}

impl<W: Write> SheetWriter<W> {
    /// Adds the row that [`write_line`] has made this line of. A cell that had no valid value becomes an error.
    pub fn line(&mut self, line: &str) -> Result<()> {
        let mut is_quoted = false;
        let ends_value = |character| {
            is_quoted ^= character == '"';
            character == ',' && !is_quoted
        };
        let cells: Vec<_> = line.strip_suffix('\n').unwrap_or(line).split(ends_value).map(cell).collect();
        self.row(&cells)
    }
}

fn cell(value: &str) -> Written<'_> {
    const ERRORS: [&str; 6] = ["#VALUE!", "#DIV/0!", "#REF!", "#NAME?", "#NUM!", "#N/A"];
    if let Some(text) = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        return Written::Text(text.replace("\"\"", "\"").into());
    }
    let is_number = value.parse::<f64>().is_ok();
    match value.as_bytes() {
        [] => Written::Empty,
        b"true" | b"false" => Written::Bool(value == "true"),
        [b'0', b'0'..=b'9', ..] if is_number => Written::Text(value.into()),
        _ if is_number => Written::Number(Cow::Borrowed(value)),
        _ if let (10, Ok(day)) = (value.len(), value.parse()) => Written::date(day),
        _ if let Ok(time) = value.parse() => Written::date_time(time),
        _ if let Some(milliseconds) = milliseconds(value) => Written::Time(milliseconds),
        _ if value.contains(':') => Written::Text(value.into()),
        // Formulas hardly ever give this error, so `nullIf` will not list it and turn an unfixed cell into null.
        _ => Written::Error(ERRORS.into_iter().find(|&error| error == value).unwrap_or("#NULL!")),
    }
}

fn milliseconds(time: &str) -> Option<i64> {
    let (hours, rest) = time.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':')?;
    let minutes = i64::from(hours.parse::<u32>().ok()?) * 60 + i64::from(minutes.parse::<u8>().ok()?);
    (minutes * 60_000).checked_add((seconds.parse::<f64>().ok()? * 1000.0).round() as i64)
}
