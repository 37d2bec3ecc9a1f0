//! Makes the bundled PostgreSQL's password, before the operator starts.

use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
};
use serde_json::json;
use uuid::Uuid;

use crate::names::FIELD_MANAGER;

/// Puts a random `password` into a Secret of the pod's namespace, unless it has one.
pub async fn ensure_password(name: &str) -> Result<(), kube::Error> {
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/managed-by": FIELD_MANAGER}},
        "data": {"password": ByteString(Uuid::new_v4().simple().to_string().into())},
    });
    // A manager that has never been seen conflicts with whoever set the key, so the first of several replicas wins.
    let params = PatchParams::apply(&format!("{FIELD_MANAGER}-{}", Uuid::new_v4()));
    let secrets = Api::<Secret>::default_namespaced(Client::try_default().await?);
    match secrets.patch_metadata(name, &params, &Patch::Apply(secret)).await {
        Err(kube::Error::Api(status)) if status.code == 409 => Ok(()),
        written => written.map(drop),
    }
}
