//! Divides the input among partitions: by file, or by byte range of a lone file.

use serde::{Deserialize, Serialize};
use tranche_crds::FileReader;
use tranche_model::{Fault, Result};

use super::{
    current::{begin, changed, open_input},
    input::{Input, Stretch},
    listing::Entry,
};
use crate::{
    contract::FieldTypes,
    read::{
        format::Format,
        format_of,
        window::{Mark, Window},
    },
};

/// What one partition reads.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "camelCase")]
pub(super) enum Share {
    All,
    /// `among` is the hash of the names of all shares' files.
    Files {
        names: Vec<String>,
        among: u64,
    },
    Bytes(ByteRange),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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
            Self::Files { names, among } if *among == hash_of_names(&all) => {
                all.retain(|entry| names.binary_search(&entry.name).is_ok());
            }
            Self::Bytes(_) if all.len() == 1 => {}
            _ => return Err(changed("a file has been added or removed since the input was split into partitions")),
        }
        Ok(all)
    }

    pub(super) fn range(&self) -> Option<&ByteRange> {
        if let Self::Bytes(range) = self { Some(range) } else { None }
    }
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
    let among = hash_of_names(entries);
    let share = |(_, mut names): (u64, Vec<String>)| {
        names.sort();
        Share::Files { names, among }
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
    /// Where the range is in the file as it is now. All shares that have a boundary find it at the same place, or refuse.
    pub(super) fn locate(
        &self,
        input: &mut Input,
        name: &str,
        spec: &FileReader,
        format: &mut dyn Format,
    ) -> Result<Stretch> {
        let (mut start, mut end) = (self.start, self.end);
        if !input.is_at(self.version.as_deref()) {
            let added = Walk::new(input, name, spec, format)?.count_lines()? as i64 - self.lines as i64;
            for boundary in [&mut start, &mut end].into_iter().flatten() {
                let found = Walk::new(input, name, spec, format)?.find(*boundary, added)?;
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
    format: &'a mut dyn Format,
    name: &'a str,
}

impl<'a> Walk<'a> {
    fn new(input: &mut Input, name: &'a str, spec: &FileReader, format: &'a mut dyn Format) -> Result<Self> {
        Ok(Self { window: begin(input, name, spec, format, None)?.0, format, name })
    }

    /// The hash of the next record, and of any after it within `most` bytes, which are consumed if `passes`.
    fn step(&mut self, most: usize, passes: bool) -> Result<Option<u64>> {
        let stride = self.format.stride(&mut self.window, most);
        let located = |fault: Fault| fault.at(format_args!("{} line {}", self.name, self.window.line()));
        let Some(extent) = stride.map_err(located)? else { return Ok(None) };
        let hash = if most == 0 { hash_of([&self.window.bytes()[..extent.content]]) } else { 0 };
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
}

fn hash_of_names(entries: &[Entry]) -> u64 {
    hash_of(entries.iter().flat_map(|entry| [entry.name.as_bytes(), b"\0"]))
}

fn hash_of<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let mut mark = Mark::default();
    parts.into_iter().for_each(|part| mark.pass(part));
    mark.hash
}
