//! The jobs that the released version is left in the middle of. Each has the same twelve records, two of them bad.

use std::{io::Write, ops::RangeInclusive};

use serde_json::{Value, json};

const ALL: RangeInclusive<u32> = 1..=12;
/// One is among the records that are committed before the upgrade, and one comes after.
const BAD: [u32; 2] = [5, 9];
/// The sum of the good records' amounts.
pub const TOTAL: &str = "66.50";

/// How the released version's run of a job ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    /// `kill -9` at a failpoint, once it has passed so many times.
    Killed(&'static str, usize),
    /// SIGTERM after the second chunk.
    Stopped,
    Paused,
    /// At a third bad record, which is then fixed.
    Failed,
    Completed,
    Pruned,
}

/// The second chunk has committed, and the repository has heard neither of it nor of its skip.
const KILLED: End = End::Killed("after-commit", 1);
/// The first commit divides the input.
const KILLED_IN_PARTITIONS: End = End::Killed("after-commit", 3);

/// A job with a folder and a table of its name.
pub struct Job {
    pub name: &'static str,
    pub end: End,
    pub inputs: Vec<(String, Vec<u8>)>,
    /// The name and the text of the file that it writes.
    pub output: Option<(&'static str, String)>,
    load: Value,
    later_steps: Vec<Value>,
}

pub fn all() -> Vec<Job> {
    let fields = json!([{"name": "n", "type": "int"}, {"name": "amount", "type": "decimal"}, {"name": "note", "type": "string"}]);
    let mut ranges = fields.clone();
    for (index, range) in ["1-3", "4-9", "10-19"].into_iter().enumerate() {
        ranges[index]["range"] = json!(range);
    }
    let object = |[n, amount, note]: Record| json!({"n": n, "amount": amount, "note": note}).to_string();
    let objects = lines(ALL, object);
    let array = format!("[{}]", objects.lines().collect::<Vec<_>>().join(",\n"));
    let fixed = lines(ALL, |[n, amount, note]| format!("{n:3}{amount:6}{note:10}"));
    let elements =
        lines(ALL, |[n, amount, note]| format!("<r><n>{n}</n><amount>{amount}</amount><note>{note}</note></r>"));
    let groups = lines(ALL, |[n, amount, note]| format!("S,{n},{amount}\nP,{note}"));
    // Record 7 is the first after the upgrade, and takes the end of its note from its parent, record 6.
    let families = lines(ALL, |[n, amount, note]| match &*n {
        "7" => format!("D,{n},{amount},7"),
        _ => format!("H,{n},{amount},{note}"),
    });
    let kind = |mark: &str, names: &[&str]| json!({"name": mark, "match": format!("{mark},*"), "delimited": {"names": ([&["mark"], names].concat())}});
    let (mut head, mut detail) = (kind("H", &["n", "amount", "note"]), kind("D", &["n", "amount", "note"]));
    (head["fields"], detail["fields"], detail["parent"]) = (fields.clone(), fields.clone(), json!("H"));
    let mut start = kind("S", &["n", "amount"]);
    start["fields"] = json!([fields[0], fields[1]]);
    let utf16 = format!("\u{feff}{}", csv(ALL)).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(csv(ALL).as_bytes()).unwrap();
    let query = json!({"postgres": {"query": "select * from books.source", "key": ["n"]}});
    let partitions = json!({"partition": {"count": 3}, "chunkSize": 1});
    let archive = json!({"name": "archive", "move": {"from": "inbox/*.csv", "to": "archive/"}});
    let delimited = format!("n,amount,note\n{}T 10 {TOTAL}\n", good(|record| record.join(",")));
    let with_footer = json!({"delimited": {}, "footer": "T $(count) $(totals.amount)"});
    let typed_objects = good(|[n, amount, note]| format!(r#"{{"n":{n},"amount":{amount},"note":"{note}"}}"#));
    let mut upsert = Job::new("upsert", KILLED);
    upsert.load["writers"][0]["postgres"]["onConflict"] = json!({"key": ["n"], "action": "Update"});
    vec![
        Job::new("completed", End::Completed),
        Job::new("pruned", End::Pruned),
        Job::new("stopped", End::Stopped),
        Job::new("killed", KILLED),
        Job::new("failed", End::Failed).reading("in.csv", csv(ALL).replace("11.25", "y"), json!({"delimited": {}})),
        Job::new("paused", End::Paused).then(json!({"name": "approve", "pause": {"message": "Check the total."}})),
        Job::new("fixed", KILLED).reading("in.txt", fixed, json!({"fixedWidth": {}, "fields": ranges})),
        Job::new("jsonl", End::Stopped).reading("in.jsonl", &*objects, json!({"jsonLines": {}})),
        Job::new("json", KILLED).reading("in.json", array, json!({"json": {}})),
        Job::new("xml", KILLED).reading("in.xml", format!("<all>\n{elements}</all>"), json!({"xml": {"fragments": ["r"]}})),
        Job::new("parents", KILLED)
            .reading("in.txt", families, json!({"records": [head, detail]}))
            .with(json!({"processors": [{"set": {"note": "record == 'D' ? parent.note.replace('6', item.note) : item.note"}}]})),
        Job::new("groups", End::Stopped)
            .reading("in.txt", groups, json!({"records": [start, kind("P", &["note"])], "group": {"start": "S"}}))
            .with(json!({"processors": [{"set": {"note": "item.P[0].note"}}, {"unset": ["P"]}]})),
        Job::new("utf16", KILLED).reading("in.csv", utf16, json!({"delimited": {}})),
        Job::new("gzip", KILLED).reading("in.csv.gz", gzip.finish().unwrap(), json!({"delimited": {}})),
        Job::new("zstd", End::Stopped).reading(
            "in.jsonl.zst",
            zstd::encode_all(objects.as_bytes(), 1).unwrap(),
            json!({"jsonLines": {}}),
        ),
        Job::new("files", KILLED).reading_inbox(),
        Job::new("query", KILLED).with(json!({"reader": query})).without_files(),
        Job::new("splitbytes", KILLED_IN_PARTITIONS).with(partitions.clone()),
        Job::new("splitfiles", KILLED_IN_PARTITIONS).reading_inbox().with(partitions.clone()),
        Job::new("splitquery", KILLED_IN_PARTITIONS).with(json!({"reader": query})).with(partitions).without_files(),
        Job::new("footer", KILLED).writing("out.csv", with_footer.clone(), &delimited),
        Job::new("unsynced", End::Killed("after-sync", 2)).writing("out.csv.gz", with_footer.clone(), &delimited),
        Job::new("unrenamed", End::Killed("before-rename", 0)).writing("out.csv", with_footer, &delimited),
        Job::new("array", End::Stopped).writing(
            "out.json",
            json!({"json": {}, "header": "{\"items\":", "footer": ", \"count\": $(count)}"}),
            &format!("{{\"items\":\n[\n{}\n]\n, \"count\": 10}}\n", typed_objects.lines().collect::<Vec<_>>().join(",\n")),
        ),
        Job::new("unmoved", End::Killed("before-task", 0)).reading_inbox().then(archive.clone()),
        Job::new("halfmoved", End::Killed("after-move", 0)).reading_inbox().then(archive),
        upsert,
    ]
}

impl Job {
    fn new(name: &'static str, end: End) -> Self {
        let load = json!({
            "name": "load",
            "writers": [{"postgres": {"table": format!("books.{name}")}}],
            "chunkSize": 3,
            "skip": {"errors": ["parse", "expression"], "limit": 2},
            "totals": {"amount": "decimal(item.amount)"},
        });
        let job = Self { name, end, inputs: Vec::new(), output: None, load, later_steps: Vec::new() };
        job.reading("in.csv", csv(ALL), json!({"delimited": {}}))
    }

    fn reading(mut self, path: &str, content: impl Into<Vec<u8>>, mut settings: Value) -> Self {
        settings["path"] = json!(path);
        self.inputs = vec![(path.to_owned(), content.into())];
        self.with(json!({"reader": {"file": settings}}))
    }

    fn reading_inbox(mut self) -> Self {
        let file = |first: u32| (format!("inbox/{first}.csv"), csv(first..=first + 3).into_bytes());
        self.inputs = [1, 5, 9].map(file).into();
        self.with(json!({"reader": {"file": {"path": "inbox/*.csv", "delimited": {}}}}))
    }

    fn without_files(self) -> Self {
        Self { inputs: Vec::new(), ..self }
    }

    fn writing(mut self, path: &'static str, mut settings: Value, text: &str) -> Self {
        settings["path"] = json!(path);
        self.load["writers"].as_array_mut().unwrap().push(json!({"file": settings}));
        Self { output: Some((path, text.to_owned())), ..self }
    }

    fn with(mut self, settings: Value) -> Self {
        self.load.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
        self
    }

    fn then(mut self, step: Value) -> Self {
        self.later_steps.push(step);
        self
    }

    pub fn archives(&self) -> bool {
        self.later_steps.iter().any(|step| step["move"].is_object())
    }

    /// Its last step records the outputs of a `sql` step and of the load, which may both be from before the upgrade.
    pub fn manifest(&self) -> String {
        let count =
            json!({"name": "count", "sql": {"query": format!("select count(*) as rows from books.{}", self.name)}});
        let record = json!({"name": "record", "sql": {
            "query": format!("insert into books.totals values ('{}', $1, $2, $3)", self.name),
            "args": ["params.day", "steps.count.outputs.rows", "steps.load.outputs.amount"],
        }});
        let steps = [&[self.load.clone(), count], &self.later_steps[..], &[record]].concat();
        let spec = json!({"parameters": [{"name": "day", "type": "date", "value": "2027-01-02"}], "steps": steps});
        format!("apiVersion: tranche.dev/v1alpha1\nkind: BatchJob\nmetadata: {{name: {}}}\nspec: {spec}\n", self.name)
    }

    pub fn path(&self, file: &str) -> String {
        format!("{}/{file}", self.name)
    }
}

/// Creates the tables of all jobs. They have no key, so that a doubled row shows, except where an upsert needs one.
pub fn tables() -> String {
    let table = |job: &Job| format!("create table books.{} (n int, amount numeric(6, 2), note text);\n", job.name);
    format!(
        "create schema books;\n{}\
        create table books.source (n int, amount text, note text);\n\
        create table books.totals (job text, day date, rows int, amount numeric(6, 2));\n\
        create unique index on books.upsert (n);\n",
        all().iter().map(table).collect::<String>()
    )
}

/// Fills the table that the query readers read.
pub fn source_rows() -> String {
    lines(ALL, |[n, amount, note]| format!("insert into books.source values ({n}, '{amount}', '{note}');"))
}

/// What each job's table holds in the end.
pub fn loaded_rows() -> Vec<String> {
    good(|record| record.join("|")).lines().map(str::to_owned).collect()
}

type Record = [String; 3];

fn lines(numbers: impl Iterator<Item = u32>, line: impl Fn(Record) -> String) -> String {
    let amount = |n| if BAD.contains(&n) { format!("bad{n}") } else { format!("{n}.25") };
    numbers.map(|n| line([n.to_string(), amount(n), format!("café {n}")]) + "\n").collect()
}

fn good(line: impl Fn(Record) -> String) -> String {
    lines(ALL.filter(|n| !BAD.contains(n)), line)
}

fn csv(numbers: RangeInclusive<u32>) -> String {
    format!("n,amount,note\n{}", lines(numbers, |record| record.join(",")))
}
