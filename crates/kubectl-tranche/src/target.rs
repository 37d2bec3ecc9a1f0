//! Finds the job or the JobInstance that a command names.

use kube::api::ListParams;
use tranche_crds::{BatchJob, Definition, JobInstance, names::JOB_LABEL};
use tranche_terminal::assignment;

use crate::{
    Cluster, Error, Result,
    cluster::check_name,
    follow::status_of,
    selection::{Instance, Selection, Selector},
};

#[derive(clap::Args)]
pub struct Target {
    /// A BatchJob or a JobInstance. `batchjob/` or `jobinstance/` in front says which.
    name: String,
    /// A parameter of the instance that is meant.
    #[arg(short, long = "parameter", value_name = "NAME=VALUE", value_parser = assignment)]
    parameters: Vec<(String, String)>,
    /// The `run` of the instance that is meant.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=1_000_000_000))]
    run: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Job,
    Instance,
}

impl Target {
    /// A BatchJob, with all of its instances.
    pub fn job(name: &str) -> Self {
        Self { name: format!("batchjob/{name}"), parameters: Vec::new(), run: None }
    }

    /// What the cluster has under this name. A job that is gone gives a selection with no spec and no instance.
    pub async fn find(&self, cluster: &Cluster) -> Result<Selection> {
        let (kind, name) = split(&self.name)?;
        let (jobs, instances) = (cluster.untyped::<BatchJob>(), cluster.api::<JobInstance>());
        let read_job = async |name: &str| jobs.get_opt(name).await.map_err(Error::api("read the job"));
        let mut job = if kind == Some(Kind::Instance) { None } else { read_job(name).await? };
        let mut named = None;
        if job.is_none() && kind != Some(Kind::Job) {
            named = instances.get_opt(name).await.map_err(Error::api("read the JobInstance"))?.map(Instance::from);
        }
        let selector =
            Selector { parameters: self.parameters.iter().cloned().collect(), run: self.run, instance: None };
        let name = match &named {
            Some(_) if selector.is_given() => {
                return Err(Error::Usage(format!("{name} is a JobInstance: -p and --run go with the name of a job")));
            }
            Some(instance) => {
                check_name(&instance.spec.job)?;
                job = read_job(&instance.spec.job).await?;
                instance.spec.job.clone()
            }
            None if kind == Some(Kind::Instance) => return Err(self.not_found(cluster)),
            None => name.to_owned(),
        };
        // A name too long for a label is no job's.
        let listed = match name.len() {
            ..=63 => {
                instances.list(&ListParams::default().labels(&format!("{JOB_LABEL}={name}"))).await.map(|it| it.items)
            }
            _ => Ok(Vec::new()),
        };
        let listed = listed.map_err(Error::api("list the job's instances"))?.into_iter().map(Instance::from);
        let spec = job
            .as_ref()
            .map(|job| Definition::read(job.data["spec"].clone()).map(|it| it.job.spec).map_err(|it| it.to_string()));
        let status = job.as_ref().map(status_of).transpose()?.unwrap_or_default();
        Ok(Selection::new(name, spec, status, listed.collect(), named, selector))
    }

    /// As [`Self::find`], where the job or an instance of it must be there.
    pub async fn require(&self, cluster: &Cluster) -> Result<Selection> {
        Some(self.find(cluster).await?).filter(Selection::exists).ok_or_else(|| self.not_found(cluster))
    }

    pub fn not_found(&self, cluster: &Cluster) -> Error {
        Error::NotFound(format!(
            "found no job or instance `{}` in namespace `{}`. `kubectl get tranche` lists them",
            self.name, cluster.namespace
        ))
    }
}

/// Takes the forms that `kubectl get -o name` prints, too.
fn split(text: &str) -> Result<(Option<Kind>, &str)> {
    let Some((kind, name)) = text.split_once('/') else { return check_name(text).map(|()| (None, text)) };
    let kind = match kind.to_lowercase().trim_end_matches(".tranche.dev") {
        "batchjob" | "batchjobs" => Kind::Job,
        "jobinstance" | "jobinstances" => Kind::Instance,
        _ => return Err(Error::Usage(format!("`{text}` is not NAME, batchjob/NAME or jobinstance/NAME"))),
    };
    check_name(name).map(|()| (Some(kind), name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_have_its_kind_in_front_and_nothing_that_would_change_a_url() {
        assert_eq!(split("a.b-1").unwrap(), (None, "a.b-1"));
        assert_eq!(split("BatchJob/a").unwrap(), (Some(Kind::Job), "a"));
        assert_eq!(split("jobinstance.tranche.dev/a").unwrap(), (Some(Kind::Instance), "a"));
        for text in ["", "..", "pod/a", "batchjob/", "batchjob/a/status", "a?watch=1", "a,b=c", "A"] {
            assert!(split(text).is_err(), "{text}");
        }
    }
}
