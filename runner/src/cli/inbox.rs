//! `tranche run` for a job with an inbox: it is the watcher, and also starts the instances as the operator would.

use std::{
    collections::{BTreeMap, HashMap},
    io::Write,
    time::Duration,
};

use futures::{StreamExt, future::ready, stream};
use serde::Serialize;
use tokio::{sync::watch, time::timeout};
use tranche_crds::{Counters, Explanation, InstanceId, Job, Phase, Summary};
use tranche_model::{Fault, Reason};
use tranche_repository::{Arrival, Arrivals};
use uuid::Uuid;

use super::{
    Error, Result,
    launch::{Asker, Launcher},
    table::{self, Format},
};
use crate::{
    contract::StepContext,
    inbox::{Inbox, Look},
};

/// How long a single run waits for the files that it finds to become ready.
const PATIENCE: Duration = tranche_crds::Inbox::DEFAULT_WAIT;

pub(super) struct InboxRun<'a> {
    launcher: &'a Launcher,
    job: &'a Job,
    /// Any instance of the job.
    id: &'a InstanceId,
    inbox: Inbox,
    arrivals: Arrivals,
    format: Format,
    stop: watch::Receiver<bool>,
    /// Of the open arrivals that have had one.
    turns: HashMap<i64, Turn>,
    /// The latest result of each arrival.
    results: BTreeMap<i64, FileResult>,
}

/// How this process has left an arrival.
#[derive(Clone, Copy)]
struct Turn {
    attempt: u32,
    changed_after: u32,
}

impl Turn {
    /// Whether the file has changed since, or another process has begun on it and may have died.
    fn is_over(&self, arrival: &Arrival) -> bool {
        let later = arrival.latest.filter(|latest| latest.attempt > self.attempt);
        arrival.changed_after != self.changed_after || later.is_some_and(|it| it.lost || it.phase.is_active())
    }
}

/// What a run has come to.
#[derive(Serialize)]
pub(super) struct Report {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<FileResult>>,
}

#[derive(Serialize)]
pub(super) struct FileResult {
    file: String,
    /// A repeated file has no instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<u32>,
    #[serde(flatten)]
    summary: Summary,
}

impl<'a> InboxRun<'a> {
    pub(super) fn new(
        launcher: &'a Launcher,
        job: &'a Job,
        id: &'a InstanceId,
        format: Format,
        stop: watch::Receiver<bool>,
    ) -> Result<Self> {
        let arrivals = launcher.repository.arrivals(&id.namespace, &id.job);
        let context = StepContext::new(job.clone(), Uuid::nil(), 0, launcher.environment.clone());
        let inbox = Inbox::new(context, arrivals.clone())?;
        Ok(Self { launcher, job, id, inbox, arrivals, format, stop, turns: HashMap::new(), results: BTreeMap::new() })
    }

    /// Moves the files whose instances have ended.
    pub(super) async fn move_files(&self) -> Result<()> {
        self.inbox.move_files().await?.into_iter().next().map_or(Ok(()), |problem| Err(problem.into()))
    }

    /// Does the files that are there now, as they become ready, and restarts each failed one once.
    pub(super) async fn once(mut self) -> Result<Report> {
        self.inbox.take_only_present_files(PATIENCE);
        let (mut repeated, mut has_warned) = (Vec::new(), false);
        let look = loop {
            let look = match self.look().await {
                Some(Ok(look)) => look,
                Some(Err(fault)) => break Look::of_outage(fault),
                None => break Look::default(),
            };
            repeated.extend(
                look.repeated.iter().map(|file| FileResult::repeated(file)).inspect(|it| self.print(it, false)),
            );
            if self.run_due(&look, false).await? > 0 || !look.repeated.is_empty() {
                continue;
            }
            let Some(pause) = look.next_ready else { break look };
            if pause > Duration::from_secs(2) && !std::mem::replace(&mut has_warned, true) {
                tracing::info!(
                    "waiting {}s to see that the new files no longer change (`unchangedFor`)",
                    pause.as_secs()
                );
            }
            self.pause(pause).await;
        };
        let files = std::mem::take(&mut self.results).into_values().chain(repeated).collect();
        Ok(self.report(files, &look))
    }

