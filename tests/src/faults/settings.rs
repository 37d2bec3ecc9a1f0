//! Settings that an administrator may choose, and that must change no result.

use fastrand::Rng;

use crate::Postgres;

/// With this, a crash loses the commits of the last seconds.
pub(super) const ASYNCHRONOUS_COMMIT: &str = "synchronous_commit = off";

const ODD: [&str; 13] = [
    ASYNCHRONOUS_COMMIT,
    "default_transaction_isolation = 'repeatable read'",
    "default_transaction_isolation = 'serializable'",
    "bytea_output = 'escape'",
    "datestyle = 'SQL, DMY'",
    "intervalstyle = 'sql_standard'",
    "timezone = 'Pacific/Chatham'",
    "extra_float_digits = -3",
    "standard_conforming_strings = off",
    "array_nulls = off",
    "quote_all_identifiers = on",
    "transform_null_equals = on",
    "plan_cache_mode = 'force_generic_plan'",
];

pub(super) fn choose(random: &mut Rng) -> Vec<&'static str> {
    ODD.into_iter().filter(|_| random.u8(..3) == 0).collect()
}

/// Gives new sessions these settings, and no others.
pub(super) fn apply(server: &Postgres, settings: &[&str]) {
    let changes: String = settings.iter().map(|setting| format!("alter role postgres set {setting};")).collect();
    server.sql(&format!("set synchronous_commit = on; alter role postgres reset all; {changes}"));
}
