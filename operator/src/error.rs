//! What can go wrong in a pass over a job.

use std::collections::HashMap;

use jiff::Timestamp;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {operation}: {source}")]
    Api { operation: &'static str, source: kube::Error },
    #[error("cannot {operation}: {source}")]
    Repository { operation: &'static str, source: tranche_repository::Error },
    #[error("cannot read the status of {name}: {source}. Correct it with `kubectl edit --subresource=status`")]
    Status { name: String, source: serde_json::Error },
    #[error("the API server or the repository did not answer in time")]
    Timeout,
    #[error("reconciling panicked")]
    Panic,
}

impl Error {
    pub fn api(operation: &'static str) -> impl FnOnce(kube::Error) -> Self {
        move |source| Self::Api { operation, source }
    }

    pub fn repository(operation: &'static str) -> impl FnOnce(tranche_repository::Error) -> Self {
        move |source| Self::Repository { operation, source }
    }

    /// The error as a status shows it, if it is a refusal, which retrying alone may not fix.
    pub fn refusal(&self) -> Option<Refusal> {
        let (message, is_invalid) = match self {
            Self::Api { source: kube::Error::Api(status), .. } => (status.message.clone(), status.is_invalid()),
            Self::Repository { source: tranche_repository::Error::Refused(_), .. } => (self.to_string(), false),
            _ => return None,
        };
        Some(Refusal { message, at: Timestamp::now(), is_invalid })
    }
}

/// The objects, by name, that the API server has lately refused to create.
pub type Refusals = HashMap<String, Refusal>;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub message: String,
    pub at: Timestamp,
    /// Whether the object itself is at fault, so that trying again cannot help.
    pub is_invalid: bool,
}
