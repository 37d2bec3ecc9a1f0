//! Readers.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_model::Encoding;

use super::{
    Custom, Delimited, Exec, Field, FixedWidth, Group, JsonArray, NoSettings, PostgresReader, RecordType, Unit,
    XmlFragments,
};
use crate::rules::{exactly_one, needs};

/// Where a step's records come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = exactly_one(&["file", "postgres", "exec", "custom"]))]
pub struct Reader {
    /// Reads files.
    pub file: Option<FileReader>,
    /// Reads the rows of a query.
    pub postgres: Option<PostgresReader>,
    /// Reads what a program prints.
    pub exec: Option<Exec>,
    /// A reader of the user's own runner.
    pub custom: Option<Custom>,
}

/// Reads one file or many, in one format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = exactly_one(&["delimited", "fixedWidth", "records", "json", "jsonLines", "xml", "parquet", "cobol", "excel"]), transform = needs(&["group"], "records"))]
pub struct FileReader {
    /// A file, or a glob whose files are read in the order of their names. `$(…)` holds an expression. It may be an
    /// `s3://`, `gs://` or `az://` URL. gzip, zstd, ZIP and tar are unpacked, whatever the name.
    #[schemars(length(min = 1))]
    pub path: String,
    /// A glob that picks the entries of an archive, by default all. Without a slash, it matches in any folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub entries: Option<String>,
    /// Decrypts PGP files, and checks their signatures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decrypt: Option<super::Decrypt>,
    /// The encoding, such as `windows-1252` or EBCDIC's `cp037`. It is UTF-8 by default. A byte order mark overrules it.
    pub encoding: Option<String>,
    /// How many lines to pass over at the top of each file, before all else.
    pub lines_to_skip: Option<u32>,
    /// How many lines to pass over at the end of each file, counted back from the last one that is not empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 1000))]
    pub lines_to_skip_at_end: Option<u32>,
    /// Values that mean null in every field, such as `N/A`. A field's own `nullIf` adds to them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub null_if: Vec<String>,
    /// The length of each fixed-width record. Line ends between records are then optional.
    #[schemars(range(min = 1, max = 100_000))]
    pub record_length: Option<u32>,
    /// False makes a missing file, or a glob with no match, an empty input. By default it fails the step.
    pub strict: Option<bool>,
    /// Reads records as a COBOL copybook lays them out. It needs `encoding`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cobol: Option<super::Cobol>,
    /// Reads values with a separator between them, as in CSV.
    pub delimited: Option<Delimited>,
    /// Reads lines in which each field has its own `range`.
    pub fixed_width: Option<FixedWidth>,
    /// Reads lines of several types, each known by a pattern.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 64))]
    pub records: Vec<RecordType>,
    /// Makes one item of several lines of `records`.
    pub group: Option<Group>,
    /// Reads the objects of a JSON array.
    pub json: Option<JsonArray>,
    /// Reads one JSON object a line.
    pub json_lines: Option<NoSettings>,
    /// Reads elements of an XML document.
    pub xml: Option<XmlFragments>,
    /// Reads Parquet. Only the columns in `fields` are decoded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parquet: Option<NoSettings>,
    /// Reads a sheet of an Excel workbook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excel: Option<super::Excel>,
    /// The fields of each item. Other columns are left out. Without it, each column is a field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1600))]
    pub fields: Vec<Field>,
}

impl Reader {
    /// The settings that decide where records begin and end. They must not change once the step has committed.
    pub fn splitting(&self) -> Value {
        if self.exec.is_some() || self.custom.is_some() {
            return json!({"custom": self.custom.as_ref().map(|custom| &custom.name)});
        }
        let query = self.postgres.as_ref().map(PostgresReader::splitting);
        query.or(self.file.as_ref().map(FileReader::splitting)).unwrap_or_default()
    }
}

