//! Random loads, compared with a model that takes one record at a time.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;
use tranche_tests::Fixture;

use super::{changed, fixture_with, staging_tables};

/// The amount of each key. Both may be null, which is empty here.
type Rows = BTreeMap<String, String>;

const TABLES: &str = "
    create table amounts (amount numeric primary key); insert into amounts values (1), (2), (-1);
    create function refuse() returns trigger language plpgsql as 'begin raise exception ''no''; end'";
const AMOUNTS: [&str; 5] = ["1", "1.0", "1.00", "2", ""];
/// Each with its class. The staging table catches the first two, and the live table the others.
const BAD_AMOUNTS: [(&str, &str); 4] =
    [("x", "parse.value"), ("-1", "constraint.check"), ("3", "constraint.foreignKey"), ("2.0", "sqlstate.P0001")];

#[derive(Debug)]
struct Case {
    has_history: bool,
    has_index: bool,
    settings: serde_json::Value,
}

impl Case {
    fn set_up(fixture: &Fixture, random: &mut Rng) -> Self {
        let (has_history, has_index) = (random.bool(), random.bool());
        let (id, index) = match (has_index, has_history) {
            (true, true) => ("not null", ", primary key (part, id, since)"),
            (true, false) => ("not null", ", primary key (part, id)"),
            (false, _) => ("", ""),
        };
        fixture.sql(&format!(
            "drop table if exists t;
            create table t (part int, id int {id}, amount numeric check (amount > 0) references amounts, since int, until int{index});
            insert into t values (2, 1, 1, 0, null);
            create trigger refuse after insert or update on t for each row when (new.amount::text = '2.0') execute function refuse()"
        ));
        let history = has_history.then(|| json!({"from": "since", "to": "until", "at": "params.at"}));
        let replace =
            json!({"where": {"part": "1"}, "key": ["id"], "history": history, "maxShrink": "100%", "allowSkips": true});
        let settings = json!({
            "name": "load",
            "chunkSize": random.choice([1, 3, 100]),
            "atomic": random.u8(..4) == 0,
            "reader": {"file": {"path": "in.csv", "delimited": {}}},
            "writers": [{"postgres": {"table": "t", "replace": replace}}],
            "skip": {"errors": ["parse", "constraint", "sqlstate.P0001"], "limit": 100},
        });
        Self { has_history, has_index, settings }
    }

    /// Returns the file, and the rows and skips that it must give.
    fn input(&self, random: &mut Rng) -> (String, Rows, Vec<String>) {
        let (mut text, mut rows, mut skips) = ("id,amount,part\n".to_owned(), Rows::new(), Vec::new());
        let mut ids: Vec<_> = (usize::from(self.has_index)..9).filter(|_| random.u8(..4) > 0).collect();
        random.shuffle(&mut ids);
        for id in ids {
            let id = if id == 0 { String::new() } else { id.to_string() };
            let bad = random.choice(BAD_AMOUNTS).filter(|_| random.u8(..8) == 0);
            let amount = bad.map_or(random.choice(AMOUNTS).unwrap(), |(amount, _)| amount);
            text += &format!("{id},{amount},1\n");
            match bad {
                Some((_, class)) => skips.push(format!("{} {class}", text.lines().count())),
                None => drop(rows.insert(id, amount.to_owned())),
            }
            if let Some(id) = random.choice(rows.keys()).filter(|_| random.u8(..10) == 0) {
                text += &format!("{id},2,1\n");
                skips.push(format!("{} constraint.unique", text.lines().count()));
            }
        }
        (text, rows, skips)
    }
}

fn changes(old: &Rows, new: &Rows) -> String {
    let inserted = new.keys().filter(|id| !old.contains_key(*id)).count();
    let unchanged = new.iter().filter(|(id, amount)| old.get(*id) == Some(amount)).count();
    let deleted = old.keys().filter(|id| !new.contains_key(*id)).count();
    format!("{inserted}/{}/{deleted}/{unchanged}", new.len() - inserted - unchanged)
}

/// The versions that follow from the last load at each time.
fn versions(loads: &BTreeMap<u32, Rows>) -> Vec<String> {
    let (mut versions, mut before) = (Vec::new(), &Rows::new());
    for (since, rows) in loads {
        for (id, amount) in rows.iter().filter(|(id, amount)| before.get(*id) != Some(amount)) {
            let end = loads.range(since..).find(|(_, later)| later.get(id) != Some(amount));
            versions.push(format!("{id}|{amount}|{since}|{}", end.map(|(at, _)| at.to_string()).unwrap_or_default()));
        }
        before = rows;
    }
    versions
}

#[test]
fn random_loads_give_the_rows_skips_and_counts_of_the_model() {
    let fixture = fixture_with(TABLES);
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        let (case, mut loads, mut at) = (Case::set_up(&fixture, &mut random), BTreeMap::new(), 1);
        for run in 1..=4 {
            at += random.u32(..2);
            let (text, rows, skips) = case.input(&mut random);
            let context = format!("seed {seed}, run {run} at {at}, {case:?}:\n{text}");
            let parameter = json!({"name": "at", "type": "int", "value": at.to_string(), "identifying": false});
            let spec = json!({"run": run, "parameters": [parameter], "steps": [case.settings]});
            fixture.named_job(&format!("seed-{seed}"), &spec.to_string());
            fixture.write("in.csv", &text);
            let old = loads.values().next_back().cloned().unwrap_or_default();
            println!("{context}");
            changed(fixture.run(), &changes(&old, &rows)).counts(&format!(
                "{}/{}/0/{}",
                rows.len() + skips.len(),
                rows.len(),
                skips.len()
            ));
            let without_phase = |skip: &String| skip.replace(" read", "").replace(" write", "");
            assert_eq!(fixture.skipped().iter().map(without_phase).collect::<Vec<_>>(), skips, "{context}");

            let plain = rows.iter().map(|(id, amount)| format!("{id}|{amount}||")).collect();
            loads.insert(at, rows);
            let mut expected = if case.has_history { versions(&loads) } else { plain };
            let mut found = fixture.sql("select format('%s|%s|%s|%s', id, amount, since, until) from t where part = 1");
            expected.sort();
            found.sort();
            assert_eq!(found, expected, "{context}");
        }
        assert_eq!(fixture.sql("select id, amount, until is null from t where part = 2"), ["1|1|t"]);
    }
    assert!(staging_tables(&fixture).is_empty());
}
