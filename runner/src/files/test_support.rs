//! Reads files with no step around the reader, for tests and the fuzzer.

use std::path::Path;

use serde_json::Value;
use tranche_crds::FileReader;
use tranche_model::{Fault, Heap, Parameters, Result, Row, Scope, write_json};

use super::reader::{CopybookSource, MultiFileReader};
use crate::{
    contract::{Batch, ItemReader, Resume, State},
    secrets::Secrets,
    storage::{Layers, Location},
};

/// A reader's work so far, as a step would have committed it.
#[derive(Clone, Default)]
pub struct TestRun {
    /// Each record as `FILE:LINE`, then its item and parent in JSON, or `filtered`, or its fault's class.
    pub records: Vec<String>,
    /// The faults of the bad records.
    pub faults: Vec<Fault>,
    /// What the next reader opens with.
    pub resume: Resume,
    /// What it is limited to.
    pub share: Option<Value>,
}

impl TestRun {
    /// Opens a new reader and commits up to `most` records. Returns whether there were so many.
    pub fn run(&mut self, spec: &FileReader, folder: &Path, most: usize) -> Result<bool> {
        let mut reader = self.open(spec, folder)?;
        self.go_on(&mut *reader, most)
    }

    /// A new reader, at the last commit.
    pub fn open(&self, spec: &FileReader, folder: &Path) -> Result<Box<dyn ItemReader>> {
        let mut reader = reader(spec, folder, self.share.as_ref())?;
        reader.open(self.resume.clone())?;
        Ok(Box::new(reader))
    }

    /// Commits up to `most` more records. Returns whether there were so many.
    pub fn go_on(&mut self, reader: &mut dyn ItemReader, most: usize) -> Result<bool> {
        let (mut batch, mut next, mut left) = (Batch::default(), self.clone(), most);
        while left > 0 {
            batch.reset(left.min(100));
            reader.read(&mut batch)?;
            if batch.records().is_empty() {
                break;
            }
            left -= batch.records().len();
            (0..batch.records().len()).for_each(|index| next.note(&batch, index));
        }
        let checkpoint = reader.checkpoint()?;
        next.resume.position = Some(checkpoint.position);
        next.resume.journal.extend(checkpoint.journal);
        *self = next;
        Ok(left == 0)
    }

    fn note(&mut self, batch: &Batch, index: usize) {
        let (record, origin) = (&batch.records()[index], batch.origin(index));
        let outcome = match &record.state {
            State::Live => {
                [record.item, record.parent].into_iter().flatten().map(|row| json(row, &batch.heap)).collect()
            }
            State::Filtered => "filtered".to_owned(),
            State::Failed(_, fault) => {
                self.faults.push(fault.clone());
                fault.class.as_ref().map(ToString::to_string).unwrap_or_default()
            }
        };
        self.records.push(format!("{}:{} {outcome}", origin.source.name, origin.line));
    }
}

/// Secrets are in the same folder, as `NAME/KEY`.
fn reader(spec: &FileReader, folder: &Path, share: Option<&Value>) -> Result<MultiFileReader> {
    let layers = Layers::new(spec.entries.as_deref(), spec.decrypt.as_ref(), &Secrets(Some(folder.to_owned())))?;
    let file = spec.cobol.as_ref().and_then(|cobol| Some(Location::in_folder(cobol.copybook_file.as_ref()?, folder)));
    let copybook = CopybookSource { file, scope: Scope::new(Parameters::default(), jiff::tz::TimeZone::UTC) };
    MultiFileReader::at(spec, Location::in_folder(&spec.path, folder), layers, copybook, share)
}

fn json(row: Row, heap: &Heap) -> String {
    let mut text = String::new();
    write_json(tranche_model::Value::Row(row), heap, &mut text);
    text
}

/// One run for each share of the input.
pub fn split(spec: &FileReader, folder: &Path, count: usize) -> Result<Vec<TestRun>> {
    let shares = reader(spec, folder, None)?.split(count)?;
    Ok(shares.into_iter().map(|share| TestRun { share: Some(share), ..TestRun::default() }).collect())
}

/// Reads the input in one go, and returns its records.
///
/// # Panics
/// If a restart after every `step` records, or a split into `count` shares, gives other records.
pub fn read_in_every_way(spec: &FileReader, folder: &Path, step: usize, count: usize) -> Result<Vec<String>> {
    let restarting = |mut run: TestRun| {
        while run.run(spec, folder, step)? {}
        Ok::<_, Fault>(run.records)
    };
    let in_shares = || {
        let mut records = Vec::new();
        for share in split(spec, folder, count)? {
            records.extend(restarting(share)?);
        }
        // Shares of several files are in no order.
        records.sort_by(|a, b| a.split(':').next().cmp(&b.split(':').next()));
        Ok(records)
    };
    let mut whole = TestRun::default();
    let whole = whole.run(spec, folder, usize::MAX).map(|_| whole.records);
    let comparable = |records: &Result<Vec<String>>| records.clone().map_err(|fault| fault.to_string());
    assert_eq!(comparable(&restarting(TestRun::default())), comparable(&whole), "with restarts");
    assert_eq!(comparable(&in_shares()), comparable(&whole), "in shares");
    whole
}
