//! Which files there are, where their rows lie in the spool, and which groups each has had.

use std::{
    collections::{BTreeSet, HashMap},
    hash::{BuildHasher, RandomState},
    iter,
    sync::Arc,
};

use tranche_model::{Fault, Reason, Result, unpack_bytes};

use super::{
    blocks::{self, BLOCK_BYTES, Extent, Row, damaged},
    encoder::Tagged,
};
use crate::{
    contract::Encoded,
    files::writer::{Plan, output::Spooled},
};

const MAX_FILES: usize = 10_000;
/// The groups that could still come a second time. Those inside a group that has ended cannot.
const MAX_GROUPS: usize = 1_500_000;

pub(super) struct OutputFile {
    pub name: Arc<str>,
    /// Its place in the order of their first items, from 1.
    pub number: u64,
    pub last_block: Extent,
}

struct GrowingFile {
    file: OutputFile,
    /// Those of its last row.
    keys: Vec<u8>,
    /// For each depth from 1, a hash of each key that a group has had within the present group around it.
    seen: Vec<BTreeSet<u64>>,
}

pub(super) struct Index {
    plan: Arc<Plan>,
    files: Vec<GrowingFile>,
    by_name: HashMap<Arc<str>, usize>,
    /// Each execution has its own, so in the unlikely case that two keys have one hash, a restart tells them apart.
    hasher: RandomState,
    groups: usize,
    /// How long the spool is with all that has been written.
    length: u64,
}

impl Index {
    pub(super) fn new(plan: Arc<Plan>) -> Self {
        Self { plan, files: Vec::new(), by_name: HashMap::new(), hasher: RandomState::new(), groups: 0, length: 0 }
    }

    /// The index of a spool's first `length` bytes.
    pub(super) fn read(plan: Arc<Plan>, spool: &mut Spooled, length: u64) -> Result<Self> {
        let mut index = Self { length, ..Self::new(plan) };
        blocks::scan(spool, length, |extent, name, mut rows| {
            let file = index.file_named(name)?;
            index.files[file].file.last_block = extent;
            while !rows.is_empty() {
                let row = Row::unpack(&mut rows).ok_or_else(damaged)?;
                if !row.keys.is_empty() {
                    index.enter(file, row.keys)?;
                }
            }
            Ok(())
        })?;
        Ok(index)
    }

    /// Appends a chunk's rows as blocks.
    pub(super) fn write(&mut self, rows: &Encoded, out: &mut Vec<u8>) -> Result<()> {
        let mut placed = Vec::with_capacity(rows.len());
        for row in 0..rows.len() {
            let tagged = Tagged::of(rows.bytes(row..row + 1));
            let file = match placed.last() {
                Some(&Placed { file, .. }) if *self.files[file].file.name == *tagged.name => Ok(file),
                _ => self.file_named(tagged.name),
            };
            let place = |file: usize| {
                let has_new_keys = self.files[file].keys != tagged.keys;
                Ok(Placed { file, row, has_new_keys, shared: self.enter(file, tagged.keys)? })
            };
            placed.push(file.and_then(place).map_err(|fault| fault.at(tagged.origin()))?);
        }
        placed.sort_by_key(|placed| placed.file);
        for of_file in placed.chunk_by(|a, b| a.file == b.file) {
            let (file, mut rest, mut last_record) = (&mut self.files[of_file[0].file].file, of_file, None);
            while !rest.is_empty() {
                let start = out.len();
                file.last_block = blocks::write_block(&file.name, file.last_block, self.length, out, |out| {
                    let end = out.len() + BLOCK_BYTES;
                    while out.len() < end
                        && let Some(placed) = rest.split_off_first()
                    {
                        let record = rows.record_of(placed.row);
                        placed.to_row(rows, last_record.replace(record) == Some(record)).pack(out);
                    }
                });
                self.length += (out.len() - start) as u64;
            }
        }
        Ok(())
    }

