//! Compiles the input as an expression or a template, and evaluates it on an item with extreme values.

#![no_main]

use jiff::tz::TimeZone;
use tranche_model::{Bindings, Expr, Heap, Parameters, Reason, Scope, Template, read_json, write_json};

const ITEM: &str = r#"{"i": -9223372036854775808, "d": 9999999999999999999999999999999999.9999, "z": 0, "n": null,
    "s": "aé😀,b", "t": "9999-12-30T21:59:59.999999999Z", "l": [3, 1.5, null], "m": {"a": [{"b": 1e400}]}}"#;

libfuzzer_sys::fuzz_target!(|source: &str| {
    let scope = Scope::new(Parameters::default(), TimeZone::get("Europe/Oslo").unwrap()).with_item();
    let mut heap = Heap::default();
    let bindings = Bindings { item: read_json(ITEM, &mut heap).unwrap(), ..Bindings::default() };
    if source.contains("$(") {
        let _ = Template::compile(source, &scope).and_then(|mut text| text.render(&mut heap, &bindings, str::to_owned));
        return;
    }
    match Expr::compile(source, &scope) {
        Err(fault) => assert_eq!(fault.reason, Reason::InvalidSpec),
        Ok(mut expression) => {
            let mut evaluate = || {
                let mut json = String::new();
                write_json(expression.eval(&mut heap, &bindings).ok()?, &heap, &mut json);
                serde_json::from_str::<&serde_json::value::RawValue>(&json).expect("a value is written as valid JSON");
                Some(json)
            };
            // Only the cost can differ, since a pattern is compiled once.
            if let Some(first) = evaluate() {
                assert_eq!(evaluate(), Some(first));
            }
        }
    }
});
