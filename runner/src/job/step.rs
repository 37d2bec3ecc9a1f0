//! Runs one step, and records it.

use std::{ops::Deref, panic::AssertUnwindSafe, rc::Rc, sync::Arc};

use futures::FutureExt;
use tokio::time::Instant;
use tranche_crds::{OnEmpty, Phase, Step, StepStatus};
use tranche_model::{Bindings, ErrorClass, Expr, Fault, Heap, Reason, Result, Scope};
use tranche_repository::{Ending, SkipBatch, StepRecord};

use super::{
    Running, arrival,
    earlier::{self, CompletedStep, Findings, NextStep},
    emptied::LaterLoad,
    inputs::EarlierReader,
    lease::Lease,
    non_empty::NonEmpty,
    partition,
    replace::{self, StepPublisher},
    shared_files, sql,
    step_state::{self, StepState},
    tasks,
};
use crate::{
    background,
    contract::{RetryPolicy, StepContext},
    engine::{JobRepository, Outcome, ProgressReporter, StepRun},
    failpoint::failpoint,
    postgres::target::PostgresConnector,
    registry,
};

/// A step that the flow has come to.
pub(super) struct StepLaunch<'a> {
    pub step: &'a Step,
    /// Its latest record, or an empty one.
    pub record: StepRecord,
    pub state: StepState,
    pub scope: Scope,
    pub lease: Lease,
    pub deadline: Option<Instant>,
    /// Whether it has begun, so that its `if` is not asked again.
    pub is_resumed: bool,
    /// Whether it begins a new round, with nothing committed.
    pub starts_over: bool,
    pub checks: Checks<'a>,
}

/// A step at work, and the lease on its execution.
pub(super) struct ActiveStep {
    run: StepRun,
    pub lease: Lease,
    /// Of a step that replaces rows.
    replacing: Option<Rc<StepPublisher>>,
}

impl Deref for ActiveStep {
    type Target = StepRun;

    fn deref(&self) -> &StepRun {
        &self.run
    }
}

/// What other steps have done that a step must heed.
#[derive(Default)]
pub(super) struct Checks<'a> {
    /// The steps whose commits must still be there.
    pub completed: Vec<CompletedStep<'a>>,
    /// The tables that it must not empty by running again.
    pub later_loads: Vec<LaterLoad<'a>>,
    /// The readers whose unread files it must not move.
    pub readers: Vec<EarlierReader<'a>>,
    /// The steps that no other instance may have run since, as they make its input.
    pub input_makers: Vec<&'a Step>,
}

impl StepLaunch<'_> {
    pub(super) fn is_wanted(&self) -> Result<bool> {
        match &self.step.condition {
            Some(condition) if !self.is_resumed => holds(condition, &self.scope).map_err(|fault| fault.at("`if`")),
            _ => Ok(true),
        }
    }

    fn fail(&mut self, fault: Fault, written: u64, context: &StepContext) {
        self.state.failure = Some(Ending::from(&explain(fault, &self.step.name, written, context)));
    }
}

