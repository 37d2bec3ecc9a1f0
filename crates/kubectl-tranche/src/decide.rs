//! What `start`, `restart`, `stop` and `abandon` do with an instance, or why they leave it. Nothing here calls a server.

use tranche_crds::{BatchJobSpec, Job, JobInstanceSpec, Phase, WaitKind, names::instance_name};
use tranche_repository::HistoryEntry;
use tranche_terminal::table;

use crate::{
    Error, Result,
    selection::{Instance, Selection, current},
};

/// The most instances that an error lists.
const LISTED: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Restart,
    Stop,
    Abandon,
}

#[derive(Debug)]
pub enum Action<'a> {
    Create {
        name: String,
        spec: JobInstanceSpec,
    },
    Edit(&'a Instance, Verb),
    /// Nothing is written. The instance is `None` if it has no JobInstance.
    Leave(Option<&'a Instance>, Refusal),
    /// Nothing is written, as the records say that the work has completed.
    Done(Box<HistoryEntry>),
}

#[derive(Debug)]
pub struct Refusal {
    pub reason: &'static str,
    pub message: String,
    pub code: u8,
}

fn refusal(code: u8, reason: &'static str, message: impl ToString) -> Refusal {
    Refusal { reason, message: message.to_string(), code }
}

impl Verb {
    pub fn name(self) -> &'static str {
        match self {
            Self::Restart => "restart",
            Self::Stop => "stop",
            Self::Abandon => "abandon",
        }
    }

    /// Whether a command that names only the job may mean an instance in this phase.
    fn applies_to(self, phase: Phase) -> bool {
        match self {
            Self::Restart | Self::Abandon => matches!(phase, Phase::Failed | Phase::Stopped),
            Self::Stop => matches!(phase, Phase::Pending | Phase::Running),
        }
    }
}

/// One action, or with `all` one for each instance that the verb applies to. It never guesses among several.
pub fn control(selection: &Selection, verb: Verb, all: bool) -> Result<Vec<Action<'_>>> {
    let mut candidates = if all { selection.matching()? } else { selection.selected()? };
    if verb == Verb::Restart && selection.selector.run.is_none() && selection.selector.instance.is_none() {
        // A later run does the same work from the beginning, so resuming an earlier one would do some of it twice.
        let is_after =
            |later: &Instance, it: &Instance| it.key().is_some() && later.key() == it.key() && later.run() > it.run();
        candidates.retain(|it| !selection.instances.iter().any(|later| is_after(later, it)));
    }
    let applies = |it: &&Instance| verb.applies_to(it.phase()) || awaits_restart(it);
    let applicable: Vec<_> = candidates.iter().copied().filter(applies).collect();
    let chosen = match applicable.len() {
        count if all || count == 1 => applicable,
        0 => vec![current(candidates).ok_or_else(|| selection.no_instance())?],
        _ => return Err(ambiguous(verb, &applicable)),
    };
    let decide = |instance| {
        let refusal = match verb {
            Verb::Restart => refuse_restart(selection, instance)?,
            Verb::Stop => refuse_stop(instance),
            Verb::Abandon => refuse_abandon(instance),
        };
        Ok(refusal.map_or(Action::Edit(instance, verb), |refusal| Action::Leave(Some(instance), refusal)))
    };
    chosen.into_iter().map(decide).collect()
}

fn ambiguous(verb: Verb, instances: &[&Instance]) -> Error {
    let rows = instances.iter().take(LISTED).map(|it| {
        vec![it.name.clone(), table::parameters(it.parameters()), it.run().to_string(), it.phase().to_string()]
    });
    let table = table::render(["INSTANCE", "PARAMETERS", "RUN", "STATUS"], rows);
    let (count, verb) = (instances.len(), verb.name());
    Error::Usage(format!("there are {count} instances to {verb}: name one, choose with -p, or give --all\n{table}"))
}

/// `after` asks for a new run, and is the highest that the repository knows.
pub fn start<'a>(selection: &'a Selection, job: &Job, after: Option<u32>) -> Result<Action<'a>> {
    let key = job.parameters.key();
    // Its name finds one that the operator has yet to look at.
    let is_of_work = |it: &&Instance| {
        it.key().map_or_else(|| it.name == instance_name(&selection.job, &key, it.run()), |own| own == key)
    };
    let runs = || selection.instances.iter().filter(is_of_work);
    let (first, last) = (job.spec.run(), runs().map(Instance::run).max().unwrap_or(0));
    let run = selection.selector.run.unwrap_or(first.max(after.map_or(last, |known| known.max(last) + 1)));
    let active = runs().find(|it| it.phase().is_active() && it.run() != run);
    let Some(instance) = runs().find(|it| it.run() == run).or(active) else {
        if job.spec.suspend == Some(true) {
            return Ok(Action::Leave(None, suspended()));
        }
        let may_resume = |it: &&Instance| Verb::Restart.applies_to(it.phase()) && !is_not_restartable(&job.spec, it);
        if let Some(earlier) = runs().find(may_resume) {
            let message = format!(
                "Run {} could still be resumed, and would then do some of the work twice. First `abandon {}`.",
                earlier.run(),
                earlier.name
            );
            return Ok(Action::Leave(Some(earlier), refusal(1, "OtherRunUnfinished", message)));
        }
        let (identifying, mut parameters) = (job.parameters.identifying(), job.parameters.to_map());
        parameters.retain(|name, _| identifying.contains_key(name) || selection.selector.parameters.contains_key(name));
        let spec =
            JobInstanceSpec { job: selection.job.clone(), parameters, run: Some(run), ..JobInstanceSpec::default() };
        return Ok(Action::Create { name: instance_name(&selection.job, &key, run), spec });
    };
    let is_shown = selection.status.instance.as_ref() == Some(&instance.name);
    let refusal = match instance.phase() {
        _ if instance.run() != run => Some(under_way(instance)),
        Phase::Completed if is_shown && selection.status.summary.reason == "AlreadyCompleted" => {
            Some(refusal(2, "AlreadyCompleted", with_again(&selection.status.summary.message)))
        }
        Phase::Completed => Some(refusal(0, "Completed", with_again(&instance.status.summary.message))),
        _ => refuse_restart(selection, instance)?,
    };
    match refusal {
        Some(refusal) => Ok(Action::Leave(Some(instance), refusal)),
        None => check_values(selection, job, instance).map(|()| Action::Edit(instance, Verb::Restart)),
    }
}

