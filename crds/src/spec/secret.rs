//! Keys and passwords, which a manifest names and never holds.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::BatchJobSpec;

/// Where a runner pod has the Secrets' keys, as `NAME/KEY`.
pub const SECRETS_FOLDER: &str = "/.tranche-secrets";

/// A key or a password.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretValue {
    /// The Secret that holds it.
    pub secret_key_ref: SecretKeyRef,
}

/// One key of a Secret in the job's namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's name.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The key in it.
    #[schemars(length(min = 1, max = 253))]
    pub key: String,
}

impl SecretKeyRef {
    /// Its file in a folder of Secrets, or `None` if Kubernetes would allow no such name or key.
    pub fn file(&self) -> Option<String> {
        let is_valid = |part: &str| {
            let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
            part.bytes().all(is_allowed) && part != "." && !part.starts_with("..")
        };
        (is_valid(&self.name) && is_valid(&self.key)).then(|| format!("{}/{}", self.name, self.key))
    }
}

impl BatchJobSpec {
    /// The keys and passwords that its runner reads from files.
    pub fn secret_files(&self) -> BTreeSet<&SecretKeyRef> {
        let readers = self.all_steps().filter_map(|step| step.reader.as_ref()?.file.as_ref()?.decrypt.as_ref());
        let writers = self.all_steps().flat_map(|step| step.all_writers());
        let writers = writers.filter_map(|writer| writer.file.as_ref()?.encrypt.as_ref());
        let of_readers = readers.flat_map(|it| [it.key.as_ref(), it.passphrase.as_ref(), it.signed_by.as_ref()]);
        let of_writers = writers.flat_map(|it| [Some(&it.to), it.sign_with.as_ref(), it.passphrase.as_ref()]);
        let of_servers = self.sftp_servers().flat_map(|(_, server)| server.secrets());
        of_readers.chain(of_writers).chain(of_servers).flatten().map(|value| &value.secret_key_ref).collect()
    }
}
