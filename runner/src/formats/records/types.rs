//! Tells a line's record type, and makes its item.

use serde::{Deserialize, Serialize};
use tranche_crds::{FileReader, RecordType};
use tranche_model::{Encoding, ErrorClass, Fault, Heap, Result, Row};
use tranche_repository::ParentRecord;

use super::{header::Header, pattern::Pattern};
use crate::{
    contract::FieldTypes,
    formats::{
        delimited::{self, Columns, Scanner, USUAL_DELIMITERS},
        fixed::{Ranges, RecordSplitter},
        header::header_again,
        text::{
            field::{self, FieldReader, SeparatorsSeen},
            lines::{self, Extent},
            window::{self, Window},
        },
    },
};

const SAMPLE_LINES: usize = 100;

/// What was found out about the delimited lines of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dialect {
    /// For the types that set none.
    pub delimiter: String,
    /// Whether lines end in spare delimiters, as a spreadsheet saves them.
    pub is_padded: bool,
    /// Whether the first lines show a decimal comma.
    #[serde(default)]
    pub has_decimal_commas: bool,
}

/// A record that has been found.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub extent: Extent,
    pub content: Content,
    has_stray_quote: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Empty,
    Unknown,
    HeaderAgain,
    /// The line [`ParentRecord::LOADED`].
    LoadedMark,
    /// The index of its type.
    Of(usize),
}

struct Kind {
    scanner: Option<Scanner>,
    layout: Layout,
}

enum Layout {
    Delimited(Columns),
    Fixed(Ranges),
    Filtered,
}

impl Layout {
    fn readers(&self) -> Box<dyn Iterator<Item = &FieldReader> + '_> {
        match self {
            Self::Delimited(columns) => Box::new(columns.readers()),
            Self::Fixed(ranges) => Box::new(ranges.readers()),
            Self::Filtered => Box::new(std::iter::empty()),
        }
    }
}

pub(super) struct RecordTypes {
    kinds: Vec<Kind>,
    /// Each pattern with its type's index, the most specific first.
    patterns: Vec<(Pattern, usize)>,
    splitter: RecordSplitter,
    /// What an empty line may hold besides spaces.
    delimiters: Vec<u8>,
    pub dialect: Dialect,
    pub header: Option<Header>,
}

