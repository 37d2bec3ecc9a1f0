//! When an instance that has ended gets another execution.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use tranche_crds::Phase;
use tranche_repository::{Cause, Execution};

use super::roster::Member;

const DEFAULT_BACKOFF_LIMIT: u64 = 3;
const LONGEST_BACKOFF_SECONDS: i64 = 60;

/// What the resources asked for, as it is stored with the execution that answers it. It is kept up to date while that
/// runs, so any later difference is a request to restart, and it lasts until a launch has stored it in turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub job_uid: String,
    pub generation: i64,
    pub job_token: Option<String>,
    pub instance_uid: String,
    pub instance_token: Option<String>,
    /// Whether the operator has stopped the execution, which may then be resumed without a person.
    pub is_withdrawn: bool,
    /// How many runners were lost in a row before this one, with no commit in between.
    pub losses: u32,
    /// The instance's commits when the execution was launched.
    pub commits: u64,
}

/// How an instance came about, which decides what restarts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The one that the job's own parameters select.
    Own {
        is_reapplied: bool,
    },
    OfTemplate,
    /// One of a job whose parameters have since moved on, or one that a user added.
    Other,
}

#[derive(Debug, PartialEq)]
pub enum Wish {
    /// Under the job's present spec.
    Start(Cause),
    /// Under the lost execution's spec.
    Resume {
        cause: Cause,
        losses: u32,
        at: Timestamp,
    },
    GiveUp {
        losses: u32,
    },
    /// What was last asked for cannot be read, so there is no telling whether a person has asked again.
    Unknown(String),
    Rest,
}

impl Request {
    /// `None` for an execution of `tranche run`.
    pub fn of(execution: &Execution) -> Option<serde_json::Result<Self>> {
        (!execution.request.is_null()).then(|| Self::deserialize(&execution.request))
    }

    /// This request, for the execution that `noted` is stored with.
    pub fn in_place_of(self, noted: &Self) -> Self {
        Self { is_withdrawn: noted.is_withdrawn, losses: noted.losses, commits: noted.commits, ..self }
    }

    fn asks_again(&self, noted: &Self, role: Role) -> bool {
        // Taking a token away is not a request: a GitOps tool does that to one that a person has patched in.
        let is_new = |token: &Option<String>, old: &Option<String>| token.is_some() && token != old;
        let is_recreated = self.instance_uid != noted.instance_uid;
        is_new(&self.instance_token, &noted.instance_token)
            || match role {
                Role::Own { is_reapplied } => {
                    is_reapplied || (&self.job_uid, self.generation) != (&noted.job_uid, noted.generation)
                }
                Role::OfTemplate => is_recreated || is_new(&self.job_token, &noted.job_token),
                Role::Other => is_recreated,
            }
    }
}

/// What follows a member's latest execution, which has failed or was stopped. `asked` is `None` while the job has no
/// valid spec to restart under.
pub fn wish(member: &Member<'_>, asked: Option<&Request>) -> Wish {
    let (history, role) = (&member.history, member.role);
    let Some(latest) = history.first() else { return Wish::Start(Cause::Requested) };
    let noted = match history.iter().find_map(|execution| Request::of(execution)) {
        Some(Ok(noted)) => noted,
        // A JobInstance that is younger than the execution has been created anew, which is a request.
        Some(Err(error)) if member.seen.meta.created <= latest.create_time => return Wish::Unknown(error.to_string()),
        _ => return Wish::Start(Cause::Requested),
    };
    // A person's request that never got a runner still stands.
    let cause = if latest.start_time.is_none() { latest.cause } else { Cause::Resumed };
    if latest.phase == Phase::Stopped && noted.is_withdrawn {
        return Wish::Start(cause);
    }
    if asked.is_some_and(|asked| asked.asks_again(&noted, role)) {
        return Wish::Start(Cause::Requested);
    }
    if !latest.lost || Request::of(latest).is_none() {
        return Wish::Rest;
    }
    let losses = if latest.commits() > noted.commits { 1 } else { noted.losses + 1 };
    if u64::from(losses) > latest.spec["backoffLimit"].as_u64().unwrap_or(DEFAULT_BACKOFF_LIMIT) {
        return Wish::GiveUp { losses };
    }
    let at = match losses {
        1 => Timestamp::MIN,
        _ => {
            latest.end_time.unwrap_or_default()
                + SignedDuration::from_secs(LONGEST_BACKOFF_SECONDS.min(1 << (losses - 1).min(8)))
        }
    };
    Wish::Resume { cause, losses, at }
}