impl Running<'_> {
    /// Runs a step or omits it, and returns its stored record. An `Err` means that none could be stored.
    pub(super) async fn launch_step(&self, mut launch: StepLaunch<'_>) -> Result<StepRecord> {
        launch.state.failure = None;
        match self.prepare(&mut launch).await {
            Ok(Some(retry)) => self.run_step(launch, retry).await,
            Ok(None) => self.omit(launch).await,
            Err(fault) => {
                launch.fail(fault, 0, &self.context);
                self.record_without_work(launch, Phase::Failed).await
            }
        }
    }

    pub(super) async fn omit(&self, mut launch: StepLaunch<'_>) -> Result<StepRecord> {
        launch.state.failure = None;
        self.record_without_work(launch, Phase::Omitted).await
    }

    pub(super) async fn record_without_work(&self, launch: StepLaunch<'_>, phase: Phase) -> Result<StepRecord> {
        let StepLaunch { step, mut record, mut state, lease, .. } = launch;
        // What made a completed step run still decides whether it may run again.
        if state.has_completed {
            state.is_triggered = StepState::of(&record).is_triggered;
        }
        let (name, counters) = (step.name.clone(), record.status.counters);
        record.status = StepStatus { name, phase, exit_code: phase.exit_code(), counters, ..StepStatus::default() };
        state.put_in(&mut record);
        failpoint("before-decision");
        lease.record_step(&record).await?;
        failpoint("after-decision");
        self.runner.listeners.iter().for_each(|listener| listener.after_step(&record.status));
        Ok(record)
    }

    /// Does what may fail before the step counts as started. `None` if its `if` does not hold.
    async fn prepare(&self, launch: &mut StepLaunch<'_>) -> Result<Option<Arc<dyn RetryPolicy>>> {
        if !launch.is_wanted()? {
            return Ok(None);
        }
        let retry = registry::retry_policy(launch.step.retry.as_ref())?;
        if launch.starts_over {
            let mut loaded = Vec::new();
            for table in &launch.checks.later_loads {
                loaded.extend(table.has_rows(&self.context).await?.then(|| table.id.clone()));
            }
            (launch.state.round, launch.state.has_completed, launch.state.loaded) =
                (self.execution.attempt, false, loaded);
            launch.record = StepRecord { commits: launch.record.commits, ..StepRecord::default() };
        }
        launch.checks.later_loads.retain(|table| launch.state.loaded.contains(&table.id));
        Ok(Some(retry))
    }

    async fn run_step(&self, mut launch: StepLaunch<'_>, retry: Arc<dyn RetryPolicy>) -> Result<StepRecord> {
        let step = launch.step;
        // Going on after a stop is the same start.
        let is_start = launch.record.status.phase != Phase::Stopped;
        let spent_limit = step.start_limit.filter(|&limit| is_start && launch.state.starts >= limit);
        launch.state.starts += u32::from(is_start && spent_limit.is_none());
        launch.state.loads_arrival =
            self.context.arrival.as_ref().is_some_and(|file| file.readers.contains(&step.name));
        launch.state.put_in(&mut launch.record);

        let is_taken_back = launch.state.may_take_back && step.allow_start_if_complete != Some(true);
        let progress = ProgressReporter::new(&step.name, Some(&launch.record), Arc::clone(&self.runner.listeners));
        let mut run = self.step_run(step, launch.state.round, launch.scope.clone(), &launch.lease, progress, retry)?;
        if is_taken_back {
            run.run.round = 0;
        }
        // The round and the start are on record before the step does anything.
        run.progress.store(&run.lease).await?;
        let work = async {
            if self.execution.step(&step.name).is_some() && step.reader.is_some() {
                run.lease.store_skips(&step.name, false, &SkipBatch::default()).await?;
            }
            let work = AssertUnwindSafe(checked_work(&launch, &run, spent_limit)).catch_unwind();
            let outcome = background::scope(async {
                tokio::select! {
                    biased;
                    fault = self.expiry(launch.deadline) => Err(fault),
                    outcome = work => outcome.unwrap_or_else(|_| Err(background::panicked())),
                }
            });
            let outcome = outcome.await;
            if !matches!(outcome, Ok(Some(_))) {
                run.reconcile().await?;
            }
            let (phase, exit_code) = match outcome {
                Ok(Some(code)) => (Phase::Completed, Some(code)),
                Ok(None) => (Phase::Stopped, None),
                // Another runner may be at work on the step, so no branch may follow from this.
                Err(fault) if fault.reason == Reason::Superseded => return Err(fault),
                Err(fault) => {
                    let counters = run.progress.record().status.counters;
                    launch.fail(fault, counters.written, &run.context);
                    let is_of_content = launch.state.failure.as_ref().is_some_and(|failure| failure.is_of_content);
                    launch.state.loads_arrival &= !(is_of_content && arrival::shows_nothing(step, counters.read));
                    (Phase::Failed, None)
                }
            };
            launch.state.has_completed = phase == Phase::Completed;
            run.progress.end(phase, |record| {
                record.status.exit_code = exit_code.or(phase.exit_code());
                launch.state.put_in(record);
            });
            Ok(())
        };
        tokio::try_join!(work, run.progress.publish(&run.lease))?;
        Ok(run.progress.record())
    }

    pub(super) fn step_run(
        &self,
        step: &Step,
        round: u32,
        scope: Scope,
        lease: &Lease,
        progress: ProgressReporter,
        retry: Arc<dyn RetryPolicy>,
    ) -> Result<ActiveStep> {
        let mut context = self.context.for_step(&step.name, round, scope);
        context.is_in_pod = self.runner.is_in_pod;
        context.deliveries = Some(Arc::new(lease.clone()));
        context.logs_output = step.log_output.unwrap_or(!self.runner.is_in_pod);
        let connection = step.target_connections().next().and_then(|named| context.job.connection(named));
        let connector = PostgresConnector::new(context.database_called(connection)?, self.leftovers.flag(connection));
        let (connector, binding) = (Rc::new(connector), self.bindings.get(&step.name).cloned());
        let replacing = StepPublisher::of(&context, lease)?.map(Rc::new);
        let mut run = StepRun::new(context, Arc::new(lease.clone()), connector, progress, retry, round, binding);
        run.publisher = replacing.clone().map(|publisher| publisher as _);
        Ok(ActiveStep { run, lease: lease.clone(), replacing })
    }

    async fn expiry(&self, deadline: Option<Instant>) -> Fault {
        let Some(deadline) = deadline else { return std::future::pending().await };
        tokio::time::sleep_until(deadline).await;
        let seconds = self.context.job.spec.active_deadline_seconds.unwrap_or_default();
        Fault::new(Reason::DeadlineExceeded, format!("the execution ran for {seconds} seconds"))
            .with_remedy("Restart it to go on, or raise activeDeadlineSeconds")
    }
}