    /// Goes on until a signal. It outlasts an outage, and restarts a failed file only at its own start or after a change.
    pub(super) async fn watch(mut self) {
        let mut last_problem = None;
        while let Some(look) = self.look().await {
            // While the place is out of reach, each instance that started would only fail.
            let is_reachable = look.is_ok();
            let mut look = look.unwrap_or_else(Look::of_outage);
            look.repeated.iter().for_each(|file| self.print(&FileResult::repeated(file), true));
            let ended = if is_reachable { self.run_due(&look, true).await } else { Ok(0) };
            let problem = |error: &Error| look.problems.push(Fault::new(Reason::ConnectionFailed, error.to_string()));
            let has_run = ended.inspect_err(problem).is_ok_and(|count| count > 0);
            self.results.clear();
            let problem = look.problem();
            match (&problem, std::mem::replace(&mut last_problem, problem.clone())) {
                (Some(now), before) if Some(now) != before.as_ref() => {
                    tracing::warn!("{}", table::printable(now, false))
                }
                (None, Some(_)) => tracing::info!("the inbox works again"),
                _ => {}
            }
            self.pause(if has_run || !look.repeated.is_empty() {
                Duration::ZERO
            } else {
                self.inbox.pause_after(&look)
            })
            .await;
        }
    }

    /// `None` after a signal. The inbox's work may be cut short at any point.
    async fn look(&mut self) -> Option<tranche_model::Result<Look>> {
        tokio::select! {
            biased;
            () = stopped(self.stop.clone()) => None,
            look = self.inbox.move_and_look() => Some(look),
        }
    }

    async fn pause(&self, length: Duration) {
        let _ = timeout(length, stopped(self.stop.clone())).await;
    }

    /// Gives each open arrival its turn, oldest first, unless it has had one as it now is. Returns how many have ended.
    async fn run_due(&mut self, look: &Look, is_watching: bool) -> Result<usize> {
        let (mut turns, mut after, mut count) = (HashMap::new(), 0, 0);
        loop {
            let open = self.arrivals.open(after).await?;
            let Some(last) = open.last() else { break };
            after = last.id;
            turns.extend(open.iter().filter_map(|arrival| Some((arrival.id, *self.turns.get(&arrival.id)?))));
            let is_due = |arrival: &&Arrival| {
                self.turns.get(&arrival.id).is_none_or(|turn| turn.is_over(arrival)) && !look.expects(&arrival.path)
            };
            let due = stream::iter(open.iter().filter(is_due)).take_while(|_| ready(!*self.stop.borrow()));
            let runs = due.map(async |arrival| (arrival, self.run_one(arrival).await));
            let mut runs = runs.buffer_unordered(self.job.spec.concurrency() as usize).boxed_local();
            let mut results = Vec::new();
            while let Some((arrival, summary)) = runs.next().await {
                let result = FileResult { file: arrival.path.clone(), run: Some(arrival.run), summary: summary? };
                if !result.summary.phase.is_active() {
                    count += 1;
                    let attempt = result.summary.attempt.max(arrival.latest.map_or(0, |latest| latest.attempt));
                    turns.insert(arrival.id, Turn { attempt, changed_after: arrival.changed_after });
                    self.print(&result, is_watching);
                }
                results.push((arrival.id, result));
            }
            drop(runs);
            self.results.extend(results);
        }
        self.turns = turns;
        Ok(count)
    }

