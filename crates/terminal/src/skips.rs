//! The `skips` command, wherever its pages come from.

use std::io::BufWriter;

use tranche_repository::{Execution, SkipPlace, StoredSkip};

use crate::{
    Error,
    skip_printer::{Format, Printer},
    table,
};

/// Which of an instance's bad records to print, and how.
#[derive(clap::Args)]
pub struct SkipListing {
    /// Shows only this step's.
    #[arg(long)]
    step: Option<String>,
    /// Shows only this file's.
    #[arg(long)]
    file: Option<String>,
    /// Shows only the bad records of the chunk that failed, which a restart reads again.
    #[arg(long)]
    failed_chunk: bool,
    /// How to print them. `raw` makes a file of the skipped records, to fix and load as another instance, or else of
    /// those of the chunk that failed.
    #[arg(short, long, default_value = "table")]
    output: Format,
}

impl SkipListing {
    /// Prints those of the instance whose latest execution this is. `page` gives a step's next few, after a place.
    pub async fn print<E: From<Error>>(
        &self,
        execution: &Execution,
        page: impl AsyncFn(&str, Option<SkipPlace>) -> Result<Vec<StoredSkip>, E>,
    ) -> Result<(), E> {
        if let Some(step) = self.step.as_ref().filter(|step| execution.step(step).is_none()) {
            return Err(Error::Usage(format!("no step `{step}` has run in this instance")).into());
        }
        if !execution.parameters.is_empty() {
            eprintln!(
                "Of {}, run {}:",
                table::printable(&table::parameters(&execution.parameters), false),
                execution.run
            );
        }
        let mut printer = Printer::new(self.output, BufWriter::new(std::io::stdout()));
        // Skipped records are to be loaded apart, and those of a failed chunk must not be, so no file has both.
        let is_raw = self.output == Format::Raw;
        let mut failed = 0;
        if !self.failed_chunk {
            self.for_each(execution, &page, |bad| {
                failed += usize::from(!bad.committed);
                if bad.committed || !is_raw { printer.print(bad) } else { Ok(()) }
            })
            .await?;
        }
        if self.failed_chunk || is_raw && failed > 0 && printer.is_empty() {
            self.for_each(execution, &page, |bad| if bad.committed { Ok(()) } else { printer.print(bad) }).await?;
            if is_raw && !printer.is_empty() {
                eprintln!(
                    "These records are of the chunk that failed. Fix them in the input and restart. \
                    Do not load them apart: the restart would load them again."
                );
            }
        } else if is_raw && failed > 0 {
            eprintln!(
                "The chunk that failed has {failed} more, which a restart reads again. --failed-chunk prints those."
            );
        }
        Ok(printer.finish()?)
    }

    /// Visits the bad records of the chosen steps and files.
    async fn for_each<E: From<Error>>(
        &self,
        execution: &Execution,
        page: &impl AsyncFn(&str, Option<SkipPlace>) -> Result<Vec<StoredSkip>, E>,
        mut visit: impl FnMut(&StoredSkip) -> Result<(), Error>,
    ) -> Result<(), E> {
        let steps = execution.steps.iter().map(|step| &step.status.name);
        for step in steps.filter(|&name| self.step.as_ref().is_none_or(|chosen| chosen == name)) {
            let mut skips = page(step, None).await?;
            while let Some(last) = skips.last().map(StoredSkip::place) {
                let mut chosen =
                    skips.iter().filter(|bad| self.file.as_ref().is_none_or(|file| *file == bad.skip.file));
                chosen.try_for_each(&mut visit)?;
                skips = page(step, Some(last)).await?;
            }
        }
        Ok(())
    }
}
