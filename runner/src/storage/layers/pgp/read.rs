//! Decrypts a message, and checks its integrity and its signature.

use std::{
    fmt,
    io::{self, BufRead, BufReader, Read},
    sync::OnceLock,
};

use pgp::{
    armor::Dearmor,
    composed::{DecryptionOptions, Edata, Esk, Message, PlainSessionKey, TheRing, decrypt_session_key_with_password},
    crypto::hash::HashAlgorithm,
    packet::{PublicKeyEncryptedSessionKey, Signature, SymKeyEncryptedSessionKey},
    types::{EskType, Password, PkeskVersion, Seipdv1ReadMode, StringToKey},
};
use tranche_crds::Decrypt;
use tranche_model::{Fault, Reason, Result};

use super::keys::{self, Key, Keyring, Public};
use crate::{
    secrets::Secrets,
    storage::{
        Stream,
        layers::{
            BLOCK_BYTES, Explained, Kind,
            allowance::HeaderAllowance,
            damaged, for_each_block,
            scratch::{Part, Scratch},
        },
    },
};

/// Argon2 takes the memory that a message asks for: 2 to this power, in KiB.
const MAX_ARGON2_MEMORY: u8 = 15;

/// A reader's `decrypt`.
pub(in crate::storage::layers) struct Decryption {
    spec: Decrypt,
    secrets: Secrets,
    keys: OnceLock<Result<Keys>>,
}

struct Keys {
    own: Option<Keyring>,
    passphrase: Option<Password>,
    senders: Option<Keyring>,
}

/// What the messages around some bytes have proved of them.
#[derive(Clone, Copy, Default)]
pub(in crate::storage::layers) struct Protection {
    is_encrypted: bool,
    is_signed: bool,
}

impl Decryption {
    pub(in crate::storage::layers) fn new(spec: &Decrypt, secrets: &Secrets) -> Self {
        Self { spec: spec.clone(), secrets: secrets.clone(), keys: OnceLock::new() }
    }

    fn keys(&self) -> Result<&Keys> {
        let Self { spec: Decrypt { key, passphrase, signed_by }, secrets, keys } = self;
        let load = || {
            Ok(Keys {
                own: key.as_ref().map(|key| Keyring::load_private("decrypt.key", key, secrets)).transpose()?,
                passphrase: keys::passphrase(passphrase.as_ref(), secrets)?,
                senders: signed_by.as_ref().map(|key| Keyring::load("decrypt.signedBy", key, secrets)).transpose()?,
            })
        };
        keys.get_or_init(load).as_ref().map_err(Fault::clone)
    }

    /// Fails unless bytes with this protection may be read.
    pub(in crate::storage::layers) fn check(&self, protection: Protection) -> Result<()> {
        if !protection.is_encrypted {
            return Err(faulty(
                "is not encrypted with PGP, and the reader has `decrypt`",
                "Have it sent encrypted, or leave it out by `path` or `entries`",
            ));
        }
        if self.spec.signed_by.is_some() && !protection.is_signed {
            return Err(faulty("is not signed, and the reader has `signedBy`", "Have the sender sign it"));
        }
        Ok(())
    }

    /// Adds a message's content to the scratch file, and returns it once it has passed all checks.
    pub(in crate::storage::layers) fn open(
        &self,
        stream: Stream,
        is_armored: bool,
        protection: &mut Protection,
        scratch: &Scratch,
    ) -> Result<Part> {
        let keys = self.keys()?;
        let mut input = Input::new(stream);
        let content = match is_armored {
            true => keys.open_armored(&mut input, protection, scratch),
            false => keys.open(&mut input, protection, scratch),
        };
        input.fault.map_or(content, Err)
    }
}

