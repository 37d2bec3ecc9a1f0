//! The files that have arrived in a job's inbox, and what its watcher says of itself.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::json;
use tranche_crds::Phase;
use tranche_model::{Parameters, Reason};

use crate::{Execution, PAUSED, Repository, Result};

/// How often a watcher shows that it is alive.
pub const WATCHER_INTERVAL: Duration = Duration::from_secs(5);
/// How many arrivals one call returns.
const PAGE: usize = 500;

/// Selects an [`Arrival`] for each row `a` of `arrivals`.
const ARRIVALS: &str = "
    select row_to_json(record) from arrivals a left join lateral (
        select id from instances where (namespace, job, key, run) = (a.namespace, a.job, a.key, a.run) limit 1
    ) i on a.outcome is null, lateral (
        select a.*,
            (select json_build_object('attempt', attempt, 'phase', phase, 'lost', lost)
                from executions where instance_id = i.id order by attempt desc limit 1) as latest,
            array(select step from step_bindings where instance_id = i.id) as bound_steps,
            exists(select from executions where instance_id = i.id and attempt > a.changed_after
                and reason = 'DuplicateFile') as was_held
    ) record where (a.namespace, a.job) = ($1, $2)";

/// A file that was ready in an inbox.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Arrival {
    /// Later arrivals have higher ones.
    pub id: i64,
    /// It rises with each change.
    pub revision: u32,
    /// The file's path, as its instance gets it.
    pub path: String,
    /// The SHA-256 of its stored bytes.
    pub digest: String,
    /// Tells without reading the file that it still has that content. `None` once it has left.
    pub version: Option<String>,
    /// Its instance's identifying parameters.
    pub parameters: BTreeMap<String, String>,
    /// Their digest.
    pub key: String,
    /// Its instance's `run`.
    pub run: u32,
    /// Its instance's latest attempt when the file last changed.
    pub changed_after: u32,
    /// `None` while it is open: its instance is neither completed nor abandoned.
    pub outcome: Option<ArrivalOutcome>,
    /// Once it has an outcome: whether records of it are committed.
    pub has_records: bool,
    /// Where it is being moved to.
    pub target: Option<String>,
    /// While it is open: its instance's latest execution.
    pub latest: Option<LatestExecution>,
    /// While it is open: the steps that may have committed something.
    pub bound_steps: Vec<String>,
    /// While it is open: whether its present content has failed as a duplicate.
    pub was_held: bool,
}

/// What has become of an arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArrivalOutcome {
    /// Its instance has completed.
    Loaded,
    /// Its content had been loaded before, so it got no instance.
    Repeated,
    /// Its instance was abandoned.
    Abandoned,
}

/// As much of an execution as an inbox needs.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct LatestExecution {
    /// See [`Execution::attempt`].
    pub attempt: u32,
    /// See [`Execution::phase`].
    pub phase: Phase,
    /// See [`Execution::lost`].
    pub lost: bool,
}

impl Arrival {
    /// Whether the file has changed since this failure, which asks for a restart.
    pub fn has_changed_since(&self, latest: &Execution) -> bool {
        latest.phase == Phase::Failed && latest.attempt <= self.changed_after
    }

    /// Whether only a person who names this very instance may restart it after this execution. To restart a duplicate
    /// is to load it, and to restart a paused instance is to approve it.
    pub fn needs_person_after(&self, latest: &Execution) -> bool {
        let reason = latest.reason.as_deref().unwrap_or_default();
        (reason == PAUSED || reason == Reason::DuplicateFile.to_string()) && !self.has_changed_since(latest)
    }
}

/// What is known of a file's name and of its content.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct FileHistory {
    /// The path's latest arrival.
    pub last: Option<Arrival>,
    /// Arrivals with the same content: some that are open, and of the others one of each kind that a rule asks for.
    pub same_content: Vec<Arrival>,
    /// The instance of the path's parameters that has the highest `run`.
    pub last_instance: Option<LastInstance>,
    /// The path of another arrival that had this content until it was corrected, with rows of it committed.
    pub corrected: Option<String>,
    /// A higher `run` of the same parameters, which only a person can have started.
    pub later_run: Option<u32>,
}

/// The latest instance of some parameters.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct LastInstance {
    /// Its `run`.
    pub run: u32,
    /// Its phase.
    pub phase: Phase,
    /// False if it was started by hand, or before the job had an inbox.
    pub has_arrival: bool,
}

/// A file that is ready.
#[derive(Clone, Debug, Serialize)]
pub struct ReadyFile {
    /// The inbox's `path`, with the values of its expressions.
    pub source: String,
    /// See [`Arrival::path`].
    pub path: String,
    /// See [`Arrival::digest`].
    pub digest: String,
    /// See [`Arrival::version`].
    pub version: String,
    /// See [`Arrival::parameters`].
    pub parameters: BTreeMap<String, String>,
}

