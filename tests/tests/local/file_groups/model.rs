//! Random items, settings and kills, against a model that holds every row in memory.

use std::{collections::BTreeMap, fs};

use fastrand::Rng;
use serde_json::{Value, json};
use tranche_tests::{Fixture, files_in};

const FAILPOINTS: [&str; 12] = [
    "after-write",
    "before-sync",
    "after-sync",
    "before-commit",
    "after-commit",
    "before-spool-copy",
    "before-finish",
    "before-upload",
    "after-upload",
    "before-rename",
    "after-rename",
    "after-delivery",
];

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Written,
    /// The writer's `if` leaves it out.
    Routed,
    Invalid,
    /// The table refuses it, after the file's encoder has had it.
    Rejected,
    BadKey,
}

struct Item {
    id: usize,
    fate: Fate,
    amount: i64,
    parts: Vec<Part>,
}

/// An element under `forEach`. Without that, an item has one.
#[derive(Clone, Copy, Default)]
struct Part {
    bank: usize,
    /// The key at each depth. An item is in no innermost group if that key is a multiple of 3.
    keys: [u8; 3],
}

type Row<'a> = (&'a Item, Part);

struct Case {
    items: Vec<Item>,
    has_each: bool,
    depth: usize,
}

impl Case {
    fn new(random: &mut Rng) -> Self {
        let (has_each, mut banks) = (random.bool(), vec![[0; 3]; random.usize(1..5)]);
        let mut part = |random: &mut Rng| {
            let bank = random.usize(..banks.len());
            // Inner keys begin again in each outer group.
            if let Some([key, inner @ ..]) = banks[bank].get_mut(random.usize(..7)..) {
                *key += 1;
                inner.fill(0);
            }
            Part { bank, keys: banks[bank] }
        };
        let item = |id| {
            let bad = [Fate::Routed, Fate::Invalid, Fate::Rejected, Fate::BadKey];
            let fate = bad.get(random.usize(..14)).copied().unwrap_or(Fate::Written);
            let parts = if has_each { random.usize(1..4) } else { 1 };
            Item { id, fate, amount: random.i64(-99..999), parts: (0..parts).map(|_| part(random)).collect() }
        };
        Self { items: (0..50).map(item).collect(), has_each, depth: random.usize(..=3) }
    }

    fn input(&self) -> String {
        let line = |item: &Item| {
            let bank = |part: &Part| if item.fate == Fate::BadKey { "..".to_owned() } else { part.bank.to_string() };
            let parts: Value = item.parts.iter().map(|part| json!({"bank": bank(part), "keys": part.keys})).collect();
            let line = json!({
                "id": item.id, "amount": item.amount, "parts": parts,
                "routed": item.fate == Fate::Routed, "rejected": item.fate == Fate::Rejected,
                "valid": item.fate != Fate::Invalid,
            });
            format!("{line}\n")
        };
        self.items.iter().map(line).collect()
    }

    fn spec(&self, folder: &str, chunk_size: usize) -> String {
        let part = if self.has_each { "each" } else { "item.parts[0]" };
        let frame = |mark: &str, depth: usize| {
            let values = ["number", "count", "groupCount", "totals.amount", "totals.most", "first.id"];
            [&*format!("'{mark}{depth}'")].iter().chain(&values).map(|value| json!({"value": value})).collect::<Value>()
        };
        let group = |depth: usize| {
            let by = format!("{part}.keys[{}]", depth - 1);
            let condition = (depth == 3).then(|| format!("{by} % 3 != 0"));
            json!({"by": by, "if": condition, "headerFields": frame("H", depth), "footerFields": frame("F", depth)})
        };
        let file = json!({
            "path": format!("{folder}/bank$({part}.bank)"), "delimited": {"header": false}, "fields": [{"value": "item.id"}],
            "headerFields": frame("H", 0), "footerFields": frame("F", 0),
            "groups": (1..=self.depth).map(group).collect::<Value>(),
        });
        let of_skips = json!({
            "path": format!("{folder}/bad-$(item.class)"), "delimited": {"header": false},
            "header": "$(count) from $(first.line)", "fields": [{"name": "line"}],
        });
        let step = json!({
            "name": "a", "chunkSize": chunk_size, "reader": {"file": {"path": "in.jsonl", "jsonLines": {}}},
            "processors": [{"validate": {"rule": "item.valid"}}],
            "totals": {"amount": "item.amount", "most": "max(item.amount)"},
            "skip": {"errors": ["validation", "data", "constraint"], "limit": 100, "writers": [{"file": of_skips}]},
            "writers": [
                {"if": "!item.routed", "forEach": self.has_each.then_some("item.parts"), "file": file},
                {"postgres": {"table": "t", "columns": {"rejected": "item.rejected"}}},
            ],
        });
        format!("steps: [{step}]")
    }

