//! Prints bad records, one at a time, in each of the forms of `skips`.

use std::io::Write;

use serde_json::{Value, json};
use tranche_model::{Encoding, is_formula};
use tranche_repository::{Framing, ParentRecord, StoredSkip};

use crate::{Error, Result, skip_workbook::SkipWorkbook, table};

/// A table is laid out in memory, and no one reads a longer one.
const TABLE_ROWS: usize = 10_000;
const COLUMNS: [&str; 10] =
    ["step", "file", "line", "phase", "class", "field", "message", "detail", "committed", "text"];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Table,
    Json,
    Csv,
    Raw,
}

pub(super) struct Printer<W> {
    format: Format,
    out: W,
    count: usize,
    rows: Vec<Vec<String>>,
    framing: Option<Framing>,
    parents: PrintedParents,
    workbook: Option<SkipWorkbook>,
}

impl<W: Write> Printer<W> {
    pub(super) fn new(format: Format, out: W) -> Self {
        Self {
            format,
            out,
            count: 0,
            rows: Vec::new(),
            framing: None,
            parents: PrintedParents::default(),
            workbook: None,
        }
    }

    pub(super) fn print(&mut self, bad: &StoredSkip) -> Result<()> {
        let skip = &bad.skip;
        let values = || -> [Value; 10] {
            [
                json!(bad.step),
                json!(skip.file),
                json!(skip.line),
                json!(skip.phase),
                json!(skip.class),
                json!(skip.field),
                json!(skip.message),
                json!(skip.detail),
                json!(bad.committed),
                json!(skip.text()),
            ]
        };
        match self.format {
            Format::Json => {
                let entry: Value = COLUMNS.into_iter().zip(values()).collect();
                write!(self.out, "{}\n  {entry}", if self.count == 0 { "[" } else { "," })?;
            }
            Format::Csv => {
                if self.count == 0 {
                    writeln!(self.out, "{}", COLUMNS.join(","))?;
                }
                writeln!(self.out, "{}", values().map(csv_cell).join(","))?;
            }
            Format::Table if self.count >= TABLE_ROWS => {}
            Format::Table => self.rows.push(vec![
                bad.step.clone(),
                format!("{}:{}", skip.file, skip.line),
                if bad.committed { "skipped" } else { "in failed chunk" }.to_owned(),
                skip.phase.as_str().to_owned(),
                skip.class.to_string(),
                skip.detail.iter().fold(skip.cause(), |cause, detail| format!("{cause}: {}", first_line(detail, 120))),
                first_line(&skip.text(), 200),
            ]),
            Format::Raw if bad.framing.has_parents && !self.parents.is_same_source(bad) => {
                return Err(Error::Usage(
                    "the skips are of several files, and a detail could load under another file's `parent`: choose \
                    with --step and --file"
                        .to_owned(),
                ));
            }
            Format::Raw => {
                let framing = self.framing.get_or_insert_with(|| bad.framing.clone());
                if *framing != bad.framing {
                    return Err(Error::Usage(
                        "the skips are of files with different headers: choose with --step or --file".to_owned(),
                    ));
                }
                if self.count == 0 {
                    self.workbook = SkipWorkbook::of(framing)?;
                }
                if let Some(workbook) = &mut self.workbook {
                    workbook.add(&skip.text())?;
                } else {
                    let before = if self.count == 0 { &framing.header } else { &framing.separator };
                    self.out.write_all(&encode(before.as_bytes(), framing, self.count == 0))?;
                    self.out.write_all(&encode(&self.parents.missing_parents(bad), framing, false))?;
                    self.out.write_all(&encode(&skip.raw, framing, false))?;
                }
            }
        }
        self.count += 1;
        Ok(())
    }

    pub(super) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(super) fn finish(mut self) -> Result<()> {
        match (self.format, self.count) {
            (Format::Json, count) => writeln!(self.out, "{}", if count == 0 { "[]" } else { "\n]" })?,
            (Format::Csv, 0) => writeln!(self.out, "{}", COLUMNS.join(","))?,
            (Format::Table, 0) => writeln!(self.out, "No record was skipped.")?,
            (Format::Table, count) => {
                let header = ["STEP", "LINE", "STATE", "PHASE", "CLASS", "CAUSE", "RECORD"];
                writeln!(self.out, "{}", table::render(header, self.rows))?;
                if count > TABLE_ROWS {
                    writeln!(self.out, "… and {} more, which -o csv and -o json show.", count - TABLE_ROWS)?;
                }
            }
            _ if let Some(workbook) = self.workbook.take() => self.out.write_all(&workbook.finish()?)?,
            _ => self
                .framing
                .iter()
                .try_for_each(|framing| self.out.write_all(&encode(framing.footer.as_bytes(), framing, false)))?,
        }
        Ok(self.out.flush()?)
    }
}

fn first_line(text: &str, limit: usize) -> String {
    table::truncate(text, text.chars().take(limit).take_while(|&c| c != '\n').count())
}

/// What has been printed of a file whose records have parents.
#[derive(Default)]
struct PrintedParents {
    /// The step and the file.
    source: Option<(String, String)>,
    ordinals: std::collections::HashSet<u64>,
}

impl PrintedParents {
    fn is_same_source(&self, bad: &StoredSkip) -> bool {
        self.source.as_ref().is_none_or(|(step, file)| *step == bad.step && *file == bad.skip.file)
    }

    /// The lines that must come before a skip. A parent that was skipped has been printed as such.
    fn missing_parents(&mut self, bad: &StoredSkip) -> Vec<u8> {
        let mut lines = Vec::new();
        if bad.framing.has_parents {
            self.source.get_or_insert_with(|| (bad.step.clone(), bad.skip.file.clone()));
            self.ordinals.insert(bad.skip.ordinal);
        }
        for parent in bad.skip.parents.iter().filter(|parent| self.ordinals.insert(parent.ordinal)) {
            lines.extend([ParentRecord::LOADED.as_bytes(), b"\n", &parent.raw].concat());
            lines.extend((!matches!(parent.raw.last(), Some(b'\n' | b'\r'))).then_some(b'\n'));
        }
        lines
    }
}

/// Text that a spreadsheet could take for a formula gets an apostrophe in front.
fn csv_cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => {
            let guard = if is_formula(&text) { "'" } else { "" };
            format!("\"{guard}{}\"", text.replace('"', "\"\""))
        }
        other => other.to_string(),
    }
}

/// Puts text back into the encoding that its reader expects. What was not valid text stays as it was.
fn encode(text: &[u8], framing: &Framing, is_start: bool) -> Vec<u8> {
    let encoding = match framing.encoding.as_deref().and_then(Encoding::for_label) {
        None => return text.to_vec(),
        Some(Encoding::Web(encoding)) => encoding,
        // Every byte is valid text there, and the page has all that was read from it.
        Some(Encoding::Ebcdic(page)) => {
            return String::from_utf8_lossy(text).chars().filter_map(|character| page.byte(character)).collect();
        }
    };
    // UTF-16 is written as UTF-8, behind a byte order mark, which overrules the reader's setting.
    let mark = if is_start && encoding.output_encoding() != encoding { "\u{feff}" } else { "" };
    let parts = text.utf8_chunks().flat_map(|chunk| [&*encoding.encode(chunk.valid()).0, chunk.invalid()].concat());
    mark.bytes().chain(parts).collect()
}
