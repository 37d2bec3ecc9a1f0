//! Compares all that an instance has left behind with the model: tables, skips, counters and files.

use std::{collections::BTreeMap, fs, io::Write};

use parquet::{file::serialized_reader::SerializedFileReader, record::Field};
use serde_json::Value;

use super::{
    Case, Feature, Rig,
    case::{LateFile, Refusal},
    grouped,
    model::{self, Results},
};
use crate::files_in;

const COPY: &str = "copy.jsonl";

impl Case {
    /// Panics unless an instance that has ended so is as the model says.
    pub(super) fn check(&self, rig: &Rig, summary: &Value) {
        let (target, batch, context) = (rig.target(), self.batch, self.context(summary));
        let mut client = target.client();
        let mut own_rows =
            |table: &str| client.sql(&format!("select * from {table} where key ^@ '{batch}' order by key"));
        let steps = summary["steps"].as_array().unwrap_or_else(|| panic!("no step has run: {context}"));
        let load = steps.iter().find(|step| step["name"] == "load").unwrap();
        let found = Results {
            is_complete: summary["phase"] == "Completed",
            rows: own_rows("loaded"),
            skips: self.skips(rig),
            counters: ["read", "written", "filtered", "skipped"]
                .map(|counter| load[counter].as_u64().unwrap() as usize),
        };
        // A late file may be loaded or left, but only as a whole.
        let is_loaded = |file: &&LateFile| found.rows.iter().any(|row| row.starts_with(&file.records[0].key));
        let loaded: Vec<_> = self.late_files.iter().filter(is_loaded).collect();
        let expected = self.expected(&loaded.iter().flat_map(|file| file.records.clone()).collect::<Vec<_>>());
        assert_eq!((found.is_complete, found.counters), (expected.is_complete, expected.counters), "{context}");
        assert_eq!(found, expected, "{context}");
        let has_unread_file = loaded.len() < self.late_files.len() || self.replacement.is_some();
        match summary["reason"].as_str().unwrap() {
            "Completed" if found.is_complete => {}
            // The runner was killed after the end, and the next one has found other files.
            "AlreadyCompleted" if found.is_complete && has_unread_file => {}
            "BadRecord" | "SkipLimitExceeded" if !found.is_complete => {}
            _ => panic!("the reason is wrong: {context}"),
        }

        if self.layout.replaces() {
            self.check_replaced(rig, summary, &found);
        }
        let rows_if = |is_wanted: bool| (is_wanted && found.is_complete).then(|| found.rows.clone());
        assert_eq!(own_rows("exported"), rows_if(self.layout.has_export).unwrap_or_default(), "{context}");
        let changes = if self.layout.has(Feature::UpsertAndDelete) { &found.rows[..] } else { &[] };
        assert_eq!(own_rows("latest"), model::latest(changes), "upserts and deletes are out of order: {context}");
        let branch = found.is_complete.then_some(if found.skips.is_empty() { "clean" } else { "skips" });
        let marks: Vec<_> = ["before"].into_iter().chain(branch).collect();
        assert_eq!(
            client.sql(&format!("select step from marks where batch = '{batch}' order by 1")),
            marks,
            "{context}"
        );
        if self.layout.has(Feature::Outputs) && found.is_complete {
            let stored = format!(
                "select count(*), count(distinct (instance, previous)), min(least), max(greatest)
                from outputs where batch = '{batch}'"
            );
            let extremes = client.sql(&format!("select 2, 1, min(key), max(key) from loaded where key ^@ '{batch}'"));
            assert_eq!(client.sql(&stored), extremes, "{context}");
        }

        let mut files = self.files(rig);
        assert_eq!(files.remove(COPY).as_deref().map(rows_of_copy), rows_if(self.layout.has_copy), "{context}");
        assert_eq!(files.remove("copy.parquet").map(rows_of_parquet), rows_if(self.layout.has_copy), "{context}");
        let expected = grouped::files_of(&rows_if(self.layout.has_copy).unwrap_or_default());
        assert_eq!(grouped::take_from(&mut files), expected, "{context}");
        if !found.is_complete {
            files.retain(|name, _| !name.starts_with(".tranche-"));
        }
        let expected = if rig.store.is_some() { BTreeMap::new() } else { self.expected_files(&found, &loaded) };
        assert!(files.keys().eq(expected.keys()), "files are {:?}, not {:?}: {context}", files.keys(), expected.keys());
        assert!(files == expected, "a file has the wrong content: {context}");
    }

