//! `tranche history`.

use std::{collections::HashSet, io::Write, process::ExitCode};

use serde_json::json;
use tranche_crds::Phase;
use tranche_repository::{Ending, Execution};

use super::{
    Error, Result, repository,
    table::{self, Format},
};

/// How many of the instances that are still failed get their failure printed whole.
const EXPLAINED_FAILURES: usize = 5;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The job's name, or its manifest.
    job: String,
    #[command(flatten)]
    repository: repository::Arguments,
    /// How many of the latest executions to list.
    #[arg(long, default_value_t = 50)]
    limit: u32,
    /// How to print them.
    #[arg(short, long, default_value = "table")]
    output: Format,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (opened, job) = arguments.repository.open_for(&arguments.job).await?;
    let mut executions = opened.repository.history(&opened.namespace, &job, arguments.limit).await?;
    if executions.is_empty() {
        return Err(never_ran(&job, &opened.namespace));
    }
    executions.reverse();
    let text = match arguments.output {
        Format::Json => format!("{:#}", executions.iter().map(as_json).collect::<serde_json::Value>()),
        Format::Table => as_table(&executions),
    };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(ExitCode::SUCCESS)
}

pub(super) fn never_ran(job: &str, namespace: &str) -> Error {
    Error::Other(format!(
        "found no such execution of job `{job}` in namespace `{namespace}`: it never ran, or has been pruned"
    ))
}

fn as_json(execution: &Execution) -> serde_json::Value {
    let mut entry = json!(execution.summary());
    let Execution { parameters, run, detail, create_time, start_time, end_time, .. } = execution;
    let other_failures = execution
        .other_failures()
        .into_iter()
        .map(|Ending { reason, message, detail, .. }| json!({"reason": reason, "message": message, "detail": detail}));
    let more = json!({
        "parameters": parameters, "run": run, "detail": detail, "otherFailures": other_failures.collect::<Vec<_>>(),
        "createTime": create_time, "startTime": start_time, "endTime": end_time,
    });
    for (key, value) in more.as_object().into_iter().flatten() {
        entry[key] = value.clone();
    }
    entry
}

fn as_table(executions: &[Execution]) -> String {
    let rows = executions.iter().map(|execution| {
        let summary = execution.summary();
        let took = execution.work_time();
        vec![
            execution.create_time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            table::parameters(&execution.parameters),
            execution.run.to_string(),
            execution.attempt.to_string(),
            summary.phase.to_string(),
            summary.counters.read.to_string(),
            summary.counters.written.to_string(),
            summary.counters.filtered.to_string(),
            summary.counters.skipped.to_string(),
            took.map_or(String::new(), |took| format!("{:.1}s", took.as_secs_f64())),
            if summary.phase == Phase::Failed { summary.reason } else { String::new() },
        ]
    });
    let header = [
        "STARTED",
        "PARAMETERS",
        "RUN",
        "ATTEMPT",
        "STATUS",
        "READ",
        "WRITTEN",
        "FILTERED",
        "SKIPPED",
        "TOOK",
        "REASON",
    ];
    let mut text = table::render(header, rows);
    let mut instances = HashSet::new();
    let latest = executions.iter().rev().filter(|execution| instances.insert(execution.instance_id));
    for paragraph in latest.filter_map(failures).take(EXPLAINED_FAILURES) {
        text += "\n";
        paragraph.iter().for_each(|words| text += &format!("\n{}", table::printable(words.trim_end(), true)));
    }
    text
}

/// A title, and then each failure's message and the server's words. `None` if nothing in the execution has failed.
fn failures(execution: &Execution) -> Option<Vec<String>> {
    let Execution { attempt, run, parameters, message, detail, .. } = execution;
    let (has_failed, others) = (execution.phase == Phase::Failed, execution.other_failures());
    if !has_failed && others.is_empty() {
        return None;
    }
    let outcome = if has_failed { "failed" } else { "has a failed step" };
    let title = format!("Attempt {attempt} of run {run} {outcome}. {}", table::parameters(parameters));
    let own = [message.clone(), detail.clone()].into_iter().filter(|_| has_failed);
    let others = others.into_iter().flat_map(|other| [Some(other.message), other.detail]);
    Some([Some(title)].into_iter().chain(own).chain(others).flatten().collect())
}
