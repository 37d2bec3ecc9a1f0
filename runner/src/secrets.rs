//! The keys and passwords that a job names.

use std::{fs, path::PathBuf};

use tranche_crds::SecretKeyRef;
use tranche_model::{Fault, Reason, Result};

/// A folder with a file `NAME/KEY` for each key of a Secret: a pod's volume, or that of `--secrets`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Secrets(pub Option<PathBuf>);

impl Secrets {
    pub(crate) fn bytes(&self, secret: &SecretKeyRef) -> Result<Vec<u8>> {
        let SecretKeyRef { name, key } = secret;
        let file = secret.file().ok_or_else(|| {
            Fault::invalid_spec("a Secret's name and key may hold only letters, digits, dots, dashes and underscores")
        })?;
        let Some(folder) = &self.0 else {
            return Err(Fault::invalid_spec(format!("the job needs the key {key} of the Secret {name}"))
                .with_remedy(format!("Put it in the file DIR/{file}, and pass --secrets DIR")));
        };
        let path = folder.join(file);
        fs::read(&path).map_err(|error| {
            Fault::new(Reason::ConnectionFailed, format!("cannot read {}: {error}", path.display()))
                .with_remedy(format!("Put the key {key} of the Secret {name} there, and restart"))
        })
    }

    /// A password or a URL, without the line end that `echo` and editors add.
    pub(crate) fn line(&self, secret: &SecretKeyRef) -> Result<String> {
        let text = String::from_utf8(self.bytes(secret)?).map_err(|_| {
            let cause = format!("the key {} of the Secret {} is not UTF-8 text", secret.key, secret.name);
            Fault::new(Reason::ConnectionFailed, cause).with_remedy("Fix the Secret, and restart")
        })?;
        Ok(text.trim_end_matches(['\r', '\n']).to_owned())
    }
}