/// The status of a job's own instance advises only editing its manifest.
pub fn with_again(message: &str) -> String {
    if message.contains("--again") { message.to_owned() } else { format!("{message} Here, `start --again` does that.") }
}

/// A JobInstance's parameters are fixed, so a restart would ignore a new value of one that is not identifying.
fn check_values(selection: &Selection, job: &Job, instance: &Instance) -> Result<()> {
    let Ok(fixed) = Job::unchecked(job.spec.clone(), &instance.spec.parameters) else { return Ok(()) };
    let (fixed, given, identifying) =
        (fixed.parameters.to_map(), job.parameters.to_map(), job.parameters.identifying());
    let differs = |name: &&String| !identifying.contains_key(*name) && fixed.get(*name) != given.get(*name);
    selection.selector.parameters.keys().find(differs).map_or(Ok(()), |name| {
        Err(Error::Usage(format!(
            "this would restart {}, whose `{name}` is `{}` and cannot be changed: leave that -p out",
            instance.name, fixed[name]
        )))
    })
}

fn refuse_restart(selection: &Selection, instance: &Instance) -> Result<Option<Refusal>> {
    let from_beginning = "`start --again` does the work again, from the beginning.";
    Ok(match (instance.phase(), &selection.spec) {
        (Phase::Completed, _) => {
            Some(refusal(2, "AlreadyCompleted", format!("A completed instance is never restarted. {from_beginning}")))
        }
        (phase, _) if phase == Phase::Abandoned || instance.spec.abandon == Some(true) => {
            Some(refusal(1, "NotRestartable", format!("This instance was abandoned. {from_beginning}")))
        }
        (phase, _) if phase.is_active() && instance.spec.suspend != Some(true) && !awaits_restart(instance) => {
            Some(under_way(instance))
        }
        (_, None | Some(Err(_))) => return selection.launch().map(|_| None),
        (_, Some(Ok(spec))) if is_not_restartable(spec, instance) => {
            Some(refusal(1, "NotRestartable", format!("The job's `restartable` is false. {from_beginning}")))
        }
        (_, Some(Ok(spec))) => (spec.suspend == Some(true)).then(suspended),
    })
}

/// Whether it has had the only start that its job allows.
fn is_not_restartable(spec: &BatchJobSpec, instance: &Instance) -> bool {
    spec.restartable == Some(false) && instance.status.executions.iter().any(|execution| execution.start_time.is_some())
}

/// Whether it has failed, and `autoRestart` has yet to restart it.
fn awaits_restart(instance: &Instance) -> bool {
    instance.status.summary.waiting_for.iter().any(|it| it.kind == WaitKind::Restart)
}

fn under_way(instance: &Instance) -> Refusal {
    let state = match instance.status.summary.waiting_for.first() {
        Some(what) => format!("is started already, and waits for {what}"),
        None => "is running already".to_owned(),
    };
    refusal(4, "AlreadyRunning", format!("This instance {state}. `watch` follows it."))
}

fn suspended() -> Refusal {
    refusal(
        3,
        "Suspended",
        "The BatchJob has `suspend: true`, so nothing of it runs. Set that to false in its manifest.",
    )
}

fn refuse_stop(instance: &Instance) -> Option<Refusal> {
    (!instance.phase().is_active()).then(|| refusal(0, "NotRunning", "There is nothing to stop."))
}

fn refuse_abandon(instance: &Instance) -> Option<Refusal> {
    match instance.phase() {
        Phase::Completed => Some(refusal(2, "AlreadyCompleted", "A completed instance cannot be abandoned.")),
        Phase::Abandoned => Some(refusal(0, "Abandoned", "It was abandoned before.")),
        // It cannot be undone, so a mistyped command must not end an instance that is running.
        Phase::Running => Some(refusal(4, "AlreadyRunning", "Abandoning is for good: `stop` this instance first.")),
        _ => None,
    }
}
