//! Delimited files, such as CSV.

mod columns;
mod dialect;
mod footer;
mod scan;
pub(super) mod writer;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::{Delimited, Field};
use tranche_model::{Fault, Result, Schema};

use self::dialect::{Dialect, Expected};
pub(super) use self::{
    columns::Columns,
    dialect::{USUAL_DELIMITERS, has_decimal_commas},
    scan::{Row, Scanner},
};
use super::{
    header::{self, KnownNames, header_again},
    text::{
        field::{self, SeparatorsSeen},
        lines::Extent,
        parser::{Parser, restore},
        window::{self, Window},
    },
};
use crate::contract::{Batch, FieldTypes, Framing, Origin, Source};

/// How much of a file's top is looked at to find its dialect, beyond its first line.
pub(super) const SAMPLE_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
struct State {
    #[serde(flatten)]
    dialect: Dialect,
    #[serde(rename = "habits", default, skip_serializing_if = "SeparatorsSeen::is_empty")]
    separators_seen: SeparatorsSeen,
}

pub(super) struct DelimitedFormat {
    settings: Delimited,
    fields: Vec<Field>,
    types: FieldTypes,
    known: KnownNames,
    dialect: Dialect,
    scanner: Scanner,
    /// The header's text, without its line end.
    header: Vec<u8>,
    /// The columns, and the dialect and names that they were made for. The next file is likely to have the same.
    columns: Option<(Dialect, Vec<String>, Columns)>,
}

impl DelimitedFormat {
    pub(super) fn new(settings: &Delimited, fields: &[Field], types: &FieldTypes) -> Self {
        Self {
            settings: settings.clone(),
            fields: fields.to_vec(),
            types: types.clone(),
            known: KnownNames::new(settings.header, &settings.names, fields, types),
            dialect: Dialect::default(),
            scanner: Scanner::new(settings, ","),
            header: Vec::new(),
            columns: None,
        }
    }

    fn detect(&self, top: &mut Window, announced: Option<&str>) -> Result<Dialect> {
        let first_line = top.line_at(0)?.map_or(0, |line| line.length);
        let length = (first_line + SAMPLE_BYTES).min(crate::contract::MAX_RECORD_BYTES);
        let length = top.fill(length)?.len().min(length);
        let count = match (self.settings.names.len(), self.settings.has_header()) {
            (0, true) => None,
            (0, false) => Some(self.fields.len()),
            (names, _) => Some(names),
        };
        let expected = Expected { settings: &self.settings, count, is_known_name: &|name| self.known.has(name) };
        let is_last = top.is_last() && length == top.bytes().len();
        dialect::detect(&top.bytes()[..length], is_last, self.settings.delimiter.as_deref().or(announced), &expected)
    }

    /// Consumes the title, and returns the header's names and length, unless the file has no rows.
    fn find_header(&mut self, top: &mut Window) -> Result<Option<(Vec<String>, usize)>> {
        let mut titles = self.dialect.title_rows;
        while let Some(row) = self.scanner.row_at(top, 0)? {
            let is_empty = self.scanner.is_empty(top.bytes());
            if !is_empty && titles == 0 {
                let text = &top.bytes()[..row.extent.content];
                let names = header_names(&self.scanner, row, text, &self.settings.names, top.encoding())?;
                self.scanner.check_quotes(row, top.bytes(), |_, cells| cells == self.scanner.cells.len())?;
                self.header = text.to_vec();
                return Ok(Some((names, row.extent.length)));
            }
            titles -= usize::from(!is_empty);
            top.consume_record(row.extent);
        }
        Ok(None)
    }

    fn refuse_header_as_record(&mut self, top: &mut Window) -> Result<()> {
        let (names, mut at) = (&self.settings.names, 0);
        // A first row that cannot be split is reported when it is read.
        while let Ok(Some(row)) = self.scanner.row_at(top, at) {
            let text = &top.bytes()[at..];
            if !self.scanner.is_empty(text) {
                return header::refuse_as_record(&self.scanner.preview(text), names);
            }
            at += row.extent.length;
        }
        Ok(())
    }
}

/// The names of the columns, from the header that the scanner has just split. `names` replace its own.
pub(super) fn header_names(
    scanner: &Scanner,
    row: Row,
    text: &[u8],
    names: &[String],
    encoding: tranche_model::Encoding,
) -> Result<Vec<String>> {
    // Zero bytes are valid UTF-8, but in a header they are the mark of UTF-16.
    if text.contains(&0) || std::str::from_utf8(text).is_err() {
        return Err(window::not_encoded_as(encoding).of_malformed_input());
    }
    if row.has_stray_quote {
        return Err(Fault::malformed("the header has text after a closing quote")
            .with_remedy("Set `delimiter`, `quote` or `linesToSkip`"));
    }
    header::renamed(scanner.preview(text), names)
}

