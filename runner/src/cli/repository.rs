//! Which repository and namespace a command works on.

use std::path::{Path, PathBuf};

use tranche_repository::Repository;

use super::{Error, Result, manifest::Manifest, private_server::PrivateServer};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// The PostgreSQL URL of the repository. Without it, a private one is kept under .tranche/, beside the manifest or
    /// else in the current folder.
    #[arg(long, env = "TRANCHE_REPOSITORY", hide_env_values = true, value_name = "URL")]
    repository: Option<String>,
    /// The job's namespace. By default the manifest's, or else `default`.
    #[arg(short, long)]
    pub namespace: Option<String>,
}

/// An open repository. Dropping it stops a private server that no one else uses.
pub(super) struct Opened {
    pub repository: Repository,
    pub namespace: String,
    pub private: Option<PrivateServer>,
}

impl Opened {
    /// Keeps a private server up. It returns only if that fails.
    pub(super) async fn keep_running(&mut self) -> Error {
        match &mut self.private {
            Some(server) => server.keep_running().await,
            None => std::future::pending().await,
        }
    }
}

impl Arguments {
    /// Opens the repository, and makes it if it is new.
    pub(super) async fn open(&self, manifest: Option<&Manifest>) -> Result<Opened> {
        let (repository, private) = self.connect(manifest).await?;
        repository.migrate().await?;
        let named =
            self.namespace.clone().or(manifest.and_then(|manifest| manifest.resource.metadata.namespace.clone()));
        let namespace = match named {
            Some(namespace) => namespace,
            None => repository.own_namespace().await?.unwrap_or("default".to_owned()),
        };
        Ok(Opened { repository, namespace, private })
    }

    /// Opens the repository for a job that is given by its name or its manifest, and returns the name too.
    pub(super) async fn open_for(&self, job: &str) -> Result<(Opened, String)> {
        let is_path = job.contains('/') || [".yaml", ".yml", ".json"].iter().any(|ending| job.ends_with(ending));
        let manifest = is_path.then(|| Manifest::read(Path::new(job))).transpose()?;
        let folder = private_folder(manifest.as_ref());
        if self.url().is_none() && !folder.exists() {
            return Err(Error::Other(format!(
                "no job has run here: {} is missing. Give the job's manifest in place of its name, or --repository",
                folder.display()
            )));
        }
        let name = manifest.as_ref().map_or(job, Manifest::name).to_owned();
        Ok((self.open(manifest.as_ref()).await?, name))
    }

    /// Opens the repository if one is given or a private one exists. Nothing in it is made or migrated.
    pub(super) async fn open_existing(&self, manifest: &Manifest) -> Result<Option<Opened>> {
        if self.url().is_none() && !private_folder(Some(manifest)).exists() {
            return Ok(None);
        }
        let (repository, private) = self.connect(Some(manifest)).await?;
        let namespace = match self.namespace.clone().or(manifest.resource.metadata.namespace.clone()) {
            Some(namespace) => namespace,
            // One that no job has run in has no namespaces yet.
            None => repository.own_namespace().await.ok().flatten().unwrap_or("default".to_owned()),
        };
        Ok(Some(Opened { repository, namespace, private }))
    }

    async fn connect(&self, manifest: Option<&Manifest>) -> Result<(Repository, Option<PrivateServer>)> {
        if let Some(url) = self.url() {
            return Ok((Repository::new(url.parse()?), None));
        }
        let server = PrivateServer::start(&private_folder(manifest)).await?;
        Ok((Repository::new(server.endpoint().clone()), Some(server)))
    }

    fn url(&self) -> Option<&str> {
        self.repository.as_deref().filter(|url| !url.is_empty())
    }
}

fn private_folder(manifest: Option<&Manifest>) -> PathBuf {
    manifest.map_or(Path::new(""), |manifest| &manifest.folder).join(".tranche")
}