/// Returns the step's exit code, or `None` if it has stopped.
async fn checked_work(launch: &StepLaunch<'_>, run: &ActiveStep, spent_limit: Option<u32>) -> Result<Option<String>> {
    let &StepLaunch { step, is_resumed, ref checks, .. } = launch;
    let verified = match spent_limit {
        Some(limit) => {
            Err(Fault::new(Reason::StartLimitExceeded, format!("it has reached its start limit of {limit}"))
                .with_remedy("Raise `startLimit`, and restart"))
        }
        None => match shared_files::verify(&checks.input_makers, &run.context, &run.lease).await {
            Ok(()) => {
                earlier::verify(&checks.completed, Some(NextStep { step, is_resumed }), &run.context, &run.lease).await
            }
            Err(fault) => Err(fault),
        },
    };
    let findings = match verified {
        Ok(findings) => findings,
        Err(fault) if fault.is_within(&ErrorClass::TRANSIENT) && run.lease.stop().is_some() => return Ok(None),
        // A step whose runner died after its last commit has only its end to record.
        Err(refusal) => {
            run.refuse_unless_done(refusal).await?;
            Findings::default()
        }
    };
    if work(step, run, checks, &findings).await? == Outcome::Stopped {
        return Ok(None);
    }
    findings.accept_drained(step, &run.context, &run.lease).await?;
    for table in &checks.later_loads {
        if !table.has_rows(&run.context).await? {
            return Err(table.emptied(false));
        }
    }
    let mut record = run.progress.record();
    record.status.phase = Phase::Completed;
    let scope = run.context.scope.with_constant("step", step_state::as_constant(step, &record));
    for (index, rule) in step.exit_codes.iter().enumerate() {
        if holds(&rule.condition, &scope).map_err(|fault| fault.at(format!("exitCodes[{index}]")))? {
            return Ok(Some(rule.code.clone()));
        }
    }
    Ok(Phase::Completed.exit_code())
}

async fn work(step: &Step, run: &ActiveStep, checks: &Checks<'_>, findings: &Findings<'_>) -> Result<Outcome> {
    if let Some(spec) = &step.sql {
        return sql::run(step, spec, run, &checks.later_loads, findings).await;
    }
    if step.reader.is_none() {
        return tasks::run(step, run, &checks.readers).await;
    }
    match &run.replacing {
        Some(publisher) => replace::run(run, publisher, async |is_repeated| load(step, run, is_repeated).await).await,
        None if step.only_writes_urls() => load_or_start_over(step, run).await,
        None => load(step, run, false).await,
    }
}

/// The files of such a step wait in a temporary folder, which is lost with its pod. They can be written again, as the
/// step has done nothing else, and what it has delivered is on record.
async fn load_or_start_over(step: &Step, run: &ActiveStep) -> Result<Outcome> {
    match load(step, run, false).await {
        Err(fault) if fault.reason == Reason::TargetChanged => {
            tracing::warn!("step {} reads its input again: {}", step.name, fault.message);
            if run.resuming(async |store| store.discard(true).await.map(|()| Outcome::Completed)).await?
                == Outcome::Stopped
            {
                return Ok(Outcome::Stopped);
            }
            failpoint("after-start-over");
            load(step, run, true).await
        }
        outcome => outcome,
    }
}

/// Runs a chunk step from its checkpoint. `is_repeated` says that this execution has done so before.
async fn load(step: &Step, run: &ActiveStep, is_repeated: bool) -> Result<Outcome> {
    if let Some(settings) = &step.partition {
        return partition::run(step, settings, run, is_repeated).await;
    }
    run.resuming(async |store| {
        let mut parts = registry::chunk_step(step, &run.context, None)?;
        if step.on_empty == Some(OnEmpty::Fail) && store.checkpoint.counters.read == 0 {
            parts.reader = NonEmpty::around(parts.reader);
        }
        parts.run(store).await
    })
    .await
}

/// Whether a condition on the job is true. Null is not.
fn holds(condition: &str, scope: &Scope) -> Result<bool> {
    Ok(Expr::compile(condition, scope)?.test(&mut Heap::default(), &Bindings::default())? == Some(true))
}

/// Makes sure that a failure names its step and says what to do next.
fn explain(fault: Fault, step: &str, written: u64, context: &StepContext) -> Fault {
    let remedy = match fault.reason {
        Reason::InputChanged if context.arrival_read().is_some() => {
            fault.remedy.clone().unwrap_or_else(|| format!("{written} rows are committed. {}", arrival::CHANGED_REMEDY))
        }
        Reason::InputChanged if written > 0 || fault.remedy.is_none() => {
            format!("{written} rows are committed. Restore the input and restart, or remove those rows and raise `run`")
        }
        _ if fault.remedy.is_some() => return fault.at(format!("step {step}")),
        _ if fault.sqlstate.as_deref() == Some(crate::engine::TOO_MANY_CONNECTIONS) => {
            "Raise the server's `max_connections`, or run fewer jobs at once with a `semaphore`, and restart".to_owned()
        }
        Reason::ConnectionFailed if context.job.spec.databases().next().is_none() => {
            "Check the repository's server, and restart".to_owned()
        }
        Reason::ConnectionFailed => "Check the connection's URL and its server, and restart".to_owned(),
        _ if fault.detail.is_some() => "`tranche history` has the details. Fix the cause, and restart".to_owned(),
        _ => "Fix the cause, and restart".to_owned(),
    };
    fault.with_remedy(remedy).at(format!("step {step}"))
}
