//! The `file` reader and the `file` writer, which each join a storage to a format.

mod reader;
#[cfg(any(test, feature = "fuzzing"))]
pub mod test_support;
#[cfg(test)]
mod tests;
pub(crate) mod writer;

pub(crate) use self::reader::{FilesRead, MultiFileReader, check_share, fingerprint, parse_copybook};
