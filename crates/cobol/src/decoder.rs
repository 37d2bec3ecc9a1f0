//! Makes an item of each record.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use tranche_model::{Bindings, Encoding, ErrorClass, Fault, Heap, Result, Row, Schema, Scope};

use crate::{
    Copybook, Wanted,
    field::{Representation, place},
    item::Kind,
    number::may_be_ibm_float,
    plan::{Condition, Plan},
    walk::{Scratch, Walk},
};

/// The form of `COMP-1` and `COMP-2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// The mainframe's hexadecimal one.
    Ibm,
    /// IEEE 754.
    Ieee,
}

/// What the length of a record says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Nothing: it is that of the longest record, or spaces at its end have been left out.
    Padded,
    /// It has just the bytes that were written.
    Exact,
}

/// What a copybook leaves open.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// For the name of an item, the expression that says in which records it applies.
    pub when: BTreeMap<String, String>,
    /// By default IEEE in ASCII. In EBCDIC only [the records](Decoder::learn_floats) can then tell.
    pub floats: Option<Floats>,
    /// Whether what follows a table with `DEPENDING ON` comes right after its last element. By default it does in a
    /// record that is shorter than its layout.
    pub slides: Option<bool>,
}

/// Decodes the records of one copybook.
pub struct Decoder {
    pub(crate) layout: Layout,
    pub(crate) conditions: Vec<Condition>,
    pub(crate) scratch: Scratch,
    stated_floats: Option<Floats>,
    /// A short record, with spaces added.
    padded: Vec<u8>,
}

/// What stays the same during a walk.
pub(crate) struct Layout {
    pub copybook: Copybook,
    pub plan: Plan,
    pub representation: Representation,
    pub slides: Option<bool>,
}

impl Decoder {
    /// `scope` is that of the step. Faults in a condition start with `when.NAME`.
    pub fn new(copybook: Copybook, wanted: &[Wanted<'_>], settings: &Settings, scope: &Scope) -> Result<Self> {
        let mut plan = Plan::new(&copybook, wanted)?;
        let conditions = plan.add_conditions(&copybook, &settings.when, scope)?;
        let floats = settings.floats.or(matches!(copybook.encoding, Encoding::Web(_)).then_some(Floats::Ieee));
        let representation = Representation { encoding: copybook.encoding, floats };
        let layout = Layout { copybook, plan, representation, slides: settings.slides };
        Ok(Self { layout, conditions, scratch: Scratch::default(), stated_floats: floats, padded: Vec::new() })
    }

    /// The copybook.
    pub fn copybook(&self) -> &Copybook {
        &self.layout.copybook
    }

    /// The fields of its items.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.layout.plan.schema
    }

    /// The item of a record. A condition sees `source` in the `bindings`.
    pub fn decode(&mut self, record: &[u8], shape: Shape, bindings: &Bindings<'_>, heap: &mut Heap) -> Result<Row> {
        let row = heap.new_row(&self.layout.plan.schema);
        let reach = self.walk(record, shape, bindings, heap, Some(row))?;
        // A record of the full length may have anything after a short layout.
        match record.get(reach..).filter(|_| record.len() != self.copybook().record_length()) {
            Some(rest) if !self.layout.representation.is_blank(rest) => Err(Fault::record(
                ErrorClass::PARSE_COLUMNS,
                format!("{} past the end of the record's layout", place(reach, rest.len())),
            )),
            _ => Ok(row),
        }
    }

    /// Where the packed, binary and float items are in the record that these bytes start with, in the order of their starts.
    pub fn binary_ranges(&mut self, bytes: &[u8], bindings: &Bindings<'_>) -> &[Range<usize>] {
        // A record that cannot be walked to its end will fail when it is decoded.
        let _ = self.walk(bytes, Shape::Padded, bindings, &mut Heap::default(), None);
        self.scratch.binary.sort_unstable_by_key(|range| range.start);
        &self.scratch.binary
    }

    /// Whether [`Self::learn_floats`] is of use.
    pub fn has_unknown_floats(&self) -> bool {
        self.stated_floats.is_none() && self.copybook().items.iter().any(|item| matches!(item.kind, Kind::Float))
    }

    /// Takes floats for IEEE's if a file's first records have several that a mainframe would not make. Nothing shows
    /// that they are IBM's, since any bits are valid in IEEE.
    pub fn learn_floats<'a>(&mut self, records: impl Iterator<Item = &'a [u8]>, shape: Shape) {
        const LEAST_EVIDENCE: usize = 3;
        /// One IEEE float in 16 shows it. Fewer than one in so many may be garbage.
        const LEAST_SHARE: usize = 50;
        let (mut all, mut evidence) = (0, 0);
        for record in records {
            if self.walk(record, shape, &Bindings::default(), &mut Heap::default(), None).is_ok() {
                let floats = self.scratch.floats.iter().filter_map(|range| record.get(range.clone()));
                for bytes in floats.filter(|bytes| !self.layout.representation.is_blank(bytes)) {
                    (all, evidence) = (all + 1, evidence + usize::from(!may_be_ibm_float(bytes)));
                }
            }
        }
        let is_ieee = evidence >= LEAST_EVIDENCE && evidence * LEAST_SHARE >= all;
        self.layout.representation.floats = self.stated_floats.or(is_ieee.then_some(Floats::Ieee));
    }

    /// Without a `row` it only notes where binary items are. Returns where the items that apply end.
    fn walk(
        &mut self,
        record: &[u8],
        shape: Shape,
        bindings: &Bindings<'_>,
        heap: &mut Heap,
        row: Option<Row>,
    ) -> Result<usize> {
        let Self { layout, conditions, scratch, padded, .. } = self;
        let mut bytes = record;
        if shape == Shape::Padded && record.len() < layout.copybook.record_length() {
            padded.clear();
            padded.extend_from_slice(record);
            padded.resize(layout.copybook.record_length(), layout.representation.space());
            bytes = padded;
        }
        let (length, is_survey) = (record.len(), row.is_none());
        Walk { layout, conditions, scratch, bytes, length, bindings, heap, is_survey, shift: 0, reach: 0 }.run(row)
    }
}
