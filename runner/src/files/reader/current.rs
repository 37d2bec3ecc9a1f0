//! The file that is being read.

use std::sync::Arc;

use encoding_rs::UTF_8;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::FileReader;
use tranche_model::{Fault, Reason, Result};

use super::{
    input::{Input, Stretch},
    share::ByteRange,
};
use crate::{
    contract::{Batch, Source},
    formats::text::{
        lines,
        parser::Parser,
        window::{Mark, Window},
    },
    storage::Entry,
};

/// What has been committed of one file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Committed {
    pub name: String,
    pub version: Option<String>,
    #[serde(flatten)]
    pub mark: Mark,
    /// Whether the last record had no line end, so that text added to the file would be part of it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_open_ended: bool,
    /// The hash of the header and all above it, where that is not in the mark.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub top: Option<u64>,
    /// The format's own.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub state: Value,
}

pub(super) struct Current {
    input: Input,
    stretch: Stretch,
    window: Window,
    source: Arc<Source>,
    top: Option<u64>,
}

pub(super) fn open_input(entry: &Entry, spec: &FileReader, format: &dyn Parser) -> Result<Input> {
    Input::open(entry, |first_bytes| spec.known_encoding().or_else(|| format.declared_encoding(first_bytes)))
}

/// Takes a format over the top of a file, and returns the window that then stands at the first record.
pub(super) fn begin(
    input: &mut Input,
    name: &str,
    spec: &FileReader,
    format: &mut dyn Parser,
    state: Option<&Value>,
) -> Result<(Window, Source)> {
    let mut top = input.window(Stretch::WHOLE).map_err(|fault| fault.at(name))?;
    let mut skipped = String::new();
    let framing = skip_lines(&mut top, spec, &mut skipped).and_then(|()| format.begin(&mut top, state));
    let mut framing = framing.map_err(|fault| locate(fault, name, &top))?;
    framing.header.insert_str(0, &skipped);
    framing.encoding = spec.known_encoding().filter(|&encoding| encoding != UTF_8).map(|known| known.name().to_owned());
    Ok((top, Source::new(name, framing)))
}

/// Leaves an empty line in `stand_ins` for each line that it skips.
fn skip_lines(top: &mut Window, spec: &FileReader, stand_ins: &mut String) -> Result<()> {
    for _ in 0..spec.lines_to_skip.unwrap_or(0) {
        let Some(line) = top.line_at(0)? else { break };
        top.consume_record(line);
        stand_ins.push('\n');
    }
    Ok(())
}

impl Current {
    /// Opens a file at its first record that is not committed.
    pub(super) fn open(
        entry: &Entry,
        spec: &FileReader,
        format: &mut dyn Parser,
        range: Option<&ByteRange>,
        committed: Option<&Committed>,
    ) -> Result<Self> {
        let in_file = |fault: Fault| fault.at(&entry.name);
        let mut input = open_input(entry, spec, format).map_err(in_file)?;
        let stretch = range.map_or(Ok(Stretch::WHOLE), |range| range.locate(&mut input, &entry.name, spec, format))?;
        let resumed = committed.map(|committed| resume(&mut input, stretch, committed)).transpose().map_err(in_file)?;
        let state = committed.map(|committed| &committed.state);
        let (mut after_top, source) = begin(&mut input, &entry.name, spec, format, state)?;
        let top = (stretch.start > 0).then(|| after_top.mark().hash);
        if committed.is_some_and(|committed| committed.top != top) {
            return Err(in_file(changed("has another header than its committed records were read with")));
        }
        if range.is_some_and(|range| range.delimiter != format.delimiter()) {
            return Err(in_file(changed("seems to have another delimiter than when it was split into partitions")));
        }
        let window = match resumed {
            Some(window) => window,
            None if stretch == Stretch::WHOLE => after_top,
            None => below_top(&mut input, stretch, after_top).map_err(in_file)?,
        };
        Ok(Self { input, stretch, window, source: Arc::new(source), top })
    }

    /// Returns whether the file has ended.
    pub(super) fn read(&mut self, format: &mut dyn Parser, batch: &mut Batch) -> Result<bool> {
        format.read(&mut self.window, &self.source, batch).or_else(|fault| {
            // A file that is cut short under the reader looks malformed.
            self.committed(Value::Null)?;
            Err(locate(fault, &self.source.name, &self.window))
        })
    }

    /// What is committed once all that has been read is. Fails if the file has changed meanwhile.
    pub(super) fn committed(&mut self, state: Value) -> Result<Committed> {
        let name = self.source.name.clone();
        self.input.check_unchanged(self.stretch, &mut self.window).map_err(|fault| fault.at(&name))?;
        let (mark, is_open_ended) = (self.window.mark(), self.window.is_open_ended());
        Ok(Committed { name, version: self.input.version(), mark, is_open_ended, top: self.top, state })
    }

    pub(super) fn progress(&mut self) -> f64 {
        self.input.progress(self.stretch, self.window.mark())
    }
}

/// A window at the start of a stretch, or at the first record if the stretch starts above that.
fn below_top(input: &mut Input, stretch: Stretch, mut after_top: Window) -> Result<Window> {
    let mut window = input.window(stretch)?;
    window.skip_unread(after_top.mark().bytes.saturating_sub(stretch.start))?;
    window.set_lines(after_top.line().saturating_sub(stretch.first_line));
    Ok(window)
}

fn resume(input: &mut Input, stretch: Stretch, committed: &Committed) -> Result<Window> {
    let last_line = stretch.first_line + committed.mark.lines - u64::from(!committed.is_open_ended);
    let Some(mut window) = input.resume(stretch, committed.mark, committed.version.as_deref())? else {
        return Err(changed(format!("has changed in its committed part, which ends on line {}", last_line.max(1))));
    };
    if committed.is_open_ended && !window.fill(1)?.is_empty() && lines::end_length(window.bytes()) == 0 {
        return Err(changed(format!("line {last_line} was committed as the last one, and has grown since")));
    }
    Ok(window)
}

/// Fails unless a file that was read to its end is the same.
pub(super) fn check_finished(
    entry: &Entry,
    spec: &FileReader,
    format: &mut dyn Parser,
    range: Option<&ByteRange>,
    finished: &Committed,
) -> Result<()> {
    let in_file = |fault: Fault| fault.at(&entry.name);
    if finished.version.is_some() && entry.open().map_err(in_file)?.version() == finished.version {
        return Ok(());
    }
    let mut input = open_input(entry, spec, format).map_err(in_file)?;
    let stretch = range.map_or(Ok(Stretch::WHOLE), |range| range.locate(&mut input, &entry.name, spec, format))?;
    let is_same = match input.resume(stretch, finished.mark, None).map_err(in_file)? {
        Some(mut rest) => rest.fill(1).map_err(in_file)?.is_empty(),
        None => false,
    };
    if is_same { Ok(()) } else { Err(in_file(changed("has changed since it was committed to its end"))) }
}

pub(super) fn changed(message: impl Into<String>) -> Fault {
    Fault::new(Reason::InputChanged, message)
}

fn locate(fault: Fault, name: &str, window: &Window) -> Fault {
    fault.at(format_args!("{name} line {}", window.line()))
}
