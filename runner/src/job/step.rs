//! Runs one step, and records it.

use std::sync::{Arc, Mutex};

use tranche_crds::{Phase, Step};
use tranche_model::{Fault, Reason, Result};
use tranche_repository::SkipBatch;

use super::{Running, sql};
use crate::{
    contract::StepContext,
    ledger::{Mirror, Outcome, Shape, StepRun},
    registry,
};

impl Running<'_> {
    pub(super) async fn run_step(&self, step: &Step) -> Result<Outcome> {
        let context = StepContext { step: step.name.clone(), ..self.context.clone() };
        let earlier = self.execution.step(&step.name);
        let database = match step.target_connections().next() {
            Some(named) => context.database(named)?,
            None => &context.databases[&None],
        };
        let run = StepRun {
            lease: self.runner.lease.clone(),
            mirror: Mirror::new(&step.name, earlier, Arc::clone(&self.runner.listeners)),
            retry: registry::retry_policy(step.retry.as_ref()),
            database: database.clone(),
            shape: Shape::of(&context.job, step),
            binding: Mutex::new(self.bindings.get(&step.name).cloned()),
            context,
        };
        let work = async {
            if earlier.is_some() && step.reader.is_some() {
                run.show_failed_chunk(&SkipBatch::default()).await?;
            }
            let mut abort = self.abort.clone();
            let outcome = tokio::select! {
                outcome = work(step, &run) => outcome,
                Ok(fault) = abort.wait_for(Option::is_some) => Err(fault.clone().expect("it was waited for")),
            };
            if !matches!(outcome, Ok(Outcome::Completed)) {
                run.settle().await?;
            }
            run.mirror.end(match outcome {
                Ok(Outcome::Completed) => Phase::Completed,
                Ok(Outcome::Stopped) => Phase::Stopped,
                Err(_) => Phase::Failed,
            });
            Ok(outcome)
        };
        let (outcome, ()) = tokio::try_join!(work, run.mirror.publish(&run.lease))?;
        outcome.map_err(|fault| explain(fault, &step.name, run.mirror.record().status.counters.written))
    }
}

async fn work(step: &Step, run: &StepRun) -> Result<Outcome> {
    match &step.sql {
        Some(spec) => run.resuming(async |ledger| sql::run(spec, ledger).await).await,
        None => run.resuming(async |ledger| registry::chunk_step(step, &run.context)?.run(ledger).await).await,
    }
}

/// Makes sure that a failure names its step and says what to do next.
fn explain(fault: Fault, step: &str, written: u64) -> Fault {
    let remedy = match fault.reason {
        Reason::InputChanged => {
            format!("{written} rows are committed. Restore the input and restart, or remove those rows and raise `run`")
        }
        _ if fault.remedy.is_some() => return fault.at(format!("step {step}")),
        Reason::ConnectionFailed => "Check the connection's URL and its server, and restart".to_owned(),
        _ if fault.detail.is_some() => "`tranche history` has the details. Mend the cause, and restart".to_owned(),
        _ => "Mend the cause, and restart".to_owned(),
    };
    fault.with_remedy(remedy).at(format!("step {step}"))
}
