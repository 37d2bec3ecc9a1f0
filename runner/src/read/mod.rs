//! The built-in readers.

use tranche_crds::Reader;
use tranche_model::{Fault, Result};

use crate::contract::{ItemReader, StepContext};

pub(crate) fn build(_spec: &Reader, _context: &StepContext) -> Result<Box<dyn ItemReader>> {
    Err(Fault::invalid_spec("the reader is of no known kind"))
}
