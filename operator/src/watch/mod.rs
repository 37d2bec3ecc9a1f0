//! Follows the cluster and the repository, and says which job to look at.

mod cache;
mod monitor;
mod pod;
mod queue;
mod stored;

use std::collections::BTreeSet;

pub use cache::{Cache, Table};
use futures::future::join_all;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, api::ApiResource, runtime::watcher};
pub use monitor::{Contact, Monitor};
pub use pod::{Obstacle, PodState, RunnerPod};
pub use queue::{NewWorkers, Queue, Signals};
pub use stored::{Meta, Stored};
use tranche_crds::{BatchJob, JobInstance};

use crate::{context::Context, names::EXECUTION_LABEL};

/// Never returns.
pub async fn run(context: &Context) {
    let named: BTreeSet<_> = context.settings.namespaces.iter().map(|name| Some(name.as_str())).collect();
    let scopes = if named.is_empty() { [None].into() } else { named };
    let cluster = join_all(scopes.into_iter().map(|scope| follow(context, scope)));
    tokio::join!(cluster, monitor::take_pulses(context), monitor::listen(context));
}

/// Follows one namespace, or all.
async fn follow(Context { client, cache, queue, .. }: &Context, scope: Option<&str>) {
    // A page is held whole while it is read.
    let config = watcher::Config::default().page_size(50);
    let objects = |kind: ApiResource| match scope {
        Some(namespace) => watcher(Api::namespaced_with(client.clone(), namespace, &kind), config.clone()),
        None => watcher(Api::all_with(client.clone(), &kind), config.clone()),
    };
    let pods = scope.map_or(Api::<Pod>::all(client.clone()), |namespace| Api::namespaced(client.clone(), namespace));
    tokio::join!(
        cache.jobs.follow(scope, objects(ApiResource::erase::<BatchJob>(&())), Stored::job, queue),
        cache.instances.follow(scope, objects(ApiResource::erase::<JobInstance>(&())), Stored::instance, queue),
        cache.pods.follow(scope, watcher(pods, config.clone().labels(EXECUTION_LABEL)), RunnerPod::new, queue),
    );
}
