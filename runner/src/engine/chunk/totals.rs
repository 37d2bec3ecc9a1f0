//! A step's totals, and the assertions on them.

use std::collections::BTreeMap;

use tranche_model::{
    Bindings, Constant, ErrorClass, Expr, Fault, FaultScope, Heap, Reason, Result, Scope, Template, Term, Total,
    TotalExpr, write_text,
};

use super::records::Chunk;
use crate::engine::checkpoint::{Checkpoint, of_total, total_values};

#[derive(Clone)]
pub(crate) struct Assertion {
    pub rule: Expr,
    pub message: Template,
    /// The message for the status and the log. Its expressions fail where they need a value that records have given.
    pub public_message: Template,
}

/// For each record of a chunk, its term of each total.
#[derive(Default)]
pub(super) struct Terms {
    terms: Vec<Term>,
    /// The text of the terms, which outlives the batch that it was read in.
    heap: Heap,
}

impl Terms {
    pub(super) fn clear(&mut self) {
        self.terms.clear();
        self.heap.clear();
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.terms.len()
    }

    #[inline]
    pub(super) fn size(&self) -> usize {
        size_of_val(&self.terms[..]) + self.heap.size()
    }

    #[inline]
    pub(super) fn push(&mut self, term: Term, from: &Heap) {
        self.terms.push(term.import(&mut self.heap, from));
    }

    /// Fills the places of a record that has not given all of its terms.
    #[inline]
    pub(super) fn resize(&mut self, length: usize) {
        self.terms.resize(length, Term::None);
    }

    /// Puts the terms of one record in place of those that it had.
    pub(super) fn replace(&mut self, record: usize, new: &Self) {
        for (old, term) in self.terms[record * new.len()..].iter_mut().zip(&new.terms) {
            *old = term.import(&mut self.heap, &new.heap);
        }
    }
}

/// A step's totals, and the rules that they must obey when the input ends.
#[derive(Clone)]
pub(super) struct Totals {
    /// Each with its value for no items, in the order of a record's terms.
    starts: Vec<(String, Total)>,
    scope: Scope,
    assertions: Vec<Assertion>,
}

impl Totals {
    pub(super) fn new(totals: &[(String, TotalExpr)], assertions: Vec<Assertion>, scope: &Scope) -> Self {
        let starts = totals.iter().map(|(name, total)| (name.clone(), total.start())).collect();
        Self { starts, scope: scope.clone(), assertions }
    }

    /// Adds the terms of those of a chunk's live records that `counts` accepts to the totals so far.
    pub(super) fn add(
        &self,
        totals: &mut BTreeMap<String, Total>,
        chunk: &Chunk,
        counts: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let Terms { terms, heap } = &chunk.output.terms;
        for (column, (name, start)) in self.starts.iter().enumerate() {
            let records = chunk.live(0..chunk.len()).filter(|&record| counts(record));
            let terms = records.map(|record| terms[record * self.starts.len() + column]);
            let total = totals.entry(name.clone()).or_insert_with(|| start.clone());
            total.add(terms, heap, &self.scope).map_err(of_total(name))?;
        }
        Ok(())
    }

    pub(super) fn check(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        check(&mut self.assertions, checkpoint).map_err(|fault| fault.with_scope(FaultScope::Step))
    }
}

fn check(assertions: &mut [Assertion], checkpoint: &Checkpoint) -> Result<()> {
    let (totals, mut heap) = (total_values(&checkpoint.totals), Heap::default());
    let row = Constant::Map(totals.clone()).value(&mut heap).expect("a committed total reads back");
    let bindings = Bindings { totals: row, ..Bindings::default() };
    for Assertion { rule, message, public_message } in assertions {
        let holds = rule.test(&mut heap, &bindings).map_err(|fault| fault.with_reason(Reason::AssertionFailed))?;
        if holds == Some(true) {
            continue;
        }
        let public = public_message.render_message(&mut heap, &bindings);
        let (what, detail) = match message.render_message(&mut heap, &bindings) {
            whole if whole == public => ("the totals", list(&totals)),
            whole => ("the whole message and the totals", format!("{whole}; {}", list(&totals))),
        };
        let left_out = match checkpoint.counters.skipped {
            0 => String::new(),
            count => format!("; the totals leave out the bad records that `skips` lists, of which there are {count}"),
        };
        return Err(Fault::new(Reason::AssertionFailed, format!("an assertion does not hold: {public}{left_out}"))
            .with_class(ErrorClass::VALIDATION)
            .with_remedy(format!("`tranche history` has {what}. Fix the input or the rule, and restart"))
            .with_detail(detail));
    }
    Ok(())
}

fn list(totals: &BTreeMap<String, Constant>) -> String {
    let entry = |(name, total): (&String, &Constant)| {
        let (mut text, mut heap) = (format!("{name} = "), Heap::default());
        match total.value(&mut heap).filter(|_| *total != Constant::Null) {
            Some(value) => write_text(value, &heap, &mut text),
            None => text.push_str("null"),
        }
        text
    };
    totals.iter().map(entry).collect::<Vec<_>>().join(", ")
}
