//! Workbooks that other people published.

use serde_json::{Value, json};
use tranche_tests::{Fixture, Outcome, sample};

fn preview(fixture: &Fixture, name: &str, settings: &str) -> Outcome {
    let reader = format!("reader: {{file: {{path: {}, {settings}}}}}", json!(sample(&format!("excel/{name}"))));
    fixture.job(&format!("steps: [{{name: load, {reader}, writers: [{{file: {{path: out, jsonLines: {{}}}}}}]}}]"));
    fixture.tranche(&["preview", "job.yaml", "-o", "json"])
}

#[test]
#[ignore = "needs TRANCHE_SAMPLES"]
fn each_workbook_gives_its_cells() {
    let fixture = Fixture::new();
    let dates = json!([["2021-01-01", 15], ["2021-01-02", 16], ["255:10:10", 17]]);
    for (name, settings, expected) in [
        ("issues.xlsx", "excel: {sheet: issue2, names: [a, b]}", json!([[1, "a"], [2, "b"], [3, "c"]])),
        (
            "issues.xlsx",
            "excel: {sheet: datatypes, names: [a]}",
            json!([[1], [1.5], ["ab"], [false], ["test"], ["2016-10-20"]]),
        ),
        ("issues.xlsx", "excel: {sheet: spc_chrs, range: 'A1:A3', names: [a]}", json!([["&"], ["<"], [">"]])),
        ("date.xlsx", "excel: {names: [a, b]}", dates.clone()),
        ("date_1904.xlsx", "excel: {names: [a, b]}", dates.clone()),
        ("date.xls", "excel: {names: [a, b]}", dates),
        (
            "date_iso.xlsx",
            "excel: {range: '1:3', names: [a]}",
            json!([["2021-01-01"], ["2021-01-01T10:10:10"], ["10:10:10"]]),
        ),
        ("header-row.xlsx", "excel: {}", json!([["put data here", 1, 2, 3]])),
        ("has_x000D_.xlsx", "excel: {names: [a]}", json!([["ABC\r\nDEF"]])),
        ("rph.xlsx", "excel: {names: [a]}", json!([["課きく　毛こ"]])),
        ("inlineStr_with_value.xlsx", "excel: {}, fields: [{name: id}]", json!([["RQ11610"]])),
        ("nonstandard-xml-ns-prefix.xlsx", "excel: {}, fields: [{name: a}, {name: b}]", json!([[1, 3], [2, 4]])),
        ("empty_sheet.xlsx", "excel: {}", json!([])),
    ] {
        let values = |line: &str| {
            line.parse::<Value>().unwrap()["item"].as_object().unwrap().values().cloned().collect::<Value>()
        };
        let found: Value = preview(&fixture, name, settings).exits(0).stdout.lines().map(values).collect();
        assert_eq!(found, expected, "{name}");
    }
    let errors = preview(&fixture, "errors.xlsx", "excel: {names: [a]}").exits(1).stdout;
    assert_eq!(errors.lines().map(|line| line.contains("holds an error")).collect::<Vec<_>>(), [true; 7]);
    preview(&fixture, "issues.xlsx", "excel: {}").exits(1).says("has data in several sheets");
    preview(&fixture, "pass_protected.xlsx", "excel: {}").exits(1).says("with a password");
}
