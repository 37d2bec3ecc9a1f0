//! What a command prints of an instance at its end, and its exit code.

use std::{io::Write, process::ExitCode, time::Duration};

use jiff::SignedDuration;
use tranche_crds::{Counters, JobStatus, Phase, Summary};
use tranche_repository::HistoryEntry;
use tranche_terminal::{exit_code, table};

use crate::{
    decide::Refusal,
    history::absence,
    selection::{Instance, Selection},
};

#[derive(clap::Args)]
pub struct Options {
    /// How long to wait, such as 30s or 2h. Then it exits 4, and the instance goes on.
    #[arg(long, value_parser = duration)]
    pub timeout: Option<Duration>,
    /// How to print the result. `json` and `yaml` give the status, and `name` the object.
    #[arg(short, long, default_value = "table")]
    output: Format,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let length = text.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
    length.map(SignedDuration::unsigned_abs).ok_or("expected a length of time, such as 30s or 2h")
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Yaml,
    Name,
}

pub struct Report {
    /// `batchjob` or `jobinstance`.
    pub kind: String,
    pub name: String,
    pub status: JobStatus,
    pub code: u8,
    /// Whether `--timeout` ran out.
    pub is_timed_out: bool,
    /// Whether to point to `restart`, since the status advises only editing the manifest.
    pub may_resume: bool,
}

impl Report {
    pub fn new(kind: &str, name: &str, mut status: JobStatus) -> Self {
        let (code, summary) = (exit_code(&status.summary), &status.summary);
        let may_resume =
            matches!(summary.phase, Phase::Failed | Phase::Stopped) && code != 2 && summary.reason != "NotRestartable";
        if kind == "jobinstance" {
            status.instance = Some(name.to_owned());
        }
        Self { kind: kind.to_owned(), name: name.to_owned(), status, code, is_timed_out: false, may_resume }
    }

    /// Of a completed instance whose JobInstance is gone.
    pub fn of_entry(job: &str, entry: &HistoryEntry) -> Self {
        let HistoryEntry { attempt, read, written, skipped, .. } = *entry;
        let counters =
            Counters { read, written, skipped, filtered: read.saturating_sub(written + skipped), retries: 0 };
        let summary = Summary { phase: Phase::Completed, attempt, counters, ..Summary::default() };
        let summary = summary.with_reason(Phase::Completed, format!("Nothing ran: {}.", absence(job, entry)));
        Self::new("batchjob", job, JobStatus { summary, ..JobStatus::default() })
    }

    pub fn refused(
        selection: &Selection,
        instance: Option<&Instance>,
        Refusal { reason, message, code }: Refusal,
    ) -> Self {
        let mut report = match instance {
            Some(instance) => Self::new("jobinstance", &instance.name, instance.status.clone()),
            None => {
                let summary = Summary { phase: Phase::Stopped, ..Summary::default() };
                Self::new("batchjob", &selection.job, JobStatus { summary, ..JobStatus::default() })
            }
        };
        report.status.summary = report.status.summary.with_reason(reason, message);
        Self { code, may_resume: false, ..report }
    }
}

impl Options {
    /// Returns the first exit code that is not 0.
    pub fn print(&self, reports: &[Report], with_steps: bool) -> ExitCode {
        for Report { kind, name, status, .. } in reports {
            let summary = &status.summary;
            let text = match self.output {
                Format::Table if with_steps && !summary.steps.is_empty() => {
                    format!("{kind}/{name}\n{}", table::of_summary(summary))
                }
                Format::Table => format!("{kind}/{name}: {}", table::outcome(summary)),
                Format::Json => serde_json::to_string_pretty(status).expect("a status serializes"),
                Format::Yaml => {
                    format!("---\n{}", serde_saphyr::to_string(status).expect("a status serializes").trim_end())
                }
                Format::Name => {
                    eprintln!("{}", table::outcome(summary));
                    format!("{kind}.tranche.dev/{name}")
                }
            };
            // The exit code must tell how the job ended, even if no one reads on.
            let _ = writeln!(std::io::stdout(), "{text}");
        }
        if matches!(self.output, Format::Table) && reports.iter().any(|report| report.may_resume) {
            eprintln!("`kubectl tranche restart` resumes it at its last commit.");
        }
        reports.iter().map(|report| report.code).find(|&code| code != 0).unwrap_or(0).into()
    }
}
