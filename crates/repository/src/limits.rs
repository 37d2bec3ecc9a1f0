//! What an execution holds while it is under way, and the limits on that.

use tranche_crds::Semaphore;

use crate::{Execution, Repository, Result, history::EXECUTIONS};

/// The most places that the operator's executions may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// In all.
    pub total: u32,
    /// In one namespace. It is at most `total`.
    pub per_namespace: u32,
}

/// What an execution holds until it ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hold {
    /// How many places it takes under the [`Limits`].
    pub places: u32,
    /// Its job's semaphore.
    pub semaphore: Option<Semaphore>,
}

impl Hold {
    /// A job that is wider than a limit takes all of it, and gets fewer worker pods.
    pub fn within(&self, limits: Limits) -> Self {
        Self { places: self.places.min(limits.per_namespace), ..self.clone() }
    }
}

impl Repository {
    /// The executions under way that hold a namespace's semaphore.
    pub async fn semaphore_holders(&self, namespace: &str, name: &str) -> Result<Vec<Execution>> {
        let sql = format!("{EXECUTIONS} where (e.namespace, e.semaphore) = ($1, $2) and e.end_time is null");
        self.fetch(&sql, &[Some(namespace), Some(name)]).await
    }
}
