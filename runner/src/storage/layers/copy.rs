//! Lets a format seek in a compressed file.

use tranche_model::Result;

use super::scratch::{Part, Scratch};
use crate::storage::{Change, FileBytes, Stream};

/// The file itself if it can seek, or else a temporary copy of its content.
pub(crate) fn seekable(file: Box<dyn FileBytes>) -> Result<Box<dyn FileBytes>> {
    if file.can_seek() {
        return Ok(file);
    }
    // What was decrypted is in a scratch file already, so this content is no secret.
    let content = Scratch::new(file.size(), false).append(&mut file.read_from(0)?)?;
    Ok(Box::new(Copied { version: file.version(), original: file, content }))
}

struct Copied {
    original: Box<dyn FileBytes>,
    version: Option<String>,
    content: Part,
}

impl FileBytes for Copied {
    fn size(&self) -> u64 {
        self.content.len()
    }

    fn version(&self) -> Option<String> {
        self.version.clone()
    }

    fn read_from(&self, offset: u64) -> Result<Stream> {
        Ok(Box::new(self.content.starting_at(offset)))
    }

    /// The copy keeps the version that it was made of, so a restart finds a change that was only possible.
    fn change(&mut self) -> Result<Change> {
        Ok(if let Change::Certain = self.original.change()? { Change::Certain } else { Change::None })
    }
}
