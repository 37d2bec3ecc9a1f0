use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use tranche_model::Reason;

use super::{
    Input, assert_refused,
    encodings::{encode, gzip},
    spec, test_support,
};

const ACCOUNT: &str = "05 ID PIC 99. 05 AMOUNT PIC S9V99 COMP-3. 05 NOTE PIC XXX.";

fn settings(copybook: &str, cobol: &str) -> String {
    format!("encoding: cp037, cobol: {{copybook: '{copybook}', {cobol}}}")
}

/// Text in EBCDIC, in which what stands between `<` and `>` is hexadecimal.
fn ebcdic(text: &str) -> Vec<u8> {
    let part = |(index, part)| if index % 2 == 1 { hex::decode(part).unwrap() } else { encode(part, "cp037") };
    text.split(['<', '>']).enumerate().flat_map(part).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(14), ..ProptestConfig::default() })]

    /// The numbers hold what would be a byte order mark, a line end or the end of the file in text.
    #[test]
    fn a_restart_at_every_record_and_partitions_give_what_was_written(
        records in prop::collection::vec((
            prop_oneof![any::<i16>(), select(&[-2, 0x0a0d, 0x2515, 0x1a1a][..])],
            "[A-Z]{0,3}",
            prop::collection::vec(select(&[Some(-250), Some(0), Some(151), Some(-10), Some(999), None][..]), 0..=3),
        ), 1..8),
        framing in select(&["Fixed", "Lines", "Rdw", "Rdw without itself", "RdwLittleEndian"][..]),
        label in select(&["cp037", "utf-8"][..]),
        line_end in select(&["\n", "\r\n"][..]),
        is_compressed: bool,
    ) {
        let copybook = "05 ID PIC S9(4) COMP-5. 05 NOTE PIC XXX. 05 N PIC 9. 05 SUMS PIC S999 COMP-3 OCCURS 3 DEPENDING N.";
        let (mut content, mut expected) = (Vec::new(), Vec::new());
        for ((id, note, sums), number) in records.iter().zip(1..) {
            let mut record = if label == "utf-8" { id.to_le_bytes() } else { id.to_be_bytes() }.to_vec();
            record.extend(encode(&format!("{note:3}{}", sums.len()), label));
            for sum in sums {
                let packed = sum.map(|sum: i32| format!("{:03}{}", sum.abs(), if sum < 0 { 'd' } else { 'a' }));
                record.extend(hex::decode(packed.as_deref().unwrap_or("1a0c")).unwrap());
            }
            let length = record.len() as u8;
            content.extend(match framing {
                "Fixed" => [record, vec![0; 2 * (3 - sums.len())]].concat(),
                "Lines" => [record, encode(&" ".repeat(2 * (3 - sums.len())), label), encode(line_end, label)].concat(),
                "Rdw" => [vec![0, length + 4, 0, 0], record].concat(),
                "RdwLittleEndian" => [vec![0, 0, length, 0], record].concat(),
                _ => [vec![0, length, 0, 0], record].concat(),
            });
            let note = if note.is_empty() { "null".to_owned() } else { format!("'{note}'") };
            let item = |sums: Vec<i32>| format!("{{'id':{id},'note':{note},'n':{},'sums':{sums:?}}}", sums.len());
            let item = sums.iter().copied().collect::<Option<_>>().map_or("parse.value".to_owned(), item);
            expected.push(format!("{number} {}", item.replace(' ', "")));
        }
        let settings = settings(copybook, &format!("framing: {}", framing.split(' ').next().unwrap())).replace("cp037", label);
        prop_assert_eq!(Input::of(&settings, if is_compressed { gzip(&content) } else { content }).records(), expected);
    }
}

#[test]
fn each_framing_is_split_among_partitions() {
    for (framing, record) in [("Fixed", "01<123c>abc"), ("Lines", "01<250d>a<15>"), ("Rdw", "<000b0000>01<123c>abc")] {
        let input = Input::of(&settings(ACCOUNT, &format!("framing: {framing}")), ebcdic(&record.repeat(30)));
        assert_eq!(test_support::split(&input.spec, input.folder.path(), 3).unwrap().len(), 3, "{framing}");
        assert_eq!(input.items().len(), 30);
    }
}

#[test]
fn a_file_that_is_cut_off_or_framed_otherwise_says_so() {
    let cases = [
        ("", "01<123c>abc02<12>", "f record 2: is cut off: the file ends after 3 of its 7 bytes"),
        (
            "framing: Rdw",
            "<000b0000>01<123c>abc<000b0000>02",
            "f record 2: is cut off: the file ends after 6 of its 11",
        ),
        ("framing: Rdw", "<000b0000>01<123c>abc<00>", "f record 2: is cut off"),
        ("framing: Lines", "01<123c>abc\n02<123c>a", "f record 2: is cut off: the file ends in it, with no line end"),
        ("framing: Rdw", "01<123c>abc", "f record 1: does not start with four bytes that give its length"),
        ("framing: Rdw", "<00000700>01<123c>abc", "set `framing: RdwLittleEndian`"),
        ("framing: RdwLittleEndian", "<000b0000>01<123c>abc", "set `framing: Rdw`"),
        ("framing: Rdw", "<000f0000000b0000>01<123c>abc", "block descriptor words"),
        ("", &"<000b0000>01<123c>abc".repeat(7), "Set `framing: Rdw`"),
        ("", &"<00000700>01<123c>abc".repeat(7), "Set `framing: RdwLittleEndian`"),
        ("", &"01<123c>abc<15>".repeat(7), "Set `framing: Lines`"),
    ];
    for (framing, content, words) in cases {
        Input::of(&settings(ACCOUNT, framing), ebcdic(content)).refuses(Reason::InputUnreadable, words);
        Input::of(&settings(ACCOUNT, framing), gzip(&ebcdic(content))).refuses(Reason::InputUnreadable, words);
    }
    let text = settings("05 A PIC X(4).", "");
    Input::of(&text, ebcdic("ab\ncd\ne\n")).refuses(Reason::InputUnreadable, "Set `framing: Lines`");
    Input::of(&text, "ab  cd  ").refuses(Reason::InputUnreadable, "the file is ASCII");
    Input::of(&text.replace("cp037", "latin1"), ebcdic("AB  CD  ")).refuses(Reason::InputUnreadable, "is EBCDIC");
    let packed = settings("05 A PIC X(8). 05 N PIC 9 COMP-3.", "");
    Input::of(&packed, b"John Doe\x9c").refuses(Reason::InputUnreadable, "the file is ASCII");
    Input::of(&packed.replace("cp037", "latin1"), ebcdic("John Doe<1c>")).refuses(Reason::InputUnreadable, "is EBCDIC");
    Input::of(&text.replace("cp037", "utf-8"), "\u{feff}abcde").refuses(Reason::InputUnreadable, "byte order mark");
}

