//! Tests of the file reader, with no step around it.

mod archives;
mod changes;
mod cobol;
mod delimited;
mod encodings;
mod excel;
mod fixed_width;
mod footers;
#[path = "../../../../tests/src/gpg.rs"]
mod gpg;
mod json;
mod ordinary;
mod other_formats;
mod parquet;
#[path = "../../../../tests/src/parquet_files.rs"]
mod parquet_files;
mod pgp;
mod properties;
mod records;
mod remedies;
mod shares;
mod wide;
mod xml;

use std::fs;

use tempfile::TempDir;
use tranche_crds::FileReader;
use tranche_model::{Fault, Reason, Result};

use super::test_support::{self, TestRun};

/// A folder, and a reader's settings.
pub(super) struct Input {
    folder: TempDir,
    spec: FileReader,
}

impl Input {
    /// `settings` is the inside of a YAML flow mapping. Its `path` is `f` unless it says otherwise.
    pub(super) fn new(settings: &str) -> Self {
        Self { folder: TempDir::new().unwrap(), spec: spec(settings) }
    }

    pub(super) fn of(settings: &str, content: impl AsRef<[u8]>) -> Self {
        let input = Self::new(settings);
        input.write(&input.spec.path, content);
        input
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The records, which must be the same with a restart after each one, and in three shares.
    #[track_caller]
    pub(super) fn records(&self) -> Vec<String> {
        brief(&test_support::read_in_every_way(&self.spec, self.folder.path(), 1, 3).unwrap())
    }

    /// The records without their places.
    #[track_caller]
    fn items(&self) -> Vec<String> {
        self.records().iter().map(|record| record.split_once(' ').unwrap().1.to_owned()).collect()
    }

    /// The messages of the bad records.
    #[track_caller]
    fn faults(&self) -> Vec<String> {
        self.committed(usize::MAX).faults.iter().map(Fault::to_string).collect()
    }

    #[track_caller]
    fn committed(&self, records: usize) -> TestRun {
        let mut run = TestRun::default();
        run.run(&self.spec, self.folder.path(), records).unwrap();
        run
    }

    /// All records, once a restart has read the rest.
    fn finish(&self, earlier: &TestRun) -> Result<Vec<String>> {
        let mut run = earlier.clone();
        run.run(&self.spec, self.folder.path(), usize::MAX)?;
        Ok(brief(&run.records))
    }

    #[track_caller]
    pub(super) fn refuses(&self, reason: Reason, words: &str) {
        assert_refused(self.finish(&TestRun::default()), reason, words);
    }
}

fn spec(settings: &str) -> FileReader {
    let path = if settings.contains("path:") { "" } else { "path: f, " };
    serde_saphyr::from_str(&format!("{{{path}{}}}", settings.replace('\n', " "))).unwrap()
}

/// Leaves out the usual file name, and writes JSON's quotes as apostrophes.
fn brief(records: &[String]) -> Vec<String> {
    records.iter().map(|record| record.strip_prefix("f:").unwrap_or(record).replace('"', "'")).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, reason: Reason, words: &str) {
    let fault = result.unwrap_err();
    assert!(fault.reason == reason && fault.to_string().contains(words), "{}: {fault}", fault.reason);
}