impl RecordTypes {
    /// A type that takes its names from the header is filtered until there is one.
    pub(super) fn new(spec: &FileReader, types: &FieldTypes, dialect: Dialect, header: Option<Header>) -> Result<Self> {
        let mut delimiters = Vec::new();
        let mut kind = |spec: &RecordType| {
            let (name, mut scanner, mut layout) = (Some(spec.name.as_str()), None, Layout::Filtered);
            let has_fields = spec.has_fields();
            if let Some(settings) = &spec.delimited {
                let delimiter = settings.delimiter.as_ref().unwrap_or(&dialect.delimiter);
                delimiters.extend(delimiter.bytes());
                scanner = Some(Scanner::new(settings, delimiter));
                let names = if spec.has_header() { header.as_ref().map(|it| &it.names) } else { Some(&settings.names) };
                if let Some(names) = names.filter(|_| has_fields) {
                    let mut columns =
                        Columns::new(name, names, &spec.fields, types, delimiter, dialect.has_decimal_commas)?;
                    columns.is_ragged = settings.ragged == Some(true);
                    layout = Layout::Delimited(columns);
                }
            } else if let (Some(settings), true) = (&spec.fixed_width, has_fields) {
                layout = Layout::Fixed(Ranges::new(name, settings, &spec.fields, types)?);
            }
            Ok(Kind { scanner, layout })
        };
        let kinds = spec.records.iter().map(&mut kind).collect::<Result<_>>()?;
        let mut patterns: Vec<_> = spec.records.iter().map(|kind| Pattern::new(&kind.pattern)).zip(0..).collect();
        patterns.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.specificity()));
        Ok(Self { kinds, patterns, splitter: RecordSplitter::new(spec), delimiters, dialect, header })
    }

    #[inline]
    fn kind_of(&self, line: &[u8]) -> Option<usize> {
        self.patterns.iter().find(|(pattern, _)| pattern.matches(line)).map(|&(_, kind)| kind)
    }

    /// Whether a line with so many cells would be read as a record with fields.
    fn may_be_record(&self, line: &[u8], cells: usize) -> bool {
        self.kind_of(line).is_some_and(|kind| match &self.kinds[kind].layout {
            Layout::Delimited(columns) => {
                columns.may_have(cells) || (self.dialect.is_padded && cells > columns.count())
            }
            Layout::Fixed(_) => true,
            Layout::Filtered => false,
        })
    }

    /// The first delimited lines of a file, each with its type.
    fn sample<'a>(&self, mut top: &'a [u8], is_last: bool) -> Vec<(usize, &'a [u8])> {
        let next_line = || {
            let (extent, text) = (lines::first(top, is_last)?, top);
            top = &top[extent.length..];
            Some(&text[..extent.content])
        };
        let typed =
            std::iter::from_fn(next_line).take(SAMPLE_LINES).filter_map(|line| Some((self.kind_of(line)?, line)));
        typed.filter(|&(kind, _)| self.kinds[kind].scanner.is_some()).collect()
    }

    /// The usual delimiter that most often follows a line's first value, which is its type's mark.
    pub(super) fn likely_delimiter(&self, top: &[u8], is_last: bool) -> &'static str {
        let position = |byte: &u8| USUAL_DELIMITERS.iter().position(|usual| usual.as_bytes() == [*byte]);
        let mut votes = [0; USUAL_DELIMITERS.len()];
        for first in self.sample(top, is_last).iter().filter_map(|(_, line)| line.iter().find_map(position)) {
            votes[first] += 1;
        }
        USUAL_DELIMITERS[(0..votes.len()).rev().max_by_key(|&index| votes[index]).unwrap_or(0)]
    }

    /// Whether most lines have spare, empty cells, or lines of several types have been brought to one width.
    pub(super) fn looks_padded(&mut self, top: &[u8], is_last: bool) -> bool {
        let mut mappings = Vec::new();
        for (kind, line) in self.sample(top, is_last) {
            if let Kind { scanner: Some(scanner), layout: Layout::Delimited(columns) } = &mut self.kinds[kind]
                && let Ok(Some(_)) = scanner.scan(line, true)
            {
                let spare = scanner.cells.get(columns.count()..).unwrap_or_default();
                mappings.push((scanner.cells.len(), !spare.is_empty() && spare.iter().all(|cell| cell.is_blank(line))));
            }
        }
        let padded = mappings.iter().filter(|(_, is_padded)| *is_padded).count();
        let count =
            |kind: &Kind| if let Layout::Delimited(columns) = &kind.layout { Some(columns.count()) } else { None };
        let narrowest = self.kinds.iter().filter_map(count).min();
        padded * 2 > mappings.len()
            || padded > 0 && mappings.iter().all(|shape| shape.0 == mappings[0].0 && Some(shape.0) > narrowest)
    }

    /// Whether the first lines of some type show a decimal comma.
    pub(super) fn shows_decimal_commas(&mut self, top: &[u8], is_last: bool) -> bool {
        let mut rows = vec![Vec::new(); self.kinds.len()];
        for (kind, line) in self.sample(top, is_last) {
            if let Some(scanner) = &mut self.kinds[kind].scanner
                && let Ok(Some(_)) = scanner.scan(line, true)
            {
                rows[kind].push(scanner.preview(line));
            }
        }
        rows.iter().any(|rows| delimited::has_decimal_commas(rows))
    }

    /// Those of each type.
    pub(super) fn separators_seen(&self) -> Vec<SeparatorsSeen> {
        self.kinds.iter().map(|kind| field::separators_seen(kind.layout.readers())).collect()
    }

    pub(super) fn resume(&self, separators_seen: &[SeparatorsSeen]) {
        self.kinds
            .iter()
            .zip(separators_seen)
            .for_each(|(kind, separators_seen)| field::resume(kind.layout.readers(), separators_seen));
    }

    /// Reads on until the record that starts `at` bytes into the window, on line `number`, is shown. `None` is the end
    /// of the file.
    #[inline]
    pub(super) fn line_at(&mut self, window: &mut Window, at: usize, number: u64) -> Result<Option<Line>> {
        let Some(extent) = self.splitter.record_at(window, at)? else { return Ok(None) };
        if let Some(header) = self.header.as_ref().filter(|header| header.line == number) {
            let text = &window.fill(at + header.text.len() + "\r\r\n".len())?[at..];
            let extent = Extent::ending_at(text, header.text.len().min(text.len()));
            let extent = Extent { lines: lines::count(text, extent.length), ..extent };
            return Ok(Some(Line { extent, content: Content::Empty, has_stray_quote: false }));
        }
        if window.bytes()[at..].starts_with(b"#")
            && let Some(extent) = loaded_mark(window, at)?
        {
            return Ok(Some(Line { extent, content: Content::LoadedMark, has_stray_quote: false }));
        }
        let text = &window.bytes()[at..][..extent.content];
        let content = match text.iter().all(|byte| byte.is_ascii_whitespace() || self.delimiters.contains(byte)) {
            true => Content::Empty,
            false if self.header.as_ref().is_some_and(|it| it.names.len() > 1 && it.text == text) => {
                Content::HeaderAgain
            }
            false => self.kind_of(text).map_or(Content::Unknown, Content::Of),
        };
        if let Content::Of(kind) = content
            && let Some(scanner) = &mut self.kinds[kind].scanner
            && let Some(row) = scanner.row_at(window, at)?
        {
            if let Some(scanner) = &self.kinds[kind].scanner {
                scanner.check_quotes(row, &window.bytes()[at..], |line, cells| self.may_be_record(line, cells))?;
            }
            return Ok(Some(Line { extent: row.extent, content, has_stray_quote: row.has_stray_quote }));
        }
        Ok(Some(Line { extent, content, has_stray_quote: false }))
    }

    /// The item of the line that was found last, which `text` starts with. `None` means that it is filtered.
    #[inline]
    pub(super) fn item(&mut self, line: Line, text: &[u8], encoding: Encoding, heap: &mut Heap) -> Result<Option<Row>> {
        let content = &text[..line.extent.content];
        let kind = match line.content {
            Content::Of(kind) => &mut self.kinds[kind],
            Content::Empty | Content::LoadedMark => return Ok(None),
            Content::HeaderAgain => return Err(header_again()),
            Content::Unknown => {
                window::text(content, encoding)?;
                return Err(Fault::record(ErrorClass::PARSE_PATTERN, "matches no record type")
                    .with_remedy("Add a type to `records`; one without fields is filtered"));
            }
        };
        match (&mut kind.layout, &kind.scanner) {
            (Layout::Delimited(columns), Some(scanner)) => {
                let found = scanner.cells.len();
                columns.padded_count = (self.dialect.is_padded && found > columns.count()).then_some(found);
                let row = delimited::Row { extent: line.extent, has_stray_quote: line.has_stray_quote };
                columns.item(scanner, row, text, encoding, heap).map(Some)
            }
            (Layout::Fixed(ranges), _) => ranges.item(content, encoding, heap).map(Some),
            _ => Ok(None),
        }
    }

    /// The item of a record that was found earlier, given without its line end.
    pub(super) fn item_again(
        &mut self,
        kind: usize,
        text: &[u8],
        encoding: Encoding,
        heap: &mut Heap,
    ) -> Result<Option<Row>> {
        let row = self.kinds[kind].scanner.as_mut().map(|scanner| scanner.scan(text, true)).transpose()?.flatten();
        let has_stray_quote = row.is_some_and(|row| row.has_stray_quote);
        let line = Line { extent: Extent::ending_at(text, text.len()), content: Content::Of(kind), has_stray_quote };
        self.item(line, text, encoding, heap)
    }
}

/// The extent of the mark that `skips -o raw` puts above a parent, if it is there. It may be longer than `recordLength`.
#[cold]
fn loaded_mark(window: &mut Window, at: usize) -> Result<Option<Extent>> {
    let mark = ParentRecord::LOADED.as_bytes();
    let text = &window.fill(at + mark.len() + "\r\r\n".len())?[at..];
    Ok(text.starts_with(mark).then(|| Extent::ending_at(text, mark.len())))
}
