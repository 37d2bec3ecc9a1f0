//! Checks a reader.

use std::collections::HashSet;

use tranche_model::{Converter, Heap, Result, Schema, Scope};

use super::{Location, records, suggest};
use crate::{Delimited, Field, FileReader, Reader};

pub(super) const EBCDIC_PAGES: &str = "The EBCDIC pages are cp037, cp273, cp500, cp1047 and cp1140";

/// Returns the scope of expressions on the reader's items.
pub(super) fn check(reader: &Reader, at: &Location<'_>) -> Result<Scope> {
    if let Some(query) = &reader.postgres {
        return super::postgres::reader(query, &at.field("postgres"));
    }
    match &reader.file {
        Some(file) => check_file(file, &at.field("file")),
        None => Ok(at.job.scope().with_item()),
    }
}

fn check_file(file: &FileReader, at: &Location<'_>) -> Result<Scope> {
    let scope = at.job.scope();
    at.field("path").file_path(&file.path, &scope)?;
    if let Some(entries) = &file.entries {
        at.field("entries").template(entries, &scope)?;
    }
    if file.decrypt.as_ref().is_some_and(|decrypt| decrypt.key.is_none() && decrypt.passphrase.is_none()) {
        return Err(at.field("decrypt").invalid("needs `key`, or `passphrase` for files that are encrypted with one"));
    }
    if let (Some(label), None) = (&file.encoding, file.known_encoding()) {
        let problem = format!("`{label}` is not a known encoding, such as utf-8, windows-1252, utf-16le or shift_jis");
        return Err(at.field("encoding").invalid(problem).with_remedy(EBCDIC_PAGES));
    }
    if file.record_length.is_some() && file.fixed_width.is_none() && file.records.is_empty() {
        return Err(at.field("recordLength").invalid("needs fixedWidth or records"));
    }
    if file.parquet.is_some() && (file.encoding.is_some() || file.lines_to_skip.is_some()) {
        return Err(at.field("parquet").invalid("is not text, so it takes neither `encoding` nor `linesToSkip`"));
    }
    let has_lines = file.delimited.is_some() || file.fixed_width.is_some() || !file.records.is_empty();
    if file.lines_to_skip_at_end.is_some() && file.excel.is_none() && (!has_lines || file.record_length.is_some()) {
        return Err(at
            .field("linesToSkipAtEnd")
            .invalid("needs delimited, excel, fixedWidth or records, and no recordLength"));
    }
    if !file.records.is_empty() {
        return records::check(file, at);
    }
    check_fields(&file.fields, at)?;
    check_ranges(file.fixed_width.is_some(), &file.fields, at)?;
    if file.fixed_width.is_some() && file.fields.is_empty() {
        return Err(at.field("fixedWidth").invalid("needs `fields`, each with a `range`"));
    }
    if let Some(cobol) = &file.cobol
        && let Some(scope) = super::cobol::check(file, cobol, at)?
    {
        return Ok(scope);
    }
    super::document::check(file, at)?;
    super::excel::check_reader(file, at)?;
    if let Some(delimited) = &file.delimited {
        check_delimited(delimited, &file.fields, at)?;
        if !delimited.has_header() && delimited.names.is_empty() && file.fields.is_empty() {
            return Err(at.field("delimited").invalid("has no header, so it needs `names` or `fields`"));
        }
    }
    Ok(match file.fields.as_slice() {
        [] => scope.with_item(),
        fields => scope.with_item().with_fields(fields.iter().map(|field| field.name.as_str())),
    })
}

/// `owner` is the place that has the `fields`.
pub(super) fn check_fields(fields: &[Field], owner: &Location<'_>) -> Result<()> {
    let mut names = HashSet::new();
    for (index, field) in fields.iter().enumerate() {
        let at = owner.field("fields").index(index);
        if !names.insert(&field.name) {
            return Err(at.field("name").invalid(format!("`{}` is the name of an earlier field", field.name)));
        }
        // Without a type, the settings are checked once the table has given one.
        let Some(kind) = field.kind else { continue };
        let converter = Converter::new(kind, field.text_format()).map_err(|fault| fault.at(&at.path))?;
        if let Some(Err(fault)) = field.default.as_ref().map(|text| converter.parse(text, &mut Heap::default())) {
            return Err(at.field("default").invalid(&fault.message));
        }
    }
    Ok(())
}

pub(super) fn check_ranges(is_fixed_width: bool, fields: &[Field], owner: &Location<'_>) -> Result<()> {
    for (index, field) in fields.iter().enumerate() {
        let (setting, problem) = match is_fixed_width {
            true if field.positions().is_none() => ("range", r#"must be such as "1-10", "7" or "43-", counted from 1"#),
            true if field.column.is_some() => ("column", "has no meaning in a fixed-width record"),
            false if field.range.is_some() => ("range", "needs fixedWidth"),
            _ => continue,
        };
        return Err(owner.field("fields").index(index).field(setting).invalid(problem));
    }
    Ok(())
}

pub(super) fn check_delimited(delimited: &Delimited, fields: &[Field], owner: &Location<'_>) -> Result<()> {
    let at = owner.field("delimited");
    let delimiter = delimited.delimiter.as_deref().unwrap_or(",");
    if delimiter.contains(['\r', '\n']) {
        return Err(at.field("delimiter").invalid("cannot hold a line break"));
    }
    if delimiter == r"\t" {
        return Err(at.field("delimiter").invalid(r#"is a backslash and a t: for a tab, write "\t" in double quotes"#));
    }
    for (setting, mark) in [("quote", delimited.quote()), ("escape", delimited.escape)] {
        if mark.is_some_and(|mark| !mark.is_ascii_punctuation() || delimiter.contains(mark)) {
            return Err(at.field(setting).invalid("must be ASCII punctuation that is not in the delimiter"));
        }
    }
    check_names("delimited", &delimited.names, fields, owner)
}

/// Checks the `names` in a format's settings.
pub(super) fn check_names(format: &str, names: &[String], fields: &[Field], owner: &Location<'_>) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        return Err(owner.field(format).field("names").invalid(format!("has `{name}` twice")));
    }
    let schema = Schema::new(None, names);
    let is_missing = |field: &Field| field.required != Some(false) && schema.slot(field.column()).is_none();
    match fields.iter().position(is_missing) {
        Some(index) => {
            let column = fields[index].column();
            let hint = suggest(column, names.iter().map(String::as_str));
            Err(owner.field("fields").index(index).invalid(format!("`{column}` is not in {format}.names{hint}")))
        }
        None => Ok(()),
    }
}
