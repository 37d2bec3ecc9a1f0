//! Reads any text format: it decodes, skips lines, resumes and splits, and leaves the records to a [`Parser`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::FileReader;
use tranche_model::{Encoding, ErrorClass, Fault, Result, Schema};

use super::{
    file::{Section, TextFile},
    footer, lines, other_format,
    parser::{Parser, restore},
    split::ByteRange,
    window::Window,
};
use crate::{
    contract::{Batch, Source, State},
    formats::{FileCheckpoint, FormatReader, InputFile, Mark, changed},
    storage::FileBytes,
};

pub(crate) struct TextReader {
    spec: FileReader,
    parser: Box<dyn Parser>,
    current: Option<OpenFile>,
}

struct OpenFile {
    text: TextFile,
    section: Section,
    window: Window,
    source: Arc<Source>,
    header_hash: Option<u64>,
    /// The fault to fail with if the file's first record does not fit its layout.
    suspicion: Option<Fault>,
}

/// What a text file adds to its checkpoint.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Details {
    /// Whether the last record had no line end, so that text added to the file would be part of it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_open_ended: bool,
    /// The hash of the header and all above it, where that is not in the mark.
    #[serde(rename = "top", skip_serializing_if = "Option::is_none")]
    header_hash: Option<u64>,
    /// See [`Parser::state`].
    #[serde(skip_serializing_if = "Value::is_null")]
    state: Value,
}

const IS_OPEN: &str = "a file has been opened";

impl TextReader {
    pub(crate) fn boxed(spec: &FileReader, parser: impl Parser + 'static) -> Box<dyn FormatReader> {
        Box::new(Self { spec: spec.clone(), parser: Box::new(parser), current: None })
    }

    fn as_text(&self, bytes: Box<dyn FileBytes>) -> Result<TextFile> {
        if self.parser.is_binary() {
            return TextFile::open_binary(bytes);
        }
        TextFile::open(bytes, self.spec.lines_to_skip_at_end.unwrap_or(0), |first_bytes| {
            self.spec.known_encoding().or_else(|| self.parser.declared_encoding(first_bytes))
        })
    }

    fn section_of(&mut self, range: Option<&ByteRange>, text: &mut TextFile, name: &str) -> Result<Section> {
        range.map_or(Ok(Section::WHOLE), |range| range.locate(text, name, &self.spec, &mut *self.parser))
    }
}

impl FormatReader for TextReader {
    fn open(&mut self, file: InputFile, range: Option<&Value>, committed: Option<&FileCheckpoint>) -> Result<()> {
        self.current = None;
        let InputFile { name, bytes } = file;
        let in_file = |fault: Fault| fault.at(&name);
        let range: Option<ByteRange> = range.map(restore).transpose()?;
        let details: Details =
            committed.map(|committed| restore(&json!(committed.details))).transpose()?.unwrap_or_default();
        let mut text = self.as_text(bytes).map_err(in_file)?;
        let section = self.section_of(range.as_ref(), &mut text, &name)?;
        let resumed = committed.map(|committed| resume(&mut text, section, committed, details.is_open_ended));
        let resumed = resumed.transpose().map_err(in_file)?;
        let state = committed.map(|_| &details.state);
        let Top { window: mut after_top, source, suspicion } =
            begin(&mut text, &name, &self.spec, &mut *self.parser, state)?;
        let header_hash = (section.start > 0).then(|| after_top.mark().hash);
        if committed.is_some() && details.header_hash != header_hash {
            return Err(in_file(changed("has another header than its committed records were read with")));
        }
        if range.is_some_and(|range| range.delimiter != self.parser.delimiter()) {
            return Err(in_file(changed("seems to have another delimiter than when it was split into partitions")));
        }
        let window = match resumed {
            Some(window) => window,
            None if section == Section::WHOLE => after_top,
            None => below_top(&mut text, section, after_top).map_err(in_file)?,
        };
        let suspicion = suspicion.filter(|_| section.start == 0);
        self.current = Some(OpenFile { text, section, window, source: Arc::new(source), header_hash, suspicion });
        Ok(())
    }

    fn read(&mut self, batch: &mut Batch) -> Result<bool> {
        let file = self.current.as_mut().expect(IS_OPEN);
        let first = batch.records().len();
        let has_ended = self.parser.read(&mut file.window, &file.source, batch).or_else(|fault| {
            // A file that is cut short under the reader looks malformed.
            file.check_unchanged()?;
            let suspicion = file.suspicion.take().filter(|_| fault.is_of_content() && batch.records().len() == first);
            Err(suspicion.map_or_else(|| locate(fault, &file.source.name, &file.window), |it| it.at(&file.source.name)))
        })?;
        // Among lines of one width, a bad value is only that.
        let is_misread = |fault: &Fault| fault.field.is_none() && fault.is_within(&ErrorClass::PARSE);
        match (file.suspicion.take(), batch.records().get(first).map(|record| &record.state)) {
            (Some(suspicion), Some(State::Failed(_, fault))) if is_misread(fault) => {
                Err(suspicion.at(&file.source.name))
            }
            _ => Ok(has_ended),
        }
    }

