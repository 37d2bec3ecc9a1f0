//! What a file holds, and how to tell without reading it that it still does.

use std::{fmt, io::Read};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tranche_model::Result;

use crate::{
    background,
    storage::{FileState, Place, unreadable},
};

/// A file's name and state, as digests of their parts. The repository stores it as text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Version {
    pub name: u64,
    /// Of the name and [`FileState::edit`].
    pub edit: u64,
    /// Of [`FileState::tag`].
    pub tag: u64,
}

impl Version {
    pub(super) fn of(path: &str, state: &FileState) -> Self {
        let tag = short_digest(state.tag.as_deref().unwrap_or_default());
        Self { name: Self::name_of(path), edit: short_digest(&format!("{path}\0{}", state.edit)), tag }
    }

    pub(super) fn name_of(path: &str) -> u64 {
        short_digest(path)
    }

    pub(super) fn parse(text: &str) -> Self {
        let mut parts = text.split('-').map(|part| u64::from_str_radix(part, 16).unwrap_or_default());
        let [name, edit, tag] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        Self { name, edit, tag }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{:x}-{:x}", self.name, self.edit, self.tag)
    }
}

impl From<String> for Version {
    fn from(text: String) -> Self {
        Self::parse(&text)
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

fn short_digest(text: &str) -> u64 {
    u64::from_be_bytes(*Sha256::digest(text).first_chunk().expect("a digest is longer"))
}

/// `None` if there is no file. It blocks.
pub(super) fn version_at(file: &Place) -> Result<Option<Version>> {
    Ok(file.state()?.map(|state| Version::of(&file.name, &state)))
}

/// The SHA-256 of a file's stored bytes, or `None` if there is no file. It blocks.
pub(super) fn digest_at(file: &Place) -> Result<Option<String>> {
    let read = || {
        let Some(mut stream) = file.read()? else { return Ok(None) };
        let (mut digest, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
        loop {
            background::check_cancelled()?;
            match stream.read(&mut buffer).map_err(unreadable)? {
                0 => return Ok(Some(hex::encode(digest.finalize()))),
                count => digest.update(&buffer[..count]),
            }
        }
    };
    read().or_else(|fault| if file.state()?.is_none() { Ok(None) } else { Err(fault) })
}

/// The file's version, if it has this content. It is read unless its storage vouches for the `known` version. It blocks.
pub(super) fn version_with(file: &Place, digest: &str, known: Option<Version>) -> Result<Option<Version>> {
    let Some(state) = file.state()? else { return Ok(None) };
    let version = Version::of(&file.name, &state);
    let has_it = state.tag.is_some() && known == Some(version)
        || digest_at(file)?.as_deref() == Some(digest) && version_at(file)?.is_some_and(|now| now.edit == version.edit);
    Ok(has_it.then_some(version))
}
