//! A chunk: its records, what has become of each, and their encoded rows.

use std::{collections::BTreeMap, ops::Range};

use tranche_model::{Decimal, ErrorClass, Fault};
use tranche_repository::SkipBatch;

use super::parents::Parents;
use crate::contract::{Batch, Encoded, ReaderCheckpoint, Record, Skip, SkipPhase, State};

#[derive(Default)]
pub(super) struct Chunk {
    /// The records. They keep their items, as read, only if one may have to be processed again.
    pub log: Batch,
    pub products: Products,
    pub reader: ReaderCheckpoint,
    pub census: Census,
    pub is_last: bool,
    pub was_rewritten: bool,
    /// Whether a statement for several of its records has timed out.
    pub has_timed_out: bool,
}

/// What a chunk has had at some time. The server waits during each pass over the records, and most have nothing to find.
#[derive(Default)]
pub(super) struct Census {
    pub bad: usize,
    has_filtered: bool,
    has_families: bool,
}

/// What the records have been turned into.
#[derive(Default)]
pub(super) struct Products {
    /// The rows for each writer.
    pub rows: Vec<Encoded>,
    /// For each record, its term of each total.
    pub terms: Vec<Decimal>,
}

impl Products {
    pub(super) fn reset(&mut self, writers: usize) {
        self.rows.resize_with(writers, Encoded::default);
        self.rows.iter_mut().for_each(|rows| rows.truncate_at(0));
        self.terms.clear();
    }

    /// Puts what one record was turned into the second time in place of the first.
    pub(super) fn replace(&mut self, record: usize, new: &Self) {
        for (rows, new) in self.rows.iter_mut().zip(&new.rows) {
            let old = std::mem::take(rows);
            rows.extend(&old, 0..record, |_| true);
            rows.extend(new, record..record + 1, |_| true);
            rows.extend(&old, record + 1..usize::MAX, |_| true);
        }
        let count = new.terms.len();
        self.terms[record * count..][..count].copy_from_slice(&new.terms);
    }
}

impl Chunk {
    pub(super) fn len(&self) -> usize {
        self.log.records().len()
    }

    pub(super) fn size(&self) -> usize {
        let rows: usize = self.products.rows.iter().map(Encoded::size).sum();
        self.log.size() + rows + self.products.terms.len() * size_of::<Decimal>()
    }

    pub(super) fn record(&self, index: usize) -> &Record {
        &self.log.records()[index]
    }

    #[inline]
    pub(super) fn is_live(&self, index: usize) -> bool {
        (self.census.bad == 0 && !self.census.has_filtered) || self.record(index).is_live()
    }

    pub(super) fn set_state(&mut self, index: usize, state: State) {
        self.census.bad += usize::from(matches!(state, State::Failed(..)));
        self.census.has_filtered |= matches!(state, State::Filtered);
        self.log.record_mut(index).state = state;
    }

    /// Takes the states of a batch whose first record has this index here.
    pub(super) fn take_states(&mut self, first: usize, batch: &mut Batch) {
        for index in 0..batch.records().len() {
            let record = batch.record_mut(index);
            self.census.has_families |= record.family.heads.or(record.family.follows).is_some();
            if !record.is_live() {
                self.set_state(first + index, std::mem::take(&mut record.state));
            }
        }
    }

    /// The indexes of the live records in a range.
    pub(super) fn live(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = usize> + '_ {
        range.filter(|&index| self.is_live(index))
    }

    /// The bad records, in order.
    pub(super) fn failures(&self) -> impl Iterator<Item = (usize, SkipPhase, &Fault)> {
        let suspects = if self.census.bad > 0 { self.log.records() } else { &[] };
        suspects.iter().enumerate().filter_map(|(index, record)| match &record.state {
            State::Failed(phase, fault) => Some((index, *phase, fault)),
            _ => None,
        })
    }

    /// Puts a record's file and line in front of a fault.
    pub(super) fn locate(&self, index: usize, fault: Fault) -> Fault {
        locate(&self.log, index, fault)
    }

    /// Adds the bad records to `skips`, until that has `most`. `first` is the ordinal of the chunk's first record.
    pub(super) fn add_skips(&self, skips: &mut SkipBatch, first: u64, attempt: u32, most: usize) {
        let mut parents = Parents::default();
        for (index, phase, fault) in self.failures().take(most - skips.skips().len()) {
            let origin = self.log.origin(index);
            let place = (origin.source.name.as_str(), origin.line);
            let skip = Skip::new(first + index as u64, attempt, place, phase, fault, &origin.text());
            skips.push(Skip { parents: parents.of(&self.log, index, skip.ordinal), ..skip }, &origin.source.framing);
        }
    }

    /// Fails the details of each bad parent. Takes the record types whose last record before the chunk was skipped,
    /// and returns those after it.
    pub(super) fn orphan(&mut self, mut skipped: BTreeMap<u8, ErrorClass>) -> BTreeMap<u8, ErrorClass> {
        if !self.census.has_families {
            return skipped;
        }
        for index in 0..self.len() {
            if let Some(class) = self.record(index).family.follows.and_then(|parent| skipped.get(&parent))
                && !matches!(self.record(index).state, State::Failed(..))
            {
                let fault = Fault::record(class.clone(), "its parent record is bad");
                self.set_state(index, State::Failed(SkipPhase::Read, fault));
            }
            let record = self.record(index);
            match (record.family.heads, &record.state) {
                (Some(kind), State::Failed(_, fault)) => {
                    skipped.insert(kind, fault.class.clone().unwrap_or(ErrorClass::DATA));
                }
                (Some(kind), _) => drop(skipped.remove(&kind)),
                (None, _) => {}
            }
        }
        skipped
    }
}

pub(crate) fn locate(batch: &Batch, index: usize, fault: Fault) -> Fault {
    let origin = batch.origin(index);
    fault.at(format!("{} line {}", origin.source.name, origin.line))
}
