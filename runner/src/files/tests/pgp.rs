//! PGP messages from and for GnuPG.

use std::io::{self, Write};

use serde_json::json;
use tranche_model::{
    Fault,
    Reason::{self, InputUnreadable, KeyUnusable},
    Result,
};

use super::{
    Input,
    archives::{PLAIN, TAR, ZIP, pack},
    assert_refused,
    encodings::gzip,
    gpg::Gpg,
};
use crate::{secrets::Secrets, storage::Packing};

const TEXT: &[u8] = b"a\n1\n2\n";
const ITEMS: [&str; 2] = ["{'a':'1'}", "{'a':'2'}"];

/// Settings of `decrypt` or `encrypt`, and what their Secrets hold.
type Settings<'a> = &'a [(&'a str, &'a [u8])];

/// Puts each value in a Secret, and returns the settings that name them.
fn secrets(input: &Input, values: Settings<'_>) -> serde_json::Value {
    values.iter().for_each(|(setting, value)| input.write(&format!("pgp/{setting}"), value));
    values.iter().map(|(setting, _)| (*setting, json!({"secretKeyRef": {"name": "pgp", "key": setting}}))).collect()
}

/// A reader with these settings of `decrypt`.
fn reader(values: Settings<'_>) -> Input {
    let mut input = Input::new(PLAIN);
    input.spec.decrypt = serde_json::from_value(secrets(&input, values)).unwrap();
    input
}

fn packing(name: &str, values: Settings<'_>) -> Result<Packing> {
    let input = Input::new(PLAIN);
    let encrypt = (!values.is_empty()).then(|| serde_json::from_value(secrets(&input, values)).unwrap());
    Packing::new(name, encrypt.as_ref(), &Secrets(Some(input.folder.path().to_owned())))
}

fn packed(packing: &Packing, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut content = |out: &mut dyn Write| {
        out.write_all(content).unwrap();
        Ok(())
    };
    packing.write(&mut out, &mut content).unwrap();
    out
}

impl Input {
    fn given(&self, content: impl AsRef<[u8]>) -> &Self {
        self.write(&self.spec.path, content);
        self
    }
}

/// The reader of `us`, who expects the signature of `bank`.
fn ours(gpg: &Gpg) -> Input {
    reader(&[("key", &gpg.private_key("us", "")), ("signedBy", &gpg.public_key("bank"))])
}

#[test]
fn keys_of_each_kind_work_in_both_directions() {
    for (primary, subkey) in [("rsa2048", "rsa2048"), ("ed25519", "cv25519"), ("nistp256", "nistp256")] {
        let gpg = Gpg::new();
        gpg.generate("us", primary, subkey, "sesame");
        let (private, public) = (gpg.private_key("us", "sesame"), gpg.public_key("us"));
        let input = reader(&[("key", &private), ("passphrase", b"sesame\n"), ("signedBy", &public)]);
        input.given(gpg.run("--passphrase sesame -se -r us", TEXT));
        assert_eq!(input.finish(&input.committed(1)).unwrap(), ["2 {'a':'1'}", "3 {'a':'2'}"], "{primary}");

        let packing = packing("f.pgp", &[("to", &public), ("signWith", &private), ("passphrase", b"sesame")]).unwrap();
        let output = gpg.attempt("--passphrase sesame --decrypt", &packed(&packing, TEXT));
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && log.contains("Good signature") && output.stdout == TEXT, "{log}");
    }
}

#[test]
fn messages_of_each_form_are_read_with_restarts() {
    let gpg = Gpg::with_keys(&["us", "bank", "other"]);
    let input = ours(&gpg);
    let forms = [
        "",
        "--armor",
        "--armor --comment hello --textmode",
        "-z0",
        "--compress-algo zip --cipher-algo 3DES",
        "--cipher-algo AES --digest-algo SHA256",
        "-r other --throw-keyids",
        "-u other",
        "--symmetric --passphrase word",
    ];
    for form in forms {
        assert_eq!(input.given(gpg.run(&format!("{form} -se -r us -u bank"), TEXT)).items(), ITEMS, "{form}");
    }
    let armored = String::from_utf8(gpg.run("-sea -r us -u bank", TEXT)).unwrap();
    assert_eq!(input.given(format!("\u{feff}\r\n {}\r\n", armored.replace('\n', "\r\n"))).items(), ITEMS);
    for signing in ["-s", "-sa", "-s -z0"] {
        let signed_first = gpg.encrypt("us", None, gpg.run(&format!("{signing} -u bank"), TEXT));
        assert_eq!(input.given(signed_first).items(), ITEMS, "{signing}");
    }

    let binary_keys = gpg.run("--export-secret-subkeys =other =us", b"");
    for signer in [None, Some("other")] {
        assert_eq!(reader(&[("key", &binary_keys)]).given(gpg.encrypt("us", signer, TEXT)).items(), ITEMS);
    }
    let by_passphrase = gpg.run("--symmetric --passphrase word", TEXT);
    assert_eq!(reader(&[("passphrase", b"word")]).given(&by_passphrase).items(), ITEMS);
    reader(&[("passphrase", b"ward")]).given(&by_passphrase).refuses_at_once(InputUnreadable, "passphrase` is wrong");
}