impl FileReader {
    /// The encoding that `encoding` names, if it is set and known.
    pub fn known_encoding(&self) -> Option<Encoding> {
        Encoding::for_label(self.encoding.as_ref()?)
    }

    /// The name of the setting that chooses its format.
    pub fn format_name(&self) -> &'static str {
        let formats = [
            ("cobol", self.cobol.is_some()),
            ("fixedWidth", self.fixed_width.is_some()),
            ("records", !self.records.is_empty()),
            ("json", self.json.is_some()),
            ("parquet", self.parquet.is_some()),
            ("jsonLines", self.json_lines.is_some()),
            ("xml", self.xml.is_some()),
            ("excel", self.excel.is_some()),
        ];
        formats.into_iter().find(|&(_, is_set)| is_set).map_or("delimited", |(name, _)| name)
    }

    /// Whether its format has one way to write both null and the empty string.
    pub fn reads_empty_as_null(&self) -> bool {
        self.delimited.is_some()
            || self.fixed_width.is_some()
            || !self.records.is_empty()
            || self.cobol.is_some()
            || self.excel.is_some()
    }

    /// What `recordLength` counts.
    pub fn unit(&self) -> Unit {
        let mut layouts =
            self.fixed_width.iter().chain(self.records.iter().filter_map(|kind| kind.fixed_width.as_ref()));
        layouts.next().and_then(|layout| layout.unit).unwrap_or_default()
    }

    /// The names of the record types that have details, in order.
    pub fn parent_names(&self) -> Vec<&str> {
        let names: BTreeSet<_> = self.records.iter().filter_map(|kind| kind.parent.as_deref()).collect();
        names.into_iter().collect()
    }

    /// A type may be added for lines that matched none, so only what ties lines together is compared.
    fn records_splitting(&self) -> Value {
        let pattern = |name: &str| self.records.iter().find(|kind| kind.name == name).map(|kind| &kind.pattern);
        let delimited = self.records.iter().filter_map(|kind| kind.delimited.as_ref());
        let quoting: BTreeSet<_> = delimited.map(|it| (&it.delimiter, it.quote(), it.escape)).collect();
        let mut settings = json!({
            "quoting": quoting,
            "parents": self.parent_names().into_iter().map(|name| (name, pattern(name))).collect::<Vec<_>>(),
            "group": self.group.as_ref().map(|group| [pattern(&group.start), group.end.as_deref().and_then(pattern)]),
        });
        if self.records.iter().any(RecordType::has_header) {
            settings["header"] = true.into();
        }
        settings
    }

    fn splitting(&self) -> Value {
        // Lines end at the same bytes in all other encodings, so one can be named after the first accent has failed.
        let encoding = self.known_encoding().filter(|encoding| !encoding.is_ascii_compatible());
        let mut settings = json!({
            "encoding": encoding.map(|encoding| encoding.name()),
            "linesToSkip": self.lines_to_skip.filter(|&lines| lines > 0),
            "recordLength": self.record_length.map(|length| (length, self.unit())),
            // The reader compares the copybook, which may be in a file.
            "cobol": self.cobol.as_ref().map(|cobol| cobol.framing.unwrap_or_default()),
            "fixedWidth": self.fixed_width.as_ref().map(|_| true),
            "records": (!self.records.is_empty()).then(|| self.records_splitting()),
            "delimited": self.delimited.as_ref().map(Delimited::splitting),
            "json": self.json.as_ref().map(|json| json.pointer.as_deref().unwrap_or_default()),
            "jsonIsKeyed": self.json.as_ref().and_then(|json| json.key_field.as_ref()).map(|_| true),
            "excel": self.excel.as_ref().map(super::Excel::splitting),
            "jsonLines": self.json_lines,
            "parquet": self.parquet,
            "xml": self.xml.as_ref().map(|xml| xml.splitting(&self.fields)),
        });
        // A setting that a later version adds must not make stored settings differ.
        settings.as_object_mut().expect("it is an object").retain(|_, setting| !setting.is_null());
        settings
    }
}
