//! Checks that a server is the one that the manifest means.

use russh::{
    Preferred, client,
    keys::{Algorithm, HashAlg, PublicKey, PublicKeyOrCertificate},
};
use tranche_model::{Fault, Reason};

/// The keys of a `hostKey`. As a handler, it ends the key exchange with any other server, before a credential is sent.
pub(super) struct HostKeys(Vec<PublicKey>);

/// Why there is no SSH session.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Ssh(#[from] russh::Error),
    #[error("{0}")]
    Refused(Fault),
}

impl HostKeys {
    /// Takes each key from lines as `ssh-keyscan` prints them, or from a `.pub` file. YAML may have joined the lines.
    pub(super) fn parse(text: &str) -> Self {
        let mut keys = Vec::new();
        // A line that starts with `@` revokes its key, or names an authority and not a server.
        for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', '@'])) {
            let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('@')).collect();
            keys.extend(words.windows(2).filter_map(|pair| PublicKey::from_openssh(&pair.join(" ")).ok()));
        }
        Self(keys)
    }

    /// Those of the known keys come first. The others are there so that a failure can show what the server has.
    pub(super) fn algorithms(&self) -> Vec<Algorithm> {
        let fits = |key: &PublicKey, algorithm: &Algorithm| match algorithm {
            Algorithm::Rsa { .. } => key.algorithm().is_rsa(),
            other => key.algorithm() == *other,
        };
        let mut algorithms = Preferred::DEFAULT.key.to_vec();
        algorithms.sort_by_key(|algorithm| !self.0.iter().any(|key| fits(key, algorithm)));
        algorithms
    }

    fn refusal(&self, offered: &PublicKey) -> Fault {
        let problem = if self.0.is_empty() { "`hostKey` has no key" } else { "the server's key is not in `hostKey`" };
        let (line, fingerprint) = (offered.to_openssh().unwrap_or_default(), offered.fingerprint(HashAlg::Sha256));
        Fault::new(Reason::ConnectionFailed, format!("{problem}, so nothing was sent. The server offers {fingerprint}"))
            .with_remedy(format!("If its owner confirms that fingerprint, set `hostKey: {line}` and restart"))
    }
}

impl client::Handler for HostKeys {
    type Error = Failure;

    async fn check_server_key(&mut self, offered: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let PublicKeyOrCertificate::PublicKey { key: offered, .. } = offered else { return Ok(false) };
        let is_known = self.0.iter().any(|key| key.key_data() == offered.key_data());
        if is_known { Ok(true) } else { Err(Failure::Refused(self.refusal(offered))) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBzTF8uqyeE9fyiDYqr0vlbR4/vq7N/nsuKXkYKhOY4n";

    #[test]
    fn keys_are_found_however_they_were_pasted() {
        let cases = [
            (KEY.to_owned(), 1),
            (format!("{KEY} root@bank\r\n"), 1),
            (format!("# bank:22 SSH-2.0-OpenSSH_9.2\n[bank]:2222,10.0.0.1 {KEY}\n|1|c2FsdA==|aGFzaA== {KEY}"), 2),
            (format!("bank {KEY} bank {KEY}"), 2),
            (format!("@revoked bank {KEY}\n  # {KEY}\n@cert-authority * {KEY}"), 0),
            (format!("bank {KEY} @revoked bank {KEY}"), 1),
            ("ssh-ed25519 AAAAC3…".to_owned(), 0),
        ];
        for (text, count) in cases {
            assert_eq!(HostKeys::parse(&text).0.len(), count, "{text}");
        }
    }
}
