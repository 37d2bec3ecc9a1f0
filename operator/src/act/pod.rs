//! The runner, watcher and notifier pods. Each passes the `restricted` Pod Security level unless the job's own settings do not.

use std::collections::BTreeSet;

use k8s_openapi::{
    api::core::v1::{
        Capabilities, Container, EnvVar, EnvVarSource, KeyToPath, ObjectFieldSelector, Pod, PodAffinityTerm,
        PodSecurityContext, PodSpec, ProjectedVolumeSource, ResourceRequirements, SeccompProfile, SecretKeySelector,
        SecretProjection, SecretVolumeSource, SecurityContext, TopologySpreadConstraint, Volume, VolumeMount,
        VolumeProjection, WeightedPodAffinityTerm,
    },
    apimachinery::pkg::{
        api::resource::Quantity,
        apis::meta::v1::{LabelSelector, LabelSelectorRequirement, ObjectMeta, OwnerReference},
    },
};
use serde_json::json;
use tranche_crds::{BatchJob, BatchJobSpec, Connection, JobInstance, SECRETS_FOLDER, SecretKeyRef};
use tranche_repository::Execution;

use super::api::owner;
use crate::{decide::WorkerPod, names::*, settings::Settings, watch::Meta};

const PROGRAM: &str = "/usr/local/bin/tranche";
/// Where the runner is copied to, in a user's image.
const INSTALLED: &str = "/.tranche";
const TEMPORARY: &str = "/tmp";
const NODE_LABEL: &str = "kubernetes.io/hostname";
const USER: i64 = 65532;

pub fn runner(operator: &Settings, instance: &Meta, execution: &Execution, spec: &BatchJobSpec) -> Pod {
    let id = execution.id.to_string();
    let labels = [(JOB_LABEL, &*execution.job), (INSTANCE_LABEL, &instance.name), (EXECUTION_LABEL, &id)];
    let metadata = metadata(runner_pod_name(execution), labels, owner::<JobInstance>(instance, true), spec);
    let secrets = secrets_volume(spec.secret_files(), None);
    let mut spec = pod_spec(operator, spec, secrets, &["runner", "--execution", &id], Vec::new());
    if execution.attempt > 1 {
        avoid_earlier_runners(&mut spec, &instance.name, &id);
    }
    Pod { metadata, spec: Some(spec), status: None }
}

/// An earlier runner's pod that has not ended is on a node that may be lost. Kubernetes takes such a node for ready
/// for most of a minute, and would leave a new pod on it for five more.
fn avoid_earlier_runners(pod: &mut PodSpec, instance: &str, execution: &str) {
    let requirement = |key: &str, operator: &str, values| LabelSelectorRequirement {
        key: key.to_owned(),
        operator: operator.to_owned(),
        values,
    };
    let match_expressions = Some(vec![
        requirement(INSTANCE_LABEL, "In", strings([instance])),
        requirement(EXECUTION_LABEL, "NotIn", strings([execution])),
        requirement(WORKER_LABEL, "DoesNotExist", None),
    ]);
    let pod_affinity_term = PodAffinityTerm {
        label_selector: Some(LabelSelector { match_expressions, match_labels: None }),
        topology_key: NODE_LABEL.to_owned(),
        ..PodAffinityTerm::default()
    };
    let avoided = pod.affinity.get_or_insert_default().pod_anti_affinity.get_or_insert_default();
    let preferences = avoided.preferred_during_scheduling_ignored_during_execution.get_or_insert_default();
    preferences.push(WeightedPodAffinityTerm { pod_affinity_term, weight: 100 });
}

/// `spec` has only what a watcher needs, and so its pod has no more.
pub fn watcher(operator: &Settings, namespace: &str, job: &Meta, name: &str, digest: &str, spec: &BatchJobSpec) -> Pod {
    let labels = [(JOB_LABEL, &*job.name), (WATCHER_LABEL, digest), (EXECUTION_LABEL, NO_EXECUTION)];
    let metadata = metadata(name.to_owned(), labels, owner::<BatchJob>(job, true), spec);
    // The kubelet would expand `$(NAME)`, and takes `$$` for `$`.
    let text = json!(BatchJobSpec { pod: None, ..spec.clone() }).to_string().replace('$', "$$");
    let field_ref = Some(ObjectFieldSelector { field_path: "metadata.uid".to_owned(), api_version: None });
    let uid = Some(EnvVarSource { field_ref, ..EnvVarSource::default() });
    let env = vec![
        EnvVar { name: WATCHER_SPEC_VARIABLE.to_owned(), value: Some(text), value_from: None },
        EnvVar { name: WATCHER_NAME_VARIABLE.to_owned(), value: None, value_from: uid },
    ];
    let arguments = ["watcher", "--namespace", namespace, "--job", &job.name];
    let secrets = secrets_volume(spec.secret_files(), None);
    Pod { metadata, spec: Some(pod_spec(operator, spec, secrets, &arguments, env)), status: None }
}

