//! The manifest and the values that a command is given for it, and `tranche validate`.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use tranche_crds::{BatchJob, BatchJobSpec, Inbox, Job, MAX_MANIFEST_BYTES, read_manifest};
use tranche_repository::Endpoint;

use super::{Error, Result, assignment};
use crate::secrets::Secrets;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Arguments {
    /// The BatchJob's manifest. Relative paths in it are taken from its folder.
    #[arg(value_name = "JOB.yaml")]
    manifest: PathBuf,
    /// Gives a parameter a value.
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,
}

#[derive(clap::Args)]
pub(super) struct Connections {
    /// Binds one of the job's connections to a PostgreSQL URL.
    // It is parsed later, since clap would repeat a bad value with its password.
    #[arg(long = "connection", value_name = "NAME=URL")]
    connections: Vec<String>,
    /// A folder in which the file NAME/KEY has the value of each `secretKeyRef`.
    #[arg(long, value_name = "DIR")]
    secrets: Option<PathBuf>,
}

/// A manifest that has been read.
pub(super) struct Manifest {
    pub resource: BatchJob,
    pub folder: PathBuf,
}

impl Manifest {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let unreadable = |error| Error::Usage(format!("cannot read {}: {error}", path.display()));
        let mut text = String::new();
        let file = File::open(path).map_err(unreadable)?;
        file.take(MAX_MANIFEST_BYTES as u64 + 1).read_to_string(&mut text).map_err(unreadable)?;
        let resource = read_manifest(&text).map_err(|fault| fault.at(path.display()))?;
        let folder = std::path::absolute(path).and_then(|path| path.with_file_name("").canonicalize());
        Ok(Self { resource, folder: folder.map_err(unreadable)? })
    }

    pub(super) fn name(&self) -> &str {
        self.resource.metadata.name.as_deref().unwrap_or_default()
    }
}

impl Arguments {
    pub(super) fn load(&self) -> Result<(Manifest, Job)> {
        self.load_as(Job::new)
    }

    /// As [`Self::load`], and says whether the job has an inbox and no one file is named. That file is then a placeholder.
    pub(super) fn load_for_run(&self) -> Result<(Manifest, Job, bool)> {
        let is_named = |inbox: &Inbox| self.parameters.iter().any(|(name, _)| *name == inbox.parameter);
        let is_of_inbox = |spec: &BatchJobSpec| spec.inbox.as_ref().is_some_and(|inbox| !is_named(inbox));
        let (manifest, job) = self.load_as(|spec, values| match is_of_inbox(&spec) {
            true => Job::with_placeholders(spec, values),
            false => Job::new(spec, values),
        })?;
        let is_of_inbox = is_of_inbox(&job.spec);
        Ok((manifest, job, is_of_inbox))
    }

    fn load_as(
        &self,
        resolve: impl FnOnce(BatchJobSpec, &BTreeMap<String, String>) -> tranche_model::Result<Job>,
    ) -> Result<(Manifest, Job)> {
        let manifest = Manifest::read(&self.manifest)?;
        let job = resolve(manifest.resource.spec.clone(), &self.parameters.iter().cloned().collect());
        let job = job.and_then(|job| crate::Registry::installed().check(&job).map(|()| job));
        Ok((manifest, job.map_err(|fault| fault.at(self.manifest.display()))?))
    }
}

impl Connections {
    pub(super) fn secrets(&self) -> Secrets {
        Secrets(self.secrets.clone())
    }

    /// The endpoints that were given, each of which must be one of the job's connections. `--connection` overrules a
    /// Secret.
    pub(super) fn given(&self, job: &Job) -> Result<BTreeMap<Option<String>, Endpoint>> {
        let endpoint = |name: &str, url: &str| {
            let endpoint = url.parse().map_err(|error| Error::Usage(format!("connection {name}: {error}")))?;
            Ok((Some(name.to_owned()), endpoint))
        };
        let bind = |text: &String| {
            let declared = |(name, _): &(&str, &str)| job.spec.databases().any(|(known, _)| known == *name);
            let (name, url) = text.split_once('=').filter(declared).ok_or_else(|| {
                Error::Usage(
                    "--connection takes NAME=URL, with a database's name from the job's spec.connections".to_owned(),
                )
            })?;
            endpoint(name, url)
        };
        let mut endpoints = self.connections.iter().map(bind).collect::<Result<BTreeMap<_, _>>>()?;
        for (name, secret) in job.spec.databases().filter(|_| self.secrets.is_some()) {
            if !endpoints.contains_key(&Some(name.to_owned())) {
                endpoints.extend([endpoint(name, &self.secrets().line(secret)?)?]);
            }
        }
        Ok(endpoints)
    }

    /// As [`Self::given`], and every connection must be among them.
    pub(super) fn all(&self, job: &Job) -> Result<BTreeMap<Option<String>, Endpoint>> {
        let endpoints = self.given(job)?;
        let mut names = job.spec.databases().map(|(name, _)| name);
        match names.find(|&name| !endpoints.contains_key(&Some(name.to_owned()))) {
            Some(name) => Err(Error::Usage(format!(
                "connection `{name}` is not bound: pass --connection {name}=URL, or --secrets DIR"
            ))),
            None => Ok(endpoints),
        }
    }
}

#[derive(clap::Args)]
pub(super) struct ValidateArguments {
    /// The manifests, each with one BatchJob.
    #[arg(value_name = "FILE", required = true)]
    manifests: Vec<PathBuf>,
    /// Gives a parameter a value.
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,
}

/// Checks every manifest, also after one that is invalid.
pub(super) fn validate(ValidateArguments { manifests, parameters }: ValidateArguments) -> Result {
    let mut code = ExitCode::SUCCESS;
    for path in manifests {
        let arguments = Arguments { manifest: path, parameters: parameters.clone() };
        // A template is valid without the values that its instances will give it.
        match arguments.load_as(Job::with_placeholders) {
            Ok((manifest, job)) => {
                if let Err(fault) = job.check_definition_for_pod() {
                    let name = manifest.name();
                    writeln!(std::io::stderr(), "warning: only `tranche run` can run {name}. On a cluster, {fault}")?;
                }
                writeln!(std::io::stdout(), "{} is valid", manifest.name())?;
            }
            Err(error) => code = error.report(),
        }
    }
    Ok(code)
}
