//! Follows the cluster and the repository, and says which job to look at.

mod cache;
mod monitor;
mod pod;
mod queue;
mod stored;

pub use cache::{Cache, Table};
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
    let Context { client, cache, queue, .. } = context;
    // A page is held whole while it is read.
    let config = watcher::Config::default().page_size(50);
    let all = |kind: ApiResource| watcher(Api::all_with(client.clone(), &kind), config.clone());
    let pods = watcher(Api::<Pod>::all(client.clone()), config.clone().labels(EXECUTION_LABEL));
    tokio::join!(
        cache.jobs.follow(all(ApiResource::erase::<BatchJob>(&())), Stored::job, queue),
        cache.instances.follow(all(ApiResource::erase::<JobInstance>(&())), Stored::instance, queue),
        cache.pods.follow(pods, RunnerPod::new, queue),
        monitor::take_pulses(context),
        monitor::listen(context),
    );
}