/// What a watcher says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WatcherReport {
    /// Whether it has listed the inbox since it started.
    pub has_looked: bool,
    /// What it cannot do, with a remedy.
    pub problem: Option<String>,
    /// How many files it has seen that are not ready yet.
    pub waiting: usize,
}

/// The latest report of a job's watcher.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct WatcherRecord {
    /// Who made it.
    pub watcher: String,
    /// How many seconds ago, by the repository's clock.
    pub age: i64,
    /// The report.
    pub report: WatcherReport,
}

/// The records of one job's inbox. A write returns false if another has come before it.
#[derive(Clone, Debug)]
pub struct Arrivals {
    repository: Repository,
    namespace: String,
    job: String,
}

impl Repository {
    /// The records of a job's inbox.
    pub fn arrivals(&self, namespace: &str, job: &str) -> Arrivals {
        Arrivals { repository: self.clone(), namespace: namespace.to_owned(), job: job.to_owned() }
    }
}

impl Arrivals {
    async fn fetch<T: DeserializeOwned>(&self, sql: &str, arguments: &[Option<&str>]) -> Result<Vec<T>> {
        self.repository.fetch(sql, &[&[Some(&*self.namespace), Some(&*self.job)], arguments].concat()).await
    }

    async fn write(&self, call: &str, arguments: &[Option<&str>]) -> Result<bool> {
        Ok(self.fetch::<bool>(&format!("select to_json({call})"), arguments).await? == [true])
    }

    /// The arrival that an instance is of.
    pub async fn of_instance(&self, key: &str, run: u32) -> Result<Option<Arrival>> {
        Ok(self.fetch(&format!("{ARRIVALS} and (a.key, a.run) = ($3, {run})"), &[Some(key)]).await?.pop())
    }

    /// A page of the open arrivals after this id, oldest first.
    pub async fn open(&self, after: i64) -> Result<Vec<Arrival>> {
        self.fetch(&format!("{ARRIVALS} and a.outcome is null and a.id > {after} order by a.id limit {PAGE}"), &[])
            .await
    }

    /// The open arrivals of these instances, given by key and run, and the oldest other one. Oldest first.
    pub async fn open_among(&self, instances: &[(&str, u32)]) -> Result<Vec<Arrival>> {
        let is_given = "(a.key, a.run) in (select it ->> 0, (it ->> 1)::integer from json_array_elements($3::json) it)";
        let open = format!("{ARRIVALS} and a.outcome is null");
        let sql = format!("({open} and {is_given}) union all ({open} and not {is_given} order by a.id limit 1)");
        let mut arrivals: Vec<Arrival> = self.fetch(&sql, &[Some(&json!(instances).to_string())]).await?;
        arrivals.sort_by_key(|arrival| arrival.id);
        Ok(arrivals)
    }

    /// A page of the arrivals after this id that are being moved, or that lie under `source` and have a folder to go to.
    pub async fn unmoved(&self, source: &str, has_done: bool, has_rejected: bool, after: i64) -> Result<Vec<Arrival>> {
        let sql = format!(
            "{ARRIVALS} and a.outcome is not null and (a.version is not null or a.target is not null) and a.id > {after}
                and (a.target is not null or a.source = $3
                    and case a.outcome when 'Abandoned' then {has_rejected} and not a.has_records else {has_done} end)
            order by a.id limit {PAGE}"
        );
        self.fetch(&sql, &[Some(source)]).await
    }

    /// The versions of the files that were last seen under `source`.
    pub async fn versions<T: DeserializeOwned>(&self, source: &str) -> Result<Vec<T>> {
        let present =
            "select version from arrivals where (namespace, job, source) = ($1, $2, $3) and version is not null";
        // Each half has an index of its own, in which the files that have left take no room.
        let sql =
            format!("select to_json(array({present} and outcome is null union all {present} and outcome is not null))");
        Ok(self.fetch(&sql, &[Some(source)]).await?.pop().unwrap_or_default())
    }

    /// What is known of a file that is ready.
    pub async fn history_of(&self, file: &ReadyFile) -> Result<FileHistory> {
        self.history(&file.path, &file.digest, &Parameters::key_of(&file.parameters), None).await
    }

    /// What is known of an arrival's name from before it, and of its content from all others.
    pub async fn history_before(&self, arrival: &Arrival) -> Result<FileHistory> {
        self.history(&arrival.path, &arrival.digest, &arrival.key, Some(arrival)).await
    }

