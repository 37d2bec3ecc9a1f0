//! Validation: `shape` is what the API server checks too, and the rest is what a schema cannot say.

mod cobol;
mod command;
mod document;
mod excel;
mod file_writer;
mod flow;
mod inbox;
mod notify;
mod partition;
mod pod;
mod pod_disk;
mod postgres;
mod processor;
mod reader;
mod records;
mod replace;
mod sftp;
mod shape;
mod start;
mod step;
mod writer;

use std::fmt::Display;

pub(crate) use shape::shape;
pub(crate) use tranche_model::suggest;
use tranche_model::{Expr, Fault, Result, Scope, Template};

use crate::Job;

pub(crate) fn job(job: &Job) -> Result<()> {
    crate::CronSchedule::of(job)?;
    sftp::check(job)?;
    inbox::check(job)?;
    notify::check(job)?;
    start::check(job)?;
    pod::check(job)?;
    flow::check(job)
}

pub(crate) fn declares_fields(job: &Job, reader: &crate::Reader) -> bool {
    reader::check(reader, &Location { job, path: String::new() }).is_ok_and(|scope| scope.fields().is_some())
}

/// A field of the manifest, for faults to name.
struct Location<'a> {
    job: &'a Job,
    path: String,
}

impl Location<'_> {
    fn field(&self, name: &str) -> Self {
        Self { job: self.job, path: format!("{}.{name}", self.path) }
    }

    fn index(&self, index: usize) -> Self {
        Self { job: self.job, path: format!("{}[{index}]", self.path) }
    }

    fn invalid(&self, message: impl Display) -> Fault {
        Fault::invalid_spec(message.to_string()).at(&self.path)
    }

    fn expression(&self, source: &str, scope: &Scope) -> Result<Expr> {
        Expr::compile(source, scope).map_err(|fault| fault.at(&self.path))
    }

    fn template(&self, source: &str, scope: &Scope) -> Result<Template> {
        Template::compile(source, scope).map_err(|fault| fault.at(&self.path))
    }

    /// Checks the `connection` of the part at this place.
    fn connection(&self, named: Option<&str>) -> Result<()> {
        let known = || self.job.spec.databases().map(|(name, _)| name);
        let problem = match named {
            Some(name) if self.job.spec.sftp_servers().any(|(server, _)| server == name) => {
                format!("`{name}` is an SFTP server, not a database")
            }
            Some(name) if !known().any(|known| known == name) => {
                format!("`{name}` is not in spec.connections{}", suggest(name, known()))
            }
            None if known().count() > 1 => "is needed, as the job has several connections".to_owned(),
            _ => return Ok(()),
        };
        Err(self.field("connection").invalid(problem))
    }

    /// Checks the `query` of the part at this place, and returns how many statements it has.
    fn statements(&self, query: &str) -> Result<usize> {
        crate::split_script(query)
            .map(|statements| statements.len())
            .map_err(|cause| self.field("query").invalid(cause))
    }
}
