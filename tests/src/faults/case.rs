//! A random job: its records, its policy and how it is laid out.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    Rig,
    input::{FIELDS, Format, Packing},
    model::{self, Kind, Policy, Record, Results},
};
use crate::{PASS_THROUGH, Postgres, Scene};

/// One job, made from a seed.
pub struct Case {
    pub(super) name: String,
    pub(super) policy: Policy,
    layout: Layout,
    records: Vec<Record>,
}

#[derive(Debug)]
struct Layout {
    format: Format,
    packing: Packing,
    files: usize,
    chunk_size: usize,
    is_atomic: bool,
    partitions: Option<usize>,
    /// Whether the items pass through a program.
    has_program: bool,
    /// Whether each item is looked up in a table.
    has_lookup: bool,
    /// Whether the table is written by a statement for each item.
    has_statement: bool,
    /// Whether the items also go to a file.
    has_copy: bool,
    /// Whether a last step reads the table and writes another, by upsert.
    has_export: bool,
}

impl Case {
    /// The case of this seed.
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let chunk_size = random.choice([1, 2, 3, 7, 20, 150]).unwrap();
        let partitions = random.choice([None, None, None, Some(3)]).unwrap();
        let layout = Layout {
            format: random.choice(Format::ALL).unwrap(),
            packing: random
                .choice([Packing::Plain, Packing::Plain, Packing::Plain, Packing::Gzip, Packing::Zstd])
                .unwrap(),
            files: random.choice([1, 1, 2, 5]).unwrap(),
            chunk_size,
            is_atomic: random.u8(..8) == 0 && partitions.is_none(),
            partitions,
            has_program: random.u8(..8) == 0,
            has_lookup: random.u8(..4) == 0,
            has_statement: random.u8(..4) == 0,
            has_copy: random.bool() && partitions.is_none(),
            has_export: random.u8(..4) == 0,
        };
        let (count, bad_share) =
            (random.usize(8 * chunk_size..=16 * chunk_size), random.choice([0.0, 0.05, 0.3, 0.7]).unwrap());
        let mut records: Vec<_> = (0..count).map(|index| record(index, bad_share, &layout, &mut random)).collect();
        if layout.format == Format::Families {
            layout.shares(count).for_each(|share| form_families(&mut records[share], &mut random));
        }
        let bad = records.iter().filter(|record| record.class().is_some()).count();
        let mut policy = Policy::lenient(bad);
        match random.u8(..4) {
            // Which chunks commit before a failure is a matter of chance among partitions.
            _ if partitions.is_some() => {}
            0 => policy.limit = random.usize(..=bad),
            1 => drop(policy.skipped.remove(random.usize(..Kind::BAD.len()))),
            _ => {}
        }
        Self { name: format!("case-{seed}"), policy, layout, records }
    }

    /// Lets the job skip every bad record, and no more.
    pub(super) fn relax(&mut self) {
        self.policy = Policy::lenient(self.records.iter().filter(|record| record.class().is_some()).count());
    }

    /// Makes the files, and empty tables. They have no unique key, so a doubled row shows.
    pub(super) fn set_up(&self, rig: &Rig) {
        let Layout { format, packing, .. } = self.layout;
        for (file, share) in self.layout.shares(self.records.len()).enumerate() {
            let name = format!("{}/in-{file}{}", self.name, packing.suffix());
            let content = packing.pack(format.text(&self.records[share]));
            match &rig.store {
                Some(store) => store.put(&format!("inbox/{name}"), content),
                None => rig.scene.write(&name, content),
            }
        }
        std::fs::create_dir_all(rig.scene.path(&self.name)).unwrap();
        rig.target.sql(
            "drop table if exists loaded, tags, marks, exported; drop domain if exists amount;
            create domain amount as numeric(12, 2);
            create table tags (tag text primary key); insert into tags values ('Good'), ('Rejected');
            create table loaded (key text, tag text check (tag <> 'Rejected') references tags, amount numeric(12, 2), note text);
            create table marks (step text); create table exported (like loaded, primary key (key))",
        );
    }

    pub(super) fn spec(&self, rig: &Rig, retry: Value) -> Value {
        let mut file = self.layout.format.settings();
        file["path"] = json!(format!("{}{}/in-*", if rig.store.is_some() { "s3://inbox/" } else { "" }, self.name));
        let mark = |name: &str| json!({"name": name, "retry": retry, "sql": {"query": format!("insert into marks values ('{name}')")}});
        let Layout { partitions, format, has_program, has_lookup, has_statement, has_copy, has_export, .. } =
            self.layout;
        let program = has_program.then(|| json!({"exec": {"command": ["python3", "-c", PASS_THROUGH]}}));
        let lookup = has_lookup.then(|| {
            let query = "select lower($1) as key where $2 <> 'Missing'";
            json!({"lookup": {"query": query, "args": ["item.key.upperAscii()", "item.tag"]}})
        });
        let insert = json!({"query": "insert into loaded values ($1, $2, $3::amount, $4)", "args": FIELDS.map(|it| format!("item.{it}"))});
        let table = if has_statement { json!({"sql": insert}) } else { json!({"table": "loaded"}) };
        let checks =
            [json!({"filter": "item.tag != 'Filtered'"}), json!({"validate": {"rule": "item.tag != 'Invalid'"}})];
        let copy = has_copy.then(|| json!({"file": {"path": format!("{}/copy.jsonl", self.name), "jsonLines": {}}}));
        let load = json!({
            "name": "load",
            "reader": {"file": file},
            "processors": format.processors().into_iter().chain(program).chain(lookup).chain(checks).collect::<Value>(),
            "writers": std::iter::once(json!({"postgres": table})).chain(copy).collect::<Value>(),
            "partition": partitions.map(|count| json!({"count": count})),
            "exitCodes": [{"if": "step.skipped > 0", "code": "SKIPS"}],
            "chunkSize": self.layout.chunk_size,
            "atomic": self.layout.is_atomic,
            "retry": retry,
            "skip": {"errors": self.policy.skipped, "limit": self.policy.limit},
        });
        let export = json!({
            "name": "export", "after": ["load"], "if": has_export.to_string(), "retry": retry,
            "reader": {"postgres": {"query": "select * from loaded", "key": ["key"]}},
            "writers": [{"postgres": {"table": "exported", "onConflict": {"key": ["key"], "action": "Update"}}}],
            "chunkSize": self.layout.chunk_size * 3,
        });
        let branch = |name: &str, exit: &str| {
            let mut step = mark(name);
            step["after"] = json!([{"step": "load", "exit": exit}]);
            step
        };
        json!({
            "connections": [{"name": "target", "secretKeyRef": {"name": "target", "key": "uri"}}],
            "steps": [mark("before"), load, branch("clean", "COMPLETED"), branch("skips", "SKIPS"), export],
        })
    }

    /// Compares what a job that has ended left behind with the model's results, and returns whether it completed.
    pub(super) fn check(&self, scene: &Scene, target: &Postgres, summary: &Value) -> bool {
        let chunk_size = if self.layout.is_atomic { usize::MAX } else { self.layout.chunk_size };
        let expected = model::run(&self.records, chunk_size, &self.policy);
        let skip = |skip: &Value| {
            let text = skip["text"].as_str().unwrap();
            format!("{} {}", &text[text.find("k0").unwrap()..][..7], skip["class"].as_str().unwrap())
        };
        let mut skips: Vec<_> = scene.skips().iter().filter(|skip| skip["committed"] == true).map(skip).collect();
        if self.layout.partitions.is_some() {
            skips.sort();
        }
        let found = Results {
            is_complete: summary["phase"] == "Completed",
            rows: target.sql("select * from loaded order by key"),
            skips,
            counters: ["read", "written", "filtered", "skipped"]
                .map(|counter| summary["steps"][1][counter].as_u64().unwrap() as usize),
        };
        let context = format!("{} {:?} {:?}: {summary:#}", self.name, self.layout, self.policy);
        assert_eq!((found.is_complete, found.counters), (expected.is_complete, expected.counters), "{context}");
        assert_eq!(found, expected, "{context}");
        let reasons: &[&str] = if found.is_complete { &["Completed"] } else { &["BadRecord", "SkipLimitExceeded"] };
        assert!(reasons.contains(&summary["reason"].as_str().unwrap()), "{context}");
        let branch = found.is_complete.then_some(if found.skips.is_empty() { "clean" } else { "skips" });
        let marks: Vec<_> = ["before"].into_iter().chain(branch).collect();
        assert_eq!(target.sql("select step from marks order by step"), marks, "{context}");
        let rows_if = |is_wanted: bool| (is_wanted && found.is_complete).then(|| found.rows.clone());
        assert_eq!(self.copy(scene), rows_if(self.layout.has_copy), "{context}");
        assert_eq!(
            target.sql("select * from exported order by key"),
            rows_if(self.layout.has_export).unwrap_or_default(),
            "{context}"
        );
        found.is_complete
    }

    /// The rows of the file that the job writes, once that has appeared.
    fn copy(&self, scene: &Scene) -> Option<Vec<String>> {
        let text = std::fs::read_to_string(scene.path(&format!("{}/copy.jsonl", self.name))).ok()?;
        let row = |line: &str| {
            let item: Value = line.parse().unwrap();
            let amount = item["amount"].as_f64().unwrap_or_else(|| item["amount"].as_str().unwrap().parse().unwrap());
            let text = |field: &str| item[field].as_str().unwrap();
            format!("{}|{}|{amount:.2}|{}", text("key"), text("tag"), text("note"))
        };
        Some(text.lines().map(row).collect())
    }

    pub(super) fn len(&self) -> usize {
        self.records.len()
    }
}