    /// Gives the files, and forgets all else. A path without a key has its file even if no item has come.
    pub(super) fn take_files(&mut self) -> Vec<OutputFile> {
        let index = std::mem::replace(self, Self::new(Arc::clone(&self.plan)));
        if index.files.is_empty() && !self.plan.path.has_keys() {
            return vec![OutputFile { name: self.plan.path.label().into(), number: 1, last_block: Extent::default() }];
        }
        index.files.into_iter().map(|growing| growing.file).collect()
    }

    fn file_named(&mut self, name: &str) -> Result<usize> {
        if let Some(&index) = self.by_name.get(name) {
            return Ok(index);
        }
        if self.files.len() == MAX_FILES {
            let cause = format!("{} gives more than {MAX_FILES} files", self.plan.path.label());
            return Err(too_many(cause));
        }
        self.plan.claim(name)?;
        let (name, index) = (Arc::<str>::from(name), self.files.len());
        self.by_name.insert(Arc::clone(&name), index);
        let file = OutputFile { name, number: index as u64 + 1, last_block: Extent::default() };
        self.files.push(GrowingFile { file, keys: Vec::new(), seen: Vec::new() });
        Ok(index)
    }

    /// Notes a file's next row, and returns how many levels it shares with the one before.
    fn enter(&mut self, file: usize, keys: &[u8]) -> Result<u8> {
        let GrowingFile { file, keys: last, seen } = &mut self.files[file];
        let shared = levels(keys).zip(levels(last)).take_while(|(own, other)| own == other).count();
        if keys == *last {
            return Ok(shared as u8);
        }
        if shared == 0 && !last.is_empty() {
            let cause = format!("two different keys of {} give one name", self.plan.path.label());
            return Err(Fault::new(Reason::OutputFailed, cause)
                .with_detail(&*file.name)
                .with_remedy("Put a character that no value has between the values in the path, and raise `run`"));
        }
        self.groups -= seen.drain(shared.min(seen.len())..).map(|ended| ended.len()).sum::<usize>();
        for (index, key) in levels(keys).skip(1).enumerate().skip(shared.saturating_sub(1)) {
            seen.resize_with(seen.len().max(index + 1), BTreeSet::new);
            if !seen[index].insert(self.hasher.hash_one(key)) {
                return Err(scattered(&self.plan, index, key, &file.name));
            }
            self.groups += 1;
        }
        if self.groups > MAX_GROUPS {
            return Err(too_many(format!("{} has more than {MAX_GROUPS} groups", self.plan.path.label())));
        }
        keys.clone_into(last);
        Ok(shared as u8)
    }
}

/// A chunk's row whose file and groups are known.
struct Placed {
    file: usize,
    row: usize,
    shared: u8,
    has_new_keys: bool,
}

impl Placed {
    fn to_row<'a>(&self, rows: &'a Encoded, is_same_item: bool) -> Row<'a> {
        let Tagged { keys, first, terms, record, .. } = Tagged::of(rows.bytes(self.row..self.row + 1));
        let (depth, shared) = (levels(keys).count() as u8 - 1, self.shared);
        let keys = if self.has_new_keys { keys } else { &[] };
        Row { depth, shared, is_same_item, keys, first: if shared <= depth { first } else { &[] }, terms, record }
    }
}

/// The key of a row's file, and then those of its groups.
pub(super) fn levels(mut keys: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || unpack_bytes(&mut keys))
}

fn scattered(plan: &Plan, index: usize, key: &[u8], file: &str) -> Fault {
    let (by, path) = (&plan.spec.groups[index].by, plan.path.label());
    let cause = format!("its group by `{by}` in {path} has ended already, and the items of a group must come together");
    Fault::new(Reason::OutputFailed, cause)
        .with_detail(format!("group {} in {file}", String::from_utf8_lossy(key)))
        .with_remedy("Sort the input by the groups, as with a query's `key`. If rows are committed, raise `run`")
}

fn too_many(cause: String) -> Fault {
    Fault::new(Reason::LimitExceeded, cause)
        .with_remedy("Divide the items among several steps or instances, and raise `run`")
}