    fn expected(&self) -> BTreeMap<String, String> {
        let written = self.items.iter().filter(|item| item.fate == Fate::Written);
        let mut banks: Vec<Vec<Row<'_>>> = Vec::new();
        for row in written.flat_map(|item| item.parts.iter().map(move |&part| (item, part))) {
            match banks.iter_mut().find(|rows| rows[0].1.bank == row.1.bank) {
                Some(rows) => rows.push(row),
                None => banks.push(vec![row]),
            }
        }
        let file =
            |(number, rows): (usize, &Vec<Row<'_>>)| (format!("bank{}", rows[0].1.bank), self.text(rows, 0, number));
        let mut files: BTreeMap<_, _> = (1..).zip(&banks).map(file).collect();
        for (fate, class) in
            [(Fate::Invalid, "validation"), (Fate::Rejected, "constraint.check"), (Fate::BadKey, "data")]
        {
            let lines: Vec<_> =
                self.items.iter().filter(|item| item.fate == fate).map(|item| format!("{}\n", item.id + 1)).collect();
            files.extend(
                lines
                    .first()
                    .map(|first| (format!("bad-{class}"), format!("{} from {first}{}", lines.len(), lines.concat()))),
            );
        }
        files
    }

    /// A file, at depth 0, or a group.
    fn text(&self, rows: &[Row<'_>], depth: usize, number: usize) -> String {
        let key =
            |row: &Row<'_>| (depth < self.depth).then(|| row.1.keys[depth]).filter(|key| depth < 2 || key % 3 != 0);
        let (mut content, mut groups) = (String::new(), 0);
        for run in rows.chunk_by(|a, b| key(a) == key(b)) {
            if key(&run[0]).is_some() {
                groups += 1;
                content += &self.text(run, depth + 1, groups);
            } else {
                content.extend(run.iter().map(|(item, _)| format!("{}\n", item.id)));
            }
        }
        let amounts: BTreeMap<_, _> = rows.iter().map(|(item, _)| (item.id, item.amount)).collect();
        let (sum, most) = (amounts.values().sum::<i64>(), amounts.values().max().unwrap());
        let figures = format!("{depth},{number},{},{groups},{sum},{most},{}\n", rows.len(), rows[0].0.id);
        format!("H{figures}{content}F{figures}")
    }
}

#[test]
fn grouped_files_are_as_the_model_says_whatever_the_chunks_and_kills() {
    let (fixture, mut kills) = (Fixture::new(), 0);
    fixture.sql("create table t (rejected boolean check (not rejected))");
    for seed in 0..12 {
        let (mut random, name) = (Rng::with_seed(seed), format!("case{seed}"));
        let (case, folder) = (Case::new(&mut random), fixture.path(&name));
        let expected = case.expected();
        fixture.write("in.jsonl", case.input());
        for execution in 0.. {
            fixture.named_job(&name, &case.spec(&name, random.choice([1, 3, 7, 20, 100]).unwrap()));
            let kill = format!("{}={}*off->return(kill)", random.choice(FAILPOINTS).unwrap(), random.usize(..2));
            let outcome = fixture.start(if execution < 4 { &kill } else { "" }).wait();
            let mut found: BTreeMap<_, _> = files_in(&folder)
                .into_iter()
                .map(|name| (name.clone(), fs::read(folder.join(name)).unwrap()))
                .collect();
            if outcome.code.is_some() {
                outcome.exits(0);
                assert!(found.keys().eq(expected.keys()), "seed {seed}: {:?}", found.keys());
            } else {
                kills += 1;
                found.retain(|name, _| !name.starts_with(".tranche-"));
            }
            // Whatever can be seen at any time is whole and right.
            for (name, content) in &found {
                assert_eq!(str::from_utf8(content).unwrap(), expected[name], "seed {seed}, {name}");
            }
            if files_in(&folder).iter().eq(expected.keys()) {
                break;
            }
        }
    }
    assert!(kills >= 20, "{kills}");
}
