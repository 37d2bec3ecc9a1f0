//! Checks the settings for Excel workbooks.

use tranche_model::Result;

use super::{Location, reader::check_names};
use crate::{FileReader, FileWriter};

pub(super) fn check_reader(file: &FileReader, at: &Location<'_>) -> Result<()> {
    let Some(excel) = &file.excel else { return Ok(()) };
    if file.encoding.is_some() {
        return Err(at.field("encoding").invalid("has no meaning for a workbook, which states its own"));
    }
    if excel.cells().is_none() {
        return Err(at.field("excel.range").invalid("must be such as B3:F100, B3:F, B:F or B3"));
    }
    if !excel.has_header() && excel.names.is_empty() && file.fields.is_empty() {
        return Err(at.field("excel").invalid("has no header, so it needs `names` or `fields`"));
    }
    check_names("excel", &excel.names, &file.fields, at)
}

pub(super) fn check_writer(file: &FileWriter, at: &Location<'_>) -> Result<()> {
    let Some(excel) = &file.excel else { return Ok(()) };
    if file.path.to_ascii_lowercase().ends_with(".xls") {
        return Err(at.field("path").invalid("must end in .xlsx, since the older .xls is only read"));
    }
    let is_refused = |name: &str| {
        name.contains(|c: char| c.is_control() || r"[]:*?/\".contains(c))
            || name.trim_matches('\'') != name
            || name.encode_utf16().count() > 31
    };
    if excel.sheet.as_deref().is_some_and(is_refused) {
        let rule = r"may have 31 characters, none of []:*?/\ and no apostrophe at either end";
        return Err(at.field("excel.sheet").invalid(rule));
    }
    Ok(())
}
