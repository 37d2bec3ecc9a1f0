//! The bank at the other end of `examples/bank-inbox`.

use std::{fs, process::Command};

use serde_json::Value;

use crate::{Gpg, Outcome, checkout};

/// It has the keys `bank` and `acme`.
pub struct BankInbox {
    /// Its key ring.
    pub gpg: Gpg,
}

impl Default for BankInbox {
    fn default() -> Self {
        Self { gpg: Gpg::with_keys(&["bank", "acme"]) }
    }
}

impl BankInbox {
    /// A query for each file's rows and their sum.
    pub const LOADED: &str = "select file, count(*), sum(amount) from payments group by 1 order by 1";

    /// The example's manifest, with this entry of `connections` in place of its own, and with short waits.
    pub fn manifest(connection: &Value) -> String {
        let manifest = fs::read_to_string(checkout().join("examples/bank-inbox/job.yaml")).unwrap();
        let (start, rest) = manifest.split_once("\n  connections:").unwrap();
        let rest = rest.split_once("\n  inbox:\n").unwrap().1;
        format!("{start}\n  connections: [{connection}]\n  inbox:\n    every: 1s\n    unchangedFor: 1s\n{rest}")
    }

    /// The example's CSV file.
    pub fn payments() -> String {
        fs::read_to_string(checkout().join("examples/bank-inbox/payments.csv")).unwrap()
    }

    /// The keys of the Secret `pgp`.
    pub fn keys(&self) -> [(&'static str, Vec<u8>); 2] {
        [("ours", self.gpg.private_key("acme", "")), ("theirs", self.gpg.public_key("bank"))]
    }

    /// A ZIP of this CSV, encrypted to one key and perhaps signed with one.
    pub fn message(&self, csv: &str, to: &str, signer: Option<&str>) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("payments.csv"), csv).unwrap();
        let zipped = Command::new("zip").args(["-q", "all.zip", "payments.csv"]).current_dir(&folder).output();
        Outcome::from(zipped.expect("zip is on the PATH: run `make setup-packers`")).exits(0);
        self.gpg.encrypt(to, signer, fs::read(folder.path().join("all.zip")).unwrap())
    }
}
