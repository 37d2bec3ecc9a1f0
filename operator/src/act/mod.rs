//! Carries a plan out. Each write waits until the cache has it, so that the next pass does not repeat it.

mod api;
mod pod;
mod publish;
mod quota;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Resource, ResourceExt,
    api::{Patch, PatchParams},
};
pub use publish::publish;
use serde_json::json;
use tranche_crds::{BatchJob, JobInstance, JobInstanceSpec};
use tranche_repository::Launch;

use self::api::{delete_params, owner, post_params, was_current};
use crate::{
    context::Context,
    decide::Action,
    error::{Error, Refusals},
    names::{FIELD_MANAGER, JOB_LABEL, JobKey, runner_pod_name},
    reapply,
    watch::{Meta, Topic},
};

/// Succeeds too if the action has been overtaken by a change, which the next pass will see.
pub async fn perform(
    context: &Context,
    key: &JobKey,
    action: &Action<'_>,
    refusals: &mut Refusals,
) -> Result<(), Error> {
    let Context { repository, cache, .. } = context;
    let instances = context.api::<JobInstance>(&key.namespace);
    match action {
        Action::Arm { job, execution } => {
            let armed =
                reapply::arm(&context.api::<BatchJob>(&key.namespace), &job.name, &job.version, *execution).await;
            was_current(armed, "arm the job for a restart")?;
            cache.jobs.wait_for_change(&job.uid, Some(&job.version)).await;
        }
        Action::CreateInstance { job, name, spec } => {
            record_refusal(create_instance(context, key, job, name, spec).await, name.clone(), refusals)?;
        }
        Action::Adopt { job, instance } => {
            open_records(context, key).await;
            let mut labels = BTreeMap::from([(JOB_LABEL.to_owned(), job.name.clone())]);
            inherit_labels(context, key, &mut labels);
            let patch = json!({"apiVersion": JobInstance::api_version(&()), "kind": "JobInstance", "metadata": {
                "name": instance.name,
                "uid": instance.uid,
                "resourceVersion": instance.version,
                "labels": labels,
                // Not as the controller: another scheduler's workflow may be that already.
                "ownerReferences": [owner::<BatchJob>(job, false)],
            }});
            let params = PatchParams::apply(FIELD_MANAGER).force();
            was_current(instances.patch(&instance.name, &params, &Patch::Apply(patch)).await, "adopt a JobInstance")?;
            cache.instances.wait_for_change(&instance.uid, Some(&instance.version)).await;
        }
        Action::Identify(update) => drop(publish(context, key, update).await?),
        Action::DeleteInstance(instance) => {
            was_current(instances.delete(&instance.name, &delete_params(instance)).await, "delete a JobInstance")?;
            cache.instances.wait_for_change(&instance.uid, Some(&instance.version)).await;
        }
        Action::Launch { job, attempt, cause, request, scheduled_time, ask } => {
            let instance = &job.instance(&key.namespace, &key.name);
            let launch = Launch {
                instance,
                job,
                attempt: *attempt,
                cause: *cause,
                request: json!(request),
                owner: None,
                scheduled_time: scheduled_time.as_deref(),
                // `decide` has enforced it already.
                concurrency: None,
            };
            let limits = context.limiter.limits();
            let launched = match ask {
                Some(ask) => repository.launch_holding(launch, &ask.hold.within(limits), Some(limits)).await,
                None => repository.launch(launch).await,
            };
            launched.map_err(Error::repository("record an execution"))?;
        }
        Action::UpdateRequest { execution, request } => {
            let updated = repository.update_request(*execution, &json!(request), request.is_withdrawn).await;
            updated.map_err(Error::repository("record a request"))?;
        }
        Action::Close { execution, ending } => {
            if repository.close(execution, ending).await.map_err(Error::repository("close an execution"))? {
                tracing::info!(job = %key, attempt = execution.attempt, reason = ending.reason, "closed an execution");
            }
        }
        Action::Abandon(execution) => {
            repository.abandon(*execution).await.map_err(Error::repository("abandon an instance"))?;
            // The namespace's own schema is the only target that the operator can reach. Runners clear up the others.
            let own_schema =
                async { repository.drop_staging_tables(&repository.default_target(&key.namespace).await?, None).await };
            if let Err(error) = own_schema.await {
                tracing::warn!(job = %key, "cannot drop staging tables: {error}");
            }
        }
        Action::RecordTimes { until, times } => {
            let recorded = repository.record_times(&key.namespace, &key.name, until, times).await;
            recorded.map_err(Error::repository("record scheduled times"))?;
            let passed_over = times.iter().filter(|time| time.passed_over.is_some());
            passed_over.for_each(|time| tell_dependents(context, key, &time.value));
            open_records(context, key).await;
        }
        Action::PassOver(times) => {
            let values = repository.pass_over(times).await.map_err(Error::repository("pass times over"))?;
            values.iter().for_each(|value| tell_dependents(context, key, value));
        }
        Action::Hold { time, hold } => {
            repository.hold(time, hold.as_ref()).await.map_err(Error::repository("record a time's state"))?;
        }
        Action::CreatePod { instance, execution, spec, worker } => {
            let name = worker.as_ref().map_or_else(|| runner_pod_name(execution), |worker| worker.name.clone());
            let mut pod = pod::runner(&context.settings, instance, execution, spec);
            worker.iter().for_each(|worker| pod::make_worker(&mut pod, worker, execution));
            record_refusal(create_pod(context, key, pod).await, name, refusals)?;
        }
        Action::CreateWatcher { job, name, digest, spec } => {
            let pod = pod::watcher(&context.settings, &key.namespace, job, name, digest, spec);
            record_refusal(create_pod(context, key, pod).await, name.clone(), refusals)?;
        }
        Action::CreateNotifier { job, name, digest, spec } => {
            let pod = pod::notifier(&context.settings, &key.namespace, job, name, digest, spec);
            record_refusal(create_pod(context, key, pod).await, name.clone(), refusals)?;
        }
        Action::DeletePod(pod) => {
            // A runner's execution has ended, and a watcher or a notifier may end at any point, so there is nothing to finish.
            let params = delete_params(pod).grace_period(1);
            was_current(context.api::<Pod>(&key.namespace).delete(&pod.name, &params).await, "delete a pod")?;
            cache.pods.wait_for_change(&pod.uid, Some(&pod.version)).await;
        }
    }
    Ok(())
}

