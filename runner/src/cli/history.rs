//! `tranche history`.

use std::{collections::HashSet, io::Write, process::ExitCode};

use serde_json::json;
use tranche_crds::Phase;
use tranche_repository::Execution;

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
    let more = json!({
        "parameters": parameters, "run": run, "detail": detail,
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
        let took = execution.start_time.zip(execution.end_time).map(|(start, end)| end.duration_since(start));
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
    for failed in latest.filter(|execution| execution.phase == Phase::Failed).take(EXPLAINED_FAILURES) {
        let title = format!(
            "Attempt {} of run {} failed. {}",
            failed.attempt,
            failed.run,
            table::parameters(&failed.parameters)
        );
        let words = [Some(&title), failed.message.as_ref(), failed.detail.as_ref()].into_iter().flatten();
        text += "\n";
        words.for_each(|words| text += &format!("\n{}", table::printable(words.trim_end(), true)));
    }
    text
}
