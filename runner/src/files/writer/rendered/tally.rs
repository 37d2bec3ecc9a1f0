//! Adds up the rows of one file or group.

use std::{cmp::Ordering, sync::Arc};

use tranche_model::{Decimal, Fault, Heap, Reason, Result, Schema, Scope, Term, Total, Value};

use super::blocks::damaged;
use crate::files::writer::Plan;

pub(super) fn pack_term(term: Term, heap: &Heap, out: &mut Vec<u8>) {
    let (kind, value) = match term {
        Term::None => (b'+', Value::Null),
        Term::Addend(number) => (b'+', Value::Decimal(number)),
        Term::Candidate(Ordering::Less, value) => (b'<', value),
        Term::Candidate(_, value) => (b'>', value),
    };
    out.push(kind);
    heap.pack(value, out);
}

/// A [`Total`] keeps a sum as text, which is too slow to add to one row at a time.
#[derive(Clone)]
struct Running {
    sum: Option<Decimal>,
    extreme: Total,
}

pub(super) struct Tally {
    names: Arc<Schema>,
    scope: Scope,
    /// Each total of no items.
    starts: Vec<Running>,
    totals: Vec<Running>,
    scratch: Heap,
}

impl Tally {
    pub(super) fn new(plan: &Plan) -> Result<Self> {
        let start = |start| Running { sum: (start != Total::None).then(|| 0.into()), extreme: Total::None };
        let starts: Vec<_> = plan.totals()?.iter().map(|total| start(total.start())).collect();
        let names = Schema::new(None, plan.context.spec().totals.keys().take(starts.len()));
        Ok(Self { names, scope: plan.context.scope.clone(), totals: starts.clone(), starts, scratch: Heap::default() })
    }

    pub(super) fn reset(&mut self) {
        self.totals.clone_from(&self.starts);
    }

    /// Takes in the terms of one item.
    pub(super) fn add(&mut self, mut terms: &[u8]) -> Result<()> {
        self.scratch.clear();
        for (total, name) in self.totals.iter_mut().zip(self.names.fields()) {
            let kind = terms.split_off_first().ok_or_else(damaged)?;
            match (kind, self.scratch.unpack(&mut terms).ok_or_else(damaged)?) {
                (_, Value::Null) => {}
                (b'+', Value::Decimal(number)) => {
                    let too_long =
                        || Fault::new(Reason::LimitExceeded, format!("total {name} has more than 38 digits"));
                    total.sum =
                        Some(total.sum.map_or(Some(number), |sum| sum.checked_add(number)).ok_or_else(too_long)?);
                }
                (kind, value) => {
                    let wanted = if *kind == b'<' { Ordering::Less } else { Ordering::Greater };
                    total.extreme.add([Term::Candidate(wanted, value)], &self.scratch, &self.scope)?;
                }
            }
        }
        Ok(())
    }

    /// The totals as expressions see them.
    pub(super) fn values(&self, heap: &mut Heap) -> Value {
        let row = heap.new_row(&self.names);
        for (slot, Running { sum, extreme }) in self.totals.iter().enumerate() {
            let value = sum.map(Value::Decimal).or_else(|| extreme.to_constant().value(heap));
            heap.set(row, slot, value.expect("a total reads back"));
        }
        Value::Row(row)
    }
}