#[test]
fn a_signing_subkey_signs_for_its_owner() {
    let gpg = Gpg::with_keys(&["us", "bank"]);
    gpg.run(&format!("--passphrase= --quick-add-key {} ed25519 sign never", gpg.fingerprint("bank")), b"");
    let subkey = gpg.ids("bank").remove(2);
    assert_eq!(ours(&gpg).given(gpg.run(&format!("-se -r us -u {subkey}!"), TEXT)).items(), ITEMS);
    let subkeys_only = gpg.run("--export-secret-subkeys =bank", b"");
    let packing = packing("f", &[("to", &gpg.public_key("us")), ("signWith", &subkeys_only)]).unwrap();
    assert_eq!(gpg.decrypt(&packed(&packing, TEXT), Some("bank")), TEXT);
}

#[test]
fn messages_and_archives_may_be_inside_each_other() {
    let gpg = Gpg::with_keys(&["us", "bank"]);
    let (input, sealed) = (ours(&gpg), |content: &[u8]| gpg.encrypt("us", Some("bank"), content));
    let files = [("b.csv", &b"a\n2\n"[..]), ("a.csv", b"a\n1\n")];
    let messages = files.map(|(name, content)| (name, sealed(content)));
    for content in [sealed(&gzip(TEXT)), sealed(&pack(ZIP, &files)), sealed(&gzip(&pack(TAR, &files)))] {
        assert_eq!(input.given(content).items(), ITEMS);
    }
    assert_eq!(input.given(pack(ZIP, &messages)).items(), ITEMS);
    assert_eq!(input.given(gzip(&sealed(TEXT))).items(), ITEMS);
    input.given(pack(ZIP, &[("a", sealed(TEXT)), ("b", TEXT.to_vec())]));
    input.refuses_at_once(InputUnreadable, "f/b: is not encrypted");
}

#[test]
fn a_message_that_is_not_what_the_reader_asks_for_gives_no_record() {
    let gpg = Gpg::with_keys(&["us", "bank", "other"]);
    let (input, [us, bank, other]) = (ours(&gpg), ["us", "bank", "other"].map(|name| gpg.ids(name)));
    let signed = gpg.run("-s -z0 -u bank", b"a\n12345\n");
    let at = memchr::memmem::find(&signed, b"12345").unwrap();
    let forged = [&signed[..at], b"9", &signed[at + 1..]].concat();
    let (good, armored) = (gpg.encrypt("us", Some("bank"), TEXT), gpg.run("-sea -r us -u bank", TEXT));
    let cases = [
        (TEXT.to_vec(), "f: is not encrypted".to_owned()),
        (Vec::new(), "f: is not encrypted".to_owned()),
        (gzip(TEXT), "f: is not encrypted".to_owned()),
        (signed, "f: is not encrypted".to_owned()),
        (gpg.encrypt("us", None, TEXT), "f: is not signed".to_owned()),
        (
            gpg.encrypt("other", Some("bank"), TEXT),
            format!("encrypted to the key {}, and `decrypt.key` holds {} (a subkey of {})", other[1], us[1], us[0]),
        ),
        (
            gpg.encrypt("us", Some("other"), TEXT),
            format!("is signed by the key {}, and `decrypt.signedBy` holds {}", other[0], bank[0]),
        ),
        (gpg.run("-e -z0 --no-literal -r us", &forged), format!("has a bad signature of the key {}", bank[0])),
        (gpg.run("-se -r us -u bank --rfc2440 --cipher-algo CAST5", TEXT), "without integrity protection".to_owned()),
        (gpg.run("-se -r us -u bank --compress-algo bzip2", TEXT), "compressed with bzip2".to_owned()),
        (gpg.run("--symmetric --passphrase word", TEXT), "is encrypted with a passphrase".to_owned()),
        (good.repeat(2), "the PGP message is cut off, altered or damaged".to_owned()),
        (armored.repeat(2), "goes on after the end of its PGP message".to_owned()),
    ];
    for (content, message) in cases {
        input.given(content).refuses_at_once(InputUnreadable, &message);
    }
    Input::of(PLAIN, good)
        .refuses_at_once(KeyUnusable, "f: is a PGP message, and the reader has no key. Set `decrypt`");
}

