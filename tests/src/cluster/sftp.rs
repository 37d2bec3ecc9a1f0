//! OpenSSH's server, as pods reach it.

use serde_json::{Value, json};

use super::{Relay, Space};
use crate::SftpServer;

/// A server for the pods of one namespace.
pub struct RelayedSftp {
    /// The server.
    pub server: SftpServer,
    /// The way to it.
    pub relay: Relay,
}

impl RelayedSftp {
    /// Starts it, and gives the namespace its Secret.
    pub fn start(space: &Space) -> Self {
        let server = SftpServer::openssh();
        let folder = format!("--from-file={}/{}", server.secrets(), SftpServer::SECRET);
        space.kubectl(&["create", "secret", "generic", SftpServer::SECRET, &folder]).exits(0);
        Self { relay: Relay::start(space, "sftp", server.port), server }
    }

    /// An entry for `spec.connections`.
    pub fn connection(&self, name: &str) -> Value {
        let mut connection = self.server.connection_through(name, Relay::PORT);
        connection["sftp"]["host"] = json!(self.relay.address);
        connection
    }
}
