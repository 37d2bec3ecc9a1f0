//! `tranche ui`.

use std::{path::PathBuf, process::ExitCode};

use tranche_ui::RepositorySource;

use super::{Result, manifest::Manifest, repository};

#[derive(clap::Args)]
#[command(mut_arg("namespace", |flag| flag.help("The one namespace to show. By default, all")))]
pub(super) struct Arguments {
    /// A manifest, to show the private repository beside it and not that of the current folder.
    #[arg(value_name = "JOB.yaml")]
    manifest: Option<PathBuf>,
    #[command(flatten)]
    repository: repository::Arguments,
    #[command(flatten)]
    page: tranche_ui::Options,
}

pub(super) async fn run(arguments: Arguments) -> Result {
    let manifest = arguments.manifest.as_deref().map(Manifest::read).transpose()?;
    // This counts as a user of a private server, which so stays up while `tranche run` comes and goes.
    let mut opened = arguments.repository.open(manifest.as_ref()).await?;
    let name = match &opened.private {
        Some(server) => std::path::absolute(server.folder())?.display().to_string(),
        None => format!("the repository at {:?}", opened.repository.endpoint()),
    };
    let source =
        RepositorySource { repository: opened.repository.clone(), namespace: arguments.repository.namespace, name };
    tokio::select! {
        error = opened.keep_running() => Err(error),
        ended = tranche_ui::serve(source, &arguments.page) => Ok(ended.map(|()| ExitCode::SUCCESS)?),
    }
}
