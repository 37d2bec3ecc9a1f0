//! The steps that end every execution.

use tranche_crds::{Explanation, JOB_FIELDS, Phase};
use tranche_model::{Constant, Reason, Result};
use tranche_repository::Ending;

use super::{Flow, restart};
use crate::job::{inputs::EarlierReader, step_state::StepState};

impl Flow<'_> {
    /// Runs `spec.finally` in order, and returns how the execution ends after that.
    pub(in crate::job) async fn run_finally(&mut self, mut ending: Ending) -> Result<Ending> {
        // The execution that takes this one's place will run them.
        if ending.lost {
            return Ok(ending);
        }
        let (running, deadline) = (self.running, self.deadline(|limits| limits.finally));
        let (spec, execution) = (&running.context.job.spec, running.execution);
        for (index, step) in spec.finally.iter().enumerate() {
            let values = [
                Constant::text(&execution.job),
                Constant::count(execution.attempt.into()),
                Constant::text(ending.phase),
                Constant::text(&ending.reason),
                Constant::text(&ending.message),
            ];
            let job: Constant = JOB_FIELDS.into_iter().zip(values).collect();
            let scope = self.scope(spec.steps.iter().chain(&spec.finally[..index])).with_constant("job", job);
            let mut launch = self.launch(step, scope, deadline);
            let earlier: Vec<_> = spec.steps.iter().chain(&spec.finally[..index]).collect();
            launch.checks.readers = self.readers_before(step, &earlier);
            // Files whose rows are lost are needed again, whatever the manifest does with those of a failed job.
            if ending.reason == Reason::TargetChanged.to_string() {
                launch.checks.readers =
                    earlier.iter().map(|&step| EarlierReader { step, phase: Phase::Pending }).collect();
            }
            let status = launch.record.status.clone();

            // A lost execution that was ending in the same way has done part of the work.
            let is_same_end =
                status.attempt > Some(execution.concluded_attempt) && launch.state.job_phase == Some(ending.phase);
            launch.state.job_phase = Some(ending.phase);
            if !is_same_end || restart::end(step, status.phase, status.exit_code.as_deref(), &launch.state).is_none() {
                (launch.is_resumed, launch.starts_over) = (is_same_end, !is_same_end && status.attempt.is_some());
                if launch.lease.stop().is_some() {
                    launch.lease = launch.lease.ignoring_stop();
                }
                self.keep(running.launch_step(launch).await?);
            }

            let record = &self.records[&step.name];
            let state = StepState::of(record);
            let is_tolerated = step.continue_on_failure == Some(true) && state.own_failure().is_some();
            match state.failure.filter(|_| !is_tolerated) {
                Some(failure) if ending.phase == Phase::Failed => {
                    let both = followed_by(ending.explanation(), failure.explanation());
                    ending = ending.explained(both);
                }
                Some(failure) => ending = failure,
                None if record.status.phase == Phase::Stopped && ending.phase == Phase::Completed => {
                    ending = self.stopped();
                }
                None => {}
            }
            if ending.lost {
                break;
            }
        }
        Ok(ending)
    }
}

/// The failure of the job, and then that of a step of `finally`.
fn followed_by(first: Explanation, second: Explanation) -> Explanation {
    let cause = format!("{}. Then, in `finally`, {}", first.cause.trim_end_matches('.'), second.cause);
    let remedy = match (first.remedy, second.remedy) {
        (Some(first), Some(second)) if first != second => Some(format!("{first}. For `finally`: {second}")),
        (first, second) => first.or(second),
    };
    Explanation { cause, remedy }
}
