//! The reader's settings: those of the flags, and from the top of a document, where its records are.

use std::{
    collections::HashMap,
    io::Read,
    path::{Path, PathBuf},
};

use encoding_rs::{Encoding, UTF_8};
use quick_xml::events::Event;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value, json};
use tranche_model::{Fault, Reason};

use crate::{
    cli::{Error, Result},
    secrets::Secrets,
    storage::{Check, Layers, Payload, disk, plain_name, unreadable},
};

const TOP_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Delimited,
    Json,
    #[value(name = "jsonLines", alias = "jsonl")]
    JsonLines,
    Xml,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Settings of the reader")]
pub(super) struct Settings {
    /// By default the suffix of the file's name tells, and an unknown one means delimited.
    #[arg(long)]
    format: Option<Format>,
    /// An archive's entries to read, such as '*.csv'. By default, all.
    #[arg(long, value_name = "GLOB")]
    entries: Option<String>,
    /// The encoding, if it is not UTF-8: windows-1252, say.
    #[arg(long)]
    encoding: Option<String>,
    /// How many lines to pass over at the top.
    #[arg(long, value_name = "COUNT")]
    lines_to_skip: Option<u32>,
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
    /// Delimited: the columns of a file without a header. To replace a header, add --header.
    #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
    names: Option<Vec<String>>,
    /// Delimited: the first row is the header, even if it has dates or numbers. With =false, it is a record.
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    header: Option<bool>,
    /// JSON: where the array is, such as /data. By default, the first array of objects.
    #[arg(long)]
    pointer: Option<String>,
    /// XML: the element that is an item. By default, the repeated one that holds the most.
    #[arg(long)]
    fragment: Option<String>,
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
        let (name, top) = self.top(file).map_err(|fault| match fault.reason {
            Reason::KeyUnusable => Error::Usage(format!(
                "{} is encrypted: run this on a decrypted sample, and then set `path` and `decrypt` in the manifest",
                file.display()
            )),
            _ => Error::Usage(fault.to_string()),
        })?;
        let pointer = || self.pointer.clone().or_else(|| first_array(&top, 0));
        let format = self.format.unwrap_or_else(|| match split_name(&name).1.as_str() {
            "json" if top.starts_with('{') && (has_several_values(&top) || pointer().is_none()) => Format::JsonLines,
            "jsonl" | "ndjson" if !top.starts_with('[') => Format::JsonLines,
            "json" | "jsonl" | "ndjson" => Format::Json,
            "xml" => Format::Xml,
            _ => Format::Delimited,
        });
        let Self { delimiter, quote, escape, comment, names, .. } = self;
        let delimited = json!({"delimiter": delimiter, "quote": quote, "escape": escape, "comment": comment, "names": names, "header": self.header});
        let delimited = without_nulls(delimited);
        let misplaced = [
            (!delimited.is_empty() && !matches!(format, Format::Delimited), "a flag of delimited files"),
            (self.pointer.is_some() && !matches!(format, Format::Json), "--pointer"),
            (self.fragment.is_some() && !matches!(format, Format::Xml), "--fragment"),
        ];
        if let Some((_, flag)) = misplaced.into_iter().find(|&(is_misplaced, _)| is_misplaced) {
            return Err(Error::Usage(format!("{flag} does not suit this file's format: set --format")));
        }
        let (name, settings) = match format {
            Format::Delimited => ("delimited", delimited.into()),
            Format::Json => ("json", without_nulls(json!({"pointer": pointer()})).into()),
            Format::JsonLines => ("jsonLines", json!({})),
            Format::Xml => {
                let unknown = || Error::Usage("cannot tell which elements are the items: set --fragment".to_owned());
                (
                    "xml",
                    json!({"fragments": [self.fragment.clone().or_else(|| item_element(&top)).ok_or_else(unknown)?]}),
                )
            }
        };
        Ok(without_nulls(
            json!({"entries": self.entries, "encoding": self.encoding, "linesToSkip": self.lines_to_skip, name: settings}),
        ))
    }

    /// The name and the top of the file, or of its first entry. Only names are looked for in it, so a byte that is no
    /// text does no harm.
    fn top(&self, file: &Path) -> tranche_model::Result<(PathBuf, String)> {
        let stored = disk::open(file)
            .map_err(|error| Fault::new(Reason::InputUnreadable, format!("cannot read {}: {error}", file.display())))?;
        let layers = Layers::new(self.entries.as_deref(), None, &Secrets::default())?;
        let (name, content) = match layers.open(&file.to_string_lossy(), stored, Check::AsItIsRead)? {
            Payload::File(content) => (file.to_owned(), content),
            Payload::Archive(archive) if archive.len() > 0 => (archive.name(0).into(), archive.open(0)),
            // The reader will say what is missing.
            Payload::Archive(_) => return Ok(Default::default()),
        };
        let mut bytes = Vec::new();
        let read = content.read_from(0)?.take(TOP_BYTES).read_to_end(&mut bytes);
        read.map_err(|error| unreadable(error).at(file.display()))?;
        let encoding = self.encoding.as_ref().and_then(|label| Encoding::for_label(label.as_bytes()));
        let text = encoding.unwrap_or(UTF_8).decode(&bytes).0;
        let rest = text.splitn(self.lines_to_skip.unwrap_or(0) as usize + 1, '\n').last();
        Ok((name, rest.unwrap_or_default().trim_start().to_owned()))
    }
}

