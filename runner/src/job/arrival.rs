//! What an execution does for a file of an inbox: it refuses a duplicate, loads only the content that arrived, and gives
//! up a file that is bad.

use std::{collections::BTreeSet, sync::Arc};

use tranche_crds::{Phase, Step};
use tranche_model::{Fault, Reason, Result};
use tranche_repository::{Arrival, Arrivals, Ending, Execution, StepRecord};

use super::{Runner, Running, step_state::StepState};
use crate::{
    background::blocking,
    contract::{ArrivedFile, StepContext},
    engine::Content,
    inbox::{self, rules},
};

/// What to do about a file whose committed part has changed.
pub(super) const CHANGED_REMEDY: &str = "Restore the file. Or remove its rows and abandon this instance: the file then \
    gets a new one, which waits for you to restart it";

impl Runner {
    fn arrivals(&self, execution: &Execution) -> Arrivals {
        self.repository.arrivals(&execution.namespace, &execution.job)
    }

    /// Finds the instance's arrival, if it has one, and holds the context's steps to its content.
    pub(super) async fn pin_arrival(
        &self,
        execution: &Execution,
        context: &mut StepContext,
    ) -> Result<Option<Arrival>> {
        if context.job.spec.inbox.is_none() {
            return Ok(None);
        }
        let arrivals = self.arrivals(execution);
        let arrival = self.lease.call(|| arrivals.of_instance(&execution.key, execution.run)).await?;
        context.arrival = arrival.clone().map(|Arrival { path, digest, version, .. }| {
            let readers = context.job.spec.steps_reading_arrival();
            Arc::new(ArrivedFile { path, digest, version, readers, verified: Default::default() })
        });
        Ok(arrival)
    }
}

