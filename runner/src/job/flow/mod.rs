//! Takes an execution through its steps: side by side as `schedule` allows, and then those of `finally`.

mod checks;
mod finally;
mod restart;
mod schedule;

use std::{collections::BTreeMap, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::time::Instant;
use tranche_crds::{Explanation, Graph, Phase, Step, TimeLimits};
use tranche_model::{Constant, ErrorClass, Fault, Result, Scope};
use tranche_repository::{Ending, PAUSED, StepRecord};

use self::{
    restart::Past,
    schedule::{Action, End, State},
};
use super::{
    Running,
    data_flow::builds_on_rows,
    earlier,
    emptied::LaterLoad,
    lease::Stop,
    shared_files,
    step::StepLaunch,
    step_state::{self, StepState},
};

/// Each running step holds a connection or two, and a part of the memory budget.
const MOST_AT_ONCE: usize = 16;

pub(super) struct Flow<'a> {
    running: &'a Running<'a>,
    /// The latest record of each step that has one, by name.
    records: BTreeMap<String, StepRecord>,
}

impl<'a> Flow<'a> {
    pub(super) fn new(running: &'a Running<'a>) -> Self {
        let records = running.execution.steps.iter().map(|record| (record.status.name.clone(), record.clone()));
        Self { running, records: records.collect() }
    }

