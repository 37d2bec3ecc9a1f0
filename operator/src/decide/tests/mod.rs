//! Tables of situations and the plans that they call for.

mod argo_cd;
mod executions;
mod inbox;
mod launching;
mod limits;
mod notifications;
mod repository;
mod restarts;
mod schedules;
mod times;
mod workers;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tranche_crds::{Definition, JobStatus, Phase, reapply::ReapplyState};
use tranche_repository::{Ending, Execution, ScheduledInstance};
use uuid::Uuid;

use super::{Action, Kind, decide};
use crate::{
    names::{JobKey, runner_pod_name},
    observe::{Observed, ObservedInstance, ObservedJob, Records, ScheduleCursor, SpecCache},
    watch::{Meta, PodState, RunnerPod},
};

/// A name, a change to a world, and what follows: the actions, then `=>` and the job's phase and reason.
type Case = (&'static str, fn(&mut World), &'static str);

#[track_caller]
fn check(start: impl Fn() -> World, cases: &[Case]) {
    for (name, change, expected) in cases {
        let mut world = start();
        change(&mut world);
        assert_eq!(world.settle(), *expected, "{name}");
    }
}

/// What is observed, kept up to date as the API server and the repository would.
struct World {
    observed: Observed,
    spec: Value,
    made: u128,
    /// The repository's instances, oldest first.
    launched: Vec<ScheduledInstance>,
    /// The bodies of the notifications.
    told: Vec<Value>,
    times: repository::Times,
    /// Each Event so far, as its reason and its note.
    events: Vec<String>,
}

impl World {
    fn new(mut spec: Value) -> Self {
        spec["steps"] = json!([{"name": "a", "sql": {"query": "select"}}]);
        let observed = Observed {
            key: JobKey { namespace: "ns".to_owned(), name: "job".to_owned() },
            now: "2027-01-10T12:00:00Z".parse().unwrap(),
            job: None,
            instances: Vec::new(),
            pods: Vec::new(),
            watchers: Vec::new(),
            runner_image: String::new(),
            notifiers: Vec::new(),
            records: Ok(Records::default()),
            refusals: Default::default(),
        };
        let (times, events, told) = Default::default();
        let mut world = Self { observed, spec, made: 0, launched: Vec::new(), told, times, events };
        world.create_job();
        world
    }

    fn meta(&mut self, name: &str) -> Meta {
        self.made += 1;
        Meta {
            name: name.to_owned(),
            uid: self.made.to_string(),
            generation: 1,
            created: self.observed.now,
            ..Meta::default()
        }
    }

    fn create_job(&mut self) {
        let (meta, definition) = (self.meta("job"), Definition::read(self.spec.clone()).map(Arc::new));
        let (reapply, notify) = (ReapplyState::Unarmed, serde_json::from_value(self.spec.clone()).unwrap());
        self.observed.job = Some(ObservedJob { meta, reapply, definition, notify, status: JobStatus::default() });
    }

    fn create_instance(&mut self, name: &str, spec: Value, owner: Option<String>) {
        let (meta, spec) = (self.meta(name), Ok(serde_json::from_value(spec).unwrap()));
        let is_controlled = owner.is_some();
        self.observed.instances.push(
            ObservedInstance { meta, owner, is_controlled, spec, status: JobStatus::default() }.identified_by_name(),
        );
    }

    fn job(&mut self) -> &mut ObservedJob {
        self.observed.job.as_mut().unwrap()
    }

    fn edit(&mut self, field: &str, value: Value) {
        self.spec[field] = value;
        self.job().definition = Definition::read(self.spec.clone()).map(Arc::new);
        self.job().meta.generation += 1;
    }

    fn reapply(&mut self) {
        if let ReapplyState::Armed(execution) = self.job().reapply {
            self.job().reapply = ReapplyState::Reapplied(execution);
        }
    }

    fn wait(&mut self, seconds: i64) {
        self.observed.now += SignedDuration::from_secs(seconds);
    }

    fn records(&mut self) -> &mut Records {
        self.observed.records.as_mut().unwrap()
    }

    fn latest(&mut self) -> &mut Execution {
        &mut self.records().executions[0]
    }

    fn execution(&mut self, id: Uuid) -> &mut Execution {
        self.records().executions.iter_mut().find(|execution| execution.id == id).unwrap()
    }

    fn pod(&mut self) -> &mut RunnerPod {
        self.observed.pods.last_mut().unwrap()
    }

