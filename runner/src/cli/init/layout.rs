//! The reader's settings: those of the flags, and from the top of a document, where its records are.

use std::{
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::{Map, Value, json};
use tranche_model::{Encoding, Fault, Reason};

use super::{
    json_items::{Place, has_several_values},
    xml_items,
};
use crate::{
    cli::{Error, Result},
    formats::identify,
    secrets::Secrets,
    storage::{Check, FileBytes, Layers, Payload, disk, plain_name, unreadable},
};

const TOP_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Delimited,
    Parquet,
    Json,
    #[value(name = "jsonLines", alias = "jsonl")]
    JsonLines,
    Xml,
    Excel,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Settings of the reader")]
pub(super) struct Settings {
    /// By default the file's first bytes or its suffix tell, and otherwise it is delimited.
    #[arg(long)]
    format: Option<Format>,
    /// An archive's entries to read, such as '*.csv'. By default, all.
    #[arg(long, value_name = "GLOB")]
    pub entries: Option<String>,
    /// The encoding, if it is not UTF-8: windows-1252, say.
    #[arg(long)]
    pub encoding: Option<String>,
    /// How many lines to pass over at the top.
    #[arg(long, value_name = "COUNT")]
    lines_to_skip: Option<u32>,
    /// Delimited: how many lines to pass over at the end, such as a line of totals.
    #[arg(long, value_name = "COUNT")]
    lines_to_skip_at_end: Option<u32>,
    /// Delimited: what stands between two values.
    #[arg(long)]
    delimiter: Option<String>,
    /// Delimited: the character around a value. Empty means none.
    #[arg(long)]
    quote: Option<String>,
    /// Delimited: the character that makes the next one plain text.
    #[arg(long)]
    escape: Option<char>,
    /// Delimited: lines that begin with this are passed over.
    #[arg(long)]
    comment: Option<String>,
    /// Delimited and Excel: the columns of a file without a header. To replace a header, add --header.
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    names: Option<Vec<String>>,
    /// Delimited and Excel: the first row is the header, even if it has dates or numbers. With =false, it is a record.
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    header: Option<bool>,
    /// Delimited: rows may have fewer values than there are columns, or more, which are left out.
    #[arg(long)]
    ragged: bool,
    /// JSON: where the array is, such as /data. By default, the first array of objects.
    #[arg(long)]
    pointer: Option<String>,
    /// JSON: the records are the members of an object, and their keys go into a field of this name.
    #[arg(long, value_name = "NAME")]
    key_field: Option<String>,
    /// XML: the element that is an item. By default, the repeated one that holds the most.
    #[arg(long)]
    fragment: Option<String>,
    /// Excel: the sheet to read. By default, the only visible one that has data.
    #[arg(long)]
    sheet: Option<String>,
    /// Excel: the cells to read, header included, such as B3:F.
    #[arg(long)]
    range: Option<String>,
}

/// A file's name without its suffixes, and the suffix that tells its format.
pub(super) fn split_name(file: &Path) -> (String, String) {
    let plain = PathBuf::from(plain_name(&file.to_string_lossy()));
    let suffix = plain.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    (plain.file_stem().unwrap_or_default().to_string_lossy().into_owned(), suffix)
}

impl Settings {
    /// The settings of a `file` reader, but for its `path` and `fields`.
    pub(super) fn resolve(&self, file: &Path) -> Result<Map<String, Value>> {
        let (name, bytes) = self.first_bytes(file)?;
        let top = self.decode(&bytes);
        let place = || match (&self.pointer, &self.key_field) {
            (None, None) => Place::find(&top),
            (pointer, key_field) => {
                Some(Place { pointer: pointer.clone().unwrap_or_default(), key_field: key_field.clone() })
            }
        };
        let suffix = split_name(&name).1;
        let suffix = match identify::Format::of_text(&top[..top.floor_char_boundary(identify::HEAD_BYTES)]) {
            _ if self.delimiter.is_some() || self.quote.is_some() => suffix.as_str(),
            Some(identify::Format::Json | identify::Format::JsonLines) if !suffix.contains("json") => "json",
            Some(identify::Format::Xml) => "xml",
            _ => suffix.as_str(),
        };
        let binary = identify::Format::of_binary(&bytes[..bytes.len().min(identify::HEAD_BYTES)]);
        let format = self.format.unwrap_or_else(|| match suffix {
            _ if matches!(binary, Some(identify::Format::Xlsx | identify::Format::Xls)) => Format::Excel,
            _ if matches!(binary, Some(identify::Format::Parquet)) => Format::Parquet,
            "json" if top.starts_with('{') && (has_several_values(&top) || place().is_none()) => Format::JsonLines,
            "jsonl" | "ndjson" if !top.starts_with('[') => Format::JsonLines,
            "json" | "jsonl" | "ndjson" => Format::Json,
            "xml" => Format::Xml,
            _ => Format::Delimited,
        });
        let Self { delimiter, quote, escape, comment, names, .. } = self;
        let delimited = json!({"delimiter": delimiter, "quote": quote, "escape": escape, "comment": comment, "names": names, "header": self.header, "ragged": self.ragged.then_some(true)});
        let mut delimited = without_nulls(delimited);
        let mut excel = without_nulls(json!({"sheet": self.sheet, "range": self.range}));
        if matches!(format, Format::Excel) {
            excel.extend(["names", "header"].into_iter().filter_map(|name| delimited.shift_remove_entry(name)));
        }
        let misplaced = [
            (!delimited.is_empty() && !matches!(format, Format::Delimited), "a flag of delimited files"),
            (self.pointer.is_some() && !matches!(format, Format::Json), "--pointer"),
            (self.key_field.is_some() && !matches!(format, Format::Json), "--key-field"),
            (self.fragment.is_some() && !matches!(format, Format::Xml), "--fragment"),
            (!excel.is_empty() && !matches!(format, Format::Excel), "a flag of workbooks"),
        ];
        if let Some((_, flag)) = misplaced.into_iter().find(|&(is_misplaced, _)| is_misplaced) {
            return Err(Error::Usage(format!("{flag} does not suit this file's format: set --format")));
        }
        let (name, settings) = match format {
            Format::Parquet => ("parquet", json!({})),
            Format::Delimited => ("delimited", delimited.into()),
            Format::Json => {
                let (pointer, key_field) = place().map(|place| (place.pointer, place.key_field)).unzip();
                let pointer = pointer.filter(|pointer| !pointer.is_empty());
                ("json", without_nulls(json!({"pointer": pointer, "keyField": key_field})).into())
            }
            Format::Excel => ("excel", excel.into()),
            Format::JsonLines => ("jsonLines", json!({})),
            Format::Xml => {
                let unknown = || Error::Usage("cannot tell which elements are the items: set --fragment".to_owned());
                (
                    "xml",
                    json!({"fragments": [self.fragment.clone().or_else(|| xml_items::fragment(&top)).ok_or_else(unknown)?]}),
                )
            }
        };
        Ok(without_nulls(
            json!({"entries": self.entries, "encoding": self.encoding, "linesToSkip": self.lines_to_skip, "linesToSkipAtEnd": self.lines_to_skip_at_end, name: settings}),
        ))
    }

    /// Only names are looked for in the text, so a byte that is no text does no harm.
    fn decode(&self, top: &[u8]) -> String {
        let encoding = self.encoding.as_deref().and_then(Encoding::for_label);
        let text = encoding.unwrap_or(Encoding::UTF_8).decode_lossy(top);
        let rest = text.splitn(self.lines_to_skip.unwrap_or(0) as usize + 1, '\n').last();
        rest.unwrap_or_default().trim_start().to_owned()
    }

    /// The name and the top of the file, or of its first entry.
    pub(super) fn first_bytes(&self, file: &Path) -> Result<(PathBuf, Vec<u8>)> {
        self.unpack(file).map_err(|fault| match fault.reason {
            Reason::KeyUnusable => Error::Usage(format!(
                "{} is encrypted: run this on a decrypted sample, and then set `path` and `decrypt` in the manifest",
                file.display()
            )),
            _ => Error::Usage(fault.to_string()),
        })
    }

    /// The name and the content of the file, or of its first entry.
    pub(super) fn content(&self, file: &Path) -> tranche_model::Result<Option<(PathBuf, Box<dyn FileBytes>)>> {
        let stored = disk::open(file)
            .map_err(|error| Fault::new(Reason::InputUnreadable, format!("cannot read {}: {error}", file.display())))?;
        let layers = Layers::new(self.entries.as_deref(), None, &Secrets::default())?;
        Ok(match layers.open(&file.to_string_lossy(), stored, Check::AsItIsRead)? {
            Payload::File(content) => Some((file.to_owned(), content)),
            Payload::Archive(archive) => (archive.len() > 0).then(|| (archive.name(0).into(), archive.open(0))),
        })
    }

    fn unpack(&self, file: &Path) -> tranche_model::Result<(PathBuf, Vec<u8>)> {
        // The reader will say what is missing.
        let Some((name, content)) = self.content(file)? else { return Ok(Default::default()) };
        let mut bytes = Vec::new();
        let read = content.read_from(0)?.take(TOP_BYTES).read_to_end(&mut bytes);
        read.map_err(|error| unreadable(error).at(file.display()))?;
        Ok((name, bytes))
    }
}

pub(super) fn without_nulls(object: Value) -> Map<String, Value> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}
