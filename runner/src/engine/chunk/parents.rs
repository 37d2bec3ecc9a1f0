//! Finds the parents that a skipped record needs in order to be loaded again.

use std::sync::Arc;

use tranche_repository::ParentRecord;

use crate::contract::{Batch, Source};

/// The last record of each type that has details, as of some record of a chunk.
#[derive(Default)]
pub(super) struct Parents<'a> {
    source: Option<&'a Arc<Source>>,
    /// By the type's number: the record's ordinal, as the reader counts, and its text.
    last: Vec<Option<(u64, &'a [u8])>>,
    /// How many records have been passed.
    passed: usize,
}

impl<'a> Parents<'a> {
    /// Those of the record at `index`, which is stored under `ordinal`. Ask in the order of the records.
    pub(super) fn of(&mut self, records: &'a Batch, index: usize, ordinal: u64) -> Vec<ParentRecord> {
        if records.origin(index).source.framing.parents.is_empty() {
            return Vec::new();
        }
        for earlier in self.passed..index {
            self.enter(records.origin(earlier).source);
            if let Some(last) = records.records()[earlier].link.heads.and_then(|it| self.last.get_mut(usize::from(it)))
            {
                *last = Some((records.ordinal(earlier), records.origin(earlier).raw));
            }
        }
        self.passed = index;
        self.enter(records.origin(index).source);
        let (link, base) = (records.records()[index].link, ordinal - records.ordinal(index));
        // A line of no known type may turn out to be a detail of any of them, once it is fixed.
        let is_needed = |number: usize| match link.follows {
            Some(parent) => number == usize::from(parent),
            None => link.heads.is_none(),
        };
        let needed = self.last.iter().enumerate().filter_map(|(number, last)| last.filter(|_| is_needed(number)));
        let mut parents: Vec<_> =
            needed.map(|(at, raw)| ParentRecord { ordinal: base + at, raw: raw.into() }).collect();
        parents.sort_by_key(|parent| parent.ordinal);
        parents
    }

    fn enter(&mut self, source: &'a Arc<Source>) {
        if self.source.replace(source).is_none_or(|earlier| !Arc::ptr_eq(earlier, source)) {
            let parents = source.framing.parents.iter();
            self.last = parents.map(|parent| parent.as_ref().map(|it| (it.ordinal, &it.raw[..]))).collect();
        }
    }
}
