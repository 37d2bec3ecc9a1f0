//! Delimited and fixed-width files that other people published.

use std::fs;

use serde_json::{Value, json};
use tranche_tests::{Fixture, Outcome, sample};

/// Runs a job of its own that reads a sample. `step` has the writers.
fn run(fixture: &Fixture, name: &str, file: &str, step: &str) -> Outcome {
    let reader = format!("reader: {{file: {{path: {}, {file}}}}}", json!(sample(name)));
    let spec = format!("steps: [{{name: load, {reader}, {step}}}]").replace('\n', " ");
    fixture.named_job(&format!("job-{}", fastrand::u32(..)), &spec);
    fixture.run()
}

/// Loads a sample into a new table `t`, skipping what cannot be parsed.
fn load(fixture: &Fixture, name: &str, table: &str, file: &str) -> Outcome {
    fixture.sql(&format!("drop table if exists t; create table t ({table})"));
    run(fixture, name, file, "writers: [{postgres: {table: t}}], skip: {errors: [parse]}")
}

#[track_caller]
fn assert_facts(fixture: &Fixture, facts: &str, expected: &str) {
    assert_eq!(fixture.sql(&format!("select {facts} from t")), [expected]);
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn each_file_of_csv_spectrum_equals_its_json_expected() {
    let fixture = Fixture::new();
    let names = "simple simple_crlf comma_in_quotes empty empty_crlf escaped_quotes json newlines newlines_crlf \
        quotes_and_newlines utf8";
    for name in names.split(' ') {
        let expected: Vec<Value> =
            serde_json::from_slice(&fs::read(sample(&format!("csv-spectrum/json/{name}.json"))).unwrap()).unwrap();
        let columns: String = expected[0].as_object().unwrap().keys().map(|key| format!(", \"{key}\" text")).collect();
        load(&fixture, &format!("csv-spectrum/csvs/{name}.csv"), &format!("seq serial{columns}"), "delimited: {}")
            .exits(0);
        let rows = fixture.sql("select to_jsonb(t) - 'seq' from t order by seq");
        assert_eq!(
            rows.iter().map(|row| serde_json::from_str(row).unwrap()).collect::<Vec<Value>>(),
            expected,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn the_football_files_load() {
    let fixture = Fixture::new();
    let table = "id text, last text, first text, position text, born int, debut int";
    let file = "delimited: {names: [id, last, first, position, born, debut]}";
    load(&fixture, "spring-batch/player-containsBadRecords.csv", table, file).completed("20/16/0/4");
    let skipped = ["7 read parse.columns", "9 read parse.columns", "11 read parse.columns", "17 read parse.value"];
    assert_eq!(fixture.skipped(), skipped);
    assert_facts(&fixture, "count(born)", "15");
    load(&fixture, "spring-batch/player.csv", table, file).completed("4320/4320/0/0");
    assert_facts(&fixture, "count(distinct id), count(*) - count(position), sum(born)", "4320|5|8451374");

    fixture.sql("alter table t rename to players");
    let file = "delimited: {names: [id, year, c, d, e, f, g, passing, i, j, k, rushing, receptions, m, o]},
        fields: [{name: id}, {name: year}, {name: passing}, {name: rushing}, {name: receptions}]";
    let table = "id text, year int, passing int, rushing int, receptions int";
    load(&fixture, "spring-batch/games.csv", table, file).completed("56377/56377/0/0");
    assert_facts(&fixture, "sum(passing), sum(rushing), count(*) - count(receptions)", "1320538|672062|1428");
    assert_eq!(fixture.sql("select count(distinct (id, year)) from t join players using (id)"), ["5931"]);
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn the_files_of_one_record_type_load() {
    let fixture = Fixture::new();
    let table = "isin text, quantity int, price numeric, customer text";
    let file = "delimited: {names: [isin, quantity, price, customer]}";
    load(&fixture, "spring-batch/input1.txt", table, file).completed("9/8/0/1");
    assert_facts(&fixture, "sum(quantity), sum(price)", "4299|353.84");
    load(&fixture, "spring-batch/input2.txt", table, file).completed("5/5/0/0");
    assert_facts(&fixture, "sum(quantity), sum(price)", "3388|270.75");

    let file = "fixedWidth: {}, fields: [{name: name, range: 1-9}, {name: credit, range: 10-11}]";
    load(&fixture, "spring-batch/fixedLength.txt", "name text, credit int", file).completed("6/6/0/0");
    assert_facts(&fixture, "sum(credit)", "210");

    let file = "fixedWidth: {}, fields: [{name: id, range: 1-11}, {name: latitude, range: 13-20},
        {name: elevation, range: 32-37, nullIf: ['-998.8']}, {name: state, range: 39-40}, {name: seen, range: 83-88}]";
    let table = "id text primary key, latitude numeric, elevation numeric, state text, seen int";
    load(&fixture, "noaa/igra2-station-list.txt", table, file).completed("2788/2788/0/0");
    assert_facts(
        &fixture,
        "sum(seen), count(state), count(*) - count(elevation), sum(latitude)",
        "48100912|558|99|58303.9188",
    );
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn the_files_of_several_record_types_load() {
    let fixture = Fixture::new();
    let file = "records: [
        {name: customer, match: 'CUST*', fixedWidth: {}, fields: [{name: credit, range: 19-26}]},
        {name: trade, match: 'TRAD*', fixedWidth: {}, fields: [{name: price, range: 20-25}, {name: who, range: 26-34}]}]";
    load(&fixture, "spring-batch/multiRecordType.txt", "credit numeric, price numeric, who text", file)
        .completed("12/12/0/0");
    assert_facts(&fixture, "count(credit), sum(credit)::int, count(price), sum(price)", "6|222000|6|394.33");

    fixture.sql("drop table t; create table t (quantity int, price numeric)");
    let file = "group: {start: begin, end: end}, records: [{name: begin, match: BEGIN}, {name: end, match: END},
        {name: info, match: 'INFO*', delimited: {names: [mark, isin, customer]}},
        {name: amount, match: 'AMNT*', delimited: {names: [mark, quantity, price]}}]";
    let writer = "writers: [{postgres: {table: t, columns: {quantity: 'item.amount[0].quantity', price: 'item.amount[0].price'}}}]";
    run(&fixture, "spring-batch/multiLine.txt", file, writer).completed("6/6/0/0");
    assert_facts(&fixture, "sum(quantity), sum(price)", "2531|394.33");

    fixture.sql("truncate t");
    let file = "group: {start: order, end: footer}, records: [{name: other, match: '???;*'},
        {name: order, match: 'HEA*', delimited: {names: [mark, id, day]}},
        {name: lines, match: 'LIT*', delimited: {names: [a, b, c, d, e, f, g, quantity, total]},
         fields: [{name: quantity, type: int}, {name: total, type: decimal}]},
        {name: footer, match: 'FOT*', delimited: {names: [mark, count, quantity, total]},
         fields: [{name: count, type: int}, {name: total, type: decimal}]}]";
    let step = "processors: [{validate: {rule:
            'size(item.lines) == item.footer[0].count && item.lines.map(l, l.total).sum() == item.footer[0].total'}}],
        writers: [{forEach: item.lines, postgres: {table: t, columns: {quantity: each.quantity, price: each.total}}}]";
    run(&fixture, "spring-batch/multilineOrderInput.txt", file, step).completed("2/2/0/0");
    assert_facts(&fixture, "count(*), sum(quantity), sum(price)", "7|38|14311.08");
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn open_data_loads_as_it_was_published() {
    let fixture = Fixture::new();
    let file = "delimited: {}, fields: [{name: pollster}, {name: polls, column: '# of Polls'},
        {name: score, column: Predictive Plus-Minus}]";
    load(&fixture, "open-data/pollster-ratings.csv", "pollster text, polls int, score numeric", file)
        .completed("453/453/0/0");
    assert_facts(&fixture, "sum(polls), sum(score)", "9559|265.6");

    let file = "delimited: {}, fields: [{name: name, column: Name/Alias}, {name: appearances}]";
    load(&fixture, "open-data/avengers.csv", "name text, appearances int", file).completed("173/172/0/1");
    assert_eq!(fixture.skipped(), ["31 read parse.encoding"]);
    let file = format!("encoding: windows-1252, {file}");
    load(&fixture, "open-data/avengers.csv", "name text, appearances int", &file).completed("173/173/0/0");
    assert_facts(&fixture, "sum(appearances), count(*) - count(name)", "71631|10");

    let file = "delimited: {}, fields: [{name: number, column: Wahlkreis-Nr.},
        {name: area, column: Fläche am 31.12.2019 (km²), decimalSeparator: ',', groupSeparator: '.'}]";
    let (name, table) = ("open-data/btw21_strukturdaten.csv", "number int, area numeric(12, 2)");
    load(&fixture, name, table, file).failed("InputUnreadable").says("linesToSkip");
    load(&fixture, name, table, &format!("linesToSkip: 8, {file}")).completed("316/316/0/0");
    assert_facts(&fixture, "sum(area), sum(area) filter (where number <= 299)", "1072736.40|357574.60");

    let years: String = (1960..=2017).map(|year| format!(", \"{year}\" numeric")).collect();
    let table = format!("country_name text, country_code text, indicator_name text, indicator_code text{years}");
    load(&fixture, "open-data/API_SP.POP.TOTL_DS2_en_csv_v2.csv", &table, "delimited: {}").completed("264/264/0/0");
    let facts = r#"sum("2016"), count("2016"), count("2017"), sum("2016") filter (where country_code = 'WLD')"#;
    assert_facts(&fixture, facts, "78835762094|262|0|7442135578");
}