/// Consumes the line `sep=;`, with which a file tells Excel its delimiter.
pub(super) fn announced_delimiter(top: &mut Window) -> Result<Option<String>> {
    let Some(line) = top.line_at(0)? else { return Ok(None) };
    let text = &top.bytes()[..line.content];
    let text = text.strip_prefix(b"\"").and_then(|text| text.strip_suffix(b"\"")).unwrap_or(text);
    match text.split_at_checked(4) {
        Some((key, &[mark])) if key.eq_ignore_ascii_case(b"sep=") && mark.is_ascii() && mark != b'"' => {
            top.consume_record(line);
            Ok(Some(char::from(mark).to_string()))
        }
        _ => Ok(None),
    }
}

impl Parser for DelimitedFormat {
    fn begin(&mut self, top: &mut Window, saved: Option<&Value>) -> Result<Framing> {
        let announced = announced_delimiter(top)?;
        let State { dialect, mut separators_seen } = match saved {
            Some(saved) => restore(saved)?,
            None => State { dialect: self.detect(top, announced.as_deref())?, separators_seen: SeparatorsSeen::new() },
        };
        self.dialect = dialect;
        self.scanner = Scanner::new(&self.settings, &self.dialect.delimiter);
        let mut framing = Framing::default();
        framing.header.extend(announced.map(|delimiter| format!("sep={delimiter}\n")));
        let (mut names, mut header_length) = (self.settings.names.clone(), 0);
        if self.settings.has_header() {
            let Some((found, length)) = self.find_header(top)? else { return Ok(framing) };
            framing.header.push_str(&String::from_utf8_lossy(&top.bytes()[..length]));
            (names, header_length) = (found, length);
        } else if self.settings.header.is_none() && saved.is_none() {
            self.refuse_header_as_record(top)?;
        }
        let Dialect { delimiter, has_decimal_commas, .. } = &self.dialect;
        let columns = match self.columns.take().filter(|made| made.0.delimiter == *delimiter && made.1 == names) {
            Some(made) if made.0.has_decimal_commas == *has_decimal_commas => made.2,
            earlier => {
                separators_seen.extend(field::separators_seen(earlier.iter().flat_map(|made| made.2.readers())));
                let mut columns =
                    Columns::new(None, &names, &self.fields, &self.types, delimiter, *has_decimal_commas)?;
                if !self.known.confirms(&names) {
                    columns.mark_unconfirmed();
                }
                columns
            }
        };
        let (.., columns) = self.columns.insert((self.dialect.clone(), names, columns));
        field::resume(columns.readers(), &separators_seen);
        columns.padded_count = self.dialect.padded_count;
        columns.is_ragged = self.settings.ragged == Some(true);
        columns.is_spaced = self.settings.has_header() && self.scanner.is_spaced(&self.header);
        top.consume(header_length);
        Ok(framing)
    }

    fn read(&mut self, window: &mut Window, source: &Arc<Source>, batch: &mut Batch) -> Result<bool> {
        while !batch.is_full() {
            let (Some(row), Some((.., columns))) = (self.scanner.row_at(window, 0)?, &mut self.columns) else {
                return Ok(true);
            };
            let raw = &window.bytes()[..row.extent.length];
            self.scanner.check_quotes(row, raw, |_, cells| columns.may_have(cells))?;
            if !self.scanner.is_empty(raw) {
                let content = &raw[..row.extent.content];
                let is_header = content == self.header || content.strip_prefix(b"\xef\xbb\xbf") == Some(&self.header);
                let item = match is_header && self.scanner.cells.len() > 1 {
                    true => Err(header_again()),
                    false => columns.item(&self.scanner, row, raw, window.encoding(), &mut batch.heap),
                };
                let item = match item {
                    Err(fault) if fault.is_of_record() => {
                        Err(footer::explain(fault, &mut self.scanner, columns, window)?)
                    }
                    item => item,
                };
                let raw = &window.bytes()[..row.extent.length];
                batch.push(Origin { source, line: window.line(), raw }, item.map(Some));
            }
            window.consume_record(row.extent);
        }
        Ok(false)
    }

    fn state(&self) -> Value {
        let separators_seen = field::separators_seen(self.columns.iter().flat_map(|(.., columns)| columns.readers()));
        json!(State { dialect: self.dialect.clone(), separators_seen })
    }

    fn schema(&self) -> Option<Arc<Schema>> {
        self.columns.as_ref().map(|(.., columns)| Arc::clone(columns.schema()))
    }

    fn can_split(&self) -> bool {
        true
    }

    fn delimiter(&self) -> &str {
        &self.dialect.delimiter
    }

    fn next_records(&mut self, window: &mut Window, most: usize) -> Result<Option<Extent>> {
        self.scanner.next_records(window, most)
    }
}
