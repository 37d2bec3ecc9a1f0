//! What the operator's tasks share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use kube::{
    Api, Client, Resource,
    api::{ApiResource, DynamicObject},
};
use tranche_repository::Repository;

use crate::{
    credentials::Credentials,
    executions::ExecutionReader,
    limits::{Configured, Limiter},
    pace::Pace,
    settings::Settings,
    watch::{Cache, Monitor, Queue},
};

pub struct Context {
    pub settings: Settings,
    pub client: Client,
    pub repository: Repository,
    pub cache: Cache,
    pub monitor: Monitor,
    pub executions: ExecutionReader,
    pub limiter: Limiter,
    pub pace: Pace,
    pub queue: Queue,
    pub credentials: Credentials,
    pub stats: Stats,
}

impl Context {
    pub fn new(mut settings: Settings, client: Client, queue: Queue) -> tranche_repository::Result<Self> {
        let repository = Repository::new(settings.repository.parse()?);
        settings.has_repository_ca = repository.endpoint().needs_files();
        let credentials = Credentials::new(client.clone(), repository.clone(), settings.pod_namespace.clone());
        let limiter =
            Limiter::new(Configured { total: settings.max_running, per_namespace: settings.max_running_per_namespace });
        let (cache, monitor, executions, pace, stats) = Default::default();
        Ok(Self { settings, client, repository, cache, monitor, executions, limiter, pace, queue, credentials, stats })
    }

    /// Untyped, so that an object that does not fit today's types can still be read and given a status.
    pub fn api<K: Resource<DynamicType = ()>>(&self, namespace: &str) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.clone(), namespace, &ApiResource::erase::<K>(&()))
    }
}

/// This replica's own metrics.
#[derive(Debug, Default)]
pub struct Stats {
    pub is_leader: AtomicBool,
    pub reconciles: AtomicU64,
    pub errors: AtomicU64,
}

impl Stats {
    pub fn set_leader(&self) {
        self.is_leader.store(true, Relaxed);
    }

    pub fn count_reconcile(&self, has_failed: bool) {
        self.reconciles.fetch_add(1, Relaxed);
        self.errors.fetch_add(has_failed.into(), Relaxed);
    }
}
