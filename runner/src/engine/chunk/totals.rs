//! A step's totals, and the assertions on them.

use std::collections::BTreeMap;

use tranche_model::{Bindings, Decimal, ErrorClass, Expr, Fault, FaultScope, Heap, Reason, Result, Schema, Value};

use super::records::Chunk;
use crate::engine::checkpoint::{Checkpoint, add_to_total, total};

pub(crate) struct Assertion {
    pub rule: Expr,
    pub message: String,
}

/// What one item adds to a total. Null adds nothing, as in SQL.
#[inline]
pub(super) fn term(value: Value) -> Result<Decimal> {
    match value {
        Value::Null => Ok(Decimal::default()),
        Value::Int(whole) => Ok(whole.into()),
        Value::Decimal(number) => Ok(number),
        _ => Err(Fault::new(Reason::InvalidSpec, "a total must be an int or a decimal")
            .with_remedy("Give its fields a `type`, or convert with decimal(…)")),
    }
}

/// Adds the terms of those of a chunk's live records that `counts` accepts to the totals so far.
pub(super) fn add(
    totals: &mut BTreeMap<String, String>,
    names: &[String],
    chunk: &Chunk,
    counts: impl Fn(usize) -> bool,
) -> Result<()> {
    for (column, name) in names.iter().enumerate() {
        let records = chunk.live(0..chunk.len()).filter(|&record| counts(record));
        let terms = records.map(|record| chunk.output.terms[record * names.len() + column]);
        add_to_total(totals, name, terms)?;
    }
    Ok(())
}

/// The names of a step's totals, and the rules that they must obey when the input ends.
pub(super) struct Totals {
    pub names: Vec<String>,
    pub assertions: Vec<Assertion>,
}

impl Totals {
    pub(super) fn check(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        check(&mut self.assertions, checkpoint).map_err(|fault| fault.with_scope(FaultScope::Step))
    }
}

fn check(assertions: &mut [Assertion], checkpoint: &Checkpoint) -> Result<()> {
    let (totals, skipped) = (&checkpoint.totals, checkpoint.counters.skipped);
    let mut heap = Heap::default();
    let row = heap.new_row(&Schema::new(None, totals.keys()));
    for (slot, name) in totals.keys().enumerate() {
        heap.set(row, slot, Value::Decimal(total(totals, name)));
    }
    let bindings = Bindings { totals: Value::Row(row), ..Bindings::default() };
    for Assertion { rule, message } in assertions {
        let holds = rule.test(&mut heap, &bindings).map_err(|fault| fault.with_reason(Reason::AssertionFailed))?;
        if holds != Some(true) {
            let totals: Vec<_> = totals.iter().map(|(name, sum)| format!("{name} = {sum}")).collect();
            let left_out = match skipped {
                0 => String::new(),
                _ => format!("; the totals leave out the bad records that `skips` lists, of which there are {skipped}"),
            };
            return Err(Fault::new(
                Reason::AssertionFailed,
                format!("an assertion does not hold: {message}{left_out}"),
            )
            .with_class(ErrorClass::VALIDATION)
            .with_remedy("`tranche history` has the totals. Fix the input or the rule, and restart")
            .with_detail(totals.join(", ")));
        }
    }
    Ok(())
}
