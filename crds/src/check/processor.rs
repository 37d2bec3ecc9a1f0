//! Checks a processor.

use std::collections::{BTreeMap, HashMap};

use tranche_model::{Result, Scope, fold_name};

use super::{Location, suggest};
use crate::Processor;

/// Takes the scope of the items that the processor gets, and returns that of the items that it gives.
pub(super) fn check(processor: &Processor, scope: Scope, at: &Location<'_>) -> Result<Scope> {
    if let Some(filter) = &processor.filter {
        at.field("filter").expression(filter, &scope)?;
    }
    if let Some(validate) = &processor.validate {
        at.field("validate.rule").expression(&validate.rule, &scope)?;
    }
    if let Some(fields) = &processor.set {
        return set(fields, scope, &at.field("set"));
    }
    if let Some(fields) = &processor.unset {
        return unset(fields, scope, &at.field("unset"));
    }
    if let Some(lookup) = &processor.lookup {
        return super::postgres::lookup(lookup, &scope, &at.field("lookup"));
    }
    // The user's own code may give an item any fields.
    Ok(if processor.exec.is_some() || processor.custom.is_some() { scope.with_item() } else { scope })
}

fn set(fields: &BTreeMap<String, String>, scope: Scope, at: &Location<'_>) -> Result<Scope> {
    let mut seen = HashMap::new();
    for (name, value) in fields {
        if name.trim().is_empty() {
            return Err(at.invalid("a field needs a name"));
        }
        if let Some(other) = seen.insert(fold_name(name), name) {
            return Err(at.invalid(format!("`{other}` and `{name}` name the same field")));
        }
        at.field(name).expression(value, &scope)?;
    }
    let Some(known) = scope.fields() else { return Ok(scope) };
    let added = fields.keys().filter(|name| known.slot(name).is_none());
    Ok(scope.with_fields(known.fields().iter().chain(added).map(String::as_str)))
}

fn unset(names: &[String], scope: Scope, at: &Location<'_>) -> Result<Scope> {
    let Some(known) = scope.fields() else { return Ok(scope) };
    let fields = || known.fields().iter().map(String::as_str);
    let slot = |name: &String| {
        known.slot(name).ok_or_else(|| at.invalid(format!("the item has no field `{name}`{}", suggest(name, fields()))))
    };
    let removed = names.iter().map(slot).collect::<Result<Vec<_>>>()?;
    Ok(scope.with_fields(fields().enumerate().filter(|(slot, _)| !removed.contains(slot)).map(|(_, name)| name)))
}