    /// Lets the latest execution's runner claim it.
    fn run(&mut self) {
        self.settle();
        let now = self.observed.now;
        self.pod().state = PodState::Running { since: now };
        let latest = self.latest();
        (latest.phase, latest.owner, latest.start_time) = (Phase::Running, Some("runner".to_owned()), Some(now));
        self.settle();
    }

    /// Lets that runner end it.
    fn end(&mut self, phase: Phase) {
        let id = self.latest().id;
        self.close(id, Ending::new(phase, phase, ""));
        self.pod().is_finished = true;
    }

    fn close(&mut self, id: Uuid, ending: Ending) {
        let now = self.observed.now;
        let it = self.execution(id);
        (it.phase, it.lost, it.end_time) = (ending.phase, ending.lost, Some(now));
        (it.reason, it.message, it.remedy) = (Some(ending.reason), Some(ending.message), ending.remedy);
    }

    /// Derives what `observe` would from the records.
    fn observe(&mut self) {
        if let Ok(records) = &mut self.observed.records {
            records.specs = SpecCache::default().executions(&records.executions);
        }
        let (Some(job), Ok(records)) = (&self.observed.job, &mut self.observed.records) else { return };
        let mut instances = self.launched.clone();
        instances.sort_by_key(|instance| {
            records
                .executions
                .iter()
                .any(|it| (&it.key, it.run, it.phase) == (&instance.key, instance.run, Phase::Completed))
        });
        instances.reverse();
        records.times = self.times.read(&mut records.executions);
        if job.definition.is_err() {
            records.times = Default::default();
        }
        let due = |schedule: ScheduleCursor<'_>| schedule.due(self.observed.now, records.times.until.as_ref());
        records.due_times = job.schedule().map_or_else(Vec::new, due);
        records.due_times.iter_mut().for_each(|due| due.find_among(&instances));
    }

    /// Carries out plans until one is empty, which the last must be.
    fn settle(&mut self) -> String {
        let mut done = Vec::new();
        for _ in 0..200 {
            self.observe();
            let plan = decide(&self.observed);
            let mut effects: Vec<_> = plan.actions.iter().map(effect).collect();
            if effects.is_empty() {
                let told = plan.notifications.iter().filter_map(|it| Some((it.event, it.body.clone()?)));
                effects.extend(told.map(|(event, body)| {
                    (format!("tell({event})"), Box::new(|world: &mut World| world.told.push(body)) as Effect)
                }));
                effects.extend(plan.updates.iter().map(|update| ("".to_owned(), store(update))));
            }
            if effects.is_empty() {
                let shown = self.observed.job.as_ref().map(|job| &job.status.summary);
                done.extend(shown.map(|summary| format!("=> {} {}", summary.phase, summary.reason)));
                return done.join(" ");
            }
            for (name, effect) in effects {
                effect(self);
                done.extend(Some(name).filter(|name| !name.is_empty()));
            }
        }
        panic!("the plans never end: {done:?}");
    }
}

type Effect = Box<dyn FnOnce(&mut World)>;

fn store(update: &super::Update<'_>) -> Effect {
    let (kind, uid, status) = (update.kind, update.meta.uid.clone(), update.status.clone());
    let events: Vec<_> =
        update.events.iter().map(|event| format!("{kind:?} {}: {}", event.reason, event.note)).collect();
    Box::new(move |world| {
        world.events.extend(events);
        match kind {
            Kind::Job => world.job().status = status,
            Kind::Instance => {
                world.observed.instances.iter_mut().find(|it| it.meta.uid == uid).unwrap().status = status
            }
        }
    })
}

