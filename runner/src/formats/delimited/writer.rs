//! CSV and its like. Null is nothing, and the empty string is `""`.

use tranche_crds::{DelimitedOutput, Formulas};
use tranche_model::{Heap, Result, Value, is_formula, write_text};

use crate::formats::text::encoder::{RecordWriter, empty_row, text_of, unwritable};

pub(crate) struct Delimited {
    cell: Cell,
    delimiter: String,
    line_end: &'static str,
    /// What messages call the columns.
    labels: Vec<String>,
    allows_empty: bool,
    /// Whether numbers and dates never need quotes.
    has_bare_numbers: bool,
    scratch: String,
}

struct Cell {
    quote: char,
    formulas: Option<Formulas>,
    /// The bytes that a value cannot hold without quotes.
    is_special: [bool; 256],
}

impl Delimited {
    pub(crate) fn new(format: &DelimitedOutput, labels: &[String], line_end: &'static str) -> Self {
        let mut is_special = [false; 256];
        // Nothing else shows a reader which separator a file of one column has.
        let usual = if labels.len() == 1 { ",;\t|" } else { "" };
        for byte in format!("\r\n{}{}{usual}", format.delimiter(), format.quote()).bytes() {
            is_special[usize::from(byte)] = true;
        }
        let cell = Cell { quote: format.quote(), formulas: format.formulas, is_special };
        let has_bare_numbers = !"0123456789-.".bytes().any(|byte| is_special[usize::from(byte)]);
        Self {
            cell,
            has_bare_numbers,
            delimiter: format.delimiter().to_owned(),
            line_end,
            labels: labels.to_vec(),
            allows_empty: format.allow_empty == Some(true),
            scratch: String::new(),
        }
    }

    pub(crate) fn write_names(&mut self, names: &[String], out: &mut String) -> Result<()> {
        let mut heap = Heap::default();
        let names: Vec<_> = names.iter().map(|name| heap.new_text(name)).collect();
        self.write(&names, &heap, out)
    }
}

impl RecordWriter for Delimited {
    fn write(&mut self, values: &[Value], heap: &Heap, out: &mut String) -> Result<()> {
        if !self.allows_empty && values.iter().all(|value| matches!(value, Value::Null)) {
            return Err(empty_row("delimited"));
        }
        for (index, &value) in values.iter().enumerate() {
            match self.delimiter.as_bytes() {
                _ if index == 0 => {}
                &[byte] => out.push(char::from(byte)),
                _ => out.push_str(&self.delimiter),
            }
            match value {
                Value::Null => {}
                Value::Int(_) | Value::Decimal(_) | Value::Date(_) if self.has_bare_numbers => {
                    write_text(value, heap, out)
                }
                _ => {
                    let text = text_of(value, heap, &mut self.scratch);
                    let may_run = matches!(value, Value::Text(_));
                    self.cell.write(text, may_run, out).map_err(|fault| fault.with_field(&self.labels[index]))?;
                }
            }
        }
        out.push_str(self.line_end);
        Ok(())
    }
}

impl Cell {
    #[inline]
    fn write(&self, text: &str, may_run: bool, out: &mut String) -> Result<()> {
        let is_escaped = may_run && self.formulas != Some(Formulas::Keep) && is_formula(text);
        if is_escaped && self.formulas.is_none() {
            return Err(unwritable("is text that a spreadsheet would run as a formula")
                .with_remedy("Set `delimited.formulas` to Escape, which puts ' before it, or to Keep"));
        }
        // Readers trim spaces, drop a byte order mark, and in PostgreSQL's case stop at a line `\.`.
        let is_fragile = matches!(text.as_bytes(), [] | [b' ' | b'\t' | b'\\' | 0xef, ..] | [.., b' ' | b'\t']);
        if !(is_escaped
            || is_fragile
            || text.bytes().fold(false, |found, byte| found | self.is_special[usize::from(byte)]))
        {
            out.push_str(text);
            return Ok(());
        }
        crate::csv::write_quoted(if is_escaped { "'" } else { "" }, text, self.quote, out);
        Ok(())
    }
}
