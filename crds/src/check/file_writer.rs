//! Checks a file writer.

use std::collections::HashSet;

use jiff::{Timestamp, fmt::strtime, tz::TimeZone};
use tranche_model::{Bindings, Heap, Result, Scope};

use super::{Location, suggest};
use crate::{Align, FileWriter, OutputField, Step, XmlOutput};

/// Checks what does not depend on the items, for all of a step's file writers.
pub(super) fn check_files(step: &Step, job_scope: &Scope, at: &Location<'_>) -> Result<()> {
    let of_skips = step.skip.iter().flat_map(|skip| &skip.writers).enumerate();
    let writers =
        (step.writers.iter().enumerate().map(|(index, writer)| (writer, false, at.field("writers").index(index))))
            .chain(of_skips.map(|(index, writer)| (writer, true, at.field("skip.writers").index(index))));
    let mut paths = HashSet::new();
    for (writer, is_of_skips, at) in writers {
        let (Some(file), at) = (&writer.file, at.field("file")) else { continue };
        let mut path = at.field("path").file_path(&file.path, job_scope)?;
        let path = path.render(&mut Heap::default(), &Bindings::default(), str::to_owned).unwrap_or(file.path.clone());
        if path.ends_with('/') {
            return Err(at.field("path").invalid("must name a file, and not a folder"));
        }
        if !paths.insert(path) {
            return Err(at.field("path").invalid("is also another writer's path"));
        }
        if let Some(header) = &file.header {
            at.field("header").template(header, job_scope)?;
        }
        if let Some(footer) = &file.footer {
            let scope = FileWriter::footer_scope(job_scope, 1, step.totals.keys().map(String::as_str));
            if at.field("footer").template(footer, &scope)?.uses_totals() && is_of_skips {
                let problem = "cannot state `totals`, since skipped records are in none: use `count`";
                return Err(at.field("footer").invalid(problem));
            }
        }
        check_format(file, &at)?;
    }
    Ok(())
}

fn check_format(file: &FileWriter, at: &Location<'_>) -> Result<()> {
    if let Some(label) = &file.encoding
        && encoding_rs::Encoding::for_label_no_replacement(label.as_bytes()).is_none()
    {
        return Err(at.field("encoding").invalid(format!("`{label}` is not an encoding such as windows-1252")));
    }
    if let Some(delimited) = &file.delimited {
        let quote = delimited.quote();
        if delimited.delimiter().contains(['\n', '\r', quote]) || !quote.is_ascii_punctuation() {
            let rule = "the quote must be punctuation, and the delimiter must hold neither it nor a line break";
            return Err(at.field("delimited").invalid(rule));
        }
    }
    if let Some(xml) = &file.xml
        && !xml.root().split('/').chain([xml.fragment()]).all(XmlOutput::is_name)
    {
        return Err(at.field("xml").invalid("`root` and `fragment` must be names of elements, without a prefix"));
    }
    Ok(())
}

/// `scope` is that of the items, or of the elements if `has_each`.
pub(super) fn check_fields(file: &FileWriter, scope: &Scope, has_each: bool, at: &Location<'_>) -> Result<()> {
    let known = scope.fields().filter(|_| !has_each);
    let scope = if has_each { &scope.with_each() } else { scope };
    let (mut columns, mut spans) = (HashSet::new(), Vec::new());
    for (index, field) in file.fields.iter().enumerate() {
        let at = at.field("fields").index(index);
        match (&field.value, known) {
            (Some(value), _) => drop(at.field("value").expression(value, scope)?),
            (None, Some(known)) if known.slot(&field.name).is_none() => {
                let hint = suggest(&field.name, known.fields().iter().map(String::as_str));
                return Err(at.field("name").invalid(format!("the items have no field `{}`{hint}", field.name)));
            }
            (None, _) => {}
        }
        if !columns.insert(field.column()) && file.fixed_width.is_none() {
            return Err(at.invalid(format!("`{}` is written twice: give one of them a `column`", field.column())));
        }
        if file.xml.is_some() && !XmlOutput::is_path(field.column()) {
            return Err(at.invalid("needs a `column` that XML allows, such as Name, Amt/InstdAmt or Amt/@Ccy"));
        }
        check_value_format(field, &at)?;
        if file.fixed_width.is_some() {
            let span = field.span().ok_or_else(|| at.invalid("needs a `range` such as \"1-10\", up to 65535"))?;
            if spans.iter().any(|(start, end)| span.start < *end && *start < span.end) {
                return Err(at.field("range").invalid("overlaps another field's"));
            }
            spans.push((span.start, span.end));
        } else if field.range.is_some() || field.align.is_some() || field.pad.is_some() {
            return Err(at.invalid("`range`, `align` and `pad` need fixedWidth"));
        }
    }
    Ok(())
}

fn check_value_format(field: &OutputField, at: &Location<'_>) -> Result<()> {
    let settings = [field.format.is_some(), field.places.is_some(), field.implied_decimals.is_some()];
    if settings.iter().filter(|&&is_set| is_set).count() > 1
        || (field.decimal_separator.is_some() && (settings[0] || settings[2]))
    {
        return Err(at.invalid("may have `format`, or `impliedDecimals`, or `places` and `decimalSeparator`"));
    }
    if let Some(format) = &field.format
        && (!format.contains('%') || strtime::format(format, &Timestamp::UNIX_EPOCH.to_zoned(TimeZone::UTC)).is_err())
    {
        return Err(at.field("format").invalid("must be written as for strftime, such as \"%d/%m/%Y\""));
    }
    if field.decimal_separator.is_some_and(|mark| mark.is_alphanumeric() || mark.is_control() || mark == '-') {
        return Err(at.field("decimalSeparator").invalid("cannot be a letter, a digit or a sign"));
    }
    match field.pad {
        Some('0') if field.align == Some(Align::Left) => Err(at.invalid("zeros after a number would change it")),
        Some(pad) if !(pad == '0' || pad == ' ' || pad.is_ascii_punctuation() || pad.is_ascii_alphabetic()) => {
            Err(at.field("pad").invalid("must be a space, a zero, or an ASCII letter or punctuation mark"))
        }
        _ => Ok(()),
    }
}
