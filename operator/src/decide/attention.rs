//! Which of a job's instances and scheduled times need a person: those that are failed, stopped, late or left waiting.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use tranche_crds::{Attention, Explanation, JobStatus, Phase, Summary, names::instance_options};
use tranche_model::Reason;
use tranche_repository::{Outcome, TimeRecord, TimeRecords};

use super::{
    dependencies,
    instances::{Instance, Instances, Unusable},
    plan::Plan,
    record::Fate,
    status::InstanceStatus,
};
use crate::observe::Observed;

const LISTED: usize = 20;
/// Twenty long messages would make the status too large to read, and slow to write.
const LONGEST_CAUSE: usize = 1000;

#[derive(Default)]
pub struct Needs {
    /// The worst first, and among equals the oldest.
    pub listed: Vec<Attention>,
    pub count: u32,
    pub failed: u32,
    pub late: u32,
}

/// How badly off an instance in this phase is, the worst being 0. `None` if it has ended for good.
pub fn rank(phase: Phase) -> Option<usize> {
    [Phase::Failed, Phase::Stopped, Phase::Stopping, Phase::Running, Phase::Pending].iter().position(|&it| it == phase)
}

/// When an instance in this phase became late, if it has.
pub fn late_since(due_time: Option<Timestamp>, phase: Phase, now: Timestamp) -> Option<Timestamp> {
    due_time.filter(|&due| due <= now && rank(phase).is_some())
}

/// The times in an instance's status.
pub fn add_times(observed: &Observed, instance: &Instance<'_>, phase: Phase, status: &mut JobStatus) {
    let whole_seconds = |time: Timestamp| Timestamp::from_second(time.as_second()).ok().map(Time);
    status.run = Some(instance.spec.run());
    status.end_time =
        instance.latest().and_then(|it| it.end_time).filter(|_| !phase.is_active()).and_then(whole_seconds);
    status.due_time = due_time(observed, instance).map(Time);
    status.scheduled_time = match observed.definition() {
        Some(_) => instance.time.and_then(|record| record.scheduled_time).map(Time),
        None => instance.resource.status.scheduled_time.clone(),
    };
}

fn due_time(observed: &Observed, instance: &Instance<'_>) -> Option<Timestamp> {
    match observed.definition() {
        _ if instance.is_redone() => None,
        Some(_) => instance.time?.due_time,
        // The times are not read while the job is invalid, which makes no instance punctual.
        None => instance.resource.status.due_time.as_ref().map(|time| time.0),
    }
}

impl Needs {
    /// Gathers them, and wakes the job when the next time without a JobInstance will be late.
    pub fn gather_or_wake(
        observed: &Observed,
        times: &TimeRecords,
        instances: &Instances<'_>,
        statuses: &[InstanceStatus],
        plan: &mut Plan<'_>,
    ) -> Self {
        let mut needs = Self { count: times.more_late, late: times.more_late, ..Self::default() };
        for (instance, status) in instances.usable.iter().zip(statuses).filter(|(instance, _)| !instance.is_redone()) {
            let summary = &status.summary;
            let late = late_since(due_time(observed, instance), summary.phase, observed.now);
            needs.add(summary.phase, late, summary.reason == dependencies::GIVEN_UP, || {
                let named = Attention {
                    instance: Some(instance.resource.meta.name.clone()),
                    parameters: instance.identity.parameters.clone(),
                    run: instance.spec.run(),
                    ..Attention::default()
                };
                explained(named, &summary.reason, of_summary(summary, &instance.resource.meta.name))
            });
        }
        for unusable in &instances.unusable {
            let Unusable::Invalid(resource, cause) = unusable else { continue };
            needs.add(Phase::Failed, None, false, || {
                let (name, spec) = (&resource.meta.name, resource.spec.clone().unwrap_or_default());
                let named = Attention {
                    instance: Some(name.clone()),
                    run: spec.run(),
                    parameters: spec.parameters,
                    ..Attention::default()
                };
                explained(
                    named,
                    Reason::InvalidSpec,
                    Explanation::new(cause, format!("Delete the JobInstance {name}.")),
                )
            });
        }
        for (record, _) in instances.missing.iter().filter(|(_, fate)| !matches!(fate, Fate::PassedOver(_))) {
            let phase = phase_of(record);
            let late = record.due_time.filter(|&due| plan.is_due_or_wake(due, observed.now));
            needs.add(phase, late, false, || without_instance(observed, record));
        }
        times.next_due_time.into_iter().for_each(|due| plan.wake_at(due));
        needs
    }

    fn add(
        &mut self,
        phase: Phase,
        late_since: Option<Timestamp>,
        is_left_waiting: bool,
        describe: impl FnOnce() -> Attention,
    ) {
        if !matches!(phase, Phase::Failed | Phase::Stopped) && late_since.is_none() && !is_left_waiting {
            return;
        }
        self.count += 1;
        self.failed += u32::from(phase == Phase::Failed);
        self.late += u32::from(late_since.is_some());
        let place = self.listed.partition_point(|listed| rank(listed.phase) <= rank(phase));
        if place < LISTED {
            self.listed.insert(place, Attention { phase, late_since: late_since.map(Time), ..describe() });
            self.listed.truncate(LISTED);
        }
    }
}

fn explained(named: Attention, reason: impl ToString, explanation: Explanation) -> Attention {
    let mut cause = explanation.cause_sentence();
    if cause.len() > LONGEST_CAUSE {
        cause.replace_range(cause.floor_char_boundary(LONGEST_CAUSE).., "…");
    }
    Attention { reason: reason.to_string(), cause, remedy: explanation.remedy, ..named }
}

fn of_summary(summary: &Summary, name: &str) -> Explanation {
    let Explanation { cause, remedy } = summary.explanation();
    match summary.phase {
        Phase::Running if cause.is_empty() => {
            let step = summary.step.as_ref().map(|step| format!(" step {step}")).unwrap_or_default();
            Explanation::new(
                format!("It is still running{step}."),
                format!("`kubectl tranche watch {name}` follows it."),
            )
        }
        _ => Explanation { cause, remedy },
    }
}

fn phase_of(record: &TimeRecord) -> Phase {
    match (&record.hold, record.phase) {
        (Some(hold), _) => hold.phase,
        (None, Outcome::Failed) => Phase::Failed,
        (None, Outcome::Stopped) => Phase::Stopped,
        (None, Outcome::Running | Outcome::Stopping) => Phase::Running,
        (None, _) => Phase::Pending,
    }
}

fn without_instance(observed: &Observed, record: &TimeRecord) -> Attention {
    let named = Attention { parameters: record.parameters.clone(), run: record.run, ..Attention::default() };
    let reason = record.hold.as_ref().map(|hold| &hold.reason).or(record.reason.as_ref());
    match reason {
        _ if phase_of(record) == Phase::Pending && observed.spec().is_some_and(|spec| spec.suspend == Some(true)) => {
            explained(named, "Suspended", Explanation::new("The job is suspended.", "Set its `suspend` to false."))
        }
        None if record.phase == Outcome::Owed => explained(named, "Owed", "It waits for the earlier times.".into()),
        _ => {
            let (job, options) = (&observed.key.name, instance_options(&record.parameters));
            let remedy = format!("`kubectl tranche history {job}{options}` has the cause and the remedy.");
            let reason = reason.cloned().unwrap_or_else(|| record.phase.to_string());
            explained(named, reason, Explanation::new("It has no JobInstance.", remedy))
        }
    }
}
