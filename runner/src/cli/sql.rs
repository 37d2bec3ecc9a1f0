//! `tranche sql`.

use std::{io::Write, path::PathBuf, process::ExitCode};

use futures::TryStreamExt;
use sqlx::{AssertSqlSafe, Column, Either, Executor, Row, postgres::PgRow};
use tranche_repository::error_text;

use super::{
    Error, Result,
    manifest::Manifest,
    repository,
    table::{self, Format},
};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// One statement or several.
    query: String,
    #[command(flatten)]
    repository: repository::Arguments,
    /// Uses the private database and the namespace of this manifest.
    #[arg(short = 'f', long, value_name = "JOB.yaml")]
    manifest: Option<PathBuf>,
    /// How to print the rows. In JSON, each is an object of strings on a line of its own.
    #[arg(short, long, default_value = "table")]
    output: Format,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let manifest = arguments.manifest.as_deref().map(Manifest::read).transpose()?;
    let opened = arguments.repository.open(manifest.as_ref()).await?;
    let failed = |error: sqlx::Error| Error::Other(error_text(&error));
    let mut connection = opened.repository.default_target(&opened.namespace).await?.connect().await.map_err(failed)?;
    connection.execute("set client_min_messages = error").await.map_err(failed)?;

    let mut out = std::io::BufWriter::new(std::io::stdout());
    let mut rows: Vec<PgRow> = Vec::new();
    let mut results = connection.fetch_many(AssertSqlSafe(arguments.query));
    while let Some(result) = results.try_next().await.map_err(failed)? {
        match (result, arguments.output) {
            (Either::Right(row), Format::Json) => {
                writeln!(out, "{}", names(&row).zip(cells(&row)).collect::<serde_json::Value>())?;
            }
            (Either::Right(row), Format::Table) => rows.push(row),
            (Either::Left(_), Format::Json) => {}
            (Either::Left(done), Format::Table) => {
                let texts = rows.iter().map(|row| cells(row).map(|cell| cell.unwrap_or("NULL").to_owned()).collect());
                let count = done.rows_affected();
                match rows.first() {
                    Some(first) => writeln!(out, "{}", table::render(names(first), texts))?,
                    None => writeln!(out, "({count} row{})", if count == 1 { "" } else { "s" })?,
                }
                rows.clear();
            }
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn names(row: &PgRow) -> impl Iterator<Item = &str> {
    row.columns().iter().map(Column::name)
}

/// A statement without arguments gets every value as text.
fn cells(row: &PgRow) -> impl Iterator<Item = Option<&str>> {
    (0..row.len()).map(|column| row.try_get_unchecked(column).ok().flatten())
}
