//! The keys in a Secret, and what their own signatures say of them.

use std::sync::OnceLock;

use pgp::{
    composed::{PublicOrSecret, SignedPublicKey, SignedPublicSubKey, SignedSecretKey},
    crypto::public_key::PublicKeyAlgorithm,
    packet::{KeyFlags, PublicKey, PublicSubkey, SecretKey, SecretSubkey, Signature, SignatureType},
    types::{DecryptionKey, KeyDetails, KeyId, Password, SigningKey, Tag, Timestamp, VerifyingKey},
};
use tranche_crds::{SecretKeyRef, SecretValue};
use tranche_model::{Fault, Reason, Result};

use crate::secrets::Secrets;

const ARMOR_START: &[u8] = b"-----BEGIN PGP ";

/// All keys of one setting, such as `signedBy`.
pub(super) struct Keyring {
    /// What messages call it.
    place: String,
    /// For each owner, the primary key and then its subkeys.
    pub owners: Vec<Vec<Key>>,
}

/// A primary key or a subkey.
pub(super) struct Key {
    pub public: Public,
    pub can_sign: bool,
    pub can_encrypt: bool,
    primary_id: KeyId,
    /// In seconds since 1970. A subkey ends with its primary key.
    expires: Option<u64>,
    is_revoked: bool,
    secret: Option<Secret>,
    /// A passphrase is slow to apply, by design, so that is done once and only for keys that are used.
    unlocked: OnceLock<Option<Secret>>,
}

pub(super) enum Public {
    Primary(PublicKey),
    Subkey(PublicSubkey),
}

#[derive(Clone)]
enum Secret {
    Primary(SecretKey),
    Subkey(SecretSubkey),
}

pub(super) trait PrivateKey: SigningKey + DecryptionKey {}

impl<K: SigningKey + DecryptionKey> PrivateKey for K {}

impl Keyring {
    /// The Secret may hold several keys, binary or armored, one after another.
    pub(super) fn load(setting: &str, value: &SecretValue, secrets: &Secrets) -> Result<Self> {
        let SecretKeyRef { name, key } = &value.secret_key_ref;
        let mut ring = Self { place: format!("`{setting}` (the key {key} of the Secret {name})"), owners: Vec::new() };
        let bytes = secrets.bytes(&value.secret_key_ref)?;
        let mut starts: Vec<_> = memchr::memmem::find_iter(&bytes, ARMOR_START).collect();
        if starts.is_empty() {
            starts.push(0);
        }
        for start in starts {
            // Each block is read to its own end only.
            let owners = parse(&bytes[start..]).filter(|owners| !owners.is_empty());
            ring.owners.extend(owners.ok_or_else(|| {
                ring.fault(
                    "is not a PGP key, or is cut off or damaged",
                    "Put the output of `gpg --armor --export` or `--export-secret-keys` there, and restart",
                )
            })?);
        }
        Ok(ring)
    }

    /// As [`load`](Self::load), for keys that must have their private parts.
    pub(super) fn load_private(setting: &str, value: &SecretValue, secrets: &Secrets) -> Result<Self> {
        let ring = Self::load(setting, value, secrets)?;
        if !ring.keys().any(Key::is_private) {
            let cause = format!("holds only the public key {}", ring.ids(|_| true));
            return Err(ring.fault(&cause, "Put the output of `gpg --armor --export-secret-keys` there, and restart"));
        }
        Ok(ring)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.owners.iter().flatten()
    }

    /// The ids of the keys that suit, or else of the primary keys.
    pub(super) fn ids(&self, suits: impl Fn(&Key) -> bool) -> String {
        match self.keys().any(&suits) {
            true => list(self.keys().filter(|key| suits(key)).map(Key::name)),
            false => list(self.owners.iter().map(|keys| keys[0].name())),
        }
    }

