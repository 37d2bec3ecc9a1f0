//! What `start`, `restart`, `stop` and `abandon` do with an instance, or why they leave it. Nothing here calls a server.

use tranche_crds::{BatchJobSpec, Job, JobInstanceSpec, Phase, names::instance_name};
use tranche_terminal::table;

use crate::{
    Error, Result,
    subject::{Instance, Subject, foremost},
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
pub enum Move<'a> {
    Create {
        name: String,
        spec: JobInstanceSpec,
    },
    Edit(&'a Instance, Verb),
    /// Nothing is written. The instance is `None` if it has no JobInstance.
    Leave(Option<&'a Instance>, Refusal),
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
    fn suits(self, phase: Phase) -> bool {
        match self {
            Self::Restart | Self::Abandon => matches!(phase, Phase::Failed | Phase::Stopped),
            Self::Stop => matches!(phase, Phase::Pending | Phase::Running),
        }
    }
}

/// One move, or with `all` one for each instance that the verb suits. It never guesses among several.
pub fn steer(subject: &Subject, verb: Verb, all: bool) -> Result<Vec<Move<'_>>> {
    let mut pool = if all { subject.matching()? } else { subject.meant()? };
    if verb == Verb::Restart && subject.choice.run.is_none() && subject.choice.instance.is_none() {
        // A later run does the same work from the beginning, so resuming an earlier one would do some of it twice.
        let is_after =
            |later: &Instance, it: &Instance| it.key().is_some() && later.key() == it.key() && later.run() > it.run();
        pool.retain(|it| !subject.instances.iter().any(|later| is_after(later, it)));
    }
    let suited: Vec<_> = pool.iter().copied().filter(|instance| verb.suits(instance.phase())).collect();
    let chosen = match suited.len() {
        count if all || count == 1 => suited,
        0 => vec![foremost(pool).ok_or_else(|| subject.no_instance())?],
        _ => return Err(ambiguous(verb, &suited)),
    };
    let decide = |instance| {
        let refusal = match verb {
            Verb::Restart => against_restart(subject, instance)?,
            Verb::Stop => against_stop(instance),
            Verb::Abandon => against_abandon(instance),
        };
        Ok(refusal.map_or(Move::Edit(instance, verb), |refusal| Move::Leave(Some(instance), refusal)))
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
pub fn start<'a>(subject: &'a Subject, job: &Job, after: Option<u32>) -> Result<Move<'a>> {
    let key = job.parameters.key();
    // Its name finds one that the operator has yet to look at.
    let is_of_work = |it: &&Instance| {
        it.key().map_or_else(|| it.name == instance_name(&subject.job, &key, it.run()), |own| own == key)
    };
    let runs = || subject.instances.iter().filter(is_of_work);
    let (first, last) = (job.spec.run(), runs().map(Instance::run).max().unwrap_or(0));
    let run = subject.choice.run.unwrap_or(first.max(after.map_or(last, |known| known.max(last) + 1)));
    let under_way = runs().find(|it| it.phase().is_active() && it.run() != run);
    let Some(instance) = runs().find(|it| it.run() == run).or(under_way) else {
        if job.spec.suspend == Some(true) {
            return Ok(Move::Leave(None, suspended()));
        }
        let may_resume = |it: &&Instance| Verb::Restart.suits(it.phase()) && !is_spent(&job.spec, it);
        if let Some(earlier) = runs().find(may_resume) {
            let message = format!(
                "Run {} could still be resumed, and would then do some of the work twice. First `abandon {}`.",
                earlier.run(),
                earlier.name
            );
            return Ok(Move::Leave(Some(earlier), refusal(1, "OtherRunUnfinished", message)));
        }
        let (identifying, mut parameters) = (job.parameters.identifying(), job.parameters.to_map());
        parameters.retain(|name, _| identifying.contains_key(name) || subject.choice.parameters.contains_key(name));
        let spec =
            JobInstanceSpec { job: subject.job.clone(), parameters, run: Some(run), ..JobInstanceSpec::default() };
        return Ok(Move::Create { name: instance_name(&subject.job, &key, run), spec });
    };
    let is_shown = subject.status.instance.as_ref() == Some(&instance.name);
    let refusal = match instance.phase() {
        _ if instance.run() != run => Some(running()),
        Phase::Completed if is_shown && subject.status.summary.reason == "AlreadyCompleted" => {
            Some(refusal(2, "AlreadyCompleted", with_again(&subject.status.summary.message)))
        }
        Phase::Completed => Some(refusal(0, "Completed", with_again(&instance.status.summary.message))),
        _ => against_restart(subject, instance)?,
    };
    match refusal {
        Some(refusal) => Ok(Move::Leave(Some(instance), refusal)),
        None => check_values(subject, job, instance).map(|()| Move::Edit(instance, Verb::Restart)),
    }
}

/// The status of a job's own instance speaks only of its manifest.
pub fn with_again(message: &str) -> String {
    if message.contains("--again") { message.to_owned() } else { format!("{message} Here, `start --again` does that.") }
}

/// A JobInstance's parameters are fixed, so a restart would ignore a new value of one that is not identifying.
fn check_values(subject: &Subject, job: &Job, instance: &Instance) -> Result<()> {
    let Ok(fixed) = Job::unchecked(job.spec.clone(), &instance.spec.parameters) else { return Ok(()) };
    let (fixed, given, identifying) =
        (fixed.parameters.to_map(), job.parameters.to_map(), job.parameters.identifying());
    let differs = |name: &&String| !identifying.contains_key(*name) && fixed.get(*name) != given.get(*name);
    subject.choice.parameters.keys().find(differs).map_or(Ok(()), |name| {
        Err(Error::Usage(format!(
            "this would restart {}, whose `{name}` is `{}` and cannot be changed: leave that -p out",
            instance.name, fixed[name]
        )))
    })
}

fn against_restart(subject: &Subject, instance: &Instance) -> Result<Option<Refusal>> {
    let from_beginning = "`start --again` does the work anew, from the beginning.";
    Ok(match (instance.phase(), &subject.spec) {
        (Phase::Completed, _) => {
            Some(refusal(2, "AlreadyCompleted", format!("A completed instance is never restarted. {from_beginning}")))
        }
        (phase, _) if phase == Phase::Abandoned || instance.spec.abandon == Some(true) => {
            Some(refusal(1, "NotRestartable", format!("This instance was abandoned. {from_beginning}")))
        }
        (phase, _) if phase.is_active() && instance.spec.suspend != Some(true) => Some(running()),
        (_, None | Some(Err(_))) => return subject.launch().map(|_| None),
        (_, Some(Ok(spec))) if is_spent(spec, instance) => {
            Some(refusal(1, "NotRestartable", format!("The job's `restartable` is false. {from_beginning}")))
        }
        (_, Some(Ok(spec))) => (spec.suspend == Some(true)).then(suspended),
    })
}

/// Whether it has had the only start that its job allows.
fn is_spent(spec: &BatchJobSpec, instance: &Instance) -> bool {
    spec.restartable == Some(false) && instance.status.executions.iter().any(|execution| execution.start_time.is_some())
}

fn running() -> Refusal {
    refusal(4, "AlreadyRunning", "This instance is under way already. `watch` follows it.")
}

fn suspended() -> Refusal {
    refusal(
        3,
        "Suspended",
        "The BatchJob has `suspend: true`, so nothing of it runs. Set that to false in its manifest.",
    )
}

fn against_stop(instance: &Instance) -> Option<Refusal> {
    (!instance.phase().is_active()).then(|| refusal(0, "NotRunning", "There is nothing to stop."))
}

fn against_abandon(instance: &Instance) -> Option<Refusal> {
    match instance.phase() {
        Phase::Completed => Some(refusal(2, "AlreadyCompleted", "A completed instance cannot be abandoned.")),
        Phase::Abandoned => Some(refusal(0, "Abandoned", "It was abandoned before.")),
        // It cannot be undone, so a slip of the hand must not reach work that is going well.
        Phase::Running => Some(refusal(4, "AlreadyRunning", "Abandoning is for good: `stop` this instance first.")),
        _ => None,
    }
}
