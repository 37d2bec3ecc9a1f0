//! The files of apache/parquet-testing.

use tranche_tests::{Fixture, sample};

use super::{TO_TABLE, init, run};

fn path(name: &str) -> String {
    sample(&format!("parquet/{name}.parquet")).display().to_string()
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn each_sample_loads_to_its_known_facts_with_the_job_that_init_writes() {
    let fixture = Fixture::new();
    let decimals = ("count(*), sum(value)", "24|300.00");
    let cases = [
        ("int32_decimal", decimals),
        ("int64_decimal", decimals),
        ("fixed_length_decimal", decimals),
        ("alltypes_plain", ("count(*), sum(id), (array_agg(date_string_col))[1]", r"8|28|\x30332f30312f3039")),
        ("list_columns", ("string_agg(int64_list::text, ' ')", "{1,2,3} {NULL,1} {4}")),
        ("null_list", ("emptylist", "{}")),
        ("int32_with_null_pages", ("count(*), count(int32_field), sum(int32_field)", "1000|725|-12383254597")),
        ("concatenated_gzip_members", ("count(*), sum(long_col)", "513|131841")),
        ("lz4_raw_compressed", ("count(*), sum(c0)", "4|6374419202")),
        ("sort_columns", ("count(*)", "6")),
        ("delta_encoding_optional_column", ("count(*)", "100")),
    ];
    for (name, (facts, expected)) in cases {
        init(&fixture, &path(name));
        fixture.run().exits(0);
        assert_eq!(fixture.sql(&format!("select {facts} from t")), [expected], "{name}");
    }

    let csv = sample("parquet/delta_encoding_optional_column_expect.csv");
    fixture.sql("create table expected (like t)");
    let reader = format!("{{file: {{path: '{}', delimited: {{}}}}}}", csv.display());
    fixture.job(&format!("steps: [{{name: a, reader: {reader}, writers: [{{postgres: {{table: expected}}}}]}}]"));
    fixture.run().completed("100/100/0/0");
    assert_eq!(fixture.sql("table t"), fixture.sql("table expected"));
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn sparks_timestamps_reach_the_year_9999_and_a_later_one_is_its_records_error() {
    let fixture = Fixture::new();
    fixture.sql("create table t (a timestamp)");
    let rest = format!("{TO_TABLE}, skip: {{errors: [parse], limit: 1}}");
    run(&fixture, "job", &path("int96_from_spark"), "", &rest).completed("6/5/0/1");
    let rows = fixture.sql("table t");
    assert_eq!([&rows[0], &rows[2], &rows[4]], ["2024-01-01 20:34:56.123456", "9999-12-31 03:00:00", "NULL"]);
    assert_eq!(fixture.skipped(), ["6 read parse.value"]);
}
