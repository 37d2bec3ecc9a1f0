//! Decodes any bytes as a record, which must not depend on the record before it. A packed number that is accepted must
//! have the digits of its bytes. The first two bytes choose the copybook and the settings.

#![no_main]

use std::cell::RefCell;

use tranche_cobol::{Copybook, Decoder, Floats, Form, Settings, Shape, Wanted};
use tranche_model::{Bindings, Encoding, Heap, Parameters, Scope, Value, write_json};

/// Each with its entries of `when`.
const COPYBOOKS: [(&str, &[(&str, &str)]); 8] = [
    ("05 A PIC S9(38) COMP-3.", &[]),
    ("05 A PIC S9V9. 05 B PIC S99PP LEADING. 05 C PIC SVPP9 TRAILING SEPARATE. 05 D PIC S9(38).", &[]),
    (
        "05 A PIC S9 COMP. 05 B COMP-1. 05 C COMP-2. 05 D PIC 9(18) COMP-5. 05 E PIC S9(30)P(8) COMP. 05 F PIC 9(38) COMP-5.",
        &[],
    ),
    ("05 A PIC $$,$$9.99CR. 05 B PIC ZZVZZ-. 05 C PIC S99.9. 05 D PIC 9B0/9. 05 E PIC +(39).", &[]),
    (
        "05 N PIC 9. 05 T OCCURS 1 TO 4 DEPENDING N. 10 M PIC 9. 10 V PIC X OCCURS 3 DEPENDING M. 05 K PIC 9 COMP-3. 05 U PIC X OCCURS 2 DEPENDING K.",
        &[],
    ),
    (
        "05 E OCCURS 3. 10 K PIC X. 10 T PIC XX. 10 P REDEFINES T PIC S999 COMP-3.",
        &[("p", "item.k == 'P'"), ("t", "item.k < 'P'")],
    ),
    (
        "01 H. 05 K PIC X. 05 N PIC 9. 01 L. 05 PIC X. 05 M PIC 9. 05 T PIC X OCCURS 5 DEPENDING M. 05 Z PIC 9.",
        &[("l", "item.k == 'L' && item.m > 0")],
    ),
    (
        "05 N PIC 9. 05 T PIC X OCCURS 3 DEPENDING N. 05 K PIC 9. 05 A PIC XX. 05 B REDEFINES A PIC 99.",
        &[("b", "10 / item.k > 2")],
    ),
];

fn decoder(choice: usize) -> Decoder {
    let (text, when) = COPYBOOKS[choice % 8];
    let encoding = Encoding::for_label(["utf-8", "cp037", "shift_jis", "cp1140"][choice / 8 % 4]).unwrap();
    let copybook = Copybook::parse(text, encoding).unwrap();
    let settings = Settings {
        when: when.iter().map(|&(name, condition)| (name.into(), condition.into())).collect(),
        floats: [None, Some(Floats::Ibm), Some(Floats::Ieee), None][choice / 32 % 4],
        slides: [None, Some(true), Some(false), None][choice / 32 % 4],
    };
    let wanted = |name| Wanted { name, column: name, form: Form::Trimmed, may_be_blank: choice >= 128 };
    let wanted: Vec<_> = copybook.fields().map(|field| wanted(field.name)).collect();
    Decoder::new(copybook.clone(), &wanted, &settings, &Scope::new(Parameters::default(), jiff::tz::TimeZone::UTC))
        .unwrap()
}

thread_local! {
    static DECODERS: RefCell<Vec<Decoder>> = RefCell::new((0..256).map(decoder).collect());
}

fn decode(decoder: &mut Decoder, record: &[u8], shape: Shape) -> Result<String, String> {
    let (mut heap, mut text) = (Heap::default(), String::new());
    let row = decoder.decode(record, shape, &Bindings::default(), &mut heap).map_err(|fault| fault.to_string())?;
    write_json(Value::Row(row), &heap, &mut text);
    Ok(text)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[choice, shape, ref record @ ..] = input else { return };
    let shape = if shape % 2 == 0 { Shape::Exact } else { Shape::Padded };
    DECODERS.with_borrow_mut(|decoders| {
        let decoder = &mut decoders[usize::from(choice)];
        let item = decode(decoder, record, shape);
        decoder.binary_ranges(&record[record.len() / 2..], &Bindings::default());
        assert_eq!(decode(decoder, record, shape), item);
        if let (0, ..128, Ok(item)) = (choice % 8, choice, item) {
            let halves: String = record[..20].iter().map(|byte| format!("{byte:02x}")).collect();
            let sign = if halves.ends_with(['b', 'd']) { -1 } else { 1 };
            assert_eq!(item, format!(r#"{{"a":{}}}"#, sign * halves[..39].parse::<i128>().unwrap()));
        }
    });
});
