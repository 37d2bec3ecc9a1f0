//! Restarts, also after the workbook has been saved again.

use std::{fs, os::unix::fs::PermissionsExt};

use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use tranche_model::Reason;

use super::{CLEAN, FIELDS, ITEMS, Input, TestRun, assert_refused, book};

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(14), ..ProptestConfig::default() })]

    /// `records` restarts after every record. The longest sheets reach past the rows in which the header is looked for.
    #[test]
    fn a_restart_at_every_record_gives_each_row_once(
        title in select(&["", "Trades\n", "\n\nTrades\nAs of:|2027-03-31\n\n"][..]),
        rows in vec(select(&["1|2.5|2027-03-04", "2|1200|2027-12-31", "", "'1|'2.5|'2027-03-04", "x|1|", "id|price|day"][..]), 0..60),
    ) {
        let text = format!("{title}id|price|day\n{}", rows.join("\n"));
        let first_row = title.lines().count() + 2;
        let expected = rows.iter().zip(first_row..).filter_map(|(row, number)| {
            let outcome = match row.trim_start_matches('\'').chars().next()? {
                '1' => ITEMS[0],
                '2' => ITEMS[1],
                'x' => "parse.value",
                _ => "parse.pattern",
            };
            Some(format!("f.xlsx:{number} {outcome}"))
        });
        let input = Input::of(&format!("path: f.xlsx, excel: {{}}, {FIELDS}"), book(&text));
        prop_assert_eq!(input.records(), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_workbook_may_be_corrected_below_its_committed_rows_and_nowhere_else() {
    let input = Input::of("excel: {}", book("Trades\nid|name\n1|a\n2|b\n3|wrong"));
    let committed = input.committed(2);
    input.write("f", book("Trades\nid|name\n1|a\n2|b\n3|c\n4|d"));
    assert_eq!(input.finish(&committed).unwrap()[2..], ["5 {'id':3,'name':'c'}", "6 {'id':4,'name':'d'}"]);
    for rows in [
        "Trades\nid|name\n1|a\n2|B\n3|c",
        "Trades\nid|name\n1|a\n3|c\n4|d",
        "Trades\nid|name\n0|z\n1|a\n2|b",
        "Trades\nid|name\n1|a",
        "Trades\nname|id\n1|a\n2|b",
        "Trades\nid|name\n1|a\n2||b",
    ] {
        input.write("f", book(rows));
        assert_refused(
            input.finish(&committed),
            Reason::InputChanged,
            "has changed in its committed part, which ends with row",
        );
    }
}

#[test]
fn a_finished_workbook_may_be_saved_again_but_not_added_to() {
    let input = Input::new("path: '*.xlsx', excel: {}");
    ["a.xlsx", "b.xlsx"].iter().for_each(|name| input.write(name, book(CLEAN)));
    let committed = input.committed(3);
    input.write("a.xlsx", book(&CLEAN.replace('\n', "\n\n")));
    assert_eq!(input.finish(&committed).unwrap().len(), 4);
    input.write("a.xlsx", book(&format!("{CLEAN}\n3")));
    assert_refused(input.finish(&committed), Reason::InputChanged, "a.xlsx: has changed since");
}

#[test]
fn a_workbook_that_is_replaced_while_it_is_read_commits_no_more() {
    let input = Input::of("path: f.xlsx, excel: {}", book("id\n1\n2\n3\n4"));
    let mut run = TestRun::default();
    let mut reader = run.open(&input.spec, input.folder.path()).unwrap();
    run.go_on(&mut *reader, 1).unwrap();
    fs::set_permissions(input.folder.path().join("f.xlsx"), fs::Permissions::from_mode(0o600)).unwrap();
    run.go_on(&mut *reader, 1).unwrap();
    run.go_on(&mut *reader, 1).unwrap();
    assert_eq!(run.records, [1, 2, 3].map(|id| format!(r#"f.xlsx:{} {{"id":{id}}}"#, id + 1)));
    input.write("f.xlsx", book(CLEAN));
    assert_refused(run.go_on(&mut *reader, 1), Reason::InputChanged, "while the step was reading");
}
