//! `totals` of `max` and `min`, and expressions in an assertion's message.

use fastrand::Rng;
use tranche_tests::Fixture;

use crate::items::{csv, fixture, load};

const COLUMNS: [(&str, &str); 7] = [
    ("n", "bigint"),
    ("amount", "numeric"),
    ("ratio", "float8"),
    ("note", "text collate \"C\""),
    ("day", "date"),
    ("at", "timestamptz"),
    ("local", "timestamp"),
];

fn random_line(random: &mut Rng) -> String {
    let day = format!("{:04}-{:02}-{:02}", random.u32(1..=9999), random.u8(1..=12), random.u8(1..=28));
    let time = format!("2027-10-31T02:{:02}:00.{:06}", random.u8(..60), random.u32(..1_000_000));
    let note: String = (0..random.usize(1..4)).map(|_| random.choice(['a', 'Z', 'é', '界']).unwrap()).collect();
    let values = [
        random.i64(..).to_string(),
        format!("{}.{:018}", random.i64(..), random.u64(..10u64.pow(18))),
        format!("{:e}", random.f64() - 0.5),
        note,
        day,
        format!("{time}+0{}:00", random.u8(1..=2)),
        time,
    ];
    values.map(|value| if random.u8(..6) == 0 { String::new() } else { value }).join(",") + "\n"
}

/// The filter, the validation and the table's check each take out values that would have won.
#[test]
fn they_are_what_sql_finds_among_the_loaded_rows_whatever_is_skipped_split_or_killed() {
    let fixture = Fixture::new();
    let columns = COLUMNS.map(|(name, kind)| format!("{name} {kind}")).join(", ");
    let each = |text: fn(&str, &str) -> String| {
        ["max", "min"].map(|function| COLUMNS.map(|(name, _)| text(function, name)).join(", ")).join(", ")
    };
    fixture.sql(&format!(
        "create table t ({columns}, check (note < '界' and amount > -6e18)); create table found as select {} from t limit 0",
        each(|function, name| format!("{function}({name}) as {function}_{name}"))
    ));
    let placeholders: Vec<_> = (1..=2 * COLUMNS.len()).map(|number| format!("${number}")).collect();
    for seed in 0..6 {
        let mut random = Rng::with_seed(seed);
        let lines: String = (0..60).map(|_| random_line(&mut random)).collect();
        fixture.write("in.csv", format!("{}\n{lines}", COLUMNS.map(|(name, _)| name).join(",")));
        let spec = format!(
            "timeZone: Europe/Oslo
steps:
  - name: load
    reader: {{file: {{path: in.csv, delimited: {{}}}}}}
    processors: [{{filter: 'coalesce(item.ratio < 0.4, true)'}}, {{validate: {{rule: 'coalesce(item.day.year() > 900, true)'}}}}]
    writers: [{{postgres: {{table: t}}}}]
    skip: {{errors: [validation, constraint], limit: 60}}
    chunkSize: {}
    {}
    totals: {{{}}}
  - {{name: note, sql: {{query: 'insert into found values ({})', args: [{}]}}}}",
            random.usize(1..10),
            if seed % 2 == 0 { "partition: {count: 4}" } else { "" },
            each(|function, name| format!("{function}_{name}: {function}(item.{name})")),
            placeholders.join(", "),
            each(|function, name| format!("steps.load.outputs.{function}_{name}")),
        );
        fixture.named_job(&format!("seed-{seed}"), &spec);
        fixture.sql("truncate t, found");
        fixture.run_and_kill_after(random.usize(2..6));
        assert!(fixture.run().exits(0).json()["skipped"].as_u64() > Some(0));
        let expected = fixture.sql(&format!("select {} from t", each(|function, name| format!("{function}({name})"))));
        assert_eq!(fixture.sql("table found"), expected, "seed {seed}");
    }
}

#[test]
fn a_footer_states_those_of_its_own_file() {
    let fixture = fixture("5 1 9 4", "");
    let file =
        "{if: item.n < 9, file: {path: out.csv, delimited: {header: false}, footer: '$(totals.low)-$(totals.high)'}}";
    let spec = load("chunkSize: 1, totals: {low: min(item.n), high: max(item.n)}");
    fixture.job(&spec.replace("writers: [", &format!("writers: [{file}, ")));
    fixture.run_and_kill_after(3);
    fixture.run().completed("4/4/0/0");
    assert_eq!(fixture.read("out.csv").lines().collect::<Vec<_>>(), ["5", "1", "4", "1-5"]);
}

#[test]
fn numbers_that_were_read_as_text_are_not_ordered_as_text() {
    let fixture = fixture("9 10", "");
    let job = |total: &str, expected: &str| {
        let spec = load(&format!("totals: {{high: {total}}}, assert: [{{rule: totals.high == {expected}}}]"));
        fixture.job(&spec.replace("{postgres: {table: items}}", "{file: {path: out.csv, delimited: {}}}"));
    };
    job("max(item.n)", "10");
    fixture.run().failed("AmbiguousInput").says("in.csv line 2").says("holds a number");
    job("max(int(item.n))", "10");
    fixture.run().completed("2/2/0/0");
}

