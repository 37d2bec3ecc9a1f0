//! One instance of a random job: its records, its policy, and what has been done to it from outside.

use std::{fs, rc::Rc};

use fastrand::Rng;
use serde_json::Value;

use super::{
    Feature, Rig,
    input::Format,
    layout::Layout,
    model::{self, Kind, Policy, Record, Results},
    packing::Packer,
    replace,
};

/// The keys of files that arrive late start here.
const FIRST_LATE_INDEX: usize = 90_000;
const LATE_RECORDS: usize = 3;

pub(super) struct Case {
    pub name: String,
    /// The job's parameter. It names the instance's folder, and starts each of its keys.
    pub batch: char,
    pub run: u32,
    pub policy: Policy,
    pub layout: Layout,
    pub packer: Rc<Packer>,
    pub records: Vec<Record>,
    /// Whether its first step truncates the table.
    pub truncates: bool,
    /// Files that came after the job had started, in the order of their names.
    pub late_files: Vec<LateFile>,
    pub replacement: Option<Replacement>,
    /// The instances that ran between its attempts, each with how it ended.
    pub others: Vec<(Case, Value)>,
    pub refusal: Refusal,
}

pub(super) struct LateFile {
    pub name: String,
    pub records: Vec<Record>,
}

/// Other content under the name of a file that has been loaded.
pub(super) struct Replacement {
    pub file: LateFile,
    /// Whether the loaded file had been moved by then.
    pub is_after_move: bool,
}

/// Whether the instance is to end as `TargetChanged`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Refusal {
    Forbidden,
    /// The target has lost what cannot simply be written again. An exact result is as good.
    Allowed,
    /// Its rows are gone. It may archive no more than these files, which it had already.
    Required {
        archived: Vec<String>,
    },
}

impl Case {
    pub(super) fn new(seed: u64, features: Option<&[Feature]>) -> Self {
        let mut random = Rng::with_seed(seed);
        let features = features.map_or_else(|| Feature::choose(&mut random), <[_]>::to_vec);
        let layout = Layout::new(features, &mut random);
        let count = random.usize(layout.chunks()) * layout.chunk_size + random.usize(..layout.chunk_size);
        let mut case = Self::instance(format!("case-{seed}"), 'k', layout, count, &mut random);
        match random.u8(..4) {
            // Which chunks commit before a failure is a matter of chance among partitions.
            _ if case.layout.partitions.is_some() => {}
            // Nor does the model know which bad records show only when the rows are published.
            _ if case.layout.has(Feature::Replace) => {}
            0 => case.policy.limit = random.usize(..=case.policy.limit),
            1 => drop(case.policy.skipped.remove(random.usize(..Kind::BAD.len()))),
            _ => {}
        }
        case
    }

    fn instance(name: String, batch: char, layout: Layout, count: usize, random: &mut Rng) -> Self {
        let bad_share = random.choice([0.0, 0.05, 0.3, 0.7]).unwrap();
        let mut records: Vec<_> = (0..count).map(|index| record(batch, index, bad_share, &layout, random)).collect();
        if layout.format == Format::Families {
            layout.shares(count).for_each(|share| form_families(&mut records[share], random));
        }
        Self {
            name,
            batch,
            run: 1,
            policy: Policy::lenient(&records),
            layout,
            packer: Rc::default(),
            records,
            truncates: false,
            late_files: Vec::new(),
            replacement: None,
            others: Vec::new(),
            refusal: Refusal::Forbidden,
        }
    }

    /// A small instance of the same job, with files of its own, that writes to the same tables.
    pub(super) fn another_instance(&self, random: &mut Rng) -> Self {
        let batch = ('l'..='z').nth(self.others.len()).unwrap();
        let layout = Layout { files: self.layout.files.min(2), ..self.layout.clone() };
        Self {
            run: self.run,
            packer: Rc::clone(&self.packer),
            ..Self::instance(self.name.clone(), batch, layout, 6, random)
        }
    }

    /// A file of good records that no other file has. Its name sorts after the others.
    pub(super) fn late_file(&self, random: &mut Rng) -> LateFile {
        let number = self.late_files.len() + usize::from(self.replacement.is_some());
        let first = FIRST_LATE_INDEX + number * LATE_RECORDS;
        let good = |index| Record { kind: Kind::Good, ..record(self.batch, index, 0.0, &self.layout, random) };
        let name = format!("in-late-{number:02}{}", self.layout.packing.suffix());
        LateFile { name, records: (first..first + LATE_RECORDS).map(good).collect() }
    }

    /// Lets the job skip every bad record, and no more.
    pub(super) fn relax(&mut self) {
        self.policy = Policy::lenient(&self.records);
    }

    /// Follows the remedy of `TargetChanged`: removes what the instance wrote, and raises `run`.
    pub(super) fn start_over(&mut self, rig: &Rig) {
        fs::remove_dir_all(rig.fixture.path(&self.name)).unwrap();
        // An object store keeps its late files, so they are put back everywhere.
        self.late_files.iter().for_each(|file| self.put(rig, &file.name, &file.records));
        self.put_inputs(rig);
        let loaded = if self.layout.has(Feature::Replace) { "" } else { "loaded," };
        let truncate = format!("truncate {loaded} replaced, marks, exported, latest, outputs; {}", replace::old_rows());
        rig.target().sql(&format!("set synchronous_commit = on; {truncate}"));
        (self.run, self.replacement, self.refusal) = (self.run + 1, None, Refusal::Forbidden);
        self.others.clear();
    }

    /// What the model gives if these records follow the instance's own.
    pub(super) fn expected(&self, late: &[Record]) -> Results {
        let chunk_size = if self.layout.is_atomic { usize::MAX } else { self.layout.chunk_size };
        model::run(&[&self.records[..], late].concat(), chunk_size, &self.policy)
    }

    /// The files that are there from the start.
    pub(super) fn inputs(&self) -> impl Iterator<Item = (String, &[Record])> {
        let name = |file: usize| format!("in-{file:02}{}", self.layout.packing.suffix());
        self.layout.shares(self.records.len()).enumerate().map(move |(file, share)| (name(file), &self.records[share]))
    }

    pub(super) fn put_inputs(&self, rig: &Rig) {
        fs::create_dir_all(rig.fixture.path(&self.path(""))).unwrap();
        self.packer.give_secrets_to(&rig.fixture, self.layout.packing);
        self.inputs().for_each(|(name, records)| self.put(rig, &name, records));
    }

    pub(super) fn put(&self, rig: &Rig, name: &str, records: &[Record]) {
        match &rig.store {
            Some(store) => store.put(&format!("inbox/{}", self.path(name)), self.content(records)),
            None => rig.fixture.write(&self.path(name), self.content(records)),
        }
    }

    pub(super) fn content(&self, records: &[Record]) -> Vec<u8> {
        self.packer.pack(self.layout.packing, self.layout.format, records)
    }

    /// The path of a file in the instance's folder, from the fixture's.
    pub(super) fn path(&self, name: &str) -> String {
        format!("{}/{}/{name}", self.name, self.batch)
    }
}

impl Policy {
    /// Skips every bad record, and no more.
    fn lenient(records: &[Record]) -> Self {
        let limit = records.iter().filter(|record| record.class().is_some()).count();
        Self { skipped: Kind::BAD.iter().filter_map(|kind| kind.class()).collect(), limit }
    }
}

fn record(batch: char, index: usize, bad_share: f64, layout: &Layout, random: &mut Rng) -> Record {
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
    Record { key: format!("{batch}{index:06}"), kind, amount, note: format!("({note})"), parent: None }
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