impl Layout {
    /// Which of so many records each file has.
    fn shares(&self, count: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.files).map(move |file| count * file / self.files..count * (file + 1) / self.files)
    }
}

impl Policy {
    fn lenient(limit: usize) -> Self {
        Self { skipped: Kind::BAD.iter().filter_map(|kind| kind.class()).collect(), limit }
    }
}

fn record(index: usize, bad_share: f64, layout: &Layout, random: &mut Rng) -> Record {
    let bad_kinds = &Kind::BAD[..Kind::BAD.len() - usize::from(!layout.has_lookup)];
    let kind = match random.f64() {
        draw if draw < bad_share => *random.choice(bad_kinds).unwrap(),
        draw if draw > 0.9 => Kind::Filtered,
        _ => Kind::Good,
    };
    let amount = match kind {
        Kind::Unparsable => "much".to_owned(),
        Kind::TooPrecise => "0.12345".to_owned(),
        _ => format!("{}.{:02}", random.i32(-99_999..99_999), random.u8(..100)),
    };
    let pieces = ["a", "é", "界", ", ", "\"", "<&>", "\\.", if layout.format.holds_line_breaks() { "\n" } else { " " }];
    let note: String = (0..random.usize(..18)).map(|_| random.choice(pieces).unwrap()).collect();
    Record { key: format!("k{index:06}"), kind, amount, note: format!("({note})"), parent: None }
}

/// Makes most of a file's records details of an earlier one.
fn form_families(records: &mut [Record], random: &mut Rng) {
    for family in records.chunk_by_mut(|_, _| random.u8(..4) > 0) {
        let (head, details) = family.split_first_mut().unwrap();
        for detail in details {
            detail.parent = Some(head.kind);
            detail.note.insert_str(0, &head.key);
        }
    }
}