const NACHA: &str = "recordLength: 94, records: [
    {name: header, match: '1*'}, {name: padding, match: '9999999999*'},
    {name: batch, match: '5*', fixedWidth: {}, fields: [{name: class, range: 51-53}, {name: number, range: 88-94, type: int}]},
    {name: entry, match: '6*', parent: batch, fixedWidth: {ragged: true}, fields: [
        {name: side, range: '3', type: int}, {name: bank, range: 4-11, type: int}, {name: cents, range: 30-39, type: int}]},
    {name: addenda, match: '7*', parent: entry, fixedWidth: {ragged: true}, fields: [{name: kind, range: 2-3}]},
    {name: batchControl, match: '8*', fixedWidth: {ragged: true}, fields: [
        {name: count, range: 5-10, type: int}, {name: hash, range: 11-20, type: int},
        {name: debits, range: 21-32, type: int}, {name: credits, range: 33-44, type: int}]},
    {name: fileControl, match: '9*', fixedWidth: {ragged: true}, fields: [
        {name: count, range: 14-21, type: int}, {name: hash, range: 22-31, type: int},
        {name: debits, range: 32-43, type: int}, {name: credits, range: 44-55, type: int}]}]";

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn nacha_files_load_into_batches_and_entries_that_match_their_controls() {
    let terms = [
        ("count", r#"record in ["entry", "addenda"] ? 1 : 0"#),
        ("hash", r#"record == "entry" ? item.bank : 0"#),
        ("debits", r#"record == "entry" && item.side >= 5 ? item.cents : 0"#),
        ("credits", r#"record == "entry" && item.side < 5 ? item.cents : 0"#),
    ];
    let (mut totals, mut rules) = (json!({}), Vec::new());
    for (name, term) in terms {
        totals[name] = json!(term);
        for control in ["batchControl", "fileControl"] {
            totals[format!("{control}_{name}")] = json!(format!("record == '{control}' ? item.{name} : 0"));
            rules.push(json!({"rule": format!("totals.{name} == totals.{control}_{name}")}));
        }
    }
    let step = format!(
        r#"totals: {totals}, assert: {}, writers: [{{if: 'record == "batch"', postgres: {{table: batches}}}},
        {{if: 'record == "entry"', postgres: {{table: t, columns:
            {{batch: parent.number, side: item.side, bank: item.bank, cents: item.cents}}}}}}]"#,
        json!(rules)
    );
    let fixture = Fixture::new();
    fixture.sql("create table batches (number int primary key, class text)");
    fixture.sql("create table t (batch int references batches, side int, bank int, cents bigint)");
    let facts = "count(distinct batch), count(*), sum(bank), sum(cents * (side / 5)), sum(cents * (1 - side / 5))";
    let files = [
        ("web-debit", "3|6|50600106|15000|26820"),
        ("two-micro-deposits", "2|6|72625728|120|120"),
        ("ppd-debit", "1|1|23138010|100000000|0"),
        ("ppd-debit-fixedLength", "1|1|5320001|10500|0"),
    ];
    for (name, expected) in files {
        run(&fixture, &format!("ach/{name}.ach"), NACHA, &step).exits(0);
        assert_facts(&fixture, facts, expected);
        fixture.sql("truncate batches, t");
    }

    let mut altered = fs::read(sample("ach/web-debit.ach")).unwrap();
    altered[2 * 95 + 30] = b'9';
    fixture.write("altered.ach", altered);
    run(&fixture, fixture.path("altered.ach").to_str().unwrap(), NACHA, &step).failed("AssertionFailed");
    assert_facts(&fixture, "count(*)", "0");
}
