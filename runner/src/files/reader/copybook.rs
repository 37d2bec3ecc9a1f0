//! Gets the copybook of a COBOL reader, and notices that it has changed.

use std::io::Read;

use tranche_cobol::{Copybook, MAX_COPYBOOK_BYTES};
use tranche_crds::FileReader;
use tranche_model::{Encoding, Fault, Reason, Result, Scope};

use crate::{
    contract::StepContext,
    formats::CobolLayout,
    storage::{Location, unreadable},
};

/// The length of a line in a mainframe's library, which has no line ends.
const CARD_BYTES: usize = 80;

pub(crate) struct CopybookSource {
    /// That of the `copybookFile`, if there is one.
    pub file: Option<Location>,
    pub scope: Scope,
}

impl CopybookSource {
    /// It reads nothing yet.
    pub(super) fn new(spec: &FileReader, context: &StepContext) -> Result<Self> {
        let path = spec.cobol.as_ref().and_then(|cobol| cobol.copybook_file.as_ref());
        Ok(Self { file: path.map(|path| Location::new(path, context)).transpose()?, scope: context.scope.clone() })
    }

    /// `None` for any other format. It blocks.
    pub(super) fn load(&self, spec: &FileReader) -> Result<Option<CobolLayout>> {
        let Some(cobol) = &spec.cobol else { return Ok(None) };
        let encoding = spec.known_encoding().ok_or_else(|| Fault::invalid_spec("cobol needs an `encoding`"))?;
        let copybook = match &self.file {
            Some(file) => parse_copybook(&read(file)?, encoding).map_err(|fault| fault.at(&file.text)),
            None => Copybook::parse(cobol.copybook.as_deref().unwrap_or_default(), encoding),
        };
        Ok(Some(CobolLayout { copybook: copybook?, scope: self.scope.clone() }))
    }
}

fn read(file: &Location) -> Result<Vec<u8>> {
    let (found, mut bytes) = (file.list()?, Vec::new());
    if found.len() != 1 {
        let problem = if found.len() == 0 { "there is no file" } else { "several files match" };
        return Err(Fault::new(Reason::InputMissing, format!("copybookFile: {problem} {}", file.text))
            .with_remedy("Put the copybook there, or its text in `copybook`, and restart"));
    }
    let stream = found.entry(0).open_stored().and_then(|stored| stored.read_from(0));
    let read = stream.and_then(|it| it.take(MAX_COPYBOOK_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(unreadable));
    read.map(|_| bytes).map_err(|fault| fault.at(&file.text))
}

/// A copybook that came in binary mode, as its data must, is in EBCDIC too. `encoding` is that of the data.
pub(crate) fn parse_copybook(bytes: &[u8], encoding: Encoding) -> Result<Copybook> {
    if !matches!(encoding, Encoding::Ebcdic(_)) || bytes.contains(&b' ') {
        return Copybook::parse(&Encoding::UTF_8.decode_lossy(bytes), encoding);
    }
    let mut text = encoding.decode_lossy(bytes);
    if !text.contains('\n') {
        text = bytes.chunks(CARD_BYTES).map(|card| encoding.decode_lossy(card) + "\n").collect();
    }
    Copybook::parse(&text, encoding)
}

/// Fails if records were committed under another copybook than the one whose digest is `now`.
pub(super) fn check_unchanged(committed: Option<&str>, now: Option<&str>) -> Result<()> {
    match committed.is_some_and(|committed| Some(committed) != now) {
        true => Err(Fault::new(Reason::SpecChanged, "the copybook has changed since records were committed with it")
            .with_remedy("Put it back as it was, or remove what the step wrote and raise `run`")),
        false => Ok(()),
    }
}