#[test]
fn an_assertions_message_is_evaluated_and_keeps_the_records_values_out_of_the_status() {
    let fixture = fixture("70001 70002", "");
    let message =
        "run $(instance.run) has $(totals.high - 1), $(totals.none) and $(1 / (totals.high - totals.high)), not $$(0)";
    let totals = "totals: {high: max(item.n), none: 'min(item.n > 0 ? null : 1)'}";
    for partition in ["", ", partition: {count: 2}, atomic: false"] {
        let spec = load(&format!("{totals}, assert: [{{rule: totals.high == 0, message: '{message}'}}]{partition}"));
        fixture.named_job(&format!("job-{}", partition.len()), &spec);
        let failure = fixture.run().failed("AssertionFailed").says("run 1 has …, … and …, not $(0)");
        assert!(!format!("{failure:?}").contains("7000"), "{failure:?}");
        let history = fixture.tranche(&["history", "job.yaml"]).exits(0);
        history.says("run 1 has 70001, null and …, not $(0); high = 70002, none = null");
    }
}

#[test]
fn a_misspelling_in_a_message_is_refused_and_what_is_no_expression_stays_text() {
    let fixture = fixture("", "");
    fixture.write("in.csv", csv("1"));
    let job = |message| {
        fixture.job(&load(&format!("totals: {{sum: item.n}}, assert: [{{rule: 'false', message: {message}}}]")))
    };
    job("$(totals.summ)");
    fixture.tranche(&["validate", "job.yaml"]).exits(2).says("assert[0].message").says("did you mean `sum`?");
    job("too many $(US)");
    fixture.run().failed("AssertionFailed").says("too many $(US)");
}

#[test]
fn a_column_whose_text_has_another_order_is_refused_however_it_reaches_the_total() {
    let fixture = Fixture::new();
    fixture.sql(
        "create type level as enum ('low', 'high'); create table copied (id int);
        create table source (id int, span interval, level level, levels level[]);
        insert into source values (1, '9 days', 'low', '{low}'), (2, '10 days', 'high', '{high}')",
    );
    let mut jobs = 0;
    let mut run = |processors: &str, total: &str, expected: &str| {
        jobs += 1;
        let spec = format!(
            "steps: [{{name: load, reader: {{postgres: {{query: table source, key: [id]}}}}, processors: [{processors}],
            writers: [{{postgres: {{table: copied, columns: {{id: item.id}}}}}}],
            totals: {{most: \"{total}\"}}, assert: [{{rule: \"totals.most == {expected}\"}}]}}]"
        );
        fixture.named_job(&format!("job{jobs}"), &spec);
        fixture.run()
    };
    let lookup =
        |column: &str| format!("{{lookup: {{query: 'select {column} from source where id = $1', args: [item.id]}}}}");
    let program = |change: &str| {
        let script = format!(
            "import json, sys\nfor line in sys.stdin:\n  items = json.loads(line)['items']\n  \
            print(json.dumps({{'results': [{{'item': {{**item, {change}}}}} for item in items]}}), flush=True)"
        );
        serde_json::json!({"exec": {"command": ["python3", "-c", script]}}).to_string()
    };
    for (processors, total, column) in [
        ("{set: {a: item.span}}, {set: {b: item.A}}, {unset: [span, a]}", "max(item.b)", "span"),
        ("{set: {span: item.level, level: item.id}}", "min(item.span)", "level"),
        (&lookup("span as found"), "max(item.found)", "found"),
        (&(lookup("level as found") + ", {set: {a: item.found}}"), "max(item.a)", "found"),
        (&program(""), "max(item.span)", "span"),
        ("", "max(item.id > 0 ? item.level : null)", "level"),
        ("", "max(coalesce(item['span'], '0'))", "span"),
        ("", "max(item.levels[0])", "levels"),
        ("", "max(item.levels.map(each_one, each_one).first())", "levels"),
        ("", "max(cel.bind(whole, item, whole.span))", "span"),
    ] {
        run(processors, total, "null").failed("InvalidSpec").says(&format!("total most: `{column}` is of type"));
    }
    for (processors, total, expected) in [
        ("{set: {span: item.id}}", "max(item.span)", "2"),
        (&lookup("extract(day from span) as span"), "max(item.span)", "10"),
        (&program("'span': int(item['span'].split()[0])"), "max(item.span)", "10"),
        ("", "max(item.level == 'low' ? item.id : null)", "1"),
        ("", "max(string(item.span))", "'9 days'"),
    ] {
        run(processors, total, expected).completed("2/2/0/0");
    }
}
