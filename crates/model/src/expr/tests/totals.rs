use proptest::{prelude::*, test_runner::RngSeed};

use super::{assert_table, job_scope};
use crate::{Bindings, Heap, Result, Schema, Total, TotalExpr, Value, write_json};

/// The total of items whose field `x` has these JSON values. Each part is totalled by itself, stored, and then merged.
fn total(source: &str, parts: &[&[&str]]) -> Result<String> {
    let scope = job_scope().with_item();
    let mut expression = TotalExpr::compile(source, &scope)?;
    let (mut whole, mut heap) = (expression.start(), Heap::default());
    for part in parts {
        let (mut own, mut terms) = (expression.start(), Vec::new());
        for json in *part {
            let (row, value) = (heap.new_row(&Schema::new(None, ["x"])), Value::Json(heap.store(json)));
            heap.set(row, 0, value);
            terms.push(expression.term(&mut heap, &Bindings { item: Value::Row(row), ..Bindings::default() })?);
        }
        own.add(terms, &heap, &scope)?;
        whole.merge(&serde_json::from_str::<Total>(&serde_json::to_string(&own).unwrap()).unwrap(), &scope)?;
    }
    let mut json = String::new();
    write_json(whole.to_constant().value(&mut heap).unwrap(), &heap, &mut json);
    Ok(json)
}

#[test]
fn max_and_min_keep_a_value_of_any_ordered_type_and_add_up_those_of_lists() {
    let table = r#"
        max(item.x) of 1; null; 2.50; 2.5; -7 => 2.50
        min(item.x) of "b"; ""; "é" => ""
        max(item.x) of false; true => true
        max(item.x) of null => null
        max(duration(item.x)) of "9m"; "10m"; "1ns" => "PT10M"
        max(double(item.x)) of "Infinity"; "NaN"; "1" => "NaN"
        min(double(item.x)) of "-Infinity"; "1e-300" => "-Infinity"
        max(timestamp(item.x)) of "2027-01-01T00:30:00"; "2026-12-31T23:45:00Z" => "2026-12-31T23:45:00Z"
        max(item.x == 'infinity' ? item.x : date(item.x)) of "2027-01-01"; "infinity"; "9999-12-31" => "infinity"
        max(item.x) of [1, 5]; null; []; [2] => 7
        max([item.x, 3]) of 1; 5 => 8
        max(item.x.map(n, n)) of null => 0
        item.x.max() of null => 0
        max(item.x) of 1; "a" => ! has values of different types
        max(item.x) of 1; [2] => ! some are lists
        max(item.x) of {} => ! cannot be used with map
        max(item.x) of "\u0000" => ! has a NUL
        max(item.x.padLeft(70000)) of "a" => ! is over 64 KiB"#;
    assert_table(table, |case| {
        let (source, values) = case.split_once(" of ").unwrap();
        total(source, &values.split("; ").collect::<Vec<_>>().chunks(1).collect::<Vec<_>>())
    });
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn how_the_items_are_cut_into_chunks_changes_no_total(
        values in prop_oneof![
            prop::collection::vec("-?[1-3](\\.[05]{1,2})?|null", 0..20),
            prop::collection::vec("\"[aZé]{0,3}\"|null", 0..20),
        ],
        size in 1..8usize,
        function in "max|min",
    ) {
        let (source, values) = (format!("{function}(item.x)"), values.iter().map(String::as_str).collect::<Vec<_>>());
        let of_list = super::evaluate(&format!("[{}].{function}()", values.join(", ")), &job_scope()).unwrap();
        prop_assert_eq!(total(&source, &values.chunks(size).collect::<Vec<_>>()).unwrap(), of_list);
    }
}
