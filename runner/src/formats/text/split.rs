//! Divides a text file into byte ranges at record boundaries, and finds those again after the file has been edited.

use serde::{Deserialize, Serialize};
use tranche_crds::FileReader;
use tranche_model::{Fault, Result};

use super::{
    file::{Section, TextFile},
    parser::Parser,
    reader::begin,
    window::Window,
};
use crate::formats::{Mark, changed};

#[derive(Serialize, Deserialize)]
pub(super) struct ByteRange {
    /// The version of the file that was split, and how many lines it had.
    version: Option<String>,
    lines: u64,
    /// The delimiter that its records were found with.
    pub delimiter: String,
    start: Option<Boundary>,
    end: Option<Boundary>,
}

/// A place between two records. Their hashes find it again after an edit has moved it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Boundary {
    offset: u64,
    line: u64,
    before: u64,
    after: u64,
}

impl ByteRange {
    pub(super) fn split(
        text: &mut TextFile,
        name: &str,
        spec: &FileReader,
        parser: &mut dyn Parser,
        size: u64,
        count: u64,
    ) -> Result<Vec<Self>> {
        let mut cursor = RecordCursor::new(text, name, spec, parser)?;
        let mut edges = vec![None];
        for index in 1..count {
            cursor.pass_bytes_before(size / count * index)?;
            edges.extend(cursor.next_boundary()?.map(Some));
        }
        edges.push(None);
        let lines = cursor.count_lines()?;
        text.check_unchanged(Section::WHOLE, &mut cursor.window)?;
        let range = |pair: &[Option<Boundary>]| Self {
            version: text.version(),
            lines,
            delimiter: parser.delimiter().to_owned(),
            start: pair[0],
            end: pair[1],
        };
        Ok(edges.windows(2).map(range).collect())
    }

    /// Where the range is in the file as it is now. All shares that have a boundary find it at the same place, or refuse.
    pub(super) fn locate(
        &self,
        text: &mut TextFile,
        name: &str,
        spec: &FileReader,
        parser: &mut dyn Parser,
    ) -> Result<Section> {
        let (mut start, mut end) = (self.start, self.end);
        if !text.is_at(self.version.as_deref()) {
            let added = RecordCursor::new(text, name, spec, parser)?.count_lines()? as i64 - self.lines as i64;
            for boundary in [&mut start, &mut end].into_iter().flatten() {
                let found = match RecordCursor::new(text, name, spec, parser)?.find(*boundary, added)? {
                    None => RecordCursor::new(text, name, spec, parser)?.search(*boundary)?,
                    found => found,
                };
                *boundary = found.ok_or_else(|| {
                    changed(format!(
                        "{name}: has changed, and the partition that began on {} {} cannot be found",
                        super::lines::unit(text.is_binary),
                        boundary.line
                    ))
                })?;
            }
        }
        let (start, first_line) = start.map_or((0, 1), |start| (start.offset, start.line));
        if end.is_some_and(|end| end.offset < start) {
            return Err(changed(format!("{name}: has changed, and its partitions are out of order")));
        }
        Ok(Section { start, end: end.map(|end| end.offset), first_line })
    }
}

/// Goes over a file's records without converting them.
struct RecordCursor<'a> {
    window: Window,
    parser: &'a mut dyn Parser,
    name: &'a str,
}

impl<'a> RecordCursor<'a> {
    fn new(text: &mut TextFile, name: &'a str, spec: &FileReader, parser: &'a mut dyn Parser) -> Result<Self> {
        Ok(Self { window: begin(text, name, spec, parser, None)?.window, parser, name })
    }

    /// The hash of the next record, and of any after it within `most` bytes, which are consumed if `consumes`.
    fn next_hash(&mut self, most: usize, consumes: bool) -> Result<Option<u64>> {
        let records = self.parser.next_records(&mut self.window, most);
        let located = |fault: Fault| fault.at(format_args!("{} {}", self.name, self.window.place()));
        let Some(extent) = records.map_err(located)? else { return Ok(None) };
        let hash = if most == 0 { hash_of(&self.window.bytes()[..extent.content]) } else { 0 };
        if consumes {
            self.window.consume_record(extent);
        }
        Ok(Some(hash))
    }

    fn pass_bytes_before(&mut self, offset: u64) -> Result<()> {
        while let left @ 1.. = offset.saturating_sub(self.window.mark().bytes)
            && self.next_hash(left as usize, true)?.is_some()
        {}
        Ok(())
    }

    /// Passes one record. `None` means that no other follows it.
    fn next_boundary(&mut self) -> Result<Option<Boundary>> {
        let (Some(before), Some(after)) = (self.next_hash(0, true)?, self.next_hash(0, false)?) else {
            return Ok(None);
        };
        Ok(Some(Boundary { offset: self.window.mark().bytes, line: self.window.line(), before, after }))
    }

    fn count_lines(&mut self) -> Result<u64> {
        self.pass_bytes_before(u64::MAX)?;
        Ok(self.window.line() - u64::from(!self.window.is_open_ended()))
    }

    /// Finds a boundary in a file that has `added` more lines. They may be before it or after it, and the records on
    /// both sides must show which. If there are as many lines as before, one of the two may be the one that was fixed.
    fn find(&mut self, old: Boundary, added: i64) -> Result<Option<Boundary>> {
        let lines = [old.line, old.line.saturating_add_signed(added)];
        let mut found = Vec::new();
        while self.window.line() < lines[0].max(lines[1])
            && let Some(before) = self.next_hash(0, true)?
        {
            if lines.contains(&self.window.line()) {
                let after = self.next_hash(0, false)?;
                let same = (before == old.before, after == Some(old.after));
                let may_be_fixed = added == 0 && old.before != old.after;
                if same == (true, true) || may_be_fixed && same != (false, false) {
                    found.push(Boundary { offset: self.window.mark().bytes, line: self.window.line(), ..old });
                }
            }
        }
        Ok(found.pop().filter(|_| found.is_empty()))
    }

    /// Finds a boundary anywhere, after edits on both sides of it: between its two records if they are neighbours at one
    /// place only, or else beside the one of them that the file still has once.
    fn search(&mut self, old: Boundary) -> Result<Option<Boundary>> {
        let (mut places, mut before) = ([(0, None); 3], None);
        loop {
            let here = Boundary { offset: self.window.mark().bytes, line: self.window.line(), ..old };
            let after = self.next_hash(0, true)?;
            let (is_before, is_after) = (before == Some(old.before), after == Some(old.after));
            for (place, fits) in places.iter_mut().zip([is_before && is_after, is_after, is_before]) {
                if fits {
                    *place = (place.0 + 1, Some(here));
                }
            }
            if after.is_none() {
                return Ok(places
                    .into_iter()
                    .find(|&(count, _)| count > 0)
                    .filter(|&(count, _)| count == 1)
                    .and_then(|it| it.1));
            }
            before = after;
        }
    }
}

fn hash_of(record: &[u8]) -> u64 {
    let mut mark = Mark::default();
    mark.pass(record);
    mark.hash
}