    /// Panics unless an instance may end as `TargetChanged`, and has kept the files that it would need again.
    pub(super) fn check_refusal(&self, rig: &Rig, summary: &Value) {
        match &self.refusal {
            Refusal::Forbidden => panic!("it should have gone on: {}", self.context(summary)),
            Refusal::Allowed => {}
            Refusal::Required { archived } => {
                assert_eq!(
                    &self.archived(rig),
                    archived,
                    "files of lost rows were archived: {}",
                    self.context(summary)
                );
            }
        }
    }

    pub(super) fn archived(&self, rig: &Rig) -> Vec<String> {
        self.files(rig).into_keys().filter(|name| name.starts_with("archive/")).collect()
    }

    pub(super) fn context(&self, summary: &Value) -> String {
        format!("{} batch {} {:?} {:?}: {summary}", self.name, self.batch, self.layout, self.policy)
    }

    fn skips(&self, rig: &Rig) -> Vec<String> {
        let (batch, run) = (format!("batch={}", self.batch), self.run.to_string());
        let listed =
            rig.fixture.tranche(&["skips", &self.name, "-p", &batch, "--run", &run, "-o", "json"]).exits(0).json();
        let brief = |skip: &Value| {
            let text = skip["text"].as_str().unwrap();
            let key = &text[text.find(&format!("{}0", self.batch)).unwrap()..][..7];
            format!("{key} {}", skip["class"].as_str().unwrap())
        };
        let mut skips: Vec<_> =
            listed.as_array().unwrap().iter().filter(|skip| skip["committed"] == true).map(brief).collect();
        if self.layout.partitions.is_some() {
            skips.sort();
        }
        skips
    }

    fn files(&self, rig: &Rig) -> BTreeMap<String, Vec<u8>> {
        let folder = rig.fixture.path(&self.path(""));
        files_in(&folder).into_iter().map(|name| (name.clone(), fs::read(folder.join(name)).unwrap())).collect()
    }

    /// A file is in the archive if the job has completed and has loaded it as it is. Any other is where it arrived.
    fn expected_files(&self, results: &Results, loaded: &[&LateFile]) -> BTreeMap<String, Vec<u8>> {
        let archives = results.is_complete && self.layout.has(Feature::Archive);
        let place = |name: &str, is_loaded| format!("{}{name}", if archives && is_loaded { "archive/" } else { "" });
        let mut files: BTreeMap<_, _> = self.inputs().map(|(name, records)| (place(&name, true), records)).collect();
        for file in &self.late_files {
            files.insert(place(&file.name, loaded.iter().any(|it| it.name == file.name)), &file.records);
        }
        if let Some(replacement) = &self.replacement {
            if !replacement.is_after_move {
                files.remove(&place(&replacement.file.name, true));
            }
            files.insert(replacement.file.name.clone(), &replacement.file.records);
        }
        files.into_iter().map(|(name, records)| (name, self.content(records))).collect()
    }
}

fn rows_of_copy(content: &[u8]) -> Vec<String> {
    let row = |line: &str| {
        let item: Value = line.parse().unwrap();
        let amount = item["amount"].as_f64().unwrap_or_else(|| item["amount"].as_str().unwrap().parse().unwrap());
        let text = |field: &str| item[field].as_str().unwrap();
        format!("{}|{}|{amount:.2}|{}", text("key"), text("tag"), text("note"))
    };
    str::from_utf8(content).unwrap().lines().map(row).collect()
}

fn rows_of_parquet(content: Vec<u8>) -> Vec<String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&content).unwrap();
    let line = |row: parquet::record::Row| {
        let text = |field: &Field| if let Field::Str(text) = field { text.clone() } else { field.to_string() };
        row.get_column_iter().map(|(name, field)| (name, text(field))).collect::<Value>().to_string() + "\n"
    };
    let lines: String = SerializedFileReader::new(file).unwrap().into_iter().map(|row| line(row.unwrap())).collect();
    rows_of_copy(lines.as_bytes())
}
