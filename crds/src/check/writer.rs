//! Checks a writer.

use tranche_model::{Result, Scope};

use super::Location;
use crate::Writer;

pub(super) fn check(writer: &Writer, scope: &Scope, at: &Location<'_>) -> Result<()> {
    if let Some(condition) = &writer.condition {
        at.field("if").expression(condition, scope)?;
    }
    if let Some(list) = &writer.for_each {
        at.field("forEach").expression(list, scope)?;
    }
    if let Some(postgres) = &writer.postgres {
        let scope = if writer.for_each.is_some() { scope.with_each() } else { scope.clone() };
        super::postgres::writer(postgres, &scope, &at.field("postgres"))?;
    }
    Ok(())
}
