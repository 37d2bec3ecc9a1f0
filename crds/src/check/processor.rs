//! Checks a processor.

use tranche_model::{Result, Scope};

use super::Place;
use crate::Processor;

/// Takes the scope of the items that the processor gets, and returns that of the items that it gives.
pub(super) fn check(processor: &Processor, scope: Scope, at: &Place<'_>) -> Result<Scope> {
    if let Some(filter) = &processor.filter {
        at.field("filter").expression(filter, &scope)?;
    }
    Ok(scope)
}
