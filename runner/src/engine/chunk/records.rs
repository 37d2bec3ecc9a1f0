//! A chunk: its records, what has become of each, and their encoded rows.

use std::{borrow::Cow, collections::BTreeMap, ops::Range};

use tranche_model::{ErrorClass, Fault};
use tranche_repository::SkipBatch;

use super::{parents::Parents, totals::Terms};
use crate::{
    contract::{Batch, Encoded, ReaderCheckpoint, Record, Skip, SkipPhase, State},
    memory::LargeRecordPermit,
};

#[derive(Default)]
pub(super) struct Chunk {
    /// The records. They keep their items, as read, only if one may have to be processed again.
    pub records: Batch,
    pub output: ChunkOutput,
    /// Where the reader stands after it. `None` if it ends within a batch, and so cannot commit by itself.
    pub reader: Option<ReaderCheckpoint>,
    /// Held while it has a record that is large for the memory budget.
    pub permit: Option<LargeRecordPermit>,
    pub counts: Counts,
    pub is_last: bool,
    pub was_rewritten: bool,
    /// Whether a statement for several of its records has timed out.
    pub has_timed_out: bool,
}

/// What a chunk has had at some time. The server waits during each pass over the records, and most have nothing to find.
#[derive(Default)]
pub(super) struct Counts {
    pub bad: usize,
    has_filtered: bool,
    has_parents: bool,
}

/// What the records have been turned into.
#[derive(Default)]
pub(super) struct ChunkOutput {
    /// The rows for each writer.
    pub rows: Vec<Encoded>,
    pub terms: Terms,
}

impl ChunkOutput {
    pub(super) fn reset(&mut self, writers: usize) {
        self.rows.resize_with(writers, Encoded::default);
        self.rows.iter_mut().for_each(|rows| rows.truncate_at(0));
        self.terms.clear();
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        self.rows.iter().map(Encoded::size).sum::<usize>() + self.terms.size()
    }

    /// Puts what one record was turned into the second time in place of the first.
    pub(super) fn replace(&mut self, record: usize, new: &Self) {
        for (rows, new) in self.rows.iter_mut().zip(&new.rows) {
            let old = std::mem::take(rows);
            rows.extend(&old, 0..record, |_| true);
            rows.extend(new, record..record + 1, |_| true);
            rows.extend(&old, record + 1..usize::MAX, |_| true);
        }
        self.terms.replace(record, &new.terms);
    }
}

impl Chunk {
    pub(super) fn reset(&mut self, writers: usize) {
        let (mut records, mut output) = (std::mem::take(&mut self.records), std::mem::take(&mut self.output));
        records.reset(0);
        output.reset(writers);
        *self = Self { records, output, ..Self::default() };
    }

    pub(super) fn len(&self) -> usize {
        self.records.records().len()
    }

    pub(super) fn size(&self) -> usize {
        self.records.size() + self.output.size()
    }

    pub(super) fn record(&self, index: usize) -> &Record {
        &self.records.records()[index]
    }

    #[inline]
    pub(super) fn is_live(&self, index: usize) -> bool {
        (self.counts.bad == 0 && !self.counts.has_filtered) || self.record(index).is_live()
    }

    pub(super) fn set_state(&mut self, index: usize, state: State) {
        self.counts.bad += usize::from(matches!(state, State::Failed(..)));
        self.counts.has_filtered |= matches!(state, State::Filtered);
        self.records.record_mut(index).state = state;
    }

    /// Takes the states of a batch whose first record has this index here.
    pub(super) fn take_states(&mut self, first: usize, batch: &mut Batch) {
        for index in 0..batch.records().len() {
            let record = batch.record_mut(index);
            self.counts.has_parents |= record.link.heads.or(record.link.follows).is_some();
            if !record.is_live() {
                self.set_state(first + index, std::mem::take(&mut record.state));
            }
        }
    }

    /// The indexes of the live records in a range.
    pub(super) fn live(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = usize> + '_ {
        range.filter(|&index| self.is_live(index))
    }

    /// A writer's rows of the live records in a range.
    pub(super) fn live_rows(&self, writer: usize, range: Range<usize>) -> Cow<'_, Encoded> {
        let all = &self.output.rows[writer];
        if range.len() == self.len() && (0..all.len()).all(|row| self.is_live(all.record_of(row))) {
            return Cow::Borrowed(all);
        }
        let mut rows = Encoded::default();
        rows.extend(all, range, |record| self.is_live(record));
        Cow::Owned(rows)
    }

    /// The bad records, in order.
    pub(super) fn failures(&self) -> impl Iterator<Item = (usize, SkipPhase, &Fault)> {
        let suspects = if self.counts.bad > 0 { self.records.records() } else { &[] };
        suspects.iter().enumerate().filter_map(|(index, record)| match &record.state {
            State::Failed(phase, fault) => Some((index, *phase, fault)),
            _ => None,
        })
    }

    /// Puts a record's file and line in front of a fault.
    pub(super) fn locate(&self, index: usize, fault: Fault) -> Fault {
        locate(&self.records, index, fault)
    }

    /// Adds the bad records to `skips`, until that has `most` or they would take more than `bytes`. `first` is the
    /// ordinal of the chunk's first record.
    pub(super) fn add_skips(&self, skips: &mut SkipBatch, first: u64, attempt: u32, most: usize, mut bytes: usize) {
        let mut parents = Parents::default();
        for (index, phase, fault) in self.failures().take(most - skips.skips().len()) {
            let origin = self.records.origin(index);
            let place = (origin.source.name.as_str(), origin.line);
            let skip = Skip::new(first + index as u64, attempt, place, phase, fault, &origin.text());
            let Some(left) = bytes.checked_sub(skip.size()) else { break };
            bytes = left;
            skips
                .push(Skip { parents: parents.of(&self.records, index, skip.ordinal), ..skip }, &origin.source.framing);
        }
    }

    /// Fails the details of each bad parent. Takes the record types whose last record before the chunk was skipped,
    /// and returns those after it.
    pub(super) fn fail_orphans(&mut self, mut skipped: BTreeMap<u8, ErrorClass>) -> BTreeMap<u8, ErrorClass> {
        if !self.counts.has_parents {
            return skipped;
        }
        for index in 0..self.len() {
            if let Some(class) = self.record(index).link.follows.and_then(|parent| skipped.get(&parent))
                && !matches!(self.record(index).state, State::Failed(..))
            {
                let fault = Fault::record(class.clone(), "its parent record is bad");
                self.set_state(index, State::Failed(SkipPhase::Read, fault));
            }
            let record = self.record(index);
            match (record.link.heads, &record.state) {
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
    let unit = origin.source.unit.as_deref().unwrap_or("line");
    fault.at(format!("{} {unit} {}", origin.source.name, origin.line))
}
