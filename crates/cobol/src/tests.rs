use tranche_model::{Bindings, Encoding, Heap, Parameters, Result, Scope, Value, write_json};

use crate::{Copybook, Decoder, Floats, Form, Settings, Shape, Wanted};

const EBCDIC: &str = "cp037";
const ASCII: &str = "utf-8";

fn parse(text: &str) -> Result<Copybook> {
    Copybook::parse(text, Encoding::for_label(EBCDIC).unwrap())
}

fn names(text: &str) -> String {
    parse(text).unwrap().fields().map(|field| field.name).collect::<Vec<_>>().join(" ")
}

/// Text, in which what stands between `<` and `>` is hexadecimal.
fn bytes(label: &str, text: &str) -> Vec<u8> {
    let part = |(index, part): (usize, &str)| match Encoding::for_label(label).unwrap() {
        _ if index % 2 == 1 => hex::decode(part).unwrap(),
        Encoding::Ebcdic(page) => part.chars().map(|character| page.byte(character).unwrap()).collect(),
        Encoding::Web(_) => part.as_bytes().to_vec(),
    };
    text.split(['<', '>']).enumerate().flat_map(part).collect()
}

fn decoder(label: &str, text: &str, settings: &Settings) -> Result<Decoder> {
    let copybook = Copybook::parse(text, Encoding::for_label(label).unwrap())?;
    let wanted = |name| Wanted { name, column: name, form: Form::Trimmed, may_be_blank: false };
    let wanted: Vec<_> = copybook.fields().map(|field| wanted(field.name)).collect();
    Decoder::new(copybook.clone(), &wanted, settings, &Scope::new(Parameters::default(), jiff::tz::TimeZone::UTC))
}

/// The item as JSON with apostrophes, or else the fault.
fn decode(decoder: &mut Decoder, record: &[u8], shape: Shape) -> String {
    let (mut heap, mut text) = (Heap::default(), String::new());
    match decoder.decode(record, shape, &Bindings::default(), &mut heap) {
        Ok(row) => write_json(Value::Row(row), &heap, &mut text),
        Err(fault) => text = fault.to_string(),
    }
    text.replace('"', "'")
}

fn when(entries: &[(&str, &str)]) -> Settings {
    Settings { when: entries.iter().map(|&(name, it)| (name.into(), it.into())).collect(), ..Settings::default() }
}

/// Each line is clauses, a record and its value, or words of its fault after a `!`.
#[track_caller]
fn assert_values(label: &str, settings: &Settings, table: &str) {
    for line in table.lines().skip(1) {
        let [clauses, record, expected] = line.split('|').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (mut decoder, record) =
            (decoder(label, &format!("05 A {clauses}."), settings).unwrap(), bytes(label, record));
        assert_eq!(decoder.copybook().record_length(), record.len(), "{line}");
        let found = decode(&mut decoder, &record, Shape::Exact);
        match expected.strip_prefix('!') {
            Some(words) => assert!(found.starts_with("field a:") && found.contains(words), "{line}: {found}"),
            None => assert_eq!(found, format!("{{'a':{expected}}}"), "{line}"),
        }
    }
}

#[test]
fn numbers_in_ebcdic_are_exact_or_refused() {
    let table = "
        PIC 9(4)|0120|120
        PIC S9(3)V99|0012}|-1.20
        PIC S999|12C|123
        PIC S999|123|123
        PIC S999 SIGN LEADING|J23|-123
        PIC S999 SIGN IS LEADING SEPARATE CHARACTER|-123|-123
        PIC S99V9 TRAILING SEPARATE|123+|12.3
        PIC 99PPP|12|12000
        PIC SVPP99|1K|-0.0012
        PIC 9(38)|99999999999999999999999999999999999999|99999999999999999999999999999999999999
        PIC 999|12C|!bytes 1-3 are not a zoned number: a digit is wrong
        PIC S999|1 3|!a digit is wrong
        PIC S999|12X|!the sign is wrong
        PIC 999|   |!but blank
        PIC 999 BLANK WHEN ZERO|   |0
        PIC S9(3)V99 COMP-3|<12345d>|-123.45
        PIC S9(4) USAGE IS PACKED-DECIMAL|<01234c>|1234
        PIC 9 COMPUTATIONAL-3|<0a>|0
        PIC S9(38) COMP-3|<099999999999999999999999999999999999999b>|-99999999999999999999999999999999999999
        PIC S9(5) COMP-3|<1a345c>|!bytes 1-3 are not a packed number: a digit is wrong (parse.value)
        PIC S9(5) COMP-3|<123456>|!the sign is wrong
        PIC 9(5) COMP-3|<12345d>|!the sign is wrong
        PIC S9(4) COMP-3|<11234c>|!too large
        PIC S9(5) COMP-3|<000000>|!but blank
        PIC S9 COMP|<fffe>|-2
        PIC S9(4) COMP|<7fff>|32767
        PIC S9(7)V99 BINARY|<0001824b>|988.91
        PIC 9(18) COMP-5|<ffffffffffffffff>|18446744073709551615
        PIC 9(4) COMP|<f9f2>|!too large
        PIC S9(4) COMP|  |!but blank
        PIC S9(38) COMP|<7fffffffffffffffffffffffffffffff>|!too large
        COMP-1|<00000000>|0
        COMP-1|<41100000>|!Set `floats: Ibm`
        PIC X(6) JUSTIFIED RIGHT|<00> é!<0000>|'é!'
        PIC X(2) VALUE 'A. B'|  |null";
    assert_values(EBCDIC, &Settings::default(), table);
}

