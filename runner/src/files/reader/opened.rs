//! Opens a stored file through its layers.

use glob::Pattern;
use serde_json::Value;
use tranche_crds::FileReader;
use tranche_model::{Bindings, Heap, Result, Template};

use super::archive::OpenArchive;
use crate::{
    contract::StepContext,
    formats::{FormatReader, InputFile, Mark, changed},
    storage::{Check, Entry, FileBytes, Layers, Payload},
};

pub(super) enum Opened {
    File(InputFile),
    Archive(OpenArchive),
}

/// What the expressions in `entries` give matches only itself.
pub(super) fn layers(spec: &FileReader, context: &StepContext) -> Result<Layers> {
    let render = |glob: &str| {
        Template::compile(glob, &context.scope)?.render(&mut Heap::default(), &Bindings::default(), Pattern::escape)
    };
    let entries = spec.entries.as_deref().map(render).transpose()?;
    Layers::new(entries.as_deref(), spec.decrypt.as_ref(), &context.secrets)
}

/// It reads nothing yet.
pub(super) fn stored(entry: &Entry) -> Result<Box<dyn FileBytes>> {
    entry.open_stored().map_err(|fault| fault.at(&entry.name))
}

/// `range` is the part of it that is to be read.
pub(super) fn open(
    layers: &Layers,
    Entry { name, .. }: &Entry,
    stored: Box<dyn FileBytes>,
    range: Option<&Value>,
    check: Check,
) -> Result<Opened> {
    match layers.open(name, stored, check)? {
        Payload::File(bytes) => Ok(Opened::File(InputFile { name: name.clone(), bytes })),
        Payload::Archive(_) if range.is_some() => {
            Err(changed("was split into partitions as a plain file, and is an archive now").at(name))
        }
        Payload::Archive(entries) => Ok(Opened::Archive(OpenArchive::new(name, entries))),
    }
}

impl Opened {
    /// Whether it holds just what was read of it. See [`FormatReader::is_unchanged`].
    pub(super) fn holds(self, format: &mut dyn FormatReader, range: Option<&Value>, marks: &[Mark]) -> Result<bool> {
        match self {
            Self::File(file) => format.is_unchanged(file, range, marks),
            Self::Archive(archive) => archive.holds(marks),
        }
    }
}
