//! Gives a namespace its role in the repository, and the Secret from which its runners take the login.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tranche_repository::Repository;

use crate::{
    error::Error,
    names::{CA_FOLDER, CA_KEY, FIELD_MANAGER, OPERATOR_ANNOTATION, REPOSITORY_SECRET, REPOSITORY_SECRET_KEY},
};

/// Delivering again restores a role or a Secret that was dropped or changed, but is too slow for each of a burst of pods.
const FRESH: Duration = Duration::from_secs(2);

type Delivery = (Instant, Arc<OnceCell<()>>);

pub struct Credentials {
    client: Client,
    repository: Repository,
    operator_namespace: String,
    /// By namespace.
    recent: Mutex<HashMap<String, Delivery>>,
}

impl Credentials {
    pub fn new(client: Client, repository: Repository, operator_namespace: String) -> Self {
        Self { client, repository, operator_namespace, recent: Mutex::default() }
    }

    /// The operator may not read Secrets, so it cannot know that this one is still there: call it for every pod.
    pub async fn deliver(&self, namespace: &str) -> Result<(), Error> {
        let delivery = {
            let mut deliveries = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
            deliveries.retain(|_, (made, _)| made.elapsed() < FRESH);
            deliveries.entry(namespace.to_owned()).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
        };
        delivery.get_or_try_init(|| self.write(namespace)).await.copied()
    }

    /// The authorities are read each time, so pods get a renewed file as soon as the operator has.
    async fn login(&self, namespace: &str) -> tranche_repository::Result<Value> {
        let endpoint = self.repository.provision(namespace).await?;
        if !endpoint.needs_files() {
            return Ok(json!({REPOSITORY_SECRET_KEY: ByteString(endpoint.expose_url().into())}));
        }
        let (authorities, endpoint) = endpoint.with_files_at(&format!("{CA_FOLDER}/{CA_KEY}"))?;
        Ok(
            json!({REPOSITORY_SECRET_KEY: ByteString(endpoint.expose_url().into()), CA_KEY: ByteString(authorities.into())}),
        )
    }

    async fn write(&self, namespace: &str) -> Result<(), Error> {
        let data = self.login(namespace).await.map_err(Error::repository("make the namespace's role"))?;
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": REPOSITORY_SECRET,
                "labels": {"app.kubernetes.io/managed-by": FIELD_MANAGER},
                "annotations": {OPERATOR_ANNOTATION: self.operator_namespace},
            },
            "data": data,
        });
        let secrets = Api::<Secret>::namespaced(self.client.clone(), namespace);
        let params = PatchParams::apply(FIELD_MANAGER).force();
        let written = secrets.patch_metadata(REPOSITORY_SECRET, &params, &Patch::Apply(secret)).await;
        written.map(drop).map_err(Error::api("write the namespace's Secret"))
    }
}
