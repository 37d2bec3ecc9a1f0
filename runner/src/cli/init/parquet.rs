//! A Parquet file states its own types, so nothing is guessed.

use std::path::Path;

use tranche_crds::Field;
use tranche_model::FieldType;

use super::{guess::Guess, layout::Settings, survey::Survey};
use crate::{cli::Result, formats::parquet::sql_columns};

/// Replaces the guesses, which are in the order of the survey's columns.
pub(super) fn declare(guesses: &mut [Guess], survey: &Survey, settings: &Settings, file: &Path) -> Result<()> {
    let Some((_, content)) = settings.content(file)? else { return Ok(()) };
    for (name, sql_type) in sql_columns(content)? {
        let Some(index) = survey.columns.iter().position(|column| column.name == name) else { continue };
        let Field { name, column, required, .. } = guesses[index].field.clone();
        let field = Field { name, column, required, ..Field::default() };
        guesses[index] = match survey.columns[index].evidence.has_nanos {
            // The command ends soon, and all other types are constants.
            false => Guess { field, sql_type: sql_type.leak(), doubt: None },
            true => Guess {
                field: Field { kind: Some(FieldType::String), ..field },
                sql_type: "text",
                doubt: Some("has nanoseconds, which PostgreSQL's timestamps cannot hold".to_owned()),
            },
        };
    }
    Ok(())
}
