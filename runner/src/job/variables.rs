//! `instance` and `previous`, which all of an instance's steps see alike.

use tranche_crds::{INSTANCE_FIELDS, Job, Step};
use tranche_model::{Constant, Heap, Parameter, Result};
use tranche_repository::{Execution, Previous};
use uuid::Uuid;

use super::Runner;

impl Runner {
    /// The job as an execution runs it, with its instance's variables.
    pub(super) async fn job_of(&self, execution: &Execution) -> Result<Job> {
        let (job, mut previous) = (execution.to_job()?, None);
        if job.may_use_previous() {
            self.lease.write(|| self.lease.claim().fix_previous()).await?;
            previous = self.lease.call(|| self.repository.previous(execution.instance_id)).await?;
        }
        Ok(with_instance(job, execution.instance_id, execution.run, previous.as_ref()))
    }
}

/// Gives a job's expressions `instance` and `previous`.
pub(crate) fn with_instance(mut job: Job, id: Uuid, run: u32, previous: Option<&Previous>) -> Job {
    let instance = INSTANCE_FIELDS.into_iter().zip([Constant::text(id), Constant::count(run.into())]).collect();
    let previous = previous.map_or(Constant::Null, |previous| {
        let parameters = job.parameters.iter().map(|own| (own.name(), parameter(own, previous)));
        let steps = job.spec.all_steps().map(|step| (&step.name, [("outputs", outputs(step, previous))]));
        let steps = steps.map(|(name, fields)| (name, Constant::from_iter(fields)));
        Constant::from_iter([("params", parameters.collect()), ("steps", steps.collect())])
    });
    job.variables.extend([("instance", instance), ("previous", previous)]);
    job
}

/// The earlier value of a parameter, in the type that the parameter has now.
fn parameter(own: &Parameter, previous: &Previous) -> Constant {
    let Some(text) = previous.parameters.get(own.name()) else { return Constant::Null };
    let value = Constant::Typed(own.kind(), text.clone());
    match value.value(&mut Heap::default()) {
        Some(_) => value,
        None => refusal(&format!("parameter `{}` had a value of another type", own.name())),
    }
}

fn outputs(step: &Step, previous: &Previous) -> Constant {
    let mut outputs = match previous.outputs(step) {
        Ok(outputs) => outputs,
        Err(cause) => return refusal(cause),
    };
    for output in outputs.values_mut() {
        if let Constant::Refused(cause) = output {
            *output = refusal(cause);
        }
    }
    Constant::OpenMap(outputs)
}

/// No edit can change what an earlier instance has left, so the way on is for another instance to replace it.
fn refusal(cause: &str) -> Constant {
    Constant::Refused(format!("in the previous instance, {cause}; let one instance complete without this expression"))
}
