//! Writes an `.xlsx` of one sheet, row by row. The same rows give the same bytes.

use std::{
    borrow::Cow,
    fmt::Write as _,
    io::{self, Write},
};

use jiff::{
    SignedDuration,
    civil::{Date, DateTime, Time},
};
use quick_xml::escape::escape;
use tranche_model::{Fault, Reason, Result, column_name};
use zip::{
    ZipWriter,
    result::ZipError,
    write::{SimpleFileOptions, StreamWriter},
};

use crate::{
    number::{DAY_MILLISECONDS, DIGITS, EPOCH, FALSE_LEAP_DAY, significant_digits},
    xlsx::escaped_unit,
};

/// How many rows a sheet has.
pub const MAX_ROWS: u32 = 1 << 20;
/// Past this, a ZIP needs an extension that not every spreadsheet reads in a stream.
const MAX_SHEET_BYTES: u64 = (4 << 30) - (16 << 20);
const BLOCK_BYTES: usize = 64 << 10;
const MAX_PLACES: usize = 30;

/// The formats of the first styles. Those for numbers with no place, one place and so on follow.
const FORMATS: [&str; 6] =
    ["General", "@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000", "[h]:mm:ss"];
const TEXT_STYLE: usize = 1;
const DATE_STYLE: usize = 2;
const SECOND_STYLE: usize = 3;
const MILLISECOND_STYLE: usize = 4;
const TIME_STYLE: usize = 5;

