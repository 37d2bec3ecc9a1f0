//! Gives a namespace's runners their way into the repository.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams};
use serde_json::json;
use tokio::sync::OnceCell;

use crate::{
    context::Context,
    names::{FIELD_MANAGER, OPERATOR_ANNOTATION, REPOSITORY_SECRET, REPOSITORY_SECRET_KEY},
    setback::Error,
};

/// Delivering again mends a role or a Secret that was dropped or changed, but is too slow for each of a burst of pods.
const FRESH: Duration = Duration::from_secs(2);

type Delivery = (Instant, Arc<OnceCell<()>>);

#[derive(Default)]
pub struct Credentials(Mutex<HashMap<String, Delivery>>);

impl Credentials {
    /// The operator may not read Secrets, so it cannot know that this one is still there: call it for every pod.
    pub async fn deliver(&self, context: &Context, namespace: &str) -> Result<(), Error> {
        let delivery = {
            let mut deliveries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            deliveries.retain(|_, (made, _)| made.elapsed() < FRESH);
            deliveries.entry(namespace.to_owned()).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
        };
        delivery.get_or_try_init(|| Self::write(context, namespace)).await.copied()
    }

    async fn write(context: &Context, namespace: &str) -> Result<(), Error> {
        let endpoint =
            context.repository.provision(namespace).await.map_err(Error::repository("make the namespace's role"))?;
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": REPOSITORY_SECRET,
                "labels": {"app.kubernetes.io/managed-by": FIELD_MANAGER},
                "annotations": {OPERATOR_ANNOTATION: context.settings.pod_namespace},
            },
            "data": {REPOSITORY_SECRET_KEY: k8s_openapi::ByteString(endpoint.expose_url().into())},
        });
        let (secrets, params) = (context.api::<Secret>(namespace), PatchParams::apply(FIELD_MANAGER).force());
        let written = secrets.patch_metadata(REPOSITORY_SECRET, &params, &Patch::Apply(secret)).await;
        written.map(drop).map_err(Error::api("write the namespace's Secret"))
    }
}
