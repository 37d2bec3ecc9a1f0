//! The built-in writers.

use tranche_crds::Writer;
use tranche_model::{Fault, Result, Scope};

use crate::contract::{ItemWriter, StepContext};

/// `scope` is that of the expressions on its items.
pub(crate) fn build(_spec: &Writer, _scope: &Scope, _context: &StepContext) -> Result<Box<dyn ItemWriter>> {
    Err(Fault::invalid_spec("the writer is of no known kind"))
}