/// The value of a cell to write. No text is ever taken for a formula.
#[derive(Clone, Debug, PartialEq)]
pub enum Written<'a> {
    /// No cell.
    Empty,
    /// Text that [fits](Self::fits_text).
    Text(Cow<'a, str>),
    /// A decimal number, which is shown with the places that it has here.
    Number(Cow<'a, str>),
    /// A finite number.
    Float(f64),
    /// True or false.
    Bool(bool),
    /// A day, as Excel counts them.
    Date(i64),
    /// A day and a time, in milliseconds.
    DateTime(i64),
    /// A duration, in milliseconds.
    Time(i64),
    /// `#N/A` or its like.
    Error(&'static str),
}

impl Written<'_> {
    /// Whether a cell can hold this text, which may have 32,767 characters.
    pub fn fits_text(text: &str) -> bool {
        text.len() <= 32_767 || text.encode_utf16().count() <= 32_767
    }

    /// Whether Excel keeps every digit of a decimal number.
    pub fn fits_number(number: &str) -> bool {
        significant_digits(number) <= DIGITS
            && number.trim_start_matches('-').bytes().take_while(u8::is_ascii_digit).count() <= DIGITS
    }

    /// A day before March 1900 becomes text, since spreadsheets differ on it or have no number for it.
    pub fn date(day: Date) -> Self {
        match day.duration_since(EPOCH).as_hours() / 24 {
            days if days > FALSE_LEAP_DAY => Self::Date(days),
            _ => Self::Text(day.to_string().into()),
        }
    }

    /// `None` if it is negative, finer than a millisecond, or longer than Excel's calendar.
    pub fn duration(length: SignedDuration) -> Option<Self> {
        let is_held = !length.is_negative() && length.as_hours() < 70_000_000 && length.subsec_nanos() % 1_000_000 == 0;
        is_held.then(|| Self::Time(length.as_millis() as i64))
    }

    /// As [`Self::date`]. A time that is finer than a millisecond becomes text too.
    pub fn date_time(time: DateTime) -> Self {
        let milliseconds = time.duration_since(EPOCH.to_datetime(Time::midnight())).as_millis() as i64;
        match milliseconds / DAY_MILLISECONDS > FALSE_LEAP_DAY && time.subsec_nanosecond() % 1_000_000 == 0 {
            true => Self::DateTime(milliseconds),
            false => Self::Text(time.to_string().into()),
        }
    }
}

/// Fails unless a sheet has so many rows.
pub fn check_rows(rows: u64) -> Result<()> {
    if rows > MAX_ROWS.into() { Err(too_large(&format!("more than the {MAX_ROWS} rows of a sheet"))) } else { Ok(()) }
}

/// A workbook that is being written.
pub struct SheetWriter<W: Write> {
    zip: ZipWriter<StreamWriter<W>>,
    /// The letters of the columns so far.
    columns: Vec<String>,
    first_column: u32,
    /// How many rows lie above the next.
    rows: u32,
    xml: String,
    written_bytes: u64,
}

impl<W: Write> SheetWriter<W> {
    /// The cells begin in this row and column, which count from 0.
    pub fn new(out: W, sheet: &str, first_row: u32, first_column: u32) -> Result<Self> {
        let mut zip = ZipWriter::new_stream(out);
        let options = SimpleFileOptions::default().compression_level(Some(3));
        for (name, content) in parts(sheet) {
            zip.start_file(name, options).map_err(unwritable_zip)?;
            write!(zip, "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n{content}")
                .map_err(unwritable)?;
        }
        Ok(Self { zip, columns: Vec::new(), first_column, rows: first_row, xml: String::new(), written_bytes: 0 })
    }

    /// Adds a row.
    pub fn row(&mut self, cells: &[Written<'_>]) -> Result<()> {
        check_rows(u64::from(self.rows) + 1)?;
        self.rows += 1;
        let mut digits = itoa::Buffer::new();
        let (number, xml) = (digits.format(self.rows), &mut self.xml);
        self.columns
            .extend((self.columns.len()..cells.len()).map(|index| column_name(self.first_column + index as u32)));
        xml.extend(["<row r=\"", number, "\">"]);
        for (cell, column) in cells.iter().zip(&self.columns).filter(|(cell, _)| **cell != Written::Empty) {
            xml.extend(["<c r=\"", column, number]);
            write_cell(cell, xml);
        }
        xml.push_str("</row>");
        if xml.len() >= BLOCK_BYTES { self.flush() } else { Ok(()) }
    }

    /// Ends the workbook.
    pub fn finish(mut self) -> Result<W> {
        self.xml.push_str("</sheetData></worksheet>");
        self.flush()?;
        Ok(self.zip.finish().map_err(unwritable_zip)?.into_inner())
    }

    fn flush(&mut self) -> Result<()> {
        self.written_bytes += self.xml.len() as u64;
        if self.written_bytes > MAX_SHEET_BYTES {
            return Err(too_large("a sheet of 4 GiB or more"));
        }
        self.zip.write_all(self.xml.as_bytes()).map_err(unwritable)?;
        self.xml.clear();
        Ok(())
    }
}

/// Appends what follows a cell's reference.
fn write_cell(cell: &Written<'_>, xml: &mut String) {
    let days = |milliseconds: i64| milliseconds as f64 / DAY_MILLISECONDS as f64;
    let _ = match *cell {
        Written::Empty => xml.write_str("\"/>"),
        Written::Text(ref text) => {
            let _ = write!(xml, "\" s=\"{TEXT_STYLE}\" t=\"inlineStr\"><is><t xml:space=\"preserve\">");
            write_text(text, xml);
            xml.write_str("</t></is></c>")
        }
        Written::Number(ref number) => {
            let places = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
            write!(xml, "\" s=\"{}\"><v>{number}</v></c>", if places > MAX_PLACES { 0 } else { FORMATS.len() + places })
        }
        Written::Float(number) => write!(xml, "\"><v>{number:?}</v></c>"),
        Written::Bool(holds) => write!(xml, "\" t=\"b\"><v>{}</v></c>", u8::from(holds)),
        Written::Date(day) => write!(xml, "\" s=\"{DATE_STYLE}\"><v>{day}</v></c>"),
        Written::DateTime(time) => {
            let style = if time % 1000 == 0 { SECOND_STYLE } else { MILLISECOND_STYLE };
            write!(xml, "\" s=\"{style}\"><v>{}</v></c>", days(time))
        }
        Written::Time(length) => write!(xml, "\" s=\"{TIME_STYLE}\"><v>{}</v></c>", days(length)),
        Written::Error(error) => write!(xml, "\" t=\"e\"><v>{error}</v></c>"),
    };
}

/// What XML cannot hold is written as `_x000D_`, and so is the underscore of text that looks like that.
fn write_text(text: &str, xml: &mut String) {
    for (at, character) in text.char_indices() {
        match character {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '\t' | '\n' => xml.push(character),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => _ = write!(xml, "_x{:04X}_", u32::from(character)),
            // Its last underscore may be the first of an escape that is written next.
            '_' if text.get(at..at + 6).is_some_and(|start| escaped_unit(&format!("{start}_")).is_some()) => {
                xml.push_str("_x005F_");
            }
            _ => xml.push(character),
        }
    }
}

/// The files of a workbook. The last is the beginning of its sheet.
fn parts(sheet: &str) -> [(&'static str, String); 6] {
    const SCHEMAS: &str = "http://schemas.openxmlformats.org";
    let (main, related) =
        (format!("{SCHEMAS}/spreadsheetml/2006/main"), format!("{SCHEMAS}/officeDocument/2006/relationships"));
    let relationships = |targets: &[(&str, &str)]| {
        let entries = targets
            .iter()
            .map(|(kind, target)| format!(r#"<Relationship Id="{kind}" Type="{related}/{kind}" Target="{target}"/>"#));
        format!(
            r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{}</Relationships>"#,
            String::from_iter(entries)
        )
    };
    let types = [("workbook", "sheet.main"), ("styles", "styles"), ("worksheets/sheet1", "worksheet")].map(|(part, kind)| {
        format!(r#"<Override PartName="/xl/{part}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>"#)
    });
    let defaults = r#"<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>"#;
    let tab = format!(r#"<sheet name="{}" sheetId="1" r:id="worksheet"/>"#, escape(sheet));
    [
        (
            "[Content_Types].xml",
            format!(r#"<Types xmlns="{SCHEMAS}/package/2006/content-types">{defaults}{}</Types>"#, types.concat()),
        ),
        ("_rels/.rels", relationships(&[("officeDocument", "xl/workbook.xml")])),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns="{main}" xmlns:r="{related}"><sheets>{tab}</sheets></workbook>"#),
        ),
        (
            "xl/_rels/workbook.xml.rels",
            relationships(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")]),
        ),
        ("xl/styles.xml", format!(r#"<styleSheet xmlns="{main}">{}</styleSheet>"#, styles())),
        // A column must be wide enough for a date and a time, or it shows neither.
        (
            "xl/worksheets/sheet1.xml",
            format!(
                r#"<worksheet xmlns="{main}"><sheetFormatPr defaultColWidth="22" defaultRowHeight="15"/><sheetData>"#
            ),
        ),
    ]
}

fn styles() -> String {
    const FIRST_CUSTOM_ID: usize = 164;
    let numbers = (0..=MAX_PLACES).map(|places| format!("{:.places$}", 0.0));
    let codes: Vec<_> = FORMATS.into_iter().skip(1).map(str::to_owned).chain(numbers).collect();
    let (mut formats, mut styles) = (String::new(), String::new());
    for (code, id) in codes.iter().zip(FIRST_CUSTOM_ID..) {
        let _ = write!(formats, r#"<numFmt numFmtId="{id}" formatCode="{code}"/>"#);
        let _ = write!(
            styles,
            r#"<xf numFmtId="{id}" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>"#
        );
    }
    [
        &format!(r#"<numFmts count="{}">{formats}</numFmts>"#, codes.len()),
        r#"<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>"#,
        r#"<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>"#,
        r#"<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>"#,
        r#"<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>"#,
        &format!(r#"<cellXfs count="{}"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>{styles}</cellXfs>"#, codes.len() + 1),
        r#"<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"#,
    ]
    .concat()
}

fn too_large(what: &str) -> Fault {
    Fault::new(Reason::LimitExceeded, format!("would have {what}"))
        .with_remedy("Write `delimited` or `parquet`, or several files with a value of the item in `path`")
}

fn unwritable(error: io::Error) -> Fault {
    error.downcast().unwrap_or_else(|error| Fault::new(Reason::OutputFailed, format!("cannot be written: {error}")))
}

fn unwritable_zip(error: ZipError) -> Fault {
    unwritable(if let ZipError::Io(error) = error { error } else { io::Error::other(error) })
}
