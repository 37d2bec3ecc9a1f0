//! The cached BatchJobs, JobInstances and pods, and the watches that keep them up to date.

use std::{collections::BTreeSet, sync::Arc};

use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, api::ApiResource, runtime::watcher};
use tranche_crds::{BatchJob, BatchJobSpec, JobInstance, JobStatus, Phase};

use super::{pod::RunnerPod, queue::Queue, resource::CachedResource, table::Table};
use crate::names::{EXECUTION_LABEL, JobKey};

#[derive(Default)]
pub struct Cache {
    pub jobs: Table<CachedResource>,
    pub instances: Table<CachedResource>,
    pub pods: Table<RunnerPod>,
}

impl Cache {
    /// Returns once every kind has been listed in a namespace. That never happens in one that is not watched, or may not
    /// be read, so its jobs are not taken for deleted, and hold up no others.
    pub async fn wait_until_listed(&self, namespace: &str) {
        tokio::join!(
            self.jobs.wait_until_listed(namespace),
            self.instances.wait_until_listed(namespace),
            self.pods.wait_until_listed(namespace)
        );
    }

    /// Whether the statuses say that a job which is no template has completed as it is now.
    pub fn is_completed(&self, job: &JobKey) -> bool {
        let is_completed = |stored: &Arc<CachedResource>| {
            let status = serde_json::from_str::<JobStatus>(&stored.status).unwrap_or_default();
            let spec = serde_json::from_str::<BatchJobSpec>(&stored.spec);
            (status.observed_generation, status.summary.phase) == (stored.meta.generation, Phase::Completed)
                && spec.is_ok_and(|spec| !spec.is_template())
        };
        self.jobs.of(job).iter().any(is_completed)
            && self.instances.of(job).iter().all(|instance| instance.brief.phase == Phase::Completed)
    }

    /// Watches these namespaces, or all if none is named. Never returns.
    pub async fn follow(&self, client: &Client, namespaces: &[String], queue: &Queue) {
        let named: BTreeSet<_> = namespaces.iter().map(|name| Some(name.as_str())).collect();
        let scopes = if named.is_empty() { [None].into() } else { named };
        join_all(scopes.into_iter().map(|scope| self.follow_scope(client, scope, queue))).await;
    }

    async fn follow_scope(&self, client: &Client, scope: Option<&str>, queue: &Queue) {
        // A page is held whole while it is read.
        let config = watcher::Config::default().page_size(100);
        let objects = |kind: ApiResource| match scope {
            Some(namespace) => watcher(Api::namespaced_with(client.clone(), namespace, &kind), config.clone()),
            None => watcher(Api::all_with(client.clone(), &kind), config.clone()),
        };
        let pods =
            scope.map_or(Api::<Pod>::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace));
        tokio::join!(
            self.jobs.follow(scope, objects(ApiResource::erase::<BatchJob>(&())), CachedResource::job, queue),
            self.instances.follow(
                scope,
                objects(ApiResource::erase::<JobInstance>(&())),
                CachedResource::instance,
                queue
            ),
            self.pods.follow(scope, watcher(pods, config.clone().labels(EXECUTION_LABEL)), RunnerPod::new, queue),
        );
    }
}