    /// The newest of these keys that suits and is fit for use.
    pub(super) fn choose<'a>(&self, keys: &'a [Key], purpose: &str, suits: fn(&Key) -> bool) -> Result<&'a Key> {
        let rank = |key: &&Key| (self.check_fit(key).is_ok(), !key.is_elgamal(), key.details().created_at().as_secs());
        let key = keys.iter().filter(|key| suits(key)).max_by_key(rank).ok_or_else(|| {
            let cause = format!("holds the key {}, which has no part that can {purpose}", keys[0].name());
            self.fault(&cause, "Export it with its subkeys, or use another key, and restart")
        })?;
        self.check_fit(key).map(|()| key)
    }

    pub(super) fn check_fit(&self, key: &Key) -> Result<()> {
        let (problem, remedy) = match key.expires.filter(|&expires| expires <= now()) {
            _ if key.is_revoked => ("is revoked".to_owned(), "Put the key that has taken its place there, and restart"),
            Some(expires) => (
                format!("expired on {}", day(expires)),
                "Have its owner extend it with `gpg --quick-set-expire` or replace it, put that there, and restart",
            ),
            None if key.is_elgamal() => (
                "is an ElGamal key, which is not supported".to_owned(),
                "Have its owner add an RSA or a Curve25519 subkey with `gpg --quick-add-key`, and use that",
            ),
            None => return Ok(()),
        };
        Err(self.fault(&format!("holds the key {}, which {problem}", key.name()), remedy))
    }

    pub(super) fn unlock<'a>(&self, key: &'a Key, passphrase: Option<&Password>) -> Result<&'a dyn PrivateKey> {
        let unlock = || {
            let (mut secret, empty) = (key.secret.clone()?, Password::empty());
            let unlocked = match &mut secret {
                Secret::Primary(key) => key.remove_password(passphrase.unwrap_or(&empty)),
                Secret::Subkey(key) => key.remove_password(passphrase.unwrap_or(&empty)),
            };
            unlocked.ok().map(|()| secret)
        };
        let (problem, remedy) = match key.unlocked.get_or_init(unlock) {
            Some(Secret::Primary(key)) => return Ok(key),
            Some(Secret::Subkey(key)) => return Ok(key),
            None if passphrase.is_some() => ("`passphrase` does not unlock", "Correct the passphrase, and restart"),
            None => ("is locked", "Set `passphrase`, and restart"),
        };
        Err(self.fault(&format!("holds the key {}, which {problem}", key.name()), remedy))
    }

    fn fault(&self, cause: &str, remedy: &str) -> Fault {
        Fault::new(Reason::KeyUnusable, format!("{} {cause}", self.place)).with_remedy(remedy)
    }
}

impl Key {
    pub(super) fn details(&self) -> &dyn VerifyingKey {
        match &self.public {
            Public::Primary(key) => key,
            Public::Subkey(key) => key,
        }
    }

    pub(super) fn is_private(&self) -> bool {
        self.secret.is_some()
    }

    pub(super) fn is_elgamal(&self) -> bool {
        matches!(self.details().algorithm(), PublicKeyAlgorithm::Elgamal | PublicKeyAlgorithm::ElgamalEncrypt)
    }

    fn name(&self) -> String {
        let id = hex::encode_upper(self.details().legacy_key_id());
        match self.public {
            Public::Primary(_) => id,
            Public::Subkey(_) => format!("{id} (a subkey of {})", hex::encode_upper(self.primary_id)),
        }
    }

    /// `signatures` are its owner's statements on it. The first that has a setting gives it.
    fn new(public: Public, signatures: &[&Signature], is_revoked: bool, primary: Option<&Self>) -> Self {
        let details: &dyn KeyDetails = match &public {
            Public::Primary(key) => key,
            Public::Subkey(key) => key,
        };
        let lifetime = signatures.iter().find_map(|signature| signature.key_expiration_time()?.as_secs());
        let expires = lifetime.map(|seconds| u64::from(details.created_at().as_secs()) + u64::from(seconds));
        let encrypts = |flags: &KeyFlags| flags.encrypt_comms() || flags.encrypt_storage();
        // An old key states no uses, and has all that its algorithm allows.
        let flags = signatures
            .iter()
            .map(|signature| signature.key_flags())
            .find(|flags| flags.sign() || flags.certify() || flags.authentication() || flags.adsk() || encrypts(flags));
        Self {
            can_sign: flags.as_ref().map_or(details.algorithm().can_sign(), KeyFlags::sign),
            can_encrypt: flags.as_ref().map_or(details.algorithm().can_encrypt(), encrypts),
            primary_id: primary.map_or(details.legacy_key_id(), |primary| primary.primary_id),
            expires: expires.into_iter().chain(primary.and_then(|primary| primary.expires)).min(),
            is_revoked: is_revoked || primary.is_some_and(|primary| primary.is_revoked),
            secret: None,
            unlocked: OnceLock::new(),
            public,
        }
    }