    async fn run_one(&self, arrival: &Arrival) -> Result<Summary> {
        let values = self.job.parameters.to_map().into_iter().chain(arrival.parameters.clone()).collect();
        let job = Job::unchecked(self.job.spec.clone(), &values).ok().filter(|job| job.parameters.key() == arrival.key);
        let Some(job) = job else {
            let cause = "The job's identifying parameters are not those that this file arrived under.";
            let failed = Summary { phase: Phase::Failed, ..Summary::default() };
            return Ok(failed.with_reason(Reason::InvalidSpec, Explanation::new(cause, "Put them back.")));
        };
        let job = Job { folder: self.job.folder.clone(), ..job };
        let instance = InstanceId { key: arrival.key.clone(), run: arrival.run, ..self.id.clone() };
        let launched = tokio::select! {
            launched = self.launcher.launch(instance, job, Asker::Inbox(arrival)) => launched?,
            () = stopped(self.stop.clone()) => Err(Summary::default()),
        };
        match launched {
            Ok(id) => self.launcher.run(id, stopped(self.stop.clone())).await,
            Err(summary) => Ok(summary),
        }
    }

    /// A watch has no end at which to print JSON, so it prints a line of it for each file.
    fn print(&self, result: &FileResult, is_watching: bool) {
        let Summary { phase, attempt, counters: Counters { read, written, skipped, .. }, message, .. } =
            &result.summary;
        let outcome = match phase {
            _ if *attempt == 0 => message.clone(),
            Phase::Completed => format!("Completed: {read} read, {written} written, {skipped} skipped"),
            _ => table::outcome(&result.summary),
        };
        let line = match self.format {
            Format::Table => format!("{}: {outcome}", table::printable(&result.file, false)),
            Format::Json if is_watching => serde_json::to_string(result).expect("a summary serializes"),
            Format::Json => return,
        };
        let _ = writeln!(std::io::stdout(), "{line}");
    }

    /// The run's phase is that of its worst file.
    fn report(&self, files: Vec<FileResult>, look: &Look) -> Report {
        let with = |phases: &'static [Phase]| files.iter().filter(move |file| phases.contains(&file.summary.phase));
        let (failed, stopped) = (&[Phase::Failed, Phase::Abandoned], &[Phase::Stopped]);
        let active = &[Phase::Pending, Phase::Running, Phase::Stopping];
        let counts = [
            (with(&[Phase::Completed]).filter(|file| file.run.is_some()).count(), "completed"),
            (files.iter().filter(|file| file.run.is_none()).count(), "loaded before"),
            (with(&[Phase::Failed]).count(), "failed"),
            (with(&[Phase::Abandoned]).count(), "rejected"),
            (with(stopped).count(), "stopped"),
            (with(active).count(), "not finished"),
            (look.waiting, "not ready"),
        ];
        let counts: Vec<_> =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{count} {how}")).collect();
        let mut message = match (counts.is_empty(), look.problems.is_empty()) {
            (true, true) => "No new file.".to_owned(),
            (true, false) => "No file was taken.".to_owned(),
            _ => format!("Files: {}.", counts.join(", ")),
        };
        message.extend(look.problem().map(|problem| format!(" The inbox has a problem: {problem}")));
        let (phase, reason) =
            match (look.problems.first(), with(failed).next(), with(stopped).chain(with(active)).next()) {
                (Some(problem), ..) => (Phase::Failed, problem.reason.to_string()),
                (_, Some(file), _) => (Phase::Failed, file.summary.reason.clone()),
                _ if *self.stop.borrow() => (Phase::Stopped, Phase::Stopped.to_string()),
                (.., Some(file)) => (file.summary.phase, file.summary.reason.clone()),
                _ => (Phase::Completed, Phase::Completed.to_string()),
            };
        let mut counters = Counters::default();
        files.iter().for_each(|file| counters += file.summary.counters);
        Report { summary: Summary { phase, reason, message, counters, ..Summary::default() }, files: Some(files) }
    }
}

impl FileResult {
    fn repeated(file: &str) -> Self {
        let (reason, message) = ("Repeated".to_owned(), "Nothing ran: its content has been loaded.".to_owned());
        let summary = Summary { phase: Phase::Completed, reason, message, ..Summary::default() };
        Self { file: file.to_owned(), run: None, summary }
    }
}

pub(super) async fn stopped(mut stop: watch::Receiver<bool>) {
    let _ = stop.wait_for(|is_stopped| *is_stopped).await;
}
