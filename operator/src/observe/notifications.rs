//! A job's webhooks, and what they have yet to be sent.

use serde::Deserialize;
use tranche_crds::{Notify, PodSettings};
use tranche_repository::Unsent;

use crate::{context::Context, error::Error, names::JobKey, watch::CachedResource};

/// What notifying needs of a spec. It is read apart from the rest, so that an invalid job can tell that it is.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct NotifySpec {
    pub notify: Vec<Notify>,
    pub pod: Option<PodSettings>,
}

impl NotifySpec {
    pub fn of(job: &CachedResource) -> Self {
        let spec = job.spec.contains(r#""notify""#).then(|| serde_json::from_str(&job.spec).ok());
        spec.flatten().unwrap_or_default()
    }

    /// Each Secret's `NAME/KEY`, once.
    pub fn webhooks(&self) -> Vec<String> {
        let mut webhooks: Vec<_> = self.notify.iter().filter_map(|it| it.webhook.secret_key_ref.file()).collect();
        webhooks.sort();
        webhooks.dedup();
        webhooks
    }

    pub async fn unsent(&self, context: &Context, key: &JobKey) -> Result<Vec<Unsent>, Error> {
        if self.notify.is_empty() {
            return Ok(Vec::new());
        }
        let unsent = context.repository.unsent_notifications(&key.namespace, &key.name, &self.webhooks()).await;
        unsent.map_err(Error::repository("read the notifications"))
    }
}
