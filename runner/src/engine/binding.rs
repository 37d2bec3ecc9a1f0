//! What the repository remembers of a step that may have committed, so that a changed spec is refused.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tranche_crds::{Job, Phase, Step};
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{Execution, StepRecord};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Binding {
    /// Where the checkpoint is. A later login may be another role, which would look for it elsewhere.
    #[serde(rename = "table")]
    pub location: String,
    pub shape: StepShape,
}

/// The settings of a step that its commits depend on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StepShape {
    connection: Option<String>,
    destinations: Vec<String>,
    splitting: Option<Value>,
    is_partitioned: bool,
    totals: BTreeMap<String, String>,
    /// Compared only once the step has completed. Until then the reader compares the content, whatever its name.
    path: Value,
}

impl StepShape {
    pub(crate) fn of(job: &Job, step: &Step) -> Self {
        Self {
            connection: step.target_connections().next().and_then(|named| job.connection(named)).map(str::to_owned),
            destinations: step.writers.iter().map(|writer| writer.destination()).collect(),
            splitting: step.reader.as_ref().map(|reader| reader.splitting()),
            is_partitioned: step.partition.is_some(),
            totals: step.totals.clone(),
            path: json!(job.work_of(step).pointer("/reader/file/path")),
        }
    }

    fn difference(&self, now: &Self, has_completed: bool) -> Option<&'static str> {
        let aspects = [
            (self.connection != now.connection, "its connection"),
            (self.destinations != now.destinations, "what it writes to"),
            (self.splitting != now.splitting, "how it splits its input into records"),
            (!has_completed && self.is_partitioned != now.is_partitioned, "whether it has partitions"),
            (self.totals != now.totals, "its totals"),
            (has_completed && self.path != now.path, "the path of its input"),
        ];
        aspects.into_iter().find_map(|(differs, aspect)| differs.then_some(aspect))
    }
}

/// Refuses a spec under which a step's commits would be lost, or made twice.
pub(crate) fn check_bindings(job: &Job, execution: &Execution, bindings: &BTreeMap<String, Binding>) -> Result<()> {
    for (name, binding) in bindings {
        let status = execution.step(name).map(|record| &record.status);
        let has_completed = status.is_some_and(|status| status.phase == Phase::Completed)
            && !execution.step(name).is_some_and(StepRecord::is_of_finally);
        let change = match job.spec.all_steps().find(|step| step.name == *name) {
            // A `finally` step starts over in each execution, so under another name it does nothing twice.
            None if execution.step(name).is_some_and(StepRecord::is_of_finally) => continue,
            None => "it has been renamed or removed".to_owned(),
            Some(step) => match binding.shape.difference(&StepShape::of(job, step), has_completed) {
                Some(aspect) => format!("{aspect} has changed"),
                None => continue,
            },
        };
        let written = status.map_or(0, |status| status.counters.written);
        return Err(Fault::new(Reason::SpecChanged, format!("step {name} has committed {written} rows, and {change}"))
            .with_remedy("Put it back as it was, or remove what it wrote and raise `run`"));
    }
    Ok(())
}
