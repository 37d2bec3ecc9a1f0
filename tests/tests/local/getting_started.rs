//! `tranche init` and `tranche preview`.

use std::{fs, io::Write};

use serde_json::Value;
use tranche_tests::{Fixture, Outcome, Process, sample};

/// Makes a manifest of a file, and runs it.
#[track_caller]
fn init_and_run(fixture: &Fixture, file: &str, flags: &[&str]) -> String {
    let _ = fs::remove_file(fixture.path("job.yaml"));
    fixture.tranche(&[&["init", file, "-o", "job.yaml"], flags].concat()).exits(0);
    fixture.run().exits(0);
    fixture.read("job.yaml")
}

fn types(fixture: &Fixture, table: &str) -> String {
    let columns = format!("from pg_attribute where attrelid = '{table}'::regclass and attnum > 0");
    fixture.sql(&format!("select attname || ' ' || atttypid::regtype {columns} order by attnum")).join(", ")
}

/// Runs `tranche` as on a machine that has no repository.
fn alone(fixture: &Fixture, arguments: &[&str]) -> Outcome {
    Process::start(fixture.command(arguments).env_remove("TRANCHE_REPOSITORY")).wait()
}

#[test]
fn init_and_preview_pass_over_a_title_of_several_columns() {
    let fixture = Fixture::new();
    let titles = [
        "Report,Sales\nRegion,North\n\n",
        "Account:,Main,\nPeriod:,2027-01,\n",
        "Sales report\nFrom,2027-01-01\n",
        "Printed,2027-01-02\n",
    ];
    for (index, title) in titles.into_iter().enumerate() {
        let table = format!("t{index}");
        fixture.write(&format!("{table}.csv"), format!("{title}id,name,amount\n1,a,2.50\n2,b,3.00\n"));
        fixture.job(&format!(
            "steps: [{{name: a, reader: {{file: {{path: {table}.csv, delimited: {{}}}}}}, writers: [{{postgres: {{table: t}}}}]}}]"
        ));
        alone(&fixture, &["preview", "job.yaml", "-o", "json"])
            .exits(0)
            .says(r#"{"id":"1","name":"a","amount":"2.50"}"#);
        init_and_run(&fixture, &format!("{table}.csv"), &[]);
        assert_eq!(fixture.sql(&format!("select id, name, amount from {table} order by id")), ["1|a|2.50", "2|b|3.00"]);
    }
    // This may as well be a header that is too short.
    fixture.write("short.csv", "Report,Sales\nid,name,amount\n1,a,2.50\n");
    fixture.tranche(&["init", "short.csv"]).exits(1).says("--lines-to-skip");
}

#[test]
fn init_picks_the_types_that_the_whole_file_bears_out() {
    let fixture = Fixture::new();
    let usual = "1,10001,5,01/02/2027,01/02/2027,\"1,234\",true,2027-01-02T03:04:05Z,+4720\n".repeat(3_000);
    let last = "2,08123,2.50,13/02/2027,03/04/2027,7,FALSE,,+4721\n";
    fixture.write("Big File.csv", format!("id,zip,Unit Price,day,vague,amount,ok,at,phone\n{usual}{last}"));
    let manifest = init_and_run(&fixture, "Big File.csv", &[]);
    assert_eq!(
        types(&fixture, "big_file"),
        "id bigint, zip text, unit_price numeric, day date, vague text, amount bigint, ok boolean, at timestamp with time zone, phone text"
    );
    assert_eq!(
        fixture.sql("select zip, unit_price, day, phone from big_file where id = 2"),
        ["08123|2.50|2027-02-13|+4721"]
    );
    assert!(manifest.contains("may hold dates"), "{manifest}");
    // Above, the prices show that a comma marks thousands. Here nothing does.
    fixture.write("lone.csv", "id,amount\n1,\"1,234\"\n");
    assert!(init_and_run(&fixture, "lone.csv", &[]).contains("decimals or thousands"));
    assert_eq!(types(&fixture, "lone"), "id bigint, amount text");
}

#[test]
fn init_finds_decimal_commas_in_a_compressed_file() {
    let fixture = Fixture::new();
    let mut compressed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    compressed.write_all("Fläche;Anzahl;Tag\n2.124,30;1.000;31.01.2027\n5,5;12;01.02.2027\n".as_bytes()).unwrap();
    fixture.write("order.csv.gz", compressed.finish().unwrap());
    init_and_run(&fixture, "order.csv.gz", &[]);
    assert_eq!(fixture.sql("select sum(fläche), sum(anzahl), max(tag) from \"order\""), ["2129.80|1012|2027-02-01"]);
}

#[test]
fn any_name_stays_text_in_the_manifest_and_in_its_sql() {
    let fixture = Fixture::new();
    let long = "x".repeat(70);
    let header =
        format!("\"a\"\" int); drop table t; --\",no,\"b\n}}: #\",$(params.x),2016,%,xmin,ID,id,{long}1,{long}2");
    fixture.write("$(a)[1]*.csv", format!("{header}\n1,2,3,4,5,6,7,8,9,10,11\n"));
    init_and_run(&fixture, "$(a)[1]*.csv", &["--table", "t"]);
    assert_eq!(fixture.sql("select * from t"), ["1|2|3|4|5|6|7|8|9|10|11"]);
}

#[test]
fn init_finds_the_records_of_a_document() {
    let fixture = Fixture::new();
    fixture.write(
        "a.json",
        r#"{"n": [2], "data": {"rows": [{"id": 1, "to": {"x": 1}}, {"ID": 2.5, "day": "2027-01-02"}]}}"#,
    );
    fixture.write("b.json", "{\"id\": 1, \"zip\": \"08123\"}\n{\"id\": 2, \"/\": true}\n");
    fixture.write("c.xml", "<r><head><n>2</n></head><list><e id='1'><Amt Ccy='EUR'>1.50</Amt></e><e id='2'><t>a</t><t>b</t></e></list></r>");
    for (file, table, columns, rows) in [
        ("a.json", "a", "id numeric, to jsonb, day date", [r#"1|{"x": 1}|"#, "2.5||2027-01-02"]),
        ("b.json", "b", "id bigint, zip text, column boolean", ["1|08123|", "2||t"]),
        ("c.xml", "c", "id bigint, amt numeric, amt_ccy text, t jsonb", ["1|1.50|EUR|", r#"2|||["a", "b"]"#]),
    ] {
        init_and_run(&fixture, file, &[]);
        assert_eq!(types(&fixture, table), columns);
        assert_eq!(fixture.sql(&format!("select * from {table}")).join("\n").replace("NULL", ""), rows.join("\n"));
    }
}

#[test]
fn init_names_the_flag_that_a_file_needs_and_overwrites_nothing() {
    let fixture = Fixture::new();
    fixture.write("a.csv", b"name\nS\xe6ther\n");
    alone(&fixture, &["init", "a.csv"]).exits(1).says("--encoding");
    assert!(!fixture.path("a.yaml").exists());
    alone(&fixture, &["init", "a.csv", "--encoding", "windows-1252"]).exits(0).says("tranche run a.yaml");
    alone(&fixture, &["preview", "a.yaml"]).exits(0).says("Sæther");
    fixture.write("a.yaml", "mine");
    alone(&fixture, &["init", "a.csv", "--encoding", "windows-1252"]).exits(2).says("exists already");
    assert_eq!(fixture.read("a.yaml"), "mine");
}

#[test]
fn init_does_not_take_a_record_for_the_header() {
    let fixture = Fixture::new();
    for first in ["2027-01-02,Rent", "01/02/2027,Rent", "Rent,-100.00", "Rent,$5", "7,Rent"] {
        fixture.write("a.csv", format!("{first}\nx,y\n"));
        alone(&fixture, &["init", "a.csv"]).exits(1).says("--names").says("--header");
    }
    alone(&fixture, &["init", "a.csv", "-o", "b.yaml", "--header"]).exits(0).says("from 1 records");
    alone(&fixture, &["init", "a.csv", "--names", "a,b"]).exits(0).says("from 2 records");
}

#[test]
fn init_sets_the_separator_of_points_beside_decimal_commas() {
    let fixture = Fixture::new();
    fixture.write("a.csv", "rate\tfee\n1.250\t1,50\n0.5\t2\n");
    init_and_run(&fixture, "a.csv", &[]);
    assert_eq!(fixture.sql("select sum(rate), sum(fee) from a"), ["1.750|3.50"]);
}

#[test]
fn init_keeps_keys_apart_that_differ_only_in_case_in_whatever_order_they_come() {
    let fixture = Fixture::new();
    fixture.write("a.jsonl", "{\"id\":1,\"Id\":2}\n{\"Id\":3}\n{\"id\":4}\n");
    fixture.write("b.jsonl", "{\"Id\":3}\n{\"id\":1,\"Id\":2}\n{\"id\":4}\n");
    fixture.write("c.jsonl", "{\"a b\":1,\"a_b\":2}\n");
    for (table, rows) in [("a", "(1,2) (,3) (4,)"), ("b", "(3,) (2,1) (,4)"), ("c", "(1,2)")] {
        init_and_run(&fixture, &format!("{table}.jsonl"), &[]);
        assert_eq!(fixture.sql(&format!("select {table}::text from {table}")).join(" "), rows);
    }
}

#[test]
fn init_leaves_numbers_that_a_spreadsheet_has_cut_as_text() {
    let fixture = Fixture::new();
    fixture.write("a.csv", "ean,account,mass\n4006381333931,123456789,0.5\n4.00638E+12,1.23E+08,5.97e24\n");
    assert!(init_and_run(&fixture, "a.csv", &[]).contains("a spreadsheet may have cut"));
    assert_eq!(types(&fixture, "a"), "ean text, account text, mass numeric");
    assert_eq!(fixture.sql("select ean, account from a")[1], "4.00638E+12|1.23E+08");
}

#[test]
fn following_the_advice_of_init_never_loads_the_header_as_a_row() {
    let fixture = Fixture::new();
    fixture.write("a.csv", "day,cur,cur\n2027-01-04,EUR,USD\n");
    fixture.tranche(&["init", "a.csv"]).exits(1).says("that is --names, --header");
    fixture.tranche(&["init", "a.csv", "--names", "day,cur,cur2"]).exits(1).says("--header");
    fixture.tranche(&["init", "a.csv", "--names", "day,cur,cur2", "--header=false"]).exits(0).says("from 2 records");
    init_and_run(&fixture, "a.csv", &["--names", "day,cur,cur2", "--header"]);
    assert_eq!(fixture.sql("table a"), ["2027-01-04|EUR|USD"]);
}

#[test]
fn preview_fails_on_the_bad_records_that_a_run_would_fail_on() {
    let fixture = Fixture::new();
    fixture.write("in.csv", "id,name\n1,a\n2\n3\n");
    for (skip, code) in [("[data]", 1), ("[parse], limit: 1", 1), ("[parse]", 0)] {
        fixture.job(&format!("{PREVIEWED}\n  skip: {{errors: {skip}}}"));
        alone(&fixture, &["preview", "job.yaml"]).exits(code).says("in.csv line 4");
        alone(&fixture, &["preview", "job.yaml", "-o", "json"]).exits(code);
    }
}

const PREVIEWED: &str = "steps:
- {name: prepare, sql: {query: create table made ()}}
- name: load
  reader: {file: {path: in.csv, delimited: {}}}
  processors: [{filter: item.name != 'skip'}, {set: {loud: item.name.upper()}}]
  writers: [{postgres: {table: t}}, {file: {path: out/a.json, json: {}}}]";

#[test]
fn preview_shows_items_after_the_processors_and_writes_nothing() {
    let fixture = Fixture::new();
    fixture.write("in.csv", "id,name\n007,a\u{1b}\n2,skip\n3\n4,d\n5,e\n");
    fixture.job(PREVIEWED);
    let shown = alone(&fixture, &["preview", "job.yaml", "--limit", "4"]).exits(1).stdout;
    let lines: Vec<_> = shown.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        lines[..5],
        ["LINE STATUS id name loud", r"2 ok 007 a\u{1b} A\u{1b}", "3 filtered 2 skip", "4 bad", "5 ok 4 d D"]
    );
    assert!(lines[6].starts_with("in.csv line 4: 2 columns expected"), "{shown}");
    assert_eq!(fs::read_dir(fixture.path("")).unwrap().count(), 2);
    alone(&fixture, &["preview", "job.yaml", "--step", "laod"]).exits(2).says("no chunk step `laod`");
}

#[test]
fn preview_takes_types_from_a_database_that_is_given_and_leaves_it_as_it_was() {
    let fixture = Fixture::new();
    fixture.write("in.csv", "id,name\n007,a\n");
    fixture.job(PREVIEWED);
    let id = || fixture.tranche(&["preview", "job.yaml", "-o", "json"]).exits(0).json()["item"]["id"].clone();
    assert_eq!(id(), "007");
    fixture.sql("create table t (id int, name text, loud text)");
    let state = || fixture.sql("select count(*) from pg_class union all select count(*) from t");
    let before = state();
    assert_eq!((id(), state()), (7.into(), before));
}

#[test]
#[ignore = "needs the public samples"]
fn init_loads_the_public_open_data() {
    let fixture = Fixture::new();
    let path = |name| sample(&format!("open-data/{name}")).display().to_string();
    for (name, flag) in [
        ("avengers.csv", "--encoding"),
        ("btw21_strukturdaten.csv", "--lines-to-skip"),
        ("API_SP.POP.TOTL_DS2_en_csv_v2.csv", "--lines-to-skip"),
    ] {
        fixture.tranche(&["init", &path(name)]).exits(1).says(flag);
    }
    let cases: [(_, &[_], _, _); 5] = [
        ("pollster-ratings.csv", &[], "sum(of_polls) from pollster_ratings", "453|9559"),
        (
            "avengers.csv",
            &["--encoding", "latin1"],
            "sum(appearances), count(name_alias) from avengers",
            "173|71631|163",
        ),
        (
            "btw21_strukturdaten.csv",
            &["--lines-to-skip", "8"],
            "sum(fläche_am_31_12_2019_km²) from btw21_strukturdaten",
            "316|1072736.40",
        ),
        (
            "API_SP.POP.TOTL_DS2_en_csv_v2.csv",
            &["--lines-to-skip", "4"],
            "sum(\"2016\") from api_sp_pop_totl_ds2_en_csv_v2",
            "264|78835762094",
        ),
        ("penguins.json", &[], "sum(beak_length_mm), sum(body_mass_g) from penguins", "344|15021.3|1437000"),
    ];
    for (name, flags, sums, facts) in cases {
        init_and_run(&fixture, &path(name), flags);
        assert_eq!(fixture.sql(&format!("select count(*), {sums}")), [facts]);
    }
}

#[test]
#[ignore = "needs the public samples"]
fn init_loads_each_file_of_csv_spectrum_as_its_json_expected() {
    let fixture = Fixture::new();
    let files: Vec<_> = fs::read_dir(sample("csv-spectrum/csvs")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), 11);
    for file in files {
        let name = file.file_stem().unwrap().to_str().unwrap();
        init_and_run(&fixture, file.to_str().unwrap(), &[]);
        let expected: Value =
            serde_json::from_slice(&fs::read(sample(&format!("csv-spectrum/json/{name}.json"))).unwrap()).unwrap();
        let as_text = "select json_object_agg(key, coalesce(value, '')) from json_each_text(to_json(r))";
        let rows = fixture.sql(&format!("select ({as_text}) from \"{name}\" r"));
        assert_eq!(
            rows.iter().map(|row| serde_json::from_str::<Value>(row).unwrap()).collect::<Value>(),
            expected,
            "{name}"
        );
    }
}
