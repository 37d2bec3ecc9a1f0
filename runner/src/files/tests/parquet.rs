use ::parquet::{
    basic::{Compression, Encoding},
    file::properties::{WriterProperties, WriterVersion},
};
use proptest::{collection::vec, option, prelude::*};
use serde_json::json;
use tranche_model::Reason;

use super::{
    Input, TestRun, assert_refused,
    parquet_files::{Level, file, table},
    test_support,
};

const PARQUET: &str = "parquet: {}";
const WITH_LIST: &str = "optional binary name (STRING); optional group tags (LIST) { repeated group list { optional binary element (STRING); } }";

type Record = (Option<String>, Option<Vec<Option<String>>>);

/// A file of such records, with pages of very few of them. `variant` chooses how they are encoded.
fn with_lists(records: &[Record], group_rows: usize, variant: usize) -> Vec<u8> {
    let tags = |(_, tags): &Record| match tags.as_deref() {
        None | Some([]) => vec![(0, tags.is_some().into(), None)],
        Some(tags) => {
            (0..).zip(tags).map(|(index, tag)| (index.min(1), 2 + i16::from(tag.is_some()), tag.clone())).collect()
        }
    };
    let name = |(name, _): &Record| (0, name.is_some().into(), name.clone());
    let leaves = |group: &[Record]| vec![group.iter().map(name).collect(), group.iter().flat_map(tags).collect()];
    let properties = WriterProperties::builder()
        .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][variant % 2])
        .set_encoding([Encoding::PLAIN, Encoding::DELTA_BYTE_ARRAY, Encoding::DELTA_LENGTH_BYTE_ARRAY][variant % 3])
        .set_dictionary_enabled(variant >= 6)
        .set_compression(if variant >= 9 { Compression::SNAPPY } else { Compression::UNCOMPRESSED })
        .set_write_batch_size(1)
        .set_data_page_row_count_limit(3);
    file(WITH_LIST, &records.chunks(group_rows).map(leaves).collect::<Vec<_>>(), properties.build())
}

fn numbers(values: &[&str], group_rows: usize) -> Vec<u8> {
    table(
        ["n", "other"],
        &values.iter().map(|value| [value.to_string(), "x".to_owned()]).collect::<Vec<_>>(),
        group_rows,
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(14), ..ProptestConfig::default() })]

    #[test]
    fn any_records_are_the_same_with_a_restart_at_each_and_in_partitions(
        records in vec((option::of("[aé]{0,3}"), option::of(vec(option::of("[xy]{0,2}"), 0..12))), 0..16),
        group_rows in 1..12_usize,
        variant in 0..12_usize,
    ) {
        let line = |(number, (name, tags)): (u32, &Record)| format!("{number} {}", json!({"name": name, "tags": tags})).replace('"', "'");
        let expected: Vec<_> = (1..).zip(&records).map(line).collect();
        prop_assert_eq!(Input::of(PARQUET, with_lists(&records, group_rows, variant)).records(), expected);
    }
}

#[test]
fn a_file_is_split_by_row_group() {
    let input = Input::of(PARQUET, numbers(&["1"; 10], 3));
    let count =
        |mut share: TestRun| share.run(&input.spec, input.folder.path(), 99).map(|_| share.records.len()).unwrap();
    let counts = |shares| test_support::split(&input.spec, input.folder.path(), shares).unwrap().into_iter().map(count);
    assert_eq!(counts(2).collect::<Vec<_>>(), [6, 4]);
    assert_eq!(counts(50).collect::<Vec<_>>(), [3, 3, 3, 1]);
}

#[test]
fn the_lists_and_maps_of_older_writers_are_read_by_the_rules_of_the_format() {
    let value = |repetition, text: &str| (repetition, 1, Some(text.to_owned()));
    let leaf: Vec<Level> = vec![value(0, "a"), value(1, "b")];
    let (one, two) = ("required binary x (UTF8);", "required binary x (UTF8); required binary y (UTF8);");
    let cases = [
        ("repeated binary c (UTF8);".to_owned(), 1, "['a','b']"),
        ("required group c (LIST) { repeated binary array (UTF8); }".to_owned(), 1, "['a','b']"),
        (format!("required group c (LIST) {{ repeated group bag {{ {one} }} }}"), 1, "['a','b']"),
        (format!("required group c (LIST) {{ repeated group array {{ {one} }} }}"), 1, "[{'x':'a'},{'x':'b'}]"),
        (format!("required group c (LIST) {{ repeated group c_tuple {{ {one} }} }}"), 1, "[{'x':'a'},{'x':'b'}]"),
        (
            format!("required group c (LIST) {{ repeated group e {{ {two} }} }}"),
            2,
            "[{'x':'a','y':'a'},{'x':'b','y':'b'}]",
        ),
        (format!("required group c (MAP_KEY_VALUE) {{ repeated group map {{ {two} }} }}"), 2, "{'a':'a','b':'b'}"),
    ];
    for (fields, leaves, expected) in &cases {
        let input = Input::of(PARQUET, file(fields, &[vec![leaf.clone(); *leaves]], WriterProperties::default()));
        assert_eq!(input.items(), [format!("{{'c':{expected}}}")], "{fields}");
    }
    let twice = file(&cases[6].0, &[vec![vec![value(0, "a"), value(1, "a")]; 2]], WriterProperties::default());
    assert_eq!(Input::of(PARQUET, twice).items(), ["parse.value"]);
}