    /// Runs `spec.steps`, and returns how that ends the execution.
    pub(super) async fn run_steps(&mut self) -> Result<Ending> {
        let (running, deadline) = (self.running, self.deadline(|limits| limits.steps));
        let steps = &running.context.job.spec.steps;
        let graph = Graph::of(steps)?;
        let mut states: Vec<_> = (0..steps.len()).map(|index| self.state_at_start(&graph, index)).collect();
        let (mut busy, mut failure, mut pauses) = (FuturesUnordered::new(), None, Vec::new());
        let (mut is_stopped, mut last_run) = (false, None);
        let take = |index: usize, launch: StepLaunch<'a>, omits: bool| async move {
            if omits { running.omit(launch).await } else { running.launch_step(launch).await }
                .map(|record| (index, record))
        };
        loop {
            let index = match schedule::next(&graph, &states).filter(|_| busy.len() < MOST_AT_ONCE) {
                Some((index, Action::Keep(_))) => index,
                Some((index, Action::Omit)) => {
                    let launch = self.launch(&steps[index], running.context.scope.clone(), deadline);
                    // Awaiting this here would stop the busy steps, which may hold what its write waits for.
                    states[index] = State::Busy;
                    busy.push(take(index, launch, true));
                    continue;
                }
                Some((index, action)) => {
                    states[index] = State::Busy;
                    let launch = self.launch_in_flow(&graph, index, &action, deadline);
                    if running.runner.lease.stop().is_some() {
                        is_stopped = true;
                    } else if self.must_pause(&launch) {
                        pauses.push(launch);
                    } else {
                        busy.push(take(index, launch, false));
                    }
                    continue;
                }
                None => {
                    let Some((index, record)) = busy.next().await.transpose()? else { break };
                    if record.status.phase == Phase::Completed {
                        last_run = Some(index);
                    }
                    self.keep(record);
                    index
                }
            };
            let record = &self.records[&steps[index].name];
            let state = StepState::of(record);
            let end = restart::end(&steps[index], record.status.phase, record.status.exit_code.as_deref(), &state);
            is_stopped |= record.status.phase == Phase::Stopped;
            if end != Some(End::Failed { is_tolerated: true }) {
                failure = failure.or(state.failure);
            }
            states[index] = end.map_or(State::Busy, State::Ended);
        }
        match failure {
            _ if is_stopped => Ok(self.stopped()),
            Some(failure) => Ok(failure),
            None if pauses.is_empty() => self.complete(&graph, last_run).await,
            None => self.pause(pauses).await,
        }
    }

    /// One of `spec.steps`, with the scope that it has in its turn.
    pub(super) fn find(&self, name: &str) -> Result<(&'a Step, Scope)> {
        let steps = &self.running.context.job.spec.steps;
        let index = steps.iter().position(|step| step.name == name);
        let index = index.ok_or_else(|| Fault::invalid_spec(format!("the job has no step `{name}`")))?;
        Ok((&steps[index], self.scope(Graph::of(steps)?.ancestors[index].iter().map(|&other| &steps[other]))))
    }

    fn state_at_start(&self, graph: &Graph, index: usize) -> State {
        let steps = &self.running.context.job.spec.steps;
        let Some(record) = self.records.get(&steps[index].name) else { return State::Undecided };
        let followers = (0..steps.len()).filter(|&other| graph.dependencies[other].iter().any(|on| on.step == index));
        let mut decided = followers.filter_map(|other| self.records.get(&steps[other].name));
        let past = Past {
            phase: record.status.phase,
            exit_code: record.status.exit_code.as_deref(),
            state: &StepState::of(record),
            is_of_this_pass: record.status.attempt >= Some(self.running.execution.requested_attempt),
            is_bound: self.running.bindings.contains_key(&steps[index].name),
            is_followed: decided.any(|follower| follower.status.attempt >= record.status.attempt),
        };
        restart::at_start(&steps[index], &past)
    }

    fn deadline(&self, limit: fn(TimeLimits) -> Duration) -> Option<Instant> {
        self.running.context.job.spec.time_limits().map(|limits| Instant::now() + limit(limits))
    }

    /// The latest record of each of `spec.steps` that has one.
    pub(super) fn step_records(&self) -> impl Iterator<Item = &StepRecord> {
        self.running.context.job.spec.steps.iter().filter_map(|step| self.records.get(&step.name))
    }

    fn keep(&mut self, record: StepRecord) {
        self.records.insert(record.status.name.clone(), record);
    }

    /// The job's scope with these steps as `steps`.
    fn scope<'s>(&self, steps: impl Iterator<Item = &'s Step>) -> Scope {
        let never_ran = StepRecord::default();
        let entry = |step: &Step| {
            (step.name.clone(), step_state::as_constant(step, self.records.get(&step.name).unwrap_or(&never_ran)))
        };
        self.running.context.scope.with_constant("steps", steps.map(entry).collect::<Constant>())
    }

    fn launch(&self, step: &'a Step, scope: Scope, deadline: Option<Instant>) -> StepLaunch<'a> {
        let record = self.records.get(&step.name).cloned().unwrap_or_default();
        let (lease, state) = (self.running.runner.lease.clone(), StepState::of(&record));
        let (is_resumed, starts_over, checks) = Default::default();
        StepLaunch { step, record, state, scope, lease, deadline, is_resumed, starts_over, checks }
    }

    fn launch_in_flow(
        &self,
        graph: &Graph,
        index: usize,
        action: &Action,
        deadline: Option<Instant>,
    ) -> StepLaunch<'a> {
        let job = &self.running.context.job;
        let (steps, step) = (&job.spec.steps, &job.spec.steps[index]);
        let mut launch =
            self.launch(step, self.scope(graph.ancestors[index].iter().map(|&other| &steps[other])), deadline);
        launch.is_resumed = *action == Action::Resume;
        if let &Action::Start { is_triggered } = action {
            let was_triggered = std::mem::replace(&mut launch.state.is_triggered, is_triggered);
            if launch.state.has_completed {
                launch.starts_over = was_triggered || step.allow_start_if_complete == Some(true);
                launch.state.may_take_back = !was_triggered;
            }
        }
        let later = steps.iter().enumerate().filter(|(other, _)| graph.ancestors[*other].contains(&index));
        for (later, binding) in later.filter_map(|(_, later)| Some((later, self.running.bindings.get(&later.name)?))) {
            let state = self.records.get(&later.name).map(StepState::of).unwrap_or_default();
            let loads_again =
                state.has_completed && (state.is_triggered || later.allow_start_if_complete == Some(true));
            launch.checks.later_loads.extend(LaterLoad::by(later, binding, job).filter(|_| !loads_again));
        }
        // The branch of a failure must run whatever else has gone wrong.
        if builds_on_rows(step) && !launch.state.is_triggered {
            launch.checks.completed = self.completed_among(graph, &graph.ancestors[index]);
        }
        let earlier: Vec<_> = graph.ancestors[index].iter().map(|&other| &steps[other]).collect();
        launch.checks.input_makers = shared_files::makers_of_input(step, &earlier, &job.spec);
        launch.checks.readers = self.readers_before(step, &earlier);
        launch
    }

    /// A `pause` step lets the job pass once a person has asked for a restart since it stopped it.
    fn must_pause(&self, launch: &StepLaunch<'_>) -> bool {
        let status = &launch.record.status;
        let is_released =
            status.phase == Phase::Stopped && status.attempt < Some(self.running.execution.requested_attempt);
        launch.step.pause.is_some() && !is_released && launch.is_wanted().unwrap_or(false)
    }

    /// A pause is recorded only when it is what ends the execution, so that no restart passes one that no one saw.
    async fn pause(&mut self, launches: Vec<StepLaunch<'a>>) -> Result<Ending> {
        let mut message = String::new();
        for launch in launches {
            let words = launch.step.pause.as_ref().and_then(|pause| pause.message.as_deref());
            let words = words.map_or(String::new(), |words| format!(": {}", words.trim_end_matches('.')));
            message += &format!("Paused at step {}{words}. ", launch.step.name);
            self.keep(self.running.record_without_work(launch, Phase::Stopped).await?);
        }
        let remedy = "To go on, run it again, or on a cluster change `restartToken`.";
        Ok(Ending::new(Phase::Stopped, PAUSED, Explanation::new(message.trim_end(), remedy)))
    }

    fn stopped(&self) -> Ending {
        match self.running.runner.lease.stop() {
            Some(Stop::Signalled) => self.running.runner.signalled.clone(),
            _ => Ending::new(Phase::Stopped, Phase::Stopped, "Stopped at a checkpoint, as asked."),
        }
    }

    /// Checks that every step's commits are there, and its rows too unless it has only just looked at them itself.
    async fn complete(&self, graph: &Graph, last_run: Option<usize>) -> Result<Ending> {
        let Running { context, runner, .. } = self.running;
        // The steps of `finally` may clear up after a job that has completed.
        let has_completed_before =
            self.records.values().any(|record| StepState::of(record).job_phase == Some(Phase::Completed));
        let mut completed = self.completed_among(graph, &(0..graph.ancestors.len()).collect());
        completed.retain(|_| !has_completed_before);
        let last_run = last_run.map(|index| &context.job.spec.steps[index].name);
        completed.iter_mut().filter(|it| Some(&it.step.name) == last_run).for_each(|it| it.tables.clear());
        match earlier::verify(&completed, None, context, &runner.lease).await {
            Ok(_) => Ok(self.completed()),
            Err(fault) if fault.is_within(&ErrorClass::TRANSIENT) && runner.lease.stop().is_some() => {
                Ok(self.stopped())
            }
            Err(fault) => Ok(Ending::from(&fault)),
        }
    }

    fn completed(&self) -> Ending {
        if let Err(fault) = self.running.check_content(self.step_records()) {
            return Ending::from(&fault);
        }
        let records = self.step_records();
        let (phases, failures): (Vec<_>, Vec<_>) =
            records.map(|record| (record.status.phase, StepState::of(record).failure)).unzip();
        let message = match failures.into_iter().flatten().next() {
            Some(failure) => format!("Completed, as `continueOnFailure` allows, after a failure: {}", failure.message),
            None if phases.contains(&Phase::Omitted) => "Every step has completed or was omitted.".to_owned(),
            None => "Every step has completed.".to_owned(),
        };
        Ending::new(Phase::Completed, Phase::Completed, message)
    }
}
