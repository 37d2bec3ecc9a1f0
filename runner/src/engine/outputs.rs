//! The limit on what a step hands on in its checkpoint.

use tranche_model::Constant;

/// The most bytes of outputs that a step hands on.
pub(crate) const MAX_OUTPUT_BYTES: usize = 64 << 10;

/// Outputs that cannot be handed on fail only a step that asks for them.
pub(crate) fn no_outputs(step: &str, cause: &str) -> Constant {
    Constant::Refused(format!("step {step} has no outputs, as {cause}"))
}

pub(crate) fn too_large(step: &str) -> Constant {
    no_outputs(step, &format!("they would take more than {} KiB", MAX_OUTPUT_BYTES >> 10))
}
