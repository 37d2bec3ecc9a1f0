//! The layers that a case's inputs come in.

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    fs,
    io::Write,
    process::Command,
};

use serde_json::{Value, json};

use super::{input::Format, model::Record};
use crate::{Fixture, Gpg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packing {
    Plain,
    Gzip,
    Zstd,
    Zip,
    TarGz,
    Pgp,
    ZipInPgp,
}

/// Packs the files of one job. Times and session keys would differ, so it packs the same records only once.
#[derive(Default)]
pub(super) struct Packer {
    gpg: OnceCell<Gpg>,
    packed: RefCell<HashMap<String, Vec<u8>>>,
}

impl Packing {
    pub(super) const ARCHIVES_AND_PGP: [Self; 4] = [Self::Zip, Self::TarGz, Self::Pgp, Self::ZipInPgp];

    pub(super) fn suffix(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
            Self::Zip => ".zip",
            Self::TarGz => ".tar.gz",
            Self::Pgp => ".pgp",
            Self::ZipInPgp => ".zip.pgp",
        }
    }

    /// The reader's `decrypt`, if it needs one.
    pub(super) fn decrypt(self) -> Option<Value> {
        let key = json!({"secretKeyRef": {"name": "pgp", "key": "key"}});
        matches!(self, Self::Pgp | Self::ZipInPgp).then(|| json!({"key": key, "signedBy": key}))
    }
}

impl Packer {
    fn gpg(&self) -> &Gpg {
        self.gpg.get_or_init(|| Gpg::with_keys(&["us"]))
    }

    pub(super) fn give_secrets_to(&self, fixture: &Fixture, packing: Packing) {
        if packing.decrypt().is_some() {
            fixture.write("secrets/pgp/key", self.gpg().private_key("us", ""));
        }
    }

    pub(super) fn pack(&self, packing: Packing, format: Format, records: &[Record]) -> Vec<u8> {
        const ZIP: &str = "zip -q - b a";
        let content = || format.bytes(records);
        let pack = || match packing {
            Packing::Plain => content(),
            Packing::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(&content()).and_then(|()| encoder.finish()).unwrap()
            }
            Packing::Zstd => zstd::encode_all(&content()[..], 1).unwrap(),
            Packing::Zip => archive(ZIP, format, records),
            Packing::TarGz => archive("tar -czf - b a", format, records),
            Packing::Pgp => self.gpg().encrypt("us", Some("us"), content()),
            Packing::ZipInPgp => self.gpg().encrypt("us", Some("us"), archive(ZIP, format, records)),
        };
        self.packed.borrow_mut().entry(format.text(records)).or_insert_with(pack).clone()
    }
}

/// The entries `a` and `b` each have about half of the records, and no family is divided.
fn archive(script: &str, format: Format, records: &[Record]) -> Vec<u8> {
    let middle = (records.len() / 2..records.len()).find(|&index| records[index].parent.is_none());
    let (folder, (first, second)) = (tempfile::tempdir().unwrap(), records.split_at(middle.unwrap_or(records.len())));
    for (name, records) in [("a", first), ("b", second)] {
        fs::write(folder.path().join(name), format.bytes(records)).unwrap();
    }
    let output = Command::new("sh").args(["-c", script]).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "`{script}` failed: run `make setup-packers`");
    output.stdout
}
