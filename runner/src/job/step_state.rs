//! What the flow keeps in the `context` of a step's record, and what expressions see of that record.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tranche_crds::{Phase, RowChanges, Step};
use tranche_model::{Constant, Fault, Reason, Result, Total};
use tranche_repository::{Ending, StepRecord};

use super::emptied::TableOfStep;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct StepState {
    /// The execution in which the step last started over, or 0. A checkpoint of an earlier round counts for nothing.
    pub round: u32,
    /// Whether this round's work is done.
    pub has_completed: bool,
    /// Whether `allowStartIfComplete` began this round. Removing that before its first commit takes the round back.
    pub may_take_back: bool,
    pub starts: u32,
    /// Whether it ran because of a failure that failed the job.
    pub is_triggered: bool,
    /// Of a `finally` step: the `job.phase` that it saw.
    pub job_phase: Option<Phase>,
    /// The later steps' tables that had rows when this round began.
    pub loaded: Vec<TableOfStep>,
    /// Whether it reads an inbox's file and, for as long as it has a binding, may have put records of that in sight.
    pub loads_arrival: bool,
    pub failure: Option<Ending>,
}

/// The part of the context that is a copy of the checkpoint.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Committed {
    outputs: Constant,
    totals: BTreeMap<String, Total>,
}

const CHECKED: &str = "a stored record is checked before it is used";

/// Refuses stored records that cannot be read. Taking one for empty could run a step a second time.
pub(super) fn check(records: &[StepRecord]) -> Result<()> {
    for StepRecord { status, context, .. } in records {
        StepState::deserialize(context).and(Committed::deserialize(context)).map_err(|error| {
            Fault::new(Reason::InternalError, format!("the repository's record of step {} cannot be read", status.name))
                .with_remedy("Use the version of Tranche that wrote it, or restore the repository")
                .with_detail(error.to_string())
        })?;
    }
    Ok(())
}

impl StepState {
    pub(super) fn of(record: &StepRecord) -> Self {
        Self::deserialize(&record.context).expect(CHECKED)
    }

    pub(super) fn put_in(&self, record: &mut StepRecord) {
        if let Ok(serde_json::Value::Object(state)) = serde_json::to_value(self) {
            record.context.extend(state);
        }
    }

    /// Its failure, unless the execution's deadline only cut it short.
    pub(super) fn own_failure(&self) -> Option<&Ending> {
        self.failure.as_ref().filter(|failure| failure.reason != Reason::DeadlineExceeded.to_string())
    }
}

/// A step as `steps.NAME` and `step` show it.
pub(super) fn as_constant(step: &Step, record: &StepRecord) -> Constant {
    let Committed { outputs, totals } = Committed::deserialize(&record.context).expect(CHECKED);
    let total = |name, source| totals.get(name).unwrap_or(&Total::before_any_commit(source)).to_constant();
    let outputs = match record.status.phase {
        Phase::Pending | Phase::Omitted => Constant::Null,
        _ if step.reader.is_none() => outputs,
        _ => {
            let totals = step.totals.iter().map(|(name, source)| (name.as_str(), total(name, source)));
            let changes = step.replaces().then(|| record.changes().unwrap_or_default()).map(RowChanges::constants);
            let files = step.writes_files().then(|| match outputs {
                Constant::Map(mut outputs) if record.status.phase == Phase::Completed => outputs.remove("files"),
                _ => None,
            });
            let counters = record.status.counters.constants().into_iter().chain(changes.into_iter().flatten());
            counters.chain(files.map(|files| ("files", files.unwrap_or_default()))).chain(totals).collect()
        }
    };
    let failure = StepState::of(record).failure.filter(|_| record.status.phase == Phase::Failed);
    record.status.constants(outputs, failure.as_ref().map(|failure| &*failure.reason)).collect()
}
