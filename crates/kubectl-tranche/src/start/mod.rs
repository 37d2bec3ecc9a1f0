//! `kubectl tranche start`, of one instance or of a range of days.

mod days;

use std::{collections::BTreeMap, io::Write, process::ExitCode};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use kube::{
    ResourceExt,
    api::{DeleteParams, PostParams},
};
use tranche_crds::{Job, JobInstance, JobInstanceSpec};
use tranche_repository::{HistoryEntry, HistoryQuery};
use tranche_terminal::table;

use crate::{
    Cluster, Error, Result,
    control::{OPERATOR_TIMEOUT, Waiting, perform},
    decide::{self, Action},
    follow::{Follower, Until},
    records::Records,
    selection::Selection,
    target::Target,
};

/// The operator answers so many requests for records at once.
const LOOKUPS_AT_ONCE: usize = 4;
const ENTRIES_FOR_EACH: u32 = 50;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Does the same work again from the beginning, as the next `run`.
    #[arg(long, conflicts_with = "run")]
    again: bool,
    /// With --to: starts an instance for each scheduled day or time from this one on, as its parameter has them.
    #[arg(long, value_name = "DAY", requires = "to")]
    from: Option<String>,
    /// The last day or time of the range.
    #[arg(long, value_name = "DAY", requires = "from")]
    to: Option<String>,
    /// Starts a scheduled time that is still to come. The schedule then does not run it.
    #[arg(long)]
    early: bool,
    /// Prints what would be done, and does nothing.
    #[arg(long, conflicts_with_all = ["watch", "output"])]
    dry_run: bool,
    #[command(flatten)]
    waiting: Waiting,
}

/// What the repository has of a launch: its latest entries, and for `--again` its highest run.
#[derive(Clone, Default)]
struct Known {
    last_run: u32,
    entries: Vec<HistoryEntry>,
}

pub async fn run(cluster: &Cluster, arguments: Arguments) -> Result<ExitCode> {
    let selection = arguments.target.require(cluster).await?;
    if selection.selector.instance.is_some() {
        let job = &selection.job;
        return Err(Error::Usage(format!("that is a JobInstance: `restart` it, or `start` its job, {job}")));
    }
    let range = arguments.from.as_deref().zip(arguments.to.as_deref());
    let jobs = match range {
        Some((from, to)) => days::jobs_between(&selection, from, to)?,
        None => vec![selection.launch()?],
    };
    if !arguments.early {
        days::refuse_times_to_come(&jobs, Timestamp::now())?;
    }
    let known = match look_up(cluster, &selection, &jobs, &arguments).await {
        Err(error) if arguments.again => {
            return Err(Error::Other(format!(
                "{error}\n--again finds the next run there; --run names one without it."
            )));
        }
        Err(error) if range.is_some() && jobs[0].spec.run() > 1 => {
            return Err(Error::Other(format!("{error}\nOnly the records say which days an earlier `run` has done.")));
        }
        // The operator runs no completed instance again, so this only spares a JobInstance.
        known => known.unwrap_or_else(|_| vec![Known::default(); jobs.len()]),
    };
    let decide = |(job, Known { last_run, entries }): (&Job, &Known)| {
        if let Some(refusal) = range.and_then(|_| days::refuse_other_defaults(job, entries)) {
            return Ok(Action::Leave(None, refusal));
        }
        match days::completed(&selection, job, entries, range.is_some()).filter(|_| !arguments.again) {
            Some(entry) => Ok(Action::Done(Box::new(entry.clone()))),
            None => decide::start(&selection, job, arguments.again.then_some(*last_run)),
        }
    };
    let mut actions = jobs.iter().zip(&known).map(decide).collect::<Result<Vec<_>>>()?;
    if arguments.dry_run {
        writeln!(std::io::stdout(), "{}", plan(&jobs, &actions))?;
        return Ok(ExitCode::SUCCESS);
    }
    if range.is_some() {
        eprintln!("{}\n", plan(&jobs, &actions));
        actions.retain(|action| !is_done(action));
    }
    perform(cluster, &selection, actions, &arguments.waiting).await
}

fn is_done(action: &Action<'_>) -> bool {
    match action {
        Action::Done(_) => true,
        Action::Leave(_, refusal) => refusal.code == 0,
        _ => false,
    }
}

/// What is done for each instance, as a table.
fn plan(jobs: &[Job], actions: &[Action<'_>]) -> String {
    let row = |(job, action): (&Job, &Action<'_>)| {
        let (run, what) = match action {
            Action::Create { spec, .. } => (Some(spec.run()), "start".to_owned()),
            Action::Edit(instance, _) => (Some(instance.run()), "restart".to_owned()),
            Action::Done(entry) => (Some(entry.run), "leave: Completed".to_owned()),
            Action::Leave(instance, refusal) => (instance.map(|it| it.run()), format!("leave: {}", refusal.reason)),
        };
        vec![table::parameters(&job.parameters.identifying()), run.map(|run| run.to_string()).unwrap_or_default(), what]
    };
    table::render(["PARAMETERS", "RUN", "ACTION"], jobs.iter().zip(actions).map(row))
}

/// What the repository has of each launch. The JobInstances cannot tell, as `historyLimit` removes them.
async fn look_up(cluster: &Cluster, selection: &Selection, jobs: &[Job], arguments: &Arguments) -> Result<Vec<Known>> {
    let name = &selection.job;
    let records = match Records::open(cluster).await? {
        Some(records) => records,
        None if arguments.again && !arguments.dry_run => restore_secret(cluster, name).await?,
        None => {
            return Err(Error::Other("the Secret tranche-repository, which opens the records, is missing".to_owned()));
        }
    };
    let entries = async |job: &Job| {
        let last_run = if arguments.again { records.last_run(name, &job.parameters.key()).await? } else { 0 };
        // A scheduled time may have run under other defaults.
        let parameters = match job.spec.schedule.as_ref().zip(job.scheduled_time()) {
            Some((schedule, value)) => BTreeMap::from([(schedule.parameter.clone(), value)]),
            None => job.parameters.identifying(),
        };
        let query = HistoryQuery { parameters, limit: Some(ENTRIES_FOR_EACH), ..HistoryQuery::default() };
        Ok::<_, Error>(Known { last_run, entries: records.job_history(name, &query).await?.entries })
    };
    stream::iter(jobs).map(entries).buffered(LOOKUPS_AT_ONCE).try_collect().await
}

/// The operator cannot see that the Secret is gone, and writes it for each JobInstance that it adopts. This one has a
/// parameter that no job can have, so it never runs.
async fn restore_secret(cluster: &Cluster, job: &str) -> Result<Records> {
    let parameters = BTreeMap::from([("tranche.dev/restore-secret".to_owned(), String::new())]);
    let spec = JobInstanceSpec { job: job.to_owned(), parameters, abandon: Some(true), ..JobInstanceSpec::default() };
    let (api, mut request) = (cluster.api::<JobInstance>(), JobInstance::new("", spec));
    (request.metadata.name, request.metadata.generate_name) = (None, Some(format!("{job}-")));
    let name =
        api.create(&PostParams::default(), &request).await.map_err(Error::api("create a JobInstance"))?.name_any();
    let answer = Follower::of::<JobInstance>(cluster, Some(OPERATOR_TIMEOUT)).follow(&name, Until::Observed).await;
    api.delete(&name, &DeleteParams::default()).await.map_err(Error::api("delete a JobInstance"))?;
    answer?;
    let missing =
        || Error::Other("the Secret tranche-repository is missing, and the operator has not restored it".to_owned());
    Records::open(cluster).await?.ok_or_else(missing)
}
