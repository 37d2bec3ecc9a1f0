//! Values of every type, into PostgreSQL and back, compared with what PostgreSQL makes of their text.

use fastrand::Rng;
use tranche_tests::Fixture;

use crate::{
    query_reader::{self, run_with_a_restart_at_every_commit},
    table_writer,
};

const TYPES: &str = "create type mood as enum ('calm', 'a \"b\"'); create type pair as (a int, b text);
    create domain code as varchar(3) check (value <> 'bad'); create domain price as numeric(6, 2);
    create domain cost as price; create domain prices as price[];
    create type entry as (amount price, day date, note varchar(3)); create domain checked_entry as entry;
    create type nest as (one entry, many entry[], span numrange, at timestamptz(0), doc jsonb, f real, m money);
    create type price_range as range (subtype = price); create type text_range as range (subtype = text);
    create type spans as (a interval(0), b interval day, c interval hour[], d timetz(0))";

type Generator = fn(&mut Rng) -> String;

/// The types that COPY takes.
const BINARY: &[(&str, Generator)] = &[
    ("smallint", |rng| rng.i16(..).to_string()),
    ("int", |rng| rng.i32(..).to_string()),
    ("bigint", |rng| (rng.i64(..) >> rng.u32(..64)).to_string()),
    ("numeric", |rng| decimal(rng, 20, 18)),
    ("numeric", |rng| decimal(rng, 8, 8)),
    ("numeric(12, 4)", |rng| decimal(rng, 8, 4)),
    ("numeric(12, 4)", |rng| format!("{}.{:04}00", rng.u16(..), rng.u16(..10_000))),
    ("numeric(3, -2)", |rng| format!("{}00", rng.i16(-999..1000))),
    ("numeric(2, 5)", |rng| format!("0.000{:02}", rng.u8(..100))),
    ("cost", |rng| decimal(rng, 4, 2)),
    ("money", |rng| decimal(rng, 12, 2)),
    ("real", |rng| format!("{:e}", (rng.f32() - 0.5) * 10f32.powi(rng.i32(-30..30)))),
    ("double precision", |rng| format!("{:e}", (rng.f64() - 0.5) * 10f64.powi(rng.i32(-300..300)))),
    ("bool", |rng| one_of(rng, &["true", "f", "YES", "0"])),
    ("text", |rng| text(rng, 12)),
    ("char(4)", |rng| text(rng, 4)),
    ("code", |rng| text(rng, 3)),
    ("date", date),
    ("time", time),
    ("timestamp", |rng| format!("{} {}", date(rng), time(rng))),
    ("timestamptz", |rng| format!("{}T{}{}", date(rng), time(rng), one_of(rng, &["Z", "+05:30", "-08"]))),
    ("timestamptz(0)", |rng| format!("{} 12:00:{:02}", rng.u16(1990..2090).to_string() + "-07-01", rng.u8(..60))),
    ("uuid", |rng| format!("{:032x}", rng.u128(..))),
    ("bytea", |rng| format!("\\x{}", (0..rng.u8(..5)).map(|_| format!("{:02x}", rng.u8(..))).collect::<String>())),
    ("json", json),
    ("jsonb", json),
    ("mood", |rng| one_of(rng, &["calm", "a \"b\""])),
];

