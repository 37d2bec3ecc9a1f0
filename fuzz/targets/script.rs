//! Splits SQL into statements, each of which must then be one statement.

#![no_main]

use tranche_crds::split_script;

libfuzzer_sys::fuzz_target!(|script: &str| {
    for statement in split_script(script).unwrap_or_default() {
        assert_eq!(split_script(statement), Ok(vec![statement]));
    }
});
