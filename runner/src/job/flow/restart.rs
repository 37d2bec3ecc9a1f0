//! What an execution takes over from those before it.
//!
//! A person's request begins a pass through the flow, which the executions that resume it share. Within a pass every
//! end and every decision stands, so a crash changes nothing. A new pass runs again what failed.

use tranche_crds::{Phase, Step};

use super::schedule::{End, State};
use crate::job::step_state::StepState;

/// What the records say of a step that has one.
pub(super) struct Past<'a> {
    pub phase: Phase,
    pub exit_code: Option<&'a str>,
    pub state: &'a StepState,
    pub is_of_this_pass: bool,
    /// Whether it may have committed something.
    pub is_bound: bool,
    /// Whether a step that waits for it has been decided by its end.
    pub is_followed: bool,
}

pub(super) fn at_start(step: &Step, past: &Past<'_>) -> State {
    let Past { state, is_of_this_pass, .. } = *past;
    let is_final = !state.is_triggered && step.allow_start_if_complete != Some(true);
    let end = end(step, past.phase, past.exit_code, state);
    let stands = match end {
        Some(End::Completed { .. }) => is_final,
        // The flow has gone on from this failure, and a success now would take a second branch.
        Some(End::Failed { is_tolerated }) => is_final && is_tolerated && past.is_followed,
        _ => false,
    };
    let is_half_done = past.is_bound && !state.has_completed && !state.is_triggered && past.phase != Phase::Omitted;
    match end {
        Some(end) if stands || is_of_this_pass => State::Stands(end),
        _ if step.pause.is_none() && (is_of_this_pass || is_half_done) => State::Begun,
        _ => State::Undecided,
    }
}

/// `None` for a step that was interrupted: stopped, past the deadline, or lost with its runner.
pub(super) fn end(step: &Step, phase: Phase, exit_code: Option<&str>, state: &StepState) -> Option<End> {
    match phase {
        Phase::Omitted => Some(End::Omitted),
        Phase::Completed => Some(End::Completed { code: exit_code?.to_owned(), is_triggered: state.is_triggered }),
        Phase::Failed if state.own_failure().is_some() => {
            Some(End::Failed { is_tolerated: step.continue_on_failure == Some(true) })
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use tranche_repository::Ending;

    use super::*;

    #[test]
    fn a_crash_changes_no_decision_and_a_restart_only_those_that_a_failure_left() {
        let cases = [
            (Phase::Completed, "", "stands"),
            (Phase::Completed, "allowed", "undecided"),
            (Phase::Completed, "allowed resumed", "stands"),
            (Phase::Completed, "triggered", "undecided"),
            (Phase::Completed, "triggered resumed", "stands"),
            (Phase::Omitted, "", "undecided"),
            (Phase::Omitted, "resumed", "stands"),
            (Phase::Failed, "own", "undecided"),
            (Phase::Failed, "own resumed", "stands"),
            (Phase::Failed, "own bound", "begun"),
            (Phase::Failed, "own bound triggered", "undecided"),
            (Phase::Failed, "own followed", "undecided"),
            (Phase::Failed, "own tolerated", "undecided"),
            (Phase::Failed, "own tolerated followed", "stands"),
            (Phase::Failed, "own tolerated followed allowed", "undecided"),
            (Phase::Failed, "resumed", "begun"),
            (Phase::Failed, "tolerated followed", "undecided"),
            (Phase::Stopped, "resumed", "begun"),
        ];
        for (phase, facts, expected) in cases {
            let has = |fact| facts.contains(fact);
            let (allow_start_if_complete, continue_on_failure) = (Some(has("allowed")), Some(has("tolerated")));
            let step = Step { allow_start_if_complete, continue_on_failure, ..Step::default() };
            let stored = StepState {
                is_triggered: has("triggered"),
                has_completed: phase == Phase::Completed,
                failure: has("own").then(|| Ending::new(Phase::Failed, "SqlError", "")),
                ..StepState::default()
            };
            let (is_of_this_pass, is_bound, is_followed) = (has("resumed"), has("bound"), has("followed"));
            let past = Past { phase, exit_code: Some("X"), state: &stored, is_of_this_pass, is_bound, is_followed };
            assert!(format!("{:?}", at_start(&step, &past)).to_lowercase().starts_with(expected), "{phase} {facts}");
        }
    }
}
