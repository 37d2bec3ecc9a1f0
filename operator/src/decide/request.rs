//! What the user has asked of an instance, as it is stored with each execution.

use serde::{Deserialize, Serialize};
use tranche_repository::Execution;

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
    /// Whether it did so only because the JobInstance was deleted.
    #[serde(default)]
    pub is_orphaned: bool,
    /// How many runners were lost in a row before this one, with no commit in between.
    pub losses: u32,
    /// The instance's commits when the execution was launched.
    pub commits: u64,
    /// How many times `autoRestart` has restarted the instance since a person last asked for it.
    #[serde(default)]
    pub restarts: u32,
}

/// How an instance came about, which decides what restarts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The one that the job's own parameters select.
    Own {
        is_reapplied: bool,
    },
    OfTemplate,
    /// One that the operator has created for a scheduled time. It does so again if that is deleted, which asks for
    /// nothing, unless the whole job was applied anew with a `since` that covers the time.
    OfSchedule {
        is_since: bool,
    },
    /// One of a job whose parameters have since moved on, one that a user added, or one that was redone.
    Other,
}

impl Request {
    /// `None` for an execution of `tranche run`.
    pub fn of(execution: &Execution) -> Option<serde_json::Result<Self>> {
        (!execution.request.is_null()).then(|| Self::deserialize(&execution.request))
    }

    /// This request, for the execution that `stored` is stored with.
    pub fn replacing(self, stored: &Self) -> Self {
        let &Self { is_withdrawn, is_orphaned, losses, commits, restarts, .. } = stored;
        Self { is_withdrawn, is_orphaned, losses, commits, restarts, ..self }
    }

    pub fn has_new_instance_token(&self, stored: &Self) -> bool {
        is_new(&self.instance_token, &stored.instance_token)
    }

    /// Whether this differs from the stored request in a way that asks for a restart.
    pub fn requests_restart(&self, stored: &Self, role: Role) -> bool {
        let is_recreated = self.instance_uid != stored.instance_uid;
        self.has_new_instance_token(stored)
            || match role {
                Role::Own { is_reapplied } => {
                    is_reapplied || (&self.job_uid, self.generation) != (&stored.job_uid, stored.generation)
                }
                Role::OfTemplate => is_recreated || is_new(&self.job_token, &stored.job_token),
                Role::OfSchedule { is_since } => {
                    (is_recreated && is_since && self.job_uid != stored.job_uid)
                        || is_new(&self.job_token, &stored.job_token)
                }
                Role::Other => is_recreated,
            }
    }
}

/// Taking a token away is not a request: a GitOps tool does that to one that a person has patched in.
fn is_new(token: &Option<String>, old: &Option<String>) -> bool {
    token.is_some() && token != old
}