#[test]
fn a_cut_off_or_altered_message_gives_no_record() {
    let gpg = Gpg::with_keys(&["us"]);
    let input = reader(&[("key", &gpg.private_key("us", ""))]);
    input.survives_damage(&gpg.run("-e -z0 -r us", TEXT), 2);
    input.survives_damage(&gpg.run("-sea -r us", TEXT), 13);
    let long = gpg.run("-e -z0 -r us", format!("a\n{}", "1\n".repeat(100_000)).as_bytes());
    let mut altered = long.clone();
    altered[150_000] ^= 1;
    for content in [&altered, &long[..long.len() - 1]] {
        input.given(content).refuses_at_once(InputUnreadable, "cut off, altered or damaged");
    }
}

#[test]
fn keys_that_are_unfit_are_refused_with_their_ids() {
    const THEN: &str = "--faked-system-time 20200101T000000! --passphrase=";
    let gpg = Gpg::with_keys(&["us", "revoked"]);
    gpg.run(&format!("{THEN} --quick-generate-key expired future-default default 2020-02-02"), b"");
    gpg.run(&format!("{THEN} --quick-generate-key lapsed ed25519 sign never"), b"");
    gpg.run(&format!("{THEN} --quick-add-key {} cv25519 encr 2020-02-02", gpg.fingerprint("lapsed")), b"");
    gpg.generate("elgamal", "ed25519", "elg1024", "");
    let cases = [
        ("expired", THEN, "expired on 2020-02-02"),
        ("lapsed", THEN, "expired on 2020-02-02"),
        ("revoked", "", "is revoked"),
        ("elgamal", "", "is an ElGamal key"),
    ];
    for (name, time, problem) in cases {
        let (message, ids) = (gpg.run(&format!("{time} -e -r {name}"), TEXT), gpg.ids(name));
        let signed = gpg.encrypt("us", None, gpg.run(&format!("{time} -s -u {name}"), TEXT));
        if name == "revoked" {
            gpg.revoke(name);
        }
        let (private, public) = (gpg.private_key(name, ""), gpg.public_key(name));
        let of_subkey = format!("holds the key {} (a subkey of {}), which {problem}", ids[1], ids[0]);
        reader(&[("key", &private)]).given(message).refuses_at_once(KeyUnusable, &of_subkey);
        let both = [gpg.public_key("us"), public.clone()].concat();
        assert_refused(packing("f", &[("to", &both)]).map(drop), KeyUnusable, &of_subkey);

        let verifier = reader(&[("key", &gpg.private_key("us", "")), ("signedBy", &public)]);
        let signer = packing("f", &[("to", &gpg.public_key("us")), ("signWith", &private)]).map(drop);
        if matches!(name, "expired" | "revoked") {
            let of_primary = format!("holds the key {}, which {problem}", ids[0]);
            verifier.given(signed).refuses_at_once(KeyUnusable, &of_primary);
            assert_refused(signer, KeyUnusable, &of_primary);
        } else {
            assert!(verifier.given(signed).items() == ITEMS && signer.is_ok());
        }
    }
    let brief = gpg.run(&format!("{THEN} --default-sig-expire 1d -s -u lapsed"), TEXT);
    reader(&[("key", &gpg.private_key("us", "")), ("signedBy", &gpg.public_key("lapsed"))])
        .given(gpg.encrypt("us", None, brief))
        .refuses_at_once(InputUnreadable, "has a signature that expired on 2020-01-02");

    // The remedies work.
    gpg.run(&format!("--passphrase= --quick-set-expire {} 1y", gpg.fingerprint("expired")), b"");
    for name in ["lapsed", "elgamal"] {
        gpg.run(&format!("--passphrase= --quick-add-key {} cv25519 encr", gpg.fingerprint(name)), b"");
    }
    for name in ["expired", "lapsed", "elgamal"] {
        assert_eq!(gpg.decrypt(&packed(&packing("f", &[("to", &gpg.public_key(name))]).unwrap(), TEXT), None), TEXT);
    }
}

