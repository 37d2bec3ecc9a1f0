//! The built-in processors.

use tranche_crds::Processor;
use tranche_model::{Fault, Result};

use crate::contract::{ItemProcessor, StepContext};

pub(crate) fn build(_spec: &Processor, _context: &StepContext) -> Result<Box<dyn ItemProcessor>> {
    Err(Fault::invalid_spec("the processor is of no known kind"))
}
