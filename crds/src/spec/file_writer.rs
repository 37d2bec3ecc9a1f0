//! The file writer. Its schema is repeated in the CRD wherever a writer may stand, so its descriptions are short.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Unit;
use crate::rules::{exactly_one, needs};

/// Writes a file, which appears under its name only when complete.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(
    transform = exactly_one(&["delimited", "fixedWidth", "json", "jsonLines", "xml", "parquet", "excel"]),
    transform = needs(&["fixedWidth"], "fields")
)]
pub struct FileWriter {
    /// `$(…)` holds an expression; with `item` in it, each value gets a file. A name that ends in `.gz`, `.zst`,
    /// `.zip` or `.tar` is packed so.
    #[schemars(length(min = 1))]
    pub path: String,
    /// True replaces a file that is there. By default that fails the step.
    pub overwrite: Option<bool>,
    /// Encrypts the file with PGP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encrypt: Option<super::Encrypt>,
    /// Such as `windows-1252` or `cp037`. Default UTF-8.
    pub encoding: Option<String>,
    /// Default LF. NEL is for EBCDIC on z/OS.
    pub line_ending: Option<LineEnding>,
    /// Text before the records. Its `$(…)` sees the file's `count`, `totals`, `first`, `number` and `groupCount`.
    pub header: Option<String>,
    /// Text after the records, like `header`.
    pub footer: Option<String>,
    /// Writes CSV or the like.
    pub delimited: Option<DelimitedOutput>,
    /// Writes each field at its `range`.
    pub fixed_width: Option<FixedWidthOutput>,
    /// Writes an array of objects.
    pub json: Option<NoSettings>,
    /// Writes one object a line.
    pub json_lines: Option<NoSettings>,
    /// Writes one element an item.
    pub xml: Option<XmlOutput>,
    /// Writes Parquet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parquet: Option<NoSettings>,
    /// Writes an Excel workbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excel: Option<super::ExcelOutput>,
    /// What is written, in order. Default: all of the item's fields.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub fields: Vec<OutputField>,
    /// A record before the items. It sees what `header` does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub header_fields: Vec<OutputField>,
    /// A record after the items. It sees what `header` does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub footer_fields: Vec<OutputField>,
    /// Batches of items within a file. Each entry lies inside the one before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub groups: Vec<OutputGroup>,
    /// Fixed width: fills the last block of lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pad_to: Option<PadTo>,
}

/// Neighbouring items that have the same value, with a header and a footer of their own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutputGroup {
    /// An expression, or a list of them. Items with the same value must come together.
    pub by: String,
    /// An item for which this is not true is in no group at this depth or below.
    #[serde(rename = "if")]
    pub condition: Option<String>,
    /// XML: the element around the group.
    pub element: Option<String>,
    /// A record before the group's items.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub header_fields: Vec<OutputField>,
    /// A record after the group's items.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub footer_fields: Vec<OutputField>,
}

/// Lines of filler at the end of a file, as wide as its widest record.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PadTo {
    /// The file's lines come to a multiple of this.
    #[schemars(range(min = 1, max = 10000))]
    pub lines: u32,
    /// What they are made of.
    pub with: char,
}

/// A format that has no settings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NoSettings {}

/// What ends a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum LineEnding {
    #[default]
    Lf,
    Crlf,
    Nel,
}

/// Values with a separator between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DelimitedOutput {
    /// Default `,`.
    #[schemars(length(min = 1, max = 16))]
    pub delimiter: Option<String>,
    /// Default `"`.
    pub quote: Option<char>,
    /// False leaves out the line of column names.
    pub header: Option<bool>,
    /// For text that a spreadsheet would run: Escape puts `'` before it, Keep does not. Default: a data error.
    pub formulas: Option<Formulas>,
    /// True writes a row in which every value is null. Default: a data error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_empty: Option<bool>,
}

/// What to do with text that a spreadsheet would run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum Formulas {
    Escape,
    Keep,
}

/// Values at fixed positions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FixedWidthOutput {
    /// What ranges count. Default chars.
    pub unit: Option<Unit>,
    /// True writes the empty string as blanks, like null, and blank rows. Default: a data error.
    pub allow_empty: Option<bool>,
}

/// An XML document.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct XmlOutput {
    /// The element, or path such as `Document/List`, around the items. Default `items`.
    pub root: Option<String>,
    /// Each item's element. Default `item`.
    pub fragment: Option<String>,
    /// The document's default namespace.
    pub xmlns: Option<String>,
}

/// One value of a written record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct OutputField {
    /// The item's field, or in a header or a footer that of `first`. Optional with a `value`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(min = 1))]
    pub name: String,
    /// An expression to write in its place.
    pub value: Option<String>,
    /// Its name in the file. In XML, a path such as `Amt/@Ccy`.
    pub column: Option<String>,
    /// For a date or timestamp, such as `%d/%m/%Y`.
    pub format: Option<String>,
    /// A number's decimal places. It is never rounded.
    #[schemars(range(max = 38))]
    pub places: Option<u8>,
    /// With 2, 10.5 is written `1050`.
    #[schemars(range(max = 38))]
    pub implied_decimals: Option<u8>,
    /// Default `.`.
    pub decimal_separator: Option<char>,
    /// Fixed width: its positions, such as `1-10`.
    pub range: Option<String>,
    /// Fixed width. Default: Right for numbers, else Left.
    pub align: Option<Align>,
    /// Fixed width: what fills it. Default a space.
    pub pad: Option<char>,
}

