//! The servers that a job logs in to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BatchJobSpec, SecretKeyRef, SecretValue};
use crate::rules;

/// A PostgreSQL database or an SFTP server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rules::exactly_one(&["secretKeyRef", "sftp"]))]
pub struct Connection {
    /// The name by which steps refer to it, and by which `tranche run --connection NAME=URL` binds a database.
    #[schemars(length(max = 63), regex(pattern = rules::NAME))]
    pub name: String,
    /// The Secret that holds a database's URL. The kubelet reads it; the operator never does.
    pub secret_key_ref: Option<SecretKeyRef>,
    /// An SFTP server, whose files are at `sftp://NAME/PATH`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sftp: Option<Sftp>,
}

/// An SFTP server, and how to log in to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = rules::needs(&["passphrase"], "privateKey"))]
pub struct Sftp {
    /// Its name or address.
    #[schemars(length(min = 1, max = 253))]
    pub host: String,
    /// Default 22.
    #[schemars(range(min = 1, max = 65535))]
    pub port: Option<u16>,
    /// The account to log in to.
    #[schemars(length(min = 1, max = 256))]
    pub user: String,
    /// The server's public keys, as in `known_hosts`. Without the right one, the job fails and shows the key offered.
    #[schemars(length(max = 16384))]
    pub host_key: Option<String>,
    /// Your RSA, Ed25519 or ECDSA key.
    pub private_key: Option<SecretValue>,
    /// The passphrase of `privateKey`.
    pub passphrase: Option<SecretValue>,
    /// The account's password, in place of `privateKey`, or beside it if the server wants both.
    pub password: Option<SecretValue>,
    /// False if the server forbids renames. A file is then uploaded under its own name. Default true.
    pub rename: Option<bool>,
}

impl Connection {
    /// The variable through which a runner pod gets the URL of the database at `index` of [`BatchJobSpec::databases`].
    pub fn variable(index: usize) -> String {
        format!("TRANCHE_CONNECTION_{index}")
    }
}

impl Sftp {
    /// What starts the path of a file on such a server.
    pub const SCHEME: &str = "sftp://";

    /// The keys and passwords that it names.
    pub fn secrets(&self) -> [Option<&SecretValue>; 3] {
        [self.private_key.as_ref(), self.passphrase.as_ref(), self.password.as_ref()]
    }
}

impl BatchJobSpec {
    /// The name of each PostgreSQL connection, and the Secret with its URL.
    pub fn databases(&self) -> impl Iterator<Item = (&str, &SecretKeyRef)> {
        self.connections.iter().filter_map(|it| Some((it.name.as_str(), it.secret_key_ref.as_ref()?)))
    }

    /// The name and the settings of each SFTP connection.
    pub fn sftp_servers(&self) -> impl Iterator<Item = (&str, &Sftp)> {
        self.connections.iter().filter_map(|it| Some((it.name.as_str(), it.sftp.as_ref()?)))
    }

    /// Splits a URL that starts with [`Sftp::SCHEME`] into its connection's name, that server, and the path on it. An
    /// error is a message, which repeats nothing of a URL that may hold a password.
    pub fn sftp_server_of<'a>(&self, url: &'a str) -> Result<(&'a str, &Sftp, &'a str), String> {
        let rest = url.strip_prefix(Sftp::SCHEME).unwrap_or_default();
        let (name, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if path.is_empty() || name.is_empty() || name.contains([':', '@', '.']) {
            return Err("an SFTP path is sftp://CONNECTION/PATH, with a name from spec.connections".to_owned());
        }
        let server = self.sftp_servers().find(|(known, _)| *known == name).ok_or_else(|| {
            let hint = tranche_model::suggest(name, self.sftp_servers().map(|(known, _)| known));
            format!("`{name}` is not an `sftp` connection in spec.connections{hint}")
        })?;
        Ok((name, server.1, path))
    }
}
