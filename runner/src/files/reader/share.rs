//! Divides the input among partitions: by file, or by byte range of a lone file.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tranche_crds::FileReader;
use tranche_model::{Fault, Result};

use super::{
    current::{begin, changed, open_input},
    input::{Input, Stretch},
};
use crate::{
    contract::FieldTypes,
    formats::{
        format_of,
        text::{
            parser::Parser,
            window::{Mark, Window},
        },
    },
    storage::Entry,
};

/// What one partition reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "camelCase")]
pub(super) enum Share {
    All,
    Files {
        /// In order.
        names: Vec<String>,
    },
    Bytes(ByteRange),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct ByteRange {
    /// Which of the files it is in, should more have come since.
    name: Option<String>,
    /// The version of the file that was split, and how many lines it had.
    version: Option<String>,
    lines: u64,
    /// The delimiter that its records were found with.
    pub delimiter: String,
    start: Option<Boundary>,
    end: Option<Boundary>,
}

/// A place between two records. Their hashes find it again after an edit has moved it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Boundary {
    offset: u64,
    line: u64,
    before: u64,
    after: u64,
}

impl Share {
    /// Its own among the files that are there now.
    pub(super) fn select(&self, mut all: Vec<Entry>) -> Result<Vec<Entry>> {
        match self {
            Self::All => {}
            Self::Files { names } => {
                all.retain(|entry| !self.lacks(&entry.name));
                if let Some(gone) =
                    names.iter().find(|&name| all.binary_search_by(|entry| entry.name.cmp(name)).is_err())
                {
                    return Err(changed(format!("{gone} was removed while the step was reading")));
                }
            }
            Self::Bytes(range) => return Ok(vec![range.file(&all)?.clone()]),
        }
        Ok(all)
    }

    pub(super) fn lacks(&self, name: &String) -> bool {
        matches!(self, Self::Files { names } if names.binary_search(name).is_err())
    }

    pub(super) fn range(&self) -> Option<&ByteRange> {
        if let Self::Bytes(range) = self { Some(range) } else { None }
    }
}

/// Takes the files that are gone out of the shares, and adds a share of those that none has.
pub(super) fn update(all: Vec<Entry>, mut shares: Vec<Share>) -> Result<Vec<Share>> {
    let mut rest: BTreeSet<_> = all.iter().map(|entry| &entry.name).collect();
    for share in &mut shares {
        match share {
            Share::All => rest.clear(),
            Share::Files { names } => names.retain(|name| rest.remove(name)),
            Share::Bytes(range) => _ = rest.remove(&range.file(&all)?.name),
        }
    }
    if !rest.is_empty() {
        shares.push(Share::Files { names: rest.into_iter().cloned().collect() });
    }
    Ok(shares)
}

pub(super) fn split(entries: &[Entry], spec: &FileReader, count: usize) -> Result<Vec<Share>> {
    let shares = match entries {
        _ if count < 2 => Vec::new(),
        [entry] => match by_bytes(entry, spec, count as u64) {
            // One reader will meet the same fault, after committing what comes before it.
            Err(fault) if fault.class.is_none() => Vec::new(),
            shares => shares?,
        },
        _ => by_files(entries, count),
    };
    Ok(if shares.len() < 2 { vec![Share::All] } else { shares })
}

/// Gives each file, the largest first, to the share that has least.
fn by_files(entries: &[Entry], count: usize) -> Vec<Share> {
    const COST_OF_OPENING: u64 = 4096;
    let mut largest_first: Vec<_> = entries.iter().collect();
    largest_first.sort_by_key(|entry| std::cmp::Reverse(entry.size));
    let mut loads = vec![(0, Vec::new()); count.min(entries.len())];
    for entry in largest_first {
        let (size, names) = loads.iter_mut().min_by_key(|(size, _)| *size).expect("there is a share");
        *size += entry.size + COST_OF_OPENING;
        names.push(entry.name.clone());
    }
    let share = |(_, mut names): (u64, Vec<String>)| {
        names.sort();
        Share::Files { names }
    };
    loads.into_iter().map(share).collect()
}

fn by_bytes(entry: &Entry, spec: &FileReader, count: u64) -> Result<Vec<Share>> {
    let mut format = format_of(&without_conversions(spec), &FieldTypes::default())?;
    let mut input = open_input(entry, spec, &*format)?;
    if !format.can_split() || !input.can_seek() {
        return Ok(Vec::new());
    }
    let mut walk = Walk::new(&mut input, &entry.name, spec, &mut *format)?;
    let mut edges = vec![None];
    for index in 1..count {
        walk.pass_bytes_before(entry.size / count * index)?;
        edges.extend(walk.next_boundary()?.map(Some));
    }
    edges.push(None);
    let lines = walk.count_lines()?;
    input.check_unchanged(Stretch::WHOLE, &mut walk.window)?;
    let delimiter = format.delimiter();
    let share = |pair: &[Option<Boundary>]| ByteRange {
        name: Some(entry.name.clone()),
        version: input.version(),
        lines,
        delimiter: delimiter.to_owned(),
        start: pair[0],
        end: pair[1],
    };
    Ok(edges.windows(2).map(share).map(Share::Bytes).collect())
}