/// The types that are sent as text.
const TEXTUAL: &[(&str, Generator)] = &[
    ("interval", |rng| format!("{} months {} days {}", rng.i8(..), rng.i8(..), time(rng))),
    ("interval(0)", |rng| format!("PT{}M", rng.u16(..))),
    ("timetz", |rng| time(rng) + "+02"),
    ("inet", |rng| format!("10.{}.0.1{}", rng.u8(..), one_of(rng, &["", "/8"]))),
    ("bit(3)", |rng| format!("{:03b}", rng.u8(..8))),
    ("int4range", |rng| format!("[{},)", rng.i32(..))),
    ("pair", |rng| one_of(rng, &["(,)", "(1,\"a b\")"])),
    ("entry", entry),
    ("checked_entry[]", |rng| array(rng, entry)),
    ("nest", |rng| {
        let (span, at) = (format!("[{},)", decimal(rng, 30, 20)), format!("{} 10:00:00+02", date(rng)));
        record([entry(rng), array(rng, entry), span, at, json(rng), one_of(rng, &["NaN", "0.1"]), decimal(rng, 6, 2)])
    }),
    ("daterange", |rng| format!(" ({}, infinity] ", date(rng))),
    ("tstzrange", |rng| format!("[\"{} {}Z\",)", date(rng), time(rng))),
    ("text_range", |rng| one_of(rng, &["EMPTY", r#"["",  "a""b"\,c)"#, "(,)"])),
    ("int[]", |rng| format!("{{{{{},NULL}}, {{3,4}}}}", rng.i32(..))),
    ("text[]", |rng| array(rng, |rng| text(rng, 5))),
    ("prices", |rng| array(rng, |rng| decimal(rng, 4, 2))),
    ("timestamptz[]", |rng| array(rng, |rng| format!("{} {}Z", date(rng), time(rng)))),
    ("jsonb[]", |rng| array(rng, json)),
    ("mood[]", |rng| array(rng, |_| "calm".to_owned())),
    ("inet[]", |rng| array(rng, |rng| format!("::{}", rng.u8(..)))),
];

fn one_of(rng: &mut Rng, choices: &[&str]) -> String {
    rng.choice(choices).unwrap().to_string()
}

fn decimal(rng: &mut Rng, whole: usize, places: usize) -> String {
    let mut digits =
        |most| (0..rng.usize(1..=most)).map(|_| one_of(rng, &["0", "0", "1", "5", "9"])).collect::<String>();
    let (whole, fraction) = (digits(whole), format!(".{}", digits(places)));
    one_of(rng, &["", "-"]) + &whole + &one_of(rng, &["", &fraction, &fraction])
}

fn text(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(..=most)).map(|_| rng.choice("a \"'\\,{}\n\té€😀".chars().collect::<Vec<_>>()).unwrap()).collect()
}

fn date(rng: &mut Rng) -> String {
    format!("{:04}-{:02}-{:02}", rng.u16(2..9999), rng.u8(1..13), rng.u8(1..29))
}

fn time(rng: &mut Rng) -> String {
    format!("{:02}:{:02}:{:02}.{:06}", rng.u8(..24), rng.u8(..60), rng.u8(..60), rng.u32(..1_000_000))
}

fn json(rng: &mut Rng) -> String {
    let (number, text) = (format!("{}.10", rng.u128(..)), serde_json::to_string(&text(rng, 5)).unwrap());
    one_of(rng, &[&format!(r#"{{"b": [{number}, null], "a": {text}}}"#), &number, &text, "[]", "null"])
}

fn array(rng: &mut Rng, element: Generator) -> String {
    let quoted = |_| format!("\"{}\"", element(rng).replace('\\', "\\\\").replace('"', "\\\""));
    let elements: Vec<_> = (0..3).map(quoted).collect();
    format!("{{{}}}", elements[..rng.usize(..=3)].join(","))
}

fn record<const N: usize>(fields: [String; N]) -> String {
    format!("({})", fields.map(|field| format!("\"{}\"", field.replace('\\', "\\\\").replace('"', "\"\""))).join(","))
}

fn entry(rng: &mut Rng) -> String {
    record([decimal(rng, 4, 2), date(rng), text(rng, 3)])
}

const ZONE: &str = "timeZone: Europe/Berlin\n";

/// A fixture with generated rows in `in.csv`, and the same as PostgreSQL reads them in the table `expected`.
fn generated(columns: &[(&str, Generator)], rows: usize, seed: u64) -> Fixture {
    let (fixture, mut rng) = (Fixture::new(), Rng::with_seed(seed));
    let mut csv = (0..columns.len()).fold("id".to_owned(), |header, index| format!("{header},c{index}"));
    let mut values = Vec::new();
    for id in 0..rows {
        csv += &format!("\n{id}");
        let mut row = id.to_string();
        for (_, generate) in columns {
            let value = (rng.u8(..10) > 0).then(|| generate(&mut rng));
            csv += &value.as_ref().map_or(",".to_owned(), |text| format!(",\"{}\"", text.replace('"', "\"\"")));
            row += &value.map_or(", null".to_owned(), |text| format!(", '{}'", text.replace('\'', "''")));
        }
        values.push(format!("({row})"));
    }
    let definitions: String =
        columns.iter().enumerate().map(|(index, (kind, _))| format!(", c{index} {kind}")).collect();
    fixture.sql(&format!(
        "set timezone = 'Europe/Berlin'; {TYPES}; create table expected (id int{definitions});
        create table actual (like expected); insert into expected values {}",
        values.join(", ")
    ));
    fixture.write("in.csv", csv);
    fixture
}

#[track_caller]
fn assert_same_rows_and_clear(fixture: &Fixture) {
    let (actual, expected) = (fixture.sql("table actual order by id"), fixture.sql("table expected order by id"));
    actual.iter().zip(&expected).for_each(|(actual, expected)| assert_eq!(actual, expected));
    assert_eq!(actual.len(), expected.len());
    fixture.sql("truncate actual");
}

#[test]
fn generated_values_are_written_and_read_as_postgresql_reads_their_text() {
    for (seed, columns) in [(1, BINARY.to_vec()), (2, [BINARY, TEXTUAL].concat())] {
        let fixture = generated(&columns, 300, seed);
        let placeholders: String = (0..columns.len()).map(|index| format!(", ${}", index + 2)).collect();
        let args: String = (0..columns.len()).map(|index| format!(", item.c{index}")).collect();
        let statement =
            format!("{{sql: {{query: 'insert into actual values ($1{placeholders})', args: [item.id{args}]}}}}");
        let lookup = "processors: [{lookup: {query: 'select * from expected where id = $1', args: [item.id]}}]";
        for (name, step) in [
            ("table", table_writer::step("{table: actual}", "")),
            ("statement", table_writer::step(&statement, "")),
            ("query", query_reader::step("{query: table expected, key: [id]}", "actual", "")),
            ("lookup", query_reader::step("{query: select id from expected, key: [id]}", "actual", lookup)),
        ] {
            fixture.named_job(name, &format!("{ZONE}{step}"));
            fixture.run().completed("300/300/0/0");
            assert_same_rows_and_clear(&fixture);
        }
    }
}

#[test]
fn the_reader_restarts_at_every_record_with_a_key_of_any_types() {
    let columns = [BINARY, TEXTUAL].concat();
    let fixture = generated(&columns, 8, 3);
    // Each part of the key decides the order of some rows.
    let query = "select *, id / 4 * 1e-50 as k1, timestamptz '2027-01-02' + id / 2 * interval '1 us' as k2, \
        inet '10.0.0.1' + id % 2 as k3, 'é'::varchar as k4 from expected";
    let reader = format!("{{query: \"{query}\", key: [k1, k2, k4, k3]}}");
    let step = query_reader::step(&reader, "actual", "chunkSize: 1, processors: [{unset: [k1, k2, k3, k4]}]");
    fixture.job(&format!("{ZONE}{step}"));
    assert!(run_with_a_restart_at_every_commit(&fixture).completed("8/8/0/0").json()["attempt"].as_u64() > Some(8));
    assert_same_rows_and_clear(&fixture);
}

#[test]
fn values_at_the_edges_of_their_types_are_copied_exactly() {
    let fixture = Fixture::new();
    fixture.sql(
        "create table expected (id int, n numeric, f real, d date, t time, s timestamp, z timestamptz, a date[]);
        create table actual (like expected);
        insert into expected values
            (1, 'NaN', 'NaN', 'infinity', '24:00', 'infinity', '-infinity', '{infinity}'),
            (2, '-Infinity', '-0', '0001-01-01 BC', '00:00', '9999-12-31 23:59:59.999999', '9999-12-31 23:59:59Z', '{}'),
            (3, -1e100 - 1e-100, 'Infinity', '9999-12-31', null, '0044-03-15 BC', '1800-01-01', '{NULL}'),
            (4, 0e-50, 3.4028235e38, null, null, null, '9999-12-31 23:59:59-08', null),
            (5, 1e20, 1e-45, null, null, null, null, null)",
    );
    fixture.job(&format!("{ZONE}{}", query_reader::step("{query: table expected, key: [id]}", "actual", "")));
    fixture.run().completed("5/5/0/0");
    assert_same_rows_and_clear(&fixture);
}

#[test]
fn what_a_column_cannot_hold_exactly_is_refused_and_the_rest_is_converted() {
    let cases = [
        ("smallint", "32768", Err("data")),
        ("int", "2.0", Ok("2")),
        ("int", "", Ok("NULL")),
        ("int not null default 1", "", Err("constraint.notNull")),
        ("numeric(4, 2)", "1.005", Err("data")),
        ("numeric(4, 2)", "100", Err("data")),
        ("numeric(4, 2)", "-99.99000", Ok("-99.99")),
        ("numeric(3, -2)", "150", Err("data")),
        ("cost", "1.005", Err("data")),
        ("money", "1.005", Err("data")),
        ("real", "16777217", Err("data")),
        ("real", "1e39", Err("data")),
        ("real", "0.1", Ok("0.1")),
        ("varchar(2)", "ab ", Err("data")),
        ("varchar(2)", "é€", Ok("é€")),
        ("char(2)", "ab ", Err("data")),
        ("code", "abcd", Err("data")),
        ("code", "bad", Err("constraint.check")),
        ("\"char\"", "ab", Err("data")),
        ("text", "a\0b", Err("data")),
        ("date", "2027-02-30", Err("parse.value")),
        ("time(0)", "10:00:00.5", Err("data")),
        ("time", "10:00+02", Err("data")),
        ("time", "1:30 pm", Ok("13:30:00")),
        ("timestamp", "2027-01-02 10:00:00.0000001", Err("data")),
        ("timestamp(3)", "2027-01-02 10:00:00.0001", Err("data")),
        ("timestamp", "2027-01-02T10:00:00Z", Ok("2027-01-02 11:00:00")),
        ("timestamp", "2027-03-28 02:30", Ok("2027-03-28 02:30:00")),
        ("timestamptz", "2027-03-28 02:30", Err("data")),
        ("timestamptz", "2027-10-31 02:30", Err("data")),
        ("timestamptz", "2027-01-02", Ok("2027-01-01 23:00:00+00")),
        ("interval", "0.0000001 seconds", Err("data")),
        ("interval day", "1 day 2 hours", Err("data")),
        ("interval", "", Ok("NULL")),
        ("uuid", "x", Err("parse.value")),
        ("bytea", "\\x0", Err("parse.value")),
        ("jsonb", r#"{"a": 1, "a": 2}"#, Err("data")),
        ("mood", "Calm", Err("data")),
        ("bit(2)", "101", Err("data")),
        ("int4multirange", "{[1,3]}", Ok("{[1,4)}")),
        ("inet", "nowhere", Err("data")),
        ("prices", "{1.005}", Err("data")),
        ("varchar(1)[]", r#"["a", "b "]"#, Err("data")),
        ("int[]", "[1, null]", Ok("{1,NULL}")),
        ("int[]", "{1", Err("parse.value")),
        ("entry", "(1.230,2027-01-02,)", Ok("(1.23,2027-01-02,)")),
        ("entry", "(1.239,,)", Err("data")),
        ("entry", "(,,abc )", Err("data")),
        ("entry", "(,2027-01-02 10:00,)", Err("data")),
        ("entry", "(\"\",,)", Err("data")),
        ("entry", "(1,,,)", Err("data")),
        ("entry", "(1,,) x", Err("data")),
        ("entry", "", Ok("NULL")),
        ("checked_entry", "(1.239,,)", Err("data")),
        ("entry[]", r#"{"(1.239,,)"}"#, Err("data")),
        ("nest", r#"("(1.239,,)",,,,,,)"#, Err("data")),
        ("nest", "(,,,2027-01-02 10:00:00.5,,,)", Err("data")),
        ("nest", "(,,,,,16777217,)", Err("data")),
        ("nest", "(,,,,,,$1.005)", Err("data")),
        ("prices[]", r#"{"{1.005}"}"#, Err("data")),
        ("prices[]", r#"{"{1.5}"}"#, Ok("{\"{1.50}\"}")),
        ("price_range", "[1.005,2]", Err("data")),
        ("price_multirange", "{[1,2], [3,4.005]}", Err("data")),
        ("datemultirange", "{ empty, [2027-01-02,2027-01-03] }", Ok("{[2027-01-02,2027-01-04)}")),
        ("daterange", "[2027-01-02 10:00,)", Err("data")),
        ("daterange", r#"["0044-03-15 BC",12000-01-01)"#, Ok(r#"["0044-03-15 BC",12000-01-01)"#)),
        ("tsrange", "[2027-01-02T10:00:00Z,)", Ok(r#"["2027-01-02 11:00:00",)"#)),
        ("tstzrange", "[2027-10-31 02:30,)", Err("data")),
        (
            "spans",
            "(PT1M5S,1 mon 2 days 00:00,{3h},10:00:05+02)",
            Ok(r#"(00:01:05,"1 mon 2 days",{03:00:00},10:00:05+02)"#),
        ),
        ("spans", "(1.5 seconds,,,)", Err("data")),
        ("spans", "(500 ms,,,)", Err("data")),
        ("spans", "(,1 day 2 hours,,)", Err("data")),
        ("spans", "(,,{1:30},)", Err("data")),
        ("spans", "(,,,10:00:00.5+02)", Err("data")),
        ("tsquery", "a & & b", Err("data")),
        ("tsvector", "'a", Err("data")),
        ("jsonpath", "$.[", Err("data")),
        ("jsonpath[]", "{$.a,$$}", Err("data")),
    ];
    let fixture = Fixture::new();
    let (mut tables, mut csv, mut writers) = (TYPES.to_owned(), "case,value\n".to_owned(), Vec::new());
    for (index, (kind, text, _)) in cases.iter().enumerate() {
        tables += &format!("; create table t{index} (v {kind})");
        csv += &format!("c{index},\"{}\"\n", text.replace('"', "\"\""));
        writers.push(format!(
            "{{if: item.case == 'c{index}', postgres: {{table: t{index}, columns: {{v: item.value}}}}}}"
        ));
    }
    let step = |(index, writers): (usize, &[String])| {
        format!(
            "{{name: s{index}, reader: {{file: {{path: in.csv, delimited: {{}}}}}}, writers: [{}],
            skip: {{errors: [parse, data, constraint], limit: 99}}}}",
            writers.join(", ")
        )
    };
    fixture.sql(&tables);
    fixture.write("in.csv", csv);
    fixture.job(&format!("{ZONE}steps: [{}]", writers.chunks(16).enumerate().map(step).collect::<Vec<_>>().join(", ")));
    fixture.run().exits(0);
    let (skips, mut client) = (fixture.skips(), fixture.postgres.client());
    for (index, (kind, text, expected)) in cases.into_iter().enumerate() {
        let rows = client.sql(&format!("table t{index}"));
        let class = skips.iter().find(|skip| skip["line"] == index + 2).and_then(|skip| skip["class"].as_str());
        assert_eq!(rows.first().map(String::as_str).ok_or(class.unwrap_or("lost")), expected, "{text} as {kind}");
    }
}

#[test]
fn a_date_inside_a_composite_or_a_range_is_never_read_month_first() {
    let fixture = Fixture::new();
    fixture.sql(TYPES);
    let cases = [
        ("entry", "(1,{},)"),
        ("daterange", "[{},)"),
        ("tsmultirange", "{[{} 10:00,)}"),
        ("daterange[]", "{\"[{},)\"}"),
    ];
    for (index, (kind, pattern)) in cases.into_iter().enumerate() {
        let write =
            |day| fixture.write("in.csv", format!("v\n\"{}\"\n", pattern.replace("{}", day).replace('"', "\"\"")));
        fixture.sql(&format!("create table t{index} (v {kind})"));
        fixture.named_job(&format!("job{index}"), &table_writer::step(&format!("{{table: t{index}}}"), ""));
        write("01/02/2027");
        fixture.run().exits(1).says("line 2, field v").says("write dates as YYYY-MM-DD");
        write("2027-02-01");
        fixture.run().completed("1/1/0/0");
        assert!(fixture.sql(&format!("table t{index}"))[0].contains("2027-02-01"));
    }
}

#[test]
fn text_that_only_the_server_can_parse_is_a_bad_record_in_every_part() {
    let fixture = Fixture::new();
    fixture.sql("create extension hstore; create extension ltree; create table t (h hstore, l ltree)");
    fixture.write("in.csv", "h,l\na=>b,a.b\na=>,a\nc=>d,a..b\nx=>y,c\n");
    let skip = "skip: {errors: [data]}";
    let lookup = "processors: [{lookup: {query: 'select $1::hstore as h, $2::ltree as l', args: [item.h, item.l]}}]";
    for (name, step) in [
        ("table", table_writer::step("{table: t}", skip)),
        ("sql", table_writer::step("{sql: {query: 'insert into t values ($1, $2)', args: [item.h, item.l]}}", skip)),
        ("lookup", table_writer::step("{table: t}", &format!("{lookup}, {skip}"))),
    ] {
        fixture.named_job(name, &step);
        fixture.run().completed("4/2/0/2");
        let phase = if name == "lookup" { "process" } else { "write" };
        assert_eq!(fixture.skipped(), [format!("3 {phase} data"), format!("4 {phase} data")]);
    }
    fixture.named_job("constant", &table_writer::step("{sql: {query: \"insert into t values ('a=>')\"}}", skip));
    fixture.run().failed("SqlError");
}
