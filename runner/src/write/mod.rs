//! The built-in writers.

pub(crate) mod file;
mod postgres;

use tranche_crds::Writer;
use tranche_model::{Fault, Result, Scope};

pub(crate) use self::postgres::{Guard, Rules};
use crate::contract::{ItemWriter, StepContext};

/// `scope` is that of the expressions on its items.
pub(crate) fn build(spec: &Writer, scope: &Scope, context: &StepContext) -> Result<Box<dyn ItemWriter>> {
    if let Some(spec) = &spec.file {
        return file::build(spec, scope, context);
    }
    if let Some(spec) = &spec.postgres {
        return postgres::build(spec, scope, context);
    }
    Err(Fault::invalid_spec("the writer is of no known kind"))
}