#[test]
fn a_fields_settings_apply_as_in_any_other_file() {
    let fields = "fields: [{name: amount, column: N, type: decimal, impliedDecimals: 2, nullIf: [NA], default: '7'},
        {name: other, type: bytes}, {name: absent, required: false}]";
    let input = Input::of(&format!("{PARQUET}, {fields}"), numbers(&["1050", "NA", "much"], 2));
    let item = |amount| format!(r"{{'amount':{amount},'other':'\\x78','absent':null}}");
    assert_eq!(input.items(), [item("10.50"), item("0.07"), "parse.value".to_owned()]);
    Input::of("parquet: {}, fields: [{name: othre}]", numbers(&[], 1)).refuses(Reason::InputUnreadable, "`other`");
}

#[test]
fn a_restart_takes_other_fields_and_a_corrected_rest_but_no_change_in_the_committed_part() {
    let mut input = Input::of("parquet: {}, fields: [{name: n}]", numbers(&["1", "2", "3"], 2));
    let committed = input.committed(2);
    input.spec = super::spec("parquet: {}, fields: [{name: other}]");
    input.write("f", numbers(&["1", "2", "4", "5"], 3));
    assert_eq!(input.finish(&committed).unwrap()[2..], ["3 {'other':'x'}", "4 {'other':'x'}"]);
    for changed in [&["1", "9", "3"][..], &["1"]] {
        input.write("f", numbers(changed, 2));
        assert_refused(input.finish(&committed), Reason::InputChanged, "record 2");
    }
}

#[test]
fn no_cut_and_no_wrong_byte_gives_a_panic_or_a_fault_without_its_place() {
    let record = |number: usize| (Some("ab".repeat(number)), Some(vec![Some(number.to_string()), None]));
    for variant in [1, 2, 10] {
        let whole = with_lists(&[record(1), (None, None), record(2), record(3)], 9, variant);
        let input = Input::new(PARQUET);
        for at in 0..whole.len() {
            let changed = |byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
            for content in [whole[..at].to_vec(), changed(255), changed(whole[at] ^ 2)] {
                input.write("f", &content);
                match input.finish(&TestRun::default()) {
                    Ok(records) => assert_eq!((records.len(), content.len()), (4, whole.len()), "byte {at}"),
                    Err(fault) => {
                        assert!(fault.is_of_content() && fault.message.starts_with('f'), "byte {at}: {fault}")
                    }
                }
            }
        }
    }
}

#[test]
fn a_file_in_another_format_says_what_it_is_and_the_other_way_round() {
    let refuses =
        |settings, content: &[u8], words| Input::of(settings, content).refuses(Reason::InputUnreadable, words);
    refuses(PARQUET, b"a,b\n1,2\n3,4\n", "Use `delimited` in place of `parquet`");
    refuses(PARQUET, b"", "is empty");
    refuses("delimited: {}", &numbers(&["1"], 1), "Use `parquet` in place of `delimited`");
}

#[test]
fn a_file_past_a_limit_is_refused_before_anything_is_allocated_for_it() {
    let refuses = |content: Vec<u8>, words| Input::of(PARQUET, content).refuses(Reason::LimitExceeded, words);
    let of_leaf = |fields: &str, levels| file(fields, &[vec![levels]], WriterProperties::default());
    let length: u32 = 33 << 20;
    refuses([b"PAR1", &vec![0; length as usize][..], &length.to_le_bytes(), b"PAR1"].concat(), "footer larger");
    let deep = format!("{} required binary x; {}", "required group g {".repeat(70), "}".repeat(70));
    refuses(file(&deep, &[], WriterProperties::default()), "nested deeper");
    let wide: String = (0..10_001).map(|number| format!("required binary c{number};")).collect();
    refuses(file(&wide, &[], WriterProperties::default()), "more columns");
    refuses(of_leaf("required binary x;", vec![(0, 0, Some("x".repeat(5 << 20)))]), "record 1: the record is larger");
    let nulls = (0..=1_000_000).map(|index| (index.min(1) as i16, 1, None)).collect();
    refuses(of_leaf("repeated group g { optional binary x; }", nulls), "more entries");

    // The header of the first page is made to state 1 GiB, and the end of the page makes room for that.
    let mut huge = numbers(&["a long value, to have bytes to spare"], 1);
    assert_eq!(huge[4..7], [0x15, 4, 0x15]);
    huge.splice(7..8, [0x80, 0x80, 0x80, 0x80, 8]);
    huge.drain(30..34);
    refuses(huge, "column n: has a page larger");
}
