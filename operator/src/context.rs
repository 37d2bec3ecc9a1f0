//! The operator's settings, and what its tasks share.

use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject},
};
use tranche_repository::Repository;

use crate::{
    act::Credentials,
    serve::Vitals,
    watch::{Cache, Monitor, Queue},
};

/// The Kubernetes operator of Tranche.
#[derive(clap::Parser)]
#[command(version)]
pub struct Settings {
    /// The repository's PostgreSQL URL. Its role owns the database and may create roles.
    #[arg(long, env = "TRANCHE_REPOSITORY", hide_env_values = true)]
    pub repository: String,
    /// The image of runner pods.
    #[arg(long, env = "TRANCHE_RUNNER_IMAGE")]
    pub runner_image: String,
    /// That image's pull policy.
    #[arg(long, env = "TRANCHE_RUNNER_PULL_POLICY", default_value = "IfNotPresent")]
    pub runner_pull_policy: String,
    /// The namespaces whose jobs it runs. By default, all.
    #[arg(long, env = "TRANCHE_NAMESPACES", value_delimiter = ',')]
    pub namespaces: Vec<String>,
    /// How long the executions and skips of a completed or abandoned instance are kept, such as 90d. By default, for ever.
    #[arg(long, env = "TRANCHE_RETENTION", value_parser = crate::retention::parse)]
    pub retention: Option<jiff::SignedDuration>,
    /// How the operator and the runner pods write their logs.
    #[arg(long, env = "TRANCHE_LOG_FORMAT", default_value = "text", value_parser = ["text", "json"])]
    pub log_format: String,
    /// This replica's name in the leader election.
    #[arg(long, env = "POD_NAME")]
    pub pod_name: String,
    /// The namespace of the leader's Lease.
    #[arg(long, env = "POD_NAMESPACE")]
    pub pod_namespace: String,
}

pub(crate) struct Context {
    pub settings: Settings,
    pub client: Client,
    pub repository: Repository,
    pub cache: Cache,
    pub monitor: Monitor,
    pub queue: Queue,
    pub credentials: Credentials,
    pub vitals: Vitals,
}

impl Context {
    pub fn new(settings: Settings, client: Client, queue: Queue) -> tranche_repository::Result<Self> {
        let repository = Repository::new(settings.repository.parse()?);
        let (cache, monitor, credentials, vitals) = Default::default();
        Ok(Self { settings, client, repository, cache, monitor, queue, credentials, vitals })
    }

    /// Untyped, so that an object that does not fit today's types can still be read and given a status.
    pub fn api<K: Resource<DynamicType = ()>>(&self, namespace: &str) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), namespace, &ApiResource::erase::<K>(&()))
    }
}
