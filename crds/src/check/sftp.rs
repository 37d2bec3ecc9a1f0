//! Checks SFTP connections, and the paths that name one.

use tranche_model::{Result, Scope, Template};

use super::Location;
use crate::{Job, Sftp};

pub(super) fn check(job: &Job) -> Result<()> {
    let connections = Location { job, path: "spec.connections".to_owned() };
    for (index, connection) in job.spec.connections.iter().enumerate() {
        let (Some(sftp), at) = (&connection.sftp, connections.index(index).field("sftp")) else { continue };
        if sftp.private_key.is_none() && sftp.password.is_none() {
            return Err(at.invalid("needs `privateKey` or `password`"));
        }
        // An IPv6 address has several colons.
        if sftp.host.contains(['/', '@', ' ', '[']) || sftp.host.matches(':').count() == 1 {
            return Err(at
                .field("host")
                .invalid("takes only a name or an address")
                .with_remedy("Use `user` and `port`"));
        }
    }
    Ok(())
}

impl Location<'_> {
    /// Checks the path of a file. A connection that an expression names is checked when the step runs.
    pub(super) fn file_path(&self, source: &str, scope: &Scope) -> Result<Template> {
        let has_fixed_name = |rest: &str| !rest.split('/').next().unwrap_or_default().contains("$(");
        if source.strip_prefix(Sftp::SCHEME).is_some_and(has_fixed_name) {
            self.job.spec.sftp_server_of(source).map_err(|problem| self.invalid(problem))?;
        }
        self.template(source, scope)
    }
}