    /// `None` unless it has signed itself.
    fn primary(SignedPublicKey { primary_key: key, details, .. }: &SignedPublicKey) -> Option<Self> {
        let of_users = details.users.iter().flat_map(|user| {
            user.signatures.iter().filter(|signature| {
                signature.typ() != Some(SignatureType::CertRevocation)
                    && signature.verify_certification(key, Tag::UserId, &user.id).is_ok()
            })
        });
        let direct = details.direct_signatures.iter().filter(|signature| signature.verify_key(key).is_ok());
        let signatures: Vec<_> = newest(of_users).into_iter().chain(newest(direct)).collect();
        let is_revoked = details.revocation_signatures.iter().any(|signature| signature.verify_key(key).is_ok());
        (!signatures.is_empty()).then(|| Self::new(Public::Primary(key.clone()), &signatures, is_revoked, None))
    }

    /// `None` unless the primary key has signed it.
    fn subkey(&self, primary: &PublicKey, SignedPublicSubKey { key, signatures }: &SignedPublicSubKey) -> Option<Self> {
        let (revocations, bindings): (Vec<_>, Vec<_>) = (signatures.iter())
            .filter(|signature| signature.verify_subkey_binding(primary, key).is_ok())
            .partition(|signature| signature.typ() == Some(SignatureType::SubkeyRevocation));
        let binding = newest(bindings.into_iter())?;
        let mut subkey = Self::new(Public::Subkey(key.clone()), &[binding], !revocations.is_empty(), Some(self));
        // Without its consent, anybody could claim another's key and with it that one's signatures.
        let consent = binding.embedded_signature();
        subkey.can_sign &= consent.is_some_and(|consent| consent.verify_primary_key_binding(key, primary).is_ok());
        Some(subkey)
    }
}

/// The library's errors are dropped, since they may quote the key.
fn parse(bytes: &[u8]) -> Option<Vec<Vec<Key>>> {
    let keys_of = |owner| match owner {
        PublicOrSecret::Public(owner) => public_keys(&owner),
        PublicOrSecret::Secret(owner) => private_keys(owner),
    };
    PublicOrSecret::from_reader_many_buf(bytes).ok()?.0.map(|owner| keys_of(owner.ok()?)).collect()
}

fn public_keys(owner: &SignedPublicKey) -> Option<Vec<Key>> {
    let primary = Key::primary(owner)?;
    let subkeys = owner.public_subkeys.iter().filter_map(|subkey| primary.subkey(&owner.primary_key, subkey));
    let mut keys: Vec<_> = subkeys.collect();
    keys.insert(0, primary);
    Some(keys)
}

fn private_keys(owner: SignedSecretKey) -> Option<Vec<Key>> {
    let mut keys = public_keys(&owner.to_public_key())?;
    keys[0].secret = Some(Secret::Primary(owner.primary_key));
    for subkey in owner.secret_subkeys {
        if let Some(key) = keys.iter_mut().find(|key| key.details().fingerprint() == subkey.key.fingerprint()) {
            key.secret = Some(Secret::Subkey(subkey.key));
        }
    }
    Some(keys)
}

fn newest<'a>(signatures: impl Iterator<Item = &'a Signature>) -> Option<&'a Signature> {
    signatures.max_by_key(|signature| signature.created().map(Timestamp::as_secs))
}

pub(super) fn now() -> u64 {
    Timestamp::now().as_secs().into()
}

pub(super) fn day(seconds: u64) -> String {
    jiff::Timestamp::from_second(seconds as i64).unwrap_or_default().strftime("%F").to_string()
}

/// A message may name any number of keys.
pub(super) fn list(names: impl Iterator<Item = String>) -> String {
    names.take(10).collect::<Vec<_>>().join(", ")
}

pub(super) fn passphrase(value: Option<&SecretValue>, secrets: &Secrets) -> Result<Option<Password>> {
    value.map(|value| secrets.line(&value.secret_key_ref).map(Password::from)).transpose()
}