    fn checkpoint(&mut self, has_ended: bool) -> Result<FileCheckpoint> {
        let file = self.current.as_mut().expect(IS_OPEN);
        file.check_unchanged()?;
        let (name, version, mark) = (file.source.name.clone(), file.text.version(), file.window.mark());
        let state = if has_ended { Value::Null } else { self.parser.state() };
        let details = Details { is_open_ended: file.window.is_open_ended(), header_hash: file.header_hash, state };
        if has_ended {
            self.current = None;
        }
        Ok(FileCheckpoint { name, version, mark, details: restore(&json!(details))? })
    }

    fn progress(&mut self) -> f64 {
        let file = self.current.as_mut().expect(IS_OPEN);
        file.text.progress(file.section, file.window.mark())
    }

    fn schema(&self) -> Option<Arc<Schema>> {
        self.parser.schema()
    }

    fn is_unchanged(&mut self, file: InputFile, range: Option<&Value>, marks: &[Mark]) -> Result<bool> {
        let in_file = |fault: Fault| fault.at(&file.name);
        let mut text = self.as_text(file.bytes).map_err(in_file)?;
        let mut section = self.section_of(range.map(restore).transpose()?.as_ref(), &mut text, &file.name)?;
        let mut rest = None;
        for &mark in marks {
            let Some(window) = text.resume(section, mark, None).map_err(in_file)? else { return Ok(false) };
            section.start += mark.bytes;
            rest = Some(window);
        }
        rest.map_or(Ok(false), |mut rest| Ok(rest.fill(1).map_err(in_file)?.is_empty()))
    }

    fn split(&mut self, file: InputFile, count: usize) -> Result<Vec<Value>> {
        let size = file.bytes.size();
        let mut text = self.as_text(file.bytes)?;
        if !self.parser.can_split() || !text.can_seek() {
            return Ok(Vec::new());
        }
        let ranges = ByteRange::split(&mut text, &file.name, &self.spec, &mut *self.parser, size, count as u64)?;
        Ok(ranges.iter().map(|range| json!(range)).collect())
    }
}

impl OpenFile {
    fn check_unchanged(&mut self) -> Result<()> {
        self.text.check_unchanged(self.section, &mut self.window).map_err(|fault| fault.at(&self.source.name))
    }
}

/// What the top of a file has shown.
pub(super) struct Top {
    /// It stands at the first record.
    pub window: Window,
    source: Source,
    suspicion: Option<Fault>,
}

/// Takes a parser over the top of a file.
pub(super) fn begin(
    text: &mut TextFile,
    name: &str,
    spec: &FileReader,
    parser: &mut dyn Parser,
    state: Option<&Value>,
) -> Result<Top> {
    let mut top = text.window(Section::WHOLE).map_err(|fault| fault.at(name))?;
    let mut skipped = String::new();
    skip_lines(&mut top, spec, &mut skipped).map_err(|fault| locate(fault, name, &top))?;
    let suspicion = match state {
        None => other_format::check(text, &mut top, spec).map_err(|fault| fault.at(name))?,
        Some(_) => None,
    };
    let mut framing = parser.begin(&mut top, state).map_err(|fault| locate(fault, name, &top))?;
    framing.header.insert_str(0, &skipped);
    framing.footer.push_str(&footer::placeholder(spec.lines_to_skip_at_end.unwrap_or(0)));
    framing.encoding =
        spec.known_encoding().filter(|&encoding| encoding != Encoding::UTF_8).map(|known| known.name().to_owned());
    text.size().map_or(Ok(()), |bytes| parser.check_size(bytes, name))?;
    let mut source =
        Source { unit: text.is_binary.then(|| lines::unit(true).to_owned()), ..Source::new(name, framing) };
    parser.describe(&mut source);
    Ok(Top { window: top, source, suspicion })
}

/// Leaves an empty line in `blank_lines` for each line that it skips.
fn skip_lines(top: &mut Window, spec: &FileReader, blank_lines: &mut String) -> Result<()> {
    for _ in 0..spec.lines_to_skip.unwrap_or(0) {
        let Some(line) = top.line_at(0)? else { break };
        top.consume_record(line);
        blank_lines.push('\n');
    }
    Ok(())
}

/// A window at the start of a section, or at the first record if the section starts above that.
fn below_top(text: &mut TextFile, section: Section, mut after_top: Window) -> Result<Window> {
    let mut window = text.window(section)?;
    window.skip_unread(after_top.mark().bytes.saturating_sub(section.start))?;
    window.set_lines(after_top.line().saturating_sub(section.first_line));
    Ok(window)
}

fn resume(text: &mut TextFile, section: Section, committed: &FileCheckpoint, is_open_ended: bool) -> Result<Window> {
    let last_line = section.first_line + committed.mark.lines - u64::from(!is_open_ended);
    let Some(mut window) = text.resume(section, committed.mark, committed.version.as_deref())? else {
        let unit = lines::unit(text.is_binary);
        return Err(changed(format!("has changed in its committed part, which ends on {unit} {}", last_line.max(1))));
    };
    if is_open_ended && !window.fill(1)?.is_empty() && lines::end_length(window.bytes()) == 0 {
        return Err(changed(format!("line {last_line} was committed as the last one, and has grown since")));
    }
    Ok(window)
}

fn locate(fault: Fault, name: &str, window: &Window) -> Fault {
    fault.at(format_args!("{name} {}", window.place()))
}