#[test]
fn lines_may_lack_their_last_spaces_but_not_a_number() {
    let input = Input::of(
        &settings(ACCOUNT, "framing: Lines"),
        ebcdic("01<150d>\n\n02<123c>abc  \r\n0\n04<123c>abcd\n05<123c>abc"),
    );
    let good = |id, amount, note| format!("{{'id':{id},'amount':{amount},'note':{note}}}");
    let expected = [
        good(1, "-1.50", "null"),
        good(2, "1.23", "'abc'"),
        "parse.value".into(),
        "parse.columns".into(),
        good(5, "1.23", "'abc'"),
    ];
    assert_eq!(input.items(), expected);
}

#[test]
fn fields_choose_name_and_convert_the_items() {
    let copybook = "05 WS-DAY. 10 Y PIC 9999. 10 MD PIC 9999. 05 OLD PIC 9(7) COMP-3. 05 ZIP PIC 9(3). 05 BAD PIC 9.
        05 PAD PIC XX. 05 RAW PIC XX. 05 T PIC 9 OCCURS 2. 05 PAID PIC 9(8).";
    let fields =
        "fields: [{name: day, column: WS-DAY, type: date}, {name: old, type: date, format: '%y%m%d', nullIf: ['0']},
        {name: zip, type: string}, {name: pad, trim: false}, {name: raw, type: bytes}, {name: t, nullIf: ['']},
        {name: paid, type: date, nullIf: ['00000000', '']}]";
    let content = ["20270104<0010203c>012xa <00ff>1 20270105", "20270104<0000000c>000x  ab  00000000"].concat();
    let expected = [
        r"{'day':'2027-01-04','old':'2001-02-03','zip':'012','pad':'a ','raw':'\\x00ff','t':[1,null],'paid':'2027-01-05'}",
        r"{'day':'2027-01-04','old':null,'zip':'000','pad':'  ','raw':'\\x8182','t':[null,null],'paid':null}",
    ];
    assert_eq!(Input::of(&format!("{}, {fields}", settings(copybook, "")), ebcdic(&content)).items(), expected);
    let stored = settings("05 AT PIC 9(6) COMP-3. 05 NO PIC 9(4) COMP. 05 SUM PIC S999V99 COMP-3.", "");
    let fields = "fields: [{name: at, type: string}, {name: 'no', type: string}, {name: sum, nullIf: ['-999']}]";
    let numbers = Input::of(&format!("{stored}, {fields}"), ebcdic("<0001230f000799900d>"));
    assert_eq!(numbers.items(), ["{'at':'001230','no':'0007','sum':null}"]);
    let blank = Input::of(&format!("{}, nullIf: ['']", settings(ACCOUNT, "")), ebcdic("  <0000>abc"));
    assert_eq!(blank.items(), ["{'id':null,'amount':null,'note':'abc'}"]);
}

#[test]
fn floats_in_ebcdic_need_a_setting_unless_they_can_only_be_ieee() {
    let read = |cobol, content: &str| Input::of(&settings("05 F COMP-1.", cobol), ebcdic(content));
    assert_eq!(read("", &"<40000001>".repeat(3)).items(), ["{'f':2.0000002}"; 3]);
    assert_eq!(read("floats: Ibm", "<41100000>").items(), ["{'f':1}"]);
    let fault = read("", "<41100000>").committed(1).faults.remove(0);
    assert!(fault.reason == Reason::AmbiguousInput && !fault.is_of_record(), "{fault}");
}

#[test]
fn a_copybook_that_changes_after_a_commit_is_noticed() {
    let mut input = Input::of("encoding: cp037, cobol: {copybookFile: c}", ebcdic("01<123c>abc02<456d>def"));
    input.refuses(Reason::InputMissing, "copybookFile: there is no file c");
    input.write("c", ACCOUNT);
    let (half, whole) = (input.committed(1), input.committed(3));
    input.write("c", encode(&format!("{:80}{ACCOUNT:80}", "      * A comment."), "cp037"));
    assert_eq!(input.finish(&half).unwrap().len(), 2);
    input.write("c", ACCOUNT.replace("9V99", "99V9"));
    for run in [&half, &whole] {
        assert_refused(input.finish(run), Reason::SpecChanged, "the copybook has changed");
    }
    input.spec = spec(&settings(ACCOUNT, ""));
    assert_eq!(input.finish(&half).unwrap().len(), 2);
    input.write("f", ebcdic("01<123d>abc02<456d>def "));
    assert_refused(input.finish(&half), Reason::InputChanged, "committed part, which ends on record 1");
}