/// A time that is passed over has no JobInstance whose status would tell them.
fn tell_dependents(context: &Context, key: &JobKey, value: &str) {
    context.queue.announce(Topic::instance(&key.namespace, &key.name, value));
}

/// `kubectl tranche` reads the records with the namespace's Secret, and may need them when no pod has been created
/// since that was deleted, or none ever.
async fn open_records(context: &Context, key: &JobKey) {
    if let Err(error) = context.credentials.deliver(&key.namespace).await {
        tracing::warn!(job = %key, "{error}");
    }
}

/// Gives an object the labels of its job, where it has none of that name.
fn inherit_labels(context: &Context, key: &JobKey, labels: &mut BTreeMap<String, String>) {
    let Some(job) = context.cache.jobs.of(key).into_iter().rfind(|job| !job.meta.is_deleting) else { return };
    for (name, value) in &job.inherited_labels {
        labels.entry(name.clone()).or_insert_with(|| value.clone());
    }
}

async fn create_instance(
    context: &Context,
    key: &JobKey,
    job: &Meta,
    name: &str,
    spec: &JobInstanceSpec,
) -> Result<(), Error> {
    let mut instance = JobInstance::new(name, spec.clone());
    instance.labels_mut().insert(JOB_LABEL.to_owned(), job.name.clone());
    inherit_labels(context, key, instance.labels_mut());
    instance.owner_references_mut().push(owner::<BatchJob>(job, true));
    let api = Api::<JobInstance>::namespaced(context.client.clone(), &key.namespace);
    let created = api.create(&post_params(), &instance).await.map_err(Error::api("create a JobInstance"))?;
    context.cache.instances.wait_for_change(&created.uid().unwrap_or_default(), None).await;
    Ok(())
}

async fn create_pod(context: &Context, key: &JobKey, mut pod: Pod) -> Result<(), Error> {
    inherit_labels(context, key, pod.labels_mut());
    context.credentials.deliver(&key.namespace).await?;
    let api = Api::<Pod>::namespaced(context.client.clone(), &key.namespace);
    let mut created = api.create(&post_params(), &pod).await;
    if matches!(&created, Err(kube::Error::Api(status)) if quota::counts_finished_pods(&status.message))
        && quota::delete_finished_pod(context, &key.namespace).await?
    {
        tokio::time::sleep(quota::RECOUNT).await;
        created = api.create(&post_params(), &pod).await;
    }
    let created = created.map_err(Error::api("create a pod"))?;
    context.pace.count_pod();
    tracing::info!(namespace = key.namespace, pod = created.name_any(), "created a pod");
    context.cache.pods.wait_for_change(&created.uid().unwrap_or_default(), None).await;
    Ok(())
}

fn record_refusal(created: Result<(), Error>, name: String, refusals: &mut Refusals) -> Result<(), Error> {
    match created {
        Ok(()) => refusals.remove(&name),
        Err(error) => {
            let refusal = error.refusal().ok_or(error)?;
            // A worker pod's refusal is in no status, so log it.
            if refusals.get(&name).is_none_or(|earlier| earlier.message != refusal.message) {
                tracing::warn!(object = name, "cannot be created: {}", refusal.message);
            }
            refusals.insert(name, refusal)
        }
    };
    Ok(())
}
