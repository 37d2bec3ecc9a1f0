//! Restarts a failed instance under `autoRestart`.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tranche_crds::{AutoRestart, Explanation, Phase, Summary, WaitKind, WaitingFor};
use tranche_repository::Execution;

use super::{
    admission::Wait,
    instances::Instance,
    request::{Request, Role},
    restart::RestartDecision,
};

#[derive(Debug, PartialEq)]
pub struct Restart {
    /// Which restart in a row it is, from 1.
    pub number: u32,
    pub limit: u32,
    pub at: Timestamp,
}

impl Restart {
    /// The restart that takes the place of a decision to wait for a person. The count is kept with each execution, so it
    /// outlives the operator.
    pub fn instead_of(
        decision: &RestartDecision,
        policy: &AutoRestart,
        instance: &Instance<'_>,
        latest: &Execution,
    ) -> Option<Self> {
        // The job has moved on from such an instance, and running it now could do its work twice.
        if instance.role == Role::Other {
            return None;
        }
        let reason = match decision {
            RestartDecision::GiveUp { .. } => "BackoffLimitExceeded",
            RestartDecision::Wait if latest.phase == Phase::Failed => latest.reason.as_deref()?,
            _ => return None,
        };
        let number = Request::of(latest)?.ok()?.restarts + 1;
        // A status keeps whole seconds.
        let at = Timestamp::from_second(latest.end_time?.checked_add(policy.every()).ok()?.as_second()).ok()?;
        let is_wanted = number <= policy.limit() && policy.reasons.iter().any(|listed| listed == reason);
        is_wanted.then_some(Self { number, limit: policy.limit(), at })
    }

    /// `failed` is how the latest execution ended, which stays in sight.
    pub fn wait(&self, failed: &Summary) -> Wait {
        let Self { number, limit, at } = *self;
        let Explanation { cause, remedy } = failed.explanation();
        let cause = format!(
            "Restart {number} of {limit} comes at {}. Attempt {} failed ({}): {cause}",
            at.strftime("%Y-%m-%d %H:%M:%S UTC"),
            failed.attempt,
            failed.reason
        );
        let waiting_for = WaitingFor { until: Some(Time(at)), ..WaitingFor::new(WaitKind::Restart, None) };
        Wait { is_warning: true, ..Wait::new("RestartScheduled", Explanation { cause, remedy }, waiting_for) }
    }
}
