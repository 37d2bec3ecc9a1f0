//! JSON and XML into tables.

use std::fs;

use tranche_tests::{Fixture, checkout, sample};

fn load(fixture: &Fixture, name: &str, reader: &str, rest: &str) {
    let (reader, writers) = (reader.replace('\n', " "), "writers: [{postgres: {table: t}}]");
    fixture.named_job(name, &format!("steps: [{{name: load, reader: {{file: {{{reader}}}}}, {writers}, {rest}}}]"));
}

#[test]
fn keys_and_children_take_the_types_of_the_table() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int, trade_date date, price numeric(6, 2), zip text, tags jsonb)");
    fixture.write("a", r#"[{"ID": "1", "Trade Date": "2027-01-02", "price": 1.5, "zip": 150, "tags": ["x"]}]"#);
    fixture.write(
        "b",
        "<r><t id='1'><Trade_Date>2027-01-02</Trade_Date><price> 1.5 </price><zip>150</zip><tags>x</tags></t></r>",
    );
    for (name, format) in [("a", "json: {}"), ("b", "xml: {fragments: [t]}")] {
        load(&fixture, name, &format!("path: {name}, {format}"), "");
        fixture.run().completed("1/1/0/0");
    }
    assert_eq!(fixture.sql("select * from t"), [r#"1|2027-01-02|1.50|150|["x"]"#; 2]);
}

#[test]
fn an_empty_array_completes_and_a_malformed_document_is_never_skipped() {
    let fixture = Fixture::new();
    fixture.sql("create table t (id int)");
    for (text, format) in
        [("[{]", "json: {}"), ("{}, {}", "json: {}"), ("<r><i id='1'/></x></r>", "xml: {fragments: [i]}")]
    {
        fixture.write("in", text);
        load(&fixture, "job", &format!("path: in, {format}"), "skip: {errors: [parse]}");
        fixture.run().failed("InputUnreadable").counts("0/0/0/0").says("in line 1");
    }
    fixture.write("in", "[]");
    load(&fixture, "job", "path: in, json: {}", "");
    fixture.run().completed("0/0/0/0");
}

#[test]
fn raw_skips_are_a_document_that_loads_under_the_same_settings() {
    let fixture = Fixture::new();
    let rows = r#"{"k": "A", "id": -1}|{"k": "A", "id": 2}|{"k": "B", "id": -3}"#;
    let inputs = [
        ("json: {pointer: /data/1}", format!(r#"{{"n": 3, "data": [[], [{}]]}}"#, rows.replace('|', ","))),
        ("jsonLines: {}", rows.replace('|', "\n")),
        (
            "xml: {fragments: ['{urn:x}i']}, fields: [{name: k, column: ../Acct/Id}, {name: id}]",
            "<d xmlns='urn:x'><s><Acct><Id>A</Id></Acct><i id='-1'/><i id='2'/></s><s><Acct><Id>B</Id></Acct><i id='-3'/></s></d>"
                .to_owned(),
        ),
    ];
    for (index, (format, text)) in inputs.into_iter().enumerate() {
        fixture.sql("drop table if exists t; create table t (k text, id int check (id > 0))");
        fixture.write("in", text);
        load(&fixture, &format!("first{index}"), &format!("path: in, {format}"), "skip: {errors: [constraint]}");
        fixture.run().completed("3/1/0/2");
        fixture.write("in", fixture.tranche(&["skips", "job.yaml", "-o", "raw"]).exits(0).stdout.replace('-', ""));
        load(&fixture, &format!("fixed{index}"), &format!("path: in, {format}"), "");
        fixture.run().completed("2/2/0/0");
        assert_eq!(fixture.sql("select * from t order by id"), ["A|1", "A|2", "B|3"]);
    }
}

/// Runs a copy of an example.
fn example(name: &str) -> Fixture {
    let fixture = Fixture::new();
    for entry in fs::read_dir(checkout().join("examples").join(name)).unwrap().map(Result::unwrap) {
        if entry.path().is_file() {
            fs::copy(entry.path(), fixture.path(entry.file_name().to_str().unwrap())).unwrap();
        }
    }
    fixture.run().exits(0);
    fixture
}

#[test]
fn the_json_example_loads_orders_and_their_lines() {
    let sql =
        "select id, city, sum(quantity * price) from orders join order_lines on order_id = id group by 1, 2 order by 1";
    assert_eq!(example("json-orders").sql(sql), ["1001|Bergen|64.70", "1002|Porto|120.00"]);
}

#[test]
fn the_json_lines_example_sets_a_bad_line_aside() {
    let fixture = example("json-lines-events");
    assert_eq!(fixture.sql("select count(*), count(details) from events"), ["3|2"]);
    assert_eq!(fixture.skipped(), ["3 read parse.value"]);
}

#[test]
fn the_xml_example_gives_each_entry_its_account() {
    let sql = "select account, currency, sum(amount) from entries group by 1, 2 order by 1";
    assert_eq!(example("xml-statements").sql(sql), ["ACC-001|EUR|1170.10", "ACC-002|NOK|-99.00"]);
}

#[test]
fn the_writing_example_makes_a_file_of_each_format() {
    let fixture = example("payment-files");
    let lines = |name: &str| {
        fixture.read(&format!("out/payments-2027-01-04.{name}")).lines().map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(lines("dat")[1], "D000001Åse Lund            0000125050270104");
    assert_eq!(lines("dat")[4], "T000003000000134949");
    assert_eq!(lines("csv")[..2], ["Payee;Amount;Due", "Åse Lund;1250,50;04.01.2027"]);
    assert_eq!(
        lines("xml")[2],
        r#"<Payment id="1"><Payee>Åse Lund</Payee><Amount Ccy="EUR">1250.50</Amount></Payment>"#
    );
    assert_eq!(lines("json").len(), 5);
    assert_eq!(lines("jsonl")[1], r#"{"id":2,"payee":"Smith & Sons","amount":99,"due":"2027-01-05"}"#);
}

#[track_caller]
fn load_sample(fixture: &Fixture, name: &str, columns: &str, reader: &str, rest: &str) -> tranche_tests::Outcome {
    fixture.sql(&format!("drop table if exists t; create table t ({columns})"));
    let job = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "");
    load(fixture, &job, &format!("path: '{}', {reader}", sample(name).display()), rest);
    fixture.run()
}

#[test]
#[ignore = "needs the public samples"]
fn public_json_and_xml_samples_load_to_their_known_sums() {
    let fixture = Fixture::new();
    load_sample(&fixture, "spring-batch/input.xml", "name text, credit int", "xml: {fragments: [customer]}", "")
        .exits(0);
    assert_eq!(fixture.sql("select count(*), sum(credit) from t"), ["5|150"]);
    let columns = "customer text, id int, isin text, price numeric, quantity int, version int";
    load_sample(&fixture, "spring-batch/trades.json", columns, "json: {}", "").exits(0);
    assert_eq!(fixture.sql("select count(*), sum(price) from t"), ["3|61.5"]);
    let reader =
        "json: {}, fields: [{name: beak, column: Beak Length (mm)}, {name: mass, column: Body Mass (g)}, {name: sex}]";
    load_sample(&fixture, "open-data/penguins.json", "beak numeric, mass int, sex text", reader, "").exits(0);
    let facts =
        "select count(*), sum(beak), count(beak), sum(mass), count(sex), count(*) filter (where sex = '.') from t";
    assert_eq!(fixture.sql(facts), ["344|15021.3|342|1437000|334|1"]);
    let reader = "xml: {fragments: [CdtTrfTxInf]}, fields: [{name: amount, column: Amt/InstdAmt},
        {name: ccy, column: Amt/InstdAmt/@Ccy}, {name: control, column: ../CtrlSum}, {name: number, column: ../../GrpHdr/NbOfTxs}]";
    load_sample(
        &fixture,
        "iso20022/pain.001.001.03.xml",
        "amount numeric, ccy text, control numeric, number int",
        reader,
        "",
    )
    .exits(0);
    assert_eq!(
        fixture.sql("select ccy, count(*), number, sum(amount), control from t group by 1, 3, 5"),
        ["EUR|2|2|6655.86|6655.86"]
    );
}

#[test]
#[ignore = "needs the public samples"]
fn a_public_statement_whose_summary_is_wrong_fails_its_check_and_leaves_no_rows() {
    let (fixture, columns) = (Fixture::new(), "amount numeric, ccy text, side text, stated int");
    let reader = "xml: {fragments: [Ntry]}, fields: [{name: amount, column: Amt}, {name: ccy, column: Amt/@Ccy},
        {name: side, column: CdtDbtInd}, {name: stated, column: ../TxsSummry/TtlNtries/NbOfNtries}]";
    let sides = "select side, count(*), sum(amount) from t group by 1 order by 1";
    load_sample(&fixture, "iso20022/camt053.v2.multi.statement.xml", columns, reader, "").exits(0);
    assert_eq!(fixture.sql(sides), ["CRDT|1|8.85", "DBIT|1|7.00"]);
    let name = "iso20022/camt_053_us_v2_sample.xml";
    let check = "chunkSize: 4, totals: {entries: '1', stated: item.stated},
        assert: [{rule: totals.stated == totals.entries * totals.entries}]";
    load_sample(&fixture, name, columns, reader, &check.replace('\n', " ")).failed("AssertionFailed");
    assert_eq!(fixture.sql("select count(*) from t"), ["0"]);
    load_sample(&fixture, name, columns, reader, "").completed("15/15/0/0");
    assert_eq!(fixture.sql(sides), ["CRDT|10|100.00", "DBIT|5|69.06"]);
    assert_eq!(fixture.sql("select amount, stated from t where ccy = 'EUR'"), ["29.06|14"]);
}
