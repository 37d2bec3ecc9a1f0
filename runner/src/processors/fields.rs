//! `set` and `unset`.

use std::{collections::BTreeMap, sync::Arc};

use tranche_model::{Bindings, Expr, Fault, Heap, PerSchema, Result, Row, Schema, Scope};

use super::Transform;

/// The schema of the items that come out, and the slots that the processor works on.
struct Plan {
    schema: Arc<Schema>,
    slots: Vec<usize>,
}

pub(super) struct Set {
    fields: Vec<(String, Expr)>,
    /// With the slot that each value goes to.
    plans: PerSchema<Plan>,
}

impl Set {
    pub(super) fn new(fields: &BTreeMap<String, String>, scope: &Scope) -> Result<Self> {
        let fields = fields.iter().map(|(name, value)| Ok((name.clone(), Expr::compile(value, scope)?)));
        Ok(Self { fields: fields.collect::<Result<_>>()?, plans: PerSchema::default() })
    }
}

impl Transform for Set {
    #[inline]
    fn apply(&mut self, item: Row, heap: &mut Heap, bindings: &Bindings<'_>) -> Result<Option<Row>> {
        let plan = self.plans.get(heap.schema(item), |schema| Ok::<_, Fault>(plan_with(&self.fields, schema)))?;
        let changed = heap.extend_row(item, &plan.schema);
        for ((name, expression), &slot) in self.fields.iter_mut().zip(&plan.slots) {
            let value = expression.eval(heap, bindings).map_err(|fault| fault.with_field(name))?;
            heap.set(changed, slot, value);
        }
        Ok(Some(changed))
    }

    fn schema_after(&self, before: &Arc<Schema>) -> Result<Arc<Schema>> {
        Ok(plan_with(&self.fields, before).schema)
    }
}

fn plan_with(fields: &[(String, Expr)], schema: &Schema) -> Plan {
    let mut names = schema.fields().to_vec();
    let slots = fields.iter().map(|(name, _)| {
        schema.slot(name).unwrap_or_else(|| {
            names.push(name.clone());
            names.len() - 1
        })
    });
    let slots: Vec<_> = slots.collect();
    let is_absent = |slot, name: &str| match slots.iter().position(|&set| set == slot) {
        Some(index) => fields[index].1.uses_absent_field(schema),
        None => schema.is_absent(name),
    };
    Plan { schema: schema.with_fields(names).with_absent(is_absent), slots }
}

pub(super) struct Unset {
    names: Vec<String>,
    /// With the slots that are kept.
    plans: PerSchema<Plan>,
}

impl Unset {
    pub(super) fn new(names: &[String]) -> Self {
        Self { names: names.to_vec(), plans: PerSchema::default() }
    }
}

impl Transform for Unset {
    #[inline]
    fn apply(&mut self, item: Row, heap: &mut Heap, _: &Bindings<'_>) -> Result<Option<Row>> {
        let plan = self.plans.get(heap.schema(item), |schema| plan_without(&self.names, schema))?;
        let rest = heap.new_row(&plan.schema);
        for (to, &from) in plan.slots.iter().enumerate() {
            heap.set(rest, to, heap.values(item)[from]);
        }
        Ok(Some(rest))
    }

    fn schema_after(&self, before: &Arc<Schema>) -> Result<Arc<Schema>> {
        Ok(plan_without(&self.names, before)?.schema)
    }
}

/// A misspelt name is an error: it would let through a field that was meant to stay out, such as a card number.
fn plan_without(names: &[String], schema: &Schema) -> Result<Plan> {
    if let Some(name) = names.iter().find(|name| !schema.varies() && schema.slot(name).is_none()) {
        let closest = schema.suggest(name);
        return Err(Fault::invalid_spec(format!("`unset`: there is no field `{name}`{closest}")));
    }
    let removed: Vec<_> = names.iter().filter_map(|name| schema.slot(name)).collect();
    let slots: Vec<_> = (0..schema.fields().len()).filter(|slot| !removed.contains(slot)).collect();
    Ok(Plan { schema: schema.with_fields(slots.iter().map(|&slot| &schema.fields()[slot])), slots })
}