/// The side of its range that a value touches.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum Align {
    Left,
    Right,
}

impl FileWriter {
    /// What ends each line.
    pub fn line_end(&self) -> &'static str {
        match self.line_ending.unwrap_or_default() {
            LineEnding::Lf | LineEnding::Nel => "\n",
            LineEnding::Crlf => "\r\n",
        }
    }

    /// The name of its format, if that is not text.
    pub fn binary_format(&self) -> Option<&'static str> {
        self.parquet.map(|_| "parquet").or(self.excel.as_ref().map(|_| "excel"))
    }

    /// Whether each line feed is written as EBCDIC's NEL.
    pub fn ends_lines_with_nel(&self) -> bool {
        self.line_ending == Some(LineEnding::Nel)
    }

    /// The `headerFields` and `footerFields` of the file, and then of each of its `groups`.
    pub fn frame_fields(&self) -> impl Iterator<Item = [&[OutputField]; 2]> {
        let of_groups = self.groups.iter().map(|group| [&group.header_fields[..], &group.footer_fields[..]]);
        [[&self.header_fields[..], &self.footer_fields[..]]].into_iter().chain(of_groups)
    }

    /// The settings that the two halves of a restarted file must share.
    pub fn layout(&self) -> Value {
        let places = self.fields.iter().map(|field| {
            json!([field.column(), field.range, field.format, field.implied_decimals, field.decimal_separator])
        });
        let layout = json!([
            self.encoding,
            if self.ends_lines_with_nel() { "\u{85}" } else { self.line_end() },
            self.delimited.as_ref().map(|delimited| json!([delimited.delimiter(), delimited.quote()])),
            self.fixed_width.map(|fixed| fixed.unit.unwrap_or_default()),
            self.json.is_some(),
            self.xml.as_ref().map(|xml| json!([xml.root(), xml.fragment()])),
            places.collect::<Value>(),
        ]);
        if let Some(format) = self.binary_format() {
            return json!([layout, format]);
        }
        let keys: Vec<_> = self.groups.iter().map(|group| json!([group.by, group.condition])).collect();
        if keys.is_empty() { layout } else { json!([layout, keys]) }
    }
}

impl DelimitedOutput {
    /// What stands between two values.
    pub fn delimiter(&self) -> &str {
        self.delimiter.as_deref().unwrap_or(",")
    }

    /// What stands around a value that needs it.
    pub fn quote(&self) -> char {
        self.quote.unwrap_or('"')
    }
}

impl XmlOutput {
    /// The path of the elements around the items.
    pub fn root(&self) -> &str {
        self.root.as_deref().unwrap_or("items")
    }

    /// The name of an item's element.
    pub fn fragment(&self) -> &str {
        self.fragment.as_deref().unwrap_or("item")
    }

    /// Whether this can name an element or an attribute, without a prefix.
    pub fn is_name(name: &str) -> bool {
        let starts = |c: char| c == '_' || c.is_ascii_alphabetic() || (c >= 'À' && c.is_alphabetic());
        name.starts_with(starts) && name.chars().all(|c| starts(c) || matches!(c, '0'..='9' | '-' | '.'))
    }

    /// Whether this is a path of elements that may end in an attribute, or `.` for the item's own text.
    pub fn is_path(path: &str) -> bool {
        let mut steps = path.rsplit('/');
        let last = steps.next().unwrap_or_default();
        path == "." || (Self::is_name(last.strip_prefix('@').unwrap_or(last)) && steps.all(Self::is_name))
    }
}

impl OutputField {
    /// Its name in the file.
    pub fn column(&self) -> &str {
        self.column.as_deref().unwrap_or(&self.name)
    }

    /// What messages call it, as the field at this index of its list.
    pub fn label(&self, index: usize) -> String {
        match (self.column(), &self.range) {
            ("", Some(range)) => format!("at {range}"),
            ("", None) => format!("number {}", index + 1),
            (column, _) => column.to_owned(),
        }
    }

    /// The expression that gives its value in a header or a footer.
    pub fn frame_value(&self) -> String {
        self.value.clone().unwrap_or_else(|| format!("first[{}]", json!(self.name)))
    }

    /// Whether it has a setting that only a number can take.
    pub fn is_numeric(&self) -> bool {
        self.places.is_some() || self.implied_decimals.is_some() || self.decimal_separator.is_some()
    }

    /// Its positions from 0, if it has a valid `range`.
    pub fn span(&self) -> Option<Range<usize>> {
        let range = self.range.as_deref()?;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let [first, last] = [first, last].map(|position| position.trim().parse::<u16>().ok().map(usize::from));
        Some(first?.checked_sub(1)?..last?).filter(|span| !span.is_empty())
    }
}