impl Keys {
    fn open_armored(&self, input: &mut Input<Stream>, protection: &mut Protection, scratch: &Scratch) -> Result<Part> {
        let mut armor = BufReader::with_capacity(BLOCK_BYTES, input);
        // It may follow a byte order mark or blanks, which the library does not expect.
        armor.skip_until(b'-').map_err(damaged_message)?;
        let mut dearmored = Input::new(Dearmor::new(b"-".chain(armor)));
        let content = self.open(&mut dearmored, protection, scratch)?;
        for_each_block(&mut dearmored, |_| Ok(()))?;
        for_each_block(&mut dearmored.stream.into_parts().3, |rest| {
            match rest.iter().all(|byte| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1a)) {
                true => Ok(()),
                false => Err(faulty("goes on after the end of its PGP message", "Have one message sent in each file")),
            }
        })?;
        Ok(content)
    }

    fn open(&self, input: &mut (impl Read + Send), protection: &mut Protection, scratch: &Scratch) -> Result<Part> {
        let allowance = HeaderAllowance::default();
        let input = BufReader::with_capacity(BLOCK_BYTES, Input::new(allowance.limit(input)));
        let mut message = Message::from_bytes(input).map_err(|_| malformed())?;
        allowance.lift();
        let mut is_by_passphrase = false;
        if let Message::Encrypted { esk, edata, .. } = &message {
            if matches!(edata, Edata::SymEncryptedData { .. }) {
                return Err(faulty(
                    "is encrypted without integrity protection (MDC), so a change to it would not show",
                    "Have the sender turn that on",
                ));
            }
            // No text is released by streaming, since the scratch file is not read before the end has been checked.
            let decrypt_options =
                DecryptionOptions::new().enable_gnupg_aead().set_seipdv1_read_mode(Seipdv1ReadMode::Streaming);
            let ring = TheRing { session_keys: vec![self.session_key(esk)?], decrypt_options, ..TheRing::default() };
            is_by_passphrase = self.own.is_none();
            let failed = |_| if is_by_passphrase { wrong_passphrase() } else { malformed() };
            message = message.decrypt_the_ring(ring, true).map_err(failed)?.0;
            protection.is_encrypted = true;
        }
        // A wrong passphrase gives noise, which may happen to start as a packet does.
        let failed = || if is_by_passphrase { wrong_passphrase() } else { malformed() };
        let mut message = decompress(message, failed)?;
        let content = scratch.append(&mut Explained(&mut message, |_| failed()))?;
        if let (Some(senders), true) = (&self.senders, message.is_signed()) {
            verify(&message, senders)?;
            protection.is_signed = true;
        }
        Ok(content)
    }

    fn session_key(&self, packets: &[Esk]) -> Result<PlainSessionKey> {
        let (mut for_keys, mut for_passphrases) = (Vec::new(), Vec::new());
        for packet in packets {
            match packet {
                Esk::PublicKeyEncryptedSessionKey(packet) => for_keys.push(packet),
                Esk::SymKeyEncryptedSessionKey(packet) => for_passphrases.push(packet),
            }
        }
        let recipients = || keys::list(for_keys.iter().map(|packet| recipient(packet)));
        match (&self.own, &self.passphrase, for_passphrases.first()) {
            _ if packets.is_empty() => Err(malformed()),
            (None, Some(passphrase), Some(packet)) => by_passphrase(packet, passphrase),
            (None, ..) => Err(refused(
                format!("is encrypted to the key {}, and not with a passphrase", recipients()),
                "Set `decrypt.key`",
            )),
            (Some(_), ..) if for_keys.is_empty() => Err(refused(
                "is encrypted with a passphrase, and not to a key",
                "Have it encrypted to your key, or set only `passphrase` in `decrypt`",
            )),
            (Some(own), ..) => self.by_key(own, &for_keys)?.ok_or_else(|| {
                let own = own.ids(|key| key.can_encrypt && key.is_private());
                refused(
                    format!("is encrypted to the key {}, and `decrypt.key` holds {own}", recipients()),
                    "Add that private key to the Secret, or have the file encrypted to yours",
                )
            }),
        }
    }

    /// `None` if the message is for other keys.
    fn by_key(&self, own: &Keyring, packets: &[&PublicKeyEncryptedSessionKey]) -> Result<Option<PlainSessionKey>> {
        let mut first_fault = None;
        for packet in packets {
            let is_hidden = recipient_id(packet).is_none();
            for key in own.keys().filter(|key| key.is_private() && is_for(packet, key)) {
                if is_hidden && !(key.can_encrypt && packet.algorithm().ok() == Some(key.details().algorithm())) {
                    continue;
                }
                let form = if packet.version() == PkeskVersion::V6 { EskType::V6 } else { EskType::V3_4 };
                let opened = own
                    .check_fit(key)
                    .and_then(|()| own.unlock(key, self.passphrase.as_ref()))
                    .map(|key| packet.values().and_then(|values| key.decrypt(&Password::empty(), values, form)?).ok());
                match opened {
                    Ok(Some(session_key)) => return Ok(Some(session_key)),
                    Ok(None) if is_hidden => {}
                    other => drop(first_fault.get_or_insert(other.err().unwrap_or_else(malformed))),
                }
            }
        }
        first_fault.map_or(Ok(None), Err)
    }
}

fn is_for(packet: &PublicKeyEncryptedSessionKey, key: &Key) -> bool {
    match &key.public {
        Public::Primary(key) => packet.match_identity(key),
        Public::Subkey(key) => packet.match_identity(key),
    }
}

fn recipient_id(packet: &PublicKeyEncryptedSessionKey) -> Option<String> {
    let id = packet.id().ok().filter(|id| !id.is_wildcard()).map(hex::encode_upper);
    id.or_else(|| packet.fingerprint().ok().flatten().map(hex::encode_upper))
}

fn recipient(packet: &PublicKeyEncryptedSessionKey) -> String {
    recipient_id(packet).unwrap_or_else(|| "of a hidden recipient".to_owned())
}

fn by_passphrase(packet: &SymKeyEncryptedSessionKey, passphrase: &Password) -> Result<PlainSessionKey> {
    if matches!(packet.s2k(), Some(StringToKey::Argon2 { m_enc, .. }) if *m_enc > MAX_ARGON2_MEMORY) {
        let cause =
            format!("needs more than {} MiB to apply its passphrase with Argon2", 1 << (MAX_ARGON2_MEMORY - 10));
        return Err(Fault::new(Reason::LimitExceeded, cause).with_remedy("Have it encrypted to a key instead"));
    }
    decrypt_session_key_with_password(packet, passphrase).map_err(|_| wrong_passphrase())
}

