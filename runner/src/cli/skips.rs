//! `tranche skips`.

use std::{io::BufWriter, process::ExitCode};

use super::{Error, Result, assignment, history::never_ran, repository};
use crate::cli::skip_printer::{Format, Printer};

/// How far back to look for the instance that the options describe.
const SEARCHED_EXECUTIONS: u32 = 1_000;

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The job's name, or its manifest.
    job: String,
    #[command(flatten)]
    repository: repository::Arguments,
    /// Chooses the instance by a parameter. By default it is the one that ran last.
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,
    /// Chooses the instance by its `run`.
    #[arg(long)]
    run: Option<u32>,
    /// Shows only this step's.
    #[arg(long)]
    step: Option<String>,
    /// Shows only this file's.
    #[arg(long)]
    file: Option<String>,
    /// How to print them. `raw` makes a file of the skipped records, to mend and load as another instance.
    #[arg(short, long, default_value = "table")]
    output: Format,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let (opened, job) = arguments.repository.open_for(&arguments.job).await?;
    let is_filtered = arguments.run.is_some() || !arguments.parameters.is_empty();
    let history =
        opened.repository.history(&opened.namespace, &job, if is_filtered { SEARCHED_EXECUTIONS } else { 1 }).await?;
    let execution = history.into_iter().find(|execution| {
        arguments.run.is_none_or(|run| run == execution.run)
            && arguments.parameters.iter().all(|(name, value)| execution.parameters.get(name) == Some(value))
    });
    let execution = execution.ok_or_else(|| never_ran(&job, &opened.namespace))?;
    if let Some(step) = arguments.step.as_ref().filter(|step| execution.step(step).is_none()) {
        return Err(Error::Usage(format!("no step `{step}` has run in this instance")));
    }

    let mut printer = Printer::new(arguments.output, BufWriter::new(std::io::stdout()));
    let steps = execution.steps.iter().map(|step| &step.status.name);
    for step in steps.filter(|&name| arguments.step.as_ref().is_none_or(|chosen| chosen == name)) {
        let mut page = opened.repository.skips(execution.instance_id, step, None).await?;
        while !page.is_empty() {
            let mut chosen =
                page.iter().filter(|bad| arguments.file.as_ref().is_none_or(|file| *file == bad.skip.file));
            chosen.try_for_each(|bad| printer.print(bad))?;
            page = opened.repository.skips(execution.instance_id, step, page.last()).await?;
        }
    }
    printer.finish()?;
    Ok(ExitCode::SUCCESS)
}
