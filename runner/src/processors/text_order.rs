//! Refuses a `max` or `min` total of a query's column that is read as text in another order. As text, `9 days` is greater
//! than `10 days`.

use std::sync::Arc;

use tranche_crds::{Processor, Step};
use tranche_model::{Expr, Fault, PassedOn, Result, Schema, Term, TotalExpr, Value, fold_name};

use crate::contract::{Batch, ItemProcessor, QueryColumn, StepContext};

/// It comes after a step's own processors, so each lookup has described its query by the time that an item arrives.
pub(crate) struct TextOrderCheck {
    context: StepContext,
    /// The totals whose values have yet to be traced back to their columns, by name.
    untraced: Vec<(String, TotalExpr)>,
    /// Those whose column may have been converted on its way, each with the refusal for a value that is still text.
    suspects: Vec<(TotalExpr, Fault)>,
}

/// The fields that a total's values come from, at some place among the processors.
struct Trace {
    fields: Vec<PassedOn>,
    /// Whether something from that place on may have put other values in their place.
    is_uncertain: bool,
}

impl TextOrderCheck {
    /// `None` if the step has no such total, or no query.
    pub(crate) fn of(step: &Step, totals: &[(String, TotalExpr)], context: &StepContext) -> Option<Self> {
        let has_query = step.reader.as_ref().is_some_and(|reader| reader.postgres.is_some())
            || step.processors.iter().any(|processor| processor.lookup.is_some());
        let untraced: Vec<_> = totals.iter().filter(|(_, total)| total.compared().is_some()).cloned().collect();
        (has_query && !untraced.is_empty()).then(|| Self { context: context.clone(), untraced, suspects: Vec::new() })
    }

    fn trace_totals(&mut self) -> Result<()> {
        for (name, total) in std::mem::take(&mut self.untraced) {
            let mut trace =
                Trace { fields: total.compared().map(Expr::passed_on).unwrap_or_default(), is_uncertain: false };
            let Some(fault) = trace.find_unordered(&self.context)? else { continue };
            let fault = fault.at(format!("total {name}"));
            if !trace.is_uncertain {
                return Err(fault);
            }
            self.suspects.push((total, fault));
        }
        Ok(())
    }
}

impl ItemProcessor for TextOrderCheck {
    fn process(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
        self.trace_totals()?;
        for (total, fault) in &mut self.suspects {
            for &index in selected {
                let (heap, bindings) = batch.bind(index);
                if let Ok(Term::Candidate(_, Value::Text(_))) = total.term(heap, &bindings) {
                    return Err(fault.clone());
                }
            }
        }
        Ok(())
    }

    fn schema_after(&mut self, before: &Arc<Schema>) -> Result<Option<Arc<Schema>>> {
        Ok(Some(Arc::clone(before)))
    }

    fn finish(&mut self) -> Result<()> {
        self.trace_totals()
    }
}

impl Trace {
    /// Follows the fields back through the processors to the reader, and returns the refusal of the first such column.
    fn find_unordered(&mut self, context: &StepContext) -> Result<Option<Fault>> {
        let step = context.spec();
        for processor in step.processors.iter().rev() {
            let Some(lookup) = &processor.lookup else {
                self.go_back_through(processor, context)?;
                continue;
            };
            // A lookup that no item has reached gives no value to a total.
            let Some(columns) = context.query_columns.get(lookup.connection.as_deref(), &lookup.query) else {
                return Ok(None);
            };
            if let Some(fault) = self.refusal_among(&columns) {
                return Ok(Some(fault));
            }
            self.fields.retain(|field| !columns.iter().any(|column| is_named(field, &column.name)));
        }
        let reader = step.reader.as_ref().and_then(|reader| reader.postgres.as_ref());
        let columns = reader.and_then(|reader| context.query_columns.get(reader.connection.as_deref(), &reader.query));
        Ok(columns.and_then(|columns| self.refusal_among(&columns)))
    }

    fn go_back_through(&mut self, processor: &Processor, context: &StepContext) -> Result<()> {
        self.is_uncertain |= processor.exec.is_some() || processor.custom.is_some();
        let mut sources = Vec::new();
        for (_, value) in processor.set.iter().flatten().filter(|(name, _)| self.includes(name)) {
            sources.extend(Expr::compile(value, &context.scope.with_item())?.passed_on());
        }
        self.is_uncertain |= self.fields.contains(&PassedOn::AnyField);
        let replaced = || processor.set.iter().flat_map(|set| set.keys()).chain(processor.unset.iter().flatten());
        self.fields.retain(|field| !replaced().any(|name| is_named(field, name)));
        self.fields.extend(sources);
        Ok(())
    }

    fn includes(&self, name: &str) -> bool {
        self.fields.iter().any(|field| *field == PassedOn::AnyField || is_named(field, name))
    }

    fn refusal_among(&mut self, columns: &[QueryColumn]) -> Option<Fault> {
        self.is_uncertain |= self.fields.contains(&PassedOn::AnyField);
        let mut traced = columns.iter().filter(|column| self.includes(&column.name));
        let (name, kind) = traced.find_map(|column| Some((&column.name, column.unordered_type.as_ref()?)))?;
        let message = format!("`{name}` is of type {kind}, which is read as text in another order");
        Some(Fault::invalid_spec(message).with_remedy(
            "Have the query give a number too, such as extract(epoch from span) or lsn - '0/0', and use that. \
            To compare it as text after all, convert it with string(…)",
        ))
    }
}

fn is_named(field: &PassedOn, name: &str) -> bool {
    matches!(field, PassedOn::Field(own) if fold_name(own) == fold_name(name))
}
