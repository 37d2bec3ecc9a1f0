//! Turns changes of status into notifications. They are stored before the status, so a crash between the two loses none.

use serde_json::{Value, json};
use tranche_crds::{Attention, Explanation, JobStatus, NotifyEvent, Phase, Summary};
use tranche_model::{Parameters, Reason};
use tranche_repository::NewNotification;
use uuid::Uuid;

use super::{
    instances::{Instance, Instances},
    late::newly_late,
    plan::{Kind, Plan, Update},
};
use crate::observe::{Observed, ObservedJob};

/// Something that has happened to an instance, or to the job itself.
struct Occurrence<'a> {
    event: NotifyEvent,
    update: &'a Update<'a>,
    /// `None` for the job itself, and for a JobInstance that is invalid.
    instance: Option<&'a Instance<'a>>,
    /// The scheduled time that it is about, if that is late before it has a JobInstance.
    owed: Option<&'a Attention>,
}

/// The plan must hold all of its updates.
pub fn plan_notifications(observed: &Observed, instances: &Instances<'_>, plan: &mut Plan<'_>) {
    let Some(job) = observed.job.as_ref().filter(|job| !job.notify.notify.is_empty()) else { return };
    let mut notifications = Vec::new();
    for update in &plan.updates {
        let instance = instances.usable.iter().find(|instance| instance.resource.meta.uid == update.meta.uid);
        let events = match (update.kind, instance) {
            (Kind::Job, _) => job_event(job, &update.status.summary).into_iter().collect(),
            (_, Some(instance)) => instance_events(observed, instance, &update.status),
            // Any other is a duplicate, or waits for its job.
            _ if update.status.identity.is_none() && update.status.summary.phase == Phase::Failed => {
                vec![NotifyEvent::Failed]
            }
            _ => Vec::new(),
        };
        let owed = newly_late(&update.status, &job.status).filter(|late| late.instance.is_none());
        let events = events.into_iter().map(|event| (event, None)).chain(owed.map(|it| (NotifyEvent::Late, Some(it))));
        notifications.extend(
            events.flat_map(|(event, owed)| Occurrence { event, update, instance, owed }.notify(observed, job)),
        );
    }
    if !notifications.is_empty() {
        // A change of status wakes no job, and the notifier's pod is yet to be made.
        plan.wake_at(jiff::Timestamp::MIN);
    }
    plan.notifications = notifications;
}

/// What no instance tells of: an invalid spec, an edit that ran nothing, and an inbox that cannot be read.
fn job_event(job: &ObservedJob, new: &Summary) -> Option<NotifyEvent> {
    let is_own_failure = |summary: &Summary| matches!(&*summary.reason, "InboxFailed" | "AlreadyCompleted");
    let old = &job.status.summary;
    if job.definition.is_err() || is_own_failure(new) {
        return Some(NotifyEvent::Failed);
    }
    // The repository knows whether a failure was told, so it does no harm to ask whenever one may have ended.
    let is_unsure = |summary: &Summary| matches!(&*summary.reason, "WatcherStarting" | "WatcherLost");
    let may_have_failed = is_own_failure(old) || is_unsure(old) || old.reason == Reason::InvalidSpec.to_string();
    (may_have_failed && !is_unsure(new)).then_some(NotifyEvent::Recovered)
}

fn instance_events(observed: &Observed, instance: &Instance<'_>, status: &JobStatus) -> Vec<NotifyEvent> {
    let mut events = Vec::new();
    let stored = &instance.resource.status;
    // Nothing can be told during an outage, and the repository leaves out what has been told before.
    if status.is_late() && (!stored.is_late() || stored.summary.reason == "RepositoryUnavailable") {
        events.push(NotifyEvent::Late);
    }
    let (new, old) = (&status.summary, &stored.summary);
    if (new.phase, new.attempt, &new.reason) == (old.phase, old.attempt, &old.reason) {
        return events;
    }
    // A JobInstance that is made for an instance that ended long ago brings no news.
    let latest = instance.latest();
    let is_news = latest.and_then(|latest| latest.end_time).is_some_and(|end| end >= instance.resource.meta.created);
    let is_job_suspended = observed.spec().is_some_and(|spec| spec.suspend == Some(true));
    let has_stopped_a_runner = latest.is_some_and(|latest| latest.phase == Phase::Stopped);
    events.extend_from_slice(match new.phase {
        Phase::Failed => &[NotifyEvent::Failed],
        // The inbox has rejected its file.
        Phase::Abandoned if is_news && new.reason != "Abandoned" => &[NotifyEvent::Failed],
        // Suspending a job stops its whole queue, which is one piece of news at most.
        Phase::Stopped if has_stopped_a_runner || !is_job_suspended => &[NotifyEvent::Stopped],
        Phase::Completed if is_news => &[NotifyEvent::Completed, NotifyEvent::Recovered],
        _ => &[],
    });
    events
}

