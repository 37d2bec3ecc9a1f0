//! A job's inbox. It finds the files that are ready, records each as an arrival in the repository, and moves those whose
//! instances have ended. It starts no instance: `tranche run` and the operator do that, from the records.
//!
//! Whatever it keeps in memory only saves work, so it may be killed at any point, and several may work on one inbox.

mod archive;
mod content;
mod look;
mod pin;
mod places;
pub(crate) mod rules;
mod watcher;

use std::sync::Arc;

use tranche_model::{Fault, Reason, Result};
use tranche_repository::Arrivals;

pub(crate) use self::{
    look::Look,
    pin::{Pinned, verify},
    watcher::watch,
};
use self::{look::Sightings, places::Places};
use crate::contract::StepContext;

pub(crate) struct Inbox {
    places: Arc<Places>,
    arrivals: Arrivals,
    sightings: Sightings,
}

impl Inbox {
    /// The context's job must have an inbox.
    pub(crate) fn new(context: StepContext, arrivals: Arrivals) -> Result<Self> {
        Ok(Self { places: Arc::new(Places::new(context)?), arrivals, sightings: Sightings::default() })
    }
}

fn of_repository(error: tranche_repository::Error) -> Fault {
    Fault::new(Reason::ConnectionFailed, error.to_string())
}