/// `spec` has only what a notifier needs, and so its pod has no more.
pub fn notifier(
    operator: &Settings,
    namespace: &str,
    job: &Meta,
    name: &str,
    digest: &str,
    spec: &BatchJobSpec,
) -> Pod {
    let labels = [(JOB_LABEL, &*job.name), (NOTIFIER_LABEL, digest), (EXECUTION_LABEL, NO_EXECUTION)];
    let metadata = metadata(name.to_owned(), labels, owner::<BatchJob>(job, true), spec);
    let secrets: BTreeSet<_> = spec.notify.iter().map(|notify| &notify.webhook.secret_key_ref).collect();
    let webhooks: Vec<_> = secrets.iter().filter_map(|it| Some(format!("--webhook={}", it.file()?))).collect();
    let mut arguments = vec!["notifier", "--namespace", namespace, "--job", &job.name];
    arguments.extend(webhooks.iter().map(String::as_str));
    // One missing Secret must not keep the other webhooks from being told.
    let secrets = secrets_volume(secrets, Some(true));
    Pod { metadata, spec: Some(pod_spec(operator, spec, secrets, &arguments, Vec::new())), status: None }
}

fn metadata(name: String, own_labels: [(&str, &str); 3], owner: OwnerReference, spec: &BatchJobSpec) -> ObjectMeta {
    let mut labels = spec.pod.as_ref().and_then(|pod| pod.labels.clone()).unwrap_or_default();
    labels.extend(own_labels.map(|(key, value)| (key.to_owned(), value.to_owned())));
    let mut annotations = spec.pod.as_ref().and_then(|pod| pod.annotations.clone()).unwrap_or_default();
    annotations.insert("kubectl.kubernetes.io/default-container".to_owned(), RUNNER_CONTAINER.to_owned());
    ObjectMeta {
        name: Some(name),
        labels: Some(labels),
        annotations: Some(annotations),
        owner_references: Some(vec![owner]),
        ..ObjectMeta::default()
    }
}

fn pod_spec(
    operator: &Settings,
    spec: &BatchJobSpec,
    secrets: Option<Volume>,
    arguments: &[&str],
    own_env: Vec<EnvVar>,
) -> PodSpec {
    let settings = spec.pod.clone().unwrap_or_default();
    let (mut volumes, mut mounts) = (settings.volumes.unwrap_or_default(), settings.volume_mounts.unwrap_or_default());
    if !mounts.iter().any(|mount| mount.mount_path.trim_end_matches('/') == TEMPORARY) {
        mounts.push(add_empty_dir("tranche-tmp", TEMPORARY, &mut volumes));
    }
    let authorities = operator.has_repository_ca.then(|| (repository_ca_volume(), CA_FOLDER));
    for (volume, folder) in secrets.map(|volume| (volume, SECRETS_FOLDER)).into_iter().chain(authorities) {
        let (name, mount_path) = (volume.name.clone(), folder.to_owned());
        mounts.push(VolumeMount { name, mount_path, read_only: Some(true), ..VolumeMount::default() });
        volumes.push(volume);
    }
    let base = Container {
        image: Some(operator.runner_image.clone()),
        image_pull_policy: Some(operator.runner_pull_policy.clone()),
        resources: Some(resources(settings.resources.unwrap_or_default())),
        security_context: Some(container_security(true)),
        ..Container::default()
    };
    let mut env = settings.env.unwrap_or_default();
    env.extend(own_env);
    env.push(secret_variable("TRANCHE_REPOSITORY", REPOSITORY_SECRET, REPOSITORY_SECRET_KEY));
    if operator.log_format != "text" {
        let (name, value) = ("TRANCHE_LOG_FORMAT".to_owned(), Some(operator.log_format.clone()));
        env.push(EnvVar { name, value, value_from: None });
    }
    env.extend(database_variables(spec));
    let mut runner = Container {
        name: RUNNER_CONTAINER.to_owned(),
        command: strings([PROGRAM]),
        args: Some(arguments.iter().map(ToString::to_string).collect()),
        working_dir: mounts.first().map(|mount| mount.mount_path.clone()),
        env: Some(env),
        env_from: settings.env_from,
        ..base.clone()
    };
    let install = settings.image.map(|image| {
        let mount = add_empty_dir("tranche-runner", INSTALLED, &mut volumes);
        mounts.push(VolumeMount { read_only: Some(true), ..mount.clone() });
        (runner.image, runner.image_pull_policy) = (Some(image), None);
        runner.command = strings([&format!("{INSTALLED}/tranche")]);
        runner.security_context = Some(container_security(false));
        let command = strings([PROGRAM, "install-runner", INSTALLED]);
        Container { name: INSTALL_CONTAINER.to_owned(), command, volume_mounts: Some(vec![mount]), ..base }
    });
    let own_containers = settings.init_containers.into_iter().flatten().map(restricted);
    let init_containers: Vec<_> = install.into_iter().chain(own_containers).collect();
    runner.volume_mounts = Some(mounts);

    let mut security = settings.security_context.unwrap_or_default();
    if !operator.assigned_ids {
        choose_ids(&mut security, has_disk_to_write(&volumes, runner.volume_mounts.as_deref().unwrap_or_default()));
    }
    PodSpec {
        restart_policy: Some("Never".to_owned()),
        automount_service_account_token: Some(false),
        enable_service_links: Some(false),
        init_containers: Some(init_containers).filter(|containers| !containers.is_empty()),
        termination_grace_period_seconds: settings.termination_grace_period_seconds.map(i64::from),
        containers: vec![runner],
        volumes: Some(volumes),
        security_context: Some(pod_security(security)),
        image_pull_secrets: settings.image_pull_secrets,
        service_account_name: settings.service_account_name,
        node_selector: settings.node_selector,
        tolerations: settings.tolerations,
        affinity: settings.affinity,
        priority_class_name: settings.priority_class_name,
        ..PodSpec::default()
    }
}