/// The writers' types are not known yet, and a field's other settings may need its type.
fn without_conversions(spec: &FileReader) -> FileReader {
    let mut spec = spec.clone();
    for field in &mut spec.fields {
        (field.format, field.decimal_separator, field.group_separator, field.implied_decimals) = Default::default();
        field.default = None;
    }
    spec
}

impl ByteRange {
    /// A lone file may have been renamed, since its content is compared next.
    fn file<'a>(&self, all: &'a [Entry]) -> Result<&'a Entry> {
        let own =
            all.iter().find(|entry| Some(&entry.name) == self.name.as_ref()).or(all.first().filter(|_| all.len() == 1));
        own.ok_or_else(|| changed("the file that was split into partitions is gone, or cannot be told from the others"))
    }

    /// Where the range is in the file as it is now. All shares that have a boundary find it at the same place, or refuse.
    pub(super) fn locate(
        &self,
        input: &mut Input,
        name: &str,
        spec: &FileReader,
        format: &mut dyn Parser,
    ) -> Result<Stretch> {
        let (mut start, mut end) = (self.start, self.end);
        if !input.is_at(self.version.as_deref()) {
            let added = Walk::new(input, name, spec, format)?.count_lines()? as i64 - self.lines as i64;
            for boundary in [&mut start, &mut end].into_iter().flatten() {
                let found = match Walk::new(input, name, spec, format)?.find(*boundary, added)? {
                    None => Walk::new(input, name, spec, format)?.search(*boundary)?,
                    found => found,
                };
                *boundary = found.ok_or_else(|| {
                    changed(format!(
                        "{name}: has changed, and the partition that began on line {} cannot be found",
                        boundary.line
                    ))
                })?;
            }
        }
        let (start, first_line) = start.map_or((0, 1), |start| (start.offset, start.line));
        if end.is_some_and(|end| end.offset < start) {
            return Err(changed(format!("{name}: has changed, and its partitions are out of order")));
        }
        Ok(Stretch { start, end: end.map(|end| end.offset), first_line })
    }
}

/// Goes over a file's records without converting them.
struct Walk<'a> {
    window: Window,
    format: &'a mut dyn Parser,
    name: &'a str,
}

impl<'a> Walk<'a> {
    fn new(input: &mut Input, name: &'a str, spec: &FileReader, format: &'a mut dyn Parser) -> Result<Self> {
        Ok(Self { window: begin(input, name, spec, format, None)?.0, format, name })
    }

    /// The hash of the next record, and of any after it within `most` bytes, which are consumed if `passes`.
    fn step(&mut self, most: usize, passes: bool) -> Result<Option<u64>> {
        let stride = self.format.stride(&mut self.window, most);
        let located = |fault: Fault| fault.at(format_args!("{} line {}", self.name, self.window.line()));
        let Some(extent) = stride.map_err(located)? else { return Ok(None) };
        let hash = if most == 0 { hash_of(&self.window.bytes()[..extent.content]) } else { 0 };
        if passes {
            self.window.consume_record(extent);
        }
        Ok(Some(hash))
    }

    fn pass_bytes_before(&mut self, offset: u64) -> Result<()> {
        while let left @ 1.. = offset.saturating_sub(self.window.mark().bytes)
            && self.step(left as usize, true)?.is_some()
        {}
        Ok(())
    }

    /// Passes one record. `None` means that no other follows it.
    fn next_boundary(&mut self) -> Result<Option<Boundary>> {
        let (Some(before), Some(after)) = (self.step(0, true)?, self.step(0, false)?) else { return Ok(None) };
        Ok(Some(Boundary { offset: self.window.mark().bytes, line: self.window.line(), before, after }))
    }

    fn count_lines(&mut self) -> Result<u64> {
        self.pass_bytes_before(u64::MAX)?;
        Ok(self.window.line() - u64::from(!self.window.is_open_ended()))
    }

    /// Finds a boundary in a file that has `added` more lines. They may be before it or after it, and the records on
    /// both sides must show which. If there are as many lines as before, one of the two may be the one that was mended.
    fn find(&mut self, old: Boundary, added: i64) -> Result<Option<Boundary>> {
        let lines = [old.line, old.line.saturating_add_signed(added)];
        let mut found = Vec::new();
        while self.window.line() < lines[0].max(lines[1])
            && let Some(before) = self.step(0, true)?
        {
            if lines.contains(&self.window.line()) {
                let after = self.step(0, false)?;
                let same = (before == old.before, after == Some(old.after));
                let may_be_mended = added == 0 && old.before != old.after;
                if same == (true, true) || may_be_mended && same != (false, false) {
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
            let after = self.step(0, true)?;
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