/// The action's name in the tables, which leave out bookkeeping, and what it does.
fn effect(action: &Action<'_>) -> (String, Effect) {
    fn named(name: impl ToString, effect: impl FnOnce(&mut World) + 'static) -> (String, Effect) {
        (name.to_string(), Box::new(effect))
    }
    match action {
        &Action::Arm { execution, .. } => {
            named("arm", move |world| world.job().reapply = ReapplyState::Armed(execution))
        }
        Action::CreateInstance { job, name, spec } => {
            let values: Vec<_> = spec.parameters.values().cloned().collect();
            let (name, spec, owner) = (name.clone(), json!(spec), job.uid.clone());
            named(format!("instance({})", values.join(",")), move |world| {
                world.create_instance(&name, spec, Some(owner))
            })
        }
        Action::Adopt { job, instance } => {
            let (owner, uid) = (Some(job.uid.clone()), instance.uid.clone());
            named("", move |world| {
                world.observed.instances.iter_mut().find(|it| it.meta.uid == uid).unwrap().owner = owner
            })
        }
        Action::Identify(update) => (String::new(), store(update)),
        Action::DeleteInstance(meta) => {
            let uid = meta.uid.clone();
            named("delete-instance", move |world| world.observed.instances.retain(|it| it.meta.uid != uid))
        }
        Action::Launch { job, attempt, cause, request, scheduled_time, ask } => {
            let (key, parameters) = (job.parameters.key(), job.parameters.identifying());
            let instance =
                ScheduledInstance { key, run: job.spec.run(), parameters, scheduled_time: scheduled_time.clone() };
            let mut record = json!({
                "instance_id": Uuid::nil(), "namespace": "ns", "job": "job", "key": job.parameters.key(),
                "run": job.spec.run(), "attempt": attempt, "phase": "Pending", "cause": cause,
                "request": request, "spec": job.spec, "parameters": job.parameters.to_map(), "folder": "",
                "lost": false, "last_updated": Timestamp::UNIX_EPOCH, "steps": [],
                "requested_attempt": 1, "concluded_attempt": 0, "places": ask.as_ref().map_or(0, |ask| ask.hold.places),
            });
            named(format!("launch({attempt},{cause:?})"), move |world| {
                world.times.launch(&instance);
                world.launched.push(instance);
                world.made += 1;
                record["id"] = json!(Uuid::from_u128(world.made << 96));
                record["create_time"] = json!(world.observed.now + SignedDuration::from_nanos(world.made as i64));
                world.records().executions.insert(0, serde_json::from_value(record).unwrap());
            })
        }
        Action::UpdateRequest { execution, request } => {
            let (id, stops, request) = (*execution, request.is_withdrawn, json!(request));
            named(if stops { "stop" } else { "" }, move |world| {
                let execution = world.execution(id);
                execution.request = request;
                execution.phase = if stops { Phase::Stopping } else { execution.phase };
            })
        }
        Action::Close { execution, ending } => {
            let (id, ending) = (execution.id, ending.clone());
            named(format!("close({})", ending.reason), move |world| world.close(id, ending))
        }
        &Action::Abandon(id) => named("abandon", move |world| world.execution(id).phase = Phase::Abandoned),
        Action::RecordTimes { until, times } => {
            let (until, times) = (until.clone(), times.clone());
            named("", move |world| world.times.record(until, times))
        }
        Action::PassOver(times) => {
            let times = times.clone();
            named("", move |world| world.times.pass_over(&times))
        }
        Action::Hold { time, hold } => {
            let (id, hold) = (time.id, hold.clone());
            named("", move |world| world.times.row(id).hold = hold)
        }
        Action::CreatePod { execution, worker, .. } => {
            let name = worker.as_ref().map_or(runner_pod_name(execution), |worker| worker.name.clone());
            let execution = Some(execution.id);
            named(if worker.is_some() { "worker" } else { "pod" }, move |world| {
                let (job, meta) = (world.observed.key.clone(), world.meta(&name));
                world.observed.pods.push(RunnerPod { job, meta, execution, has_node: true, ..RunnerPod::default() });
            })
        }
        Action::DeletePod(meta) => {
            let uid = meta.uid.clone();
            named("delete-pod", move |world| {
                world.observed.pods.retain(|pod| pod.meta.uid != uid);
                world.observed.watchers.retain(|pod| pod.meta.uid != uid);
                world.observed.notifiers.retain(|pod| pod.meta.uid != uid);
            })
        }
        Action::CreateNotifier { name, digest, .. } => {
            let (name, notifier) = (name.clone(), Some(digest.clone()));
            named("notifier", move |world| {
                let pod = RunnerPod { meta: world.meta(&name), notifier, ..RunnerPod::new(&Default::default()) };
                world.observed.notifiers.push(pod);
            })
        }
        Action::CreateWatcher { name, digest, .. } => {
            let (name, watcher) = (name.clone(), Some(digest.clone()));
            named("watcher", move |world| {
                let (job, meta, state) = (world.observed.key.clone(), world.meta(&name), PodState::Starting(None));
                let pod = RunnerPod { job, meta, watcher, state, ..RunnerPod::default() };
                world.observed.watchers.push(pod);
            })
        }
    }
}
