//! What a status says of `dependsOn`.

use tranche_crds::{Explanation, Phase, Summary, WaitKind, WaitingFor};

use super::{admission::Wait, instances::Instance, status::InstanceStatus, watcher::Unwatched};
use crate::observe::{Broken, BrokenKind, Observed, Records, Unmet};

const FAILED: &str = "DependencyFailed";
/// The other job shows nothing amiss, so the instance that waits is the one that needs attention.
pub const GIVEN_UP: &str = "DependencyWillNotRun";

/// `None` once all that the instance depends on has completed.
pub fn wait_for_jobs(records: &Records, instance: &Instance<'_>) -> Option<Wait> {
    let unmet = match records.dependencies.unmet.get(&instance.resource.meta.uid)? {
        Ok(unmet) if unmet.is_empty() => return None,
        Ok(unmet) => unmet,
        Err(broken) => return Some(describe(broken)),
    };
    let waiting_for: Vec<_> = unmet.iter().map(|it| it.instance.clone()).collect();
    if let Some((reason, explanation)) = unmet.iter().filter_map(needs_person).max_by_key(|it| it.0 == GIVEN_UP) {
        return Some(Wait { reason, explanation, waiting_for, is_warning: true });
    }
    let names: Vec<_> = waiting_for.iter().map(ToString::to_string).collect();
    let explanation = format!("Waiting for {} to complete.", names.join(" and ")).into();
    Some(Wait { reason: "WaitingForJob", explanation, waiting_for, is_warning: false })
}

/// Why no instance of a template could start. Its status says so even before it has one.
pub fn broken_template(observed: &Observed, records: &Records, statuses: &[InstanceStatus]) -> Option<Unwatched> {
    let has_more_to_say =
        observed.has_active_execution() || statuses.iter().any(|it| it.summary.phase == Phase::Failed);
    let broken = records.dependencies.broken.as_ref().filter(|_| !has_more_to_say)?;
    observed.spec().filter(|spec| spec.is_template() && spec.suspend != Some(true))?;
    let Wait { reason, explanation, .. } = describe(broken);
    Some(Unwatched {
        phase: Phase::Pending,
        reason: reason.to_owned(),
        message: explanation.to_string(),
        is_warning: true,
    })
}

/// Whether only a person can end this wait.
pub fn is_blocked(summary: &Summary) -> bool {
    [FAILED, GIVEN_UP].contains(&&*summary.reason)
}

fn needs_person(Unmet { instance, phase }: &Unmet) -> Option<(&'static str, Explanation)> {
    let (reason, state, remedy) = match phase {
        Phase::Failed => (FAILED, "has failed", "Restart that instance"),
        Phase::Stopped => (FAILED, "is stopped", "Resume that instance"),
        Phase::Abandoned => (GIVEN_UP, "was abandoned", "Run that work again"),
        Phase::Omitted => (GIVEN_UP, "its schedule has passed over", "Start that time"),
        _ => return None,
    };
    let cause = format!("Waiting for {instance}, which {state}.");
    Some((reason, Explanation::new(cause, format!("{remedy}, or abandon this one."))))
}

fn describe(Broken { job, kind }: &Broken) -> Wait {
    let (reason, cause, remedy) = match kind {
        BrokenKind::NotFound => (
            "DependencyNotFound",
            format!("`dependsOn` names the BatchJob {job}, which does not exist in this namespace."),
            "Create it, or correct the name.",
        ),
        BrokenKind::Invalid(cause) => {
            ("DependencyInvalid", cause.clone(), "Correct the entry, or that job's parameters.")
        }
        BrokenKind::Cycle(jobs) => (
            "DependencyCycle",
            format!("`dependsOn` forms a cycle: {}.", jobs.join(" waits for ")),
            "Remove one of those entries.",
        ),
    };
    let waiting_for = WaitingFor::new(WaitKind::Job, Some(job));
    Wait { is_warning: true, ..Wait::new(reason, Explanation::new(cause, remedy), waiting_for) }
}
