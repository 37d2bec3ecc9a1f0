//! Divides the input among partitions: by file, or by byte range of a lone file.

use std::{cmp::Reverse, collections::BinaryHeap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tranche_crds::FileReader;
use tranche_model::Result;

use super::stored;
use crate::{
    compact_list::{self, CompactList},
    formats::{self, CobolLayout, InputFile, changed},
    storage::{Entry, Layers, Listing, Location},
};

/// What one partition reads.
#[derive(Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "camelCase")]
pub(super) enum Share {
    All,
    Files {
        /// A compact list, in order.
        names: Vec<Value>,
    },
    Bytes {
        /// Which of the files it is in, should more have come since.
        name: Option<String>,
        /// As the format gave it.
        #[serde(flatten)]
        range: Value,
    },
}

impl Share {
    fn of_files(all: &Listing, indexes: impl IntoIterator<Item = usize>) -> Self {
        let mut names = CompactList::default();
        indexes.into_iter().for_each(|index| names.push(all.name(index).into()));
        Self::Files { names: names.finish() }
    }

    /// The names of its files, if it is a share of files.
    pub(super) fn names(&self) -> Result<Option<Vec<String>>> {
        let Self::Files { names } = self else { return Ok(None) };
        compact_list::entries(names).collect::<Result<_>>().map(Some)
    }

    /// Its own files, as they are now.
    pub(super) fn list(&self, location: &Location) -> Result<Listing> {
        if let Some(names) = self.names()? {
            let own = location.find(&names)?;
            return match names.iter().find(|name| own.position(name).is_none()) {
                Some(gone) => Err(changed(format!("{gone} was removed while the step was reading"))),
                None => Ok(own),
            };
        }
        let mut all = location.list()?;
        if let Self::Bytes { name, .. } = self {
            all.keep_only(file_of_range(name.as_deref(), &all)?);
        }
        Ok(all)
    }

    pub(super) fn range(&self) -> Option<&Value> {
        if let Self::Bytes { range, .. } = self { Some(range) } else { None }
    }
}

/// A lone file may have been renamed, since its content is compared next.
fn file_of_range(name: Option<&str>, all: &Listing) -> Result<usize> {
    let own = name.and_then(|name| all.position(name)).or((all.len() == 1).then_some(0));
    own.ok_or_else(|| changed("the file that was split into partitions is gone, or cannot be told from the others"))
}

/// Files whose names look the same go to one share, under the index of the first.
fn distinct(all: &Listing) -> impl Iterator<Item = usize> {
    (0..all.len()).filter(|&index| index == 0 || all.name(index) != all.name(index - 1))
}

/// Takes the files that are gone out of the shares, and adds a share of those that none has.
pub(super) fn update(all: &Listing, stored: &[Value]) -> Result<Vec<Value>> {
    let (mut shares, mut is_free) = (stored.to_vec(), vec![true; all.len()]);
    for stored in &mut shares {
        match formats::restore(stored)? {
            Share::All => is_free.fill(false),
            Share::Bytes { name, .. } => is_free[file_of_range(name.as_deref(), all)?] = false,
            Share::Files { names } => {
                let (mut kept, mut has_changed) = (Vec::new(), false);
                for name in compact_list::entries::<String>(&names) {
                    match all.position(&name?).filter(|&index| std::mem::take(&mut is_free[index])) {
                        Some(index) => kept.push(index),
                        None => has_changed = true,
                    }
                }
                if has_changed {
                    *stored = Share::of_files(all, kept).into();
                }
            }
        }
    }
    let late: Vec<_> = distinct(all).filter(|&index| is_free[index]).collect();
    if !late.is_empty() {
        shares.push(Share::of_files(all, late).into());
    }
    Ok(shares)
}

pub(super) fn split(
    all: &Listing,
    spec: &FileReader,
    layout: Option<&CobolLayout>,
    layers: &Layers,
    count: usize,
) -> Result<Vec<Value>> {
    let shares = match all.len() {
        _ if count < 2 => Vec::new(),
        1 => match by_bytes(&all.entry(0), spec, layout, layers, count) {
            // One reader will meet the same fault, after committing what comes before it.
            Err(fault) if fault.class.is_none() => Vec::new(),
            shares => shares?,
        },
        _ => by_files(all, count),
    };
    Ok(if shares.len() < 2 { vec![Share::All.into()] } else { shares })
}

/// Gives each file, the largest first, to the share that has least.
fn by_files(all: &Listing, count: usize) -> Vec<Value> {
    const COST_OF_OPENING: u64 = 4096;
    let mut largest_first: Vec<_> = distinct(all).collect();
    largest_first.sort_by_key(|&index| Reverse(all.size(index)));
    let mut shares = vec![Vec::new(); count.min(largest_first.len())];
    let mut loads: BinaryHeap<_> = (0..shares.len()).map(|number| Reverse((0, number))).collect();
    for index in largest_first {
        let Reverse((load, number)) = &mut *loads.peek_mut().expect("there is a share");
        *load += all.size(index) + COST_OF_OPENING;
        shares[*number].push(index);
    }
    let share = |mut indexes: Vec<usize>| {
        indexes.sort_unstable();
        Share::of_files(all, indexes).into()
    };
    shares.into_iter().map(share).collect()
}

fn by_bytes(
    entry: &Entry,
    spec: &FileReader,
    layout: Option<&CobolLayout>,
    layers: &Layers,
    count: usize,
) -> Result<Vec<Value>> {
    // Each partition would have to unpack all of it.
    let Some(bytes) = layers.open_if_plain(&entry.name, stored(entry)?)? else { return Ok(Vec::new()) };
    let ranges = formats::untyped_reader(spec, layout)?.split(InputFile { name: entry.name.clone(), bytes }, count)?;
    Ok(ranges.into_iter().map(|range| Share::Bytes { name: Some(entry.name.clone()), range }.into()).collect())
}

impl From<Share> for Value {
    fn from(share: Share) -> Self {
        serde_json::json!(share)
    }
}