/// Turns a runner's pod into that of one of its workers, on another node if there is one.
pub fn make_worker(pod: &mut Pod, worker: &WorkerPod, execution: &Execution) {
    pod.metadata.name = Some(worker.name.clone());
    pod.metadata.labels.get_or_insert_default().insert(WORKER_LABEL.to_owned(), "true".to_owned());
    let spec = pod.spec.get_or_insert_default();
    if let Some(image) = &worker.runner_image {
        let installer = spec.init_containers.iter_mut().flatten().find(|it| it.name == INSTALL_CONTAINER);
        installer.unwrap_or(&mut spec.containers[0]).image = Some(image.clone());
    }
    spec.containers[0].args.get_or_insert_default().extend(["--worker".to_owned(), worker.step.clone()]);
    let match_labels = Some([(EXECUTION_LABEL.to_owned(), execution.id.to_string())].into());
    spec.topology_spread_constraints = Some(vec![TopologySpreadConstraint {
        max_skew: 1,
        topology_key: NODE_LABEL.to_owned(),
        when_unsatisfiable: "ScheduleAnyway".to_owned(),
        label_selector: Some(LabelSelector { match_labels, match_expressions: None }),
        ..TopologySpreadConstraint::default()
    }]);
}

/// A pod that requests no CPU gets next to none on a busy node, and its runner would be taken for frozen.
fn resources(mut resources: ResourceRequirements) -> ResourceRequirements {
    if !resources.limits.as_ref().is_some_and(|limits| limits.contains_key("cpu")) {
        resources.requests.get_or_insert_default().entry("cpu".to_owned()).or_insert(Quantity("100m".to_owned()));
    }
    resources
}

fn choose_ids(security: &mut PodSecurityContext, has_disk_to_write: bool) {
    // A user's image may name root, or a user by name, which the kubelet cannot verify.
    if security.run_as_user.is_none() && security.run_as_non_root.is_none() {
        security.run_as_user = Some(USER);
        security.run_as_group.get_or_insert(USER);
        // A new disk is root's. Whoever has chosen a user or a group has seen to the volume's owner as well.
        if has_disk_to_write && security.fs_group.is_none() && security.supplemental_groups.is_none() {
            security.fs_group = security.run_as_group;
            security.fs_group_change_policy.get_or_insert_with(|| "OnRootMismatch".to_owned());
        }
    }
}

fn has_disk_to_write(volumes: &[Volume], mounts: &[VolumeMount]) -> bool {
    let is_written = |volume: &Volume| mounts.iter().any(|it| it.name == volume.name && it.read_only != Some(true));
    let is_claim =
        |volume: &Volume| volume.persistent_volume_claim.as_ref().is_some_and(|it| it.read_only != Some(true));
    volumes.iter().any(|volume| (is_claim(volume) || volume.ephemeral.is_some()) && is_written(volume))
}

