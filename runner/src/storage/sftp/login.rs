//! Opens an SSH session and logs in.

use std::{sync::Arc, time::Duration};

use russh::{
    MethodKind, MethodSet, Preferred, cipher,
    client::{self, AuthResult, Config, GexParams, Handle, KeyboardInteractiveAuthResponse as Dialogue},
    kex,
    keys::{HashAlg, PrivateKey, PrivateKeyWithHashAlg, decode_secret_key},
    mac,
};
use tranche_crds::{SecretValue, Sftp};
use tranche_model::{ErrorClass, Fault, Reason, Result};

use super::{
    host_key::{Failure, HostKeys},
    read::READ_AHEAD,
};
use crate::secrets::Secrets;

pub(super) type Ssh = Handle<HostKeys>;

/// What the connection's Secrets hold now.
#[derive(Clone, PartialEq)]
pub(super) struct Credentials {
    key: Option<String>,
    passphrase: Option<String>,
    password: Option<String>,
}

impl Credentials {
    pub(super) fn read(spec: &Sftp, secrets: &Secrets) -> Result<Self> {
        let read = |value: &Option<SecretValue>| value.as_ref().map(|it| secrets.line(&it.secret_key_ref)).transpose();
        Ok(Self { key: read(&spec.private_key)?, passphrase: read(&spec.passphrase)?, password: read(&spec.password)? })
    }

    /// The library's error is left out, as it may quote the key.
    fn private_key(&self) -> Result<Option<PrivateKey>> {
        let Some(text) = &self.key else { return Ok(None) };
        let text = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let decoded = decode_secret_key(&text, self.passphrase.as_deref()).or_else(|_| decode_secret_key(&text, None));
        decoded.map(Some).map_err(|_| {
            let cause = match self.passphrase {
                Some(_) => "`privateKey` is no private key, or `passphrase` is not its passphrase",
                None => "`privateKey` is no private key, or needs a `passphrase`",
            };
            Fault::new(Reason::ConnectionFailed, cause)
                .with_remedy("Give an RSA, Ed25519 or ECDSA key in the form of OpenSSH, PEM or PuTTY, and restart")
        })
    }
}

/// Beside the library's choice there are the older methods that servers of banks often have alone. They come last, and
/// the server signs the lists, so nobody in between can force them.
fn config(host_keys: &HostKeys) -> Config {
    let older_exchanges = [
        kex::ECDH_SHA2_NISTP256,
        kex::ECDH_SHA2_NISTP384,
        kex::ECDH_SHA2_NISTP521,
        kex::DH_G16_SHA512,
        kex::DH_G14_SHA1,
    ];
    let mut exchanges = Preferred::DEFAULT.kex.to_vec();
    let end_of_methods = exchanges.iter().position(|name| *name == kex::EXTENSION_SUPPORT_AS_CLIENT).unwrap_or(0);
    exchanges.splice(end_of_methods..end_of_methods, older_exchanges);
    let preferred = Preferred {
        kex: exchanges.into(),
        key: host_keys.algorithms().into(),
        // Processors have instructions for GCM, which makes it the fastest.
        cipher: vec![
            cipher::AES_128_GCM,
            cipher::AES_256_GCM,
            cipher::CHACHA20_POLY1305,
            cipher::AES_256_CTR,
            cipher::AES_192_CTR,
            cipher::AES_128_CTR,
        ]
        .into(),
        mac: [&Preferred::DEFAULT.mac[..], &[mac::HMAC_SHA1_ETM, mac::HMAC_SHA1]].concat().into(),
        ..Preferred::DEFAULT
    };
    let mut config = Config::default();
    config.preferred = preferred;
    config.gex = GexParams::new(2048, 3072, 8192).expect("the sizes are in order");
    // It is refilled when half of it is used, and must never hold back an answer that was asked for.
    config.window_size = 4 * READ_AHEAD as u32;
    // A network that has gone silent is noticed after half a minute.
    (config.keepalive_interval, config.keepalive_max) = (Some(Duration::from_secs(10)), 2);
    config.nodelay = true;
    config
}