#[test]
fn a_secret_that_is_not_the_key_that_is_needed_is_named_and_not_quoted() {
    let gpg = Gpg::new();
    gpg.generate("us", "ed25519", "cv25519", "sesame");
    let (private, message) = (gpg.private_key("us", "sesame"), gpg.encrypt("us", None, TEXT));
    let cases: [(Settings<'_>, _); 6] = [
        (&[("key", &private)], "which is locked. Set `passphrase`"),
        (&[("key", &private), ("passphrase", b"barley")], "which `passphrase` does not unlock"),
        (&[("key", &gpg.public_key("us"))], "holds only the public key"),
        (&[("key", &private[..300])], "`decrypt.key` (the key key of the Secret pgp) is not a PGP key"),
        (&[("key", b"barley")], "is not a PGP key"),
        (&[("key", b"")], "is not a PGP key"),
    ];
    for (values, words) in cases {
        let fault = reader(values).given(&message).finish(&Default::default()).unwrap_err();
        assert!(fault.detail.is_none() && !fault.to_string().contains("barley"));
        assert_refused(Err::<(), _>(fault), KeyUnusable, words);
    }
    let locked = packing("f", &[("to", &gpg.public_key("us")), ("signWith", &private)]);
    assert_refused(locked.map(drop), KeyUnusable, "`encrypt.signWith` (the key signWith of the Secret pgp) holds");
}

#[test]
fn a_file_is_packed_as_its_name_says_for_each_recipient() {
    let (first, second) = (Gpg::with_keys(&["first"]), Gpg::with_keys(&["second"]));
    let keys = packing("f", &[("to", &[first.public_key("first"), second.public_key("second")].concat())]).unwrap();
    let content: Vec<_> = (0..30_000).flat_map(|number| format!("{number}\n").into_bytes()).collect();
    let cases = [
        ("x.csv", "cat f"),
        ("x.csv.gz", "gzip -dc < f"),
        ("x.csv.zip", "python3 -m zipfile -e f out; cat out/x.csv"),
        ("x.csv.tar", "tar -xOf f x.csv"),
        ("x.tgz", "tar -xzOf f x"),
    ];
    for (name, script) in cases {
        let plain = packing(name, &[]).unwrap();
        assert_eq!(plain.piecewise().is_some(), name == "x.csv" || name == "x.csv.gz");
        assert!(pack(script, &[("f", packed(&plain, &content))]) == content, "{name}");
        for (suffix, gpg) in [("", &first), (".pgp", &second), (".asc", &first)] {
            let encrypted = keys.for_file(&format!("out/{name}{suffix}")).unwrap();
            let message = packed(&encrypted, &content);
            assert!(encrypted.piecewise().is_none());
            assert_eq!(message.starts_with(b"-----BEGIN PGP MESSAGE-----"), suffix == ".asc");
            assert!(pack(script, &[("f", gpg.decrypt(&message, None))]) == content, "{name}{suffix}");
        }
    }
    assert_eq!(first.decrypt(&packed(&keys, b""), None), b"");
    for name in ["x.pgp", "x.csv.GPG"] {
        assert_refused(packing(name, &[]).map(drop), Reason::InvalidSpec, "has no `encrypt`");
    }
}

#[test]
fn a_fault_in_writing_comes_out_as_it_is_and_leaves_no_file_that_looks_whole() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::Error::other(Fault::new(Reason::ConnectionFailed, "the server has gone")))
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let gpg = Gpg::with_keys(&["us"]);
    let keys = packing("f", &[("to", &gpg.public_key("us"))]).unwrap();
    let encrypted = ["f.pgp", "f.zip.asc"].map(|name| keys.for_file(name).unwrap());
    for packing in encrypted.into_iter().chain(["f.gz", "f.zip", "f.tar"].map(|name| packing(name, &[]).unwrap())) {
        let mut lines = |out: &mut dyn Write| {
            (0..40_000).try_for_each(|number| writeln!(out, "{number}")).map_err(crate::storage::unwritable)
        };
        assert_refused(packing.write(&mut Full, &mut lines), Reason::ConnectionFailed, "the server has gone");

        // Archives ask for their content twice.
        for failing_call in [1, 2] {
            let (mut out, mut calls) = (Vec::new(), 0);
            let written = packing.write(&mut out, &mut |out| {
                calls += 1;
                out.write_all(TEXT).unwrap();
                if calls == failing_call {
                    Err(Fault::new(Reason::TargetChanged, "the spool is short"))
                } else {
                    Ok(())
                }
            });
            if calls >= failing_call {
                assert_refused(written, Reason::TargetChanged, "the spool is short");
                assert!(b"-----BEGIN PGP MESSAGE-----\n\n".starts_with(&out), "{out:?}");
            }
        }
    }
}
