//! Checks the webhooks of `notify`.

use tranche_model::Result;

use super::Location;
use crate::Job;

pub(super) fn check(job: &Job) -> Result<()> {
    let at = Location { job, path: "spec.notify".to_owned() };
    match job.spec.notify.iter().position(|notify| notify.webhook.secret_key_ref.file().is_none()) {
        Some(index) => Err(at
            .index(index)
            .field("webhook.secretKeyRef")
            .invalid("a Secret's name and key may hold only letters, digits, dots, dashes and underscores")),
        None => Ok(()),
    }
}
