//! Refuses a file that is plainly in another format than its reader's.

use tranche_crds::FileReader;
use tranche_model::{Fault, Result};

use super::{file::TextFile, window::Window};
use crate::formats::identify::{Format, HEAD_BYTES};

/// Looks at the top of a file, after `linesToSkip`. Any text can be read by lines on purpose, so where that may be so
/// it does not fail, but returns the fault to fail with if the first record is bad.
pub(super) fn check(text: &TextFile, top: &mut Window, spec: &FileReader) -> Result<Option<Fault>> {
    if let Some(fault) = text.binary_format.and_then(|format| format.mismatch(spec.format_name())) {
        return Err(fault);
    }
    if text.is_binary {
        return Ok(None);
    }
    let head = top.fill(HEAD_BYTES)?;
    let format = Format::of_text(&String::from_utf8_lossy(&head[..head.len().min(HEAD_BYTES)]));
    let may_be_meant = match &spec.delimited {
        Some(settings) => !settings.has_header() && (settings.delimiter.is_some() || settings.quote.is_some()),
        None => spec.fixed_width.is_some() || !spec.records.is_empty() || spec.json_lines.is_some(),
    };
    match format.and_then(|format| format.mismatch(spec.format_name())) {
        Some(fault) if !may_be_meant => Err(fault),
        suspicion => Ok(suspicion),
    }
}
