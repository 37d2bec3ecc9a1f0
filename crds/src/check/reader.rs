//! Checks a reader.

use tranche_model::{Result, Scope};

use super::Place;
use crate::Reader;

/// Returns the scope of expressions on the reader's items.
pub(super) fn check(reader: &Reader, at: &Place<'_>) -> Result<Scope> {
    let scope = at.job.scope();
    if let Some(file) = &reader.file {
        at.field("file.path").template(&file.path, &scope)?;
    }
    Ok(scope.with_item())
}
