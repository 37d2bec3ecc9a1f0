//! The shape of a random job, and its spec.

use std::ops::Range;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    Case, Rig, grouped,
    input::{FIELDS, Format},
    packing::Packing,
    replace,
};
use crate::PASS_THROUGH;

/// More than the 16 that one process works on at once.
const MANY_PARTITIONS: usize = 24;

/// Something about a job that a test may ask for. Otherwise it is left to chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Feature {
    /// A `move` step archives the inputs.
    Archive,
    /// Some partitions wait for others to end.
    ManyPartitions,
    /// An upsert writer and a delete writer share a table.
    UpsertAndDelete,
    /// The load only replaces rows.
    Replace,
    /// It replaces the rows of one table while it adds to another.
    ReplaceBeside,
    /// Three connections write neighbouring chunks at once.
    Sessions,
    /// The servers have settings that an administrator may choose, and few do.
    OddSettings,
    /// Scripts with arguments store `instance`, `previous`, and the load's `min` and `max`.
    Outputs,
    /// The inputs are Parquet, and are copied to files unless there are partitions. Either may also be by chance.
    Parquet,
    /// The inputs are archives or PGP messages.
    Layers,
    /// The inputs are workbooks, as they may otherwise be by chance.
    Excel,
}

#[derive(Clone, Debug)]
pub(super) struct Layout {
    pub features: Vec<Feature>,
    pub format: Format,
    pub packing: Packing,
    pub files: usize,
    pub chunk_size: usize,
    pub is_atomic: bool,
    pub partitions: Option<usize>,
    /// Whether the items pass through a program.
    pub has_program: bool,
    /// Whether each item is looked up in a table.
    pub has_lookup: bool,
    /// Whether the table is written by a statement for each item.
    pub has_statement: bool,
    /// Whether the items also go to a JSON and a Parquet file, and to [`grouped`] files.
    pub has_copy: bool,
    /// Whether a last step reads the table and writes another, by upsert.
    pub has_export: bool,
}

