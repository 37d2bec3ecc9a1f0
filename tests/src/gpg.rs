//! GnuPG with a key ring of its own, as the partner at the other end.

use std::{
    fs,
    io::{Seek, Write},
    path::Path,
    process::{Command, Output},
};

use tempfile::TempDir;

/// An empty key ring. Its agent is ended when it is dropped.
pub struct Gpg {
    home: TempDir,
}

impl Default for Gpg {
    fn default() -> Self {
        Self::new()
    }
}

impl Gpg {
    /// One with no key.
    pub fn new() -> Self {
        let home = TempDir::new().unwrap();
        // A debug build would take seconds to apply a passphrase as often as GnuPG does by default.
        fs::write(home.path().join("gpg-agent.conf"), "s2k-count 65536\ndisable-scdaemon\n").unwrap();
        let settings = "batch\nyes\npinentry-mode loopback\ntrust-model always\ndisable-dirmngr\ns2k-count 65536\n";
        fs::write(home.path().join("gpg.conf"), format!("{settings}no-permission-warning\n")).unwrap();
        Self { home }
    }

    /// One with a Curve25519 key for each of these names.
    pub fn with_keys(names: &[&str]) -> Self {
        let gpg = Self::new();
        names.iter().for_each(|name| gpg.generate(name, "ed25519", "cv25519", ""));
        gpg
    }

    /// What `GNUPGHOME` must be, for a shell script to use these keys.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// Makes a key that signs, with a subkey that encrypts. The passphrase may be empty.
    pub fn generate(&self, name: &str, primary: &str, subkey: &str, passphrase: &str) {
        let options = format!("--passphrase={passphrase}");
        self.run(&format!("{options} --quick-generate-key {name} {primary} sign never"), b"");
        self.run(&format!("{options} --quick-add-key {} {subkey} encr never", self.fingerprint(name)), b"");
    }

    /// Runs `gpg` with arguments that spaces divide, whether it fails or not.
    pub fn attempt(&self, arguments: &str, input: &[u8]) -> Output {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input).and_then(|()| stdin.rewind()).unwrap();
        let mut command = Command::new("gpg");
        command.env("GNUPGHOME", self.home()).env("LC_ALL", "C").args(arguments.split_whitespace()).stdin(stdin);
        command.output().expect("gpg is on the PATH: run `make setup-packers`")
    }

    /// Runs `gpg`, which must succeed, and returns its output.
    #[track_caller]
    pub fn run(&self, arguments: &str, input: &[u8]) -> Vec<u8> {
        let output = self.attempt(arguments, input);
        assert!(output.status.success(), "gpg {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }

    /// The fingerprints of a primary key and then of its subkeys.
    pub fn fingerprints(&self, name: &str) -> Vec<String> {
        let listing = String::from_utf8(self.run(&format!("--with-colons --list-keys ={name}"), b"")).unwrap();
        listing.lines().filter_map(|line| Some(line.strip_prefix("fpr:")?.trim_matches(':').to_owned())).collect()
    }

    /// That of the primary key.
    pub fn fingerprint(&self, name: &str) -> String {
        self.fingerprints(name).remove(0)
    }

    /// The long ids of a primary key and then of its subkeys.
    pub fn ids(&self, name: &str) -> Vec<String> {
        self.fingerprints(name).iter().map(|fingerprint| fingerprint[fingerprint.len() - 16..].to_owned()).collect()
    }

    /// An armored public key.
    pub fn public_key(&self, name: &str) -> Vec<u8> {
        self.run(&format!("--armor --export ={name}"), b"")
    }

    /// An armored private key, which stays locked if it has a passphrase.
    pub fn private_key(&self, name: &str, passphrase: &str) -> Vec<u8> {
        self.run(&format!("--passphrase={passphrase} --armor --export-secret-keys ={name}"), b"")
    }

    /// Revokes a key, with the certificate that GnuPG has put by for it.
    pub fn revoke(&self, name: &str) {
        let file = self.home().join(format!("openpgp-revocs.d/{}.rev", self.fingerprint(name)));
        self.run("--import", fs::read_to_string(file).unwrap().replace(":-----BEGIN", "-----BEGIN").as_bytes());
    }

    /// A message with GnuPG's defaults.
    pub fn encrypt(&self, to: &str, signer: Option<&str>, content: impl AsRef<[u8]>) -> Vec<u8> {
        let signing = signer.map(|signer| format!("--sign --local-user ={signer}")).unwrap_or_default();
        self.run(&format!("--encrypt --recipient ={to} {signing}"), content.as_ref())
    }

    /// A message's content. With a `signer`, it must have that key's good signature.
    #[track_caller]
    pub fn decrypt(&self, message: &[u8], signer: Option<&str>) -> Vec<u8> {
        let output = self.attempt("--status-fd 2 --decrypt", message);
        let status = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && status.contains("DECRYPTION_OKAY"), "{status}");
        let signed_by = status.lines().find_map(|line| line.strip_prefix("[GNUPG:] GOODSIG ")?.split(' ').nth(1));
        assert_eq!(signed_by, signer, "{status}");
        output.stdout
    }
}

impl Drop for Gpg {
    fn drop(&mut self) {
        for arguments in [&["--kill", "gpg-agent"][..], &["--remove-socketdir"]] {
            let _ = Command::new("gpgconf").env("GNUPGHOME", self.home()).args(arguments).output();
        }
    }
}
