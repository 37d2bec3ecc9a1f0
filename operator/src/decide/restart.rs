//! Whether an instance that has ended gets another execution.

use jiff::{SignedDuration, Timestamp};
use tranche_crds::Phase;
use tranche_repository::Cause;

use super::{instances::Instance, request::Request};
use crate::observe::Records;

const DEFAULT_BACKOFF_LIMIT: u32 = 3;
const LONGEST_BACKOFF_SECONDS: i64 = 60;

#[derive(Debug, PartialEq)]
pub enum RestartDecision {
    /// Under the job's present spec.
    Start(Cause),
    /// Under the lost execution's spec.
    Resume { cause: Cause, losses: u32, at: Timestamp },
    /// More runners were lost in a row than `backoffLimit` allows.
    GiveUp { losses: u32 },
    /// What was last asked for cannot be read, so there is no telling whether a person has asked again.
    Unknown(String),
    /// Nothing runs until the user asks again.
    Wait,
}

/// What follows an instance's latest execution, which has failed or was stopped. `requested` is `None` while the job
/// has no valid spec to restart under.
pub fn decide_restart(records: &Records, instance: &Instance<'_>, requested: Option<&Request>) -> RestartDecision {
    let (history, role) = (&instance.history, instance.role);
    let Some(latest) = history.first() else { return RestartDecision::Start(Cause::Requested) };
    let stored = history.iter().find_map(|execution| Request::of(execution));
    match instance.arrival {
        Some(arrival) if arrival.has_changed_since(latest) => return RestartDecision::Start(Cause::Requested),
        Some(arrival) if arrival.needs_person_after(latest) => {
            let stored = stored.and_then(Result::ok).unwrap_or_default();
            let is_named = requested.is_some_and(|requested| requested.has_new_instance_token(&stored));
            return if is_named { RestartDecision::Start(Cause::Requested) } else { RestartDecision::Wait };
        }
        _ => {}
    }
    let stored = match stored {
        Some(Ok(stored)) => stored,
        // A JobInstance that is younger than the execution has been recreated, which is a request.
        Some(Err(error)) if instance.resource.meta.created <= latest.create_time => {
            return RestartDecision::Unknown(error.to_string());
        }
        _ => return RestartDecision::Start(Cause::Requested),
    };
    // A person's request that never got a runner still stands.
    let cause = if latest.start_time.is_none() { latest.cause } else { Cause::Resumed };
    if latest.phase == Phase::Stopped && stored.is_withdrawn {
        return RestartDecision::Start(cause);
    }
    if requested.is_some_and(|requested| requested.requests_restart(&stored, role)) {
        return RestartDecision::Start(Cause::Requested);
    }
    if !latest.lost || Request::of(latest).is_none() {
        return RestartDecision::Wait;
    }
    let losses = if latest.commits() > stored.commits { 1 } else { stored.losses + 1 };
    let limit = records.specs.get(&latest.id).and_then(|spec| spec.as_ref().ok()?.backoff_limit);
    if losses > limit.unwrap_or(DEFAULT_BACKOFF_LIMIT) {
        return RestartDecision::GiveUp { losses };
    }
    let at = match losses {
        1 => Timestamp::MIN,
        _ => {
            latest.end_time.unwrap_or_default()
                + SignedDuration::from_secs(LONGEST_BACKOFF_SECONDS.min(1 << (losses - 1).min(8)))
        }
    };
    RestartDecision::Resume { cause, losses, at }
}