impl Running<'_> {
    /// Fails if the steps must not run on the file.
    pub(super) async fn admit(&self, arrival: &Arrival) -> Result<()> {
        let Self { runner, execution, context, .. } = self;
        let (Some(inbox), Some(file)) = (&context.job.spec.inbox, &context.arrival) else { return Ok(()) };
        let readers = || context.job.spec.steps.iter().filter(|step| file.readers.contains(&step.name));
        let (mut completed, mut pending) = (Vec::new(), Vec::new());
        for step in readers() {
            let is_final = |record: &&StepRecord| {
                record.status.phase == Phase::Completed && step.allow_start_if_complete != Some(true)
            };
            match execution.step(&step.name).filter(is_final) {
                Some(record) => completed.push(record),
                None => pending.push(step),
            }
        }
        let (arrivals, is_read) = (runner.arrivals(execution), pending.is_empty() && !completed.is_empty());
        let history = runner.lease.call(|| arrivals.history_before(arrival)).await?;
        if is_read && history.later_run.is_none() {
            return Ok(());
        }
        check_one_content(&file.path, completed, Some(&*file.digest).filter(|_| !is_read))?;
        if let Some(fault) = rules::duplicate(arrival, &history, inbox.same_content.unwrap_or_default(), &file.readers)
        {
            let (job, name) = (&execution.job, &inbox.parameter);
            return Err(fault.with_remedy(match runner.is_in_pod {
                true => format!(
                    "To load it all the same, use `kubectl tranche restart {job} -p {name}=PATH`; to give it up, `kubectl \
                    tranche abandon` likewise"
                ),
                false => format!(
                    "To load it all the same, use `tranche run JOB.yaml -p {name}=PATH`; to give it up, `tranche abandon` \
                    likewise"
                ),
            }));
        }
        // A reader looks at the file itself, and only if it has something left to read.
        if is_read || !pending.is_empty() && pending.iter().all(|step| step.reader.is_some()) {
            return Ok(());
        }
        let context = context.clone();
        blocking(move || inbox::verify(&context)).await
    }

    /// Refuses to complete an instance whose steps have not read its file, or have read different contents.
    pub(super) fn check_content<'r>(&self, records: impl Iterator<Item = &'r StepRecord>) -> Result<()> {
        let Some(file) = &self.context.arrival else { return Ok(()) };
        let completed: Vec<_> = records.filter(|record| record.status.phase == Phase::Completed).collect();
        if !completed.iter().any(|record| file.readers.contains(&record.status.name)) {
            return Err(Fault::new(Reason::FileNotLoaded, format!("every step that loads {} was omitted", file.path))
                .with_remedy(
                    "Restart this instance once one would run, or abandon it. Keep other files out of `inbox.path`",
                ));
        }
        check_one_content(&file.path, completed, None)
    }

    /// Turns a failure into giving the instance up, if the inbox has a folder for its file, that file's content is the
    /// only cause, and none of it is committed.
    pub(super) async fn reject_if_bad<'r>(
        &self,
        ending: Ending,
        records: impl Iterator<Item = &'r StepRecord>,
    ) -> Result<Ending> {
        let has_folder = self.context.job.spec.inbox.as_ref().is_some_and(|inbox| inbox.rejected.is_some());
        let Some(file) = self.context.arrival.as_ref().filter(|_| has_folder && ending.is_of_content) else {
            return Ok(ending);
        };
        let is_of_file = |record: &StepRecord| {
            let failure = StepState::of(record).failure;
            file.readers.contains(&record.status.name) && failure.is_some_and(|failure| failure.is_of_content)
        };
        let records: Vec<_> = records.collect();
        if !records.iter().copied().filter(|record| record.status.phase == Phase::Failed).all(is_of_file) {
            return Ok(ending);
        }
        // A program may have taken records before any commit, and would get them again under a new instance's keys.
        let has_own_writer =
            |step: &Step| step.all_writers().any(|writer| writer.exec.is_some() || writer.custom.is_some());
        let has_begun =
            |step: &&Step| records.iter().any(|it| it.status.name == step.name && it.status.phase != Phase::Omitted);
        let steps = self.context.job.spec.steps.iter().filter(|step| file.readers.contains(&step.name));
        if ending.reason != Reason::InputEmpty.to_string() && steps.filter(has_begun).any(has_own_writer) {
            return Ok(ending);
        }
        // A step loses its binding only once its target has shown that it has no commit.
        let lease = &self.runner.lease;
        let bound = lease.call(|| lease.claim().bindings::<serde::de::IgnoredAny>()).await?;
        let has_loaded =
            |record: &&StepRecord| StepState::of(record).loads_arrival && bound.contains_key(&record.status.name);
        let has_sent = || lease.claim().repository().has_sent_files(self.execution.instance_id);
        if records.iter().any(has_loaded) || lease.call(has_sent).await? {
            return Ok(ending);
        }
        let mut explanation = ending
            .explanation()
            .after("Rejected, with nothing committed; a file that is sent again is a new instance.");
        explanation.remedy = explanation.remedy.map(|remedy| remedy.trim_end_matches(", and restart").to_owned());
        Ok(Ending { phase: Phase::Abandoned, ..ending }.explained(explanation))
    }
}

/// Whether a step that has failed for its content, after committing so many records, has put none of them in sight.
/// A step with partitions commits their shares before any record.
pub(super) fn shows_nothing(step: &Step, committed: u64) -> bool {
    let waits_for_the_end = step.all_writers().all(|writer| writer.replace().is_some() || writer.file.is_some());
    step.reader.is_some() && (waits_for_the_end || step.partition.is_some() && committed == 0)
}

/// Fails if the file has changed under a command that has read it. The command itself may have taken it away.
pub(super) async fn check_after_command(context: &StepContext) -> Result<()> {
    if context.arrival_read().is_none() {
        return Ok(());
    }
    let context = context.clone();
    let verified = blocking(move || inbox::verify(&context)).await;
    verified.or_else(|fault| if fault.reason == Reason::InputMissing { Ok(()) } else { Err(fault) })
}

/// Fails unless these steps have all read the same content, which is `next` if that is given.
fn check_one_content<'r>(
    path: &str,
    records: impl IntoIterator<Item = &'r StepRecord>,
    next: Option<&str>,
) -> Result<()> {
    let read = records.into_iter().filter_map(|record| Some(Content::of(record)?.digest));
    if read.chain(next.map(str::to_owned)).collect::<BTreeSet<_>>().len() <= 1 {
        return Ok(());
    }
    Err(Fault::new(Reason::InputChanged, format!("{path} has changed since a step completed with it"))
        .with_remedy(CHANGED_REMEDY))
}
