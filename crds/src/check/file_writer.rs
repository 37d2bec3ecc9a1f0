//! Checks a file writer.

use std::collections::HashSet;

use jiff::{Timestamp, fmt::strtime, tz::TimeZone};
use tranche_model::{Bindings, Expr, Heap, Result, Scope};

use super::{Location, suggest};
use crate::{Align, FileWriter, OutputField, Step, XmlOutput, is_url};

/// Stands for a value of the item in a path.
const KEY: char = '\u{1}';

/// Checks all of a step's file writers. `scopes` are those of the items, and of the skips as items.
pub(super) fn check_files(step: &Step, scopes: [&Scope; 2], at: &Location<'_>) -> Result<()> {
    let of_skips = step.skip.iter().flat_map(|skip| &skip.writers).enumerate();
    let writers =
        (step.writers.iter().enumerate().map(|(index, writer)| (writer, false, at.field("writers").index(index))))
            .chain(of_skips.map(|(index, writer)| (writer, true, at.field("skip.writers").index(index))));
    let mut paths = HashSet::new();
    for (writer, is_of_skips, at) in writers {
        let (Some(file), at) = (&writer.file, at.field("file")) else { continue };
        let scope = scopes[usize::from(is_of_skips)];
        let scope = if writer.for_each.is_some() { &scope.with_each() } else { scope };
        if !paths.insert(check_path(&file.path, scope, &at.field("path"))?) {
            return Err(at.field("path").invalid("is also another writer's path"));
        }
        if file.encrypt.is_none() && [".pgp", ".gpg"].iter().any(|end| file.path.to_ascii_lowercase().ends_with(end)) {
            return Err(at.field("path").invalid("names a PGP message, and the writer has no `encrypt`"));
        }
        check_format(file, &at)?;
        super::excel::check_writer(file, &at)?;
        check_fields(file, &file.fields, Record::Item, scope, &at.field("fields"))?;
        check_groups(file, scope, &at)?;
        check_frames(file, &scope.for_frame(step.totals.keys().map(String::as_str)), is_of_skips, &at)?;
    }
    Ok(())
}

/// Returns the path as far as it is known.
fn check_path(source: &str, scope: &Scope, at: &Location<'_>) -> Result<String> {
    let mut template = at.file_path(source, scope)?;
    let has_keys = !template.take_variable_parts(KEY).is_empty();
    let (mut heap, bindings) = (Heap::default(), Bindings::default());
    let path = template.render(&mut heap, &bindings, str::to_owned).ok();
    let outline = path.clone().unwrap_or_else(|| template.render_message(&mut heap, &bindings));
    if let Some((before, after)) = outline.split_once(KEY).filter(|_| has_keys) {
        if is_url(before) && before.matches('/').count() < 3 {
            return Err(at.invalid("may take folders and a name from the items, but not a connection or a bucket"));
        }
        if after.contains("//") || after.split('/').skip(1).any(|step| step == "..") {
            return Err(at.invalid("cannot have `..` or `//` after a value of the item"));
        }
    }
    if outline.ends_with('/') {
        return Err(at.invalid("must name a file, and not a folder"));
    }
    Ok(path.filter(|_| !has_keys).unwrap_or_else(|| source.to_owned()))
}

fn check_groups(file: &FileWriter, scope: &Scope, at: &Location<'_>) -> Result<()> {
    for (index, group) in file.groups.iter().enumerate() {
        let at = at.field("groups").index(index);
        at.field("by").expression(&group.by, scope)?;
        if let Some(condition) = &group.condition {
            at.field("if").expression(condition, scope)?;
        }
        match (&file.xml, &group.element) {
            (None, Some(_)) => return Err(at.field("element").invalid("needs xml")),
            (Some(_), name) if !name.as_deref().is_some_and(XmlOutput::is_name) => {
                return Err(
                    at.invalid("needs an `element`: the name of the element around the group, without a prefix")
                );
            }
            _ => {}
        }
    }
    match file.pad_to {
        Some(_) if file.fixed_width.is_none() => Err(at.field("padTo").invalid("needs fixedWidth")),
        Some(pad) if !(pad.with == ' ' || pad.with.is_ascii_graphic()) => {
            Err(at.field("padTo.with").invalid("must be a printable ASCII character"))
        }
        _ => Ok(()),
    }
}