impl Occurrence<'_> {
    fn notify(&self, observed: &Observed, job: &ObservedJob) -> Vec<NewNotification> {
        let (Update { meta, status, kind, .. }, event) = (self.update, self.event);
        let Summary { attempt, reason, .. } = &status.summary;
        let run = self.instance.map(|instance| instance.spec.run()).unwrap_or_default();
        let (subject, occurrence) = match (self.instance, event) {
            // The same as its instance will have, so that it is told once.
            _ if let Some(owed) = self.owed => (Parameters::key_of(&owed.parameters), owed.run.to_string()),
            (Some(instance), NotifyEvent::Late) => (instance.identity.key.clone(), run.to_string()),
            (Some(instance), _) => (instance.identity.key.clone(), format!("{run}/{attempt}/{reason}")),
            (None, _) if *kind == Kind::Job => (String::new(), format!("{}/{reason}", meta.generation)),
            (None, _) => (meta.uid.clone(), meta.generation.to_string()),
        };
        let for_webhook = |webhook: String| {
            let mut entries =
                job.notify.notify.iter().filter(|it| it.webhook.secret_key_ref.file().as_ref() == Some(&webhook));
            let body = entries.any(|notify| notify.wants(event)).then(|| self.body(observed));
            let tells_of_recovery = !matches!(event, NotifyEvent::Completed | NotifyEvent::Stopped);
            let (subject, occurrence) = (subject.clone(), occurrence.clone());
            (body.is_some() || tells_of_recovery).then_some(NewNotification {
                webhook,
                subject,
                event,
                occurrence,
                body,
            })
        };
        job.notify.webhooks().into_iter().filter_map(for_webhook).collect()
    }

    fn body(&self, observed: &Observed) -> Value {
        let (Update { meta, kind, .. }, key, summary) = (self.update, &observed.key, self.summary());
        let mut body = json!({
            "id": Uuid::new_v4(), "event": self.event, "time": observed.now.strftime("%FT%TZ").to_string(),
            "namespace": key.namespace, "job": key.name,
            "phase": summary.phase, "reason": summary.reason, "message": summary.message,
            "cause": summary.cause, "remedy": summary.remedy,
            "text": self.text(observed),
        });
        if *kind == Kind::Instance {
            body["instance"] = json!(meta.name);
        }
        if let Some(instance) = self.instance {
            body["parameters"] = json!(instance.identity.parameters);
            body["run"] = json!(instance.spec.run());
            body["attempt"] = json!(summary.attempt);
            body["counters"] = json!(summary.counters);
        }
        if let Some(owed) = self.owed {
            (body["parameters"], body["run"]) = (json!(owed.parameters), json!(owed.run));
        }
        body
    }

    fn summary(&self) -> Summary {
        let Some(Attention { phase, reason, cause, remedy, .. }) = self.owed.cloned() else {
            return self.update.status.summary.clone();
        };
        Summary { phase, ..Summary::default() }.with_reason(reason, Explanation { cause, remedy })
    }

    fn text(&self, observed: &Observed) -> String {
        let Summary { reason, message, counters, .. } = &self.summary();
        let values = self.instance.iter().flat_map(|instance| &instance.identity.parameters);
        let values = values.chain(self.owed.iter().flat_map(|owed| &owed.parameters));
        let values: String = values.map(|(name, value)| format!(" {name}={value}")).collect();
        let counts = format!("{} read, {} written, {} skipped", counters.read, counters.written, counters.skipped);
        let news = match self.event {
            NotifyEvent::Failed => format!("has failed ({reason}). {message}"),
            NotifyEvent::Late => format!("is late ({reason}). {message}"),
            NotifyEvent::Stopped => format!("has stopped. {message}"),
            NotifyEvent::Completed => format!("has completed: {counts}."),
            NotifyEvent::Recovered if self.instance.is_none() => "has recovered.".to_owned(),
            NotifyEvent::Recovered => format!("has recovered, and is completed: {counts}."),
        };
        as_chat_text(format!("{}{values} {news}", observed.key).trim_end())
    }
}

/// A file's name must not become a link or call a whole channel. Slack's markup needs `<`, and others' mentions `@`.
fn as_chat_text(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('@', "@\u{200b}")
        .replace("](", "]\u{200b}(")
}