/// Senders compress inside the signature or around it, and some do both.
fn decompress(mut message: Message<'_>, failed: impl Fn() -> Fault) -> Result<Message<'_>> {
    for _ in 0..2 {
        message = message.decompress().map_err(|error| match error.to_string().contains("BZip2") {
            true => faulty(
                "is a PGP message that is compressed with bzip2, which is not supported",
                "Have the sender use ZIP or ZLIB, as with `gpg --compress-algo zlib`",
            ),
            false => failed(),
        })?;
    }
    if matches!(message.literal_data_header(), Ok(Some(_))) { Ok(message) } else { Err(failed()) }
}

/// One good signature by any of the keys is enough. The message must have been read to its end.
fn verify(message: &Message<'_>, senders: &Keyring) -> Result<()> {
    let Message::Signed { reader, .. } = message else { return Err(malformed()) };
    let signatures: Vec<_> =
        reader.signatures().ok().flatten().into_iter().flatten().map(|it| it.signature()).collect();
    let mut first_fault = None;
    for (index, signature) in signatures.iter().enumerate() {
        for key in senders.keys().filter(|key| key.can_sign) {
            let id = key.details().legacy_key_id();
            let fault = if message.verify_nested_explicit(index, key.details()).is_ok() {
                match senders.check_fit(key).and_then(|()| check_signature(signature)) {
                    Ok(()) => return Ok(()),
                    Err(fault) => fault,
                }
            } else if signature.issuer_key_id().contains(&&id)
                || signature.issuer_fingerprint().contains(&&key.details().fingerprint())
            {
                let cause =
                    format!("has a bad signature of the key {}: it is not what was signed", hex::encode_upper(id));
                faulty(cause, "Do not trust it, and have it sent again")
            } else {
                continue;
            };
            first_fault.get_or_insert(fault);
        }
    }
    Err(first_fault.unwrap_or_else(|| {
        let signers = keys::list(signatures.iter().map(|signature| signer(signature)));
        refused(
            format!("is signed by the key {signers}, and `decrypt.signedBy` holds {}", senders.ids(|key| key.can_sign)),
            "If that key is the sender's, add it to the Secret, and restart",
        )
    }))
}

fn signer(signature: &Signature) -> String {
    let id = signature.issuer_key_id().first().map(hex::encode_upper);
    id.or_else(|| signature.issuer_fingerprint().first().map(hex::encode_upper)).unwrap_or_else(|| "unnamed".to_owned())
}

fn check_signature(signature: &Signature) -> Result<()> {
    if signature.hash_alg() == Some(HashAlgorithm::Md5) {
        return Err(faulty("is signed with MD5, which can be forged", "Have it signed with SHA-256"));
    }
    let lifetime = signature.signature_expiration_time().and_then(|lifetime| lifetime.as_secs());
    let expires = signature.created().zip(lifetime).map(|(at, seconds)| u64::from(at.as_secs()) + u64::from(seconds));
    match expires.filter(|&expires| expires <= keys::now()) {
        Some(expires) => {
            Err(refused(format!("has a signature that expired on {}", keys::day(expires)), "Have it signed again"))
        }
        None => Ok(()),
    }
}

/// Keeps a stream's first fault, which the library would turn into text, and does not read on after it.
struct Input<R> {
    stream: R,
    fault: Option<Fault>,
}

impl<R> Input<R> {
    fn new(stream: R) -> Self {
        Self { stream, fault: None }
    }
}

impl<R: Read> Read for Input<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match &self.fault {
                Some(fault) => return Err(io::Error::other(fault.clone())),
                None => match self.stream.read(buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => self.fault = Some(damaged_message(error)),
                    count => return count,
                },
            }
        }
    }
}

impl<R> fmt::Debug for Input<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Input")
    }
}

pub(in crate::storage::layers) fn needs_decrypt() -> Fault {
    Fault::new(Reason::KeyUnusable, "is a PGP message, and the reader has no key")
        .with_remedy("Set `decrypt` on the reader")
}

fn refused(cause: impl Into<String>, remedy: &str) -> Fault {
    Fault::new(Reason::InputUnreadable, cause).with_remedy(remedy)
}

/// A refusal that no other key or setting would lift.
fn faulty(cause: impl Into<String>, remedy: &str) -> Fault {
    refused(cause, remedy).of_malformed_input()
}

fn wrong_passphrase() -> Fault {
    refused(
        "cannot be decrypted: `decrypt.passphrase` is wrong, or the PGP message is cut off, altered or damaged",
        "Check the passphrase, or get the whole file again, and restart",
    )
}

fn damaged_message(error: io::Error) -> Fault {
    damaged(Kind::Pgp { is_armored: false }, error)
}

fn malformed() -> Fault {
    damaged_message(io::ErrorKind::InvalidData.into())
}