/// Checks the headers and footers of the file and of its groups.
fn check_frames(file: &FileWriter, scope: &Scope, is_of_skips: bool, at: &Location<'_>) -> Result<()> {
    if file.json.is_some() && (!file.groups.is_empty() || file.frame_fields().flatten().any(|list| !list.is_empty())) {
        let problem = "an array has no place for `groups`, `headerFields` or `footerFields`";
        return Err(at.field("json").invalid(problem).with_remedy("Use `header` and `footer`, or jsonLines"));
    }
    let refuse_totals = |uses_totals: bool, at: &Location<'_>| match uses_totals && is_of_skips {
        true => Err(at.invalid("cannot state `totals`, since skipped records are in none: use `count`")),
        false => Ok(()),
    };
    for (source, at) in [(&file.header, at.field("header")), (&file.footer, at.field("footer"))] {
        refuse_totals(at.template(source.as_deref().unwrap_or_default(), scope)?.uses_totals(), &at)?;
    }
    for (depth, [header, footer]) in file.frame_fields().enumerate() {
        let group = depth.checked_sub(1).map(|index| at.field("groups").index(index));
        for (fields, record, name) in
            [(header, Record::Header, "headerFields"), (footer, Record::Footer, "footerFields")]
        {
            let at = group.as_ref().unwrap_or(at).field(name);
            let values = check_fields(file, fields, record, scope, &at)?;
            refuse_totals(values.iter().flat_map(Expr::variables).any(|name| name == "totals"), &at)?;
        }
    }
    Ok(())
}

fn check_format(file: &FileWriter, at: &Location<'_>) -> Result<()> {
    let of_text = [
        ("encoding", file.encoding.is_some()),
        ("lineEnding", file.line_ending.is_some()),
        ("header", file.header.is_some()),
        ("footer", file.footer.is_some()),
        ("headerFields", !file.header_fields.is_empty()),
        ("footerFields", !file.footer_fields.is_empty()),
        ("groups", !file.groups.is_empty()),
        ("fields", file.fields.iter().any(|field| field.decimal_separator.is_some())),
    ];
    if let Some(((setting, _), format)) = of_text.iter().find(|(_, is_set)| *is_set).zip(file.binary_format()) {
        let subject = if *setting == "fields" { "`decimalSeparator` " } else { "" };
        return Err(at.field(setting).invalid(format!("{subject}is for text files, and has no meaning for {format}")));
    }
    let encoding = file.encoding.as_deref().and_then(tranche_model::Encoding::for_label);
    if let (Some(label), None) = (&file.encoding, encoding) {
        let fault = at.field("encoding").invalid(format!("`{label}` is not an encoding such as windows-1252"));
        return Err(fault.with_remedy(super::reader::EBCDIC_PAGES));
    }
    if file.ends_lines_with_nel() && !matches!(encoding, Some(tranche_model::Encoding::Ebcdic(_))) {
        return Err(at.field("lineEnding").invalid("NEL needs an EBCDIC `encoding`, such as cp1047"));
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

/// What a list of fields makes.
#[derive(Clone, Copy, PartialEq)]
enum Record {
    Item,
    Header,
    Footer,
}

/// Returns the expressions of those that have a `value`.
fn check_fields(
    file: &FileWriter,
    fields: &[OutputField],
    record: Record,
    scope: &Scope,
    at: &Location<'_>,
) -> Result<Vec<Expr>> {
    let known = scope.fields().filter(|_| !scope.has_each());
    let writes_names = match &file.delimited {
        Some(format) => record == Record::Item && format.header != Some(false),
        None => file.fixed_width.is_none(),
    };
    let (mut columns, mut spans, mut values) = (HashSet::new(), Vec::new(), Vec::new());
    for (index, field) in fields.iter().enumerate() {
        let (at, column) = (at.index(index), field.column());
        match (&field.value, known) {
            (Some(value), _) => values.push(at.field("value").expression(value, scope)?),
            (None, _) if field.name.is_empty() => return Err(at.invalid("needs a `name` or a `value`")),
            (None, Some(known)) if known.slot(&field.name).is_none() => {
                let hint = suggest(&field.name, known.fields().iter().map(String::as_str));
                return Err(at.field("name").invalid(format!("the items have no field `{}`{hint}", field.name)));
            }
            (None, _) => {}
        }
        if writes_names && field.name.is_empty() && field.column.is_none() {
            return Err(at.invalid("needs a `name` or a `column`, which is its name in the file"));
        }
        if writes_names && !columns.insert(column) {
            return Err(at.invalid(format!("`{column}` is written twice: give one of them a `column`")));
        }
        if file.xml.is_some() {
            check_xml_column(column, record, &at)?;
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
    Ok(values)
}

fn check_xml_column(column: &str, record: Record, at: &Location<'_>) -> Result<()> {
    if !XmlOutput::is_path(column) || (column == "." && record != Record::Item) {
        return Err(at.invalid("needs a `column` that XML allows, such as Name, Amt/InstdAmt or Amt/@Ccy"));
    }
    if column.starts_with('@') && record == Record::Footer {
        return Err(at.invalid("is an attribute of the element around the items, so it belongs in `headerFields`"));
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
