//! Encrypts and signs a message.

use std::io::{Read, Write};

use pgp::{
    composed::{ArmorOptions, MessageBuilder},
    crypto::sym::SymmetricKeyAlgorithm,
    types::Password,
};
use tranche_crds::Encrypt;
use tranche_model::{Fault, Reason, Result};

use super::keys::{self, Key, Keyring, PrivateKey, Public};
use crate::{secrets::Secrets, storage::layers::BLOCK_BYTES};

/// The keys of a writer's `encrypt`.
pub(in crate::storage::layers) struct Encryption {
    recipients: Keyring,
    signer: Option<Keyring>,
    passphrase: Option<Password>,
    pub armor: Option<bool>,
}

impl Encryption {
    pub(in crate::storage::layers) fn new(spec: &Encrypt, secrets: &Secrets) -> Result<Self> {
        let signer = spec.sign_with.as_ref().map(|key| Keyring::load_private("encrypt.signWith", key, secrets));
        let encryption = Self {
            recipients: Keyring::load("encrypt.to", &spec.to, secrets)?,
            signer: signer.transpose()?,
            passphrase: keys::passphrase(spec.passphrase.as_ref(), secrets)?,
            armor: spec.armor,
        };
        // An empty message shows now whatever is wrong with a key.
        encryption.write(&mut std::io::empty(), &mut std::io::sink(), false)?;
        Ok(encryption)
    }

    fn signing_keys(&self) -> Result<Vec<&dyn PrivateKey>> {
        let Some(ring) = &self.signer else { return Ok(Vec::new()) };
        let owners = ring.owners.iter().filter(|keys| keys.iter().any(Key::is_private));
        let keys = owners.map(|keys| ring.choose(keys, "sign", |key| key.can_sign && key.is_private()));
        keys.map(|key| ring.unlock(key?, self.passphrase.as_ref())).collect()
    }

    /// It uses what every OpenPGP program reads: AES-256 with an integrity check, and no compression. The errors of the
    /// two streams are not passed on as they are, so the caller must keep them.
    pub(in crate::storage::layers) fn write(
        &self,
        content: &mut dyn Read,
        out: &mut dyn Write,
        is_armored: bool,
    ) -> Result<()> {
        let (mut random, signing_keys) = (rand::rng(), self.signing_keys()?);
        let mut message = MessageBuilder::from_reader("", content).seipd_v1(&mut random, SymmetricKeyAlgorithm::AES256);
        message.partial_chunk_size(BLOCK_BYTES as u32).map_err(failed)?;
        for keys in &self.recipients.owners {
            match &self.recipients.choose(keys, "encrypt", |key| key.can_encrypt)?.public {
                Public::Primary(key) => message.encrypt_to_key(&mut random, key),
                Public::Subkey(key) => message.encrypt_to_key(&mut random, key),
            }
            .map_err(failed)?;
        }
        for key in signing_keys {
            message.sign(key, Password::empty(), key.hash_alg());
        }
        match is_armored {
            true => message.to_armored_writer(&mut random, ArmorOptions::default(), out),
            false => message.to_writer(&mut random, out),
        }
        .map_err(failed)
    }
}

fn failed(error: pgp::errors::Error) -> Fault {
    Fault::new(Reason::KeyUnusable, "a key of `encrypt` is of a kind or a size that is not supported")
        .with_remedy("Use an RSA key of 2048 to 8192 bits, or a Curve25519 or NIST key")
        .with_detail(error.to_string())
}
