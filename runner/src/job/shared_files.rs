//! Keeps a step from reading a work file that another instance of the job has since made again.

use tranche_crds::{BatchJobSpec, Step};
use tranche_model::{Fault, Reason, Result};

use super::lease::Lease;
use crate::contract::StepContext;

/// Those of the `earlier` steps that may make the file which a step reads, if every instance has the same path for it.
pub(super) fn makers_of_input<'a>(step: &Step, earlier: &[&'a Step], spec: &BatchJobSpec) -> Vec<&'a Step> {
    let path = step.reader.as_ref().and_then(|reader| Some(&reader.file.as_ref()?.path));
    let Some(path) = path.filter(|path| !path.contains("$(")) else { return Vec::new() };
    // Of a glob, that is its folder or the start of its names.
    let fixed = path.split(['*', '?', '[']).next().unwrap_or_default().trim_end_matches('/');
    let name = fixed.rsplit('/').next().filter(|name| !matches!(*name, "" | "."));
    let converters = spec.steps_reading_arrival();
    let is_maker = |other: &&Step| {
        let written = other.all_writers().filter_map(|writer| Some(&writer.file.as_ref()?.path));
        let mut texts = other.command.iter().flatten().chain(written).chain(other.move_files.iter().map(|it| &it.to));
        other.command.is_some() && converters.contains(&other.name)
            || name.is_some_and(|name| texts.any(|text| text.contains(name)))
    };
    earlier.iter().copied().filter(is_maker).collect()
}

/// Fails if another instance has run one of these steps since this one began it.
pub(super) async fn verify(makers: &[&Step], context: &StepContext, lease: &Lease) -> Result<()> {
    for Step { name, .. } in makers {
        if lease.call(|| lease.claim().repository().has_other_instance_run(context.instance, name)).await? {
            let cause = format!(
                "its input has the same path in every instance, and another has run step {name} since this one did"
            );
            return Err(Fault::new(Reason::InputChanged, cause).with_remedy(format!(
                "Give step {name} `allowStartIfComplete: true` so that it makes the file again, and restart. With \
                `$(instance.id)` in the path, instances keep apart"
            )));
        }
    }
    Ok(())
}
