//! Reads any text as a copybook. One that is accepted must decode a record of its length without a panic.

#![no_main]

use tranche_cobol::{Copybook, Decoder, Form, Settings, Shape, Wanted};
use tranche_model::{Bindings, Encoding, Heap, Parameters, Reason, Scope};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A seed is one line.
    let copybook = match Copybook::parse(&text.replace('|', "\n"), Encoding::UTF_8) {
        Ok(copybook) => copybook,
        Err(fault) => return assert_eq!(fault.reason, Reason::InvalidSpec),
    };
    let wanted = |name| Wanted { name, column: name, form: Form::Trimmed, may_be_blank: true };
    let wanted: Vec<_> = copybook.fields().map(|field| wanted(field.name)).collect();
    let scope = Scope::new(Parameters::default(), jiff::tz::TimeZone::UTC);
    let mut decoder =
        Decoder::new(copybook.clone(), &wanted, &Settings::default(), &scope).expect("each field is found");
    for byte in *b"1 " {
        let record = vec![byte; copybook.record_length().min(4096)];
        let _ = decoder.decode(&record, Shape::Exact, &Bindings::default(), &mut Heap::default());
    }
});
