//! Keeps a notifier pod alive while a job has notifications to send, and says why they wait.

use jiff::SignedDuration;
use serde_json::json;
use tranche_crds::{BatchJobSpec, PodSettings, UndeliveredNotifications};

use super::{
    helper_pod::{REPLACE_ENDED_AFTER, next_name, plan_only, short_digest},
    plan::{Action, Plan},
};
use crate::{
    observe::{NotifySpec, Observed, Records, SLOW_START},
    watch::{PodState, RunnerPod},
};

/// Nothing tells of a try that has failed.
const POLL_INTERVAL: SignedDuration = SignedDuration::from_secs(5);
const REPLACE_SILENT_AFTER: SignedDuration = SignedDuration::from_secs(60);
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// `None` unless something is in the way of a notification.
pub fn plan_notifier<'a>(
    observed: &'a Observed,
    records: &Records,
    plan: &mut Plan<'a>,
) -> Option<UndeliveredNotifications> {
    let Some(job) = observed.job.as_ref().filter(|_| !records.unsent.is_empty()) else {
        plan_only(&observed.notifiers, |_| false, plan);
        return None;
    };
    let spec = for_notifier(&job.notify);
    let digest = short_digest([&job.meta.uid, &observed.runner_image, &json!(spec).to_string()]);
    plan.wake_at(observed.now + POLL_INTERVAL);
    let pod_problem = match plan_only(&observed.notifiers, |pod| pod.notifier.as_ref() == Some(&digest), plan) {
        Some(pod) => plan_supervision(observed, records, pod, plan),
        None => {
            let name = next_name(observed, "notify", &observed.notifiers, &digest);
            let refusal = observed.refusals.get(&name).map(|refusal| cannot_start(&refusal.message));
            if plan.may_create_or_wake(observed, &name) {
                plan.actions.push(Action::CreateNotifier { job: &job.meta, name, digest, spec: Box::new(spec) });
            }
            refusal
        }
    };
    let refused = records.unsent.iter().find_map(|unsent| {
        let (webhook, problem) = (&unsent.webhook, unsent.problem.as_ref()?);
        Some(format!("The webhook in the Secret {webhook} has not taken a notification: {problem}"))
    });
    let message = format!("{}. Tranche keeps trying for seven days.", pod_problem.or(refused)?);
    Some(UndeliveredNotifications { count: records.unsent.iter().map(|unsent| unsent.count).sum(), message })
}

/// Returns what is wrong with the pod.
fn plan_supervision<'a>(
    observed: &Observed,
    records: &Records,
    pod: &'a RunnerPod,
    plan: &mut Plan<'a>,
) -> Option<String> {
    let (now, name) = (observed.now, &pod.meta.name);
    let (is_obsolete, problem) = match &pod.state {
        PodState::Starting(cause) => {
            plan.is_due_or_wake(pod.meta.created + SLOW_START, now);
            (false, cause.as_ref().map(|cause| cannot_start(&cause.message)))
        }
        // It had sent all that there was.
        PodState::Ended(end) if end.reason == "Completed" => (true, None),
        PodState::Ended(end) => (
            plan.is_due_or_wake(pod.meta.created + REPLACE_ENDED_AFTER, now),
            Some(format!("The notifier pod {name} has ended: {} ({})", end.message, end.reason)),
        ),
        PodState::Running { since } => {
            let limit = REPLACE_SILENT_AFTER;
            let is_overdue = records.unsent.iter().any(|unsent| unsent.due_in <= -limit.as_secs_f64());
            // A pod that works through a long queue finds each notification overdue, and a new one goes on with it.
            (is_overdue && now.duration_since(*since) >= limit, None)
        }
    };
    if is_obsolete {
        plan.actions.push(Action::DeletePod(&pod.meta));
    }
    problem
}

fn cannot_start(cause: &str) -> String {
    format!("The notifier pod cannot start: {cause}")
}

/// It gets only what a cluster may demand of every pod, so that it starts when the job's own pod cannot.
fn for_notifier(NotifySpec { notify, pod }: &NotifySpec) -> BatchJobSpec {
    let PodSettings { mut env, image_pull_secrets, tolerations, labels, annotations, security_context, .. } =
        pod.clone().unwrap_or_default();
    env.iter_mut().for_each(|env| env.retain(|it| PROXY_VARIABLES.contains(&it.name.to_uppercase().as_str())));
    let needs = json!({"requests": {"cpu": "10m", "memory": "16Mi"}, "limits": {"cpu": "1", "memory": "64Mi"}});
    let pod = PodSettings {
        env,
        image_pull_secrets,
        tolerations,
        labels,
        annotations,
        security_context,
        resources: Some(serde_json::from_value(needs).expect("they are resources")),
        ..PodSettings::default()
    };
    BatchJobSpec { notify: notify.clone(), pod: Some(pod), ..BatchJobSpec::default() }
}
