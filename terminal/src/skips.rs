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
    /// How to print them. `raw` makes a file of the skipped records, to mend and load as another instance.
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
            eprintln!("Of {}, run {}:", table::printable(&execution.parameter_words(), false), execution.run);
        }
        let mut printer = Printer::new(self.output, BufWriter::new(std::io::stdout()));
        let steps = execution.steps.iter().map(|step| &step.status.name);
        for step in steps.filter(|&name| self.step.as_ref().is_none_or(|chosen| chosen == name)) {
            let mut skips = page(step, None).await?;
            while let Some(last) = skips.last().map(StoredSkip::place) {
                let mut chosen =
                    skips.iter().filter(|bad| self.file.as_ref().is_none_or(|file| *file == bad.skip.file));
                chosen.try_for_each(|bad| printer.print(bad))?;
                skips = page(step, Some(last)).await?;
            }
        }
        Ok(printer.finish()?)
    }
}
