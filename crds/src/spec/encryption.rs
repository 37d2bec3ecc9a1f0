//! PGP, to read and to write.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretValue;

/// Opens PGP messages. No record of a file is read before the whole file has passed its checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Decrypt {
    /// Your private key.
    pub key: Option<SecretValue>,
    /// The passphrase of `key`, or without one that of the message.
    pub passphrase: Option<SecretValue>,
    /// The sender's public key, by which each file must be signed.
    pub signed_by: Option<SecretValue>,
}

/// Writes a PGP message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Encrypt {
    /// The recipients' public keys.
    pub to: Option<SecretValue>,
    /// Your private key, to sign with.
    pub sign_with: Option<SecretValue>,
    /// The passphrase of `signWith`.
    pub passphrase: Option<SecretValue>,
    /// True writes ASCII armor.
    pub armor: Option<bool>,
}