/// Gives a session with a server whose key is known, or `None` if that server refuses the credentials.
pub(super) async fn log_in(spec: &Sftp, credentials: &Credentials) -> Result<Option<Ssh>> {
    let host_keys = HostKeys::parse(spec.host_key.as_deref().unwrap_or_default());
    let address = (spec.host.as_str(), spec.port.unwrap_or(22));
    let mut ssh = client::connect(Arc::new(config(&host_keys)), address, host_keys).await.map_err(fault)?;
    let key = credentials.private_key()?;
    match authenticate(&mut ssh, &spec.user, key, credentials.password.as_deref()).await {
        Ok(true) => Ok(Some(ssh)),
        Ok(false) if !ssh.is_closed() => Ok(None),
        Err(error) if !ssh.is_closed() => Err(fault(error.into())),
        // Some servers refuse by saying goodbye, which a cut connection does not.
        _ => ssh.await.map(|()| None).map_err(fault),
    }
}

/// Sends each credential at most once, since servers lock an account after a few wrong ones.
async fn authenticate(
    ssh: &mut Ssh,
    user: &str,
    key: Option<PrivateKey>,
    password: Option<&str>,
) -> Result<bool, russh::Error> {
    let first = match key {
        Some(key) => offer_key(ssh, user, key).await?,
        None => ssh.authenticate_none(user).await?,
    };
    let AuthResult::Failure { remaining_methods, .. } = first else { return Ok(true) };
    match password {
        Some(password) => offer_password(ssh, user, password, &remaining_methods).await,
        None => Ok(false),
    }
}

async fn offer_key(ssh: &mut Ssh, user: &str, key: PrivateKey) -> Result<AuthResult, russh::Error> {
    let hashes = match key.algorithm().is_rsa() {
        // A server that does not say which signatures it takes may know only the oldest.
        true => ssh.best_supported_rsa_hash().await?.map_or(vec![Some(HashAlg::Sha256), None], |hash| vec![hash]),
        false => vec![None],
    };
    let (key, mut hashes) = (Arc::new(key), hashes.into_iter());
    loop {
        let key = PrivateKeyWithHashAlg::new(Arc::clone(&key), hashes.next().flatten());
        match ssh.authenticate_publickey(user, key).await? {
            AuthResult::Failure { partial_success: false, .. } if hashes.len() > 0 => {}
            result => return Ok(result),
        }
    }
}

async fn offer_password(ssh: &mut Ssh, user: &str, password: &str, methods: &MethodSet) -> Result<bool, russh::Error> {
    if methods.contains(&MethodKind::Password) {
        return Ok(ssh.authenticate_password(user, password).await?.success());
    }
    if !methods.contains(&MethodKind::KeyboardInteractive) {
        return Ok(false);
    }
    let (mut reply, mut unsent) = (ssh.authenticate_keyboard_interactive_start(user, None).await?, Some(password));
    while let Dialogue::InfoRequest { prompts, .. } = &reply {
        // Any second question is for a code that only a person has, or says that the password was wrong.
        let answers: Option<Vec<_>> = prompts.iter().map(|_| unsent.take().map(str::to_owned)).collect();
        let Some(answers) = answers else { return Ok(false) };
        reply = ssh.authenticate_keyboard_interactive_respond(answers).await?;
    }
    Ok(matches!(reply, Dialogue::Success))
}

pub(super) fn fault(failure: Failure) -> Fault {
    let failed = |cause: String| Fault::new(Reason::ConnectionFailed, cause);
    match failure {
        Failure::Refused(fault) => fault,
        Failure::Ssh(russh::Error::NoCommonAlgo { kind, theirs, .. }) => {
            let theirs: String = theirs.join(", ").escape_debug().take(500).collect();
            failed(format!("none of the server's {kind:?} algorithms is supported: {theirs}"))
                .with_remedy("Ask its owner to allow one that a current OpenSSH uses, and restart")
        }
        Failure::Ssh(error @ (russh::Error::WrongServerSig | russh::Error::UnknownKey)) => {
            failed(format!("the server cannot prove who it is: {error}")).with_remedy("Check `host` and `port`")
        }
        Failure::Ssh(error) => failed(format!("the server cannot be reached: {error}"))
            .with_class(ErrorClass::CONNECTION)
            .with_remedy("Check `host` and `port`, and that the server allows this address"),
    }
}
