//! `kubectl tranche history`: the repository's entries, with what only the JobInstances know laid over them.

mod merge;
#[cfg(test)]
mod tests;
mod text;

use std::{collections::BTreeMap, io::Write, process::ExitCode};

use jiff::Timestamp;
use serde::Serialize;
use tranche_crds::{InstanceId, Job};
use tranche_repository::{ENTRIES_PER_PAGE, HistoryEntry, HistoryPage, HistoryQuery, Outcome, SkipCause};
use tranche_terminal::table::{Format, printable};

pub use self::text::absence;
use crate::{Cluster, Error, Result, records::Records, selection::Selection, target::Target};

/// How many entries get their cause and remedy printed under the table.
const EXPLAINED: usize = 10;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Lists only what needs a person: the failed, the stopped and the late.
    #[arg(long)]
    failed: bool,
    /// Lists only the instances that have skipped records, with the causes.
    #[arg(long)]
    skipped: bool,
    /// Lists only what has this text in a parameter, its reason or its message.
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    /// How many of the latest to list. An older JobInstance that is unfinished is listed too.
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// How to print them.
    #[arg(short, long, default_value = "table")]
    output: Format,
}

/// An entry as it is printed.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    #[serde(flatten)]
    entry: HistoryEntry,
    /// Its JobInstance, if it has one.
    instance: Option<String>,
    /// The step that is running, or the last that ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<String>,
    /// The value or the server's message behind a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    skip_causes: Vec<SkipCause>,
}

pub async fn run(cluster: &Cluster, arguments: Arguments) -> Result<ExitCode> {
    let selection = arguments.target.find(cluster).await?;
    let query = HistoryQuery {
        parameters: parameters(&selection)?,
        run: selection.selector.run.or(selection.named().map(|instance| instance.run())),
        text: arguments.search.clone(),
        needs_attention: arguments.failed,
        has_skips: arguments.skipped,
        ..HistoryQuery::default()
    };
    let read = async {
        let Some(records) = Records::open(cluster).await? else { return Ok(None) };
        let page = latest(&records, &selection.job, &query, arguments.limit).await?;
        Ok(Some((records, page)))
    };
    let (records, page, problem) = match read.await {
        Ok(Some((records, page))) => (Some(records), page, None),
        Ok(None) => (None, HistoryPage::default(), Some(Error::NotFound(NO_SECRET.to_owned()))),
        Err(error) => (None, HistoryPage::default(), Some(error)),
    };
    if !selection.exists() && page.total == 0 && query == HistoryQuery::default() {
        return Err(arguments.target.not_found(cluster));
    }
    let unlisted = page.total - page.entries.len() as u64;
    let mut lines = merge::lines(page.entries, &selection, &query, records.is_some(), Timestamp::now());
    let explained = text::to_explain(&lines, arguments.skipped);
    if let Some(records) = &records {
        for &index in explained.iter().take(EXPLAINED) {
            add_details(cluster, records, &selection.job, &mut lines[index], arguments.skipped).await?;
        }
    }
    let output = match arguments.output {
        Format::Json => serde_json::to_string_pretty(&lines).expect("entries serialize"),
        Format::Table => text::render(&selection, &cluster.namespace, &lines, &explained, &query),
    };
    writeln!(std::io::stdout(), "{output}")?;
    if unlisted > 0 {
        eprintln!("{unlisted} more are older. --limit lists more; -p and --search choose among them.");
    }
    let Some(problem) = problem else { return Ok(ExitCode::SUCCESS) };
    eprintln!("note: this lists only what the cluster still has: {}", printable(&problem.to_string(), true));
    Ok(if matches!(problem, Error::Forbidden { .. } | Error::NotFound(_)) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// The entries that the cluster can tell by itself, the latest first.
pub fn without_records(selection: &Selection, query: &HistoryQuery) -> Vec<HistoryEntry> {
    merge::lines(Vec::new(), selection, query, false, Timestamp::now())
        .into_iter()
        .rev()
        .map(|line| line.entry)
        .collect()
}

const NO_SECRET: &str =
    "the Secret tranche-repository is missing. The operator writes it with the next instance in this namespace";

/// The identifying values that were given, in the form that the records have them in.
fn parameters(selection: &Selection) -> Result<BTreeMap<String, String>> {
    let given = &selection.selector.parameters;
    if let Some(named) = selection.named() {
        return Ok(named.parameters().clone());
    }
    let Some(spec) = selection.valid_spec() else { return Ok(given.clone()) };
    let job = Job::with_placeholders(spec.clone(), given).map_err(|fault| Error::Usage(fault.to_string()))?;
    let identifying = job.parameters.identifying();
    let normalized = |name: &String| match identifying.get(name) {
        Some(value) => Ok((name.clone(), value.clone())),
        None => Err(Error::Usage(format!("`{name}` is not identifying, so it chooses no instance"))),
    };
    given.keys().map(normalized).collect()
}

/// As many pages as `limit` takes, as one.
async fn latest(records: &Records, job: &str, query: &HistoryQuery, limit: u32) -> Result<HistoryPage> {
    let mut all = HistoryPage::default();
    loop {
        let wanted = (limit - all.entries.len() as u32).min(ENTRIES_PER_PAGE);
        let page =
            records.job_history(job, &HistoryQuery { after: all.next, limit: Some(wanted), ..query.clone() }).await?;
        all.entries.extend(page.entries);
        (all.total, all.next) = (page.total.max(all.entries.len() as u64), page.next);
        if all.next.is_none() || all.entries.len() >= limit as usize {
            return Ok(all);
        }
    }
}

/// Adds what may quote a record, and so is in no status.
async fn add_details(cluster: &Cluster, records: &Records, job: &str, line: &mut Line, with_skips: bool) -> Result<()> {
    let HistoryEntry { instance_id, key, run, outcome, attempt, .. } = line.entry.clone();
    if outcome == Outcome::Failed && attempt > 0 {
        let instance = InstanceId { namespace: cluster.namespace.clone(), job: job.to_owned(), key, run };
        line.detail = records.executions(&instance, 1).await?.pop().and_then(|latest| latest.detail);
    }
    if let Some(instance) = instance_id.filter(|_| with_skips) {
        line.skip_causes = records.skip_causes(instance).await?;
    }
    Ok(())
}

/// The latest entry that the selector picks, for a command that has found no JobInstance.
pub async fn absent_entry(cluster: &Cluster, selection: &Selection) -> Option<HistoryEntry> {
    let (run, parameters) = (selection.selector.run, parameters(selection).ok()?);
    let query = HistoryQuery { parameters, run, limit: Some(1), ..HistoryQuery::default() };
    let records = Records::open(cluster).await.ok()??;
    records.job_history(&selection.job, &query).await.ok()?.entries.pop()
}

/// Says what the records know of an instance that has no JobInstance, in place of saying that there is none.
pub async fn or_absence<T>(cluster: &Cluster, selection: &Selection, found: Result<T>) -> Result<T> {
    match found {
        Err(error @ Error::NotFound(_)) if selection.spec.is_some() => Err(absent_entry(cluster, selection)
            .await
            .map_or(error, |it| Error::NotFound(absence(&selection.job, &it)))),
        found => found,
    }
}
