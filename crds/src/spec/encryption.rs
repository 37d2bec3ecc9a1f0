//! PGP, to read and to write.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretValue;
use crate::rules::needs;

/// Opens PGP messages. No record of a file is read before the whole file has passed its checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decrypt {
    /// Your private key, or several.
    pub key: Option<SecretValue>,
    /// The passphrase of `key`, or without one that of the message.
    pub passphrase: Option<SecretValue>,
    /// The senders' public keys. Each file must be signed by one of them.
    pub signed_by: Option<SecretValue>,
}

/// Writes a PGP message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(transform = needs(&["passphrase"], "signWith"))]
pub struct Encrypt {
    /// The recipients' public keys.
    pub to: SecretValue,
    /// Your private key, to sign with.
    pub sign_with: Option<SecretValue>,
    /// The passphrase of `signWith`.
    pub passphrase: Option<SecretValue>,
    /// True writes ASCII armor, as a name that ends in `.asc` does by default.
    pub armor: Option<bool>,
}