    async fn history(&self, path: &str, digest: &str, key: &str, own: Option<&Arrival>) -> Result<FileHistory> {
        let (id, run) = own.map_or((i64::MAX, u32::MAX), |own| (own.id, own.run));
        let is_of_path = "(hashtext(path), path) = (hashtext($3), $3)";
        let same = format!("select id from arrivals where (namespace, job, digest) = ($1, $2, $4) and id <> {id}");
        let sql = format!(
            "select json_build_object(
                'last', ({ARRIVALS} and a.id = (
                    select max(id) from arrivals where (namespace, job) = ($1, $2) and {is_of_path} and id < {id})),
                'same_content', array({ARRIVALS} and a.id = any(array(
                    ({same} and outcome = 'Loaded' and {is_of_path} limit 1)
                    union all ({same} and outcome = 'Loaded' limit 1)
                    union all ({same} and outcome = 'Abandoned' and has_records limit 1)
                    union all ({same} and outcome is null order by id + 0 limit 50))) order by a.id),
                'corrected', (select min(path) from arrivals
                    where earlier_digests @> array[$4] and (namespace, job) = ($1, $2) and id <> {id}
                        and (outcome is null or has_records)),
                'later_run', (select max(run) from instances where (namespace, job, key) = ($1, $2, $5) and run > {run}),
                'last_instance', (
                    select json_build_object('run', run,
                        'phase', coalesce(outcome ->> 'phase', (
                            select phase from executions where instance_id = i.id order by attempt desc limit 1), 'Failed'),
                        'has_arrival', exists(
                            select from arrivals where (namespace, job, key, run) = ($1, $2, $5, i.run)))
                    from instances i where (namespace, job, key) = ($1, $2, $5) and run < {run} order by run desc limit 1))"
        );
        Ok(self.fetch(&sql, &[Some(path), Some(digest), Some(key)]).await?.pop().unwrap_or_default())
    }

    /// Records a file that gets the instance with this `run`, or none. `last` is its path's latest arrival.
    pub async fn add(&self, file: &ReadyFile, run: Option<u32>, last: Option<&Arrival>) -> Result<bool> {
        let mut row = json!(file);
        (row["key"], row["run"]) = (json!(Parameters::key_of(&file.parameters)), json!(run.unwrap_or(0)));
        let (id, revision) = last.map(|last| (last.id.to_string(), last.revision.to_string())).unzip();
        let call = "add_arrival($1, $2, $3::jsonb, $4::bigint, $5::integer)";
        self.write(call, &[Some(&row.to_string()), id.as_deref(), revision.as_deref()]).await
    }

    /// Records that an arrival's content lies there under another version.
    pub async fn refresh(&self, arrival: &mut Arrival, file: &ReadyFile) -> Result<bool> {
        self.update(arrival, json!({"source": file.source, "version": file.version})).await
    }

    /// Gives an open arrival the content that its file has now.
    pub async fn correct(&self, arrival: &mut Arrival, file: &ReadyFile) -> Result<bool> {
        let mut change = json!(file);
        change["changed_after"] = json!(arrival.latest.map_or(0, |latest| latest.attempt));
        self.update(arrival, change).await
    }

    /// Records where a file is about to be moved to.
    pub async fn begin_move(&self, arrival: &mut Arrival, target: &str) -> Result<bool> {
        self.update(arrival, json!({"target": target})).await
    }

    /// Records that an arrival's file has left.
    pub async fn end_move(&self, arrival: &mut Arrival) -> Result<bool> {
        self.update(arrival, json!({"version": null, "target": null})).await
    }

    async fn update(&self, arrival: &mut Arrival, change: serde_json::Value) -> Result<bool> {
        let arguments = [arrival.id.to_string(), arrival.revision.to_string(), change.to_string()];
        let call = "update_arrival($1, $2, $3::bigint, $4::integer, $5::jsonb)";
        let is_updated = self.write(call, &arguments.each_ref().map(|argument| Some(argument.as_str()))).await?;
        arrival.revision += u32::from(is_updated);
        Ok(is_updated)
    }

    /// Records that the files with these versions are no longer there.
    pub async fn forget(&self, versions: &[impl Serialize]) -> Result<()> {
        for versions in versions.chunks(10 * PAGE) {
            self.write("forget_arrivals($1, $2, $3::jsonb)", &[Some(&serde_json::to_string(versions)?)]).await?;
        }
        Ok(())
    }

    /// Shows that a watcher is alive, and how it fares.
    pub async fn report(&self, watcher: &str, report: &WatcherReport) -> Result<()> {
        self.write("report_inbox($1, $2, $3, $4::jsonb)", &[Some(watcher), Some(&json!(report).to_string())])
            .await
            .map(drop)
    }

    /// The latest report, if there has been one.
    pub async fn watcher(&self) -> Result<Option<WatcherRecord>> {
        let sql = "select json_build_object(
                'watcher', watcher, 'age', extract(epoch from now() - heartbeat)::bigint, 'report', report)
            from inboxes where (namespace, job) = ($1, $2) and watcher is not null";
        Ok(self.fetch(sql, &[]).await?.pop())
    }
}