fn without_nulls(object: Value) -> Map<String, Value> {
    object
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect()
}

/// The JSON value that the text starts with, and the text after it.
fn take<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    Some((values.next()?.ok()?, text[values.byte_offset()..].trim_start()))
}

fn has_several_values(text: &str) -> bool {
    take::<IgnoredAny>(text).is_some_and(|(_, rest)| rest.starts_with('{'))
}

/// The pointer to the first array of objects in an object, whose text may be cut off.
fn first_array(object: &str, depth: usize) -> Option<String> {
    let mut rest = object.strip_prefix('{').filter(|_| depth < 8)?;
    loop {
        let (key, after) = take::<String>(rest)?;
        let value = after.strip_prefix(':')?.trim_start();
        let is_array = value.strip_prefix('[').is_some_and(|elements| elements.trim_start().starts_with('{'));
        if let Some(below) = is_array.then(String::new).or_else(|| first_array(value, depth + 1)) {
            return Some(format!("/{}{below}", key.replace('~', "~0").replace('/', "~1")));
        }
        rest = take::<IgnoredAny>(value)?.1.strip_prefix(',')?;
    }
}

/// Of the elements that hold elements or attributes, the repeated one with the most text, or else the root's largest.
fn item_element(document: &str) -> Option<String> {
    #[derive(Default)]
    struct ElementStats {
        is_repeated: bool,
        has_parts: bool,
        is_below_root: bool,
        bytes: u64,
        last_parent: Option<u64>,
    }
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(document), HashMap::<String, ElementStats>::new());
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<(String, u64)> = Vec::new();
    loop {
        let at = reader.buffer_position();
        match reader.read_event() {
            Ok(Event::Start(tag)) => {
                let name = tag.local_name().into_inner().to_owned();
                let parent = open.last().map(|(parent, start)| {
                    elements.entry(parent.clone()).or_default().has_parts = true;
                    *start
                });
                let stats = elements.entry(name.clone()).or_default();
                stats.is_repeated |= parent.is_some() && std::mem::replace(&mut stats.last_parent, parent) == parent;
                stats.has_parts |= tag.attributes().next().is_some();
                stats.is_below_root |= open.len() == 1;
                open.push((name, at));
            }
            Ok(Event::End(_)) => {
                let (name, start) = open.pop()?;
                elements.entry(name).or_default().bytes += reader.buffer_position() - start;
            }
            Ok(Event::Eof) | Err(_) => break,
            Ok(_) => {}
        }
    }
    let candidates = elements.into_iter().filter(|(_, stats)| stats.has_parts);
    candidates
        .max_by_key(|(name, it)| (it.is_repeated, it.is_repeated || it.is_below_root, it.bytes, name.clone()))
        .map(|it| it.0)
}
