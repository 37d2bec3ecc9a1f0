//! The built-in processors.

mod conditions;
mod fields;
mod text_order;

use std::sync::Arc;

use conditions::{Filter, Validate};
use fields::{Set, Unset};
pub(crate) use text_order::TextOrderCheck;
use tranche_crds::Processor;
use tranche_model::{Bindings, Fault, Heap, Result, Row, Schema, Value};

use crate::{
    contract::{Batch, ItemProcessor, SkipPhase, State, StepContext},
    postgres::lookup::LookupProcessor,
};

pub(crate) fn build(spec: &Processor, context: &StepContext) -> Result<Box<dyn ItemProcessor>> {
    let scope = context.scope.with_item();
    Ok(match spec {
        Processor { filter: Some(condition), .. } => Box::new(EachItem(Filter::new(condition, &scope)?)),
        Processor { validate: Some(rule), .. } => Box::new(EachItem(Validate::new(rule, &scope)?)),
        Processor { set: Some(fields), .. } => Box::new(EachItem(Set::new(fields, &scope)?)),
        Processor { unset: Some(fields), .. } => Box::new(EachItem(Unset::new(fields))),
        Processor { lookup: Some(spec), .. } => Box::new(LookupProcessor::new(spec, context)?),
        _ => return Err(Fault::invalid_spec("the processor is of no known kind")),
    })
}

/// A processor that needs only one item at a time.
trait Transform: Send {
    /// The item to go on with, or `None` to filter it. The given row must stay as it is: it may be another record's
    /// parent.
    fn apply(&mut self, item: Row, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Option<Row>>;

    /// The fields of the item that it makes of one with these.
    fn schema_after(&self, before: &Arc<Schema>) -> Result<Arc<Schema>> {
        Ok(Arc::clone(before))
    }
}

struct EachItem<T>(T);

impl<T: Transform> ItemProcessor for EachItem<T> {
    fn process(&mut self, batch: &mut Batch, selected: &[usize]) -> Result<()> {
        for &index in selected {
            if batch.defers(index) {
                break;
            }
            let (heap, bindings) = batch.bind(index);
            let Value::Row(item) = bindings.item else { unreachable!("a live record has an item") };
            match self.0.apply(item, heap, &bindings) {
                Ok(Some(item)) => batch.record_mut(index).item = Some(item),
                Ok(None) => batch.record_mut(index).state = State::Filtered,
                // One that is not the record's own fault ends the step too, once it has been given its file and line.
                Err(fault) => batch.record_mut(index).state = State::Failed(SkipPhase::Process, fault),
            }
        }
        Ok(())
    }

    fn schema_after(&mut self, before: &Arc<Schema>) -> Result<Option<Arc<Schema>>> {
        self.0.schema_after(before).map(Some)
    }
}