#[test]
fn numbers_in_ascii_are_as_gnucobol_writes_them() {
    let table = "
        PIC S999|12s|-123
        PIC S999|12L|-123
        PIC S999|12{|120
        PIC S99 COMP|<fe>|-2
        PIC S9(4) COMP|<0102>|258
        PIC S9(4) COMP-5|<0201>|258
        COMP-1|<cdcccc3d>|0.1
        PIC XX|<e941>|!not UTF-8 text";
    assert_values(ASCII, &Settings::default(), table);
}

#[test]
fn floats_are_read_in_the_form_that_is_set() {
    let floats = |floats| Settings { floats: Some(floats), ..Settings::default() };
    assert_values(EBCDIC, &floats(Floats::Ibm), "\nCOMP-1|<c276a000>|-118.625\nCOMP-2|<401999999999999a>|0.1");
    assert_values(EBCDIC, &floats(Floats::Ieee), "\nCOMP-1|<c2ed4000>|-118.625\nCOMP-2|<3fb999999999999a>|0.1");
}

#[test]
fn edited_numbers_lose_only_their_editing() {
    let table = "
        PIC $ZZ,ZZ9.99-|$ 1,234.50-|-1234.50
        PIC $$$,$$9.99CR|     $5.00CR|-5.00
        PIC $$$,$$9.99DB|   $500.00  |500.00
        PIC **,**9.99|****12.00|12.00
        PIC ---9|  -7|-7
        PIC +9(3)V99|-00150|-1.50
        PIC ZZVZZ-|  05-|-0.05
        PIC ZZ.ZZ|     |0.00
        PIC ZZ.ZZ9,99| 1.234,50|1234.50
        PIC ZZ9,99-| 12,50-|-12.50
        PIC --,--9|-1,234|-1234
        PIC 9999/99/99|2027/01/04|20270104
        PIC 99B99|12 34|1234
        PIC S999.99|305.0L|-305.03
        PIC 9(5).99|78.09   |78.09
        PIC ZZZ9|12  |!does not fit its picture
        PIC ZZ9.99|123456|!does not fit
        PIC ZZ9.99|1 2.00|!does not fit
        PIC ZZ9.99| -1.00|!does not fit
        PIC ZZ9.99CR|  1.00DB|!does not fit
        PIC ZZ9.99|      |!but blank";
    assert_values(EBCDIC, &Settings::default(), table);
}

#[test]
fn one_decimal_comma_settles_the_pictures_that_could_have_either_point() {
    let items = "05 QTY PIC ZZ.ZZ9. 05 RATE PIC Z9,999.";
    let read = |copybook: &str, more: &str| {
        let mut decoder = decoder(ASCII, copybook, &Settings::default()).unwrap();
        decode(&mut decoder, format!("12.345 1,085{more}").as_bytes(), Shape::Exact)
    };
    assert_eq!(read(items, ""), "{'qty':12.345,'rate':1085}");
    assert_eq!(read(&format!("DECIMAL-POINT IS COMMA. {items}"), ""), "{'qty':12345,'rate':1.085}");
    assert_eq!(read(&format!("{items} 05 A PIC 9,99."), "1,50"), "{'qty':12345,'rate':1.085,'a':1.50}");
    assert_eq!(read(&format!("{items} 05 A PIC 9.999.999."), "1.000.000"), "{'qty':12345,'rate':1.085,'a':1000000}");
}

#[test]
fn a_copybook_is_the_same_in_every_way_to_write_it() {
    let digest = |text: &str| parse(text).unwrap().digest().to_owned();
    let cards = |lines: &[&str]| {
        lines.iter().zip(1..).map(|(it, n)| format!("{n:04}00{it:66}CPY{n:05}\r\n")).collect::<String>()
    };
    let ways = [
        "01 rec. *> a comment\n  05 ws-amount, pic 9(3).\n    88 small value 1 thru 9, 12.\n\t05 b pic x.\x1a"
            .to_owned(),
        "      * A comment.\n       01  REC.\n       EJECT\n           05 WS-AMOUNT\n  PIC 9(3).  05 B PIC X."
            .to_owned(),
        cards(&[
            " 01 REC.",
            "* 05 OLD PIC X.",
            "   05 WS-AM",
            "-    OUNT PIC 9(3).",
            "  88 A VALUE 'X",
            "-  'Y'.",
            &format!("{:>66}", "05 B PIC X."),
        ]),
    ];
    for way in ways {
        assert_eq!(digest(&way), digest("01 REC. 05 WS-AMOUNT PIC 9(3). 05 B PIC X."), "{way}");
    }
    assert_ne!(digest("05 A PIC 9V9."), digest("05 A PIC 99."));
}

#[test]
fn a_name_that_is_there_twice_gets_its_group() {
    let party = |name: &str| format!("05 {name}. 10 ADDR. 15 CITY PIC X. 10 ID PIC X. ");
    assert_eq!(
        names(&format!("01 R. 05 :P:-NO PIC X. 05 PIC X. 05 TYPE PIC X. {}{}", party("BILL"), party("SHIP"))),
        "p_no type bill_addr_city bill_id ship_addr_city ship_id"
    );
    assert_eq!(
        names("01 R. 05 A PIC X. 05 A PIC X. 05 A-2 PIC X. 05 FILLER OCCURS 2. 10 B PIC X."),
        "a a_3 a_2 filler"
    );
    assert_eq!(parse("05 İL-KODU PIC X.").unwrap().field("il_kodu").map(|field| field.name), Some("il_kodu"));
}

#[test]
fn what_cannot_be_read_is_refused_with_its_line() {
    let deep: String = (2..20).map(|level| format!("{level:02} G{level} OCCURS 1. ")).collect();
    let cases = [
        ("05 A PIC S9(4) COMP SYNC.", "SYNC is not supported"),
        ("05 A USAGE POINTER.", "the clause `POINTER` is not supported"),
        ("05 A PIC 9(4) COMP-X.", "the clause `COMP-X` is not supported"),
        ("05 A PIC N(4).", "the picture `N(4)` is not supported"),
        ("66 A RENAMES B.", "level 66, RENAMES, is not supported"),
        ("COPY OTHER.", "COPY is not supported"),
        ("05 A PIC X\n05 B PIC X.", "the entry has no period"),
        ("88 A VALUE 1\n05 B PIC X.", "the entry has no period"),
        ("05 A PIC X(4", "the picture `X(4` is not valid"),
        ("05 A PIC X VALUE 'a.", "a quote is not closed"),
        ("05 A.", "A has neither a picture nor parts"),
        ("05 A PIC X COMP-3.", "A has a USAGE or a SIGN that does not suit"),
        ("05 A REDEFINES Z PIC X.", "REDEFINES Z: that is not the item before it"),
        ("05 A PIC X OCCURS 3 DEPENDING ON Z.", "DEPENDING ON Z: no item"),
        ("05 A PIC 9(39).", "the picture `9(39)` has more digits than the limit of 38"),
        ("05 A PIC X(99999999999999999999).", "the picture `X(99999999999999999999)` is longer than"),
        ("05 A OCCURS 99999999999999999999. 10 B PIC X.", "the record is past the limit of 4 MiB"),
        ("05 A OCCURS 1000. 10 B PIC X OCCURS 1000.", "the record is past the limit of 100000 values"),
        ("05 A PIC X(3000000). 05 B REDEFINES A PIC X(3000000).", "the record is past the limit of 4 MiB"),
        (&deep, "OCCURS is nested deeper than the limit of 16"),
        (&"05 A PIC X. ".repeat(10_000), "there are more items than the limit of 10000"),
    ];
    for (entries, words) in cases {
        let fault = parse(&format!("01 R.\n{entries}")).unwrap_err();
        assert!(fault.message.starts_with(&format!("line 2: {words}")), "{words}: {fault}");
    }
    let tagged = format!("{:72}TAG\n       05 B PIC X. 05 C PIC X.\n       05 A PIC N.", "       01 R.");
    for text in ["000100 01 R.\n000200*\n000300     05 A PIC N.", &tagged] {
        assert_eq!(parse(text).unwrap_err().message, "line 3: the picture `N` is not supported");
    }
}

#[test]
fn a_group_hands_its_usage_and_sign_to_its_parts() {
    let copybook = "05 P COMP-3. 10 A PIC S9. 10 B PIC 9. 05 Z SIGN LEADING SEPARATE. 10 C PIC S9. 10 D PIC 9.";
    let mut decoder = decoder(EBCDIC, copybook, &Settings::default()).unwrap();
    assert_eq!(decode(&mut decoder, &bytes(EBCDIC, "<1d2f>-34"), Shape::Exact), "{'a':-1,'b':2,'c':-3,'d':4}");
}

#[test]
fn tables_are_lists_and_what_follows_them_is_found() {
    let copybook = "01 R. 05 N PIC 9. 05 T OCCURS 1 TO 3 TIMES DEPENDING ON N OF R ASCENDING KEY IS M INDEXED BY I.
        10 M PIC 9. 10 V PIC X OCCURS 0 TO 2 DEPENDING ON M. 10 PIC X. 05 K PIC 9. 05 U PIC 9 OCCURS 2 DEPENDING K.";
    let read = |slides, record, shape| {
        let mut decoder = decoder(EBCDIC, copybook, &Settings { slides, ..Settings::default() }).unwrap();
        decode(&mut decoder, &bytes(EBCDIC, record), shape)
    };
    let expected = "{'n':2,'t':[{'m':1,'v':['a']},{'m':2,'v':['b','c']}],'k':1,'u':[7]}";
    assert_eq!(read(None, "21a-2bc-17", Shape::Exact), expected);
    assert_eq!(read(None, "21a -2bc-    17 ", Shape::Exact), expected);
    assert_eq!(read(None, "21a -2bc-    17", Shape::Padded), expected);
    assert_eq!(read(Some(true), "21a-2bc-17      ", Shape::Padded), expected);
    assert_eq!(read(Some(false), "21a0-2bc-000017", Shape::Padded), expected);
    for padded in ["21a-2bc-17      ", "21a-2bc-17000000", "21a-2bc-17c-1815"] {
        assert!(read(None, padded, Shape::Padded).contains("Set `odoSlide: true`"), "{padded}");
    }
    assert!(read(None, "21a-2bc-178", Shape::Exact).starts_with("byte 11 is past the end of the record's layout"));
    assert!(read(None, "21a-2bc-1", Shape::Exact).starts_with("field u: byte 10 is missing"));
    assert!(read(None, "41a-2bc-17", Shape::Exact).starts_with("field n: is not from 1 to 3"));
}

#[test]
fn when_chooses_among_redefinitions() {
    let copybook = "01 R. 05 E OCCURS 2. 10 KIND PIC X. 10 TEXT PIC XX. 10 NUM REDEFINES TEXT PIC 99.";
    let read = |entries: &[_], record| {
        let found =
            decode(&mut decoder(EBCDIC, copybook, &when(entries)).unwrap(), &bytes(EBCDIC, record), Shape::Exact);
        found.replace(['\'', '{', '}'], "")
    };
    let (is_number, is_text) = (("NUM", "item.kind == 'N'"), ("text", "item.kind == 'T'"));
    let expected = "e:[kind:T,text:ab,num:null,kind:N,text:null,num:12]";
    assert_eq!(read(&[is_number], "TabN12"), expected);
    assert_eq!(read(&[is_number, is_text], "TabN12"), expected);
    assert_eq!(read(&[("num", "item.text < 'a'")], "TabN12"), expected.replace("text:null", "text:12"));
    assert!(read(&[], "TabN12").contains("If `num` is not in every record, say in `when`"));
    assert!(read(&[is_number, is_text], "TabX12").contains("bytes 5-6 are not blank, and no entry of `when`"));
    assert!(read(&[is_number, is_text], "TabX  ").ends_with("kind:X,text:null,num:null]"));
    for (entry, words) in [(("numm", "true"), "did you mean `num`"), (("e", "item.kind == 'N'"), "in another table")] {
        assert!(
            decoder(EBCDIC, copybook, &when(&[entry])).is_err_and(|fault| fault.message.contains(words)),
            "{words}"
        );
    }
}

#[test]
fn several_records_of_level_01_share_their_bytes() {
    let copybook = "01 HEAD. 05 KIND PIC X. 05 DAY PIC 99. 01 LINE. 05 FILLER PIC X. 05 AMOUNT PIC 9999.";
    let mut decoder = decoder(EBCDIC, copybook, &when(&[("line", "item.kind == 'L'")])).unwrap();
    let mut read = |record| decode(&mut decoder, &bytes(EBCDIC, record), Shape::Exact);
    assert_eq!(read("H04"), "{'kind':'H','day':4,'amount':null}");
    assert_eq!(read("L1234"), "{'kind':null,'day':null,'amount':1234}");
}
