//! Certificates from OpenSSL's command, and a PostgreSQL that serves one.

use std::{
    fs,
    os::unix::fs::{MetadataExt, chown},
    path::Path,
    process::Command,
};

use crate::{Outcome, Postgres};

/// Makes `NAME.crt` and `NAME.key` for the host or user `subject`, in a folder.
pub struct Certificate<'a> {
    /// See above.
    pub name: &'a str,
    /// Its common name.
    pub subject: &'a str,
    /// The name of the certificate that signs it. Without one it signs itself, and is an authority.
    pub issuer: Option<&'a str>,
    /// Such as `subjectAltName=DNS:localhost`. Without any, a certificate that has an issuer is of X.509 version 1.
    pub extensions: &'a [&'a str],
}

impl<'a> Certificate<'a> {
    /// An authority whose name is also its subject.
    pub fn authority(name: &'a str) -> Self {
        Self { name, subject: name, issuer: None, extensions: &[] }
    }

    /// Writes the two files.
    pub fn make(&self, folder: &Path) {
        let Self { name, subject, .. } = self;
        let request = format!(
            "openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -subj /CN={subject}"
        );
        let extensions: String = self.extensions.iter().map(|extension| format!(" -addext '{extension}'")).collect();
        let script = match (self.issuer, self.extensions) {
            (None, _) => format!("{request} -x509 -out {name}.crt{extensions}"),
            (Some(ca), []) => format!("{request} | openssl x509 -req -CA {ca}.crt -CAkey {ca}.key -out {name}.crt"),
            (Some(ca), _) => format!(
                "{request} -x509 -CA {ca}.crt -CAkey {ca}.key -out {name}.crt -addext basicConstraints=CA:FALSE{extensions}"
            ),
        };
        Outcome::from(Command::new("sh").args(["-c", &script]).current_dir(folder).output().unwrap()).exits(0);
    }
}

impl Postgres {
    /// Restarts it with the certificate `name` of a folder, that folder's `ca.crt` for clients, and this `pg_hba.conf`.
    pub fn serve_tls(&self, folder: &Path, name: &str, rules: &str) {
        let data = self.data_folder();
        let owner = fs::metadata(&data).unwrap().uid();
        for (from, to) in
            [(format!("{name}.crt"), "server.crt"), (format!("{name}.key"), "server.key"), ("ca.crt".into(), "ca.crt")]
        {
            fs::copy(folder.join(from), data.join(to)).unwrap();
            chown(data.join(to), Some(owner), None).unwrap();
        }
        fs::write(data.join("postgresql.auto.conf"), "ssl = on\nssl_ca_file = 'ca.crt'").unwrap();
        fs::write(data.join("pg_hba.conf"), rules).unwrap();
        self.crash();
        self.recover();
    }
}