impl Feature {
    pub(super) fn choose(random: &mut Rng) -> Vec<Self> {
        let writing = match random.u8(..10) {
            0 => Some(Self::ManyPartitions),
            1 | 2 => Some(Self::UpsertAndDelete),
            3 => Some(Self::Replace),
            4 => Some(Self::ReplaceBeside),
            5 | 6 => Some(Self::Sessions),
            _ => None,
        };
        let (archive, settings) = (random.bool(), random.u8(..4) == 0);
        let outputs = (random.u8(..3) == 0).then_some(Self::Outputs);
        let layers = (random.u8(..5) == 0).then_some(Self::Layers);
        [archive.then_some(Self::Archive), writing, settings.then_some(Self::OddSettings), layers, outputs]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Layout {
    pub(super) fn new(features: Vec<Feature>, random: &mut Rng) -> Self {
        let has_many = features.contains(&Feature::ManyPartitions);
        let overlaps = features.contains(&Feature::Sessions);
        let partitions = match random.u8(..4) {
            _ if has_many => Some(MANY_PARTITIONS),
            _ if overlaps => None,
            // Partitions keep no order, so a job may not upsert with them.
            0 if !features.contains(&Feature::UpsertAndDelete) => Some(3),
            _ => None,
        };
        let format = random.choice(Format::ALL).unwrap();
        let is_parquet = features.contains(&Feature::Parquet);
        let format = if is_parquet { Format::Parquet } else { format };
        let format = if features.contains(&Feature::Excel) { Format::Excel } else { format };
        let packings: &[_] = match features.contains(&Feature::Layers) {
            true => &Packing::ARCHIVES_AND_PGP,
            false => &[Packing::Plain, Packing::Plain, Packing::Plain, Packing::Gzip, Packing::Zstd],
        };
        let packing = *random.choice(packings).unwrap();
        let splits_by_bytes =
            matches!(format, Format::Delimited | Format::FixedWidth | Format::Cobol) && packing == Packing::Plain;
        let (files, chunk_sizes): (&[_], &[_]) = match has_many {
            true if splits_by_bytes => (&[1], &[2, 3, 7]),
            true => (&[MANY_PARTITIONS], &[2, 3, 7]),
            false => (&[1, 1, 2, 5], &[1, 2, 3, 7, 20, 150]),
        };
        Self {
            features,
            format,
            packing,
            files: *random.choice(files).unwrap(),
            chunk_size: *random.choice(chunk_sizes).unwrap(),
            is_atomic: random.u8(..8) == 0 && partitions.is_none() && !overlaps,
            partitions,
            has_program: random.u8(..8) == 0 && !has_many,
            has_lookup: random.u8(..4) == 0,
            has_statement: random.u8(..4) == 0 && !overlaps,
            has_copy: (random.bool() || is_parquet) && partitions.is_none(),
            has_export: random.u8(..4) == 0,
        }
    }

    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// How many chunks of records the job should have.
    pub(super) fn chunks(&self) -> Range<usize> {
        if self.has(Feature::ManyPartitions) { MANY_PARTITIONS..2 * MANY_PARTITIONS } else { 8..16 }
    }

    /// Which of so many records each file has.
    pub(super) fn shares(&self, count: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.files).map(move |file| count * file / self.files..count * (file + 1) / self.files)
    }
}

impl Case {
    pub(super) fn spec(&self, rig: &Rig, retry: &Value) -> Value {
        let (layout, folder) = (&self.layout, format!("{}/$(params.batch)", self.name));
        let inbox = rig.input_root() + &folder;
        let mut file = layout.format.settings();
        file["decrypt"] = json!(layout.packing.decrypt());
        file["path"] = json!(format!("{inbox}/in-*"));
        let copy = layout.has_copy.then(|| json!({"file": {"path": format!("{folder}/copy.jsonl"), "jsonLines": {}}}));
        let mut load = json!({
            "name": "load",
            "reader": {"file": file},
            "processors": processors(layout),
            "writers": table_writers(layout).into_iter().chain(copy).collect::<Value>(),
            "partition": layout.partitions.map(|count| json!({"count": count})),
            "exitCodes": [{"if": "step.skipped > 0", "code": "SKIPS"}],
            "chunkSize": layout.chunk_size,
            "atomic": layout.is_atomic,
            "retry": retry,
            "skip": {"errors": self.policy.skipped, "limit": self.policy.limit},
        });
        if layout.has(Feature::Sessions) {
            load["sessions"] = json!(3);
        }
        let has_outputs = layout.has(Feature::Outputs);
        if has_outputs {
            load["totals"] = json!({"least": "min(item.key)", "greatest": "max(item.key)"});
        }
        if layout.has_copy {
            grouped::add_to(&mut load, &folder);
            let parquet = json!({"file": {"path": format!("{folder}/copy.parquet"), "parquet": {}}});
            load["writers"].as_array_mut().unwrap().push(parquet);
        }
        let own_rows = "select * from loaded where starts_with(key, $1)";
        let export = json!({
            "name": "export", "after": ["load"], "if": layout.has_export.to_string(), "retry": retry,
            "reader": {"postgres": {"query": own_rows, "args": ["params.batch"], "key": ["key"]}},
            "writers": [{"postgres": {"table": "exported", "onConflict": {"key": ["key"], "action": "Update"}}}],
            "chunkSize": layout.chunk_size * 3,
        });
        let mark = |name: &str| {
            let (mut query, mut args) = (format!("insert into marks values ($1, '{name}')"), vec!["params.batch"]);
            if has_outputs {
                query += "; insert into outputs values ($1, $2, $3, $4, $5)";
                args.extend(["instance.id", "previous.params.batch"]);
                let totals = ["steps.load.outputs.least", "steps.load.outputs.greatest"];
                args.extend(if name == "before" { ["null"; 2] } else { totals });
            }
            json!({"name": name, "retry": retry, "sql": {"query": query, "args": args}})
        };
        let branch = |name: &str, exit: &str| {
            let mut step = mark(name);
            step["after"] = json!([{"step": "load", "exit": exit}]);
            step
        };
        let clear = self.truncates.then(|| json!({"name": "clear", "sql": {"query": "truncate loaded"}}));
        let archive = layout.has(Feature::Archive).then(|| {
            let paths = json!({"from": format!("{inbox}/in-*"), "to": format!("{inbox}/archive/")});
            json!({"name": "archive", "after": ["load"], "retry": retry, "move": paths})
        });
        let steps = [mark("before"), load, branch("clean", "COMPLETED"), branch("skips", "SKIPS"), export];
        let target = json!({"name": "target", "secretKeyRef": {"name": "target", "key": "uri"}});
        let server = rig.sftp.as_ref().map(|(server, proxy)| server.connection_through("bank", proxy.port()));
        json!({
            "run": self.run,
            "parameters": [{"name": "batch"}],
            "connections": server.into_iter().chain([target]).collect::<Value>(),
            "steps": clear.into_iter().chain(steps).chain(archive).collect::<Value>(),
        })
    }
}

fn processors(layout: &Layout) -> Value {
    let program = layout.has_program.then(|| json!({"exec": {"command": ["python3", "-c", PASS_THROUGH]}}));
    let lookup = layout.has_lookup.then(|| {
        let query = "select lower($1) as key where $2 <> 'Missing'";
        json!({"lookup": {"query": query, "args": ["item.key.upperAscii()", "item.tag"]}})
    });
    let checks = [json!({"filter": "item.tag != 'Filtered'"}), json!({"validate": {"rule": "item.tag != 'Invalid'"}})];
    layout.format.processors().into_iter().chain(program).chain(lookup).chain(checks).collect()
}

fn table_writers(layout: &Layout) -> Vec<Value> {
    if layout.has(Feature::Replace) {
        return vec![replace::writer()];
    }
    let args = FIELDS.map(|field| format!("item.{field}"));
    let insert = json!({"query": "insert into loaded values ($1, $2, $3::amount, $4)", "args": args});
    let loaded = if layout.has_statement { json!({"sql": insert}) } else { json!({"table": "loaded"}) };
    let mut writers = vec![json!({"postgres": loaded})];
    writers.extend(layout.has(Feature::ReplaceBeside).then(replace::writer));
    if layout.has(Feature::UpsertAndDelete) {
        let (slot, deletes) = ("item.key.substring(0, 6)", "string(item.amount).startsWith('-')");
        let upsert = json!({
            "table": "latest",
            "columns": {"slot": slot, "key": "item.key"},
            "onConflict": {"key": ["slot"], "action": "Update"},
        });
        let delete = json!({"query": "delete from latest where slot = $1", "args": [slot], "allowNoRows": true});
        writers.push(json!({"if": format!("!{deletes}"), "postgres": upsert}));
        writers.push(json!({"if": deletes, "postgres": {"sql": delete}}));
    }
    writers
}