fn pod_security(mut security: PodSecurityContext) -> PodSecurityContext {
    security.run_as_non_root.get_or_insert(security.run_as_user != Some(0));
    security
        .seccomp_profile
        .get_or_insert(SeccompProfile { type_: "RuntimeDefault".to_owned(), localhost_profile: None });
    security
}

fn container_security(is_read_only: bool) -> SecurityContext {
    SecurityContext {
        allow_privilege_escalation: Some(false),
        capabilities: Some(Capabilities { drop: strings(["ALL"]), add: None }),
        read_only_root_filesystem: Some(is_read_only),
        ..SecurityContext::default()
    }
}

/// A container of the user's own, with what the `restricted` level asks for wherever it says nothing else.
fn restricted(mut container: Container) -> Container {
    let (security, defaults) = (container.security_context.get_or_insert_default(), container_security(false));
    if security.privileged != Some(true) && security.capabilities.is_none() {
        security.capabilities = defaults.capabilities;
        security.allow_privilege_escalation =
            security.allow_privilege_escalation.or(defaults.allow_privilege_escalation);
    }
    container
}

fn add_empty_dir(name: &str, path: &str, volumes: &mut Vec<Volume>) -> VolumeMount {
    volumes.push(Volume { name: name.to_owned(), empty_dir: Some(Default::default()), ..Volume::default() });
    VolumeMount { name: name.to_owned(), mount_path: path.to_owned(), ..VolumeMount::default() }
}

fn database_variables(spec: &BatchJobSpec) -> Vec<EnvVar> {
    let secrets = spec.databases().map(|(_, secret)| secret).enumerate();
    secrets.map(|(index, secret)| secret_variable(&Connection::variable(index), &secret.name, &secret.key)).collect()
}

/// Keys are files and not variables, since one may be binary, and so that no program inherits them.
fn secrets_volume(secrets: BTreeSet<&SecretKeyRef>, optional: Option<bool>) -> Option<Volume> {
    let source = |secret: &SecretKeyRef| {
        let items = Some(vec![KeyToPath { key: secret.key.clone(), path: secret.file()?, mode: None }]);
        let secret = Some(SecretProjection { name: secret.name.clone(), items, optional });
        Some(VolumeProjection { secret, ..VolumeProjection::default() })
    };
    let sources: Vec<_> = secrets.into_iter().filter_map(source).collect();
    (!sources.is_empty()).then(|| Volume {
        name: "tranche-secrets".to_owned(),
        projected: Some(ProjectedVolumeSource { sources: Some(sources), default_mode: None }),
        ..Volume::default()
    })
}

fn repository_ca_volume() -> Volume {
    let items = Some(vec![KeyToPath { key: CA_KEY.to_owned(), path: CA_KEY.to_owned(), mode: None }]);
    let secret = SecretVolumeSource { secret_name: Some(REPOSITORY_SECRET.to_owned()), items, ..Default::default() };
    Volume { name: "tranche-repository".to_owned(), secret: Some(secret), ..Volume::default() }
}

fn secret_variable(name: &str, secret: &str, key: &str) -> EnvVar {
    let secret_key_ref = Some(SecretKeySelector { name: secret.to_owned(), key: key.to_owned(), optional: None });
    EnvVar {
        name: name.to_owned(),
        value: None,
        value_from: Some(EnvVarSource { secret_key_ref, ..Default::default() }),
    }
}

fn strings<const N: usize>(strings: [&str; N]) -> Option<Vec<String>> {
    Some(strings.map(str::to_owned).into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_keys_of_an_sftp_server_are_files_and_a_databases_url_is_not() {
        let secret = |key| json!({"secretKeyRef": {"name": "bank", "key": key}});
        let sftp = json!({"host": "h", "user": "u", "privateKey": secret("key"), "passphrase": secret("phrase")});
        let connections =
            json!([{"name": "bank", "sftp": sftp}, {"name": "db", "secretKeyRef": {"name": "db", "key": "url"}}]);
        let spec: BatchJobSpec = serde_json::from_value(json!({"connections": connections, "steps": []})).unwrap();
        let file = |key| json!({"secret": {"name": "bank", "items": [{"key": key, "path": format!("bank/{key}")}]}});
        assert_eq!(
            json!(secrets_volume(spec.secret_files(), None))["projected"]["sources"],
            json!([file("key"), file("phrase")])
        );
        assert_eq!(database_variables(&spec), [secret_variable("TRANCHE_CONNECTION_0", "db", "url")]);
    }
}
