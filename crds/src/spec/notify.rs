//! Whom a job tells of its failures and its ends.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretValue;

/// A webhook, and what it is told of.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Notify {
    /// What to tell of. Default Failed, Late and Recovered.
    #[schemars(length(min = 1, max = 5))]
    pub events: Option<Vec<NotifyEvent>>,
    /// The URL that JSON is posted to.
    pub webhook: SecretValue,
}

impl Notify {
    /// Whether its webhook is told of this.
    pub fn wants(&self, event: NotifyEvent) -> bool {
        use NotifyEvent::{Failed, Late, Recovered};
        self.events.as_deref().unwrap_or(&[Failed, Late, Recovered]).contains(&event)
    }
}

/// What has happened to an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "described variants would turn the schema's enum into a oneOf")]
pub enum NotifyEvent {
    Failed,
    Late,
    Stopped,
    Completed,
    Recovered,
}

impl fmt::Display for NotifyEvent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// The notifications that a webhook has not taken.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UndeliveredNotifications {
    /// How many wait.
    pub count: u32,
    /// Why, and what to do.
    pub message: String,
}
